//! What each instruction must give, by its name and Rust's own methods. It shares no code with the
//! arithmetic that it checks.

use inlayer::ir::eval::{Bits, Prim, Primitive};

/// The bits of a result, or the message that is raised.
pub(super) type Outcome = Result<Bits, &'static str>;

fn gives(value: impl Primitive) -> Outcome {
    Ok(value.into_bits())
}

fn or_overflow(value: Option<impl Primitive>) -> Outcome {
    value.map_or(Err("integer overflow"), gives)
}

macro_rules! cast {
    ($name:expr, $a:expr) => {
        match $name {
            "to_i8" => gives($a as i8),
            "to_i16" => gives($a as i16),
            "to_i32" => gives($a as i32),
            "to_int" => gives($a as i64),
            "to_i128" => gives($a as i128),
            "to_u8" => gives($a as u8),
            "to_u16" => gives($a as u16),
            "to_u32" => gives($a as u32),
            "to_u64" => gives($a as u64),
            "to_f32" => gives($a as f32),
            "to_float" => gives($a as f64),
            other => panic!("there is no reference for `{other}`"),
        }
    };
}

macro_rules! compare_or_cast {
    ($name:expr, $a:ident, $b:ident) => {
        match $name {
            "eq" => gives($a.eq(&$b)),
            "ne" => gives($a.ne(&$b)),
            "lt" => gives($a.lt(&$b)),
            "le" => gives($a.le(&$b)),
            "gt" => gives($a.gt(&$b)),
            "ge" => gives($a.ge(&$b)),
            other => cast!(other, $a),
        }
    };
}

macro_rules! integer {
    ($rust:ty, $unsigned:ty, $name:expr, $operands:expr) => {{
        let [a, b, _] = $operands.map(<$rust>::with_bits);
        let is_negative = |number: $rust| i128::from(number) < 0;
        let count = i128::from(b).rem_euclid(<$rust>::BITS.into()) as u32;
        // Euclid's quotient is rounded up where the divisor is negative.
        let floor = || {
            let is_above = is_negative(b) && a.wrapping_rem_euclid(b) != 0;
            a.wrapping_div_euclid(b) - <$rust>::from(is_above)
        };
        match $name {
            "div" | "rem" | "floor_div" | "floor_mod" | "checked_div" if b == 0 => {
                Err("division by 0")
            }
            "add" => gives(a.overflowing_add(b).0),
            "sub" => gives(a.overflowing_sub(b).0),
            "mul" => gives(a.overflowing_mul(b).0),
            "div" => gives(a.overflowing_div(b).0),
            "rem" => gives(a.overflowing_rem(b).0),
            "floor_div" => gives(floor()),
            "floor_mod" => gives(a.wrapping_sub(floor().wrapping_mul(b))),
            "neg" => gives(a.overflowing_neg().0),
            "abs" => gives(a.abs_diff(0) as $rust),
            "min" => gives(Ord::min(a, b)),
            "max" => gives(Ord::max(a, b)),
            "and" => gives(a & b),
            "or" => gives(a | b),
            "xor" => gives(a ^ b),
            "not" => gives(!a),
            "shl" => gives(a << count),
            "shr" => gives(a >> count),
            "shr_unsigned" => gives((a as $unsigned >> count) as $rust),
            "rotate_left" => gives(a.rotate_left(count)),
            "rotate_right" => gives(a.rotate_right(count)),
            "leading_zeros" => Ok(a.leading_zeros().into()),
            "trailing_zeros" => Ok(a.trailing_zeros().into()),
            "count_ones" => Ok(a.count_ones().into()),
            "swap_bytes" => gives(<$rust>::from_be_bytes(a.to_le_bytes())),
            "mul_high" => {
                // Read as unsigned, a negative factor is too large by 2 to the width.
                let high = (a as $unsigned).carrying_mul(b as $unsigned, 0).1 as $rust;
                let excess = |factor, other| if is_negative(factor) { other } else { 0 };
                gives(high.wrapping_sub(excess(a, b)).wrapping_sub(excess(b, a)))
            }
            "checked_add" => or_overflow(a.checked_add(b)),
            "checked_sub" => or_overflow(a.checked_sub(b)),
            "checked_mul" => or_overflow(a.checked_mul(b)),
            "checked_neg" => or_overflow(a.checked_neg()),
            "checked_div" => or_overflow(a.checked_div(b)),
            "add_overflows" => gives(a.checked_add(b).is_none()),
            "sub_overflows" => gives(a.checked_sub(b).is_none()),
            "mul_overflows" => gives(a.checked_mul(b).is_none()),
            "neg_overflows" => gives(a.checked_neg().is_none()),
            "div_overflows" => gives(b != 0 && a.checked_div(b).is_none()),
            "saturating_add" => gives(a.saturating_add(b)),
            "saturating_sub" => gives(a.saturating_sub(b)),
            other => compare_or_cast!(other, a, b),
        }
    }};
}

macro_rules! float {
    ($rust:ty, $name:expr, $operands:expr) => {{
        let [a, b, c] = $operands.map(<$rust>::with_bits);
        gives(match $name {
            "add" => a + b,
            "sub" => a - b,
            "mul" => a * b,
            "div" => a / b,
            "rem" => a % b,
            "neg" => -a,
            "abs" => a.abs(),
            "min" | "max" if a.is_nan() || b.is_nan() => <$rust>::NAN,
            "min" => std::cmp::min_by(a, b, <$rust>::total_cmp),
            "max" => std::cmp::max_by(a, b, <$rust>::total_cmp),
            "fma" => a.mul_add(b, c),
            "sqrt" => a.sqrt(),
            "floor" => a.floor(),
            "ceil" => a.ceil(),
            "trunc" => a.trunc(),
            "round" => a.round_ties_even(),
            "copysign" => a.copysign(b),
            "pow" => a.powf(b),
            "exp" => a.exp(),
            "log" => a.ln(),
            "log2" => a.log2(),
            "log10" => a.log10(),
            "sin" => a.sin(),
            "cos" => a.cos(),
            "tan" => a.tan(),
            "asin" => a.asin(),
            "acos" => a.acos(),
            "atan" => a.atan(),
            "atan2" => a.atan2(b),
            "sinh" => a.sinh(),
            "cosh" => a.cosh(),
            "tanh" => a.tanh(),
            "hypot" => a.hypot(b),
            other => return compare_or_cast!(other, a, b),
        })
    }};
}

fn boolean(name: &str, [a, b, _]: [bool; 3]) -> Outcome {
    match name {
        "and" => gives(a && b),
        "or" => gives(a || b),
        "xor" | "ne" => gives(a != b),
        "eq" => gives(a == b),
        "not" => gives(!a),
        _ if name.starts_with("to_") => Ok(a.into()),
        other => panic!("there is no reference for `{other}`"),
    }
}

#[allow(
    clippy::unnecessary_cast,
    clippy::useless_conversion,
    reason = "one macro serves every type"
)]
pub(super) fn expected(prim: Prim, operands: [Bits; 3]) -> Outcome {
    let name = prim.operator.name();
    match prim.scalar.name() {
        _ if name == "reinterpret" => Ok(operands[0]),
        "bool" => boolean(name, operands.map(|bits| bits == 1)),
        "i8" => integer!(i8, u8, name, operands),
        "i16" => integer!(i16, u16, name, operands),
        "i32" => integer!(i32, u32, name, operands),
        "int" => integer!(i64, u64, name, operands),
        "i128" => integer!(i128, u128, name, operands),
        "u8" => integer!(u8, u8, name, operands),
        "u16" => integer!(u16, u16, name, operands),
        "u32" => integer!(u32, u32, name, operands),
        "u64" => integer!(u64, u64, name, operands),
        "f32" => float!(f32, name, operands),
        "float" => float!(f64, name, operands),
        other => panic!("there is no reference for `{other}`"),
    }
}
