//! Changing a graph. Each edit checks all its handles before it changes anything.

use super::handle::Gap;
use super::links::Head;
use super::storage::*;
use super::{At, Block, EditError, Graph, Node, NodeRef, Step, User, Value};
use crate::attr::Attrs;
use crate::location::Location;
use crate::op_id::Op;
use crate::symbol::Name;
use crate::types::Type;

/// A node that is about to be inserted.
#[derive(Clone, Copy, Debug)]
pub struct NewNode<'a> {
    op: Op,
    operands: &'a [Value],
    results: &'a [Type],
    attrs: Attrs,
    location: Location,
}

impl<'a> NewNode<'a> {
    /// A node of `op` that takes `operands` and gives values of the types `results`.
    #[inline]
    pub fn new(op: Op, operands: &'a [Value], results: &'a [Type]) -> Self {
        Self { op, operands, results, attrs: Attrs::NONE, location: Location::NONE }
    }

    /// Sets its attributes.
    #[inline]
    pub fn attrs(self, attrs: Attrs) -> Self {
        Self { attrs, ..self }
    }

    /// Sets where it came from.
    #[inline]
    pub fn location(self, location: Location) -> Self {
        Self { location, ..self }
    }
}

impl Graph {
    /// Inserts a node, which has no blocks yet.
    #[inline(always)]
    pub fn insert(&mut self, at: At, node: NewNode<'_>) -> Result<Node, EditError> {
        let NewNode { op, operands, results, attrs, location } = node;
        let gap = self.gap(at)?;
        self.check_values(operands)?;
        let position = self.choose_position(gap, NodeIdx(self.nodes.len() as u32));
        let mut results = results.iter().map(|&ty| ValueData::new(ty, Name::NONE));
        let result = results.next();
        let has_more = results.len() > 0 || op.is_control();
        let head = Head { op, attrs, result, location, has_more };
        let node = self.push_node(gap, position, head, operands.iter().map(|value| value.idx));
        for result in results {
            self.push_extra(Owner::Node(node), result);
        }
        Ok(self.node_handle(node))
    }

    /// Inserts a node that has exactly one result, and gives that.
    #[inline]
    pub fn insert_value(&mut self, at: At, node: NewNode<'_>) -> Result<Value, EditError> {
        if node.results.len() != 1 {
            return Err(EditError::Arity);
        }
        let node = self.insert(at, node)?;
        Ok(self.first_result(node))
    }

    /// The first result of a node that was just inserted with one.
    #[inline]
    pub(crate) fn first_result(&self, node: Node) -> Value {
        self.value_handle(node.idx.result())
    }

    /// Adds an empty block to `node`, after those that it has.
    pub fn add_block(&mut self, node: Node) -> Result<Block, EditError> {
        let last = self.node(node)?.blocks().last().map(|block| block.id());
        Ok(self.add_block_after(node, last))
    }

    /// As `add_block`, in O(1), for a caller that knows the last block of a live node.
    pub(crate) fn add_block_after(&mut self, node: Node, last: Option<Block>) -> Block {
        self.generalize(node.idx);
        let block = self.push_block(node.idx, last.map(|block| block.idx));
        self.block_handle(block)
    }

    /// Adds a parameter to `block`, after those that it has.
    pub fn add_param(&mut self, block: Block, ty: Type) -> Result<Value, EditError> {
        let param =
            self.push_extra(Owner::Block(self.block_idx(block)?), ValueData::new(ty, Name::NONE));
        Ok(self.value_handle(param))
    }

    /// Adds a result to `node`, after those that it has.
    pub fn add_result(&mut self, node: Node, ty: Type) -> Result<Value, EditError> {
        let node = self.node_idx(node)?;
        self.generalize(node);
        let result = self.push_extra(Owner::Node(node), ValueData::new(ty, Name::NONE));
        Ok(self.value_handle(result))
    }

    /// Removes the parameters whose entry in `keep` is false. They must be unused.
    pub fn retain_params(&mut self, block: Block, keep: &[bool]) -> Result<(), EditError> {
        check_removable(self.block(block)?.params().map(|param| param.is_used()), keep)?;
        self.retain_extras(Owner::Block(block.idx), keep);
        Ok(())
    }

    /// Removes the results whose entry in `keep` is false. They must be unused.
    pub fn retain_results(&mut self, node: Node, keep: &[bool]) -> Result<(), EditError> {
        check_removable(self.node(node)?.results().map(|result| result.is_used()), keep)?;
        self.generalize(node.idx);
        let mut keep = keep;
        if let Shape::General { has_first_result: has_first @ true, .. } =
            &mut self.nodes[node.idx].shape
        {
            (*has_first, keep) = (keep[0], &keep[1..]);
        }
        self.retain_extras(Owner::Node(node.idx), keep);
        Ok(())
    }

    fn retain_extras(&mut self, owner: Owner, keep: &[bool]) {
        let old = self.extra_run(owner);
        let mut new = Run { len: 0, ..old };
        for (slot, &keep) in old.range().zip(keep) {
            let value = std::mem::replace(&mut self.value_lists[slot], ValueIdx::NIL);
            self.extra_values[value.slot()].index =
                if keep { new.len } else { ExtraValue::REMOVED };
            if keep {
                self.value_lists[new.range().end] = value;
                new.len += 1;
            }
        }
        self.set_extra_run(owner, new);
    }

    /// Replaces one operand of a node or a terminator, in O(1).
    pub fn set_operand(
        &mut self,
        user: impl Into<User>,
        index: usize,
        value: Value,
    ) -> Result<(), EditError> {
        let (operands, first) = self.operands_of(self.owner(user.into())?);
        let value = self.value_idx(value)?;
        if index >= operands.len() {
            return Err(EditError::OutOfRange);
        }
        let operand = UseIdx(first.0 + 2 * index as u32);
        self.unlink_use(operand);
        self.link_use(operand, value);
        Ok(())
    }

    /// Replaces all operands of a node, or all that a block yields.
    pub fn set_operands(
        &mut self,
        user: impl Into<User>,
        values: &[Value],
    ) -> Result<(), EditError> {
        let user = self.owner(user.into())?;
        self.check_values(values)?;
        if let (Owner::Node(node), 3..) = (user, values.len()) {
            self.generalize(node);
        }
        self.unlink_operands(user);
        self.link_operands(user, values.iter().map(|value| value.idx));
        Ok(())
    }

    /// Makes `block` leave `scope` with its yields, or with `None` yield them to its owner.
    pub fn set_exit(&mut self, block: Block, scope: Option<Node>) -> Result<(), EditError> {
        let block = self.block_idx(block)?;
        self.blocks[block].exit = scope.map_or(Ok(NodeIdx::NIL), |scope| self.node_idx(scope))?;
        Ok(())
    }

    /// Replaces the attributes of `node`.
    pub fn set_attrs(&mut self, node: Node, new: Attrs) -> Result<(), EditError> {
        let node = self.node_idx(node)?;
        self.generalize(node);
        if let Shape::General { attrs, .. } = &mut self.nodes[node].shape {
            *attrs = new;
        }
        Ok(())
    }

    /// Replaces the location of `node`.
    pub fn set_location(&mut self, node: Node, location: Location) -> Result<(), EditError> {
        let node = self.node_idx(node)?;
        self.nodes[node].location = location;
        Ok(())
    }

    /// Replaces the type of `value`.
    pub fn set_type(&mut self, value: Value, ty: Type) -> Result<(), EditError> {
        self.value_data_mut(self.value_idx(value)?).ty = ty;
        Ok(())
    }

    /// Replaces the name of `value`.
    #[inline]
    pub fn set_name(&mut self, value: Value, name: Name) -> Result<(), EditError> {
        self.value_data_mut(self.value_idx(value)?).name = name;
        Ok(())
    }

    /// Makes every use of `old` a use of `new`, in time linear in the uses of `old`.
    pub fn replace_uses(&mut self, old: Value, new: Value) -> Result<(), EditError> {
        let (old, new) = (self.value_idx(old)?, self.value_idx(new)?);
        let mut next = std::mem::replace(&mut self.value_data_mut(old).first_use, UseIdx::NIL);
        while let Some(operand) = next.some() {
            next = self.use_data(operand).next;
            self.link_use(operand, new);
        }
        Ok(())
    }

    /// Replaces the results of `node` by `values`, and erases it.
    pub fn replace_node(&mut self, node: Node, values: &[Value]) -> Result<(), EditError> {
        let view = self.node(node)?;
        if view.results().len() != values.len() {
            return Err(EditError::Arity);
        }
        for &value in values {
            if self.value(value)?.node() == Some(view) {
                return Err(EditError::InUse);
            }
        }
        for (index, &value) in values.iter().enumerate() {
            let result = self.node(node)?.result(index).ok_or(EditError::OutOfRange)?;
            self.replace_uses(result.id(), value)?;
        }
        self.erase(node)
    }

    /// Moves `node`, with its blocks, to `at`.
    pub fn move_node(&mut self, node: Node, at: At) -> Result<(), EditError> {
        let (node, gap) = (self.node_idx(node)?, self.gap(at)?);
        self.check_outside(node, gap)?;
        if gap.prev != node && gap.next != node {
            self.moves.push((node, self.nodes[node].next));
            self.unlink_node(node);
            let position = self.choose_position(gap, node);
            self.link_node(node, gap, position);
        }
        Ok(())
    }

    pub(super) fn check_outside(&self, node: NodeIdx, gap: Gap) -> Result<(), EditError> {
        let is_inside = self.nodes[node].first_block().is_some()
            && self.enclosing_blocks(gap.block).any(|block| self.blocks[block].owner == node);
        if is_inside { Err(EditError::InsideItself) } else { Ok(()) }
    }

    /// Erases `node` and all that its blocks hold. Its results must be unused.
    #[inline]
    pub fn erase(&mut self, node: Node) -> Result<(), EditError> {
        let view = self.node(node)?;
        if view.results().any(|result| result.is_used()) {
            return Err(EditError::InUse);
        }
        if view.has_blocks() {
            contents(view).into_iter().for_each(|owner| self.bury(owner));
        }
        self.unlink_node(node.idx);
        self.bury(Owner::Node(node.idx));
        Ok(())
    }

    #[inline]
    fn bury(&mut self, owner: Owner) {
        self.unlink_operands(owner);
        for slot in self.extra_run(owner).range() {
            self.extra_values[self.value_lists[slot].slot()].index = ExtraValue::REMOVED;
        }
        if let Owner::Node(node) = owner {
            self.nodes[node].shape = Shape::Erased { moves: self.moves.len() as u32 };
            self.erased += 1;
        }
    }
}

fn contents(node: NodeRef<'_>) -> Vec<Owner> {
    let owner = |step| match step {
        Step::Enter(block) => Some(Owner::Block(block.idx)),
        Step::Node(node) => Some(Owner::Node(node.idx)),
        Step::Leave(_) | Step::Close(_) => None,
    };
    node.blocks().flat_map(|block| block.walk()).filter_map(owner).collect()
}

fn check_removable(
    used: impl ExactSizeIterator<Item = bool>,
    keep: &[bool],
) -> Result<(), EditError> {
    if used.len() != keep.len() {
        return Err(EditError::Arity);
    }
    if used.zip(keep).any(|(used, keep)| used && !keep) { Err(EditError::InUse) } else { Ok(()) }
}
