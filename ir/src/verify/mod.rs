//! Checks that a module is well formed, in time linear in its size.

mod defer;
mod typing;

use std::fmt;

pub(crate) use typing::check_reference;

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
    pub fn verify(&self) -> Result<(), Box<VerifyError>> {
        let mut nodes = 0;
        self.graphs.iter().try_for_each(|graph| {
            nodes += graph.node_count();
            let whole = |message: String| (User::from(graph.body().id()), message);
            (self.context.limits().check_nodes(nodes).map_err(|error| whole(error.to_string())))
                .and_then(|()| Verifier::new(self, graph).check())
                .and_then(|()| graph.check_integrity().map_err(|message| whole(message.into())))
                .map_err(|(culprit, message)| self.verify_error(graph, culprit, message))
        })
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
            self.check_type(param)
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
        for result in node.results() {
            self.check_type(result)?;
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
    fn check_type(&self, value: ValueRef<'_>) -> Result<(), String> {
        let context = &self.module.context;
        if !context.types().contains(value.ty()) {
            return Err("a type belongs to another module".into());
        }
        context
            .limits()
            .check_nesting(context.types().depth(value.ty()))
            .map_err(|error| error.to_string())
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
