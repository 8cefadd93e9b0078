//! Typed views of branches, loops and scopes, which name the parts of those nodes.
//!
//! A view is its node and nothing more. Its methods take the node to have the blocks and operands
//! that the verifier demands, and panic if it has not. Code that reads an unverified loop, or
//! writes one, goes by [`LoopLayout`].

use super::{BlockRef, LoopLayout, NodeRef, UseRef, User, ValueRef};
use crate::op_id::Op;

/// A node that decides what runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control<'g> {
    /// A `prim::If`.
    If(IfRef<'g>),
    /// A `prim::Loop`.
    Loop(LoopRef<'g>),
    /// A `prim::Scope`.
    Scope(ScopeRef<'g>),
}

/// A branch of a valid graph. Its results are what the arm that ran yields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IfRef<'g>(NodeRef<'g>);

/// A loop of a valid graph. It *carries* values from one iteration to the next, and its results
/// are those values at its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoopRef<'g>(NodeRef<'g>);

/// A scope of a valid graph: a block that any block inside it can leave, with the scope's results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScopeRef<'g>(NodeRef<'g>);

/// The four values that stand for one thing that a loop carries.
#[derive(Clone, Copy, Debug)]
pub struct Carried<'g> {
    /// What it is before the first iteration.
    pub initial: ValueRef<'g>,
    /// What it is in the body.
    pub param: ValueRef<'g>,
    /// What it is for the next iteration; none if the body ends in an exit.
    pub next: Option<ValueRef<'g>>,
    /// What it is after the loop.
    pub result: ValueRef<'g>,
}

#[inline]
#[track_caller]
fn required<T>(part: Option<T>) -> T {
    part.expect("a valid branch, loop or scope has this part")
}

impl<'g> NodeRef<'g> {
    /// The node as a branch, loop or scope, if it is one.
    #[inline]
    pub fn control(self) -> Option<Control<'g>> {
        match self.op() {
            Op::IF => Some(Control::If(IfRef(self))),
            Op::LOOP => Some(Control::Loop(LoopRef(self))),
            Op::SCOPE => Some(Control::Scope(ScopeRef(self))),
            _ => None,
        }
    }

    /// The node as a branch, if it is one.
    #[inline]
    pub fn as_if(self) -> Option<IfRef<'g>> {
        (self.op() == Op::IF).then_some(IfRef(self))
    }

    /// The node as a loop, if it is one.
    #[inline]
    pub fn as_loop(self) -> Option<LoopRef<'g>> {
        (self.op() == Op::LOOP).then_some(LoopRef(self))
    }

    /// The node as a scope, if it is one.
    #[inline]
    pub fn as_scope(self) -> Option<ScopeRef<'g>> {
        (self.op() == Op::SCOPE).then_some(ScopeRef(self))
    }
}

impl<'g> IfRef<'g> {
    /// The node.
    #[inline]
    pub fn node(self) -> NodeRef<'g> {
        self.0
    }

    /// The `bool` that chooses the arm.
    #[inline]
    pub fn condition(self) -> ValueRef<'g> {
        required(self.0.operand(0))
    }

    /// The block that runs if the condition holds, and the one that runs otherwise.
    #[inline]
    pub fn arms(self) -> [BlockRef<'g>; 2] {
        let mut blocks = self.0.blocks();
        [required(blocks.next()), required(blocks.next())]
    }

    /// The block that runs if the condition is `holds`.
    #[inline]
    pub fn arm(self, holds: bool) -> BlockRef<'g> {
        required(self.0.blocks().nth(usize::from(!holds)))
    }
}

impl<'g> ScopeRef<'g> {
    /// The node.
    #[inline]
    pub fn node(self) -> NodeRef<'g> {
        self.0
    }

    /// Its block.
    #[inline]
    pub fn body(self) -> BlockRef<'g> {
        required(self.0.blocks().next())
    }
}

impl<'g> LoopRef<'g> {
    /// The node.
    #[inline]
    pub fn node(self) -> NodeRef<'g> {
        self.0
    }

    /// The block that each iteration runs.
    #[inline]
    pub fn body(self) -> BlockRef<'g> {
        required(self.0.blocks().next())
    }

    /// The most iterations that it runs, as an `int`.
    #[inline]
    pub fn limit(self) -> ValueRef<'g> {
        required(self.0.operand(LoopLayout::LIMIT))
    }

    /// The condition for the first iteration.
    #[inline]
    pub fn enters(self) -> ValueRef<'g> {
        required(self.0.operand(LoopLayout::ENTERS))
    }

    /// The carried values before the first iteration.
    #[inline]
    pub fn initial(
        self,
    ) -> impl ExactSizeIterator<Item = ValueRef<'g>> + DoubleEndedIterator + Clone {
        self.0.operands().skip(LoopLayout::operand_of(0))
    }

    /// The body's parameter that counts the iterations, from 0.
    #[inline]
    pub fn iteration(self) -> ValueRef<'g> {
        required(self.body().param(LoopLayout::ITERATION))
    }

    /// The body's parameters for the carried values.
    #[inline]
    pub fn carried(
        self,
    ) -> impl ExactSizeIterator<Item = ValueRef<'g>> + DoubleEndedIterator + Clone {
        self.body().params().skip(LoopLayout::param_of(0))
    }

    /// The condition for the next iteration; none if the body ends in an exit.
    #[inline]
    pub fn goes_on(self) -> Option<ValueRef<'g>> {
        let body = self.body();
        body.exit().is_none().then(|| required(body.yielded(LoopLayout::GOES_ON)))
    }

    /// The carried values for the next iteration; none if the body ends in an exit.
    #[inline]
    pub fn next(self) -> impl ExactSizeIterator<Item = ValueRef<'g>> + DoubleEndedIterator + Clone {
        let body = self.body();
        let yields = body.yields();
        let skipped = if body.exit().is_none() { LoopLayout::yield_of(0) } else { yields.len() };
        yields.skip(skipped)
    }

    /// The carried value that gives the result with this index.
    #[inline]
    pub fn carried_at(self, index: usize) -> Option<Carried<'g>> {
        let result = self.0.result(index)?;
        let body = self.body();
        Some(Carried {
            initial: required(self.0.operand(LoopLayout::operand_of(index))),
            param: required(body.param(LoopLayout::param_of(index))),
            next: body.yielded(LoopLayout::yield_of(index)).filter(|_| body.exit().is_none()),
            result,
        })
    }

    /// Each carried value, in the order of the results.
    #[inline]
    pub fn all_carried(self) -> impl Iterator<Item = Carried<'g>> {
        (0..).map_while(move |index| self.carried_at(index))
    }
}

impl<'g> BlockRef<'g> {
    /// The loop that it is the body of.
    #[inline]
    pub fn owning_loop(self) -> Option<LoopRef<'g>> {
        self.owner()?.as_loop()
    }
}

impl<'g> UseRef<'g> {
    /// The loop that carries the value on from this use, and the index of the result that it may
    /// become. The use is an initial value, or one for the next iteration. This needs no valid
    /// graph.
    #[inline]
    pub fn carried_by(self) -> Option<(LoopRef<'g>, usize)> {
        match self.user() {
            User::Node(_) => {
                Some((self.node()?.as_loop()?, LoopLayout::carried_by_operand(self.index())?))
            }
            User::Terminator(block) => {
                let looping = self.graph.block(block).ok()?.target()?.as_loop()?;
                Some((looping, LoopLayout::carried_by_yield(self.index())?))
            }
        }
    }
}
