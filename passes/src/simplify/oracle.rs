//! Answers about aliasing, which remembers its refusals.
//!
//! Simplifying removes writes and escapes, so a fresh analysis may allow more. Asking it only what
//! was refused tells whether another round would gain anything, at a fraction of a round's cost.

use std::cell::{OnceCell, RefCell};

use inlayer_ir::{Graph, Node, NodeRef, Value, ValueRef};

use crate::analysis::{Aliases, Facts};

#[derive(Clone, Copy)]
enum Refusal {
    Written(Value),
    Distinct(Value),
    Shared(Value),
    Clobbered { first: Node, reader: Node, last: Node },
}

/// The analysis is made at the first question, which most graphs of scalars never ask.
pub(super) struct Oracle<'a> {
    facts: Facts<'a>,
    aliases: OnceCell<Aliases>,
    refusals: RefCell<Vec<Refusal>>,
}

impl<'a> Oracle<'a> {
    pub(super) fn new(facts: Facts<'a>) -> Self {
        Self { facts, aliases: OnceCell::new(), refusals: RefCell::default() }
    }

    #[inline]
    pub(super) fn aliases(&self, graph: &Graph) -> &Aliases {
        self.aliases.get_or_init(|| Aliases::new(graph, self.facts))
    }

    /// `None` if what the question was about is gone.
    fn allows(&self, graph: &Graph, question: Refusal) -> Option<bool> {
        Some(match question {
            Refusal::Written(value) => {
                self.aliases(graph).is_never_written(graph.value(value).ok()?)
            }
            Refusal::Distinct(value) => {
                self.aliases(graph).is_interchangeable(graph.value(value).ok()?)
            }
            Refusal::Shared(value) => self.aliases(graph).is_private(graph.value(value).ok()?),
            Refusal::Clobbered { first, reader, last } => {
                let (first, reader, last) =
                    (graph.node(first).ok()?, graph.node(reader).ok()?, graph.node(last).ok()?);
                !self.aliases(graph).is_clobbered(reader, self.facts.effects(reader), first, last)
            }
        })
    }

    fn ask(&self, graph: &Graph, question: Refusal) -> bool {
        let is_allowed = self.allows(graph, question) == Some(true);
        if !is_allowed {
            self.refusals.borrow_mut().push(question);
        }
        is_allowed
    }

    pub(super) fn is_never_written(&self, value: ValueRef<'_>) -> bool {
        self.ask(value.graph(), Refusal::Written(value.id()))
    }

    pub(super) fn is_interchangeable(&self, value: ValueRef<'_>) -> bool {
        self.ask(value.graph(), Refusal::Distinct(value.id()))
    }

    pub(super) fn is_private(&self, value: ValueRef<'_>) -> bool {
        self.ask(value.graph(), Refusal::Shared(value.id()))
    }

    pub(super) fn is_clobbered(
        &self,
        first: NodeRef<'_>,
        reader: NodeRef<'_>,
        last: NodeRef<'_>,
    ) -> bool {
        !self.ask(
            reader.graph(),
            Refusal::Clobbered { first: first.id(), reader: reader.id(), last: last.id() },
        )
    }

    /// Forgets the analysis, and tells whether a fresh one allows anything that it refused.
    pub(super) fn reconsider(&mut self, graph: &Graph) -> bool {
        self.aliases.take();
        self.refusals.take().into_iter().any(|refusal| self.allows(graph, refusal) == Some(true))
    }
}
