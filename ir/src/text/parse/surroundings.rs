//! What surrounds a graph that was copied from a log: a prefix on each line, and titles.

use crate::syntax::Cursor;

/// Takes a prefix such as `[DUMP inliner.cpp:12]` or `[rank0]:`, if one comes next.
pub(super) fn eat_log_prefix(cursor: &mut Cursor<'_>) -> bool {
    let mut ahead = *cursor;
    if !ahead.eat("[") {
        return false;
    }
    ahead.take_while(|byte| byte != b']');
    let is_closed = ahead.eat_here("]");
    if is_closed {
        ahead.eat_here(":");
        *cursor = ahead;
    }
    is_closed
}

/// Whether a graph, a subgraph, an `op` line or a buffer starts here.
pub(super) fn starts_item(mut cursor: Cursor<'_>) -> bool {
    match cursor.word() {
        "graph" => cursor.eat("(") || cursor.eat("@"),
        "op" | "with" => cursor.op_name().is_ok(),
        "buffer" => cursor.word().parse::<u32>().is_ok(),
        _ => false,
    }
}

/// How much of the line at `cursor` is a title. That is what comes before `graph(`, as in
/// `Exported graph: graph(`; or all of a line that a log wrote, or that announces the next line's
/// graph with a colon.
pub(super) fn title_length(mut cursor: Cursor<'_>, is_logged: bool) -> Option<usize> {
    let line = cursor.rest_of_line();
    let is_header = |&at: &usize| {
        let params = line[at + "graph(".len()..].trim_start();
        let is_title = line[..at].ends_with([' ', ':']) && !line.starts_with("with ");
        is_title && (params.starts_with('%') || params.starts_with("):"))
    };
    let header = line.match_indices("graph(").map(|(at, _)| at).find(is_header);
    cursor.offset += line.len();
    let announces =
        line.trim_end().ends_with(':') && cursor.rest().trim_start().starts_with("graph(");
    header.or((is_logged || announces).then_some(line.len()))
}
