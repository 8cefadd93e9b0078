//! The elements of lists, slices, strings and boxed tuples.

use inlayer_ir::eval::{Builtin, Fault, Operator, Scalar};
use inlayer_ir::{Type, TypeKind};
use smallvec::smallvec;

use super::layout::Layout;
use super::{Form, Lowering, Words};
use crate::abi::{Helper, Storage, Ty};
use crate::lir::{Access, Container, Kind, Operation, Reg, Regs};

const STRING: Access = Access { container: Container::Fixed, storage: Storage::BYTES };
const FIELDS: Access = Access { container: Container::Fixed, storage: Storage::Pair };

/// A value that has elements.
#[derive(Clone, Copy)]
struct Sequence<'a> {
    regs: &'a [Reg],
    access: Access,
    element: Type,
}

impl Lowering<'_> {
    pub(super) fn length(&mut self, object: Reg, access: Access) -> Reg {
        self.code.value(Operation::Length(access), &[object], Ty::INT)
    }

    pub(super) fn elements(&mut self, object: Reg, access: Access) -> Reg {
        self.code.value(Operation::Elements(access), &[object], Ty::INT)
    }

    pub(super) fn load_words(&mut self, access: Access, place: [Reg; 3], words: &[Ty]) -> Regs {
        self.code.inst(Kind::Op(Operation::Load(access)), &place, words)
    }

    /// A string as a slice of its bytes.
    pub(super) fn bytes_of(&mut self, string: Reg) -> [Reg; 3] {
        [string, self.elements(string, STRING), self.length(string, STRING)]
    }

    /// An element, known to be a `ty`, of a tuple that is an object.
    pub(super) fn field(&mut self, tuple: Reg, index: usize, ty: Type) -> Regs {
        // An uninitialised tuple has no fields, so even this index is checked.
        let index = self.code.int(index as i64);
        let place =
            self.place(Sequence { regs: &[tuple], access: FIELDS, element: ty }, index, false);
        self.load(FIELDS, place, ty)
    }

    /// What a closure has captured at `index`, which is a `ty`.
    pub(super) fn captured(&mut self, closure: Reg, index: usize, ty: Type) -> Regs {
        let place = [closure, self.elements(closure, FIELDS), self.code.int(index as i64)];
        self.load(FIELDS, place, ty)
    }

    fn sequence<'a>(&self, (regs, ty): &'a Words) -> Option<Sequence<'a>> {
        let container = match ty.kind() {
            TypeKind::List => Container::List,
            TypeKind::Slice | TypeKind::SliceMut => Container::Slice,
            _ => return None,
        };
        let element = self.types.args(*ty)[0];
        Some(Sequence {
            regs,
            access: Access { container, storage: Storage::of(element) },
            element,
        })
    }

    fn length_of(&mut self, Sequence { regs, access, .. }: Sequence<'_>) -> Reg {
        if access.container == Container::Slice { regs[2] } else { self.length(regs[0], access) }
    }

    /// Checks `index`, and gives the first operands of a load or store. That must follow at once,
    /// so that the interpreter can do both in one step.
    fn place(&mut self, sequence: Sequence<'_>, index: Reg, wraps: bool) -> [Reg; 3] {
        let Sequence { regs, access, .. } = sequence;
        let length = self.length_of(sequence);
        let elements = if access.container == Container::Slice {
            regs[1]
        } else {
            self.elements(regs[0], access)
        };
        let code = self.raising(Fault::OUT_OF_RANGE);
        let position = if wraps {
            code.value(Operation::Wrap, &[index, length], Ty::INT)
        } else {
            code.effect(Operation::Check, &[index, length]);
            index
        };
        [regs[0], elements, position]
    }

    fn load(&mut self, access: Access, place: [Reg; 3], ty: Type) -> Regs {
        let layout = self.layout(ty);
        match access.storage {
            Storage::Scalar(_) => self.load_words(access, place, layout.words()),
            Storage::Object => {
                let object = self.load_words(access, place, &[Ty::Object])[0];
                self.unbox(object, ty)
            }
            Storage::Pair => {
                let head = match layout.form {
                    Form::Unit | Form::Scalar(_) => Ty::INT,
                    Form::Pair => layout.words()[0],
                    Form::Object | Form::Wide | Form::Slice | Form::Flat => Ty::Object,
                };
                let pair = self.load_words(access, place, &[head, Ty::INT]);
                self.trust([pair[0], pair[1]], ty)
            }
        }
    }

    /// The result of a builtin on a sequence, where the types allow it without the op's Rust code.
    /// One that only changes its first operand gives that.
    pub(super) fn on_sequence(&mut self, builtin: Builtin, operands: &[Words]) -> Option<Words> {
        let (first, rest) = operands.split_first()?;
        let one = |reg: Reg, ty| (smallvec![reg], ty);
        if let (string, Type::STR) = first {
            return match (builtin, rest) {
                (Builtin::Length, []) => Some(one(self.length(string[0], STRING), Type::INT)),
                (Builtin::Append, [(other, Type::STR)]) => {
                    Some(one(self.make(Helper::Append, &[string[0], other[0]]), Type::STR))
                }
                (Builtin::Bytes, []) => {
                    let [owner, elements, length] = self.bytes_of(string[0]);
                    let owner = self.code.retype(owner, Ty::Head);
                    Some((smallvec![owner, elements, length], self.types.slice(Scalar::U8.ty())))
                }
                _ => None,
            };
        }
        let sequence = self.sequence(first)?;
        let Sequence { regs, access, element } = sequence;
        Some(match (builtin, access.container, rest) {
            (Builtin::Length, _, []) => one(self.length_of(sequence), Type::INT),
            (Builtin::Get { wraps }, _, [(index, Type::INT)]) => {
                let place = self.place(sequence, index[0], wraps);
                (self.load(access, place, element), element)
            }
            (Builtin::Set { wraps }, _, [(index, Type::INT), value])
                if first.1.kind() != TypeKind::Slice =>
            {
                let words = self.stored(value, element);
                let place = self.place(sequence, index[0], wraps);
                self.code.effect(Operation::Store(access), &[&place[..], &words].concat());
                first.clone()
            }
            (Builtin::Push, Container::List, [value]) => {
                let words = self.stored(value, element);
                self.fallible(Operation::Reserve(access.storage), regs, &[]);
                self.code.effect(Operation::Push(access.storage), &[regs, &words].concat());
                first.clone()
            }
            (Builtin::Pop { if_empty }, Container::List, index)
                if index
                    .iter()
                    .all(|(at, ty)| *ty == Type::INT && self.code.bits(at[0]) == Some(!0)) =>
            {
                (self.pop(sequence, if_empty), element)
            }
            (Builtin::Concat, Container::List, _) if rest.iter().all(|part| part.1 == first.1) => {
                let lists: Regs = operands.iter().map(|(list, _)| list[0]).collect();
                one(self.make(Helper::Concat(first.1), &lists), first.1)
            }
            (Builtin::SubSlice, Container::Slice, [(start, Type::INT), (end, Type::INT)]) => {
                (self.sub_slice(sequence, start[0], end[0]), first.1)
            }
            (Builtin::ReadLittleEndian(scalar), Container::Slice, [(offset, Type::INT)])
                if access.storage == Storage::BYTES =>
            {
                (self.read_little_endian(regs, offset[0], scalar), scalar.ty())
            }
            _ => return None,
        })
    }

    fn pop(
        &mut self,
        Sequence { regs, access, element }: Sequence<'_>,
        if_empty: &'static str,
    ) -> Regs {
        let length = self.length(regs[0], access);
        let last = self.code.apply_with(Operator::Add, length, -1);
        let place = [regs[0], self.elements(regs[0], access), last];
        self.raising(if_empty).effect(Operation::Check, &[last, length]);
        let words = self.load(access, place, element);
        self.code.effect(Operation::Shorten(access.storage), regs);
        words
    }

    /// Raises unless `0 <= low <= high`, where `high` is not negative.
    fn require_at_most(&mut self, low: Reg, high: Reg) {
        let [low, high] = [low, high].map(|reg| self.code.convert(reg, Scalar::U64));
        let holds = self.code.apply(Operator::Le, &[low, high]);
        self.raising(Fault::OUT_OF_RANGE).guard(holds);
    }

    fn sub_slice(
        &mut self,
        Sequence { regs, access, .. }: Sequence<'_>,
        start: Reg,
        end: Reg,
    ) -> Regs {
        self.require_at_most(end, regs[2]);
        self.require_at_most(start, end);
        let offset = match access.storage.width().ilog2() {
            0 => start,
            shift => self.code.apply_with(Operator::Shl, start, shift.into()),
        };
        let elements = self.code.apply(Operator::Add, &[regs[1], offset]);
        smallvec![regs[0], elements, self.code.apply(Operator::Sub, &[end, start])]
    }

    fn read_little_endian(&mut self, bytes: &[Reg], offset: Reg, scalar: Scalar) -> Regs {
        let last = self.code.apply_with(Operator::Add, offset, scalar.bytes() as i64 - 1);
        for index in [offset, last] {
            self.raising(Fault::OUT_OF_RANGE).effect(Operation::Check, &[index, bytes[2]]);
        }
        let address = self.code.apply(Operator::Add, &[bytes[1], offset]);
        // Word by word, and as integers, so that only the order of their bytes can differ.
        let word_bits = scalar.bits().min(u64::BITS);
        let word = Scalar::with(inlayer_value::scalar::Kind::Unsigned, word_bits).unwrap_or(scalar);
        let access = Access { container: Container::Slice, storage: Storage::Scalar(word) };
        let layout: Layout = self.layout(scalar.ty());
        let read = |(index, &ty): (usize, &Ty)| {
            let place = [bytes[0], address, self.code.int(index as i64)];
            let mut bits = self.load_words(access, place, &[Ty::Scalar(word)])[0];
            if cfg!(target_endian = "big") {
                bits = self.code.apply(Operator::SwapBytes, &[bits]);
            }
            self.code.retype(bits, ty)
        };
        layout.words().iter().enumerate().map(read).collect()
    }
}
