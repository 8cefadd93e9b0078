//! DOT's syntax. Nodes are known by number, so a user's text reaches nothing but labels.

use std::fmt::Write;

/// Longer lines of a label lose their middle, since one constant can be as long as a tensor.
const LONGEST_LINE: usize = 72;

pub(super) struct Writer(String);

impl Writer {
    pub(super) fn new() -> Self {
        let defaults = r#"digraph {
  graph [fontname=Courier, fontsize=10, labeljust=l, nodesep=0.3, ranksep=0.3];
  node [fontname=Courier, fontsize=10, shape=box, style=filled, fillcolor=white, height=0.25];
  edge [fontname=Courier, fontsize=9, arrowsize=0.6];
"#;
        Self(defaults.into())
    }

    pub(super) fn node(&mut self, id: usize, label: &[impl AsRef<str>], style: &str) {
        let _ = writeln!(self.0, "  n{id} [label={} {style}];", quoted(label));
    }

    pub(super) fn edge(&mut self, from: usize, to: usize, style: &str) {
        let _ = writeln!(self.0, "  n{from} -> n{to} [{style}];");
    }

    pub(super) fn labelled_edge(&mut self, from: usize, to: usize, label: &[String], style: &str) {
        self.edge(from, to, &format!("label={} {style}", quoted(label)));
    }

    /// Starts a frame around the nodes that follow.
    pub(super) fn open_frame(&mut self, id: usize, fill: &str) {
        let style = format!("style=\"rounded,filled\"; color=gray60; fillcolor=\"{fill}\";");
        let _ = writeln!(self.0, "  subgraph cluster_{id} {{ {style}");
    }

    pub(super) fn close_frame(&mut self) {
        self.0.push_str("  }\n");
    }

    pub(super) fn finish(self) -> String {
        self.0 + "}\n"
    }
}

/// A string that Graphviz shows as these lines, flush left, whatever they hold.
fn quoted(lines: &[impl AsRef<str>]) -> String {
    let mut out = String::from('"');
    for line in lines {
        for c in shortened(line.as_ref()) {
            match c {
                '"' | '\\' => out.extend(['\\', c]),
                '&' => out.push_str("&amp;"),
                _ if c.is_control() => out.extend(['\\'].into_iter().chain(c.escape_default())),
                _ => out.push(c),
            }
        }
        out.push_str("\\l");
    }
    out + "\""
}

/// The end stays, because qualified names differ there.
fn shortened(line: &str) -> Vec<char> {
    let mut chars: Vec<char> = line.chars().collect();
    if chars.len() > LONGEST_LINE {
        chars.splice(LONGEST_LINE / 2 - 1..chars.len() - LONGEST_LINE / 2, ['…']);
    }
    chars
}
