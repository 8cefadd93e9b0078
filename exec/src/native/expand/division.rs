//! Division of 64-bit integers: without the processor's traps, and by a constant through a
//! multiplication, after Granlund and Montgomery.

use inlayer_value::scalar::Operator::{self, *};
use inlayer_value::scalar::Scalar;

use super::Expander;
use crate::abi::Ty;
use crate::lir::Reg;

/// The least `log` for which `divisor <= 2^log`.
fn log_above(divisor: u64) -> u32 {
    u64::BITS - (divisor - 1).leading_zeros()
}

/// `2^(63 + log) / divisor`, rounded up, which divides exactly all that is below `2^63`.
fn reciprocal(divisor: u64) -> u64 {
    (1_u128 << (63 + log_above(divisor))).div_ceil(divisor.into()) as u64
}

impl Expander<'_> {
    /// `operator` is `Div`, `Rem`, `FloorDiv` or `FloorMod`.
    pub(super) fn divide(&mut self, operator: Operator, a: Reg, b: Reg) -> Reg {
        let is_signed = self.code.ty(a).scalar().is_signed();
        let wants_quotient = matches!(operator, Div | FloorDiv);
        let quotient = match self.code.bits(b) {
            Some(1) => a,
            Some(divisor @ 2..) if !is_signed => self.divide_unsigned_by(a, divisor),
            Some(divisor @ 2..0x8000_0000_0000_0000) if matches!(operator, Div | Rem) => {
                self.divide_signed_by(a, divisor)
            }
            Some(divisor @ 2..0x8000_0000_0000_0000) => self.floor_divide_by(a, divisor),
            _ if !is_signed => {
                self.forbid_zero(b);
                return self.code.apply(if wants_quotient { Div } else { Rem }, &[a, b]);
            }
            Some(_) => self.divide_in_general(operator, a, b),
            None => return self.divide_by_a_variable(operator, a, b),
        };
        if wants_quotient { quotient } else { self.remainder(a, b, quotient) }
    }

    fn forbid_zero(&mut self, divisor: Reg) {
        let is_valid = self.code.apply_with(Ne, divisor, 0);
        self.code.guard(is_valid);
    }

    fn remainder(&mut self, a: Reg, b: Reg, quotient: Reg) -> Reg {
        let product = self.code.apply(Mul, &[quotient, b]);
        self.code.apply(Sub, &[a, product])
    }

    fn divide_unsigned_by(&mut self, a: Reg, divisor: u64) -> Reg {
        let log = log_above(divisor);
        let excess = (u128::from(reciprocal(divisor)) * u128::from(divisor)) % (1 << (63 + log));
        if divisor.is_power_of_two() || excess <= 1 << (log - 1) {
            return self.multiply_by_reciprocal(a, divisor);
        }
        // The multiplier needs 65 bits, so its top one is an addition.
        let low_bits = (((1_u128 << log) - u128::from(divisor)) << 64) / u128::from(divisor) + 1;
        let high = self.code.apply_with(MulHigh, a, low_bits as i64);
        let difference = self.code.apply(Sub, &[a, high]);
        let half = self.code.apply_with(Shr, difference, 1);
        let mean = self.code.apply(Add, &[half, high]);
        self.code.apply_with(Shr, mean, (log - 1).into())
    }

    fn multiply_by_reciprocal(&mut self, unsigned: Reg, divisor: u64) -> Reg {
        let log = i64::from(log_above(divisor));
        if divisor.is_power_of_two() {
            return self.code.apply_with(Shr, unsigned, log);
        }
        let high = self.code.apply_with(MulHigh, unsigned, reciprocal(divisor).cast_signed());
        self.code.apply_with(Shr, high, log - 1)
    }

    fn divide_signed_by(&mut self, a: Reg, divisor: u64) -> Reg {
        let (log, sign) = (i64::from(log_above(divisor)), self.code.apply_with(Shr, a, 63));
        if divisor.is_power_of_two() {
            let bias = self.code.apply_with(ShrUnsigned, sign, 64 - log);
            let biased = self.code.apply(Add, &[a, bias]);
            return self.code.apply_with(Shr, biased, log);
        }
        // The multiplier has its top bit set, and the signed product takes that for a sign.
        let high = self.code.apply_with(MulHigh, a, reciprocal(divisor).cast_signed());
        let high = self.code.apply(Add, &[high, a]);
        let rounded_down = self.code.apply_with(Shr, high, log - 1);
        self.code.apply(Sub, &[rounded_down, sign])
    }

    /// The complement of a negative number rounds the other way, and needs no sign.
    fn floor_divide_by(&mut self, a: Reg, divisor: u64) -> Reg {
        let sign = self.code.apply_with(Shr, a, 63);
        let magnitude = self.code.apply(Xor, &[a, sign]);
        let magnitude = self.code.convert(magnitude, Scalar::U64);
        let quotient = self.multiply_by_reciprocal(magnitude, divisor);
        let quotient = self.code.convert(quotient, Scalar::Int);
        self.code.apply(Xor, &[quotient, sign])
    }

    /// The operands are seldom negative, and then one unsigned division gives every kind of result.
    fn divide_by_a_variable(&mut self, operator: Operator, a: Reg, b: Reg) -> Reg {
        let (wants_quotient, onwards) = (matches!(operator, Div | FloorDiv), self.code.label());
        let less = self.code.apply_with(Sub, b, 1);
        let signs = self.code.apply(Or, &[a, less]);
        let signs = self.code.apply(Or, &[signs, b]);
        let is_plain = self.code.apply_with(Ge, signs, 0);
        let [plain, general] = self.code.branch(is_plain);

        self.code.bind(plain, &[]);
        let unsigned = [a, b].map(|word| self.code.convert(word, Scalar::U64));
        let result = self.code.apply(if wants_quotient { Div } else { Rem }, &unsigned);
        let result = self.code.convert(result, Scalar::Int);
        self.code.jump(onwards, &[result]);

        self.begin_cold(general);
        let quotient = self.divide_in_general(operator, a, b);
        let result = if wants_quotient { quotient } else { self.remainder(a, b, quotient) };
        self.code.jump(onwards, &[result]);
        self.code.bind(onwards, &[Ty::INT])[0]
    }

    /// The quotient, rounded as `operator` does. The processor traps on `MIN / -1`.
    fn divide_in_general(&mut self, operator: Operator, a: Reg, b: Reg) -> Reg {
        self.forbid_zero(b);
        let (negated, one) = (self.code.apply(Neg, &[a]), self.code.int(1));
        let negates = self.code.apply_with(Eq, b, -1);
        let operands = [self.code.select(negates, negated, a), self.code.select(negates, one, b)];
        let quotient = self.code.apply(Div, &operands);
        if matches!(operator, Div | Rem) {
            return quotient;
        }
        let remainder = self.remainder(a, b, quotient);
        let signs = self.code.apply(Xor, &[remainder, b]);
        let down = self.code.apply_with(Shr, signs, 63);
        let lower = self.code.apply(Add, &[quotient, down]);
        let is_inexact = self.code.apply_with(Ne, remainder, 0);
        self.code.select(is_inexact, lower, quotient)
    }
}
