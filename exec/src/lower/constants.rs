//! The words of constants.

use inlayer_ir::eval::{Bits, Data, Scalar};
use inlayer_ir::{Attr, Buffer, Type};
use smallvec::smallvec;

use super::layout::Layout;
use super::{Form, Lowering, Words};
use crate::abi::{Helper, Literal, Ty};
use crate::lir::Regs;

impl<'m> Lowering<'m> {
    pub(super) fn scalar_constant(&mut self, bits: Bits, scalar: Scalar) -> Regs {
        let layout = self.layout(scalar.ty());
        let word =
            |(index, &ty): (usize, &Ty)| self.code.constant((bits >> (64 * index)) as u64, ty);
        layout.words().iter().enumerate().map(word).collect()
    }

    pub(super) fn constant(&mut self, attr: &'m Attr, ty: Type) -> Regs {
        self.unchanging(attr, ty).unwrap_or_else(|| {
            let data = Data::from_attr(attr).expect("the survey refuses constants that are text");
            let pair = self.help(Helper::Constant(data, ty), &[], &Layout::PAIR);
            self.trust([pair[0], pair[1]], ty)
        })
    }

    /// The words of a constant that need not be made afresh each time.
    fn unchanging(&mut self, attr: &'m Attr, ty: Type) -> Option<Regs> {
        let (regs, own) = match attr {
            Attr::None => (Regs::new(), Type::NONE),
            Attr::Str(text) => {
                let known = self.strings.get(&**text).copied();
                let reg =
                    known.unwrap_or_else(|| self.literal(Literal::Str(text.clone()), Ty::Object));
                self.strings.insert(text, reg);
                (smallvec![reg], Type::STR)
            }
            Attr::Tuple(elements) if self.layout(ty).form == Form::Flat => {
                let mut regs = Regs::new();
                for (element, &field) in elements.iter().zip(self.types.args(ty)) {
                    regs.extend(self.unchanging(element, field)?);
                }
                (regs, ty)
            }
            _ => {
                let (bits, scalar) = attr.scalar_in(ty, self.types)?;
                (self.scalar_constant(bits, scalar), scalar.ty())
            }
        };
        Some(self.convert(&regs, own, ty))
    }

    pub(super) fn buffer(&mut self, buffer: &Buffer) -> Words {
        let (literal, ty) = (Literal::Buffer(buffer.clone()), buffer.ty(self.types));
        if ty == Type::STR {
            return (smallvec![self.literal(literal, Ty::Object)], ty);
        }
        let (owner, elements) = (self.code.constant(0, Ty::Head), self.literal(literal, Ty::INT));
        (smallvec![owner, elements, self.code.int(buffer.len() as i64)], ty)
    }

    /// Words that are safe to pass along, and to read as far as the types allow.
    pub(super) fn uninitialized(&mut self, ty: Type) -> Regs {
        let layout = self.layout(ty);
        match layout.form {
            Form::Object => smallvec![self.literal(Literal::Uninitialized, Ty::Object)],
            Form::Flat => {
                self.types.args(ty).iter().flat_map(|&field| self.uninitialized(field)).collect()
            }
            _ => layout.words().iter().map(|&word| self.code.constant(0, word)).collect(),
        }
    }
}
