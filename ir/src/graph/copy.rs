//! Copying one graph into another: the mechanism under inlining and compaction.
//!
//! Each node is written once, straight into its final place. Calls inside the copied body can be
//! expanded on the way, so a deep call tree costs its flattened size and not that at every level.

use rustc_hash::FxHashMap;

use super::handle::Gap;
use super::links::Head;
use super::order::{MIDDLE, STRIDE};
use super::storage::*;
use super::{At, BlockRef, EditError, Extent, Graph, Node, NodeRef, Step, Walk};
use crate::location::{Chain, Link, Links, Location, Locations};

/// A call, and the body that takes its place.
#[derive(Clone, Copy, Debug)]
pub struct Inlining<'g> {
    /// The graph that is called.
    pub callee: &'g Graph,
    /// How many of the call's operands come before its arguments.
    pub first_arg: usize,
    /// Any number. It is passed to the policy with each of the callee's nodes.
    pub key: usize,
}

/// What a policy has done with a node that refers to a graph.
#[derive(Clone, Copy, Debug)]
pub enum Treatment<'g> {
    /// Copy it like any other.
    Copy,
    /// Copy it, and erase the copy if nothing turns out to use it.
    CopyIfUsed,
    /// Leave it out. Nothing that is copied may use it.
    Drop,
    /// Copy a body in place of this call. The policy must not expand calls for ever.
    Inline(Inlining<'g>),
}

/// Copies bodies into callers. Keep one for many sites: it reuses its value map.
pub struct Copier<'c> {
    locations: &'c Locations,
    /// Whether the copied nodes record the call that they replace.
    pub(crate) adds_frames: bool,
    scratch: Scratch,
}

#[derive(Default)]
struct Scratch {
    /// What each value became: one dense stretch for each body that is being copied.
    values: Vec<ValueIdx>,
    /// For a chain of a callee, the site that it was last joined to, and the result.
    joins: FxHashMap<Chain, (Chain, Chain)>,
    provisional: Vec<NodeIdx>,
}

/// A body that is being copied.
struct Source<'g> {
    graph: &'g Graph,
    walk: Walk,
    key: usize,
    /// Where its stretch of the value map starts.
    base: usize,
    /// The calls that its nodes end up inside.
    site: Chain,
}

impl<'g> Source<'g> {
    #[inline]
    fn slot(&self, value: ValueIdx) -> usize {
        self.base + self.graph.dense_slot(value)
    }
}

/// One copy in progress.
struct Writer<'a> {
    graph: &'a mut Graph,
    links: &'a mut Links,
    scratch: &'a mut Scratch,
    /// Where the next node goes: into `gap`, at `position + step`.
    gap: Gap,
    position: u64,
    step: u64,
    top: BlockIdx,
    top_step: u64,
    nested_step: u64,
}

impl<'c> Copier<'c> {
    pub(crate) fn new(locations: &'c Locations) -> Self {
        Self { locations, adds_frames: true, scratch: Scratch::default() }
    }

    /// Makes room for the call chains of `calls` more expansions.
    pub fn reserve(&mut self, calls: usize) {
        self.locations.links_mut().reserve(calls);
    }

    /// Replaces `call` by a copy of its callee's body, which is `extent` large once `policy` has
    /// been applied to it. The policy must not read locations.
    pub fn inline<'g>(
        &mut self,
        caller: &mut Graph,
        call: Node,
        inlining: Inlining<'g>,
        extent: &Extent,
        policy: impl FnMut(usize, NodeRef<'g>) -> Treatment<'g>,
    ) -> Result<(), EditError> {
        let (view, body) = (caller.node(call)?, inlining.callee.body());
        let uses_itself = view.operands().any(|operand| operand.node() == Some(view));
        if view.operands().len() != inlining.first_arg + body.params().len()
            || view.results().len() != body.yields().len()
        {
            return Err(EditError::Arity);
        } else if uses_itself {
            return Err(EditError::Undefined);
        }
        let mut links = self.locations.links_mut();
        let call_link = Link::Call { callee: inlining.callee.name, call: view.location() };
        let site = if self.adds_frames { links.add(call_link) } else { Chain::NONE };
        self.scratch.values.clear();
        let source = self.scratch.open(inlining.callee, inlining.key, site);
        for (param, arg) in body.params().zip(view.operands().skip(inlining.first_arg)) {
            self.scratch.values[source.slot(param.idx)] = arg.idx;
        }

        caller.reserve(extent);
        let gap = caller.gap(At::Before(call))?;
        let source =
            Writer::new(caller, &mut links, &mut self.scratch, gap, extent).copy(source, policy);
        for (index, yielded) in body.yields().enumerate() {
            let result = caller.node(call)?.result(index).ok_or(EditError::OutOfRange)?.id();
            caller.replace_uses(
                result,
                caller.value_handle(self.scratch.values[source.slot(yielded.idx)]),
            )?;
        }
        caller.erase(call)?;
        self.scratch.erase_unused(caller);
        Ok(())
    }

    /// A copy of `graph` in fresh arenas, in program order, with `policy` applied as in
    /// [`inline`](Self::inline). Fails if the graph uses a value before it defines it.
    pub fn rebuild<'g>(
        &mut self,
        graph: &'g Graph,
        key: usize,
        extent: &Extent,
        policy: impl FnMut(usize, NodeRef<'g>) -> Treatment<'g>,
    ) -> Result<Graph, EditError> {
        let mut copy = Graph {
            linkage: graph.linkage,
            hint: graph.hint,
            relabeled: graph.relabeled,
            ..Graph::new(graph.name)
        };
        let (body, mut whole) = (graph.body(), *extent);
        whole.extra_values += body.params().len();
        whole.pooled_uses += body.yields().len();
        copy.reserve(&whole);

        self.scratch.values.clear();
        let source = self.scratch.open(graph, key, Chain::NONE);
        let (gap, mut links) = (copy.gap_at_end(BlockIdx::BODY), self.locations.links_mut());
        let mut writer = Writer::new(&mut copy, &mut links, &mut self.scratch, gap, extent);
        writer.copy_params(&source, body);
        let source = writer.copy(source, policy);
        writer.copy_terminator(&source, body);
        self.scratch.erase_unused(&mut copy);
        // What was not yet defined has been mapped to the dummy node.
        if copy.value_data(ValueIdx::NIL).first_use == UseIdx::NIL {
            Ok(copy)
        } else {
            Err(EditError::Undefined)
        }
    }
}

impl Graph {
    /// Rebuilds the arenas without tombstones or spare room, in program order. All handles go
    /// stale.
    pub fn compact(&mut self) -> Result<(), EditError> {
        let no_links = Locations::default();
        *self = Copier::new(&no_links).rebuild(self, 0, &self.extent(), |_, _| Treatment::Copy)?;
        self.shrink_to_fit();
        Ok(())
    }
}

impl Graph {
    /// A number below the count of nodes and extra values together.
    #[inline(always)]
    fn dense_slot(&self, value: ValueIdx) -> usize {
        value.slot() + if value.node().is_some() { 0 } else { self.nodes.len() }
    }

    /// The inliner's hot loop. As a function of its own, it may assume that its arguments do not
    /// alias, which keeps the arenas' addresses in registers.
    #[inline(never)]
    fn copy_small_run<'g>(
        &mut self,
        first: NodeRef<'g>,
        values: &mut [ValueIdx],
        chain: Chain,
        gap: &mut Gap,
        position: &mut u64,
        step: u64,
    ) -> NodeRef<'g> {
        let (source, start) = (first.graph, NodeIdx(self.nodes.len() as u32));
        let (mut last, mut next, mut prev) = (first.idx, first.idx, gap.prev);
        while let Some(idx) = next.some()
            && let data @ NodeData { shape: Shape::Small { len, op, operands }, .. } =
                &source.nodes[idx]
            && data.location.chain == first.location().chain
        {
            let copy = NodeIdx(self.nodes.len() as u32);
            *position += step;
            self.nodes.push(NodeData {
                shape: Shape::Small { len: *len, op: *op, operands: [UseData::UNLINKED; 2] },
                result: ValueData::new(data.result.ty, data.result.name),
                next: NodeIdx(copy.0 + 1),
                prev,
                block: gap.block,
                position: Position(*position),
                location: Location { chain, ..data.location },
            });
            for (index, operand) in operands.iter().enumerate() {
                if index < usize::from(*len) {
                    self.link_use(copy.operand(index), values[source.dense_slot(operand.value)]);
                }
            }
            values[idx.0 as usize] = copy.result();
            (last, next, prev) = (idx, data.next, copy);
        }
        self.link_run(*gap, start, prev);
        gap.prev = prev;
        NodeRef { graph: source, idx: last }
    }
}

impl Scratch {
    #[inline]
    fn open<'g>(&mut self, graph: &'g Graph, key: usize, site: Chain) -> Source<'g> {
        let base = self.values.len();
        self.values.resize(base + graph.nodes.len() + graph.extra_values.len(), ValueIdx::NIL);
        Source { graph, walk: Walk::new(graph.body()), key, base, site }
    }

    fn erase_unused(&mut self, graph: &mut Graph) {
        for node in self.provisional.drain(..) {
            // Refused exactly if the node is used.
            let _ = graph.erase(graph.node_handle(node));
        }
    }
}

impl<'a> Writer<'a> {
    #[inline]
    fn new(
        graph: &'a mut Graph,
        links: &'a mut Links,
        scratch: &'a mut Scratch,
        gap: Gap,
        extent: &Extent,
    ) -> Self {
        let count = extent.nodes as u64;
        let (position, step) = graph.make_room(gap, count);
        let nested_step = if count < MIDDLE / STRIDE { STRIDE } else { MIDDLE / (count + 1) };
        Self {
            graph,
            links,
            scratch,
            gap,
            position,
            step,
            top: gap.block,
            top_step: step,
            nested_step,
        }
    }

    /// Copies the nodes of `source`, and hands it back with its values mapped.
    fn copy<'g>(
        &mut self,
        mut source: Source<'g>,
        mut policy: impl FnMut(usize, NodeRef<'g>) -> Treatment<'g>,
    ) -> Source<'g> {
        let mut callers: Vec<(Source<'g>, NodeRef<'g>)> = Vec::new();
        while let Some(step) = source.walk.step::<false>(source.graph) {
            match step {
                Step::Node(node) => match node.data().shape {
                    Shape::Small { .. } => {
                        let last = self.copy_small_run(&source, node);
                        source.walk.skip_to(last);
                    }
                    _ if !node.op().refers_to_graph() => self.copy_general(&source, node),
                    _ => match policy(source.key, node) {
                        Treatment::Copy => self.copy_general(&source, node),
                        Treatment::CopyIfUsed => {
                            self.copy_general(&source, node);
                            self.scratch.provisional.push(self.gap.prev);
                        }
                        Treatment::Drop => source.walk.skip_blocks(),
                        Treatment::Inline(inlining) => {
                            source.walk.skip_blocks();
                            let callee = self.enter_call(&source, node, inlining);
                            callers.push((std::mem::replace(&mut source, callee), node));
                        }
                    },
                },
                Step::Enter(block) if block.idx == BlockIdx::BODY => {}
                Step::Enter(block) => self.enter_block(&source, block),
                Step::Leave(block) if block.idx != BlockIdx::BODY => {
                    self.copy_terminator(&source, block)
                }
                Step::Leave(body) => {
                    let Some((caller, call)) = callers.pop() else { break };
                    let values = &mut self.scratch.values;
                    for (result, yielded) in call.results().zip(body.yields()) {
                        values[caller.slot(result.idx)] = values[source.slot(yielded.idx)];
                    }
                    values.truncate(source.base);
                    source = caller;
                }
                Step::Close(_) => self.close_node(),
            }
        }
        source
    }

    /// Copies `first` and the small nodes with its chain that follow it. Gives the last of them.
    #[inline]
    fn copy_small_run<'g>(&mut self, source: &Source<'g>, first: NodeRef<'g>) -> NodeRef<'g> {
        let chain = self.relocate(source, first.location()).chain;
        let values = &mut self.scratch.values[source.base..];
        self.graph.copy_small_run(
            first,
            values,
            chain,
            &mut self.gap,
            &mut self.position,
            self.step,
        )
    }

    fn copy_general(&mut self, source: &Source<'_>, node: NodeRef<'_>) {
        let (data, extras) = (node.data(), source.graph.extras_of(Owner::Node(node.idx)));
        let head = Head {
            op: data.op(),
            attrs: data.attrs(),
            result: data
                .has_first_result()
                .then(|| ValueData::new(data.result.ty, data.result.name)),
            location: self.relocate(source, data.location),
            has_more: node.has_blocks() || !extras.is_empty(),
        };
        self.position += self.step;
        let operands = node.operands().map(|operand| self.scratch.values[source.slot(operand.idx)]);
        let copy = self.graph.push_node(self.gap, self.position, head, operands);
        if !extras.is_empty() {
            self.copy_extras(source, extras, Owner::Node(copy));
        }
        self.scratch.values[source.slot(node.idx.result())] = copy.result();
        self.gap.prev = copy;
    }

    #[inline]
    fn copy_of(&self, source: &Source<'_>, node: NodeIdx) -> NodeIdx {
        NodeIdx(self.scratch.values[source.slot(node.result())].slot() as u32)
    }

    #[inline]
    fn copy_extras(&mut self, source: &Source<'_>, extras: &[ValueIdx], owner: Owner) {
        for &value in extras {
            let data = source.graph.value_data(value);
            self.scratch.values[source.slot(value)] =
                self.graph.push_extra(owner, ValueData::new(data.ty, data.name));
        }
    }

    #[inline]
    fn copy_params(&mut self, source: &Source<'_>, block: BlockRef<'_>) {
        self.copy_extras(
            source,
            source.graph.extras_of(Owner::Block(block.idx)),
            Owner::Block(self.gap.block),
        );
    }

    #[inline]
    fn enter_block(&mut self, source: &Source<'_>, block: BlockRef<'_>) {
        let owner = self.copy_of(source, source.graph.blocks[block.idx].owner);
        let last = (self.graph.blocks[self.gap.block].owner == owner).then_some(self.gap.block);
        self.gap = Gap {
            block: self.graph.push_block(owner, last),
            prev: NodeIdx::NIL,
            next: NodeIdx::NIL,
        };
        (self.position, self.step) = (MIDDLE, self.nested_step);
        self.copy_params(source, block);
    }

    #[inline]
    fn copy_terminator(&mut self, source: &Source<'_>, block: BlockRef<'_>) {
        let yields = block.yields().map(|value| self.scratch.values[source.slot(value.idx)]);
        self.graph.link_operands(Owner::Block(self.gap.block), yields);
        if let Some(scope) = block.exit() {
            self.graph.blocks[self.gap.block].exit = self.copy_of(source, scope.idx);
        }
    }

    #[inline]
    fn close_node(&mut self) {
        let prev = self.graph.blocks[self.gap.block].owner;
        let NodeData { block, next, position, .. } = self.graph.nodes[prev];
        self.gap = Gap { block, prev, next };
        (self.position, self.step) =
            (position.0, if block == self.top { self.top_step } else { self.nested_step });
    }

    #[inline]
    fn enter_call<'g>(
        &mut self,
        caller: &Source<'g>,
        call: NodeRef<'g>,
        inlining: Inlining<'g>,
    ) -> Source<'g> {
        let location = self.relocate(caller, call.location());
        let site = self.links.add(Link::Call { callee: inlining.callee.name, call: location });
        let callee = self.scratch.open(inlining.callee, inlining.key, site);
        let values = &mut self.scratch.values;
        for (param, arg) in
            callee.graph.body().params().zip(call.operands().skip(inlining.first_arg))
        {
            values[callee.slot(param.idx)] = values[caller.slot(arg.idx)];
        }
        callee
    }

    #[inline(always)]
    fn relocate(&mut self, source: &Source<'_>, location: Location) -> Location {
        let chain = if location.chain == Chain::NONE {
            source.site
        } else {
            self.join(location.chain, source.site)
        };
        Location { chain, ..location }
    }

    fn join(&mut self, inner: Chain, outer: Chain) -> Chain {
        if outer == Chain::NONE {
            return inner;
        }
        let known = self.scratch.joins.entry(inner).or_default();
        if known.0 != outer {
            *known = (outer, self.links.add(Link::Join { inner, outer }));
        }
        known.1
    }
}

impl std::fmt::Debug for Copier<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Copier").finish_non_exhaustive()
    }
}
