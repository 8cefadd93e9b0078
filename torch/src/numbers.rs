//! TorchScript's ops on ints, floats and bools.

use inlayer_ir::eval::Operator::*;
use inlayer_ir::eval::{Datum, Evaluation, Fault, Formula, Operator, Scalar};
use inlayer_ir::{Effects, OpDef, Registry, Traits};

use crate::Defined;

const INT: Scalar = Scalar::Int;
const FLOAT: Scalar = Scalar::Float;
const RAISES: Effects = Effects::PURE.with(Traits::RAISES);
const ZERO_TO_NEGATIVE: &str = "0.0 cannot be raised to a negative power";

fn a(scalar: Scalar) -> Formula {
    Formula::Operand(0, scalar)
}

fn float(formula: Formula) -> Formula {
    if formula.result() == FLOAT { formula } else { formula.unary(ToFloat) }
}

fn define(registry: &mut Registry, name: &str, params: &[Scalar], formula: Formula) -> Defined {
    let params: Vec<String> = params.iter().map(|scalar| format!("{:?}", scalar.ty())).collect();
    let schema = registry.schema(&format!(
        "{name}({}) -> {:?}",
        params.join(", "),
        formula.result().ty()
    ))?;
    registry.define(OpDef::from(schema).computing(formula)).map(drop)
}

/// Defines an overload for `Scalar`s, which runs the one of `formulas` that the values fit.
fn define_dynamic(registry: &mut Registry, signature: &str, formulas: Vec<Formula>) -> Defined {
    let may_raise = formulas.iter().any(Formula::may_raise);
    let evaluation = Evaluation::native(move |call| {
        let index = call
            .args
            .iter()
            .fold(0, |index, arg| 2 * index + usize::from(matches!(arg, Datum::Float(_))));
        formulas[index].run(call.args)
    });
    registry
        .define_op(signature, if may_raise { RAISES } else { Effects::PURE }, evaluation)
        .map(drop)
}

/// Defines `name` for ints, floats, their mixtures and `Scalar`s. A mixture is computed in floats.
fn binary(
    registry: &mut Registry,
    name: &str,
    scalar_overload: &str,
    result: &str,
    formula: impl Fn(Formula, Formula) -> Formula,
) -> Defined {
    let is_log = name == "aten::log";
    let overloads = [
        (if is_log { "int_int" } else { "int" }, INT, INT),
        ("int_float", INT, FLOAT),
        ("float_int", FLOAT, INT),
        (if is_log { "float_float" } else { "float" }, FLOAT, FLOAT),
    ];
    let mut formulas = Vec::new();
    for (overload, first, second) in overloads {
        let widen =
            |operand| if first == second && result != "float" { operand } else { float(operand) };
        let typed = formula(widen(a(first)), widen(Formula::Operand(1, second)));
        // Only the overloads for stated types check their operands.
        formulas.push(match &typed {
            Formula::Require(_, parts) => parts[1].clone(),
            unchecked => unchecked.clone(),
        });
        define(registry, &format!("{name}.{overload}"), &[first, second], typed)?;
    }
    define_dynamic(
        registry,
        &format!("{name}{scalar_overload}(Scalar a, Scalar b) -> {result}"),
        formulas,
    )
}

fn unary(registry: &mut Registry, name: &str, formula: impl Fn(Formula) -> Formula) -> Defined {
    define(registry, &format!("{name}.int"), &[INT], formula(a(INT)))?;
    define(registry, &format!("{name}.float"), &[FLOAT], formula(a(FLOAT)))?;
    // PyTorch rounds a float that such an overload gives to single precision.
    let dynamic = |scalar| match formula(a(scalar)) {
        exact if exact.result() == FLOAT => exact.unary(ToF32).unary(ToFloat),
        exact => exact,
    };
    define_dynamic(
        registry,
        &format!("{name}.Scalar(Scalar a) -> Scalar"),
        vec![dynamic(INT), dynamic(FLOAT)],
    )
}

/// C++'s cast as x86 makes it: what does not fit gives the least int.
fn truncate(x: Formula) -> Formula {
    x.clone().binary(Lt, 2_f64.powi(63)).select(x.unary(ToInt), i64::MIN)
}

pub(crate) fn register(registry: &mut Registry) -> Defined {
    arithmetic(registry)?;
    maths(registry)?;
    rare_maths(registry)?;
    integers(registry)?;
    conversions(registry)
}

fn arithmetic(registry: &mut Registry) -> Defined {
    for operator in [Add, Sub, Mul, Eq, Ne, Lt, Le, Gt, Ge] {
        let result = if operator.is_comparison() { "bool" } else { "Scalar" };
        binary(registry, &format!("aten::{}", operator.name()), "", result, |a, b| {
            a.binary(operator, b)
        })?;
    }
    binary(registry, "aten::div", "", "float", |a, b| a.binary(Div, b))?;
    binary(registry, "aten::floordiv", "", "Scalar", |a, b| {
        if a.result() == INT { a.binary(FloorDiv, b) } else { a.binary(Div, b).unary(Floor) }
    })?;
    binary(registry, "aten::remainder", "", "Scalar", |a, b| match a.result() {
        INT => a.binary(FloorMod, b),
        _ => a.binary(Rem, b.clone()).binary(Add, b.clone()).binary(Rem, b),
    })?;
    for (name, operator, test) in [("prim::min", Min, Lt), ("prim::max", Max, Gt)] {
        binary(registry, name, "", "Scalar", |a, b| {
            if a.result() == INT {
                a.binary(operator, b)
            } else {
                a.clone().binary(test, b.clone()).select(a, b)
            }
        })?;
    }
    unary(registry, "aten::neg", |a| a.unary(Neg))?;
    unary(registry, "prim::abs", |a| a.unary(Abs))
}

fn maths(registry: &mut Registry) -> Defined {
    for operator in
        [Sqrt, Exp, Log, Log10, Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh, Round]
    {
        unary(registry, &format!("aten::{}", operator.name()), |a| float(a).unary(operator))?;
    }
    unary(registry, "aten::fabs", |a| float(a).unary(Abs))?;
    unary(registry, "aten::degrees", |a| float(a).binary(Mul, 180.0 / std::f64::consts::PI))?;
    unary(registry, "aten::radians", |a| float(a).binary(Mul, std::f64::consts::PI / 180.0))?;
    for operator in [Floor, Ceil] {
        unary(registry, &format!("aten::{}", operator.name()), |a| match a.result() {
            INT => a,
            _ => a
                .clone()
                .unary(Abs)
                .binary(Le, 2_f64.powi(63))
                .require("Cannot convert float to integer", truncate(a.unary(operator))),
        })?;
    }
    for (name, overload, operator) in
        [("atan2", ".Scalar_Scalar", Atan2), ("fmod", "", Rem), ("copysign", "", Copysign)]
    {
        binary(registry, &format!("aten::{name}"), overload, "float", |a, b| {
            a.binary(operator, b)
        })?;
    }
    binary(registry, "aten::pow", ".Scalar_Scalar", "float", |a, b| {
        // In this form, a constant exponent shows that `x ** 2` cannot raise.
        let is_negative = b.clone().binary(Lt, 0.0);
        let is_defined =
            is_negative.select(a.clone().binary(Ne, 0.0), Formula::Constant(1, Scalar::Bool));
        is_defined.require(ZERO_TO_NEGATIVE, a.binary(Pow, b))
    })?;
    binary(registry, "aten::log", ".Scalar_Scalar", "float", |a, b| {
        a.unary(Log).binary(Div, b.unary(Log))
    })?;
    let magnitude = || a(FLOAT).unary(Abs);
    define(registry, "aten::isnan.float", &[FLOAT], a(FLOAT).binary(Ne, a(FLOAT)))?;
    define(registry, "aten::isinf.float", &[FLOAT], magnitude().binary(Eq, f64::INFINITY))?;
    define(registry, "aten::isfinite.float", &[FLOAT], magnitude().binary(Lt, f64::INFINITY))
}

/// The functions that no scalar instruction computes.
fn rare_maths(registry: &mut Registry) -> Defined {
    type Function = fn(f64) -> f64;
    let rare: [(&str, Function); 9] = [
        ("expm1", f64::exp_m1),
        ("log1p", f64::ln_1p),
        ("asinh", libm::asinh),
        ("acosh", libm::acosh),
        ("atanh", libm::atanh),
        ("erf", libm::erf),
        ("erfc", libm::erfc),
        ("gamma", libm::tgamma),
        ("lgamma", libm::lgamma),
    ];
    for (name, function) in rare {
        for signature in
            ["int(int a) -> float", "float(float a) -> float", "Scalar(Scalar a) -> Scalar"]
        {
            let is_single = signature.starts_with("Scalar");
            let evaluation = Evaluation::native(move |call| {
                let exact = function(as_float(call.datum(0)?)?);
                Ok(Datum::Float(if is_single { f64::from(exact as f32) } else { exact }))
            });
            registry.define_op(&format!("aten::{name}.{signature}"), Effects::PURE, evaluation)?;
        }
    }
    for signature in [
        "float(float a, float b)",
        "int_float(int a, float b)",
        "float_int(float a, int b)",
        "int(int a, int b)",
    ] {
        let both = |args: &[Datum]| Ok::<_, Fault>((as_float(args[0])?, as_float(args[1])?));
        let remainder = Evaluation::native(move |call| {
            both(call.args).map(|(a, b)| Datum::Float(libm::remainder(a, b)))
        });
        registry.define_op(
            &format!("aten::mathremainder.{signature} -> float"),
            Effects::PURE,
            remainder,
        )?;
        let divmod = Evaluation::native(move |call| match (call.args, both(call.args)?) {
            ([Datum::Int(_), Datum::Int(0)], _) => {
                Err(Fault::raised("ZeroDivisionError: integer division or modulo by zero"))
            }
            (_, (_, 0.0)) => Err(Fault::raised("ZeroDivisionError: float divmod()")),
            ([Datum::Int(_), Datum::Int(_)], _) => {
                let parts = [FloorDiv, FloorMod]
                    .map(|operator| Formula::from(operator.on(INT)).run(call.args));
                call.heap.new_tuple(&[parts[0].clone()?, parts[1].clone()?]).map(Datum::Object)
            }
            (_, (a, b)) => {
                let is_past = a % b != 0.0 && (a < 0.0) != (b < 0.0);
                let rest = if is_past { a % b + b } else { a % b };
                call.give(((a - rest) / b, rest))
            }
        });
        let results = if signature.starts_with("int(") { "(int, int)" } else { "(float, float)" };
        registry.define_op(&format!("aten::divmod.{signature} -> {results}"), RAISES, divmod)?;
    }
    registry.define_op(
        "aten::modf(float a) -> (float, float)",
        Effects::PURE,
        Evaluation::function(libm::modf),
    )?;
    let frexp = |a: f64| (libm::frexp(a).0, i64::from(libm::frexp(a).1));
    registry.define_op(
        "aten::frexp(float a) -> (float, int)",
        Effects::PURE,
        Evaluation::function(frexp),
    )?;
    registry
        .define_function("aten::ldexp", Effects::PURE, |a: f64, exponent: i64| {
            libm::ldexp(a, exponent as i32)
        })
        .map(drop)
}

fn as_float(number: Datum) -> Result<f64, Fault> {
    match number {
        Datum::Int(number) => Ok(number as f64),
        Datum::Float(number) => Ok(number),
        _ => Err(Fault::mismatch("a number")),
    }
}

fn integers(registry: &mut Registry) -> Defined {
    let prims: [(&str, Operator, Scalar); 12] = [
        ("__and__.int", And, INT),
        ("__or__.int", Or, INT),
        ("__xor__.int", Xor, INT),
        ("__lshift__.int", Shl, INT),
        ("__rshift__.int", Shr, INT),
        ("__round_to_zero_floordiv.int", Div, INT),
        ("__and__.bool", And, Scalar::Bool),
        ("__or__.bool", Or, Scalar::Bool),
        ("__xor__.bool", Xor, Scalar::Bool),
        ("__not__", Not, Scalar::Bool),
        ("eq.bool", Eq, Scalar::Bool),
        ("ne.bool", Ne, Scalar::Bool),
    ];
    for (name, operator, scalar) in prims {
        define(
            registry,
            &format!("aten::{name}"),
            &vec![scalar; operator.arity()],
            operator.on(scalar).into(),
        )?;
    }

    let [first, second, step] = [0, 1, 2].map(|index| move || Formula::Operand(index, INT));
    define(
        registry,
        "aten::__derive_index",
        &[INT; 3],
        second().binary(Add, first().binary(Mul, step())),
    )?;
    let is_rising = || step().binary(Gt, 0);
    let (low, high) =
        (|| is_rising().select(first(), second()), || is_rising().select(second(), first()));
    let length =
        high().binary(Sub, low()).binary(Sub, 1).binary(Div, step().unary(Abs)).binary(Add, 1);
    let length = step()
        .binary(Ne, 0)
        .require("range() arg 3 must not be zero", low().binary(Lt, high()).select(length, 0));
    define(registry, "aten::__range_length", &[INT; 3], length)?;

    let gcd = |a: i64, b: i64| {
        std::iter::successors(Some((a, b)), |&(a, b)| (b != 0).then(|| (b, a.wrapping_rem(b))))
            .last()
            .map_or(0, |last| last.0.wrapping_abs())
    };
    registry.define_op(
        "aten::gcd.int(int a, int b) -> int",
        Effects::PURE,
        Evaluation::function(gcd),
    )?;
    // From 66 on, the product has 64 factors of two, and has wrapped to 0.
    let factorial = |n: i64| {
        (n >= 0)
            .then(|| (1..=n.min(66)).fold(1, i64::wrapping_mul))
            .ok_or("factorial() not defined for negative values")
    };
    registry.define_op(
        "aten::factorial.int(int a) -> int",
        RAISES,
        Evaluation::function(factorial),
    )?;
    let pow = |base: i64, exponent: i64| match base {
        0 if exponent < 0 => Err(ZERO_TO_NEGATIVE),
        _ => Ok(truncate(a(FLOAT))
            .eval(&|_| Some((base as f64).powf(exponent as f64).to_bits().into()))?
            .unwrap_or(0) as i64),
    };
    registry
        .define_op("aten::pow.int_to_int(int a, int b) -> int", RAISES, Evaluation::function(pow))
        .map(drop)
}

fn conversions(registry: &mut Registry) -> Defined {
    let flag = || a(Scalar::Bool).unary(ToInt);
    let conversions = [
        ("Int.float", FLOAT, truncate(a(FLOAT))),
        ("Int.bool", Scalar::Bool, flag()),
        ("Float.int", INT, float(a(INT))),
        ("Float.bool", Scalar::Bool, float(flag())),
        ("Bool.int", INT, a(INT).binary(Ne, 0)),
        ("Bool.float", FLOAT, a(FLOAT).binary(Ne, 0.0)),
    ];
    for (name, from, formula) in conversions {
        define(registry, &format!("aten::{name}"), &[from], formula)?;
    }
    define_dynamic(
        registry,
        "aten::Int.Scalar(Scalar a) -> int",
        vec![a(INT), truncate(a(FLOAT))],
    )?;
    define_dynamic(registry, "aten::Float.Scalar(Scalar a) -> float", vec![float(a(INT)), a(FLOAT)])
}
