//! Removing exits that a branch can stand for, and then the scopes that nothing exits.
//!
//! `if c { exit(a) }; rest; yield(b)` becomes `yield(if c { a } else { rest; b })`, in which other
//! passes see more.

use inlayer_ir::{
    At, Block, BlockRef, Graph, IfRef, Node, NodeRef, Op, Step, Type, Value, ValueRef,
};
use rustc_hash::FxHashMap;

use super::Progress;
use super::sweep::Edited;
use crate::analysis::Facts;

/// Each exit that goes nests what follows one deeper, so a scope with more than this keeps them.
const MAX_EXITS: usize = 16;

/// Tells whether any scope is left.
pub(super) fn remove(graph: &mut Graph, facts: Facts<'_>, progress: &mut Progress) -> Edited<bool> {
    if !graph.has_scopes() {
        return Ok(false);
    }
    let (mut scopes, mut open, mut exits) =
        (Vec::new(), Vec::new(), FxHashMap::<Node, usize>::default());
    for step in graph.body().walk() {
        match step {
            Step::Node(node) if node.op() == Op::SCOPE => {
                scopes.push((node.id(), open.last().copied()));
                open.push(node.id());
            }
            Step::Close(node) if node.op() == Op::SCOPE => _ = open.pop(),
            Step::Leave(block) if let Some(scope) = block.exit() => {
                *exits.entry(scope.id()).or_default() += 1
            }
            _ => {}
        }
    }

    // A node gets deeper by one for each exit of a scope around it, at most.
    let (headroom, mut deepened) = (
        facts.context.limits().nesting.saturating_sub(graph.block_depths().1),
        FxHashMap::default(),
    );
    for &(scope, outer) in &scopes {
        let Some(view) = graph.node(scope).ok().and_then(NodeRef::as_scope) else { continue };
        let body = view.body().id();
        let (mut left, mut deeper) =
            (exits.get(&scope).copied().unwrap_or(0), deepened.get(&outer).copied().unwrap_or(0));
        if (1..=MAX_EXITS).contains(&left) && deeper + left <= headroom {
            let removed = remove_tail_exits(graph, scope, body)?;
            (left, deeper) = (left.saturating_sub(removed), deeper + removed);
            progress.changed |= removed > 0;
        }
        deepened.insert(Some(scope), deeper);
        if left == 0 {
            graph
                .splice_block(body)?
                .map_or(Ok(()), |values| graph.replace_node(scope, &values))?;
            progress.changed = true;
        }
    }
    Ok(scopes.iter().any(|&(scope, _)| graph.node(scope).is_ok()))
}

/// Gives how many exits of `scope` it has removed.
fn remove_tail_exits(graph: &mut Graph, scope: Node, body: Block) -> Edited<usize> {
    let types: Vec<Type> = graph.node(scope)?.results().map(ValueRef::ty).collect();
    // The blocks whose end is the scope's end.
    let (mut tails, mut removed) = (vec![body], 0);
    while let Some(tail) = tails.pop() {
        let leaves = |block: BlockRef<'_>| block.exit().map(NodeRef::id) == Some(scope);
        if leaves(graph.block(tail)?) {
            graph.set_exit(tail, None)?;
            removed += 1;
        }
        let view = graph.block(tail)?;
        let has_exit = |branch: &IfRef<'_>| branch.arms().into_iter().any(leaves);
        let Some(branch) = view.nodes().filter_map(NodeRef::as_if).find(has_exit) else {
            continue;
        };
        let arms = branch.arms().map(BlockRef::id);
        let onwards = branch.arms().into_iter().find(|arm| arm.exit().is_none()).map(BlockRef::id);
        if onwards.is_some() || (branch.node().next().is_none() && view.exit().is_none()) {
            absorb_rest(graph, branch.node().id(), onwards, &types)?;
            tails.extend(arms);
        }
    }
    Ok(removed)
}

/// Moves all that follows `branch` in its block into the arm `onwards`, and makes the block yield
/// the branch's new results, of these types.
fn absorb_rest(graph: &mut Graph, branch: Node, onwards: Option<Block>, types: &[Type]) -> Edited {
    let ids = |block: BlockRef<'_>| block.yields().map(ValueRef::id).collect::<Vec<Value>>();
    let (block, results): (Block, Vec<Value>) = graph
        .node(branch)
        .map(|node| (node.block().id(), node.results().map(ValueRef::id).collect()))?;
    if let Some(arm) = onwards {
        results
            .iter()
            .zip(ids(graph.block(arm)?))
            .try_for_each(|(&old, new)| graph.replace_uses(old, new))?;
        while let Some(next) = graph.node(branch)?.next() {
            graph.move_node(next.id(), At::End(arm))?;
        }
        let outer = graph.block(block)?;
        let (yields, exit) = (ids(outer), outer.exit().map(NodeRef::id));
        graph.set_operands(arm, &yields)?;
        graph.set_exit(arm, exit)?;
    }
    graph.set_operands(block, &[])?;
    graph.retain_results(branch, &vec![false; results.len()])?;
    let results =
        types.iter().map(|&ty| graph.add_result(branch, ty)).collect::<Edited<Vec<_>>>()?;
    graph.set_operands(block, &results)?;
    graph.set_exit(block, None)
}
