//! The pass `inline-all`.

use inlayer_ir::{Copier, EditError, Extent, Graph, Graphs, Inlining, Module, NodeRef, Treatment};

use super::keep;
use super::plan::{Action, Plan};
use super::site::replace_call;
use crate::{Pass, PassError, Session};

/// Inlines every call whose callee is known and is not recursive, whatever its size or hint, in
/// time linear in the input and the output. It drops the graphs that the entries then no longer
/// reach.
///
/// It refuses, before it copies anything, if the result would pass a [limit](inlayer_ir::Limits).
#[derive(Clone, Copy, Debug, Default)]
pub struct InlineAll;

impl Pass for InlineAll {
    fn name(&self) -> &str {
        "inline-all"
    }

    fn run(&self, module: &mut Module, _: &mut Session) -> Result<bool, PassError> {
        let mut changed = false;
        // Inlining can reveal the callee of a call through a value, which the next round takes.
        loop {
            let mut plan = Plan::new(module)?;
            let steps = std::mem::take(&mut plan.steps);
            let mut copier = module.context.copier();
            for &(index, extent) in &steps {
                flatten(&mut copier, &mut module.graphs, &plan, index, &extent)?;
                plan.graphs[index].actions = None;
            }
            let mut flattened = steps
                .iter()
                .filter(|step| plan.graphs[step.0].is_kept)
                .filter_map(|step| module.graphs.at(step.0));
            let is_done = flattened.all(|graph| graph.references().next().is_none());
            changed |= module.drop_unreachable() || !steps.is_empty();
            if is_done {
                return Ok(changed);
            }
            module.defer_unfit_calls()?;
        }
    }
}

fn flatten(
    copier: &mut Copier<'_>,
    graphs: &mut Graphs,
    plan: &Plan,
    index: usize,
    extent: &Extent,
) -> Result<(), EditError> {
    copier.reserve(extent.calls());
    let graph = graphs.at(index).ok_or(EditError::Stale)?;
    if plan.graphs[index].own_nodes > extent.nodes() / 2 {
        let outcome = graphs.edit(graph.name(), |graph, others| {
            flatten_in_place(copier, graph, others, plan, index)
        });
        return outcome.ok_or(EditError::Stale)?;
    }
    // Most of the result is new. Writing the rest again is cheaper than erasing the calls from
    // among it, and leaves no tombstones.
    let flat = copier.rebuild(graph, index, extent, |key, node| treat(graphs, plan, key, node))?;
    graphs.insert(flat);
    Ok(())
}

fn flatten_in_place(
    copier: &mut Copier<'_>,
    graph: &mut Graph,
    others: &Graphs,
    plan: &Plan,
    index: usize,
) -> Result<(), EditError> {
    // In program order, so that the uses of a result are replaced only once.
    let calls = graph.body().all_nodes().filter(|node| node.op().refers_to_graph());
    let sites: Vec<_> = calls
        .filter_map(|node| Some((node.id(), inlining(others, action(plan, index, node))?)))
        .collect();
    let mut growth = Extent::default();
    sites.iter().for_each(|(_, inlining)| growth.add_call(&plan.graphs[inlining.key].extent));
    graph.reserve(&growth);
    sites.into_iter().try_for_each(|(call, inlining)| {
        let extent = &plan.graphs[inlining.key].extent;
        replace_call(copier, graph, call, inlining, extent, |key, node| {
            treat(others, plan, key, node)
        })
    })
}

#[inline]
fn action(plan: &Plan, graph: usize, node: NodeRef<'_>) -> Action {
    plan.graphs[graph].actions.as_ref().map_or(Action::Keep, |actions| actions[node.id()])
}

#[inline]
fn inlining(graphs: &Graphs, action: Action) -> Option<Inlining<'_>> {
    let Action::Inline { callee, first_arg } = action else { return None };
    Some(Inlining {
        callee: graphs.at(callee as usize)?,
        first_arg: first_arg.into(),
        key: callee as usize,
    })
}

#[inline]
fn treat<'g>(graphs: &'g Graphs, plan: &Plan, graph: usize, node: NodeRef<'_>) -> Treatment<'g> {
    match action(plan, graph, node) {
        Action::Drop => Treatment::Drop,
        action => inlining(graphs, action).map_or_else(|| keep(node), Treatment::Inline),
    }
}
