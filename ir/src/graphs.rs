//! The graphs of a module, which snapshots share until one side writes.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use slotmap::{DefaultKey, SlotMap};

use crate::graph::{Graph, Linkage};
use crate::memory::Memory;
use crate::stamp::{Revision, Stamp};
use crate::symbol::Symbol;

/// The graphs of a module, in the order in which they print.
#[derive(Default)]
pub struct Graphs {
    /// A dropped graph's slot is reused, and no other graph moves.
    arena: SlotMap<DefaultKey, Slot>,
    by_name: IndexMap<Symbol, DefaultKey, FxBuildHasher>,
    /// What the dropped graphs had relabelled.
    relabeled: u64,
    /// Says that every graph is valid, and that they fit each other.
    stamp: Stamp,
}

/// A clone shares the graph.
#[derive(Clone)]
struct Slot {
    graph: Arc<Shared>,
    /// Says that the graph is valid, apart from its calls and function constants.
    stamp: Stamp,
}

/// A graph whose copy on write keeps its handles valid.
struct Shared(Graph);

impl Clone for Shared {
    fn clone(&self) -> Self {
        Self(self.0.clone_with_handles())
    }
}

impl Slot {
    fn new(graph: Graph) -> Self {
        Self { graph: Arc::new(Shared(graph)), stamp: Stamp::default() }
    }

    #[inline]
    fn graph(&self) -> &Graph {
        &self.graph.0
    }

    #[inline]
    fn graph_mut(&mut self) -> &mut Graph {
        self.stamp.clear();
        &mut Arc::make_mut(&mut self.graph).0
    }

    fn into_graph(self) -> Graph {
        Arc::unwrap_or_clone(self.graph).0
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
        self.slot(name).map(Slot::graph)
    }

    #[inline]
    fn slot(&self, name: Symbol) -> Option<&Slot> {
        self.arena.get(*self.by_name.get(&name)?)
    }

    /// The graph called `name`, to edit.
    #[inline]
    pub fn get_mut(&mut self, name: Symbol) -> Option<&mut Graph> {
        let slot = self.arena.get_mut(*self.by_name.get(&name)?)?;
        self.stamp.clear();
        Some(slot.graph_mut())
    }

    /// Where the graph called `name` comes in [`iter`](Self::iter).
    #[inline]
    pub fn index_of(&self, name: Symbol) -> Option<usize> {
        self.by_name.get_index_of(&name)
    }

    /// The graph that comes at `index` in [`iter`](Self::iter).
    #[inline]
    pub fn at(&self, index: usize) -> Option<&Graph> {
        self.arena.get(*self.by_name.get_index(index)?.1).map(Slot::graph)
    }

    /// The graphs in order.
    pub fn iter(&self) -> impl Iterator<Item = &Graph> {
        self.with_stamps().map(|(graph, _)| graph)
    }

    /// The graphs, to edit, in no particular order.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Graph> {
        self.stamp.clear();
        self.arena.values_mut().map(Slot::graph_mut)
    }

    /// Adds `graph`, in place of any that has its name.
    pub fn insert(&mut self, graph: Graph) -> &mut Graph {
        self.insert_slot(graph).graph_mut()
    }

    /// Adds a graph that is known to be valid in `revision`, if there is one. Its calls and function
    /// constants need not be.
    pub(crate) fn insert_verified(&mut self, graph: Graph, revision: Option<Revision>) {
        let slot = self.insert_slot(graph);
        if let Some(revision) = revision {
            slot.stamp.set(revision);
        }
    }

    fn insert_slot(&mut self, graph: Graph) -> &mut Slot {
        self.stamp.clear();
        let entry = self.by_name.entry(graph.name());
        let slot = Slot::new(graph);
        let key = match entry {
            indexmap::map::Entry::Occupied(entry) => {
                self.arena[*entry.get()] = slot;
                *entry.get()
            }
            indexmap::map::Entry::Vacant(entry) => *entry.insert(self.arena.insert(slot)),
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
        let key = *self.by_name.get(&name)?;
        let mut slot = self.arena.detach(key)?;
        self.stamp.clear();
        let outcome = edit(slot.graph_mut(), self);
        self.arena.reattach(key, slot);
        Some(outcome)
    }

    /// As [`edit`](Self::edit), for several graphs at once. They come in the order of `names`.
    pub fn edit_many<T>(
        &mut self,
        names: &[Symbol],
        edit: impl FnOnce(&mut [Graph], &Self) -> T,
    ) -> T {
        self.stamp.clear();
        let keys = names.iter().filter_map(|name| self.by_name.get(name).copied());
        let (keys, mut graphs): (Vec<_>, Vec<_>) =
            keys.filter_map(|key| Some((key, self.arena.detach(key)?.into_graph()))).unzip();
        let outcome = edit(&mut graphs, self);
        for (key, graph) in keys.into_iter().zip(graphs) {
            self.arena.reattach(key, Slot::new(graph));
        }
        outcome
    }

    /// Drops the graphs that fail `keep`.
    pub fn retain(&mut self, mut keep: impl FnMut(&Graph) -> bool) {
        self.by_name.retain(|_, &mut key| {
            let is_kept = self.arena.get(key).is_some_and(|slot| keep(slot.graph()));
            if !is_kept {
                self.stamp.clear();
                let dropped = self.arena.remove(key);
                self.relabeled += dropped.map_or(0, |slot| slot.graph().relabeled_count());
            }
            is_kept
        });
    }

    /// What the graphs have allocated, whether or not a snapshot shares it.
    pub fn committed_memory(&self) -> Memory {
        let Self { arena, by_name, .. } = self;
        let slot = size_of::<(Slot, u32)>();
        let slots = Memory { committed: (arena.capacity() + 1) * slot, live: arena.len() * slot };
        let headers = Memory::exactly(arena.len() * size_of::<(Graph, [usize; 2])>());
        let contents: Memory = arena.values().map(|slot| slot.graph().committed_memory()).sum();
        slots + headers + contents + Memory::of_index_map(by_name)
    }

    /// How often a node of any graph, past or present, has had to take a new position.
    pub(crate) fn relabeled_count(&self) -> u64 {
        self.relabeled + self.iter().map(Graph::relabeled_count).sum::<u64>()
    }

    /// Takes out all graphs, in order.
    pub(crate) fn drain(&mut self) -> impl Iterator<Item = Graph> {
        self.stamp.clear();
        self.by_name.drain(..).filter_map(|(_, key)| self.arena.remove(key)).map(Slot::into_graph)
    }

    /// Makes the graphs that pass `is_entry` the only entries, and puts them first. The verifier
    /// minds neither linkage nor order, so stamps stay.
    pub(crate) fn set_entries(&mut self, is_entry: impl Fn(Symbol) -> bool) {
        for slot in self.arena.values_mut() {
            let graph = slot.graph();
            let linkage = if is_entry(graph.name()) { Linkage::Entry } else { Linkage::Internal };
            if graph.linkage() != Linkage::Subgraph && graph.linkage() != linkage {
                Arc::make_mut(&mut slot.graph).0.set_linkage(linkage);
            }
        }
        self.by_name.sort_by_cached_key(|&name, _| !is_entry(name));
    }

    /// A copy that shares each graph until either side edits it.
    pub(crate) fn share(&self) -> Self {
        Self {
            arena: self.arena.clone(),
            by_name: self.by_name.clone(),
            relabeled: self.relabeled,
            stamp: self.stamp.clone(),
        }
    }

    /// The stamp of all graphs together.
    pub(crate) fn stamp(&self) -> &Stamp {
        &self.stamp
    }

    /// The graphs in order, each with its own stamp.
    pub(crate) fn with_stamps(&self) -> impl Iterator<Item = (&Graph, &Stamp)> {
        let slots = self.by_name.values().filter_map(|&key| self.arena.get(key));
        slots.map(|slot| (slot.graph(), &slot.stamp))
    }

    /// Whether the graph called `name` has been found valid in `revision`.
    pub(crate) fn is_verified(&self, name: Symbol, revision: Revision) -> bool {
        self.slot(name).is_some_and(|slot| slot.stamp.is_of(revision))
    }

    /// Notes that each of these graphs that is valid in `old` is valid in `new`.
    pub(crate) fn carry_stamps_over(&mut self, old: Revision, new: Revision) {
        self.stamp.carry_over(old, new);
        self.arena.values().for_each(|slot| slot.stamp.carry_over(old, new));
    }
}

/// The copy shares nothing, and the original's handles do not reach it.
impl Clone for Graphs {
    fn clone(&self) -> Self {
        let mut copy = self.share();
        for slot in copy.arena.values_mut() {
            slot.graph = Arc::new(Shared(slot.graph().clone()));
        }
        copy
    }
}

impl std::fmt::Debug for Graphs {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
