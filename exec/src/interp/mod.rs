//! The interpreter: register bytecode, and the loop that runs it.

mod assemble;
mod bytecode;
mod coalesce;
mod dispatch;
mod execute;
mod frames;

pub(crate) use bytecode::Bytecode;
pub(crate) use frames::CallStack;
