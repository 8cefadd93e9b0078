//! Branches, loops and exits.
//!
//! Each construct has a `begin` method and ends with [`Builder::end`], which suits a front end that
//! keeps its own state. The forms that take closures are shorthand for those.

use super::regions::{ConstructKind, Edge};
use super::{Builder, Built, Operand};
use crate::graph::{At, Block, EditError, LoopLayout, NewNode, Node, Value};
use crate::op_id::Op;
use crate::types::Type;

impl Builder<'_> {
    /// Starts the code that runs if `condition` holds.
    pub fn begin_if(&mut self, condition: Value) -> Built<()> {
        self.expect("`if`", condition, Type::BOOL)?;
        let node = self.push(NewNode::new(Op::IF, &[condition], &[]))?;
        self.regions.begin(ConstructKind::If, Some(node));
        self.block = self.graph.add_block(node)?;
        Ok(())
    }

    /// Goes on to the code that runs otherwise.
    pub fn begin_else(&mut self) -> Built<()> {
        self.begin_else_with(None)
    }

    /// Starts a loop that runs until something breaks out of it.
    pub fn begin_loop(&mut self) -> Built<()> {
        let limit = self.int(i64::MAX)?;
        self.open_loop(limit, true).map(drop)
    }

    /// Starts a loop that runs `count` times, and gives the iteration, from 0.
    pub fn begin_for(&mut self, count: impl Into<Operand>) -> Built<Value> {
        let count = self.operand_as(count.into(), Type::INT)?;
        self.expect("`for`", count, Type::INT)?;
        self.open_loop(count, false)
    }

    /// Ends the innermost `if` or loop.
    pub fn end(&mut self) -> Built<()> {
        match self.regions.innermost().kind {
            ConstructKind::If => {
                if self.regions.innermost().first_arm.is_none() {
                    self.begin_else()?;
                }
                self.end_construct(Vec::new())
            }
            ConstructKind::InsideLoop => {
                self.end_scope(Vec::new())?;
                let construct = self.regions.innermost();
                let always = construct.operands[LoopLayout::ENTERS];
                let finishes = construct.entry.is_reachable && !construct.is_endless;
                self.end_construct(LoopLayout::yields(always, []))?;
                self.regions.is_reachable = finishes;
                self.end_scope(Vec::new()).map(drop)
            }
            _ => Err(self.error("there is no `if` or loop to end")),
        }
    }

    /// Leaves the innermost loop.
    pub fn break_(&mut self) -> Built<()> {
        let body = self.regions.all[self.loop_body("break")?];
        self.exit(self.regions.all[body.parent].construct, Vec::new())
    }

    /// Leaves the innermost loop unless `condition` holds. At its top, this makes it a `while`
    /// loop.
    pub fn break_unless(&mut self, condition: Value) -> Built<()> {
        self.loop_body("break")?;
        self.expect("`while`", condition, Type::BOOL)?;
        // Nothing follows a `while true` but by another `break`.
        if self.module.context.constant(self.graph.value(condition)?) == Some(&true.into()) {
            return Ok(());
        }
        self.begin_if(condition)?;
        self.begin_else()?;
        self.break_()?;
        self.end()
    }

    /// Goes on with the next iteration of the innermost loop.
    pub fn continue_(&mut self) -> Built<()> {
        // The scope inside a loop is begun directly after it.
        self.exit(self.regions.all[self.loop_body("continue")?].construct + 1, Vec::new())
    }

    /// Leaves the function with these results.
    pub fn return_(&mut self, values: &[Value]) -> Built<()> {
        self.expect_all("return", values, &self.regions.constructs[0].results)?;
        self.exit(0, values.into())
    }

    /// Stops the program with an error whose message is this string.
    pub fn raise(&mut self, message: Value) -> Built<()> {
        self.apply("error::raise", &[message]).map(drop)
    }

    /// `if condition { then }`.
    pub fn if_then(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Built<()>,
    ) -> Built<()> {
        self.begin_if(condition)?;
        self.fill(then)
    }

    /// `if condition { then } else { otherwise }`.
    pub fn if_else(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Built<()>,
        otherwise: impl FnOnce(&mut Self) -> Built<()>,
    ) -> Built<()> {
        self.if_then(condition, |builder| {
            then(builder).and_then(|()| builder.begin_else()).and_then(|()| otherwise(builder))
        })
    }

    /// `for iteration in 0..count { body }`.
    pub fn for_range(
        &mut self,
        count: impl Into<Operand>,
        body: impl FnOnce(&mut Self, Value) -> Built<()>,
    ) -> Built<()> {
        let iteration = self.begin_for(count)?;
        self.fill(|builder| body(builder, iteration))
    }

    /// `while condition { body }`.
    pub fn while_loop(
        &mut self,
        condition: impl FnOnce(&mut Self) -> Built<Value>,
        body: impl FnOnce(&mut Self) -> Built<()>,
    ) -> Built<()> {
        self.begin_loop()?;
        self.fill(|builder| {
            condition(builder).and_then(|go| builder.break_unless(go)).and_then(|()| body(builder))
        })
    }

    /// Ends the construct even if `body` fails, so that building can go on after it.
    fn fill(&mut self, body: impl FnOnce(&mut Self) -> Built<()>) -> Built<()> {
        let outcome = body(self);
        outcome.and(self.end())
    }

    fn loop_body(&self, keyword: &str) -> Built<usize> {
        let body = self.regions.all[self.regions.current].loop_body;
        if body == 0 {
            Err(self.error(format_args!("`{keyword}` is outside any loop")))
        } else {
            Ok(body)
        }
    }

    fn open_loop(&mut self, limit: Value, is_endless: bool) -> Built<Value> {
        let operands = LoopLayout::operands(limit, self.bool(true)?, []);
        self.open_scope(ConstructKind::AroundLoop, Vec::new());
        let node = self.graph.insert(
            At::End(self.block),
            NewNode::new(Op::LOOP, &operands, &[]).location(self.location),
        )?;
        let construct = self.regions.begin(ConstructKind::Loop, Some(node));
        (construct.operands, construct.is_endless) = (operands, is_endless);
        self.block = self.graph.add_block(node)?;
        self.open_scope(ConstructKind::InsideLoop, Vec::new());
        Ok(self.graph.add_param(self.block, Type::INT)?)
    }

    pub(super) fn open_scope(&mut self, kind: ConstructKind, results: Vec<Type>) {
        let after =
            self.graph.block(self.block).ok().and_then(|block| block.last()).map(|node| node.id());
        let construct = self.regions.begin(kind, None);
        (construct.after, construct.results) = (after, results);
    }

    fn exit(&mut self, scope: usize, yields: Vec<Value>) -> Built<()> {
        self.make_room_after_exit()?;
        let edge = Edge { block: self.block, point: self.regions.now(), yields };
        self.regions.constructs[scope].edges.push(edge);
        (self.regions.exit, self.regions.is_reachable) = (Some(scope), false);
        Ok(())
    }

    /// Code may follow an exit, which can then no longer be this block's terminator.
    #[inline]
    pub(super) fn make_room_after_exit(&mut self) -> Result<(), EditError> {
        let Some(scope) = self.regions.exit.take() else { return Ok(()) };
        let node = self.graph.insert(
            At::End(self.block),
            NewNode::new(Op::SCOPE, &[], &[]).location(self.location),
        )?;
        let block = self.graph.add_block(node)?;
        if let Some(edge) = self.regions.constructs[scope].edges.last_mut() {
            edge.block = block;
        }
        Ok(())
    }

    /// Ends an arm or a loop's body, and gives its construct.
    pub(super) fn end_block(&mut self, yields: Vec<Value>) -> Built<usize> {
        let index = self.regions.close();
        self.regions.end_block(self.block);
        if self.regions.exit.take().is_none() {
            let construct = &mut self.regions.constructs[index];
            construct.edges.push(Edge { block: self.block, point: construct.end, yields });
        }
        Ok(index)
    }

    fn end_construct(&mut self, yields: Vec<Value>) -> Built<()> {
        let owner = self.graph.block(self.block)?.owner().ok_or(EditError::Stale)?.block().id();
        let index = self.end_block(yields)?;
        self.regions.is_reachable =
            self.regions.constructs[index].edges.iter().any(|edge| edge.point.is_reachable);
        self.block = owner;
        Ok(())
    }

    /// Ends a scope that falls through with `yields`, and gives its results.
    fn end_scope(&mut self, mut yields: Vec<Value>) -> Built<Vec<Value>> {
        let index = self.regions.all[self.regions.current].construct;
        // An exit at the very end of its own scope is no exit.
        if self.regions.exit.take_if(|scope| *scope == index).is_some()
            && let Some(edge) = self.regions.constructs[index].edges.pop()
        {
            (yields, self.regions.is_reachable) = (edge.yields, edge.point.is_reachable);
        }
        if self.regions.constructs[index].edges.is_empty() {
            self.regions.close();
            return Ok(yields);
        }
        let (outer, (node, inner)) = (self.block, self.wrap_in_scope(index)?);
        if let Some(edge) =
            self.regions.exit.and_then(|scope| self.regions.constructs[scope].edges.last_mut())
        {
            edge.block = inner;
        }
        self.block = inner;
        self.end_construct(yields)?;
        self.regions.constructs[index].node = Some(node);
        self.block = outer;
        Ok(self.graph.node(node)?.results().map(|result| result.id()).collect())
    }

    fn wrap_in_scope(&mut self, index: usize) -> Result<(Node, Block), EditError> {
        let construct = &self.regions.constructs[index];
        let at = construct.after.map_or(At::Start(self.block), At::After);
        let node = self
            .graph
            .insert(at, NewNode::new(Op::SCOPE, &[], &construct.results).location(self.location))?;
        let inner = self.graph.add_block(node)?;
        while let Some(next) = self.graph.node(node)?.next() {
            self.graph.move_node(next.id(), At::End(inner))?;
        }
        Ok((node, inner))
    }

    pub(super) fn end_body(&mut self) -> Built<()> {
        if self.regions.innermost().kind != ConstructKind::Body {
            return Err(self.error("an `if` or a loop has not been ended"));
        }
        let wanted = self.regions.constructs[0].results.clone();
        let mut yields = Vec::new();
        if self.regions.is_reachable && !wanted.is_empty() {
            return Err(self.error(format_args!(
                "the function can end without returning {}",
                self.types().display_list(&wanted)
            )));
        } else if self.regions.exit.is_none() {
            yields = wanted
                .iter()
                .map(|&ty| self.uninitialized(self.block, ty))
                .collect::<Result<_, _>>()?;
        }
        let results = self.end_scope(yields)?;
        Ok(self.graph.set_operands(self.block, &results)?)
    }

    pub(super) fn uninitialized(&mut self, block: Block, ty: Type) -> Result<Value, EditError> {
        self.graph.insert_value(At::End(block), NewNode::new(Op::UNINITIALIZED, &[], &[ty]))
    }
}
