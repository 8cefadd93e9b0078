//! Reading the structure of a graph: blocks, terminators, and the names of values.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Reader;
use super::scope::Lookup;
use crate::graph::{Block, Graph, Node, Value};
use crate::suggest::{did_you_mean, most_similar};
use crate::symbol::{Name, Spelling};
use crate::syntax::types::TypeReader;
use crate::syntax::{Cursor, Parsed, SyntaxError, string};
use crate::types::Type;

/// `%name : type`.
pub(super) struct Declaration {
    pub(super) name: Name,
    pub(super) bytes: Range<usize>,
    pub(super) ty: Type,
}

/// A node whose results come into scope after its blocks.
struct Pending {
    node: Node,
    results: SmallVec<[Declaration; 1]>,
    label: Option<Box<str>>,
    last_block: Option<Block>,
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
            let declaration = self.read_declaration()?;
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
        let (name, bytes) = self.read_name(true)?;
        self.cursor.expect(":")?;
        let context = &self.module.context;
        let ty = TypeReader { types: &context.types, limits: context.limits, annotations: None }
            .read(&mut self.cursor)?;
        Ok(Declaration { name, bytes, ty })
    }

    /// Reads `(%a, %b)` into `self.operands`.
    #[inline]
    pub(super) fn read_operands(&mut self, graph: &Graph) -> Parsed<()> {
        self.operands.clear();
        self.operand_types.clear();
        self.cursor.expect("(")?;
        let mut continues = !self.cursor.eat(")");
        while continues {
            let (name, bytes) = self.read_name(false)?;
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
    pub(super) fn read_name(&mut self, is_declared: bool) -> Parsed<(Name, Range<usize>)> {
        if !self.cursor.eat("%") {
            return Err(self.cursor.expected("a value such as `%x`"));
        }
        // Most names are plain, and end plainly.
        let ends = |ahead: &Cursor<'_>| match ahead.peek() {
            b',' | b')' => true,
            b' ' => is_declared && ahead.peek_at(1) == b':',
            _ => false,
        };
        let (start, mut ahead) = (self.cursor.offset, self.cursor);
        let name = match ahead.plain_number() {
            Some(number) if ends(&ahead) => Name::number(number),
            _ => {
                ahead.skip_dotted_word();
                if ahead.offset == start || !ends(&ahead) {
                    return self.read_odd_name(is_declared);
                }
                Name::word(ahead.since(start), &mut self.module.context.symbols)
            }
        };
        self.cursor = ahead;
        Ok((name, start - 1..ahead.offset))
    }

    /// PyTorch names values after modules, and those may have almost any character in their name.
    fn read_odd_name(&mut self, is_declared: bool) -> Parsed<(Name, Range<usize>)> {
        let (start, symbols) = (self.cursor.offset, &mut self.module.context.symbols);
        if self.cursor.peek() == b'"' {
            return Ok((
                Name::new(&string::read(&mut self.cursor)?, symbols),
                start - 1..self.cursor.offset,
            ));
        }
        self.cursor.take_while(|byte| {
            !(matches!(byte, b',' | b')' | b'%' | b'=' | b'#') || (is_declared && byte == b':'))
        });
        if is_declared && !self.cursor.since(start).ends_with(' ') {
            // The colon is part of the name if another, set off by blanks, follows the word.
            let mut ahead = self.cursor;
            ahead.take_while(|byte| !matches!(byte, b' ' | b',' | b'('));
            if ahead.rest().starts_with(" : ") {
                self.cursor = ahead;
            }
        }
        match self.cursor.since(start).trim_ascii_end() {
            "" => Err(self.cursor.expected("the value's name")),
            text => Ok((Name::new(text, symbols), start - 1..start + text.len())),
        }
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
