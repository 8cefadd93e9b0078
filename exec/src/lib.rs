//! inlayer's engines, and the heap that they share. Most users want the `inlayer` crate, which
//! re-exports this one.
//!
//! Each module uses only those to its right:
//!
//! ```text
//! host -> lower          -> lir     -> abi
//!      -> interp, native -> lir, runtime -> abi
//! ```
//!
//! `lower` turns one verified graph into the `lir`, which `interp` or `native` compile, to run on
//! the `runtime`. The engines trust what lowering gives them, and nothing else. `host` is what a
//! host program sees of it all.

#![deny(unsafe_code)]

mod abi;
mod host;
#[allow(unsafe_code, reason = "handlers skip the checks that lowering has made")]
mod interp;
mod lir;
mod lower;
#[cfg(feature = "native")]
#[allow(unsafe_code, reason = "it makes bytes executable, and calls them")]
mod native;
#[allow(unsafe_code, reason = "objects have a layout that compiled code reads")]
mod runtime;

/// The version of Cranelift that a [`NativeLowering`] writes for.
#[cfg(feature = "cranelift")]
pub use cranelift_codegen;
pub use host::*;
#[cfg(feature = "cranelift")]
pub use native::cranelift::NativeLowering;
pub use runtime::RunLimits;
