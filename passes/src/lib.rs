//! inlayer's pass manager, analyses, inliner and optimisations. Most users want the `inlayer`
//! crate, which re-exports this one.
//!
//! No pass knows an op by name. They act on the effects and evaluations that ops declare.

#![forbid(unsafe_code)]

pub mod analysis;
mod catalog;
mod error;
mod expand;
mod fuse;
mod inline;
mod licm;
mod manager;
mod pass;
mod rewrite;
mod session;
mod simplify;
mod threads;
mod unroll;

pub use catalog::{Catalog, optimize};
pub use error::PassError;
pub use expand::Expand;
pub use fuse::Fuse;
pub use inline::{Candidate, Inline, InlineAll, Reason, Remark, inline_call};
pub use licm::Licm;
pub use manager::{PassReport, Pipeline};
pub use pass::{GraphPass, Pass};
pub use rewrite::{Match, Rewrites};
pub use session::Session;
pub use simplify::Simplify;
pub use threads::Threads;
pub use unroll::Unroll;
