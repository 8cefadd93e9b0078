//! The pass `licm`.

use std::cell::LazyCell;

use inlayer_ir::eval::{Builtin, Evaluation};
use inlayer_ir::{
    At, BlockMap, Control, Graph, Module, Node, NodeMap, NodeRef, Step, Traits, ValueRef, Walk,
};

use crate::analysis::{Aliases, Facts, leaks_uninitialized, maybe_uninitialized};
use crate::{Pass, PassError, Session};

/// Moves each node out of as many loops as do not change its result. It moves only what could run
/// anywhere, so nothing that may raise or read an uninitialised value, and nothing out of a branch.
/// What may be costly leaves only a loop that is known to run it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Licm;

/// What does not stop a node from running early, or once for many times.
const HARMLESS: Traits =
    Traits::READS_STATE.union(Traits::FRESH).union(Traits::SHALLOW).union(Traits::TESTS_IDENTITY);

impl Pass for Licm {
    fn name(&self) -> &str {
        "licm"
    }

    fn run(&self, module: &mut Module, session: &mut Session) -> Result<bool, PassError> {
        if !module.graphs.iter().any(Graph::has_nested_blocks) {
            return Ok(false);
        }
        let summaries = session.summaries(module);
        let has_calls = module.graphs.iter().any(|graph| graph.references().next().is_some());
        let leaks = has_calls
            && module
                .graphs
                .iter()
                .any(|graph| leaks_uninitialized(graph, Facts::new(&module.context, &summaries)));
        session.each_graph(module, |graph, facts, session| {
            let hoists =
                if graph.has_nested_blocks() { plan(graph, facts, leaks) } else { Vec::new() };
            session.count("hoisted", hoists.len() as u64);
            hoists
                .iter()
                .try_for_each(|&(node, looping)| graph.move_node(node, At::Before(looping)))?;
            Ok(!hoists.is_empty())
        })
    }
}

/// Whether running `node` for nothing costs little. A call, or an op that builds something from its
/// operands, may take any time or memory, and the loop may be what guards it.
fn is_cheap(node: NodeRef<'_>, facts: Facts<'_>) -> bool {
    match facts.evaluation(node) {
        Some(Evaluation::Builtin(Builtin::Concat)) => false,
        Some(Evaluation::Native(_)) => node.results().all(|result| result.ty().is_scalar()),
        _ => !facts.context.is_call(node),
    }
}

/// Each node to move, in program order, and the loop that it goes before.
fn plan(graph: &Graph, facts: Facts<'_>, leaks_uninitialized: bool) -> Vec<(Node, Node)> {
    let aliases = LazyCell::new(|| Aliases::new(graph, facts));
    let uninitialized = LazyCell::new(|| maybe_uninitialized(graph, facts, leaks_uninitialized));
    // The loops around the walk, and for each open block how many of them a node may not leave.
    let (mut loops, mut floors): (Vec<NodeRef<'_>>, Vec<usize>) = Default::default();
    // How many loops lie around each block, and around each node that has moved.
    let (mut levels, mut moved) = (BlockMap::<u32>::new(graph), NodeMap::<Option<u32>>::new(graph));
    let (mut hoists, mut walk) = (Vec::new(), Walk::new(graph.body()));
    // Whether the walk is at the start of a loop that is known to run, so that what it finds there
    // runs too.
    let mut is_sure_to_run = false;
    while let Some(step) = walk.next(graph) {
        let was_sure = is_sure_to_run;
        is_sure_to_run = match step {
            Step::Enter(block) => block.owning_loop().is_some_and(|looping| {
                facts.flag(Some(looping.enters())) == Some(true)
                    && facts.int(Some(looping.limit())) > Some(0)
            }),
            Step::Node(node) => {
                was_sure && !facts.effects(node).has(Traits::RAISES | Traits::DIVERGES)
            }
            Step::Leave(_) | Step::Close(_) => false,
        };
        match step {
            Step::Enter(block) => {
                let floor = match block.owner().and_then(NodeRef::control) {
                    Some(Control::Loop(looping)) => {
                        loops.push(looping.node());
                        floors[floors.len() - 1]
                    }
                    Some(Control::Scope(_)) => floors[floors.len() - 1],
                    Some(Control::If(_)) | None => loops.len(),
                };
                floors.push(floor);
                levels[block.id()] = loops.len() as u32;
            }
            Step::Leave(block) => {
                floors.pop();
                loops.pop_if(|looping| block.owner() == Some(*looping));
            }
            Step::Node(node) if !node.has_blocks() && floors[floors.len() - 1] < loops.len() => {
                let level = |value: ValueRef<'_>| {
                    value
                        .node()
                        .and_then(|node| moved[node.id()])
                        .unwrap_or(levels[value.block().id()]) as usize
                };
                let leavable =
                    if is_cheap(node, facts) { loops.len() } else { usize::from(was_sure) };
                let floor = node
                    .operands()
                    .map(level)
                    .fold(floors[floors.len() - 1].max(loops.len() - leavable), usize::max);
                let (effects, is_scalar) =
                    (facts.effects(node), |value: ValueRef<'_>| value.ty().is_scalar());
                let is_distinct = || {
                    effects.has(Traits::FRESH)
                        && !node
                            .results()
                            .all(|result| is_scalar(result) || aliases.is_interchangeable(result))
                };
                if floor == loops.len()
                    || !HARMLESS.contains(effects.traits)
                    || !effects.writes.is_empty()
                    || is_distinct()
                    || node.operands().any(|operand| uninitialized[operand.id()])
                {
                    continue;
                }
                let reads = effects.has(Traits::READS_STATE)
                    || (!effects.reads.is_empty() && !node.operands().all(is_scalar));
                let level = floor
                    + loops[floor..].partition_point(|&looping| {
                        reads && aliases.is_clobbered(node, effects, looping, looping)
                    });
                if let Some(looping) = loops.get(level) {
                    moved[node.id()] = Some(level as u32);
                    hoists.push((node.id(), looping.id()));
                }
            }
            Step::Node(_) | Step::Close(_) => {}
        }
    }
    hoists
}
