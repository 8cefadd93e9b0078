//! Attributes: the facts about a node that are known without running it.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};

use crate::eval::Scalar;
use crate::intern::{Interner, OwnsBytes};
use crate::memory::Memory;
use crate::symbol::Symbol;

/// The value of an attribute, or of a constant. Floats are compared by their bits.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Attr {
    /// The value of `NoneType`.
    None,
    /// A `bool`.
    Bool(bool),
    /// An `int`, or an `i32`.
    Int(i64),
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

impl Attr {
    /// How deep lists and tuples may nest in one attribute. This bounds all recursion on them.
    pub const MAX_DEPTH: usize = 32;

    /// The `scalar` with these bits.
    pub fn from_bits(bits: u64, scalar: Scalar) -> Self {
        match scalar {
            Scalar::Bool => Self::Bool(bits != 0),
            Scalar::Int => Self::Int(bits as i64),
            Scalar::I32 => Self::Int((bits as i32).into()),
            Scalar::Float => Self::Float(f64::from_bits(bits)),
            Scalar::F32 => Self::Float(f32::from_bits(bits as u32).into()),
        }
    }

    /// Its bits as a `scalar`, if it is a number or a flag.
    #[inline]
    pub fn to_bits(&self, scalar: Scalar) -> Option<u64> {
        match (self, scalar) {
            (Self::Bool(flag), _) => Some((*flag).into()),
            (Self::Int(number), Scalar::I32) => Some((*number as u32).into()),
            (Self::Int(number), _) => Some(*number as u64),
            (Self::Float(number), Scalar::F32) => Some((*number as f32).to_bits().into()),
            (Self::Float(number), _) => Some(number.to_bits()),
            _ => None,
        }
    }

    /// Whether any part of it is kept as written.
    pub fn has_opaque(&self) -> bool {
        self.any(&|part| matches!(part, Self::Opaque(_)))
    }

    /// The string, if this is one.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) = self { Some(text) } else { None }
    }

    /// The integer, if this is one.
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

    fn identity(&self) -> (std::mem::Discriminant<Self>, u64, &str, &[Attr]) {
        let (bits, text) = match self {
            Self::Bool(flag) => (u64::from(*flag), ""),
            Self::Int(number) => (*number as u64, ""),
            Self::Float(number) => (number.to_bits(), ""),
            Self::Graph(name) => (name.index() as u64, ""),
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
