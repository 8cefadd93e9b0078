//! What can be told of an instruction when only some of its operands are known.
//!
//! The folder and [`Formula::reduced`](super::Formula::reduced) both go by these rules.

use super::{Bits, DIVISION_BY_ZERO, Kind, OVERFLOW, Operator, Prim};

/// Something simpler that gives what an instruction gives, and that never raises.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortcut {
    /// The operand with this index.
    Operand(usize),
    /// These bits, of the result's type.
    Constant(Bits),
    /// This operator, applied to the first operand and these bits.
    Cheaper(Operator, Bits),
}

impl Prim {
    /// What can stand for it, given those of its first two operands that are constants (`Some`).
    pub fn shortcut(self, operands: [Option<Bits>; 2]) -> Option<Shortcut> {
        self.identity_operand(operands)
            .map(Shortcut::Operand)
            .or_else(|| self.settled_result(operands).map(Shortcut::Constant))
            .or_else(|| self.by_power_of_two(operands[1]?))
    }

    /// What can stand for it if its two operands are one value.
    pub fn shortcut_for_equal_operands(self) -> Option<Shortcut> {
        use Operator::*;
        match self.operator {
            // These would be wrong for a NaN or an infinity.
            _ if self.scalar.is_float() => None,
            Sub | Xor | CheckedSub | SaturatingSub | SubOverflows => Some(Shortcut::Constant(0)),
            Ne | Lt | Gt => Some(Shortcut::Constant(0)),
            Eq | Le | Ge => Some(Shortcut::Constant(1)),
            And | Or | Min | Max => Some(Shortcut::Operand(0)),
            _ => None,
        }
    }

    /// A message that it may raise, unless its constant operands rule that out.
    pub fn possible_error(self, operands: [Option<Bits>; 2]) -> Option<&'static str> {
        if self.divides() {
            let Some(divisor) = operands[1].filter(|&divisor| divisor != 0) else {
                return Some(DIVISION_BY_ZERO);
            };
            let is_checked = self.operator == Operator::CheckedDiv;
            return (is_checked && self.scalar.integer(divisor) == -1).then_some(OVERFLOW);
        }
        (self.may_raise() && self.shortcut(operands).is_none()).then_some(OVERFLOW)
    }

    /// What it gives without running, if a constant operand (`Some`) makes it an identity: the
    /// other operand. This holds for every value, so of floats it says nothing.
    pub fn identity_operand(self, operands: [Option<Bits>; 2]) -> Option<usize> {
        use Operator::*;
        let neutral = match (self.operator, self.scalar.kind()) {
            (_, Kind::Float) => return None,
            (Add | Sub | Or | Xor | Shl | Shr | ShrUnsigned | RotateLeft | RotateRight, _) => 0,
            (CheckedAdd | CheckedSub | SaturatingAdd | SaturatingSub, _) | (Ne, Kind::Bool) => 0,
            (Mul | Div | FloorDiv | CheckedMul | CheckedDiv, _) => 1,
            (And, _) | (Eq, Kind::Bool) => self.scalar.mask(),
            _ => return None,
        };
        self.beside(neutral, operands)
    }

    /// As [`identity_operand`](Self::identity_operand), for floats: `x * 1`, `x / 1` and `x - 0`.
    /// These make a signalling NaN quiet, which `reinterpret` can show, so they are identities only
    /// for an `x` from an instruction that [gives no such NaN](Self::is_quiet).
    pub fn quiet_identity_operand(self, operands: [Option<Bits>; 2]) -> Option<usize> {
        let neutral = match self.operator {
            Operator::Mul | Operator::Div => 1.0,
            Operator::Sub => 0.0,
            _ => return None,
        };
        self.beside(self.scalar.bits_of_float(neutral)?, operands)
    }

    /// Whether it gives a float that is never a signalling NaN.
    pub fn is_quiet(self) -> bool {
        use Operator::*;
        let computes = matches!(self.operator, Add | Sub | Mul | Div | Fma | Sqrt);
        self.result().is_float() && (computes || self.operator.target().is_some())
    }

    /// The other operand, if one is `neutral` and stands where that changes nothing.
    fn beside(self, neutral: Bits, operands: [Option<Bits>; 2]) -> Option<usize> {
        match operands {
            [_, Some(second)] if second == neutral => Some(0),
            [Some(first), _] if first == neutral && self.operator.is_commutative() => Some(1),
            _ => None,
        }
    }

    /// The result, if one constant operand decides it.
    fn settled_result(self, operands: [Option<Bits>; 2]) -> Option<Bits> {
        use Operator::*;
        let ones = self.scalar.mask();
        match self.operator {
            // These would be wrong for a NaN, an infinity or a negative zero.
            _ if self.scalar.is_float() => None,
            Mul | CheckedMul | MulHigh | And if operands.contains(&Some(0)) => Some(0),
            Rem | FloorMod if operands[1] == Some(1) => Some(0),
            Or if operands.contains(&Some(ones)) => Some(ones),
            _ => None,
        }
    }

    /// A shift and a mask round down, as every division of unsigned integers does.
    fn by_power_of_two(self, divisor: Bits) -> Option<Shortcut> {
        use Operator::*;
        if !self.divides() || !divisor.is_power_of_two() || self.scalar.integer(divisor) < 0 {
            return None;
        }
        match (self.operator, self.scalar.kind()) {
            (FloorDiv, _) | (Div | CheckedDiv, Kind::Unsigned) => {
                Some(Shortcut::Cheaper(Shr, divisor.ilog2().into()))
            }
            (FloorMod, _) | (Rem, Kind::Unsigned) => Some(Shortcut::Cheaper(And, divisor - 1)),
            _ => None,
        }
    }
}
