//! The tables that a module's graphs share. Graphs hold only ids into them.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::attr::{Attr, AttrTable, Attrs, NamedAttr, find_attr};
use crate::buffer_table::BufferTable;
use crate::declarations::Declarations;
use crate::graph::{Copier, NodeRef, ValueRef};
use crate::limits::{LimitError, Limits};
use crate::location::{Chain, Frame, Location, Locations, Place, Span, SpanData};
use crate::memory::Memory;
use crate::op_id::Op;
use crate::ops::{Application, OpDef, OpTable, Registry, Resolution, TypeList, is_dynamic};
use crate::source::SourceText;
use crate::stamp::Revision;
use crate::symbol::{Name, Symbol, Symbols};
use crate::syntax::literal;
use crate::types::{Type, Types};

/// A module's types, ops, attributes, names and locations. All of them only grow, and what passes
/// add to takes `&self`, so graphs can be optimised in parallel.
pub struct Context {
    revision: Revision,
    pub(crate) declarations: Declarations,
    pub(crate) ops: OpTable,
    pub(crate) types: Arc<Types>,
    pub(crate) symbols: Symbols,
    pub(crate) attrs: Arc<AttrTable>,
    pub(crate) buffers: BufferTable,
    pub(crate) locations: Locations,
    pub(crate) sources: FxHashMap<Symbol, Arc<SourceText>>,
    pub(crate) limits: Limits,
    /// The IR files that the module was read from. Lines count on through them, and each file has
    /// the number of the line before its first.
    pub(crate) text_files: Vec<(u32, Symbol)>,
}

/// The graph that a call runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Callee {
    /// Its name. The module need not have it.
    pub name: Symbol,
    /// How many of the call's operands come before its arguments.
    pub first_arg: usize,
}

impl Context {
    pub(crate) fn new(registry: Arc<Registry>, limits: Limits) -> Self {
        Self {
            revision: Revision::fresh(),
            declarations: Declarations::default(),
            types: Arc::new(Types::on_top_of(registry.types.clone())),
            ops: OpTable::new(registry),
            symbols: Symbols::default(),
            attrs: Arc::default(),
            locations: Locations::default(),
            sources: FxHashMap::default(),
            limits,
            text_files: Vec::new(),
            buffers: BufferTable::default(),
        }
    }

    /// A copy that shares the types and attributes.
    pub(crate) fn snapshot(&self) -> Self {
        Self {
            revision: Revision::fresh(),
            declarations: self.declarations.clone(),
            ops: self.ops.clone(),
            types: self.types.clone(),
            symbols: self.symbols.clone(),
            attrs: self.attrs.clone(),
            buffers: self.buffers.clone(),
            locations: self.locations.clone(),
            sources: self.sources.clone(),
            limits: self.limits,
            text_files: self.text_files.clone(),
        }
    }

    #[inline]
    pub(crate) fn revision(&self) -> Revision {
        self.revision
    }

    /// Voids every stamp, before a change that could make a valid graph invalid.
    pub(crate) fn begin_revision(&mut self) {
        self.revision = Revision::fresh();
    }

    /// The registry that the module was made with.
    pub fn registry(&self) -> &Arc<Registry> {
        &self.ops.registry
    }

    /// The types.
    #[inline]
    pub fn types(&self) -> &Types {
        &self.types
    }

    /// How large the module may be.
    #[inline]
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// Sets how large the module may be.
    pub fn set_limits(&mut self, limits: Limits) {
        if limits != self.limits {
            self.begin_revision();
            self.limits = limits;
        }
    }

    /// The definition of `op`.
    ///
    /// # Panics
    ///
    /// If `op` is another module's. The verifier reports such nodes.
    #[inline]
    pub fn op(&self, op: Op) -> &OpDef {
        self.ops.get(op).expect("the op belongs to this module")
    }

    /// The most specific overload of `name` that takes `operands`.
    pub fn resolve(&self, name: &str, operands: &[Type]) -> Option<Op> {
        if let Resolution::Found(op) = self.ops.resolve(&self.types, name, operands) {
            Some(op)
        } else {
            None
        }
    }

    /// Fails, with a message, if nothing defines, declares or uses an op called `name`.
    pub fn check_op_name(&self, name: &str) -> Result<(), String> {
        self.ops.check_name(name)
    }

    /// Interns `text`.
    pub fn intern(&mut self, text: &str) -> Symbol {
        self.symbols.intern(text)
    }

    /// The symbol of `text`, if it has been interned.
    pub fn find_symbol(&self, text: &str) -> Option<Symbol> {
        self.symbols.find(text)
    }

    /// The text of `symbol`.
    #[inline]
    pub fn text(&self, symbol: Symbol) -> &str {
        self.symbols.text(symbol)
    }

    /// A name for values.
    pub fn name(&mut self, text: &str) -> Name {
        Name::new(text, &mut self.symbols)
    }

    /// Interns a list of attributes, unless one nests deeper than [`Attr::MAX_DEPTH`].
    pub fn intern_attrs(&self, attrs: &[NamedAttr]) -> Result<Attrs, LimitError> {
        if !attrs.iter().all(|(_, attr)| attr.nests_within(Attr::MAX_DEPTH)) {
            return Err(LimitError::Nesting(Attr::MAX_DEPTH));
        }
        Ok(self.attrs.intern(attrs))
    }

    /// The attributes of a constant node with this value.
    pub fn constant_attrs(&self, value: Attr) -> Result<Attrs, LimitError> {
        if value == Attr::None {
            Ok(Attrs::NONE)
        } else {
            self.intern_attrs(&[("value".into(), value)])
        }
    }

    /// The attributes that `attrs` stands for.
    #[inline]
    pub fn attrs(&self, attrs: Attrs) -> &[NamedAttr] {
        self.attrs.get(attrs)
    }

    /// The attribute of `node` that is called `name`.
    #[inline]
    pub fn attr(&self, node: NodeRef<'_>, name: &str) -> Option<&Attr> {
        find_attr(self.attrs(node.attrs()), name)
    }

    /// `attr` as IR text spells it.
    pub fn display_attr(&self, attr: &Attr) -> String {
        let mut text = String::new();
        literal::write(&mut text, attr, &self.symbols);
        text
    }

    /// What `value` is, if a constant node gives it.
    #[inline]
    pub fn constant(&self, value: ValueRef<'_>) -> Option<&Attr> {
        let node = value.node().filter(|node| node.op() == Op::CONSTANT)?;
        Some(self.attr(node, "value").unwrap_or(&Attr::None))
    }

    /// The graph that an attribute of `node` names, as a function constant's does.
    #[inline]
    pub fn named_graph(&self, node: NodeRef<'_>) -> Option<Symbol> {
        self.attrs(node.attrs())
            .iter()
            .find_map(|(_, attr)| if let Attr::Graph(name) = attr { Some(*name) } else { None })
    }

    /// Whether `node` is a call, of a known graph or not.
    #[inline]
    pub fn is_call(&self, node: NodeRef<'_>) -> bool {
        node.op().refers_to_graph()
            && (node.op() == Op::CALL || self.op(node.op()).callee_rule().is_some())
    }

    /// What `node` calls, if it is a call and that can be told without running it.
    #[inline]
    pub fn callee(&self, node: NodeRef<'_>) -> Option<Callee> {
        if node.op() == Op::CALL
            && (node.attrs() == Attrs::NONE || !is_dynamic(self.attrs(node.attrs())))
        {
            let function = node.operand(0)?.node().filter(|node| node.op() == Op::FUNCTION)?;
            return Some(Callee { name: self.named_graph(function)?, first_arg: 1 });
        }
        Some(Callee { name: self.find_symbol(&self.dialect_callee(node)?)?, first_arg: 0 })
    }

    /// The graph that `node` names or calls.
    pub fn referenced_graph(&self, node: NodeRef<'_>) -> Option<Symbol> {
        self.named_graph(node).or_else(|| Some(self.callee(node)?.name))
    }

    /// What a call of a dialect's own calls, whether or not the module has heard of it.
    pub(crate) fn dialect_callee(&self, node: NodeRef<'_>) -> Option<String> {
        let rule =
            self.op(node.op()).callee_rule().filter(|_| !is_dynamic(self.attrs(node.attrs())))?;
        self.with_application(node, rule)
    }

    /// Gives `visit` what typing can see of `node`.
    #[inline]
    pub fn with_application<T>(
        &self,
        node: NodeRef<'_>,
        visit: impl FnOnce(&Application<'_>) -> T,
    ) -> T {
        let operands: TypeList = node.operands().map(ValueRef::ty).collect();
        let declared: TypeList = node.results().map(ValueRef::ty).collect();
        visit(&Application {
            types: &self.types,
            operands: &operands,
            attrs: self.attrs(node.attrs()),
            declared: Some(&declared),
        })
    }

    /// The types that the op of `node` gives by its own rule, which may be narrower than declared.
    pub fn inferred_results(&self, node: NodeRef<'_>) -> Result<TypeList, String> {
        self.with_application(node, |application| self.op(node.op()).result_types(application))
    }

    /// Records a place in a source file. A `length` of 0 means that it is not known.
    #[inline]
    pub fn span(&mut self, file: Symbol, line: u32, column: u32, length: u32) -> Span {
        self.locations.add_span(SpanData {
            file: Some(file),
            line,
            column,
            length,
            ..SpanData::default()
        })
    }

    /// Keeps the text of a source file, so that errors can show its lines. If another text has the
    /// name, this one is called `name (2)`, or the like, and what was built earlier keeps its own.
    pub fn add_source(&mut self, name: &str, text: &str) -> Symbol {
        let (mut file, source) = (self.intern(name), SourceText::new(text));
        let mut number = self.sources.len();
        while self.sources.get(&file).is_some_and(|other| *other != source) {
            number += 1;
            file = self.intern(&format!("{name} ({number})"));
        }
        self.sources.insert(file, source);
        file
    }

    /// Records a range of the bytes of a file that [`add_source`](Self::add_source) gave.
    pub fn source_span(&mut self, file: Symbol, bytes: std::ops::Range<usize>) -> Span {
        let place = self.sources.get(&file).map(|source| source.locate(bytes));
        place.map_or(Span::NONE, |(line, column, length)| self.span(file, line, column, length))
    }

    /// The frames of `location` in the graph called `graph`, innermost first.
    pub fn frames(&self, graph: Symbol, location: Location) -> Vec<Frame> {
        let (mut frames, mut span) = (Vec::new(), location.span);
        for (callee, call) in self.locations.links().calls(location.chain) {
            frames.push(self.frame(callee, std::mem::replace(&mut span, call)));
        }
        frames.push(self.frame(graph, span));
        frames
    }

    /// Whether a node with this chain came from inside `function`.
    pub fn was_inlined_from(&self, chain: Chain, function: Symbol) -> bool {
        chain != Chain::NONE
            && self.locations.links().calls(chain).any(|(callee, _)| callee == function)
    }

    /// The IR file that has this one of the module's lines, and the line in it.
    pub(crate) fn text_place(&self, line: u32) -> Option<(Symbol, u32)> {
        let (before, file) = self.text_files
            [self.text_files.partition_point(|&(before, _)| before < line).checked_sub(1)?];
        Some((file, line - before))
    }

    fn frame(&self, function: Symbol, span: Span) -> Frame {
        let SpanData { file, line, column, length, text_line, .. } = self.locations.span(span);
        Frame {
            function: self.text(function).into(),
            source_line: file.and_then(|file| self.sources.get(&file)?.line(line)),
            place: file.map(|file| Place { file: self.text(file).into(), line, column, length }),
            text_line: self
                .text_place(text_line)
                .map(|(file, line)| (self.text(file).into(), line)),
        }
    }

    /// A copier that records call chains in this context.
    pub fn copier(&self) -> Copier<'_> {
        Copier::new(&self.locations)
    }

    /// What the tables have allocated. The registry and the buffers are shared, and not counted.
    pub fn committed_memory(&self) -> Memory {
        Memory::exactly(size_of::<(Types, [usize; 2])>() + size_of::<(AttrTable, [usize; 2])>())
            + self.ops.committed_memory()
            + self.declarations.committed_memory()
            + self.types.committed_memory()
            + self.symbols.committed_memory()
            + self.attrs.committed_memory()
            + self.locations.committed_memory()
            + self.sources.values().map(|source| source.committed_memory()).sum()
            + Memory::of_map(&self.sources)
            + self.buffers.committed_memory()
            + Memory::of_vec(&self.text_files)
    }
}

/// The copy has types and attributes of its own.
impl Clone for Context {
    fn clone(&self) -> Self {
        Self {
            types: Arc::new(Types::clone(&self.types)),
            attrs: Arc::new(AttrTable::clone(&self.attrs)),
            ..self.snapshot()
        }
    }
}

impl std::fmt::Debug for Context {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Context").field("limits", &self.limits).finish_non_exhaustive()
    }
}
