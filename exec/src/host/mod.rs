//! What a host sees: programs, their functions, and the workers that run them.

mod cache;
#[allow(unsafe_code, reason = "a call hands compiled code the words of its arguments")]
mod call;
mod compiler;
mod engine;
mod error;
mod function;
mod listing;
mod pool;
mod program;
mod report;
mod worker;

pub use cache::CodeCache;
pub use call::{Called, Passing};
pub use compiler::Interpreted;
pub use engine::Engine;
pub use error::{CompileError, RunError};
pub use function::{Argument, Arguments, DynamicFunction, Parameter, TypedFunction};
pub use listing::Listing;
pub use pool::{UnknownWorker, WorkerId, WorkerPool};
pub use program::Program;
pub use report::MemoryReport;
pub use worker::{Canceller, Worker};
