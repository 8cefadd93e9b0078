//! Native code.
//!
//! [`expand`] turns a function's operations on objects into plain loads, stores and calls, and its
//! arithmetic into the little that processors have. A back end then only selects instructions and
//! registers. [`convention`] says how the result is called, [`services`] what it calls, and
//! [`memory`] where it lies.
//!
//! Native code never traps and never unwinds. A function that fails notes its site and returns, and
//! its caller finds that the run has stopped.

mod convention;
#[cfg(feature = "cranelift")]
pub(crate) mod cranelift;
mod expand;
mod machine;
mod memory;
mod services;

pub(crate) use convention::{Guarded, NativeCode, first_entry};
pub(crate) use expand::{Features, Job, expand};
pub(crate) use machine::Assembled;
