//! A DSL's source files, kept so that errors can show their lines.

use crate::memory::Memory;
use std::ops::Range;
use std::sync::Arc;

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

    pub(crate) fn line(&self, number: u32) -> Option<&str> {
        let start = *self.line_starts.get((number as usize).checked_sub(1)?)?;
        Some(self.text[start..].lines().next().unwrap_or(""))
    }

    pub(crate) fn committed_memory(&self) -> Memory {
        Memory::exactly(size_of::<(Self, [usize; 2])>() + self.text.len())
            + Memory::of_vec(&self.line_starts)
    }
}
