//! The inliner's library interface. `tests/cases/inline-all` shows what it produces.

use inlayer::ir::{LimitError, Limits, Node, Op, Symbol};
use inlayer::passes::{Pass, PassError, Session, inline_call};
use inlayer::prelude::*;

use crate::round_trip::print;
use crate::{parse, parse_main};

const THREE_DEEP: &str = r#"graph @main(%x : int):
  %f : Function = prim::Constant[name="outer"]()
  %a : int = prim::CallFunction(%f, %x) # demo.py:10:4
  %b : int = prim::CallFunction(%f, %a) # demo.py:11:4
  return (%b)
graph @outer(%x : int):
  %f : Function = prim::Constant[name="inner"]()
  %y : int = prim::CallFunction(%f, %x) # demo.py:5:8
  return (%y)
graph @inner(%x : int):
  %y : int = t::op(%x) # demo.py:2:11
  return (%y)"#;

fn first_call(module: &Module, graph: &str) -> Option<(Symbol, Node)> {
    let graph = module.graph(graph).unwrap();
    graph
        .body()
        .all_nodes()
        .find(|node| node.op() == Op::CALL)
        .map(|node| (graph.name(), node.id()))
}

fn frames(module: &Module) -> Vec<String> {
    let main = module.graph("main").unwrap();
    let frames = |location| {
        module
            .context
            .frames(main.name(), location)
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
    };
    main.body().nodes().map(|node| frames(node.location()).join(", ")).collect()
}

#[test]
fn frames_are_the_same_in_whatever_order_calls_are_inlined() {
    let expected = [10, 11].map(|line| {
        format!("in inner at demo.py:2:11, in outer at demo.py:5:8, in main at demo.py:{line}:4")
    });
    let (mut top_down, mut bottom_up, mut one_by_one) =
        (parse_main(THREE_DEEP), parse(THREE_DEEP), parse(THREE_DEEP));
    InlineAll.run_alone(&mut top_down).unwrap();
    InlineAll.run_alone(&mut bottom_up).unwrap();
    while let Some((main, call)) = first_call(&one_by_one, "main") {
        inline_call(&mut one_by_one, main, call).unwrap();
    }
    for module in [top_down, bottom_up, one_by_one] {
        assert_eq!(frames(&module), expected);
        assert_eq!(frames(&parse(&print(&module))), expected);
    }
}

#[test]
fn one_site_can_unfold_a_recursive_function() {
    let mut module = parse(
        "graph @f(%x : int):\n%f : Function = prim::Constant[name=\"f\"]()\n%y : int = t::op(%x)\n%z : int = prim::CallFunction(%f, %y)\nreturn (%z)",
    );
    let (graph, call) = first_call(&module, "f").unwrap();
    inline_call(&mut module, graph, call).unwrap();
    let printed = print(&module);
    assert_eq!(
        ["t::op", "prim::CallFunction", "prim::Constant"].map(|op| printed.matches(op).count()),
        [2, 1, 1]
    );
    assert!(matches!(inline_call(&mut module, graph, call), Err(PassError::Edit(_))));
}

#[test]
fn one_site_is_refused_without_harm() {
    let mut module = parse(THREE_DEEP);
    let (before, (main, call)) = (module.to_string(), first_call(&module, "main").unwrap());
    let constant = module.graph("main").unwrap().body().first().unwrap().id();
    assert!(matches!(inline_call(&mut module, main, constant), Err(PassError::NotInlinable(_))));
    module.context.set_limits(Limits { nodes: 6, ..Limits::default() });
    assert!(matches!(
        inline_call(&mut module, main, call),
        Err(PassError::Limit { error: LimitError::Nodes(6), .. })
    ));
    assert_eq!(module.to_string(), before);
}

#[test]
fn a_second_run_changes_nothing() {
    for case in
        std::fs::read_dir("tests/cases/inline-all").unwrap().map(|entry| entry.unwrap().path())
    {
        if case.extension().is_some_and(|extension| extension == "ir") {
            let mut module = parse(&std::fs::read_to_string(&case).unwrap());
            InlineAll.run_alone(&mut module).unwrap();
            assert!(!InlineAll.run_alone(&mut parse(&print(&module))).unwrap(), "{case:?}");
        }
    }
}

#[test]
fn verify_each_names_the_pass_that_broke_the_module() {
    struct Vandal;
    impl Pass for Vandal {
        fn name(&self) -> &str {
            "vandal"
        }

        fn run(&self, module: &mut Module, _: &mut Session) -> Result<bool, PassError> {
            let inner = module.graphs.get_mut(module.graph("inner").unwrap().name()).unwrap();
            inner.add_param(inner.body().id(), Type::INT)?;
            Ok(true)
        }
    }
    let error = Pipeline::new()
        .then(Vandal)
        .then(InlineAll)
        .verify_each(true)
        .run(&mut parse(THREE_DEEP))
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        "the module is invalid after `vandal`: `prim::CallFunction` of `inner` takes (int, int), but has (int)\n  in outer at demo.py:5:8"
    );
}
