//! What calls cost, beside a call of a Rust `dyn Fn`, and what compiling at the first call saves.

mod support;

use std::hint::black_box;
use std::sync::Arc;
use std::time::Duration;

use inlayer::exec::TypedFunction;
use inlayer::passes::Threads;
use inlayer::prelude::*;

const CALLS: i64 = 100_000;

fn seconds<T>(mut run: impl FnMut() -> T) -> f64 {
    support::best(Duration::from_millis(300), || (), |()| run())
}

fn step(sum: i64, index: i64) -> i64 {
    sum ^ index
}

/// A loop whose body is `call`, which gives `%next`. The host cannot pass a function, so `%n`
/// chooses one.
fn looping(registry: &Arc<Registry>, call: &str, engine: Engine) -> TypedFunction<(i64,), i64> {
    let text = format!(
        "graph @main(%n : int):
        %true : bool = prim::Constant[value=1]()
        %zero : int = prim::Constant[value=0]()
        %step : Function(int, int -> int) = prim::Constant[name=\"step\"]()
        %other : Function(int, int -> int) = prim::Constant[name=\"other\"]()
        %is_positive : bool = int::gt(%n, %zero)
        %chosen : Function(int, int -> int) = prim::If(%is_positive)
        block0():\n-> (%step)\nblock1():\n-> (%other)
        %r : int = prim::Loop(%n, %true, %zero)
        block0(%i : int, %sum : int):
        %next : int = {call}
        -> (%true, %next)
        return (%r)
        graph @step(%a : int, %b : int):\n%c : int = int::xor(%a, %b)\nreturn (%c)
        graph @other(%a : int, %b : int):\nreturn (%a)"
    );
    let module = Parser::new(registry.clone()).parse(&text).unwrap();
    Program::new(&module, engine).unwrap().function("main").unwrap()
}

/// So many entries of about 50 ops each.
fn entries(registry: &Arc<Registry>, count: i64) -> Built<Module> {
    let mut module = Module::new(registry.clone());
    for index in 0..count {
        let mut b = module.function(&format!("f{index}"), &[Type::INT], &[Type::INT])?;
        let x = b.param(0)?;
        let result = (0..25).try_fold(x, |sum, _| b.mul(sum, x).and_then(|y| b.add(y, index)))?;
        b.return_(&[result])?;
        b.finish()?;
    }
    Ok(module)
}

fn main() {
    let mut registry = Registry::new();
    registry.define_function("my::step", Effects::EXTERNAL, step).unwrap();
    let registry = Arc::new(registry);
    let in_rust: &dyn Fn(i64, i64) -> i64 = black_box(&step);
    let rust = seconds(|| black_box((0..CALLS).fold(0, in_rust)));
    println!("A call of a `dyn Fn`: {:.2} ns\n", rust * 1e9 / CALLS as f64);
    println!(
        "| Engine | Host function | Function value | From Rust | With a canceller | Ten of 2,000 |"
    );
    println!("|---|--:|--:|--:|--:|--:|");
    let many = entries(&registry, 2000).unwrap();
    for &engine in Engine::ALL {
        let [host, value, direct] = [
            "my::step(%sum, %i)",
            "prim::CallFunction(%chosen, %sum, %i)",
            "prim::CallFunction(%step, %sum, %i)",
        ]
        .map(|call| looping(&registry, call, engine));
        let mut worker = Worker::default();
        let mut time = |main: &TypedFunction<(i64,), i64>| {
            seconds(|| main.call_with(&mut worker, &mut (), (CALLS,)).unwrap())
        };
        let [host, value, plain] = [&host, &value, &direct].map(&mut time);
        let from_rust = seconds(|| {
            (0..CALLS).try_fold(0, |sum, _| direct.call((0,)).map(|one| sum + one)).unwrap()
        });
        let _canceller = worker.canceller();
        let cancellable = seconds(|| direct.call_with(&mut worker, &mut (), (CALLS,)).unwrap());

        let all = seconds(|| {
            let program = Program::new(&many, engine).unwrap();
            program.compile_all(&Threads::None).map(|()| program).unwrap()
        });
        let ten = seconds(|| {
            let program = Program::new(&many, engine).unwrap();
            for index in 0..10 {
                program.function::<(i64,), i64>(&format!("f{index}")).unwrap().call((1,)).unwrap();
            }
            program
        });
        println!(
            "| {engine:?} | {:.1}x | {:.1}x | {:.1}x | {:+.0}% | 1/{:.0} |",
            host / rust,
            value / rust,
            from_rust / rust,
            (cancellable / plain - 1.0) * 100.0,
            all / ten
        );
    }
}
