//! Patterns of insertion into an ordered list.

use inlayer::ir::{At, Graph, NewNode, Node, Op, Symbol, Type};

pub(crate) const PATTERNS: [&str; 8] = [
    "before one node",
    "after one node",
    "alternating",
    "bisecting",
    "zigzag",
    "random",
    "several points",
    "short bursts",
];

pub(crate) trait List {
    type Node: Copy;

    fn append(&mut self) -> Self::Node;
    fn before(&mut self, node: Self::Node) -> Self::Node;
    fn after(&mut self, node: Self::Node) -> Self::Node;
    fn relabeled(&self) -> u64;
}

/// Inserts `count` nodes into the middle of a short list, and gives how many were relabelled.
pub(crate) fn insert<L: List>(list: &mut L, pattern: &str, count: usize) -> u64 {
    let mut nodes: Vec<L::Node> = (0..17).map(|_| list.append()).collect();
    let (middle, mut random) = (nodes[8], fastrand::Rng::with_seed(7));
    let mut last = middle;
    for step in 0..count {
        let (anchor, is_after) = match pattern {
            "before one node" => (middle, false),
            "after one node" => (middle, true),
            "alternating" => (middle, step % 2 == 0),
            "bisecting" => (last, step % 2 == 0),
            "zigzag" => (last, random.bool()),
            "random" => (nodes[random.usize(..nodes.len())], random.bool()),
            "several points" => (nodes[1 + step % 15], true),
            // Each burst is predicted, and then turns into the narrow gap that this left.
            "short bursts" => (last, step / 3 % 2 == 0),
            _ => panic!("there is no pattern called {pattern}"),
        };
        last = if is_after { list.after(anchor) } else { list.before(anchor) };
        nodes.push(last);
    }
    list.relabeled()
}

pub(crate) fn empty_graph() -> Graph {
    Graph::new(Symbol::EMPTY)
}

fn add(graph: &mut Graph, at: At) -> Node {
    graph.insert(at, NewNode::new(Op::UNINITIALIZED, &[], &[Type::INT])).unwrap()
}

impl List for Graph {
    type Node = Node;

    fn append(&mut self) -> Node {
        add(self, At::End(self.body().id()))
    }

    fn before(&mut self, node: Node) -> Node {
        add(self, At::Before(node))
    }

    fn after(&mut self, node: Node) -> Node {
        add(self, At::After(node))
    }

    fn relabeled(&self) -> u64 {
        self.relabeled_count()
    }
}
