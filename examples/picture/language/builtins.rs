//! Vectors, and the functions that are single ops.

use inlayer::ir::OpName;
use inlayer::prelude::*;

use super::dialect::{NOISE, SATURATE};

/// The standard operators that a scene calls by their own names.
const MATHS: &[Operator] = {
    use Operator::*;
    &[Abs, Min, Max, Sqrt, Floor, Ceil, Round, Pow, Exp, Log, Log2, Sin, Cos, Tan, Atan2, Tanh]
};

/// The other functions that apply to each component of a vector.
const OTHERS: [(&str, OpName<'_>); 4] = [
    ("float", OpName::Operator(Operator::ToFloat)),
    ("int", OpName::Operator(Operator::ToInt)),
    ("noise", OpName::Name(NOISE)),
    ("saturate", OpName::Name(SATURATE)),
];

fn ops() -> impl Iterator<Item = (&'static str, OpName<'static>)> {
    MATHS.iter().map(|&operator| (operator.name(), operator.into())).chain(OTHERS)
}

pub(super) struct Builtins {
    /// Three floats. A colour is the same.
    pub(super) vec: Type,
}

impl Builtins {
    pub(super) fn names() -> impl Iterator<Item = &'static str> {
        ops().map(|(name, _)| name).chain(["vec"])
    }

    /// Calls the built-in function `name`, if there is one.
    pub(super) fn call(
        &self,
        builder: &mut Builder<'_>,
        name: &str,
        args: &[Value],
    ) -> Option<Built<Value>> {
        if name == "vec" {
            return Some(builder.record(self.vec, args));
        }
        ops().find(|(known, _)| *known == name).map(|(_, op)| self.map(builder, op, args))
    }

    /// Applies a scalar op, to each component if any operand is a vector.
    pub(super) fn map<'a>(
        &self,
        builder: &mut Builder<'_>,
        op: impl Into<OpName<'a>>,
        operands: &[Value],
    ) -> Built<Value> {
        let op = op.into();
        let is_vec = |builder: &Builder<'_>, value| builder.type_of(value) == Ok(self.vec);
        if !operands.iter().any(|&operand| is_vec(builder, operand)) {
            return builder.op(op, operands);
        }
        let mut components = Vec::new();
        for index in 0..3 {
            let mut scalars = operands.to_vec();
            for scalar in &mut scalars {
                if is_vec(builder, *scalar) {
                    *scalar = builder.element(*scalar, index)?;
                }
            }
            components.push(builder.op(op, &scalars)?);
        }
        let not_for_vectors =
            |builder: &Builder<'_>| builder.error("this is not defined for vectors");
        builder.record(self.vec, &components).map_err(|_| not_for_vectors(builder))
    }

    pub(super) fn color(&self, builder: &mut Builder<'_>, channels: [u8; 3]) -> Built<Value> {
        let [red, green, blue] = channels.map(|channel| builder.float(f64::from(channel) / 255.0));
        builder.record(self.vec, &[red?, green?, blue?])
    }

    pub(super) fn component(
        &self,
        builder: &mut Builder<'_>,
        vec: Value,
        name: &str,
    ) -> Built<Value> {
        builder.expect(format_args!("`.{name}`"), vec, self.vec)?;
        match name {
            "x" | "r" => builder.element(vec, 0),
            "y" | "g" => builder.element(vec, 1),
            "z" | "b" => builder.element(vec, 2),
            _ => Err(builder.error("a vector has `x`, `y` and `z`, or `r`, `g` and `b`")),
        }
    }
}
