//! Reading the structure of a graph: blocks, terminators, and the names of values.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Reader;
use super::scope::Lookup;
use crate::graph::{Block, Graph, LoopLayout, Node, Value};
use crate::suggest::{did_you_mean, most_similar};
use crate::symbol::{Name, Spelling};
use crate::syntax::types::TypeReader;
use crate::syntax::{Parsed, SyntaxError};
use crate::types::Type;

/// `%name : type`.
pub(super) struct Declaration {
    pub(super) name: Name,
    pub(super) bytes: Range<usize>,
    pub(super) ty: Type,
    /// Otherwise `ty` is a dialect's type for values that state none.
    pub(super) is_stated: bool,
}

/// A node whose results come into scope after its blocks.
struct Pending {
    node: Node,
    results: SmallVec<[Declaration; 1]>,
    label: Option<Box<str>>,
    last_block: Option<Block>,
}

/// The type that a loop passes for the next parameter of `block`, if that is a loop's block.
fn loop_param_type(graph: &Graph, block: Block) -> Option<Type> {
    let block = graph.block(block).ok()?;
    let looping = block.owning_loop()?.node();
    match LoopLayout::carried_by_param(block.params().len()) {
        None => Some(Type::INT),
        Some(carried) => Some(looping.operand(LoopLayout::operand_of(carried))?.ty()),
    }
}

impl Reader<'_> {
    /// Reads from the end of the header's line to the end of the `return`.
    pub(super) fn read_body(&mut self, graph: &mut Graph) -> Parsed<()> {
        let mut block = graph.body().id();
        let mut outer: Vec<(Block, Pending)> = Vec::new();
        let mut labels: FxHashMap<Box<str>, Node> = FxHashMap::default();
        let mut pending: Option<Pending> = None;
        self.end_line()?;
        loop {
            let start = self.cursor.offset;
            if let Some(mut owner) = pending.take() {
                if self.cursor.peek() == b'b' && self.cursor.eat_here("block") {
                    self.cursor.take_while(|byte| byte.is_ascii_digit());
                    self.module
                        .context
                        .limits
                        .check_nesting(outer.len() + 1)
                        .map_err(|error| self.cursor.error(start, error))?;
                    let inner = graph.add_block_after(owner.node, owner.last_block);
                    owner.last_block = Some(inner);
                    labels.extend(owner.label.take().map(|label| (label, owner.node)));
                    outer.push((std::mem::replace(&mut block, inner), owner));
                    self.open_block(graph, inner)?;
                    self.cursor.expect(":")?;
                    self.end_line()?;
                    continue;
                }
                self.define_results(graph, owner.node, &owner.results)?;
            }
            if matches!(self.cursor.peek(), b'%' | b'=') {
                let node = self.read_node(graph, block)?;
                self.end_line()?;
                if self.cursor.peek() == b'b' {
                    pending = Some(Pending {
                        node,
                        results: self.results.drain(..).collect(),
                        label: self.label.take(),
                        last_block: None,
                    });
                } else {
                    let results = std::mem::take(&mut self.results);
                    self.define_results(graph, node, &results)?;
                    self.results = results;
                }
                continue;
            }
            self.read_terminator(graph, block, &labels)?;
            let Some((parent, owner)) = outer.pop() else { return Ok(()) };
            (block, pending) = (parent, Some(owner));
            self.end_line()?;
        }
    }

    /// Reads the parameters of `block`, which may take several lines, and opens its scope.
    pub(super) fn open_block(&mut self, graph: &mut Graph, block: Block) -> Parsed<()> {
        self.scopes.open();
        self.cursor.expect("(")?;
        self.skip_to_code()?;
        let mut continues = !self.cursor.eat(")");
        while continues {
            self.skip_to_code()?;
            let mut declaration = self.read_declaration()?;
            if !declaration.is_stated {
                declaration.ty = loop_param_type(graph, block).unwrap_or(declaration.ty);
            }
            let param = graph
                .add_param(block, declaration.ty)
                .map_err(|error| self.cursor.error(declaration.bytes.start, error))?;
            self.define(graph, &declaration, param)?;
            self.skip_to_code()?;
            continues = self.cursor.list_continues(")")?;
        }
        Ok(())
    }

    fn read_terminator(
        &mut self,
        graph: &mut Graph,
        block: Block,
        labels: &FxHashMap<Box<str>, Node>,
    ) -> Parsed<()> {
        let (start, is_body) = (self.cursor.offset, block == graph.body().id());
        let mut scope = None;
        if !is_body && self.cursor.eat_here("exit") {
            let label = self.cursor.word();
            scope = Some(*labels.get(label).ok_or_else(|| {
                self.cursor.error(start, format_args!("no scope has the label `{label}`"))
            })?);
        } else if !self.cursor.eat_here(if is_body { "return" } else { "->" }) {
            return Err(self.cursor.expected(if is_body {
                "a node or `return`"
            } else {
                "a node, `->` or `exit`"
            }));
        }
        self.read_operands(graph)?;
        self.scopes.close();
        self.terminator_lines.push((block, self.line));
        (graph.set_operands(block, &self.operands).and_then(|()| graph.set_exit(block, scope)))
            .map_err(|error| self.cursor.error(start, error))
    }

    #[inline(always)]
    pub(super) fn read_declaration(&mut self) -> Parsed<Declaration> {
        let (mut name, mut bytes) = self.read_name(true)?;
        if !self.cursor.eat(":") {
            let Some(tangled) = self.declare_tangled_name(bytes.start) else {
                let ty = self.missing_type(&self.text[bytes.clone()])?;
                return Ok(Declaration { name, bytes, ty, is_stated: false });
            };
            (name, bytes) = tangled;
            self.cursor.expect(":")?;
        }
        let context = &self.module.context;
        let ty = TypeReader { types: &context.types, limits: context.limits, annotations: None }
            .read(&mut self.cursor)?;
        Ok(Declaration { name, bytes, ty, is_stated: true })
    }

    #[cold]
    fn missing_type(&self, name: &str) -> Parsed<Type> {
        let context = &self.module.context;
        let mut rules = context.registry().text_rules.iter();
        // In `%x int`, it is the colon that is missing.
        let has_ended = matches!(self.cursor.peek(), b',' | b')' | b'=') && !name.contains(' ');
        let ty = rules.find_map(|rules| rules.missing_type(&context.types));
        ty.filter(|_| has_ended).ok_or_else(|| self.cursor.expected("`:`"))
    }

    /// Reads `(%a, %b)` into `self.operands`.
    #[inline]
    pub(super) fn read_operands(&mut self, graph: &Graph) -> Parsed<()> {
        self.operands.clear();
        self.operand_types.clear();
        self.cursor.expect("(")?;
        let mut continues = !self.cursor.eat(")");
        while continues {
            let tangled =
                if self.tangled_names.is_empty() { None } else { self.read_tangled_operand() };
            let (name, bytes) = match tangled {
                Some(tangled) => tangled,
                None => self.read_name(false)?,
            };
            match self.scopes.lookup(name) {
                Lookup::Found(value, ty) => {
                    self.operands.push(value);
                    self.operand_types.push(ty);
                }
                lookup => return Err(self.not_in_scope(graph, bytes, &lookup)),
            }
            continues = self.cursor.list_continues(")")?;
        }
        Ok(())
    }

    #[inline(always)]
    fn define_results(
        &mut self,
        graph: &mut Graph,
        node: Node,
        results: &[Declaration],
    ) -> Parsed<()> {
        for (index, declaration) in results.iter().enumerate() {
            let result = match index {
                0 => Some(graph.first_result(node)),
                _ => graph.node(node).ok().and_then(|node| Some(node.result(index)?.id())),
            };
            if let Some(result) = result {
                self.define(graph, declaration, result)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn define(&mut self, graph: &mut Graph, declaration: &Declaration, value: Value) -> Parsed<()> {
        let bytes = declaration.bytes.clone();
        if !self.scopes.define(declaration.name, value, declaration.ty) {
            return Err(SyntaxError::new(
                bytes.clone(),
                format_args!("`{}` is already defined", &self.text[bytes]),
            ));
        }
        graph.set_name(value, declaration.name).map_err(|error| SyntaxError::new(bytes, error))
    }

    #[cold]
    fn not_in_scope(
        &self,
        graph: &Graph,
        bytes: Range<usize>,
        lookup: &Lookup,
    ) -> Box<SyntaxError> {
        let name = &self.text[bytes.clone()];
        if let Lookup::OutOfScope = lookup {
            return SyntaxError::new(
                bytes,
                format_args!("`{name}` is defined in a block that has ended"),
            );
        }
        let word = |name: Name| {
            if let Spelling::Word(symbol) = name.spelling() {
                Some(self.module.context.text(symbol))
            } else {
                None
            }
        };
        let similar = most_similar(&name[1..], graph.names().filter_map(word))
            .map(|similar| format!("%{similar}"));
        SyntaxError::new(
            bytes,
            format_args!("`{name}` is not defined{}", did_you_mean(similar.as_deref())),
        )
    }
}
