//! This machine, and how hard Cranelift works for it.

use std::sync::LazyLock;

use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};

use super::native_error;
use crate::CompileError;
use crate::lir::{Function, Inst, Kind};

/// Cranelift's optimiser and its backtracking register allocator are superlinear, so a larger
/// function gets neither.
const MAX_OPTIMIZED_SIZE: usize = 30_000;
const MAX_OPTIMIZED_CROSSINGS: usize = 500_000;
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
    static QUICK: Target = LazyLock::new(|| host("none", "single_pass"));
    let Load { size, branches, crossings, arguments, widest_jump } = Load::of(function);
    if arguments * widest_jump > MAX_ARGUMENT_VISITS {
        return None;
    } else if size <= MAX_OPTIMIZED_SIZE && crossings <= MAX_OPTIMIZED_CROSSINGS {
        return Some(optimizing());
    }
    (branches <= MAX_BRANCHES_IF_LARGER).then(|| QUICK.as_ref().map_err(native_error))
}

/// What Cranelift has to cope with.
#[derive(Default)]
struct Load {
    size: usize,
    /// The instructions that may end a block or make a call.
    branches: usize,
    /// How often a value is live across one of those.
    crossings: usize,
    /// What all jumps pass, and what the widest does.
    arguments: usize,
    widest_jump: usize,
}

impl Load {
    fn of(function: &Function) -> Self {
        let (mut load, mut last_seen) = (Self::default(), vec![None; function.regs.len()]);
        for Inst { kind, uses, defs, .. } in &function.insts {
            for reg in uses {
                load.crossings += last_seen[reg.0 as usize]
                    .as_mut()
                    .map_or(0, |seen| load.branches - std::mem::replace(seen, load.branches));
            }
            load.size += 1 + uses.len() / 4;
            if let Kind::Jump(_) = kind {
                load.arguments += uses.len();
                load.widest_jump = load.widest_jump.max(uses.len());
            }
            // The allocator takes each parameter of a block about as hard as a branch.
            load.branches += defs.len() / 2
                + usize::from(
                    !matches!(kind, Kind::Prim(prim) if !prim.divides()) && *kind != Kind::Select,
                );
            defs.iter().for_each(|reg| last_seen[reg.0 as usize] = Some(load.branches));
        }
        load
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
