//! Indexing, slicing and splitting.

use std::ops::Range;

use inlayer_ir::eval::{Builtin, Datum, Evaluation, Fault, Invocation, Object, Outcome, list};
use inlayer_ir::ops::NativeFn;

use super::{PURE, RAISES, Table, text_of};
use crate::lists::slice_bounds;

pub(super) fn ops() -> Table {
    let owned = |parts: [&str; 3]| <(String, String, String)>::from(parts.map(String::from));
    let partition = Evaluation::function(move |text: &str, at: &str| {
        owned(text.split_once(at).map_or([text, "", ""], |(head, tail)| [head, at, tail]))
    });
    let rpartition = Evaluation::function(move |text: &str, at: &str| {
        owned(text.rsplit_once(at).map_or(["", "", text], |(head, tail)| [head, at, tail]))
    });
    let native = |run: NativeFn| Evaluation::native(run);
    vec![
        ("splitlines(str self, bool keepends) -> str[]", PURE, native(split_lines)),
        ("__getitem__.str(str s, int index) -> str", RAISES, native(character)),
        ("slice.str(str string, int? start, int? end, int step) -> str", RAISES, native(slice)),
        ("list(str t) -> str[]", PURE, native(characters)),
        ("split.str(str self, str? separator, int max) -> str[]", RAISES, native(split)),
        ("rsplit(str self, str separator, int max) -> str[]", RAISES, native(split_from_the_end)),
        ("partition(str self, str separator) -> (str, str, str)", PURE, partition),
        ("rpartition(str self, str separator) -> (str, str, str)", PURE, rpartition),
    ]
}

/// A string of these bytes of the first operand.
fn part(call: &mut Invocation<'_>, bytes: Range<usize>) -> Outcome<Object> {
    let text = call.text(0)?;
    if text.get(bytes.clone()).is_some() {
        return call.heap.substring(call.datum(0)?.object()?, bytes);
    }
    let mended = text_of(&text.as_bytes()[bytes]);
    call.heap.new_str(&mended)
}

/// A list of these parts of the first operand.
fn list_of_parts(
    call: &mut Invocation<'_>,
    parts: impl ExactSizeIterator<Item = Range<usize>>,
) -> Outcome<Datum> {
    let list = call.new_list(parts.len())?;
    for (index, bytes) in parts.enumerate() {
        let part = part(call, bytes)?;
        call.heap.insert(list, index, Datum::Object(part))?;
    }
    Ok(Datum::Object(list))
}

/// Where `pieces`, which are parts of the first operand, lie in it.
fn ranges_of<'t>(
    call: &'t Invocation<'_>,
    pieces: impl Iterator<Item = &'t str>,
) -> Outcome<Vec<Range<usize>>> {
    let origin = call.text(0)?.as_ptr().addr();
    let mut ranges = Vec::new();
    for piece in pieces {
        if ranges.len() == ranges.capacity() {
            call.heap.check_room(2 * size_of_val(&ranges[..]))?;
        }
        let start = piece.as_ptr().addr() - origin;
        ranges.push(start..start + piece.len());
    }
    Ok(ranges)
}

fn character(call: &mut Invocation<'_>) -> Outcome<Datum> {
    let position = Builtin::position(call.arg(1)?, call.sequence(0)?.1, true)
        .ok_or_else(|| Fault::raised("string index out of range"))?;
    part(call, position..position + 1).map(Datum::Object)
}

fn characters(call: &mut Invocation<'_>) -> Outcome<Datum> {
    let length = call.sequence(0)?.1;
    list_of_parts(call, (0..length).map(|position| position..position + 1))
}

fn slice(call: &mut Invocation<'_>) -> Outcome<Datum> {
    let bounds = slice_bounds(call)?;
    let mut positions = list::slice_positions(bounds, call.sequence(0)?.1)?;
    let count = positions.len();
    if bounds.2 == 1 {
        let start = positions.next().unwrap_or(0);
        return part(call, start..start + count).map(Datum::Object);
    }
    call.heap.check_room(count)?;
    let text = call.text(0)?.as_bytes();
    call.give(text_of(&positions.map(|position| text[position]).collect::<Vec<_>>()))
}

fn is_line_break(c: char) -> bool {
    matches!(c, '\n'..='\r' | '\x1c'..='\x1e' | '\u{2028}' | '\u{2029}')
}

/// Unlike in Python, `\r\n` is two breaks, and a break that is kept is an element of its own.
fn split_lines(call: &mut Invocation<'_>) -> Outcome<Datum> {
    let keeps_ends: bool = call.arg(1)?;
    let lines = call.text(0)?.split_inclusive(is_line_break).flat_map(|piece| {
        let (line, end) = piece.split_at(piece.trim_end_matches(is_line_break).len());
        [line].into_iter().chain((keeps_ends && !end.is_empty()).then_some(end))
    });
    let ranges = ranges_of(call, lines)?;
    list_of_parts(call, ranges.into_iter())
}

/// The most pieces that the third operand allows.
fn most_pieces(call: &mut Invocation<'_>) -> Outcome<usize> {
    Ok(usize::try_from(call.arg::<i64>(2)?).map_or(usize::MAX, |cuts| cuts.saturating_add(1)))
}

fn separator<'t>(call: &'t Invocation<'_>) -> Outcome<&'t str> {
    let separator = Some(call.text(1)?).filter(|separator| !separator.is_empty());
    separator.ok_or_else(|| Fault::raised("ValueError: empty separator"))
}

fn split(call: &mut Invocation<'_>) -> Outcome<Datum> {
    let most = most_pieces(call)?;
    let text = call.text(0)?;
    let ranges = if call.datum(1)? == Datum::None {
        let words = text.split(|c| matches!(c, ' ' | '\t' | '\u{85}') || is_line_break(c));
        ranges_of(call, words.filter(|word| !word.is_empty()))?
    } else {
        ranges_of(call, text.splitn(most, separator(call)?))?
    };
    list_of_parts(call, ranges.into_iter())
}

fn split_from_the_end(call: &mut Invocation<'_>) -> Outcome<Datum> {
    let most = most_pieces(call)?;
    let ranges = ranges_of(call, call.text(0)?.rsplitn(most, separator(call)?))?;
    list_of_parts(call, ranges.into_iter().rev())
}
