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
            if let Some((looping, index)) = used.carried_by() {
                let carried = looping.carried_at(index);
                pending.extend(carried.into_iter().flat_map(|it| [it.result, it.param]));
                continue;
            }
            let target = match used.user() {
                User::Node(_) => used.node(),
                User::Terminator(block) => graph.block(block).ok().and_then(|block| block.target()),
            };
            match target {
                // A limit or a condition goes nowhere.
                Some(target) if target.as_loop().is_some() => {}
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
