//! The folder and the engines agree on every scalar instruction, at the edges of its types.

use inlayer::ir::eval::{Datum, Prim, Scalar};
use inlayer::prelude::*;

use crate::{after, compile};

fn edges(scalar: Scalar) -> Vec<Data> {
    let floats =
        [0.0, -0.0, 1.0, -1.5, 2.5, 1e19, -3e9, 5e-324, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    match scalar {
        Scalar::Bool => vec![false.into(), true.into()],
        Scalar::Int => [0, 1, -1, 2, 7, -7, 64, 1 << 62, i64::MAX, i64::MIN].map(Data::Int).into(),
        Scalar::I32 => [0, 1, -1, 2, 7, -7, 33, 1 << 30, i32::MAX, i32::MIN].map(Data::I32).into(),
        Scalar::Float => floats.map(Data::Float).into(),
        Scalar::F32 => floats.map(|number| Data::F32(number as f32)).into(),
    }
}

/// `main(which, a, b)` applies `prim` to the pair of `operands` with that index. `None` is the
/// parameter.
fn module(prim: Prim, operands: &[[Option<&Data>; 2]]) -> Built<Module> {
    let (mut module, ty) =
        (Module::new(crate::pipelines::GENERATOR.registry().clone()), prim.scalar.ty());
    let mut b = module.function("main", &[Type::INT, ty, ty], &[prim.result().ty()])?;
    for (index, pair) in (0..).zip(operands) {
        let (params, index) = (b.params(), b.int(index)?);
        let is_chosen = b.eq(params[0], index)?;
        b.if_then(is_chosen, |b| {
            let operand = |side: usize| {
                pair[side]
                    .and_then(Data::to_attr)
                    .map_or(Ok(params[1 + side]), |constant| b.constant(constant, ty))
            };
            let operands = (0..prim.operator.arity()).map(operand).collect::<Built<Vec<_>>>()?;
            b.op(prim.operator, &operands).and_then(|result| b.return_(&[result]))
        })?;
    }
    b.str("no such pair").and_then(|message| b.raise(message))?;
    b.finish().map(|_| module)
}

fn bits(data: &Data) -> u64 {
    let datum = match *data {
        Data::Bool(flag) => Datum::Bool(flag),
        Data::Int(number) => Datum::Int(number),
        Data::I32(number) => Datum::I32(number),
        // Which NaN an instruction gives is not specified.
        Data::Float(number) => Datum::Float(if number.is_nan() { f64::NAN } else { number }),
        Data::F32(number) => Datum::F32(if number.is_nan() { f32::NAN } else { number }),
        _ => panic!("{data} is no scalar"),
    };
    datum.to_bits().unwrap().0
}

#[test]
fn every_instruction_with_and_without_constants() {
    for prim in Prim::all() {
        let edges = edges(prim.scalar);
        let known = || edges.iter().map(Some).chain([None]);
        let operands: Vec<_> = known().flat_map(|a| known().map(move |b| [a, b])).collect();
        let is_nan = |bits| {
            matches!(Datum::from_bits(bits, prim.result()), Datum::Float(x) if x.is_nan())
                || matches!(Datum::from_bits(bits, prim.result()), Datum::F32(x) if x.is_nan())
        };
        let module = module(prim, &operands).unwrap();
        for main in compile(&module).chain(compile(&after("fold", module.clone())).take(1)) {
            for (index, [a, b]) in (0..).zip(&operands) {
                let choices = |known: &Option<&Data>| {
                    known.map_or(edges.clone(), |known| vec![known.clone()])
                };
                for (a, b) in choices(a)
                    .into_iter()
                    .flat_map(|a| choices(b).into_iter().map(move |b| (a.clone(), b)))
                {
                    let expected = prim.eval_any(bits(&a), bits(&b));
                    let actual = main
                        .call(&[Data::Int(index), a.clone(), b.clone()])
                        .ok()
                        .map(|result| bits(&result));
                    assert!(
                        actual == expected
                            || actual.zip(expected).is_some_and(|(a, b)| is_nan(a) && is_nan(b)),
                        "{prim}({a}, {b}), pair {index}"
                    );
                }
            }
        }
    }
}

#[test]
fn the_instructions_mean_what_the_docs_say() {
    use Operator::*;
    let ints = [
        (Div, i64::MIN, -1, Some(i64::MIN)),
        (Rem, i64::MIN, -1, Some(0)),
        (FloorDiv, i64::MIN, -1, Some(i64::MIN)),
        (Div, -7, 2, Some(-3)),
        (Rem, -7, 2, Some(-1)),
        (FloorDiv, -7, 2, Some(-4)),
        (FloorMod, 7, -2, Some(-1)),
        (FloorMod, 7, 0, None),
        (Add, i64::MAX, 1, Some(i64::MIN)),
        (Shl, 1, 65, Some(2)),
        (Shr, -8, 1, Some(-4)),
        (ShrUnsigned, -1, 63, Some(1)),
    ];
    for (operator, a, b, expected) in ints {
        assert_eq!(
            operator.on(Scalar::Int).eval_any(a as u64, b as u64).map(u64::cast_signed),
            expected,
            "{operator:?}"
        );
    }
    let on_floats = |operator: Operator, a: f64, b: f64| {
        operator.on(Scalar::Float).eval_any(a.to_bits(), b.to_bits()).unwrap()
    };
    assert_eq!(
        [f64::NAN, 1e300, -2.9].map(|number| on_floats(ToInt, number, 0.0) as i64),
        [0, i64::MAX, -2]
    );
    assert_eq!(
        [on_floats(Min, 0.0, -0.0), on_floats(Round, 2.5, 0.0)],
        [-0.0, 2.0].map(f64::to_bits)
    );
    assert!(f64::from_bits(on_floats(Max, 1.0, f64::NAN)).is_nan());
}
