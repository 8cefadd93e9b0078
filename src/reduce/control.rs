//! Cuts at branches, loops and scopes.

use inlayer_ir::{Block, Graph, LoopLayout, Module, Node, NodeRef, Step};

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
    let looping = graph.node(node)?.as_loop();
    let is_loop = looping.is_some();
    // A loop's limit stands in for its iteration.
    let args =
        looping.map(|looping| LoopLayout::params(looping.limit().id(), ids(looping.initial())));
    for (param, arg) in ids(graph.block(block)?.params()).into_iter().zip(args.unwrap_or_default())
    {
        graph.replace_uses(param, arg)?;
    }
    if let Some(yields) = graph.splice_block(block)? {
        let carried = LoopLayout::split_yields(&yields).filter(|_| is_loop).map(|(_, next)| next);
        graph.replace_node(node, carried.unwrap_or(&yields))?;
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
        for block in ends(graph.node(node)?) {
            let yields = match graph.node(node)?.as_loop() {
                Some(looping) => {
                    let goes_on = looping.goes_on().ok_or("the loop's body ends in an exit")?;
                    LoopLayout::yields(goes_on.id(), kept(looping.next(), &keep))
                }
                None => kept(graph.block(block)?.yields(), &keep),
            };
            graph.set_operands(block, &yields)?;
        }
        for result in dropped(graph.node(node)?.results(), &keep) {
            StandIn::Earlier.replace(context, graph, result)?;
        }
        if graph.node(node)?.as_loop().is_some() {
            drop_carried(graph, node, &keep)?;
        }
        Ok(graph.retain_results(node, &keep)?)
    })
}

/// The blocks that give `node` its results.
fn ends(node: NodeRef<'_>) -> Vec<Block> {
    let end = |step| match step {
        Step::Leave(block) if block.target() == Some(node) => Some(block.id()),
        _ => None,
    };
    node.blocks().flat_map(|block| block.walk()).filter_map(end).collect()
}

/// What is no longer carried keeps its first value.
fn drop_carried(graph: &mut Graph, node: Node, keep: &[bool]) -> Edited {
    let looping = graph.node(node)?.as_loop().ok_or("the node is no loop")?;
    let (params, firsts) = (dropped(looping.carried(), keep), dropped(looping.initial(), keep));
    let (limit, enters) = (looping.limit().id(), looping.enters().id());
    let operands = LoopLayout::operands(limit, enters, kept(looping.initial(), keep));
    let body = looping.body().id();
    params
        .into_iter()
        .zip(firsts)
        .try_for_each(|(param, first)| graph.replace_uses(param, first))?;
    graph.set_operands(node, &operands)?;
    Ok(graph.retain_params(body, &LoopLayout::params(true, keep.iter().copied()))?)
}
