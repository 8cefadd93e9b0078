//! This machine, and how hard Cranelift works for it.

use std::sync::LazyLock;

use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};

use super::native_error;
use crate::CompileError;

/// Cranelift's optimiser and its backtracking register allocator are superlinear. A function with
/// more instructions than this gets neither, and compiles in linear time to slower code.
const MOST_OPTIMIZED_INSTS: usize = 20_000;

type Target = LazyLock<Result<OwnedTargetIsa, String>>;

pub(super) fn optimizing() -> Result<&'static OwnedTargetIsa, CompileError> {
    static TARGET: Target = LazyLock::new(|| host("speed", "backtracking"));
    TARGET.as_ref().map_err(native_error)
}

pub(super) fn for_function(function: &Function) -> Result<&'static OwnedTargetIsa, CompileError> {
    static QUICK: Target = LazyLock::new(|| host("none", "single_pass"));
    if function.dfg.num_insts() <= MOST_OPTIMIZED_INSTS {
        optimizing()
    } else {
        QUICK.as_ref().map_err(native_error)
    }
}

fn host(opt_level: &str, allocator: &str) -> Result<OwnedTargetIsa, String> {
    let mut flags = settings::builder();
    let settings = [
        ("opt_level", opt_level),
        ("regalloc_algorithm", allocator),
        ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("unwind_info", "false"),
        // Only our own functions have many results, so the convention for those need not be the platform's.
        ("enable_multi_ret_implicit_sret", "true"),
    ];
    settings
        .into_iter()
        .try_for_each(|(name, value)| flags.set(name, value))
        .map_err(|error| error.to_string())?;
    cranelift_native::builder()?
        .finish(settings::Flags::new(flags))
        .map_err(|error| error.to_string())
}
