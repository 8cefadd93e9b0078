//! What every engine runs on: the heap, the limits, and the slots through which functions are
//! called. It knows no engine. They give it [`Code`], and the program gives it [`Functions`].
//!
//! **Invariant.** A word that the lowering takes for an object is a live [`Object`], and if its
//! static type is a list, the object's storage is that type's or its length and capacity are 0. The
//! verifier, the lowering's checked casts and the checks in [`Run`] keep this for any module.

mod conform;
mod gauge;
mod handles;
mod heap;
mod helpers;
mod linked;
mod meter;
mod object;
mod run;
mod sequences;
mod slot;
pub(crate) mod stack;
mod store;

pub(crate) use gauge::Gauge;
pub(crate) use linked::Linked;
pub use meter::RunLimits;
pub(crate) use meter::{Meter, Mode};
#[cfg(feature = "native")]
pub(crate) use object::Object;
pub(crate) use object::{Ref, retain};
pub(crate) use run::{Functions, Run};
pub(crate) use slot::{Code, Slot};
pub(crate) use store::Store;
