//! Inlining one call.

use inlayer_ir::{
    Copier, EditError, Extent, Graph, Inlining, Module, Node, NodeRef, Op, Symbol, Treatment,
};
use smallvec::SmallVec;

use super::{fits, keep, too_large};
use crate::PassError;

/// Replaces `call`, a node of the graph `caller`, by a copy of its callee's body. Calls in that
/// body stay calls, so a recursive function is unfolded once. On an error, nothing has changed.
pub fn inline_call(module: &mut Module, caller: Symbol, call: Node) -> Result<(), PassError> {
    let (nodes, context) = (module.node_count(), &module.context);
    let graph = module.graphs.get(caller).ok_or(EditError::Stale)?;
    let node = graph.node(call)?;
    let target = context
        .callee(node)
        .ok_or(PassError::NotInlinable("it is no call, or its callee is not known"))?;
    let callee = module
        .graphs
        .get(target.name)
        .ok_or(PassError::NotInlinable("its callee is not in the module"))?;
    if !fits(context, node, target.first_arg, callee) {
        return Err(PassError::NotInlinable("it does not fit its callee's signature"));
    }
    let limits = context.limits();
    (limits.check_nodes(nodes + callee.node_count() - 1))
        .and_then(|()| limits.check_nesting(node.block().depth() + callee.block_depths().1))
        .map_err(|error| too_large(context, caller, error))?;

    let itself = (target.name == caller).then(|| callee.clone());
    let outcome = module.graphs.edit(caller, |graph, others| {
        let callee = itself.as_ref().or(others.get(target.name)).ok_or(EditError::Stale)?;
        let inlining = Inlining { callee, first_arg: target.first_arg, key: 0 };
        replace_call(&mut context.copier(), graph, call, inlining, &callee.extent(), |_, node| {
            keep(node)
        })
    });
    outcome.ok_or(EditError::Stale)??;
    Ok(module.defer_unfit_calls()?)
}

/// Inlines `call`, and erases the function constants that only it used.
pub(super) fn replace_call<'g>(
    copier: &mut Copier<'_>,
    caller: &mut Graph,
    call: Node,
    inlining: Inlining<'g>,
    extent: &Extent,
    policy: impl FnMut(usize, NodeRef<'g>) -> Treatment<'g>,
) -> Result<(), EditError> {
    let definers = caller.node(call)?.operands().filter_map(|operand| operand.node());
    let functions: SmallVec<[Node; 2]> =
        definers.filter(|node| node.op() == Op::FUNCTION).map(NodeRef::id).collect();
    copier.inline(caller, call, inlining, extent, policy)?;
    for function in functions {
        // Refused exactly if something else still uses it.
        let _ = caller.erase(function);
    }
    Ok(())
}
