//! Drawings for Graphviz: of one [`graph`], and of the [`calls`] of a module.
//!
//! ```
//! use inlayer::prelude::*;
//!
//! let module = Parser::new(Registry::new()).parse("graph @id(%x : int):\n  return (%x)")?;
//! let drawing = inlayer::dot::graph(&module, "id")?;
//! assert!(drawing.starts_with("digraph {"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod calls;
mod graph;
mod writer;

pub use calls::calls;
pub use graph::graph;
