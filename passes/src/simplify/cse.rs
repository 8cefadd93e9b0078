//! Merging a node into an equal one that dominates it.
//!
//! The table keeps only the latest node of each kind. In program order that loses nothing: an
//! earlier one that does not dominate the latest lies in a block that has ended.

use std::hash::{Hash, Hasher};

use inlayer_ir::{Graph, Node, NodeRef, Op, Traits, Value, ValueMap, ValueRef};
use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;

use super::constants::is_poolable;
use super::sweep::{Edited, Sweep};
use crate::analysis::Facts;

/// The nodes that later ones may repeat.
pub(super) struct Available {
    /// A node goes by one of its operands if it is the first to, which most are, and else by a
    /// hash. That has all 64 bits: it takes in ids that differ from run to run, and a collision
    /// would lose a merge in some runs only.
    by_operand: ValueMap<Option<Node>>,
    by_hash: FxHashMap<u64, Option<Node>>,
}

impl Available {
    pub(super) fn new(graph: &Graph, is_needed: bool) -> Self {
        Self {
            by_operand: if is_needed { ValueMap::new(graph) } else { ValueMap::unallocated(graph) },
            by_hash: FxHashMap::default(),
        }
    }

    /// Where the latest node that is like `node` is kept.
    #[inline(always)]
    fn entry(&mut self, node: NodeRef<'_>, facts: Facts<'_>) -> &mut Option<Node> {
        let is_like =
            |other: Node| node.graph().node(other).is_ok_and(|other| is_equal(node, other, facts));
        if let Some(operand) = node.operands().map(ValueRef::id).max()
            && self.by_operand[operand].is_none_or(is_like)
        {
            return &mut self.by_operand[operand];
        }
        self.hashed_entry(node, facts)
    }

    fn hashed_entry(&mut self, node: NodeRef<'_>, facts: Facts<'_>) -> &mut Option<Node> {
        let mut hasher = FxHasher::default();
        (node.op(), node.attrs()).hash(&mut hasher);
        node.results().for_each(|result| result.ty().hash(&mut hasher));
        match (node.operand(0), node.operand(1)) {
            (Some(a), Some(b)) if node.operands().len() == 2 && is_commutative(node, facts) => {
                (a.id().min(b.id()), a.id().max(b.id())).hash(&mut hasher);
            }
            _ => node.operands().for_each(|operand| operand.id().hash(&mut hasher)),
        }
        self.by_hash.entry(hasher.finish()).or_default()
    }
}

/// What makes a second run of an op differ from the first, whatever lies between.
const UNREPEATABLE: Traits = Traits::WRITES_STATE
    .union(Traits::RANDOM)
    .union(Traits::TOUCHES_ESCAPED)
    .union(Traits::NEVER_RETURNS);

impl Sweep<'_> {
    #[inline(always)]
    pub(super) fn merge(&mut self, node: Node) -> Edited {
        let view = self.graph.node(node)?;
        if view.has_blocks() {
            return Ok(());
        }
        let known = self.available.entry(view, self.facts).replace(node);
        match known.and_then(|other| self.graph.node(other).ok()).filter(|&other| other != view) {
            Some(other) => self.merge_pair(other.id(), node),
            None => Ok(()),
        }
    }

    fn merge_pair(&mut self, other: Node, node: Node) -> Edited {
        let (other, view) = (self.graph.node(other)?, self.graph.node(node)?);
        let (first, second) = if other.dominates(view) { (other, view) } else { (view, other) };
        if !is_equal(first, second, self.facts) || (first != other && !first.dominates(second)) {
            return Ok(());
        }
        // An object that can be told from its equals stands for none of them.
        let is_distinct = self.makes_distinct(second);
        if is_distinct || (!self.makes_distinct(first) && self.is_repeat(first, second)) {
            *self.available.entry(second, self.facts) = Some(first.id());
            if !is_distinct {
                let values: SmallVec<[Value; 2]> = first.results().map(ValueRef::id).collect();
                self.counts.merged += u64::from(self.replace_node(second.id(), &values)?);
            }
        }
        Ok(())
    }

    fn makes_distinct(&self, node: NodeRef<'_>) -> bool {
        let is_interchangeable = |result: ValueRef<'_>| match self.facts.context.constant(result) {
            Some(attr) if is_poolable(attr) => true,
            Some(attr) if attr.has_opaque() => false,
            _ => result.ty().is_scalar() || self.oracle.is_interchangeable(result),
        };
        let effects = self.facts.effects(node);
        effects.has(UNREPEATABLE)
            || (effects.has(Traits::FRESH) && !node.results().all(is_interchangeable))
    }

    /// Whether `second` writes nothing, and reads what `first` did.
    fn is_repeat(&self, first: NodeRef<'_>, second: NodeRef<'_>) -> bool {
        let (effects, is_plain) =
            (self.facts.effects(first), |value: ValueRef<'_>| value.ty().is_scalar());
        let writes = first.operands().enumerate().any(|(index, operand)| {
            effects.writes.contains(index)
                && !is_plain(operand)
                && self.oracle.aliases(self.graph).is_mutable(operand)
        });
        let reads = effects.has(Traits::READS_STATE)
            || (!effects.reads.is_empty() && !first.operands().all(is_plain));
        // If `second` is in a loop that `first` is not, a write later in that loop also comes
        // between.
        let around = std::iter::successors(Some(second), |node| {
            node.block().owner().filter(|_| node.block() != first.block())
        });
        let last = || around.filter(|node| node.op() == Op::LOOP).last().unwrap_or(second);
        !(writes || (reads && self.oracle.is_clobbered(first, second, last())))
    }
}

fn is_commutative(node: NodeRef<'_>, facts: Facts<'_>) -> bool {
    facts.prim(node).is_some_and(|prim| prim.operator.is_commutative())
}

#[inline]
fn is_equal(a: NodeRef<'_>, b: NodeRef<'_>, facts: Facts<'_>) -> bool {
    (a.op(), a.attrs()) == (b.op(), b.attrs())
        && a.results().map(ValueRef::ty).eq(b.results().map(ValueRef::ty))
        && (a.operands().eq(b.operands())
            || (is_commutative(a, facts) && a.operands().rev().eq(b.operands())))
}
