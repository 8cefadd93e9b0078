//! The safe view of run-time values that an op's Rust code has.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use super::{Bits, Elements, FromDatum, IntoDatum, Primitive, Scalar, Scalars};
use crate::attr::NamedAttr;
use crate::types::{Type, Types};

/// Why a run stopped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The program, or an op of it, raised.
    #[error("{0}")]
    Raised(String),
    /// An op's Rust code panicked.
    #[error("a host function panicked: {0}")]
    Panicked(String),
    /// An op takes state of this Rust type, and the run was given none.
    #[error("the run was given no state of type `{0}`")]
    NoState(&'static str),
    /// The fuel is spent.
    #[error("the fuel is spent")]
    Fuel,
    /// Calls nest too deep.
    #[error("the limit on the depth of calls is exceeded")]
    Depth,
    /// The heap would grow too large.
    #[error("the heap limit is exceeded")]
    Memory,
    /// Another thread cancelled the run.
    #[error("the run was cancelled")]
    Cancelled,
    /// A function could not be compiled at its first call. A later call tries again.
    #[error("{0}")]
    Compile(String),
}

/// A value, or why the run stops.
pub type Outcome<T> = Result<T, Fault>;

impl Fault {
    /// The message of an integer division by zero.
    pub const DIVISION_BY_ZERO: &str = "division by 0";
    /// The message of a bad range of a string.
    pub const BAD_SUBSTRING: &str = "the range is outside the string, or splits a character";
    /// The message of a bad index.
    pub const OUT_OF_RANGE: &str = "list index out of range";

    /// The program raises with `message`.
    #[cold]
    pub fn raised(message: impl ToString) -> Self {
        Self::Raised(message.to_string())
    }

    /// A value is not the `expected` one.
    #[cold]
    pub fn mismatch(expected: impl std::fmt::Display) -> Self {
        Self::Raised(format!("expected {expected}, but the value has another type"))
    }

    /// Rust code has panicked with this `payload`.
    #[cold]
    pub fn panicked(payload: &(dyn Any + Send)) -> Self {
        let literal = payload.downcast_ref::<&str>().copied();
        let message = literal.or_else(|| payload.downcast_ref::<String>().map(String::as_str));
        Self::Panicked(message.unwrap_or("no message").into())
    }

    /// Whether it depends on a limit or on timing, so that another pipeline might not have met it.
    pub fn is_limit(&self) -> bool {
        !matches!(self, Self::Raised(_) | Self::Panicked(_) | Self::NoState(_))
    }
}

/// A handle of something on the heap, good until the op returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Object(pub usize);

/// What an [`Object`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum ObjectKind {
    /// A string.
    Str,
    /// A list.
    List,
    /// A slice, writable or not.
    Slice,
    /// A tuple or record.
    Tuple,
    /// A function, with any values that it has captured.
    Function,
    /// A value of the host's.
    Host,
}

/// A value of the host's, which a program can only pass along.
pub type HostValue = Arc<dyn Any + Send + Sync>;

macro_rules! define_datum {
    ($($variant:ident $constant:ident $rust:ident $name:literal $kind:ident $to:tt;)*) => {
        /// A run-time value of any type.
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[allow(missing_docs, reason = "each is a value of the type of its name")]
        pub enum Datum {
            None,
            $($variant($rust),)*
            Object(Object),
        }

        impl Datum {
            /// The `scalar` with these bits.
            #[inline]
            pub fn from_bits(bits: Bits, scalar: Scalar) -> Self {
                match scalar {
                    $(Scalar::$variant => Self::$variant(Primitive::with_bits(bits)),)*
                }
            }

            /// Its bits and type, if it is a scalar.
            #[inline]
            pub fn to_bits(self) -> Option<(Bits, Scalar)> {
                match self {
                    $(Self::$variant(value) => Some((value.into_bits(), Scalar::$variant)),)*
                    Self::None | Self::Object(_) => None,
                }
            }
        }
    };
}

crate::with_scalars!(define_datum);

impl Datum {
    /// The object that it must be.
    #[inline]
    pub fn object(self) -> Outcome<Object> {
        if let Self::Object(object) = self {
            Ok(object)
        } else {
            Err(Fault::mismatch("a string, list or tuple"))
        }
    }
}

/// The objects of a run. Every method checks its handles, indices and types.
pub trait Heap {
    /// The module's types.
    fn types(&self) -> &Types;

    /// Fails if `bytes` more would pass the limit. Ask before building something large in Rust.
    fn check_room(&self, bytes: usize) -> Outcome<()>;

    /// Counts `bytes` that Rust is about to allocate against the limit, until the op returns.
    fn charge(&mut self, bytes: usize) -> Outcome<()>;

    /// What `object` is, and its type. That of a tuple is not recorded, and reads as `Any`.
    fn describe(&self, object: Object) -> Outcome<(ObjectKind, Type)>;

    /// Whether two handles are of one object.
    fn is_same(&self, a: Object, b: Object) -> bool;

    /// The elements of a list, slice or tuple, or the bytes of a string.
    fn length(&self, object: Object) -> Outcome<usize>;

    /// An element of a list, slice or tuple.
    fn get(&mut self, object: Object, index: usize) -> Outcome<Datum>;

    /// Replaces an element of a list or writable slice.
    fn set(&mut self, list: Object, index: usize, element: Datum) -> Outcome<()>;

    /// Puts `element` into a list, before `index`.
    fn insert(&mut self, list: Object, index: usize, element: Datum) -> Outcome<()>;

    /// Appends to `list` a range of the elements of `source`, which may be the list itself.
    fn extend(&mut self, list: Object, source: Object, range: Range<usize>) -> Outcome<()>;

    /// Removes a range of a list's elements.
    fn remove(&mut self, list: Object, range: Range<usize>) -> Outcome<()>;

    /// The text of a string.
    fn text(&self, object: Object) -> Outcome<&str>;

    /// The elements of a list or slice of scalars, where they lie.
    fn borrow_scalars(&self, _sequence: Object) -> Outcome<Scalars<'_>> {
        Err(Fault::mismatch("a slice"))
    }

    /// The host's value in `object`.
    fn host(&self, object: Object) -> Outcome<HostValue>;

    /// An empty list of the list type `ty`.
    fn new_list(&mut self, ty: Type, capacity: usize) -> Outcome<Object>;

    /// A string.
    fn new_str(&mut self, text: &str) -> Outcome<Object>;

    /// A string of these bytes of `string`, which must not split a character.
    fn substring(&mut self, string: Object, bytes: Range<usize>) -> Outcome<Object>;

    /// A tuple.
    fn new_tuple(&mut self, elements: &[Datum]) -> Outcome<Object>;

    /// A value of the named type `ty`.
    fn new_host(&mut self, ty: Type, value: HostValue) -> Outcome<Object>;

    /// A list of these scalars. An engine takes the vector over without a copy.
    fn list_of(&mut self, elements: Elements) -> Outcome<Object> {
        let list = self.new_list(self.types().list(elements.scalar().ty()), elements.len())?;
        elements
            .iter()
            .enumerate()
            .try_for_each(|(index, element)| self.insert(list, index, element))
            .map(|()| list)
    }

    /// The elements of a list of `scalar`s. An engine gives up a run's result without a copy.
    fn scalars_of(&mut self, list: Object, scalar: Scalar) -> Outcome<Elements> {
        copy_scalars(self, list, scalar)
    }
}

/// What [`Heap::scalars_of`] does, one element at a time.
pub fn copy_scalars(
    heap: &mut (impl Heap + ?Sized),
    list: Object,
    scalar: Scalar,
) -> Outcome<Elements> {
    let length = heap.length(list)?;
    heap.charge(length.saturating_mul(scalar.bytes()))?;
    let mut elements = Elements::with_capacity(scalar, length).ok_or(Fault::Memory)?;
    for index in 0..length {
        elements
            .push(heap.get(list, index)?)
            .ok_or_else(|| Fault::mismatch(format_args!("{:?}", scalar.ty())))?;
    }
    Ok(elements)
}

/// One evaluation of an op.
#[non_exhaustive]
pub struct Invocation<'a> {
    /// Where objects live.
    pub heap: &'a mut dyn Heap,
    /// The operands.
    pub args: &'a [Datum],
    /// The node's attributes.
    pub attrs: &'a [NamedAttr],
    /// The types of the node's results, by the op's own rule.
    pub results: &'a [Type],
    /// The state that the host gave for this run.
    pub state: Option<&'a mut dyn Any>,
}

impl<'a> Invocation<'a> {
    /// An evaluation without state.
    pub fn new(
        heap: &'a mut dyn Heap,
        args: &'a [Datum],
        attrs: &'a [NamedAttr],
        results: &'a [Type],
    ) -> Self {
        Self { heap, args, attrs, results, state: None }
    }

    /// The operand with this index.
    #[inline]
    pub fn datum(&self, index: usize) -> Outcome<Datum> {
        self.args.get(index).copied().ok_or_else(|| Fault::raised("an operand is missing"))
    }

    /// The operand with this index, as a Rust value.
    #[inline]
    pub fn arg<T: FromDatum>(&mut self, index: usize) -> Outcome<T> {
        T::from_datum(self.datum(index)?, self.heap)
    }

    /// The operand with this index, and its length.
    #[inline]
    pub fn sequence(&self, index: usize) -> Outcome<(Object, usize)> {
        let object = self.datum(index)?.object()?;
        Ok((object, self.heap.length(object)?))
    }

    /// The string that is the operand with this index, without a copy.
    pub fn text(&self, index: usize) -> Outcome<&str> {
        self.heap.text(self.datum(index)?.object()?)
    }

    /// `value`, as a result.
    #[inline]
    pub fn give(&mut self, value: impl IntoDatum) -> Outcome<Datum> {
        value.into_datum(self.heap)
    }

    /// An empty list of the type of the result.
    pub fn new_list(&mut self, capacity: usize) -> Outcome<Object> {
        self.heap.new_list(self.results.first().copied().unwrap_or(Type::ANY), capacity)
    }

    /// What an op that changes its first operand gives: that operand, if it has a result.
    pub fn changed(&self) -> Outcome<Datum> {
        if self.results.is_empty() { Ok(Datum::None) } else { self.datum(0) }
    }
}

impl std::fmt::Debug for Invocation<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Invocation")
            .field("args", &self.args)
            .field("attrs", &self.attrs)
            .field("results", &self.results)
            .finish_non_exhaustive()
    }
}
