//! Vectors of scalars, which pass between the host and a program without a copy.

use super::{Datum, Scalar, Typed};
use crate::memory::Memory;

/// A vector of any one scalar type.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "each holds the type of its name")]
pub enum Elements {
    Bool(Vec<bool>),
    Int(Vec<i64>),
    I32(Vec<i32>),
    Float(Vec<f64>),
    F32(Vec<f32>),
}

mod sealed {
    pub trait Sealed {}
}

/// A type that a slice or a buffer can have as its element: `bool`, `i64`, `i32`, `f64` or `f32`.
pub trait Element: Typed + sealed::Sealed + Copy + 'static {
    /// Which of the five it is.
    const SCALAR: Scalar;

    /// Forgets the type.
    fn wrap(elements: Vec<Self>) -> Elements;

    /// The elements, if they have this type.
    fn view(elements: &Elements) -> Option<&[Self]>;

    /// The vector, if it has this type.
    fn unwrap(elements: Elements) -> Option<Vec<Self>>;
}

macro_rules! elements {
    ($($variant:ident $rust:ty),*) => {
        $(
            impl sealed::Sealed for $rust {}

            impl Element for $rust {
                const SCALAR: Scalar = Scalar::$variant;

                fn wrap(elements: Vec<Self>) -> Elements {
                    Elements::$variant(elements)
                }

                fn view(elements: &Elements) -> Option<&[Self]> {
                    if let Elements::$variant(elements) = elements { Some(elements) } else { None }
                }

                fn unwrap(elements: Elements) -> Option<Vec<Self>> {
                    if let Elements::$variant(elements) = elements { Some(elements) } else { None }
                }
            }
        )*

        impl Elements {
            /// An empty vector with this much room, if that can be allocated.
            pub fn with_capacity(scalar: Scalar, capacity: usize) -> Option<Self> {
                match scalar {
                    $(Scalar::$variant => {
                        let mut elements = Vec::new();
                        elements.try_reserve_exact(capacity).ok().map(|()| Self::$variant(elements))
                    })*
                }
            }

            /// The type of the elements.
            pub fn scalar(&self) -> Scalar {
                match self { $(Self::$variant(_) => Scalar::$variant,)* }
            }

            /// The number of elements.
            pub fn len(&self) -> usize {
                match self { $(Self::$variant(elements) => elements.len(),)* }
            }

            /// Where the first element lies.
            pub fn as_ptr(&self) -> *const u8 {
                match self { $(Self::$variant(elements) => elements.as_ptr().cast(),)* }
            }

            /// The element at `index`.
            pub fn get(&self, index: usize) -> Option<Datum> {
                match self { $(Self::$variant(elements) => elements.get(index).copied().map(Datum::$variant),)* }
            }

            /// Appends `element`, unless it has another type.
            pub fn push(&mut self, element: Datum) -> Option<()> {
                match (self, element) {
                    $((Self::$variant(elements), Datum::$variant(element)) => elements.push(element),)*
                    _ => return None,
                }
                Some(())
            }

            /// `other` has the same type.
            #[doc(hidden)]
            pub fn extend(&mut self, other: &Self) {
                match self { $(Self::$variant(elements) => elements.extend_from_slice(<$rust>::view(other).unwrap_or_default()),)* }
            }

            #[doc(hidden)]
            pub fn shrink_to_fit(&mut self) {
                match self { $(Self::$variant(elements) => elements.shrink_to_fit(),)* }
            }

            #[doc(hidden)]
            pub fn committed_memory(&self) -> Memory {
                match self { $(Self::$variant(elements) => Memory::of_vec(elements),)* }
            }
        }
    };
}

elements!(Bool bool, Int i64, I32 i32, Float f64, F32 f32);

impl Elements {
    /// Whether there is no element.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The elements in order.
    pub fn iter(&self) -> impl Iterator<Item = Datum> {
        (0..).map_while(|index| self.get(index))
    }
}
