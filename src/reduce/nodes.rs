//! Cuts that remove nodes, or what they say about themselves.

use inlayer_ir::{Graph, Location, Module, Node, NodeRef, Op};

use super::chunk::{Chunk, Edited, each_node, functions, ids};
use super::stand_in::StandIn;

/// Erases nodes, and gives the users of their results a stand-in.
pub(super) fn erase(module: &mut Module, chunk: &mut Chunk, stand_in: StandIn) -> Edited {
    let is_place = |node: NodeRef<'_>| node.op() != Op::CONSTANT || stand_in == StandIn::Earlier;
    each_node(module, is_place, |context, graph, node| {
        if chunk.takes() {
            let mut is_unused = true;
            for result in ids(graph.node(node)?.results()) {
                is_unused &= stand_in.replace(context, graph, result)?;
            }
            if is_unused {
                graph.erase(node)?;
            }
        }
        Ok(())
    })
}

pub(super) fn erase_unused(module: &mut Module, chunk: &mut Chunk) -> Edited {
    let is_unused = |node: NodeRef<'_>| node.results().all(|result| !result.is_used());
    each_node(module, is_unused, |_, graph, node| {
        Ok(if chunk.takes() { graph.erase(node) } else { Ok(()) }?)
    })
}

/// Ends a function at a node, and returns its results. This frees a wrong value from the nodes
/// that only carry it to the end, in another type.
pub(super) fn return_early(module: &mut Module, chunk: &mut Chunk) -> Edited {
    for name in functions(module) {
        let Some(graph) = module.graphs.get_mut(name) else { continue };
        let places = graph.body().nodes().filter(|node| node.op() != Op::CONSTANT);
        let chosen: Vec<_> = places.filter(|_| chunk.takes()).collect();
        if let Some((last, results)) = chosen.first().map(|node| (node.id(), ids(node.results()))) {
            graph.set_operands(graph.body().id(), &results)?;
            erase_after(graph, last)?;
        }
    }
    Ok(())
}

/// Erases what follows `node` in its block. The terminator must not use it.
fn erase_after(graph: &mut Graph, node: Node) -> Edited {
    while let Some(last) = graph.node(node)?.block().last().filter(|last| last.id() != node) {
        graph.erase(last.id())?;
    }
    Ok(())
}

pub(super) fn strip_locations(module: &mut Module, chunk: &mut Chunk) -> Edited {
    if !chunk.takes() {
        return Ok(());
    }
    each_node(module, |_| true, |_, graph, node| Ok(graph.set_location(node, Location::NONE)?))
}
