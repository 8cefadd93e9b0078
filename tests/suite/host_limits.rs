//! Limits where a run meets Rust: copies, ops that build much, slow ops, and calls back in.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use inlayer::exec::{Canceller, TypedFunction};
use inlayer::ir::eval::Fault;
use inlayer::prelude::*;

type IntFunction = TypedFunction<(i64,), i64>;

fn int_function(ops: Registry, text: &str, engine: Engine) -> IntFunction {
    let module = Parser::new(ops).parse(text).unwrap();
    Program::new(&module, engine).unwrap().function("main").unwrap()
}

fn fault_under(limits: RunLimits, function: &IntFunction, n: i64) -> Option<Fault> {
    function.call_with(&mut Worker::new(limits), &mut (), (n,)).err().map(|error| error.fault)
}

fn heap(heap_bytes: usize) -> RunLimits {
    RunLimits { heap_bytes, ..RunLimits::default() }
}

/// Calls `my::step` in each of `%n` iterations.
const STEPS: &str = "graph @main(%n : int):
    %true : bool = prim::Constant[value=1]()
    = prim::Loop(%n, %true)
    block0(%i : int):
    %r : int = my::step(%i)
    -> (%true)
    return (%n)";

fn stepping<E: std::fmt::Display>(
    engine: Engine,
    step: impl Fn(i64) -> Result<i64, E> + Send + Sync + 'static,
) -> IntFunction {
    let mut ops = Registry::new();
    ops.define_function("my::step", Effects::EXTERNAL, step).unwrap();
    int_function(ops, STEPS, engine)
}

#[test]
fn copies_for_rust_count_against_the_heap_limit() {
    let mut ops = Registry::new();
    ops.define_function("my::count", Effects::PURE, |rows: Vec<Vec<i64>>| rows.len() as i64)
        .unwrap();
    let text = "graph @rows(%row : int[], %n : int):
        %one : int[][] = list::new(%row)
        %rows : int[][] = list::repeat(%one, %n)
        return (%rows)
        graph @count(%row : int[], %n : int):
        %f : Function = prim::Constant[name=\"rows\"]()
        %rows : int[][] = prim::CallFunction(%f, %row, %n)
        %count : int = my::count(%rows)
        return (%count)";
    let module = Parser::new(ops).parse(text).unwrap();
    for &engine in Engine::ALL {
        let program = Program::new(&module, engine).unwrap();
        let rows = program.function::<(Vec<i64>, i64), Vec<Vec<i64>>>("rows").unwrap();
        let count = program.function::<(Vec<i64>, i64), i64>("count").unwrap();
        let worker = &mut Worker::new(heap(1 << 20));
        for (n, fault) in [(50, None), (200, Some(Fault::Memory)), (50, None)] {
            let copied = rows.call_with(worker, &mut (), (vec![7; 1000], n)).err();
            let passed = count.call_with(worker, &mut (), (vec![7; 1000], n)).err();
            assert_eq!([copied, passed].map(|error| Some(error?.fault)), [fault.clone(), fault]);
        }
    }
}

#[test]
fn a_cancelled_run_ends_with_the_op_in_progress() {
    for &engine in Engine::ALL {
        let (canceller, steps) =
            (Arc::new(OnceLock::<Canceller>::new()), Arc::new(AtomicU32::new(0)));
        let (seen_canceller, seen_steps) = (canceller.clone(), steps.clone());
        let main = stepping(engine, move |index| {
            seen_steps.fetch_add(1, Relaxed);
            if index == 4 {
                seen_canceller.wait().cancel();
            }
            Ok::<_, String>(0)
        });
        let mut worker = Worker::default();
        canceller.set(worker.canceller()).unwrap();
        assert_eq!(
            main.call_with(&mut worker, &mut (), (100,)).unwrap_err().fault,
            Fault::Cancelled
        );
        assert_eq!(steps.load(Relaxed), 5);
        assert_eq!(main.call_with(&mut worker, &mut (), (3,)), Ok(3));
    }
}

#[test]
fn an_inner_run_spends_the_outer_runs_fuel_and_heap() {
    let fills = "graph @main(%n : int):
        %one : int[] = list::new(%n)
        %many : int[] = list::repeat(%one, %n)
        return (%n)";
    for (&inner, &outer) in Engine::ALL.iter().zip(Engine::ALL.iter().rev()) {
        // The host functions hide the inner run's error.
        let spin = stepping(inner, Ok::<_, String>);
        let main = stepping(outer, move |_| Ok::<_, String>(spin.call((100,)).unwrap_or(0)));
        let mut worker = Worker::new(RunLimits { fuel: Some(1000), ..RunLimits::default() });
        assert_eq!(main.call_with(&mut worker, &mut (), (3,)), Ok(3));
        assert_eq!(worker.fuel_left(), Some(1000 - 4 - 3 * 101));
        assert_eq!(fault_under(worker.limits, &main, 10), Some(Fault::Fuel));

        let fill = int_function(Registry::new(), fills, inner);
        let main = stepping(outer, move |_| Ok::<_, String>(fill.call((100_000,)).unwrap_or(0)));
        assert_eq!(fault_under(heap(1_000_000), &main, 2), None);
        assert_eq!(fault_under(heap(500_000), &main, 2), Some(Fault::Memory));
    }
}

#[test]
fn an_inner_runs_own_limit_stops_it_alone() {
    for &engine in Engine::ALL {
        let spin = stepping(engine, Ok::<_, String>);
        let main = stepping(engine, move |_| {
            let fault =
                fault_under(RunLimits { fuel: Some(5), ..RunLimits::default() }, &spin, 100);
            (fault == Some(Fault::Fuel)).then_some(0).ok_or("the inner run had no limit")
        });
        assert_eq!(fault_under(RunLimits { fuel: Some(1000), ..heap(1 << 20) }, &main, 3), None);
    }
}

#[test]
fn cancelling_the_outer_run_stops_the_inner_one() {
    for &engine in Engine::ALL {
        let mut worker = Worker::default();
        let canceller = worker.canceller();
        let spin = stepping(engine, move |_| Ok::<_, String>(0).inspect(|_| canceller.cancel()));
        let main = stepping(engine, move |_| spin.call((i64::MAX,)));
        assert_eq!(main.call_with(&mut worker, &mut (), (2,)).unwrap_err().fault, Fault::Cancelled);
    }
}

#[test]
fn endless_re_entry_is_an_error() {
    for &engine in Engine::ALL {
        let (itself, levels) =
            (Arc::new(OnceLock::<IntFunction>::new()), Arc::new(AtomicU32::new(0)));
        let (callee, counted) = (Arc::downgrade(&itself), levels.clone());
        let main = stepping(engine, move |_| {
            counted.fetch_add(1, Relaxed);
            callee.upgrade().unwrap().wait().call((1,)).map_err(|error| error.fault)
        });
        itself.set(main.clone()).unwrap();
        assert_eq!(fault_under(RunLimits::default(), &main, 1), Some(Fault::Depth));
        levels.store(0, Relaxed);
        assert_eq!(
            fault_under(RunLimits { depth: 6, ..heap(1 << 20) }, &main, 1),
            Some(Fault::Depth)
        );
        assert!((3..=7).contains(&levels.load(Relaxed)), "{levels:?}");
    }
}

#[test]
fn frames_share_their_source_line() {
    let mut module = Module::new(Registry::new());
    let file = module.context.add_source("long.dsl", &"again ".repeat(1000));
    let again = module.declare("again", &[], &[]);
    let mut b = module.define(again).unwrap();
    b.at_bytes(file, 0..5).call(again, &[]).unwrap();
    b.finish().unwrap();
    for &engine in Engine::ALL {
        let again = Program::new(&module, engine).unwrap().function::<(), ()>("again").unwrap();
        let frames = again.call(()).unwrap_err().frames;
        let line = |index: usize| frames[index].source_line.as_deref().unwrap();
        assert!(line(0).len() == 6000 && std::ptr::eq(line(0), line(frames.len() - 1)));
    }
}
