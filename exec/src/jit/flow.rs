//! Dominance and loops among the blocks of a function.
//!
//! The blocks come from structured control flow: a jump goes forwards, or else ends a loop whose
//! blocks are all those from its target on.

use crate::lir::{Function, Kind};

pub(super) struct Flow {
    /// For each block, its number in a walk of the dominator tree, and how many it dominates.
    subtrees: Vec<(usize, usize)>,
    /// For each block that starts a loop, the loop's last block.
    pub(super) loop_ends: Vec<Option<usize>>,
    /// For each label, whether its block ends by jumping out of a loop.
    pub(super) leaves_loop: Vec<bool>,
}

impl Flow {
    pub(super) fn new(function: &Function) -> Self {
        let (mut block_of, mut sources) =
            (vec![None; function.labels], vec![Vec::new(); function.labels]);
        let (mut parents, mut loop_ends) = (Vec::<usize>::new(), Vec::new());
        for (index, block) in function.blocks().enumerate() {
            let Kind::Label(label) = block[0].kind else {
                unreachable!("a block starts with its label")
            };
            block_of[label.0 as usize] = Some(index);
            let meet = |mut a: usize, mut b: usize| {
                while a != b {
                    (a, b) = (parents[a.max(b)], a.min(b));
                }
                a
            };
            // From the last source back, each meeting starts where the one before ended.
            let parent = sources[label.0 as usize].drain(..).rev().reduce(meet).unwrap_or(0);
            parents.push(parent);
            loop_ends.push(None);
            for target in block[block.len() - 1].kind.targets().map(|label| label.0 as usize) {
                match block_of[target] {
                    Some(header) => loop_ends[header] = Some(index),
                    None => sources[target].push(index),
                }
            }
        }
        let mut subtrees = vec![(0, 1); parents.len()];
        (1..parents.len()).rev().for_each(|block| subtrees[parents[block]].1 += subtrees[block].1);
        let mut numbered = vec![1; parents.len()];
        for (block, &parent) in parents.iter().enumerate().skip(1) {
            subtrees[block].0 = subtrees[parent].0 + numbered[parent];
            numbered[parent] += subtrees[block].1;
        }
        let (mut leaves_loop, mut open) = (vec![false; function.labels], Vec::new());
        for (index, block) in function.blocks().enumerate() {
            while open.pop_if(|last| *last < index).is_some() {}
            open.extend(loop_ends[index]);
            if let (Kind::Label(label), Kind::Jump(target), Some(&last)) =
                (block[0].kind, block[block.len() - 1].kind, open.last())
            {
                leaves_loop[label.0 as usize] = block_of[target.0 as usize] > Some(last);
            }
        }
        Self { subtrees, loop_ends, leaves_loop }
    }

    pub(super) fn dominates(&self, first: usize, second: usize) -> bool {
        let (start, count) = self.subtrees[first];
        (start..start + count).contains(&self.subtrees[second].0)
    }
}
