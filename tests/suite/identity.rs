//! A type, function or op from elsewhere means the same thing, or is an error.

use std::sync::Arc;

use inlayer::ir::{Function, Types};
use inlayer::passes::Rewrites;
use inlayer::prelude::*;

fn pair(types: &Types, [first, second]: [&str; 2]) -> Type {
    types.record(&[(first, Type::INT), (second, Type::INT)]).unwrap()
}

/// Defines `name` to give the int `value`.
fn constant(module: &mut Module, name: &str, value: i64) -> Built<Function> {
    let mut b = module.function(name, &[], &[Type::INT])?;
    let value = b.int(value)?;
    b.return_(&[value])?;
    b.finish()
}

/// Defines `name` to call `callee`, and drop its results.
fn calling(module: &mut Module, name: &str, callee: Function) -> Built<Function> {
    let mut b = module.function(name, &[], &[])?;
    b.call(callee, &[])?;
    b.finish()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Built<T>, cause: &str) {
    let message = outcome.unwrap_err().message;
    assert!(message.contains(cause), "{message}");
}

#[test]
fn a_type_that_the_registry_makes_later_is_the_modules_own() {
    let registry = Arc::new(Registry::new());
    let mut module = Module::new(registry.clone());
    let rows_in = |types: &Types| types.list(types.optional(pair(types, ["x", "y"])));
    let own = rows_in(module.context.types());
    let late = rows_in(registry.types());
    assert_eq!(rows_in(module.context.types()), own);
    assert_eq!(module.context.types().plain(late), own);

    let mut b = module.function("count", &[own, late], &[Type::INT]).unwrap();
    let both = b.op("list::concat", &b.params()).unwrap();
    let count = b.op("list::len", &[both]).unwrap();
    b.return_(&[count]).unwrap();
    b.finish().unwrap();
    let rows = Data::List(vec![Data::None, Data::Tuple(vec![Data::Int(1), Data::Int(2)])]);
    for &engine in Engine::ALL {
        let count = Program::new(&module, engine).unwrap().dynamic_function("count").unwrap();
        assert_eq!(count.call([&rows, &rows]).unwrap(), Data::Int(4));
    }
}

#[test]
fn a_late_type_keeps_the_registrys_id_at_any_depth() {
    let registry = Arc::new(Registry::new());
    let module = Module::new(registry.clone());
    let nested = |types: &Types| (0..4000).fold(Type::STR, |inner, _| types.list(inner));
    let late = nested(registry.types());
    assert_eq!(module.context.types().plain(late), late);
    assert_eq!(nested(module.context.types()), late);
}

#[test]
fn a_type_of_another_module_or_clone_is_refused() {
    let prelude = Module::new(Registry::new());
    let inherited = pair(prelude.context.types(), ["a", "b"]);
    let (sibling, mut module) = (prelude.clone(), prelude.clone());
    let dropped = pair(prelude.clone().context.types(), ["c", "d"]);
    let foreign =
        [&sibling, &prelude].map(|other| pair(other.context.types(), ["width", "height"]));
    pair(module.context.types(), ["height", "width"]);
    for ty in foreign.into_iter().chain([dropped]) {
        let holder = module.context.types().tuple(&[ty, Type::INT]);
        assert_refused(module.function("f", &[ty], &[]), "another module");
        assert_refused(module.function("f", &[], &[holder]), "another module");
    }
    module.function("f", &[inherited], &[]).unwrap().finish().unwrap();
    assert_eq!(module.verify().map_err(|error| error.message), Ok(()));
}

#[test]
fn a_function_serves_in_later_clones_alone() {
    let mut prelude = Module::new(Registry::new());
    let inherited = constant(&mut prelude, "zero", 0).unwrap();
    let (mut sibling, mut module) = (prelude.clone(), prelude.clone());
    let foreign = constant(&mut sibling, "one", 1).unwrap();
    constant(&mut module, "two", 2).unwrap();
    assert_refused(calling(&mut module, "f", foreign), "another module");
    assert_refused(module.define(foreign), "another module");
    calling(&mut module, "f", inherited).unwrap();
}

#[test]
fn an_op_or_a_schema_of_another_registry_is_refused() {
    let mut first = Registry::new();
    let inherited = first.define_function("my::one", Effects::PURE, || 1_i64).unwrap();
    let mut second = first.clone();
    let foreign = first.define_function("my::two", Effects::PURE, || 2_i64).unwrap();
    second.define_function("my::three", Effects::PURE, || 3_i64).unwrap();
    let schema = Registry::new().schema("my::join(str[] parts) -> str").unwrap();
    assert!(second.define(schema).unwrap_err().to_string().contains("another registry"));

    let mut module = Module::new(second);
    let mut b = module.function("f", &[], &[]).unwrap();
    b.op(inherited, &[]).unwrap();
    assert_refused(b.op(foreign, &[]), "another registry");
    assert_refused(b.op(foreign.id(), &[]), "the op's name");
}

#[test]
fn a_name_has_one_signature() {
    let mut module = Module::new(Registry::new());
    constant(&mut module, "defined", 1).unwrap();
    for results in [&[Type::FLOAT][..], &[Type::ANY], &[]] {
        let second = module.declare("defined", &[], results);
        assert_refused(calling(&mut module, "f", second), "cannot also have");
    }

    let awaited = module.declare("awaited", &[], &[Type::FLOAT]);
    calling(&mut module, "early", awaited).unwrap();
    let second = module.declare("awaited", &[], &[Type::STR]);
    assert_refused(calling(&mut module, "f", second), "cannot also have");
    assert_refused(constant(&mut module, "awaited", 1), "cannot also have");

    // A function that is defined while its caller is still being built.
    let mut b = module.function("outer", &[], &[]).unwrap();
    let inner = b.module().declare("inner", &[], &[Type::FLOAT]);
    b.call(inner, &[]).unwrap();
    constant(b.module(), "inner", 1).unwrap();
    assert_refused(b.finish(), "cannot also have");
    assert_eq!(module.verify().map_err(|error| error.message), Ok(()));
}

#[test]
fn a_call_in_text_binds_the_signature_and_an_abandoned_body_does_not() {
    let mut module = crate::parse(
        r#"graph @main():
        %f : Function = prim::Constant[name="helper"]()
        %text : str = prim::CallFunction(%f)
        return (%text)"#,
    );
    assert_refused(constant(&mut module, "helper", 1), "does not fit its use in `main`");
    drop(module.function("retried", &[Type::STR], &[]).unwrap());
    constant(&mut module, "retried", 1).unwrap();
}

#[test]
fn a_second_alias_is_refused_and_the_first_stays() {
    let mut registry = Registry::new();
    let first = registry.define_alias("money", Type::INT);
    assert_eq!(registry.define_alias("money", Type::INT), first);
    let refused =
        [registry.define_alias("money", Type::FLOAT), registry.define_alias("int", Type::F32)];
    let mut module = Module::new(registry);
    for ty in refused {
        assert_refused(module.function("f", &[ty], &[]), "a name that another type has");
    }
    assert_eq!(module.context.types().parse("money"), Some(first));
}

#[test]
fn a_rewrite_that_names_no_op_is_an_error() {
    let text = "graph @main(%x : int):\n%y : int = int::abs(%x)\nreturn (%y)";
    let rules = [
        Rewrites::new("typo").rule("int::negg", |_| None),
        Rewrites::new("typo")
            .rule("int::abs", |found| found.op("int::negg", &found.operands::<1>()?)),
        Rewrites::new("typo").rule("int::abs", |found| {
            found.made_by::<1>(found.operands::<1>()?[0], "int::negg").map(|[x]| x)
        }),
    ];
    for rules in rules {
        let error = Pipeline::new().then(rules).run(&mut crate::parse(text)).unwrap_err();
        assert!(error.to_string().contains("`int::negg`; did you mean `int::neg`"), "{error}");
    }
}

#[test]
fn one_module_optimises_to_one_text_every_time() {
    // Many sums of few values, so that most go by a hash.
    let mut random = fastrand::Rng::with_seed(3);
    let params: Vec<_> = (0..300).map(|index| format!("%p{index} : int")).collect();
    let mut text = format!("graph @main({}):\n%all : int[] = list::new()\n", params.join(", "));
    for index in 0..20_000 {
        let [a, b] = [random.u32(..300), random.u32(..300)];
        text +=
            &format!("%s{index} : int = int::add(%p{a}, %p{b})\n= list::push(%all, %s{index})\n");
    }
    text += "return (%all)";
    let optimised = || crate::after("default", crate::parse(&text)).to_string();
    let first = optimised();
    assert!((0..8).all(|_| optimised() == first));
}
