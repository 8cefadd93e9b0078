//! Arithmetic on `i128`, as that on its two words. No engine knows the type.

use inlayer_ir::eval::Operator::{self, *};
use inlayer_ir::eval::{Prim, Scalar};
use inlayer_value::scalar::OVERFLOW;
use smallvec::smallvec;

use super::Lowering;
use crate::abi::Helper;
use crate::lir::{Operation, Reg, Regs, Writer};

/// The low word, which is unsigned, and the high one.
type Wide = [Reg; 2];

impl Lowering<'_> {
    /// Applies `prim`, whose operands or result are wide, to these words.
    pub(super) fn wide(&mut self, prim: Prim, words: &[Reg]) -> Regs {
        let code = &mut self.code;
        let (operator, target) = (prim.operator, prim.result());
        match (operator, words) {
            (_, &[narrow]) if !prim.scalar.is_float() => extend(code, narrow)[..].into(),
            (_, &[low, _]) if operator.target().is_some_and(Scalar::is_integer) => {
                smallvec![code.convert(low, target)]
            }
            (Not, &[low, high]) => smallvec![code.apply(Not, &[low]), code.apply(Not, &[high])],
            (Neg, &[low, high]) => {
                let zero = [code.integer(0, Scalar::U64), code.int(0)];
                sum(code, Sub, zero, [low, high])[..].into()
            }
            (_, &[a_low, a_high, b_low, b_high])
                if let Some(result) =
                    self.wide_binary(operator, [a_low, a_high], [b_low, b_high]) =>
            {
                result
            }
            _ => {
                let layout = self.layout(target.ty());
                self.help(Helper::Wide(prim), words, layout.words())
            }
        }
    }

    fn wide_binary(&mut self, operator: Operator, a: Wide, b: Wide) -> Option<Regs> {
        let code = &mut self.code;
        let words = match operator {
            Add | Sub => sum(code, operator, a, b),
            Mul => product(code, a, b),
            And | Or | Xor => [0, 1].map(|word| code.apply(operator, &[a[word], b[word]])),
            Eq | Ne | Lt | Le | Gt | Ge => return Some(smallvec![compare(code, operator, a, b)]),
            Min | Max => {
                let is_first = compare(code, if operator == Min { Lt } else { Gt }, a, b);
                return Some(self.select(is_first, &a, &b));
            }
            AddOverflows | SubOverflows => {
                let operator = if operator == AddOverflows { Add } else { Sub };
                let result = sum(code, operator, a, b);
                let sign = overflow_sign(code, operator, [a, b, result]);
                return Some(smallvec![code.apply_with(Lt, sign, 0)]);
            }
            CheckedAdd | CheckedSub => {
                let operator = operator.unchecked()?.0;
                let result = sum(code, operator, a, b);
                let sign = overflow_sign(code, operator, [a, b, result]);
                let fits = code.apply_with(Ge, sign, 0);
                self.raising(OVERFLOW).guard(fits);
                result
            }
            Shl | Shr | ShrUnsigned => {
                let count = code.bits(b[0])? % 128;
                shift(code, operator, a, count as i64)
            }
            _ => return None,
        };
        Some(words[..].into())
    }
}

fn extend(code: &mut Writer<Operation>, narrow: Reg) -> Wide {
    let low = code.convert(narrow, Scalar::U64);
    if !code.ty(narrow).scalar().is_signed() {
        return [low, code.int(0)];
    }
    let signed = code.convert(low, Scalar::Int);
    [low, code.apply_with(Shr, signed, 63)]
}

/// `operator` is `Add` or `Sub`.
fn sum(code: &mut Writer<Operation>, operator: Operator, a: Wide, b: Wide) -> Wide {
    let low = code.apply(operator, &[a[0], b[0]]);
    let carries = code.apply(Lt, &if operator == Add { [low, a[0]] } else { [a[0], b[0]] });
    let carry = code.convert(carries, Scalar::Int);
    let high = code.apply(operator, &[a[1], b[1]]);
    [low, code.apply(operator, &[high, carry])]
}

/// A word that is negative if the sum or difference `result` has overflowed.
fn overflow_sign(
    code: &mut Writer<Operation>,
    operator: Operator,
    [a, b, result]: [Wide; 3],
) -> Reg {
    let differs_from_a = code.apply(Xor, &[a[1], result[1]]);
    let could = code.apply(Xor, &[b[1], if operator == Add { result[1] } else { a[1] }]);
    code.apply(And, &[differs_from_a, could])
}

fn product(code: &mut Writer<Operation>, a: Wide, b: Wide) -> Wide {
    let carried = code.apply(MulHigh, &[a[0], b[0]]);
    let mut high = code.convert(carried, Scalar::Int);
    for [low, other_high] in [[a[0], b[1]], [b[0], a[1]]] {
        let low = code.convert(low, Scalar::Int);
        let cross = code.apply(Mul, &[low, other_high]);
        high = code.apply(Add, &[high, cross]);
    }
    [code.apply(Mul, &[a[0], b[0]]), high]
}

fn compare(code: &mut Writer<Operation>, operator: Operator, a: Wide, b: Wide) -> Reg {
    let [low, high] = [0, 1].map(|word| code.apply(operator, &[a[word], b[word]]));
    let is_tie = code.apply(Eq, &[a[1], b[1]]);
    code.select(is_tie, low, high)
}

fn shift(code: &mut Writer<Operation>, operator: Operator, [low, high]: Wide, count: i64) -> Wide {
    let unsigned_high = code.convert(high, Scalar::U64);
    let mut joined = |upper: Reg, lower: Reg, bits_of_upper: i64| {
        let upper = code.apply_with(Shl, upper, 64 - bits_of_upper);
        let lower = code.apply_with(Shr, lower, bits_of_upper);
        code.apply(Or, &[upper, lower])
    };
    let [low, high] = match (operator, count) {
        (_, 0) => [low, high],
        (Shl, ..64) => {
            let high = joined(unsigned_high, low, 64 - count);
            [code.apply_with(Shl, low, count), high]
        }
        (_, ..64) => [joined(unsigned_high, low, count), code.apply_with(operator, high, count)],
        (Shl, _) => [code.int(0), code.apply_with(Shl, low, count - 64)],
        (Shr, _) => [code.apply_with(Shr, high, count - 64), code.apply_with(Shr, high, 63)],
        _ => [code.apply_with(ShrUnsigned, high, count - 64), code.int(0)],
    };
    [code.convert(low, Scalar::U64), code.convert(high, Scalar::Int)]
}
