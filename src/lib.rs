#![doc = include_str!("../README.md")]
#![deny(unsafe_code)]

pub use inlayer_exec as exec;
pub use inlayer_ir as ir;
pub use inlayer_passes as passes;
#[cfg(feature = "torch")]
pub use inlayer_torch as torch;

#[cfg(feature = "cli")]
pub mod cli;
pub mod dot;
mod record;
pub mod reduce;
#[cfg(feature = "testing")]
pub mod testing;

/// What most programs need, for `use inlayer::prelude::*`.
pub mod prelude {
    pub use inlayer_exec::{CodeCache, Engine, Program, RunLimits, Worker};
    pub use inlayer_ir::eval::{Data, Host, HostType, Operator, Typed};
    pub use inlayer_ir::{
        Buffer, Builder, Built, Effects, Module, OpDef, Parser, Registry, Type, Value,
    };
    pub use inlayer_passes::{InlineAll, Pipeline, optimize};
}

/// The guides, so that their examples are compiled and run.
#[cfg(doctest)]
mod guides {
    #[doc = include_str!("../docs/embedding.md")]
    struct Embedding;
    #[doc = include_str!("../docs/extending.md")]
    struct Extending;
    #[doc = include_str!("../docs/tutorial.md")]
    struct Tutorial;
    #[doc = include_str!("../docs/memory.md")]
    struct Memory;
    #[doc = include_str!("../docs/passes.md")]
    struct Passes;
}
