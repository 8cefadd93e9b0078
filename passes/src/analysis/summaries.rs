//! What a call of each function may do.

use inlayer_ir::ops::TypeList;
use inlayer_ir::{Callee, Effects, Graph, NodeRef, Symbol, Types, ValueRef};
use rustc_hash::FxHashMap;

/// The effects of every function that is called directly. They stay true while passes change the
/// functions, since no pass adds to what a function does.
#[derive(Debug, Default)]
pub struct Summaries(pub(super) FxHashMap<Symbol, (Signature, Effects)>);

/// The types of a graph's parameters and results.
#[derive(Debug)]
pub(crate) struct Signature(TypeList, TypeList);

impl Signature {
    pub(crate) fn of(graph: &Graph) -> Self {
        Self(
            graph.body().params().map(ValueRef::ty).collect(),
            graph.body().yields().map(ValueRef::ty).collect(),
        )
    }

    pub(crate) fn fits(&self, types: &Types, call: NodeRef<'_>, first_arg: usize) -> bool {
        let (args, results): (TypeList, TypeList) = (
            call.operands().skip(first_arg).map(ValueRef::ty).collect(),
            call.results().map(ValueRef::ty).collect(),
        );
        types.are_subtypes(&args, &self.0) && types.are_subtypes(&self.1, &results)
    }
}

impl Summaries {
    /// What `call` may do. One that does not fit its callee may raise, whatever the callee does.
    #[inline]
    pub fn of(&self, types: &Types, call: NodeRef<'_>, callee: Callee) -> Effects {
        let known = self
            .0
            .get(&callee.name)
            .filter(|(signature, _)| signature.fits(types, call, callee.first_arg));
        known.map_or(Effects::ANYTHING, |&(_, effects)| effects)
    }
}
