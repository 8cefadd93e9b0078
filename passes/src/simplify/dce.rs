//! Removing what nothing needs. Everything is dead until an effect or a result is found to need it,
//! so values that only feed each other round a loop go too.

use inlayer_ir::{
    BlockRef, Carried, Control, Def, Graph, LoopLayout, Node, NodeMap, NodeRef, Step, Traits, User,
    Value, ValueMap, ValueRef, Walk,
};
use rustc_hash::FxHashMap;

use super::Progress;
use super::oracle::Oracle;
use super::sweep::Edited;
use crate::Session;
use crate::analysis::Facts;

/// What a program shows whether or not any result is used.
const OBSERVABLE: Traits = Traits::RAISES
    .union(Traits::NEVER_RETURNS)
    .union(Traits::DIVERGES)
    .union(Traits::WRITES_STATE)
    .union(Traits::RANDOM)
    .union(Traits::TOUCHES_ESCAPED);

struct Liveness<'g> {
    nodes: NodeMap<bool>,
    values: ValueMap<bool>,
    live_count: usize,
    structures: Vec<NodeRef<'g>>,
    pending_nodes: Vec<NodeRef<'g>>,
    pending_values: Vec<ValueRef<'g>>,
    /// The blocks that exit each scope.
    exits: FxHashMap<Node, Vec<BlockRef<'g>>>,
    /// The writes to each class of objects that only this graph sees. They matter once it does.
    writers: FxHashMap<u32, Vec<NodeRef<'g>>>,
}

impl<'g> Liveness<'g> {
    fn new(graph: &'g Graph, facts: Facts<'_>, oracle: &Oracle<'_>) -> Self {
        let (pending_nodes, pending_values, exits, writers) = Default::default();
        let mut live = Self {
            nodes: NodeMap::new(graph),
            values: ValueMap::new(graph),
            live_count: 0,
            structures: Vec::new(),
            pending_nodes,
            pending_values,
            exits,
            writers,
        };

        for step in graph.body().walk() {
            match step {
                Step::Node(node) => live.find_root(node, facts, oracle),
                Step::Leave(block) => match (block.exit(), block.owner()) {
                    (Some(scope), _) => live.exits.entry(scope.id()).or_default().push(block),
                    (None, Some(owner)) if owner.op().is_control() => {}
                    (None, _) => live.need_all(block.yields()),
                },
                Step::Enter(_) | Step::Close(_) => {}
            }
        }
        loop {
            if let Some(value) = live.pending_values.pop() {
                let class = (!live.writers.is_empty())
                    .then(|| oracle.aliases(graph).class(value))
                    .flatten();
                class
                    .and_then(|class| live.writers.remove(&class))
                    .into_iter()
                    .flatten()
                    .for_each(|writer| live.need_node(writer));
                live.follow_value(value);
            } else if let Some(node) = live.pending_nodes.pop() {
                live.follow_node(node);
            } else {
                return live;
            }
        }
    }

    #[inline]
    fn find_root(&mut self, node: NodeRef<'g>, facts: Facts<'_>, oracle: &Oracle<'_>) {
        if node.op().is_control() {
            self.structures.push(node);
        }
        let effects = facts.effects(node);
        if effects.has(OBSERVABLE) {
            return self.need_node(node);
        } else if effects.writes.is_empty() {
            return;
        }
        let aliases = oracle.aliases(node.graph());
        for (_, operand) in node.operands().enumerate().filter(|&(index, operand)| {
            effects.writes.contains(index) && aliases.is_mutable(operand)
        }) {
            match aliases.class(operand).filter(|_| oracle.is_private(operand)) {
                Some(class) => self.writers.entry(class).or_default().push(node),
                None => self.need_node(node),
            }
        }
    }

    #[inline(always)]
    fn need_node(&mut self, node: NodeRef<'g>) {
        if !std::mem::replace(&mut self.nodes[node.id()], true) {
            self.pending_nodes.push(node);
            self.live_count += 1;
        }
    }

    #[inline(always)]
    fn need_all(&mut self, values: impl IntoIterator<Item = ValueRef<'g>>) {
        for value in values {
            match value.node() {
                // Such a value leads to its node and no further, so it needs no mark of its own.
                Some(node) if !node.has_blocks() && value.ty().is_scalar() => self.need_node(node),
                _ if std::mem::replace(&mut self.values[value.id()], true) => {}
                _ => self.pending_values.push(value),
            }
        }
    }

    #[inline]
    fn follow_node(&mut self, node: NodeRef<'g>) {
        if let Some(owner) = node.block().owner() {
            self.need_node(owner);
        }
        match node.control() {
            Some(Control::Loop(looping)) => self
                .need_all([looping.limit(), looping.enters()].into_iter().chain(looping.goes_on())),
            // Whether a scope is left early decides what runs in it.
            Some(Control::Scope(_)) => self
                .ways_out(node)
                .into_iter()
                .flat_map(BlockRef::owner)
                .for_each(|owner| self.need_node(owner)),
            Some(Control::If(_)) | None => self.need_all(node.operands()),
        }
    }

    #[inline]
    fn follow_value(&mut self, value: ValueRef<'g>) {
        let (node, index) = match value.def() {
            Def::Result(node, index) => (node, index),
            Def::Param(block, index) => {
                match block.owning_loop().zip(LoopLayout::carried_by_param(index)) {
                    Some((looping, carried)) => (looping.node(), carried),
                    None => return,
                }
            }
        };
        self.need_node(node);
        if let Some(carried) = node.as_loop().and_then(|looping| looping.carried_at(index)) {
            let Carried { initial, param, next, result } = carried;
            self.need_all([Some(param), next, Some(initial), Some(result)].into_iter().flatten());
        } else if node.op().is_control() {
            self.need_all(self.ways_out(node).into_iter().flat_map(|block| block.yielded(index)));
        }
    }

    /// The blocks whose terminators lead to the end of `node`.
    fn ways_out(&self, node: NodeRef<'g>) -> smallvec::SmallVec<[BlockRef<'g>; 2]> {
        let exits = self.exits.get(&node.id()).into_iter().flatten().copied();
        node.blocks().filter(|block| block.exit().is_none()).chain(exits).collect()
    }
}

/// A branch, loop or scope that stays, but loses some of its results.
struct Trim {
    node: Node,
    keep: Vec<bool>,
    /// Each user that passes values for those results, and what it still passes.
    users: Vec<(User, Vec<Value>)>,
}

/// Those of `values` whose entry in `keep` is true.
fn kept<'g>(
    values: impl Iterator<Item = ValueRef<'g>>,
    keep: &[bool],
) -> impl Iterator<Item = Value> {
    values.zip(keep).filter(|(_, keep)| **keep).map(|(value, _)| value.id())
}

fn plan_trim<'g>(live: &Liveness<'g>, node: NodeRef<'g>) -> Trim {
    let keep: Vec<bool> = node.results().map(|result| live.values[result.id()]).collect();
    let users = match node.as_loop() {
        Some(looping) => {
            let (limit, enters) = (looping.limit().id(), looping.enters().id());
            let operands = LoopLayout::operands(limit, enters, kept(looping.initial(), &keep));
            let terminator = looping.goes_on().map(|goes_on| {
                let yields = LoopLayout::yields(goes_on.id(), kept(looping.next(), &keep));
                (looping.body().id().into(), yields)
            });
            terminator.into_iter().chain([(node.id().into(), operands)]).collect()
        }
        None => {
            let trim =
                |block: BlockRef<'_>| (block.id().into(), kept(block.yields(), &keep).collect());
            live.ways_out(node).into_iter().map(trim).collect()
        }
    };
    Trim { node: node.id(), keep, users }
}

pub(super) fn prune(
    graph: &mut Graph,
    facts: Facts<'_>,
    oracle: &Oracle<'_>,
    progress: &mut Progress,
    session: &mut Session,
) -> Edited {
    let (live, count) = (Liveness::new(graph, facts, oracle), graph.node_count());
    let (mut dead, mut walk) = (Vec::new(), Walk::new(graph.body()));
    while live.live_count < count
        && let Some(step) = walk.next(graph)
    {
        if let Step::Node(node) = step
            && !live.nodes[node.id()]
        {
            dead.push(node.id());
            walk.skip_blocks();
        }
    }
    let structures = live.structures.iter().filter(|node| {
        live.nodes[node.id()] && !node.results().all(|result| live.values[result.id()])
    });
    let trims: Vec<Trim> = structures.map(|&node| plan_trim(&live, node)).collect();
    drop(live);
    progress.changed |= !dead.is_empty() || !trims.is_empty();

    // An exit may lie in a dead node only if its scope is dead too, so these all still exist.
    trims
        .iter()
        .flat_map(|trim| &trim.users)
        .try_for_each(|(user, values)| graph.set_operands(*user, values))?;
    dead.into_iter().rev().try_for_each(|node| graph.erase(node))?;
    for Trim { node, keep, .. } in trims {
        graph.retain_results(node, &keep)?;
        if let Some(body) = graph.node(node)?.as_loop().map(|looping| looping.body().id()) {
            graph.retain_params(body, &LoopLayout::params(true, keep))?;
        }
    }
    session.count("removed", (count - graph.node_count()) as u64);
    Ok(())
}
