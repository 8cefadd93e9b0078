//! Rust values, as a program sees them.

use std::any::Any;
use std::fmt::Display;
use std::sync::Arc;

use super::{Datum, Element, Fault, Heap, Object, Outcome, Primitive, Scalar};
use crate::types::{Type, Types};

/// A Rust type that stands for a type of the IR.
pub trait Typed {
    /// That type.
    fn ty(types: &Types) -> Type;
}

/// A Rust value that can be handed to a program.
pub trait IntoDatum: Typed {
    /// Whether it can stand for an error.
    const MAY_FAIL: bool = false;

    /// Puts it on the heap, if it needs to be there.
    fn into_datum(self, heap: &mut dyn Heap) -> Outcome<Datum>;

    /// If it needs no heap: the scalar that it is, if any.
    #[doc(hidden)]
    const AS_WORD: Option<Option<Scalar>> = None;

    /// Its bits, if it needs no heap.
    #[doc(hidden)]
    fn into_word(self) -> Outcome<u64>
    where
        Self: Sized,
    {
        Ok(0)
    }

    /// Puts a vector of it on the heap.
    #[doc(hidden)]
    fn list_from(elements: Vec<Self>, heap: &mut dyn Heap) -> Outcome<Object>
    where
        Self: Sized,
    {
        let list = heap.new_list(Vec::<Self>::ty(heap.types()), elements.len())?;
        for (index, element) in elements.into_iter().enumerate() {
            let element = element.into_datum(heap)?;
            heap.insert(list, index, element)?;
        }
        Ok(list)
    }
}

/// A Rust value that can be taken from a program.
pub trait FromDatum: Typed + Sized {
    /// Copies it out.
    fn from_datum(datum: Datum, heap: &mut dyn Heap) -> Outcome<Self>;

    /// The scalar that it is, if that fits a word.
    #[doc(hidden)]
    const FROM_WORD: Option<Scalar> = None;

    /// The scalar with these bits.
    #[doc(hidden)]
    fn from_word(_: u64) -> Option<Self> {
        None
    }

    /// Copies a list of it out.
    #[doc(hidden)]
    fn vec_from(list: Object, heap: &mut dyn Heap) -> Outcome<Vec<Self>> {
        let length = heap.length(list)?;
        heap.charge(length.saturating_mul(size_of::<Self>()))?;
        let mut elements = Vec::with_capacity(length);
        for index in 0..length {
            elements.push(Self::from_datum(heap.get(list, index)?, heap)?);
        }
        Ok(elements)
    }
}

/// Implements the three traits for `$rust`.
macro_rules! marshal {
    (
        [$($param:ident),*] $rust:ty: |$types:tt| $ty:expr,
        |$value:tt, $heap:tt| $into:expr,
        |$datum:ident| $from:expr
        $(, [$($into_items:tt)*] [$($from_items:tt)*])?
    ) => {
        impl<$($param: Typed),*> Typed for $rust {
            fn ty($types: &Types) -> Type {
                $ty
            }
        }

        #[allow(non_snake_case, reason = "tuples name their fields after their type parameters")]
        impl<$($param: IntoDatum),*> IntoDatum for $rust {
            #[inline]
            fn into_datum(self, $heap: &mut dyn Heap) -> Outcome<Datum> {
                let $value = self;
                Ok($into)
            }

            $($($into_items)*)?
        }

        impl<$($param: FromDatum),*> FromDatum for $rust {
            #[inline]
            fn from_datum($datum: Datum, $heap: &mut dyn Heap) -> Outcome<Self> {
                Ok($from)
            }

            $($($from_items)*)?
        }
    };
}

macro_rules! scalars {
    ($($variant:ident $constant:ident $rust:ident $name:literal $kind:ident $to:tt;)*) => {$(
        marshal!([] $rust: |_| Type::$constant, |value, _| Datum::$variant(value), |datum| match datum {
            Datum::$variant(value) => value,
            _ => return Err(Fault::mismatch(stringify!($rust))),
        },
        [
            const AS_WORD: Option<Option<Scalar>> =
                if size_of::<Self>() <= size_of::<u64>() { Some(Some(Self::SCALAR)) } else { None };

            #[inline]
            fn into_word(self) -> Outcome<u64> {
                Ok(self.into_bits() as u64)
            }

            fn list_from(elements: Vec<Self>, heap: &mut dyn Heap) -> Outcome<Object> {
                heap.list_of(Self::wrap(elements))
            }
        ]
        [
            const FROM_WORD: Option<Scalar> = Self::AS_WORD.flatten();

            #[inline]
            fn from_word(word: u64) -> Option<Self> {
                Some(Self::with_bits(word.into()))
            }

            fn vec_from(list: Object, heap: &mut dyn Heap) -> Outcome<Vec<Self>> {
                let elements = heap.scalars_of(list, Self::SCALAR)?;
                Self::unwrap(elements).ok_or_else(|| Fault::mismatch(stringify!($rust)))
            }
        ]);
    )*};
}

crate::with_scalars!(scalars);

marshal!([] (): |_| Type::NONE, |(), _| Datum::None, |_datum| (), [
    const AS_WORD: Option<Option<Scalar>> = Some(None);
] []);

marshal!(
    [] String: |_| Type::STR,
    |text, heap| Datum::Object(heap.new_str(&text)?),
    |datum| {
        let string = datum.object()?;
        heap.charge(heap.length(string)?)?;
        heap.text(string)?.into()
    }
);

marshal!(
    [T] Option<T>: |types| types.optional(T::ty(types)),
    |option, heap| option.map_or(Ok(Datum::None), |value| value.into_datum(heap))?,
    |datum| if datum == Datum::None { None } else { Some(T::from_datum(datum, heap)?) }
);

marshal!(
    [T] Vec<T>: |types| types.list(T::ty(types)),
    |elements, heap| Datum::Object(T::list_from(elements, heap)?),
    |datum| T::vec_from(datum.object()?, heap)?
);

impl Typed for &str {
    fn ty(_: &Types) -> Type {
        Type::STR
    }
}

impl IntoDatum for &str {
    fn into_datum(self, heap: &mut dyn Heap) -> Outcome<Datum> {
        heap.new_str(self).map(Datum::Object)
    }
}

impl<T: Typed, E> Typed for Result<T, E> {
    fn ty(types: &Types) -> Type {
        T::ty(types)
    }
}

/// An `Err` raises, with its display as the message.
impl<T: IntoDatum, E: Display> IntoDatum for Result<T, E> {
    const MAY_FAIL: bool = true;
    const AS_WORD: Option<Option<Scalar>> = T::AS_WORD;

    #[inline]
    fn into_word(self) -> Outcome<u64> {
        self.map_err(Fault::raised)?.into_word()
    }

    #[inline]
    fn into_datum(self, heap: &mut dyn Heap) -> Outcome<Datum> {
        self.map_err(Fault::raised)?.into_datum(heap)
    }
}

/// A Rust type that programs hold as an opaque value, inside a [`Host`].
pub trait HostType: Any + Send + Sync {
    /// Its name in IR text, such as `Canvas`.
    const NAME: &'static str;
}

/// A shared value of the host's. A program can only pass it to the host's own ops.
#[derive(Debug, Default, PartialEq)]
pub struct Host<T>(Arc<T>);

impl<T> Host<T> {
    /// Shares `value`.
    pub fn new(value: T) -> Self {
        Self(Arc::new(value))
    }
}

impl<T> From<Arc<T>> for Host<T> {
    fn from(shared: Arc<T>) -> Self {
        Self(shared)
    }
}

impl<T> From<Host<T>> for Arc<T> {
    fn from(host: Host<T>) -> Self {
        host.0
    }
}

impl<T> Clone for Host<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> std::ops::Deref for Host<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: HostType> Typed for Host<T> {
    fn ty(types: &Types) -> Type {
        types.named(T::NAME, &[])
    }
}

impl<T: HostType> IntoDatum for Host<T> {
    fn into_datum(self, heap: &mut dyn Heap) -> Outcome<Datum> {
        heap.new_host(Self::ty(heap.types()), self.0).map(Datum::Object)
    }
}

impl<T: HostType> FromDatum for Host<T> {
    fn from_datum(datum: Datum, heap: &mut dyn Heap) -> Outcome<Self> {
        heap.host(datum.object()?)?.downcast().map(Self).map_err(|_| Fault::mismatch(T::NAME))
    }
}

macro_rules! tuples {
    ($(($($param:ident $index:tt),+))*) => {$(
        marshal!(
            [$($param),+] ($($param,)+): |types| types.tuple(&[$($param::ty(types)),+]),
            |($($param,)+), heap| {
                let elements = [$($param.into_datum(heap)?),+];
                Datum::Object(heap.new_tuple(&elements)?)
            },
            |datum| ($($param::from_datum(heap.get(datum.object()?, $index)?, heap)?,)+)
        );
    )*};
}

tuples! {
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10, L 11)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10, L 11, M 12)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10, L 11, M 12, N 13)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10, L 11, M 12, N 13, O 14)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10, L 11, M 12, N 13, O 14, P 15)
}
