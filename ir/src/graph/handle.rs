//! The keys that users hold. Each carries its graph's epoch, so it never reaches another graph.

use std::hash::{Hash, Hasher};
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU32, Ordering};

use super::Graph;
use super::storage::{BlockIdx, NodeIdx, Owner, ValueIdx};

/// A number that one arena has to itself, apart from its copies in snapshots. A handle from such a
/// copy may lie past the end of this one. An epoch comes round again only after 2^32 others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(super) struct Epoch(NonZeroU32);

/// It depends on what else the process has done, so it must not reach a hash: the order of a map
/// of handles would then differ from run to run.
impl Hash for Epoch {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl Epoch {
    pub(super) fn fresh() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(2);
        Self(NonZeroU32::new(NEXT.fetch_add(1, Ordering::Relaxed)).unwrap_or(NonZeroU32::MIN))
    }
}

/// A node of one graph. It goes stale when the node is erased or the graph is compacted.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Node {
    pub(super) idx: NodeIdx,
    pub(super) epoch: Epoch,
}

/// A block of one graph. It goes stale with the node that owns it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Block {
    pub(super) idx: BlockIdx,
    pub(super) epoch: Epoch,
}

/// A node's result or a block's parameter. The order of values is arbitrary.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Value {
    pub(super) idx: ValueIdx,
    pub(super) epoch: Epoch,
}

/// What has operands: a node, or the terminator of a block.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum User {
    /// A node.
    Node(Node),
    /// The terminator of this block.
    Terminator(Block),
}

impl From<Node> for User {
    fn from(node: Node) -> Self {
        Self::Node(node)
    }
}

impl From<Block> for User {
    fn from(block: Block) -> Self {
        Self::Terminator(block)
    }
}

/// A place between nodes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum At {
    /// Before all nodes of the block.
    Start(Block),
    /// After all nodes of the block, before its terminator.
    End(Block),
    /// Directly before the node.
    Before(Node),
    /// Directly after the node.
    After(Node),
}

/// An [`At`], resolved to its neighbours.
#[derive(Clone, Copy)]
pub(super) struct Gap {
    pub(super) block: BlockIdx,
    pub(super) prev: NodeIdx,
    pub(super) next: NodeIdx,
}

/// Why an edit was refused. The graph is as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EditError {
    /// The handle is of something erased, or from before a compaction, or from another graph.
    #[error("the handle is stale, or belongs to another graph")]
    Stale,
    /// What was to be removed has a value that is still used.
    #[error("the value is still in use")]
    InUse,
    /// A node was to go inside one of its own blocks.
    #[error("a node cannot go inside itself")]
    InsideItself,
    /// There is no operand or result with that index.
    #[error("the index is out of range")]
    OutOfRange,
    /// There are more or fewer values than parameters or results to take them.
    #[error("the numbers of values differ")]
    Arity,
    /// A graph was to be copied that uses a value before its definition.
    #[error("a value is used before it is defined")]
    Undefined,
}

impl Graph {
    #[inline]
    fn check<T>(
        &self,
        epoch: Epoch,
        idx: T,
        is_live: impl FnOnce() -> bool,
    ) -> Result<T, EditError> {
        if epoch == self.epoch && is_live() { Ok(idx) } else { Err(EditError::Stale) }
    }

    #[inline]
    pub(super) fn node_idx(&self, node: Node) -> Result<NodeIdx, EditError> {
        self.check(node.epoch, node.idx, || self.is_live_node(node.idx))
    }

    #[inline]
    pub(super) fn block_idx(&self, block: Block) -> Result<BlockIdx, EditError> {
        self.check(block.epoch, block.idx, || self.is_live_block(block.idx))
    }

    #[inline]
    pub(super) fn value_idx(&self, value: Value) -> Result<ValueIdx, EditError> {
        self.check(value.epoch, value.idx, || self.is_live_value(value.idx))
    }

    #[inline]
    pub(super) fn check_values(&self, values: &[Value]) -> Result<(), EditError> {
        values.iter().try_for_each(|&value| self.value_idx(value).map(drop))
    }

    #[inline]
    pub(super) fn owner(&self, user: User) -> Result<Owner, EditError> {
        match user {
            User::Node(node) => self.node_idx(node).map(Owner::Node),
            User::Terminator(block) => self.block_idx(block).map(Owner::Block),
        }
    }

    #[inline(always)]
    pub(super) fn gap(&self, at: At) -> Result<Gap, EditError> {
        Ok(match at {
            At::Start(block) => {
                let block = self.block_idx(block)?;
                Gap { block, prev: NodeIdx::NIL, next: self.blocks[block].first }
            }
            At::End(block) => self.gap_at_end(self.block_idx(block)?),
            At::Before(node) => {
                let next = self.node_idx(node)?;
                Gap { block: self.nodes[next].block, prev: self.nodes[next].prev, next }
            }
            At::After(node) => {
                let prev = self.node_idx(node)?;
                Gap { block: self.nodes[prev].block, prev, next: self.nodes[prev].next }
            }
        })
    }

    #[inline]
    pub(super) fn gap_at_end(&self, block: BlockIdx) -> Gap {
        Gap { block, prev: self.blocks[block].last, next: NodeIdx::NIL }
    }

    #[inline]
    pub(super) fn node_handle(&self, idx: NodeIdx) -> Node {
        Node { idx, epoch: self.epoch }
    }

    #[inline]
    pub(super) fn block_handle(&self, idx: BlockIdx) -> Block {
        Block { idx, epoch: self.epoch }
    }

    #[inline]
    pub(super) fn value_handle(&self, idx: ValueIdx) -> Value {
        Value { idx, epoch: self.epoch }
    }
}
