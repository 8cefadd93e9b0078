//! The types of one node or terminator. Messages about a node continue after the op's name.

use crate::context::Context;
use crate::graph::{BlockRef, NodeRef, ValueRef};
use crate::module::Module;
use crate::op_id::Op;
use crate::ops::{OpDef, TypeList, check_arguments, check_results};
use crate::types::{Type, Types};

fn types_of<'g>(values: impl Iterator<Item = ValueRef<'g>>) -> TypeList {
    values.map(ValueRef::ty).collect()
}

#[inline]
pub(super) fn check_node(module: &Module, def: &OpDef, node: NodeRef<'_>) -> Result<(), String> {
    let is_exact = def.schema().is_some_and(|schema| {
        schema.takes_exactly(node.operands().map(ValueRef::ty))
            && schema.results().iter().copied().eq(node.results().map(ValueRef::ty))
    });
    if is_exact && !node.has_blocks() && !node.op().refers_to_graph() {
        Ok(())
    } else {
        check_in_full(module, def, node)
    }
}

fn check_in_full(module: &Module, def: &OpDef, node: NodeRef<'_>) -> Result<(), String> {
    let (context, types) = (&module.context, module.context.types());
    // Calls are checked again through `Graph::references`, which would miss this one.
    if def.callee_rule().is_some() && !node.op().refers_to_graph() {
        return Err("belongs to another module".into());
    }
    context.with_application(node, |application| {
        let declared = application.declared.unwrap_or_default();
        check_results(types, &def.result_types(application)?, declared)?;
        if def.is_declared() {
            check_blocks(types, node, application.operands)?;
        }
        if node.op() == Op::BUFFER {
            let buffer =
                context.buffer(node).ok_or("needs the `id` of a buffer that the module has")?;
            return check_results(types, &[buffer.buffers()[0].ty(types)], declared);
        }
        let name = if node.op() == Op::FUNCTION {
            context.named_graph(node)
        } else {
            context.callee(node).map(|call| call.name)
        };
        let Some(graph) = name.and_then(|name| module.graphs.get(name)) else { return Ok(()) };
        let signature = [&types_of(graph.body().params())[..], &types_of(graph.body().yields())];
        check_reference(types, node.op(), [application.operands, declared], signature)
            .map_err(|why| format!("of `{}` {why}", context.text(graph.name())))
    })
}

/// Checks a node that calls or names a graph against the graph's signature.
pub(crate) fn check_reference(
    types: &Types,
    op: Op,
    [operands, declared]: [&[Type]; 2],
    [params, results]: [&[Type]; 2],
) -> Result<(), String> {
    match op {
        Op::FUNCTION if declared == [Type::FUNCTION] => Ok(()),
        Op::FUNCTION => check_results(types, &[types.function(params, results)], declared),
        _ => check_arguments(types, &operands[usize::from(op == Op::CALL)..], params)
            .and_then(|()| check_results(types, results, declared)),
    }
}

fn check_blocks(types: &Types, node: NodeRef<'_>, operands: &[Type]) -> Result<(), String> {
    let (count, incoming) = match node.op() {
        Op::IF => (2, TypeList::new()),
        Op::SCOPE => (1, TypeList::new()),
        Op::LOOP => (1, [Type::INT].iter().chain(&operands[2..]).copied().collect()),
        _ => (0, TypeList::new()),
    };
    if node.blocks().count() != count {
        return Err(format!("takes {count} blocks, but has {}", node.blocks().count()));
    }
    match node
        .blocks()
        .map(|block| types_of(block.params()))
        .find(|params| !types.are_subtypes(&incoming, params))
    {
        Some(params) => Err(format!(
            "passes {} to a block that takes {}",
            types.display_list(&incoming),
            types.display_list(&params)
        )),
        None => Ok(()),
    }
}

pub(super) fn check_terminator(context: &Context, block: BlockRef<'_>) -> Result<(), String> {
    let types = context.types();
    let Some(target) = block.target() else { return Ok(()) };
    let yields = types_of(block.yields());
    let check = |wanted: TypeList| {
        if types.are_subtypes(&yields, &wanted) {
            return Ok(());
        }
        let (name, yields, wanted) = (
            context.op(target.op()).name(),
            types.display_list(&yields),
            types.display_list(&wanted),
        );
        Err(format!("the block yields {yields}, but `{name}` needs {wanted}"))
    };
    match target.op() {
        Op::IF | Op::SCOPE => check(types_of(target.results())),
        Op::LOOP => {
            // What is carried goes both into the next iteration and out of the loop.
            let with_condition =
                |carried: TypeList| [Type::BOOL].into_iter().chain(carried).collect();
            check(with_condition(types_of(block.params().skip(1))))?;
            check(with_condition(types_of(target.results())))
        }
        _ => Ok(()),
    }
}
