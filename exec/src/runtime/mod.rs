//! The heap that both engines share.
//!
//! **Invariant.** A word that the lowering takes for an object is a live [`Object`], and if its
//! static type is a list or slice, the object's slot is that type's or its length and capacity are
//! 0. The verifier, the lowering's checked casts and the checks in [`Run`] keep this for any
//! module.

mod gauge;
mod heap;
mod meter;
mod object;
mod run;
mod stack;
mod store;

pub(crate) use gauge::Gauge;
pub(crate) use meter::Meter;
pub use meter::RunLimits;
#[cfg(feature = "jit")]
pub(crate) use object::Object;
pub(crate) use object::{Constants, FIRST_ADDRESS, Pair, Ref, Slot, retain};
pub(crate) use run::{Run, WRONG_TYPE};
pub(crate) use store::Store;
