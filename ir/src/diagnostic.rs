//! A message beside the line of source that it is about.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::location::Frame;

/// Renders `message` above the `line` with this `number` of `file`, with carets under `bytes` of
/// it.
pub(crate) fn render_snippet(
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
    let rendered =
        Renderer::plain().render(&[Level::ERROR.primary_title(message).element(snippet)]);
    // Whoever shows an error puts this in front.
    rendered.strip_prefix("error: ").unwrap_or(&rendered).into()
}

/// Renders `message`, the source line of the first frame that has one, and the frames.
pub fn render_frames(message: &str, frames: &[Frame]) -> String {
    /// Endless recursion leaves more frames than anyone would read.
    const SHOWN_AT_EACH_END: usize = 25;

    let snippet = frames.iter().find_map(|frame| {
        let (place, line) = (frame.place.as_ref()?, frame.source_line.as_deref()?);
        let byte = |column: u32| {
            line.char_indices()
                .nth(column.saturating_sub(1) as usize)
                .map_or(line.len(), |(byte, _)| byte)
        };
        let bytes = byte(place.column)..byte(place.column.saturating_add(place.length));
        Some(render_snippet(message, &place.file, place.line as usize, line, bytes))
    });
    let mut lines = vec![snippet.unwrap_or_else(|| message.into())];
    let hidden = SHOWN_AT_EACH_END..frames.len().saturating_sub(SHOWN_AT_EACH_END);
    for (index, frame) in frames.iter().enumerate() {
        if !hidden.contains(&index) {
            lines.push(format!("  {frame}"));
        } else if index == hidden.start {
            lines.push(format!("  ... {} more frames", hidden.len()));
        }
    }
    lines.join("\n")
}
