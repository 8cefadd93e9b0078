//! What a host waits for: a small function from the builder to callable code, a hit of the cache,
//! one call, and `-O` on one core and on two.

#[path = "../tests/support/hostile.rs"]
#[expect(dead_code, reason = "one shape is enough here")]
mod hostile;
mod support;

use std::hint::black_box;
use std::sync::Arc;
use std::time::Duration;

use inlayer::prelude::*;

/// The least microseconds that `run` took, in batches of `batch`, over a third of a second.
fn best<T, U>(batch: usize, mut prepare: impl FnMut() -> T, mut run: impl FnMut(T) -> U) -> f64 {
    let prepare_all = || ((0..batch).map(|_| prepare()).collect(), Vec::with_capacity(batch));
    let run_all = |(inputs, mut outputs): (Vec<T>, Vec<U>)| {
        outputs.extend(inputs.into_iter().map(&mut run));
        outputs
    };
    support::best(Duration::from_millis(330), prepare_all, run_all) * 1e6 / batch as f64
}

/// A loop over a slice with a branch in it, and arithmetic to make up about `ops` ops.
fn build(registry: &Arc<Registry>, ops: usize) -> Built<Module> {
    let mut module = Module::new(registry.clone());
    let floats = module.context.types().slice(Type::FLOAT);
    let mut b = module.function("main", &[Type::FLOAT, floats], &[Type::FLOAT])?;
    let [start, xs] = b.unpack_params()?;
    let (sum, count) = (b.variable("sum", start)?, b.op("slice::len", &[xs])?);
    b.for_range(count, |b, i| {
        let (x, so_far) = (b.op("slice::get", &[xs, i])?, b.get(sum)?);
        let operators =
            [Operator::Mul, Operator::Add, Operator::Sub].into_iter().cycle().take(ops - 6);
        let (_, next) = operators.into_iter().try_fold((x, so_far), |(a, c), operator| {
            b.op(operator, &[a, c]).map(|next| (c, next))
        })?;
        let is_less = b.lt(x, next)?;
        b.if_then(is_less, |b| b.set(sum, next))
    })?;
    b.get(sum).and_then(|sum| b.return_(&[sum]))?;
    b.finish().map(|_| module)
}

fn optimized(mut module: Module) -> Module {
    optimize(&mut module).map(|()| module).unwrap()
}

fn main() {
    let registry = Arc::new(Registry::new());
    println!(
        "| Ops | Engine | Build, µs | `-O`, µs | Compile, µs | Cache hit, µs | Compile over hit |\n|--:|---|--:|--:|--:|--:|--:|"
    );
    for (ops, &engine) in [100, 10_000]
        .into_iter()
        .flat_map(|ops| Engine::ALL.iter().map(move |engine| (ops, engine)))
    {
        let build = || build(&registry, ops).unwrap();
        let (module, cache) = (optimized(build()), CodeCache::new());
        let compile = best(1, CodeCache::new, |cache| {
            let program = cache.compile(&module, "main", engine).unwrap();
            program.compile_all(&inlayer::passes::Threads::None).map(|()| program).unwrap()
        });
        let _live = cache.compile(&module, "main", engine).unwrap();
        let hit = best(1, || (), |()| cache.compile(&module, "main", engine).unwrap());
        println!(
            "| {ops} | {engine:?} | {:.1} | {:.1} | {compile:.1} | {hit:.1} | {:.0}x |",
            best(1, || (), |()| build()),
            best(1, build, optimized),
            compile / hit
        );
    }

    println!("\n| Engine | `(i64, i64) -> i64`, ns | `(f64, &[f64]) -> f64`, ns |\n|---|--:|--:|");
    let adding = Parser::new(registry.clone())
        .parse("graph @main(%a : int, %b : int):\n%c : int = int::add(%a, %b)\nreturn (%c)")
        .unwrap();
    for &engine in Engine::ALL {
        let add =
            Program::new(&adding, engine).unwrap().function::<(i64, i64), i64>("main").unwrap();
        let sum = Program::new(&build(&registry, 7).unwrap(), engine)
            .unwrap()
            .function::<(f64, &[f64]), f64>("main")
            .unwrap();
        let times = [
            best(1000, || (1, 2), |args| add.call(black_box(args)).unwrap()),
            best(1000, || 1.0, |x| sum.call((x, &[x])).unwrap()),
        ];
        println!("| {engine:?} | {:.0} | {:.0} |", times[0] * 1e3, times[1] * 1e3);
    }

    println!(
        "\n| `-O` on many functions, ops | One thread, ms | Two, ms | Ratio |\n|--:|--:|--:|--:|"
    );
    for ops in [100_000, 1_000_000] {
        let mut module =
            Parser::new(registry.clone()).parse(&hostile::many_functions(ops)).unwrap();
        module.set_entries(&["main"]).unwrap();
        let on = |threads| {
            rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap()
                .install(|| best(1, || module.clone(), optimized) / 1e3)
        };
        let [one, two] = [1, 2].map(on);
        println!("| {ops} | {one:.1} | {two:.1} | {:.2}x |", one / two);
    }
}
