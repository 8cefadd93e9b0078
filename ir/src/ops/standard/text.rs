//! Strings. Positions in them count bytes.

use std::cmp::Ordering;

use crate::eval::{Builtin, Data, Datum, Evaluation};
use crate::ops::*;

/// The six comparisons of strings by their bytes, by name.
pub fn string_comparisons() -> impl Iterator<Item = (&'static str, Evaluation)> {
    let tests = [
        ("eq", Ordering::is_eq as fn(Ordering) -> bool),
        ("ne", Ordering::is_ne),
        ("lt", Ordering::is_lt),
        ("le", Ordering::is_le),
        ("gt", Ordering::is_gt),
        ("ge", Ordering::is_ge),
    ];
    tests.into_iter().map(|(name, test)| {
        (
            name,
            Evaluation::native(move |call| Ok(Datum::Bool(test(call.text(0)?.cmp(call.text(1)?))))),
        )
    })
}

/// The concatenation of two strings.
pub fn string_concat() -> Evaluation {
    Evaluation::native(|call| {
        let parts = [call.text(0)?, call.text(1)?];
        call.heap.check_room(parts[0].len() + parts[1].len())?;
        let text = parts.concat();
        call.give(text)
    })
}

pub(super) fn register(registry: &mut Registry) -> Result<(), DefineError> {
    let (pure, raises) = (Effects::PURE, Effects::PURE.with(Traits::RAISES));
    registry.define_op("str::len(str text) -> int", pure, Builtin::Length)?;
    registry.define_op("str::concat(str first, str second) -> str", pure, string_concat())?;
    for (name, evaluation) in string_comparisons() {
        registry.define_op(
            &format!("str::{name}(str first, str second) -> bool"),
            pure,
            evaluation,
        )?;
    }
    registry.define_function("str::from", Effects::READS.with(Traits::RAISES), |value: Data| {
        match value {
            Data::Str(text) => text,
            other => other.to_string(),
        }
    })?;
    registry.define_function("str::find", pure, |text: String, part: String| {
        text.find(&part).map(|at| at as i64)
    })?;
    registry.define_function("str::slice", raises, |text: String, start: i64, end: i64| {
        let part = usize::try_from(start)
            .ok()
            .zip(usize::try_from(end).ok())
            .and_then(|(start, end)| text.get(start..end));
        part.map(str::to_owned).ok_or("the range is outside the string, or splits a character")
    })?;
    registry.define_function("str::parse_int", pure, |text: String| text.parse::<i64>().ok())?;
    registry
        .define_function("str::parse_float", pure, |text: String| text.parse::<f64>().ok())
        .map(drop)
}
