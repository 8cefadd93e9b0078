//! Writing locations. Each link of a call chain gets a line of its own, before its first use.

use std::sync::RwLockReadGuard;

use rustc_hash::FxHashMap;

use super::write_number;
use crate::context::Context;
use crate::location::{Chain, Link, Links, Location, SpanData};
use crate::symbol::Symbol;
use crate::syntax::string;

pub(super) struct LocationWriter<'m> {
    context: &'m Context,
    links: RwLockReadGuard<'m, Links>,
    /// The label of each link that has been written, counted from 1 in the order of the text.
    labels: Vec<u32>,
    count: u32,
    pending: Vec<Chain>,
    /// The names of files and functions, quoted where they need it.
    spelt: FxHashMap<(Symbol, bool), String>,
    last_file: (Option<Symbol>, String),
}

impl<'m> LocationWriter<'m> {
    pub(super) fn new(context: &'m Context) -> Self {
        let links = context.locations.links();
        Self {
            context,
            labels: vec![0; links.len() + 1],
            links,
            count: 0,
            pending: Vec::new(),
            spelt: FxHashMap::default(),
            last_file: Default::default(),
        }
    }

    /// Writes the links of `chain` that have not been written yet.
    #[inline]
    pub(super) fn define(&mut self, out: &mut String, indent: &str, chain: Chain) {
        if self.is_unwritten(chain) {
            self.define_links(out, indent, chain);
        }
    }

    #[inline]
    fn is_unwritten(&self, chain: Chain) -> bool {
        chain != Chain::NONE && self.labels.get(chain.index()) == Some(&0)
    }

    fn define_links(&mut self, out: &mut String, indent: &str, chain: Chain) {
        self.pending.push(chain);
        while let Some((chain, link)) =
            self.pending.last().and_then(|&chain| Some((chain, self.links.get(chain)?)))
        {
            if let Some(part) = link.parts().into_iter().find(|&part| self.is_unwritten(part)) {
                self.pending.push(part);
                continue;
            }
            self.pending.pop();
            self.count += 1;
            self.labels[chain.index()] = self.count;
            out.push_str(indent);
            self.write_label(out, "# !", chain);
            match link {
                Link::Join { inner, outer } => {
                    self.write_label(out, " = !", inner);
                    self.write_label(out, " in !", outer);
                }
                Link::Call { callee, call } => {
                    let span = self.context.locations.span(call.span);
                    out.push_str(" = ");
                    self.write_symbol(out, callee, true);
                    out.push_str(if span.file.is_some() { " called at" } else { " called" });
                    self.write_place(out, &span, call.chain);
                }
            }
            out.push('\n');
        }
    }

    /// Writes what follows a node's operands.
    #[inline]
    pub(super) fn write(&mut self, out: &mut String, location: Location) {
        let span = self.context.locations.span(location.span);
        if let Some(scope) = span.trace_scope {
            out.push_str(", scope: ");
            out.push_str(self.context.text(scope));
        }
        if span.file.is_some() || location.chain != Chain::NONE {
            out.push_str(" #");
            self.write_place(out, &span, location.chain);
        }
    }

    #[inline]
    fn write_place(&mut self, out: &mut String, span: &SpanData, chain: Chain) {
        if let Some(file) = span.file {
            out.push(' ');
            if self.last_file.0 != Some(file) {
                let mut spelt = String::new();
                self.write_symbol(&mut spelt, file, false);
                self.last_file = (Some(file), spelt);
            }
            out.push_str(&self.last_file.1);
            for (separator, number) in [(':', span.line), (':', span.column), ('+', span.length)] {
                if separator == ':' || number > 0 {
                    out.push(separator);
                    write_number(out, number);
                }
            }
        }
        if chain != Chain::NONE {
            self.write_label(out, " in !", chain);
        }
    }

    #[inline]
    fn write_label(&self, out: &mut String, prefix: &str, chain: Chain) {
        out.push_str(prefix);
        write_number(out, self.labels.get(chain.index()).copied().unwrap_or(0));
    }

    fn write_symbol(&mut self, out: &mut String, symbol: Symbol, is_function: bool) {
        out.push_str(self.spelt.entry((symbol, is_function)).or_insert_with(|| {
            let mut spelt = String::new();
            string::write_name(
                &mut spelt,
                self.context.text(symbol),
                if is_function { &[' ', '!'] } else { &[] },
            );
            spelt
        }));
    }
}
