//! Random arithmetic on every scalar.

use inlayer_ir::eval::{Operator, Scalar};
use inlayer_ir::{Attr, Built, Type, Value};

use super::Body;

/// The operators that passes and engines have the most rules for, and that are chosen most often.
const COMMON: &[Operator] = {
    use Operator::*;
    &[Add, Sub, Mul, Div, Div, Rem, FloorDiv, And, Eq, Lt]
};

impl Body<'_, '_, '_> {
    /// A constant, or an `int` in scope as a `scalar`, which the folder may not know.
    pub(super) fn number(&mut self, scalar: Scalar) -> Built<Value> {
        if scalar != Scalar::Int && self.choices.one_in(3) {
            let int = self.value(Type::INT)?;
            return self.convert(int, scalar);
        }
        self.b.constant(Attr::from_bits(self.choices.bits(scalar), scalar), scalar.ty())
    }

    fn convert(&mut self, int: Value, scalar: Scalar) -> Built<Value> {
        match Operator::to(scalar) {
            Some(Operator::ToInt) => Ok(int),
            Some(conversion) => self.b.op(conversion, &[int]),
            None => self.b.ne(int, 0),
        }
    }

    pub(super) fn arithmetic(&mut self) -> Built<()> {
        let scalars = if self.choices.one_in(8) { &Scalar::ALL[..] } else { &self.palette.scalars };
        let scalar = self.choices.pick(scalars);
        let operators = if self.choices.one_in(3) { COMMON } else { Operator::ALL };
        let operators: Vec<Operator> =
            operators.iter().copied().filter(|operator| operator.on(scalar).exists()).collect();
        let operator = self.choices.pick(&operators);
        let mut operands = self.all(&vec![scalar.ty(); operator.arity()])?;
        // A NaN's bits are not specified, and only these could show or choose them.
        let touches_bits = matches!(operator, Operator::Copysign | Operator::Reinterpret);
        if touches_bits {
            operands = operands
                .into_iter()
                .map(|operand| self.without_nan(operand))
                .collect::<Built<_>>()?;
        }
        let result = self.b.op(operator, &operands)?;
        let result = if touches_bits { self.without_nan(result)? } else { result };
        self.keep(&[result])
    }

    /// A division that only its condition keeps from raising.
    pub(super) fn guarded_division(&mut self) -> Built<()> {
        let scalar = self.choices.pick(&self.palette.scalars);
        let ty = if scalar.is_integer() { scalar.ty() } else { Type::INT };
        let operands = self.all(&[ty; 2])?;
        let operator = self.choices.pick(&[Operator::Div, Operator::Rem, Operator::FloorDiv]);
        let is_safe = self.b.ne(operands[1], 0)?;
        self.b.if_then(is_safe, |b| {
            let result = b.op(operator, &operands)?;
            b.apply("test::log", &[result]).map(drop)
        })
    }

    pub(super) fn without_nan(&mut self, value: Value) -> Built<Value> {
        if !Scalar::of(self.b.type_of(value)?).is_some_and(Scalar::is_float) {
            return Ok(value);
        }
        let is_number = self.b.eq(value, value)?;
        self.b.select(is_number, value, -1)
    }

    /// Keeps more integers and floats alive across a statement than a processor has registers.
    pub(super) fn crowd_registers(&mut self, depth: usize) -> Built<()> {
        let other = self.choices.pick(&Scalar::ALL);
        let mut live = Vec::new();
        let mut int = self.b.param(0)?;
        for _ in 0..12 + self.choices.below(40) {
            // Each differs from the last, so that none are merged.
            let product = self.b.mul(int, 31)?;
            int = self.b.add(product, 7)?;
            let scalar =
                self.choices.pick(&[Scalar::Int, Scalar::Float, Scalar::Int, Scalar::F32, other]);
            live.push(self.convert(int, scalar)?);
        }
        self.statement(depth + 1)?;
        live.reverse();
        let all = self.b.tuple(&live)?;
        self.apply_to("test::log", &[all])
    }
}
