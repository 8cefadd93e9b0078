//! Checks that a module is well formed, in time linear in its size.

mod defer;
mod typing;

use std::fmt;

pub(crate) use typing::check_reference;

use crate::context::Context;
use crate::graph::{BlockMap, BlockRef, Graph, NodeRef, Step, User, ValueMap, ValueRef};
use crate::location::Frame;
use crate::module::Module;
use crate::op_id::Op;
use crate::symbol::Symbol;

/// What is wrong with a module, and where.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct VerifyError {
    /// What is wrong.
    pub message: String,
    /// The graph that it is in.
    pub graph: Symbol,
    /// The node or terminator at fault.
    pub culprit: User,
    /// Where that came from, innermost first.
    pub frames: Vec<Frame>,
}

impl fmt::Display for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::diagnostic::render_frames(&self.message, &self.frames))
    }
}

impl std::error::Error for VerifyError {}

impl Module {
    /// Checks scoping, order, use lists, arities, types, exits, call signatures and the limits.
    ///
    /// A module remembers what has been checked. If nothing has changed, this takes constant time.
    /// Otherwise it checks the graphs that have been borrowed to be edited, and the calls of the
    /// rest. A debug build checks everything, and panics if the memory was wrong.
    pub fn verify(&self) -> Result<(), Box<VerifyError>> {
        let revision = self.context.revision();
        if self.graphs.stamp().is_of(revision) {
            debug_assert_eq!(self.verify_in_full().map_err(|error| error.message), Ok(()));
            return Ok(());
        }
        let mut nodes = 0;
        for (graph, stamp) in self.graphs.with_stamps() {
            nodes += graph.node_count();
            self.check_node_limit(graph, nodes)?;
            if stamp.is_of(revision) && graph.references().all(|node| self.is_well_typed(node)) {
                debug_assert_eq!(self.verify_graph(graph).map_err(|error| error.message), Ok(()));
            } else {
                self.verify_graph(graph)?;
                stamp.set(revision);
            }
        }
        self.graphs.stamp().set(revision);
        Ok(())
    }

    /// As [`verify`](Self::verify), but takes nothing as checked before.
    #[doc(hidden)]
    pub fn verify_in_full(&self) -> Result<(), Box<VerifyError>> {
        let mut nodes = 0;
        self.graphs.iter().try_for_each(|graph| {
            nodes += graph.node_count();
            self.check_node_limit(graph, nodes)?;
            self.verify_graph(graph)
        })
    }

    /// The graphs that [`verify`](Self::verify) would have to walk.
    #[doc(hidden)]
    pub fn unverified_graphs(&self) -> impl Iterator<Item = Symbol> {
        let graphs = self.graphs.with_stamps();
        let unverified = graphs.filter(|(_, stamp)| !stamp.is_of(self.context.revision()));
        unverified.map(|(graph, _)| graph.name())
    }

    /// Whether the types of `node` fit its op, the limits, and any graph or buffer that it names.
    pub(crate) fn is_well_typed(&self, node: NodeRef<'_>) -> bool {
        node.results().all(|result| check_type(&self.context, result).is_ok())
            && typing::check_node(self, self.context.op(node.op()), node).is_ok()
    }

    /// `nodes` counts those of `graph` and of the graphs before it.
    fn check_node_limit(&self, graph: &Graph, nodes: usize) -> Result<(), Box<VerifyError>> {
        let outcome = self.context.limits().check_nodes(nodes);
        outcome.map_err(|error| self.graph_error(graph, error))
    }

    fn verify_graph(&self, graph: &Graph) -> Result<(), Box<VerifyError>> {
        // Such a name would come to mean whatever is interned next.
        if graph.name().index() >= self.context.symbols.count() {
            return Err(self.graph_error(graph, "the graph's name belongs to another module"));
        }
        let outcome = Verifier::new(self, graph).check();
        outcome.map_err(|(culprit, message)| self.verify_error(graph, culprit, message))?;
        graph.check_integrity().map_err(|message| self.graph_error(graph, message))
    }

    fn graph_error(&self, graph: &Graph, message: impl ToString) -> Box<VerifyError> {
        self.verify_error(graph, graph.body().id().into(), message.to_string())
    }

    fn verify_error(&self, graph: &Graph, culprit: User, message: String) -> Box<VerifyError> {
        let node = match culprit {
            User::Node(node) => graph.node(node).ok(),
            User::Terminator(block) => graph.block(block).ok().and_then(BlockRef::owner),
        };
        let frames =
            self.context.frames(graph.name(), node.map(NodeRef::location).unwrap_or_default());
        Box::new(VerifyError { message, graph: graph.name(), culprit, frames })
    }
}

#[inline]
fn check_type(context: &Context, value: ValueRef<'_>) -> Result<(), String> {
    if !context.types().contains(value.ty()) {
        return Err("a type belongs to another module".into());
    }
    let depth = context.types().depth(value.ty());
    context.limits().check_nesting(depth).map_err(|error| error.to_string())
}

struct Verifier<'m> {
    module: &'m Module,
    graph: &'m Graph,
    /// A value is in scope if it has been defined, and its block is still open.
    defined: ValueMap<bool>,
    open: BlockMap<bool>,
    depth: usize,
}

impl<'m> Verifier<'m> {
    fn new(module: &'m Module, graph: &'m Graph) -> Self {
        Self { module, graph, defined: ValueMap::new(graph), open: BlockMap::new(graph), depth: 0 }
    }

    fn check(mut self) -> Result<(), (User, String)> {
        for step in self.graph.body().walk() {
            match step {
                Step::Enter(block) => {
                    self.enter(block).map_err(|message| (block.id().into(), message))?
                }
                Step::Leave(block) => {
                    self.leave(block).map_err(|message| (block.id().into(), message))?
                }
                Step::Node(node) => {
                    self.visit(node).map_err(|message| (node.id().into(), message))?
                }
                Step::Close(node) => {
                    node.results().for_each(|result| self.defined[result.id()] = true)
                }
            }
        }
        Ok(())
    }

    fn enter(&mut self, block: BlockRef<'_>) -> Result<(), String> {
        self.module
            .context
            .limits()
            .check_nesting(self.depth)
            .map_err(|error| error.to_string())?;
        self.depth += 1;
        self.open[block.id()] = true;
        block.params().try_for_each(|param| {
            self.defined[param.id()] = true;
            check_type(&self.module.context, param)
        })
    }

    fn leave(&mut self, block: BlockRef<'_>) -> Result<(), String> {
        self.check_in_scope(block.yields()).map_err(|why| format!("the terminator {why}"))?;
        if let Some(scope) = block.exit() {
            let is_around =
                scope.op() == Op::SCOPE && scope.blocks().any(|inner| self.open[inner.id()]);
            if !is_around {
                return Err("the exit names no scope around it".into());
            }
        }
        self.depth -= 1;
        self.open[block.id()] = false;
        typing::check_terminator(&self.module.context, block)
    }

    #[inline]
    fn visit(&mut self, node: NodeRef<'_>) -> Result<(), String> {
        let def =
            self.module.context.ops.get(node.op()).ok_or("the op belongs to another module")?;
        if !self.module.context.attrs.contains(node.attrs()) {
            return Err("the attributes belong to another module".into());
        }
        for result in node.results() {
            check_type(&self.module.context, result)?;
        }
        (self
            .check_in_scope(node.operands())
            .and_then(|()| typing::check_node(self.module, def, node)))
        .map_err(|why| format!("`{}` {why}", def.name()))?;
        if !node.has_blocks() {
            node.results().for_each(|result| self.defined[result.id()] = true);
        }
        Ok(())
    }

    #[inline]
    fn check_in_scope<'g>(
        &self,
        mut operands: impl Iterator<Item = ValueRef<'g>>,
    ) -> Result<(), String> {
        let is_in_scope =
            |value: ValueRef<'_>| self.defined[value.id()] && self.open[value.block().id()];
        match operands.position(|value| !is_in_scope(value)) {
            Some(index) => {
                Err(format!("has an operand, at index {index}, that is not defined at this point"))
            }
            None => Ok(()),
        }
    }
}
