//! Reading a module. Layout means nothing: a node is a line, and a terminator closes a block.

mod buffer;
mod graph;
mod heads;
mod location;
mod name;
mod node;
mod scope;
mod surroundings;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::ParseError;
use crate::graph::{Block, Graph, InlineHint, Linkage, User, Value};
use crate::limits::Limits;
use crate::location::Chain;
use crate::module::{Module, NameError};
use crate::op_id::Op;
use crate::ops::{Registry, Schema, TypeList};
use crate::symbol::Symbol;
use crate::syntax::{Cursor, Parsed, SyntaxError, string};
use crate::types::Type;
use heads::Heads;
use name::TangledNames;
use scope::Scopes;
use surroundings::{eat_log_prefix, starts_item, title_length};

/// Reads IR text.
#[derive(Clone, Debug)]
pub struct Parser<'a> {
    registry: Arc<Registry>,
    file: &'a str,
    limits: Limits,
}

impl<'a> Parser<'a> {
    /// A parser of modules that use `registry`.
    pub fn new(registry: impl Into<Arc<Registry>>) -> Self {
        Self { registry: registry.into(), file: "<text>", limits: Limits::default() }
    }

    /// Sets the name that errors give the text.
    pub fn file(self, file: &'a str) -> Self {
        Self { file, ..self }
    }

    /// Sets how large the module may be, now and later.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Reads and verifies a module.
    pub fn parse(&self, text: &str) -> Result<Module, Box<ParseError>> {
        self.read(text)?.verify()
    }

    /// Reads a module, and leaves verifying it for later.
    pub fn read<'t>(&self, text: &'t str) -> Result<Unverified<'t>, Box<ParseError>> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let mut module = Module::new(self.registry.clone());
        module.context.set_limits(self.limits);
        module.context.text_files = vec![(0, module.context.intern(self.file))];
        let mut reader = Reader::new(module, text);
        reader.read_module().map_err(|error| {
            let format =
                self.registry.text_rules.iter().find_map(|rules| rules.explain_format(text));
            ParseError::new(self.file, text, error.range, format.unwrap_or(error.message))
        })?;
        let Reader { mut module, terminator_lines, .. } = reader;
        module.context.symbols.shrink_to_fit();
        module.context.locations.shrink_to_fit();
        Ok(Unverified { module, text, terminator_lines })
    }
}

/// A module that has been read, with what it takes to show a fault's line.
#[derive(Debug)]
pub struct Unverified<'t> {
    module: Module,
    text: &'t str,
    terminator_lines: Vec<(Block, u32)>,
}

impl Unverified<'_> {
    /// Verifies the module, once dialects have [repaired](crate::TextRules::repair) what they can.
    pub fn verify(mut self) -> Result<Module, Box<ParseError>> {
        let mut outcome = self.module.verify();
        for rules in &self.module.context.registry().clone().text_rules {
            if outcome.is_err() && rules.repair(&mut self.module) {
                outcome = self.module.verify();
            }
        }
        let Err(error) = outcome else { return Ok(self.module) };
        let line = match error.culprit {
            User::Terminator(block) => {
                self.terminator_lines.iter().find(|entry| entry.0 == block).map(|entry| entry.1)
            }
            User::Node(_) => {
                error.frames.first().and_then(|frame| Some(frame.text_line.as_ref()?.1))
            }
        };
        let file = self.module.context.text(self.module.context.text_files[0].1);
        Err(ParseError::on_line(file, self.text, line.unwrap_or(1), error.message))
    }
}

/// A node that waits for its `with`.
struct Promise<'t> {
    label: &'t str,
    offset: usize,
    graph: Symbol,
}

/// An op's name, and the types of its operands.
type OpUse<'t> = (&'t str, TypeList);

struct Reader<'t> {
    module: Module,
    text: &'t str,
    cursor: Cursor<'t>,
    line: u32,
    /// The last line that had a log's prefix.
    logged_line: Option<u32>,
    /// Whether a dialect says that this text's schemas may hide effects.
    hides_effects: bool,
    nodes: usize,
    /// What the finished graphs have committed.
    graph_bytes: usize,
    terminator_lines: Vec<(Block, u32)>,

    scopes: Scopes,
    tangled_names: TangledNames<'t>,
    chains: FxHashMap<u32, Chain>,
    last_file: (&'t str, Symbol),
    resolved: FxHashMap<OpUse<'t>, Op>,
    heads: Heads<'t>,
    /// Every name that follows a `with`, once it has mattered.
    subgraph_labels: Option<FxHashSet<&'t str>>,
    /// For the graph being read and those that it is a subgraph of, the subgraphs still to come.
    promises: Vec<FxHashMap<&'t str, Promise<'t>>>,
    subgraphs: usize,

    // The parts of the line being read.
    operands: Vec<Value>,
    operand_types: Vec<Type>,
    results: Vec<graph::Declaration>,
    result_types: Vec<Type>,
    label: Option<Box<str>>,
}

impl<'t> Reader<'t> {
    fn new(module: Module, text: &'t str) -> Self {
        let first_line = Cursor::new(text.trim_start()).rest_of_line();
        let mut rules = module.context.registry().text_rules.iter();
        Self {
            hides_effects: rules.any(|rules| rules.hides_effects(first_line)),
            module,
            text,
            cursor: Cursor::new(text),
            line: 1,
            logged_line: None,
            nodes: 0,
            graph_bytes: 0,
            terminator_lines: Vec::new(),
            scopes: Scopes::new(text.len()),
            tangled_names: TangledNames::default(),
            chains: FxHashMap::default(),
            last_file: ("", Symbol::EMPTY),
            resolved: FxHashMap::default(),
            heads: Heads::new(text.len()),
            subgraph_labels: None,
            promises: Vec::new(),
            subgraphs: 0,
            operands: Vec::new(),
            operand_types: Vec::new(),
            results: Vec::new(),
            result_types: Vec::new(),
            label: None,
        }
    }

    fn read_module(&mut self) -> Parsed<()> {
        self.skip_to_code()?;
        while !self.cursor.is_at_end() {
            if !starts_item(self.cursor)
                && let Some(length) = title_length(self.cursor, self.logged_line == Some(self.line))
            {
                self.cursor.offset += length;
                self.skip_to_code()?;
                continue;
            }
            let before = self.cursor;
            match self.cursor.word() {
                "op" => self.read_op_line()?,
                "graph" => self.read_function()?,
                "buffer" => self.read_buffer()?,
                "with" => self.read_subgraph()?,
                _ => return Err(before.expected("`graph` or `op`")),
            }
            self.end_line()?;
        }
        if self.module.graphs.is_empty() {
            return Err(self.cursor.expected("`graph`"));
        }
        self.check_promises_kept(0)
    }

    fn read_op_line(&mut self) -> Parsed<()> {
        let (start, context) = (self.cursor.offset + 1, &mut self.module.context);
        let mut schema = Schema::read(&mut self.cursor, &context.types, context.limits)?;
        if self.hides_effects && context.ops.is_taken_on_trust(&context.types, &schema) {
            schema.assume_anything();
        }
        if !self.resolved.is_empty() {
            self.resolved.clear();
            self.heads.clear();
        }
        context.ops.declare(&context.types, schema).map_err(|error| self.cursor.error(start, error))
    }

    fn read_function(&mut self) -> Parsed<()> {
        self.check_promises_kept(0)?;
        let start = self.cursor.offset - "graph".len();
        let name = if !self.cursor.eat("@") {
            String::new()
        } else if self.cursor.peek() == b'"' {
            string::read(&mut self.cursor)?
        } else {
            self.cursor.take_while(|byte| byte != b'(').trim_end().to_owned()
        };
        let symbol = self.module.context.intern(&name);
        match self.module.graphs.get(symbol) {
            None => self.read_graph(Graph::new(symbol)),
            Some(_) if name.is_empty() => Err(self
                .cursor
                .error(start, "only one graph can be without a name: write `graph @name(`")),
            Some(_) => Err(self.cursor.error(start, NameError::Duplicate(name))),
        }
    }

    /// PyTorch prints each graph's subgraphs after it, depth first, and numbers them anew in each.
    fn read_subgraph(&mut self) -> Parsed<()> {
        let start = self.cursor.offset + 1;
        let label = self.cursor.op_name()?;
        let Some((depth, promise)) = self
            .promises
            .iter_mut()
            .enumerate()
            .rev()
            .find_map(|(depth, open)| Some((depth, open.remove(label)?)))
        else {
            return Err(self
                .cursor
                .error(start, format_args!("no node above is called `{label}`")));
        };
        self.check_promises_kept(depth + 1)?;
        self.module
            .context
            .limits
            .check_nesting(depth + 1)
            .map_err(|error| self.cursor.error(start, error))?;
        self.cursor.expect("=")?;
        self.cursor.expect("graph")?;
        let mut graph = Graph::new(promise.graph);
        graph.set_linkage(Linkage::Subgraph);
        self.read_graph(graph)
    }

    fn check_promises_kept(&mut self, depth: usize) -> Parsed<()> {
        match self
            .promises
            .drain(depth..)
            .flat_map(|open| open.into_values())
            .min_by_key(|promise| promise.offset)
        {
            Some(Promise { label, offset, .. }) => Err(SyntaxError::new(
                offset..offset + label.len(),
                format_args!("expected `with {label} = graph(` after this graph"),
            )),
            None => Ok(()),
        }
    }

    fn read_graph(&mut self, mut graph: Graph) -> Parsed<()> {
        self.promises.push(FxHashMap::default());
        let body = graph.body().id();
        self.open_block(&mut graph, body)?;
        if self.cursor.eat("[") {
            self.read_graph_attribute(&mut graph)?;
            while self.cursor.list_continues("]")? {
                self.read_graph_attribute(&mut graph)?;
            }
        }
        self.cursor.expect(":")?;
        self.read_body(&mut graph)?;
        graph.shrink_to_fit();
        self.graph_bytes += graph.committed_memory().committed + size_of::<Graph>();
        self.module.graphs.insert(graph);
        self.check_budget(0)?;
        Ok(())
    }

    fn read_graph_attribute(&mut self, graph: &mut Graph) -> Parsed<()> {
        let cursor = &mut self.cursor;
        if cursor.eat("inline=") {
            graph.set_hint(
                cursor.choice(&[("always", InlineHint::Always), ("never", InlineHint::Never)])?,
            );
        } else if graph.linkage() == Linkage::Subgraph {
            return Err(cursor.expected("`inline=`"));
        } else if cursor.eat("linkage=") {
            graph.set_linkage(
                cursor.choice(&[("entry", Linkage::Entry), ("internal", Linkage::Internal)])?,
            );
        } else {
            return Err(cursor.expected("`inline=` or `linkage=`"));
        }
        Ok(())
    }

    fn check_budget(&self, more: usize) -> Parsed<()> {
        let context = &self.module.context;
        let outcome = context
            .limits
            .check_bytes(|| context.committed_memory().committed + self.graph_bytes + more);
        outcome.map_err(|error| self.cursor.error(self.cursor.offset, error))
    }

    /// Expects the end of the line, and goes on to the next one with code.
    #[inline]
    fn end_line(&mut self) -> Parsed<()> {
        if self.cursor.peek() != b'\n' {
            self.cursor.skip_blanks();
        }
        match self.cursor.peek() {
            b'\n' | b'#' => self.skip_to_code(),
            b'/' if self.cursor.peek_at(1) == b'/' => self.skip_to_code(),
            _ => Err(self.cursor.expected("the end of the line")),
        }
    }

    #[inline]
    fn skip_to_code(&mut self) -> Parsed<()> {
        loop {
            if self.cursor.eat("\n") {
                self.line += 1;
                self.cursor.skip_indent();
                if matches!(self.cursor.peek(), b'%' | b'=' | b'-' | b'a'..=b'z') {
                    return Ok(());
                }
            } else if self.cursor.eat_here("#") {
                self.read_comment_line()?;
            } else if self.cursor.eat_here("//") {
                self.cursor.offset += self.cursor.rest_of_line().len();
            } else if eat_log_prefix(&mut self.cursor) {
                self.logged_line = Some(self.line);
            } else if !self.cursor.eat_here("\u{feff}") {
                return Ok(());
            }
        }
    }
}
