//! Folding branches and loops, and using what a branch knows.

use inlayer_ir::eval::{Bits, Evaluation, Operator};
use inlayer_ir::{
    Block, BlockRef, Carried, Control, Def, EditError, IfRef, LoopRef, Node, NodeRef, Op, Type,
    User, Value, ValueRef,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::sweep::{Edited, Sweep};
use crate::analysis::Facts;

fn ids<'g>(values: impl Iterator<Item = ValueRef<'g>>) -> Vec<Value> {
    values.map(ValueRef::id).collect()
}

/// How many parts of one branch's condition are looked at.
const MAX_CONDITIONS: usize = 12;

impl Sweep<'_> {
    /// Notes that inside an arm, the condition has the value that leads there.
    pub(super) fn assume(&mut self, block: Block) -> Edited {
        let (block, start) = (self.graph.block(block)?, self.assumed.len());
        self.arm_starts.push(start);
        let Some(branch) = block.owner().and_then(NodeRef::as_if) else {
            return Ok(());
        };
        let mut pending = SmallVec::<[_; 4]>::new();
        let mut next = Some((branch.condition(), branch.arm(true) == block));
        for _ in 0..MAX_CONDITIONS {
            let Some((value, holds)) = next else { break };
            let prim = value.node().and_then(|node| Some((node, self.facts.prim(node)?.operator)));
            let is_new = self.known[value.id()].is_none() && self.facts.flag(Some(value)).is_none();
            if is_new {
                self.known[value.id()] = Some(holds);
                self.assumed.push(value.id());
            }
            match (prim, holds) {
                (Some((node, Operator::Not)), _) => {
                    pending.extend(node.operands().map(|operand| (operand, !holds)))
                }
                (Some((node, Operator::And)), true) | (Some((node, Operator::Or)), false)
                    if is_new =>
                {
                    pending.extend(node.operands().map(|operand| (operand, holds)));
                }
                _ => {}
            }
            next = pending.pop();
        }
        Ok(())
    }

    pub(super) fn retract(&mut self) {
        let start = self.arm_starts.pop().unwrap_or(0);
        while self.assumed.len() > start
            && let Some(value) = self.assumed.pop()
        {
            self.known[value] = None;
        }
    }

    #[inline]
    pub(super) fn apply_assumptions(&mut self, user: User) -> Edited {
        let is_known = |value: ValueRef<'_>| self.known[value.id()].is_some();
        let uses_known = match user {
            User::Node(node) => self.graph.node(node)?.operands().any(is_known),
            User::Terminator(block) => self.graph.block(block)?.yields().any(is_known),
        };
        if uses_known { self.substitute_known(user) } else { Ok(()) }
    }

    fn substitute_known(&mut self, user: User) -> Edited {
        let known = |(index, value): (usize, ValueRef<'_>)| Some((index, self.known[value.id()]?));
        let (operands, near): (SmallVec<[_; 2]>, _) = match user {
            User::Node(node) => (
                self.graph.node(node)?.operands().enumerate().filter_map(known).collect(),
                Some(node),
            ),
            User::Terminator(block) => {
                let block = self.graph.block(block)?;
                (
                    block.yields().enumerate().filter_map(known).collect(),
                    block.owner().map(NodeRef::id),
                )
            }
        };
        for ((index, holds), near) in operands.into_iter().zip(near.into_iter().cycle()) {
            if let Some(constant) = self.constant(holds.into(), Type::BOOL, near)? {
                self.graph.set_operand(user, index, constant)?;
                self.progress.changed = true;
            }
        }
        Ok(())
    }

    /// Replaces a branch on a constant by its arm, or erases a loop that never runs. Gives the
    /// first node that came out of the arm.
    pub(super) fn choose_path(&mut self, node: Node) -> Edited<Option<Node>> {
        let (view, facts) = (self.graph.node(node)?, self.facts);
        let fits = |values: &mut dyn Iterator<Item = ValueRef<'_>>| {
            values
                .zip(view.results())
                .all(|(value, result)| facts.types().is_strict_subtype(value.ty(), result.ty()))
        };
        let (values, first) = match view.control() {
            Some(Control::If(branch))
                if let Some(arm) =
                    facts.flag(Some(branch.condition())).map(|holds| branch.arm(holds))
                    && (arm.exit().is_some() || fits(&mut arm.yields())) =>
            {
                let (first, arm) = (arm.first().map(NodeRef::id), arm.id());
                (self.graph.splice_block(arm)?, first)
            }
            Some(Control::Loop(looping))
                if self.never_runs(looping) && fits(&mut looping.initial()) =>
            {
                (Some(ids(looping.initial())), None)
            }
            Some(Control::Loop(_)) => return self.fold_carried(node).map(|_| None),
            Some(Control::If(_) | Control::Scope(_)) | None => return Ok(None),
        };
        if let Some(values) = values
            && !self.replace_node(node, &values)?
        {
            return Err(EditError::Arity);
        }
        self.counts.folded += 1;
        self.progress.changed = true;
        Ok(first)
    }

    fn never_runs(&self, looping: LoopRef<'_>) -> bool {
        self.facts.flag(Some(looping.enters())) == Some(false)
            || self.facts.int(Some(looping.limit())).is_some_and(|limit| limit <= 0)
    }

    /// Replaces the results of a branch or loop that are the same on every path.
    pub(super) fn fold_results(&mut self, node: Node) -> Edited<bool> {
        let view = self.graph.node(node)?;
        let Some(branch) = view.as_if() else {
            self.progress.is_unfinished |= self.fold_carried(node)?
                || self.graph.node(node)?.as_loop().is_some_and(|looping| self.never_runs(looping));
            return Ok(false);
        };
        // Behind the sweep, a branch is left for the next round, since the walk may stand in it.
        self.progress.is_unfinished |= self.facts.flag(Some(branch.condition())).is_some();
        let count = view.results().len();
        for index in 0..count {
            let view = self.graph.node(node)?;
            if let Some(branch) = view.as_if()
                && let Some(new) = common_value(self.facts, branch, index)
                && let Some(old) = view.result(index).filter(|result| result.is_used())
            {
                self.replace(old.id(), new)?;
            }
        }
        Ok(false)
    }

    /// Replaces each carried value that no iteration changes by its first value, and tells whether
    /// there was any.
    fn fold_carried(&mut self, node: Node) -> Edited<bool> {
        let Some(looping) = self.graph.node(node)?.as_loop() else { return Ok(false) };
        let constants = constants_kept(self.facts, looping);
        let mut replacements = Vec::new();
        for Carried { initial, param, next, result } in looping.all_carried() {
            if next.is_none_or(|next| next == param || next == initial)
                || constants.contains_key(&param.id())
            {
                replacements.extend(
                    [param, result]
                        .into_iter()
                        .filter(|old| {
                            old.is_used()
                                && self.facts.types().is_strict_subtype(initial.ty(), old.ty())
                        })
                        .map(|old| (old.id(), initial.id())),
                );
            }
        }
        replacements
            .iter()
            .try_for_each(|&(old, new)| self.replace(old, new))
            .map(|()| !replacements.is_empty())
    }
}

/// The value from outside `branch` that its result `index` always is.
fn common_value(facts: Facts<'_>, branch: IfRef<'_>, index: usize) -> Option<Value> {
    let yielded = |arm: BlockRef<'_>| arm.exit().is_none();
    let mut arms =
        branch.arms().into_iter().filter(|&arm| yielded(arm)).filter_map(|arm| arm.yielded(index));
    let (first, second) = (arms.next()?, arms.next());
    if second.is_some()
        && (facts.flag(Some(first)), facts.flag(second)) == (Some(true), Some(false))
    {
        return Some(branch.condition().id());
    }
    // An uninitialised value is never read, so it may as well be the other.
    let is_uninitialized =
        |value: ValueRef<'_>| value.node().is_some_and(|node| node.op() == Op::UNINITIALIZED);
    let value = match second {
        Some(second) if is_uninitialized(first) => second,
        Some(second) if second != first && !is_uninitialized(second) => return None,
        _ => first,
    };
    (value.block().owner() != Some(branch.node())
        && facts.types().is_strict_subtype(value.ty(), branch.node().result(index)?.ty()))
    .then(|| value.id())
}

/// The parameters that start as constants and stay so if they all do. This finds what looking at
/// one at a time cannot, such as a flag that is only set when it is set.
fn constants_kept(facts: Facts<'_>, looping: LoopRef<'_>) -> FxHashMap<Value, Bits> {
    let starts = looping
        .carried()
        .zip(looping.initial())
        .filter(|(param, _)| param.is_used() && param.ty().is_scalar());
    let mut assumed: FxHashMap<Value, Bits> =
        starts.filter_map(|(param, initial)| Some((param.id(), facts.bits(initial)?))).collect();
    for _ in 0..4 {
        let is_changed = |(param, next): &(ValueRef<'_>, ValueRef<'_>)| {
            assumed.get(&param.id()).is_some_and(|&bits| {
                speculate(facts, &assumed, *next, &std::cell::Cell::new(64)) != Some(bits)
            })
        };
        let changed: Vec<Value> = looping
            .carried()
            .zip(looping.next())
            .filter(is_changed)
            .map(|(param, _)| param.id())
            .collect();
        if changed.is_empty() {
            return assumed;
        }
        changed.iter().for_each(|param| _ = assumed.remove(param));
    }
    FxHashMap::default()
}

/// The bits of `value` if the `assumed` ones hold. `steps` bounds the work and the recursion.
fn speculate(
    facts: Facts<'_>,
    assumed: &FxHashMap<Value, Bits>,
    value: ValueRef<'_>,
    steps: &std::cell::Cell<u32>,
) -> Option<Bits> {
    steps.set(steps.get().checked_sub(1)?);
    let of = |value: Option<ValueRef<'_>>| {
        speculate(facts, assumed, value.filter(|value| value.ty().is_scalar())?, steps)
    };
    let Def::Result(node, index) = value.def() else { return assumed.get(&value.id()).copied() };
    match (node.as_if(), facts.evaluation(node)) {
        (_, Some(Evaluation::Formula(formula))) => {
            formula.eval(&|index| of(node.operand(index))).ok()?
        }
        (Some(branch), _) => {
            let taken = of(Some(branch.condition())).map(|holds| usize::from(holds == 0));
            let arms = branch.arms().into_iter().enumerate().filter(|(arm, block)| {
                block.exit().is_none() && taken.is_none_or(|taken| taken == *arm)
            });
            arms.map(|(_, block)| of(block.yielded(index))).reduce(|a, b| a.filter(|_| a == b))?
        }
        _ => facts.bits(value),
    }
}
