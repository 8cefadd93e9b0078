//! Types: four bytes, `Copy`, and compared as integers.
//!
//! A singleton is a `const`. A compound type is an index into a [`Types`] table, which outlives
//! every use of it, so nothing is counted.

mod display;
mod ids;
mod singletons;
mod subtype;
mod table;
mod vocabulary;

pub use table::Types;
pub use table::{Parts, Style};
pub use vocabulary::Vocabulary;
pub use vocabulary::{AnnotationRule, Contents, SubtypeRule};

/// A type. A compound one serves in the [`Types`] that made it, in later clones of that, and, if
/// that is a registry's, in its modules. Anywhere else it is refused.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(u32);

const _: () = assert!(size_of::<Type>() == 4);

/// What sort of type a [`Type`] is. It is read from the tag, without a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TypeKind {
    /// One of the `const`s of [`Type`].
    Singleton,
    /// `T[]`: mutable, with identity.
    List,
    /// `(A, B)`, or with field names `NamedTuple(a : A, b : B)`.
    Tuple,
    /// `T?`.
    Optional,
    /// `Union(A, B)`.
    Union,
    /// `Function(A, B -> R)`.
    Function,
    /// `Slice(T)`: a read-only view of fixed length.
    Slice,
    /// `SliceMut(T)`: a writable view of fixed length.
    SliceMut,
    /// A dialect's own type, with or without parameters.
    Named,
    /// Another spelling of a type, such as `Float(2, 3)` for `Tensor`. See [`Types::plain`].
    Alias,
    /// A variable in a schema, such as the `t` of `t[]`.
    Variable,
}

impl Type {
    /// Stands for a type that was to be made from another table's.
    pub(crate) const FOREIGN: Self = Self(Self::ID_MASK);
    /// Stands for a type that was to get a name that is taken.
    #[doc(hidden)]
    pub const MISNAMED: Self = Self(Self::ID_MASK - 1);

    const TAG_SHIFT: u32 = ids::ID_BITS;
    const ID_MASK: u32 = (1 << Self::TAG_SHIFT) - 1;

    fn compound(kind: TypeKind, id: u32) -> Self {
        Self((kind as u32) << Self::TAG_SHIFT | id)
    }

    #[inline]
    fn home(self) -> ids::Home {
        ids::Home::of(self.0 & Self::ID_MASK)
    }

    /// What sort of type this is.
    #[inline]
    pub fn kind(self) -> TypeKind {
        use TypeKind::*;
        const KINDS: [TypeKind; 11] = [
            Singleton, List, Tuple, Optional, Union, Function, Slice, SliceMut, Named, Alias,
            Variable,
        ];
        KINDS[(self.0 >> Self::TAG_SHIFT) as usize]
    }

    /// The type whose [`bits`](Self::bits) these are.
    #[inline]
    #[doc(hidden)]
    pub fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    #[inline]
    #[doc(hidden)]
    pub fn bits(self) -> u32 {
        self.0
    }
}

impl std::fmt::Debug for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.singleton_name() {
            Some(name) => f.write_str(name),
            None => write!(f, "{:?}#{}", self.kind(), self.0 & Self::ID_MASK),
        }
    }
}
