//! The evaluations of the list ops, for any dialect to bind. Each takes the list first.

use std::cmp::Ordering;

use super::{Bits, Data, Datum, Fault, FromDatum, Heap, Invocation, Object, Outcome, Scalar};

/// A new list of the elements of all operands, which are lists or slices.
pub fn concat(call: &mut Invocation<'_>) -> Outcome<Datum> {
    let parts =
        (0..call.args.len()).map(|index| call.sequence(index)).collect::<Outcome<Vec<_>>>()?;
    let list = call.new_list(parts.iter().map(|part| part.1).sum())?;
    parts.into_iter().try_for_each(|(part, length)| call.heap.extend(list, part, 0..length))?;
    Ok(Datum::Object(list))
}

/// Makes `list`, which has `length` elements, `count` times as long.
pub fn repeat_in_place(
    heap: &mut dyn Heap,
    list: Object,
    length: usize,
    count: i64,
) -> Outcome<()> {
    let (total, mut filled) = (repeated_length(length, count)?, length);
    heap.check_room(total)?;
    while filled < total {
        heap.extend(list, list, 0..filled.min(total - filled))?;
        filled *= 2;
    }
    heap.remove(list, total.min(length)..length)
}

fn repeated_length(length: usize, count: i64) -> Outcome<usize> {
    length.checked_mul(count.max(0) as usize).ok_or(Fault::Memory)
}

/// A new list of the elements of the operand `source`, as often as the operand `count` says.
pub fn repeat(call: &mut Invocation<'_>, source: usize, count: usize) -> Outcome<Datum> {
    let ((source, length), count) = (call.sequence(source)?, call.arg(count)?);
    let list = call.new_list(repeated_length(length, count)?)?;
    call.heap.extend(list, source, 0..length)?;
    repeat_in_place(call.heap, list, length, count)?;
    Ok(Datum::Object(list))
}

/// The `[start:end:step]` of Python.
pub type SliceBounds = (Option<i64>, Option<i64>, i64);

/// The positions that `bounds` select among `length`.
pub fn slice_positions(
    (start, end, step): SliceBounds,
    length: usize,
) -> Outcome<impl ExactSizeIterator<Item = usize>> {
    if step == 0 {
        return Err(Fault::raised("List slice should have non-zero step"));
    }
    let length = length as i64;
    let (low, high) = if step > 0 { (0, length) } else { (-1, length - 1) };
    let clamp = |index: i64| if index < 0 { index + length } else { index }.clamp(low, high);
    let (from, to) = if step > 0 { (low, high) } else { (high, low) };
    let (start, end) = (start.map_or(from, clamp), end.map_or(to, clamp));
    let count = ((end - start) * step.signum()).max(0).unsigned_abs().div_ceil(step.unsigned_abs());
    Ok((0..count as usize).map(move |index| (start + index as i64 * step) as usize))
}

/// `(list)`: a new list of the part of it that `bounds` select.
pub fn slice(call: &mut Invocation<'_>, bounds: SliceBounds) -> Outcome<Datum> {
    let (source, length) = call.sequence(0)?;
    let mut positions = slice_positions(bounds, length)?;
    let (count, list) = (positions.len(), call.new_list(positions.len())?);
    if bounds.2 == 1 {
        positions
            .next()
            .map_or(Ok(()), |start| call.heap.extend(list, source, start..start + count))?;
    } else {
        positions
            .try_for_each(|position| call.heap.extend(list, source, position..position + 1))?;
    }
    Ok(Datum::Object(list))
}

/// `(list, other)`: appends the other's elements.
pub fn extend(call: &mut Invocation<'_>) -> Outcome<Datum> {
    let ((list, _), (source, length)) = (call.sequence(0)?, call.sequence(1)?);
    call.heap.extend(list, source, 0..length)?;
    call.changed()
}

/// Removes the element at `position`, and gives it.
pub fn take(call: &mut Invocation<'_>, position: Option<usize>) -> Outcome<Datum> {
    let (list, position) =
        (call.sequence(0)?.0, position.ok_or_else(|| Fault::raised(Fault::OUT_OF_RANGE))?);
    let element = call.heap.get(list, position)?;
    call.heap.remove(list, position..position + 1)?;
    Ok(element)
}

/// `(list)`: removes all elements.
pub fn clear(call: &mut Invocation<'_>) -> Outcome<Datum> {
    let (list, length) = call.sequence(0)?;
    call.heap.remove(list, 0..length).map(|()| Datum::None)
}

/// A copy of the elements of `list`.
pub fn elements(heap: &mut dyn Heap, list: Object) -> Outcome<Vec<Datum>> {
    let length = heap.length(list)?;
    heap.charge(length.saturating_mul(size_of::<Datum>()))?;
    (0..length).map(|index| heap.get(list, index)).collect()
}

/// `(list)`: reverses it in place.
pub fn reverse(call: &mut Invocation<'_>) -> Outcome<Datum> {
    let (list, length) = call.sequence(0)?;
    for (low, high) in (0..length / 2).zip((0..length).rev()) {
        let (first, second) = (call.heap.get(list, low)?, call.heap.get(list, high)?);
        call.heap.set(list, low, second)?;
        call.heap.set(list, high, first)?;
    }
    Ok(Datum::None)
}

/// Sorts `list` in place. Equal elements keep their order, and NaNs come last.
pub fn sort(heap: &mut dyn Heap, list: Object, is_descending: bool) -> Outcome<Datum> {
    let length = heap.length(list)?;
    // Sorting takes half as much again.
    heap.charge(length.saturating_mul(size_of::<(Data, Datum)>() * 3 / 2))?;
    let mut keyed = Vec::with_capacity(length);
    for index in 0..length {
        let element = heap.get(list, index)?;
        keyed.push((Data::from_datum(element, heap)?, element));
    }
    keyed.sort_by(|a, b| if is_descending { compare(&b.0, &a.0) } else { compare(&a.0, &b.0) });
    for (index, (_, element)) in keyed.into_iter().enumerate() {
        heap.set(list, index, element)?;
    }
    Ok(Datum::None)
}

/// A total order, in which values of different types are ordered by their types.
fn compare(a: &Data, b: &Data) -> Ordering {
    if let (Some(a), Some(b)) = (a.to_bits(), b.to_bits()) {
        return compare_scalars(a, b);
    }
    let rank = |data: &Data| match data {
        Data::None => 0,
        Data::Str(_) => 2,
        Data::List(_) | Data::Tuple(_) => 3,
        Data::Host(..) => 4,
        _scalar => 1,
    };
    match (a, b) {
        (Data::Str(a), Data::Str(b)) => a.cmp(b),
        (Data::List(a) | Data::Tuple(a), Data::List(b) | Data::Tuple(b)) => a
            .iter()
            .zip(b)
            .map(|(a, b)| compare(a, b))
            .find(|order| order.is_ne())
            .unwrap_or(a.len().cmp(&b.len())),
        _ => rank(a).cmp(&rank(b)),
    }
}

fn compare_scalars((a, scalar): (Bits, Scalar), (b, other): (Bits, Scalar)) -> Ordering {
    if scalar != other {
        (scalar as usize).cmp(&(other as usize))
    } else if scalar.is_float() {
        let (a, b) = (scalar.float(a), scalar.float(b));
        a.partial_cmp(&b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
    } else {
        scalar.integer(a).cmp(&scalar.integer(b))
    }
}

/// Whether two scalars, or two strings, are equal.
pub fn are_equal(heap: &dyn Heap, a: Datum, b: Datum) -> Outcome<bool> {
    if let (Datum::Object(a), Datum::Object(b)) = (a, b) {
        Ok(heap.text(a)? == heap.text(b)?)
    } else {
        Ok(a == b)
    }
}

/// `(list, element)`: the first position, from `start` on, that holds an equal scalar or string.
pub fn find(call: &mut Invocation<'_>, start: usize) -> Outcome<Option<usize>> {
    let ((list, length), wanted) = (call.sequence(0)?, call.datum(1)?);
    for index in start..length {
        let element = call.heap.get(list, index)?;
        if are_equal(call.heap, element, wanted)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

/// `(list, element)`: whether it holds an equal scalar or string.
pub fn contains(call: &mut Invocation<'_>) -> Outcome<Datum> {
    Ok(Datum::Bool(find(call, 0)?.is_some()))
}
