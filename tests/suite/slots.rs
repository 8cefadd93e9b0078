//! Functions are compiled at their first call, and call each other and the host directly.

use inlayer::exec::{Listing, MemoryReport, WorkerPool};
use inlayer::ir::eval::Fault;
use inlayer::passes::Threads;
use inlayer::prelude::*;

use crate::{hostile, parse_main};

fn code_bytes(program: &Program) -> usize {
    program.committed_memory().committed
}

/// The entries `f0`, `f1` and so on, of which each adds its number.
fn adders(count: i64) -> Built<Module> {
    let mut module = Module::new(Registry::new());
    for index in 0..count {
        let mut b = module.function(&format!("f{index}"), &[Type::INT], &[Type::INT])?;
        let x = b.param(0)?;
        let sum = b.add(x, index)?;
        b.return_(&[sum])?;
        b.finish()?;
    }
    Ok(module)
}

#[test]
fn only_what_is_called_is_compiled() {
    for &engine in Engine::ALL {
        let program = Program::new(&adders(200).unwrap(), engine).unwrap();
        let at_first = code_bytes(&program);
        assert_eq!(program.function::<(i64,), i64>("f7").unwrap().call((1,)), Ok(8));
        let one = code_bytes(&program) - at_first;
        program.compile_all(&Threads::Automatic).unwrap();
        let all = code_bytes(&program);
        assert!(one > 0 && all - at_first > 20 * one, "{one} of {all}");
        assert_eq!(program.function::<(i64,), i64>("f9").unwrap().call((1,)), Ok(10));
        assert_eq!(code_bytes(&program), all);
    }
}

#[test]
fn threads_race_to_the_first_calls() {
    let module = parse_main(&hostile::many_functions(4000));
    let main = |engine| Program::new(&module, engine).unwrap().function::<(i64,), i64>("main");
    let expected = main(Engine::Interpreter).unwrap().call((3,));
    for &engine in Engine::ALL {
        let (main, start) = (main(engine).unwrap(), std::sync::Barrier::new(8));
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    start.wait();
                    assert_eq!(main.call((3,)), expected);
                });
            }
        });
    }
}

#[test]
fn a_program_does_not_see_later_edits_of_its_module() {
    for &engine in Engine::ALL {
        let mut module = adders(2).unwrap();
        let program = Program::new(&module, engine).unwrap();
        module.set_entries(&["f0"]).unwrap();
        optimize(&mut module).unwrap();
        drop(module);
        assert_eq!(program.function::<(i64,), i64>("f1").unwrap().call((1,)), Ok(2));
    }
}

#[test]
fn a_host_function_borrows_slices_and_strings() {
    let mut registry = Registry::new();
    let weigh = |xs: &[f64], unit: &str, scale: f32, skipped: u8| {
        assert!(skipped < 9, "too many");
        xs[usize::from(skipped)..].iter().sum::<f64>() * f64::from(scale) + unit.len() as f64
    };
    registry.define_function("my::weigh", Effects::EXTERNAL, weigh).unwrap();
    let text = "graph @main(%xs : Slice(float), %unit : str, %scale : f32, %skipped : u8):
        %weight : float = my::weigh(%xs, %unit, %scale, %skipped)
        return (%weight)";
    let module = Parser::new(registry).parse(text).unwrap();
    for &engine in Engine::ALL {
        let program = Program::new(&module, engine).unwrap();
        let main = program.function::<(&[f64], &str, f32, u8), f64>("main").unwrap();
        assert_eq!(main.call((&[1.0, 2.0, 4.0], "kg", 0.5, 1)), Ok(5.0));
        let error = main.call((&[], "", 0.5, 9)).unwrap_err();
        assert!(error.fault.to_string().contains("too many"), "{error}");
    }
}

#[test]
fn a_typed_call_takes_sixteen_arguments() {
    type Args = (i8, f64, u16, f32, i64, u8, i32, u64, i16, u32, f64, bool, i64, i64, f32, i128);
    let types = "i8 float u16 f32 int u8 i32 u64 i16 u32 float bool int int f32 i128".split(' ');
    let params: Vec<_> = types.enumerate().map(|(at, ty)| format!("%p{at} : {ty}")).collect();
    let module = parse_main(&format!(
        "graph @main({}):\nreturn (%p15, %p14, %p13, %p8, %p0)",
        params.join(", ")
    ));
    for &engine in Engine::ALL {
        let program = Program::new(&module, engine).unwrap();
        let main = program.function::<Args, (i128, f32, i64, i16, i8)>("main").unwrap();
        let args = (-1, 2.0, 3, 4.0, 5, 6, 7, 8, -9, 10, 11.0, true, 13, 14, 15.0, i128::MIN);
        assert_eq!(main.call(args), Ok((i128::MIN, 15.0, 14, -9, -1)));
    }
}

#[test]
fn fuel_compiles_only_the_functions_that_it_meters() {
    for &engine in Engine::ALL {
        let program = Program::new(&adders(200).unwrap(), engine).unwrap();
        let at_first = code_bytes(&program);
        program.compile_all(&Threads::None).unwrap();
        let all = code_bytes(&program);
        let mut worker = Worker::new(RunLimits { fuel: Some(0), ..RunLimits::default() });
        let f3 = program.function::<(i64,), i64>("f3").unwrap();
        assert_eq!(f3.call_with(&mut worker, &mut (), (1,)).unwrap_err().fault, Fault::Fuel);
        assert!(20 * (code_bytes(&program) - all) < all - at_first);
    }
}

#[test]
fn the_lir_of_a_loop_has_no_check_and_no_count() {
    let module = parse_main(
        "graph @main(%xs : int[]):
        %true : bool = prim::Constant[value=1]()
        %n : int = list::len(%xs)
        %r : int = prim::Loop(%n, %true, %n)
        block0(%i : int, %most : int):
        %x : int = list::get(%xs, %i)
        %is_more : bool = int::gt(%x, %most)
        %next : int = prim::If(%is_more)
        block0():
        -> (%x)
        block1():
        -> (%most)
        -> (%true, %next)
        return (%r)",
    );
    let program = Program::new(&module, Engine::Interpreter).unwrap();
    insta::assert_snapshot!(program.listing(Listing::Lir).unwrap());
}

#[test]
fn the_lir_passes_counts_on_to_a_concatenation() {
    let module = parse_main(
        "graph @main(%n : int):
        %one : int[] = list::new(%n)
        %many : int[] = list::repeat(%one, %n)
        %all : int[] = list::concat(%many, %one)
        return (%all)",
    );
    let program = Program::new(&module, Engine::Interpreter).unwrap();
    insta::assert_snapshot!(program.listing(Listing::Lir).unwrap());
}

#[test]
fn a_report_counts_the_graphs_that_a_program_shares_once() {
    let module = parse_main(&hostile::many_functions(4000));
    let (program, pool) = (Program::new(&module, Engine::Interpreter).unwrap(), WorkerPool::new());
    let together = MemoryReport::new([&module], [&program], &pool);
    let alone = MemoryReport::new([], [&program], &pool);
    assert!(
        alone.code.live > together.graphs.live && together.code.live < together.graphs.live / 2
    );
}

#[test]
fn more_programs_and_workers_live_than_a_process_has_mappings() {
    let engine = *Engine::ALL.last().unwrap();
    let module = adders(1).unwrap();
    let start = |index: i64| {
        let f0 = Program::new(&module, engine).unwrap().function::<(i64,), i64>("f0").unwrap();
        let mut worker = Worker::default();
        assert_eq!(f0.call_with(&mut worker, &mut (), (index,)), Ok(index));
        (f0, worker)
    };
    let mut all: Vec<_> = (0..100_000).map(start).collect();
    assert!(all.iter_mut().all(|(f0, worker)| f0.call_with(worker, &mut (), (1,)) == Ok(1)));
}

#[test]
fn a_host_function_has_the_stack_of_its_thread() {
    fn descend(levels: i64) -> i64 {
        let frame = std::hint::black_box([1_u8; 1024]);
        if levels == 0 {
            0
        } else {
            descend(levels - 1) + i64::from(std::hint::black_box(&frame)[0])
        }
    }
    let mut registry = Registry::new();
    registry.define_function("my::descend", Effects::EXTERNAL, descend).unwrap();
    let text = "graph @main(%n : int):\n%r : int = my::descend(%n)\nreturn (%r)";
    let module = Parser::new(registry).parse(text).unwrap();
    let run = move || {
        for main in crate::compile(&module) {
            assert_eq!(main.call(&[Data::Int(65_536)]), Ok(Data::Int(65_536)));
        }
    };
    std::thread::Builder::new().stack_size(256 << 20).spawn(run).unwrap().join().unwrap();
}

#[test]
fn a_closure_that_binds_nothing_keeps_no_chain() {
    let module = parse_main(
        "graph @main(%n : int):
        %true : bool = prim::Constant[value=1]()
        %sub : Function(int, int -> int) = prim::Constant[name=\"sub\"]()
        %first : Function(int -> int) = function::bind(%sub, %n)
        %last : Function(int -> int) = prim::Loop(%n, %true, %first)
        block0(%i : int, %f : Function(int -> int)):
        %next : Function(int -> int) = function::bind(%f)
        -> (%true, %next)
        %seven : int = prim::Constant[value=7]()
        %r : int = prim::CallFunction(%last, %seven)
        return (%r)
        graph @sub(%a : int, %b : int):
        %c : int = int::sub(%a, %b)
        return (%c)",
    );
    for &engine in Engine::ALL {
        let main = Program::new(&module, engine).unwrap().function::<(i64,), i64>("main").unwrap();
        let mut worker = Worker::new(RunLimits { heap_bytes: 100_000, ..RunLimits::default() });
        assert_eq!(main.call_with(&mut worker, &mut (), (100_000,)), Ok(99_993));
        assert_eq!(worker.swept_bytes(), 0);
    }
}
