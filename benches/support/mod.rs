//! What the benchmarks share.

#![allow(dead_code, unreachable_pub, reason = "each benchmark uses a part")]

pub mod cranelift;
pub mod shapes;

use std::sync::LazyLock;

use cranelift_codegen::isa::{OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use inlayer::prelude::*;

/// The program as a module whose only entry is its last function.
pub fn module(program: &shapes::Program) -> Module {
    let mut module = Parser::new(inlayer::torch::registry()).parse(&program.to_ir()).unwrap();
    module.set_entries(&[program.entry()]).unwrap();
    module
}

/// This machine, at `opt_level=speed` and without the verifier.
pub fn cranelift_target() -> &'static dyn TargetIsa {
    static TARGET: LazyLock<OwnedTargetIsa> = LazyLock::new(|| {
        let mut flags = settings::builder();
        flags.set("opt_level", "speed").unwrap();
        flags.set("enable_verifier", "false").unwrap();
        cranelift_native::builder().unwrap().finish(settings::Flags::new(flags)).unwrap()
    });
    &**TARGET
}
