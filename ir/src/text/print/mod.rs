//! Writing a module, in pieces, so that printing needs little memory beside the graph.

mod location;
mod names;

use std::fmt::{self, Write as _};
use std::io;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{NO_OVERLOAD, PYTHON_ATTR, PYTHON_OP};
use crate::attr::Attr;
use crate::buffer::Buffer;
use crate::context::Context;
use crate::eval::Datum;
use crate::graph::{BlockRef, Graph, InlineHint, Linkage, Node, NodeRef, Step, ValueRef};
use crate::module::Module;
use crate::op_id::Op;
use crate::ops::{OpDef, Resolution, TypeList};
use crate::symbol::Symbol;
use crate::syntax::{literal, string};
use crate::types::Type;
use location::LocationWriter;
use names::Names;

/// Indentation stops growing here, so that the text stays linear at any depth.
const INDENT: &str = match str::from_utf8(&[b' '; 130]) {
    Ok(spaces) => spaces,
    Err(_) => unreachable!(),
};

/// How much text is gathered before it is handed on.
const PIECE: usize = 1 << 16;

impl Module {
    /// Writes the module as text. `writer` needs no buffer of its own.
    pub fn write_text(&self, mut writer: impl io::Write) -> io::Result<()> {
        Printer::new(self).print(|piece| writer.write_all(piece.as_bytes()))
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Printer::new(self).print(|piece| f.write_str(piece))
    }
}

struct Printer<'m> {
    module: &'m Module,
    context: &'m Context,
    out: String,
    locations: LocationWriter<'m>,
    types: FxHashMap<Type, String>,
    /// Whether operands of these types would choose this op again.
    resolves: FxHashMap<(Op, TypeList), bool>,
    /// The same for each op, where the operands have just the types of its parameters.
    resolves_exactly: Vec<Option<bool>>,
    /// Of the graph being printed: its scopes' labels, and its subgraphs with their nodes' op.
    scopes: FxHashMap<Node, usize>,
    subgraphs: IndexMap<Symbol, &'m str, FxBuildHasher>,
}

impl<'m> Printer<'m> {
    fn new(module: &'m Module) -> Self {
        let (context, (out, types, resolves, scopes, subgraphs)) =
            (&module.context, Default::default());
        Self {
            module,
            context,
            out,
            locations: LocationWriter::new(context),
            types,
            resolves,
            resolves_exactly: Vec::new(),
            scopes,
            subgraphs,
        }
    }

    fn print<E>(mut self, mut emit: impl FnMut(&str) -> Result<(), E>) -> Result<(), E> {
        for schema in self.context.ops.lines() {
            self.out.extend(["op ", schema.text(), "\n"]);
        }
        for (&number, registration) in &self.context.buffers.by_number {
            self.write_buffer(number, &registration.buffers()[0], &mut emit)?;
        }
        let mut separator = if self.out.is_empty() { "" } else { "\n" };
        for function in
            self.module.graphs.iter().filter(|graph| graph.linkage() != Linkage::Subgraph)
        {
            let mut header = format!("{}graph", std::mem::replace(&mut separator, "\n"));
            if function.name() != Symbol::EMPTY {
                header.push_str(" @");
                string::write_name(&mut header, self.context.text(function.name()), &['(']);
            }
            let mut pending = vec![(header, function)];
            while let Some((header, graph)) = pending.pop() {
                self.out.push_str(&header);
                self.write_graph(graph, &mut emit)?;
                for (index, (name, op)) in self.subgraphs.drain(..).enumerate().rev() {
                    pending.extend(
                        self.module
                            .graphs
                            .get(name)
                            .map(|graph| (format!("with {op}_{index} = graph"), graph)),
                    );
                }
            }
        }
        emit(&self.out)
    }

    fn write_buffer<E>(
        &mut self,
        number: i64,
        buffer: &Buffer,
        emit: &mut impl FnMut(&str) -> Result<(), E>,
    ) -> Result<(), E> {
        let _ = write!(self.out, "buffer {number} : {:?} = ", buffer.element_type());
        if let Some(elements) = buffer.elements() {
            self.out.push('[');
            for (index, (bits, scalar)) in elements.iter().filter_map(Datum::to_bits).enumerate() {
                self.out.push_str(if index > 0 { ", " } else { "" });
                literal::write(
                    &mut self.out,
                    &Attr::from_bits(bits, scalar),
                    &self.context.symbols,
                );
                self.hand_on(emit)?;
            }
            self.out.push(']');
        }
        if let Some(text) = buffer.as_str() {
            string::write(&mut self.out, text);
        }
        self.out.push('\n');
        Ok(())
    }

    #[inline]
    fn hand_on<E>(&mut self, emit: &mut impl FnMut(&str) -> Result<(), E>) -> Result<(), E> {
        if self.out.len() >= PIECE {
            emit(&self.out)?;
            self.out.clear();
        }
        Ok(())
    }

    fn write_graph<E>(
        &mut self,
        graph: &Graph,
        emit: &mut impl FnMut(&str) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut names = Names::new(graph, &self.context.symbols);
        // The index of each open block among those of its node.
        let (mut indices, mut next_index) = (Vec::new(), 0);
        let indent = |columns: usize| &INDENT[..columns.min(INDENT.len())];
        self.scopes.clear();
        for step in graph.body().walk() {
            let depth = indices.len();
            match step {
                Step::Node(node) => {
                    self.write_node(&mut names, node, indent(4 * depth - 2));
                    next_index = 0;
                }
                Step::Enter(block) => {
                    self.write_header(&mut names, block, indent(4 * depth), next_index);
                    indices.push(next_index);
                }
                Step::Leave(block) => {
                    self.write_terminator(&names, block, indent(4 * depth - 2));
                    next_index = indices.pop().map_or(0, |index| index + 1);
                }
                Step::Close(_) => {}
            }
            self.hand_on(emit)?;
        }
        Ok(())
    }

    fn write_header(
        &mut self,
        names: &mut Names<'_>,
        block: BlockRef<'_>,
        indent: &str,
        index: u32,
    ) {
        let is_body = block.owner().is_none();
        if !is_body {
            self.out.push_str(indent);
            self.out.push_str("block");
            write_number(&mut self.out, index);
        }
        self.out.push('(');
        self.write_declarations(names, block.params(), if is_body { ",\n      " } else { ", " });
        self.out.push(')');
        if is_body {
            self.write_graph_attributes(block.graph());
        }
        self.out.push_str(":\n");
    }

    fn write_graph_attributes(&mut self, graph: &Graph) {
        let hint = match graph.hint() {
            InlineHint::Always => Some("inline=always"),
            InlineHint::Never => Some("inline=never"),
            _ => None,
        };
        let linkage = (graph.linkage() == Linkage::Internal).then_some("linkage=internal");
        let attributes: Vec<&str> = hint.into_iter().chain(linkage).collect();
        if !attributes.is_empty() {
            self.out.extend([" [", &attributes.join(", "), "]"]);
        }
    }

    fn write_terminator(&mut self, names: &Names<'_>, block: BlockRef<'_>, indent: &str) {
        self.out.push_str(indent);
        match block.exit() {
            Some(scope) => drop(write!(self.out, "exit s{} ", self.scope_label(scope))),
            None => self.out.push_str(if block.owner().is_some() { "-> " } else { "return " }),
        }
        self.write_operands(names, block.yields());
        self.out.push('\n');
    }

    fn scope_label(&self, scope: NodeRef<'_>) -> usize {
        self.scopes.get(&scope.id()).copied().unwrap_or(0)
    }

    #[inline]
    fn write_node(&mut self, names: &mut Names<'_>, node: NodeRef<'_>, indent: &str) {
        self.locations.define(&mut self.out, indent, node.location().chain);
        self.out.push_str(indent);
        self.write_declarations(names, node.results(), ", ");
        self.out.push_str(" = ");
        self.write_op(node);
        self.write_operands(names, node.operands());
        self.locations.write(&mut self.out, node.location());
        self.out.push('\n');
    }

    #[inline]
    fn write_op(&mut self, node: NodeRef<'_>) {
        let context = self.context;
        let (def, attrs) = (context.op(node.op()), context.attrs(node.attrs()));
        if let [(key, Attr::Opaque(call))] = attrs
            && (def.name(), &**key) == (PYTHON_OP, PYTHON_ATTR)
        {
            return self.out.extend(["^", call]);
        }
        self.out.push_str(def.name());
        let subgraph = context.named_graph(node).filter(|_| !def.is_declared());
        if let Some(subgraph) = subgraph {
            let index = self.subgraphs.insert_full(subgraph, def.name()).0;
            let _ = write!(self.out, "_{index}");
        }
        let mut separator = '[';
        let mut start_attr = |out: &mut String, name: &str| {
            out.extend([
                if std::mem::replace(&mut separator, ',') == '[' { "[" } else { ", " },
                name,
                "=",
            ]);
        };
        if node.op() == Op::SCOPE {
            self.scopes.insert(node.id(), self.scopes.len() + 1);
            start_attr(&mut self.out, "label");
            let _ = write!(self.out, "s{}", self.scopes.len());
        } else if subgraph.is_none() && !self.is_chosen_by_operands(def, node) {
            start_attr(&mut self.out, "overload");
            string::write(
                &mut self.out,
                def.schema().map_or(NO_OVERLOAD, |schema| schema.overload()),
            );
        }
        for (name, attr) in
            attrs.iter().filter(|(_, attr)| subgraph.is_none() || !matches!(attr, Attr::Graph(_)))
        {
            start_attr(&mut self.out, name);
            match node.result(0).filter(|_| node.op() == Op::CONSTANT && name == "value") {
                Some(result) => literal::write_constant(
                    &mut self.out,
                    attr,
                    result.ty(),
                    &context.types,
                    &context.symbols,
                ),
                None => literal::write(&mut self.out, attr, &context.symbols),
            }
        }
        if separator != '[' {
            self.out.push(']');
        }
    }

    /// Whether the parser, given the op's name and the operands, would choose the op again.
    #[inline]
    fn is_chosen_by_operands(&mut self, def: &OpDef, node: NodeRef<'_>) -> bool {
        if def.is_declared() && def.schema().is_none() {
            return true;
        }
        let (Context { ops, types, .. }, op) = (self.context, node.op());
        let operands = || node.operands().map(ValueRef::ty);
        let chooses = |operands: &TypeList| {
            ops.resolve(types, def.name(), operands)
                == if def.is_declared() { Resolution::Found(op) } else { Resolution::Undeclared }
        };
        if def.schema().is_some_and(|schema| schema.takes_exactly(operands())) {
            self.resolves_exactly.resize(self.resolves_exactly.len().max(op.index() + 1), None);
            return *self.resolves_exactly[op.index()]
                .get_or_insert_with(|| chooses(&operands().collect()));
        }
        *self
            .resolves
            .entry((op, operands().collect()))
            .or_insert_with_key(|(_, operands)| chooses(operands))
    }

    #[inline]
    fn write_declarations<'g>(
        &mut self,
        names: &mut Names<'_>,
        values: impl Iterator<Item = ValueRef<'g>>,
        separator: &str,
    ) {
        for (index, value) in values.enumerate() {
            if index > 0 {
                self.out.push_str(separator);
            }
            names.define(value);
            names.write(&mut self.out, value);
            self.out.push_str(" : ");
            let spell = || self.context.types.display(value.ty()).to_string();
            self.out.push_str(
                value
                    .ty()
                    .singleton_name()
                    .unwrap_or_else(|| self.types.entry(value.ty()).or_insert_with(spell)),
            );
        }
    }

    #[inline]
    fn write_operands<'g>(
        &mut self,
        names: &Names<'_>,
        values: impl Iterator<Item = ValueRef<'g>>,
    ) {
        self.out.push('(');
        for (index, value) in values.enumerate() {
            if index > 0 {
                self.out.push_str(", ");
            }
            names.write(&mut self.out, value);
        }
        self.out.push(')');
    }
}

#[inline]
fn write_number(out: &mut String, number: u32) {
    if number < 10 {
        return out.push(char::from(b'0' + number as u8));
    }
    out.push_str(itoa::Buffer::new().format(number));
}
