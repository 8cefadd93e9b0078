//! Fuel, depth, the heap limit and cancellation, alike in every engine.

use inlayer::ir::eval::Fault;
use inlayer::prelude::*;

use crate::{compile, parse_main};

/// Runs `body` `%n` times, with the list `%xs`.
pub(crate) fn looping(body: &str) -> Module {
    parse_main(&format!(
        "graph @main(%n : int):
        %true : bool = prim::Constant[value=1]()
        %xs : Any[] = list::new()
        = prim::Loop(%n, %true)
        block0(%i : int):
        {body}
        -> (%true)
        return (%n)"
    ))
}

const RECURSION: &str = r#"
graph @main(%n : int):
  %one : int = prim::Constant[value=1]()
  %go : bool = int::gt(%n, %one)
  %r : int = prim::If(%go)
    block0():
      %f : Function = prim::Constant[name="main"]()
      %m : int = int::sub(%n, %one)
      %s : int = prim::CallFunction(%f, %m)
      %t : int = int::add(%s, %one)
      -> (%t)
    block1():
      -> (%one)
  return (%r)
"#;

fn outcomes(module: &Module, limits: RunLimits, args: &[i64]) -> Vec<Result<Data, Fault>> {
    let mut all = compile(module).map(|main| {
        let mut worker = Worker::new(limits);
        args.iter()
            .map(|&n| main.call_with(&mut worker, &mut (), &[Data::Int(n)]))
            .collect::<Vec<_>>()
    });
    let first = all.next().unwrap();
    all.for_each(|other| assert!(other == first, "the engines differ"));
    first.into_iter().map(|outcome| outcome.map_err(|error| error.fault)).collect()
}

#[test]
fn fuel_counts_calls_and_iterations_exactly() {
    let limits = RunLimits { fuel: Some(5000), ..RunLimits::default() };
    assert_eq!(
        outcomes(&looping(""), limits, &[4999, 5000, i64::MAX, 1]),
        [Ok(4999_i64.into()), Err(Fault::Fuel), Err(Fault::Fuel), Ok(1_i64.into())]
    );
    assert_eq!(
        outcomes(&parse_main(RECURSION), limits, &[5000, 5001]),
        [Ok(5000_i64.into()), Err(Fault::Fuel)]
    );
    for main in compile(&looping("")) {
        let mut worker = Worker::new(limits);
        main.call_with(&mut worker, &mut (), &[Data::Int(1500)]).unwrap();
        assert_eq!(worker.fuel_left(), Some(3499));
        main.call_with(&mut worker, &mut (), &[Data::Int(9000)]).unwrap_err();
        assert_eq!(worker.fuel_left(), Some(0));
    }
}

#[test]
fn recursion_reaches_the_depth_limit_on_a_small_stack_and_no_further() {
    let expected = [Ok(100_000_i64.into()), Err(Fault::Depth), Err(Fault::Depth), Ok(3_i64.into())];
    assert_eq!(
        outcomes(&parse_main(RECURSION), RunLimits::default(), &[100_000, 100_001, i64::MAX, 3]),
        expected
    );
}

#[test]
fn without_a_depth_limit_the_heap_limit_ends_recursion() {
    let limits = RunLimits { depth: usize::MAX, heap_bytes: 1 << 20, fuel: None };
    for main in compile(&parse_main(RECURSION)) {
        assert_eq!(
            main.call_with(&mut Worker::new(limits), &mut (), &[Data::Int(i64::MAX)])
                .unwrap_err()
                .fault,
            Fault::Depth
        );
    }
}

#[test]
fn the_heap_limit_counts_what_is_live() {
    let limits = RunLimits { heap_bytes: 1 << 16, ..RunLimits::default() };
    let (made, kept) =
        ("%ys : int[] = list::new(%i)", "%ys : int[] = list::new(%i)\n= list::push(%xs, %ys)");
    assert_eq!(outcomes(&looping(made), limits, &[100_000]), [Ok(100_000_i64.into())]);
    assert_eq!(
        outcomes(&looping(kept), limits, &[100_000, 10]),
        [Err(Fault::Memory), Ok(10_i64.into())]
    );
    let huge = "%ys : int[] = list::new(%i, %i)\n%zs : int[] = list::repeat(%ys, %n)";
    assert_eq!(
        outcomes(&looping(huge), RunLimits::default(), &[i64::MAX, 1 << 40]),
        [Err(Fault::Memory), Err(Fault::Memory)]
    );
}

#[test]
fn sorting_counts_all_its_keys_against_the_heap_limit() {
    let body = "%one : int[] = list::new(%i)\n%row : int[] = list::repeat(%one, %n)\n%rows : int[][] = list::new(%row)\n%all : int[][] = list::repeat(%rows, %n)\n= list::sort(%all)";
    let limits = RunLimits { heap_bytes: 1 << 20, ..RunLimits::default() };
    assert_eq!(
        outcomes(&looping(body), limits, &[10, 10_000]),
        [Ok(10_i64.into()), Err(Fault::Memory)]
    );
}

#[test]
fn a_cycle_is_swept_when_the_run_ends() {
    for main in compile(&looping("= list::push(%xs, %xs)")) {
        let mut worker = Worker::default();
        let mut swept = |n| {
            main.call_with(&mut worker, &mut (), &[Data::Int(n)])
                .map(|_| worker.swept_bytes())
                .unwrap()
        };
        assert!(swept(1) > 0 && swept(0) == 0);
    }
}

#[test]
fn a_million_nested_lists_are_freed_without_recursion() {
    let nest = "%old : Any[] = list::copy(%xs)\n= list::clear(%xs)\n= list::push(%xs, %old)";
    assert_eq!(
        outcomes(&looping(nest), RunLimits::default(), &[1_000_000]),
        [Ok(1_000_000_i64.into())]
    );
}

#[test]
fn another_thread_cancels_an_endless_loop() {
    for main in compile(&looping("")) {
        let mut worker = Worker::default();
        let canceller = worker.canceller();
        let outcome = std::thread::scope(|scope| {
            scope.spawn(|| canceller.cancel());
            main.call_with(&mut worker, &mut (), &[Data::Int(i64::MAX)])
        });
        assert_eq!(outcome.unwrap_err().fault, Fault::Cancelled);
        assert_eq!(
            main.call_with(&mut worker, &mut (), &[Data::Int(5000)]).unwrap(),
            Data::Int(5000)
        );
    }
}

#[test]
fn an_op_that_cannot_run_is_named_before_the_run() {
    for &engine in Engine::ALL {
        let error = Program::new(&looping("= my::mystery(%i) # a.dsl:3:7"), engine).unwrap_err();
        assert_eq!(
            error.to_string(),
            "`my::mystery` cannot run: nothing says how to evaluate it\n  in main at a.dsl:3:7"
        );
    }
}
