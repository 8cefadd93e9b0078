//! TorchScript's ops on lists.

use inlayer_ir::eval::{Builtin, Datum, Evaluation, Fault, Invocation, Outcome, list};
use inlayer_ir::ops::NativeFn;
use inlayer_ir::{Effects, Operands, Registry, Traits};

use crate::Defined;

const READS: Effects = Effects::READS;
const COPIES: Effects = Effects::COPIES;
/// Most ops that change a list also give it.
const WRITES: Effects = Effects::WRITES.aliasing(Operands::at(0));
const WRITES_OR_RAISES: Effects = WRITES.with(Traits::RAISES);

pub(crate) fn register(registry: &mut Registry) -> Defined {
    let builtins = [
        (
            "aten::pop.t(t[] self, int idx) -> t",
            WRITES_OR_RAISES,
            Builtin::Pop { if_empty: "pop from empty list" },
        ),
        ("aten::add.t(t[] a, t[] b) -> t[]", COPIES, Builtin::Concat),
        ("aten::len.t(t[] a) -> int", READS.with(Traits::SHALLOW), Builtin::Length),
        ("aten::len.any(Any[] a) -> int", READS, Builtin::Length),
        (
            "aten::__getitem__.t(t[] list, int idx) -> t",
            Effects::GETS,
            Builtin::Get { wraps: true },
        ),
        ("aten::select.t(t[] list, int idx) -> t", Effects::GETS, Builtin::Get { wraps: true }),
        (
            "aten::_set_item.t(t[] l, int idx, t el) -> t[]",
            WRITES_OR_RAISES.storing(Operands::at(2)),
            Builtin::Set { wraps: true },
        ),
        ("aten::append.t(t[] self, t el) -> t[]", WRITES.storing(Operands::at(1)), Builtin::Push),
    ];
    for (schema, effects, builtin) in builtins {
        registry.define_op(schema, effects, builtin)?;
    }

    let extends = WRITES.storing(Operands::at(1)).reading(Operands::ALL);
    let natives: [(&str, Effects, NativeFn); _] = [
        ("aten::Size(int[] sizes) -> int[]", READS.aliasing(Operands::ALL), |call| call.datum(0)),
        (
            "aten::sort.any(t[] self, bool reverse) -> ()",
            READS.writing(Operands::at(0)).with(Traits::RAISES),
            sort,
        ),
        (
            "aten::sorted.any(t[] self) -> t[]",
            READS.aliasing(Operands::ALL).with(Traits::FRESH | Traits::RAISES),
            sorted,
        ),
        ("aten::list.t(t[] l) -> t[]", COPIES, list::concat),
        ("aten::copy.t(t[] self) -> t[]", COPIES, list::concat),
        ("aten::mul.left_t(t[] l, int n) -> t[]", COPIES, |call| list::repeat(call, 0, 1)),
        ("aten::mul.right_(int n, t[] l) -> t[]", COPIES, |call| list::repeat(call, 1, 0)),
        (
            "aten::slice.t(t[] l, int? start, int? end, int step) -> t[]",
            COPIES.with(Traits::RAISES),
            |call| slice_bounds(call).and_then(|bounds| list::slice(call, bounds)),
        ),
        ("aten::add_.t(t[] self, t[] b) -> t[]", extends, list::extend),
        ("aten::extend.t(t[] self, t[] other) -> ()", extends, list::extend),
        ("aten::clear.t(t[] self) -> ()", WRITES, list::clear),
        ("aten::reverse.t(t[] self) -> ()", WRITES, list::reverse),
        ("aten::mul_.t(t[] l, int n) -> t[]", WRITES, |call| {
            let ((list, length), count) = (call.sequence(0)?, call.arg(1)?);
            list::repeat_in_place(call.heap, list, length, count).and_then(|()| call.changed())
        }),
        ("aten::Delete.t(t[] self, int idx) -> ()", WRITES_OR_RAISES, take_indexed),
        (
            "aten::insert.t(t[] self, int idx, t el) -> ()",
            WRITES.storing(Operands::at(2)),
            |call| {
                let ((list, length), index) = (call.sequence(0)?, call.arg::<i64>(1)?);
                let position =
                    if index < 0 { index + length as i64 } else { index }.clamp(0, length as i64);
                call.heap.insert(list, position as usize, call.datum(2)?).map(|()| Datum::None)
            },
        ),
        ("prim::rangelist(int n) -> int[]", COPIES, |call| {
            let count = call.arg::<i64>(0)?.max(0);
            call.heap.check_room((count as usize).saturating_mul(8))?;
            call.give((0..count).collect::<Vec<_>>())
        }),
    ];
    natives.into_iter().try_for_each(|(schema, effects, run)| {
        registry.define_op(schema, effects, Evaluation::native(run)).map(drop)
    })?;
    ["int", "float", "bool", "str"]
        .into_iter()
        .try_for_each(|ty| register_for_element(registry, ty))
}

/// The operands 1 to 3. To PyTorch the largest int is a missing bound, as it was before `None` was.
pub(crate) fn slice_bounds(call: &mut Invocation<'_>) -> Outcome<list::SliceBounds> {
    let given = |bound: Option<i64>| bound.filter(|&bound| bound != i64::MAX);
    Ok((given(call.arg(1)?), given(call.arg(2)?), call.arg(3)?))
}

fn take_indexed(call: &mut Invocation<'_>) -> Outcome<Datum> {
    let position = Builtin::position(call.arg(1)?, call.sequence(0)?.1, true);
    list::take(call, position)
}

fn sort(call: &mut Invocation<'_>) -> Outcome<Datum> {
    let ((list, _), is_descending) = (call.sequence(0)?, call.arg(1)?);
    list::sort(call.heap, list, is_descending)
}

fn sorted(call: &mut Invocation<'_>) -> Outcome<Datum> {
    let copy = list::concat(call)?;
    list::sort(call.heap, copy.object()?, false).map(|_| copy)
}

/// The ops that have an overload for each type of element. `T` in a schema is that type.
fn register_for_element(registry: &mut Registry, ty: &str) -> Defined {
    let raises = READS.with(Traits::RAISES);
    let ops: [(&str, &str, Effects, NativeFn); 14] = [
        ("aten::__contains__.T_list(T[] l, T item) -> bool", "bool", READS, list::contains),
        ("aten::eq.T_list(T[] a, T[] b) -> bool", "", READS, |call| {
            are_equal(call).map(Datum::Bool)
        }),
        ("aten::ne.T_list(T[] a, T[] b) -> bool", "", READS, |call| {
            are_equal(call).map(|equal| Datum::Bool(!equal))
        }),
        ("aten::index.list_T(T[] self, T el) -> int", "", raises, |call| {
            let position = list::find(call, 0)?;
            position.map(|position| Datum::Int(position as i64)).ok_or_else(|| missing(call))
        }),
        ("aten::remove.T(T[] self, T el) -> ()", "", WRITES_OR_RAISES, |call| {
            let position = list::find(call, 0)?
                .ok_or_else(|| Fault::raised("list.remove(x): x not in list"))?;
            list::take(call, Some(position))
        }),
        ("aten::count.T(T[] self, T el) -> int", "", READS, |call| {
            let (mut count, mut start) = (0, 0);
            while let Some(position) = list::find(call, start)? {
                (count, start) = (count + 1, position + 1);
            }
            Ok(Datum::Int(count))
        }),
        ("aten::sort.T(T[] self, bool reverse) -> ()", "", WRITES, sort),
        ("aten::sorted.T(T[] input) -> T[]", "", COPIES, sorted),
        ("aten::any.T(T[] self) -> bool", "", READS, |call| has_truth(call, true).map(Datum::Bool)),
        ("aten::all.T(T[] self) -> bool", "str", READS, |call| {
            has_truth(call, false).map(|has_false| Datum::Bool(!has_false))
        }),
        ("prim::min.self_T(T[] self) -> T", "str", raises, |call| extreme(call, "min", is_less)),
        ("prim::max.self_T(T[] self) -> T", "str", raises, |call| {
            extreme(call, "max", |element, best| is_less(best, element))
        }),
        ("prim::min.T_list(T[] l, T[] r) -> T[]", "str", READS.aliasing(Operands::ALL), |call| {
            lexicographic(call, [1, 0])
        }),
        ("prim::max.T_list(T[] l, T[] r) -> T[]", "str", READS.aliasing(Operands::ALL), |call| {
            lexicographic(call, [0, 1])
        }),
    ];
    for (schema, _, effects, run) in ops.into_iter().filter(|(_, not_for, ..)| *not_for != ty) {
        registry.define_op(&schema.replace('T', ty), effects, Evaluation::native(run))?;
    }
    let sum = match ty {
        "int" => Evaluation::function(|list: Vec<i64>| list.into_iter().fold(0, i64::wrapping_add)),
        "float" => Evaluation::function(|list: Vec<f64>| {
            list.into_iter().fold(0.0, |sum, element| sum + element)
        }),
        "bool" => {
            Evaluation::function(|list: Vec<bool>| list.into_iter().map(i64::from).sum::<i64>())
        }
        _ => return Ok(()),
    };
    registry
        .define_op(
            &format!("aten::sum.{ty}({ty}[] self) -> {}", ty.replace("bool", "int")),
            READS,
            sum,
        )
        .map(drop)
}

fn missing(call: &mut Invocation<'_>) -> Fault {
    crate::format::display_arg(call, 1)
        .map_or_else(|fault| fault, |text| Fault::raised(format_args!("'{text}' is not in list")))
}

/// The first two elements at one index of the operands `order` that differ.
fn first_difference(call: &mut Invocation<'_>, order: [usize; 2]) -> Outcome<Option<[Datum; 2]>> {
    let (a, b) = (call.sequence(order[0])?, call.sequence(order[1])?);
    for index in 0..a.1.min(b.1) {
        let (a, b) = (call.heap.get(a.0, index)?, call.heap.get(b.0, index)?);
        if !list::are_equal(call.heap, a, b)? {
            return Ok(Some([a, b]));
        }
    }
    Ok(None)
}

fn are_equal(call: &mut Invocation<'_>) -> Outcome<bool> {
    Ok(call.sequence(0)?.1 == call.sequence(1)?.1 && first_difference(call, [0, 1])?.is_none())
}

/// Whether any element is `wanted` as a condition.
fn has_truth(call: &mut Invocation<'_>, wanted: bool) -> Outcome<bool> {
    let (list, length) = call.sequence(0)?;
    for index in 0..length {
        let truth = match call.heap.get(list, index)? {
            Datum::Object(text) => call.heap.length(text)? > 0,
            element => ![Datum::Bool(false), Datum::Int(0), Datum::Float(0.0)].contains(&element),
        };
        if truth == wanted {
            return Ok(true);
        }
    }
    Ok(false)
}

fn is_less(a: Datum, b: Datum) -> bool {
    match (a, b) {
        (Datum::Int(a), Datum::Int(b)) => a < b,
        (Datum::Float(a), Datum::Float(b)) => a < b,
        _ => (a, b) == (Datum::Bool(false), Datum::Bool(true)),
    }
}

fn extreme(
    call: &mut Invocation<'_>,
    name: &str,
    beats: fn(Datum, Datum) -> bool,
) -> Outcome<Datum> {
    let (list, length) = call.sequence(0)?;
    let mut best = None;
    for index in 0..length {
        let element = call.heap.get(list, index)?;
        best = best.filter(|&best| !beats(element, best)).or(Some(element));
    }
    best.ok_or_else(|| Fault::raised(format_args!("{name}() arg is an empty sequence")))
}

/// The second operand if the one at `order[0]` is less than the one at `order[1]`, else the first.
fn lexicographic(call: &mut Invocation<'_>, order: [usize; 2]) -> Outcome<Datum> {
    let is_shorter = call.sequence(order[0])?.1 < call.sequence(order[1])?.1;
    let is_before = first_difference(call, order)?.map_or(is_shorter, |[a, b]| is_less(a, b));
    call.datum(usize::from(is_before))
}
