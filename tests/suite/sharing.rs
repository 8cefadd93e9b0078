//! Buffers and compiled code are held once, and for exactly as long as they are used.

use std::sync::Arc;

use inlayer::exec::{MemoryReport, UnknownWorker, WorkerPool};
use inlayer::ir::{BufferRegistry, ConcatError, LimitError, Registration};
use inlayer::prelude::*;
use proptest::prelude::*;

use crate::pipelines::GENERATOR;
use crate::{after, compile, parse_main, seeded};

/// `main(i)` reads `table` in a callee.
fn reader(registry: &Arc<Registry>, table: &Buffer) -> Built<Module> {
    let mut module = Module::new(registry.clone());
    let mut b = module.function("read", &[Type::INT], &[table.element_type()])?;
    let ([index], table) = (b.unpack_params()?, b.buffer(table)?);
    let element = b.op("slice::get", &[table, index])?;
    b.return_(&[element])?;
    let (ty, read) = (b.type_of(element)?, b.finish()?);
    let mut b = module.function("main", &[Type::INT], &[ty])?;
    b.call(read, &b.params()).and_then(|results| b.return_(&results))?;
    b.finish().map(|_| module)
}

#[test]
fn a_table_lives_as_long_as_any_module_or_program_uses_it() {
    let (registry, table) = (Arc::new(Registry::new()), Buffer::from(vec![5_i64; 1000]));
    let modules: Vec<Module> =
        (0..10).map(|_| after("default", reader(&registry, &table).unwrap())).collect();
    let programs: Vec<Program> =
        Engine::ALL.iter().map(|&engine| Program::new(&modules[0], engine).unwrap()).collect();
    let registration = registry.buffers().register(&table).unwrap();
    assert!(registration.users() > 11 && registry.buffers().len() == 1);
    assert_eq!(
        MemoryReport::new(&modules, programs.iter().chain(&programs), &WorkerPool::new()).buffers,
        table.committed_memory()
    );
    let id = registration.id();
    drop((modules, registration));
    assert_eq!(registry.buffers().register(&table).unwrap().id(), id);
    assert!(
        programs.iter().all(|program| program
            .function::<(i64,), i64>("main")
            .unwrap()
            .call((999,))
            .unwrap()
            == 5)
    );
    drop(programs);
    assert_eq!(registry.buffers().committed_memory(), Default::default());
    assert_ne!(registry.buffers().register(&table).unwrap().id(), id);
}

#[test]
fn a_module_lets_go_of_a_buffer_that_its_nodes_no_longer_use() {
    let registry = Arc::new(Registry::new());
    let mut module = reader(&registry, &vec![1.0].into()).unwrap();
    module.graphs.retain(|_| false);
    assert_eq!(registry.buffers().len(), 1);
    module.compact().unwrap();
    assert!(registry.buffers().is_empty());
}

#[test]
fn a_program_cannot_write_through_to_a_buffer() {
    let module = |body: &str| {
        parse_main(&format!(
            "buffer 0 : int = [1]\ngraph @main(%i : int):\n%t : Slice(int) = prim::Buffer[id=0]()\n{body}\n%x : int = slice::get(%t, %i)\nreturn (%x)"
        ))
    };
    let cast = module("%w : SliceMut(int) = value::cast(%t)\n= slice::set(%w, %i, %i)");
    assert!(compile(&cast).all(|main| main.call(&[Data::Int(0)]).is_err()));
    let copy = module("%w : int[] = slice::to_list(%t)\n= list::set(%w, %i, %i)");
    assert!(compile(&copy).all(|main| main.call(&[Data::Int(0)]).unwrap() == Data::Int(1)));
}

#[test]
fn a_new_buffer_at_an_old_address_is_a_new_registration() {
    let registry = BufferRegistry::default();
    let seen: Vec<_> = (0..50_i64)
        .map(|number| {
            registry
                .register(&vec![number].into())
                .map(|held| {
                    (
                        held.buffers()[0].address(),
                        held.buffers()[0].as_slice::<i64>().unwrap()[0],
                        held.id(),
                    )
                })
                .unwrap()
        })
        .collect();
    assert!(
        seen.iter()
            .zip(0..)
            .all(|(&(_, value, id), number)| (value, id) == (number, number as u64 + 1))
    );
    assert!(seen.windows(2).any(|pair| pair[0].0 == pair[1].0), "no address was used again");
}

#[test]
fn the_budget_refuses_only_new_buffers() {
    let (registry, [first, second]) =
        (BufferRegistry::default(), [(); 2].map(|()| Buffer::from(vec![false; 6000])));
    registry.set_budget(Some(10_000));
    let held = registry.register(&first).unwrap();
    assert_eq!(
        registry.register_all(&[first.clone(), second.clone()]).unwrap_err(),
        LimitError::Bytes(10_000)
    );
    assert!(registry.register(&first).is_ok() && registry.len() == 1);
    drop(held);
    assert!(registry.register(&second).is_ok());
}

/// Each step registers a list of the buffers, or releases one of the registrations.
type Steps = Vec<(bool, Vec<usize>)>;

fn steps() -> impl Strategy<Value = Steps> {
    prop::collection::vec((any::<bool>(), prop::collection::vec(0..4_usize, 0..3)), 0..60)
}

fn replay(
    registry: &BufferRegistry,
    buffers: &[Buffer],
    steps: Steps,
    check: impl Fn(&[(Vec<usize>, Registration)]),
) -> Vec<(Vec<usize>, Registration)> {
    let mut held = Vec::new();
    for (releases, list) in steps {
        if releases && !held.is_empty() {
            held.swap_remove(list.iter().sum::<usize>() % held.len());
        } else {
            let registration = registry
                .register_all(&list.iter().map(|&index| buffers[index].clone()).collect::<Vec<_>>())
                .unwrap();
            held.push((list, registration));
        }
        check(&held);
    }
    held
}

/// The model: the lists that are held, and each buffer in them, are registered once.
fn check_against_model(registry: &BufferRegistry, held: &[(Vec<usize>, Registration)]) {
    let keys = held
        .iter()
        .flat_map(|(list, _)| list.iter().map(|&index| vec![index]).chain([list.clone()]));
    let keys: std::collections::BTreeSet<_> = keys.collect();
    assert_eq!(
        (registry.len(), registry.committed_memory().live / 100_000),
        (keys.len(), keys.iter().filter(|key| key.len() == 1).count())
    );
    assert!(held.iter().all(|a| held.iter().all(|b| (a.0 == b.0) == (a.1.id() == b.1.id()))));
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_order_of_registering_and_releasing(steps in steps(), threads in prop::collection::vec(steps(), 3)) {
        let (registry, buffers) = (&BufferRegistry::default(), &[(); 4].map(|()| Buffer::from(vec![false; 100_000])));
        drop(replay(registry, buffers, steps, |held| check_against_model(registry, held)));
        let held: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = threads.into_iter().map(|steps| scope.spawn(move || replay(registry, buffers, steps, |_| {}))).collect();
            threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
        });
        check_against_model(registry, &held);
        drop(held);
        prop_assert_eq!(registry.committed_memory(), Default::default());
    }
}

#[test]
fn counts_reach_zero_on_several_threads_at_once() {
    let (registry, cache, buffer) =
        (BufferRegistry::default(), CodeCache::new(), Buffer::from(vec![1.0]));
    let module = parse_main("graph @main():\nreturn ()");
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                (0..30_000).for_each(|_| {
                    assert_eq!(
                        registry.register(&buffer).unwrap().id(),
                        registry.register(&buffer).unwrap().id()
                    )
                });
                (0..2000).for_each(|_| {
                    assert!(
                        cache
                            .compile(&module, "main", Engine::Interpreter)
                            .unwrap()
                            .is_same(&cache.compile(&module, "main", Engine::Interpreter).unwrap())
                    )
                });
            });
        }
    });
    assert_eq!([registry.committed_memory(), cache.committed_memory()], [Default::default(); 2]);
}

#[test]
fn buffers_are_concatenated_by_field_and_checked_first() {
    let chunk =
        |numbers: &[i64], text: &str| vec![Buffer::from(numbers.to_vec()), text.to_owned().into()];
    let kept = chunk(&[1, 2], "a");
    let mut chunks = vec![
        kept.clone(),
        chunk(&[], ""),
        kept.clone(),
        chunk(&[3], "é"),
        vec![vec![1.0].into(), String::new().into()],
    ];
    assert!(
        matches!(Buffer::concat(&mut chunks), Err(ConcatError::Fields { chunk: 4, .. }))
            && chunks.pop().is_some()
            && chunks.len() == 4
    );
    let fields = Buffer::concat(&mut chunks).unwrap();
    assert_eq!(
        (fields[0].as_slice(), fields[1].as_str(), chunks.len()),
        (Some(&[1_i64, 2, 1, 2, 3][..]), Some("aaé"), 0)
    );
    assert_eq!(kept[0].as_slice(), Some(&[1_i64, 2][..]));
    assert!(
        Buffer::concat(&mut vec![chunk(&[], ""); 2]).unwrap().iter().map(Buffer::len).eq([0, 0])
    );
}

#[test]
fn a_vector_goes_in_and_out_without_a_copy() {
    for &engine in Engine::ALL {
        let program =
            Program::new(&parse_main("graph @main(%xs : i32[]):\nreturn (%xs)"), engine).unwrap();
        let (main, numbers) =
            (program.function::<(Vec<i32>,), Vec<i32>>("main").unwrap(), vec![7; 100]);
        let (address, back) = (numbers.as_ptr(), main.call((numbers,)).unwrap());
        assert!(
            back.as_ptr() == address && back == [7; 100] && main.call((vec![1],)).unwrap() == [1]
        );
        let program =
            Program::new(&parse_main("graph @main(%xs : i32[]):\nreturn (%xs, %xs)"), engine)
                .unwrap();
        assert_eq!(
            program
                .function::<(Vec<i32>,), (Vec<i32>, Vec<i32>)>("main")
                .unwrap()
                .call((back.clone(),))
                .unwrap(),
            (back.clone(), back)
        );
    }
}

const CACHED: &str = r#"
graph @main(%x : int):
  %f : Function = prim::Constant[name="callee"]()
  %y : int = prim::CallFunction(%f, %x) # a.dsl:1:1
  return (%y)
graph @callee(%x : int):
  %c : int = prim::Constant[value=7]() # a.dsl:2:1
  %y : int = int::div(%c, %x) # a.dsl:2:1
  return (%y)
"#;

#[test]
fn only_an_unchanged_function_is_a_hit() {
    for &engine in Engine::ALL {
        let cache = CodeCache::new();
        let first = cache.compile(&parse_main(CACHED), "main", engine).unwrap();
        let is_hit =
            |module: &Module| cache.compile(module, "main", engine).unwrap().is_same(&first);
        assert!(is_hit(&parse_main(&format!(
            "graph @other(%t : (int, str)[]):\nreturn ()\n{}",
            CACHED.replace("%y", "%renamed")
        ))));
        for (old, new) in [
            ("value=7", "value=8"),
            ("int::div", "int::rem"),
            ("(%c, %x)", "(%x, %c)"),
            ("2:1", "2:2"),
            ("a.dsl", "b.dsl"),
            ("callee", "other"),
        ] {
            assert!(!is_hit(&parse_main(&CACHED.replace(old, new))), "{new}");
        }
        let mut with_source = parse_main(CACHED);
        with_source.context.add_source("a.dsl", "callee(x)\n7 / x");
        assert!(
            !is_hit(&with_source) && !is_hit(&Parser::new(Registry::new()).parse(CACHED).unwrap())
        );
        assert!(Engine::ALL.iter().all(|&other| {
            cache
                .compile(&with_source, "main", other)
                .unwrap()
                .dynamic_function("main")
                .unwrap()
                .call(&[Data::Int(0)])
                .unwrap_err()
                .to_string()
                .contains("7 / x")
        }));
        let main = first.function::<(i64,), i64>("main").unwrap();
        drop(first);
        assert!(cache.len() == 1 && main.call((2,)).unwrap() == 3);
        drop(main);
        assert!(cache.is_empty());
    }
}

#[test]
fn another_buffer_is_a_miss() {
    let (registry, cache, table) =
        (Arc::new(Registry::new()), CodeCache::new(), Buffer::from(vec![1_i64]));
    let compile = |table: &Buffer| {
        cache.compile(&reader(&registry, table).unwrap(), "main", Engine::Interpreter).unwrap()
    };
    let first = compile(&table);
    assert!(compile(&table).is_same(&first) && !compile(&vec![1_i64].into()).is_same(&first));
}

#[test]
fn fingerprints_are_equal_exactly_if_the_prints_are() {
    let parser = Parser::new(GENERATOR.registry().clone());
    let generate = |seed| after("inline", GENERATOR.case_for_seed(seed).unwrap().module);
    let modules = (0..150).flat_map(|seed| {
        let first = generate(seed);
        // Buffers are told apart by identity, which their print does not show.
        let has_buffers = first.to_string().contains("buffer ");
        [if has_buffers { first.clone() } else { generate(seed) }, first]
    });
    let pairs: Vec<_> = modules
        .map(|module| {
            (module.extract("main").unwrap().to_string(), module.fingerprint("main").unwrap())
        })
        .collect();
    assert!(pairs.iter().all(|a| pairs.iter().all(|b| (a.0 == b.0) == (a.1 == b.1))));
    assert!(pairs.iter().all(|(text, _)| parser.parse(text).unwrap().to_string() == *text));
}

#[test]
fn a_worker_is_measured_during_its_run_and_unknown_once_closed() {
    let (pool, mut registry) = (WorkerPool::new(), Registry::new());
    let watched = pool.clone();
    let measure = move || {
        std::thread::scope(|scope| {
            scope.spawn(|| watched.committed_memory().live as i64).join().unwrap()
        })
    };
    registry.define_function("my::measure", Effects::EXTERNAL, measure).unwrap();
    let text = "graph @main(%n : int):\n%one : int[] = list::new(%n)\n%xs : int[] = list::repeat(%one, %n)\n%m : int = my::measure()\n%x : int = list::len(%xs)\nreturn (%m)";
    for main in compile(&Parser::new(registry).parse(text).unwrap()) {
        let (mut worker, idle) = (pool.open(RunLimits::default()), pool.open(RunLimits::default()));
        let Ok(Data::Int(during)) = main.call_with(&mut worker, &mut (), &[Data::Int(100_000)])
        else {
            panic!()
        };
        assert!((800_000..802_000).contains(&during));
        assert_eq!(
            pool.committed_memory(),
            pool.committed_memory_of(worker.id()).unwrap() + idle.committed_memory()
        );
        assert!(worker.committed_memory().committed < 20_000);
        let (closed, stranger) = (worker.id(), Worker::default().id());
        drop(worker);
        assert!(
            [closed, stranger]
                .iter()
                .all(|&id| pool.committed_memory_of(id) == Err(UnknownWorker(id)))
        );
    }
}
