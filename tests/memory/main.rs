//! Memory as the allocator and the kernel see it. `-- --nocapture` prints the figures.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod counting;
#[path = "../support/hostile.rs"]
mod hostile;

use std::sync::Arc;

use counting::{allocated, allocations, alone, peak, status};
use inlayer::exec::WorkerPool;
use inlayer::ir::Memory;
use inlayer::prelude::*;
use inlayer::testing::Generator;

const MIB: usize = 1 << 20;

fn parse(text: &str) -> Module {
    Parser::new(inlayer::torch::registry()).parse(text).unwrap()
}

fn compiled(module: &Module, engine: Engine) -> Program {
    let program = Program::new(module, engine).unwrap();
    program.compile_all(&inlayer::passes::Threads::None).map(|()| program).unwrap()
}

fn check_peak(what: &str, peak: usize, result: usize) {
    println!("{what}: the peak is {:.2} times the result", peak as f64 / result as f64);
    assert!((result * 9 / 10..result * 13 / 10).contains(&peak), "{what}: {peak} for {result}");
}

#[test]
fn eight_large_lists_are_concatenated_without_being_held_twice() {
    let _alone = alone();
    for [new, repeat, concat] in [
        ["list::new", "list::repeat", "list::concat"],
        ["prim::ListConstruct", "aten::mul", "aten::add"],
    ] {
        let part = |i| {
            format!(
                "%c{i} : int = prim::Constant[value={i}]()\n%e{i} : int[] = {new}(%c{i})\n%p{i} : int[] = {repeat}(%e{i}, %n)\n"
            )
        };
        let sum = |i| {
            format!(
                "%s{i} : int[] = {concat}(%{}{}, %p{i})\n",
                if i == 1 { "p" } else { "s" },
                i - 1
            )
        };
        let mut module = parse(&format!(
            "graph @main(%n : int):\n{}return (%s7)",
            (0..8).map(part).chain((1..8).map(sum)).collect::<String>()
        ));
        optimize(&mut module).unwrap();
        for &engine in Engine::ALL {
            let main = Program::new(&module, engine)
                .unwrap()
                .function::<(i64,), Vec<i64>>("main")
                .unwrap();
            let (all, peak) = peak(|| main.call((8 << 20,)).unwrap());
            assert!(all.chunks(8 << 20).map(|part| part[part.len() - 1]).eq(0..8));
            check_peak(&format!("{concat} in {engine:?}"), peak, 512 * MIB);
        }
    }
}

#[test]
fn buffers_are_concatenated_without_being_held_twice() {
    let _alone = alone();
    let chunk = |_| vec![vec![1_i64; 5 * MIB].into(), vec![1.0_f64; 5 * MIB].into()];
    let (fields, peak) = peak(|| Buffer::concat(&mut (0..8).map(chunk).collect()).unwrap());
    check_peak("Buffer::concat", peak, fields.iter().map(|field| 8 * field.len()).sum());
}

/// The function `name`, with so many nodes, each from its own line.
fn sum_of(registry: &Arc<Registry>, name: &str, nodes: u32) -> Module {
    let mut module = Module::new(registry.clone());
    let file = module.context.intern(name);
    let mut b = module.function(name, &[Type::INT], &[Type::INT]).unwrap();
    let x = b.param(0).unwrap();
    let add = |sum, line| {
        let span = b.module().context.span(file, line, 1, 0);
        b.at(span).add(sum, x).unwrap()
    };
    let sum = (1..=nodes).fold(x, add);
    b.return_(&[sum]).and_then(|()| b.finish()).map(|_| module).unwrap()
}

#[test]
fn eight_large_modules_are_linked_without_being_held_twice() {
    let (_alone, registry) = (alone(), Arc::new(Registry::new()));
    let link = |mut all: Module, next| all.link(next).map(|()| all).unwrap();
    let (all, peak) = peak(|| {
        (0..8)
            .map(|index| sum_of(&registry, &format!("f{index}"), 700_000))
            .collect::<Vec<_>>()
            .into_iter()
            .reduce(link)
            .unwrap()
    });
    check_peak("link", peak, all.committed_memory().live);
}

#[test]
fn twenty_million_short_lived_lists() {
    let _alone = alone();
    let module = parse(
        "graph @main(%n : int):
        %true : bool = prim::Constant[value=1]()
        %r : int = prim::Loop(%n, %true, %n)
        block0(%i : int, %sum : int):
        %xs : int[] = list::new(%i, %sum)
        %length : int = list::len(%xs)
        %next : int = int::add(%sum, %length)
        -> (%true, %next)
        return (%r)",
    );
    for &engine in Engine::ALL {
        let main = Program::new(&module, engine).unwrap().function::<(i64,), i64>("main").unwrap();
        let (sum, peak) = peak(|| main.call((20_000_000,)).unwrap());
        println!("twenty million lists in {engine:?}: {} KiB more at the peak", peak / 1024);
        assert!(sum == 60_000_000 && peak < 4 * MIB);
        assert_eq!(allocations(|| main.call((1000,))), (0, 0));
    }
}

#[test]
fn a_thousand_modules_hold_one_table() {
    let (_alone, registry, start) = (alone(), Arc::new(Registry::new()), allocated());
    let table = Buffer::from(vec![1.5_f64; 12_500_000]);
    let build = |index: usize| -> Built<(Program, Module)> {
        let mut module = Module::new(registry.clone());
        let mut b = module.function("main", &[Type::INT], &[Type::FLOAT])?;
        let operands = [b.buffer(&table)?, b.param(0)?];
        b.op("slice::get", &operands).and_then(|element| b.return_(&[element]))?;
        b.finish()?;
        optimize(&mut module).unwrap();
        Ok((Program::new(&module, Engine::ALL[index % Engine::ALL.len()]).unwrap(), module))
    };
    let all = (0..1000).map(build).collect::<Built<Vec<_>>>().unwrap();
    drop(table);
    assert!(all.iter().all(|(program, _)| {
        program.function::<(i64,), f64>("main").unwrap().call((12_499_999,)).unwrap() == 1.5
    }));
    let held = allocated() - start;
    drop(all);
    println!(
        "a thousand modules and programs with one 100 MB table: {held} bytes, and {} after",
        allocated() - start
    );
    assert!(
        (100_000_000..125_000_000).contains(&held)
            && allocated() - start < 100_000
            && registry.buffers().is_empty()
    );
}

fn check_account<T>(what: &str, make: impl FnOnce() -> T, ask: impl FnOnce(&T) -> usize) -> T {
    let start = allocated();
    let made = make();
    let (counted, said) = ((allocated() - start) as f64, ask(&made) as f64);
    println!(
        "{what}: {said} bytes, {:+.1}% of the allocator's count",
        (said / counted - 1.0) * 100.0
    );
    assert!((said / counted - 1.0).abs() < 0.05, "{what}: {said} against {counted}");
    made
}

#[test]
fn the_accounts_match_the_allocator() {
    let (_alone, generator) = (alone(), Generator::new(inlayer::torch::registry()).unwrap());
    let (registry, parser) = (generator.registry(), Parser::new(generator.registry().clone()));
    let of_module = |module: &Module| module.committed_memory().committed;
    // The schemas of scalar ops are made on first use, and belong to the process.
    registry.ops().for_each(|def| _ = def.schema());
    let modules = [
        check_account("one node", || sum_of(registry, "main", 1), of_module),
        check_account("100,000 nodes", || sum_of(registry, "main", 100_000), of_module),
        check_account(
            "a generated module",
            || generator.case_for_seed(3).unwrap().module,
            of_module,
        ),
        check_account(
            "TorchScript",
            || parser.parse(include_str!("../../benches/engines/programs.ir")).unwrap(),
            of_module,
        ),
    ];
    check_account(
        "a small model",
        || parser.parse(include_str!("../../examples/classifier.ir")).unwrap(),
        of_module,
    );
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    for (module, &engine) in
        modules.iter().flat_map(|module| Engine::ALL.iter().map(move |engine| (module, engine)))
    {
        // A program shares the graphs of its module, so this one has to be alone with them.
        let compile = || compiled(&module.clone(), engine);
        let of_program =
            |program: &Program| program.committed_memory().committed - program.mapped_bytes();
        // The first compilation also sets up what all later ones share.
        one_thread.install(|| {
            (
                compile(),
                check_account(
                    &format!("{} nodes in {engine:?}", module.node_count()),
                    compile,
                    of_program,
                ),
            )
        });
    }
    let register = || {
        registry
            .buffers()
            .register_all(&[vec![0.0; 1000].into(), String::from("text").into()])
            .unwrap()
    };
    check_account("buffers", register, |_| registry.buffers().committed_memory().committed);
}

#[test]
fn a_workers_account_matches_the_allocator_during_a_run() {
    let (_alone, pool, mut registry) = (alone(), WorkerPool::new(), Registry::new());
    let watched = pool.clone();
    registry
        .define_function("my::measure", Effects::EXTERNAL, move || {
            (allocated() as i64, watched.committed_memory().committed as i64)
        })
        .unwrap();
    let text = "graph @main(%n : int):
        %true : bool = prim::Constant[value=1]()
        %all : int[][] = list::new()
        = prim::Loop(%n, %true)
        block0(%i : int):
        %one : int[] = list::new(%i)
        %more : int[] = list::repeat(%one, %i)
        = list::push(%all, %more)
        -> (%true)
        %m : (int, int) = my::measure()
        %length : int = list::len(%all)
        return (%m)";
    let module = Parser::new(registry).parse(text).unwrap();
    for (&engine, count) in Engine::ALL.iter().flat_map(|engine| [(engine, 1), (engine, 2000)]) {
        let (main, start) = (
            compiled(&module, engine).function::<(i64,), (i64, i64)>("main").unwrap(),
            allocated(),
        );
        let (counted, said) =
            main.call_with(&mut pool.open(RunLimits::default()), &mut (), (count,)).unwrap();
        assert!(
            (said as f64 / (counted - start as i64) as f64 - 1.0).abs() < 0.05,
            "{said} against {}",
            counted - start as i64
        );
    }
}

/// `INLAYER_ROUNDS=100000` gives the full run.
#[test]
fn many_rounds_of_build_optimise_run_and_drop_leave_nothing() {
    let (_alone, registry, cache, pool) =
        (alone(), Arc::new(Registry::new()), CodeCache::new(), WorkerPool::new());
    let mut worker = pool.open(RunLimits::default());
    let mut round = |round: i64| -> Built<()> {
        let mut module = Module::new(registry.clone());
        let mut b = module.function("main", &[Type::INT], &[Type::INT])?;
        let operands = [b.buffer(&vec![round; 10].into())?, b.param(0)?];
        let element = b.op("slice::get", &operands)?;
        if round % 7 == 0 {
            let absent = b.module().declare("absent", &[], &[]);
            b.call(absent, &[])?;
        }
        b.return_(&[element]).and_then(|()| b.finish())?;
        optimize(&mut module).unwrap();
        for &engine in Engine::ALL {
            let main = cache
                .compile(&module, "main", engine)
                .and_then(|program| program.function::<(i64,), i64>("main"));
            let outcome =
                main.ok().and_then(|main| main.call_with(&mut worker, &mut (), (round % 12,)).ok());
            assert_eq!(outcome, (round % 7 != 0 && round % 12 < 10).then_some(round));
        }
        Ok(())
    };
    let state = || {
        (
            allocated(),
            registry.buffers().committed_memory() + cache.committed_memory(),
            pool.committed_memory(),
        )
    };
    (0..100).try_for_each(&mut round).unwrap();
    let (start, mapped, rounds) = (
        state(),
        status("VmSize"),
        std::env::var("INLAYER_ROUNDS").map_or(5000, |rounds| rounds.parse().unwrap()),
    );
    (0..rounds).try_for_each(round).unwrap();
    assert_eq!((state(), start.1), (start, Memory::default()));
    // Another test's thread may start meanwhile. Leaked code would take over 100 KiB a round.
    assert!(status("VmSize") < mapped + 200 * MIB);
}

#[test]
fn a_small_job_allocates_the_same_whatever_the_registry_or_the_job_before() {
    let _alone = alone();
    let job = |registry: &Arc<Registry>, nodes| {
        let mut module = sum_of(registry, "main", nodes);
        optimize(&mut module).unwrap();
        Program::new(&module, Engine::Interpreter)
            .unwrap()
            .function::<(i64,), i64>("main")
            .unwrap()
            .call((1,))
            .unwrap()
    };
    let [small, large] = [Registry::new(), inlayer::torch::registry()].map(Arc::new);
    job(&small, 100);
    let first = allocations(|| job(&small, 100));
    assert_eq!(allocations(|| job(&large, 100)), first);
    job(&small, 200_000);
    job(&small, 1);
    assert!(allocations(|| job(&small, 100)).1 <= first.1 + 1024);
}

#[test]
fn ten_times_the_input_allocates_about_ten_times_as_much() {
    let (_alone, one_thread) =
        (alone(), rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap());
    let parser = Parser::new(Registry::new());
    let whole_path = |text: &str| {
        let mut module = parser.parse(text).unwrap();
        module.set_entries(&["main"]).unwrap();
        let plain = Program::new(&module, Engine::Interpreter).unwrap();
        optimize(&mut module).unwrap();
        module.write_text(std::io::sink()).unwrap();
        plain.dynamic_function("main").unwrap().call(&[Data::Int(0)]).unwrap()
    };
    for (name, make) in hostile::HOSTILE {
        let [small, large] = [6000, 60_000]
            .map(make)
            .map(|text| one_thread.install(|| allocations(|| whole_path(&text))));
        // A vector may have just doubled, and a trie is a level or two deeper.
        assert!(
            large.0 < 14 * small.0 && large.1 < 16 * small.1,
            "{name}: from {small:?} to {large:?}"
        );
    }
}
