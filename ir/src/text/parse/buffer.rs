//! Reading `buffer 0 : float = [1., 2.]`, and `buffer 1 : str = "text"`.

use super::Reader;
use crate::attr::Attr;
use crate::buffer::Buffer;
use crate::eval::{Datum, Elements, Scalar};
use crate::syntax::{Parsed, literal, string};
use crate::types::Type;

impl Reader<'_> {
    pub(super) fn read_buffer(&mut self) -> Parsed<()> {
        self.cursor.skip_blanks();
        let before = self.cursor;
        let number = i64::from(
            self.cursor
                .word()
                .parse::<u32>()
                .map_err(|_| before.expected("the buffer's number"))?,
        );
        if self.module.context.buffers.by_number.contains_key(&number) {
            return Err(self
                .cursor
                .error(before.offset, format_args!("buffer {number} is already defined")));
        }
        self.cursor.expect(":")?;
        self.cursor.skip_blanks();
        let (at_type, ty) = (self.cursor, Type::singleton_named(self.cursor.word()));
        let buffer = match ty.map(|ty| (ty, Scalar::of(ty))) {
            Some((Type::STR, _)) => {
                self.cursor.expect("=").and_then(|()| string::read(&mut self.cursor))?.into()
            }
            Some((_, Some(scalar))) => {
                self.cursor.expect("=").and_then(|()| self.read_elements(scalar))?
            }
            _ => return Err(at_type.expected("a scalar type or `str`")),
        };
        let context = &mut self.module.context;
        let registration = context
            .registry()
            .buffers()
            .register(&buffer)
            .map_err(|error| before.error(before.offset, error))?;
        context.buffers.insert(number, registration);
        Ok(())
    }

    fn read_elements(&mut self, scalar: Scalar) -> Parsed<Buffer> {
        self.cursor.expect("[")?;
        let mut elements =
            Elements::with_capacity(scalar, 0).ok_or_else(|| self.cursor.expected("memory"))?;
        let mut continues = !self.cursor.eat("]");
        while continues {
            self.cursor.skip_blanks();
            let (before, mut attr) =
                (self.cursor, literal::read_literal(&mut self.cursor, 0)?.unwrap_or(Attr::None));
            literal::conform(&mut attr, scalar.ty(), &self.module.context.types);
            let element = attr.to_bits(scalar).map(|bits| Datum::from_bits(bits, scalar));
            element.and_then(|element| elements.push(element)).ok_or_else(|| {
                before.expected(format_args!("an element of type {:?}", scalar.ty()))
            })?;
            continues = self.cursor.list_continues("]")?;
        }
        elements.shrink_to_fit();
        Ok(elements.into())
    }
}
