//! What inlayer's programs compute with: scalars and their arithmetic, types, constants, buffers,
//! and the values and functions of the host. It knows nothing of graphs or of engines.
//!
//! Use the `inlayer` crate, which re-exports the part of this one that is promised to stay.

#![deny(unsafe_code)]

pub mod eval;
mod intern;
pub mod scalar;

// What `inlayer-ir` builds on.
#[doc(hidden)]
pub mod attr;
#[doc(hidden)]
pub mod buffer;
#[doc(hidden)]
pub mod limits;
#[doc(hidden)]
pub mod memory;
#[doc(hidden)]
#[allow(missing_debug_implementations, reason = "its tables are no part of the API")]
pub mod symbol;
#[doc(hidden)]
#[allow(missing_debug_implementations, reason = "it is no part of the API")]
pub mod syntax;
#[doc(hidden)]
#[allow(missing_debug_implementations, reason = "its tables are no part of the API")]
pub mod types;

pub use attr::{Attr, NamedAttr, WideInt, find_attr};
pub use buffer::{Buffer, BufferRegistry, Registration};
pub use memory::Memory;
pub use types::{Type, TypeKind, Types};
