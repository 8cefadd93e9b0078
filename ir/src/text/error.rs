//! Errors in text, with their place.

use std::fmt;
use std::ops::Range;

use crate::diagnostic::render_snippet;

/// What is wrong with a text. It displays with the line, and a caret under the place.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ParseError {
    /// What is wrong.
    pub message: String,
    /// The file's name.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: usize,
    line_text: String,
    marked: Range<usize>,
}

impl ParseError {
    pub(super) fn new(file: &str, text: &str, bytes: Range<usize>, message: String) -> Box<Self> {
        // The end of the text is shown on its last line.
        let start = text.floor_char_boundary(if bytes.start < text.len() {
            bytes.start
        } else {
            text.trim_end().len()
        });
        let line_start = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
        Box::new(Self {
            message,
            file: file.into(),
            line: 1 + memchr::memchr_iter(b'\n', &text.as_bytes()[..start]).count(),
            column: 1 + text[line_start..start].chars().count(),
            line_text: text[line_start..].lines().next().unwrap_or("").into(),
            marked: start - line_start..bytes.end.saturating_sub(line_start),
        })
    }

    /// An error about all of the line with this `number`.
    pub(super) fn on_line(file: &str, text: &str, number: u32, message: String) -> Box<Self> {
        let start: usize =
            text.split_inclusive('\n').take(number.saturating_sub(1) as usize).map(str::len).sum();
        let line = text[start..].lines().next().unwrap_or("");
        let code = line.rsplit_once(" # ").map_or(line, |(code, _)| code).trim_end();
        Self::new(
            file,
            text,
            start + code.len() - code.trim_start().len()..start + code.len(),
            message,
        )
    }
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&render_snippet(
            &self.message,
            &self.file,
            self.line,
            &self.line_text,
            self.marked.clone(),
        ))
    }
}

impl std::error::Error for ParseError {}
