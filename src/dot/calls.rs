//! The drawing of a call graph, with the inliner's decisions.

use std::collections::BTreeMap;

use inlayer_ir::{Linkage, Module};
use inlayer_passes::{Reason, Remark};

use super::writer::Writer;

/// Stands for the callee of a call through a value.
const UNKNOWN: &str = "(a function value)";

/// The calls of one function by another that met the same fate.
#[derive(Default)]
struct Arrow<'a> {
    count: usize,
    remarks: Vec<&'a Remark>,
}

/// The call graph of `module`, in DOT, with the decisions that led to it.
///
/// `remarks` are those of the [reports](inlayer_passes::PassReport) of the passes that have run.
/// Inlined calls are dashed and green, calls that the inliner kept are red, and both give its
/// reason. Functions that the module does not have, or no longer has, are dashed.
pub fn calls<'a>(module: &'a Module, remarks: impl IntoIterator<Item = &'a Remark>) -> String {
    let context = &module.context;
    let (mut writer, mut ids) = (Writer::new(), BTreeMap::new());
    // By caller, callee, and whether the calls were inlined.
    let mut arrows = BTreeMap::<_, Arrow<'_>>::new();
    for (id, graph) in module.graphs.iter().enumerate() {
        let caller = context.text(graph.name());
        let style = if graph.linkage() == Linkage::Entry { "penwidth=2" } else { "" };
        writer.node(id, &[caller, &format!("nodes: {}", graph.node_count())], style);
        ids.insert(caller, id);
        for call in graph.references().filter(|&node| context.is_call(node)) {
            let callee = context.callee(call).map_or(UNKNOWN, |callee| context.text(callee.name));
            arrows.entry((caller, callee, false)).or_default().count += 1;
        }
    }
    for remark in remarks {
        let callee = remark.callee.as_deref().unwrap_or(UNKNOWN);
        let arrow = arrows.entry((&remark.caller, callee, remark.is_inlined)).or_default();
        arrow.count += usize::from(remark.is_inlined);
        arrow.remarks.push(remark);
    }
    for ((caller, callee, is_inlined), arrow) in arrows {
        let [from, to] = [caller, callee].map(|name| {
            let next = ids.len();
            *ids.entry(name).or_insert_with(|| {
                writer.node(next, &[name], "style=dashed color=gray50 fontcolor=gray30");
                next
            })
        });
        let (verdict, style) = match is_inlined {
            true => ("inlined", "style=dashed color=darkgreen fontcolor=darkgreen"),
            false if arrow.remarks.is_empty() => ("called", ""),
            false => ("kept", "color=firebrick fontcolor=firebrick"),
        };
        writer.labelled_edge(from, to, &arrow.label(verdict), style);
    }
    writer.finish()
}

impl Arrow<'_> {
    /// The verdict, and each reason once. Of several costs it gives the last.
    fn label(&self, verdict: &str) -> Vec<String> {
        let times = if self.count > 1 { format!(" ×{}", self.count) } else { String::new() };
        let reasons: BTreeMap<String, String> = (self.remarks.iter())
            .map(|Remark { reason, cost, threshold, .. }| match reason {
                Reason::Cheap => (reason.to_string(), format!(" cost {cost} ≤ {threshold}")),
                Reason::Costly => (reason.to_string(), format!(" cost {cost} > {threshold}")),
                _ => (reason.to_string(), format!(" {reason}")),
            })
            .collect();
        [format!(" {verdict}{times}")].into_iter().chain(reasons.into_values()).collect()
    }
}
