//! Named graphs, and the tables that they share.

use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::context::Context;
use crate::graph::{EditError, Graph, Linkage};
use crate::graphs::Graphs;
use crate::limits::{LimitError, Limits};
use crate::memory::Memory;
use crate::ops::Registry;
use crate::suggest::{did_you_mean, most_similar};
use crate::symbol::Symbol;

/// A program: graphs that call each other by name.
pub struct Module {
    /// The tables that the graphs share.
    pub context: Context,
    /// The graphs. This is a field so that one can be edited while the context is read.
    pub graphs: Graphs,
}

/// A graph's name is wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NameError {
    /// No graph has the name.
    #[error("there is no graph named `{name}`{}", did_you_mean(.similar.as_deref()))]
    Unknown {
        /// The name that was asked for.
        name: String,
        /// The name of a graph that may have been meant.
        similar: Option<String>,
    },
    /// Another graph has the name.
    #[error("there is already a graph named `{0}`")]
    Duplicate(String),
}

impl Module {
    /// An empty module with the default limits.
    pub fn new(registry: impl Into<Arc<Registry>>) -> Self {
        Self {
            context: Context::new(registry.into(), Limits::default()),
            graphs: Graphs::default(),
        }
    }

    /// A copy that costs nothing for each node: the two share each graph until one of them edits
    /// it, and share their tables of types and attributes, which only grow. Neither sees the other's
    /// edits.
    ///
    /// The handles that exist now are valid in both. Use a later one only in the module that gave
    /// it, since in the other it may name something else.
    pub fn snapshot(&self) -> Self {
        self.copy_from_parts(self.context.snapshot(), self.graphs.share())
    }

    /// Joins copies of this module's two parts. What was verified here is valid there.
    fn copy_from_parts(&self, context: Context, mut graphs: Graphs) -> Self {
        graphs.carry_stamps_over(self.context.revision(), context.revision());
        Self { context, graphs }
    }

    /// Adds an empty graph.
    pub fn add_graph(&mut self, name: &str) -> Result<&mut Graph, NameError> {
        let symbol = self.context.intern(name);
        if self.graphs.get(symbol).is_some() {
            return Err(NameError::Duplicate(name.into()));
        }
        Ok(self.graphs.insert(Graph::new(symbol)))
    }

    /// The graph called `name`.
    pub fn graph(&self, name: &str) -> Result<&Graph, NameError> {
        self.context.find_symbol(name).and_then(|symbol| self.graphs.get(symbol)).ok_or_else(|| {
            let known = self.graphs.iter().map(|graph| self.context.text(graph.name()));
            NameError::Unknown {
                name: name.into(),
                similar: most_similar(name, known).map(Into::into),
            }
        })
    }

    /// Makes the named graphs the only entries, and puts them first.
    pub fn set_entries(&mut self, names: &[impl AsRef<str>]) -> Result<(), NameError> {
        let entries: FxHashSet<Symbol> = names
            .iter()
            .map(|name| self.graph(name.as_ref()).map(Graph::name))
            .collect::<Result<_, _>>()?;
        self.graphs.set_entries(|name| entries.contains(&name));
        Ok(())
    }

    /// Drops the graphs that no entry reaches, and tells whether there were any.
    pub fn drop_unreachable(&mut self) -> bool {
        let (count, entries) = (
            self.graphs.len(),
            self.graphs.iter().filter(|graph| graph.linkage() == Linkage::Entry),
        );
        let entries: Vec<Symbol> = entries.map(Graph::name).collect();
        if entries.len() < count {
            let reached = self.reached_from(entries);
            self.graphs.retain(|graph| reached.contains(&graph.name()));
        }
        self.graphs.len() < count
    }

    /// The names of `roots` and of all that they call or name, breadth first.
    pub(crate) fn reached_from(&self, roots: Vec<Symbol>) -> IndexSet<Symbol, FxBuildHasher> {
        let (mut reached, mut next) = (IndexSet::from_iter(roots), 0);
        while let Some(&name) = reached.get_index(next) {
            let references = self.graphs.get(name).into_iter().flat_map(Graph::references);
            reached.extend(references.filter_map(|node| self.context.referenced_graph(node)));
            next += 1;
        }
        reached
    }

    /// Gives back the memory of erased nodes, spare capacity and unused buffers. All handles go
    /// stale.
    pub fn compact(&mut self) -> Result<(), EditError> {
        self.release_unused_buffers();
        self.context.symbols.shrink_to_fit();
        self.context.locations.shrink_to_fit();
        self.graphs.iter_mut().try_for_each(Graph::compact)
    }

    /// Refuses if the module, with `more` bytes, would be past its [budget](Limits::bytes).
    pub fn check_budget(&self, more: usize) -> Result<(), LimitError> {
        self.context.limits.check_bytes(|| self.committed_memory().committed.saturating_add(more))
    }

    /// About how many more nodes fit within the limits.
    pub fn spare_nodes(&self) -> usize {
        /// A node, its operands and call chain, and as much again of spare capacity.
        const BYTES_PER_NODE: usize = 200;
        let Limits { nodes, bytes, .. } = self.context.limits;
        let affordable = bytes.map_or(usize::MAX, |budget| {
            budget.saturating_sub(self.committed_memory().committed) / BYTES_PER_NODE
        });
        nodes.saturating_sub(self.node_count()).min(affordable)
    }

    /// The number of nodes in all graphs.
    pub fn node_count(&self) -> usize {
        self.graphs.iter().map(Graph::node_count).sum()
    }

    /// How often a node of any graph, past or present, has had to take a new position.
    pub fn relabeled_count(&self) -> u64 {
        self.graphs.relabeled_count()
    }

    /// What the module has allocated, without its [buffers](Context::buffers), which are shared.
    /// This takes time linear in the number of graphs.
    pub fn committed_memory(&self) -> Memory {
        self.context.committed_memory() + self.graphs.committed_memory()
    }
}

impl std::fmt::Debug for Module {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map()
            .entries(
                self.graphs
                    .iter()
                    .map(|graph| (self.context.text(graph.name()), graph.node_count())),
            )
            .finish()
    }
}

/// The copy shares no graph or table, and the original's handles do not reach it.
impl Clone for Module {
    fn clone(&self) -> Self {
        self.copy_from_parts(self.context.clone(), self.graphs.clone())
    }
}
