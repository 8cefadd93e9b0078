//! Building a function from an AST: variables, branches and loops go in, and SSA comes out.
//!
//! The graph joins the module only in [`Builder::finish`], and a method that fails has changed
//! nothing, so no error leaves the module or the builder unusable.

mod control;
mod expand;
mod if_value;
mod nodes;
mod numbers;
mod regions;
mod signatures;
mod variables;

use std::fmt;
use std::ops::Range;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

pub use nodes::OpName;
pub use numbers::Operand;
pub use variables::Variable;

use crate::declarations::Function;
use crate::diagnostic::render_frames;
use crate::graph::{
    At, Block, Def, EditError, Graph, InlineHint, Linkage, NewNode, Node, NodeRef, Value,
};
use crate::limits::LimitError;
use crate::location::{Frame, Location};
use crate::module::{Module, NameError};
use crate::op_id::Op;
use crate::ops::{TypeList, check_arguments};
use crate::stamp::Revision;
use crate::symbol::Symbol;
use crate::types::{Type, Types};
use regions::{ConstructKind, Regions};
use variables::Variables;

/// A few tuples of tuples can make a type that no one could print, not even in an error.
const LARGEST_TYPE: usize = 1 << 20;

/// A misuse of the builder. It displays with the source line, if the module has that.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BuildError {
    /// What is wrong.
    pub message: String,
    /// The function, and the span that the builder was at.
    pub frames: Vec<Frame>,
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&render_frames(&self.message, &self.frames))
    }
}

impl std::error::Error for BuildError {}

impl From<EditError> for Box<BuildError> {
    fn from(error: EditError) -> Self {
        Box::new(BuildError { message: error.to_string(), frames: Vec::new() })
    }
}

/// What a method of the builder gives.
pub type Built<T> = Result<T, Box<BuildError>>;

/// Builds one function. Nodes go at the end of the innermost open block.
pub struct Builder<'m> {
    module: &'m mut Module,
    function: Function,
    graph: Graph,
    block: Block,
    location: Location,
    regions: Regions,
    variables: Variables,
    /// Its results stand for reads of variables until `finish` knows their values.
    placeholders: Node,
    resolved: nodes::Resolved,
    /// The functions that it calls or names.
    used: IndexSet<Function, FxBuildHasher>,
    /// The revision that every node has been checked in, as it stands; none if there is no such.
    checked_in: Option<Revision>,
}

impl Module {
    /// Names a function and gives it a signature. A name has one signature: the builder refuses to
    /// define or call it by a second. If it is called and never defined, compiling says so.
    pub fn declare(&mut self, name: &str, params: &[Type], results: &[Type]) -> Function {
        let known_symbols = self.context.symbols.count();
        let name = self.context.intern(name);
        let ty = self.context.types().function(params, results);
        self.context.declarations.declare(name, ty, name.index() >= known_symbols)
    }

    /// Starts the body of `function`.
    pub fn define(&mut self, function: Function) -> Built<Builder<'_>> {
        let builder = Builder::new(self, function)?;
        if builder.module.context.declarations.owns(function) {
            builder.check_undefined()?;
        }
        builder.check_signatures()?;
        Ok(builder)
    }

    /// Declares a function and starts its body.
    pub fn function(
        &mut self,
        name: &str,
        params: &[Type],
        results: &[Type],
    ) -> Built<Builder<'_>> {
        let function = self.declare(name, params, results);
        self.define(function)
    }

    /// An error at bytes of a file that [`add_source`](crate::Context::add_source) gave, so that
    /// what a front end finds outside any function, such as bad syntax, reads like the builder's
    /// errors.
    pub fn error_at(
        &mut self,
        file: Symbol,
        bytes: Range<usize>,
        message: impl ToString,
    ) -> Box<BuildError> {
        let (name, span) =
            (self.context.intern("the source"), self.context.source_span(file, bytes));
        let frames = self.context.frames(name, span.into());
        Box::new(BuildError { message: message.to_string(), frames })
    }
}

impl<'m> Builder<'m> {
    fn new(module: &'m mut Module, function: Function) -> Built<Self> {
        let mut graph = Graph::new(function.name);
        let block = graph.body().id();
        let placeholders =
            graph.insert(At::End(block), NewNode::new(Op::UNINITIALIZED, &[], &[]))?;
        let mut builder = Self {
            checked_in: Some(module.context.revision()),
            module,
            function,
            regions: Regions::new(&graph),
            graph,
            block,
            location: Location::NONE,
            variables: Variables::default(),
            placeholders,
            resolved: nodes::Resolved::default(),
            used: IndexSet::default(),
        };
        let (params, results) = builder.stated_signature(function)?;
        let (params, results) = (params.to_vec(), results.to_vec());
        params.iter().chain(&results).try_for_each(|&ty| builder.check_type(ty))?;
        for ty in params {
            builder.graph.add_param(block, ty)?;
        }
        builder.open_scope(ConstructKind::Body, results);
        Ok(builder)
    }

    /// The module, for its types and spans, and to declare or define other functions meanwhile.
    pub fn module(&mut self) -> &mut Module {
        self.note_revision();
        self.module
    }

    /// The module's types.
    pub fn types(&self) -> &Types {
        self.module.context.types()
    }

    /// The function's parameters.
    pub fn params(&self) -> Vec<Value> {
        self.graph.body().params().map(|param| param.id()).collect()
    }

    /// The function's parameters, which must be `N`: `let [x, y] = builder.unpack_params()?`.
    pub fn unpack_params<const N: usize>(&self) -> Built<[Value; N]> {
        self.params().try_into().map_err(|params: Vec<_>| {
            self.error(format_args!("the function has {} parameters, not {N}", params.len()))
        })
    }

    /// The parameter with this index.
    pub fn param(&self, index: usize) -> Built<Value> {
        let param = self.graph.body().param(index).map(|param| param.id());
        param.ok_or_else(|| self.error(format_args!("the function has no parameter {index}")))
    }

    /// Sets the place in the source of the nodes, and errors, that follow.
    #[inline]
    pub fn at(&mut self, location: impl Into<Location>) -> &mut Self {
        self.location = location.into();
        self
    }

    /// As [`at`](Self::at), for bytes of a file that [`add_source`](crate::Context::add_source)
    /// gave.
    pub fn at_bytes(&mut self, file: Symbol, bytes: Range<usize>) -> &mut Self {
        let span = self.module.context.source_span(file, bytes);
        self.at(span)
    }

    /// Sets what the function asks of the inliner.
    pub fn set_hint(&mut self, hint: InlineHint) {
        self.graph.set_hint(hint);
    }

    /// Makes the function one that the host does not call, so that passes may change or drop it.
    pub fn set_internal(&mut self) {
        self.graph.set_linkage(Linkage::Internal);
    }

    /// Gives `value` a name in IR text.
    pub fn name(&mut self, value: Value, name: &str) -> Built<()> {
        self.type_of(value)?;
        Ok(self.graph.set_name(value, self.module.context.name(name))?)
    }

    /// The type of `value`, which must be usable here.
    #[inline(always)]
    pub fn type_of(&self, value: Value) -> Built<Type> {
        let Ok(view) = self.graph.value(value) else {
            return Err(self.error("the value belongs to another function"));
        };
        let is_visible = match view.def() {
            Def::Result(node, index) if node.id() == self.placeholders => {
                self.regions.is_open(self.variables.region_of_read(index))
            }
            Def::Result(node, _) => self.regions.is_block_open(node.block().id(), self.block),
            Def::Param(block, _) => self.regions.is_block_open(block.id(), self.block),
        };
        if is_visible {
            Ok(view.ty())
        } else {
            Err(self.error("the value is from a block that has ended; pass it out in a variable"))
        }
    }

    /// An error at the current place, for a front end's own checks too.
    #[cold]
    pub fn error(&self, message: impl ToString) -> Box<BuildError> {
        Box::new(BuildError {
            message: message.to_string(),
            frames: self.module.context.frames(self.function.name, self.location),
        })
    }

    /// Adds the function to the module.
    pub fn finish(mut self) -> Built<Function> {
        self.check_undefined()?;
        self.check_signatures()?;
        self.seal()?;
        self.within_limit(self.module.check_budget(self.graph.committed_memory().committed))?;
        self.module.context.declarations.note_definition(self.function);
        self.note_revision();
        let is_sure = |_: &Revision| self.graph.nodes_in_any_order().all(|node| self.is_sure(node));
        let verified_in = self.checked_in.filter(is_sure);
        self.module.graphs.insert_verified(self.graph, verified_in);
        Ok(self.function)
    }

    /// Whoever last borrowed the module may have changed its limits, or replaced it. This runs before
    /// each further borrow too, which could put the first module back.
    fn note_revision(&mut self) {
        self.checked_in.take_if(|revision| *revision != self.module.context.revision());
    }

    /// Whether the verifier need not check the types of `node` again. It checks every reference to
    /// a graph anyway. A dialect's rule may answer otherwise now that the results are stated, so it
    /// is asked as the verifier would ask.
    #[inline]
    fn is_sure(&self, node: NodeRef<'_>) -> bool {
        let op = node.op();
        let is_standard = self.module.context.registry().is_standard(op) && op != Op::BUFFER;
        is_standard || op.refers_to_graph() || self.module.is_well_typed(node)
    }

    fn seal(&mut self) -> Built<()> {
        self.end_body()?;
        self.resolve_variables()?;
        self.graph.erase(self.placeholders)?;
        self.within_limit(self.module.context.limits().check_nesting(self.graph.block_depths().1))
    }

    fn check_undefined(&self) -> Built<()> {
        match self.module.graphs.get(self.function.name) {
            Some(_) => Err(self
                .error(NameError::Duplicate(self.module.context.text(self.function.name).into()))),
            None => Ok(()),
        }
    }

    #[inline]
    fn check_type(&self, ty: Type) -> Built<()> {
        self.types().check(ty).map_err(|why| self.error(why))?;
        if self.types().size(ty) > LARGEST_TYPE {
            return Err(self.error(format_args!(
                "the type has more than {LARGEST_TYPE} parts when written out"
            )));
        }
        self.within_limit(self.module.context.limits().check_nesting(self.types().depth(ty)))
    }

    #[inline]
    fn within_limit<T>(&self, outcome: Result<T, LimitError>) -> Built<T> {
        outcome.map_err(|error| self.error(error))
    }

    /// Checks that `value` is a `wanted`. The error reads "`what` takes int, but has float".
    pub fn expect(&self, what: impl fmt::Display, value: Value, wanted: Type) -> Built<()> {
        let (types, actual) = (self.types(), self.type_of(value)?);
        if types.is_subtype(actual, wanted) {
            return Ok(());
        }
        self.check_type(wanted)?;
        Err(self.error(format_args!(
            "{what} takes {}, but has {}",
            types.display(wanted),
            types.display(actual)
        )))
    }

    /// Checks the operands of what is called `name`.
    fn expect_all(&self, name: impl fmt::Display, values: &[Value], wanted: &[Type]) -> Built<()> {
        let actual =
            values.iter().map(|&value| self.type_of(value)).collect::<Built<TypeList>>()?;
        check_arguments(self.types(), &actual, wanted)
            .map_err(|why| self.error(format_args!("`{name}` {why}")))
    }
}

impl std::fmt::Debug for Builder<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Builder")
            .field("function", &self.function)
            .field("block", &self.block)
            .finish_non_exhaustive()
    }
}
