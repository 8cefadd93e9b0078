//! The interpreter: quick to start, and it runs anywhere.
//!
//! [`places`] gives each register a word of the frame, and [`assemble`] turns the LIR into a
//! [`Routine`](routine::Routine) of instructions, each of which names the function that runs it.
//! Those are in [`arithmetic`], [`elements`] and [`calls`], and [`machine`] strings them together.

mod arithmetic;
mod assemble;
mod calls;
mod elements;
mod machine;
mod moves;
mod places;
mod routine;

pub(crate) use assemble::{Callees, assemble};
