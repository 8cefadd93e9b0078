//! Moving graphs between modules.

mod import;

use std::cell::LazyCell;
use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::context::Context;
use crate::diagnostic::render_frames;
use crate::graph::{Graph, Linkage, NodeRef, Remap, ValueRef};
use crate::graphs::Graphs;
use crate::module::{Module, NameError};
use crate::op_id::Op;
use crate::ops::{OpTable, TypeList};
use crate::types::Type;
use crate::verify::check_reference;
use import::Importer;

/// Why two modules cannot be linked. Both are as they were.
#[derive(Debug)]
#[non_exhaustive]
pub struct LinkError {
    /// What clashes, and where.
    pub message: String,
    /// The module that was to be consumed.
    pub module: Module,
}

impl fmt::Display for LinkError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for LinkError {}

impl Module {
    /// Moves the graphs of `other` into this module, after its own, so that calls between the two
    /// resolve. No node or buffer is copied. Both must be valid, and share their registry. An
    /// internal graph of `other` whose name is taken gets another.
    pub fn link(&mut self, mut other: Self) -> Result<(), Box<LinkError>> {
        let clash = self.check_room_for(&other).err();
        let mut importer = Importer::new(&other.context, &mut self.context);
        let ops =
            match clash.map_or_else(|| prepare(&mut importer, &self.graphs, &other.graphs), Err) {
                Ok(ops) => ops,
                Err(message) => return Err(Box::new(LinkError { message, module: other })),
            };
        importer.begin(ops);
        for mut graph in other.graphs.drain() {
            graph.remap(&mut importer);
            let context = &mut *importer.to;
            context.declarations.note_import(graph.name(), true);
            for node in graph.references() {
                if let Some(name) = context.referenced_graph(node) {
                    context.declarations.note_import(name, false);
                }
            }
            self.graphs.insert(graph);
        }
        Ok(())
    }

    fn check_room_for(&self, other: &Self) -> Result<(), String> {
        if !Arc::ptr_eq(self.context.registry(), other.context.registry()) {
            return Err("the modules have different registries".into());
        }
        let limits = self.context.limits;
        (limits.check_nodes(self.node_count() + other.node_count()))
            .and_then(|()| {
                limits.check_nesting(
                    other.graphs.iter().map(|graph| graph.block_depths().1).max().unwrap_or(0),
                )
            })
            .and_then(|()| self.check_budget(other.committed_memory().committed))
            .map_err(|error| error.to_string())
    }

    /// A copy of the graph `entry`, as the only entry, with all that it reaches and nothing else.
    pub fn extract(&self, entry: &str) -> Result<Self, NameError> {
        let entry = self.graph(entry)?.name();
        let mut part = Self::new(self.context.registry().clone());
        part.context.set_limits(self.context.limits);
        let mut importer = Importer::new(&self.context, &mut part.context);
        let ops =
            importer.merged_ops().expect("a module's ops do not clash with an empty module's");
        importer.begin(ops);
        let revision = importer.to.revision();
        for name in self.reached_from(vec![entry]) {
            let Some(mut graph) = self.graphs.get(name).cloned() else { continue };
            if graph.linkage() != Linkage::Subgraph {
                graph.set_linkage(if graph.name() == entry {
                    Linkage::Entry
                } else {
                    Linkage::Internal
                });
            }
            graph.remap(&mut importer);
            let is_verified = self.graphs.is_verified(name, self.context.revision());
            part.graphs.insert_verified(graph, is_verified.then_some(revision));
        }
        Ok(part)
    }
}

/// Finds every clash before anything has changed that a module could show.
fn prepare(importer: &mut Importer<'_>, ours: &Graphs, theirs: &Graphs) -> Result<OpTable, String> {
    let from = importer.from;
    // A dialect's call finds its graph by a name that it computes, which therefore has to stay.
    let methods = LazyCell::new(|| {
        let calls = theirs.iter().flat_map(Graph::references);
        calls.filter_map(|node| from.dialect_callee(node)).collect::<FxHashSet<_>>()
    });
    for graph in theirs.iter() {
        let (own, to) = (from.text(graph.name()), &*importer.to);
        let has = |context: &Context, graphs: &Graphs, name: &str| {
            context.find_symbol(name).is_some_and(|name| graphs.get(name).is_some())
        };
        let name = if !has(to, ours, own) {
            own.to_owned()
        } else if graph.linkage() != Linkage::Entry && !methods.contains(own) {
            let mut names = (ours.len()..).map(|number| format!("{own}.{number}"));
            names
                .find(|name| to.find_symbol(name).is_none() && !has(from, theirs, name))
                .unwrap_or_default()
        } else if own.is_empty() {
            return Err("both have a graph without a name".into());
        } else {
            return Err(NameError::Duplicate(own.into()).to_string());
        };
        importer.symbols[graph.name().index()] = Some(importer.to.intern(&name));
    }
    if let Some((&file, _)) = from.sources.iter().find(|&(&file, source)| {
        importer
            .to
            .find_symbol(from.text(file))
            .and_then(|file| importer.to.sources.get(&file))
            .is_some_and(|own| own != source)
    }) {
        return Err(format!(
            "both have a source named `{}`, with different texts",
            from.text(file)
        ));
    }
    for (node, callee) in crossings(from, theirs, importer.to, ours) {
        let (site, callee) = (
            shape(node.operands(), node.results(), |ty| importer.ty(ty)),
            signature(callee, |ty| ty),
        );
        check_crossing(importer.to, from, node, &site, &callee)?;
    }
    for (node, callee) in crossings(importer.to, ours, from, theirs) {
        let (site, callee) = (
            shape(node.operands(), node.results(), |ty| ty),
            signature(callee, |ty| importer.ty(ty)),
        );
        check_crossing(importer.to, importer.to, node, &site, &callee)?;
    }
    importer.merged_ops()
}

fn referenced_name(context: &Context, node: NodeRef<'_>) -> Option<String> {
    let named = context
        .named_graph(node)
        .filter(|_| node.op() == Op::FUNCTION)
        .or_else(|| Some(context.callee(node)?.name));
    named.map(|name| context.text(name).to_owned()).or_else(|| context.dialect_callee(node))
}

/// The nodes of `graphs` that call or name one of `others`.
fn crossings<'g>(
    context: &Context,
    graphs: &'g Graphs,
    other_context: &Context,
    others: &'g Graphs,
) -> Vec<(NodeRef<'g>, &'g Graph)> {
    let target = |node| {
        let name = referenced_name(context, node)?;
        let is_own = context.find_symbol(&name).is_some_and(|name| graphs.get(name).is_some());
        others.get(other_context.find_symbol(&name).filter(|_| !is_own)?)
    };
    graphs
        .iter()
        .flat_map(Graph::references)
        .filter_map(|node| Some((node, target(node)?)))
        .collect()
}

fn shape<'g>(
    inputs: impl Iterator<Item = ValueRef<'g>>,
    outputs: impl Iterator<Item = ValueRef<'g>>,
    mut map: impl FnMut(Type) -> Type,
) -> [TypeList; 2] {
    [inputs.map(|value| map(value.ty())).collect(), outputs.map(|value| map(value.ty())).collect()]
}

fn signature(graph: &Graph, map: impl FnMut(Type) -> Type) -> [TypeList; 2] {
    shape(graph.body().params(), graph.body().yields(), map)
}

/// The types are those of `merged`, and `node` is of `own`.
fn check_crossing(
    merged: &Context,
    own: &Context,
    node: NodeRef<'_>,
    site: &[TypeList; 2],
    callee: &[TypeList; 2],
) -> Result<(), String> {
    check_reference(merged.types(), node.op(), [&site[0], &site[1]], [&callee[0], &callee[1]])
        .map_err(|why| {
            let types = merged.types();
            let message = format!(
                "the use of `{}` does not fit its definition, {} -> {}: it {why}",
                referenced_name(own, node).unwrap_or_default(),
                types.display_list(&callee[0]),
                types.display_list(&callee[1])
            );
            render_frames(&message, &own.frames(node.graph().name(), node.location()))
        })
}
