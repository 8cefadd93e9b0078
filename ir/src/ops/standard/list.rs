//! Lists.

use crate::eval::{Builtin, Datum, Evaluation, Fault, Scalar, list};
use crate::ops::*;
use crate::types::TypeKind;

pub(super) fn register(registry: &mut Registry) -> Result<(), DefineError> {
    let (reads, gets, copies, writes) =
        (Effects::READS, Effects::GETS, Effects::COPIES, Effects::WRITES);
    let raising = |effects: Effects| effects.with(Traits::RAISES);
    let takes = raising(writes).aliasing(Operands::at(0));
    let storing = |index| writes.storing(Operands::at(index));
    registry.define(
        OpDef::new("list::new", list_of_operands)
            .with_effects(Effects::MAKES)
            .evaluated_by(Builtin::ListNew),
    )?;

    registry.define(
        OpDef::new("list::concat", concatenation)
            .with_effects(copies)
            .evaluated_by(Builtin::Concat),
    )?;
    let builtins = [
        ("list::len(t[] list) -> int", reads.with(Traits::SHALLOW), Builtin::Length),
        ("list::get(t[] list, int index) -> t", gets, Builtin::Get { wraps: false }),
        (
            "list::set(t[] list, int index, t element) -> ()",
            raising(storing(2)),
            Builtin::Set { wraps: false },
        ),
        ("list::push(t[] list, t element) -> ()", storing(1), Builtin::Push),
        ("list::pop(t[] list) -> t", takes, Builtin::Pop { if_empty: Fault::OUT_OF_RANGE }),
    ];
    for (schema, effects, builtin) in builtins {
        registry.define_op(schema, effects, builtin)?;
    }

    let natives: [(&str, Effects, NativeFn); _] = [
        ("list::remove(t[] list, int index) -> t", takes, |call| {
            let position = Builtin::position(call.arg(1)?, call.sequence(0)?.1, false);
            list::take(call, position)
        }),
        ("list::insert(t[] list, int index, t element) -> ()", raising(storing(2)), |call| {
            let position = usize::try_from(call.arg::<i64>(1)?)
                .map_err(|_| Fault::raised(Fault::OUT_OF_RANGE))?;
            call.heap.insert(call.sequence(0)?.0, position, call.datum(2)?).map(|()| Datum::None)
        }),
        (
            "list::extend(t[] list, t[] other) -> ()",
            storing(1).reading(Operands::ALL),
            list::extend,
        ),
        ("list::clear(t[] list) -> ()", writes, list::clear),
        ("list::reverse(t[] list) -> ()", writes, list::reverse),
        ("list::sort(t[] list) -> ()", raising(reads.writing(Operands::at(0))), |call| {
            call.sequence(0).and_then(|(list, _)| list::sort(call.heap, list, false))
        }),
        ("list::copy(t[] list) -> t[]", copies, list::concat),
        ("list::repeat(t[] list, int count) -> t[]", copies, |call| list::repeat(call, 0, 1)),
        ("list::slice(t[] list, int? start, int? end, int step) -> t[]", raising(copies), |call| {
            let bounds = (call.arg(1)?, call.arg(2)?, call.arg(3)?);
            list::slice(call, bounds)
        }),
    ];
    for (schema, effects, run) in natives {
        registry.define_op(schema, effects, Evaluation::native(run))?;
    }
    for ty in Scalar::ALL.map(Scalar::name).into_iter().chain(["str"]) {
        registry.define_op(
            &format!("list::contains.{ty}({ty}[] list, {ty} element) -> bool"),
            reads,
            Evaluation::native(list::contains),
        )?;
    }
    let is_same = Effects::PURE.with(Traits::TESTS_IDENTITY);
    registry
        .define_op(
            "list::is_same(t[] first, t[] second) -> bool",
            is_same,
            Builtin::Is { negated: false },
        )
        .map(drop)
}

fn concatenation(node: &Application<'_>) -> Result<TypeList, String> {
    let list = node
        .operands
        .first()
        .map(|&first| node.types.plain(first))
        .filter(|list| list.kind() == TypeKind::List);
    let list =
        list.filter(|&list| node.operands.iter().all(|&operand| node.types.plain(operand) == list));
    list.map(|list| [list][..].into()).ok_or_else(|| {
        format!("takes lists of one type, but has {}", node.types.display_list(node.operands))
    })
}
