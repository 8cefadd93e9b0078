//! The driver of the pass `inline`.
//!
//! Graphs of one height in the call graph do not call each other. Their calls are decided in order
//! on one thread, so that the budgets give the same result on any number of threads, and are then
//! inlined and simplified in parallel.

use inlayer_ir::eval::Builtin;
use inlayer_ir::{
    Chain, Graph, InlineHint, Inlining, Linkage, Module, Node, NodeRef, Op, Step, Symbol, ValueRef,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cost::{Candidate, Inline, Reason, Remark, cost};
use super::site::replace_call;
use super::{fits, keep};
use crate::analysis::{CallGraph, Facts, Summaries};
use crate::simplify::closed_sites;
use crate::threads::NODES_TO_READ;
use crate::{Pass, PassError, Session, Simplify};

/// How often a graph is looked at again, for calls that inlining has revealed or made cheaper.
const MAX_ROUNDS: usize = 8;

/// A callee that costs no more is hardly larger than its call, so the caller's budget does not stop
/// it.
const TRIVIAL_COST: usize = 4;

/// Up to this many are measured when they are first judged, and more at once, in parallel.
const MANY_GRAPHS: usize = 64;

struct Site {
    call: Node,
    callee: Symbol,
    first_arg: usize,
}

struct Driver<'a> {
    settings: &'a Inline,
    summaries: &'a Summaries,
    recursive: FxHashSet<Symbol>,
    /// For each function that is only called directly, at least as many calls as are left.
    calls_left: FxHashMap<Symbol, usize>,
    /// The cost and the nesting of each callee, until it changes.
    measures: FxHashMap<Symbol, (usize, usize)>,
    /// How many nodes the module may still gain.
    budget: usize,
}

impl Pass for Inline {
    fn name(&self) -> &str {
        "inline"
    }

    fn run(&self, module: &mut Module, session: &mut Session) -> Result<bool, PassError> {
        let mut changed = module.drop_unreachable();
        session.invalidate();
        let (calls, summaries, nodes) =
            (session.call_graph(module), session.summaries(module), module.node_count());
        let names: Vec<Symbol> = module.graphs.iter().map(Graph::name).collect();
        let mut driver = Driver {
            settings: self,
            summaries: &summaries,
            recursive: (0..names.len())
                .filter(|&index| calls.is_recursive(index))
                .map(|index| names[index])
                .collect(),
            calls_left: names
                .iter()
                .zip(closed_sites(module, &calls))
                .filter_map(|(&name, sites)| Some((name, sites?.len())))
                .collect(),
            measures: FxHashMap::default(),
            budget: self.module_budget.max(nodes).min(module.spare_nodes()),
        };
        for level in levels(module, &calls) {
            changed |= driver.run_level(module, level, session)?;
        }
        changed |= module.drop_unreachable();
        module.defer_unfit_calls()?;
        Ok(changed)
    }
}

fn measure(callee: &Graph) -> (usize, usize) {
    (cost(callee), callee.block_depths().1)
}

/// The graphs by their height in the call graph.
fn levels(module: &Module, calls: &CallGraph) -> Vec<Vec<Symbol>> {
    let (mut heights, mut levels) = (vec![0; module.graphs.len()], Vec::<Vec<Symbol>>::new());
    for component in calls.components() {
        let height = component
            .clone()
            .flat_map(|graph| calls.calls(graph))
            .map(|call| heights[call.callee as usize])
            .max()
            .unwrap_or(0);
        component.for_each(|graph| heights[graph] = height + 1);
    }
    for (graph, height) in
        module.graphs.iter().zip(heights).filter(|(graph, _)| graph.linkage() != Linkage::Subgraph)
    {
        levels.resize_with(levels.len().max(height), Vec::new);
        levels[height - 1].push(graph.name());
    }
    levels
}

impl Driver<'_> {
    fn run_level(
        &mut self,
        module: &mut Module,
        names: Vec<Symbol>,
        session: &mut Session,
    ) -> Result<bool, PassError> {
        // The first round only simplifies, so that no dead call is inlined.
        let mut work: Vec<(Symbol, Vec<Site>)> =
            names.into_iter().map(|name| (name, Vec::new())).collect();
        let mut changed = false;
        for round in 1.. {
            let names: Vec<Symbol> = work.iter().map(|(name, _)| *name).collect();
            changed |= self.apply(module, &names, work, session)?;
            names.iter().for_each(|name| _ = self.measures.remove(name));
            if names.len() > MANY_GRAPHS {
                let graphs: Vec<_> =
                    names.iter().filter_map(|&name| module.graphs.get(name)).collect();
                let nodes: usize = graphs.iter().map(|graph| graph.node_count()).sum();
                let measured = |graph: &Graph| (graph.name(), measure(graph));
                self.measures.extend(session.threads.map(graphs, nodes / NODES_TO_READ, measured));
            }
            let graphs = names
                .iter()
                .filter_map(|&name| module.graphs.get(name))
                .filter(|graph| graph.references().next().is_some());
            work = graphs
                .map(|graph| {
                    (graph.name(), self.decide(module, graph, round > MAX_ROUNDS, session))
                })
                .collect();
            work.retain(|(_, sites)| !sites.is_empty());
            if work.is_empty() {
                break;
            }
        }
        Ok(changed)
    }

    fn apply(
        &mut self,
        module: &mut Module,
        names: &[Symbol],
        work: Vec<(Symbol, Vec<Site>)>,
        session: &mut Session,
    ) -> Result<bool, PassError> {
        // A callee that only became known as one may be among the graphs that are about to change.
        let callees: FxHashSet<Symbol> =
            work.iter().flat_map(|(_, sites)| sites).map(|site| site.callee).collect();
        let copies: FxHashMap<Symbol, Graph> = names
            .iter()
            .filter(|name| callees.contains(name))
            .filter_map(|&name| Some((name, module.graphs.get(name)?.clone())))
            .collect();
        let facts = Facts::new(&module.context, self.summaries);
        let changed = module.graphs.edit_many(names, |graphs, others| {
            session.in_parallel(
                graphs.iter_mut().zip(work).collect(),
                |graph, (_, sites), session| {
                    let mut copier = facts.context.copier();
                    session.count("inlined", sites.len() as u64);
                    for &Site { call, callee, first_arg } in &sites {
                        let callee = copies
                            .get(&callee)
                            .or(others.get(callee))
                            .ok_or(PassError::NotInlinable("its callee is gone"))?;
                        replace_call(
                            &mut copier,
                            graph,
                            call,
                            Inlining { callee, first_arg, key: 0 },
                            &callee.extent(),
                            |_, node| keep(node),
                        )?;
                    }
                    Ok(Simplify::ALL.run_on(graph, facts, session)? || !sites.is_empty())
                },
            )
        })?;
        // Free the bodies that no call is left of, so that a long chain does not keep every stage.
        for callee in callees.into_iter().filter(|callee| self.calls_left.get(callee) == Some(&0)) {
            let freed = module.graphs.get(callee).map_or(0, Graph::node_count);
            module.graphs.insert(Graph::new(callee)).set_linkage(Linkage::Internal);
            self.budget = self.budget.saturating_add(freed);
        }
        Ok(changed)
    }

    /// Chooses the calls of `graph` to inline. A call that stays gets its remark in the last round.
    fn decide(
        &mut self,
        module: &Module,
        graph: &Graph,
        is_last_round: bool,
        session: &mut Session,
    ) -> Vec<Site> {
        let (mut sites, mut remarks, mut size) = (Vec::new(), Vec::new(), graph.node_count());
        let (mut depth, mut loop_depth) = (0, 0);
        for step in graph.body().walk() {
            match step {
                Step::Node(node) if node.has_blocks() => {
                    (depth, loop_depth) =
                        (depth + 1, loop_depth + usize::from(node.op() == Op::LOOP))
                }
                Step::Close(node) => {
                    (depth, loop_depth) =
                        (depth - 1, loop_depth - usize::from(node.op() == Op::LOOP))
                }
                Step::Node(node) if module.context.is_call(node) => {
                    let room = if is_last_round {
                        None
                    } else {
                        Some(self.settings.caller_budget.saturating_sub(size))
                    };
                    let (site, verdict) = self.decide_call(module, node, depth, loop_depth, room);
                    remarks.extend(
                        session
                            .remarks
                            .as_ref()
                            .map(|_| verdict.remark(module, node, site.is_some())),
                    );
                    size += site
                        .as_ref()
                        .and_then(|site| module.graphs.get(site.callee))
                        .map_or(0, Graph::node_count);
                    sites.extend(site);
                }
                _ => {}
            }
        }
        session.remarks.iter_mut().for_each(|all| {
            all.extend(remarks.drain(..).filter(|remark| remark.is_inlined || sites.is_empty()))
        });
        sites
    }

    fn decide_call(
        &mut self,
        module: &Module,
        call: NodeRef<'_>,
        depth: usize,
        loop_depth: usize,
        room: Option<usize>,
    ) -> (Option<Site>, Verdict) {
        let context = &module.context;
        let target = context.callee(call);
        let mut verdict = Verdict {
            callee: target.map(|target| target.name),
            hint: InlineHint::Auto,
            cost: 0,
            threshold: 0,
            reason: Reason::Unknown,
        };
        let Some((first_arg, callee)) = target
            .and_then(|target| Some((target.first_arg, module.graphs.get(target.name)?)))
            .filter(|&(first, callee)| fits(context, call, first, callee))
        else {
            return (None, verdict);
        };
        let (name, caller) = (callee.name(), call.graph().name());
        let (cost, nesting) = *self.measures.entry(name).or_insert_with(|| measure(callee));
        let facts = Facts::new(context, self.summaries);
        let is_known = |arg: &ValueRef<'_>| {
            arg.node().is_some_and(|node| {
                matches!(node.op(), Op::CONSTANT | Op::FUNCTION)
                    || facts.builtin(node) == Some(Builtin::Closure)
            })
        };
        let candidate = Candidate {
            caller: context.text(caller),
            callee: context.text(name),
            hint: callee.hint(),
            cost,
            constant_args: call.operands().skip(first_arg).filter(is_known).count(),
            loop_depth,
            is_last_use: self.calls_left.get(&name) == Some(&1),
        };
        // The chain is the history of inlining, and it survives rounds, runs and printing.
        let is_reentry = |chain: Chain| {
            !self.calls_left.contains_key(&name) && context.was_inlined_from(chain, name)
        };
        let growth = callee.node_count().saturating_sub(1);
        let (is_worth, reason) = match self.settings.judge(&candidate) {
            _ if name == caller
                || self.recursive.contains(&name)
                || is_reentry(call.location().chain) =>
            {
                (false, Reason::Recursive)
            }
            (true, _) if context.limits().check_nesting(depth + nesting).is_err() => {
                (false, Reason::Nesting)
            }
            (true, _) if growth > self.budget => (false, Reason::ModuleBudget),
            (true, reason)
                if room.is_none_or(|room| {
                    growth > room && cost > TRIVIAL_COST && reason != Reason::Always
                }) =>
            {
                (false, Reason::CallerBudget)
            }
            judged => judged,
        };
        verdict = Verdict {
            hint: candidate.hint,
            cost,
            threshold: self.settings.threshold_for(&candidate),
            reason,
            ..verdict
        };
        if is_worth {
            self.budget -= growth;
            self.account_for_inlining(module, callee);
        }
        (is_worth.then_some(Site { call: call.id(), callee: name, first_arg }), verdict)
    }

    /// One call of `callee` goes, and its own calls are copied, unless it goes with that call.
    fn account_for_inlining(&mut self, module: &Module, callee: &Graph) {
        let left = self.calls_left.get_mut(&callee.name()).map(|left| {
            *left = left.saturating_sub(1);
            *left
        });
        if left != Some(0) {
            for inner in callee.references().filter_map(|node| module.context.callee(node)) {
                self.calls_left.entry(inner.name).and_modify(|left| *left += 1);
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Verdict {
    callee: Option<Symbol>,
    hint: InlineHint,
    cost: usize,
    threshold: usize,
    reason: Reason,
}

impl Verdict {
    fn remark(&self, module: &Module, call: NodeRef<'_>, is_inlined: bool) -> Remark {
        let (context, caller, Self { hint, cost, threshold, reason, .. }) =
            (&module.context, call.graph().name(), *self);
        let frame = context.frames(caller, call.location()).swap_remove(0);
        Remark {
            caller: context.text(caller).into(),
            callee: self.callee.map(|name| context.text(name).into()),
            frame,
            is_inlined,
            hint,
            cost,
            threshold,
            reason,
        }
    }
}
