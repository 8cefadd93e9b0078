//! A function as an SSA graph in arenas of its own.
//!
//! A graph keeps its lists and positions intact through any edit, and knows nothing of what ops
//! and types mean: scoping and typing are for the verifier, so that a rewrite may pass through
//! invalid states.

mod clone;
mod control;
mod copy;
mod dominance;
mod edit;
mod handle;
mod integrity;
mod links;
mod loop_layout;
mod maps;
mod order;
mod remap;
mod splice;
mod storage;
mod view;
mod walk;

pub use control::{Carried, Control, IfRef, LoopRef, ScopeRef};
pub use copy::{Copier, Inlining, Treatment};
pub use edit::NewNode;
use handle::Epoch;
pub use handle::{At, Block, EditError, Node, User, Value};
pub use loop_layout::LoopLayout;
pub use maps::{BlockMap, NodeMap, ValueMap};
pub(crate) use remap::Remap;
pub use view::{BlockRef, Def, NodeRef, UseRef, ValueRef};
pub use walk::{Step, Walk};

use crate::location::Link;
use crate::memory::Memory;
use crate::symbol::Symbol;
use order::Burst;
use storage::{BlockData, ExtraValue, NodeData, NodeIdx, OwnerIdx, UseData, ValueIdx};

/// Who may call a graph.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    /// Callable from outside: it stays in the module, with its signature.
    #[default]
    Entry,
    /// Only the module's own graphs refer to it, and it is dropped when none does.
    Internal,
    /// The attribute of a node, as PyTorch prints after `with`. Passes leave it as it is.
    Subgraph,
}

/// What a function asks of the cost-driven inliner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum InlineHint {
    /// The cost model decides.
    #[default]
    Auto,
    /// Inline it wherever that is possible.
    Always,
    /// Keep every call of it.
    Never,
}

/// One function: a body block of nodes, which may hold further blocks.
pub struct Graph {
    name: Symbol,
    linkage: Linkage,
    hint: InlineHint,

    epoch: Epoch,
    nodes: Vec<NodeData>,
    blocks: Vec<BlockData>,
    extra_values: Vec<ExtraValue>,
    value_lists: Vec<ValueIdx>,
    pooled_uses: Vec<UseData>,
    pooled_users: Vec<OwnerIdx>,
    /// The nodes that refer to graphs, so that a call graph costs nothing for the other nodes.
    references: Vec<NodeIdx>,
    /// Each moved node, and what followed it before. Walks in progress read this.
    moves: Vec<(NodeIdx, NodeIdx)>,

    erased: usize,
    burst: Burst,
    relabeled: u64,
}

/// How much a graph holds, or is about to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extent {
    nodes: usize,
    blocks: usize,
    extra_values: usize,
    pooled_uses: usize,
    calls: usize,
}

impl Extent {
    /// The number of nodes.
    pub fn nodes(&self) -> usize {
        self.nodes
    }

    /// The number of calls that were expanded to get here.
    pub fn calls(&self) -> usize {
        self.calls
    }

    /// Takes account of `node` being left out.
    #[inline]
    pub fn remove(&mut self, node: NodeRef<'_>) {
        self.nodes -= 1;
        self.pooled_uses -= node.pooled_operand_count();
    }

    /// Takes account of a callee's body being copied in. Counts saturate.
    #[inline]
    pub fn add_call(&mut self, callee: &Self) {
        self.nodes = self.nodes.saturating_add(callee.nodes);
        self.blocks = self.blocks.saturating_add(callee.blocks);
        self.extra_values = self.extra_values.saturating_add(callee.extra_values);
        self.pooled_uses = self.pooled_uses.saturating_add(callee.pooled_uses);
        self.calls = self.calls.saturating_add(callee.calls).saturating_add(1);
    }

    /// The same nodes, once their calls have been expanded for good.
    pub fn flattened(self) -> Self {
        Self { calls: 0, ..self }
    }

    /// The bytes that the arenas and the call chains need for this much.
    pub fn bytes(&self) -> usize {
        let pooled_use = size_of::<UseData>() + size_of::<OwnerIdx>();
        [
            (self.nodes, size_of::<NodeData>()),
            (self.blocks, size_of::<BlockData>()),
            (self.extra_values, size_of::<ExtraValue>() + size_of::<ValueIdx>()),
            (self.pooled_uses, pooled_use),
            (self.calls, size_of::<Link>()),
        ]
        .iter()
        .fold(0, |sum: usize, (count, size)| sum.saturating_add(count.saturating_mul(*size)))
    }
}

impl Graph {
    /// An entry with no parameters, nodes or results.
    pub fn new(name: Symbol) -> Self {
        Self {
            name,
            linkage: Linkage::default(),
            hint: InlineHint::default(),
            epoch: Epoch::fresh(),
            nodes: vec![NodeData::DUMMY],
            blocks: vec![BlockData::new(NodeIdx::NIL)],
            extra_values: Vec::new(),
            value_lists: Vec::new(),
            pooled_uses: Vec::new(),
            pooled_users: Vec::new(),
            references: Vec::new(),
            moves: Vec::new(),
            erased: 0,
            burst: Burst::NONE,
            relabeled: 0,
        }
    }

    /// The name that calls know it by.
    pub fn name(&self) -> Symbol {
        self.name
    }

    /// Who may call it.
    pub fn linkage(&self) -> Linkage {
        self.linkage
    }

    /// Sets who may call it.
    pub fn set_linkage(&mut self, linkage: Linkage) {
        self.linkage = linkage;
    }

    /// What it asks of the inliner.
    pub fn hint(&self) -> InlineHint {
        self.hint
    }

    /// Sets what it asks of the inliner.
    pub fn set_hint(&mut self, hint: InlineHint) {
        self.hint = hint;
    }

    /// The number of nodes, those in nested blocks included.
    #[inline]
    pub fn node_count(&self) -> usize {
        self.nodes.len() - 1 - self.erased
    }

    /// Whether any node has, or since the last compaction had, a block.
    pub fn has_nested_blocks(&self) -> bool {
        self.blocks.len() > 1
    }

    /// The number of erased nodes whose memory [`compact`](Self::compact) would give back.
    pub fn erased_count(&self) -> usize {
        self.erased
    }

    /// How often a node has had to take a new position to make room for others.
    pub fn relabeled_count(&self) -> u64 {
        self.relabeled
    }

    /// An upper bound on what a copy of the body's nodes takes. The count of nodes is exact.
    pub fn extent(&self) -> Extent {
        let body = &self.blocks[0];
        Extent {
            nodes: self.node_count(),
            blocks: self.blocks.len() - 1,
            extra_values: self.extra_values.len() - body.params.len as usize,
            pooled_uses: self.pooled_uses.len() - body.yields.len as usize,
            calls: 0,
        }
    }

    /// Makes room in the arenas for `more`, in one allocation each.
    pub fn reserve(&mut self, more: &Extent) {
        reserve(&mut self.nodes, more.nodes);
        reserve(&mut self.blocks, more.blocks);
        reserve(&mut self.extra_values, more.extra_values);
        reserve(&mut self.value_lists, more.extra_values);
        reserve(&mut self.pooled_uses, more.pooled_uses);
        reserve(&mut self.pooled_users, more.pooled_uses);
    }

    /// Gives back the room that the arenas have to spare. Handles stay valid.
    pub fn shrink_to_fit(&mut self) {
        self.nodes.shrink_to_fit();
        self.blocks.shrink_to_fit();
        self.extra_values.shrink_to_fit();
        self.value_lists.shrink_to_fit();
        self.pooled_uses.shrink_to_fit();
        self.pooled_users.shrink_to_fit();
        self.references.shrink_to_fit();
    }

    /// A copy in which this graph's handles are valid.
    pub(crate) fn clone_with_handles(&self) -> Self {
        Self {
            nodes: self.nodes.clone(),
            blocks: self.blocks.clone(),
            extra_values: self.extra_values.clone(),
            value_lists: self.value_lists.clone(),
            pooled_uses: self.pooled_uses.clone(),
            pooled_users: self.pooled_users.clone(),
            references: self.references.clone(),
            moves: self.moves.clone(),
            ..*self
        }
    }

    /// What the graph has allocated. This takes constant time.
    pub fn committed_memory(&self) -> Memory {
        Memory { live: self.node_count() * size_of::<NodeData>(), ..Memory::of_vec(&self.nodes) }
            + Memory::of_vec(&self.blocks)
            + Memory::of_vec(&self.extra_values)
            + Memory::of_vec(&self.value_lists)
            + Memory::of_vec(&self.pooled_uses)
            + Memory::of_vec(&self.pooled_users)
            + Memory::of_vec(&self.references)
            + Memory::of_vec(&self.moves)
    }
}

/// Grows by at least an eighth: enough to keep many small bursts linear, and little to waste.
fn reserve<T>(arena: &mut Vec<T>, more: usize) {
    if arena.capacity() - arena.len() < more {
        arena.reserve_exact(more.max(arena.len() / 8));
    }
}

/// The copy has an epoch of its own: the original's handles do not reach it.
impl Clone for Graph {
    fn clone(&self) -> Self {
        Self { epoch: Epoch::fresh(), ..self.clone_with_handles() }
    }
}

impl std::fmt::Debug for Graph {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Graph")
            .field("name", &self.name)
            .field("nodes", &self.node_count())
            .finish_non_exhaustive()
    }
}
