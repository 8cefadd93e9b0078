//! Telling whether two functions are the same in all that running them can show.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::attr::{Attr, Attrs};
use crate::context::Context;
use crate::eval::Evaluation;
use crate::graph::{Graph, NodeRef, Step, ValueMap, ValueRef};
use crate::location::{Chain, Link, Location};
use crate::memory::Memory;
use crate::module::{Module, NameError};
use crate::op_id::Op;
use crate::ops::{Registry, Traits};
use crate::source::SourceLine;
use crate::symbol::Symbol;
use crate::syntax::literal;
use crate::types::{Type, TypeKind};

/// A function with all that it reaches: nodes, types, constants, buffers, the places and source
/// lines of what may stop a run, the registry and the limits. It is an exact record, so equal
/// fingerprints never come by chance. The names of values, and the module's other graphs, are not
/// in it.
#[derive(Clone, Debug)]
pub struct Fingerprint {
    hash: u64,
    words: Vec<u32>,
    text: String,
    source_lines: Vec<SourceLine>,
    registry: Arc<Registry>,
}

impl Fingerprint {
    /// What it has allocated.
    pub fn committed_memory(&self) -> Memory {
        Memory::of_vec(&self.words)
            + Memory::of_vec(&self.source_lines)
            + Memory { committed: self.text.capacity(), live: self.text.len() }
    }
}

impl PartialEq for Fingerprint {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.registry, &other.registry)
            && (self.hash, &self.words, &self.text) == (other.hash, &other.words, &other.text)
            && self.source_lines == other.source_lines
    }
}

impl Eq for Fingerprint {}

impl Hash for Fingerprint {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl Module {
    /// The fingerprint of the graph `entry`, in one walk over what that reaches.
    pub fn fingerprint(&self, entry: &str) -> Result<Fingerprint, NameError> {
        let reached = self.reached_from(vec![self.graph(entry)?.name()]);
        let graphs = || reached.iter().filter_map(|&name| self.graphs.get(name));
        let mut writer = Writer {
            context: &self.context,
            words: Vec::with_capacity(graphs().map(|graph| 64 + 6 * graph.node_count()).sum()),
            text: String::new(),
            source_lines: Vec::new(),
            symbols: Numbering::default(),
            types: Numbering::default(),
            attrs: Numbering::default(),
            chains: Numbering::default(),
            lines: Numbering::default(),
        };
        let limits = self.context.limits;
        writer.words.extend(
            [graphs().count(), limits.nesting, limits.nodes]
                .map(|number| u32::try_from(number).unwrap_or(u32::MAX)),
        );
        graphs().for_each(|graph| writer.graph(graph));
        writer.tables();
        let Writer { words, text, source_lines, .. } = writer;
        Ok(Fingerprint {
            hash: FxBuildHasher.hash_one((&words, &text)),
            words,
            text,
            source_lines,
            registry: self.context.registry().clone(),
        })
    }
}

/// Numbers things in the order in which they are met, since their ids differ between modules.
struct Numbering<T> {
    met: IndexSet<T, FxBuildHasher>,
    last: Option<(T, u32)>,
}

impl<T> Default for Numbering<T> {
    fn default() -> Self {
        Self { met: IndexSet::default(), last: None }
    }
}

impl<T: Copy + Eq + Hash> Numbering<T> {
    #[inline]
    fn of(&mut self, thing: T) -> u32 {
        match self.last {
            Some((last, number)) if last == thing => number,
            _ => self.last.insert((thing, self.met.insert_full(thing).0 as u32 + 1)).1,
        }
    }
}

struct Writer<'a> {
    context: &'a Context,
    words: Vec<u32>,
    text: String,
    source_lines: Vec<SourceLine>,
    symbols: Numbering<Symbol>,
    types: Numbering<Type>,
    attrs: Numbering<Attrs>,
    chains: Numbering<Chain>,
    lines: Numbering<(Symbol, u32)>,
}

/// The words that start a block and a terminator. That of a node is below them.
const ENTER: u32 = u32::MAX;
const LEAVE: u32 = u32::MAX - 1;

impl Writer<'_> {
    fn graph(&mut self, graph: &Graph) {
        let (mut numbers, mut count) = (ValueMap::<u32>::new(graph), 0);
        let mut scopes = Numbering::default();
        self.words.push(self.symbols.of(graph.name()));
        let mut define = |writer: &mut Self, numbers: &mut ValueMap<u32>, value: ValueRef<'_>| {
            count += 1;
            numbers[value.id()] = count;
            let ty = writer.ty(value.ty());
            writer.words.push(ty);
        };
        for step in graph.body().walk() {
            match step {
                Step::Enter(block) => {
                    self.words.extend([ENTER, block.params().len() as u32]);
                    self.words.extend(block.owner().map(|owner| scopes.of(owner.id())));
                    block.params().for_each(|param| define(self, &mut numbers, param));
                }
                Step::Node(node) => {
                    self.node(node);
                    node.operands().for_each(|operand| self.words.push(numbers[operand.id()]));
                    node.results().for_each(|result| define(self, &mut numbers, result));
                }
                Step::Leave(block) => {
                    self.words.extend([
                        LEAVE,
                        block.exit().map_or(0, |scope| scopes.of(scope.id())),
                        block.yields().len() as u32,
                    ]);
                    self.words.extend(block.yields().map(|value| numbers[value.id()]));
                }
                Step::Close(_) => {}
            }
        }
    }

    #[inline]
    fn node(&mut self, node: NodeRef<'_>) {
        let counts = [node.operands().len(), node.results().len()];
        let (has_attrs, may_stop, is_wide) =
            (node.attrs() != Attrs::NONE, self.may_stop(node), counts[0] | counts[1] >= 32);
        let flags = usize::from(has_attrs) << 2 | usize::from(may_stop) << 1 | usize::from(is_wide);
        self.words.push(
            (node.op().index() << 13 | (counts[0] % 32) << 8 | (counts[1] % 32) << 3 | flags)
                as u32,
        );
        if is_wide {
            self.words.extend(counts.map(|count| count as u32));
        }
        if has_attrs {
            let number = self.context.buffer(node).map_or_else(
                || u64::from(self.attrs.of(node.attrs())) << 1,
                |buffer| buffer.id() << 1 | 1,
            );
            self.words.extend([number as u32, (number >> 32) as u32]);
        }
        if may_stop {
            self.location(node.location());
        }
    }

    /// Only an error shows a location.
    #[inline]
    fn may_stop(&self, node: NodeRef<'_>) -> bool {
        let def = self.context.op(node.op());
        match (node.op(), def.evaluation()) {
            (Op::FUNCTION | Op::BUFFER, _) => false,
            (Op::CONSTANT, _) => !node.results().all(|result| result.ty().is_scalar()),
            (_, Some(Evaluation::Formula(_))) => {
                def.effects().has(Traits::RAISES)
                    || !node.results().all(|result| result.ty().is_scalar())
            }
            _ => true,
        }
    }

    #[inline]
    fn ty(&mut self, ty: Type) -> u32 {
        if ty.kind() == TypeKind::Singleton { 2 * ty.bits() } else { 2 * self.types.of(ty) + 1 }
    }

    #[inline]
    fn location(&mut self, Location { span, chain }: Location) {
        let (span, chain) = (self.context.locations.span(span), self.chains.of(chain));
        // A frame with a place shows no line of IR text.
        match (span.file, self.context.text_place(span.text_line)) {
            (Some(file), _) => {
                self.words.extend([
                    chain,
                    2 * self.symbols.of(file),
                    span.line,
                    span.column,
                    span.length,
                ]);
                if !self.context.sources.is_empty() {
                    self.lines.of((file, span.line));
                }
            }
            (None, Some((file, line))) => {
                self.words.extend([chain, 2 * self.symbols.of(file) + 1, line])
            }
            (None, None) => self.words.extend([chain, 0]),
        }
    }

    fn string(&mut self, text: &str) {
        self.words.push(text.len() as u32);
        self.text.push_str(text);
    }

    /// Writes what each number stands for, which may meet more things.
    fn tables(&mut self) {
        let (context, links) = (self.context, self.context.locations.links());
        for index in 0.. {
            let Some(&chain) = self.chains.met.get_index(index) else { break };
            match links.get(chain) {
                None => self.words.push(0),
                Some(Link::Join { inner, outer }) => {
                    self.words.extend([1, self.chains.of(inner), self.chains.of(outer)])
                }
                Some(Link::Call { callee, call }) => {
                    self.words.extend([2, self.symbols.of(callee)]);
                    self.location(call);
                }
            }
        }
        for index in 0.. {
            let Some(parts) = self.types.met.get_index(index).map(|&ty| context.types.parts(ty))
            else {
                break;
            };
            let args: Vec<u32> = parts.args.iter().map(|&arg| self.ty(arg)).collect();
            self.words.extend(
                [parts.kind as u32, parts.style.code(), args.len() as u32].into_iter().chain(args),
            );
            self.string(parts.name);
        }
        for attrs in
            std::mem::take(&mut self.attrs.met).into_iter().map(|attrs| context.attrs(attrs))
        {
            self.words.push(attrs.len() as u32);
            attrs.iter().for_each(|(name, attr)| self.attr(name, attr));
        }
        for (file, line) in std::mem::take(&mut self.lines.met) {
            let line = context.sources.get(&file).and_then(|source| source.line(line));
            self.words.push(line.as_ref().map_or(0, |line| line.len() as u32 + 1));
            self.source_lines.extend(line);
        }
        std::mem::take(&mut self.symbols.met)
            .into_iter()
            .for_each(|symbol| self.string(context.text(symbol)));
    }

    fn attr(&mut self, name: &str, attr: &Attr) {
        self.string(name);
        let (kind, bits) = match attr {
            Attr::Int(number) => (0, *number as u64),
            Attr::Float(number) => (1, number.to_bits()),
            _ => {
                literal::write(&mut self.text, attr, &self.context.symbols);
                (2 + u32::from(attr.has_opaque()), self.text.len() as u64)
            }
        };
        self.words.extend([kind, bits as u32, (bits >> 32) as u32]);
    }
}
