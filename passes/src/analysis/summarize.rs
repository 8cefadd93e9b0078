//! Working out the summaries, callees first.

use inlayer_ir::{Effects, Module, NodeRef, Operands, Traits};

use super::{CallGraph, Facts, Signature, Summaries};
use crate::threads::{NODES_TO_READ, Threads};

impl Summaries {
    /// Takes time linear in the size of the functions that are called.
    pub fn new(module: &Module, calls: &CallGraph, threads: &Threads) -> Self {
        let mut is_called = vec![false; module.graphs.len()];
        (0..module.graphs.len())
            .flat_map(|graph| calls.calls(graph))
            .for_each(|call| is_called[call.callee as usize] = true);
        // What the nodes other than calls do depends on no other graph.
        let (mut summaries, none) = (Self::default(), Self::default());
        let own_effects = |(index, &is_called): (usize, &bool)| {
            let nodes = module
                .graphs
                .at(index)
                .filter(|_| is_called)
                .into_iter()
                .flat_map(|graph| graph.body().all_nodes());
            add(
                Effects::SHARES,
                nodes.filter(|node| !node.op().refers_to_graph()),
                Facts::new(&module.context, &none),
            )
        };
        let called = module.graphs.iter().zip(&is_called).filter(|(_, is_called)| **is_called);
        let shares = called.map(|(graph, _)| graph.node_count()).sum::<usize>() / NODES_TO_READ;
        let own = threads.map(is_called.iter().enumerate().collect(), shares, own_effects);
        for component in calls.components() {
            let graphs = || {
                component
                    .clone()
                    .filter(|&index| is_called[index])
                    .filter_map(|index| module.graphs.at(index))
            };
            // Members of a cycle do what any of them does, and may do it for ever.
            let is_cycle = component.clone().any(|index| calls.is_recursive(index));
            let start = component.clone().map(|index| own[index]).fold(
                Effects::SHARES.with(if is_cycle { Traits::DIVERGES } else { Traits::empty() }),
                combine,
            );
            summaries.0.extend(graphs().map(|graph| (graph.name(), (Signature::of(graph), start))));
            let effects = graphs().fold(start, |effects, graph| {
                add(effects, graph.references(), Facts::new(&module.context, &summaries))
            });
            summaries
                .0
                .extend(graphs().map(|graph| (graph.name(), (Signature::of(graph), effects))));
        }
        summaries
    }
}

fn add<'g>(
    effects: Effects,
    nodes: impl Iterator<Item = NodeRef<'g>>,
    facts: Facts<'_>,
) -> Effects {
    nodes.map(|node| facts.effects(node)).filter(|&one| one != Effects::PURE).fold(effects, combine)
}

/// Whatever a node does to its operands, the function may do to any of its own.
fn combine(all: Effects, one: Effects) -> Effects {
    let any = |operands: Operands| if operands.is_empty() { Operands::NONE } else { Operands::ALL };
    all.with(one.traits - Traits::NEVER_RETURNS - Traits::SHALLOW)
        .reading(any(one.reads))
        .writing(any(one.writes))
        .storing(any(one.stores))
}
