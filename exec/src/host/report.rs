//! Adding up memory, with what is shared counted once.

use std::ptr;
use std::sync::Arc;

use inlayer_ir::{Buffer, Graph, Memory, Module};
use rustc_hash::{FxHashMap, FxHashSet};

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
    /// The programs, with their machine code, and the graphs that only they have.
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
        // A program shares each graph with its module, until that edits it.
        let mut counted: FxHashSet<*const Graph> =
            modules.iter().flat_map(|module| module.graphs.iter()).map(ptr::from_ref).collect();
        let shared: Memory = programs
            .values()
            .flat_map(|program| program.0.compiler.module.graphs.iter())
            .filter(|&graph| !counted.insert(graph))
            .map(Graph::committed_memory)
            .sum();
        let code: Memory = programs.values().map(|program| program.committed_memory()).sum();
        Self {
            graphs: modules.iter().map(|module| module.graphs.committed_memory()).sum(),
            tables: modules.iter().map(|module| module.context.committed_memory()).sum(),
            buffers: buffers.values().map(|buffer| buffer.committed_memory()).sum(),
            code: Memory {
                committed: code.committed - shared.committed,
                live: code.live - shared.live,
            },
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
