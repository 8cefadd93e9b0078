//! The text format: TorchScript's graph print, extended. `docs/ir.md` describes it.

mod error;
mod parse;
mod print;
mod rules;

pub use error::ParseError;
pub use parse::{Parser, Unverified};
pub use rules::TextRules;

/// The op of a node that is printed as `^name`, and the attribute that keeps that text.
const PYTHON_OP: &str = "prim::PythonOp";
const PYTHON_ATTR: &str = "python";

/// The attribute that names the graph printed after `with`.
const SUBGRAPH_ATTR: &str = "Subgraph";

/// The value of the `overload` attribute for an op that nothing declares.
const NO_OVERLOAD: &str = "?";
