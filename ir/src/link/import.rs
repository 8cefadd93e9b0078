//! Bringing what a graph refers to from one module's tables into another's, each entry when it is
//! first needed. Types and call chains nest to any depth, so both are imported with a stack.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::attr::{Attr, Attrs};
use crate::context::Context;
use crate::graph::Remap;
use crate::location::{Chain, Link, Location, Span, SpanData};
use crate::op_id::Op;
use crate::ops::{OpTable, Schema, TypeList};
use crate::symbol::Symbol;
use crate::syntax::Cursor;
use crate::types::{Parts, Type, TypeKind};

pub(super) struct Importer<'a> {
    pub(super) from: &'a Context,
    pub(super) to: &'a mut Context,
    pub(super) symbols: Vec<Option<Symbol>>,
    types: FxHashMap<Type, Type>,
    ops: FxHashMap<Op, Op>,
    attrs: FxHashMap<Attrs, Attrs>,
    spans: Vec<Span>,
    chains: Vec<Chain>,
    /// The latest location, and what it became. Neighbouring nodes often have the same.
    last_location: (Location, Location),
    lines_before: u32,
}

impl<'a> Importer<'a> {
    /// The two have the same registry.
    pub(super) fn new(from: &'a Context, to: &'a mut Context) -> Self {
        let (types, ops, attrs) = Default::default();
        let (spans, chains) = (
            vec![Span::NONE; from.locations.span_count() + 1],
            vec![Chain::NONE; from.locations.links().len() + 1],
        );
        Self {
            from,
            symbols: vec![None; from.symbols.count()],
            types,
            ops,
            attrs,
            spans,
            chains,
            last_location: (Location::NONE, Location::NONE),
            lines_before: to.locations.last_text_line,
            to,
        }
    }

    /// The op table that has the ops of both. It changes nothing until [`begin`](Self::begin) gets
    /// it.
    pub(super) fn merged_ops(&mut self) -> Result<OpTable, String> {
        let (from, mut merged) = (&self.from.ops, self.to.ops.clone());
        let undeclared = |user: &OpTable, other: &OpTable| {
            user.undeclared_names()
                .find(|name| other.declares(name) && !user.declares(name))
                .map(str::to_owned)
        };
        if let Some(name) = undeclared(from, &merged).or_else(|| undeclared(&merged, from)) {
            return Err(format!(
                "`{name}` has an `op` line in one module, and is used without one in the other"
            ));
        }
        for line in from.lines() {
            let schema =
                Schema::read(&mut Cursor::new(line.text()), &self.to.types, self.to.limits)
                    .map_err(|error| error.message)?;
            merged
                .declare(&self.to.types, schema)
                .map_err(|error| format!("the `op` line `{}` clashes: {error}", line.text()))?;
        }
        for (op, def) in from.own_ops() {
            let same = |(_, other): &(Op, &crate::OpDef)| {
                other.schema().map(Schema::overload) == def.schema().map(Schema::overload)
            };
            let declared = def
                .schema()
                .and_then(|_| merged.overloads(def.name()).find(same))
                .map(|(op, _)| op);
            let imported =
                declared.map_or_else(|| merged.undeclared(def.name(), op.refers_to_graph()), Ok);
            self.ops.insert(op, imported.map_err(|error| error.to_string())?);
        }
        Ok(merged)
    }

    /// Takes the step that cannot be undone, after which graphs can be remapped.
    pub(super) fn begin(&mut self, ops: OpTable) {
        self.to.begin_revision();
        self.to.ops = ops;
        for &(before, file) in &self.from.text_files {
            let file = self.symbol(file);
            self.to.text_files.push((self.lines_before + before, file));
        }
        for (&file, source) in &self.from.sources {
            let file = self.symbol(file);
            self.to.sources.insert(file, source.clone());
        }
    }

    fn span(&mut self, span: Span) -> Span {
        if let Some(known) = span
            .record()
            .and_then(|record| self.spans.get(record))
            .filter(|&&known| known != Span::NONE)
        {
            return *known;
        }
        let data = self.from.locations.span(span);
        let [file, trace_scope] =
            [data.file, data.trace_scope].map(|symbol| symbol.map(|symbol| self.symbol(symbol)));
        let text_line = if data.text_line == 0 { 0 } else { data.text_line + self.lines_before };
        let imported =
            self.to.locations.add_span(SpanData { file, trace_scope, text_line, ..data });
        if let Some(known) = span.record().and_then(|record| self.spans.get_mut(record)) {
            *known = imported;
        }
        imported
    }

    fn import_chain(&mut self, chain: Chain) {
        let (links, mut pending) = (self.from.locations.links(), vec![chain]);
        while let Some((chain, link)) =
            pending.last().and_then(|&chain| Some((chain, links.get(chain)?)))
        {
            if let Some(part) = link.parts().into_iter().find(|&part| self.is_new(part)) {
                pending.push(part);
                continue;
            }
            let link = match link {
                Link::Call { callee, call } => {
                    Link::Call { callee: self.symbol(callee), call: self.location(call) }
                }
                Link::Join { inner, outer } => Link::Join {
                    inner: self.chains[inner.index()],
                    outer: self.chains[outer.index()],
                },
            };
            self.chains[chain.index()] = self.to.locations.links_mut().add(link);
            pending.pop();
        }
    }

    fn is_new(&self, chain: Chain) -> bool {
        chain != Chain::NONE && self.chains.get(chain.index()) == Some(&Chain::NONE)
    }

    fn import_type(&mut self, ty: Type) -> Type {
        let mut pending = Vec::new();
        loop {
            let next = pending.last().copied().unwrap_or(ty);
            if let Some(known) = self.known_type(next) {
                match pending.pop() {
                    Some(_) => continue,
                    None => return known,
                }
            }
            let parts = self.from.types.parts(next);
            match parts.args.iter().map(|&arg| self.known_type(arg)).collect::<Option<TypeList>>() {
                Some(args) => drop(
                    self.types.insert(next, self.to.types.intern(Parts { args: &args, ..parts })),
                ),
                None => pending.extend(parts.args),
            }
        }
    }

    fn import_attrs(&mut self, op: Op, attrs: Attrs) -> Attrs {
        if let Some(buffer) = (op == Op::BUFFER).then(|| self.from.buffer_of(attrs)).flatten() {
            return self.to.adopt_buffer(buffer.clone());
        } else if let Some(&known) = self.attrs.get(&attrs) {
            return known;
        }
        let original = self.from.attrs(attrs);
        let mut list = Cow::Borrowed(original);
        for (index, (_, attr)) in original.iter().enumerate() {
            if let Attr::Graph(name) = *attr {
                list.to_mut()[index].1 = Attr::Graph(self.symbol(name));
            }
        }
        let imported = self.to.attrs.intern(&list);
        self.attrs.insert(attrs, imported);
        imported
    }

    fn import_location(&mut self, Location { span, chain }: Location) -> Location {
        if self.is_new(chain) {
            self.import_chain(chain);
        }
        Location {
            span: self.span(span),
            chain: self.chains.get(chain.index()).copied().unwrap_or_default(),
        }
    }

    fn known_type(&self, ty: Type) -> Option<Type> {
        if ty.kind() == TypeKind::Singleton { Some(ty) } else { self.types.get(&ty).copied() }
    }
}

impl Remap for Importer<'_> {
    fn symbol(&mut self, symbol: Symbol) -> Symbol {
        let known = self.symbols.get_mut(symbol.index());
        known.map_or(Symbol::EMPTY, |known| {
            *known.get_or_insert_with(|| self.to.intern(self.from.text(symbol)))
        })
    }

    #[inline]
    fn ty(&mut self, ty: Type) -> Type {
        if ty.kind() == TypeKind::Singleton { ty } else { self.import_type(ty) }
    }

    #[inline]
    fn op(&mut self, op: Op) -> Op {
        if self.from.ops.is_shared(op) { op } else { self.ops.get(&op).copied().unwrap_or(op) }
    }

    #[inline]
    fn attrs(&mut self, op: Op, attrs: Attrs) -> Attrs {
        if attrs == Attrs::NONE { attrs } else { self.import_attrs(op, attrs) }
    }

    #[inline]
    fn location(&mut self, location: Location) -> Location {
        if location != self.last_location.0 {
            self.last_location = (location, self.import_location(location));
        }
        self.last_location.1
    }
}
