//! What only native code has: its lifetime, its listings, and users' own lowerings.

use inlayer::exec::cranelift_codegen::ir::InstBuilder;
use inlayer::exec::{Listing, NativeLowering};
use inlayer::ir::eval::Evaluation;
use inlayer::passes::Threads;
use inlayer::prelude::*;

use crate::limits::looping;
use crate::{compile, hostile, parse_main};

fn cranelift_ir(module: &Module) -> String {
    Program::new(module, Engine::Jit).unwrap().listing(Listing::CraneliftIr).unwrap()
}

/// What runs the one function of `module`, if the JIT is asked to.
fn engine_of(module: &Module) -> Engine {
    let program = Program::new(module, Engine::Jit).unwrap();
    program.compile_all(&Threads::None).unwrap();
    if program.interpreted().is_empty() { Engine::Jit } else { Engine::Interpreter }
}

#[test]
fn a_function_keeps_its_code() {
    let main =
        Program::new(&looping(""), Engine::Jit).unwrap().function::<(i64,), i64>("main").unwrap();
    (0..20)
        .for_each(|_| drop(Program::new(&looping("= list::push(%xs, %i)"), Engine::Jit).unwrap()));
    assert_eq!(std::thread::spawn(move || main.call((3,))).join().unwrap().unwrap(), 3);
}

#[test]
fn host_functions_are_reached_from_any_distance() {
    let module = looping(
        "%x : float = int::to_float(%i)\n%y : float = float::sin(%x)\n= list::push(%xs, %y)",
    );
    let listing = cranelift_ir(&module);
    assert!(listing.contains("call_indirect") && !listing.contains("= call fn"), "{listing}");
    // The program's own code is mapped far from this executable's.
    assert!(compile(&module).all(|main| main.call(&[Data::Int(100)]).unwrap() == Data::Int(100)));
}

#[test]
fn an_op_with_its_own_lowering() {
    let mut registry = Registry::new();
    // SAFETY: the instruction gives an `i64` for any `i64`, and touches no memory.
    let lowering = unsafe { NativeLowering::new(|cursor, args| cursor.ins().popcnt(args[0])) };
    let def = OpDef::from(registry.schema("my::ones(int x) -> int").unwrap());
    registry
        .define(
            def.evaluated_by(Evaluation::function(|x: i64| i64::from(x.count_ones())))
                .with_extension(lowering),
        )
        .unwrap();
    let module = Parser::new(registry)
        .parse("graph @main(%x : int):\n%y : int = my::ones(%x)\nreturn (%y)")
        .unwrap();
    assert!(cranelift_ir(&module).contains("popcnt"));
    assert!(compile(&module).all(|main| main.call(&[Data::Int(0b1011)]).unwrap() == Data::Int(3)));
}

/// Sums a list, and does `more` after each read.
fn summing(more: &str) -> Module {
    parse_main(&format!(
        "graph @main(%xs : int[]):
        %true : bool = prim::Constant[value=1]()
        %n : int = list::len(%xs)
        %r : int = prim::Loop(%n, %true, %n)
        block0(%i : int, %sum : int):
        %x : int = list::get(%xs, %i)
        %next : int = int::add(%sum, %x)
        {more}
        -> (%true, %next)
        return (%r)"
    ))
}

#[test]
fn a_bounds_check_goes_only_if_the_list_cannot_shrink() {
    let sum = |more| {
        compile(&summing(more))
            .last()
            .unwrap()
            .call(&[Data::from(vec![1_i64; 20])])
            .map_err(|error| error.fault.to_string())
    };
    let (growing, shrinking) = ("= list::push(%xs, %i)", "%last : int = list::pop(%xs)");
    assert_eq!(
        ["", growing, shrinking].map(|more| cranelift_ir(&summing(more)).contains(" ult ")),
        [false, false, true]
    );
    assert_eq!(
        ["", growing, shrinking].map(sum),
        [Ok(Data::Int(40)), Ok(Data::Int(40)), Err("list index out of range".into())]
    );
}

#[test]
fn a_cheap_branch_becomes_a_select_and_a_constant_divisor_needs_no_division() {
    let module = parse_main(
        "graph @main(%x : int, %c : bool):
        %seven : int = prim::Constant[value=7]()
        %q : int = int::floor_div(%x, %seven)
        %r : int = prim::If(%c)
        block0():
        %y : int = int::add(%q, %x)
        -> (%y)
        block1():
        -> (%x)
        return (%r)",
    );
    let (listing, code) = (
        cranelift_ir(&module),
        Program::new(&module, Engine::Jit).unwrap().listing(Listing::MachineCode).unwrap(),
    );
    // The one branch is that on the depth of calls.
    assert!(listing.contains("select") && listing.matches("brif").count() == 1, "{listing}");
    assert!(code.contains("mul") && !code.contains("div"), "{code}");
}

#[test]
fn a_huge_function_is_compiled_quickly_or_else_interpreted() {
    for (op, engine) in [("int::mul", Engine::Jit), ("int::div", Engine::Interpreter)] {
        let count = 20_000;
        let made: String = (0..count)
            .map(|index| format!("%v{} : int = {op}(%v{index}, %one)\n", index + 1))
            .collect();
        let summed: String = (0..count)
            .map(|index| format!("%s{} : int = int::add(%s{index}, %v{index})\n", index + 1))
            .collect();
        let module = parse_main(&format!(
            "graph @main(%v0 : int, %s0 : int, %one : int):\n{made}{summed}return (%s{count})"
        ));
        let program = Program::new(&module, Engine::Jit).unwrap();
        assert_eq!(
            (
                engine_of(&module),
                program.function::<(i64, i64, i64), i64>("main").unwrap().call((3, 0, 1)).unwrap()
            ),
            (engine, 3 * count)
        );
    }
}

#[test]
fn thousands_of_values_live_across_thousands_of_calls_are_interpreted() {
    let engine = |nodes| engine_of(&parse_main(&hostile::concatenations(nodes)));
    assert_eq!([200, 10_000].map(engine), [Engine::Jit, Engine::Interpreter]);
}

#[test]
fn many_parameters_and_results() {
    let list = |form: fn(usize) -> String| (0..40).map(form).collect::<Vec<_>>().join(", ");
    let (params, reversed) = (
        list(|index| format!("%p{index} : {}", ["int", "float"][index % 2])),
        list(|index| format!("%p{}", 39 - index)),
    );
    let args: Vec<Data> = (0..40)
        .map(|index| if index % 2 == 0 { Data::Int(index) } else { Data::Float(index as f64) })
        .collect();
    let module = parse_main(&format!("graph @main({params}):\nreturn ({reversed})"));
    assert!(
        compile(&module)
            .all(|main| main.call(&args).unwrap()
                == Data::Tuple(args.iter().rev().cloned().collect()))
    );
}

#[test]
fn a_loop_that_passes_thousands_of_values_along_is_interpreted() {
    let engine = |count: usize| {
        let list =
            |form: &dyn Fn(usize) -> String| (0..count).map(form).collect::<Vec<_>>().join(", ");
        let module = parse_main(&format!(
            "graph @main(%n : int, %go : bool):\n{} = prim::Loop(%n, %go, {})\nblock0(%p{count} : int, {}):\n-> (%go, {})\nreturn (%r0)",
            list(&|index| format!("%r{index} : int")),
            list(&|_| "%n".into()),
            list(&|index| format!("%p{index} : int")),
            list(&|index| format!("%p{}", index + 1)),
        ));
        engine_of(&module)
    };
    assert_eq!([100, 10_000].map(engine), [Engine::Jit, Engine::Interpreter]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_sum_across_many_calls_does_not_keep_its_terms_on_the_stack() {
    let program = Program::new(&parse_main(&hostile::cascade(1000)), Engine::Jit).unwrap();
    let code = program.listing(Listing::MachineCode).unwrap();
    let frames = code
        .lines()
        .filter_map(|line| line.trim().strip_prefix("subq $0x")?.strip_suffix(", %rsp"));
    let largest = frames.map(|bytes| usize::from_str_radix(bytes, 16).unwrap()).max().unwrap();
    // Each of the 200 lists has a word, where the runtime finds it if the run stops.
    assert!(largest < 400 + 8 * 200, "{largest} bytes for 200 terms");
}
