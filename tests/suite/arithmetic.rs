//! Every scalar instruction gives what Rust gives: by its definition, in the folder, and in every
//! engine. Types of 8 bits are tried on all their values.

mod operands;
mod reference;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use inlayer::exec::DynamicFunction;
use inlayer::ir::Attr;
use inlayer::ir::eval::{Bits, Datum, Elements, Prim, Primitive, Scalar};
use inlayer::passes::Catalog;
use inlayer::prelude::*;
use operands::{Row, constants, rows, with};
use reference::{Outcome, expected};

static REGISTRY: LazyLock<Arc<Registry>> = LazyLock::new(Arc::default);

#[track_caller]
fn assert_right(prim: Prim, row: Row, actual: Outcome, by: &str) {
    let (wanted, result) = (expected(prim, row), prim.result());
    // Which NaN an instruction gives is not specified.
    let is_nan = |outcome: Outcome| {
        outcome.is_ok_and(|bits| result.is_float() && result.float(bits).is_nan())
    };
    assert!(
        actual == wanted || (is_nan(actual) && is_nan(wanted)),
        "{prim} of {row:x?} is {wanted:x?}, but {by} gives {actual:x?}"
    );
}

fn fold(module: &mut Module) {
    Catalog::default().pipeline("fold").unwrap().run(module).unwrap();
}

fn constant(b: &mut Builder<'_>, bits: Bits, scalar: Scalar) -> Built<Value> {
    b.constant(Attr::from_bits(bits, scalar), scalar.ty())
}

#[test]
fn the_definitions() {
    for prim in Prim::all() {
        rows(prim).into_iter().for_each(|row| assert_right(prim, row, prim.eval(&row), "`eval`"));
    }
}

/// `main` gives a tuple of what `prim` makes of each row, whose operands are constants.
fn on_constants(prim: Prim, rows: &[Row]) -> Built<Module> {
    let mut module = Module::new(REGISTRY.clone());
    let mut b = module.function("main", &[], &[Type::ANY])?;
    let mut made = HashMap::new();
    let mut results = Vec::new();
    for row in rows {
        let operands: Vec<Value> = (row[..prim.operator.arity()].iter())
            .map(|&bits| {
                *made.entry(bits).or_insert_with(|| constant(&mut b, bits, prim.scalar).unwrap())
            })
            .collect();
        results.push(b.op(prim.operator, &operands)?);
    }
    let all = b.tuple(&results)?;
    b.return_(&[all])?;
    b.finish()?;
    Ok(module)
}

#[test]
fn the_folder() {
    for prim in Prim::all() {
        let rows = rows(prim);
        let mut module = on_constants(prim, &rows).unwrap();
        fold(&mut module);
        let tuple = module.graph("main").unwrap().body().yielded(0).unwrap().node().unwrap();
        assert_eq!(tuple.operands().len(), rows.len());
        for (row, result) in rows.into_iter().zip(tuple.operands()) {
            match module.context.constant(result) {
                Some(attr) => {
                    assert_right(prim, row, Ok(attr.to_bits(prim.result()).unwrap()), "the folder")
                }
                None => assert!(expected(prim, row).is_err(), "{prim} of {row:x?} is not folded"),
            }
        }
    }
}

/// Where a compiled instruction has its operands from.
#[derive(Clone, Copy, Debug)]
enum Form {
    Variables,
    /// Both are one value.
    Twice,
    /// The operand at this position is this constant.
    Constant(usize, Bits),
}

impl Form {
    fn all(prim: Prim) -> Vec<Self> {
        let mut forms = vec![Self::Variables];
        if prim.operator.arity() == 2 {
            forms.push(Self::Twice);
            for bits in constants(prim.scalar) {
                forms.extend([Self::Constant(0, bits), Self::Constant(1, bits)]);
            }
        }
        forms
    }

    /// The rows that it can express, each once.
    fn rows(self, rows: &[Row]) -> Vec<Row> {
        let fit = |&row: &Row| match self {
            Self::Variables => row,
            Self::Twice => with(row, 1, row[0]),
            Self::Constant(position, bits) => with(row, position, bits),
        };
        let mut rows: Vec<Row> = rows.iter().map(fit).collect();
        rows.sort_unstable();
        rows.dedup();
        rows
    }

    /// Defines a function that applies `prim` along three slices of operands, and fills a fourth.
    fn define(self, module: &mut Module, name: &str, prim: Prim) -> Built<()> {
        let types = module.context.types();
        let (input, output) = (types.slice(prim.scalar.ty()), types.slice_mut(prim.result().ty()));
        let mut b = module.function(name, &[input, input, input, output], &[])?;
        let [columns @ .., out] = b.unpack_params::<4>()?;
        let length = b.op("slice::len", &[out])?;
        b.for_range(length, |b, index| {
            let mut operands = Vec::new();
            for (position, &column) in columns[..prim.operator.arity()].iter().enumerate() {
                operands.push(match self {
                    Self::Twice if position == 1 => operands[0],
                    Self::Constant(at, bits) if at == position => constant(b, bits, prim.scalar)?,
                    _ => b.op("slice::get", &[column, index])?,
                });
            }
            let result = b.op(prim.operator, &operands)?;
            b.apply("slice::set", &[out, index, result]).map(drop)
        })?;
        b.finish().map(drop)
    }
}

fn column(scalar: Scalar, values: impl Iterator<Item = Bits>) -> Elements {
    let mut elements = Elements::with_capacity(scalar, 0).unwrap();
    values.for_each(|bits| elements.push(Datum::from_bits(bits, scalar)).unwrap());
    elements
}

/// The result for each row, or the message that is raised.
fn run(function: &DynamicFunction, prim: Prim, rows: &[Row]) -> Result<Vec<Bits>, String> {
    let mut inputs = [0, 1, 2].map(|at| column(prim.scalar, rows.iter().map(|row| row[at])));
    let mut out = column(prim.result(), rows.iter().map(|_| 0));
    function.call(inputs.iter_mut().chain([&mut out])).map_err(|error| error.fault.to_string())?;
    Ok(out.iter().map(|datum| datum.to_bits().unwrap().0).collect())
}

fn check_engines(is_wanted: impl Fn(Scalar) -> bool) {
    for prim in Prim::all().filter(|prim| is_wanted(prim.scalar)) {
        let (forms, rows) = (Form::all(prim), rows(prim));
        let mut module = Module::new(REGISTRY.clone());
        for (index, form) in forms.iter().enumerate() {
            form.define(&mut module, &format!("f{index}"), prim).unwrap();
        }
        let mut programs: Vec<_> = (Engine::ALL.iter())
            .map(|&engine| (format!("{engine:?}"), Program::new(&module, engine).unwrap()))
            .collect();
        fold(&mut module);
        programs.push(("folded code".into(), Program::new(&module, Engine::Interpreter).unwrap()));

        for (index, form) in forms.into_iter().enumerate() {
            let (giving, raising): (Vec<Row>, Vec<Row>) =
                form.rows(&rows).into_iter().partition(|&row| expected(prim, row).is_ok());
            for (name, program) in &programs {
                let function = program.dynamic_function(&format!("f{index}")).unwrap();
                let by = format!("{name} with {form:x?}");
                let results = run(&function, prim, &giving)
                    .unwrap_or_else(|why| panic!("{prim} in {by}: {why}"));
                for (&row, result) in giving.iter().zip(results) {
                    assert_right(prim, row, Ok(result), &by);
                }
                for &row in &raising {
                    let message = expected(prim, row).unwrap_err();
                    assert_eq!(
                        run(&function, prim, &[row]),
                        Err(message.into()),
                        "{prim} of {row:x?} in {by}"
                    );
                }
            }
        }
    }
}

#[test]
fn the_engines_on_all_values_of_up_to_8_bits() {
    check_engines(|scalar| scalar.bits() <= 8);
}

#[test]
fn the_engines_on_integers_of_up_to_64_bits() {
    check_engines(|scalar| scalar.is_integer() && (9..=64).contains(&scalar.bits()));
}

#[test]
fn the_engines_on_wider_integers() {
    check_engines(|scalar| scalar.is_integer() && scalar.bits() > 64);
}

#[test]
fn the_engines_on_floats() {
    check_engines(Scalar::is_float);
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
            operator.on(Scalar::Int).eval(&[a, b].map(i64::into_bits)).ok().map(i64::with_bits),
            expected,
            "{operator:?}"
        );
    }
    let on_floats = |operator: Operator, a: f64, b: f64| {
        operator.on(Scalar::Float).eval(&[a, b].map(f64::into_bits)).map(u64::with_bits).unwrap()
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
