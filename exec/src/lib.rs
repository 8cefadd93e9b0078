//! inlayer's engines, and the heap that they share. Most users want the `inlayer` crate, which
//! re-exports this one.
//!
//! One lowering turns verified graphs into [`lir`]: words in registers, with every conversion and
//! reference count explicit. The engines trust what it produces, and nothing else.

#![deny(unsafe_code)]

mod error;
mod function;
#[allow(unsafe_code, reason = "the dispatch loop skips the checks that the lowering has made")]
mod interp;
mod lir;
mod lower;
mod program;
#[allow(unsafe_code, reason = "objects have a layout that native code reads")]
mod runtime;
mod worker;

pub use error::{CompileError, RunError};
pub use function::{Argument, Arguments, DynamicFunction, Parameter, TypedFunction};
pub use program::{Engine, Program};
pub use runtime::Element;
pub use worker::{Canceller, RunLimits, Worker};
