//! A DSL's source files, kept so that errors can show their lines.

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::Arc;

use crate::memory::Memory;

#[derive(PartialEq)]
pub(crate) struct SourceText {
    text: Box<str>,
    line_starts: Vec<usize>,
    is_ascii: bool,
}

impl SourceText {
    pub(crate) fn new(text: &str) -> Arc<Self> {
        let breaks = memchr::memchr_iter(b'\n', text.as_bytes()).map(|newline| newline + 1);
        Arc::new(Self {
            text: text.into(),
            line_starts: std::iter::once(0).chain(breaks).collect(),
            is_ascii: text.is_ascii(),
        })
    }

    /// The line and column, from 1, at which `bytes` start, and their length, in characters.
    pub(crate) fn locate(&self, bytes: Range<usize>) -> (u32, u32, u32) {
        let start = self.text.floor_char_boundary(bytes.start);
        let line = self.line_starts.partition_point(|&line_start| line_start <= start);
        let end = self
            .text
            .floor_char_boundary(bytes.end)
            .clamp(start, self.line_starts.get(line).map_or(usize::MAX, |next| next - 1));
        let count = |range: Range<usize>| if self.is_ascii { range.len() } else { self.text[range].chars().count() } as u32;
        (line as u32, count(self.line_starts[line - 1]..start) + 1, count(start..end))
    }

    pub(crate) fn line(self: &Arc<Self>, number: u32) -> Option<SourceLine> {
        let start = *self.line_starts.get((number as usize).checked_sub(1)?)?;
        let end = self.line_starts.get(number as usize).map_or(self.text.len(), |next| next - 1);
        let length = self.text[start..end].trim_end_matches('\r').len();
        Some(SourceLine { source: self.clone(), bytes: start..start + length })
    }

    pub(crate) fn committed_memory(&self) -> Memory {
        Memory::exactly(size_of::<(Self, [usize; 2])>() + self.text.len())
            + Memory::of_vec(&self.line_starts)
    }
}

/// One line of a source file, which reads as a `str`. It shares the file's text.
#[derive(Clone)]
pub struct SourceLine {
    source: Arc<SourceText>,
    bytes: Range<usize>,
}

impl Deref for SourceLine {
    type Target = str;

    fn deref(&self) -> &str {
        &self.source.text[self.bytes.clone()]
    }
}

impl PartialEq for SourceLine {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq::<str>(&**self, &**other) || **self == **other
    }
}

impl Eq for SourceLine {}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

impl fmt::Debug for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&**self, f)
    }
}
