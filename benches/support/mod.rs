//! What the benchmarks share.

#![allow(
    dead_code,
    missing_debug_implementations,
    unreachable_pub,
    reason = "each benchmark uses a part"
)]

pub mod cranelift;
pub mod pages;
pub mod program;
pub mod shapes;

use std::hint::black_box;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use cranelift_codegen::isa::{OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use inlayer::prelude::*;

/// The program as a module whose only entry is its last function.
pub fn module(program: &program::Program) -> Module {
    let mut module = Parser::new(inlayer::torch::registry()).parse(&program.to_ir()).unwrap();
    module.set_entries(&[program.entry()]).unwrap();
    module
}

/// The least seconds that `run` took on an input from `prepare`: of three runs, or of as many as
/// fit into `budget`. None starts after two seconds. Dropping is not timed.
pub fn best<T, U>(
    budget: Duration,
    mut prepare: impl FnMut() -> T,
    mut run: impl FnMut(T) -> U,
) -> f64 {
    let (start, mut best, mut runs) = (Instant::now(), Duration::MAX, 0);
    while start.elapsed() < if runs < 3 { Duration::from_secs(2) } else { budget } {
        let input = prepare();
        let (begun, _output) = (Instant::now(), black_box(run(input)));
        (best, runs) = (best.min(begun.elapsed()), runs + 1);
    }
    best.as_secs_f64()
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
