//! Sets of the registers that own a count of an object. They share their structure, so that one for
//! each block and each site costs only the changes.

use std::ops::ControlFlow;
use std::sync::Arc;

/// A binary trie over words of 64 owners. Copies are free, and what two sets share is never read.
#[derive(Clone, Default)]
pub(crate) struct OwnerSet {
    root: Tree,
    height: u32,
}

#[derive(Clone, Default)]
enum Tree {
    #[default]
    Empty,
    Word(u64),
    Halves(Arc<[Tree; 2]>),
}

impl OwnerSet {
    /// An empty set for owners below `count`.
    pub(crate) fn new(count: usize) -> Self {
        Self { root: Tree::Empty, height: count.div_ceil(64).next_power_of_two().ilog2() }
    }

    fn contains(&self, owner: u32) -> bool {
        let word = (0..self.height).rev().try_fold(&self.root, |tree, level| {
            tree.halves().map(|halves| &halves[side_of(owner, level)])
        });
        word.is_some_and(|word| word.bits() >> (owner % 64) & 1 == 1)
    }

    /// Tells whether `owner` was in the set before.
    pub(crate) fn set(&mut self, owner: u32, is_in: bool) -> bool {
        let was_in = self.contains(owner);
        if was_in != is_in {
            self.root.flip(owner, self.height);
        }
        was_in
    }

    pub(crate) fn union(&self, other: &Self) -> Self {
        Self { root: self.root.union(&other.root), height: self.height }
    }

    /// Shows `visit` the owners that `other` lacks, in order, until it breaks.
    pub(crate) fn each_not_in(
        &self,
        other: &Self,
        mut visit: impl FnMut(u32) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        self.root.difference(&other.root, 0, self.height, &mut visit)
    }
}

fn side_of(owner: u32, level: u32) -> usize {
    (owner >> (6 + level) & 1) as usize
}

impl Tree {
    fn halves(&self) -> Option<&Arc<[Self; 2]>> {
        if let Self::Halves(halves) = self { Some(halves) } else { None }
    }

    fn bits(&self) -> u64 {
        if let Self::Word(bits) = self { *bits } else { 0 }
    }

    fn is_same(&self, other: &Self) -> bool {
        match (self.halves(), other.halves()) {
            (Some(ours), Some(theirs)) => Arc::ptr_eq(ours, theirs),
            (None, None) => self.bits() == other.bits(),
            _ => false,
        }
    }

    fn flip(&mut self, owner: u32, height: u32) {
        *self = match (height.checked_sub(1), std::mem::take(self)) {
            (None, word) => match word.bits() ^ 1 << (owner % 64) {
                0 => Self::Empty,
                bits => Self::Word(bits),
            },
            (Some(level), tree) => {
                let mut halves =
                    if let Self::Halves(halves) = tree { halves } else { Arc::default() };
                Arc::make_mut(&mut halves)[side_of(owner, level)].flip(owner, level);
                if let [Self::Empty, Self::Empty] = *halves {
                    Self::Empty
                } else {
                    Self::Halves(halves)
                }
            }
        };
    }

    fn union(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Empty, only) | (only, Self::Empty) => only.clone(),
            _ if self.is_same(other) => self.clone(),
            (Self::Halves(ours), Self::Halves(theirs)) => {
                let halves = [0, 1].map(|side| ours[side].union(&theirs[side]));
                let is_whole =
                    |old: &&Arc<[Self; 2]>| old.iter().zip(&halves).all(|(a, b)| a.is_same(b));
                let whole = [ours, theirs].into_iter().find(is_whole).cloned();
                Self::Halves(whole.unwrap_or_else(|| Arc::new(halves)))
            }
            _ => Self::Word(self.bits() | other.bits()),
        }
    }

    fn difference(
        &self,
        other: &Self,
        first: u32,
        height: u32,
        visit: &mut impl FnMut(u32) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        if self.is_same(other) {
            return ControlFlow::Continue(());
        } else if let Self::Halves(ours) = self {
            return ours.iter().enumerate().try_for_each(|(side, half)| {
                let other = other.halves().map_or(&Self::Empty, |theirs| &theirs[side]);
                half.difference(other, first + ((side as u32) << (5 + height)), height - 1, visit)
            });
        }
        let mut bits = self.bits() & !other.bits();
        while bits != 0 {
            visit(first + bits.trailing_zeros())?;
            bits &= bits - 1;
        }
        ControlFlow::Continue(())
    }
}
