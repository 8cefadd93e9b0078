//! Rust numbers as constants, and as operands that take their type from where they stand.

use super::{Builder, Built};
use crate::attr::Attr;
use crate::eval::{Bits, Data, Operator, Primitive, Scalar};
use crate::graph::Value;
use crate::types::{Type, Types};

/// A [`Value`], or a Rust number or `bool` that is to become a constant.
///
/// A number takes the type of the other operand, or of the variable. That type must hold an integer
/// exactly. A float is rounded to `f32`, and never becomes an integer.
///
/// Where nothing gives it a type it keeps its own, except that an `i32` is an `int`:
/// Rust makes an `i32` of a literal without a suffix.
#[derive(Clone, Copy, Debug)]
pub struct Operand(Given);

#[derive(Clone, Copy, Debug)]
enum Given {
    Value(Value),
    Number(Number),
}

#[derive(Clone, Copy, Debug)]
struct Number {
    bits: Bits,
    scalar: Scalar,
}

impl From<Value> for Operand {
    #[inline]
    fn from(value: Value) -> Self {
        Self(Given::Value(value))
    }
}

impl<T: Primitive> From<T> for Operand {
    #[inline]
    fn from(number: T) -> Self {
        let (bits, scalar) = (number.into_bits(), T::SCALAR);
        match scalar {
            Scalar::I32 => (scalar.integer(bits) as i64).into(),
            _ => Self(Given::Number(Number { bits, scalar })),
        }
    }
}

impl Number {
    fn attr(self) -> Attr {
        Attr::from_bits(self.bits, self.scalar)
    }

    /// The same number as a value of `ty`.
    fn as_type(self, ty: Type, types: &Types) -> Option<Self> {
        if types.is_subtype(self.scalar.ty(), ty) {
            return Some(self);
        }
        let attr = self.attr();
        let (bits, scalar) = match attr.as_integer() {
            Some(integer) => {
                attr.scalar_in(ty, types).or_else(|| exact_float(integer)?.scalar_in(ty, types))?
            }
            None => attr.nearest_in(ty, types)?,
        };
        let held = Self { bits, scalar };
        (held.is_infinite() == self.is_infinite()).then_some(held)
    }

    fn is_infinite(self) -> bool {
        self.scalar.is_float() && self.scalar.float(self.bits).is_infinite()
    }
}

fn exact_float(integer: i128) -> Option<Attr> {
    let magnitude = integer.unsigned_abs();
    let digits = u128::BITS.saturating_sub(magnitude.leading_zeros() + magnitude.trailing_zeros());
    (digits <= f64::MANTISSA_DIGITS).then_some(Attr::Float(integer as f64))
}

macro_rules! binary {
    ($($method:ident $operator:ident,)*) => {$(
        #[doc = concat!("[`binary`](Self::binary) with [`Operator::", stringify!($operator), "`].")]
        #[inline]
        pub fn $method(&mut self, a: impl Into<Operand>, b: impl Into<Operand>) -> Built<Value> {
            self.binary(Operator::$operator, a, b)
        }
    )*};
}

impl Builder<'_> {
    binary! { add Add, sub Sub, mul Mul, div Div, rem Rem, eq Eq, ne Ne, lt Lt, le Le, gt Gt, ge Ge, and And, or Or, }

    /// Applies `operator` to two scalars of one type. Comparisons take strings too.
    #[inline]
    pub fn binary(
        &mut self,
        operator: Operator,
        a: impl Into<Operand>,
        b: impl Into<Operand>,
    ) -> Built<Value> {
        match [a.into().0, b.into().0] {
            [Given::Value(a), Given::Value(b)] => self.binary_of_values(operator, a, b),
            operands => self.binary_with_number(operator, operands),
        }
    }

    /// A constant of the scalar that is exactly `T`, as in `number(255_u8)`.
    pub fn number<T: Primitive>(&mut self, value: T) -> Built<Value> {
        self.make(Given::Number(Number { bits: value.into_bits(), scalar: T::SCALAR }))
    }

    /// `then` if `condition` holds, and else `otherwise`.
    pub fn select(
        &mut self,
        condition: Value,
        then: impl Into<Operand>,
        otherwise: impl Into<Operand>,
    ) -> Built<Value> {
        let mut arms = [then.into().0, otherwise.into().0];
        if arms.iter().any(|arm| matches!(arm, Given::Number(_))) {
            self.expect("`select`", condition, Type::BOOL)?;
            let ty = self.leading_type(arms)?;
            for arm in &mut arms {
                *arm = match self.convert(*arm, ty) {
                    // The arms need not agree: with `None`, a number makes an optional.
                    Err(_) if !self.types().plain(ty).is_scalar() => *arm,
                    converted => converted?,
                };
            }
        }
        let operands = [condition, self.make(arms[0])?, self.make(arms[1])?];
        self.op("value::select", &operands)
    }

    /// `operand` as a value. A number keeps its own type.
    #[inline]
    pub(super) fn operand(&mut self, operand: Operand) -> Built<Value> {
        self.make(operand.0)
    }

    /// `operand` as a value. A number takes the type `ty`.
    #[inline]
    pub(super) fn operand_as(&mut self, operand: Operand, ty: Type) -> Built<Value> {
        match operand.0 {
            Given::Value(value) => Ok(value),
            number => self.convert(number, ty).and_then(|number| self.make(number)),
        }
    }

    /// All is checked before the first constant is made, so that an error changes nothing.
    fn binary_with_number(&mut self, operator: Operator, [a, b]: [Given; 2]) -> Built<Value> {
        let ty = self.leading_type([a, b])?;
        let (a, b) = (self.convert(a, ty)?, self.convert(b, ty)?);
        let scalar = Scalar::of(self.types().plain(ty));
        if operator.arity() != 2 || !scalar.is_some_and(|scalar| operator.on(scalar).exists()) {
            return Err(self.undefined_operator(operator, &[ty, ty]));
        }
        let (a, b) = (self.make(a)?, self.make(b)?);
        self.binary_of_values(operator, a, b)
    }

    /// The type of the first value, or else of the first number.
    fn leading_type(&self, operands: [Given; 2]) -> Built<Type> {
        match operands {
            [Given::Value(value), _] | [_, Given::Value(value)] => self.type_of(value),
            [Given::Number(number), _] => Ok(number.scalar.ty()),
        }
    }

    fn convert(&self, operand: Given, ty: Type) -> Built<Given> {
        let Given::Number(number) = operand else { return Ok(operand) };
        number.as_type(ty, self.types()).map(Given::Number).ok_or_else(|| {
            let shown = Data::from_bits(number.bits, number.scalar);
            self.error(format_args!("{} cannot hold {shown}", self.types().display(ty)))
        })
    }

    #[inline]
    fn make(&mut self, operand: Given) -> Built<Value> {
        match operand {
            Given::Value(value) => Ok(value),
            Given::Number(Number { bits, scalar: Scalar::Int }) => self.int(i64::with_bits(bits)),
            Given::Number(number) => self.literal(number.attr(), number.scalar.ty()),
        }
    }
}
