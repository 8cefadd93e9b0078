//! Reading a graph. A view pairs a graph with a handle that was checked once, so reads chain.

use std::iter::successors;

use super::storage::*;
use super::{Block, EditError, Graph, Node, User, Value};
use crate::attr::Attrs;
use crate::location::Location;
use crate::op_id::Op;
use crate::symbol::Name;
use crate::types::Type;

/// A node, for reading.
#[derive(Clone, Copy)]
pub struct NodeRef<'g> {
    pub(super) graph: &'g Graph,
    pub(super) idx: NodeIdx,
}

/// A block, for reading.
#[derive(Clone, Copy)]
pub struct BlockRef<'g> {
    pub(super) graph: &'g Graph,
    pub(super) idx: BlockIdx,
}

/// A value, for reading.
#[derive(Clone, Copy)]
pub struct ValueRef<'g> {
    pub(super) graph: &'g Graph,
    pub(super) idx: ValueIdx,
}

/// One use of a value.
#[derive(Clone, Copy)]
pub struct UseRef<'g> {
    pub(super) graph: &'g Graph,
    idx: UseIdx,
}

/// What defines a value.
#[derive(Clone, Copy, Debug)]
pub enum Def<'g> {
    /// It is the result of this node with this index.
    Result(NodeRef<'g>, usize),
    /// It is the parameter of this block with this index.
    Param(BlockRef<'g>, usize),
}

impl Graph {
    /// The block whose parameters and yields are the function's parameters and results.
    #[inline]
    pub fn body(&self) -> BlockRef<'_> {
        BlockRef { graph: self, idx: BlockIdx::BODY }
    }

    /// The node, unless the handle is stale.
    #[inline]
    pub fn node(&self, node: Node) -> Result<NodeRef<'_>, EditError> {
        Ok(NodeRef { graph: self, idx: self.node_idx(node)? })
    }

    /// The block, unless the handle is stale.
    #[inline]
    pub fn block(&self, block: Block) -> Result<BlockRef<'_>, EditError> {
        Ok(BlockRef { graph: self, idx: self.block_idx(block)? })
    }

    /// The value, unless the handle is stale.
    #[inline]
    pub fn value(&self, value: Value) -> Result<ValueRef<'_>, EditError> {
        Ok(ValueRef { graph: self, idx: self.value_idx(value)? })
    }

    /// The nodes that call or name a graph, oldest first.
    pub fn references(&self) -> impl Iterator<Item = NodeRef<'_>> {
        let live = self.references.iter().filter(|&&idx| !self.nodes[idx].is_erased());
        live.map(|&idx| NodeRef { graph: self, idx })
    }

    /// Every node, those in nested blocks included, by a plain scan of the arena. This is quicker
    /// than a walk, and only for questions whose answer does not depend on the order.
    #[doc(hidden)]
    #[inline]
    pub fn nodes_in_any_order(&self) -> impl Iterator<Item = NodeRef<'_>> {
        let slots = self.nodes[1..].iter().zip(1..);
        let live = slots.filter(|(node, _)| !node.is_erased());
        live.map(|(_, index)| NodeRef { graph: self, idx: NodeIdx(index) })
    }

    /// Whether it has any scope, in time linear in its blocks.
    pub fn has_scopes(&self) -> bool {
        self.blocks.iter().any(|block| self.nodes[block.owner].op() == Op::SCOPE)
    }

    /// The names of all values, in no order.
    pub(crate) fn names(&self) -> impl Iterator<Item = Name> {
        let firsts =
            self.nodes.iter().filter(|node| node.has_first_result()).map(|node| node.result.name);
        let extras = self.extra_values.iter().filter(|value| value.index != ExtraValue::REMOVED);
        firsts.chain(extras.map(|value| value.data.name))
    }

    #[inline]
    fn node_ref(&self, idx: NodeIdx) -> Option<NodeRef<'_>> {
        Some(NodeRef { graph: self, idx: idx.some()? })
    }

    #[inline]
    fn operand_refs(
        &self,
        user: Owner,
    ) -> impl ExactSizeIterator<Item = ValueRef<'_>> + DoubleEndedIterator + Clone {
        self.operands_of(user).0.iter().map(|operand| ValueRef { graph: self, idx: operand.value })
    }
}

impl<'g> NodeRef<'g> {
    #[inline]
    pub(super) fn data(self) -> &'g NodeData {
        &self.graph.nodes[self.idx]
    }

    #[inline]
    pub(super) fn pooled_operand_count(self) -> usize {
        if let Shape::General { operands, .. } = self.data().shape {
            operands.len as usize
        } else {
            0
        }
    }

    /// The handle, which outlives the borrow of the graph.
    #[inline]
    pub fn id(self) -> Node {
        self.graph.node_handle(self.idx)
    }

    /// The graph that it is in.
    #[inline]
    pub fn graph(self) -> &'g Graph {
        self.graph
    }

    /// What it does.
    #[inline]
    pub fn op(self) -> Op {
        self.data().op()
    }

    /// Its attributes.
    #[inline]
    pub fn attrs(self) -> Attrs {
        self.data().attrs()
    }

    /// Where it came from.
    #[inline]
    pub fn location(self) -> Location {
        self.data().location
    }

    /// The block that it is in.
    #[inline]
    pub fn block(self) -> BlockRef<'g> {
        BlockRef { graph: self.graph, idx: self.data().block }
    }

    /// The node before it in its block.
    #[inline]
    pub fn prev(self) -> Option<Self> {
        self.graph.node_ref(self.data().prev)
    }

    /// The node after it in its block.
    #[inline]
    pub fn next(self) -> Option<Self> {
        self.graph.node_ref(self.data().next)
    }

    /// The values that it takes.
    #[inline]
    pub fn operands(
        self,
    ) -> impl ExactSizeIterator<Item = ValueRef<'g>> + DoubleEndedIterator + Clone {
        self.graph.operand_refs(Owner::Node(self.idx))
    }

    /// One of the values that it takes.
    #[inline]
    pub fn operand(self, index: usize) -> Option<ValueRef<'g>> {
        let operand = self.graph.operands_of(Owner::Node(self.idx)).0.get(index)?;
        Some(ValueRef { graph: self.graph, idx: operand.value })
    }

    /// The values that it gives.
    #[inline]
    pub fn results(
        self,
    ) -> impl ExactSizeIterator<Item = ValueRef<'g>> + DoubleEndedIterator + Clone {
        let inline = usize::from(self.data().has_first_result());
        let more = self.graph.extras_of(Owner::Node(self.idx));
        let idx = move |index: usize| {
            if index < inline { self.idx.result() } else { more[index - inline] }
        };
        (0..inline + more.len()).map(move |index| ValueRef { graph: self.graph, idx: idx(index) })
    }

    /// One of the values that it gives.
    #[inline]
    pub fn result(self, index: usize) -> Option<ValueRef<'g>> {
        let idx = match index.checked_sub(usize::from(self.data().has_first_result())) {
            None => self.idx.result(),
            Some(index) => *self.graph.extras_of(Owner::Node(self.idx)).get(index)?,
        };
        Some(ValueRef { graph: self.graph, idx })
    }

    /// Whether it holds any block.
    #[inline]
    pub fn has_blocks(self) -> bool {
        self.data().first_block().is_some()
    }

    /// The blocks that it holds.
    #[inline]
    pub fn blocks(self) -> impl Iterator<Item = BlockRef<'g>> + Clone {
        let graph = self.graph;
        successors(self.data().first_block(), |&block| graph.blocks[block].sibling.nested())
            .map(move |idx| BlockRef { graph, idx })
    }
}

impl<'g> BlockRef<'g> {
    #[inline]
    fn data(self) -> &'g BlockData {
        &self.graph.blocks[self.idx]
    }

    /// The handle, which outlives the borrow of the graph.
    #[inline]
    pub fn id(self) -> Block {
        self.graph.block_handle(self.idx)
    }

    /// The graph that it is in.
    #[inline]
    pub fn graph(self) -> &'g Graph {
        self.graph
    }

    /// The node that holds it; none for the body.
    #[inline]
    pub fn owner(self) -> Option<NodeRef<'g>> {
        self.graph.node_ref(self.data().owner)
    }

    /// Its parameters.
    #[inline]
    pub fn params(
        self,
    ) -> impl ExactSizeIterator<Item = ValueRef<'g>> + DoubleEndedIterator + Clone {
        let graph = self.graph;
        graph.extras_of(Owner::Block(self.idx)).iter().map(move |&idx| ValueRef { graph, idx })
    }

    /// One of its parameters.
    #[inline]
    pub fn param(self, index: usize) -> Option<ValueRef<'g>> {
        let idx = *self.graph.extras_of(Owner::Block(self.idx)).get(index)?;
        Some(ValueRef { graph: self.graph, idx })
    }

    /// Its first node.
    #[inline]
    pub fn first(self) -> Option<NodeRef<'g>> {
        self.graph.node_ref(self.data().first)
    }

    /// Its last node.
    #[inline]
    pub fn last(self) -> Option<NodeRef<'g>> {
        self.graph.node_ref(self.data().last)
    }

    /// Its nodes in order, without those of nested blocks.
    #[inline]
    pub fn nodes(self) -> impl Iterator<Item = NodeRef<'g>> + Clone {
        successors(self.first(), |node| node.next())
    }

    /// The operands of its terminator.
    #[inline]
    pub fn yields(
        self,
    ) -> impl ExactSizeIterator<Item = ValueRef<'g>> + DoubleEndedIterator + Clone {
        self.graph.operand_refs(Owner::Block(self.idx))
    }

    /// One operand of its terminator.
    #[inline]
    pub fn yielded(self, index: usize) -> Option<ValueRef<'g>> {
        let operand = self.graph.operands_of(Owner::Block(self.idx)).0.get(index)?;
        Some(ValueRef { graph: self.graph, idx: operand.value })
    }

    /// The scope that its terminator leaves, if it does not yield to the owner.
    #[inline]
    pub fn exit(self) -> Option<NodeRef<'g>> {
        self.graph.node_ref(self.data().exit)
    }

    /// The node that its terminator passes values to: the scope that it leaves, or else its owner.
    #[inline]
    pub fn target(self) -> Option<NodeRef<'g>> {
        self.exit().or(self.owner())
    }
}

impl<'g> ValueRef<'g> {
    /// The handle, which outlives the borrow of the graph.
    #[inline]
    pub fn id(self) -> Value {
        self.graph.value_handle(self.idx)
    }

    /// The graph that it is in.
    #[inline]
    pub fn graph(self) -> &'g Graph {
        self.graph
    }

    /// Its type.
    #[inline]
    pub fn ty(self) -> Type {
        self.graph.value_data(self.idx).ty
    }

    /// What it is called in text.
    #[inline]
    pub fn name(self) -> Name {
        self.graph.value_data(self.idx).name
    }

    /// What defines it.
    #[inline]
    pub fn def(self) -> Def<'g> {
        let graph = self.graph;
        if let Some(idx) = self.idx.node() {
            return Def::Result(NodeRef { graph, idx }, 0);
        }
        let ExtraValue { owner, index, .. } = graph.extra_values[self.idx.slot()];
        match owner.unpack() {
            Owner::Block(idx) => Def::Param(BlockRef { graph, idx }, index as usize),
            Owner::Node(idx) => Def::Result(
                NodeRef { graph, idx },
                index as usize + usize::from(graph.nodes[idx].has_first_result()),
            ),
        }
    }

    /// The node that it is a result of.
    #[inline]
    pub fn node(self) -> Option<NodeRef<'g>> {
        if let Def::Result(node, _) = self.def() { Some(node) } else { None }
    }

    /// The block that it is defined in.
    #[inline]
    pub fn block(self) -> BlockRef<'g> {
        match self.def() {
            Def::Result(node, _) => node.block(),
            Def::Param(block, _) => block,
        }
    }

    /// Whether anything uses it.
    #[inline]
    pub fn is_used(self) -> bool {
        self.graph.value_data(self.idx).first_use != UseIdx::NIL
    }

    /// Its uses, newest first.
    #[inline]
    pub fn uses(self) -> impl Iterator<Item = UseRef<'g>> + Clone {
        let graph = self.graph;
        successors(graph.value_data(self.idx).first_use.some(), |&idx| {
            graph.use_data(idx).next.some()
        })
        .map(move |idx| UseRef { graph, idx })
    }
}

impl<'g> UseRef<'g> {
    /// The node or terminator that has the operand.
    #[inline]
    pub fn user(self) -> User {
        match self.graph.user_of(self.idx) {
            Owner::Node(node) => User::Node(self.graph.node_handle(node)),
            Owner::Block(block) => User::Terminator(self.graph.block_handle(block)),
        }
    }

    /// The user, unless it is a terminator.
    #[inline]
    pub fn node(self) -> Option<NodeRef<'g>> {
        let Owner::Node(idx) = self.graph.user_of(self.idx) else { return None };
        Some(NodeRef { graph: self.graph, idx })
    }

    /// Which of the user's operands this is.
    #[inline]
    pub fn index(self) -> usize {
        let (_, first) = self.graph.operands_of(self.graph.user_of(self.idx));
        (self.idx.0 - first.0) as usize / 2
    }
}

/// Views are equal if their handles are.
macro_rules! compare_by_id {
    ($($view:ident),*) => {$(
        impl PartialEq for $view<'_> {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                self.id() == other.id()
            }
        }

        impl Eq for $view<'_> {}

        impl std::fmt::Debug for $view<'_> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.id().fmt(f)
            }
        }
    )*};
}

compare_by_id!(NodeRef, BlockRef, ValueRef);

impl std::fmt::Debug for UseRef<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("UseRef").field(&self.user()).finish()
    }
}
