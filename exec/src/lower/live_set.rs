//! Sets of registers that share their structure, so that one for each block costs only the changes.

use std::rc::Rc;

use crate::lir::Reg;

/// A binary trie over words of 64 registers. Copies are free, and what two sets share is never
/// read.
#[derive(Clone)]
pub(super) struct LiveSet {
    root: Tree,
    height: u32,
}

#[derive(Clone, Default)]
enum Tree {
    #[default]
    Empty,
    Word(u64),
    Halves(Rc<[Tree; 2]>),
}

impl LiveSet {
    /// An empty set for registers below `count`.
    pub(super) fn new(count: usize) -> Self {
        Self { root: Tree::Empty, height: count.div_ceil(64).next_power_of_two().ilog2() }
    }

    fn contains(&self, Reg(reg): Reg) -> bool {
        let word = (0..self.height).rev().try_fold(&self.root, |tree, level| {
            tree.halves().map(|halves| &halves[(reg >> (6 + level) & 1) as usize])
        });
        word.is_some_and(|word| word.bits() >> (reg % 64) & 1 == 1)
    }

    /// Tells whether `reg` was in the set before.
    pub(super) fn set(&mut self, reg: Reg, is_live: bool) -> bool {
        let was_live = self.contains(reg);
        if was_live != is_live {
            self.root.flip(reg.0, self.height);
        }
        was_live
    }

    /// The registers that `other` lacks, in order.
    pub(super) fn without(&self, other: &Self) -> Vec<Reg> {
        let mut regs = Vec::new();
        self.root.difference(&other.root, 0, self.height, &mut regs);
        regs
    }

    pub(super) fn union(mut self, other: &Self) -> Self {
        other.without(&self).into_iter().for_each(|reg| self.root.flip(reg.0, self.height));
        self
    }
}

impl Tree {
    fn halves(&self) -> Option<&Rc<[Self; 2]>> {
        if let Self::Halves(halves) = self { Some(halves) } else { None }
    }

    fn bits(&self) -> u64 {
        if let Self::Word(bits) = self { *bits } else { 0 }
    }

    fn flip(&mut self, reg: u32, height: u32) {
        *self = match (height.checked_sub(1), std::mem::take(self)) {
            (None, word) => Some(word.bits() ^ 1 << (reg % 64))
                .filter(|&bits| bits != 0)
                .map_or(Self::Empty, Self::Word),
            (Some(level), tree) => {
                let mut halves =
                    if let Self::Halves(halves) = tree { halves } else { Rc::default() };
                Rc::make_mut(&mut halves)[(reg >> (6 + level) & 1) as usize].flip(reg, level);
                if let [Self::Empty, Self::Empty] = *halves {
                    Self::Empty
                } else {
                    Self::Halves(halves)
                }
            }
        };
    }

    fn difference(&self, other: &Self, first: u32, height: u32, regs: &mut Vec<Reg>) {
        match (self, other.halves()) {
            (Self::Halves(ours), Some(theirs)) if Rc::ptr_eq(ours, theirs) => {}
            (Self::Halves(ours), theirs) => {
                for (side, half) in ours.iter().enumerate() {
                    let other = theirs.map_or(&Self::Empty, |theirs| &theirs[side]);
                    half.difference(
                        other,
                        first + ((side as u32) << (5 + height)),
                        height - 1,
                        regs,
                    );
                }
            }
            _ => {
                let rest = std::iter::successors(Some(self.bits() & !other.bits()), |bits| {
                    Some(bits & bits.wrapping_sub(1))
                });
                regs.extend(
                    rest.take_while(|&bits| bits != 0)
                        .map(|bits| Reg(first + bits.trailing_zeros())),
                );
            }
        }
    }
}
