//! What an embedder does: its own ops and types, calls from Rust, and errors. Each test runs its
//! module as built, optimised, and printed and parsed, in every engine.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use inlayer::exec::{Argument, DynamicFunction, RunError, TypedFunction};
use inlayer::ir::eval::Fault;
use inlayer::ir::{Function, InlineHint};
use inlayer::prelude::*;

type Tested<T = ()> = Result<T, Box<dyn std::error::Error>>;

fn programs(module: &Module) -> Tested<Vec<Program>> {
    let mut optimized = module.clone();
    Pipeline::optimizing().verify_each(true).run(&mut optimized)?;
    let parsed = Parser::new(module.context.registry().clone()).parse(&module.to_string())?;
    assert_eq!(parsed.to_string(), module.to_string());
    let compile = |module| Engine::ALL.iter().map(move |&engine| Program::new(module, engine));
    Ok([module, &optimized, &parsed].into_iter().flat_map(compile).collect::<Result<_, _>>()?)
}

/// Adds a function that returns what `body` makes of its parameters.
fn define<const N: usize>(
    module: &mut Module,
    name: &str,
    (params, result): ([Type; N], Type),
    body: impl FnOnce(&mut Builder<'_>, [Value; N]) -> Built<Value>,
) -> Built<Function> {
    let mut b = module.function(name, &params, &[result])?;
    let params = b.unpack_params()?;
    let result = body(&mut b, params)?;
    b.return_(&[result])?;
    b.finish()
}

/// A module whose `main` applies `op` to its parameters.
fn applying<const N: usize>(
    registry: Registry,
    op: &str,
    signature: ([Type; N], Type),
) -> Built<Module> {
    let mut module = Module::new(registry);
    define(&mut module, "main", signature, |b, params| b.op(op, &params))?;
    Ok(module)
}

#[test]
fn records_and_optionals() -> Tested {
    let mut module = Module::new(Registry::new());
    let types = module.context.types();
    let maybe = types.optional(Type::INT);
    let entry = types.record(&[("key", Type::STR), ("count", maybe)]).unwrap();
    define(&mut module, "bump", ([entry], entry), |b, [old]| {
        let (key, count, one) = (b.field(old, "key")?, b.field(old, "count")?, b.int(1)?);
        let (next, none) = (b.declare("next", maybe)?, b.none()?);
        b.set(next, none)?;
        let is_some = b.op("option::is_some", &[count])?;
        b.if_then(is_some, |b| {
            let count = b.op("option::unwrap", &[count])?;
            b.add(count, one).and_then(|sum| b.set(next, sum))
        })?;
        let next = b.get(next)?;
        b.record(entry, &[key, next])
    })?;
    for program in programs(&module)? {
        let bump = program.dynamic_function("bump")?;
        let entry = |count| Data::Tuple(vec![Data::Str("k".into()), count]);
        assert_eq!(bump.call([&entry(Data::Int(4))])?, entry(Data::Int(5)));
        assert_eq!(bump.call([&entry(Data::None)])?, entry(Data::None));
    }
    Ok(())
}

#[test]
fn slices_are_the_callers_own_memory() -> Tested {
    let mut module = Module::new(Registry::new());
    let types = module.context.types();
    let params = [types.slice(Type::F32), types.slice_mut(Type::F32)];
    define(&mut module, "square", (params, Type::INT), |b, [from, to]| {
        let length = b.op("slice::len", &[from])?;
        b.for_range(length, |b, index| {
            let x = b.op("slice::get", &[from, index])?;
            assert!(b.apply("slice::set", &[from, index, x]).is_err());
            let square = b.mul(x, x)?;
            b.apply("slice::set", &[to, index, square]).map(drop)
        })?;
        Ok(length)
    })?;
    for program in programs(&module)? {
        let square = program.function::<(&[f32], &mut [f32]), i64>("square")?;
        let (from, mut to) = (vec![3.0; 10_000], vec![0.0; 10_000]);
        // A copy of either would not fit.
        let worker = &mut Worker::new(RunLimits { heap_bytes: 1000, ..RunLimits::default() });
        assert_eq!(square.call_with(worker, &mut (), (&from, &mut to))?, 10_000);
        assert_eq!(to, [9.0; 10_000]);

        let error = square.call((&[1.0, 2.0, 4.0], &mut to[..2])).unwrap_err();
        assert_eq!(
            (error.fault, &to[..3]),
            (Fault::raised(Fault::OUT_OF_RANGE), &[1.0, 4.0, 9.0][..])
        );

        let args: [Argument<'_>; 2] = [[5.0_f32][..].into(), (&mut to[..]).into()];
        assert_eq!(program.dynamic_function("square")?.call(args)?, Data::Int(1));
        assert_eq!(to[0], 25.0);
    }
    Ok(())
}

#[test]
fn a_closure_shares_the_list_that_it_captured() -> Tested {
    let mut module = Module::new(Registry::new());
    let types = module.context.types();
    let (ints, callback) = (types.list(Type::INT), types.function(&[Type::INT], &[Type::INT]));
    let note = define(
        &mut module,
        "note",
        ([ints, Type::INT, Type::INT], Type::INT),
        |b, [list, step, x]| {
            b.apply("list::push", &[list, x])?;
            b.add(x, step)
        },
    )?;
    let twice = define(&mut module, "twice", ([callback, Type::INT], Type::INT), |b, [f, x]| {
        b.set_hint(InlineHint::Never);
        let once = b.call_value(f, &[x])?;
        Ok(b.call_value(f, &once)?[0])
    })?;
    define(&mut module, "main", ([Type::INT], ints), |b, [x]| {
        let (seen, ten) = (b.list(Type::INT, &[])?, b.int(10)?);
        let closure = b.closure(note, &[seen, ten])?;
        let last = b.call(twice, &[closure, x])?[0];
        b.apply("list::push", &[seen, last]).map(|_| seen)
    })?;
    for program in programs(&module)? {
        assert_eq!(program.function::<(i64,), Vec<i64>>("main")?.call((1,))?, [1, 11, 21]);
    }
    Ok(())
}

#[test]
fn a_pure_rust_function_runs_and_folds() -> Tested {
    let mut registry = Registry::new();
    registry.define_function("my::repeat", Effects::PURE, |text: String, times: i64| {
        text.repeat(times.clamp(0, 9) as usize)
    })?;
    let mut module = applying(registry, "my::repeat", ([Type::STR, Type::INT], Type::STR))?;
    define(&mut module, "constant", ([], Type::STR), |b, []| {
        let operands = [b.str("ab")?, b.int(2)?];
        b.op("my::repeat", &operands)
    })?;
    for program in programs(&module)? {
        assert_eq!(program.function::<(&str, i64), String>("main")?.call(("é", 3))?, "ééé");
    }
    optimize(&mut module)?;
    assert_eq!(module.to_string().matches("my::repeat").count(), 1);
    assert!(module.to_string().contains("\"abab\""));
    Ok(())
}

/// `my::gcd` has a loop and an early return, and `my::reduce` uses it and has two results.
fn expansions() -> Tested<Registry> {
    let mut registry = Registry::new();
    let gcd = OpDef::from(registry.schema("my::gcd(int a, int b) -> int")?);
    registry.define(gcd.expanding_to(|b, operands| {
        let (x, y, zero) =
            (b.variable("x", operands[0])?, b.variable("y", operands[1])?, b.int(0)?);
        b.begin_loop()?;
        let (larger, smaller) = (b.get(x)?, b.get(y)?);
        let is_done = b.eq(smaller, zero)?;
        b.if_then(is_done, |b| b.return_(&[larger]))?;
        let rest = b.rem(larger, smaller)?;
        b.set(x, smaller).and(b.set(y, rest)).and(b.end())?;
        Ok(vec![zero])
    }))?;
    let reduce = OpDef::from(registry.schema("my::reduce(int a, int b) -> (int, int)")?);
    registry.define(reduce.expanding_to(|b, operands| {
        let divisor = b.op("my::gcd", operands)?;
        operands.iter().map(|&operand| b.div(operand, divisor)).collect()
    }))?;
    Ok(registry)
}

#[test]
fn an_expansion_runs_and_fails_at_the_place_of_its_op() -> Tested {
    let mut module = Module::new(expansions()?);
    let file = module.context.add_source("ratio.dsl", "return reduce(a, b)");
    let pair = module.context.types().tuple(&[Type::INT; 2]);
    define(&mut module, "main", ([Type::INT; 2], pair), |b, params| {
        let results = b.at_bytes(file, 7..19).apply("my::reduce", &params)?;
        b.tuple(&results)
    })?;
    for program in programs(&module)? {
        let main = program.function::<(i64, i64), (i64, i64)>("main")?;
        assert_eq!(main.call((84, 36))?, (7, 3));
        let RunError { fault, frames, .. } = *main.call((0, 0)).unwrap_err();
        assert_eq!(fault, Fault::raised(Fault::DIVISION_BY_ZERO));
        let frames: Vec<_> = frames.iter().map(ToString::to_string).collect();
        assert_eq!(frames, ["in main at ratio.dsl:1:8"]);
    }
    assert!(module.to_string().contains("my::reduce"));
    optimize(&mut module)?;
    assert!(!module.to_string().contains("my::"));
    Ok(())
}

#[test]
fn a_faulty_expansion_is_an_error() -> Tested {
    let failure = |expand: fn(&mut Builder<'_>, &[Value]) -> Built<Vec<Value>>| -> Tested<String> {
        let mut registry = Registry::new();
        registry
            .define(OpDef::from(registry.schema("my::op(int x) -> int")?).expanding_to(expand))?;
        let mut module = applying(registry, "my::op", ([Type::INT], Type::INT))?;
        let error = Program::new(&module, Engine::default()).unwrap_err().to_string();
        assert_eq!(optimize(&mut module).unwrap_err().to_string(), error);
        module.verify()?;
        Ok(error)
    };
    let messages = [
        failure(|b, operands| b.apply("my::op", operands))?,
        failure(|b, operands| b.op("my::op", operands).and_then(|x| b.apply("my::op", &[x])))?,
        failure(|b, _| Ok(vec![b.float(1.0)?]))?,
        failure(|b, operands| b.apply("list::len", operands))?,
    ];
    insta::assert_snapshot!(messages.join("\n"), @"
    cannot expand `my::op`: its expansion does not end
      in main
    cannot expand `my::op`: its expansion does not end
      in main
    cannot expand `my::op`: `return` takes (int), but has (float)
      in main
    cannot expand `my::op`: `list::len` takes (t[]), but has (int)
      in main
    ");
    Ok(())
}

#[test]
fn a_host_function_reaches_the_state_of_its_call_and_may_fail() -> Tested {
    struct Account(i64);
    let mut registry = Registry::new();
    registry.define_function(
        "bank::take",
        Effects::EXTERNAL,
        |account: &mut Account, amount: i64| {
            if amount > account.0 {
                return Err(format!("only {} is left", account.0));
            }
            account.0 -= amount;
            Ok(account.0)
        },
    )?;
    let mut module = Module::new(registry);
    define(&mut module, "main", ([Type::INT], Type::INT), |b, amount| {
        b.op("bank::take", &amount).and(b.op("bank::take", &amount))
    })?;
    for program in programs(&module)? {
        let (main, worker) = (program.function::<(i64,), i64>("main")?, &mut Worker::default());
        let mut account = Account(100);
        assert_eq!(main.call_with(worker, &mut account, (30,))?, 40);
        let error = main.call_with(worker, &mut account, (30,)).unwrap_err();
        assert_eq!((error.fault, account.0), (Fault::raised("only 10 is left"), 10));
        assert!(main.call((1,)).unwrap_err().to_string().contains("no state of type"));
    }
    Ok(())
}

#[test]
fn host_values_are_opaque_and_let_go_of() -> Tested {
    struct Counter(AtomicUsize);
    impl HostType for Counter {
        const NAME: &str = "Counter";
    }
    let mut registry = Registry::new();
    registry.define_function("my::tick", Effects::EXTERNAL, |counter: Host<Counter>| {
        counter.0.fetch_add(1, Ordering::Relaxed);
    })?;
    let mut module = Module::new(registry);
    let ty = module.context.types().named(Counter::NAME, &[]);
    define(&mut module, "main", ([ty, Type::INT], ty), |b, [counter, times]| {
        assert!(b.apply("my::tick", &[times]).is_err() && b.add(counter, counter).is_err());
        let (list, zero) = (b.list(ty, &[counter])?, b.int(0)?);
        b.for_range(times, |b, _| b.apply("my::tick", &[counter]).map(drop))?;
        b.op("list::get", &[list, zero])
    })?;
    for program in programs(&module)? {
        let main = program.function::<(Host<Counter>, i64), Host<Counter>>("main")?;
        let counter = Host::new(Counter(AtomicUsize::new(0)));
        assert!(std::ptr::eq(&*main.call((counter.clone(), 3))?, &*counter));
        assert_eq!(
            (counter.0.load(Ordering::Relaxed), Arc::<Counter>::strong_count(&counter.into())),
            (3, 1)
        );
    }
    Ok(())
}

#[test]
fn a_wrong_name_or_signature_is_an_error() -> Tested {
    let module = applying(Registry::new(), "float::pow", ([Type::FLOAT; 2], Type::FLOAT))?;
    for program in programs(&module)? {
        let dynamic = program.dynamic_function("main")?;
        assert_eq!((dynamic.params(), dynamic.result()), (&[Type::FLOAT; 2][..], Type::FLOAT));
        let (two, text) = (Data::Float(2.0), Data::Str("two".into()));
        assert_eq!(dynamic.call([&two, &two])?, Data::Float(4.0));
        let messages = [
            program.function::<(f64, f64), f64>("mian").unwrap_err().to_string(),
            program.function::<(f64, i64), f64>("main").unwrap_err().to_string(),
            program.function::<(f64, f64), bool>("main").unwrap_err().to_string(),
            dynamic.call([&two]).unwrap_err().to_string(),
            dynamic.call([&two, &text]).unwrap_err().to_string(),
            dynamic.call([Argument::from(&two), [1_i64][..].into()]).unwrap_err().to_string(),
        ];
        insta::allow_duplicates!(insta::assert_snapshot!(messages.join("\n"), @r#"
        no finished function that is an entry is named `mian`; did you mean `main`?
        `main` has the signature (float, float) -> float, which does not fit (float, int) -> float
        `main` has the signature (float, float) -> float, which does not fit (float, float) -> bool
        `main` takes 2 arguments, but has 1
        argument 2 of `main`: "two" is no float
        argument 2 of `main`: expected float, but the value has another type
        "#));
    }
    Ok(())
}

#[test]
fn a_function_outlives_its_program_and_runs_on_many_threads() -> Tested {
    fn shareable<T: Send + Sync>() {}
    shareable::<(Module, Program, DynamicFunction, TypedFunction<(&mut [f64],), ()>, RunError)>();

    for program in programs(&applying(expansions()?, "my::gcd", ([Type::INT; 2], Type::INT))?)? {
        let gcd = &program.function::<(i64, i64), i64>("main")?;
        drop(program);
        let results = std::thread::scope(|scope| {
            let threads = [8, 9, 10, 11].map(|n| scope.spawn(move || gcd.call((n, 12))));
            threads.map(|thread| thread.join().unwrap())
        });
        assert_eq!(results, [4, 3, 2, 1].map(Ok));
    }
    Ok(())
}

#[test]
fn the_call_after_a_panic_works() -> Tested {
    let mut registry = Registry::new();
    registry.define_function("my::first", Effects::EXTERNAL, |text: String| {
        i64::from(text.bytes().next().expect("the text is empty"))
    })?;
    for program in programs(&applying(registry, "my::first", ([Type::STR], Type::INT))?)? {
        let main = program.function::<(&str,), i64>("main")?;
        assert_eq!(
            main.call(("",)).unwrap_err().fault,
            Fault::Panicked("the text is empty".into())
        );
        assert_eq!(main.call(("A",))?, 65);
    }
    Ok(())
}

#[test]
fn a_failure_shows_the_line_a_caret_and_the_inlined_frames() -> Tested {
    let mut module = Module::new(Registry::new());
    let source = "def ratio(a, b) = a / b\r\ndef main(x) = ratio(x, x)\r\n";
    let file = module.context.add_source("ratio.dsl", source);
    let ratio = define(&mut module, "ratio", ([Type::INT; 2], Type::INT), |b, [x, y]| {
        b.at_bytes(file, 18..23).div(x, y)
    })?;
    define(&mut module, "main", ([Type::INT], Type::INT), |b, [x]| {
        Ok(b.at_bytes(file, 39..50).call(ratio, &[x, x])?[0])
    })?;
    // The parsed module has the places, but not the text of the source.
    for program in &programs(&module)?[..2 * Engine::ALL.len()] {
        let error = program.function::<(i64,), i64>("main")?.call((0,)).unwrap_err();
        insta::allow_duplicates!(insta::assert_snapshot!(error, @"
        division by 0
         --> ratio.dsl:1:19
          |
        1 | def ratio(a, b) = a / b
          |                   ^^^^^
          in ratio at ratio.dsl:1:19
          in main at ratio.dsl:2:15
        "));
    }
    Ok(())
}

#[test]
fn an_expansion_sees_the_types_of_its_schema_and_may_do_anything() -> Tested {
    let mut registry = Registry::new();
    for schema in ["my::must(int? x) -> int", "my::any(t? x) -> t"] {
        let def = OpDef::from(registry.schema(schema)?);
        registry.define(def.expanding_to(|b, operands| b.apply("option::unwrap", operands)))?;
    }
    let parser = Parser::new(registry);
    for op in ["my::must", "my::any"] {
        let mut module = parser.parse(&format!(
            "graph @main():\n%none : NoneType = prim::Constant()\n%x : int = {op}(%none)\nreturn ()"
        ))?;
        Pipeline::new().then(inlayer::passes::Simplify::DCE).run(&mut module)?;
        for program in programs(&module)? {
            assert!(program.function::<(), ()>("main")?.call(()).is_err());
        }
    }
    Ok(())
}

inlayer::record! {
    #[derive(Clone, Debug, PartialEq)]
    struct Line {
        r#type: String,
        count: Option<i64>,
    }
}

#[test]
fn structs_pass_as_records_also_inside_lists() -> Tested {
    let mut registry = Registry::new();
    registry.define_function("my::blank", Effects::PURE, |r#type: String| Line {
        r#type,
        count: None,
    })?;
    let mut module = Module::new(registry);
    let types = module.context.types();
    let (lines, line) = (Vec::<Line>::ty(types), Line::ty(types));
    define(&mut module, "main", ([lines, line], lines), |b, [lines, line]| {
        let kind = b.field(line, "type")?;
        let blank = b.op("my::blank", &[kind])?;
        b.apply("list::push", &[lines, blank]).map(|_| lines)
    })?;
    let line = Line { r#type: "nut".into(), count: Some(2) };
    for program in programs(&module)? {
        let main = program.function::<(Vec<Line>, Line), Vec<Line>>("main")?;
        assert_eq!(
            main.call((vec![line.clone()], line.clone()))?,
            [line.clone(), Line { count: None, ..line.clone() }]
        );
    }
    Ok(())
}

#[test]
fn slips_that_would_give_a_wrong_result_are_refused() -> Tested {
    let (mut other, mut module) = (Module::new(Registry::new()), Module::new(Registry::new()));
    let (foreign, types) = (other.declare("g", &[], &[]), module.context.types());
    let [percent, cents] =
        ["percent", "cents"].map(|name| types.record(&[(name, Type::INT)]).unwrap());
    let either = types.union(&[percent, cents]);
    let mut b = module.function("f", &[either, cents], &[])?;
    let [discount, amount] = b.unpack_params()?;
    let messages = [
        b.call(foreign, &[]).map(|_| amount),
        b.cast(discount, cents),
        b.field(amount, "cent"),
        b.record(cents, &[amount]),
    ];
    insta::assert_snapshot!(messages.map(|outcome| outcome.unwrap_err().message).join("\n"), @r"
    the function was declared in another module; `declare` it in this one
    a cast cannot tell NamedTuple(percent : int) from NamedTuple(cents : int); give the records a field that does
    NamedTuple(cents : int) has no field `cent`; did you mean `cents`?
    the field `cents` takes int, but has NamedTuple(cents : int)
    ");
    assert!(
        Registry::new()
            .schema("my::f(i64 n) -> int")
            .unwrap_err()
            .to_string()
            .contains("called `int`")
    );
    Ok(())
}

#[test]
fn a_second_source_of_one_name_leaves_the_first_its_lines() -> Tested {
    let mut module = Module::new(Registry::new());
    let file = module.context.add_source("input", "n / n");
    define(&mut module, "main", ([Type::INT], Type::INT), |b, [n]| {
        b.at_bytes(file, 0..5).div(n, n)
    })?;
    assert_eq!(module.context.add_source("input", "n / n"), file);
    assert_ne!(module.context.add_source("input", "something else"), file);
    let main = Program::new(&module, Engine::default())?.function::<(i64,), i64>("main")?;
    assert!(main.call((0,)).unwrap_err().to_string().contains("1 | n / n"));
    Ok(())
}

#[test]
fn a_while_true_ends_only_by_its_return_and_strings_compare() -> Tested {
    let mut module = Module::new(Registry::new());
    let mut b = module.function("main", &[Type::STR; 2], &[Type::BOOL])?;
    let [first, second] = b.unpack_params()?;
    b.while_loop(|b| b.bool(true), |b| b.lt(first, second).and_then(|less| b.return_(&[less])))?;
    b.finish()?;
    for program in programs(&module)? {
        let main = program.function::<(&str, &str), bool>("main")?;
        assert_eq!((main.call(("a", "b"))?, main.call(("b", "a"))?), (true, false));
    }
    Ok(())
}
