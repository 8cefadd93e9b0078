//! Which graph calls which.

use inlayer_ir::{Module, Node, Symbol};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

/// A call whose callee is in the module.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Call {
    /// The node that calls.
    pub node: Node,
    /// The callee's index among the module's graphs.
    pub callee: u32,
    /// How many of the node's operands come before its arguments.
    pub first_arg: u32,
}

/// The direct calls of a module. Graphs are known by their index in it.
#[derive(Clone, Debug)]
pub struct CallGraph {
    calls: Vec<Call>,
    /// Where each graph's calls start, and where the last one's end.
    starts: Vec<usize>,
    /// Sets of graphs that all reach each other, callees first.
    components: Vec<Vec<NodeIndex>>,
    is_recursive: Vec<bool>,
}

impl CallGraph {
    /// Takes time linear in the number of graphs and calls, whatever the other nodes.
    pub fn new(module: &Module) -> Self {
        let count = module.graphs.len();
        let mut edges = DiGraph::<(), ()>::with_capacity(count, count);
        (0..count).for_each(|_| _ = edges.add_node(()));
        let (mut calls, mut starts) = (Vec::new(), Vec::with_capacity(count + 1));
        let (mut is_recursive, mut last_caller) = (vec![false; count], vec![usize::MAX; count]);
        let mut last: Option<(Symbol, Option<usize>)> = None;
        for (caller, graph) in module.graphs.iter().enumerate() {
            starts.push(calls.len());
            for node in graph.references() {
                let Some(target) = module.context.callee(node) else { continue };
                last.take_if(|last| last.0 != target.name);
                let (_, Some(callee)) =
                    *last.get_or_insert_with(|| (target.name, module.graphs.index_of(target.name)))
                else {
                    continue;
                };
                calls.push(Call {
                    node: node.id(),
                    callee: callee as u32,
                    first_arg: target.first_arg as u32,
                });
                is_recursive[caller] |= callee == caller;
                if std::mem::replace(&mut last_caller[callee], caller) != caller {
                    edges.add_edge(NodeIndex::new(caller), NodeIndex::new(callee), ());
                }
            }
        }
        starts.push(calls.len());
        // Unlike `tarjan_scc`, this does not recurse, so a long chain of calls is safe.
        let components = kosaraju_scc(&edges);
        for graph in components.iter().filter(|component| component.len() > 1).flatten() {
            is_recursive[graph.index()] = true;
        }
        Self { calls, starts, components, is_recursive }
    }

    /// The calls that `graph` makes.
    pub fn calls(&self, graph: usize) -> &[Call] {
        &self.calls[self.starts[graph]..self.starts[graph + 1]]
    }

    /// Whether `graph` calls itself, directly or through others.
    pub fn is_recursive(&self, graph: usize) -> bool {
        self.is_recursive[graph]
    }

    /// The sets of graphs that all reach each other, each after those that it calls.
    pub fn components(&self) -> impl Iterator<Item = impl Iterator<Item = usize> + Clone> {
        self.components.iter().map(|component| component.iter().map(|graph| graph.index()))
    }

    /// All graphs, each after those that it calls, cycles apart.
    pub fn callees_first(&self) -> impl Iterator<Item = usize> {
        self.components().flatten()
    }
}
