//! Vectors of scalars, which pass between the host and a program without a copy.

use super::{Datum, Primitive, Scalar, Typed};
use crate::memory::Memory;

/// A type that a slice or a buffer can have as its element: the Rust type of any scalar.
pub trait Element: Typed + Primitive {
    /// Forgets the type.
    fn wrap(elements: Vec<Self>) -> Elements;

    /// The elements, if they have this type.
    fn view(elements: &Elements) -> Option<&[Self]>;

    /// The vector, if it has this type.
    fn unwrap(elements: Elements) -> Option<Vec<Self>>;
}

macro_rules! elements {
    ($($variant:ident $constant:ident $rust:ident $name:literal $kind:ident $to:tt;)*) => {
        /// A vector of any one scalar type.
        #[derive(Clone, Debug, PartialEq)]
        #[allow(missing_docs, reason = "each holds the type of its name")]
        pub enum Elements {
            $($variant(Vec<$rust>),)*
        }

        $(
            impl Element for $rust {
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

            /// Where the first element lies, for writing.
            pub fn as_mut_ptr(&mut self) -> *mut u8 {
                match self { $(Self::$variant(elements) => elements.as_mut_ptr().cast(),)* }
            }

            /// How many elements it has room for.
            pub fn capacity(&self) -> usize {
                match self { $(Self::$variant(elements) => elements.capacity(),)* }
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

crate::with_scalars!(elements);

impl Elements {
    /// Whether there is no element.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many bytes the elements take.
    pub fn bytes(&self) -> usize {
        self.len() * self.scalar().bytes()
    }

    /// The elements in order.
    pub fn iter(&self) -> impl Iterator<Item = Datum> {
        (0..).map_while(|index| self.get(index))
    }
}
