//! The scalar instructions of the machine level, as Cranelift's.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Type, Value, types};
use inlayer_value::scalar::Operator::{self, *};
use inlayer_value::scalar::{Prim, Scalar};

use super::translate::{Translator, type_of};
use crate::lir::Reg;

/// The condition for signed integers, and that for floats.
fn conditions(operator: Operator) -> Option<(IntCC, FloatCC)> {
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
        let [a, b, c] = [0, 1, 2].map(|index| uses.get(index).map(|&reg| self.value(reg)));
        let a = a.expect("an instruction has an operand");
        let operands = [a, b.unwrap_or(a), c.unwrap_or(a)];
        if let Some(target) = prim.operator.target() {
            self.conversion(a, prim.scalar, target)
        } else if prim.scalar.is_float() {
            self.on_floats(prim.operator, operands)
        } else if let Some((_, telling)) = prim.operator.unchecked() {
            let (result, overflows) = self.with_overflow(telling.on(prim.scalar), operands);
            self.fail_if(overflows, true);
            result
        } else if let Some(index) = self.small_factor(prim, uses) {
            // One address computation, in a third of a multiplication's time.
            let factor = self.function.bits(uses[index]).unwrap_or(1);
            let shifted = self.ins().ishl_imm_s(operands[1 - index], i64::from(factor.ilog2()));
            self.ins().iadd(operands[1 - index], shifted)
        } else {
            self.on_integers(prim, operands)
        }
    }

    fn small_factor(&self, prim: Prim, uses: &[Reg]) -> Option<usize> {
        let is_small = |&reg: &Reg| matches!(self.function.bits(reg), Some(3 | 5 | 9));
        uses.iter().position(is_small).filter(|_| prim.operator == Mul)
    }

    fn conversion(&mut self, number: Value, from: Scalar, to: Scalar) -> Value {
        let (ty, ins) = (type_of(to), self.ins());
        match (from.is_float(), to.is_float()) {
            (true, true) if to.bits() > from.bits() => ins.fpromote(ty, number),
            (true, true) => ins.fdemote(ty, number),
            (true, false) => ins.fcvt_to_sint_sat(ty, number),
            (false, true) => ins.fcvt_from_sint(ty, number),
            _ if from.is_signed() && to.bits() > from.bits() => ins.sextend(ty, number),
            _ => self.retype(number, ty),
        }
    }

    /// The bits of `value`, cut or padded with zeros, as a `to`.
    pub(super) fn retype(&mut self, mut value: Value, to: Type) -> Value {
        let from = self.cursor.func.dfg.value_type(value);
        let as_integer = |ty: Type| Type::int(ty.bits() as u16).unwrap_or(types::I64);
        if from.is_float() {
            value = self.ins().bitcast(as_integer(from), MemFlagsData::new(), value);
        }
        if from.bits() < to.bits() {
            value = self.ins().uextend(as_integer(to), value);
        } else if from.bits() > to.bits() {
            value = self.ins().ireduce(as_integer(to), value);
        }
        if to.is_float() { self.ins().bitcast(to, MemFlagsData::new(), value) } else { value }
    }

    fn with_overflow(&mut self, prim: Prim, [a, b, _]: [Value; 3]) -> (Value, Value) {
        let ins = self.ins();
        match (prim.operator, prim.scalar.is_signed()) {
            (AddOverflows, true) => ins.sadd_overflow(a, b),
            (AddOverflows, false) => ins.uadd_overflow(a, b),
            (SubOverflows, true) => ins.ssub_overflow(a, b),
            (SubOverflows, false) => ins.usub_overflow(a, b),
            (_, true) => ins.smul_overflow(a, b),
            (_, false) => ins.umul_overflow(a, b),
        }
    }

    fn on_integers(&mut self, prim: Prim, [a, b, c]: [Value; 3]) -> Value {
        if matches!(prim.operator, AddOverflows | SubOverflows | MulOverflows) {
            return self.with_overflow(prim, [a, b, c]).1;
        }
        let ins = self.ins();
        match (prim.operator, prim.scalar.is_signed()) {
            (operator, is_signed) if let Some((signed, _)) = conditions(operator) => {
                ins.icmp(if is_signed { signed } else { signed.unsigned() }, a, b)
            }
            (Add, _) => ins.iadd(a, b),
            (Sub, _) => ins.isub(a, b),
            (Mul, _) => ins.imul(a, b),
            (MulHigh, true) => ins.smulhi(a, b),
            (MulHigh, false) => ins.umulhi(a, b),
            (Div, true) => ins.sdiv(a, b),
            (Div, false) => ins.udiv(a, b),
            (Rem, true) => ins.srem(a, b),
            (Rem, false) => ins.urem(a, b),
            (Neg, _) => ins.ineg(a),
            (And, _) => ins.band(a, b),
            (Or, _) => ins.bor(a, b),
            (Xor, _) => ins.bxor(a, b),
            (Not, _) if prim.scalar == Scalar::Bool => ins.icmp_imm_s(IntCC::Equal, a, 0),
            (Not, _) => ins.bnot(a),
            (Shl, _) => ins.ishl(a, b),
            (Shr, true) => ins.sshr(a, b),
            (Shr | ShrUnsigned, _) => ins.ushr(a, b),
            (RotateLeft, _) => ins.rotl(a, b),
            (RotateRight, _) => ins.rotr(a, b),
            (LeadingZeros, _) => ins.clz(a),
            (TrailingZeros, _) => ins.ctz(a),
            (CountOnes, _) => ins.popcnt(a),
            (SwapBytes, _) => ins.bswap(a),
            _ => unreachable!("{prim} is expanded"),
        }
    }

    fn on_floats(&mut self, operator: Operator, [a, b, c]: [Value; 3]) -> Value {
        let ins = self.ins();
        match operator {
            // Cranelift knows a select on `<` of its own arms as a minimum or a maximum.
            Gt => ins.fcmp(FloatCC::LessThan, b, a),
            _ if let Some((_, condition)) = conditions(operator) => ins.fcmp(condition, a, b),
            Add => ins.fadd(a, b),
            Sub => ins.fsub(a, b),
            Mul => ins.fmul(a, b),
            Div => ins.fdiv(a, b),
            Fma => ins.fma(a, b, c),
            Neg => ins.fneg(a),
            Abs => ins.fabs(a),
            Min => ins.fmin(a, b),
            Max => ins.fmax(a, b),
            Sqrt => ins.sqrt(a),
            Floor => ins.floor(a),
            Ceil => ins.ceil(a),
            Trunc => ins.trunc(a),
            Round => ins.nearest(a),
            Copysign => ins.fcopysign(a, b),
            _ => unreachable!("{operator:?} is expanded"),
        }
    }
}
