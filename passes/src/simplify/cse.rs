//! Merging a node into an equal one that dominates it.
//!
//! The table keeps only the latest node of each kind. In program order that loses nothing: an earlier
//! one that does not dominate the latest lies in a block that has ended.

use std::hash::{Hash, Hasher};

use inlayer_ir::{Effects, Node, NodeRef, Op, Traits, Value, ValueRef};
use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;

use super::sweep::{Edited, Sweep};

/// Nodes by the hash of what they compute.
pub(super) struct Available(FxHashMap<u32, Node>);

impl Available {
    pub(super) fn new(capacity: usize) -> Self {
        Self(FxHashMap::with_capacity_and_hasher(capacity, Default::default()))
    }
}

/// What makes a second run of an op differ from the first, whatever lies between.
const UNREPEATABLE: Traits = Traits::WRITES_STATE
    .union(Traits::RANDOM)
    .union(Traits::TOUCHES_ESCAPED)
    .union(Traits::NEVER_RETURNS);

fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Sweep<'_> {
    #[inline]
    pub(super) fn merge(&mut self, node: Node) -> Edited {
        let view = self.graph.node(node)?;
        let effects = self.facts.effects(view);
        if view.has_blocks() || effects.has(UNREPEATABLE) {
            return Ok(());
        }
        let is_commutative =
            self.facts.prim(view).is_some_and(|prim| prim.operator.is_commutative());
        let mix = |hash: u64, operand: ValueRef<'_>| {
            if is_commutative {
                hash.wrapping_add(hash_of(operand.id()))
            } else {
                hash_of((hash, operand.id()))
            }
        };
        let hash = view
            .operands()
            .fold(hash_of((view.op(), view.attrs(), view.result(0).map(ValueRef::ty))), mix);
        let known = self.available.0.entry((hash ^ hash >> 32) as u32).or_insert(node);
        let Some(other) =
            self.graph.node(std::mem::replace(known, node)).ok().filter(|&other| other != view)
        else {
            return Ok(());
        };

        let (first, second) = if other.dominates(view) { (other, view) } else { (view, other) };
        if is_equal(first, second, is_commutative)
            && (first == other || first.dominates(second))
            && self.is_repeat(first, second, effects)
        {
            let (values, first, second): (SmallVec<[Value; 2]>, _, _) =
                (first.results().map(ValueRef::id).collect(), first.id(), second.id());
            self.available.0.insert((hash ^ hash >> 32) as u32, first);
            self.counts.merged += u64::from(self.replace_node(second, &values)?);
        }
        Ok(())
    }

    /// Whether `second` does nothing that `first` has not done, and gives nothing that can be told
    /// from what that gave.
    fn is_repeat(&self, first: NodeRef<'_>, second: NodeRef<'_>, effects: Effects) -> bool {
        let is_plain = |value: ValueRef<'_>| value.ty().is_scalar();
        if first.op() == Op::CONSTANT {
            let attr = first.result(0).and_then(|value| self.facts.context.constant(value));
            if attr.is_none_or(super::constants::is_poolable) {
                return true;
            } else if attr
                .is_some_and(|attr| attr.any(&|part| matches!(part, inlayer_ir::Attr::Opaque(_))))
            {
                return false;
            }
        }
        let writes = first.operands().enumerate().any(|(index, operand)| {
            effects.writes.contains(index)
                && !is_plain(operand)
                && self.aliases().is_mutable(operand)
        });
        let makes = effects.has(Traits::FRESH)
            && !first
                .results()
                .chain(second.results())
                .all(|result| is_plain(result) || self.aliases().is_interchangeable(result));
        let reads = effects.has(Traits::READS_STATE)
            || (!effects.reads.is_empty() && !first.operands().all(is_plain));
        // If `second` is in a loop that `first` is not, a write later in that loop also comes between.
        let around = std::iter::successors(Some(second), |node| {
            node.block().owner().filter(|_| node.block() != first.block())
        });
        let last = || around.filter(|node| node.op() == Op::LOOP).last().unwrap_or(second);
        !(writes || makes || (reads && self.aliases().is_clobbered(second, effects, first, last())))
    }
}

fn is_equal(a: NodeRef<'_>, b: NodeRef<'_>, is_commutative: bool) -> bool {
    (a.op(), a.attrs()) == (b.op(), b.attrs())
        && a.results().map(ValueRef::ty).eq(b.results().map(ValueRef::ty))
        && (a.operands().eq(b.operands())
            || (is_commutative && a.operands().rev().eq(b.operands())))
}
