//! Strings. Positions in them count bytes.

use std::cmp::Ordering;

use crate::eval::{Builtin, Data, Datum, Evaluation, Fault};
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

pub(super) fn register(registry: &mut Registry) -> Result<(), DefineError> {
    let (pure, raises) = (Effects::PURE, Effects::PURE.with(Traits::RAISES));
    registry.define_op("str::len(str text) -> int", pure, Builtin::Length)?;
    registry.define_op("str::concat(str first, str second) -> str", pure, Builtin::Append)?;
    // No write can reach a string's bytes, so the view is as good as a new object.
    let views = pure.with(Traits::FRESH);
    registry.define_op("str::bytes(str text) -> Slice(u8)", views, Builtin::Bytes)?;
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
    registry.define_function("str::find", pure, |text: &str, part: &str| {
        text.find(part).map(|at| at as i64)
    })?;
    let slice = Evaluation::native(|call| {
        let position =
            |at: i64| usize::try_from(at).map_err(|_| Fault::raised(Fault::BAD_SUBSTRING));
        let bytes = position(call.arg(1)?)?..position(call.arg(2)?)?;
        call.heap.substring(call.datum(0)?.object()?, bytes).map(Datum::Object)
    });
    registry.define_op("str::slice(str text, int start, int end) -> str", raises, slice)?;
    registry.define_function("str::parse_int", pure, |text: &str| text.parse::<i64>().ok())?;
    registry.define_function("str::parse_float", pure, |text: &str| text.parse::<f64>().ok())?;
    Ok(())
}
