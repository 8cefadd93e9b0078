//! An op's meaning as a small expression of scalar instructions.

use super::{Bits, Operator, Prim, Primitive, Scalar};

/// A scalar expression over an op's operands. The folder evaluates it, and the engines compile it
/// in place, so such an op is as fast as a standard one.
#[derive(Clone, Debug, PartialEq)]
pub enum Formula {
    /// The operand with this index and type.
    Operand(usize, Scalar),
    /// These bits, as this type.
    Constant(Bits, Scalar),
    /// An instruction applied to as many expressions as it takes, which are evaluated in order.
    Apply(Prim, Vec<Formula>),
    /// The second if the first holds, and else the third. All three are evaluated.
    Select(Box<[Formula; 3]>),
    /// Raises with this message unless the first holds, and then gives the second.
    Require(&'static str, Box<[Formula; 2]>),
}

impl Formula {
    /// A constant of the scalar that `T` is. `From` serves only `int` and `float`, so that a
    /// literal without a suffix is one of those.
    pub fn constant<T: Primitive>(value: T) -> Self {
        Self::Constant(value.into_bits(), T::SCALAR)
    }

    /// Applies `operator`, for this expression's type, to it.
    pub fn unary(self, operator: Operator) -> Self {
        Self::Apply(operator.on(self.result()), vec![self])
    }

    /// Applies `operator`, for this expression's type, to it and `other`.
    pub fn binary(self, operator: Operator, other: impl Into<Self>) -> Self {
        Self::Apply(operator.on(self.result()), vec![self, other.into()])
    }

    /// Applies `operator`, for this expression's type, to it, `second` and `third`.
    pub fn ternary(
        self,
        operator: Operator,
        second: impl Into<Self>,
        third: impl Into<Self>,
    ) -> Self {
        Self::Apply(operator.on(self.result()), vec![self, second.into(), third.into()])
    }

    /// `then` if this holds, and else `otherwise`.
    pub fn select(self, then: impl Into<Self>, otherwise: impl Into<Self>) -> Self {
        Self::Select(Box::new([self, then.into(), otherwise.into()]))
    }

    /// `then`, after raising with `message` unless this holds.
    pub fn require(self, message: &'static str, then: Self) -> Self {
        Self::Require(message, Box::new([self, then]))
    }

    /// The type of its value.
    pub fn result(&self) -> Scalar {
        match self {
            Self::Operand(_, scalar) | Self::Constant(_, scalar) => *scalar,
            Self::Apply(prim, _) => prim.result(),
            Self::Select(parts) => parts[1].result(),
            Self::Require(_, parts) => parts[1].result(),
        }
    }

    /// The instruction, if this is just that applied to the operands in order.
    #[inline]
    pub fn as_prim(&self) -> Option<Prim> {
        let Self::Apply(prim, parts) = self else { return None };
        parts
            .iter()
            .enumerate()
            .all(|(index, part)| matches!(part, Self::Operand(operand, _) if *operand == index))
            .then_some(*prim)
    }

    /// Whether it is well typed for an op with these parameters.
    #[doc(hidden)]
    pub fn fits(&self, params: &[Option<Scalar>]) -> bool {
        let all = |parts: &[Self], scalar| {
            parts.iter().all(|part| part.fits(params) && part.result() == scalar)
        };
        match self {
            Self::Operand(index, scalar) => params.get(*index) == Some(&Some(*scalar)),
            Self::Constant(bits, scalar) => *bits <= scalar.mask(),
            Self::Apply(prim, parts) => {
                prim.exists() && parts.len() == prim.operator.arity() && all(parts, prim.scalar)
            }
            Self::Select(parts) => {
                all(&parts[..1], Scalar::Bool) && all(&parts[1..], self.result())
            }
            Self::Require(_, parts) => all(&parts[..1], Scalar::Bool) && parts[1].fits(params),
        }
    }

    /// Evaluates it as far as `operand` knows the operands' bits. An error is one that it may
    /// raise, or, if all operands are known, that it does.
    pub fn eval(
        &self,
        operand: &impl Fn(usize) -> Option<Bits>,
    ) -> Result<Option<Bits>, &'static str> {
        Ok(match self {
            Self::Operand(index, _) => operand(*index),
            Self::Constant(bits, _) => Some(*bits),
            Self::Apply(prim, parts) => {
                let mut known = [Some(0); 3];
                for (slot, part) in known.iter_mut().zip(parts) {
                    *slot = part.eval(operand)?;
                }
                match known {
                    [Some(a), Some(b), Some(c)] => Some(prim.eval(&[a, b, c])?),
                    [a, b, _] => prim.possible_error([a, b]).map_or(Ok(None), Err)?,
                }
            }
            Self::Select(parts) => {
                let (condition, then, otherwise) =
                    (parts[0].eval(operand)?, parts[1].eval(operand)?, parts[2].eval(operand)?);
                condition.and_then(|condition| if condition != 0 { then } else { otherwise })
            }
            Self::Require(_, parts) if parts[0].eval(operand)? == Some(1) => {
                parts[1].eval(operand)?
            }
            Self::Require(message, _) => return Err(message),
        })
    }

    /// Whether it may raise for some operands.
    pub fn may_raise(&self) -> bool {
        self.eval(&|_| None).is_err()
    }
}

impl From<Prim> for Formula {
    fn from(prim: Prim) -> Self {
        Self::Apply(
            prim,
            (0..prim.operator.arity()).map(|index| Self::Operand(index, prim.scalar)).collect(),
        )
    }
}

impl From<i64> for Formula {
    fn from(number: i64) -> Self {
        Self::constant(number)
    }
}

impl From<f64> for Formula {
    fn from(number: f64) -> Self {
        Self::constant(number)
    }
}
