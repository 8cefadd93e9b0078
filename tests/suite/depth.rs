//! Depth, on the 2 MiB stack that a test thread has: all works up to the limits, and not past them.

use inlayer::ir::{At, LimitError};
use inlayer::passes::{Pass, PassError};
use inlayer::prelude::*;

use crate::round_trip::{parser, print};
use crate::{call_chain, parse, parse_main};

const LIMIT: usize = 4096;

/// `%r` is what `inner` leaves in `%r`, from `depth` branches down.
pub(crate) fn nested(depth: usize, inner: &str) -> String {
    let open = "%r : int = prim::If(%c)\nblock0():\n".repeat(depth);
    let close = "-> (%r)\nblock1():\n-> (%x)\n".repeat(depth);
    format!("%c : bool = aten::gt(%x, %x)\n{open}{inner}\n{close}return (%r)")
}

fn exercise(module: &Module) {
    module.verify().unwrap();
    let mut copy = module.clone();
    let graph = copy.graphs.iter_mut().next().unwrap();
    let last = graph.body().last().unwrap().id();
    let clone = graph.clone_node(last, At::After(last)).unwrap();
    graph.erase(clone).unwrap();
    graph.compact().unwrap();
    let printed = print(&copy);
    assert_eq!(printed, module.to_string());
    assert!(printed.len() < 1000 * module.node_count());
    optimize(&mut copy).unwrap();
    let name = module.context.text(module.graphs.iter().next().unwrap().name());
    let run = |module, engine| {
        Program::new(module, engine)
            .unwrap()
            .dynamic_function(name)
            .unwrap()
            .call(&[Data::Int(3)])
            .unwrap()
    };
    assert!(
        Engine::ALL.iter().all(|&engine| run(&copy, engine) == run(module, Engine::Interpreter))
    );
}

fn limit_of(outcome: Result<bool, PassError>) -> LimitError {
    let Err(PassError::Limit { error, .. }) = outcome else { panic!("{outcome:?}") };
    error
}

#[test]
fn nesting_at_the_limit_works_and_past_it_is_refused() {
    let text = |depth| format!("graph(%x : int):\n{}", nested(depth, "%r : int = aten::neg(%x)"));
    exercise(&parse(&text(LIMIT)));
    let error = parser().parse(&text(LIMIT + 1)).unwrap_err();
    assert_eq!(
        (error.line, &*error.message),
        (2 * LIMIT + 4, "the nesting limit of 4096 levels is exceeded")
    );
}

#[test]
fn nesting_that_inlining_creates() {
    let module = |length| {
        parse_main(&call_chain(
            length,
            "return (%x)",
            &nested(1, "%r : int = prim::CallFunction(%f, %x)"),
        ))
    };
    let mut deepest = module(LIMIT);
    InlineAll.run_alone(&mut deepest).unwrap();
    assert_eq!(deepest.graph("main").unwrap().block_depths().1, LIMIT);
    exercise(&deepest);

    let mut too_deep = module(LIMIT + 1);
    let before = too_deep.to_string();
    assert_eq!(limit_of(InlineAll.run_alone(&mut too_deep)), LimitError::Nesting(LIMIT));
    assert_eq!(too_deep.to_string(), before);
}

#[test]
fn a_chain_of_thirty_thousand_calls() {
    let body = "%y : int = prim::CallFunction(%f, %x)\n%z : int = aten::neg(%y)\nreturn (%z)";
    let mut module = parse_main(&call_chain(30_000, "return (%x)", body));
    InlineAll.run_alone(&mut module).unwrap();
    let main = module.graph("main").unwrap();
    assert_eq!((module.graphs.len(), main.node_count()), (1, 30_000));
    assert_eq!(
        module.context.frames(main.name(), main.body().first().unwrap().location()).len(),
        30_000
    );
    exercise(&module);
}

#[test]
fn a_flat_chain_of_a_million_additions() {
    let additions: String = (0..1_000_000)
        .map(|index| format!("%{} : int = aten::add(%{index}, %0)\n", index + 1))
        .collect();
    exercise(&parse(&format!("graph(%0 : int):\n{additions}return (%1000000)")));
}

const CALL_TWICE: &str =
    "%y : int = prim::CallFunction(%f, %x)\n%z : int = prim::CallFunction(%f, %y)\nreturn (%z)";

#[test]
fn an_exponential_call_tree_is_refused_before_anything_is_copied() {
    let mut module =
        parse_main(&call_chain(70, "%y : int = aten::neg(%x)\nreturn (%y)", CALL_TWICE));
    let bytes = module.committed_memory().committed;
    assert_eq!(limit_of(InlineAll.run_alone(&mut module)), LimitError::Nodes(32_000_000));
    assert_eq!(module.committed_memory().committed, bytes);
}

#[test]
fn an_exponential_call_tree_that_flattens_to_nothing() {
    let mut module = parse_main(&call_chain(70, "return (%x)", CALL_TWICE));
    InlineAll.run_alone(&mut module).unwrap();
    assert_eq!(print(&module), "graph @main(%x : int):\n  return (%x)\n");
}

#[test]
fn types_at_the_limit_work_and_past_it_are_refused() {
    for (open, close) in [("(", ")"), ("", "[]"), ("Dict(int, ", ")"), ("(int, ", ")?")] {
        let ty =
            |depth: usize, leaf| format!("{}{leaf}{}", open.repeat(depth), close.repeat(depth));
        let depth = if close == ")?" { LIMIT / 2 } else { LIMIT };
        let flow = |to| {
            format!(
                "graph(%x : {}):\n%y : {} = prim::Scope()\nblock0():\n-> (%x)\nreturn (%y)",
                ty(depth, "int"),
                ty(depth, to)
            )
        };
        assert!(print(&parse(&flow("SymInt"))).contains(&ty(depth, "SymInt")));
        assert!(parser().parse(&flow("str")).unwrap_err().message.starts_with("the block yields"));
        let error = parser()
            .parse(&format!("graph(%x : {}):\nreturn ()", ty(1_000_000, "int")))
            .unwrap_err();
        assert!(error.to_string().contains("nesting limit") && error.to_string().len() < 1000);
    }
}

#[test]
fn a_constant_nested_too_deep_to_interpret_is_kept_as_written() {
    let (ty, value) = ("[]".repeat(3000), format!("{}1{}", "[".repeat(3000), "]".repeat(3000)));
    assert!(
        print(&parse(&format!(
            "graph():\n%x : int{ty} = prim::Constant[value={value}]()\nreturn (%x)"
        )))
        .contains(&value)
    );
}

#[test]
fn a_type_of_exponential_size_is_refused_by_the_builder() {
    let mut module = Module::new(Registry::new());
    let mut b = module.function("main", &[Type::INT], &[]).unwrap();
    let error =
        (0..70).try_fold(b.param(0).unwrap(), |value, _| b.tuple(&[value, value])).unwrap_err();
    assert_eq!(error.message, "the type has more than 1048576 parts when written out");
}
