//! Padding, stripping, replacing, joining, and changing case.

use std::iter::repeat_n;

use inlayer_ir::eval::{Evaluation, Fault, Outcome, list};

use super::{PURE, RAISES, Table};

/// Pads to the width in operand 1, with the share on the left that `left` gives for (padding,
/// width).
fn padded(left: fn(usize, usize) -> usize) -> Evaluation {
    Evaluation::native(move |call| {
        let width = usize::try_from(call.arg::<i64>(1)?.max(0)).unwrap_or(usize::MAX);
        let (text, fill) = (call.text(0)?, if call.args.len() > 2 { call.text(2)? } else { "0" });
        if fill.len() != 1 {
            return Err(Fault::raised(
                "TypeError: The fill character must be exactly one character long",
            ));
        }
        call.heap.check_room(width)?;
        let padding = width.saturating_sub(text.len());
        let before = left(padding, width);
        let mut padded = String::with_capacity(text.len() + padding);
        padded.extend(repeat_n(fill, before).chain([text]).chain(repeat_n(fill, padding - before)));
        call.give(padded)
    })
}

/// Puts in upper case the characters for which `is_upper`, given the one before, holds.
fn recased(is_upper: fn(Option<char>, char) -> bool) -> Evaluation {
    Evaluation::function(move |text: &str| {
        let before = [None].into_iter().chain(text.chars().map(Some));
        text.chars()
            .zip(before)
            .map(
                |(c, before)| {
                    if is_upper(before, c) {
                        c.to_ascii_uppercase()
                    } else {
                        c.to_ascii_lowercase()
                    }
                },
            )
            .collect::<String>()
    })
}

pub(super) fn ops() -> Table {
    let replace = Evaluation::native(|call| {
        let (count, [text, old, new]) =
            (call.arg::<i64>(3)?, [call.text(0)?, call.text(1)?, call.text(2)?]);
        let count = text.matches(old).count().min(usize::try_from(count).unwrap_or(usize::MAX));
        call.heap.check_room(count.saturating_mul(new.len()))?;
        call.give(text.replacen(old, new, count))
    });
    let join = Evaluation::native(|call| {
        let list = call.sequence(1)?.0;
        let parts = list::elements(call.heap, list)?;
        let separator = call.text(0)?;
        let parts = parts
            .into_iter()
            .map(|part| call.heap.text(part.object()?))
            .collect::<Outcome<Vec<_>>>()?;
        call.heap.check_room(parts.iter().map(|part| part.len() + separator.len()).sum())?;
        call.give(parts.join(separator))
    });
    let strip = |trim: for<'a> fn(&'a str, &[char]) -> &'a str| {
        Evaluation::function(move |text: &str, chars: &str| {
            trim(text, &chars.chars().collect::<Vec<_>>()).to_owned()
        })
    };
    vec![
        ("replace(str self, str old, str new, int max) -> str", PURE, replace),
        ("join(str self, str[] values) -> str", PURE, join),
        ("strip(str self, str chars) -> str", PURE, strip(|text, chars| text.trim_matches(chars))),
        (
            "lstrip(str self, str chars) -> str",
            PURE,
            strip(|text, chars| text.trim_start_matches(chars)),
        ),
        (
            "rstrip(str self, str chars) -> str",
            PURE,
            strip(|text, chars| text.trim_end_matches(chars)),
        ),
        ("ljust(str self, int width, str fillchar) -> str", RAISES, padded(|_, _| 0)),
        ("rjust(str self, int width, str fillchar) -> str", RAISES, padded(|padding, _| padding)),
        (
            "center(str self, int width, str fillchar) -> str",
            RAISES,
            padded(|padding, width| (padding + width % 2) / 2),
        ),
        ("zfill(str self, int width) -> str", PURE, padded(|padding, _| padding)),
        ("upper(str self) -> str", PURE, recased(|_, _| true)),
        ("lower(str self) -> str", PURE, recased(|_, _| false)),
        ("swapcase(str self) -> str", PURE, recased(|_, c| c.is_ascii_lowercase())),
        ("capitalize(str self) -> str", PURE, recased(|before, _| before.is_none())),
        (
            "title(str self) -> str",
            PURE,
            recased(|before, _| !before.is_some_and(|c| c.is_ascii_alphabetic())),
        ),
    ]
}
