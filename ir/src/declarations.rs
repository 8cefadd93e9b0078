//! The signatures that a module's functions were declared with.
//!
//! Declaring binds nothing yet, since a front end may drop a function that failed to build and try
//! again with other types. A signature binds once a finished function has it or calls by it.

use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::FxHashMap;

use crate::memory::Memory;
use crate::symbol::Symbol;
use crate::types::Type;

/// A function's name and signature, in one module and its later clones. It can be called before it
/// is defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    pub(crate) name: Symbol,
    pub(crate) ty: Type,
    /// A number that only the declarations of this name in this module have.
    serial: u64,
}

impl Function {
    /// Its name.
    pub fn name(self) -> Symbol {
        self.name
    }

    /// Its type as a value.
    pub fn ty(self) -> Type {
        self.ty
    }

    /// A function that no one can call, such as the expansion of an op.
    pub(crate) fn undeclared(name: Symbol, ty: Type) -> Self {
        Self { name, ty, serial: 0 }
    }
}

#[derive(Clone, Copy)]
struct Declaration {
    first: Function,
    /// The signature that the builder defined it with.
    defined_as: Option<Type>,
    is_contested: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Declarations(FxHashMap<Symbol, Declaration>);

impl Declarations {
    /// Unless the name `is_new` to the module, text or a link may have brought calls of it.
    pub(crate) fn declare(&mut self, name: Symbol, ty: Type, is_new: bool) -> Function {
        static SERIALS: AtomicU64 = AtomicU64::new(1);
        let declaration = self.0.entry(name).or_insert_with(|| Declaration {
            first: Function { name, ty, serial: SERIALS.fetch_add(1, Ordering::Relaxed) },
            defined_as: None,
            is_contested: !is_new,
        });
        declaration.is_contested |= declaration.first.ty != ty;
        Function { ty, ..declaration.first }
    }

    pub(crate) fn owns(&self, function: Function) -> bool {
        self.0.get(&function.name).is_some_and(|known| known.first.serial == function.serial)
    }

    /// Whether some node may refer to `name` with another signature than its first declaration's.
    pub(crate) fn is_contested(&self, name: Symbol) -> bool {
        self.0.get(&name).is_some_and(|known| known.is_contested)
    }

    pub(crate) fn defined_as(&self, name: Symbol) -> Option<Type> {
        self.0.get(&name)?.defined_as
    }

    pub(crate) fn note_definition(&mut self, function: Function) {
        self.0.entry(function.name).and_modify(|known| known.defined_as = Some(function.ty));
    }

    /// Notes that a link brings a graph called `name`, or a call of it.
    pub(crate) fn note_import(&mut self, name: Symbol, is_definition: bool) {
        self.0.entry(name).and_modify(|known| {
            known.is_contested = true;
            known.defined_as.take_if(|_| is_definition);
        });
    }

    pub(crate) fn committed_memory(&self) -> Memory {
        Memory::of_map(&self.0)
    }
}
