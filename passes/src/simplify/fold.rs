//! Folding one node without blocks.

use inlayer_ir::eval::{
    Bits, Builtin, Evaluation, Formula, Operator, Prim, Scalar, Shortcut, field_index,
};
use inlayer_ir::ops::FoldByTypes;
use inlayer_ir::{Attr, Node, NodeRef, Op, Type, Value, ValueRef};
use smallvec::SmallVec;

use super::sweep::{Edited, Sweep};

/// What a node can be replaced by.
enum Folded {
    Values(SmallVec<[Value; 2]>),
    Constant(Attr, Type),
}

impl From<ValueRef<'_>> for Folded {
    fn from(value: ValueRef<'_>) -> Self {
        Self::Values([value.id()][..].into())
    }
}

impl From<bool> for Folded {
    fn from(flag: bool) -> Self {
        Self::Constant(flag.into(), Type::BOOL)
    }
}

fn scalar_constant(bits: Bits, scalar: Scalar) -> Folded {
    Folded::Constant(Attr::from_bits(bits, scalar), scalar.ty())
}

impl Sweep<'_> {
    /// Tells whether the node is gone.
    #[inline(always)]
    pub(super) fn fold(&mut self, node: Node) -> Edited<bool> {
        let view = self.graph.node(node)?;
        let is_constant =
            |operand: ValueRef<'_>| operand.node().is_some_and(|node| node.op() == Op::CONSTANT);
        // Arithmetic on distinct unknowns, as most is, has no rule.
        let has_no_rule = matches!(self.facts.evaluation(view), Some(Evaluation::Formula(_)))
            && !view.operands().any(is_constant)
            && view.operand(0) != view.operands().next_back();
        if has_no_rule { Ok(false) } else { self.apply_rules(node) }
    }

    #[inline(never)]
    fn apply_rules(&mut self, node: Node) -> Edited<bool> {
        let (view, context) = (self.graph.node(node)?, self.facts.context);
        let def = context.op(view.op());
        let folded = match (view.op(), def.evaluation()) {
            (_, Some(Evaluation::Formula(formula))) => self.fold_formula(view, formula),

            (Op::IF | Op::LOOP, _) => return self.fold_results(node),
            (Op::CALL, _) => return self.call_directly(node),
            (_, Some(Evaluation::Builtin(Builtin::Push | Builtin::Set { .. }))) => {
                return self.forward_list(node);
            }
            (_, Some(Evaluation::Builtin(builtin))) => self.fold_builtin(view, *builtin),
            _ => (def
                .extension::<FoldByTypes>()
                .and_then(|rule| context.with_application(view, rule.0))
                .zip(view.result(0)))
            .map(|(attr, result)| Folded::Constant(attr, result.ty())),
        };
        match (folded, def.evaluation()) {
            (Some(Folded::Values(values)), _) => self.replace_node(node, &values),
            (Some(Folded::Constant(attr, ty)), _) => self.replace_by_constant(node, attr, ty),
            // A tuple that stays a node can be taken apart just as well.
            (
                None,
                None | Some(Evaluation::Formula(_) | Evaluation::Builtin(Builtin::TupleNew)),
            ) => Ok(false),
            (None, Some(evaluation)) => self.evaluate(node, evaluation),
        }
    }

    #[inline]
    fn fold_formula(&self, node: NodeRef<'_>, formula: &Formula) -> Option<Folded> {
        let (a, b) = (node.operand(0), node.operands().next_back());
        if let Some(bits) =
            formula.eval(&|index| self.facts.bits(node.operand(index)?)).ok().flatten()
        {
            return Some(scalar_constant(bits, formula.result()));
        } else if let Formula::Operand(index, _) = formula {
            return node.operand(*index).map(Folded::from);
        }
        self.apply_identity(formula.as_prim()?, a?, b?)
    }

    fn apply_identity(&self, prim: Prim, a: ValueRef<'_>, b: ValueRef<'_>) -> Option<Folded> {
        use Operator::*;
        let shortcut = match prim.operator.arity() {
            1 => {
                let inner = a.node().filter(|&inner| self.facts.prim(inner) == Some(prim))?;
                return match prim.operator {
                    Not | Neg | SwapBytes => inner.operand(0).map(Folded::from),
                    Abs | Floor | Ceil | Trunc | Round => Some(a.into()),
                    _ => None,
                };
            }
            2 if a == b => prim.shortcut_for_equal_operands(),
            2 => {
                let known = [self.facts.bits(a), self.facts.bits(b)];
                prim.shortcut(known).or_else(|| {
                    let index = prim.quiet_identity_operand(known)?;
                    let source = self.facts.prim([a, b][index].node()?)?;
                    source.is_quiet().then_some(Shortcut::Operand(index))
                })
            }
            _ => None,
        };
        match shortcut? {
            Shortcut::Operand(index) => Some([a, b][index].into()),
            Shortcut::Constant(bits) => Some(scalar_constant(bits, prim.result())),
            // The node's dialect may have no such op, so this is left to lowering.
            Shortcut::Cheaper(..) => None,
        }
    }

    fn fold_builtin(&self, node: NodeRef<'_>, builtin: Builtin) -> Option<Folded> {
        let (facts, types, first) = (self.facts, self.facts.types(), node.operand(0)?);
        let made_by = |maker| first.node().filter(|&source| facts.builtin(source) == Some(maker));
        let list = || made_by(Builtin::ListNew).filter(|_| self.oracle.is_never_written(first));
        let element = |source: NodeRef<'_>, index, wraps| {
            source
                .operand(Builtin::position(index, source.operands().len(), wraps)?)
                .map(Folded::from)
        };
        let all =
            |source: NodeRef<'_>| Folded::Values(source.operands().map(ValueRef::id).collect());
        match builtin {
            Builtin::TupleGet => {
                let index = field_index(facts.context.attrs(node.attrs()))
                    .or_else(|| facts.int(node.operand(1)))?;
                element(made_by(Builtin::TupleNew)?, index, true)
            }
            Builtin::TupleUnpack => made_by(Builtin::TupleNew).map(all),
            Builtin::ListUnpack => list().map(all),
            Builtin::Length => {
                list().map(|list| scalar_constant(list.operands().len() as Bits, Scalar::Int))
            }
            Builtin::Get { wraps } => {
                facts.int(node.operand(1)).and_then(|index| element(list()?, index, wraps))
            }
            Builtin::Cast => {
                types.is_subtype(first.ty(), node.result(0)?.ty()).then(|| first.into())
            }
            Builtin::Select if node.operand(1) == node.operand(2) => {
                node.operand(1).map(Folded::from)
            }
            Builtin::Select => {
                node.operand(if facts.flag(Some(first))? { 1 } else { 2 }).map(Folded::from)
            }
            Builtin::Is { negated } => {
                let is_none = |value: ValueRef<'_>| match facts.context.constant(value) {
                    Some(attr) => Some(*attr == Attr::None),
                    None if types.plain(value.ty()) == Type::NONE => Some(true),
                    None => (!types.is_subtype(Type::NONE, value.ty())).then_some(false),
                };
                let (a, b) = (is_none(first)?, node.operand(1).map_or(Some(true), is_none)?);
                (a || b).then(|| ((a && b) != negated).into())
            }
            _ => None,
        }
    }

    /// An op that changes a list gives that same list.
    fn forward_list(&mut self, node: Node) -> Edited<bool> {
        let view = self.graph.node(node)?;
        if let Some((result, list)) =
            view.result(0).zip(view.operand(0)).filter(|(result, list)| result.ty() == list.ty())
        {
            self.replace(result.id(), list.id())?;
        }
        Ok(false)
    }

    /// A call of a closure that is made in sight becomes a call of its function.
    fn call_directly(&mut self, node: Node) -> Edited<bool> {
        /// Each call gets all that is bound, so a long chain of closures would multiply.
        const MAX_OPERANDS: usize = 64;
        let (facts, call) = (self.facts, self.graph.node(node)?);
        let made_by = |user: NodeRef<'_>| {
            user.operand(0)?
                .node()
                .filter(|&maker| facts.builtin(maker) == Some(Builtin::Closure))
                .map(NodeRef::id)
        };
        let (mut user, mut operands) = (call, Vec::new());
        for _ in 0..MAX_OPERANDS {
            operands.extend(user.operands().skip(1).rev().map(ValueRef::id));
            match made_by(user) {
                Some(closure) if operands.len() < MAX_OPERANDS => {
                    user = self.graph.node(closure)?
                }
                None if user != call => {
                    operands.extend(user.operand(0).map(ValueRef::id));
                    operands.reverse();
                    self.progress.changed = true;
                    return self.graph.set_operands(node, &operands).map(|()| false);
                }
                _ => break,
            }
        }
        Ok(false)
    }
}
