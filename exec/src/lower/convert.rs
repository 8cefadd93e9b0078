//! Conversions between layouts. Widening is free or boxes a value; anything else is checked.

use inlayer_ir::Type;
use inlayer_ir::eval::{Operator, Scalar};
use smallvec::smallvec;

use super::layout::Layout;
use super::{Form, Lowering, Words};
use crate::abi::{FIRST_ADDRESS, Helper, Pair, Storage, Ty, WRONG_TYPE};
use crate::lir::{Access, Container, Operation, Reg, Regs};

fn tag(immediate: Type) -> u64 {
    Scalar::of(immediate).map_or(0, Pair::tag)
}

impl Lowering<'_> {
    /// The words of a value of type `from`, as a `to`. Both are plain.
    #[inline]
    pub(super) fn convert(&mut self, regs: &[Reg], from: Type, to: Type) -> Regs {
        if from == to { Regs::from_slice(regs) } else { self.change_layout(regs, from, to) }
    }

    /// The words of `values`, as `types`.
    pub(super) fn convert_all(&mut self, values: &[Words], types: &[Type]) -> Regs {
        let both = values.iter().zip(types);
        both.flat_map(|((regs, from), &to)| self.convert(regs, *from, to)).collect()
    }

    fn change_layout(&mut self, regs: &[Reg], from: Type, to: Type) -> Regs {
        let is_widening = self.types.is_strict_subtype(from, to);
        match (self.layout(from).form, self.layout(to).form) {
            (Form::Flat, Form::Flat)
                if self.types.args(from).len() == self.types.args(to).len() =>
            {
                let fields = self.split(regs, self.types.args(from));
                self.convert_all(&fields, self.types.args(to))
            }
            (Form::Slice, Form::Slice) if is_widening => regs.into(),
            (source, target) => {
                let pair = self.pair_of(regs, from);
                // An uninitialised pair is `None` whatever its type, and must not become an address.
                if !is_widening || (source == Form::Pair && target != Form::Pair) {
                    self.check(pair, from, to);
                }
                self.trust(pair, to)
            }
        }
    }

    /// The value as a head and bits. The head has whichever type comes without an instruction.
    pub(super) fn pair_of(&mut self, regs: &[Reg], ty: Type) -> [Reg; 2] {
        let object = match self.layout(ty).form {
            Form::Unit => return [self.code.int(0); 2],
            Form::Scalar(scalar) => {
                let head = self.code.constant(Pair::tag(scalar), Ty::INT);
                return [head, self.code.retype(regs[0], Ty::INT)];
            }
            Form::Pair => return [regs[0], regs[1]],
            Form::Object => regs[0],
            Form::Wide => self.make(Helper::BoxWide, regs),
            Form::Slice => self.make(Helper::BoxSlice(self.types.args(ty)[0]), regs),
            Form::Flat => {
                let fields = self.split(regs, self.types.args(ty));
                self.box_fields(&fields)
            }
        };
        [object, self.code.int(0)]
    }

    pub(super) fn pairs_of(&mut self, values: &[Words]) -> Regs {
        values.iter().flat_map(|(regs, ty)| self.pair_of(regs, *ty)).collect()
    }

    pub(super) fn box_fields(&mut self, fields: &[Words]) -> Reg {
        let pairs = self.pairs_of(fields);
        self.make(Helper::Tuple, &pairs)
    }

    /// The words of a pair that is known to hold a `ty`.
    pub(super) fn trust(&mut self, [head, bits]: [Reg; 2], ty: Type) -> Regs {
        let layout = self.layout(ty);
        match layout.form {
            Form::Unit => Regs::new(),
            Form::Scalar(_) => smallvec![self.code.retype(bits, layout.words()[0])],
            Form::Pair => smallvec![self.code.retype(head, layout.words()[0]), bits],
            Form::Object | Form::Wide | Form::Slice | Form::Flat => {
                let object = self.code.retype(head, Ty::Object);
                self.unbox(object, ty)
            }
        }
    }

    /// The words of a `ty` that is kept as this object.
    pub(super) fn unbox(&mut self, object: Reg, ty: Type) -> Regs {
        let fixed = |storage| Access { container: Container::Fixed, storage };
        match self.layout(ty).form {
            Form::Wide => {
                let access = fixed(Storage::of(ty));
                let (elements, first) = (self.elements(object, access), self.code.int(0));
                self.load_words(access, [object, elements, first], &Layout::WIDE)
            }
            Form::Slice => {
                let access = fixed(Storage::of(self.types.args(ty)[0]));
                let owner = self.code.value(Operation::Owner, &[object], Ty::Head);
                smallvec![owner, self.elements(object, access), self.length(object, access)]
            }
            Form::Flat => {
                let fields = self.types.args(ty).iter().enumerate();
                fields.flat_map(|(index, &field)| self.field(object, index, field)).collect()
            }
            _ => smallvec![object],
        }
    }

    /// The words that a list or slice of `element`s keeps for this value.
    pub(super) fn stored(&mut self, (regs, ty): &Words, element: Type) -> Regs {
        let regs = self.convert(regs, *ty, element);
        match Storage::of(element) {
            Storage::Scalar(_) => regs,
            Storage::Object => smallvec![self.pair_of(&regs, element)[0]],
            Storage::Pair => self.pair_of(&regs, element)[..].into(),
        }
    }

    /// Raises unless `pair`, a `from`, is a `to`. Its head is enough where the types allow.
    fn check(&mut self, pair: [Reg; 2], from: Type, to: Type) {
        let types = self.types;
        let wrong: Vec<Type> =
            types.members(from).filter(|&member| !types.is_strict_subtype(member, to)).collect();
        let tests: Vec<(Operator, u64)> = match self.layout(to).form {
            Form::Unit | Form::Scalar(_) => vec![(Operator::Eq, tag(to))],
            _ if !wrong.iter().copied().all(Pair::is_immediate) => {
                self.help(Helper::Check(to), &pair, &[]);
                return;
            }
            Form::Pair => wrong.into_iter().map(|member| (Operator::Ne, tag(member))).collect(),
            Form::Object | Form::Wide | Form::Slice | Form::Flat => {
                vec![(Operator::Ge, FIRST_ADDRESS)]
            }
        };
        for (operator, bits) in tests {
            let holds = self.code.apply_with(operator, pair[0], bits.cast_signed());
            self.raising(WRONG_TYPE).guard(holds);
        }
    }
}
