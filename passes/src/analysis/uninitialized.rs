//! Which values may be uninitialised. Reading one is harmless only where the program would.

use inlayer_ir::{Graph, Op, User, ValueMap, ValueRef};

use super::Facts;

/// Follows each `prim::Uninitialized` through yields, carried values and aggregates.
pub(crate) fn maybe_uninitialized(graph: &Graph, facts: Facts<'_>) -> ValueMap<bool> {
    let sources = graph.body().all_nodes().filter(|node| node.op() == Op::UNINITIALIZED);
    let (mut pending, mut is_reached): (Vec<ValueRef<'_>>, _) =
        (sources.flat_map(|node| node.results()).collect(), ValueMap::new(graph));
    while let Some(value) = pending.pop() {
        if std::mem::replace(&mut is_reached[value.id()], true) {
            continue;
        }
        for used in value.uses() {
            let (target, controls) = match used.user() {
                User::Node(_) => (used.node(), 2),
                User::Terminator(block) => {
                    (graph.block(block).ok().and_then(|block| block.exit().or(block.owner())), 1)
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
