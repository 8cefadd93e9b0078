//! The Rust functions that native code calls. Those that can stop the run give `false` if they do.

use inlayer_ir::eval::{Fault, Operator, Outcome, Prim, Scalar};

use crate::runtime::{Pair, Ref, Run};

fn succeeds(run: &mut Run<'_>, outcome: Outcome<()>) -> bool {
    outcome.map_err(|fault| run.stop(fault)).is_ok()
}

pub(super) extern "C" fn unwind(run: &mut Run<'_>, site: u64) -> bool {
    run.unwind(site as u32);
    false
}

pub(super) extern "C" fn refuel(run: &mut Run<'_>) -> bool {
    let outcome = run.refuel();
    succeeds(run, outcome)
}

/// Called before a call that has no depth left, or whose stack pointer is below the limit.
pub(super) extern "C" fn deepen(run: &mut Run<'_>, depth: u64, stack_pointer: usize) -> bool {
    run.native.stack_limit = run.native.stack_floor;
    succeeds(
        run,
        if depth == 0 || stack_pointer < run.native.stack_floor {
            Err(Fault::Depth)
        } else {
            Ok(())
        },
    )
}

/// # Safety
/// `pairs` has `count` live values, and room for one at least. The result replaces the first.
pub(super) unsafe extern "C" fn help(
    run: &mut Run<'_>,
    helper: u64,
    pairs: *mut Pair,
    count: usize,
) -> bool {
    // SAFETY: by the caller's promise.
    let outcome = unsafe {
        run.help(helper as u32, std::slice::from_raw_parts(pairs, count))
            .map(|result| pairs.write(result))
    };
    succeeds(run, outcome)
}

/// # Safety
/// `list` is a live object.
pub(super) unsafe extern "C" fn grow(run: &mut Run<'_>, list: u64) -> bool {
    // SAFETY: by the caller's promise.
    let outcome = run.store.reserve(unsafe { Ref::from_word(list) }, 1);
    succeeds(run, outcome)
}

/// # Safety
/// `object` is live, and the caller has its last count.
pub(super) unsafe extern "C" fn destroy(run: &mut Run<'_>, object: u64) -> bool {
    // SAFETY: by the caller's promise.
    run.store.destroy(unsafe { Ref::from_word(object) });
    true
}

/// For a float instruction that no machine has, the address of a function of two such floats.
pub(super) fn float_function(prim: Prim) -> Option<*const ()> {
    macro_rules! functions {
        ($($operator:ident)*) => {
            match (prim.operator, prim.scalar) {
                $(
                    (Operator::$operator, Scalar::Float) => functions!($operator: Float, f64),
                    (Operator::$operator, Scalar::F32) => functions!($operator: F32, f32),
                )*
                _ => None,
            }
        };
        ($operator:ident: $scalar:ident, $float:ty) => {{
            extern "C" fn apply(a: $float, b: $float) -> $float {
                let bits = Operator::$operator.on(Scalar::$scalar).eval(a.to_bits().into(), b.to_bits().into());
                <$float>::from_bits(bits.unwrap_or(0) as _)
            }
            Some(apply as *const ())
        }};
    }
    functions!(Rem Pow Exp Log Log2 Log10 Sin Cos Tan Asin Acos Atan Atan2 Sinh Cosh Tanh Hypot)
}
