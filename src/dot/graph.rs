//! The drawing of one graph.

use inlayer_ir::{
    BlockRef, Context, Graph, Graphs, Linkage, Location, Module, NameError, NodeMap, NodeRef, Op,
    Step, Traits, ValueMap, ValueRef,
};

use super::writer::Writer;

const CONTROL: &str = "style=dashed color=steelblue";
const ORDER: &str = "style=dotted color=firebrick";
/// Only keeps a box below the effects that come before it.
const BELOW: &str = "style=invis";

/// How many parameters and constants one box lists.
const LONGEST_LIST: usize = 24;

/// The graph called `name`, in DOT.
///
/// Each node is a box with its line of IR and the constants that it takes, and each block is a
/// frame. Solid arrows carry values, dashed ones control, and dotted ones join in order the nodes
/// of a block that may write or raise.
pub fn graph(module: &Module, name: &str) -> Result<String, NameError> {
    let graph = module.graph(name)?;
    let text = print_alone(&module.context, graph);
    let mut lines = text.lines().map(str::trim).skip_while(|line| !line.starts_with("graph"));
    let mut drawing = Drawing {
        context: &module.context,
        writer: Writer::new(),
        boxes: 0,
        sources: ValueMap::new(graph),
        holders: NodeMap::new(graph),
        last_effects: Vec::new(),
        arrows: Vec::new(),
    };
    for step in graph.body().walk() {
        match step {
            Step::Enter(block) => {
                let height = if block.owner().is_none() { block.params().len().max(1) } else { 1 };
                drawing.enter(block, &lines.by_ref().take(height).collect::<Vec<_>>());
            }
            Step::Node(node) => drawing.visit(node, lines.next().unwrap_or_default()),
            Step::Leave(block) => drawing.leave(block, lines.next().unwrap_or_default()),
            Step::Close(node) => drawing.close(node),
        }
    }
    Ok(drawing.finish())
}

/// The text of `graph` without comments, so that the labels are what the printer would write.
fn print_alone(context: &Context, graph: &Graph) -> String {
    let mut module = Module { context: context.clone(), graphs: Graphs::default() };
    let copy = module.graphs.insert(graph.clone());
    copy.set_linkage(Linkage::Entry);
    for node in copy.body().all_nodes().map(NodeRef::id).collect::<Vec<_>>() {
        copy.set_location(node, Location::NONE).expect("the node is the copy's own");
    }
    module.to_string()
}

/// How a value is shown to its users.
#[derive(Clone, Default)]
enum Source {
    #[default]
    Undefined,
    /// By an arrow from this box.
    Box(usize),
    /// By this line in each of them. Arrows from pooled constants would cross the whole drawing.
    Constant(String),
}

/// The boxes that concern a node with blocks.
#[derive(Clone, Default)]
struct Holder {
    own: usize,
    /// The terminators that give it its results.
    ends: Vec<usize>,
}

struct Drawing<'m> {
    context: &'m Context,
    writer: Writer,
    boxes: usize,
    sources: ValueMap<Source>,
    holders: NodeMap<Holder>,
    /// For each open block, the box of its last node with effects, or else its header.
    last_effects: Vec<usize>,
    /// These come last, because an arrow inside a frame draws both its ends into that frame.
    arrows: Vec<(usize, usize, &'static str)>,
}

impl Drawing<'_> {
    fn enter(&mut self, block: BlockRef<'_>, header: &[&str]) {
        if block.owner().is_some() {
            let fill = ["#fdf6e3", "#eef3fa"][self.last_effects.len() % 2];
            self.writer.open_frame(self.boxes, fill);
        }
        let id = self.add_box(header, [], "style=\"rounded,filled\" fillcolor=gray90");
        self.define(block.params(), id);
        self.arrows.extend(block.owner().map(|node| (self.holders[node.id()].own, id, CONTROL)));
        self.last_effects.push(id);
    }

    fn visit(&mut self, node: NodeRef<'_>, line: &str) {
        if let Some(value) = node.result(0).filter(|value| value.is_used())
            && matches!(node.op(), Op::CONSTANT | Op::FUNCTION)
        {
            let declaration = line.split(" : ").next().unwrap_or(line);
            let attr = self.context.attrs(node.attrs()).first();
            let text = attr.map_or("None".into(), |(_, attr)| self.context.display_attr(attr));
            self.sources[value.id()] = Source::Constant(format!("  {declaration} = {text}"));
            return;
        }
        let has_effects = self.has_effects(node);
        let style = match node.has_blocks() {
            true => "fillcolor=lightsteelblue1",
            false if self.context.is_call(node) => "fillcolor=khaki1",
            false if has_effects => "fillcolor=mistyrose",
            false => "",
        };
        let halves: Vec<_> = line.strip_prefix("= ").unwrap_or(line).splitn(2, " = ").collect();
        let id = self.add_box(&halves, node.operands(), style);
        self.define(node.results(), id);
        self.holders[node.id()].own = id;
        if has_effects || node.has_blocks() {
            self.keep_order(id);
        } else {
            self.arrows.extend(self.last_effects.last().map(|&last| (last, id, BELOW)));
        }
    }

    fn leave(&mut self, block: BlockRef<'_>, line: &str) {
        let id = self.add_box(&[line], block.yields(), "style=\"rounded,filled\" fillcolor=gray90");
        self.keep_order(id);
        self.last_effects.pop();
        if let Some(target) = block.target() {
            self.holders[target.id()].ends.push(id);
            self.writer.close_frame();
        }
    }

    /// The results leave from a point below the blocks, so that their users come below them too.
    fn close(&mut self, node: NodeRef<'_>) {
        let id = self.add_box(&[], [], "shape=point width=0.1 height=0.1 fillcolor=steelblue");
        self.define(node.results(), id);
        self.arrows.extend(self.holders[node.id()].ends.iter().map(|&end| (end, id, CONTROL)));
        self.replace_last_effect(id);
    }

    fn finish(mut self) -> String {
        // One arrow is enough between two boxes, and that of a value sorts first.
        self.arrows.sort_unstable();
        self.arrows.dedup_by_key(|&mut (from, to, _)| (from, to));
        self.arrows.iter().for_each(|&(from, to, style)| self.writer.edge(from, to, style));
        self.writer.finish()
    }

    fn add_box<'g>(
        &mut self,
        lines: &[&str],
        operands: impl IntoIterator<Item = ValueRef<'g>>,
        style: &str,
    ) -> usize {
        let (id, mut label) = (self.boxes, lines.to_vec());
        for operand in operands {
            match &self.sources[operand.id()] {
                Source::Box(from) => self.arrows.push((*from, id, "")),
                Source::Constant(line) if label.len() <= LONGEST_LIST => {
                    label.extend((!label.contains(&&**line)).then_some(&**line));
                }
                _ => {}
            }
        }
        if label.len() > LONGEST_LIST {
            label.splice(LONGEST_LIST.., ["…"]);
        }
        self.writer.node(id, &label, style);
        self.boxes += 1;
        id
    }

    fn define<'g>(&mut self, values: impl Iterator<Item = ValueRef<'g>>, id: usize) {
        values.for_each(|value| self.sources[value.id()] = Source::Box(id));
    }

    fn has_effects(&self, node: NodeRef<'_>) -> bool {
        let effects = self.context.op(node.op()).effects();
        !effects.writes.is_empty()
            || effects.has(Traits::RAISES | Traits::WRITES_STATE | Traits::RANDOM)
    }

    fn keep_order(&mut self, id: usize) {
        let last = self.replace_last_effect(id);
        self.arrows.extend(last.map(|last| (last, id, ORDER)));
    }

    fn replace_last_effect(&mut self, id: usize) -> Option<usize> {
        Some(std::mem::replace(self.last_effects.last_mut()?, id))
    }
}
