//! The walk over one graph, which turns its nested blocks into basic blocks.

use inlayer_ir::eval::{Operator, Scalar};
use inlayer_ir::{Attr, BlockRef, Graph, Node, NodeRef, Op, Step, Type, ValueMap, ValueRef};
use rustc_hash::FxHashMap;

use super::Lowering;
use crate::CompileError;
use crate::lir::{Class, Function, Kind, Label, Reg, Regs};

pub(super) type Lowers<T> = Result<T, CompileError>;

/// The words of each value of the graph being lowered.
pub(super) struct Values {
    starts: ValueMap<(u32, u32)>,
    words: Vec<Reg>,
}

impl Values {
    pub(super) fn get(&self, value: ValueRef<'_>) -> &[Reg] {
        let (start, end) = self.starts[value.id()];
        &self.words[start as usize..end as usize]
    }

    pub(super) fn set(&mut self, value: ValueRef<'_>, regs: &[Reg]) {
        self.starts[value.id()] = (self.words.len() as u32, (self.words.len() + regs.len()) as u32);
        self.words.extend(regs);
    }
}

/// A node whose blocks are being lowered.
struct Open {
    /// Where its results are.
    end: Label,
    /// For an `If`, the labels of the blocks still to come, last first.
    arms: Vec<Label>,
    looping: Option<Looping>,
}

struct Looping {
    header: Label,
    /// A loop that always goes on has no condition, and one that needs no count has no counter.
    has_condition: bool,
    counter: Option<Reg>,
}

impl<'m> Lowering<'m> {
    pub(super) fn body(&mut self, graph: &'m Graph) -> Lowers<Function> {
        let (params, results) = self.signature(graph);
        let classes = self.classes(&params);
        let mut values = Values { starts: ValueMap::new(graph), words: Vec::new() };
        let words = self.emit.begin(Some(graph.name()), &classes);
        self.define(&mut values, graph.body().params(), &words);
        self.emit.fallible(Kind::Tick, &[], &[]);

        let mut open: FxHashMap<Node, Open> = FxHashMap::default();
        for step in graph.body().walk() {
            match step {
                Step::Node(node) => {
                    self.emit.place = Some((graph.name(), node.location()));
                    match node.op() {
                        Op::IF | Op::LOOP | Op::SCOPE => {
                            drop(open.insert(node.id(), self.open(&mut values, node)?))
                        }
                        _ => self.node(&mut values, node)?,
                    }
                }
                Step::Enter(block) => {
                    if let Some(label) =
                        block.owner().and_then(|owner| open.get_mut(&owner.id())?.arms.pop())
                    {
                        self.emit.bind(label, &[]);
                    }
                }
                Step::Leave(block) => {
                    self.emit.place = Some((
                        graph.name(),
                        block.owner().map(NodeRef::location).unwrap_or_default(),
                    ));
                    match block.target() {
                        Some(target) => self.leave(&values, block, target, &open[&target.id()])?,
                        None => {
                            let words = self.read_all(&values, block.yields(), &results)?;
                            self.emit.inst(Kind::Return, &words, &[]);
                        }
                    }
                }
                Step::Close(node) => open
                    .remove(&node.id())
                    .map_or(Ok(()), |open| self.close(&mut values, node, &open))?,
            }
        }
        let results = self.classes(&results);
        Ok(self.emit.finish(results))
    }

    fn define<'g>(
        &mut self,
        values: &mut Values,
        defined: impl Iterator<Item = ValueRef<'g>>,
        mut words: &[Reg],
    ) {
        for value in defined {
            let count = self.layout(self.types.plain(value.ty())).classes.len();
            values.set(value, words.split_off(..count).unwrap_or_default());
        }
    }

    fn open(&mut self, values: &mut Values, node: NodeRef<'m>) -> Lowers<Open> {
        let mut open = Open { end: self.emit.label(), arms: Vec::new(), looping: None };
        match node.op() {
            Op::IF => {
                let condition = self.read_all(values, node.operands(), &[Type::BOOL])?[0];
                open.arms = self.emit.branch(condition).into_iter().rev().collect();
            }
            Op::LOOP => {
                open.looping = node
                    .blocks()
                    .next()
                    .map(|body| self.open_loop(values, node, body, open.end))
                    .transpose()?
            }
            _ => {}
        }
        Ok(open)
    }

    fn open_loop(
        &mut self,
        values: &mut Values,
        node: NodeRef<'m>,
        body: BlockRef<'m>,
        end: Label,
    ) -> Lowers<Looping> {
        let is = |value: Option<ValueRef<'_>>, wanted| {
            value.and_then(|value| self.module.context.constant(value)) == Some(&wanted)
        };
        let has_condition = !is(node.operand(1), Attr::Bool(true))
            || (body.exit().is_none() && !is(body.yielded(0), Attr::Bool(true)));
        let has_limit = !is(node.operand(0), Attr::Int(i64::MAX));
        let has_counter = has_limit || body.param(0).is_some_and(ValueRef::is_used);

        let (carried, header) = (self.plain_types(body.params().skip(1)), self.emit.label());
        let controls = self.read_all(values, node.operands(), &[Type::INT, Type::BOOL])?;
        let (mut args, mut classes) =
            (self.read_all(values, node.operands().skip(2), &carried)?, self.classes(&carried));
        for (is_needed, initial, scalar) in [
            (has_counter, self.emit.word(0), Scalar::Int),
            (has_condition, controls[1], Scalar::Bool),
        ] {
            args.extend(is_needed.then_some(initial));
            classes.extend(is_needed.then_some(Class::Scalar(scalar)));
        }
        self.emit.jump(header, &args);
        let mut params = self.emit.bind(header, &classes);
        let (condition, counter) = (
            has_condition.then(|| params.pop()).flatten(),
            has_counter.then(|| params.pop()).flatten(),
        );
        self.define(values, body.params().skip(1), &params);
        if let Some((iteration, counter)) = body.param(0).zip(counter) {
            self.emit.set_counter(counter, controls[0]);
            values.set(
                iteration,
                &self.convert(&[counter], Type::INT, self.types.plain(iteration.ty())),
            );
        }
        if let Some(condition) = condition {
            self.leave_unless(condition, end);
        }
        if let Some(counter) = counter.filter(|_| has_limit) {
            let is_below = self.emit.prim(Operator::Lt.on(Scalar::Int), &[counter, controls[0]]);
            self.leave_unless(is_below, end);
        }
        self.emit.fallible(Kind::Tick, &[], &[]);
        Ok(Looping { header, has_condition, counter })
    }

    fn leave_unless(&mut self, condition: Reg, end: Label) {
        let [stay, leave] = self.emit.branch(condition);
        self.emit.bind(leave, &[]);
        self.emit.jump(end, &[]);
        self.emit.bind(stay, &[]);
    }

    fn leave(
        &mut self,
        values: &Values,
        block: BlockRef<'m>,
        target: NodeRef<'m>,
        open: &Open,
    ) -> Lowers<()> {
        let Some(looping) = &open.looping else {
            let args =
                self.read_all(values, block.yields(), &self.plain_types(target.results()))?;
            self.emit.jump(open.end, &args);
            return Ok(());
        };
        let mut args = self.read_all(
            values,
            block.yields().skip(1),
            &self.plain_types(block.params().skip(1)),
        )?;
        let one = self.emit.word(1);
        args.extend(
            looping
                .counter
                .map(|counter| self.emit.prim(Operator::Add.on(Scalar::Int), &[counter, one])),
        );
        if looping.has_condition {
            args.extend(self.read_all(values, block.yields(), &[Type::BOOL])?);
        }
        self.emit.jump(looping.header, &args);
        Ok(())
    }

    fn close(&mut self, values: &mut Values, node: NodeRef<'m>, open: &Open) -> Lowers<()> {
        let results = self.plain_types(node.results());
        let words: Regs = if open.looping.is_some() {
            self.emit.bind(open.end, &[]);
            self.read_all(values, node.blocks().flat_map(|body| body.params().skip(1)), &results)?
        } else {
            let classes = self.classes(&results);
            self.emit.bind(open.end, &classes)
        };
        self.define(values, node.results(), &words);
        Ok(())
    }
}
