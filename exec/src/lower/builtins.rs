//! Lowering the ops on tuples, lists and functions to instructions, where their types allow.

use inlayer_ir::eval::{Builtin, Fault, Operator, Scalar, field_index};
use inlayer_ir::{NodeRef, Type, TypeKind};
use smallvec::smallvec;

use super::Lowering;
use super::layout::Form;
use super::nodes::Typed;
use crate::lir::{Class, Helper, Kind, Regs};
use crate::runtime::Slot;

impl Lowering<'_> {
    /// The results of a builtin that needs no helper for these types.
    pub(super) fn builtin(
        &mut self,
        node: NodeRef<'_>,
        builtin: Builtin,
        operands: &[Typed],
        declared: &[Type],
    ) -> Option<Vec<Typed>> {
        let types = self.types;
        let element_of =
            |ty: Type, kinds: &[TypeKind]| kinds.contains(&ty.kind()).then(|| types.args(ty)[0]);
        let changed = || operands.iter().take(declared.len()).cloned().collect();
        Some(match (builtin, operands) {
            (Builtin::Cast, [operand]) => vec![operand.clone()],
            (Builtin::TupleNew, _) => {
                let (words, fields): (Regs, Vec<Type>) = (
                    operands.iter().flat_map(|operand| operand.0.clone()).collect(),
                    operands.iter().map(|operand| operand.1).collect(),
                );
                let own = types.tuple(&fields);
                let words = if self.layout(own).form == Form::Flat {
                    words
                } else {
                    smallvec![self.box_fields(&words, &fields)]
                };
                // The same words are a record of these fields.
                let is_record =
                    |ty: &&Type| ty.kind() == TypeKind::Tuple && types.args(**ty) == fields;
                vec![(words, declared.first().filter(is_record).copied().unwrap_or(own))]
            }
            (Builtin::TupleUnpack, [(words, tuple)]) if tuple.kind() == TypeKind::Tuple => {
                self.fields(words, *tuple)
            }
            (Builtin::TupleGet, [(words, tuple), rest @ ..]) if tuple.kind() == TypeKind::Tuple => {
                let operand = || {
                    rest.first()
                        .filter(|index| index.1 == Type::INT)
                        .and_then(|index| self.emit.constant_of(index.0[0]))
                };
                let index = field_index(self.module.context.attrs(node.attrs()))
                    .or_else(|| operand().map(u64::cast_signed))?;
                vec![self.element(
                    words,
                    *tuple,
                    Builtin::position(index, types.args(*tuple).len(), true)?,
                )]
            }
            (Builtin::Length, [(words, ty)])
                if Slot::of(*ty) == Slot::Object && ty.kind() != TypeKind::Tuple =>
            {
                let slot = Slot::of(types.args(*ty).first().copied().unwrap_or(Type::BOOL));
                vec![(self.emit.inst(Kind::Length(slot), words, &[Class::WORD]), Type::INT)]
            }
            (Builtin::Get { wraps }, [(object, ty), (index, Type::INT)]) => {
                let element =
                    element_of(*ty, &[TypeKind::List, TypeKind::Slice, TypeKind::SliceMut])?;
                vec![(self.load([object[0], index[0]], Slot::of(element), wraps, element), element)]
            }
            (Builtin::Set { wraps }, [(object, ty), (index, Type::INT), value]) => {
                let element = element_of(*ty, &[TypeKind::List, TypeKind::SliceMut])?;
                let uses = [&[object[0], index[0]], &self.stored(value, element)[..]].concat();
                self.emit.raising(
                    Kind::Store { slot: Slot::of(element), wraps },
                    &uses,
                    &[],
                    Fault::OUT_OF_RANGE,
                );
                changed()
            }
            (Builtin::Push, [(list, ty), value]) => {
                let element = element_of(*ty, &[TypeKind::List])?;
                let uses = [&list[..], &self.stored(value, element)].concat();
                self.emit.fallible(Kind::Push(Slot::of(element)), &uses, &[]);
                changed()
            }
            (
                Builtin::Is { negated },
                [(words, ty)] | [(words, ty), (_, Type::NONE)] | [(_, Type::NONE), (words, ty)],
            ) => {
                let head = if self.layout(*ty).form == Form::Pair {
                    words[0]
                } else {
                    self.emit.word(u64::from(*ty != Type::NONE))
                };
                vec![(
                    smallvec![self.emit.test(
                        head,
                        if negated { Operator::Ne } else { Operator::Eq },
                        0
                    )],
                    Type::BOOL,
                )]
            }
            (Builtin::Select, [(condition, Type::BOOL), then, otherwise]) => {
                // Both arms are converted, so neither conversion may fail.
                let fits = |ty: &Type| {
                    [then, otherwise].iter().all(|arm| types.is_strict_subtype(arm.1, *ty))
                };
                let ty = declared.first().copied().filter(fits)?;
                let [then, otherwise] =
                    [then, otherwise].map(|(words, from)| self.convert(words, *from, ty));
                let words = then.into_iter().zip(otherwise).zip(self.layout(ty).classes.to_vec());
                vec![(
                    words
                        .map(|(arms, class)| self.emit.select(condition[0], arms.into(), class))
                        .collect(),
                    ty,
                )]
            }
            (Builtin::Pop { if_empty }, [(list, ty), index @ ..])
                if index.iter().all(|(words, ty)| {
                    *ty == Type::INT && self.emit.constant_of(words[0]) == Some(u64::MAX)
                }) =>
            {
                let element = element_of(*ty, &[TypeKind::List])?;
                let (slot, last) = (Slot::of(element), self.emit.word(u64::MAX));
                let length = self.emit.inst(Kind::Length(slot), list, &[Class::WORD])[0];
                let has_any = self.emit.test(length, Operator::Ne, 0);
                self.emit.guard(has_any, if_empty);
                let index = self.emit.prim(Operator::Add.on(Scalar::Int), &[length, last]);
                let words = self.load([list[0], index], slot, false, element);
                self.emit.inst(Kind::Shorten(slot), list, &[]);
                vec![(words, element)]
            }
            (Builtin::Concat, [(_, ty), ..])
                if ty.kind() == TypeKind::List && operands.iter().all(|part| part.1 == *ty) =>
            {
                vec![self.made_by(Helper::Concat(*ty), operands, *ty)]
            }
            (Builtin::Append, [(_, Type::STR), (_, Type::STR)]) => {
                vec![self.made_by(Helper::Append, operands, Type::STR)]
            }
            (Builtin::Closure, [_, ..]) => {
                let ty = self.function_type(node.result(0)?);
                vec![self.made_by(Helper::Bind(ty), operands, ty)]
            }
            _ => return None,
        })
    }

    /// The object of type `ty` that `helper` makes from the operands, as pairs.
    fn made_by(&mut self, helper: Helper, operands: &[Typed], ty: Type) -> Typed {
        let pairs: Regs =
            operands.iter().flat_map(|(words, ty)| self.pair_of(words, *ty)).collect();
        (smallvec![self.help(helper, &pairs, Class::Ref)[0]], ty)
    }

    fn stored(&mut self, (words, ty): &Typed, element: Type) -> Regs {
        let words = self.convert(words, *ty, element);
        self.slot_words(&words, element)
    }
}
