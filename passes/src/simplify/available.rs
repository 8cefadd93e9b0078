//! The table in which `cse` looks for an equal node.
//!
//! It keeps only the latest node of each kind. In program order that loses nothing: an earlier one
//! that does not dominate the latest lies in a block that has ended.

use std::hash::{Hash, Hasher};

use inlayer_ir::{Graph, Node, NodeRef, ValueMap, ValueRef};
use rustc_hash::{FxHashMap, FxHasher};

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
    pub(super) fn entry(&mut self, node: NodeRef<'_>, facts: Facts<'_>) -> &mut Option<Node> {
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

fn is_commutative(node: NodeRef<'_>, facts: Facts<'_>) -> bool {
    facts.prim(node).is_some_and(|prim| prim.operator.is_commutative())
}

#[inline]
pub(super) fn is_equal(a: NodeRef<'_>, b: NodeRef<'_>, facts: Facts<'_>) -> bool {
    (a.op(), a.attrs()) == (b.op(), b.attrs())
        && a.results().map(ValueRef::ty).eq(b.results().map(ValueRef::ty))
        && (a.operands().eq(b.operands())
            || (is_commutative(a, facts) && a.operands().rev().eq(b.operands())))
}
