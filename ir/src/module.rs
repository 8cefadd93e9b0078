//! Named graphs, and the tables that they share.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashSet};
use slotmap::{DefaultKey, SlotMap};

use crate::context::Context;
use crate::graph::{EditError, Graph, Linkage};
use crate::limits::{LimitError, Limits};
use crate::memory::Memory;
use crate::ops::Registry;
use crate::suggest::{did_you_mean, most_similar};
use crate::symbol::Symbol;

/// A program: graphs that call each other by name.
#[derive(Clone)]
pub struct Module {
    /// The tables that the graphs share.
    pub context: Context,
    /// The graphs. This is a field so that one can be edited while the context is read.
    pub graphs: Graphs,
}

/// The graphs of a module, in the order in which they print.
#[derive(Clone, Default)]
pub struct Graphs {
    /// A dropped graph's slot is reused, and no other graph moves.
    arena: SlotMap<DefaultKey, Graph>,
    by_name: IndexMap<Symbol, DefaultKey, FxBuildHasher>,
    /// What the dropped graphs had relabelled.
    relabeled: u64,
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
        for graph in self.graphs.iter_mut().filter(|graph| graph.linkage() != Linkage::Subgraph) {
            graph.set_linkage(if entries.contains(&graph.name()) {
                Linkage::Entry
            } else {
                Linkage::Internal
            });
        }
        self.graphs.by_name.sort_by_cached_key(|name, _| !entries.contains(name));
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
        self.graphs.relabeled + self.graphs.iter().map(Graph::relabeled_count).sum::<u64>()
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

impl Graphs {
    /// The number of graphs.
    pub fn len(&self) -> usize {
        self.by_name.len()
    }

    /// Whether there is no graph.
    pub fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }

    /// The graph called `name`.
    #[inline]
    pub fn get(&self, name: Symbol) -> Option<&Graph> {
        self.arena.get(*self.by_name.get(&name)?)
    }

    /// The graph called `name`, to edit.
    #[inline]
    pub fn get_mut(&mut self, name: Symbol) -> Option<&mut Graph> {
        self.arena.get_mut(*self.by_name.get(&name)?)
    }

    /// Where the graph called `name` comes in [`iter`](Self::iter).
    #[inline]
    pub fn index_of(&self, name: Symbol) -> Option<usize> {
        self.by_name.get_index_of(&name)
    }

    /// The graph that comes at `index` in [`iter`](Self::iter).
    #[inline]
    pub fn at(&self, index: usize) -> Option<&Graph> {
        self.arena.get(*self.by_name.get_index(index)?.1)
    }

    /// The graphs in order.
    pub fn iter(&self) -> impl Iterator<Item = &Graph> {
        self.by_name.values().filter_map(|&key| self.arena.get(key))
    }

    /// The graphs, to edit, in no particular order.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Graph> {
        self.arena.values_mut()
    }

    /// Adds `graph`, in place of any that has its name.
    pub fn insert(&mut self, graph: Graph) -> &mut Graph {
        let key = match self.by_name.entry(graph.name()) {
            indexmap::map::Entry::Occupied(entry) => {
                self.arena[*entry.get()] = graph;
                *entry.get()
            }
            indexmap::map::Entry::Vacant(entry) => *entry.insert(self.arena.insert(graph)),
        };
        &mut self.arena[key]
    }

    /// Lets `edit` change the graph called `name` while it reads the others, among which that graph
    /// is missing meanwhile.
    pub fn edit<T>(
        &mut self,
        name: Symbol,
        edit: impl FnOnce(&mut Graph, &Self) -> T,
    ) -> Option<T> {
        self.edit_many(&[name], |graphs, others| Some(edit(graphs.first_mut()?, others)))
    }

    /// As [`edit`](Self::edit), for several graphs at once. They come in the order of `names`.
    pub fn edit_many<T>(
        &mut self,
        names: &[Symbol],
        edit: impl FnOnce(&mut [Graph], &Self) -> T,
    ) -> T {
        let keys = names.iter().filter_map(|name| self.by_name.get(name).copied());
        let (keys, mut graphs): (Vec<_>, Vec<_>) =
            keys.filter_map(|key| Some((key, self.arena.detach(key)?))).unzip();
        let outcome = edit(&mut graphs, self);
        keys.into_iter().zip(graphs).for_each(|(key, graph)| self.arena.reattach(key, graph));
        outcome
    }

    /// What the graphs have allocated.
    pub fn committed_memory(&self) -> Memory {
        let (Self { arena, by_name, .. }, slot) = (self, size_of::<(Graph, u32)>());
        let slots = Memory { committed: (arena.capacity() + 1) * slot, live: arena.len() * slot };
        slots + Memory::of_index_map(by_name) + arena.values().map(Graph::committed_memory).sum()
    }

    /// Takes out all graphs, in order.
    pub(crate) fn drain(&mut self) -> impl Iterator<Item = Graph> {
        self.by_name.drain(..).filter_map(|(_, key)| self.arena.remove(key))
    }

    /// Drops the graphs that fail `keep`.
    pub fn retain(&mut self, mut keep: impl FnMut(&Graph) -> bool) {
        self.by_name.retain(|_, &mut key| {
            let is_kept = self.arena.get(key).is_some_and(&mut keep);
            if !is_kept {
                self.relabeled += self.arena.remove(key).map_or(0, |graph| graph.relabeled_count());
            }
            is_kept
        });
    }
}

impl std::fmt::Debug for Graphs {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
