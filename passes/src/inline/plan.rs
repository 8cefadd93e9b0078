//! What `inline-all` will do, and how large the result will be, before anything is copied.

use inlayer_ir::{Extent, Graph, Linkage, Module, NodeMap, NodeRef, Op, UseRef};

use super::too_large;
use crate::PassError;
use crate::analysis::CallGraph;

/// What becomes of a node that refers to a graph.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Action {
    #[default]
    Keep,
    /// A function constant that only inlined calls use.
    Drop,
    Inline {
        callee: u32,
        first_arg: u8,
    },
}

#[derive(Default)]
pub(super) struct GraphPlan {
    /// None if there is nothing to inline.
    pub(super) actions: Option<NodeMap<Action>>,
    /// The size of its body with everything inlined.
    pub(super) extent: Extent,
    /// How many of those nodes are its own.
    pub(super) own_nodes: usize,
    depth: usize,
    is_reached: bool,
    /// It stays in the module.
    pub(super) is_kept: bool,
}

pub(super) struct Plan {
    /// By index in the module.
    pub(super) graphs: Vec<GraphPlan>,
    /// The graphs to flatten, callees first, each with its size at that time.
    pub(super) steps: Vec<(usize, Extent)>,
}

impl Plan {
    /// Fails if the result would pass a limit.
    pub(super) fn new(module: &Module) -> Result<Self, PassError> {
        let calls = CallGraph::new(module);
        let graphs: Vec<&Graph> = module.graphs.iter().collect();
        let mut plan = Self {
            graphs: graphs.iter().map(|_| GraphPlan::default()).collect(),
            steps: Vec::new(),
        };
        plan.decide(module, &graphs, &calls)?;
        plan.measure(module, &graphs, &calls)?;
        Ok(plan)
    }

    /// Works down from the entries: which calls are inlined, and which graphs stay.
    fn decide(
        &mut self,
        module: &Module,
        graphs: &[&Graph],
        calls: &CallGraph,
    ) -> Result<(), PassError> {
        let mut pending = Vec::new();
        for (index, _) in
            graphs.iter().enumerate().filter(|(_, graph)| graph.linkage() == Linkage::Entry)
        {
            self.reach(index, true, &mut pending);
        }
        while let Some(index) = pending.pop() {
            let (graph, context) = (graphs[index], &module.context);
            let mut actions: Option<NodeMap<Action>> = None;
            for call in calls.calls(index) {
                let (node, callee) = (graph.node(call.node)?, graphs[call.callee as usize]);
                // The chain shows recursion through function values, which the call graph cannot.
                let is_inlined = graph.linkage() != Linkage::Subgraph
                    && !calls.is_recursive(call.callee as usize)
                    && node.operands().len()
                        == call.first_arg as usize + callee.body().params().len()
                    && node.results().len() == callee.body().yields().len()
                    && !context.was_inlined_from(node.location().chain, callee.name());
                if is_inlined {
                    let action =
                        Action::Inline { callee: call.callee, first_arg: call.first_arg as u8 };
                    actions.get_or_insert_with(|| NodeMap::new(graph))[call.node] = action;
                }
                self.reach(call.callee as usize, !is_inlined, &mut pending);
            }
            for node in graph.references().filter(|node| node.op() != Op::CALL) {
                if let Some(actions) =
                    actions.as_mut().filter(|actions| is_only_inlined(node, actions))
                {
                    actions[node.id()] = Action::Drop;
                } else if let Some(named) =
                    context.named_graph(node).and_then(|name| module.graphs.index_of(name))
                {
                    self.reach(named, true, &mut pending);
                }
            }
            self.graphs[index].actions = actions;
        }
        Ok(())
    }

    #[inline]
    fn reach(&mut self, index: usize, is_kept: bool, pending: &mut Vec<usize>) {
        let plan = &mut self.graphs[index];
        plan.is_kept |= is_kept;
        if !std::mem::replace(&mut plan.is_reached, true) {
            pending.push(index);
        }
    }

    /// Works up from the leaves: how large each graph becomes, and which are flattened.
    fn measure(
        &mut self,
        module: &Module,
        graphs: &[&Graph],
        calls: &CallGraph,
    ) -> Result<(), PassError> {
        let (limits, mut total, mut growth) = (module.context.limits(), 0_usize, 0_usize);
        let committed = limits.bytes.map_or(0, |_| module.committed_memory().committed);
        for index in calls.callees_first() {
            let (graph, plan) = (graphs[index], &self.graphs[index]);
            if !plan.is_reached {
                continue;
            }
            let (mut extent, mut own_nodes) = (graph.extent(), graph.node_count());
            let (depths, mut depth) = graph.block_depths();
            for (node, action) in plan
                .actions
                .iter()
                .flat_map(|actions| graph.references().map(|node| (node, actions[node.id()])))
            {
                if action != Action::Keep {
                    extent.remove(node);
                    own_nodes -= 1;
                }
                if let Action::Inline { callee, .. } = action {
                    let callee = &self.graphs[callee as usize];
                    extent.add_call(&callee.extent);
                    depth = depth.max(depths[node.block().id()] as usize + callee.depth);
                }
            }

            // A graph that will be dropped is expanded straight into its callers, unless it is
            // mostly calls: expanding those again at every site could cost far more than the
            // output.
            let is_mostly_calls =
                extent.calls() > extent.nodes().saturating_mul(4).saturating_add(16);
            let is_flattened = plan.actions.is_some() && (plan.is_kept || is_mostly_calls);
            if plan.is_kept {
                total = total.saturating_add(extent.nodes());
                (limits.check_nodes(total).and_then(|()| limits.check_nesting(depth)))
                    .map_err(|error| too_large(&module.context, graph.name(), error))?;
            }
            if is_flattened {
                growth = growth.saturating_add(extent.bytes());
                limits
                    .check_bytes(|| committed.saturating_add(growth))
                    .map_err(|error| too_large(&module.context, graph.name(), error))?;
                self.steps.push((index, extent));
                extent = extent.flattened();
            }
            let plan = &mut self.graphs[index];
            (plan.extent, plan.own_nodes, plan.depth) = (extent, own_nodes, depth);
        }
        Ok(())
    }
}

/// Whether `node` is a function constant that has uses, all as the callee of an inlined call.
fn is_only_inlined(node: NodeRef<'_>, actions: &NodeMap<Action>) -> bool {
    let is_inlined_callee = |used: UseRef<'_>| {
        used.index() == 0
            && used.node().is_some_and(|call| {
                matches!(actions[call.id()], Action::Inline { first_arg: 1, .. })
            })
    };
    node.op() == Op::FUNCTION
        && node
            .results()
            .all(|function| function.is_used() && function.uses().all(is_inlined_callee))
}
