//! Every scalar instruction, from the few that a back end has.

use inlayer_value::scalar::Operator::{self, *};
use inlayer_value::scalar::{Kind as ScalarKind, Prim, Primitive, Scalar};

use super::Expander;
use crate::abi::Ty;
use crate::lir::{Kind, Reg, Regs};
use crate::native::machine::Machine;
use crate::native::services::{self, Cause};

/// The least and the greatest value of an integer type, as `int`s.
fn bounds(scalar: Scalar) -> [i64; 2] {
    let greatest = (scalar.mask() >> u32::from(scalar.is_signed())) as i64;
    [if scalar.is_signed() { !greatest } else { 0 }, greatest]
}

impl Expander<'_> {
    #[inline]
    pub(super) fn prim(&mut self, prim: Prim, operands: &[Reg]) -> Reg {
        match (prim.operator, prim.scalar.kind()) {
            (Add | Sub | Mul | And | Or | Xor | Eq | Ne | Lt | Le | Gt | Ge, _)
                if prim.scalar.bits() >= 32 =>
            {
                self.code.prim(prim, operands)
            }
            (operator, _) if let Some(target) = operator.target() => {
                self.conversion(operands[0], target)
            }
            (Reinterpret, _) => self.code.retype(operands[0], Ty::Scalar(prim.result())),
            (_, ScalarKind::Bool) => self.code.prim(prim, operands),
            (_, ScalarKind::Float) => self.on_floats(prim, operands),
            _ => self.on_integers(prim, operands),
        }
    }

    fn on_floats(&mut self, prim: Prim, operands: &[Reg]) -> Reg {
        let is_an_instruction = match prim.operator {
            Div | Neg | Abs | Sqrt | Min | Max | Copysign => true,
            Floor | Ceil | Trunc | Round => self.features.rounding,
            Fma => self.features.fma,
            _ => false,
        };
        if is_an_instruction {
            return self.code.prim(prim, operands);
        }
        let mut uses = Regs::from_slice(operands);
        uses.insert(0, self.address(services::float_function(prim)));
        self.code.inst(Kind::Op(Machine::Call), &uses, &[Ty::Scalar(prim.scalar)])[0]
    }

    fn conversion(&mut self, number: Reg, to: Scalar) -> Reg {
        let from = self.code.ty(number).scalar();
        match (from.is_float(), to.is_float()) {
            (false, true) if from == Scalar::U64 => self.unsigned_to_float(number, to),
            (false, true) => {
                let wide = self.code.convert(number, Scalar::Int);
                self.code.convert(wide, to)
            }
            (true, false) if to == Scalar::U64 => self.float_to_unsigned(number),
            (true, false) if to != Scalar::Int => {
                let wide = self.code.convert(number, Scalar::Int);
                self.clamp(wide, to)
            }
            _ => self.code.convert(number, to),
        }
    }

    /// The `to` that is nearest to the `int` `wide`.
    fn clamp(&mut self, wide: Reg, to: Scalar) -> Reg {
        let [least, greatest] = bounds(to).map(|bound| self.code.int(bound));
        let raised = self.choose(Gt, wide, least);
        let clamped = self.choose(Lt, raised, greatest);
        self.code.convert(clamped, to)
    }

    /// `a` if `comparison` holds between the two, and else `b`.
    fn choose(&mut self, comparison: Operator, a: Reg, b: Reg) -> Reg {
        let holds = self.code.apply(comparison, &[a, b]);
        self.code.select(holds, a, b)
    }

    /// A number with the top bit set is halved first. Its lowest bit is kept, for the rounding.
    fn unsigned_to_float(&mut self, number: Reg, to: Scalar) -> Reg {
        let signed = self.code.convert(number, Scalar::Int);
        let is_large = self.code.apply_with(Lt, signed, 0);
        let halves =
            [self.code.apply_with(ShrUnsigned, signed, 1), self.code.apply_with(And, signed, 1)];
        let half = self.code.apply(Or, &halves);
        let fitting = self.code.select(is_large, half, signed);
        let float = self.code.convert(fitting, to);
        // Doubling by a product needs no select of floats.
        let extra = self.code.convert(is_large, Scalar::Int);
        let factor = self.code.apply_with(Add, extra, 1);
        let factor = self.code.convert(factor, to);
        self.code.apply(Mul, &[float, factor])
    }

    fn float_to_unsigned(&mut self, number: Reg) -> Reg {
        const HALF: f64 = (1_u64 << 63) as f64;
        let number = self.code.convert(number, Scalar::Float);
        let half = self.code.constant(HALF.into_bits() as u64, Ty::Scalar(Scalar::Float));
        let excess = self.code.apply(Sub, &[number, half]);
        let [small, excess] = [number, excess].map(|float| self.code.convert(float, Scalar::Int));
        let zero = self.code.int(0);
        let (small, large) =
            (self.choose(Gt, small, zero), self.code.apply_with(Xor, excess, i64::MIN));
        let is_large = self.code.apply(Ge, &[number, half]);
        let bits = self.code.select(is_large, large, small);
        self.code.convert(bits, Scalar::U64)
    }

    fn on_integers(&mut self, prim: Prim, operands: &[Reg]) -> Reg {
        let Prim { operator, scalar } = prim;
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        match operator {
            CheckedNeg | NegOverflows => {
                let operands = [self.code.integer(0, scalar), a];
                self.prim(
                    if operator == CheckedNeg { CheckedSub } else { SubOverflows }.on(scalar),
                    &operands,
                )
            }
            DivOverflows if !scalar.is_signed() => self.code.constant(0, Ty::BOOL),
            DivOverflows => {
                let tests = [(a, bounds(scalar)[0]), (b, -1)].map(|(operand, number)| {
                    let wide = self.code.convert(operand, Scalar::Int);
                    self.code.apply_with(Eq, wide, number)
                });
                self.code.apply(And, &tests)
            }
            CheckedDiv => {
                let overflows = self.prim(DivOverflows.on(scalar), operands);
                self.forbid_overflow(overflows);
                self.prim(Div.on(scalar), operands)
            }
            Abs if !scalar.is_signed() => a,
            Div | Rem | FloorDiv | FloorMod | MulHigh | SaturatingAdd | SaturatingSub
                if scalar.bits() < 64 =>
            {
                self.in_64_bits(prim, operands)
            }
            _ if scalar.bits() < 32 => self.in_64_bits(prim, operands),
            Div | Rem | FloorDiv | FloorMod => self.divide(operator, a, b),
            Min => self.choose(Lt, a, b),
            Max => self.choose(Gt, a, b),
            Abs => {
                let negated = self.code.apply(Neg, &[a]);
                self.choose(Gt, a, negated)
            }
            SaturatingAdd | SaturatingSub => self.saturate(operator, a, b),
            _ => self.code.prim(prim, operands),
        }
    }

    fn forbid_overflow(&mut self, overflows: Reg) {
        let fits = self.code.apply(Not, &[overflows]);
        self.require(fits, Cause::Overflow);
    }

    fn saturate(&mut self, operator: Operator, a: Reg, b: Reg) -> Reg {
        let scalar = self.code.ty(a).scalar();
        let (wrapping, telling) =
            if operator == SaturatingAdd { (Add, AddOverflows) } else { (Sub, SubOverflows) };
        let bound = if scalar.is_signed() {
            // It overflows on the side of the first operand.
            let sign = self.code.apply_with(Shr, a, 63);
            self.code.apply_with(Xor, sign, i64::MAX)
        } else {
            self.code.integer(if operator == SaturatingAdd { -1 } else { 0 }, scalar)
        };
        let (result, overflows) =
            (self.code.apply(wrapping, &[a, b]), self.code.apply(telling, &[a, b]));
        self.code.select(overflows, bound, result)
    }

    /// Computes on narrow integers as `int`s, which hold every exact result.
    fn in_64_bits(&mut self, Prim { operator, scalar }: Prim, operands: &[Reg]) -> Reg {
        let bits = i64::from(scalar.bits());
        let wide: Regs = operands.iter().map(|&operand| self.widen(operand)).collect();
        let result = match operator {
            _ if operator.is_comparison() => return self.code.apply(operator, &wide),
            AddOverflows | SubOverflows | MulOverflows => {
                let exact = match operator {
                    AddOverflows => Add,
                    SubOverflows => Sub,
                    _ => Mul,
                };
                let exact = self.code.apply(exact, &wide);
                let wrapped = self.code.convert(exact, scalar);
                let wrapped = self.widen(wrapped);
                return self.code.apply(Ne, &[exact, wrapped]);
            }
            _ if let Some((wrapping, telling)) = operator.unchecked() => {
                let overflows = self.prim(telling.on(scalar), operands);
                self.forbid_overflow(overflows);
                self.code.apply(wrapping, &wide)
            }
            SaturatingAdd | SaturatingSub => {
                let exact =
                    self.code.apply(if operator == SaturatingAdd { Add } else { Sub }, &wide);
                return self.clamp(exact, scalar);
            }
            MulHigh => {
                let product = self.code.apply(Mul, &wide);
                self.code.apply_with(Shr, product, bits)
            }
            Shl | Shr => {
                let count = self.code.apply_with(And, wide[1], bits - 1);
                self.code.apply(operator, &[wide[0], count])
            }
            ShrUnsigned | RotateLeft | RotateRight | LeadingZeros | TrailingZeros | CountOnes
            | SwapBytes => {
                let padded = self.code.retype(operands[0], Ty::INT);
                self.on_bits(operator, [padded, wide[wide.len() - 1]], bits)
            }
            // Without signs, a division needs none of the care for them.
            Div | Rem | FloorDiv | FloorMod if !scalar.is_signed() => {
                let [a, b] = [wide[0], wide[1]].map(|word| self.code.convert(word, Scalar::U64));
                self.divide(operator, a, b)
            }
            _ => self.prim(operator.on(Scalar::Int), &wide),
        };
        self.code.convert(result, scalar)
    }

    /// A constant stays one, so that a division still knows its divisor.
    fn widen(&mut self, narrow: Reg) -> Reg {
        match self.code.bits(narrow) {
            Some(bits) => self.code.int(self.code.ty(narrow).scalar().integer(bits.into()) as i64),
            None => self.code.convert(narrow, Scalar::Int),
        }
    }

    /// Applies `operator` to the low `bits` of `padded`, whose others are zeros.
    fn on_bits(&mut self, operator: Operator, [padded, count]: [Reg; 2], bits: i64) -> Reg {
        let code = &mut self.code;
        match operator {
            LeadingZeros => {
                let zeros = code.apply(LeadingZeros, &[padded]);
                code.apply_with(Sub, zeros, 64 - bits)
            }
            TrailingZeros => {
                let bounded = code.apply_with(Or, padded, 1 << bits);
                code.apply(TrailingZeros, &[bounded])
            }
            CountOnes => code.apply(CountOnes, &[padded]),
            SwapBytes => {
                let swapped = code.apply(SwapBytes, &[padded]);
                code.apply_with(ShrUnsigned, swapped, 64 - bits)
            }
            _ => {
                // A rotation is a shift of two copies side by side.
                let copies = if operator == ShrUnsigned {
                    padded
                } else {
                    code.apply_with(Mul, padded, 1 << bits | 1)
                };
                let count = if operator == RotateLeft { code.apply(Neg, &[count]) } else { count };
                let count = code.apply_with(And, count, bits - 1);
                code.apply(ShrUnsigned, &[copies, count])
            }
        }
    }
}
