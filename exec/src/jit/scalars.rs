//! The scalar instructions as Cranelift's. [`Prim::eval`] says what each must compute.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, Type, Value};
use inlayer_ir::eval::Operator::{self, *};
use inlayer_ir::eval::{Prim, Scalar};

use super::imports::float_function;
use super::translate::{Translator, type_of};
use crate::lir::{Class, Reg};

fn condition(operator: Operator) -> Option<(IntCC, FloatCC)> {
    Some(match operator {
        Eq => (IntCC::Equal, FloatCC::Equal),
        Ne => (IntCC::NotEqual, FloatCC::NotEqual),
        Lt => (IntCC::SignedLessThan, FloatCC::LessThan),
        Le => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
        Gt => (IntCC::SignedGreaterThan, FloatCC::GreaterThan),
        Ge => (IntCC::SignedGreaterThanOrEqual, FloatCC::GreaterThanOrEqual),
        _ => return None,
    })
}

impl Translator<'_> {
    pub(super) fn prim(&mut self, prim: Prim, uses: &[Reg]) -> Value {
        let [from, to] = [prim.scalar, prim.result()].map(|scalar| type_of(Class::Scalar(scalar)));
        let a = self.read(uses[0], from);
        let b = uses.get(1).map_or(a, |&reg| self.read(reg, from));
        if prim.divides() {
            let unused_bits = 64 - from.bits();
            let divisor = self
                .function
                .info(uses[1])
                .constant
                .map(|bits| (bits as i64) << unused_bits >> unused_bits);
            return self.divide(prim.operator, from, a, b, divisor);
        } else if let Some(function) = float_function(prim) {
            let address = self.word(function.expose_provenance() as u64);
            return self.call_address(address, &[a, b]);
        }
        let ins = self.ins();
        match (prim.operator, from.is_float()) {
            (operator, false) if let Some((condition, _)) = condition(operator) => {
                ins.icmp(condition, a, b)
            }
            (operator, true) if let Some((_, condition)) = condition(operator) => {
                ins.fcmp(condition, a, b)
            }
            (Add, false) => ins.iadd(a, b),
            (Sub, false) => ins.isub(a, b),
            (Mul, false) => ins.imul(a, b),
            (Neg, false) => ins.ineg(a),
            (Abs, false) => ins.iabs(a),
            (Min, false) => ins.smin(a, b),
            (Max, false) => ins.smax(a, b),
            (And, _) => ins.band(a, b),
            (Or, _) => ins.bor(a, b),
            (Xor, _) => ins.bxor(a, b),
            (Not, _) if prim.scalar == Scalar::Bool => ins.icmp_imm_s(IntCC::Equal, a, 0),
            (Not, _) => ins.bnot(a),
            (Shl, _) => ins.ishl(a, b),
            (Shr, _) => ins.sshr(a, b),
            (ShrUnsigned, _) => ins.ushr(a, b),
            (ToInt | ToI32, false) if prim.scalar == Scalar::Bool => ins.uextend(to, a),
            (ToInt, false) => ins.sextend(to, a),
            (ToI32, false) => ins.ireduce(to, a),
            (ToFloat | ToF32, false) => ins.fcvt_from_sint(to, a),
            (ToInt | ToI32, true) => ins.fcvt_to_sint_sat(to, a),
            (ToFloat, true) => ins.fpromote(to, a),
            (ToF32, true) => ins.fdemote(to, a),
            (Add, true) => ins.fadd(a, b),
            (Sub, true) => ins.fsub(a, b),
            (Mul, true) => ins.fmul(a, b),
            (Div, true) => ins.fdiv(a, b),
            (Neg, true) => ins.fneg(a),
            (Abs, true) => ins.fabs(a),
            (Min, true) => ins.fmin(a, b),
            (Max, true) => ins.fmax(a, b),
            (Sqrt, _) => ins.sqrt(a),
            (Floor, _) => ins.floor(a),
            (Ceil, _) => ins.ceil(a),
            (Trunc, _) => ins.trunc(a),
            (Round, _) => ins.nearest(a),
            (Copysign, _) => ins.fcopysign(a, b),
            _ => unreachable!(
                "every instruction is tested in every engine, and {prim} has no lowering"
            ),
        }
    }

    fn divide(
        &mut self,
        operator: Operator,
        ty: Type,
        a: Value,
        b: Value,
        constant: Option<i64>,
    ) -> Value {
        let quotient = match (operator, constant) {
            // The complement of a negative number rounds the other way, and needs no sign.
            (FloorDiv | FloorMod, Some(1..)) => {
                let sign = self.ins().sshr_imm_s(a, i64::from(ty.bits() - 1));
                let magnitude = self.ins().bxor(a, sign);
                let quotient = self.ins().udiv(magnitude, b);
                self.ins().bxor(quotient, sign)
            }
            (Div | Rem, Some(1..)) => self.ins().sdiv(a, b),
            (Div | Rem, _) => self.truncated_quotient(ty, a, b),
            _ => {
                let quotient = self.truncated_quotient(ty, a, b);
                let remainder = self.remainder(a, b, quotient);
                let signs = self.ins().bxor(remainder, b);
                let down = self.ins().sshr_imm_s(signs, i64::from(ty.bits() - 1));
                let lower = self.ins().iadd(quotient, down);
                self.ins().select(remainder, lower, quotient)
            }
        };
        if matches!(operator, Div | FloorDiv) { quotient } else { self.remainder(a, b, quotient) }
    }

    /// The machine traps on a division by zero, and on `MIN / -1`.
    fn truncated_quotient(&mut self, ty: Type, a: Value, b: Value) -> Value {
        self.require(b);
        let (one, negates) = (self.constant(1, ty), self.ins().icmp_imm_s(IntCC::Equal, b, -1));
        let (negated, divisor) = (self.ins().ineg(a), self.ins().select(negates, one, b));
        let dividend = self.ins().select(negates, negated, a);
        self.ins().sdiv(dividend, divisor)
    }

    fn remainder(&mut self, a: Value, b: Value, quotient: Value) -> Value {
        let product = self.ins().imul(quotient, b);
        self.ins().isub(a, product)
    }
}
