//! One operation on one type.

use super::{Arithmetic, Bits, Kind, Operator, Primitive, Scalar, Visitor};

/// One scalar instruction, such as `int::add`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Prim {
    /// What it does.
    pub operator: Operator,
    /// The type of its operands.
    pub scalar: Scalar,
}

impl Operator {
    /// The instruction that applies it to `scalar`s.
    #[inline]
    pub const fn on(self, scalar: Scalar) -> Prim {
        Prim { operator: self, scalar }
    }
}

struct OnBits<'a>(&'a [Bits]);

impl Visitor for OnBits<'_> {
    type Output = Result<Bits, &'static str>;

    fn visit<A: Arithmetic>(self) -> Self::Output {
        let operand = |index: usize| A::Operand::with_bits(self.0.get(index).copied().unwrap_or(0));
        A::apply([operand(0), operand(1), operand(2)]).map(Primitive::into_bits)
    }
}

impl Prim {
    /// Every instruction that [exists](Self::exists).
    pub fn all() -> impl Iterator<Item = Self> {
        let on = |scalar| Operator::ALL.iter().map(move |operator| operator.on(scalar));
        Scalar::ALL.into_iter().flat_map(on).filter(|prim| prim.exists())
    }

    /// Whether the operator is defined for the type. No conversion is to the type itself.
    pub fn exists(self) -> bool {
        self.operator.takes(self.scalar.kind())
            && self.operator.target() != Some(self.scalar)
            && (self.operator != Operator::Reinterpret || self.reinterpreted().is_some())
    }

    fn reinterpreted(self) -> Option<Scalar> {
        let kind = if self.scalar.is_float() { Kind::Unsigned } else { Kind::Float };
        Scalar::with(kind, self.scalar.bits())
    }

    /// The type of its result.
    #[inline]
    pub fn result(self) -> Scalar {
        use Operator::*;
        match self.operator {
            AddOverflows | SubOverflows | MulOverflows | NegOverflows | DivOverflows => {
                Scalar::Bool
            }
            operator if operator.is_comparison() => Scalar::Bool,
            Reinterpret => self.reinterpreted().unwrap_or(self.scalar),
            operator => operator.target().unwrap_or(self.scalar),
        }
    }

    /// Whether it raises if its second operand is zero.
    #[inline]
    pub const fn divides(self) -> bool {
        use Operator::*;
        matches!(self.operator, Div | Rem | FloorDiv | FloorMod | CheckedDiv)
            && self.scalar.is_integer()
    }

    /// Whether it raises for some operands.
    #[inline]
    pub const fn may_raise(self) -> bool {
        self.divides() || self.operator.unchecked().is_some()
    }

    /// The result, or the message that it raises.
    pub fn eval(self, operands: &[Bits]) -> Result<Bits, &'static str> {
        self.visit(OnBits(operands))
    }
}

impl std::fmt::Display for Prim {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}::{}", self.scalar.name(), self.operator.name())
    }
}
