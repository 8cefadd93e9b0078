//! The walk over one graph, which turns its nested blocks into basic blocks.

use inlayer_ir::eval::Operator;
use inlayer_ir::{
    Attr, BlockRef, Control, LoopRef, NodeRef, Step, Symbol, Type, ValueMap, ValueRef,
};
use rustc_hash::FxHashMap;

use super::Lowering;
use super::source::plain_types;
use crate::abi::Ty;
use crate::lir::{Label, Operation, Reg, Regs};

/// The words of each value of the graph being lowered.
#[derive(Default)]
pub(super) struct Values {
    /// Where each one's words start, and one more than their number.
    ranges: Option<ValueMap<(u32, u32)>>,
    words: Vec<Reg>,
}

impl Values {
    #[inline]
    pub(super) fn get(&self, value: ValueRef<'_>) -> Option<&[Reg]> {
        let (start, count) = self.ranges.as_ref()?[value.id()];
        Some(&self.words[start as usize..][..count.checked_sub(1)? as usize])
    }

    #[inline]
    pub(super) fn set(&mut self, value: ValueRef<'_>, regs: &[Reg]) {
        let ranges = self.ranges.get_or_insert_with(|| ValueMap::new(value.graph()));
        ranges[value.id()] = (self.words.len() as u32, regs.len() as u32 + 1);
        self.words.extend(regs.iter().copied());
    }
}

/// A node whose blocks are being lowered.
#[derive(Clone, Copy)]
struct Open {
    /// Where its results are.
    end: Label,
    /// For a branch, the label of its next arm.
    arm: Option<Label>,
    looping: Option<Looping>,
}

#[derive(Clone, Copy)]
struct Looping {
    header: Label,
    /// A loop that always goes on has no condition, and one that needs no count has no counter.
    has_condition: bool,
    counter: Option<Reg>,
}

impl<'m> Lowering<'m> {
    /// Lowers the graph `name` on the words of its parameters, and gives those of its results.
    pub(super) fn body(&mut self, name: Symbol, params: &[Reg]) -> Regs {
        let graph = self.source.body(name);
        self.is_adapter = false;
        self.values.words.reserve(graph.node_count());
        self.define(graph.body().params(), params);
        self.origin = Some((name, Default::default()));
        self.fallible(Operation::Tick, &[], &[]);

        let mut open: Vec<Open> = Vec::new();
        let mut ends_of_scopes = FxHashMap::default();
        for step in graph.body().walk() {
            match step {
                Step::Node(node) => {
                    self.origin = Some((name, node.location()));
                    let Some(control) = node.control() else {
                        self.node(node);
                        continue;
                    };
                    let opened = self.open(control);
                    if let Control::Scope(_) = control {
                        ends_of_scopes.insert(node.id(), opened.end);
                    }
                    open.push(opened);
                }
                Step::Enter(_) => {
                    if let Some(Open { arm: Some(arm), .. }) = open.last_mut() {
                        self.code.bind(std::mem::replace(arm, arm.otherwise()), &[]);
                    }
                }
                Step::Leave(block) => {
                    let Some((owner, &innermost)) = block.owner().zip(open.last()) else { break };
                    self.origin = Some((name, owner.location()));
                    match (block.exit(), owner.as_loop().zip(innermost.looping)) {
                        (Some(scope), _) => self.leave(block, scope, ends_of_scopes[&scope.id()]),
                        (None, Some((view, looping))) => self.repeat(view, looping),
                        (None, None) => self.leave(block, owner, innermost.end),
                    }
                }
                Step::Close(node) => {
                    if let Some(closed) = open.pop_if(|_| node.has_blocks()) {
                        self.close(node, closed.end);
                    }
                }
            }
        }
        self.origin = Some((name, Default::default()));
        let [_, results] = self.source.own_signature(name);
        self.read_all(graph.body().yields(), &results)
    }

    fn define<'g>(&mut self, defined: impl Iterator<Item = ValueRef<'g>>, mut words: &[Reg]) {
        for value in defined {
            let count = self.layout(self.types.plain(value.ty())).words().len();
            self.values.set(value, words.split_off(..count).unwrap_or_default());
        }
    }

    fn open(&mut self, control: Control<'m>) -> Open {
        let mut open = Open { end: self.code.label(), arm: None, looping: None };
        match control {
            Control::If(branch) => {
                let condition = self.read_as(branch.condition(), Type::BOOL)[0];
                open.arm = Some(self.code.branch(condition)[0]);
            }
            Control::Loop(view) => open.looping = Some(self.open_loop(view, open.end)),
            Control::Scope(_) => {}
        }
        open
    }

    fn open_loop(&mut self, view: LoopRef<'m>, end: Label) -> Looping {
        let is = |value: ValueRef<'_>, wanted| self.source.context.constant(value) == Some(&wanted);
        let has_condition = !view
            .goes_on()
            .into_iter()
            .chain([view.enters()])
            .all(|flag| is(flag, Attr::Bool(true)));
        let has_limit = !is(view.limit(), Attr::Int(i64::MAX));
        let has_counter = has_limit || view.iteration().is_used();

        let carried = plain_types(self.types, view.carried());
        let limit = self.read_as(view.limit(), Type::INT)[0];
        let mut args = self.read_all(view.initial(), &carried);
        let mut words = self.layouts.words_of(self.types, &carried);
        if has_counter {
            args.push(self.code.int(0));
            words.push(Ty::INT);
        }
        if has_condition {
            args.extend(self.read_as(view.enters(), Type::BOOL));
            words.push(Ty::BOOL);
        }
        let header = self.code.label();
        self.code.jump(header, &args);
        let mut params = self.code.bind(header, &words);
        let condition = has_condition.then(|| params.pop()).flatten();
        let counter = has_counter.then(|| params.pop()).flatten();
        self.define(view.carried(), &params);
        if let Some(condition) = condition {
            self.code.leave_if(condition, false, end, &[]);
        }
        if let Some(counter) = counter {
            if has_limit {
                let is_below = self.code.apply(Operator::Lt, &[counter, limit]);
                self.code.leave_if(is_below, false, end, &[]);
            }
            self.counters.push([counter, limit]);
            let iteration =
                self.convert(&[counter], Type::INT, self.types.plain(view.iteration().ty()));
            self.values.set(view.iteration(), &iteration);
        }
        self.fallible(Operation::Tick, &[], &[]);
        Looping { header, has_condition, counter }
    }

    /// Ends `block` by giving what it yields to `target`.
    fn leave(&mut self, block: BlockRef<'m>, target: NodeRef<'m>, end: Label) {
        let args = self.read_all(block.yields(), &plain_types(self.types, target.results()));
        self.code.jump(end, &args);
    }

    fn repeat(&mut self, view: LoopRef<'m>, looping: Looping) {
        let mut args = self.read_all(view.next(), &plain_types(self.types, view.carried()));
        args.extend(looping.counter.map(|counter| self.code.apply_with(Operator::Add, counter, 1)));
        if let Some(condition) = view.goes_on().filter(|_| looping.has_condition) {
            args.extend(self.read_as(condition, Type::BOOL));
        }
        self.code.jump(looping.header, &args);
    }

    fn close(&mut self, node: NodeRef<'m>, end: Label) {
        let results = plain_types(self.types, node.results());
        let words = match node.as_loop() {
            // A loop ends in its header, so its results are what that has.
            Some(view) => {
                self.code.bind(end, &[]);
                self.read_all(view.carried(), &results)
            }
            None => {
                let words = self.layouts.words_of(self.types, &results);
                self.code.bind(end, &words)
            }
        };
        self.define(node.results(), &words);
    }
}
