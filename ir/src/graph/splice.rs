//! Putting a block's nodes in the place of its owner.

use super::{At, Block, EditError, Graph, NodeRef, Value, ValueRef};

impl Graph {
    /// Moves the nodes of `block` to before its owner, and gives what the block yields, for
    /// replacing the owner's results. If the block ends in an exit to an outer scope, it gives
    /// `None`: the owner is erased with all that follows it, and the block around ends in that
    /// exit.
    pub fn splice_block(&mut self, block: Block) -> Result<Option<Vec<Value>>, EditError> {
        let view = self.block(block)?;
        let owner = view.owner().ok_or(EditError::Stale)?;
        let yields: Vec<Value> = view.yields().map(ValueRef::id).collect();
        let exit = view.exit().filter(|&scope| scope != owner).map(NodeRef::id);
        let (outer, owner) = (owner.block().id(), owner.id());
        while let Some(node) = self.block(block)?.first() {
            self.move_node(node.id(), At::Before(owner))?;
        }
        if exit.is_none() {
            return Ok(Some(yields));
        }
        let leaves_own = self.block(outer)?.owner().map(NodeRef::id) == exit;
        self.set_operands(outer, &yields)?;
        self.set_exit(outer, exit.filter(|_| !leaves_own))?;
        while let Some(last) = self.block(outer)?.last().map(NodeRef::id) {
            self.erase(last)?;
            if last == owner {
                break;
            }
        }
        Ok(None)
    }
}
