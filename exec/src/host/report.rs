//! Adding up memory, with what is shared counted once.

use std::sync::Arc;

use inlayer_ir::{Buffer, Memory, Module};
use rustc_hash::FxHashMap;

use super::{Program, WorkerPool};

/// What some modules, programs and workers hold together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryReport {
    /// The modules' graphs.
    pub graphs: Memory,
    /// The modules' types, attributes, names and locations.
    pub tables: Memory,
    /// The buffers that any module or program uses.
    pub buffers: Memory,
    /// The programs, with their executable pages.
    pub code: Memory,
    /// The workers' heaps and stacks.
    pub workers: Memory,
}

impl MemoryReport {
    /// Measures them now. A buffer counts once however many use it, and so does a program with
    /// clones.
    pub fn new<'a>(
        modules: impl IntoIterator<Item = &'a Module>,
        programs: impl IntoIterator<Item = &'a Program>,
        workers: &WorkerPool,
    ) -> Self {
        let modules: Vec<&Module> = modules.into_iter().collect();
        let programs: FxHashMap<_, &Program> =
            programs.into_iter().map(|program| (Arc::as_ptr(&program.0), program)).collect();
        let used = modules
            .iter()
            .flat_map(|module| module.context.buffers())
            .chain(programs.values().flat_map(|program| program.buffers()));
        let buffers: FxHashMap<usize, &Buffer> =
            used.map(|buffer| (buffer.address(), buffer)).collect();
        Self {
            graphs: modules.iter().map(|module| module.graphs.committed_memory()).sum(),
            tables: modules.iter().map(|module| module.context.committed_memory()).sum(),
            buffers: buffers.values().map(|buffer| buffer.committed_memory()).sum(),
            code: programs.values().map(|program| program.committed_memory()).sum(),
            workers: workers.committed_memory(),
        }
    }

    /// Each part with its name.
    pub fn parts(&self) -> impl Iterator<Item = (&'static str, Memory)> + use<> {
        [
            ("graphs", self.graphs),
            ("tables", self.tables),
            ("buffers", self.buffers),
            ("code", self.code),
            ("workers", self.workers),
        ]
        .into_iter()
    }

    /// The sum of the parts.
    pub fn total(&self) -> Memory {
        self.parts().map(|(_, memory)| memory).sum()
    }
}
