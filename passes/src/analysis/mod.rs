//! What passes know about a module.

mod alias;
mod call_graph;
mod facts;
mod regions;
mod summaries;
mod summarize;
mod uninitialized;

pub use alias::Aliases;
pub use call_graph::{Call, CallGraph};
pub use facts::Facts;
pub(crate) use summaries::Signature;
pub use summaries::Summaries;
pub(crate) use uninitialized::{leaks_uninitialized, maybe_uninitialized};
