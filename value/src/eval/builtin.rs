//! The operations on aggregates that the optimiser and the engines see through.

use super::{Bits, Datum, Fault, Invocation, ObjectKind, Outcome, Scalar};
use crate::attr::{Attr, NamedAttr, find_attr};

/// An operation that passes recognise under any op's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Builtin {
    /// A tuple of the operands.
    TupleNew,
    /// The element that the attribute `index` names, or else the second operand, from either end.
    TupleGet,
    /// All elements of a tuple.
    TupleUnpack,
    /// A list of the operands.
    ListNew,
    /// All elements of a list, which must be as many as the results.
    ListUnpack,
    /// A new list of the elements of all operands, which are lists of one type.
    Concat,
    /// Two strings as one. An engine appends in place to a first that nothing else has.
    Append,
    /// The length of a list or slice, or of a string in bytes.
    Length,
    /// `(sequence, index)`.
    Get {
        /// Whether a negative index counts from the end.
        wraps: bool,
    },
    /// `(sequence, index, element)`. A result, if there is one, is the sequence.
    Set {
        /// Whether a negative index counts from the end.
        wraps: bool,
    },
    /// `(list, element)`. A result, if there is one, is the list.
    Push,
    /// `(list)` or `(list, index)`: takes out the last element, or the one at the index from either
    /// end.
    Pop {
        /// The message if the list is empty.
        if_empty: &'static str,
    },
    /// The operand as the result's type. It raises if the value does not have that type.
    Cast,
    /// Whether the operand is the second, or `None` if there is no second. Lists and the host's
    /// values are compared by identity, and scalars and strings by value. No tuple is another.
    Is {
        /// Whether it gives the opposite.
        negated: bool,
    },
    /// `(condition, then, otherwise)`.
    Select,
    /// A function with its leading parameters bound to the further operands.
    Closure,
    /// `(slice, start, end)`: a view of those elements, as writable as the result's type says. It
    /// raises unless `0 <= start <= end <= length`.
    SubSlice,
    /// A string's bytes, as a read-only slice that keeps the string alive.
    Bytes,
    /// `(bytes, offset)`: the number whose lowest byte lies at the offset, which need not be
    /// aligned. It raises unless all of its bytes are in the slice.
    ReadLittleEndian(Scalar),
}

/// The element that a node of [`Builtin::TupleGet`] names in its attributes.
pub fn field_index(attrs: &[NamedAttr]) -> Option<i64> {
    find_attr(attrs, "index").and_then(Attr::as_int)
}

impl Builtin {
    /// What it gives, in a few words.
    pub fn summary(self) -> &'static str {
        match self {
            Self::TupleNew => "a tuple, or the stated record, of the operands",
            Self::TupleGet => "the element that `index` names",
            Self::TupleUnpack | Self::ListUnpack => "all elements",
            Self::ListNew => "a new list of the operands",
            Self::Concat => "a new list of the elements of any number of lists",
            Self::Append => "the two strings as one",
            Self::Length => "the length",
            Self::Get { .. } => "the element at an index",
            Self::Set { .. } => "the sequence, with an element replaced",
            Self::Push => "the list, with one more element",
            Self::Pop { .. } => "an element, which leaves the list",
            Self::Cast => "the operand as the stated type",
            Self::Is { .. } => "whether two values are the same",
            Self::Select => "one of two values",
            Self::Closure => "a function with its first parameters bound to the further operands",
            Self::SubSlice => "a view of the elements from `start` up to `end`, without a copy",
            Self::Bytes => "a view of the string's UTF-8, without a copy",
            Self::ReadLittleEndian(_) => "the little-endian number at an offset in bytes",
        }
    }

    /// The place that `index` stands for among `length` elements.
    #[inline]
    pub fn position(index: i64, length: usize, wraps: bool) -> Option<usize> {
        let index = if wraps && index < 0 { index + length as i64 } else { index };
        usize::try_from(index).ok().filter(|&index| index < length)
    }

    pub(super) fn run(self, call: &mut Invocation<'_>) -> Outcome<Datum> {
        let position = |index, length, wraps| {
            Self::position(index, length, wraps).ok_or_else(|| Fault::raised(Fault::OUT_OF_RANGE))
        };
        match self {
            Self::TupleNew => call.heap.new_tuple(call.args).map(Datum::Object),
            Self::ListNew => {
                let list = call.new_list(call.args.len())?;
                call.args
                    .iter()
                    .enumerate()
                    .try_for_each(|(index, &element)| call.heap.insert(list, index, element))?;
                Ok(Datum::Object(list))
            }
            Self::TupleUnpack | Self::ListUnpack => {
                let ((object, length), wanted) = (call.sequence(0)?, call.results.len());
                if length != wanted {
                    return Err(Fault::raised(format_args!(
                        "Expected {wanted} elements in a list but found {length}"
                    )));
                }
                match (0..length)
                    .map(|index| call.heap.get(object, index))
                    .collect::<Outcome<Vec<_>>>()?[..]
                {
                    [only] => Ok(only),
                    ref elements => call.heap.new_tuple(elements).map(Datum::Object),
                }
            }
            Self::Concat => super::list::concat(call),
            Self::Append => {
                let parts = [call.text(0)?, call.text(1)?];
                call.heap.check_room(parts[0].len() + parts[1].len())?;
                call.give(parts.concat())
            }
            Self::Length => Ok(Datum::Int(call.sequence(0)?.1 as i64)),
            Self::TupleGet | Self::Get { .. } => {
                let named = field_index(call.attrs).filter(|_| self == Self::TupleGet);
                let ((object, length), index) =
                    (call.sequence(0)?, named.map_or_else(|| call.arg(1), Ok)?);
                call.heap.get(object, position(index, length, self != Self::Get { wraps: false })?)
            }
            Self::Set { wraps } => {
                let ((list, length), index) = (call.sequence(0)?, call.arg(1)?);
                call.heap.set(list, position(index, length, wraps)?, call.datum(2)?)?;
                call.changed()
            }
            Self::Push => {
                let (list, length) = call.sequence(0)?;
                call.heap.insert(list, length, call.datum(1)?)?;
                call.changed()
            }
            Self::Pop { if_empty } => {
                let (length, index) =
                    (call.sequence(0)?.1, if call.args.len() > 1 { call.arg(1)? } else { -1 });
                if length == 0 {
                    Err(Fault::raised(if_empty))
                } else {
                    super::list::take(call, Self::position(index, length, true))
                }
            }
            // Whoever runs an op checks the result's type.
            Self::Cast => call.datum(0),
            Self::Is { negated } => Ok(Datum::Bool(is_same(call)? != negated)),
            Self::Select => {
                call.arg(0).and_then(|condition| call.datum(if condition { 1 } else { 2 }))
            }
            Self::Closure => Err(Fault::raised("only an engine can make a closure")),
            Self::SubSlice | Self::Bytes => Err(Fault::raised("only an engine can make a slice")),
            Self::ReadLittleEndian(scalar) => read_little_endian(call, scalar),
        }
    }
}

fn read_little_endian(call: &mut Invocation<'_>, scalar: Scalar) -> Outcome<Datum> {
    let (bytes, length) = call.sequence(0)?;
    let starts = (length + 1).saturating_sub(scalar.bytes());
    let start = Builtin::position(call.arg(1)?, starts, false)
        .ok_or_else(|| Fault::raised(Fault::OUT_OF_RANGE))?;
    let mut bits = 0;
    for index in (start..start + scalar.bytes()).rev() {
        let Datum::U8(byte) = call.heap.get(bytes, index)? else {
            return Err(Fault::mismatch("u8"));
        };
        bits = bits << 8 | Bits::from(byte);
    }
    Ok(Datum::from_bits(bits, scalar))
}

fn is_same(call: &Invocation<'_>) -> Outcome<bool> {
    let (first, second) = (call.datum(0)?, call.args.get(1).copied().unwrap_or(Datum::None));
    let (Datum::Object(a), Datum::Object(b)) = (first, second) else { return Ok(first == second) };
    Ok(match (call.heap.describe(a)?.0, call.heap.describe(b)?.0) {
        (ObjectKind::Str, ObjectKind::Str) => call.heap.text(a)? == call.heap.text(b)?,
        (ObjectKind::Tuple | ObjectKind::Function, _) => false,
        _ => call.heap.is_same(a, b),
    })
}
