//! Correcting the types that PyTorch prints wrongly, which its own interpreter never looks at.
//!
//! 1. Autograd's tests give a `bool`, but are printed as `int`.
//! 2. In and after a loop, a variable's type leaves out what it held at a `break` or `continue`, so
//!    a `float` may turn out to be `None`. Such a value is *widened*: it gets a type that holds
//!    both, and so do the values that it flows into. A node that needs the printed type gets it
//!    through a cast, which raises if the print was wrong.

use inlayer_ir::{
    At, BlockRef, Context, EditError, Graph, LoopLayout, Module, NewNode, Node, NodeRef, Op,
    Symbol, Type, TypeKind, Types, UseRef, User, Value, ValueMap, ValueRef,
};

const AUTOGRAD_TESTS: [&str; 3] =
    ["prim::AutogradAllNonZero", "prim::AutogradAllZero", "prim::AutogradAnyNonZero"];

/// Tells whether any type changed.
pub(crate) fn repair(module: &mut Module) -> bool {
    let mut has_changed = false;
    for name in module.graphs.iter().map(Graph::name).collect::<Vec<_>>() {
        // An edit that fails leaves a fault, which the verifier reports.
        has_changed |= repair_graph(module, name).unwrap_or(true);
    }
    has_changed
}

fn repair_graph(module: &mut Module, name: Symbol) -> Result<bool, EditError> {
    let graph = module.graphs.get_mut(name).ok_or(EditError::Stale)?;
    let had_tests = retype_autograd_tests(&module.context, graph)?;
    let flows = loose_flows(module.context.types(), graph);
    if flows.is_empty() {
        return Ok(had_tests);
    }
    let printed = widen(module.context.types(), graph, flows)?;
    let is_user = |node: &NodeRef<'_>| node.operands().any(|value| printed[value.id()].is_some());
    let users: Vec<Node> = graph.body().all_nodes().filter(is_user).map(NodeRef::id).collect();
    users.into_iter().try_for_each(|node| cast_operands(module, name, node, &printed))?;
    Ok(true)
}

fn retype_autograd_tests(context: &Context, graph: &mut Graph) -> Result<bool, EditError> {
    let is_test = |node: &NodeRef<'_>| AUTOGRAD_TESTS.contains(&context.op(node.op()).name());
    let results = graph.body().all_nodes().filter(is_test).flat_map(NodeRef::results);
    let flags: Vec<Value> =
        results.filter(|result| result.ty() == Type::INT).map(ValueRef::id).collect();
    flags.iter().try_for_each(|&flag| graph.set_type(flag, Type::BOOL))?;
    Ok(!flags.is_empty())
}

/// Lets each `pending` value hold the type beside it, and gives the printed types of all widened.
fn widen(
    types: &Types,
    graph: &mut Graph,
    mut pending: Vec<(Value, Type)>,
) -> Result<ValueMap<Option<Type>>, EditError> {
    let mut printed: ValueMap<Option<Type>> = ValueMap::new(graph);
    while let Some((value, incoming)) = pending.pop() {
        let narrow = graph.value(value)?.ty();
        if types.is_subtype(incoming, narrow) {
            continue;
        }
        let wide = types.join(narrow, incoming);
        graph.set_type(value, wide)?;
        printed[value].get_or_insert(narrow);
        let next = graph.value(value)?.uses().flat_map(|usage| destinations(graph, usage));
        pending.extend(next.map(|next| (next.id(), wide)));
    }
    Ok(printed)
}

/// Each value of a branch or loop that is printed too narrow, with the type that flows into it.
fn loose_flows(types: &Types, graph: &Graph) -> Vec<(Value, Type)> {
    // Only a variable that was declared with a union can hold values of different types.
    let is_union = |ty: Type| {
        ty == Type::NONE || matches!(types.plain(ty).kind(), TypeKind::Optional | TypeKind::Union)
    };
    let is_loose = |printed: Type, incoming: Type| {
        !types.is_subtype(incoming, printed)
            && (is_union(printed) || is_union(incoming) || types.is_subtype(printed, incoming))
    };
    let nodes = || graph.body().all_nodes();
    if !nodes().any(|node| node.op() == Op::LOOP) {
        return Vec::new();
    }
    let nested_params = nodes().flat_map(NodeRef::blocks).flat_map(BlockRef::params);
    let values =
        graph.body().params().chain(nested_params).chain(nodes().flat_map(NodeRef::results));
    let mut flows = Vec::new();
    for value in values {
        let reached = value.uses().flat_map(|usage| destinations(graph, usage));
        let loose = reached.filter(|next| is_loose(next.ty(), value.ty()));
        flows.extend(loose.map(|next| (next.id(), value.ty())));
    }
    flows
}

/// The parameter and the result that stand for a loop's carried value with this index.
fn carried(looping: NodeRef<'_>, index: usize) -> impl Iterator<Item = ValueRef<'_>> {
    let param = looping.blocks().next().and_then(|block| block.param(LoopLayout::param_of(index)));
    param.into_iter().chain(looping.result(index))
}

/// The values that a branch, loop or scope makes of a value that is used so.
fn destinations<'g>(graph: &'g Graph, usage: UseRef<'g>) -> Vec<ValueRef<'g>> {
    if let Some((looping, index)) = usage.carried_by() {
        return carried(looping.node(), index).collect();
    }
    let User::Terminator(block) = usage.user() else { return Vec::new() };
    let target = graph.block(block).ok().and_then(BlockRef::target);
    let branch_or_scope = target.filter(|node| matches!(node.op(), Op::IF | Op::SCOPE));
    branch_or_scope.and_then(|node| node.result(usage.index())).into_iter().collect()
}

/// Casts the widened operands of `node` back to their `printed` types, if it needs those.
fn cast_operands(
    module: &mut Module,
    name: Symbol,
    node: Node,
    printed: &ValueMap<Option<Type>>,
) -> Result<(), EditError> {
    let view = module.graphs.get(name).ok_or(EditError::Stale)?.node(node)?;
    if accepts_operands(module, view) {
        return Ok(());
    }
    // What a loop carries has been widened with its operands.
    let count = if view.op() == Op::LOOP { LoopLayout::operand_of(0) } else { usize::MAX };
    let operands: Vec<Value> = view.operands().take(count).map(ValueRef::id).collect();
    let location = view.location();
    let graph = module.graphs.get_mut(name).ok_or(EditError::Stale)?;
    for (index, operand) in operands.into_iter().enumerate() {
        if let Some(ty) = printed[operand]
            && let Some(cast) = module.context.resolve("prim::unchecked_cast", &[ty])
        {
            let (operands, results) = ([operand], [ty]);
            let cast = NewNode::new(cast, &operands, &results).location(location);
            let narrow = graph.insert_value(At::Before(node), cast)?;
            graph.set_operand(node, index, narrow)?;
        }
    }
    Ok(())
}

fn accepts_operands(module: &Module, node: NodeRef<'_>) -> bool {
    let (context, types) = (&module.context, module.context.types());
    let fits_callee = context.callee(node).is_none_or(|callee| {
        let params = module.graphs.get(callee.name).into_iter().flat_map(|it| it.body().params());
        let mut pairs = node.operands().skip(callee.first_arg).zip(params);
        pairs.all(|(argument, param)| types.is_subtype(argument.ty(), param.ty()))
    });
    let declared: Vec<Type> = node.results().map(ValueRef::ty).collect();
    let given = context.inferred_results(node);
    fits_callee && given.is_ok_and(|given| types.are_subtypes(&given, &declared))
}
