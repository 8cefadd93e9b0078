//! inlayer's pass manager, analyses, inliner and optimisations. Most users want the `inlayer`
//! crate, which re-exports this one.

#![forbid(unsafe_code)]

mod call_graph;
mod catalog;
mod error;
mod inline;
mod manager;

pub use call_graph::{Call, CallGraph};
pub use catalog::{Catalog, optimize};
pub use error::PassError;
pub use inline::{InlineAll, inline_call};
pub use manager::{Pass, PassReport, Pipeline};
