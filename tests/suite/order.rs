//! Positions, asserted by the count of relabelled nodes.

use inlayer::ir::{At, Graph};

use crate::parse;
use crate::patterns::{List, PATTERNS, empty_graph, insert};

const BURST: usize = 2_000_000;

fn assert_ordered(graph: &Graph) {
    assert!(graph.body().nodes().all(|node| node.next().is_none_or(|next| node.is_before(next))));
}

#[test]
fn an_announced_burst_relabels_nothing() {
    for is_forwards in [true, false] {
        let mut graph = empty_graph();
        let (mut first, last) = (graph.append(), graph.append());
        // Narrow the gap, so that prediction alone could not do it.
        for _ in 0..15 {
            first = graph.after(first);
            graph.append();
            graph.announce(At::Before(last), 0).unwrap();
        }
        graph.announce(At::Before(last), BURST).unwrap();
        for _ in 0..BURST {
            if is_forwards {
                graph.before(last)
            } else {
                graph.after(first)
            };
        }
        assert_eq!(graph.relabeled_count(), 0);
        assert_ordered(&graph);
    }
}

#[test]
fn announcing_makes_room_once_where_there_is_none() {
    let mut graph = empty_graph();
    insert(&mut graph, "bisecting", 36);
    let crowded = graph.body().nodes().nth(26).unwrap().id();
    graph.announce(At::Before(crowded), 100_000).unwrap();
    let relabeled = graph.relabeled_count();
    assert!((1..=53).contains(&relabeled), "{relabeled}");
    (0..100_000).for_each(|_| _ = graph.before(crowded));
    assert_eq!(graph.relabeled_count(), relabeled);
    assert_ordered(&graph);
}

#[test]
fn a_predicted_burst_relabels_nothing() {
    for pattern in ["before one node", "after one node"] {
        let mut graph = empty_graph();
        assert_eq!(insert(&mut graph, pattern, BURST), 0, "{pattern}");
        assert_ordered(&graph);
    }
}

#[test]
fn any_pattern_relabels_under_twenty_nodes_an_insert() {
    for pattern in PATTERNS {
        let mut graph = empty_graph();
        let relabeled = insert(&mut graph, pattern, 1_000_000);
        assert!(relabeled < 20_000_000, "{pattern}: {relabeled}");
        assert_ordered(&graph);
    }
}

#[test]
fn order_and_dominance_across_blocks() {
    let module = parse(
        "graph(%c : bool):
           %before : int = t::op()
           %if : int = prim::If(%c)
             block0():
               %then : int = t::op()
               -> (%then)
             block1():
               %else : int = t::op()
               -> (%else)
           %after : int = t::op()
           return ()",
    );
    let body = module.graph("").unwrap().body();
    let nodes: Vec<_> = body.all_nodes().collect();
    let dominated: [&[usize]; 5] = [&[1, 2, 3, 4], &[4], &[], &[], &[]];
    for (i, a) in nodes.iter().enumerate() {
        assert!(body.param(0).unwrap().dominates(*a));
        for (j, b) in nodes.iter().enumerate() {
            assert_eq!(a.is_before(*b), i < j, "{i} before {j}");
            assert_eq!(
                a.result(0).unwrap().dominates(*b),
                dominated[i].contains(&j),
                "{i} dominates {j}"
            );
        }
    }
}
