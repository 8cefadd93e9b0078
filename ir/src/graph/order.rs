//! Sparse positions, which make "is A before B" one comparison.
//!
//! A new node takes a position between its neighbours'. Halving the gap each time would use it up
//! in a few dozen inserts, and compilers insert in bursts, so three things keep inserts cheap:
//!
//! 1. An *announced* burst gets room for all its nodes once, and is numbered evenly.
//! 2. Otherwise a burst is *predicted*: the n-th insert in a row, forwards or backwards, takes
//!    1/2n of the gap. A gap of g then lasts for about g^(2/3) inserts.
//! 3. When a gap runs out, the smallest aligned window around it that is sparse enough is
//!    *relabelled* (Bender et al., "Two simplified algorithms for maintaining order in a list").
//!    That bounds every pattern at amortised O(log n).

use super::Graph;
use super::handle::{At, EditError, Gap};
use super::storage::{NodeIdx, Position};

/// The position of a block's first node, which leaves room in both directions.
pub(super) const MIDDLE: u64 = 1 << 63;

/// The step at either end of a block: 32 million of them fit, and each holds a predicted burst of
/// as many.
pub(super) const STRIDE: u64 = 1 << 38;

/// The run of adjacent inserts that is in progress.
#[derive(Clone, Copy)]
pub(super) struct Burst {
    last: NodeIdx,
    is_forwards: bool,
    length: u32,
    /// How many announced nodes are still to come, and the step between them.
    announced: usize,
    step: u64,
}

impl Burst {
    pub(super) const NONE: Self =
        Self { last: NodeIdx::NIL, is_forwards: true, length: 0, announced: 0, step: 0 };
}

impl Graph {
    /// Announces that `count` nodes are about to be inserted at `at`, each next to the one before,
    /// forwards or backwards. They then relabel nothing.
    pub fn announce(&mut self, at: At, count: usize) -> Result<(), EditError> {
        // The first goes in the middle, since the direction is not known yet.
        let count = count.min(u32::MAX as usize);
        let (_, step) = self.make_room(self.gap(at)?, 2 * count as u64);
        self.burst = Burst { announced: count, step, ..Burst::NONE };
        Ok(())
    }

    /// The position for `node`, which is about to go into `gap`.
    #[inline]
    pub(super) fn choose_position(&mut self, gap: Gap, node: NodeIdx) -> u64 {
        let (low, high) = self.bounds(gap);
        let is_append = gap.next == NodeIdx::NIL && gap.prev != NodeIdx::NIL;
        if is_append && self.burst.announced == 0 && high - low > 2 * STRIDE {
            return low + STRIDE;
        }
        self.choose_position_in_burst(gap, node)
    }

    fn choose_position_in_burst(&mut self, gap: Gap, node: NodeIdx) -> u64 {
        let old = self.burst;
        let is_adjacent =
            old.last != NodeIdx::NIL && (old.last == gap.prev || old.last == gap.next);
        let is_forwards = if is_adjacent { old.last == gap.prev } else { gap.prev != NodeIdx::NIL };
        let continues = is_adjacent && (old.length == 0 || is_forwards == old.is_forwards);
        let length = if continues { old.length.saturating_add(1) } else { 0 };
        let announced = if continues || old.last == NodeIdx::NIL { old.announced } else { 0 };
        self.burst = Burst {
            last: node,
            is_forwards,
            length,
            announced: announced.saturating_sub(1),
            step: old.step,
        };

        let (mut low, mut high) = self.bounds(gap);
        if high - low < 2 {
            // A burst is expected to go on for as long again.
            self.relabel_around(gap, u64::from(length).max(1));
            (low, high) = self.bounds(gap);
        }
        let room = high - low;
        let step = match (gap.prev.some(), gap.next.some()) {
            (None, None) => return MIDDLE,
            _ if announced > 0 && continues && old.step < room => old.step,
            _ if announced > 0 && !continues => room / 2,
            (None, _) | (_, None) if room > 2 * STRIDE => STRIDE,
            _ => (room / (2 * u64::from(length.max(1)))).max(1),
        };
        if is_forwards { low + step } else { high - step }
    }

    /// Makes room for `count` nodes in `gap`. They are at `start + step`, `start + 2 * step`, ...
    pub(super) fn make_room(&mut self, gap: Gap, count: u64) -> (u64, u64) {
        let (mut low, mut high) = self.bounds(gap);
        if high - low <= count {
            self.relabel_around(gap, count);
            (low, high) = self.bounds(gap);
        }
        if (gap.prev, gap.next) == (NodeIdx::NIL, NodeIdx::NIL) {
            low = MIDDLE;
        }
        let step = ((high - low) / (count + 1)).min(STRIDE);
        let is_prepend = gap.prev == NodeIdx::NIL && gap.next != NodeIdx::NIL;
        (if is_prepend { high - step * (count + 1) } else { low }, step)
    }

    /// The positions on either side of `gap`. No node has 0 or `u64::MAX`.
    #[inline]
    fn bounds(&self, gap: Gap) -> (u64, u64) {
        let position = |node: NodeIdx| self.nodes[node].position.0;
        (gap.prev.some().map_or(0, position), gap.next.some().map_or(u64::MAX, position))
    }

    /// Spreads the nodes around `gap` evenly, as if `room` more stood in it.
    #[cold]
    fn relabel_around(&mut self, gap: Gap, room: u64) {
        // A window of 2^i positions may hold growth^i nodes. The smaller the growth, the rarer the
        // relabelling, so it is just enough for the whole range to hold the whole graph.
        let growth = (4.0 * (self.node_count() as f64 + room as f64)).max(1e6).powf(1.0 / 64.0);
        let anchor = self.nodes[gap.prev.some().unwrap_or(gap.next)].position.0;
        let (mut before, mut after) = (gap.prev, gap.next);
        let (mut count, mut capacity) = (0, 1.0);
        let (mut low, mut high) = (anchor, anchor);
        for bits in 1..=64 {
            let mask = u64::MAX >> (64 - bits);
            (low, high) = (anchor & !mask, anchor | mask);
            while before != NodeIdx::NIL && self.nodes[before].position.0 >= low {
                (before, count) = (self.nodes[before].prev, count + 1);
            }
            while after != NodeIdx::NIL && self.nodes[after].position.0 <= high {
                (after, count) = (self.nodes[after].next, count + 1);
            }
            capacity *= growth;
            if (count + room) as f64 <= capacity {
                break;
            }
        }

        let step = (high - low) / (count + room + 1);
        let mut node =
            before.some().map_or(self.blocks[gap.block].first, |before| self.nodes[before].next);
        let mut position = low;
        while node != after {
            position += if node == gap.next { (room + 1) * step } else { step };
            self.nodes[node].position = Position(position);
            node = self.nodes[node].next;
        }
        self.relabeled += count;
    }
}
