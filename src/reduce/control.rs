//! Cuts at branches, loops and scopes.

use inlayer_ir::{Block, Graph, Module, Node, NodeRef, Op, Step};

use super::chunk::{Chunk, Edited, dropped, each_node, ids, kept};

use super::stand_in::StandIn;

fn is_control(node: NodeRef<'_>) -> bool {
    node.op().is_control()
}

/// Replaces nodes by one run of their block with this index.
pub(super) fn unwrap(module: &mut Module, chunk: &mut Chunk, index: usize) -> Edited {
    let is_place = |node: NodeRef<'_>| is_control(node) && node.blocks().nth(index).is_some();
    each_node(module, is_place, |_, graph, node| {
        let block = graph.node(node)?.blocks().nth(index).map(|block| block.id());
        block.filter(|_| chunk.takes()).map_or(Ok(()), |block| splice(graph, node, block))
    })
}

fn splice(graph: &mut Graph, node: Node, block: Block) -> Edited {
    let view = graph.node(node)?;
    let is_loop = view.op() == Op::LOOP;
    // A loop's limit stands in for its iteration.
    let args = view.operands().take(1).chain(view.operands().skip(2));
    for (param, arg) in ids(graph.block(block)?.params()).into_iter().zip(ids(args)) {
        graph.replace_uses(param, arg)?;
    }
    if let Some(yields) = graph.splice_block(block)? {
        graph.replace_node(node, &yields[usize::from(is_loop)..])?;
    }
    Ok(())
}

/// Removes results, with all that is yielded and carried for them.
pub(super) fn drop_results(module: &mut Module, chunk: &mut Chunk) -> Edited {
    each_node(module, is_control, |context, graph, node| {
        let keep = chunk.spares(graph.node(node)?.results().len());
        if !keep.contains(&false) {
            return Ok(());
        }
        for (block, fixed) in ends(graph.node(node)?) {
            graph.set_operands(block, &kept(graph.block(block)?.yields(), fixed, &keep))?;
        }
        for result in dropped(graph.node(node)?.results(), &keep) {
            StandIn::Earlier.replace(context, graph, result)?;
        }
        if graph.node(node)?.op() == Op::LOOP {
            drop_carried(graph, node, &keep)?;
        }
        Ok(graph.retain_results(node, &keep)?)
    })
}

/// The blocks that give `node` its results, each with how many other values it yields first.
fn ends(node: NodeRef<'_>) -> Vec<(Block, usize)> {
    let end = |step| match step {
        Step::Leave(block) if block.target() == Some(node) => {
            Some((block.id(), usize::from(node.op() == Op::LOOP)))
        }
        _ => None,
    };
    node.blocks().flat_map(|block| block.walk()).filter_map(end).collect()
}

/// What is no longer carried keeps its first value.
fn drop_carried(graph: &mut Graph, node: Node, keep: &[bool]) -> Edited {
    let view = graph.node(node)?;
    let body = view.blocks().next().ok_or("the loop has no block")?;
    let (params, firsts) =
        (dropped(body.params().skip(1), keep), dropped(view.operands().skip(2), keep));
    let (body, operands) = (body.id(), kept(view.operands(), 2, keep));
    params
        .into_iter()
        .zip(firsts)
        .try_for_each(|(param, first)| graph.replace_uses(param, first))?;
    graph.set_operands(node, &operands)?;
    Ok(graph.retain_params(body, &[&[true], keep].concat())?)
}
