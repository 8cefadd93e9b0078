//! Reading one node's line, and deciding which op it is.

use std::borrow::Cow;
use std::ops::Range;

use super::graph::Declaration;
use super::heads::Head;
use super::surroundings::eat_log_prefix;
use super::{Promise, Reader};
use crate::attr::{Attr, Attrs, NamedAttr, find_attr};
use crate::graph::{At, Block, Graph, NewNode, Node};
use crate::op_id::Op;
use crate::ops::{Application, Resolution, TypeList};
use crate::symbol::{Name, Symbol};
use crate::syntax::{Cursor, Parsed, SyntaxError, literal};
use crate::text::{NO_OVERLOAD, PYTHON_ATTR, PYTHON_OP, SUBGRAPH_ATTR};

impl<'t> Reader<'t> {
    /// Gives the node, and leaves its results in `self.results` and its label in `self.label`.
    #[inline]
    pub(super) fn read_node(&mut self, graph: &mut Graph, block: Block) -> Parsed<Node> {
        let line = self.cursor;
        self.results.clear();
        self.result_types.clear();
        let first = if line.peek() == b'%' { Some(self.read_name(true)?) } else { None };
        let head_start = self.cursor.offset;
        let (op, attrs) = match self.recall_head(graph, first)? {
            Some(meaning) => meaning,
            None => {
                self.cursor = line;
                self.read_head(graph, head_start)?
            }
        };
        let location = self.read_location()?;
        self.nodes += 1;
        if self.nodes.is_multiple_of(1024) {
            self.check_budget(graph.committed_memory().live)?;
        }
        let limits = &self.module.context.limits;
        limits.check_nodes(self.nodes).map_err(|error| self.cursor.error(line.offset, error))?;
        let node = NewNode::new(op, &self.operands, &self.result_types).attrs(attrs);
        graph
            .insert(At::End(block), node.location(location))
            .map_err(|error| self.cursor.error(line.offset, error))
    }

    /// Reads to the end of the operands, if what follows the `first` result's name is a known head.
    #[inline(always)]
    fn recall_head(
        &mut self,
        graph: &Graph,
        first: Option<(Name, Range<usize>)>,
    ) -> Parsed<Option<(Op, Attrs)>> {
        let text = self.cursor.up_to_value();
        let slot = self.heads.slot_of(text);
        let fits = |head: &&Head<'_>| head.text == text && head.result.is_some() == first.is_some();
        let Some(&Head { operands_at, result, .. }) = self.heads.get(slot).filter(fits) else {
            return Ok(None);
        };
        self.cursor.offset += operands_at;
        self.read_operands(graph)?;
        let is_chosen = |head: &&Head<'t>| {
            self.operand_types == head.operand_types[..]
                || self.resolved.get(&(head.name, self.operand_types[..].into())) == Some(&head.op)
        };
        let Some(head) = self.heads.get(slot).filter(is_chosen) else { return Ok(None) };
        if let Some(((name, bytes), ty)) = first.zip(result) {
            self.results.push(Declaration { name, bytes, ty, is_stated: true });
            self.result_types.push(ty);
        }
        Ok(Some((head.op, head.attrs)))
    }

    /// Reads from the start of the line to the end of the operands.
    #[inline(never)]
    fn read_head(&mut self, graph: &Graph, head_start: usize) -> Parsed<(Op, Attrs)> {
        let mut head = self.cursor;
        let mut continues = !self.cursor.eat_here("=");
        while continues {
            let declaration = self.read_declaration()?;
            self.result_types.push(declaration.ty);
            self.results.push(declaration);
            continues = self.cursor.list_continues("=")?;
        }
        self.cursor.skip_blanks();
        let (start, mut attrs) = (self.cursor.offset, Vec::new());
        let name = if self.cursor.eat_here("^") {
            attrs.push((
                PYTHON_ATTR.into(),
                Attr::Opaque(read_python_call(&mut self.cursor)?.into()),
            ));
            PYTHON_OP
        } else {
            self.cursor.op_name()?
        };
        let bytes = start..self.cursor.offset;
        if self.cursor.eat_here("[") {
            read_attrs(&mut self.cursor, &mut attrs)?;
        }
        let operands_at = self.cursor.offset - head_start;
        self.read_operands(graph)?;

        let at_name = |message: String| SyntaxError::new(bytes.clone(), message);
        let mut op = self.choose_op(name, start, &mut attrs).map_err(at_name)?;
        // These mean more than their text says, or end where only the rest of the line can tell.
        let lacks_types = self.results.iter().any(|result| !result.is_stated);
        let is_special = lacks_types
            || op == Op::SCOPE
            || name == PYTHON_OP
            || find_attr(&attrs, SUBGRAPH_ATTR).is_some();
        if lacks_types {
            self.infer_missing_types(op, &attrs);
        }
        if op == Op::CONSTANT {
            op = self.interpret_constant(&mut attrs);
        } else if op == Op::SCOPE {
            self.label = take_attr(&mut attrs, "label")
                .map(|label| self.module.context.display_attr(&label).trim().into());
        }
        let attrs = if attrs.is_empty() {
            Ok(Attrs::NONE)
        } else {
            self.module.context.intern_attrs(&attrs)
        };
        let attrs = attrs.map_err(|error| at_name(error.to_string()))?;

        head.offset = head_start;
        let text = head.up_to_value();
        if !is_special && operands_at < text.len() {
            let (result, operand_types) =
                (self.result_types.first().copied(), self.operand_types[..].into());
            self.heads.insert(Head { text, operands_at, result, name, op, attrs, operand_types });
        }
        Ok((op, attrs))
    }

    /// Gives each result that states no type the one that `op` gives it, if `op` can tell.
    #[cold]
    fn infer_missing_types(&mut self, op: Op, attrs: &[NamedAttr]) {
        let context = &self.module.context;
        let (types, operands) = (&context.types, &self.operand_types[..]);
        let application = Application { types, operands, attrs, declared: None };
        let inferred = context.op(op).result_types(&application).unwrap_or_default();
        for ((result, listed), ty) in
            self.results.iter_mut().zip(&mut self.result_types).zip(inferred)
        {
            if !result.is_stated && !types.has_variables(ty) {
                result.ty = ty;
                *listed = ty;
            }
        }
    }

    /// Tells function constants from others, and lets the declared type decide a value.
    fn interpret_constant(&mut self, attrs: &mut [NamedAttr]) -> Op {
        let (context, has_value) = (&mut self.module.context, find_attr(attrs, "value").is_some());
        for (key, attr) in attrs {
            match (&**key, &*attr, self.result_types.first()) {
                ("name", Attr::Str(name), _) if !has_value => {
                    *attr = Attr::Graph(context.intern(name));
                    return Op::FUNCTION;
                }
                ("value", _, Some(&ty)) => literal::conform(attr, ty, &context.types),
                _ => {}
            }
        }
        Op::CONSTANT
    }

    fn choose_op(
        &mut self,
        name: &'t str,
        offset: usize,
        attrs: &mut Vec<NamedAttr>,
    ) -> Result<Op, String> {
        if let Some(overload) = find_attr(attrs, "overload").and_then(Attr::as_str) {
            let op = self.named_overload(name, overload)?;
            take_attr(attrs, "overload");
            return Ok(op);
        }
        let key = (name, self.operand_types[..].into());
        match self.resolved.get(&key) {
            Some(&op) => Ok(op),
            None => self.resolve(key, offset, attrs),
        }
    }

    fn named_overload(&mut self, name: &str, overload: &str) -> Result<Op, String> {
        let ops = &mut self.module.context.ops;
        if overload == NO_OVERLOAD {
            return ops.undeclared(name, false).map_err(|error| error.to_string());
        }
        // An op without a schema stands for all the overloads that `op` lines give its name.
        let found = ops.overloads(name).find(|(_, def)| {
            def.schema().map_or_else(|| ops.declares(name), |schema| schema.overload() == overload)
        });
        found.map(|(op, _)| op).ok_or_else(|| format!("`{name}` has no overload `{overload}`"))
    }

    fn resolve(
        &mut self,
        key: (&'t str, TypeList),
        offset: usize,
        attrs: &mut Vec<NamedAttr>,
    ) -> Result<Op, String> {
        let (name, operands) = (key.0, &key.1);
        if let Some(kind) = self.subgraph_kind(name) {
            attrs.push((SUBGRAPH_ATTR.into(), Attr::Graph(self.promise_subgraph(name, offset))));
            return self
                .module
                .context
                .ops
                .undeclared(kind, true)
                .map_err(|error| error.to_string());
        }
        let context = &mut self.module.context;
        let op = match context.ops.resolve(&context.types, name, operands) {
            Resolution::Found(op) => op,
            Resolution::Undeclared => {
                context.ops.undeclared(name, false).map_err(|error| error.to_string())?
            }
            Resolution::Mismatch => {
                return Err(context.ops.explain_mismatch(&context.types, name, operands));
            }
        };
        self.resolved.insert(key, op);
        Ok(op)
    }

    /// The `prim::fork` of `prim::fork_0`, if the text has a subgraph of that label.
    fn subgraph_kind(&mut self, name: &'t str) -> Option<&'t str> {
        let (kind, _) = name
            .rsplit_once('_')
            .filter(|(kind, number)| !kind.ends_with(':') && number.parse::<u32>().is_ok())?;
        let labels = self.subgraph_labels.get_or_insert_with(|| {
            let label = |mut line: Cursor<'t>| {
                while eat_log_prefix(&mut line) {}
                (line.word() == "with").then(|| line.op_name().ok())?
            };
            self.text.lines().map(Cursor::new).filter_map(label).collect()
        });
        labels.contains(name).then_some(kind)
    }

    fn promise_subgraph(&mut self, label: &'t str, offset: usize) -> Symbol {
        let depth = self.promises.len() - 1;
        let promise = self.promises[depth].entry(label).or_insert_with(|| {
            self.subgraphs += 1;
            Promise {
                label,
                offset,
                graph: self
                    .module
                    .context
                    .intern(&format!("{label} (subgraph {})", self.subgraphs)),
            }
        });
        promise.graph
    }
}

fn take_attr(attrs: &mut Vec<NamedAttr>, name: &str) -> Option<Attr> {
    attrs.iter().position(|(key, _)| key == name).map(|index| attrs.remove(index).1)
}

/// Reads `name=value, ...]`.
fn read_attrs(cursor: &mut Cursor<'_>, attrs: &mut Vec<NamedAttr>) -> Parsed<()> {
    let mut continues = !cursor.eat("]");
    while continues {
        let name = match cursor.word() {
            "" => return Err(cursor.expected("an attribute's name")),
            "value" => Cow::Borrowed("value"),
            "name" => Cow::Borrowed("name"),
            name => Cow::Owned(name.to_owned()),
        };
        cursor.expect("=")?;
        attrs.push((name, literal::read(cursor)?));
        continues = cursor.list_continues("]")?;
    }
    Ok(())
}

/// Takes `name[attributes](arguments)`. The arguments are Python's own print, and may hold
/// anything, so their end is found from the operands that follow.
fn read_python_call<'t>(cursor: &mut Cursor<'t>) -> Parsed<&'t str> {
    let line = cursor.rest_of_line();
    let is_operands = |at: usize| {
        let mut ahead = Cursor::new(&line[at..]);
        let has_list = ahead.eat("()")
            || (ahead.eat("(%")
                && !ahead.take_while(|byte| byte != b')' && byte != b'(').is_empty()
                && ahead.eat(")"));
        has_list && (["#", "//", ", scope:"].iter().any(|end| ahead.eat(end)) || ahead.is_at_end())
    };
    let end = line.match_indices(")(").map(|(at, _)| at + 1).find(|&at| is_operands(at));
    let end =
        end.ok_or_else(|| cursor.expected("a Python op, as in `^name(arguments)(%operand)`"))?;
    cursor.offset += end;
    Ok(&line[..end])
}
