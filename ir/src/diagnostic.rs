//! A message beside the line of source that it is about.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// Renders `message` above the `line` with this `number` of `file`, with carets under `bytes` of it.
pub fn render_snippet(
    message: &str,
    file: &str,
    number: usize,
    line: &str,
    bytes: Range<usize>,
) -> String {
    let start = line.floor_char_boundary(bytes.start);
    let marked =
        AnnotationKind::Primary.span(start..line.floor_char_boundary(bytes.end).max(start));
    // The renderer shows nothing of an empty line.
    let line = if line.is_empty() { " " } else { line };
    let snippet = Snippet::source(line).path(file).line_start(number).annotation(marked);
    Renderer::plain().render(&[Level::ERROR.primary_title(message).element(snippet)])
}
