//! Which values may be uninitialised. Reading one is harmless only where the program would.

use inlayer_ir::{Graph, Op, User, ValueMap, ValueRef};

use super::Facts;

/// Whether `graph` may hand an uninitialised value to its caller or to a callee.
pub(crate) fn leaks_uninitialized(graph: &Graph, facts: Facts<'_>) -> bool {
    let is_reached = maybe_uninitialized(graph, facts, false);
    let passed = graph.references().flat_map(|call| call.operands());
    graph.body().yields().chain(passed).any(|value| is_reached[value.id()])
}

/// Follows each `prim::Uninitialized` through yields, carried values and aggregates. With
/// `from_calls`, parameters and the results of calls are suspect too, unless they are scalars,
/// which any bits are.
pub(crate) fn maybe_uninitialized(
    graph: &Graph,
    facts: Facts<'_>,
    from_calls: bool,
) -> ValueMap<bool> {
    let sources = graph
        .body()
        .all_nodes()
        .filter(|node| node.op() == Op::UNINITIALIZED)
        .flat_map(|node| node.results());
    let incoming = graph.body().params().chain(
        graph.references().filter(|node| node.op() != Op::FUNCTION).flat_map(|call| call.results()),
    );
    let mut pending: Vec<ValueRef<'_>> =
        sources.chain(incoming.filter(|value| from_calls && !value.ty().is_scalar())).collect();
    let mut is_reached = ValueMap::new(graph);
    while let Some(value) = pending.pop() {
        if std::mem::replace(&mut is_reached[value.id()], true) {
            continue;
        }
        for used in value.uses() {
            let (target, controls) = match used.user() {
                User::Node(_) => (used.node(), 2),
                User::Terminator(block) => {
                    (graph.block(block).ok().and_then(|block| block.target()), 1)
                }
            };
            match target {
                Some(looping) if looping.op() == Op::LOOP => {
                    let carried = used.index().checked_sub(controls);
                    pending.extend(carried.and_then(|index| looping.result(index)));
                    pending.extend(
                        carried.and_then(|index| looping.blocks().next()?.param(index + 1)),
                    );
                }
                Some(owner) if used.node().is_none() => pending.extend(owner.result(used.index())),
                Some(user) if facts.effects(user).aliases.contains(used.index()) => {
                    pending.extend(user.results());
                }
                _ => {}
            }
        }
    }
    is_reached
}
