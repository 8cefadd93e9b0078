//! Ops that are defined by their expansion into other ops.

use std::sync::Arc;

use super::{Builder, Built, Function};
use crate::graph::{EditError, Expansion, Graph, Linkage, Node, Treatment, Value};
use crate::module::Module;
use crate::ops::{OpDef, TypeList};
use crate::symbol::Symbol;

/// How often an expansion may itself use an op that expands, which ends one that uses itself.
const MAX_ROUNDS: usize = 64;

/// The code that builds an op's expansion from its operands, and gives the results.
#[derive(Clone)]
pub struct Expander(Arc<ExpandFn>);

type ExpandFn = dyn Fn(&mut Builder<'_>, &[Value]) -> Built<Vec<Value>> + Send + Sync;

impl OpDef {
    /// Defines the op by other ops. It stays one node until it is optimised or run.
    pub fn expanding_to(
        self,
        expand: impl Fn(&mut Builder<'_>, &[Value]) -> Built<Vec<Value>> + Send + Sync + 'static,
    ) -> Self {
        self.with_extension(Expander(Arc::new(expand)))
    }
}

impl Module {
    /// Replaces each node that passes `is_wanted`, and has an expansion, by that. The new nodes take
    /// its location. Tells whether there was any.
    pub fn expand_ops(&mut self, is_wanted: impl Fn(&OpDef) -> bool) -> Built<bool> {
        if !self.context.registry().has_extensions() {
            return Ok(false);
        }
        let names: Vec<Symbol> = self
            .graphs
            .iter()
            .filter(|graph| graph.linkage() != Linkage::Subgraph)
            .map(Graph::name)
            .collect();
        let mut changed = false;
        for name in names {
            for round in 0.. {
                let nodes = self.expandable(name, &is_wanted);
                if nodes.is_empty() {
                    break;
                }
                changed = true;
                nodes
                    .into_iter()
                    .try_for_each(|(node, expander)| self.expand(name, node, &expander, round))?;
            }
        }
        Ok(changed)
    }

    /// Whether [`expand_ops`](Self::expand_ops) would find anything to do.
    pub fn has_expansions(&self, is_wanted: impl Fn(&OpDef) -> bool) -> bool {
        self.context.registry().has_extensions()
            && self.graphs.iter().any(|graph| !self.expandable(graph.name(), &is_wanted).is_empty())
    }

    fn expandable(
        &self,
        graph: Symbol,
        is_wanted: impl Fn(&OpDef) -> bool,
    ) -> Vec<(Node, Expander)> {
        let nodes = self.graphs.get(graph).into_iter().flat_map(|graph| graph.body().all_nodes());
        let defs = nodes.map(|node| (node.id(), self.context.op(node.op())));
        defs.filter_map(|(node, def)| {
            Some((node, def.extension::<Expander>().filter(|_| is_wanted(def))?.clone()))
        })
        .collect()
    }

    fn expand(&mut self, name: Symbol, node: Node, expander: &Expander, round: usize) -> Built<()> {
        let graph = self.graphs.get(name).ok_or(EditError::Stale)?;
        let (view, size) = (graph.node(node)?, graph.node_count());
        let (op, location, depth) = (view.op(), view.location(), view.block().depth());
        let operands: TypeList = view.operands().map(|operand| operand.ty()).collect();
        let results: TypeList = view.results().map(|result| result.ty()).collect();
        let function = Function { name, ty: self.context.types().function(&operands, &results) };

        let mut builder = Builder::new(self, function)?;
        if round == MAX_ROUNDS {
            let name = builder.module.context.op(op).name().to_owned();
            return Err(builder
                .at(location)
                .error(format_args!("the expansion of `{name}` does not end")));
        }
        let params = builder.at(location).params();
        let values = (expander.0)(&mut builder, &params)?;
        builder.return_(&values)?;
        builder.seal()?;
        let limits = builder.module.context.limits();
        builder.within_limit(
            limits
                .check_nodes(size + builder.graph.node_count())
                .and(limits.check_nesting(depth + builder.graph.block_depths().1)),
        )?;

        let body = builder.graph;
        let mut copier = self.context.copier();
        copier.adds_frames = false;
        let graph = self.graphs.get_mut(name).ok_or(EditError::Stale)?;
        Ok(copier.inline(
            graph,
            node,
            Expansion { callee: &body, first_arg: 0, key: 0 },
            &body.extent(),
            |_, _| Treatment::Copy,
        )?)
    }
}
