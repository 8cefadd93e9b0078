//! The intrusive lists: the only code that writes a link. Callers have checked their handles.

use super::Graph;
use super::handle::Gap;
use super::storage::*;
use crate::attr::Attrs;
use crate::location::Location;
use crate::op_id::Op;
use crate::symbol::Name;
use crate::types::Type;

/// What a new node is, apart from its operands, further results and blocks.
pub(super) struct Head {
    pub(super) op: Op,
    pub(super) attrs: Attrs,
    pub(super) result: Option<ValueData>,
    pub(super) location: Location,
    /// Whether blocks or further results will follow.
    pub(super) has_more: bool,
}

impl Graph {
    #[inline(always)]
    pub(super) fn link_use(&mut self, operand: UseIdx, value: ValueIdx) {
        let next = std::mem::replace(&mut self.value_data_mut(value).first_use, operand);
        self.use_data_mut(next).prev = operand;
        *self.use_data_mut(operand) = UseData { value, prev: UseIdx::NIL, next };
    }

    #[inline]
    pub(super) fn unlink_use(&mut self, operand: UseIdx) {
        let UseData { value, prev, next } = *self.use_data(operand);
        self.use_data_mut(next).prev = prev;
        match prev.some() {
            Some(prev) => self.use_data_mut(prev).next = next,
            None => self.value_data_mut(value).first_use = next,
        }
    }

    #[inline]
    pub(super) fn unlink_operands(&mut self, user: Owner) {
        for operand in self.operand_ids(user) {
            self.unlink_use(operand);
        }
    }

    /// Gives `user`, whose old operands are unlinked, these new ones.
    #[inline]
    pub(super) fn link_operands(
        &mut self,
        user: Owner,
        values: impl ExactSizeIterator<Item = ValueIdx>,
    ) {
        let count = values.len();
        let run = match user {
            Owner::Block(block) => &mut self.blocks[block].yields,
            Owner::Node(node) => match &mut self.nodes[node].shape {
                Shape::General { operands, .. } => operands,
                Shape::Small { len, .. } => {
                    *len = count as u8;
                    return values
                        .enumerate()
                        .for_each(|(index, value)| self.link_use(node.operand(index), value));
                }
                Shape::Erased { .. } => return,
            },
        };
        if count > run.len as usize {
            let end = self.pooled_uses.len() + count;
            run.start = narrow(end) - count as u32;
            self.pooled_uses.resize(end, UseData::UNLINKED);
            self.pooled_users.resize(end, user.pack());
        }
        run.len = count as u32;
        for (slot, value) in run.range().zip(values) {
            self.link_use(UseIdx::pooled(slot), value);
        }
    }

    /// Makes a node and puts it into `gap` at `position`.
    #[inline(always)]
    pub(super) fn push_node(
        &mut self,
        gap: Gap,
        position: u64,
        head: Head,
        mut operands: impl ExactSizeIterator<Item = ValueIdx>,
    ) -> NodeIdx {
        let Head { op, attrs, result, location, has_more } = head;
        let is_small = operands.len() <= 2
            && result.is_some()
            && attrs == Attrs::NONE
            && !has_more
            && !op.refers_to_graph();
        let shape = if is_small {
            Shape::Small { len: operands.len() as u8, op, operands: [UseData::UNLINKED; 2] }
        } else {
            general(op, attrs, result.is_some())
        };
        let result = result.unwrap_or(ValueData::new(Type::NONE, Name::NONE));
        let (node, Gap { block, prev, next }) = (NodeIdx(narrow(self.nodes.len())), gap);
        self.nodes.push(NodeData {
            shape,
            result,
            next,
            prev,
            block,
            position: Position(position),
            location,
        });
        self.connect(block, prev, node, next, node);
        if is_small {
            for index in 0..2 {
                if let Some(value) = operands.next() {
                    self.link_use(node.operand(index), value);
                }
            }
        } else {
            self.link_operands(Owner::Node(node), operands);
        }
        if op.refers_to_graph() {
            self.references.push(node);
        }
        node
    }

    /// Puts into `gap` the new nodes from `first` to `last`, which are linked to each other.
    #[inline]
    pub(super) fn link_run(&mut self, gap: Gap, first: NodeIdx, last: NodeIdx) {
        narrow(self.nodes.len());
        self.nodes[last].next = gap.next;
        self.connect(gap.block, gap.prev, first, gap.next, last);
    }

    /// Makes `after_prev` follow `prev`, and `before_next` precede `next`.
    #[inline(always)]
    fn connect(
        &mut self,
        block: BlockIdx,
        prev: NodeIdx,
        after_prev: NodeIdx,
        next: NodeIdx,
        before_next: NodeIdx,
    ) {
        match prev.some() {
            Some(prev) => self.nodes[prev].next = after_prev,
            None => self.blocks[block].first = after_prev,
        }
        match next.some() {
            Some(next) => self.nodes[next].prev = before_next,
            None => self.blocks[block].last = before_next,
        }
    }

    pub(super) fn link_node(&mut self, node: NodeIdx, gap: Gap, position: u64) {
        let data = &mut self.nodes[node];
        (data.block, data.prev, data.next, data.position) =
            (gap.block, gap.prev, gap.next, Position(position));
        self.connect(gap.block, gap.prev, node, gap.next, node);
    }

    /// The node keeps its own links, for walks that stand on it.
    #[inline]
    pub(super) fn unlink_node(&mut self, node: NodeIdx) {
        let NodeData { block, prev, next, .. } = self.nodes[node];
        self.connect(block, prev, next, next, prev);
    }

    /// Moves the operands of a small node to the pool, which frees its room for the rarer fields.
    pub(super) fn generalize(&mut self, node: NodeIdx) {
        if let Shape::Small { len, op, operands } = self.nodes[node].shape {
            self.unlink_operands(Owner::Node(node));
            self.nodes[node].shape = general(op, Attrs::NONE, true);
            self.link_operands(
                Owner::Node(node),
                operands[..usize::from(len)].iter().map(|operand| operand.value),
            );
        }
    }

    /// Adds a block to a general `node`, after its block `last` or as its first.
    #[inline]
    pub(super) fn push_block(&mut self, node: NodeIdx, last: Option<BlockIdx>) -> BlockIdx {
        let block = BlockIdx(narrow(self.blocks.len()));
        self.blocks.push(BlockData::new(node));
        match (last, &mut self.nodes[node].shape) {
            (Some(last), _) => self.blocks[last].sibling = block,
            (None, Shape::General { first_block, .. }) => *first_block = block,
            (None, _) => unreachable!("only a general node has blocks"),
        }
        block
    }

    /// Adds a parameter to a block, or a further result to a general node, in amortised O(1).
    #[inline]
    pub(super) fn push_extra(&mut self, owner: Owner, data: ValueData) -> ValueIdx {
        let value = ValueIdx::extra(narrow(self.extra_values.len()) as usize);
        let mut run = self.extra_run(owner);
        self.extra_values.push(ExtraValue { data, owner: owner.pack(), index: run.len });
        let (lists, end) = (&mut self.value_lists, run.range().end);
        if run.len > 0 && lists.get(end) == Some(&ValueIdx::NIL) {
            lists[end] = value;
        } else if run.len > 0 && end == lists.len() {
            lists.push(value);
        } else {
            // Move the run to the end, with as much room again left blank behind it.
            let start = narrow(lists.len());
            lists.extend_from_within(run.range());
            lists.push(value);
            lists.resize(lists.len() + run.len as usize, ValueIdx::NIL);
            run.start = start;
        }
        self.set_extra_run(owner, Run { len: run.len + 1, ..run });
        value
    }

    #[inline]
    pub(super) fn set_extra_run(&mut self, owner: Owner, run: Run) {
        match owner {
            Owner::Block(block) => self.blocks[block].params = run,
            Owner::Node(node) => {
                if let Shape::General { more_results, .. } = &mut self.nodes[node].shape {
                    *more_results = run;
                }
            }
        }
    }
}

#[inline]
fn general(op: Op, attrs: Attrs, has_first_result: bool) -> Shape {
    let empty = Run::default();
    Shape::General {
        has_first_result,
        op,
        attrs,
        first_block: BlockIdx::BODY,
        operands: empty,
        more_results: empty,
    }
}

/// An arena index, with two bits left for tags. The node limit keeps graphs well below this.
#[inline]
fn narrow(index: usize) -> u32 {
    assert!(index < 1 << 30, "a graph's arena is full");
    index as u32
}
