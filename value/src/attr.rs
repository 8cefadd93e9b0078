//! Attributes: the facts about a node that are known without running it.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};

use crate::intern::{Interner, OwnsBytes};
use crate::memory::Memory;
use crate::scalar::{Bits, Kind, Scalar};
use crate::symbol::Symbol;
use crate::types::{Type, Types};

/// The value of an attribute, or of a constant. Floats are compared by their bits.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Attr {
    /// The value of `NoneType`.
    None,
    /// A `bool`.
    Bool(bool),
    /// An integer of any type, if an `i64` holds it.
    Int(i64),
    /// Any other integer. [`Attr::integer`] makes one.
    Wide(WideInt),
    /// A `float`, or an `f32`.
    Float(f64),
    /// A `str`.
    Str(Box<str>),
    /// A list. As a constant, it is a new list at each evaluation.
    List(Box<[Attr]>),
    /// A tuple or a record.
    Tuple(Box<[Attr]>),
    /// A graph of the module, by name.
    Graph(Symbol),
    /// Text that is kept as written. It may be a lossy print, so equal texts are not equal values.
    Opaque(Box<str>),
}

const _: () = assert!(size_of::<Attr>() <= 24);

/// An integer that no `i64` holds. It is kept in halves, since an `i128` would make [`Attr`] larger.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct WideInt {
    high: i64,
    low: u64,
}

impl WideInt {
    /// Its value.
    pub fn get(self) -> i128 {
        i128::from(self.high) << 64 | i128::from(self.low)
    }
}

impl std::fmt::Debug for WideInt {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.get().fmt(f)
    }
}

impl Attr {
    /// How deep lists and tuples may nest in one attribute. This bounds all recursion on them.
    pub const MAX_DEPTH: usize = 32;

    /// An integer of any size.
    #[inline]
    pub fn integer(number: i128) -> Self {
        let wide = WideInt { high: (number >> 64) as i64, low: number as u64 };
        i64::try_from(number).map_or(Self::Wide(wide), Self::Int)
    }

    /// The `scalar` with these bits.
    pub fn from_bits(bits: Bits, scalar: Scalar) -> Self {
        match scalar.kind() {
            Kind::Bool => Self::Bool(bits != 0),
            Kind::Signed | Kind::Unsigned => Self::integer(scalar.integer(bits & scalar.mask())),
            Kind::Float => Self::Float(scalar.float(bits)),
        }
    }

    /// Its bits as a `scalar` of its own kind. An integer must be in range, and a float is rounded.
    #[inline]
    pub fn to_bits(&self, scalar: Scalar) -> Option<Bits> {
        match self {
            Self::Bool(flag) => (scalar == Scalar::Bool).then_some(Bits::from(*flag)),
            Self::Float(number) => scalar.bits_of_float(*number),
            _ => scalar.bits_of_integer(self.as_integer()?),
        }
    }

    /// What a flag or a number is as a value of `ty`: the first of [`Scalar::ALL`] that `ty` has,
    /// and that holds it exactly. An integer is never a float, nor a float an integer.
    pub fn scalar_in(&self, ty: Type, types: &Types) -> Option<(Bits, Scalar)> {
        let held_by = |scalar: Scalar| {
            let bits = self.to_bits(scalar)?;
            let is_rounded = matches!(*self, Self::Float(number) if !number.is_nan() && scalar.float(bits) != number);
            (!is_rounded).then_some((bits, scalar))
        };
        if let Some(only) = Scalar::of(ty) {
            return held_by(only);
        }
        let mut holders = Scalar::ALL.into_iter().filter_map(held_by);
        holders.find(|(_, scalar)| types.is_subtype(scalar.ty(), ty))
    }

    /// As [`scalar_in`](Self::scalar_in), but a float that `ty` cannot hold exactly is rounded.
    pub fn nearest_in(&self, ty: Type, types: &Types) -> Option<(Bits, Scalar)> {
        self.scalar_in(ty, types).or_else(|| {
            let mut rounded =
                Scalar::ALL.into_iter().filter_map(|scalar| Some((self.to_bits(scalar)?, scalar)));
            rounded.find(|(_, scalar)| types.is_subtype(scalar.ty(), ty))
        })
    }

    /// What a flag or a number is where no type is stated: what it is as a value of `Any`.
    pub(crate) fn default_scalar(&self) -> Option<(Bits, Scalar)> {
        Scalar::ALL.into_iter().find_map(|scalar| Some((self.to_bits(scalar)?, scalar)))
    }

    /// Whether any part of it is kept as written.
    pub fn has_opaque(&self) -> bool {
        self.any(&|part| matches!(part, Self::Opaque(_)))
    }

    /// The string, if this is one.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) = self { Some(text) } else { None }
    }

    /// The integer, if this is one of any size.
    #[inline]
    pub fn as_integer(&self) -> Option<i128> {
        match self {
            Self::Int(number) => Some((*number).into()),
            Self::Wide(number) => Some(number.get()),
            _ => None,
        }
    }

    /// The integer, if this is one that an `i64` holds.
    pub fn as_int(&self) -> Option<i64> {
        if let Self::Int(number) = self { Some(*number) } else { None }
    }

    /// The elements of a list or tuple; none for anything else.
    pub fn elements(&self) -> &[Attr] {
        if let Self::List(elements) | Self::Tuple(elements) = self { elements } else { &[] }
    }

    /// Whether this, or anything nested in it, passes `test`.
    pub fn any(&self, test: &impl Fn(&Attr) -> bool) -> bool {
        test(self) || self.elements().iter().any(|element| element.any(test))
    }

    pub fn nests_within(&self, depth: usize) -> bool {
        self.elements().iter().all(|element| depth > 0 && element.nests_within(depth - 1))
    }

    fn identity(&self) -> (std::mem::Discriminant<Self>, Bits, &str, &[Attr]) {
        let (bits, text) = match self {
            Self::Bool(flag) => (Bits::from(*flag), ""),
            Self::Int(number) => (number.cast_unsigned().into(), ""),
            Self::Wide(number) => (number.get().cast_unsigned(), ""),
            Self::Float(number) => (number.to_bits().into(), ""),
            Self::Graph(name) => (name.index() as Bits, ""),
            Self::Str(text) | Self::Opaque(text) => (0, &**text),
            Self::None | Self::List(_) | Self::Tuple(_) => (0, ""),
        };
        (std::mem::discriminant(self), bits, text, self.elements())
    }

    fn owned_bytes(&self) -> usize {
        let (_, _, text, elements) = self.identity();
        text.len() + size_of_val(elements) + elements.iter().map(Self::owned_bytes).sum::<usize>()
    }
}

impl PartialEq for Attr {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Attr {}

impl Hash for Attr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl From<bool> for Attr {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

// With one integer type, a literal without a suffix is an `i64`.
impl From<i64> for Attr {
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
}

impl From<f64> for Attr {
    fn from(number: f64) -> Self {
        Self::Float(number)
    }
}

impl From<&str> for Attr {
    fn from(text: &str) -> Self {
        Self::Str(text.into())
    }
}

/// An attribute with its name.
pub type NamedAttr = (Cow<'static, str>, Attr);

/// The attribute called `name`.
#[inline]
pub fn find_attr<'a>(attrs: &'a [NamedAttr], name: &str) -> Option<&'a Attr> {
    attrs.iter().find(|(key, _)| key == name).map(|(_, attr)| attr)
}

/// An interned list of attributes. Nodes share it, so equal lists are equal ids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attrs(u32);

impl Attrs {
    /// No attributes, in every module.
    pub const NONE: Self = Self(0);
}

#[allow(missing_debug_implementations, reason = "it is no part of the API")]
#[derive(Clone, Default)]
pub struct AttrTable(Interner<Box<[NamedAttr]>>);

impl AttrTable {
    pub fn intern(&self, attrs: &[NamedAttr]) -> Attrs {
        if attrs.is_empty() {
            return Attrs::NONE;
        }
        Attrs(self.0.intern(attrs, |entry, key| **entry == **key, |key, _| key.into()) + 1)
    }

    #[inline]
    pub fn get(&self, attrs: Attrs) -> &[NamedAttr] {
        attrs.0.checked_sub(1).and_then(|id| self.0.get(id)).map_or(&[], |entry| entry)
    }

    /// Whether the table has given out this id.
    #[inline]
    pub fn contains(&self, attrs: Attrs) -> bool {
        attrs.0.checked_sub(1).is_none_or(|id| self.0.get(id).is_some())
    }

    pub fn committed_memory(&self) -> Memory {
        self.0.committed_memory()
    }
}

impl OwnsBytes for Box<[NamedAttr]> {
    fn owned_bytes(&self) -> usize {
        let key_bytes = |key: &Cow<'_, str>| if let Cow::Owned(key) = key { key.len() } else { 0 };
        size_of_val(&**self)
            + self.iter().map(|(key, attr)| key_bytes(key) + attr.owned_bytes()).sum::<usize>()
    }
}
