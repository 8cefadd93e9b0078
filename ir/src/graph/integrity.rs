//! The verifier's check of what only this module can see: links, positions and counts.

use super::storage::*;
use super::{BlockRef, Graph, Step, ValueRef};

impl Graph {
    /// Names the first broken invariant. No edit should be able to break one.
    pub(crate) fn check_integrity(&self) -> Result<(), &'static str> {
        let (mut nodes, mut references, mut operands, mut uses) = (0, 0, 0, 0);
        for step in self.body().walk() {
            match step {
                Step::Enter(block) => {
                    self.check_ends(block)?;
                    operands += block.yields().len();
                    for param in block.params() {
                        uses += self.count_uses(param)?;
                    }
                }
                Step::Node(node) => {
                    self.check_neighbours(node.idx)?;
                    nodes += 1;
                    ensure(nodes <= self.node_count(), "a node list has a cycle")?;
                    references += usize::from(node.op().refers_to_graph());
                    operands += node.operands().len();
                    for result in node.results() {
                        uses += self.count_uses(result)?;
                    }
                }
                Step::Leave(_) | Step::Close(_) => {}
            }
        }
        ensure(nodes == self.node_count(), "a node is in no block")?;
        ensure(references == self.references().count(), "a call is missing from the references")?;
        ensure(operands == uses, "an operand is missing from the use lists")
    }

    fn check_ends(&self, block: BlockRef<'_>) -> Result<(), &'static str> {
        let BlockData { first, last, .. } = self.blocks[block.idx];
        let is_end = |node: NodeIdx, link: fn(&NodeData) -> NodeIdx| {
            node.some().is_none_or(|node| {
                link(&self.nodes[node]) == NodeIdx::NIL && self.nodes[node].block == block.idx
            })
        };
        let is_whole = first.some().is_some() == last.some().is_some();
        ensure(
            is_whole && is_end(first, |node| node.prev) && is_end(last, |node| node.next),
            "a block has wrong ends",
        )
    }

    #[inline]
    fn check_neighbours(&self, idx: NodeIdx) -> Result<(), &'static str> {
        let node = &self.nodes[idx];
        let Some(next) = node.next.some().map(|next| &self.nodes[next]) else {
            return ensure(self.blocks[node.block].last == idx, "a node list ends early");
        };
        ensure(
            next.prev == idx && next.block == node.block && !next.is_erased(),
            "a node list is broken",
        )?;
        ensure({ node.position.0 } < { next.position.0 }, "positions are out of order")
    }

    #[inline]
    fn count_uses(&self, value: ValueRef<'_>) -> Result<usize, &'static str> {
        let (mut count, mut prev, mut next) =
            (0, UseIdx::NIL, self.value_data(value.idx).first_use);
        while let Some(operand) = next.some() {
            let data = self.use_data(operand);
            ensure(data.value == value.idx && data.prev == prev, "a use list is broken")?;
            (count, prev, next) = (count + 1, operand, data.next);
        }
        Ok(count)
    }
}

#[inline]
fn ensure(holds: bool, otherwise: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(otherwise) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{At, NewNode, Op, Symbol, Type};

    /// Three nodes that each use the parameter.
    fn sample() -> Graph {
        let mut graph = Graph::new(Symbol::EMPTY);
        let body = graph.body().id();
        let param = graph.add_param(body, Type::INT).unwrap();
        for _ in 0..3 {
            graph
                .insert(At::End(body), NewNode::new(Op::UNINITIALIZED, &[param], &[Type::INT]))
                .unwrap();
        }
        graph
    }

    #[test]
    fn damage_is_found() {
        let check = |damage: fn(&mut Graph), expected| {
            let mut graph = sample();
            assert_eq!(graph.check_integrity(), Ok(()));
            damage(&mut graph);
            assert_eq!(graph.check_integrity(), Err(expected));
        };
        check(|graph| graph.nodes[2].position = Position(1), "positions are out of order");
        check(|graph| graph.nodes[2].prev = NodeIdx(3), "a node list is broken");
        check(|graph| graph.blocks[0].last = NodeIdx(2), "a block has wrong ends");
        check(|graph| graph.unlink_node(NodeIdx(2)), "a node is in no block");
        check(
            |graph| graph.unlink_use(NodeIdx(2).operand(0)),
            "an operand is missing from the use lists",
        );
        check(
            |graph| graph.use_data_mut(NodeIdx(2).operand(0)).prev = UseIdx::NIL,
            "a use list is broken",
        );
    }
}
