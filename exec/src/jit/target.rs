//! This machine, and how hard Cranelift works for it.

use std::sync::LazyLock;

use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};

use super::native_error;
use crate::CompileError;
use crate::lir::{Function, Inst, Kind};

/// Cranelift's optimiser and its backtracking register allocator are superlinear, so a larger function
/// gets neither.
const MOST_OPTIMIZED_SIZE: usize = 30_000;
/// The single-pass allocator takes the size times the number of blocks.
const MOST_BRANCHES_IF_LARGER: usize = 1000;

type Target = LazyLock<Result<OwnedTargetIsa, String>>;

pub(super) fn optimizing() -> Result<&'static OwnedTargetIsa, CompileError> {
    static TARGET: Target = LazyLock::new(|| host("speed", "backtracking"));
    TARGET.as_ref().map_err(native_error)
}

/// `None` if compiling `function` could take too long at any setting.
pub(super) fn for_function(
    function: &Function,
) -> Option<Result<&'static OwnedTargetIsa, CompileError>> {
    static QUICK: Target = LazyLock::new(|| host("none", "single_pass"));
    let is_straight = |inst: &&Inst| {
        matches!(inst.kind, Kind::Prim(prim) if !prim.divides()) || inst.kind == Kind::Select
    };
    let size: usize = function.insts.iter().map(|inst| 1 + inst.uses.len() / 4).sum();
    if size <= MOST_OPTIMIZED_SIZE {
        return Some(optimizing());
    }
    let branches = function.insts.len() - function.insts.iter().filter(is_straight).count();
    (branches <= MOST_BRANCHES_IF_LARGER).then(|| QUICK.as_ref().map_err(native_error))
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
