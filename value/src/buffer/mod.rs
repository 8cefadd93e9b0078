//! Large constants, which modules and programs share and never copy.

mod concat;
mod registry;

use std::sync::Arc;

pub use concat::ConcatError;
pub use registry::{BufferRegistry, Registration};

use crate::eval::{Element, Elements};
use crate::memory::Memory;
use crate::types::{Type, Types};

/// Scalars or text that never change. A clone is the same buffer, and an equal copy is another.
#[derive(Clone)]
pub struct Buffer(Arc<Contents>);

enum Contents {
    Scalars(Elements),
    Text(String),
}

impl Buffer {
    /// The scalars, unless it is text.
    pub fn elements(&self) -> Option<&Elements> {
        if let Contents::Scalars(elements) = &*self.0 { Some(elements) } else { None }
    }

    /// The scalars, if they are `T`s.
    pub fn as_slice<T: Element>(&self) -> Option<&[T]> {
        T::view(self.elements()?)
    }

    /// The text, if it is text.
    pub fn as_str(&self) -> Option<&str> {
        if let Contents::Text(text) = &*self.0 { Some(text) } else { None }
    }

    /// The number of scalars, or of bytes of text.
    pub fn len(&self) -> usize {
        match &*self.0 {
            Contents::Scalars(elements) => elements.len(),
            Contents::Text(text) => text.len(),
        }
    }

    /// Whether it has nothing in it.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The type of its scalars, or `str`.
    pub fn element_type(&self) -> Type {
        self.elements().map_or(Type::STR, |elements| elements.scalar().ty())
    }

    /// The type that a program sees it as: a read-only slice, or `str`.
    pub fn ty(&self, types: &Types) -> Type {
        self.elements().map_or(Type::STR, |elements| types.slice(elements.scalar().ty()))
    }

    /// What it has allocated.
    pub fn committed_memory(&self) -> Memory {
        Memory::exactly(size_of::<(Contents, [usize; 2])>())
            + match &*self.0 {
                Contents::Scalars(elements) => elements.committed_memory(),
                Contents::Text(text) => Memory { committed: text.capacity(), live: text.len() },
            }
    }

    /// A number that no other buffer has while this one lives.
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

impl From<Elements> for Buffer {
    fn from(elements: Elements) -> Self {
        Self(Arc::new(Contents::Scalars(elements)))
    }
}

/// Takes the vector over, without a copy.
impl<T: Element> From<Vec<T>> for Buffer {
    fn from(elements: Vec<T>) -> Self {
        T::wrap(elements).into()
    }
}

/// Takes the string over, without a copy.
impl From<String> for Buffer {
    fn from(text: String) -> Self {
        Self(Arc::new(Contents::Text(text)))
    }
}

impl std::fmt::Debug for Buffer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Buffer({:?}; {})", self.element_type(), self.len())
    }
}
