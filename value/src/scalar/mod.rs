//! The scalars, and the one statement of what each instruction on them computes.
//!
//! [`Scalar`] lists the types, [`Operator`] the operations, and a [`Prim`] is one operation on one
//! type. Where a scalar's type is known only at run time it travels as [`Bits`].

mod arithmetic;
mod formula;
mod operator;
mod prim;
mod reduce;
mod rules;
mod table;

pub use arithmetic::{Arithmetic, DIVISION_BY_ZERO, OVERFLOW, Visitor};
pub use formula::Formula;
pub use operator::Operator;
pub use prim::Prim;
pub use rules::Shortcut;
pub use table::{Bits, Kind, Primitive, Scalar};
