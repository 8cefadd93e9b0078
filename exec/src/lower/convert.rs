//! Conversions between layouts. Widening is free or boxes a tuple; anything else is checked.

use inlayer_ir::Type;
use inlayer_ir::eval::{Fault, Operator, Scalar};
use smallvec::smallvec;

use super::Lowering;
use super::layout::{Form, is_immediate};
use crate::lir::{Class, Helper, Kind, Reg, Regs};
use crate::runtime::{FIRST_ADDRESS, Pair, Slot, WRONG_TYPE};

fn tag(immediate: Type) -> u64 {
    Scalar::of(immediate).map_or(0, Pair::tag)
}

impl Lowering<'_> {
    /// The words of a value of type `from`, as a `to`. Both are plain.
    pub(super) fn convert(&mut self, regs: &[Reg], from: Type, to: Type) -> Regs {
        if from == to {
            return regs.into();
        }
        let is_widening = self.types.is_strict_subtype(from, to);
        match (self.layout(from).form, self.layout(to).form) {
            (Form::Flat, Form::Flat)
                if self.types.args(from).len() == self.types.args(to).len() =>
            {
                let (from, to) = (self.types.args(from), self.types.args(to));
                let fields = self.split(regs, from).into_iter().zip(from.iter().zip(to));
                fields.flat_map(|(field, (&from, &to))| self.convert(&field, from, to)).collect()
            }
            (source, target) => {
                let pair = self.pair_of(regs, from);
                // An uninitialised pair is `None` whatever its type, and must not become an
                // address.
                if !is_widening || (source == Form::Pair && target != Form::Pair) {
                    self.check(pair, from, to);
                }
                self.trust(pair, to)
            }
        }
    }

    pub(super) fn pair_of(&mut self, regs: &[Reg], ty: Type) -> [Reg; 2] {
        let zero = self.emit.word(0);
        match self.layout(ty).form {
            Form::Unit => [zero, zero],
            Form::Scalar(scalar) => [self.emit.word(Pair::tag(scalar)), regs[0]],
            Form::Object => [regs[0], zero],
            Form::Pair => [regs[0], regs[1]],
            Form::Flat => [self.box_fields(regs, self.types.args(ty)), zero],
        }
    }

    pub(super) fn box_fields(&mut self, regs: &[Reg], fields: &[Type]) -> Reg {
        let pairs: Regs = self
            .split(regs, fields)
            .iter()
            .zip(fields)
            .flat_map(|(field, &ty)| self.pair_of(field, ty))
            .collect();
        self.help(Helper::Tuple, &pairs, Class::Ref)[0]
    }

    /// The words of a pair that is known to hold a `ty`.
    pub(super) fn trust(&mut self, [head, bits]: [Reg; 2], ty: Type) -> Regs {
        match self.layout(ty).form {
            Form::Unit => Regs::new(),
            Form::Scalar(_) => smallvec![bits],
            Form::Object => smallvec![head],
            Form::Pair => smallvec![head, bits],
            Form::Flat => self
                .types
                .args(ty)
                .iter()
                .enumerate()
                .flat_map(|(index, &field)| self.field(head, index, field))
                .collect(),
        }
    }

    /// An element, known to be a `ty`, of a tuple that is an object.
    pub(super) fn field(&mut self, tuple: Reg, index: usize, ty: Type) -> Regs {
        let index = self.emit.word(index as u64);
        self.load([tuple, index], Slot::Pair, false, ty)
    }

    /// An element, known to be a `ty`, of an object with this slot.
    pub(super) fn load(&mut self, place: [Reg; 2], slot: Slot, wraps: bool, ty: Type) -> Regs {
        let layout = self.layout(ty);
        let mut word = |word: u8, class| {
            self.emit.raising(
                Kind::Load { slot, word, wraps },
                &place,
                &[class],
                Fault::OUT_OF_RANGE,
            )[0]
        };
        let pair = match layout.form {
            Form::Pair => [word(0, layout.classes[0]), word(1, Class::WORD)],
            // The word is not needed, but the check of the index is.
            Form::Unit => [word(0, Class::WORD); 2],
            Form::Scalar(scalar) => [word(u8::from(slot == Slot::Pair), Class::Scalar(scalar)); 2],
            Form::Object | Form::Flat => [word(0, Class::Ref); 2],
        };
        self.trust(pair, ty)
    }

    /// The words that an object with elements of type `ty` keeps for this value of it.
    pub(super) fn slot_words(&mut self, regs: &[Reg], ty: Type) -> Regs {
        let [head, bits] = self.pair_of(regs, ty);
        match Slot::of(ty) {
            Slot::Scalar(_) => smallvec![bits],
            Slot::Object => smallvec![head],
            Slot::Pair => smallvec![head, bits],
        }
    }

    /// Raises unless `pair`, a `from`, is a `to`. Its head is enough where the types allow.
    fn check(&mut self, pair: [Reg; 2], from: Type, to: Type) {
        let (wrong, form) = (
            self.types.members(from).filter(|&member| !self.types.is_strict_subtype(member, to)),
            self.layout(to).form,
        );
        let wrong: Vec<Type> = wrong.collect();
        let tests: Vec<(Operator, u64)> = match form {
            Form::Unit | Form::Scalar(_) => vec![(Operator::Eq, tag(to))],
            _ if !wrong.iter().copied().all(is_immediate) => {
                self.help(Helper::Check(to), &pair, Class::WORD);
                return;
            }
            Form::Pair => wrong.into_iter().map(|member| (Operator::Ne, tag(member))).collect(),
            Form::Object | Form::Flat => vec![(Operator::Ge, FIRST_ADDRESS)],
        };

        for (operator, bits) in tests {
            let holds = self.emit.test(pair[0], operator, bits);
            self.emit.guard(holds, WRONG_TYPE);
        }
    }

    /// Calls a helper with pairs, and gives a pair whose head is of this class.
    pub(super) fn help(&mut self, helper: Helper, pairs: &[Reg], head: Class) -> [Reg; 2] {
        let index = self.helpers.insert_full(helper).0 as u32;
        let result = self.emit.fallible(Kind::Helper(index), pairs, &[head, Class::WORD]);
        [result[0], result[1]]
    }
}
