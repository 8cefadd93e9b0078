//! What a call of each function may do.

use inlayer_ir::ops::TypeList;
use inlayer_ir::{
    Callee, Effects, Graph, Module, NodeRef, Operands, Symbol, Traits, Types, ValueRef,
};
use rustc_hash::FxHashMap;

use super::{CallGraph, Facts};

/// The effects of every function that is called directly. They stay true while passes change the
/// functions, since no pass adds to what a function does.
#[derive(Debug, Default)]
pub struct Summaries(FxHashMap<Symbol, (Signature, Effects)>);

/// The types of a graph's parameters and results.
#[derive(Debug)]
pub(crate) struct Signature(TypeList, TypeList);

impl Signature {
    pub(crate) fn of(graph: &Graph) -> Self {
        Self(
            graph.body().params().map(ValueRef::ty).collect(),
            graph.body().yields().map(ValueRef::ty).collect(),
        )
    }

    pub(crate) fn fits(&self, types: &Types, call: NodeRef<'_>, first_arg: usize) -> bool {
        let (args, results): (TypeList, TypeList) = (
            call.operands().skip(first_arg).map(ValueRef::ty).collect(),
            call.results().map(ValueRef::ty).collect(),
        );
        types.are_subtypes(&args, &self.0) && types.are_subtypes(&self.1, &results)
    }
}

impl Summaries {
    /// Takes time linear in the size of the functions that are called.
    pub fn new(module: &Module, calls: &CallGraph) -> Self {
        let mut is_called = vec![false; module.graphs.len()];
        (0..module.graphs.len())
            .flat_map(|graph| calls.calls(graph))
            .for_each(|call| is_called[call.callee as usize] = true);
        let mut summaries = Self::default();
        for component in calls.components() {
            let graphs = || {
                component
                    .clone()
                    .filter(|&index| is_called[index])
                    .filter_map(|index| module.graphs.at(index))
            };
            // Members of a cycle do what any of them does, and may do it for ever.
            let is_cycle = component.clone().any(|index| calls.is_recursive(index));
            let start =
                Effects::SHARES.with(if is_cycle { Traits::DIVERGES } else { Traits::empty() });
            summaries.0.extend(graphs().map(|graph| (graph.name(), (Signature::of(graph), start))));
            let effects = graphs().fold(start, |effects, graph| {
                add(effects, graph, Facts::new(&module.context, &summaries))
            });
            summaries
                .0
                .extend(graphs().map(|graph| (graph.name(), (Signature::of(graph), effects))));
        }
        summaries
    }

    /// What `call` may do. One that does not fit its callee may raise, whatever the callee does.
    #[inline]
    pub fn of(&self, types: &Types, call: NodeRef<'_>, callee: Callee) -> Effects {
        let known = self
            .0
            .get(&callee.name)
            .filter(|(signature, _)| signature.fits(types, call, callee.first_arg));
        known.map_or(Effects::ANYTHING, |&(_, effects)| effects)
    }
}

/// Whatever a node does to its operands, the function may do to any of its own.
fn add(effects: Effects, graph: &Graph, facts: Facts<'_>) -> Effects {
    let any = |operands: Operands| if operands.is_empty() { Operands::NONE } else { Operands::ALL };
    graph.body().all_nodes().map(|node| facts.effects(node)).fold(effects, |all, one| {
        all.with(one.traits - Traits::NEVER_RETURNS - Traits::SHALLOW)
            .reading(any(one.reads))
            .writing(any(one.writes))
            .storing(any(one.stores))
    })
}
