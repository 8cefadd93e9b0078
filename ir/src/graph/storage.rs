//! The records in a graph's arenas, and the 32-bit links between them.
//!
//! Inlining is bound by how fast fresh memory can be touched, so a node is as small as it can be:
//! its first result and, typically, its operands lie inside it. `benches/layout.rs` measures the
//! alternatives. Slots are never reused: an erased node is a tombstone until compaction.

use std::ops::{Index, IndexMut, Range};

use super::Graph;
use crate::attr::Attrs;
use crate::location::Location;
use crate::op_id::Op;
use crate::symbol::Name;
use crate::types::Type;

/// Slot 0 holds a dummy node, so that linking a use can write to "no use" without a branch.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) struct NodeIdx(pub(super) u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) struct BlockIdx(pub(super) u32);

/// Even: the result that lies in a node. Odd: an entry of `Graph::extra_values`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(super) struct ValueIdx(pub(super) u32);

/// Even: one of the two operands that lie in a node. Odd: an entry of `Graph::pooled_uses`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct UseIdx(pub(super) u32);

/// Even: a node. Odd: a block, as the owner of parameters or the user of what it yields.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct OwnerIdx(u32);

#[derive(Clone, Copy)]
pub(super) enum Owner {
    Node(NodeIdx),
    Block(BlockIdx),
}

impl NodeIdx {
    pub(super) const NIL: Self = Self(0);

    #[inline]
    pub(super) fn some(self) -> Option<Self> {
        (self != Self::NIL).then_some(self)
    }

    #[inline]
    pub(super) fn result(self) -> ValueIdx {
        ValueIdx(self.0 << 1)
    }

    #[inline]
    pub(super) fn operand(self, index: usize) -> UseIdx {
        UseIdx(self.0 << 2 | (index as u32) << 1)
    }
}

impl BlockIdx {
    /// The body is no node's block, so in a list of those it marks the end.
    pub(super) const BODY: Self = Self(0);

    #[inline]
    pub(super) fn nested(self) -> Option<Self> {
        (self != Self::BODY).then_some(self)
    }
}

impl ValueIdx {
    pub(super) const NIL: Self = Self(0);

    #[inline]
    pub(super) fn extra(index: usize) -> Self {
        Self((index as u32) << 1 | 1)
    }

    /// The node that the value lies in, if it does.
    #[inline]
    pub(super) fn node(self) -> Option<NodeIdx> {
        (self.0 & 1 == 0).then_some(NodeIdx(self.0 >> 1))
    }

    #[inline]
    pub(super) fn slot(self) -> usize {
        (self.0 >> 1) as usize
    }
}

impl UseIdx {
    pub(super) const NIL: Self = Self(0);

    #[inline]
    pub(super) fn pooled(index: usize) -> Self {
        Self((index as u32) << 1 | 1)
    }

    #[inline]
    pub(super) fn some(self) -> Option<Self> {
        (self != Self::NIL).then_some(self)
    }
}

impl Owner {
    #[inline]
    pub(super) fn pack(self) -> OwnerIdx {
        match self {
            Self::Node(node) => OwnerIdx(node.0 << 1),
            Self::Block(block) => OwnerIdx(block.0 << 1 | 1),
        }
    }
}

impl OwnerIdx {
    #[inline]
    pub(super) fn unpack(self) -> Owner {
        if self.0 & 1 == 0 {
            Owner::Node(NodeIdx(self.0 >> 1))
        } else {
            Owner::Block(BlockIdx(self.0 >> 1))
        }
    }
}

/// Consecutive entries of a pool.
#[derive(Clone, Copy, Default)]
pub(super) struct Run {
    pub(super) start: u32,
    pub(super) len: u32,
}

impl Run {
    #[inline]
    pub(super) fn range(self) -> Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }
}

/// An operand, which is also a link in the list of its value's uses.
#[derive(Clone, Copy)]
pub(super) struct UseData {
    pub(super) value: ValueIdx,
    pub(super) prev: UseIdx,
    pub(super) next: UseIdx,
}

impl UseData {
    pub(super) const UNLINKED: Self =
        Self { value: ValueIdx::NIL, prev: UseIdx::NIL, next: UseIdx::NIL };
}

#[derive(Clone, Copy)]
pub(super) struct ValueData {
    pub(super) ty: Type,
    pub(super) name: Name,
    pub(super) first_use: UseIdx,
}

impl ValueData {
    #[inline]
    pub(super) const fn new(ty: Type, name: Name) -> Self {
        Self { ty, name, first_use: UseIdx::NIL }
    }
}

/// A block parameter, or a result after the first.
#[derive(Clone, Copy)]
pub(super) struct ExtraValue {
    pub(super) data: ValueData,
    pub(super) owner: OwnerIdx,
    /// Its place in the owner's run, or `REMOVED`.
    pub(super) index: u32,
}

impl ExtraValue {
    pub(super) const REMOVED: u32 = u32::MAX;
}

/// Packed, so that a node needs no padding.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub(super) struct Position(pub(super) u64);

#[derive(Clone, Copy)]
#[repr(u8)]
pub(super) enum Shape {
    /// At most two operands, one result, and nothing else.
    Small { len: u8, op: Op, operands: [UseData; 2] },
    General {
        has_first_result: bool,
        op: Op,
        attrs: Attrs,
        first_block: BlockIdx,
        operands: Run,
        more_results: Run,
    },
    /// `moves` is how many nodes had been moved by then, which lets a walk find its way on.
    Erased { moves: u32 },
}

#[derive(Clone, Copy)]
pub(super) struct NodeData {
    pub(super) shape: Shape,
    pub(super) result: ValueData,
    pub(super) next: NodeIdx,
    pub(super) prev: NodeIdx,
    pub(super) block: BlockIdx,
    pub(super) position: Position,
    pub(super) location: Location,
}

#[derive(Clone, Copy)]
pub(super) struct BlockData {
    pub(super) first: NodeIdx,
    pub(super) last: NodeIdx,
    pub(super) owner: NodeIdx,
    pub(super) sibling: BlockIdx,
    /// The scope that the terminator leaves, or `NIL` if it yields to the owner.
    pub(super) exit: NodeIdx,
    pub(super) params: Run,
    pub(super) yields: Run,
}

const _: () = assert!(size_of::<NodeData>() == 68 && size_of::<BlockData>() == 36);

impl NodeData {
    pub(super) const DUMMY: Self = Self {
        shape: Shape::Small { len: 0, op: Op::UNINITIALIZED, operands: [UseData::UNLINKED; 2] },
        result: ValueData::new(Type::NONE, Name::NONE),
        next: NodeIdx::NIL,
        prev: NodeIdx::NIL,
        block: BlockIdx::BODY,
        position: Position(0),
        location: Location::NONE,
    };

    #[inline]
    pub(super) fn is_erased(&self) -> bool {
        matches!(self.shape, Shape::Erased { .. })
    }

    #[inline]
    pub(super) fn op(&self) -> Op {
        match self.shape {
            Shape::Small { op, .. } | Shape::General { op, .. } => op,
            Shape::Erased { .. } => Op::UNINITIALIZED,
        }
    }

    #[inline]
    pub(super) fn has_first_result(&self) -> bool {
        matches!(self.shape, Shape::Small { .. } | Shape::General { has_first_result: true, .. })
    }

    #[inline]
    pub(super) fn attrs(&self) -> Attrs {
        if let Shape::General { attrs, .. } = self.shape { attrs } else { Attrs::NONE }
    }

    #[inline]
    pub(super) fn first_block(&self) -> Option<BlockIdx> {
        if let Shape::General { first_block, .. } = self.shape {
            first_block.nested()
        } else {
            None
        }
    }
}

impl BlockData {
    #[inline]
    pub(super) fn new(owner: NodeIdx) -> Self {
        let (none, empty) = (NodeIdx::NIL, Run::default());
        Self {
            first: none,
            last: none,
            owner,
            sibling: BlockIdx::BODY,
            exit: none,
            params: empty,
            yields: empty,
        }
    }
}

/// Lets `$arena[idx]` take a typed link.
macro_rules! index_by {
    ($idx:ty, $data:ty) => {
        impl Index<$idx> for Vec<$data> {
            type Output = $data;

            #[inline]
            fn index(&self, idx: $idx) -> &$data {
                &self[idx.0 as usize]
            }
        }

        impl IndexMut<$idx> for Vec<$data> {
            #[inline]
            fn index_mut(&mut self, idx: $idx) -> &mut $data {
                &mut self[idx.0 as usize]
            }
        }
    };
}

index_by!(NodeIdx, NodeData);
index_by!(BlockIdx, BlockData);

impl Graph {
    #[inline]
    pub(super) fn value_data(&self, value: ValueIdx) -> &ValueData {
        match value.node() {
            Some(node) => &self.nodes[node].result,
            None => &self.extra_values[value.slot()].data,
        }
    }

    #[inline]
    pub(super) fn value_data_mut(&mut self, value: ValueIdx) -> &mut ValueData {
        match value.node() {
            Some(node) => &mut self.nodes[node].result,
            None => &mut self.extra_values[value.slot()].data,
        }
    }

    #[inline]
    pub(super) fn use_data(&self, operand: UseIdx) -> &UseData {
        let slot = (operand.0 >> 1) as usize;
        if operand.0 & 1 == 1 {
            return &self.pooled_uses[slot];
        }
        let Shape::Small { operands, .. } = &self.nodes[slot >> 1].shape else {
            no_inline_operands()
        };
        &operands[slot & 1]
    }

    #[inline]
    pub(super) fn use_data_mut(&mut self, operand: UseIdx) -> &mut UseData {
        let slot = (operand.0 >> 1) as usize;
        if operand.0 & 1 == 1 {
            return &mut self.pooled_uses[slot];
        }
        let Shape::Small { operands, .. } = &mut self.nodes[slot >> 1].shape else {
            no_inline_operands()
        };
        &mut operands[slot & 1]
    }

    #[inline]
    pub(super) fn user_of(&self, operand: UseIdx) -> Owner {
        match operand.0 & 1 {
            0 => Owner::Node(NodeIdx(operand.0 >> 2)),
            _ => self.pooled_users[(operand.0 >> 1) as usize].unpack(),
        }
    }

    /// A node's operands or a block's yields, and the id of the first. Ids go up in steps of two.
    #[inline]
    pub(super) fn operands_of(&self, user: Owner) -> (&[UseData], UseIdx) {
        let run = match user {
            Owner::Block(block) => self.blocks[block].yields,
            Owner::Node(node) => match &self.nodes[node].shape {
                Shape::Small { len, operands, .. } => {
                    return (&operands[..usize::from(*len)], node.operand(0));
                }
                Shape::General { operands, .. } => *operands,
                Shape::Erased { .. } => Run::default(),
            },
        };
        (&self.pooled_uses[run.range()], UseIdx::pooled(run.start as usize))
    }

    #[inline]
    pub(super) fn operand_ids(&self, user: Owner) -> impl ExactSizeIterator<Item = UseIdx> + use<> {
        let (operands, first) = self.operands_of(user);
        (0..operands.len() as u32).map(move |index| UseIdx(first.0 + 2 * index))
    }

    /// A block's parameters, or the results of a node that do not lie in it.
    #[inline]
    pub(super) fn extra_run(&self, owner: Owner) -> Run {
        match owner {
            Owner::Block(block) => self.blocks[block].params,
            Owner::Node(node) => match self.nodes[node].shape {
                Shape::General { more_results, .. } => more_results,
                _ => Run::default(),
            },
        }
    }

    #[inline]
    pub(super) fn extras_of(&self, owner: Owner) -> &[ValueIdx] {
        &self.value_lists[self.extra_run(owner).range()]
    }

    #[inline]
    pub(super) fn is_live_node(&self, node: NodeIdx) -> bool {
        self.nodes.get(node.0 as usize).is_some_and(|node| !node.is_erased())
    }

    #[inline]
    pub(super) fn is_live_value(&self, value: ValueIdx) -> bool {
        let slot = value.slot();
        match value.node() {
            Some(_) => self.nodes.get(slot).is_some_and(NodeData::has_first_result),
            None => self.extra_values.get(slot).is_some_and(|it| it.index != ExtraValue::REMOVED),
        }
    }

    #[inline]
    pub(super) fn is_live_block(&self, block: BlockIdx) -> bool {
        self.blocks.get(block.0 as usize).is_some_and(|block| !self.nodes[block.owner].is_erased())
    }

    /// The block around the node that owns `block`.
    #[inline]
    pub(super) fn parent_block(&self, block: BlockIdx) -> Option<BlockIdx> {
        Some(self.nodes[self.blocks[block].owner.some()?].block)
    }
}

#[cold]
fn no_inline_operands() -> ! {
    unreachable!("a use list leads to a node without inline operands")
}
