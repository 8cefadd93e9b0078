//! The builder: misuse is an error value, and what it builds is no larger than its source.

use inlayer::ir::{Limits, Op};
use inlayer::prelude::*;

use crate::builder_calls;

type Tested = Result<(), Box<dyn std::error::Error>>;

/// Checks `main(int) -> int` in every engine.
fn assert_gives(module: &Module, input: i64, expected: i64) -> Tested {
    for &engine in Engine::ALL {
        let main = Program::new(module, engine)?.function::<(i64,), i64>("main")?;
        assert_eq!(main.call((input,))?, expected, "{engine:?}");
    }
    Ok(())
}

/// A module of `main(int) -> int`, which returns what `body` makes of its parameter.
fn build(body: impl FnOnce(&mut Builder<'_>, Value) -> Built<Value>) -> Built<Module> {
    let mut module = Module::new(Registry::new());
    let mut b = module.function("main", &[Type::INT], &[Type::INT])?;
    let [x] = b.unpack_params()?;
    let result = body(&mut b, x)?;
    b.return_(&[result])?;
    b.finish()?;
    Ok(module)
}

#[test]
fn an_error_names_the_op_the_types_and_the_span() {
    let error = build(|b, x| {
        let file = b.module().context.add_source("é.dsl", "let é = 1\nreturn é + 0.5\n");
        let half = b.float(0.5)?;
        b.at_bytes(file, 18..26).add(x, half)
    });
    insta::assert_snapshot!(error.unwrap_err(), @"
    `int::add` takes (int, int), but has (int, float)
     --> é.dsl:2:8
      |
    2 | return é + 0.5
      |        ^^^^^^^
      in main at é.dsl:2:8
    ");
}

#[test]
fn misuse_is_an_error_after_which_building_goes_on() -> Tested {
    type Misuse = fn(&mut Builder<'_>, Value) -> Built<()>;
    let misuses: [Misuse; 20] = [
        |b, x| b.op("int::ad", &[x, x]).map(drop),
        |b, x| b.op("list::len", &[x]).map(drop),
        |b, x| b.op(Operator::Sqrt, &[x]).map(drop),
        |b, x| b.op(Operator::Neg, &[x, x]).map(drop),
        |b, _| b.str("stop").and_then(|text| b.op("error::raise", &[text])).map(drop),
        |b, x| b.apply(Op::IF, &[x]).map(drop),
        |b, _| b.constant(1_i64 << 40, Type::I32).map(drop),
        |b, x| b.list(Type::STR, &[x]).map(drop),
        |b, x| b.tuple(&[x]).and_then(|tuple| b.element(tuple, 1)).map(drop),
        |b, x| b.field(x, "re").map(drop),
        |b, x| b.call_value(x, &[]).map(drop),
        |b, _| b.unpack_params::<2>().map(drop),
        |b, x| b.begin_if(x),
        |b, _| b.begin_else(),
        |b, _| b.end(),
        |b, _| b.break_(),
        |b, x| b.return_(&[x, x]),
        |b, x| {
            let (variable, text) = (b.variable("count", x)?, b.str("many")?);
            b.set(variable, text)
        },
        |b, x| {
            let iteration = b.begin_for(x)?;
            b.end()?;
            b.add(x, iteration).map(drop)
        },
        |b, x| b.for_range(x, |b, iteration| b.raise(iteration)),
    ];
    let mut messages = Vec::new();
    let module = build(|b, x| {
        messages.extend(misuses.map(|misuse| misuse(b, x).unwrap_err().message));
        b.mul(x, x)
    })?;
    insta::assert_snapshot!(messages.join("\n"), @"
    there is no op named `int::ad`; did you mean `int::add`?
    `list::len` takes (t[]), but has (int)
    `sqrt` is not defined for (int); it takes (T), where T is one of float, f32
    `int::neg` takes (int), but has (int, int)
    `error::raise` has 0 results, so it needs `apply`
    `prim::If` is built with the builder's own methods
    `prim::Constant` has a value that is no i32
    `list::new` takes elements of str, but has int
    `tuple::get` takes a tuple with an element 1, but has (int)
    int has no field `re`
    only a function with a signature can be called, and this is int
    the function has 1 parameters, not 2
    `if` takes bool, but has int
    `else` has no `if` to belong to
    there is no `if` or loop to end
    `break` is outside any loop
    `return` takes (int), but has (int, int)
    the variable `count` takes int, but has str
    the value is from a block that has ended; pass it out in a variable
    `error::raise` takes (str), but has (int)
    ");
    assert_gives(&module, 7, 49)
}

#[test]
fn a_function_that_cannot_finish_leaves_the_module_as_it_was() -> Tested {
    let mut module = build(|_, x| Ok(x))?;
    module.context.set_limits(Limits { nesting: 3, ..Limits::default() });
    let before = module.to_string();
    let mut failure = |name, body: fn(&mut Builder<'_>, Value) -> Built<()>| {
        let finished = module.function(name, &[Type::BOOL], &[Type::BOOL]).and_then(|mut b| {
            b.param(0).and_then(|flag| body(&mut b, flag))?;
            b.finish()
        });
        finished.unwrap_err().message
    };
    let messages = [
        failure("main", |_, _| Ok(())),
        failure("f", |b, flag| b.begin_if(flag)),
        failure("f", |b, flag| b.if_then(flag, |b| b.return_(&[flag]))),
        failure("f", |b, flag| {
            let maybe = b.declare("maybe", Type::BOOL)?;
            b.if_then(flag, |b| b.set(maybe, flag))?;
            b.get(maybe).and_then(|value| b.return_(&[value]))
        }),
        failure("f", |b, flag| {
            (0..4).try_for_each(|_| b.begin_if(flag))?;
            (0..4).try_for_each(|_| b.end())?;
            b.return_(&[flag])
        }),
    ];
    insta::assert_snapshot!(messages.join("\n"), @"
    there is already a graph named `main`
    an `if` or a loop has not been ended
    the function can end without returning (bool)
    `maybe` can be read before it is assigned
    the nesting limit of 3 levels is exceeded
    ");
    assert_eq!(module.to_string(), before);
    module.function("f", &[], &[])?.finish()?;
    assert_gives(&module, 3, 3)
}

#[test]
fn an_assignment_after_continue_does_not_happen() -> Tested {
    let module = build(|b, x| {
        let variable = b.variable("v", x)?;
        b.for_range(x, |b, iteration| b.continue_().and(b.set(variable, iteration)))?;
        b.get(variable)
    })?;
    assert_gives(&module, 5, 5)
}

#[test]
fn a_call_through_a_variable_of_no_signature_is_checked_when_it_runs() -> Tested {
    let module = build(|b, x| {
        let main = b.module().declare("main", &[Type::INT], &[Type::INT]);
        let (variable, function) = (b.declare("f", Type::FUNCTION)?, b.function_value(main)?);
        b.set(variable, function)?;
        let operands = [b.get(variable)?, x, x];
        Ok(b.apply_with(Op::CALL, &operands, &[], Some(&[Type::INT]))?[0])
    })?;
    for &engine in Engine::ALL {
        let main = Program::new(&module, engine)?.function::<(i64,), i64>("main")?;
        assert!(!main.call((1,)).unwrap_err().fault.is_limit());
    }
    Ok(())
}

#[test]
fn handles_of_another_function_are_refused() -> Tested {
    let module = build(|outer, x| {
        let variable = outer.variable("x", x)?;
        let mut inner = outer.module().function("inner", &[], &[])?;
        assert_eq!(inner.add(x, x).unwrap_err().message, "the value belongs to another function");
        let error = inner.get(variable).unwrap_err();
        assert_eq!(error.message, "the variable belongs to another function");
        inner.finish()?;
        outer.get(variable)
    })?;
    assert_gives(&module, 5, 5)
}

#[test]
fn functions_call_each_other_before_they_are_defined() -> Tested {
    let mut module = Module::new(Registry::new());
    let [is_even, is_odd] =
        ["main", "is_odd"].map(|name| module.declare(name, &[Type::INT], &[Type::INT]));
    for (function, other, at_zero) in [(is_even, is_odd, 1), (is_odd, is_even, 0)] {
        let error = Program::new(&module, Engine::default()).err();
        assert_eq!(error.is_some_and(|error| error.to_string().contains("is_odd")), at_zero == 0);

        let mut b = module.define(function)?;
        let (n, zero, one, at_zero) = (b.param(0)?, b.int(0)?, b.int(1)?, b.int(at_zero)?);
        let (is_zero, less) = (b.eq(n, zero)?, b.sub(n, one)?);
        b.if_then(is_zero, |b| b.return_(&[at_zero]))?;
        let results = b.call(other, &[less])?;
        b.return_(&results)?;
        b.finish()?;
    }
    assert_gives(&module, 1000, 1)?;
    assert_gives(&module, 1001, 0)
}

/// Nodes, their operands and results, and their blocks' parameters and yields.
fn size(module: &Module) -> usize {
    let nodes = module.graphs.iter().flat_map(|graph| graph.body().all_nodes());
    let sizes = nodes.map(|node| {
        let blocks = node.blocks().map(|block| block.params().len() + block.yields().len());
        1 + node.operands().len() + node.results().len() + blocks.sum::<usize>()
    });
    sizes.sum()
}

#[test]
fn a_branch_carries_only_the_variables_that_it_changes() -> Tested {
    const COUNT: usize = 5000;
    let module = build(|b, x| {
        let variables = (0..COUNT).map(|_| b.variable("v", x)).collect::<Built<Vec<_>>>()?;
        for (index, &variable) in (0..).zip(&variables) {
            let index = b.int(index)?;
            let is_less = b.lt(index, x)?;
            b.if_then(is_less, |b| b.set(variable, index))?;
        }
        variables.iter().try_fold(x, |sum, &variable| b.get(variable).and_then(|v| b.add(sum, v)))
    })?;
    assert_eq!(module.node_count(), 4 * COUNT);
    assert!(size(&module) <= 15 * COUNT, "{}", size(&module));
    assert_gives(&module, 3, 3 + (1 + 2) + 3 * (COUNT as i64 - 3))
}

#[test]
fn deep_nesting_carries_no_variable_that_it_only_reads() -> Tested {
    const DEPTH: usize = 3000;
    let module = build(|b, x| {
        let (one, is_same) = (b.int(1)?, b.eq(x, x)?);
        let variables = (0..DEPTH).map(|_| b.variable("v", x)).collect::<Built<Vec<_>>>()?;
        let sum = b.variable("sum", one)?;
        for (level, &variable) in variables.iter().enumerate() {
            if level % 2 == 0 { b.begin_if(is_same) } else { b.begin_for(one).map(drop) }?;
            let (before, more) = (b.get(sum)?, b.get(variable)?);
            b.add(before, more).and_then(|after| b.set(sum, after))?;
        }
        (0..DEPTH).try_for_each(|_| b.end())?;
        b.get(sum)
    })?;
    assert!(module.node_count() <= 3 * DEPTH, "{}", module.node_count());
    assert!(size(&module) <= 15 * DEPTH, "{}", size(&module));
    assert_gives(&module, 2, 1 + 2 * DEPTH as i64)
}

#[test]
fn any_sequence_of_calls_is_an_error_or_verifies() {
    let finished = (0..3000).map(|seed| {
        let mut bytes = vec![0; 8 + 4 * (seed % 300)];
        fastrand::Rng::with_seed(seed as u64).fill(&mut bytes);
        builder_calls::check(bytes.as_chunks().0)
    });
    let finished: usize = finished.sum();
    assert!(finished > 1500, "only {finished} functions finished");
}
