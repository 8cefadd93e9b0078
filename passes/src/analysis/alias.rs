//! Which values may share mutable memory, and where that memory is written.
//!
//! Values that may be, or hold, the same object are put into one class by union-find (Steensgaard's
//! method), so the cost is near linear. Within a class, [types](super::regions) tell objects apart.

use inlayer_ir::{
    BlockRef, Effects, Graph, NodeMap, NodeRef, Op, Operands, Step, Traits, ValueMap, ValueRef,
};
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::Facts;
use super::regions::{ALL, DATA, Reach, Reaches, Regions, is_plain};

/// All that the caller, or any unknown code, can reach. It is also the class of a value that was
/// made after the analysis.
const OUTSIDE: u32 = 0;
/// Stands for the state outside the program.
const STATE: u32 = 1;

/// The aliasing and escaping of one graph's values.
///
/// It stays true while nodes are erased or hoisted, and values replaced by equal ones.
pub struct Aliases {
    values: ValueMap<(u32, Option<Reach>)>,
    classes: Vec<u32>,
    /// For each class, the regions of it that the caller gets, or whose identity is tested.
    exposed: Vec<Regions>,
    /// Each node's place in program order, and the last place in its blocks.
    spans: NodeMap<(u32, u32)>,
    /// For a class and a region, the places that write it, in order.
    writes: FxHashMap<(u32, usize), Vec<u32>>,
}

struct Analysis<'a> {
    facts: Facts<'a>,
    reaches: Reaches,
    values: ValueMap<(u32, Option<Reach>)>,
    sets: UnionFind<u32>,
    exposed: Vec<(u32, Regions)>,
    writes: Vec<(u32, Regions, u32)>,
}

fn selected<'g>(node: NodeRef<'g>, operands: Operands) -> impl Iterator<Item = ValueRef<'g>> {
    let count = if operands.is_empty() { 0 } else { usize::MAX };
    node.operands()
        .take(count)
        .enumerate()
        .filter(move |&(index, _)| operands.contains(index))
        .map(|(_, operand)| operand)
}

/// What an access to a value with this reach may touch.
fn touched(reach: Reach, effects: Effects) -> Regions {
    if effects.has(Traits::SHALLOW) { reach.own } else { reach.all() }
}

fn regions(set: Regions) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(set), |set| Some(set & set.wrapping_sub(1)))
        .take_while(|&set| set != 0)
        .map(|set| set.trailing_zeros() as usize)
}

impl Aliases {
    /// Analyses `graph`.
    pub fn new(graph: &Graph, facts: Facts<'_>) -> Self {
        let (reaches, exposed, writes) = Default::default();
        let mut analysis = Analysis {
            facts,
            reaches,
            values: ValueMap::new(graph),
            sets: UnionFind::new(2),
            exposed,
            writes,
        };
        let (mut spans, mut place) = (NodeMap::new(graph), 0);
        for step in graph.body().walk() {
            match step {
                Step::Enter(block) => block.params().for_each(|param| _ = analysis.define(param)),
                // These are half of a flattened model, and `locate` knows them without an entry.
                Step::Node(node)
                    if node.op() == Op::CONSTANT
                        && node.result(0).is_some_and(|result| is_plain(result.ty())) => {}
                Step::Node(node) => {
                    place += 1;
                    spans[node.id()] = (place, place);
                    analysis.visit(node, place);
                }
                Step::Leave(block) => analysis.leave(block),
                Step::Close(node) => spans[node.id()].1 = place,
            }
        }
        let classes = analysis.sets.into_labeling();
        let (mut exposed, mut writes) =
            (vec![0; classes.len()], FxHashMap::<_, Vec<u32>>::default());
        exposed[classes[OUTSIDE as usize] as usize] = ALL;
        analysis
            .exposed
            .into_iter()
            .for_each(|(set, regions)| exposed[classes[set as usize] as usize] |= regions);
        for (set, written, place) in analysis.writes {
            regions(written).for_each(|region| {
                writes.entry((classes[set as usize], region)).or_default().push(place)
            });
        }
        Self { values: analysis.values, classes, exposed, spans, writes }
    }

    fn locate(&self, value: ValueRef<'_>) -> (u32, Option<Reach>) {
        let (set, reach) = self.values[value.id()];
        // The only values that passes make without analysing again are constants that nothing
        // writes.
        let is_immutable =
            || value.ty().is_scalar() || value.node().is_some_and(|node| node.op() == Op::CONSTANT);
        (self.classes[set as usize], reach.or_else(|| is_immutable().then(Reach::default)))
    }

    fn is_written(&self, class: u32, set: Regions, (from, to): (u32, u32)) -> bool {
        let mut places = regions(set).filter_map(|region| self.writes.get(&(class, region)));
        places.any(|places| {
            places
                .get(places.partition_point(|&place| place < from))
                .is_some_and(|&place| place <= to)
        })
    }

    /// Whether `value` can be, or hold, anything mutable.
    pub fn is_mutable(&self, value: ValueRef<'_>) -> bool {
        self.locate(value).1.is_none_or(|reach| reach.all() != 0)
    }

    /// Whether the elements of `value` stay as they are while the graph runs.
    pub fn is_never_written(&self, value: ValueRef<'_>) -> bool {
        let (class, reach) = self.locate(value);
        reach.is_some_and(|reach| !self.is_written(class, reach.own, (0, u32::MAX)))
    }

    /// Whether no one can tell `value` from an equal one: nothing in it is written, escapes, or has
    /// its identity tested.
    pub fn is_interchangeable(&self, value: ValueRef<'_>) -> bool {
        let (class, reach) = self.locate(value);
        self.is_private(value)
            && reach.is_some_and(|reach| !self.is_written(class, reach.all(), (0, u32::MAX)))
    }

    /// A number that `value` shares with all that it may be, hold, or be held by, if it is mutable.
    pub fn class(&self, value: ValueRef<'_>) -> Option<u32> {
        self.is_mutable(value).then(|| self.locate(value).0)
    }

    /// Whether only this graph can see `value`, and all that it holds.
    pub fn is_private(&self, value: ValueRef<'_>) -> bool {
        let (class, reach) = self.locate(value);
        reach.is_some_and(|reach| self.exposed[class as usize] & reach.all() == 0)
    }

    /// Whether what `reader` reads may be written anywhere from the start of `first` to the end of
    /// `last`.
    pub fn is_clobbered(
        &self,
        reader: NodeRef<'_>,
        effects: Effects,
        first: NodeRef<'_>,
        last: NodeRef<'_>,
    ) -> bool {
        let span = (self.spans[first.id()].0, self.spans[last.id()].1);
        let is_changed = |operand| match self.locate(operand) {
            (class, Some(reach)) => self.is_written(class, touched(reach, effects), span),
            (_, None) => true,
        };
        span.0 == 0
            || span.1 == 0
            || effects.has(Traits::TOUCHES_ESCAPED)
            || (effects.has(Traits::READS_STATE) && self.is_written(STATE, 1, span))
            || selected(reader, effects.reads).any(is_changed)
    }
}

impl Analysis<'_> {
    /// Tells whether `value` can be, or hold, anything mutable.
    #[inline(always)]
    fn define(&mut self, value: ValueRef<'_>) -> bool {
        if value.ty().is_scalar() {
            return false;
        }
        let reach = self.reaches.of(self.facts.types(), value.ty());
        let is_mutable = reach.all() != 0;
        self.values[value.id()] =
            (if is_mutable { self.sets.new_set() } else { OUTSIDE }, Some(reach));
        is_mutable
    }

    fn of(&self, value: ValueRef<'_>) -> (u32, Reach) {
        let (set, reach) = self.values[value.id()];
        (set, reach.unwrap_or_default())
    }

    /// Joins `value` to `set`, if it has anything in `regions`.
    fn join(&mut self, set: u32, regions: Regions, value: ValueRef<'_>) {
        let (other, reach) = self.of(value);
        if reach.all() & regions != 0 {
            self.sets.union(set, other);
        }
    }

    fn flow<'g>(
        &mut self,
        from: impl Iterator<Item = ValueRef<'g>>,
        to: impl Iterator<Item = ValueRef<'g>>,
    ) {
        from.zip(to).for_each(|(from, to)| self.join(self.of(to).0, self.of(to).1.all(), from));
    }

    fn visit(&mut self, node: NodeRef<'_>, place: u32) {
        let mut gives_mutable = false;
        for result in node.results() {
            gives_mutable |= self.define(result);
        }
        if node.op().is_control() || matches!(node.op(), Op::FUNCTION | Op::UNINITIALIZED) {
            return;
        }
        let effects = self.facts.effects(node);

        if (effects.writes | effects.stores).is_empty()
            && !effects.has(Traits::WRITES_STATE | Traits::TOUCHES_ESCAPED | Traits::TESTS_IDENTITY)
            && !gives_mutable
        {
            return;
        }
        let is_text = || {
            node.op() == Op::CONSTANT
                && self.facts.context.attrs(node.attrs()).iter().any(|(_, attr)| attr.has_opaque())
        };
        // A tensor constant is one object for all evaluations.
        let is_shared = is_text()
            || effects.has(Traits::TOUCHES_ESCAPED)
            || (!effects.has(Traits::FRESH) && effects.aliases.is_empty());
        let is_new = effects.traits.contains(Traits::FRESH | Traits::SHALLOW);
        // All results of a node may be one object. Joining them first keeps a wide node linear.
        let (mut first, mut shared) = (None, 0);
        for result in node.results() {
            let (set, reach) = self.of(result);
            if reach.all() != 0 {
                shared |= if is_new { reach.inside } else { reach.all() };
                if let Some(other) = first.replace(set) {
                    self.sets.union(other, set);
                }
            }
        }
        if let Some(first) = first {
            selected(node, effects.aliases).for_each(|operand| self.join(first, shared, operand));
            if is_shared || (effects.has(Traits::READS_STATE) && !effects.has(Traits::FRESH)) {
                self.sets.union(first, OUTSIDE);
            }
        }

        // What is stored, but in no operand or result, is stored outside.
        let stores_outside = effects.has(Traits::WRITES_STATE | Traits::TOUCHES_ESCAPED)
            || (effects.writes | effects.aliases).is_empty();
        let mut holder = (stores_outside && !effects.stores.is_empty()).then_some((OUTSIDE, ALL));
        for operand in selected(node, effects.writes) {
            let (set, reach) = self.of(operand);
            self.writes.push((set, touched(reach, effects), place));
            // An op that goes beyond the elements can make a tensor share another's data.
            let held = if effects.has(Traits::SHALLOW) {
                reach.inside
            } else {
                reach.inside | (reach.own & DATA)
            };
            if held != 0 && !effects.stores.is_empty() {
                let (first, inside) = holder.unwrap_or((set, 0));
                self.sets.union(first, set);
                holder = Some((first, inside | held));
            }
        }
        if let Some((set, inside)) = holder {
            selected(node, effects.stores).for_each(|operand| self.join(set, inside, operand));
        }
        if effects.has(Traits::TESTS_IDENTITY) {
            node.operands().for_each(|operand| self.expose(operand));
        }
        self.writes.extend(effects.has(Traits::TOUCHES_ESCAPED).then_some((OUTSIDE, ALL, place)));
        self.writes.extend(effects.has(Traits::WRITES_STATE).then_some((STATE, 1, place)));
    }

    fn expose(&mut self, value: ValueRef<'_>) {
        let (set, reach) = self.of(value);
        self.exposed.push((set, reach.all()));
    }

    fn leave(&mut self, block: BlockRef<'_>) {
        if let Some(looping) = block.owning_loop() {
            self.flow(looping.initial(), looping.carried());
            self.flow(looping.initial(), looping.node().results());
        }
        match block.target() {
            Some(target) if let Some(looping) = target.as_loop() => {
                self.flow(looping.next(), looping.carried());
                self.flow(looping.next(), target.results());
            }
            Some(target) if target.op().is_control() => self.flow(block.yields(), target.results()),
            // An unknown op may run its blocks at any time, as often as it likes.
            Some(_) => {
                let used = block.all_nodes().flat_map(NodeRef::operands);
                block
                    .params()
                    .chain(block.yields())
                    .chain(used)
                    .for_each(|value| self.join(OUTSIDE, ALL, value));
            }
            None => {
                block.params().for_each(|param| self.join(OUTSIDE, ALL, param));
                block.yields().for_each(|value| self.expose(value));
            }
        }
    }
}

impl std::fmt::Debug for Aliases {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Aliases").finish_non_exhaustive()
    }
}
