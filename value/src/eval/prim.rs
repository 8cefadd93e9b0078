//! The scalar instructions, and the one statement of what each computes.
//!
//! A scalar travels as 64 bits: its own, padded with zeros.

use crate::types::Type;

/// A type that fits a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is the type of its name")]
pub enum Scalar {
    Bool,
    Int,
    I32,
    Float,
    F32,
}

impl Scalar {
    /// All five.
    pub const ALL: [Self; 5] = [Self::Bool, Self::Int, Self::I32, Self::Float, Self::F32];

    /// The scalar that `ty` is.
    #[inline]
    pub fn of(ty: Type) -> Option<Self> {
        Self::ALL.into_iter().find(|scalar| scalar.ty() == ty)
    }

    /// Its type.
    #[inline]
    pub const fn ty(self) -> Type {
        [Type::BOOL, Type::INT, Type::I32, Type::FLOAT, Type::F32][self as usize]
    }

    /// How many bytes it takes in a slice.
    pub const fn bytes(self) -> usize {
        [1, 8, 4, 8, 4][self as usize]
    }

    /// Whether it is `float` or `f32`.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::Float | Self::F32)
    }

    /// Whether it is `int` or `i32`.
    pub const fn is_integer(self) -> bool {
        matches!(self, Self::Int | Self::I32)
    }
}

macro_rules! operators {
    ($($operator:ident $name:literal $arity:literal $on:literal $doc:literal;)*) => {
        /// What a [`Prim`] does.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Operator {
            $(#[doc = $doc] $operator,)*
        }

        impl Operator {
            /// Every operator.
            pub const ALL: &[Self] = &[$(Self::$operator),*];

            /// The name, the number of operands, which of bools, integers and floats it takes, and
            /// what it does.
            const fn facts(self) -> (&'static str, usize, &'static str, &'static str) {
                match self {
                    $(Self::$operator => ($name, $arity, $on, $doc),)*
                }
            }
        }
    };
}

operators! {
    Add "add" 2 "if" "The sum. Integers wrap.";
    Sub "sub" 2 "if" "The difference. Integers wrap.";
    Mul "mul" 2 "if" "The product. Integers wrap.";
    Div "div" 2 "if" "The quotient. For integers it rounds to zero, wraps, and raises on zero.";
    Rem "rem" 2 "if" "The remainder, with the dividend's sign. For integers it raises on zero.";
    FloorDiv "floor_div" 2 "i" "The quotient, rounded down. It wraps, and raises on zero.";
    FloorMod "floor_mod" 2 "i" "The remainder, with the divisor's sign. It raises on zero.";
    Neg "neg" 1 "if" "The negation. Integers wrap.";
    Abs "abs" 1 "if" "The magnitude. Integers wrap.";
    Min "min" 2 "if" "The lesser. For floats a NaN wins, and -0 is below 0.";
    Max "max" 2 "if" "The greater. For floats a NaN wins, and 0 is above -0.";
    And "and" 2 "bi" "Bitwise and.";
    Or "or" 2 "bi" "Bitwise or.";
    Xor "xor" 2 "bi" "Bitwise exclusive or.";
    Not "not" 1 "bi" "Bitwise complement.";
    Shl "shl" 2 "i" "Shift left, by the count modulo the width.";
    Shr "shr" 2 "i" "Shift right, keeping the sign, by the count modulo the width.";
    ShrUnsigned "shr_unsigned" 2 "i" "Shift right, filling with zeros, by the count modulo the width.";
    Eq "eq" 2 "bif" "Equal.";
    Ne "ne" 2 "bif" "Not equal.";
    Lt "lt" 2 "if" "Less.";
    Le "le" 2 "if" "Less or equal.";
    Gt "gt" 2 "if" "Greater.";
    Ge "ge" 2 "if" "Greater or equal.";
    ToInt "to_int" 1 "bif" "To `int`. Floats round to zero and saturate, and NaN gives 0.";
    ToI32 "to_i32" 1 "bif" "To `i32`. An `int` wraps. Floats round to zero and saturate, and NaN gives 0.";
    ToFloat "to_float" 1 "if" "To the nearest `float`.";
    ToF32 "to_f32" 1 "if" "To the nearest `f32`.";
    Sqrt "sqrt" 1 "f" "The square root.";
    Floor "floor" 1 "f" "Rounded down.";
    Ceil "ceil" 1 "f" "Rounded up.";
    Trunc "trunc" 1 "f" "Rounded to zero.";
    Round "round" 1 "f" "Rounded to the nearest, and a half to the even.";
    Copysign "copysign" 2 "f" "The first's magnitude with the second's sign.";
    Pow "pow" 2 "f" "The first to the power of the second.";
    Exp "exp" 1 "f" "The exponential.";
    Log "log" 1 "f" "The natural logarithm.";
    Log2 "log2" 1 "f" "The logarithm to base 2.";
    Log10 "log10" 1 "f" "The logarithm to base 10.";
    Sin "sin" 1 "f" "The sine.";
    Cos "cos" 1 "f" "The cosine.";
    Tan "tan" 1 "f" "The tangent.";
    Asin "asin" 1 "f" "The inverse sine.";
    Acos "acos" 1 "f" "The inverse cosine.";
    Atan "atan" 1 "f" "The inverse tangent.";
    Atan2 "atan2" 2 "f" "The angle of the point (second, first).";
    Sinh "sinh" 1 "f" "The hyperbolic sine.";
    Cosh "cosh" 1 "f" "The hyperbolic cosine.";
    Tanh "tanh" 1 "f" "The hyperbolic tangent.";
    Hypot "hypot" 2 "f" "The length of the vector of the two.";
}

impl Operator {
    /// The part of an op's name after the type, such as `floor_div`.
    pub const fn name(self) -> &'static str {
        self.facts().0
    }

    /// How many operands it takes.
    pub const fn arity(self) -> usize {
        self.facts().1
    }

    /// What it does, in a sentence.
    pub const fn summary(self) -> &'static str {
        self.facts().3
    }

    /// Whether it is one of the six comparisons.
    pub const fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }

    /// Whether its operands may change places. Which NaN results is not specified.
    pub const fn is_commutative(self) -> bool {
        use Operator::*;
        matches!(self, Add | Mul | Min | Max | And | Or | Xor | Eq | Ne)
    }

    /// The instruction that applies it to `scalar`s.
    pub const fn on(self, scalar: Scalar) -> Prim {
        Prim { operator: self, scalar }
    }
}

/// One scalar instruction, such as `int::add`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Prim {
    /// What it does.
    pub operator: Operator,
    /// The type of its operands.
    pub scalar: Scalar,
}

trait Bits {
    fn bits(self) -> u64;
}

macro_rules! bits {
    ($($ty:ty => |$x:ident| $bits:expr;)*) => {$(
        impl Bits for $ty {
            #[inline(always)]
            fn bits(self) -> u64 {
                let $x = self;
                $bits
            }
        }
    )*};
}

bits! {
    bool => |x| x.into();
    i64 => |x| x as u64;
    i32 => |x| (x as u32).into();
    f64 => |x| x.to_bits();
    f32 => |x| x.to_bits().into();
}

/// The operators that read the same for all numbers.
macro_rules! on_numbers {
    ($operator:expr, $a:ident, $b:ident) => {
        match $operator {
            Eq => ($a == $b).bits(),
            Ne => ($a != $b).bits(),
            Lt => ($a < $b).bits(),
            Le => ($a <= $b).bits(),
            Gt => ($a > $b).bits(),
            Ge => ($a >= $b).bits(),
            ToInt => ($a as i64).bits(),
            ToI32 => ($a as i32).bits(),
            ToFloat => ($a as f64).bits(),
            ToF32 => ($a as f32).bits(),
            _ => return None,
        }
    };
}

macro_rules! on_integers {
    ($operator:expr, $a:expr, $b:expr) => {{
        let (a, b) = ($a, $b);
        let rounds_up = || a.wrapping_rem(b) != 0 && (a < 0) != (b < 0);
        let number = match $operator {
            Add => a.wrapping_add(b),
            Sub => a.wrapping_sub(b),
            Mul => a.wrapping_mul(b),
            Div | Rem | FloorDiv | FloorMod if b == 0 => return None,
            Div => a.wrapping_div(b),
            Rem => a.wrapping_rem(b),
            FloorDiv => a.wrapping_div(b) - if rounds_up() { 1 } else { 0 },
            FloorMod => a.wrapping_rem(b) + if rounds_up() { b } else { 0 },
            Neg => a.wrapping_neg(),
            Abs => a.wrapping_abs(),
            Min => a.min(b),
            Max => a.max(b),
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            Not => !a,
            Shl => a.wrapping_shl(b as u32),
            Shr => a.wrapping_shr(b as u32),
            ShrUnsigned => a.cast_unsigned().wrapping_shr(b as u32).cast_signed(),
            other => return Some(on_numbers!(other, a, b)),
        };
        number.bits()
    }};
}

macro_rules! on_floats {
    ($operator:expr, $a:expr, $b:expr) => {{
        let (a, b) = ($a, $b);
        let number = match $operator {
            Add => a + b,
            Sub => a - b,
            Mul => a * b,
            Div => a / b,
            Rem => a % b,
            Neg => -a,
            Abs => a.abs(),
            Min | Max if a.is_nan() || b.is_nan() => a + b,
            Min => std::cmp::min_by(a, b, |a, b| a.total_cmp(b)),
            Max => std::cmp::max_by(a, b, |a, b| a.total_cmp(b)),
            Sqrt => a.sqrt(),
            Floor => a.floor(),
            Ceil => a.ceil(),
            Trunc => a.trunc(),
            Round => a.round_ties_even(),
            Copysign => a.copysign(b),
            Pow => a.powf(b),
            Exp => a.exp(),
            Log => a.ln(),
            Log2 => a.log2(),
            Log10 => a.log10(),
            Sin => a.sin(),
            Cos => a.cos(),
            Tan => a.tan(),
            Asin => a.asin(),
            Acos => a.acos(),
            Atan => a.atan(),
            Atan2 => a.atan2(b),
            Sinh => a.sinh(),
            Cosh => a.cosh(),
            Tanh => a.tanh(),
            Hypot => a.hypot(b),
            other => return Some(on_numbers!(other, a, b)),
        };
        number.bits()
    }};
}

impl Prim {
    /// Every instruction that [exists](Self::exists).
    pub fn all() -> impl Iterator<Item = Self> {
        let on = |scalar| Operator::ALL.iter().map(move |operator| operator.on(scalar));
        Scalar::ALL.into_iter().flat_map(on).filter(|prim| prim.exists())
    }

    /// Whether the operator is defined for the type. No conversion is to the type itself.
    pub fn exists(self) -> bool {
        let class = if self.scalar.is_float() {
            'f'
        } else if self.scalar.is_integer() {
            'i'
        } else {
            'b'
        };
        self.operator.facts().2.contains(class)
            && !(self.operator.name().starts_with("to_") && self.result() == self.scalar)
    }

    /// The type of its result.
    #[inline]
    pub const fn result(self) -> Scalar {
        match self.operator {
            Operator::ToInt => Scalar::Int,
            Operator::ToI32 => Scalar::I32,
            Operator::ToFloat => Scalar::Float,
            Operator::ToF32 => Scalar::F32,
            operator if operator.is_comparison() => Scalar::Bool,
            _ => self.scalar,
        }
    }

    /// Whether it raises if its second operand is zero.
    #[inline]
    pub const fn divides(self) -> bool {
        use Operator::*;
        self.scalar.is_integer() && matches!(self.operator, Div | Rem | FloorDiv | FloorMod)
    }

    /// The result, or `None` for a division by zero. With one operand, `b` is ignored.
    ///
    /// It is always inlined, so that for a constant `self` only that instruction's code remains.
    #[inline(always)]
    pub fn eval(self, a: u64, b: u64) -> Option<u64> {
        use Operator::*;
        Some(match self.scalar {
            Scalar::Int => on_integers!(self.operator, a as i64, b as i64),
            Scalar::I32 => on_integers!(self.operator, a as i32, b as i32),
            Scalar::Float => on_floats!(self.operator, f64::from_bits(a), f64::from_bits(b)),
            Scalar::F32 => {
                on_floats!(self.operator, f32::from_bits(a as u32), f32::from_bits(b as u32))
            }
            Scalar::Bool => match self.operator {
                And => a & b,
                Or => a | b,
                Xor | Ne => a ^ b,
                Eq => a ^ b ^ 1,
                Not => a ^ 1,
                ToInt | ToI32 => a,
                _ => return None,
            },
        })
    }

    /// As [`eval`](Self::eval), for an instruction that is not known until run time.
    #[inline(never)]
    pub fn eval_any(self, a: u64, b: u64) -> Option<u64> {
        self.eval(a, b)
    }

    /// What it gives without running, if a constant operand (`Some`) makes it an identity: the
    /// other operand. This holds for every value, so of floats it says little.
    pub fn identity_operand(self, operands: [Option<u64>; 2]) -> Option<usize> {
        use Operator::*;
        let ones = [1, u64::MAX, u32::MAX.into(), 0, 0][self.scalar as usize];
        let neutral = match (self.operator, self.scalar) {
            (Mul | Div, Scalar::Float) => 1_f64.bits(),
            (Mul | Div, Scalar::F32) => 1_f32.bits(),
            (Sub, _) => 0,
            (_, Scalar::Float | Scalar::F32) => return None,
            (Add | Or | Xor | Shl | Shr | ShrUnsigned, _) | (Ne, Scalar::Bool) => 0,
            (Mul | Div | FloorDiv, _) => 1,
            (And, _) | (Eq, Scalar::Bool) => ones,
            _ => return None,
        };
        match operands {
            [_, Some(second)] if second == neutral => Some(0),
            [Some(first), _] if first == neutral && self.operator.is_commutative() => Some(1),
            _ => None,
        }
    }
}

impl std::fmt::Display for Prim {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}::{}", self.scalar.ty(), self.operator.name())
    }
}
