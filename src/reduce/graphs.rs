//! Cuts at whole graphs, their signatures, and the module's `op` lines.

use inlayer_ir::{EditError, Graph, Linkage, Module, Node, Op, Parser, Symbol, Type};
use inlayer_passes::inline_call;

use super::chunk::{Chunk, Edited, dropped, functions, kept};
use super::stand_in::StandIn;

/// A direct call.
struct Site {
    caller: Symbol,
    node: Node,
    first_arg: usize,
}

fn calls_of(module: &Module, name: Symbol) -> Vec<Site> {
    let site = |node| {
        let callee = module.context.callee(node).filter(|callee| callee.name == name)?;
        Some(Site { caller: node.graph().name(), node: node.id(), first_arg: callee.first_arg })
    };
    module.graphs.iter().flat_map(Graph::references).filter_map(site).collect()
}

fn graph(module: &mut Module, name: Symbol) -> Result<&mut Graph, EditError> {
    module.graphs.get_mut(name).ok_or(EditError::Stale)
}

/// Drops graphs that the others do not reach.
pub(super) fn drop_graphs(module: &mut Module, chunk: &mut Chunk) -> Edited {
    let chosen: Vec<_> = functions(module).into_iter().filter(|_| chunk.takes()).collect();
    drop_if_unreached(module, &chosen);
    Ok(())
}

fn drop_if_unreached(module: &mut Module, names: &[Symbol]) {
    let linkages: Vec<_> = module.graphs.iter().map(|g| (g.name(), g.linkage())).collect();
    set_linkages(module, names.iter().map(|&name| (name, Linkage::Internal)));
    module.drop_unreachable();
    set_linkages(module, linkages);
}

fn set_linkages(module: &mut Module, linkages: impl IntoIterator<Item = (Symbol, Linkage)>) {
    for (name, linkage) in linkages {
        if let Some(graph) = module.graphs.get_mut(name) {
            graph.set_linkage(linkage);
        }
    }
}

/// Inlines all calls of a function, and drops it. It takes one at a time, as more could grow the
/// module exponentially.
pub(super) fn inline(module: &mut Module, chunk: &mut Chunk) -> Edited {
    let chosen: Vec<_> = functions(module).into_iter().filter(|_| chunk.takes()).collect();
    let [name] = chosen[..] else { return Ok(()) };
    for Site { caller, node, .. } in calls_of(module, name) {
        inline_call(module, caller, node)?;
    }
    drop_if_unreached(module, &[name]);
    Ok(())
}

pub(super) fn drop_params(module: &mut Module, chunk: &mut Chunk) -> Edited {
    for name in functions(module) {
        let keep = chunk.spares(graph(module, name)?.body().params().len());
        if !keep.contains(&false) {
            continue;
        }
        for Site { caller, node, first_arg } in calls_of(module, name) {
            let caller = graph(module, caller)?;
            let keep = [&vec![true; first_arg][..], &keep].concat();
            caller.set_operands(node, &kept(caller.node(node)?.operands(), &keep))?;
            forget_signature(caller, node)?;
        }
        let callee = module.graphs.get_mut(name).ok_or(EditError::Stale)?;
        for param in dropped(callee.body().params(), &keep) {
            StandIn::One.replace(&module.context, callee, param)?;
        }
        callee.retain_params(callee.body().id(), &keep)?;
    }
    Ok(())
}

pub(super) fn drop_results(module: &mut Module, chunk: &mut Chunk) -> Edited {
    for name in functions(module) {
        let callee = graph(module, name)?;
        let keep = chunk.spares(callee.body().yields().len());
        if !keep.contains(&false) {
            continue;
        }
        callee.set_operands(callee.body().id(), &kept(callee.body().yields(), &keep))?;
        for Site { caller, node, .. } in calls_of(module, name) {
            let caller = module.graphs.get_mut(caller).ok_or(EditError::Stale)?;
            for result in dropped(caller.node(node)?.results(), &keep) {
                StandIn::One.replace(&module.context, caller, result)?;
            }
            caller.retain_results(node, &keep)?;
            forget_signature(caller, node)?;
        }
    }
    Ok(())
}

/// The type of the constant that names a callee may state the signature that it had.
fn forget_signature(caller: &mut Graph, call: Node) -> Edited {
    let call = caller.node(call)?;
    if let Some(function) = call.operand(0).filter(|_| call.op() == Op::CALL) {
        caller.set_type(function.id(), Type::FUNCTION)?;
    }
    Ok(())
}

/// A module's ops only grow, so this goes through its text.
pub(super) fn drop_op_lines(module: &mut Module, chunk: &mut Chunk) -> Edited {
    let text = module.to_string();
    let shorter: String = text
        .split_inclusive('\n')
        .filter(|line| !(line.starts_with("op ") && chunk.takes()))
        .collect();
    if shorter.len() < text.len() {
        let context = &module.context;
        let parser = Parser::new(context.registry().clone()).limits(context.limits());
        *module = parser.parse(&shorter)?;
    }
    Ok(())
}
