//! The low-level IR that every engine compiles: typed words in SSA, in basic blocks with
//! parameters.
//!
//! A [`Function`] is one flat list of instructions. It keeps the shape of the graph that it came
//! from: a block follows all that dominate it, and a loop is the stretch from its header to the one
//! jump back. Control flow and arithmetic are [`Kind`]s. All else is an [`Operation`] on objects,
//! which a native back end has replaced by plain loads, stores and calls before it sees them.
//!
//! Lowering fills a [`Writer`], and [`passes::run`] finishes the function.

mod dominators;
mod function;
mod operation;
pub(crate) mod passes;
mod print;
mod verify;
mod writer;

pub(crate) use function::{
    Constant, Function, Inst, Kind, Label, LabelInfo, Level, Reg, Regs, Value,
};
pub(crate) use operation::{Access, Container, Lowered, Operation, Unit};
pub(crate) use print::Names;
pub(crate) use writer::Writer;
