//! The ops that the engines see through, as instructions where their types allow.

use inlayer_ir::eval::{Builtin, Operator, field_index};
use inlayer_ir::{NodeRef, Type, TypeKind};
use smallvec::smallvec;

use super::{Form, Lowering, Words};
use crate::abi::{Helper, Ty};
use crate::lir::{Reg, Regs};

impl<'m> Lowering<'m> {
    /// The results of a builtin that needs none of the op's Rust code for these types.
    pub(super) fn builtin(
        &mut self,
        node: NodeRef<'m>,
        builtin: Builtin,
        operands: &[Words],
        declared: &[Type],
    ) -> Option<Vec<Words>> {
        let types = self.types;
        let result = match (builtin, operands) {
            (Builtin::TupleUnpack, [tuple]) if tuple.1.kind() == TypeKind::Tuple => {
                return Some(self.fields(tuple));
            }
            (Builtin::Set { .. } | Builtin::Push, _) if declared.is_empty() => {
                return self.on_sequence(builtin, operands).map(|_| Vec::new());
            }
            _ if declared.len() != 1 => return None,
            (Builtin::Cast, [operand]) => operand.clone(),
            (Builtin::TupleNew, _) => self.tuple(operands, declared[0]),
            (Builtin::TupleGet, [tuple, rest @ ..]) if tuple.1.kind() == TypeKind::Tuple => {
                let operand = rest.first().filter(|index| index.1 == Type::INT);
                let index = field_index(self.source.context.attrs(node.attrs()))
                    .or_else(|| self.code.bits(operand?.0[0]).map(u64::cast_signed))?;
                self.element(tuple, Builtin::position(index, types.args(tuple.1).len(), true)?)
            }
            (Builtin::ListNew, _) if declared[0].kind() == TypeKind::List => {
                let element = types.args(declared[0])[0];
                let words: Regs =
                    operands.iter().flat_map(|value| self.stored(value, element)).collect();
                (smallvec![self.make(Helper::List(declared[0]), &words)], declared[0])
            }
            (
                Builtin::Is { negated },
                [value] | [value, (_, Type::NONE)] | [(_, Type::NONE), value],
            ) => (smallvec![self.is_none(value, negated)], Type::BOOL),
            (Builtin::Select, [(condition, Type::BOOL), then, otherwise]) => {
                // Both arms are converted, so neither conversion may fail.
                let ty = Some(declared[0]).filter(|&ty| {
                    [then, otherwise].iter().all(|arm| types.is_strict_subtype(arm.1, ty))
                })?;
                let [then, otherwise] =
                    [then, otherwise].map(|(regs, from)| self.convert(regs, *from, ty));
                (self.select(condition[0], &then, &otherwise), ty)
            }
            _ => self.on_sequence(builtin, operands)?,
        };
        Some(vec![result])
    }

    pub(super) fn select(&mut self, condition: Reg, then: &[Reg], otherwise: &[Reg]) -> Regs {
        let choose = |(&then, &otherwise): (&Reg, &Reg)| {
            if then == otherwise { then } else { self.code.select(condition, then, otherwise) }
        };
        then.iter().zip(otherwise).map(choose).collect()
    }

    fn is_none(&mut self, (regs, ty): &Words, negated: bool) -> Reg {
        if self.layout(*ty).form == Form::Pair {
            self.code.apply_with(if negated { Operator::Ne } else { Operator::Eq }, regs[0], 0)
        } else {
            self.code.constant(u64::from((*ty == Type::NONE) != negated), Ty::BOOL)
        }
    }

    /// A tuple of `fields`. It is of the `declared` type if that is a record of just these.
    pub(super) fn tuple(&mut self, fields: &[Words], declared: Type) -> Words {
        let field_types: Vec<Type> = fields.iter().map(|field| field.1).collect();
        let is_declared =
            declared.kind() == TypeKind::Tuple && self.types.args(declared) == field_types;
        let ty = if is_declared { declared } else { self.types.tuple(&field_types) };
        if self.layout(ty).form == Form::Flat {
            (fields.iter().flat_map(|field| field.0.iter().copied()).collect(), ty)
        } else {
            (smallvec![self.box_fields(fields)], ty)
        }
    }

    pub(super) fn fields(&mut self, tuple: &Words) -> Vec<Words> {
        (0..self.types.args(tuple.1).len()).map(|index| self.element(tuple, index)).collect()
    }

    fn element(&mut self, (regs, tuple): &Words, index: usize) -> Words {
        let fields = self.types.args(*tuple);
        if self.layout(*tuple).form == Form::Flat {
            self.split(regs, &fields[..=index]).swap_remove(index)
        } else {
            (self.field(regs[0], index, fields[index]), fields[index])
        }
    }
}
