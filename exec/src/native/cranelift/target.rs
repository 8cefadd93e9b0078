//! This machine, and how hard Cranelift works for it.

use std::sync::LazyLock;

use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};

use super::load::Load;
use super::native_error;
use crate::CompileError;
use crate::lir::Function;

/// Cranelift's optimiser and its backtracking register allocator are superlinear, so a larger
/// function gets neither.
const MAX_OPTIMIZED_SIZE: usize = 30_000;
const MAX_OPTIMIZED_CROSSINGS: usize = 500_000;
/// Past this, the spills that the optimiser causes cost more than it gains.
const MAX_ADDED_CROSSINGS: usize = 10_000;
/// The single-pass allocator takes the size times the number of blocks.
const MAX_BRANCHES_IF_LARGER: usize = 1000;

/// At any setting, Cranelift's search for constant parameters may go over all jumps' arguments once
/// for each argument of the widest.
const MAX_ARGUMENT_VISITS: usize = 10_000_000;

type Target = LazyLock<Result<OwnedTargetIsa, String>>;

pub(super) fn optimizing() -> Result<&'static OwnedTargetIsa, CompileError> {
    static TARGET: Target = LazyLock::new(|| host("speed", "backtracking"));
    TARGET.as_ref().map_err(native_error)
}

/// `None` if compiling `function` could take too long at any setting.
pub(super) fn for_function(
    function: &Function,
) -> Option<Result<&'static OwnedTargetIsa, CompileError>> {
    static IN_ORDER: Target = LazyLock::new(|| host("none", "backtracking"));
    static QUICK: Target = LazyLock::new(|| host("none", "single_pass"));
    let load = Load::of(function);
    let target = if load.arguments * load.widest_jump > MAX_ARGUMENT_VISITS {
        return None;
    } else if load.size > MAX_OPTIMIZED_SIZE || load.crossings > MAX_OPTIMIZED_CROSSINGS {
        (load.branches <= MAX_BRANCHES_IF_LARGER).then_some(&QUICK)?
    } else if load.crossings_if_sunk > load.crossings + MAX_ADDED_CROSSINGS {
        &IN_ORDER
    } else {
        return Some(optimizing());
    };
    Some(target.as_ref().map_err(native_error))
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
        // Only our own functions have many results, so the convention for those need not be the
        // platform's.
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
