//! Merging a node into an equal one that dominates it.

use inlayer_ir::{Node, NodeRef, Op, Traits, Value, ValueRef};
use smallvec::SmallVec;

use super::available::is_equal;
use super::constants::is_poolable;
use super::sweep::{Edited, Sweep};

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
