//! The pass `unroll`.

use inlayer_ir::eval::{Operator, Scalar};
use inlayer_ir::{
    At, Block, EditError, Graph, Location, NewNode, Node, Op, Step, Type, Value, ValueRef,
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
            .filter(|&node| node.op() == Op::LOOP && facts.is_counted(node))
            .map(|node| node.id())
            .collect();
        let (allowance, mut changed) = (facts.node_allowance(graph), false);
        for node in loops {
            let looping = graph.node(node)?;
            let body = looping.blocks().next().ok_or(EditError::Arity)?;
            let (size, count) = (
                1 + body.all_nodes().take(self.budget).count(),
                facts.int(looping.operand(0)).map(|count| count.max(0) as usize),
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
            let (location, body_id) = (looping.location(), body.id());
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

    fn operands(&self) -> Result<Vec<Value>, EditError> {
        Ok(self.graph.node(self.node)?.operands().map(ValueRef::id).collect())
    }

    /// Copies the body for one iteration. `state` is the condition, and then the carried values.
    fn iterate(
        &mut self,
        at: At,
        iteration: Value,
        mut state: Vec<Value>,
    ) -> Result<Vec<Value>, EditError> {
        state[0] = iteration;
        self.graph.clone_block(self.body, &state, at)
    }

    fn fully(mut self, count: usize) -> Result<(), EditError> {
        let mut state = self.operands()?.split_off(1);
        for iteration in 0..count {
            let iteration = self.int(iteration)?;
            state = self.iterate(At::Before(self.node), iteration, state)?;
        }
        self.graph.replace_node(self.node, &state[1..])
    }

    fn partly(mut self, factor: usize, [add, sub, mul, div]: [Op; 4]) -> Result<(), EditError> {
        let (before, mut operands, step) =
            (At::Before(self.node), self.operands()?, self.int(factor)?);
        let offsets = (0..factor).map(|offset| self.int(offset)).collect::<Result<Vec<_>, _>>()?;
        // Rounding to zero leaves nothing over for a negative count.
        let rounds = self.apply(before, div, [operands[0], step])?;
        let done = self.apply(before, mul, [rounds, step])?;
        let (left, go) = (self.apply(before, sub, [operands[0], done])?, operands[1]);

        let old = self.graph.block(self.body)?;
        let (counter, params): (_, Vec<Type>) =
            (old.param(0).ok_or(EditError::Arity)?.id(), old.params().map(ValueRef::ty).collect());
        operands[0] = rounds;
        let results: Vec<Type> = params[1..]
            .iter()
            .zip(self.graph.node(self.node)?.results())
            .map(|(&param, result)| {
                if self.facts.types().is_subtype(param, result.ty()) { param } else { result.ty() }
            })
            .collect();
        let main = self
            .graph
            .insert(before, NewNode::new(Op::LOOP, &operands, &results).location(self.location))?;
        let block = self.graph.add_block(main)?;
        let mut state = params
            .iter()
            .enumerate()
            .map(|(index, &ty)| {
                self.graph.add_param(block, if index == 0 { Type::INT } else { ty })
            })
            .collect::<Result<Vec<_>, _>>()?;
        let first = self.apply(At::End(block), mul, [state[0], step])?;
        for offset in offsets {
            let iteration = self.apply(At::End(block), add, [first, offset])?;
            state = self.iterate(At::End(block), iteration, state)?;
        }
        self.graph.set_operands(block, &state)?;

        let rest: Vec<Value> = [left, go]
            .into_iter()
            .chain(self.graph.node(main)?.results().map(ValueRef::id))
            .collect();
        self.graph.set_operands(self.node, &rest)?;
        let iteration = self.apply(At::Start(self.body), add, [done, done])?;
        self.graph.replace_uses(counter, iteration)?;
        self.graph.set_type(counter, Type::INT)?;
        let offset = self.graph.value(iteration)?.node().ok_or(EditError::Stale)?.id();
        self.graph.set_operand(offset, 1, counter)
    }
}
