//! What can be told of one node: its op's declaration, sharpened by its operands.

use inlayer_ir::eval::{Bits, Builtin, Evaluation, Prim, Scalar};
use inlayer_ir::{
    Attr, Context, Effects, Graph, LoopRef, NodeRef, Op, Traits, Type, TypeKind, Types, ValueRef,
};

use super::Summaries;

/// A limit of this or more stands for "until the condition fails".
const ENDLESS: i64 = 1 << 62;

/// What a pass over one graph knows of the rest of the module.
#[derive(Clone, Copy, Debug)]
pub struct Facts<'a> {
    /// The module's tables.
    pub context: &'a Context,
    summaries: &'a Summaries,
    /// Each graph's share of the nodes that the module may still gain.
    headroom: usize,
}

impl<'a> Facts<'a> {
    /// The facts for a pass that adds no nodes.
    pub(crate) fn new(context: &'a Context, summaries: &'a Summaries) -> Self {
        Self { context, summaries, headroom: 0 }
    }

    pub(crate) fn with_headroom(self, headroom: usize) -> Self {
        Self { headroom, ..self }
    }

    /// The module's types.
    #[inline]
    pub fn types(self) -> &'a Types {
        self.context.types()
    }

    /// How many nodes `graph` may have after this pass, so that the module stays within its limit.
    pub fn node_allowance(self, graph: &Graph) -> usize {
        graph.node_count().saturating_add(self.headroom)
    }

    /// How `node` is evaluated.
    #[inline]
    pub fn evaluation(self, node: NodeRef<'_>) -> Option<&'a Evaluation> {
        self.context.op(node.op()).evaluation()
    }

    /// The instruction that `node` is, under whatever name.
    #[inline]
    pub fn prim(self, node: NodeRef<'_>) -> Option<Prim> {
        if let Evaluation::Formula(formula) = self.evaluation(node)? {
            formula.as_prim()
        } else {
            None
        }
    }

    /// The builtin that `node` is, under whatever name.
    #[inline]
    pub fn builtin(self, node: NodeRef<'_>) -> Option<Builtin> {
        if let Evaluation::Builtin(builtin) = self.evaluation(node)? {
            Some(*builtin)
        } else {
            None
        }
    }

    /// The bits of a scalar constant.
    #[inline]
    pub fn bits(self, value: ValueRef<'_>) -> Option<Bits> {
        self.context.constant(value)?.to_bits(Scalar::of(self.types().plain(value.ty()))?)
    }

    /// The value of an `int` constant.
    #[inline]
    pub fn int(self, value: Option<ValueRef<'_>>) -> Option<i64> {
        self.context.constant(value?)?.as_int()
    }

    /// The value of a `bool` constant.
    #[inline]
    pub fn flag(self, value: Option<ValueRef<'_>>) -> Option<bool> {
        if let Attr::Bool(flag) = self.context.constant(value?)? { Some(*flag) } else { None }
    }

    /// Whether a loop runs exactly as often as its limit says, unless something exits it.
    pub fn is_counted(self, looping: LoopRef<'_>) -> bool {
        self.flag(looping.goes_on()) == Some(true)
            && self.flag(Some(looping.enters())) == Some(true)
            && self.int(Some(looping.limit())).is_none_or(|limit| limit < ENDLESS)
    }

    /// What `node` itself may do, apart from the nodes in its blocks.
    #[inline(always)]
    pub fn effects(self, node: NodeRef<'_>) -> Effects {
        let def = self.context.op(node.op());
        let effects = def.effects();
        let depends = match def.evaluation() {
            Some(Evaluation::Native(_)) => false,
            Some(_) => effects.has(Traits::RAISES | Traits::GUARDED | Traits::TESTS_IDENTITY),
            None => node.op() == Op::LOOP || node.op().refers_to_graph(),
        };
        if depends { self.sharpen(node, effects) } else { effects }
    }

    fn sharpen(self, node: NodeRef<'_>, mut effects: Effects) -> Effects {
        if let Some(looping) = node.as_loop() {
            let ends = self.is_counted(looping)
                || self.int(Some(looping.limit())).is_some_and(|limit| limit < ENDLESS);
            effects.traits.set(Traits::DIVERGES, !ends);
        } else if node.op().refers_to_graph()
            && let Some(callee) = self.context.callee(node)
        {
            return self.summaries.of(self.types(), node, callee);
        } else if effects.has(Traits::RAISES | Traits::GUARDED) && self.cannot_fail(node) {
            effects.traits -= Traits::RAISES | Traits::GUARDED;
        } else if let Some(Builtin::Is { .. }) = self.builtin(node)
            && node.operands().any(|operand| operand.ty() == Type::NONE)
        {
            effects.traits -= Traits::TESTS_IDENTITY;
        }
        effects
    }

    fn cannot_fail(self, node: NodeRef<'_>) -> bool {
        let types = self.types();
        let fits =
            |ty| node.result(0).is_some_and(|result| types.is_strict_subtype(ty, result.ty()));
        match (self.evaluation(node), node.operand(0).map(|first| types.plain(first.ty()))) {
            (Some(Evaluation::Formula(formula)), _) => {
                formula.eval(&|index| self.bits(node.operand(index)?)).is_ok()
            }
            (Some(Evaluation::Builtin(Builtin::Cast)), Some(ty)) => fits(ty),
            (Some(Evaluation::Builtin(Builtin::TupleUnpack)), Some(tuple)) => {
                tuple.kind() == TypeKind::Tuple
            }
            (Some(Evaluation::Builtin(Builtin::Select)), _) => {
                node.operands().skip(1).all(|arm| fits(arm.ty()))
            }
            (Some(Evaluation::Builtin(Builtin::TupleGet)), Some(tuple))
                if tuple.kind() == TypeKind::Tuple =>
            {
                let position = self
                    .int(node.operand(1))
                    .and_then(|index| Builtin::position(index, types.args(tuple).len(), true));
                position.is_some_and(|position| fits(types.args(tuple)[position]))
            }
            _ => false,
        }
    }
}
