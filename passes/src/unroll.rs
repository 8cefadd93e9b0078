//! The pass `unroll`.

use inlayer_ir::eval::{Operator, Scalar};
use inlayer_ir::{
    At, Block, EditError, Graph, Location, LoopLayout, LoopRef, NewNode, Node, Op, Step, Type,
    Value, ValueRef,
};

use crate::analysis::Facts;
use crate::{GraphPass, PassError, Session};

/// Unrolls counted loops, innermost first: fully if the count is a small constant, and otherwise by
/// a factor, with the original loop after it for the iterations that are left.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Unroll {
    /// The most nodes that the copies of one body may have together.
    pub budget: usize,
    /// How many copies a partly unrolled loop has. Below 2, only full unrolling is done.
    pub factor: usize,
}

impl Default for Unroll {
    fn default() -> Self {
        Self { budget: 128, factor: 4 }
    }
}

impl Unroll {
    /// Only full unrolling, which lets constants into the copies.
    pub fn full() -> Self {
        Self { factor: 1, ..Self::default() }
    }
}

impl GraphPass for Unroll {
    fn name(&self) -> &str {
        "unroll"
    }

    fn run_on(
        &self,
        graph: &mut Graph,
        facts: Facts<'_>,
        session: &mut Session,
    ) -> Result<bool, PassError> {
        if !graph.has_nested_blocks() {
            return Ok(false);
        }
        let innermost_first = graph
            .body()
            .walk()
            .filter_map(|step| if let Step::Close(node) = step { Some(node) } else { None });
        let loops: Vec<Node> = innermost_first
            .filter(|&node| node.as_loop().is_some_and(|looping| facts.is_counted(looping)))
            .map(|node| node.id())
            .collect();
        let (allowance, mut changed) = (facts.node_allowance(graph), false);
        for node in loops {
            let looping = view(graph, node)?;
            let body = looping.body();
            let (size, count) = (
                1 + body.all_nodes().take(self.budget).count(),
                facts.int(Some(looping.limit())).map(|count| count.max(0) as usize),
            );
            // New arithmetic is in the dialect of the old, so that TorchScript stays TorchScript.
            let arithmetic = || {
                let like = |prim| {
                    body.all_nodes()
                        .filter(|&node| facts.prim(node).is_some())
                        .find_map(|node| facts.context.registry().prim_like(prim, node.op()))
                };
                let [add, sub, mul, div] =
                    [Operator::Add, Operator::Sub, Operator::Mul, Operator::Div]
                        .map(|operator| like(operator.on(Scalar::Int)));
                Some([add?, sub?, mul?, div?])
            };
            let (location, body_id) = (looping.node().location(), body.id());
            // Half of the room is left for the arithmetic and the remainder of a partial unrolling.
            let budget = self.budget.min(allowance.saturating_sub(graph.node_count() + 8) / 2);
            if let Some(count) = count.filter(|count| count.saturating_mul(size) <= budget) {
                Unroller { graph, facts, node, body: body_id, location }.fully(count)?;
                session.count("unrolled fully", 1);
            } else if self.factor > 1
                && self.factor.saturating_mul(size) <= budget
                && let Some(ops) = arithmetic()
            {
                Unroller { graph, facts, node, body: body_id, location }
                    .partly(self.factor, ops)?;
                session.count("unrolled partly", 1);
            } else {
                continue;
            }
            changed = true;
        }
        Ok(changed)
    }
}

fn view(graph: &Graph, node: Node) -> Result<LoopRef<'_>, EditError> {
    graph.node(node)?.as_loop().ok_or(EditError::Stale)
}

fn ids<'g>(values: impl Iterator<Item = ValueRef<'g>>) -> Vec<Value> {
    values.map(ValueRef::id).collect()
}

struct Unroller<'a> {
    graph: &'a mut Graph,
    facts: Facts<'a>,
    node: Node,
    body: Block,
    location: Location,
}

impl Unroller<'_> {
    fn int(&mut self, number: usize) -> Result<Value, EditError> {
        let attrs = self
            .facts
            .context
            .constant_attrs((number as i64).into())
            .map_err(|_| EditError::OutOfRange)?;
        self.graph.insert_value(
            At::Before(self.node),
            NewNode::new(Op::CONSTANT, &[], &[Type::INT]).attrs(attrs).location(self.location),
        )
    }

    fn apply(&mut self, at: At, op: Op, operands: [Value; 2]) -> Result<Value, EditError> {
        self.graph
            .insert_value(at, NewNode::new(op, &operands, &[Type::INT]).location(self.location))
    }

    /// Copies the body for one iteration, and replaces `carried` by the values for the next. Gives
    /// the condition for that.
    fn iterate(
        &mut self,
        at: At,
        iteration: Value,
        carried: &mut Vec<Value>,
    ) -> Result<Value, EditError> {
        let args = LoopLayout::params(iteration, carried.drain(..));
        let yields = self.graph.clone_block(self.body, &args, at)?;
        let (&goes_on, next) = LoopLayout::split_yields(&yields).ok_or(EditError::Arity)?;
        carried.extend(next);
        Ok(goes_on)
    }

    fn fully(mut self, count: usize) -> Result<(), EditError> {
        let mut carried = ids(view(self.graph, self.node)?.initial());
        for iteration in 0..count {
            let iteration = self.int(iteration)?;
            self.iterate(At::Before(self.node), iteration, &mut carried)?;
        }
        self.graph.replace_node(self.node, &carried)
    }

    fn partly(mut self, factor: usize, [add, sub, mul, div]: [Op; 4]) -> Result<(), EditError> {
        let old = view(self.graph, self.node)?;
        let [limit, enters, counter] =
            [old.limit(), old.enters(), old.iteration()].map(ValueRef::id);
        let initial = ids(old.initial());
        let params: Vec<Type> = old.carried().map(ValueRef::ty).collect();
        let narrower = |(&param, result): (&Type, ValueRef<'_>)| {
            if self.facts.types().is_subtype(param, result.ty()) { param } else { result.ty() }
        };
        let results: Vec<Type> = params.iter().zip(old.node().results()).map(narrower).collect();

        let before = At::Before(self.node);
        let step = self.int(factor)?;
        let offsets = (0..factor).map(|offset| self.int(offset)).collect::<Result<Vec<_>, _>>()?;
        // Rounding to zero leaves nothing over for a negative count.
        let rounds = self.apply(before, div, [limit, step])?;
        let done = self.apply(before, mul, [rounds, step])?;
        let left = self.apply(before, sub, [limit, done])?;

        let operands = LoopLayout::operands(rounds, enters, initial);
        let main = self
            .graph
            .insert(before, NewNode::new(Op::LOOP, &operands, &results).location(self.location))?;
        let block = self.graph.add_block(main)?;
        for ty in LoopLayout::params(Type::INT, params) {
            self.graph.add_param(block, ty)?;
        }
        let new = view(self.graph, main)?;
        let (round, mut carried) = (new.iteration().id(), ids(new.carried()));
        let first = self.apply(At::End(block), mul, [round, step])?;
        let mut goes_on = enters;
        for offset in offsets {
            let iteration = self.apply(At::End(block), add, [first, offset])?;
            goes_on = self.iterate(At::End(block), iteration, &mut carried)?;
        }
        self.graph.set_operands(block, &LoopLayout::yields(goes_on, carried))?;

        let so_far = self.graph.node(main)?.results().map(ValueRef::id);
        self.graph.set_operands(self.node, &LoopLayout::operands(left, enters, so_far))?;
        let iteration = self.apply(At::Start(self.body), add, [done, done])?;
        self.graph.replace_uses(counter, iteration)?;
        self.graph.set_type(counter, Type::INT)?;
        let offset = self.graph.value(iteration)?.node().ok_or(EditError::Stale)?.id();
        self.graph.set_operand(offset, 1, counter)
    }
}
