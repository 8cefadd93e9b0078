//! Where a node came from: a place in the source, and the calls that it was inlined through.

use std::fmt;
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::memory::Memory;
use crate::source::SourceLine;
use crate::symbol::Symbol;

/// A place in the source that a module has recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span(u32);

impl Span {
    /// No known place.
    pub const NONE: Self = Self(0);
    /// Marks a span that is only a line of IR text, and so needs no record.
    const TEXT_LINE: u32 = 1 << 31;

    /// The number of its record, from 1, if it has one.
    #[inline]
    pub(crate) fn record(self) -> Option<usize> {
        (1..Self::TEXT_LINE).contains(&self.0).then_some(self.0 as usize)
    }
}

/// The calls that a node was inlined through. Nodes share chains, and chains share links.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Chain(u32);

impl Chain {
    /// The node stands in the graph that it was written in.
    pub const NONE: Self = Self(0);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// Where a node came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location {
    /// Its own place in the source.
    pub span: Span,
    /// The calls around it.
    pub chain: Chain,
}

impl Location {
    /// Nothing is known.
    pub const NONE: Self = Self { span: Span::NONE, chain: Chain::NONE };
}

impl From<Span> for Location {
    fn from(span: Span) -> Self {
        Self { span, chain: Chain::NONE }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct SpanData {
    pub(crate) file: Option<Symbol>,
    pub(crate) line: u32,
    pub(crate) column: u32,
    pub(crate) length: u32,
    /// The module path that PyTorch's tracer prints after `scope:`.
    pub(crate) trace_scope: Option<Symbol>,
    /// The line in the IR text, or 0. It serves errors only, and is never printed.
    pub(crate) text_line: u32,
}

#[derive(Clone, Copy)]
pub(crate) enum Link {
    /// Inside `callee`, which was called from `call`.
    Call { callee: Symbol, call: Location },
    /// The calls of `inner`, then those of `outer`. This puts a chain of any length into a new
    /// caller in constant time.
    Join { inner: Chain, outer: Chain },
}

const _: () = assert!(size_of::<Link>() == 12);

impl Link {
    /// The chains that it is made of, outer first.
    pub(crate) fn parts(self) -> [Chain; 2] {
        match self {
            Self::Call { call, .. } => [call.chain, Chain::NONE],
            Self::Join { inner, outer } => [outer, inner],
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Links(Vec<Link>);

impl Links {
    #[inline]
    pub(crate) fn add(&mut self, link: Link) -> Chain {
        self.0.push(link);
        Chain(u32::try_from(self.0.len()).expect("fewer than 2^32 inlined calls"))
    }

    #[inline]
    pub(crate) fn get(&self, chain: Chain) -> Option<Link> {
        self.0.get(chain.index().wrapping_sub(1)).copied()
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn reserve(&mut self, count: usize) {
        self.0.reserve(count);
    }

    /// Each call of `chain` as (callee, where it was called), innermost first.
    pub(crate) fn calls(&self, chain: Chain) -> impl Iterator<Item = (Symbol, Span)> {
        let mut pending = vec![chain];
        std::iter::from_fn(move || {
            loop {
                match self.get(pending.pop()?) {
                    None => {}
                    Some(Link::Join { inner, outer }) => pending.extend([outer, inner]),
                    Some(Link::Call { callee, call }) => {
                        pending.push(call.chain);
                        return Some((callee, call.span));
                    }
                }
            }
        })
    }
}

/// A module's spans and links. Links are behind a lock because callers are inlined into in
/// parallel.
#[derive(Default)]
pub(crate) struct Locations {
    spans: Vec<SpanData>,
    /// The highest line of IR text that a span has.
    pub(crate) last_text_line: u32,
    links: RwLock<Links>,
}

impl Locations {
    #[inline]
    pub(crate) fn add_span(&mut self, span: SpanData) -> Span {
        self.last_text_line = self.last_text_line.max(span.text_line);
        if span.file.is_none() && span.trace_scope.is_none() {
            return Span(Span::TEXT_LINE | span.text_line);
        } else if self.spans.last() != Some(&span) {
            self.spans.push(span);
        }
        Span(self.spans.len() as u32)
    }

    #[inline]
    pub(crate) fn span(&self, span: Span) -> SpanData {
        if span.0 & Span::TEXT_LINE != 0 {
            return SpanData { text_line: span.0 & !Span::TEXT_LINE, ..SpanData::default() };
        }
        self.spans.get((span.0 as usize).wrapping_sub(1)).copied().unwrap_or_default()
    }

    pub(crate) fn span_count(&self) -> usize {
        self.spans.len()
    }

    pub(crate) fn links(&self) -> RwLockReadGuard<'_, Links> {
        self.links.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn links_mut(&self) -> RwLockWriteGuard<'_, Links> {
        self.links.write().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn shrink_to_fit(&mut self) {
        self.spans.shrink_to_fit();
        self.links_mut().0.shrink_to_fit();
    }

    pub(crate) fn committed_memory(&self) -> Memory {
        Memory::of_vec(&self.spans) + Memory::of_vec(&self.links().0)
    }
}

impl Clone for Locations {
    fn clone(&self) -> Self {
        Self { spans: self.spans.clone(), links: RwLock::new(self.links().clone()), ..*self }
    }
}

/// A place in a file, spelt out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// The file's name.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, as the front end counts it.
    pub column: u32,
    /// How many characters it covers, or 0 if that is not known.
    pub length: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// One level of a call stack, whether the call is real or was inlined.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Frame {
    /// The function's name.
    pub function: String,
    /// The place in the source.
    pub place: Option<Place>,
    /// Failing that, the IR file and the line in it. Frames are compared without it, so that the
    /// layout of a file changes no result.
    pub text_line: Option<(String, u32)>,
    /// The text of the place's line, if the module has the source.
    pub source_line: Option<SourceLine>,
}

impl PartialEq for Frame {
    fn eq(&self, other: &Self) -> bool {
        (&self.function, &self.place) == (&other.function, &other.place)
    }
}

impl Eq for Frame {}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "in {}", if self.function.is_empty() { "the graph" } else { &self.function })?;
        match (&self.place, &self.text_line) {
            (Some(place), _) => write!(f, " at {place}"),
            (None, Some((file, line))) => write!(f, " at {file}:{line}"),
            (None, None) => Ok(()),
        }
    }
}
