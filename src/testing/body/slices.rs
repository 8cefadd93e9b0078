//! Random slices: of buffers, of strings, and of each other.

use inlayer_ir::eval::{Datum, Elements, Scalar};
use inlayer_ir::{Buffer, Built, Type, Value};

use super::Body;

impl Body<'_, '_, '_> {
    pub(super) fn new_slice(&mut self, element: Type) -> Built<Value> {
        if element == Type::U8 && self.choices.one_in(2) {
            // The joined string has no other owner than its bytes.
            let parts = [self.value(Type::STR)?, self.b.str("enough bytes for an i128")?];
            let text = self.b.op("str::concat", &parts)?;
            return self.b.op("str::bytes", &[text]);
        }
        let elements = Scalar::of(element).and_then(|scalar| self.elements(scalar));
        let elements =
            elements.ok_or_else(|| self.b.error("the generator makes only slices of scalars"))?;
        self.b.buffer(&Buffer::from(elements))
    }

    fn elements(&mut self, scalar: Scalar) -> Option<Elements> {
        let length = self.choices.pick(&[20, 8, 20, 4]);
        let mut elements = Elements::with_capacity(scalar, length)?;
        for _ in 0..length {
            elements.push(Datum::from_bits(self.choices.bits(scalar), scalar))?;
        }
        Some(elements)
    }

    pub(super) fn slice_op(&mut self) -> Built<()> {
        let ty = self.choices.pick(&self.palette.slices);
        let slice = self.value(ty)?;
        let position = self.small(4)?;
        match self.choices.below(8) {
            0 => self.apply_to("slice::len", &[slice]),
            1 => self.apply_to("slice::to_list", &[slice]),
            2 => self.apply_to("slice::get", &[slice, position]),
            3..=5 if ty == self.b.types().slice(Type::U8) => self.read(slice, position),
            _ => {
                let length = self.b.op("slice::len", &[slice])?;
                let end = self.b.sub(length, self.choices.pick(&[0, 1, 0, 2, 0, 1, 3, -1]))?;
                self.apply_to("slice::range", &[slice, position, end])
            }
        }
    }

    fn read(&mut self, bytes: Value, offset: Value) -> Built<()> {
        let wide: Vec<Scalar> =
            Scalar::ALL.into_iter().filter(|scalar| scalar.bytes() > 1).collect();
        let op = format!("slice::read_{}", self.choices.pick(&wide).name());
        let number = self.b.op(op.as_str(), &[bytes, offset])?;
        let number = self.without_nan(number)?;
        self.keep(&[number])
    }
}
