//! Copying nodes within one graph.
//!
//! The map is sparse, unlike the [`Copier`](super::Copier)'s, so that a clone costs what it copies
//! and not what the graph holds.

use rustc_hash::FxHashMap;

use super::{At, Block, EditError, Graph, NewNode, Node, NodeRef, Step, Value, ValueRef};
use crate::types::Type;

/// What each copied thing became. Anything else stands for itself.
#[derive(Default)]
struct Clones {
    values: FxHashMap<Value, Value>,
    nodes: FxHashMap<Node, Node>,
}

impl Clones {
    fn of<'g>(&self, values: impl Iterator<Item = ValueRef<'g>>) -> Vec<Value> {
        values.map(|value| self.values.get(&value.id()).copied().unwrap_or(value.id())).collect()
    }
}

impl Graph {
    /// Inserts at `at` a copy of `node` and of all that its blocks hold.
    pub fn clone_node(&mut self, node: Node, at: At) -> Result<Node, EditError> {
        self.check_outside(self.node_idx(node)?, self.gap(at)?)?;
        self.check_no_dangling(self.node(node)?)?;
        self.clone_tree(node, at, &mut Clones::default())
    }

    /// Inserts at `at` a copy of the nodes of `block`, with `args` in place of its parameters.
    /// Gives what the copy yields.
    pub fn clone_block(
        &mut self,
        block: Block,
        args: &[Value],
        mut at: At,
    ) -> Result<Vec<Value>, EditError> {
        let (source, gap) = (self.block(block)?, self.gap(at)?);
        self.check_values(args)?;
        if source.params().len() != args.len() {
            return Err(EditError::Arity);
        } else if self.enclosing_blocks(gap.block).any(|outer| outer == block.idx) {
            return Err(EditError::InsideItself);
        }
        source.nodes().try_for_each(|node| self.check_no_dangling(node))?;
        let mut clones = Clones::default();
        clones.values.extend(source.params().map(ValueRef::id).zip(args.iter().copied()));
        for node in source.nodes().map(|node| node.id()).collect::<Vec<_>>() {
            at = At::After(self.clone_tree(node, at, &mut clones)?);
        }
        Ok(clones.of(self.block(block)?.yields()))
    }

    /// A copy that failed half way would stay in the graph, so what could fail it is checked first.
    fn check_no_dangling(&self, root: NodeRef<'_>) -> Result<(), EditError> {
        let check = |value: ValueRef<'_>| self.value_idx(value.id()).map(drop);
        let mut steps =
            std::iter::once(Step::Node(root)).chain(root.blocks().flat_map(|block| block.walk()));
        steps.try_for_each(|step| match step {
            Step::Node(node) => node.operands().try_for_each(check),
            Step::Leave(block) => {
                block.exit().map(|scope| self.node_idx(scope.id())).transpose()?;
                block.yields().try_for_each(check)
            }
            Step::Enter(_) | Step::Close(_) => Ok(()),
        })
    }

    fn clone_tree(&mut self, root: Node, at: At, clones: &mut Clones) -> Result<Node, EditError> {
        let copy = self.clone_alone(root, at, clones)?;
        let mut open: Vec<Block> = Vec::new();
        for block in self.node(root)?.blocks().map(|block| block.id()).collect::<Vec<_>>() {
            let mut walk = super::Walk::new(self.block(block)?);
            while let Some(step) = walk.next(self) {
                match (step, open.last().copied()) {
                    (Step::Enter(block), _) => {
                        let owner = block.owner().map_or(copy, |owner| clones.nodes[&owner.id()]);
                        let params: Vec<_> = block
                            .params()
                            .map(|param| (param.id(), param.ty(), param.name()))
                            .collect();
                        let new = self.add_block(owner)?;
                        for (param, ty, name) in params {
                            let value = self.add_param(new, ty)?;
                            self.set_name(value, name)?;
                            clones.values.insert(param, value);
                        }
                        open.push(new);
                    }
                    (Step::Node(node), Some(block)) => {
                        _ = self.clone_alone(node.id(), At::End(block), clones)?
                    }
                    (Step::Leave(block), Some(new)) => {
                        let exit = block.exit().map(|scope| {
                            clones.nodes.get(&scope.id()).copied().unwrap_or(scope.id())
                        });
                        self.set_operands(new, &clones.of(block.yields()))?;
                        self.set_exit(new, exit)?;
                        open.pop();
                    }
                    _ => {}
                }
            }
        }
        Ok(copy)
    }

    fn clone_alone(&mut self, node: Node, at: At, clones: &mut Clones) -> Result<Node, EditError> {
        let source = self.node(node)?;
        let operands = clones.of(source.operands());
        let types: Vec<Type> = source.results().map(ValueRef::ty).collect();
        let results: Vec<_> = source.results().map(|result| (result.id(), result.name())).collect();
        let has_blocks = source.has_blocks();
        let new = NewNode::new(source.op(), &operands, &types)
            .attrs(source.attrs())
            .location(source.location());
        let copy = self.insert(at, new)?;
        for (index, (result, name)) in results.into_iter().enumerate() {
            let value = self.node(copy)?.result(index).ok_or(EditError::OutOfRange)?.id();
            self.set_name(value, name)?;
            clones.values.insert(result, value);
        }
        if has_blocks {
            clones.nodes.insert(node, copy);
        }
        Ok(copy)
    }
}
