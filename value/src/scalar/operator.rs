//! The table of operations on scalars.

use super::{Kind, Scalar};

/// What the table says of an operator.
#[derive(Clone, Copy)]
struct Facts {
    name: &'static str,
    arity: usize,
    /// A letter for each kind that it takes: bools, integers, unsigned integers, floats.
    takes: &'static str,
    summary: &'static str,
}

macro_rules! define_operators {
    (
        $($operator:ident $name:literal $arity:literal $takes:literal $summary:literal;)*
        => $($to:ident $target:ident $target_name:literal $kind:ident;)*
    ) => {
        /// What a [`Prim`](super::Prim) does.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Operator {
            $(#[doc = $summary] $operator,)*
            $(#[doc = concat!("The conversion to `", $target_name, "`.")] $to,)*
        }

        const FACTS: &[Facts] = &[
            $(Facts { name: $name, arity: $arity, takes: $takes, summary: $summary },)*
            $(conversion(concat!("to_", $target_name), Kind::$kind),)*
        ];

        impl Operator {
            /// Every operator.
            pub const ALL: &[Self] = &[$(Self::$operator,)* $(Self::$to,)*];

            /// The conversion to `target`, which any scalar but `bool` has.
            #[inline]
            pub const fn to(target: Scalar) -> Option<Self> {
                match target {
                    $(Scalar::$target => Some(Self::$to),)*
                    Scalar::Bool => None,
                }
            }

            /// The type that it converts to, if it is a conversion.
            #[inline]
            pub const fn target(self) -> Option<Scalar> {
                match self {
                    $(Self::$to => Some(Scalar::$target),)*
                    _ => None,
                }
            }
        }
    };
}

const fn conversion(name: &'static str, target: Kind) -> Facts {
    let (takes, summary) = match target {
        Kind::Float => ("if", "The nearest value of the type."),
        _ => (
            "bif",
            "Integers wrap, or extend by their own sign. Floats round to zero and saturate, and NaN \
             gives 0.",
        ),
    };
    Facts { name, arity: 1, takes, summary }
}

macro_rules! operators {
    ($($scalar:ident $constant:ident $rust:ident $name:literal $kind:ident [$($to:ident)?];)*) => {
        define_operators! {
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
            Shr "shr" 2 "i" "Shift right, keeping the sign of a signed type, by the count modulo the width.";
            ShrUnsigned "shr_unsigned" 2 "i" "Shift right, filling with zeros, by the count modulo the width.";
            RotateLeft "rotate_left" 2 "i" "Rotate left, by the count modulo the width.";
            RotateRight "rotate_right" 2 "i" "Rotate right, by the count modulo the width.";
            LeadingZeros "leading_zeros" 1 "i" "The number of zeros above the highest one.";
            TrailingZeros "trailing_zeros" 1 "i" "The number of zeros below the lowest one.";
            CountOnes "count_ones" 1 "i" "The number of ones.";
            SwapBytes "swap_bytes" 1 "i" "The bytes in the opposite order.";
            MulHigh "mul_high" 2 "i" "The upper half of the product at twice the width.";
            CheckedAdd "checked_add" 2 "i" "The sum. It raises on overflow.";
            CheckedSub "checked_sub" 2 "i" "The difference. It raises on overflow.";
            CheckedMul "checked_mul" 2 "i" "The product. It raises on overflow.";
            CheckedNeg "checked_neg" 1 "i" "The negation. It raises on overflow.";
            CheckedDiv "checked_div" 2 "i" "The quotient, rounded to zero. It raises on zero, and on overflow.";
            AddOverflows "add_overflows" 2 "i" "Whether the sum overflows.";
            SubOverflows "sub_overflows" 2 "i" "Whether the difference overflows.";
            MulOverflows "mul_overflows" 2 "i" "Whether the product overflows.";
            NegOverflows "neg_overflows" 1 "i" "Whether the negation overflows.";
            DivOverflows "div_overflows" 2 "i" "Whether the quotient overflows. Dividing by zero is no overflow.";
            SaturatingAdd "saturating_add" 2 "i" "The sum, or the nearest value that the type has.";
            SaturatingSub "saturating_sub" 2 "i" "The difference, or the nearest value that the type has.";
            Eq "eq" 2 "bif" "Equal.";
            Ne "ne" 2 "bif" "Not equal.";
            Lt "lt" 2 "if" "Less.";
            Le "le" 2 "if" "Less or equal.";
            Gt "gt" 2 "if" "Greater.";
            Ge "ge" 2 "if" "Greater or equal.";
            Reinterpret "reinterpret" 1 "uf" "The same bits: of a float as the unsigned integer of its width, and back.";
            Fma "fma" 3 "f" "The first times the second, plus the third, rounded once.";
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
            => $($($to $scalar $name $kind;)?)*
        }
    };
}

crate::with_scalars!(operators);

impl Operator {
    /// The part of an op's name after the type, such as `floor_div`.
    pub const fn name(self) -> &'static str {
        FACTS[self as usize].name
    }

    /// How many operands it takes.
    #[inline]
    pub const fn arity(self) -> usize {
        FACTS[self as usize].arity
    }

    /// What it does, in a sentence.
    pub const fn summary(self) -> &'static str {
        FACTS[self as usize].summary
    }

    pub(super) fn takes(self, kind: Kind) -> bool {
        let letters: &[char] = match kind {
            Kind::Bool => &['b'],
            Kind::Signed => &['i'],
            Kind::Unsigned => &['i', 'u'],
            Kind::Float => &['f'],
        };
        FACTS[self as usize].takes.contains(letters)
    }

    /// Whether it is one of the six comparisons.
    #[inline]
    pub const fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }

    /// Whether its operands may change places. Which NaN results is not specified.
    #[inline]
    pub const fn is_commutative(self) -> bool {
        use Operator::*;
        matches!(self, Add | Mul | Min | Max | And | Or | Xor | Eq | Ne | MulHigh | SaturatingAdd)
            || matches!(self, CheckedAdd | CheckedMul | AddOverflows | MulOverflows)
    }

    /// For an operator that raises on overflow: the one that wraps, and the one that tells.
    #[inline]
    pub const fn unchecked(self) -> Option<(Self, Self)> {
        use Operator::*;
        Some(match self {
            CheckedAdd => (Add, AddOverflows),
            CheckedSub => (Sub, SubOverflows),
            CheckedMul => (Mul, MulOverflows),
            CheckedNeg => (Neg, NegOverflows),
            CheckedDiv => (Div, DivOverflows),
            _ => return None,
        })
    }
}
