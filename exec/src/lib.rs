//! inlayer's engines, and the heap that they share. Most users want the `inlayer` crate, which
//! re-exports this one.
//!
//! One lowering turns verified graphs into `lir`: words in registers, with every conversion and
//! reference count explicit. The engines trust what it produces, and nothing else.

#![deny(unsafe_code)]

mod cache;
mod engine;
mod error;
mod function;
#[allow(unsafe_code, reason = "the dispatch loop skips the checks that the lowering has made")]
mod interp;
#[cfg(feature = "jit")]
mod jit;
mod lir;
mod lower;
mod pool;
mod program;
mod report;
#[allow(unsafe_code, reason = "objects have a layout that native code reads")]
mod runtime;
mod worker;

pub use cache::CodeCache;
/// The version of Cranelift that a [`NativeLowering`] writes for.
#[cfg(feature = "jit")]
pub use cranelift_codegen;
pub use engine::Engine;
pub use error::{CompileError, RunError};
pub use function::{
    Argument, Arguments, Called, DynamicFunction, Parameter, Passing, TypedFunction,
};
#[cfg(feature = "jit")]
pub use jit::{Listing, NativeLowering};
pub use pool::{UnknownWorker, WorkerId, WorkerPool};
pub use program::Program;
pub use report::MemoryReport;
pub use runtime::RunLimits;
pub use worker::{Canceller, Worker};
