//! The integration tests, as one program, so that they link once.

#[path = "../support/edit_model.rs"]
mod edit_model;
#[path = "../support/patterns.rs"]
mod patterns;
#[path = "../support/pipelines.rs"]
mod pipelines;
#[path = "../support/round_trip.rs"]
mod round_trip;

mod bookkeeping;
mod cli;
mod depth;
mod dot;
mod editing;
mod generated;
mod inlining;
mod order;
mod reduce;
mod snapshots;
mod text;
mod torch;
mod types;

use inlayer::ir::Module;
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
