//! The one traversal of nested blocks. It follows links, so it needs no stack at any depth.

use super::storage::{BlockIdx, NodeIdx, Shape};
use super::{BlockRef, Epoch, Graph, NodeRef};

/// What a walk has come to.
#[derive(Clone, Copy, Debug)]
pub enum Step<'g> {
    /// The start of a block.
    Enter(BlockRef<'g>),
    /// A node. Its blocks, if any, come next.
    Node(NodeRef<'g>),
    /// The terminator of a block.
    Leave(BlockRef<'g>),
    /// The end of a node whose blocks were walked.
    Close(NodeRef<'g>),
}

#[derive(Clone, Copy)]
enum State {
    Entering(BlockIdx),
    /// `next` is due, unless the blocks of `holder` come first.
    Inside {
        block: BlockIdx,
        holder: NodeIdx,
        next: NodeIdx,
    },
    Left(BlockIdx),
    Done,
}

/// A walk in program order that does not borrow the graph, so any edit may come between steps.
///
/// The node that comes next is fixed at each step: nodes inserted before it are not visited, and if
/// it is erased or moved, its successor takes its turn. A node that is erased or moved in its own
/// step is not entered. If a node is moved while the walk is inside it, the walk goes with it.
#[derive(Clone)]
pub struct Walk {
    epoch: Epoch,
    root: BlockIdx,
    state: State,
    /// How many nodes had been moved, and erased, at the last step.
    moves: usize,
    erased: usize,
}

impl Walk {
    /// A walk over `block` and all that it holds.
    pub fn new(block: BlockRef<'_>) -> Self {
        let graph = block.graph;
        Self {
            epoch: graph.epoch,
            root: block.idx,
            state: State::Entering(block.idx),
            moves: graph.moves.len(),
            erased: graph.erased,
        }
    }

    /// Passes over the blocks of the node that was just visited. No [`Step::Close`] follows.
    #[inline]
    pub fn skip_blocks(&mut self) {
        if let State::Inside { holder, .. } = &mut self.state {
            *holder = NodeIdx::NIL;
        }
    }

    /// Makes `node`, which lies in the current block, the next to be visited.
    pub fn resume_at(&mut self, node: NodeRef<'_>) {
        if node.graph.epoch == self.epoch {
            self.state =
                State::Inside { block: node.data().block, holder: NodeIdx::NIL, next: node.idx };
            self.moves = node.graph.moves.len();
        }
    }

    /// Goes on as if `node`, a later one of the current block, had just been visited.
    #[inline]
    pub(super) fn skip_to(&mut self, node: NodeRef<'_>) {
        self.visit(node.graph, node.idx);
    }

    /// Takes one step. The walk ends early if `graph` was compacted or the root block erased.
    #[inline(always)]
    pub fn next<'g>(&mut self, graph: &'g Graph) -> Option<Step<'g>> {
        if (self.epoch, self.moves, self.erased) == (graph.epoch, graph.moves.len(), graph.erased) {
            self.step::<false>(graph)
        } else {
            self.next_after_edits(graph)
        }
    }

    #[inline]
    fn visit<'g>(&mut self, graph: &'g Graph, idx: NodeIdx) -> Step<'g> {
        let node = &graph.nodes[idx];
        let holder = if node.first_block().is_some() { idx } else { NodeIdx::NIL };
        self.state = State::Inside { block: node.block, holder, next: node.next };
        Step::Node(NodeRef { graph, idx })
    }

    #[inline]
    fn enter<'g>(&mut self, graph: &'g Graph, idx: BlockIdx) -> Step<'g> {
        self.state =
            State::Inside { block: idx, holder: NodeIdx::NIL, next: graph.blocks[idx].first };
        Step::Enter(BlockRef { graph, idx })
    }

    #[inline(never)]
    fn next_after_edits<'g>(&mut self, graph: &'g Graph) -> Option<Step<'g>> {
        if self.epoch != graph.epoch || !graph.is_live_block(self.root) {
            return None;
        }
        self.erased = graph.erased;
        self.step::<true>(graph)
    }

    /// Where nothing has been moved or erased since the last step, it need not look for that.
    #[inline(always)]
    pub(super) fn step<'g, const MAY_BE_EDITED: bool>(
        &mut self,
        graph: &'g Graph,
    ) -> Option<Step<'g>> {
        let since =
            if MAY_BE_EDITED { std::mem::replace(&mut self.moves, graph.moves.len()) } else { 0 };
        let is_gone = |block| MAY_BE_EDITED && !graph.is_live_block(block);
        let has_moved =
            |node| MAY_BE_EDITED && graph.moves[since..].iter().any(|&(moved, _)| moved == node);
        let (mut block, mut next) = match self.state {
            State::Done => return None,
            State::Entering(block) => return Some(self.enter(graph, block)),
            State::Inside { block, holder: NodeIdx::NIL, next } => (block, next),
            State::Inside { block, holder, next } => match graph.nodes[holder].first_block() {
                Some(inner) if !has_moved(holder) => {
                    return Some(self.enter(graph, inner));
                }
                _ => (block, next),
            },
            State::Left(block) if is_gone(block) => (block, NodeIdx::NIL),
            State::Left(block) => {
                if let Some(sibling) = graph.blocks[block].sibling.nested() {
                    return Some(self.enter(graph, sibling));
                }
                let idx = graph.blocks[block].owner;
                let owner = &graph.nodes[idx];
                self.state =
                    State::Inside { block: owner.block, holder: NodeIdx::NIL, next: owner.next };
                return Some(Step::Close(NodeRef { graph, idx }));
            }
        };
        while is_gone(block) {
            next = graph.blocks[block].owner;
            block = graph.nodes[next].block;
        }
        if MAY_BE_EDITED {
            next = graph.successor_in_place(next, since);
        }
        if let Some(next) = next.some() {
            return Some(self.visit(graph, next));
        }
        let is_last = block == self.root || block == BlockIdx::BODY;
        self.state = if is_last { State::Done } else { State::Left(block) };
        Some(Step::Leave(BlockRef { graph, idx: block }))
    }
}

impl Graph {
    /// The first of `node` and its former successors that was neither erased nor moved from move
    /// number `since` on.
    #[inline]
    fn successor_in_place(&self, mut node: NodeIdx, mut since: usize) -> NodeIdx {
        if since == self.moves.len() && !self.nodes[node].is_erased() {
            return node;
        }
        while node != NodeIdx::NIL {
            let shape = self.nodes[node].shape;
            let until =
                if let Shape::Erased { moves } = shape { moves as usize } else { self.moves.len() };
            let moves = self.moves.get(since..until).unwrap_or_default();
            (node, since) = match moves.iter().position(|&(moved, _)| moved == node) {
                Some(index) => (moves[index].1, since + index + 1),
                None if self.nodes[node].is_erased() => (self.nodes[node].next, until.max(since)),
                None => break,
            };
        }
        node
    }
}

impl<'g> BlockRef<'g> {
    /// Every step through this block and all that it holds.
    #[inline]
    pub fn walk(self) -> impl Iterator<Item = Step<'g>> {
        let mut walk = Walk::new(self);
        std::iter::from_fn(
            #[inline(always)]
            move || walk.step::<false>(self.graph),
        )
    }

    /// Its nodes in program order, with those of nested blocks.
    #[inline]
    pub fn all_nodes(self) -> impl Iterator<Item = NodeRef<'g>> {
        self.walk().filter_map(|step| if let Step::Node(node) = step { Some(node) } else { None })
    }
}

impl std::fmt::Debug for Walk {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Walk").finish_non_exhaustive()
    }
}
