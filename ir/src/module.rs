//! Named graphs, and the tables that they share.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};
use slotmap::{DefaultKey, SlotMap};

use crate::context::Context;
use crate::graph::{Graph, Linkage};
use crate::limits::Limits;
use crate::memory::map_bytes;
use crate::ops::Registry;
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

/// The one of `known` that `name` is most likely a misspelling, or the last part, of.
pub fn most_similar<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Edit distance is quadratic, and no one misspells a name that long.
    const LONGEST: usize = 200;
    let score = |candidate: &str| match candidate.strip_suffix(name) {
        Some(prefix) if prefix.ends_with(['.', ':']) => 1.0,
        _ if name.len().max(candidate.len()) > LONGEST => 0.0,
        _ => strsim::normalized_damerau_levenshtein(name, candidate),
    };
    let scored = known.into_iter().take(10_000).map(|candidate| (score(candidate), candidate));
    scored
        .filter(|(score, _)| *score >= 0.5)
        .min_by(|a, b| b.0.total_cmp(&a.0))
        .map(|(_, candidate)| candidate)
}

/// The end of a message about a name that was not found.
pub fn did_you_mean(similar: Option<&str>) -> String {
    similar.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default()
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
        let mut pending: Vec<&Graph> =
            self.graphs.iter().filter(|graph| graph.linkage() == Linkage::Entry).collect();
        if pending.len() == self.graphs.len() {
            return false;
        }
        let mut reached: FxHashSet<Symbol> = pending.iter().map(|graph| graph.name()).collect();
        while let Some(graph) = pending.pop() {
            for node in graph.references() {
                let name = self
                    .context
                    .named_graph(node)
                    .or_else(|| Some(self.context.callee(node)?.name));
                pending.extend(
                    name.filter(|&name| reached.insert(name))
                        .and_then(|name| self.graphs.get(name)),
                );
            }
        }
        let count = self.graphs.len();
        self.graphs.retain(|graph| reached.contains(&graph.name()));
        self.graphs.len() < count
    }

    /// The number of nodes in all graphs.
    pub fn node_count(&self) -> usize {
        self.graphs.iter().map(Graph::node_count).sum()
    }

    /// How often a node of any graph, past or present, has had to take a new position.
    pub fn relabeled_count(&self) -> u64 {
        self.graphs.relabeled + self.graphs.iter().map(Graph::relabeled_count).sum::<u64>()
    }

    /// The bytes that the module has allocated, counted from real capacities.
    pub fn committed_bytes(&self) -> usize {
        let Graphs { arena, by_name, .. } = &self.graphs;
        let graphs: usize = arena.values().map(Graph::committed_bytes).sum();
        self.context.committed_bytes()
            + arena.capacity() * size_of::<(Graph, u32)>()
            + map_bytes(by_name)
            + graphs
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
