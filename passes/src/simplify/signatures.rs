//! Removing the parameters and results of internal functions that nothing uses.

use inlayer_ir::{
    EditError, Graph, Linkage, Module, Node, Op, Symbol, Type, UseRef, Value, ValueRef,
};

use rustc_hash::FxHashSet;

use super::oracle::Oracle;
use super::sweep::Edited;
use super::{Progress, dce};
use crate::Session;
use crate::analysis::{CallGraph, Facts};

/// The calls of one function, by caller, if all are known.
type Sites = Option<Vec<(Symbol, Node)>>;

/// For each graph that is internal and only ever called directly, its calls.
pub(crate) fn closed_sites(module: &Module, calls: &CallGraph) -> Vec<Sites> {
    let mut sites: Vec<Sites> = module
        .graphs
        .iter()
        .map(|graph| (graph.linkage() == Linkage::Internal).then(Vec::new))
        .collect();
    for (index, graph) in module.graphs.iter().enumerate() {
        let is_fixed = graph.linkage() == Linkage::Subgraph;
        for call in calls.calls(index) {
            // A dialect's call finds its callee by types, so inlining can reveal further ones.
            sites[call.callee as usize].take_if(|_| is_fixed || call.first_arg == 0);
            sites[call.callee as usize]
                .iter_mut()
                .for_each(|sites| sites.push((graph.name(), call.node)));
        }
        for node in graph.references().filter(|node| node.op() == Op::FUNCTION) {
            let is_callee = |used: UseRef<'_>| {
                used.index() == 0
                    && used.node().is_some_and(|user| {
                        user.op() == Op::CALL && module.context.callee(user).is_some()
                    })
            };
            if !node.results().all(|function| function.is_used() && function.uses().all(is_callee))
                && let Some(index) =
                    module.context.named_graph(node).and_then(|name| module.graphs.index_of(name))
            {
                sites[index] = None;
            }
        }
    }
    sites
}

fn kept<'g>(values: impl Iterator<Item = ValueRef<'g>>, keep: &[bool]) -> Vec<Value> {
    values.zip(keep).filter(|(_, keep)| **keep).map(|(value, _)| value.id()).collect()
}

pub(super) fn prune(module: &mut Module, session: &mut Session) -> Edited<bool> {
    if module.graphs.iter().all(|graph| graph.linkage() != Linkage::Internal) {
        return Ok(false);
    }
    let (calls, summaries) = (session.call_graph(module), session.summaries(module));
    let (sites, order) = (closed_sites(module, &calls), calls.callees_first().collect::<Vec<_>>());
    let (mut is_stale, mut trimmed) = (vec![false; sites.len()], FxHashSet::default());
    // Unused results pass down the call graph, and unused parameters back up.
    for &index in order.iter().rev().chain(&order) {
        let Some(name) = module.graphs.at(index).map(Graph::name) else { continue };
        let is_call = |&&(caller, node): &&(Symbol, Node)| {
            module.graphs.get(caller).is_some_and(|caller| caller.node(node).is_ok())
        };
        let sites = sites[index]
            .as_ref()
            .map(|sites| sites.iter().filter(is_call).copied().collect::<Vec<_>>());
        let sites = sites.filter(|sites| !sites.is_empty());

        let mut is_trimmed =
            sites.as_ref().map_or(Ok(false), |sites| prune_results(module, name, sites))?;
        if (std::mem::take(&mut is_stale[index]) || is_trimmed)
            && let Some(graph) = module.graphs.get_mut(name)
        {
            let facts = Facts::new(&module.context, &summaries);
            dce::prune(graph, facts, &Oracle::new(facts), &mut Progress::default(), session)?;
        }
        let mut sites = sites.unwrap_or_default();
        sites.retain(|&(caller, node)| {
            module.graphs.get(caller).is_some_and(|caller| caller.node(node).is_ok())
        });
        if !sites.is_empty() && prune_params(module, name, &sites)? {
            is_trimmed = true;
            sites
                .iter()
                .filter_map(|site| module.graphs.index_of(site.0))
                .for_each(|caller| is_stale[caller] = true);
        }
        if is_trimmed {
            trimmed.insert(name);
        }
    }
    session.count("signatures trimmed", trimmed.len() as u64);
    retype(module, &trimmed).map(|()| !trimmed.is_empty())
}

fn graph(module: &mut Module, name: Symbol) -> Edited<&mut Graph> {
    module.graphs.get_mut(name).ok_or(EditError::Stale)
}

fn prune_results(module: &mut Module, name: Symbol, sites: &[(Symbol, Node)]) -> Edited<bool> {
    let mut keep = vec![false; graph(module, name)?.body().yields().len()];
    for &(caller, call) in sites {
        graph(module, caller)?
            .node(call)?
            .results()
            .zip(&mut keep)
            .for_each(|(result, keep)| *keep |= result.is_used());
    }
    if !keep.contains(&false) {
        return Ok(false);
    }
    sites
        .iter()
        .try_for_each(|&(caller, call)| graph(module, caller)?.retain_results(call, &keep))?;
    let callee = graph(module, name)?;
    callee.set_operands(callee.body().id(), &kept(callee.body().yields(), &keep)).map(|()| true)
}

fn prune_params(module: &mut Module, name: Symbol, sites: &[(Symbol, Node)]) -> Edited<bool> {
    let callee = graph(module, name)?;
    let keep: Vec<bool> =
        [true].into_iter().chain(callee.body().params().map(ValueRef::is_used)).collect();
    if !keep.contains(&false) {
        return Ok(false);
    }
    callee.retain_params(callee.body().id(), &keep[1..])?;
    for &(caller, call) in sites {
        let caller = graph(module, caller)?;
        caller.set_operands(call, &kept(caller.node(call)?.operands(), &keep))?;
    }
    Ok(true)
}

/// The constants that name the functions stated their old signatures. They are only called, so they
/// need none.
fn retype(module: &mut Module, trimmed: &FxHashSet<Symbol>) -> Edited {
    module.graphs.iter_mut().try_for_each(|graph| {
        let constants = graph.references().filter(|&node| {
            node.op() == Op::FUNCTION
                && module.context.named_graph(node).is_some_and(|name| trimmed.contains(&name))
        });
        let functions: Vec<Value> =
            constants.flat_map(|node| node.results()).map(ValueRef::id).collect();
        functions.into_iter().try_for_each(|function| graph.set_type(function, Type::FUNCTION))
    })
}
