#![doc = include_str!("../README.md")]

pub use inlayer_ir as ir;
pub use inlayer_passes as passes;
#[cfg(feature = "torch")]
pub use inlayer_torch as torch;

#[cfg(feature = "cli")]
pub mod cli;

/// What most programs need, for `use inlayer::prelude::*`.
pub mod prelude {
    pub use inlayer_ir::{Effects, Module, Parser, Registry, Type};
    pub use inlayer_passes::{InlineAll, Pipeline};
}
