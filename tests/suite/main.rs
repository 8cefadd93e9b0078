//! The integration tests, as one program, so that they link once.

#[path = "../support/builder_calls.rs"]
mod builder_calls;
#[path = "../support/edit_model.rs"]
mod edit_model;
#[path = "../support/hostile.rs"]
mod hostile;
#[path = "../support/patterns.rs"]
mod patterns;
#[path = "../support/pipelines.rs"]
mod pipelines;
#[allow(unreachable_pub, reason = "the benchmarks share it")]
#[path = "../../benches/support/program.rs"]
mod program;
#[path = "../support/round_trip.rs"]
mod round_trip;
#[allow(unreachable_pub, reason = "the benchmarks share it")]
#[path = "../../benches/support/shapes.rs"]
mod shapes;

mod arithmetic;
mod behaviour;
mod bookkeeping;
mod builder;
mod cli;
mod control;
mod depth;
mod dot;
mod editing;
mod embedding;
mod every_op;
mod formulas;
mod generated;
mod growth;
mod host_limits;
mod identity;
mod inlining;
#[cfg(feature = "jit")]
mod jit;
mod limits;
mod linking;
mod locations;
mod manual;
mod optimizer;
mod order;
mod picture;
mod printed_by_pytorch;
mod reduce;
mod scalars;
mod sharing;
mod slices;
mod slots;
mod snapshots;
mod stamps;
mod strings;
mod text;
mod torch;
mod types;
mod variables;
mod workloads;

use inlayer::exec::DynamicFunction;
use inlayer::passes::Catalog;
use inlayer::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn parse(text: &str) -> Module {
    round_trip::parser().parse(text).unwrap_or_else(|error| panic!("{error}"))
}

/// The module that `text` gives, with `main` as its only entry.
fn parse_main(text: &str) -> Module {
    let mut module = parse(text);
    module.set_entries(&["main"]).unwrap();
    module
}

fn after(passes: &str, mut module: Module) -> Module {
    Catalog::default().pipeline(passes).unwrap().verify_each(true).run(&mut module).unwrap();
    module
}

/// The module's `main` in each engine.
fn compile(module: &Module) -> impl Iterator<Item = DynamicFunction> {
    Engine::ALL
        .iter()
        .map(|&engine| Program::new(module, engine).unwrap().dynamic_function("main").unwrap())
}

/// Functions `f0` to `main` of one int, where `%f` in each `body` is the function before.
fn call_chain(length: usize, leaf: &str, body: &str) -> String {
    let mut text = format!("graph @f0(%x : int):\n{leaf}\n");
    for level in 1..=length {
        let name = if level == length { "main".into() } else { format!("f{level}") };
        text += &format!(
            "graph @{name}(%x : int):\n%f : Function = prim::Constant[name=\"f{}\"]()\n{body}\n",
            level - 1
        );
    }
    text
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
