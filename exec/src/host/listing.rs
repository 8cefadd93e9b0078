//! A program's code as text.

use std::fmt::Write;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::CompileError;
use super::compiler::Compiler;
use crate::abi::{Callable, Literal};
use crate::lir::{Lowered, Names};

/// What [`Program::listing`](crate::Program::listing) shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Listing {
    /// The low-level IR that every engine compiles.
    Lir,
    /// The Cranelift IR, as Cranelift is given it.
    #[cfg(feature = "cranelift")]
    CraneliftIr,
    /// The machine instructions.
    #[cfg(feature = "native")]
    MachineCode,
}

impl Compiler {
    /// The entries, and all that they reach.
    pub(super) fn listing(&self, listing: Listing) -> Result<String, CompileError> {
        let source = self.own_source();
        let mut callables: IndexSet<Callable, FxBuildHasher> = self.entries().collect();
        let mut text = String::new();
        let mut next = 0;
        while let Some(&callable) = callables.get_index(next) {
            next += 1;
            let lowered = source.lower(callable);
            callables.extend(lowered.tables.literals.iter().filter_map(|literal| match literal {
                Literal::Function(callable, _) | Literal::Slot(callable) => Some(*callable),
                _ => None,
            }));
            let _ = writeln!(
                text,
                "; {}\n{}",
                source.callable(callable),
                self.print(listing, callable, lowered)?
            );
        }
        Ok(text)
    }

    #[cfg(not(feature = "native"))]
    fn print(&self, _: Listing, _: Callable, lowered: Lowered) -> Result<String, CompileError> {
        Ok(lowered.print(&self.source()))
    }

    #[cfg(feature = "native")]
    fn print(
        &self,
        listing: Listing,
        callable: Callable,
        lowered: Lowered,
    ) -> Result<String, CompileError> {
        use crate::native::{Job, cranelift};
        use crate::runtime::{Functions, Mode};
        if listing == Listing::Lir {
            return Ok(lowered.print(&self.source()));
        }
        let (lowered, linked) = self.link(lowered);
        let job = Job {
            unit: lowered.unit(),
            linked: &linked,
            slot: self.slot(callable),
            mode: Mode::Free,
        };
        cranelift::prepare().map_err(|error| CompileError::Native(error.to_string()))?;
        let printed = match listing {
            Listing::CraneliftIr => cranelift::print_ir(job, &self.module.context),
            _ => cranelift::print_machine_code(job, &self.module.context),
        };
        Ok(printed.unwrap_or_else(|reason| format!("; It is interpreted: {reason}\n")))
    }
}
