//! This machine, and how hard Cranelift works for it.

use std::sync::LazyLock;

use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};

use super::Refusal;
use super::load::Load;
use crate::lir::{Function, Operation};
use crate::native::Features;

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

pub(super) fn optimizing() -> Result<&'static OwnedTargetIsa, Refusal> {
    static TARGET: Target = LazyLock::new(|| host("speed", "backtracking"));
    TARGET.as_ref().map_err(Refusal::clone)
}

/// Fails if compiling `function` could take too long at any setting.
pub(super) fn for_function(
    function: &Function<Operation>,
) -> Result<&'static OwnedTargetIsa, Refusal> {
    static IN_ORDER: Target = LazyLock::new(|| host("none", "backtracking"));
    static QUICK: Target = LazyLock::new(|| host("none", "single_pass"));
    let load = Load::of(function);
    let is_large = load.size > MAX_OPTIMIZED_SIZE || load.crossings > MAX_OPTIMIZED_CROSSINGS;
    let target = if load.arguments.saturating_mul(load.widest_jump) > MAX_ARGUMENT_VISITS {
        return Err(format!(
            "Cranelift would stall on a jump that passes {} values",
            load.widest_jump
        ));
    } else if is_large && load.branches > MAX_BRANCHES_IF_LARGER {
        return Err(format!("Cranelift would stall on its {} branches and calls", load.branches));
    } else if is_large {
        &QUICK
    } else if load.crossings_if_sunk > load.crossings + MAX_ADDED_CROSSINGS {
        &IN_ORDER
    } else {
        return optimizing();
    };
    target.as_ref().map_err(Refusal::clone)
}

/// Where x86 lacks an instruction, Cranelift would call a library by name.
pub(super) fn features<'a>(
    target: &OwnedTargetIsa,
    has_custom: &'a dyn Fn(inlayer_ir::Op) -> bool,
) -> Features<'a> {
    Features { rounding: target.has_round(), fma: target.has_native_fma(), has_custom }
}

fn host(opt_level: &str, allocator: &str) -> Result<OwnedTargetIsa, String> {
    if cfg!(any(target_endian = "big", not(target_pointer_width = "64"))) {
        return Err("native code needs a little-endian processor of 64 bits".into());
    }
    let mut flags = settings::builder();
    let settings = [
        ("opt_level", opt_level),
        ("regalloc_algorithm", allocator),
        ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("unwind_info", "false"),
    ];
    settings
        .into_iter()
        .try_for_each(|(name, value)| flags.set(name, value))
        .map_err(|error| error.to_string())?;
    cranelift_native::builder()?
        .finish(settings::Flags::new(flags))
        .map_err(|error| error.to_string())
}
