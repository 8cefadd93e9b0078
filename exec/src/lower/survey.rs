//! One quick look at all that the entries reach, for what cannot run and for what calls may do.
//!
//! The passes go by the effects that ops declare. Here a mistake would corrupt memory, so an op's
//! Rust code is taken to change any list that it can reach, whatever it declares.

use inlayer_ir::eval::{Builtin, Evaluation};
use inlayer_ir::{
    Attr, Context, Frame, Linkage, Module, NodeRef, Op, OpDef, Symbol, Type, TypeKind,
};
use rustc_hash::FxHashMap;

use crate::abi::{ListChanges, Pair, Storage};

/// A node that cannot run.
pub(crate) struct Refusal {
    pub(crate) message: String,
    pub(crate) frames: Vec<Frame>,
}

#[derive(Default)]
pub(crate) struct Survey {
    /// The graphs that may change lists, themselves or by their calls.
    changes: FxHashMap<Symbol, ListChanges>,
    /// What any function may do, and so a call of a function value.
    pub(super) changes_of_any: ListChanges,
    pub(crate) concatenations: usize,
}

/// Who calls whom, by the graphs' positions in the module.
#[derive(Default)]
struct Calls {
    /// Callee and caller.
    direct: Vec<(usize, usize)>,
    callers_of_values: Vec<usize>,
}

impl Survey {
    /// `module` is valid, and its ops are expanded.
    pub(crate) fn of(module: &Module) -> Result<Self, Refusal> {
        let (context, graphs) = (&module.context, &module.graphs);
        let mut is_reached: Vec<bool> =
            graphs.iter().map(|graph| graph.linkage() == Linkage::Entry).collect();
        let mut reached: Vec<usize> =
            (0..graphs.len()).filter(|&index| is_reached[index]).collect();
        let mut survey = Self::default();
        let mut calls = Calls::default();
        let mut changing = Vec::new();
        let mut next = 0;
        while let Some((index, graph)) =
            reached.get(next).and_then(|&at| Some((at, graphs.at(at)?)))
        {
            next += 1;
            let (mut changes, mut is_suspect) = (ListChanges::default(), false);
            for node in graph.nodes_in_any_order() {
                let op = node.op();
                match context.op(op).evaluation() {
                    Some(Evaluation::Formula(_)) => {}
                    Some(evaluation) if !op.refers_to_graph() => {
                        let is_concat = matches!(evaluation, Evaluation::Builtin(Builtin::Concat));
                        survey.concatenations += usize::from(is_concat);
                        changes = changes.union(changes_by(context, node));
                    }
                    _ if op == Op::CALL && context.callee(node).is_none() => {
                        calls.callers_of_values.push(index);
                    }
                    // The function constant of a call stands for it.
                    _ if op == Op::CALL => {}
                    _ if op.refers_to_graph() => {
                        match context.referenced_graph(node).and_then(|name| graphs.index_of(name))
                        {
                            Some(callee) => {
                                calls.direct.push((callee, index));
                                let is_new = !std::mem::replace(&mut is_reached[callee], true);
                                reached.extend(is_new.then_some(callee));
                            }
                            None => changes = changes.union(changes_by(context, node)),
                        }
                        is_suspect |= why_not(module, node).is_some();
                    }
                    _ => is_suspect |= why_not(module, node).is_some(),
                }
            }
            if is_suspect {
                graph.body().all_nodes().try_for_each(|node| check(module, node))?;
            }
            changing.extend((changes != ListChanges::default()).then_some((index, changes)));
        }
        survey.spread(module, changing, calls);
        Ok(survey)
    }

    /// Passes what graphs do on to their callers.
    fn spread(
        &mut self,
        module: &Module,
        mut changing: Vec<(usize, ListChanges)>,
        mut calls: Calls,
    ) {
        if changing.is_empty() {
            return;
        }
        self.changes_of_any =
            changing.iter().fold(self.changes_of_any, |all, own| all.union(own.1));
        changing
            .extend(calls.callers_of_values.iter().map(|&caller| (caller, self.changes_of_any)));
        calls.direct.sort_unstable();
        while let Some((index, changes)) = changing.pop() {
            let Some(graph) = module.graphs.at(index) else { continue };
            let known = self.changes.entry(graph.name()).or_default();
            if known.union(changes) != *known {
                *known = known.union(changes);
                let first = calls.direct.partition_point(|&(callee, _)| callee < index);
                let callers = calls.direct[first..].iter().take_while(|call| call.0 == index);
                changing.extend(callers.map(|&(_, caller)| (caller, changes)));
            }
        }
    }

    pub(crate) fn committed_memory(&self) -> inlayer_ir::Memory {
        inlayer_ir::Memory::of_map(&self.changes)
    }

    pub(super) fn changes_of(&self, graph: Symbol) -> ListChanges {
        self.changes.get(&graph).copied().unwrap_or_default()
    }
}

/// What the evaluation of `node` may do to lists.
pub(super) fn changes_by(context: &Context, node: NodeRef<'_>) -> ListChanges {
    let types = context.types();
    let holds_objects = || {
        let list = node.operand(0).map_or(Type::ANY, |list| types.plain(list.ty()));
        types.args(list).first().is_none_or(|&element| Storage::of(element).is_counted())
    };
    let is_leaf = |ty: Type| {
        let is_slice = matches!(ty.kind(), TypeKind::Slice | TypeKind::SliceMut);
        Pair::is_immediate(ty) || ty.is_scalar() || ty == Type::STR || is_slice
    };
    match context.op(node.op()).evaluation() {
        Some(Evaluation::Builtin(Builtin::Set { .. })) => {
            ListChanges { resizes: false, drops: holds_objects() }
        }
        Some(Evaluation::Builtin(Builtin::Push)) => ListChanges { resizes: true, drops: false },
        Some(Evaluation::Builtin(Builtin::Pop { .. })) => {
            ListChanges { resizes: true, drops: holds_objects() }
        }
        Some(Evaluation::Native(_))
            if !node.operands().all(|operand| types.members(operand.ty()).all(is_leaf)) =>
        {
            ListChanges::ANY
        }
        _ => ListChanges::default(),
    }
}

fn check(module: &Module, node: NodeRef<'_>) -> Result<(), Refusal> {
    let context = &module.context;
    // Where a missing function is only called, the call is the better place to show.
    let is_called = |used: inlayer_ir::UseRef<'_>| {
        used.index() == 0 && used.node().is_some_and(|user| context.callee(user).is_some())
    };
    if node.op() == Op::FUNCTION && node.results().flat_map(|value| value.uses()).all(is_called) {
        return Ok(());
    }
    let Some(why) = why_not(module, node) else { return Ok(()) };
    Err(Refusal {
        message: format!("`{}` cannot run: {why}", context.op(node.op()).name()),
        frames: context.frames(node.graph().name(), node.location()),
    })
}

#[inline]
fn why_not(module: &Module, node: NodeRef<'_>) -> Option<String> {
    let context = &module.context;
    let lacks_evaluation = |def: &OpDef| {
        def.evaluation().is_none().then(|| "nothing says how to evaluate it".to_owned())
    };
    let missing = |name: Symbol| {
        let message = || format!("the module has no graph named `{}`", context.text(name));
        module.graphs.get(name).is_none().then(message)
    };
    match node.op() {
        Op::CONSTANT => {
            let ty = node.result(0)?.ty();
            let is_text = !ty.is_scalar()
                && (context.types().plain(ty).kind() == TypeKind::Named
                    || context.attr(node, "value").is_some_and(Attr::has_opaque));
            is_text
                .then(|| format!("a constant of type {} is only text", context.types().display(ty)))
        }
        Op::FUNCTION => missing(context.named_graph(node)?),
        Op::CALL => missing(context.callee(node)?.name),
        op if op.is_control() || op.is_constant() => None,
        op => match context.callee(node) {
            Some(callee) => missing(callee.name),
            None => lacks_evaluation(context.op(op)),
        },
    }
}
