//! Which blocks every path to a block passes through.

use super::{Function, Label, Level};

/// The blocks that dominate the current one, as far as [`LabelInfo`](super::LabelInfo) tells.
pub(super) struct Dominators {
    stack: Vec<Label>,
    is_in_stack: Vec<bool>,
}

impl Dominators {
    pub(super) fn new<Op>(function: &Function<Op>) -> Self {
        Self { stack: Vec::new(), is_in_stack: vec![false; function.labels.len()] }
    }

    /// Goes on to the next block.
    pub(super) fn enter<Op>(&mut self, function: &Function<Op>, label: Label) {
        let dominator = function.labels[label.index()].dominator;
        while let Some(left) = self.stack.pop_if(|top| *top != dominator) {
            self.is_in_stack[left.index()] = false;
        }
        self.stack.push(label);
        self.is_in_stack[label.index()] = true;
    }

    pub(super) fn contains(&self, label: Label) -> bool {
        self.is_in_stack[label.index()]
    }
}

/// The true dominators, found from the jumps: each block's parent, and a further ancestor by which any is reached in a few steps.
pub(super) struct DominatorTree(Vec<Option<TreeNode>>);

#[derive(Clone, Copy)]
struct TreeNode {
    depth: u32,
    parent: Label,
    ancestor: Label,
}

impl DominatorTree {
    pub(super) fn of<Op: Level>(function: &Function<Op>) -> Self {
        let mut tree = Self(vec![None; function.labels.len()]);
        let mut parents = vec![None; function.labels.len()];
        for (label, block) in function.blocks() {
            // Only the entry and a block for failures have no predecessor.
            tree.add(label, parents[label.index()].unwrap_or(Label::ENTRY));
            for target in block[block.len() - 1].kind.targets() {
                let parent = &mut parents[target.index()];
                *parent = Some(parent.map_or(label, |known| tree.common(known, label)));
            }
        }
        tree
    }

    fn node(&self, label: Label) -> TreeNode {
        self.0[label.index()].unwrap_or(TreeNode { depth: 0, parent: label, ancestor: label })
    }

    fn add(&mut self, label: Label, parent: Label) {
        let near = self.node(parent);
        let far = self.node(near.ancestor);
        let is_balanced = near.depth - far.depth == far.depth - self.node(far.ancestor).depth;
        let ancestor = if is_balanced { far.ancestor } else { parent };
        let node = TreeNode { depth: near.depth + 1, parent, ancestor };
        self.0[label.index()] = Some(node).filter(|_| label != Label::ENTRY);
    }

    /// The nearest ancestor of `label`, or itself, that passes `test`, as all above it do.
    fn climb(&self, mut label: Label, test: impl Fn(Label) -> bool) -> Label {
        while !test(label) {
            let node = self.node(label);
            label = if test(node.ancestor) { node.parent } else { node.ancestor };
        }
        label
    }

    pub(super) fn dominates(&self, above: Label, below: Label) -> bool {
        self.climb(below, |label| self.node(label).depth <= self.node(above).depth) == above
    }

    fn common(&self, a: Label, b: Label) -> Label {
        self.climb(b, |label| self.dominates(label, a))
    }
}
