//! The inliner's budgets and policy, threads, and users' rewrites.

use inlayer::passes::{Inline, Pass, Reason, Remark, Rewrites};
use inlayer::prelude::*;

use crate::pipelines::GENERATOR;
use crate::{after, call_chain, compile, parse_main};

fn remarks(inline: Inline, module: &mut Module) -> Vec<Remark> {
    Pipeline::new()
        .then(inline)
        .remarks(true)
        .verify_each(true)
        .run(module)
        .unwrap()
        .remove(0)
        .remarks
}

/// No pass can shorten it: each level doubles the multiplications.
fn call_tree(levels: usize) -> Module {
    let twice =
        "%y : int = prim::CallFunction(%f, %x)\n%z : int = prim::CallFunction(%f, %y)\nreturn (%z)";
    parse_main(&call_chain(levels, "%y : int = int::mul(%x, %x)\nreturn (%y)", twice))
}

#[test]
fn an_exponential_call_tree_stays_small() {
    assert!(after("default", call_tree(70)).node_count() < 2000);
}

#[test]
fn always_does_not_break_the_module_budget() {
    let mut module = call_tree(70);
    module.graphs.iter_mut().for_each(|graph| graph.set_hint(inlayer::ir::InlineHint::Always));
    let mut inline = Inline::default();
    inline.module_budget = 5000;
    let refused =
        remarks(inline, &mut module).into_iter().find(|remark| !remark.is_inlined).unwrap();
    assert!(module.node_count() < 5500 && refused.reason == Reason::ModuleBudget);
    assert!(refused.to_string().starts_with("kept despite `always`"));
}

#[test]
fn a_caller_stops_growing_at_its_budget() {
    let (mut module, mut inline) = (call_tree(12), Inline::default());
    (inline.threshold, inline.caller_budget) = (usize::MAX, 100);
    assert!(
        remarks(inline, &mut module).iter().any(|remark| remark.reason == Reason::CallerBudget)
    );
    assert!(module.graphs.iter().all(|graph| graph.node_count() <= 100));
}

#[test]
fn constants_loops_and_the_last_use_raise_the_threshold() {
    let text = r#"
        graph @main(%x : int, %go : bool):
          %f : Function = prim::Constant[name="f"]()
          %one : int = prim::Constant[value=1]()
          %a : int = prim::CallFunction(%f, %x)
          %b : int = prim::CallFunction(%f, %one)
          = prim::Loop(%x, %go)
            block0(%i : int):
              %c : int = prim::CallFunction(%f, %i)
              -> (%go)
          %d : int = prim::CallFunction(%f, %x)
          return (%a)
        graph @f(%x : int):
          = my::effect(%x)
          return (%x)"#;
    let thresholds: Vec<usize> = remarks(Inline::default(), &mut parse_main(text))
        .iter()
        .map(|remark| remark.threshold)
        .collect();
    assert_eq!(thresholds, [40, 60, 140, 340]);
}

#[test]
fn a_policy_overrules_the_cost_model() {
    let mut module = call_tree(3);
    let remarks = remarks(
        Inline::default().with_policy(|call| (call.callee == "f1").then_some(false)),
        &mut module,
    );
    assert!(remarks.iter().all(
        |remark| (remark.reason == Reason::Policy) == (remark.callee.as_deref() == Some("f1"))
    ));
    assert!(module.graph("f1").is_ok() && module.graphs.len() == 2);
}

#[test]
fn overlapping_cycles_end_and_a_second_run_adds_nothing() {
    let calls = |callees: [&str; 2]| {
        callees.map(|name| format!("%{name} : Function = prim::Constant[name=\"{name}\"]()\n= prim::CallFunction(%{name}, %x)\n")).concat()
    };
    let graphs =
        [("main", ["a", "leaf"]), ("a", ["b", "c"]), ("b", ["a", "c"]), ("c", ["b", "leaf"])];
    let text = graphs
        .map(|(name, callees)| {
            format!("graph @{name}(%x : int) [inline=always]:\n{}return ()\n", calls(callees))
        })
        .concat();
    let once = after(
        "inline",
        parse_main(&format!("{text}graph @leaf(%x : int):\n= my::effect(%x)\nreturn ()")),
    );
    assert_eq!(after("inline", once.clone()).to_string(), once.to_string());
    assert!(once.graph("leaf").is_err());
}

#[test]
fn a_second_run_adds_nothing_to_generated_programs() {
    for seed in 0..300 {
        let once = after("inline,simplify,inline", GENERATOR.case_for_seed(seed).unwrap().module);
        assert!(after("inline", once.clone()).node_count() <= once.node_count(), "seed {seed}");
    }
}

#[test]
fn the_output_is_the_same_on_any_number_of_threads() {
    let parser = Parser::new(GENERATOR.registry().clone());
    let renamed = |seed| {
        let text = GENERATOR.case_for_seed(seed).unwrap().module.to_string();
        text.replace("graph @", &format!("graph @m{seed}."))
            .replace("[name=\"", &format!("[name=\"m{seed}."))
            .replace("buffer ", &format!("buffer {}", 100 + seed))
            .replace("[id=", &format!("[id={}", 100 + seed))
    };
    let mut module = parser.parse(&(0..100).map(renamed).collect::<String>()).unwrap();
    module.set_entries(&(0..100).map(|seed| format!("m{seed}.main")).collect::<Vec<_>>()).unwrap();
    let on = |threads| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| after("default", module.clone()).to_string())
    };
    assert!(module.node_count() > 10_000 && [2, 3, 8].map(on).iter().all(|text| *text == on(1)));
}

const SUM: &str = "graph @main(%x : int, %y : int):\n%n : int = int::neg(%y)\n%s : int = int::add(%x, %n)\nreturn (%s)";

#[test]
fn a_rewrite_replaces_what_it_matches() {
    let rewrites = Rewrites::new("subtract").rule("int::add", |found| {
        let [a, negated] = found.operands()?;
        let [b] = found.made_by(negated, "int::neg")?;
        found.op("int::sub", &[a, b])
    });
    let mut module = parse_main(SUM);
    assert!(rewrites.run_alone(&mut module).unwrap() && !rewrites.run_alone(&mut module).unwrap());
    assert!(module.to_string().contains("int::sub(%x, %y)"));
    assert!(
        compile(&module)
            .all(|main| main.call(&[Data::Int(5), Data::Int(3)]).unwrap() == Data::Int(2))
    );
}

#[test]
fn rules_that_never_settle_still_end() {
    let swap = Rewrites::new("swap").rule("int::add", |found| {
        found.operands().and_then(|[a, b]| found.op("int::add", &[b, a]))
    });
    let grow = Rewrites::new("grow").rule("int::neg", |found| {
        let [x] = found.operands()?;
        (0..3).try_fold(x, |x, _| found.op("int::neg", &[x]))
    });
    let mut module = parse_main(SUM);
    Pipeline::new().then(swap).then(grow).verify_each(true).run(&mut module).unwrap();
    assert!(module.node_count() < 100);
}

#[test]
fn a_rule_that_gives_up_or_gives_the_wrong_type_leaves_nothing_behind() {
    let rewrites = Rewrites::new("idle")
        .rule("int::add", |found| found.constant(1.0, Type::FLOAT))
        .rule("int::neg", |found| found.constant(1, Type::INT).and(None));
    let mut module = parse_main(SUM);
    assert!(!rewrites.run_alone(&mut module).unwrap());
    assert_eq!(module.to_string(), parse_main(SUM).to_string());
}

#[test]
fn analyses_are_kept_until_a_pass_changes_the_module() {
    let pipeline =
        inlayer::passes::Catalog::default().pipeline("fuse,unroll,inline-all,fuse").unwrap();
    let reports = pipeline.run(&mut call_tree(2)).unwrap();
    let computed: Vec<bool> =
        reports.iter().map(|report| report.counts.contains_key("summaries computed")).collect();
    assert_eq!(computed, [true, false, false, true]);
}
