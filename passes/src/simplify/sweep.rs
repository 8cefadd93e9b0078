//! The driver of `fold` and `cse`.

use inlayer_ir::{
    Attrs, EditError, Graph, Node, NodeMap, Op, Step, Type, User, Value, ValueMap, ValueRef, Walk,
};
use rustc_hash::FxHashMap;

use super::available::Available;
use super::oracle::Oracle;
use super::{Progress, Simplify};
use crate::Session;
use crate::analysis::Facts;

pub(super) type Edited<T = ()> = Result<T, EditError>;

pub(super) struct Sweep<'a> {
    pub(super) graph: &'a mut Graph,
    pub(super) facts: Facts<'a>,
    pub(super) progress: &'a mut Progress,
    /// The one node of each constant, and its result.
    pub(super) pool: FxHashMap<(Op, Attrs, Type), (Node, Value)>,
    pub(super) available: Available,
    /// What the branches around the sweep say of each condition.
    pub(super) known: ValueMap<Option<bool>>,
    /// Those conditions, and where each open block's begin among them.
    pub(super) assumed: Vec<Value>,
    pub(super) arm_starts: Vec<usize>,
    pub(super) oracle: &'a Oracle<'a>,
    passes: Simplify,
    /// The nodes that have had their turn, and are not waiting for another.
    is_settled: NodeMap<bool>,
    pub(super) worklist: Vec<Node>,
    pub(super) counts: Counts,
}

#[derive(Default)]
pub(super) struct Counts {
    visited: u64,
    pub(super) folded: u64,
    pub(super) merged: u64,
}

pub(super) fn run(
    graph: &mut Graph,
    facts: Facts<'_>,
    oracle: &Oracle<'_>,
    passes: Simplify,
    progress: &mut Progress,
    session: &mut Session,
) -> Edited {
    let (pool, assumed, arm_starts, worklist, counts) = Default::default();
    let available = Available::new(graph, passes.merges);
    let (known, is_settled, mut walk) =
        (ValueMap::unallocated(graph), NodeMap::new(graph), Walk::new(graph.body()));
    let mut sweep = Sweep {
        graph,
        facts,
        progress,
        pool,
        available,
        known,
        assumed,
        arm_starts,
        oracle,
        passes,
        is_settled,
        worklist,
        counts,
    };
    while let Some(step) = walk.next(sweep.graph) {
        match step {
            Step::Node(node) if node.has_blocks() && !node.op().is_control() => walk.skip_blocks(),
            Step::Node(node) if passes.folds && node.op().is_constant() => {
                let node = node.id();
                sweep.counts.visited += 1;
                if sweep.pool_constant(node)? {
                    sweep.counts.folded += 1;
                } else if passes.merges {
                    sweep.merge(node)?;
                }
            }
            Step::Node(node) => {
                let (has_blocks, node) = (node.has_blocks(), node.id());
                if !sweep.assumed.is_empty() {
                    sweep.apply_assumptions(node.into())?;
                }
                if !has_blocks {
                    sweep.visit(node)?;
                } else if passes.folds
                    && let Some(first) = sweep.choose_path(node)?
                {
                    // The arm's nodes now stand where the branch did, and are the next to be
                    // visited.
                    walk.resume_at(sweep.graph.node(first)?);
                }
            }
            Step::Enter(block) if passes.folds => sweep.assume(block.id())?,
            Step::Leave(block) if passes.folds => {
                sweep.apply_assumptions(block.id().into())?;
                sweep.retract();
            }
            Step::Close(node) => sweep.revisit(node.id())?,
            _ => {}
        }
        while let Some(node) = sweep.worklist.pop() {
            if sweep.graph.node(node).is_ok() {
                sweep.revisit(node)?;
            }
        }
    }
    let Counts { visited, folded, merged } = sweep.counts;
    [("visited", visited), ("folded", folded), ("merged", merged)]
        .into_iter()
        .for_each(|(what, count)| session.count(what, count));
    Ok(())
}

impl Sweep<'_> {
    #[inline(always)]
    fn visit(&mut self, node: Node) -> Edited {
        self.counts.visited += 1;
        self.is_settled[node] = true;
        if self.passes.folds && self.fold(node)? {
            self.counts.folded += 1;
        } else if self.passes.merges {
            self.merge(node)?;
        }
        Ok(())
    }

    /// A second copy of `visit`'s code would only crowd the sweep's loop.
    #[inline(never)]
    fn revisit(&mut self, node: Node) -> Edited {
        self.visit(node)
    }

    /// Replaces all uses of `old`, and gives those behind the sweep another turn.
    pub(super) fn replace(&mut self, old: Value, new: Value) -> Edited {
        let view = self.graph.value(old)?;
        for used in view.uses() {
            let user = match used.user() {
                User::Node(_) => used.node(),
                User::Terminator(block) => self.graph.block(block)?.owner(),
            };
            match user.filter(|user| std::mem::take(&mut self.is_settled[user.id()])) {
                // A turn of a branch or a loop costs all of its results, so it waits for the next
                // round.
                Some(user) if user.has_blocks() => self.progress.is_unfinished = true,
                user => self.worklist.extend(user.map(|user| user.id())),
            }
        }
        self.progress.changed |= view.is_used();

        self.graph.replace_uses(old, new)
    }

    /// Replaces the results of `node` and erases it, if the values fit their types. What a dialect
    /// lets flow besides is not transitive, so it does not count.
    pub(super) fn replace_node(&mut self, node: Node, values: &[Value]) -> Edited<bool> {
        let results = self.graph.node(node)?.results();
        let fits = |(result, &value): (ValueRef<'_>, _)| {
            self.graph
                .value(value)
                .is_ok_and(|value| self.facts.types().is_strict_subtype(value.ty(), result.ty()))
        };
        if results.len() != values.len() || !results.zip(values).all(fits) {
            return Ok(false);
        }
        for (index, &new) in values.iter().enumerate() {
            let old = self.graph.node(node)?.result(index).ok_or(EditError::Arity)?;
            self.replace(old.id(), new)?;
        }
        self.progress.changed = true;
        self.graph.erase(node).map(|()| true)
    }
}
