//! Lowering the nodes that have no blocks.

use inlayer_ir::eval::{Builtin, Evaluation, Formula, Prim, Scalar};
use inlayer_ir::{Attr, NodeRef, Op, OpDef, Traits, Type, ValueRef};
use inlayer_value::scalar::{DIVISION_BY_ZERO, OVERFLOW};
use smallvec::smallvec;

use super::source::plain_types;
use super::{Lowering, Words};
use crate::lir::{Kind, Reg, Regs};

impl<'m> Lowering<'m> {
    #[inline]
    pub(super) fn read(&mut self, value: ValueRef<'m>) -> Words {
        // A function is made into a value only where it is used as one.
        match self.values.get(value) {
            Some(regs) => (Regs::from_slice(regs), self.types.plain(value.ty())),
            None => {
                let graph = self.known_function(value).expect("the verifier has checked the order");
                self.function_value(graph, value)
            }
        }
    }

    #[inline]
    pub(super) fn read_as(&mut self, value: ValueRef<'m>, ty: Type) -> Regs {
        let (regs, own) = self.read(value);
        if own == ty { regs } else { self.convert(&regs, own, ty) }
    }

    /// The words of `operands`, converted to `types`.
    pub(super) fn read_all(
        &mut self,
        operands: impl Iterator<Item = ValueRef<'m>>,
        types: &[Type],
    ) -> Regs {
        let mut words = Regs::new();
        operands.zip(types).for_each(|(operand, &ty)| words.extend(self.read_as(operand, ty)));
        words
    }

    fn read_operands(&mut self, node: NodeRef<'m>) -> Vec<Words> {
        node.operands().map(|operand| self.read(operand)).collect()
    }

    #[inline]
    fn give(&mut self, result: ValueRef<'_>, regs: &[Reg], ty: Type) {
        if result.ty() == ty {
            self.values.set(result, regs);
        } else {
            let regs = self.convert(regs, ty, self.types.plain(result.ty()));
            self.values.set(result, &regs);
        }
    }

    #[inline]
    pub(super) fn node(&mut self, node: NodeRef<'m>) {
        let def = self.source.context.op(node.op());
        match (def.evaluation(), node.result(0)) {
            (Some(Evaluation::Formula(formula)), Some(result)) => {
                if let Some(reg) = self.plain_instruction(node, formula, result) {
                    return self.values.set(result, &[reg]);
                }
                let regs = self.formula_node(node, formula);
                self.give(result, &regs, formula.result().ty());
            }
            (_, Some(result)) if node.op() == Op::CONSTANT => {
                let attr = self.source.context.attr(node, "value").unwrap_or(&Attr::None);
                let regs = self.constant(attr, self.types.plain(result.ty()));
                self.values.set(result, &regs);
            }
            _ if node.op() == Op::FUNCTION => {}
            _ => self.other_node(node, def),
        }
    }

    /// Most nodes are one instruction that cannot raise, on operands of just its type.
    #[inline]
    fn plain_instruction(
        &mut self,
        node: NodeRef<'m>,
        formula: &Formula,
        result: ValueRef<'_>,
    ) -> Option<Reg> {
        let prim = formula.as_prim()?;
        let is_plain = !prim.may_raise() && prim.result().bits() <= u64::BITS;
        if !is_plain || result.ty() != prim.result().ty() {
            return None;
        }
        let (mut regs, arity) = ([Reg::default(); 3], prim.operator.arity());
        for (reg, operand) in regs[..arity].iter_mut().zip(node.operands()) {
            let &[word] = self.values.get(operand).filter(|_| operand.ty() == prim.scalar.ty())?
            else {
                return None;
            };
            *reg = word;
        }
        Some(self.code.prim(prim, &regs[..arity]))
    }

    fn formula_node(&mut self, node: NodeRef<'m>, formula: &Formula) -> Regs {
        let known = |index: usize| {
            let operand = node.operand(index)?;
            let scalar = Scalar::of(self.types.plain(operand.ty()))?;
            self.source.context.constant(operand)?.to_bits(scalar)
        };
        if (0..node.operands().len()).any(|index| known(index).is_some()) {
            let reduced = formula.reduced(&known);
            self.formula(node, &reduced)
        } else {
            self.formula(node, formula)
        }
    }

    fn formula(&mut self, node: NodeRef<'m>, formula: &Formula) -> Regs {
        match formula {
            Formula::Operand(index, scalar) => {
                let operand =
                    node.operand(*index).expect("the registry checks a formula's operands");
                self.read_as(operand, scalar.ty())
            }
            Formula::Constant(bits, scalar) => self.scalar_constant(*bits, *scalar),
            Formula::Apply(prim, parts) => {
                let words: Regs = parts.iter().flat_map(|part| self.formula(node, part)).collect();
                self.instruction(*prim, &words)
            }
            Formula::Select(parts) => {
                let [condition, then, otherwise] =
                    parts.each_ref().map(|part| self.formula(node, part));
                self.select(condition[0], &then, &otherwise)
            }
            Formula::Require(message, parts) => {
                let condition = self.formula(node, &parts[0])[0];
                self.raising(message).guard(condition);
                self.formula(node, &parts[1])
            }
        }
    }

    fn instruction(&mut self, prim: Prim, words: &[Reg]) -> Regs {
        if prim.scalar.bits().max(prim.result().bits()) > u64::BITS {
            return self.wide(prim, words);
        } else if prim.may_raise() {
            self.raising(if prim.divides() { DIVISION_BY_ZERO } else { OVERFLOW });
        }
        smallvec![self.code.prim(prim, words)]
    }

    fn other_node(&mut self, node: NodeRef<'m>, def: &'m OpDef) {
        let context = self.source.context;
        let declared = plain_types(self.types, node.results());
        let results = match node.op() {
            Op::BUFFER if let Some(buffer) = context.buffer(node) => {
                vec![self.buffer(&buffer.buffers()[0])]
            }
            Op::UNINITIALIZED => vec![(self.uninitialized(declared[0]), declared[0])],
            op if op.refers_to_graph()
                && let Some(callee) = context.callee(node) =>
            {
                self.direct_call(node, callee.name, callee.first_arg)
            }
            Op::CALL => {
                let operands = self.read_operands(node);
                self.call_value(&operands[0], &operands[1..], &declared)
            }
            _ => self.evaluated(node, def, &declared),
        };
        assert_eq!(results.len(), declared.len(), "the results of `{}`", def.name());
        for (result, (regs, ty)) in node.results().zip(results) {
            self.give(result, &regs, ty);
        }
        if def.effects().has(Traits::NEVER_RETURNS) {
            self.raising("an op that must raise has returned").end(Kind::Fail, &[]);
        }
    }

    fn evaluated(&mut self, node: NodeRef<'m>, def: &'m OpDef, declared: &[Type]) -> Vec<Words> {
        let builtin = match def.evaluation() {
            Some(&Evaluation::Builtin(builtin)) => Some(builtin),
            _ => None,
        };
        if builtin == Some(Builtin::Closure)
            && declared.len() == 1
            && let Some(closure) = self.closure(node)
        {
            return vec![closure];
        }
        let operands = self.read_operands(node);
        builtin
            .and_then(|builtin| self.builtin(node, builtin, &operands, declared))
            .filter(|results| results.len() == declared.len())
            .unwrap_or_else(|| {
                let inferred =
                    self.source.context.inferred_results(node).unwrap_or(declared.into());
                let results: Vec<Type> = inferred.iter().map(|&ty| self.types.plain(ty)).collect();
                (self.host_call(node, def, &operands, &results))
                    .unwrap_or_else(|| self.rust_call(node, def, &operands, &results))
            })
    }
}
