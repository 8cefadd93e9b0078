//! Choosing places by number. Handles would not do, since they do not reach a module's copy.

use std::ops::Range;

use inlayer_ir::{Context, Graph, Linkage, Module, Node, NodeRef, Symbol, Value, ValueRef};

/// A cut that fails may leave the module in any state.
pub(super) type Edited<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// One way of making a module smaller. It asks the chunk at each place where it could act.
pub(super) type Cut = fn(&mut Module, &mut Chunk) -> Edited;

/// A range of the places of a cut.
pub(super) struct Chunk {
    chosen: Range<usize>,
    asked: usize,
}

impl Chunk {
    pub(super) fn new(chosen: Range<usize>) -> Self {
        Self { chosen, asked: 0 }
    }

    /// How many places `cut` has in `module`.
    pub(super) fn count(cut: Cut, module: &Module) -> usize {
        let mut nothing = Self::new(0..0);
        cut(&mut module.clone(), &mut nothing).map_or(0, |()| nothing.asked)
    }

    /// Whether to act at the next place.
    pub(super) fn takes(&mut self) -> bool {
        self.asked += 1;
        self.chosen.contains(&(self.asked - 1))
    }

    /// For each of the next `count` places, whether to leave it.
    pub(super) fn spares(&mut self, count: usize) -> Vec<bool> {
        (0..count).map(|_| !self.takes()).collect()
    }
}

/// The graphs that are no node's attribute.
pub(super) fn functions(module: &Module) -> Vec<Symbol> {
    let functions = module.graphs.iter().filter(|graph| graph.linkage() != Linkage::Subgraph);
    functions.map(Graph::name).collect()
}

/// Runs `edit` on each node that `is_place` accepts. Users come before what they use, and nodes
/// before the node that holds them, so an edit never erases a node that is still to come.
pub(super) fn each_node(
    module: &mut Module,
    is_place: impl Fn(NodeRef<'_>) -> bool,
    mut edit: impl FnMut(&Context, &mut Graph, Node) -> Edited,
) -> Edited {
    for name in module.graphs.iter().map(Graph::name).collect::<Vec<_>>() {
        let Some(graph) = module.graphs.get_mut(name) else { continue };
        let places: Vec<Node> =
            graph.body().all_nodes().filter(|&node| is_place(node)).map(NodeRef::id).collect();
        places.into_iter().rev().try_for_each(|node| edit(&module.context, graph, node))?;
    }
    Ok(())
}

pub(super) fn ids<'g>(values: impl Iterator<Item = ValueRef<'g>>) -> Vec<Value> {
    values.map(ValueRef::id).collect()
}

/// Those of `values` whose entry in `keep` is true.
pub(super) fn kept<'g>(values: impl Iterator<Item = ValueRef<'g>>, keep: &[bool]) -> Vec<Value> {
    ids(values.zip(keep).filter_map(|(value, keep)| keep.then_some(value)))
}

/// Those of `values` whose entry in `keep` is false.
pub(super) fn dropped<'g>(values: impl Iterator<Item = ValueRef<'g>>, keep: &[bool]) -> Vec<Value> {
    ids(values.zip(keep).filter_map(|(value, keep)| (!keep).then_some(value)))
}
