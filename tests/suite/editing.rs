//! The editing API.

use inlayer::ir::{At, EditError, Graph, Module, Node, Step, Symbol, Walk};
use proptest::prelude::*;

use crate::patterns::{List, empty_graph};
use crate::round_trip::print;
use crate::{edit_model, parse, seeded};

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_edits_agree_with_the_model(edits in prop::collection::vec(any::<edit_model::Edit>(), 0..120)) {
        edit_model::check(&edits);
    }

    /// Whatever is erased or moved behind the walk, it visits each other node once, in order.
    #[test]
    fn a_walk_survives_edits(edits in prop::collection::vec((any::<bool>(), 0..40_usize, 0..3_usize), 0..40)) {
        let mut graph = empty_graph();
        let (front, mut nodes): (_, Vec<Node>) = (graph.append(), (0..40).map(|_| graph.append()).collect());
        let (mut walk, mut edits) = (Walk::new(graph.body()), edits.into_iter().peekable());
        prop_assert!(matches!((walk.next(&graph), walk.next(&graph)), (Some(Step::Enter(_)), Some(Step::Node(_)))));
        while let Some(Step::Node(visited)) = walk.next(&graph) {
            prop_assert_eq!(visited.id(), nodes.remove(0));
            while let Some((erases, ahead, more)) = edits.next().filter(|_| !nodes.is_empty()) {
                let node = nodes.remove(ahead % 3 % nodes.len());
                if erases { graph.erase(node) } else { graph.move_node(node, At::After(front)) }.unwrap();
                if more == 0 {
                    break;
                }
            }
        }
        prop_assert!(nodes.is_empty());
    }
}

const NESTED: &str = "graph(%c : bool, %x : int):
  %r : int = prim::Scope[label=s1]()
    block0():
      %y : int = t::first(%x)
       = prim::If(%c)
        block0():
          %z : int = t::second(%y, %x)
          exit s1 (%z)
        block1():
          -> ()
      -> (%y)
  %last : int = t::last(%x)
  return (%last)";

fn graph(module: &mut Module) -> &mut Graph {
    module.graphs.get_mut(Symbol::EMPTY).unwrap()
}

#[test]
fn a_walk_goes_on_after_the_node_that_it_was_in_is_erased() {
    let mut module = parse(NESTED);
    let graph = graph(&mut module);
    let nodes: Vec<Node> = graph.body().all_nodes().map(|node| node.id()).collect();
    let (mut walk, mut visited) = (Walk::new(graph.body()), Vec::new());
    while let Some(step) = walk.next(graph) {
        let Step::Node(node) = step else { continue };
        visited.push(node.id());
        if node.id() == nodes[3] {
            graph.erase(nodes[0]).unwrap();
        }
    }
    assert_eq!((visited, graph.node_count()), (nodes, 1));
    module.verify().unwrap();
}

#[test]
fn a_clone_has_its_own_values_and_scopes() {
    let mut module = parse(NESTED);
    let scope = graph(&mut module).body().first().unwrap().id();
    graph(&mut module).clone_node(scope, At::After(scope)).unwrap();
    let printed = print(&module);
    assert!(
        printed.contains("%z.2 : int = t::second(%y.1, %x)\n          exit s2 (%z.2)"),
        "{printed}"
    );
}

#[test]
fn a_cloned_block_takes_arguments() {
    let mut module = parse(
        "graph(%n : int, %go : bool):\n%r : int = prim::Loop(%n, %go, %n)\nblock0(%i : int, %a : int):\n%b : int = t::step(%i, %a)\n-> (%go, %b)\nreturn (%r)",
    );
    let graph = graph(&mut module);
    let (node, n) = (graph.body().first().unwrap(), graph.body().param(0).unwrap().id());
    let (node, block) = (node.id(), node.blocks().next().unwrap().id());
    assert_eq!(graph.clone_block(block, &[n, n], At::End(block)), Err(EditError::InsideItself));
    let yields = graph.clone_block(block, &[n, n], At::Before(node)).unwrap();
    graph.set_operand(node, 2, yields[1]).unwrap();
    assert!(
        print(&module).contains("%b : int = t::step(%n, %n)\n  %r : int = prim::Loop(%n, %go, %b)")
    );
}

#[test]
fn a_handle_never_reaches_another_graph() {
    let mut graph = empty_graph();
    let node = graph.append();
    let (mut copy, mut other) = (graph.clone(), empty_graph());
    other.append();
    assert_eq!(
        (copy.erase(node), other.erase(node)),
        (Err(EditError::Stale), Err(EditError::Stale))
    );
    graph.compact().unwrap();
    assert_eq!((graph.erase(node), graph.node_count()), (Err(EditError::Stale), 1));
}

#[test]
fn the_verifier_finds_what_edits_can_break() {
    let check = |damage: fn(&mut Graph, &[Node]) -> Result<(), EditError>, expected: &str| {
        let mut module = parse(NESTED);
        let nodes: Vec<Node> =
            graph(&mut module).body().all_nodes().map(|node| node.id()).collect();
        damage(graph(&mut module), &nodes).unwrap();
        let error = module.verify().unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    };
    check(
        |graph, nodes| graph.move_node(nodes[1], At::After(nodes[2])),
        "`t::second` has an operand, at index 0, that is not defined",
    );
    check(
        |graph, nodes| graph.move_node(nodes[3], At::After(nodes[4])),
        "the terminator has an operand",
    );
    check(
        |graph, nodes| graph.add_block(nodes[2]).map(drop),
        "`prim::If` takes 2 blocks, but has 3",
    );
    check(
        |graph, nodes| graph.set_exit(graph.body().id(), Some(nodes[0])),
        "the exit names no scope around it",
    );
    check(
        |graph, nodes| {
            let inner = graph.node(nodes[1])?.result(0).unwrap().id();
            graph.set_operand(nodes[4], 0, inner).and_then(|()| graph.erase(nodes[0]))
        },
        "`t::last` has an operand",
    );
}
