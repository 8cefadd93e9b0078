//! The shape of the function being built: which stretches of it lie in which construct.
//!
//! A clock ticks at each assignment and boundary, so "is this inside that" compares two times.

use crate::graph::{Block, BlockMap, Graph, Node, Value};
use crate::types::Type;

pub(super) type Time = u32;

/// A moment of building, and the region that was innermost then.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub(super) time: Time,
    pub(super) region: usize,
    pub(super) is_reachable: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ConstructKind {
    If,
    Loop,
    // These three become a `prim::Scope` only if something exits them.
    Body,
    AroundLoop,
    InsideLoop,
}

/// A way for control to reach the end of a construct: the terminator of `block`.
pub(super) struct Edge {
    pub(super) block: Block,
    pub(super) point: Point,
    pub(super) yields: Vec<Value>,
}

/// How an arm ends, from the least to the most say in the type of the result.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Ending {
    /// In a `return`, `break` or `continue`.
    Exit,
    /// Where control cannot reach, as after a `raise`.
    Unreached,
    Reached,
}

/// What an arm that has been built gives.
#[derive(Clone, Copy)]
pub(super) struct Arm {
    pub(super) ending: Ending,
    pub(super) given: Option<(Value, Type)>,
}

pub(super) struct Construct {
    pub(super) kind: ConstructKind,
    /// For a scope, none until it ends, and none for good if nothing exits it.
    pub(super) node: Option<Node>,
    /// For a scope, the node after which it starts.
    pub(super) after: Option<Node>,
    pub(super) entry: Point,
    /// Where its last region ended.
    pub(super) end: Point,
    pub(super) edges: Vec<Edge>,
    /// The operands of a loop.
    pub(super) operands: Vec<Value>,
    pub(super) results: Vec<Type>,
    /// For an `if` that has got to its `else`, the arm before that.
    pub(super) first_arm: Option<Arm>,
    /// A loop that only an exit ends.
    pub(super) is_endless: bool,
}

/// An arm, a loop's body, or the inside of a scope.
#[derive(Clone, Copy)]
pub(super) struct Region {
    pub(super) construct: usize,
    pub(super) parent: usize,
    /// A further ancestor, chosen so that searching upwards takes O(log depth).
    jump: usize,
    depth: usize,
    pub(super) start: Time,
    pub(super) end: Time,
    /// The body of the innermost loop that it lies in, or 0.
    pub(super) loop_body: usize,
}

impl Region {
    pub(super) fn contains(&self, time: Time) -> bool {
        (self.start..self.end).contains(&time)
    }
}

pub(super) struct Regions {
    /// Region 0 lies around everything.
    pub(super) all: Vec<Region>,
    pub(super) constructs: Vec<Construct>,
    pub(super) current: usize,
    pub(super) is_reachable: bool,
    /// The construct that the current block's terminator exits, if it is terminated.
    pub(super) exit: Option<usize>,
    clock: Time,
    has_ended: BlockMap<bool>,
}

impl Regions {
    pub(super) fn new(graph: &Graph) -> Self {
        let root = Region {
            construct: 0,
            parent: 0,
            jump: 0,
            depth: 0,
            start: 0,
            end: Time::MAX,
            loop_body: 0,
        };
        Self {
            all: vec![root],
            constructs: Vec::new(),
            current: 0,
            is_reachable: true,
            exit: None,
            clock: 0,
            has_ended: BlockMap::new(graph),
        }
    }

    #[inline]
    pub(super) fn now(&mut self) -> Point {
        self.clock += 1;
        Point { time: self.clock, region: self.current, is_reachable: self.is_reachable }
    }

    /// Starts a construct, and its first region.
    pub(super) fn begin(&mut self, kind: ConstructKind, node: Option<Node>) -> &mut Construct {
        let (entry, index) = (self.now(), self.constructs.len());
        let (edges, operands, results) = Default::default();
        self.constructs.push(Construct {
            kind,
            node,
            after: None,
            entry,
            end: entry,
            edges,
            operands,
            results,
            first_arm: None,
            is_endless: false,
        });
        self.open(index);
        &mut self.constructs[index]
    }

    pub(super) fn open(&mut self, construct: usize) {
        let (index, parent) = (self.all.len(), self.all[self.current]);
        let (first, second) = (self.all[parent.jump], self.all[self.all[parent.jump].jump]);
        let jump = if parent.depth - first.depth == first.depth - second.depth {
            first.jump
        } else {
            self.current
        };
        let loop_body = if self.constructs[construct].kind == ConstructKind::Loop {
            index
        } else {
            parent.loop_body
        };
        let start = self.now().time;
        self.all.push(Region {
            construct,
            parent: self.current,
            jump,
            depth: parent.depth + 1,
            start,
            end: Time::MAX,
            loop_body,
        });
        self.current = index;
    }

    /// Ends the innermost region, and gives its construct.
    pub(super) fn close(&mut self) -> usize {
        let end = self.now();
        let region = &mut self.all[self.current];
        (region.end, self.current) = (end.time + 1, region.parent);
        self.constructs[region.construct].end = end;
        region.construct
    }

    pub(super) fn innermost(&self) -> &Construct {
        &self.constructs[self.all[self.current].construct]
    }

    #[inline]
    pub(super) fn is_open(&self, region: usize) -> bool {
        self.all[region].end == Time::MAX
    }

    pub(super) fn end_block(&mut self, block: Block) {
        self.has_ended[block] = true;
    }

    #[inline]
    pub(super) fn is_block_open(&self, block: Block, current: Block) -> bool {
        block == current || !self.has_ended[block]
    }

    /// The outermost of `region` and those around it that `time` lies outside of, if there is one.
    pub(super) fn outermost_without(&self, mut region: usize, time: Time) -> Option<&Region> {
        if self.all[region].contains(time) {
            return None;
        }
        while !self.all[self.all[region].parent].contains(time) {
            let Region { parent, jump, .. } = self.all[region];
            region = if self.all[jump].contains(time) { parent } else { jump };
        }
        Some(&self.all[region])
    }
}
