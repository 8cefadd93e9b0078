//! What each instruction computes.
//!
//! Each is a type of its own, so that an engine can make a function of it with nothing left to
//! decide at run time. A [`Visitor`] is how code that has only a [`Prim`] gets at that type.

use super::Operator::{self, *};
use super::{Prim, Primitive, Scalar};

/// The message of an integer division by zero.
pub const DIVISION_BY_ZERO: &str = "division by 0";
/// The message of checked arithmetic that overflows.
pub const OVERFLOW: &str = "integer overflow";

/// One instruction.
pub trait Arithmetic {
    /// The type of all its operands.
    type Operand: Primitive;
    /// The type of its result.
    type Result: Primitive;

    /// The result, or the message that it raises. Operands that it does not have are ignored.
    fn apply(operands: [Self::Operand; 3]) -> Result<Self::Result, &'static str>;
}

/// Something to do with an instruction.
pub trait Visitor {
    /// What comes of it.
    type Output;

    /// Does it for `A`.
    fn visit<A: Arithmetic>(self) -> Self::Output;
}

/// Returns what `$visitor` makes of the row for `$operator`, if there is one.
macro_rules! instructions {
    (
        $visitor:ident, $operator:ident, $operand:ty, [$a:ident, $b:ident, $c:ident];
        $($name:ident -> $result:ty = $value:expr;)*
    ) => {
        match $operator {
            $($name => {
                struct Row;
                impl Arithmetic for Row {
                    type Operand = $operand;
                    type Result = $result;

                    #[inline(always)]
                    #[allow(unused, clippy::all, reason = "one row serves every width and sign")]
                    fn apply([$a, $b, $c]: [$operand; 3]) -> Result<$result, &'static str> {
                        Ok($value)
                    }
                }
                return Some($visitor.visit::<Row>());
            })*
            _ => {}
        }
    };
}

macro_rules! rows {
    (Bool, $visitor:ident, $operator:ident, $t:ident) => {
        instructions! { $visitor, $operator, bool, [a, b, c];
            And -> bool = a & b;
            Or -> bool = a | b;
            Xor -> bool = a ^ b;
            Not -> bool = !a;
            Eq -> bool = a == b;
            Ne -> bool = a != b;
        }
    };
    (Signed, $visitor:ident, $operator:ident, $t:ident) => {
        rows!(integers, $visitor, $operator, $t);
        instructions! { $visitor, $operator, $t, [a, b, c];
            Abs -> $t = a.wrapping_abs();
            ShrUnsigned -> $t = a.cast_unsigned().wrapping_shr(b as u32).cast_signed();
        }
    };
    (Unsigned, $visitor:ident, $operator:ident, $t:ident) => {
        rows!(integers, $visitor, $operator, $t);
        instructions! { $visitor, $operator, $t, [a, b, c];
            Abs -> $t = a;
            ShrUnsigned -> $t = a.wrapping_shr(b as u32);
        }
    };
    (Float, $visitor:ident, $operator:ident, $t:ident) => {
        rows!(numbers, $visitor, $operator, $t);
        instructions! { $visitor, $operator, $t, [a, b, c];
            Add -> $t = a + b;
            Sub -> $t = a - b;
            Mul -> $t = a * b;
            Div -> $t = a / b;
            Rem -> $t = a % b;
            Neg -> $t = -a;
            Abs -> $t = a.abs();
            Min -> $t = if a < b { a } else if b < a { b } else if a == b { <$t>::from_bits(a.to_bits() | b.to_bits()) } else { a + b };
            Max -> $t = if a > b { a } else if b > a { b } else if a == b { <$t>::from_bits(a.to_bits() & b.to_bits()) } else { a + b };
            Fma -> $t = a.mul_add(b, c);
            Sqrt -> $t = a.sqrt();
            Floor -> $t = a.floor();
            Ceil -> $t = a.ceil();
            Trunc -> $t = a.trunc();
            Round -> $t = a.round_ties_even();
            Copysign -> $t = a.copysign(b);
            Pow -> $t = a.powf(b);
            Exp -> $t = a.exp();
            Log -> $t = a.ln();
            Log2 -> $t = a.log2();
            Log10 -> $t = a.log10();
            Sin -> $t = a.sin();
            Cos -> $t = a.cos();
            Tan -> $t = a.tan();
            Asin -> $t = a.asin();
            Acos -> $t = a.acos();
            Atan -> $t = a.atan();
            Atan2 -> $t = a.atan2(b);
            Sinh -> $t = a.sinh();
            Cosh -> $t = a.cosh();
            Tanh -> $t = a.tanh();
            Hypot -> $t = a.hypot(b);
        }
    };
    (numbers, $visitor:ident, $operator:ident, $t:ident) => {
        instructions! { $visitor, $operator, $t, [a, b, c];
            Eq -> bool = a == b;
            Ne -> bool = a != b;
            Lt -> bool = a < b;
            Le -> bool = a <= b;
            Gt -> bool = a > b;
            Ge -> bool = a >= b;
        }
    };
    (integers, $visitor:ident, $operator:ident, $t:ident) => {
        rows!(numbers, $visitor, $operator, $t);
        instructions! { $visitor, $operator, $t, [a, b, c];
            Add -> $t = a.wrapping_add(b);
            Sub -> $t = a.wrapping_sub(b);
            Mul -> $t = a.wrapping_mul(b);
            Div -> $t = a.wrapping_div(divisor(b)?);
            Rem -> $t = a.wrapping_rem(divisor(b)?);
            FloorDiv -> $t = a.wrapping_div(divisor(b)?) - rounds_up(a.wrapping_rem(b), b) as $t;
            FloorMod -> $t = a.wrapping_rem(divisor(b)?) + if rounds_up(a.wrapping_rem(b), b) { b } else { 0 };
            Neg -> $t = a.wrapping_neg();
            Min -> $t = a.min(b);
            Max -> $t = a.max(b);
            And -> $t = a & b;
            Or -> $t = a | b;
            Xor -> $t = a ^ b;
            Not -> $t = !a;
            Shl -> $t = a.wrapping_shl(b as u32);
            Shr -> $t = a.wrapping_shr(b as u32);
            RotateLeft -> $t = a.rotate_left(b as u32);
            RotateRight -> $t = a.rotate_right(b as u32);
            LeadingZeros -> $t = a.leading_zeros() as $t;
            TrailingZeros -> $t = a.trailing_zeros() as $t;
            CountOnes -> $t = a.count_ones() as $t;
            SwapBytes -> $t = a.swap_bytes();
            MulHigh -> $t = match <$t>::BITS {
                128 => high_product(a as i128, b as i128) as $t,
                bits => ((a as i128).wrapping_mul(b as i128) >> bits) as $t,
            };
            CheckedAdd -> $t = a.checked_add(b).ok_or(OVERFLOW)?;
            CheckedSub -> $t = a.checked_sub(b).ok_or(OVERFLOW)?;
            CheckedMul -> $t = a.checked_mul(b).ok_or(OVERFLOW)?;
            CheckedNeg -> $t = a.checked_neg().ok_or(OVERFLOW)?;
            CheckedDiv -> $t = a.checked_div(divisor(b)?).ok_or(OVERFLOW)?;
            AddOverflows -> bool = a.overflowing_add(b).1;
            SubOverflows -> bool = a.overflowing_sub(b).1;
            MulOverflows -> bool = a.overflowing_mul(b).1;
            NegOverflows -> bool = a.overflowing_neg().1;
            DivOverflows -> bool = b != 0 && a.overflowing_div(b).1;
            SaturatingAdd -> $t = a.saturating_add(b);
            SaturatingSub -> $t = a.saturating_sub(b);
        }
    };
}

#[inline(always)]
fn divisor<T: Primitive>(number: T) -> Result<T, &'static str> {
    if number == T::default() { Err(DIVISION_BY_ZERO) } else { Ok(number) }
}

/// Whether rounding a quotient to zero has rounded it up.
#[inline(always)]
fn rounds_up<T: Primitive>(remainder: T, divisor: T) -> bool {
    let zero = T::default();
    remainder != zero && (remainder < zero) != (divisor < zero)
}

/// The upper half of a product of 256 bits, from those of the operands' halves.
fn high_product(a: i128, b: i128) -> i128 {
    let low = |number: i128| i128::from(number as u64);
    let lowest = (low(a).cast_unsigned() * low(b).cast_unsigned()) >> 64;
    let first = (a >> 64) * low(b) + lowest.cast_signed();
    let second = low(a) * (b >> 64) + low(first);
    (a >> 64) * (b >> 64) + (first >> 64) + (second >> 64)
}

/// Rust's `as`, which is what the conversions mean.
trait Convert<To>: Primitive {
    fn convert(self) -> To;
}

struct Conversion<From, To>(From, To);

impl<From: Convert<To>, To: Primitive> Arithmetic for Conversion<From, To> {
    type Operand = From;
    type Result = To;

    #[inline(always)]
    fn apply([number, ..]: [From; 3]) -> Result<To, &'static str> {
        Ok(number.convert())
    }
}

struct SameBits<From, To>(From, To);

impl<From: Primitive, To: Primitive> Arithmetic for SameBits<From, To> {
    type Operand = From;
    type Result = To;

    #[inline(always)]
    fn apply([number, ..]: [From; 3]) -> Result<To, &'static str> {
        Ok(To::with_bits(number.into_bits()))
    }
}

macro_rules! as_number {
    (Bool, $flag:expr) => {
        u8::from($flag)
    };
    ($kind:ident, $number:expr) => {
        $number
    };
}

macro_rules! dispatch {
    ($($scalar:ident $constant:ident $rust:ident $name:literal $kind:ident [$($to:ident)?];)*) => {
        dispatch!(@each [$($scalar $rust $kind,)*] [$($($to $rust,)?)*]);
    };
    (@each [$($scalar:ident $rust:ident $kind:ident,)*] $targets:tt) => {
        $(dispatch!(@conversions $rust $kind $targets);)*

        fn visit_by_type<V: Visitor>(scalar: Scalar, operator: Operator, visitor: V) -> Option<V::Output> {
            match scalar {
                $(Scalar::$scalar => {
                    rows!($kind, visitor, operator, $rust);
                    dispatch!(@convert visitor operator $rust $targets)
                })*
            }
        }
    };
    (@conversions $from:ident $kind:ident [$($to:ident $target:ident,)*]) => {$(
        impl Convert<$target> for $from {
            #[inline(always)]
            fn convert(self) -> $target {
                as_number!($kind, self) as $target
            }
        }
    )*};
    (@convert $visitor:ident $operator:ident $from:ident [$($to:ident $target:ident,)*]) => {
        match $operator {
            $($to => Some($visitor.visit::<Conversion<$from, $target>>()),)*
            _ => None,
        }
    };
}

crate::with_scalars!(dispatch);

impl Prim {
    /// What `visitor` makes of this instruction, which must [exist](Self::exists).
    pub fn visit<V: Visitor>(self, visitor: V) -> V::Output {
        let output = match (self.operator, self.scalar) {
            (Reinterpret, Scalar::Float) => Some(visitor.visit::<SameBits<f64, u64>>()),
            (Reinterpret, Scalar::U64) => Some(visitor.visit::<SameBits<u64, f64>>()),
            (Reinterpret, Scalar::F32) => Some(visitor.visit::<SameBits<f32, u32>>()),
            (Reinterpret, Scalar::U32) => Some(visitor.visit::<SameBits<u32, f32>>()),
            (operator, scalar) => visit_by_type(scalar, operator, visitor),
        };
        output.unwrap_or_else(|| panic!("there is no instruction {self}"))
    }
}
