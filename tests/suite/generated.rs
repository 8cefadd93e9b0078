//! Generated programs behave the same after any pass, in any engine.

use std::ops::Range;

use inlayer::ir::{At, Graph, NodeRef, Op};
use inlayer::passes::{Pass, Simplify};
use inlayer::prelude::*;
use inlayer::testing::{Case, Differential, Generator};

use crate::pipelines::{GENERATOR, check, pass_names, pipeline_of};

const INTERPRETER: &[Engine] = &[Engine::Interpreter];

/// `INLAYER_SEEDS=N` tries N times as many.
fn cases(seeds: Range<u64>) -> impl Iterator<Item = (u64, Case)> {
    let scale = std::env::var("INLAYER_SEEDS").map_or(1, |scale| scale.parse().unwrap());
    (seeds.start * scale..seeds.end * scale)
        .map(|seed| (seed, GENERATOR.case_for_seed(seed).unwrap()))
}

fn check_all(seeds: Range<u64>, engines: &[Engine], passes: impl Fn(u64) -> String) {
    let (mut conclusive, mut inputs) = (0, 0);
    for (seed, case) in cases(seeds) {
        let passes = passes(seed);
        conclusive += check(&case, &passes, engines)
            .unwrap_or_else(|mismatch| panic!("seed {seed}, `{passes}`: {mismatch}"));
        inputs += case.inputs.len();
    }
    assert!(conclusive * 10 > inputs * 9, "only {conclusive} of {inputs} runs were conclusive");
}

#[test]
fn each_pass_alone() {
    pass_names().into_iter().for_each(|name| check_all(0..200, INTERPRETER, |_| name.clone()));
}

#[test]
fn the_default_pipeline() {
    check_all(200..1200, INTERPRETER, |_| "default".into());
}

#[test]
fn random_pipelines() {
    check_all(1200..2200, INTERPRETER, |seed| {
        pipeline_of(&fastrand::Rng::with_seed(seed).u64(..).to_le_bytes()[..5])
    });
}

#[test]
fn the_engines_agree() {
    check_all(2200..2500, Engine::ALL, |seed| {
        ["", "default", "inline-all"][seed as usize % 3].into()
    });
}

#[test]
fn printing_and_parsing() {
    let parser = Parser::new(GENERATOR.registry().clone());
    for (seed, case) in cases(2500..2800) {
        let round_trip = |module: &mut Module| {
            if seed % 2 == 0 {
                InlineAll.run_alone(module).unwrap();
            }
            parser.parse(&module.to_string()).map(|parsed| *module = parsed)
        };
        Differential::new().engines(INTERPRETER).check(&case, round_trip).unwrap();
    }
}

#[test]
fn simplify_reaches_a_fixed_point() {
    for (seed, Case { mut module, .. }) in cases(2800..3200) {
        Pipeline::new().then(InlineAll).then(Simplify::ALL).run(&mut module).unwrap();
        let once = module.to_string();
        assert!(
            !Simplify::ALL.run_alone(&mut module).unwrap(),
            "seed {seed}: from\n{once}\nto\n{module}"
        );
    }
}

/// Whether a pass that does `bug` to every node of `op` is caught, by a run and not by the
/// verifier.
fn is_caught(op: &str, bug: fn(&mut Graph, inlayer::ir::Node)) -> bool {
    cases(0..1500).any(|(_, case)| {
        let mut planted = case.module.clone();
        for graph in planted.graphs.iter_mut() {
            let nodes =
                graph.body().all_nodes().filter(|node| planted.context.op(node.op()).name() == op);
            nodes
                .map(NodeRef::id)
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|node| bug(graph, node));
        }
        let plant = |module: &mut Module| planted.verify().map(|()| *module = planted.clone());
        planted.verify().is_ok()
            && Differential::new().engines(INTERPRETER).check(&case, plant).is_err()
    })
}

#[test]
fn a_dropped_write_is_caught() {
    assert!(is_caught("list::set", |graph, node| graph.erase(node).unwrap()));
}

#[test]
fn a_hoisted_division_is_caught() {
    assert!(is_caught("int::div", |graph, node| {
        let around =
            graph.node(node).unwrap().block().owner().filter(|owner| owner.op() != Op::SCOPE);
        if let Some(around) = around.map(NodeRef::id) {
            graph.move_node(node, At::Before(around)).unwrap();
        }
    }));
}

#[test]
fn merged_lists_are_caught() {
    assert!(is_caught("list::copy", |graph, node| {
        let original = graph.node(node).unwrap().operand(0).unwrap().id();
        graph.replace_node(node, &[original]).unwrap();
    }));
}

#[test]
fn a_lost_location_is_caught() {
    assert!(is_caught("list::get", |graph, node| graph
        .set_location(node, Default::default())
        .unwrap()));
}

#[test]
fn an_op_that_hides_its_effect_is_caught() {
    let mut registry = Registry::new();
    registry
        .define_function("my::noisy", Effects::PURE, |x: i64| inlayer::testing::record(x) as i64)
        .unwrap();
    let generator = Generator::new(registry).unwrap().with_op("my::noisy");
    assert!((0..50).any(|seed| {
        Differential::new().check(&generator.case_for_seed(seed).unwrap(), optimize).is_err()
    }));
}

#[test]
fn an_op_with_state_is_tested_with_one() {
    let mut registry = Registry::new();
    registry
        .define_function("my::keep", Effects::PURE, |all: &mut Vec<i64>, x: i64| all.push(x))
        .unwrap();
    let module =
        Parser::new(registry).parse("graph @main(%x : int):\n= my::keep(%x)\nreturn (%x)").unwrap();
    let case =
        inlayer::testing::Case { module, entry: "main".into(), inputs: vec![vec![Data::Int(1)]] };
    let error = Differential::new().check(&case, optimize).unwrap_err();
    assert!(error.to_string().contains("`Differential::state` gives it one"), "{error}");

    let tester = Differential::new().state::<Vec<i64>>();
    assert_eq!(tester.check(&case, optimize).unwrap(), 1);
    let drop_the_op = |module: &mut Module| {
        let graph = module.graphs.iter_mut().next().unwrap();
        graph.erase(graph.body().first().unwrap().id())
    };
    assert!(tester.check(&case, drop_the_op).is_err());
}
