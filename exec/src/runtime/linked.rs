//! A function's tables, once its literals have addresses.

use inlayer_value::eval::Elements;
use inlayer_value::{Memory, Type};

use super::object::{ConstantObject, Kind, Object};
use super::{Functions, Ref, Slot};
use crate::abi::{Literal, Storage, Tables};

/// Code has the addresses of these tables' entries, so nothing here moves while it lives.
pub(crate) struct Linked {
    pub(crate) tables: Tables,
    /// That of each literal.
    pub(crate) addresses: Box<[u64]>,
    objects: Vec<ConstantObject>,
}

impl Linked {
    pub(crate) fn new(tables: Tables, functions: &dyn Functions) -> Box<Self> {
        let is_object =
            |literal: &&Literal| !matches!(literal, Literal::Slot(_) | Literal::Uninitialized);
        let mut objects = Vec::with_capacity(tables.literals.iter().filter(is_object).count());
        let mut add = |object| Ref(&raw mut objects.push_mut(ConstantObject(object)).0).word();
        let string = |text: &str| Object {
            len: text.len(),
            data: text.as_ptr().cast_mut(),
            ..Object::constant(Kind::Str, Type::STR, Storage::BYTES)
        };
        let slot = |callable| -> *const Slot { functions.slot(callable) };
        let address = |literal: &Literal| match literal {
            Literal::Str(text) => add(string(text)),
            Literal::Buffer(buffer) => match buffer.elements().map(Elements::as_ptr) {
                Some(first) => first.expose_provenance() as u64,
                None => add(string(buffer.as_str().unwrap_or_default())),
            },
            &Literal::Function(callable, ty) => add(Object {
                link: slot(callable).cast(),
                ..Object::constant(Kind::Function, ty, Storage::Pair)
            }),
            &Literal::Slot(callable) => slot(callable).expose_provenance() as u64,
            Literal::Uninitialized => Ref::uninitialized().word(),
        };
        let addresses = tables.literals.iter().map(address).collect();
        Box::new(Self { tables, addresses, objects })
    }

    pub(crate) fn committed_memory(&self) -> Memory {
        Memory::exactly(size_of::<Self>() + size_of_val(&*self.addresses))
            + self.tables.committed_memory()
            + Memory::of_vec(&self.objects)
    }
}
