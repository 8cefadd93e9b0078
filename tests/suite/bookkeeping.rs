//! Sizes at which anything quadratic would not finish.

use inlayer::ir::{At, NewNode, Op, Symbol, Value};
use inlayer::passes::Pass;
use inlayer::prelude::*;

use crate::round_trip::print;
use crate::{call_chain, parse, parse_main};

#[test]
fn one_constant_with_a_million_uses() {
    for is_backwards in [false, true] {
        let mut module = parse(
            "graph():\n%a : NoneType = prim::Constant()\n%b : NoneType = prim::Constant()\n%c : int = t::use(%a)\nreturn ()",
        );
        let graph = module.graphs.get_mut(Symbol::EMPTY).unwrap();
        let values: Vec<Value> =
            graph.body().nodes().map(|node| node.result(0).unwrap().id()).collect();
        let (op, end) = (graph.body().last().unwrap().op(), At::End(graph.body().id()));
        let mut users: Vec<_> = (0..1_000_000)
            .map(|_| graph.insert(end, NewNode::new(op, &values[..1], &[Type::INT])).unwrap())
            .collect();
        graph.replace_uses(values[0], values[1]).unwrap();
        assert_eq!(graph.value(values[1]).unwrap().uses().count(), 1_000_001);
        module.verify().unwrap();

        let graph = module.graphs.get_mut(Symbol::EMPTY).unwrap();
        if is_backwards {
            users.reverse();
        }
        users.into_iter().for_each(|user| graph.erase(user).unwrap());
        assert_eq!(graph.value(values[1]).unwrap().uses().count(), 1);
        graph.compact().unwrap();
        assert!(graph.committed_memory().committed < 1000);
    }
}

fn calls_in_one_block(count: usize, own_nodes: usize, callee: &str) -> Module {
    let call = |index: usize| {
        let own: String =
            (0..own_nodes).map(|own| format!("%own{own}.{index} : int = t::own(%x)\n")).collect();
        format!("{own}%{} : int = prim::CallFunction(%f, %{index})\n", index + 1)
    };
    let calls: String = (0..count).map(call).collect();
    parse_main(&call_chain(
        1,
        callee,
        &format!("%0 : int = t::start(%x)\n{calls}return (%{count})"),
    ))
}

#[test]
fn a_quarter_of_a_million_calls_in_one_block() {
    // The caller is rebuilt when most of it is new, and is otherwise edited in place.
    for own_nodes in [0, 2] {
        let mut module =
            calls_in_one_block(250_000, own_nodes, "%y : int = t::op(%x)\nreturn (%y)");
        InlineAll.run_alone(&mut module).unwrap();
        assert_eq!(
            (module.node_count(), module.relabeled_count()),
            (1 + 250_000 * (1 + own_nodes), 0)
        );
        module.verify().unwrap();
    }
}

#[test]
fn one_named_local_inlined_fifty_thousand_times() {
    let mut module = calls_in_one_block(50_000, 0, "%local : int = t::op(%x)\nreturn (%local)");
    InlineAll.run_alone(&mut module).unwrap();
    assert!(print(&module).len() < 50_000 * 90);
}

#[test]
fn two_million_nodes_take_under_a_hundred_bytes_each() {
    let callee: String =
        (0..50).map(|index| format!("%v{index} : int = t::op(%x, %x)\n")).collect();
    let mut module = calls_in_one_block(40_000, 0, &(callee + "return (%v49)"));
    InlineAll.run_alone(&mut module).unwrap();
    assert_eq!(module.node_count(), 2_000_001);
    assert!((68..=72).contains(&(module.committed_memory().committed / module.node_count())));
}

pub(crate) fn sibling_ifs(count: usize) -> Module {
    let branch = |index| {
        format!(
            "%{index} : int = prim::If(%c)\nblock0():\n%y : int = aten::neg(%x)\n-> (%y)\nblock1():\n-> (%x)\n"
        )
    };
    parse(&format!(
        "op aten::neg.int(int a) -> int\ngraph(%c : bool, %x : int):\n{}return (%0)",
        (0..count).map(branch).collect::<String>()
    ))
}

#[test]
fn twenty_thousand_sibling_ifs() {
    assert_eq!(print(&sibling_ifs(20_000)).matches("prim::If").count(), 20_000);
}

#[test]
fn a_node_with_a_hundred_thousand_operands_and_results() {
    let operands = vec!["%x"; 100_000].join(", ");
    let results: Vec<_> = (0..100_000).map(|index| format!("%{index} : int")).collect();
    let leaf = format!(
        "%list : int[] = prim::ListConstruct({operands})\n{} = prim::ListUnpack(%list)\nreturn (%99999)",
        results.join(", ")
    );
    let mut module =
        parse_main(&call_chain(1, &leaf, "%y : int = prim::CallFunction(%f, %x)\nreturn (%y)"));
    InlineAll.run_alone(&mut module).unwrap();
    let body = module.graph("main").unwrap().body();
    assert!(body.param(0).unwrap().uses().map(|used| used.index()).eq((0..100_000).rev()));
    assert!(body.nodes().all(|node| node.op() != Op::CALL));
    print(&module);
}
