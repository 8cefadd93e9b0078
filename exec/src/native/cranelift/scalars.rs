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
        let unused_bits = 64 - from.bits();
        let constant = |reg: &Reg| {
            self.function
                .info(*reg)
                .constant
                .map(|bits| (bits as i64) << unused_bits >> unused_bits)
        };
        let constants = [constant(&uses[0]), uses.get(1).and_then(constant)];
        if prim.divides() {
            return self.divide(prim.operator, from, a, b, constants[1]);
        } else if let (
            Mul,
            false,
            [Some(factor @ (3 | 5 | 9)), _] | [_, Some(factor @ (3 | 5 | 9))],
        ) = (prim.operator, from.is_float(), constants)
        {
            // One address computation, in a third of a multiplication's time.
            let other = if constants[0] == Some(factor) { b } else { a };
            let shifted = self.ins().ishl_imm_s(other, i64::from(factor.ilog2()));
            return self.ins().iadd(other, shifted);
        } else if let Some(function) = float_function(prim) {
            let address = self.word(function.expose_provenance() as u64);
            return self.call_address(address, &[a, b]);
        }
        let ins = self.ins();
        match (prim.operator, from.is_float()) {
            // Cranelift knows a select on `<` of its own arms as a minimum or a maximum.
            (Gt, true) => ins.fcmp(FloatCC::LessThan, b, a),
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
        match constant {
            Some(1..) => self.divide_by_positive(operator, ty, a, b),
            Some(_) => self.divide_in_general(operator, ty, a, b),
            None => {
                // Both are seldom negative, and then one unsigned division gives every kind of
                // result.
                let (plain, general, onwards) =
                    (self.new_block(), self.new_block(), self.new_block());
                let less = self.ins().iadd_imm_s(b, -1);
                let either = self.ins().bor(a, less);
                let either = self.ins().bor(either, b);
                let is_plain = self.ins().icmp_imm_s(IntCC::SignedGreaterThanOrEqual, either, 0);
                self.ins().brif(is_plain, plain, &[], general, &[]);
                self.enter(general, true);
                let result = self.divide_in_general(operator, ty, a, b);
                self.ins().jump(onwards, &[result.into()]);
                self.enter(plain, false);
                let result = if matches!(operator, Div | FloorDiv) {
                    self.ins().udiv(a, b)
                } else {
                    self.ins().urem(a, b)
                };
                self.ins().jump(onwards, &[result.into()]);
                self.enter(onwards, false);
                self.cursor.func.dfg.append_block_param(onwards, ty)
            }
        }
    }

    /// Cranelift turns a division by a constant into a multiplication.
    fn divide_by_positive(&mut self, operator: Operator, ty: Type, a: Value, b: Value) -> Value {
        let quotient = if matches!(operator, Div | Rem) {
            self.ins().sdiv(a, b)
        } else {
            // The complement of a negative number rounds the other way, and needs no sign.
            let sign = self.ins().sshr_imm_s(a, i64::from(ty.bits() - 1));
            let magnitude = self.ins().bxor(a, sign);
            let quotient = self.ins().udiv(magnitude, b);
            self.ins().bxor(quotient, sign)
        };
        if matches!(operator, Div | FloorDiv) { quotient } else { self.remainder(a, b, quotient) }
    }

    fn divide_in_general(&mut self, operator: Operator, ty: Type, a: Value, b: Value) -> Value {
        // The machine traps on a division by zero, and on `MIN / -1`.
        self.require(b);
        let (one, negates) = (self.constant(1, ty), self.ins().icmp_imm_s(IntCC::Equal, b, -1));
        let (negated, divisor) = (self.ins().ineg(a), self.ins().select(negates, one, b));
        let dividend = self.ins().select(negates, negated, a);
        let mut quotient = self.ins().sdiv(dividend, divisor);
        if matches!(operator, FloorDiv | FloorMod) {
            let remainder = self.remainder(a, b, quotient);
            let signs = self.ins().bxor(remainder, b);
            let down = self.ins().sshr_imm_s(signs, i64::from(ty.bits() - 1));
            let lower = self.ins().iadd(quotient, down);
            quotient = self.ins().select(remainder, lower, quotient);
        }
        if matches!(operator, Div | FloorDiv) { quotient } else { self.remainder(a, b, quotient) }
    }

    fn remainder(&mut self, a: Value, b: Value, quotient: Value) -> Value {
        let product = self.ins().imul(quotient, b);
        self.ins().isub(a, product)
    }
}
