//! Order and dominance: one comparison within a block, and O(depth) across blocks.

use std::iter::successors;

use super::storage::{BlockIdx, NodeIdx};
use super::view::{BlockRef, Def, NodeRef, ValueRef};
use super::{BlockMap, Graph};

impl Graph {
    /// `block`, and each block around it.
    pub(super) fn enclosing_blocks(&self, block: BlockIdx) -> impl Iterator<Item = BlockIdx> {
        successors(Some(block), |&block| self.parent_block(block))
    }

    /// `node`, and each node around it.
    fn enclosing_nodes(&self, node: NodeIdx) -> impl Iterator<Item = NodeIdx> {
        successors(Some(node), |&node| self.blocks[self.nodes[node].block].owner.some())
    }

    /// The depth of every block (0 for the body) and the greatest, in time linear in their number.
    pub fn block_depths(&self) -> (BlockMap<u32>, usize) {
        let mut depths = BlockMap::new(self);
        let (mut deepest, mut unknown) = (0, Vec::new());
        for block in
            (1..self.blocks.len() as u32).map(BlockIdx).filter(|&block| self.is_live_block(block))
        {
            let mut depth = 0;
            for outer in self.enclosing_blocks(block).take_while(|&outer| outer != BlockIdx::BODY) {
                depth = depths[self.block_handle(outer)];
                if depth != 0 {
                    break;
                }
                unknown.push(outer);
            }
            for inner in unknown.drain(..).rev() {
                depth += 1;
                depths[self.block_handle(inner)] = depth;
            }
            deepest = deepest.max(depth);
        }
        (depths, deepest as usize)
    }
}

impl NodeRef<'_> {
    /// Whether this node is printed before `other`. A node comes before those in its blocks.
    /// Nodes of different graphs have no order.
    pub fn is_before(self, other: NodeRef<'_>) -> bool {
        let graph = self.graph;
        if !std::ptr::eq(graph, other.graph) {
            return false;
        }
        if self.data().block == other.data().block {
            return self.data().position.0 < other.data().position.0;
        }
        let (depth, other_depth) = (self.block().depth(), other.block().depth());
        let ours = graph.enclosing_nodes(self.idx).skip(depth.saturating_sub(other_depth));
        let theirs = graph.enclosing_nodes(other.idx).skip(other_depth.saturating_sub(depth));
        for (a, b) in ours.zip(theirs) {
            let (first, second) = (&graph.nodes[a], &graph.nodes[b]);
            if a == b {
                return depth < other_depth;
            } else if first.block == second.block {
                return first.position.0 < second.position.0;
            } else if graph.blocks[first.block].owner == graph.blocks[second.block].owner {
                // A node's blocks are made in order.
                return first.block.0 < second.block.0;
            }
        }
        false
    }

    /// Whether this node has finished, on every path, before `other` starts.
    pub fn dominates(self, other: NodeRef<'_>) -> bool {
        let (graph, data) = (self.graph, self.data());
        std::ptr::eq(graph, other.graph)
            && (graph.enclosing_nodes(other.idx).map(|node| &graph.nodes[node]))
                .find(|outer| outer.block == data.block)
                .is_some_and(|outer| data.position.0 < outer.position.0)
    }
}

impl BlockRef<'_> {
    /// How many blocks lie around this one.
    pub fn depth(self) -> usize {
        self.graph.enclosing_blocks(self.idx).count() - 1
    }

    /// Whether `other` is this block or lies inside it.
    pub(crate) fn encloses(self, other: BlockRef<'_>) -> bool {
        std::ptr::eq(self.graph, other.graph)
            && self.graph.enclosing_blocks(other.idx).any(|block| block == self.idx)
    }
}

impl ValueRef<'_> {
    /// Whether `node` may use this value.
    pub fn dominates(self, node: NodeRef<'_>) -> bool {
        match self.def() {
            Def::Result(definer, _) => definer.dominates(node),
            Def::Param(block, _) => block.encloses(node.block()),
        }
    }
}
