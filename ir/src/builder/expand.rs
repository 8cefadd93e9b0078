//! Ops that are defined by their expansion into other ops.

use std::sync::Arc;

use super::{Builder, Built};
use crate::declarations::Function;
use crate::graph::{Graph, Inlining, Linkage, Node, NodeRef, Treatment, Value};
use crate::module::Module;
use crate::ops::{OpDef, TypeList};

/// How deep expansions may use ops that expand, which ends one that uses itself.
const MAX_DEPTH: usize = 64;

/// The code that builds an op's expansion from its operands, and gives the results.
#[derive(Clone)]
struct Expander(Arc<ExpandFn>);

type ExpandFn = dyn Fn(&mut Builder<'_>, &[Value]) -> Built<Vec<Value>> + Send + Sync;

impl OpDef {
    /// Defines the op by other ops. It stays one node until it is optimised or run. The operands
    /// come with the schema's types. The op's effects are what it declares, not what the expansion
    /// has.
    pub fn expanding_to(
        self,
        expand: impl Fn(&mut Builder<'_>, &[Value]) -> Built<Vec<Value>> + Send + Sync + 'static,
    ) -> Self {
        self.with_extension(Expander(Arc::new(expand)))
    }
}

type Wanted<'a> = &'a dyn Fn(&OpDef) -> bool;

impl Module {
    /// Replaces each node that passes `is_wanted`, and has an expansion, by that. The new nodes
    /// take its location. Tells whether there was any.
    pub fn expand_ops(&mut self, is_wanted: impl Fn(&OpDef) -> bool) -> Built<bool> {
        if !self.has_expansions(&is_wanted) {
            return Ok(false);
        }
        // An expansion may define further functions, which come last.
        let mut index = 0;
        while let Some(name) = self.graphs.at(index).map(Graph::name) {
            index += 1;
            // A graph with nothing to expand stays shared and verified.
            if !self.graphs.get(name).is_some_and(|graph| self.expands_in(graph, &is_wanted)) {
                continue;
            }
            // The builder of an expansion borrows the whole module, so the graph steps out of it.
            let slot = self.graphs.get_mut(name).expect("the graph has just been found");
            let mut graph = std::mem::replace(slot, Graph::new(name));
            let outcome = self.expand_in(&mut graph, &is_wanted, 0);
            self.graphs.insert(graph);
            outcome?;
        }
        Ok(true)
    }

    /// Whether [`expand_ops`](Self::expand_ops) would find anything to do.
    pub fn has_expansions(&self, is_wanted: impl Fn(&OpDef) -> bool) -> bool {
        self.context.registry().has_extensions()
            && self.graphs.iter().any(|graph| self.expands_in(graph, &is_wanted))
    }

    fn expands_in(&self, graph: &Graph, is_wanted: impl Fn(&OpDef) -> bool) -> bool {
        let mut defs = graph.nodes_in_any_order().map(|node| self.context.op(node.op()));
        graph.linkage() != Linkage::Subgraph
            && defs.any(|def| def.extension::<Expander>().is_some() && is_wanted(def))
    }

    fn expandable(&self, graph: &Graph, is_wanted: Wanted<'_>) -> Vec<(Node, Expander)> {
        if graph.linkage() == Linkage::Subgraph {
            return Vec::new();
        }
        let defs = graph.body().all_nodes().map(|node| (node.id(), self.context.op(node.op())));
        defs.filter_map(|(node, def)| {
            Some((node, def.extension::<Expander>().filter(|_| is_wanted(def))?.clone()))
        })
        .collect()
    }

    /// Depth first, so that an op that uses itself twice fails before it has doubled many times.
    fn expand_in(&mut self, graph: &mut Graph, is_wanted: Wanted<'_>, depth: usize) -> Built<()> {
        for (node, expander) in self.expandable(graph, is_wanted) {
            let view = graph.node(node)?;
            let schema = self.context.op(view.op()).schema();
            let operands = self.context.with_application(view, |node| {
                schema.map_or_else(|| node.operands.into(), |schema| schema.operand_types(node))
            });
            let results: TypeList = view.results().map(|result| result.ty()).collect();
            let ty = self.context.types().function(&operands, &results);

            let mut builder = Builder::new(self, Function::undeclared(graph.name(), ty))?;
            builder.at(view.location());
            let body =
                builder.expansion(view, &expander, is_wanted, depth).map_err(|mut error| {
                    if depth == 0 {
                        let name = self.context.op(view.op()).name();
                        error.message = format!("cannot expand `{name}`: {}", error.message);
                    }
                    error
                })?;

            let mut copier = self.context.copier();
            copier.adds_frames = false;
            let inlining = Inlining { callee: &body, first_arg: 0, key: 0 };
            copier.inline(graph, node, inlining, &body.extent(), |_, _| Treatment::Copy)?;
        }
        Ok(())
    }
}

impl Builder<'_> {
    /// Builds what is to replace `node`, with nothing left in it to expand.
    fn expansion(
        mut self,
        node: NodeRef<'_>,
        expander: &Expander,
        is_wanted: Wanted<'_>,
        depth: usize,
    ) -> Built<Graph> {
        if depth == MAX_DEPTH {
            return Err(self.error("its expansion does not end"));
        }
        let params = self.params();
        let values = (expander.0)(&mut self, &params)?;
        self.return_(&values)?;
        self.seal()?;
        self.module.expand_in(&mut self.graph, is_wanted, depth + 1)?;

        let limits = self.at(node.location()).module.context.limits();
        self.within_limit(limits.check_nodes(node.graph().node_count() + self.graph.node_count()))?;
        self.within_limit(
            limits.check_nesting(node.block().depth() + self.graph.block_depths().1),
        )?;
        Ok(self.graph)
    }
}
