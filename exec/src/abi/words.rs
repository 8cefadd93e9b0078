//! Values as words.

use std::fmt;

use inlayer_value::scalar::Scalar;
use inlayer_value::{Type, TypeKind};

/// What one word holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Ty {
    /// A scalar of at most 64 bits, padded with zeros.
    Scalar(Scalar),
    /// The address of an object, which has a count of its users.
    Object,
    /// The first word of a [`Pair`]: an object, or a tag.
    Head,
}

impl Ty {
    pub(crate) const BOOL: Self = Self::Scalar(Scalar::Bool);
    /// Also lengths, addresses of elements, and the bits of a pair.
    pub(crate) const INT: Self = Self::Scalar(Scalar::Int);

    pub(crate) fn is_counted(self) -> bool {
        !matches!(self, Self::Scalar(_))
    }

    /// What arithmetic and the processor take it for.
    pub(crate) fn scalar(self) -> Scalar {
        if let Self::Scalar(scalar) = self { scalar } else { Scalar::Int }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Scalar(scalar) => scalar.name(),
            Self::Object => "object",
            Self::Head => "head",
        })
    }
}

/// The words that a function takes and gives.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Signature {
    pub(crate) params: Vec<Ty>,
    pub(crate) results: Vec<Ty>,
}

/// The tag that stands for the owner of a slice that the host has lent for writing.
pub(crate) const WRITABLE: u64 = Scalar::ALL.len() as u64 + 1;
/// Heads below this are tags, and the others addresses.
pub(crate) const FIRST_ADDRESS: u64 = WRITABLE + 1;

/// A value of any type: an object's address and 0, or a scalar's tag and bits. `None` is all zeros.
/// A scalar that is wider than a word is an object here.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Pair {
    pub(crate) head: u64,
    pub(crate) bits: u64,
}

impl Pair {
    pub(crate) const fn tag(scalar: Scalar) -> u64 {
        scalar as u64 + 1
    }

    /// Whether every value of the plain type `ty` is only a tag and bits.
    pub(crate) fn is_immediate(ty: Type) -> bool {
        ty == Type::NONE || Scalar::of(ty).is_some_and(|scalar| scalar.bits() <= u64::BITS)
    }

    #[inline]
    pub(crate) fn scalar(self) -> Option<Scalar> {
        Scalar::ALL.get(usize::try_from(self.head).ok()?.wrapping_sub(1)).copied()
    }
}

/// How an object keeps its elements. Scalars have their own width, as in a Rust slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Storage {
    Scalar(Scalar),
    Object,
    Pair,
}

impl Storage {
    pub(crate) const BYTES: Self = Self::Scalar(Scalar::U8);
    pub(crate) const COUNT: usize = Scalar::ALL.len() + 2;

    /// That of elements of the plain type `ty`.
    pub(crate) fn of(ty: Type) -> Self {
        use TypeKind::*;
        match Scalar::of(ty) {
            Some(scalar) => Self::Scalar(scalar),
            None if ty == Type::STR || ty == Type::FUNCTION => Self::Object,
            None if matches!(ty.kind(), List | Slice | SliceMut | Tuple | Function) => Self::Object,
            None => Self::Pair,
        }
    }

    /// A number below [`COUNT`](Self::COUNT) that no other has.
    pub(crate) fn index(self) -> usize {
        match self {
            Self::Object => 0,
            Self::Pair => 1,
            Self::Scalar(scalar) => 2 + scalar as usize,
        }
    }

    #[inline]
    pub(crate) fn width(self) -> usize {
        match self {
            Self::Scalar(scalar) => scalar.bytes(),
            Self::Object => size_of::<u64>(),
            Self::Pair => size_of::<Pair>(),
        }
    }

    /// How many words hold one element.
    #[inline]
    pub(crate) fn words(self) -> usize {
        self.width().div_ceil(size_of::<u64>())
    }

    #[inline]
    pub(crate) fn is_counted(self) -> bool {
        !matches!(self, Self::Scalar(_))
    }
}

impl fmt::Display for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Scalar(scalar) => scalar.name(),
            Self::Object => "object",
            Self::Pair => "pair",
        })
    }
}
