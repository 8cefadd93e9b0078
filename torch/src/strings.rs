//! TorchScript's ops on strings. As in PyTorch, positions count bytes, and cases are ASCII's.

use inlayer_ir::eval::{Builtin, Evaluation, Fault, IntoDatum, Invocation, Outcome, list};
use inlayer_ir::ops::{string_comparisons, string_concat};
use inlayer_ir::{Effects, Registry, Traits};

use crate::Defined;

const PURE: Effects = Effects::READS.with(Traits::FRESH);
const RAISES: Effects = PURE.with(Traits::RAISES);

/// PyTorch can cut a character in two, and keeps the bytes. Ours stay UTF-8.
fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn is_space(byte: &u8) -> bool {
    byte.is_ascii_whitespace() || *byte == 0x0b
}

pub(crate) fn register(registry: &mut Registry) -> Defined {
    registry.define_op("aten::len.str(str s) -> int", Effects::PURE, Builtin::Length)?;
    registry.define_op("aten::add.str(str a, str b) -> str", Effects::PURE, string_concat())?;
    for (name, evaluation) in string_comparisons() {
        registry.define_op(
            &format!("aten::{name}.str(str a, str b) -> bool"),
            Effects::PURE,
            evaluation,
        )?;
    }
    let mut ops = [parts(), searches(), edits(), conversions()].into_iter().flatten();
    ops.try_for_each(|(schema, effects, evaluation)| {
        registry.define_op(&format!("aten::{schema}"), effects, evaluation).map(drop)
    })?;
    classes(registry)
}

type Table = Vec<(&'static str, Effects, Evaluation)>;

fn parts() -> Table {
    let character = Evaluation::native(|call| {
        let position = Builtin::position(call.arg(1)?, call.sequence(0)?.1, true)
            .ok_or_else(|| Fault::raised("string index out of range"))?;
        call.give(text_of(&call.text(0)?.as_bytes()[position..=position]))
    });
    let slice = Evaluation::native(|call| {
        let (positions, text) =
            (list::slice_positions(call, call.sequence(0)?.1)?, call.text(0)?.as_bytes());
        call.give(text_of(&positions.map(|position| text[position]).collect::<Vec<_>>()))
    });
    let pieces =
        |count: i64| usize::try_from(count).map_or(usize::MAX, |count| count.saturating_add(1));
    let split =
        move |text: String, separator: Option<String>, count: i64| match separator.as_deref() {
            None => Ok(text
                .as_bytes()
                .split(is_space)
                .filter(|word| !word.is_empty())
                .map(text_of)
                .collect()),
            Some("") => Err("ValueError: empty separator"),
            Some(separator) => {
                Ok(text.splitn(pieces(count), separator).map(String::from).collect::<Vec<_>>())
            }
        };
    let rsplit = move |text: String, separator: String, count: i64| {
        let backwards: Vec<_> = text.rsplitn(pieces(count), &separator).map(String::from).collect();
        (!separator.is_empty())
            .then(|| backwards.into_iter().rev().collect::<Vec<_>>())
            .ok_or("ValueError: empty separator")
    };
    let owned = |parts: [&str; 3]| <(String, String, String)>::from(parts.map(String::from));
    let partition = move |text: String, at: String| {
        owned(text.split_once(&at).map_or([&text, "", ""], |(head, tail)| [head, &at, tail]))
    };
    let rpartition = move |text: String, at: String| {
        owned(text.rsplit_once(&at).map_or(["", "", &text], |(head, tail)| [head, &at, tail]))
    };
    vec![
        ("splitlines(str self, bool keepends) -> str[]", PURE, Evaluation::function(split_lines)),
        ("__getitem__.str(str s, int index) -> str", RAISES, character),
        ("slice.str(str string, int? start, int? end, int step) -> str", RAISES, slice),
        (
            "list(str t) -> str[]",
            PURE,
            Evaluation::function(|text: String| {
                text.as_bytes().chunks(1).map(text_of).collect::<Vec<_>>()
            }),
        ),
        (
            "split.str(str self, str? separator, int max) -> str[]",
            RAISES,
            Evaluation::function(split),
        ),
        ("rsplit(str self, str separator, int max) -> str[]", RAISES, Evaluation::function(rsplit)),
        (
            "partition(str self, str separator) -> (str, str, str)",
            PURE,
            Evaluation::function(partition),
        ),
        (
            "rpartition(str self, str separator) -> (str, str, str)",
            PURE,
            Evaluation::function(rpartition),
        ),
    ]
}

/// Unlike in Python, `\r\n` is two breaks, and a break that is kept is an element of its own.
fn split_lines(text: String, keeps_ends: bool) -> Vec<String> {
    let is_break = |c| matches!(c, '\n'..='\r' | '\x1c'..='\x1e' | '\u{2028}' | '\u{2029}');
    let mut lines = Vec::new();
    for piece in text.split_inclusive(is_break) {
        let (line, end) = piece.split_at(piece.trim_end_matches(is_break).len());
        lines.push(line.into());
        lines.extend((keeps_ends && !end.is_empty()).then(|| end.into()));
    }
    lines
}

/// `(text, part, start, end)`: the positions in that range at which `part` is, and the range.
/// Unlike in Python, an end of -1 is the very end.
fn matches(call: &mut Invocation<'_>) -> Outcome<(Vec<i64>, i64, i64)> {
    let (start, end): (i64, i64) = (call.arg(2)?, call.arg(3)?);
    let (text, part) = (call.text(0)?.as_bytes(), call.text(1)?.as_bytes());
    let length = text.len() as i64;
    let (start, end) = (
        if start < 0 { (length + start).max(0) } else { start },
        if end < 0 { (length + end + 1).max(0) } else { end.min(length) },
    );
    let last = end - part.len() as i64;
    Ok(((start..=last).filter(|&at| text[at as usize..].starts_with(part)).collect(), start, last))
}

fn searches() -> Table {
    fn search<T: IntoDatum + 'static>(answer: fn(Vec<i64>, i64, i64, i64) -> T) -> Evaluation {
        Evaluation::native(move |call| {
            let (found, first, last) = matches(call)?;
            call.give(answer(found, first, last, call.sequence(1)?.1 as i64))
        })
    }
    const MISSING: &str = "ValueError: substring not found";
    let count = |found: Vec<i64>, _, _, length: i64| {
        found
            .into_iter()
            .fold(
                (0_i64, 0),
                |(count, free), at| {
                    if at >= free { (count + 1, at + length) } else { (count, free) }
                },
            )
            .0
    };
    vec![
        (
            "find(str self, str substr, int start, int end) -> int",
            PURE,
            search(|found, _, _, _| found.first().copied().unwrap_or(-1)),
        ),
        (
            "rfind(str self, str substr, int start, int end) -> int",
            PURE,
            search(|found, _, _, _| found.last().copied().unwrap_or(-1)),
        ),
        (
            "index.str(str self, str substr, int start, int end) -> int",
            RAISES,
            search(|found, _, _, _| found.first().copied().ok_or(MISSING)),
        ),
        (
            "rindex(str self, str substr, int start, int end) -> int",
            RAISES,
            search(|found, _, _, _| found.last().copied().ok_or(MISSING)),
        ),
        ("count(str self, str substr, int start, int end) -> int", PURE, search(count)),
        (
            "startswith(str self, str substr, int start, int end) -> bool",
            PURE,
            search(|found, first, _, _| found.first() == Some(&first)),
        ),
        (
            "endswith(str self, str substr, int start, int end) -> bool",
            PURE,
            search(|found, _, last, _| found.last() == Some(&last)),
        ),
    ]
}

/// Pads to the width in operand 1, with the share on the left that `left` gives for (padding,
/// width).
fn padded(left: fn(usize, usize) -> usize) -> Evaluation {
    Evaluation::native(move |call| {
        let (text, width) = (call.arg::<String>(0)?, call.arg::<i64>(1)?.max(0) as usize);
        let fill = if call.args.len() > 2 { call.arg(2)? } else { "0".to_owned() };
        if fill.len() != 1 {
            return Err(Fault::raised(
                "TypeError: The fill character must be exactly one character long",
            ));
        }
        call.heap.check_room(width)?;
        let padding = width.saturating_sub(text.len());
        call.give(
            [fill.repeat(left(padding, width)), text, fill.repeat(padding - left(padding, width))]
                .concat(),
        )
    })
}

/// Puts in upper case the characters for which `is_upper`, given the one before, holds.
fn recased(is_upper: fn(Option<char>, char) -> bool) -> Evaluation {
    Evaluation::function(move |text: String| {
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

fn edits() -> Table {
    let replace = Evaluation::native(|call| {
        let (count, [text, old, new]) =
            (call.arg::<i64>(3)?, [call.text(0)?, call.text(1)?, call.text(2)?]);
        let count = text.matches(old).count().min(usize::try_from(count).unwrap_or(usize::MAX));
        call.heap.check_room(count.saturating_mul(new.len()))?;
        call.give(text.replacen(old, new, count))
    });
    let join = Evaluation::native(|call| {
        let (separator, list) = (call.arg::<String>(0)?, call.sequence(1)?.0);
        let parts = list::elements(call.heap, list)?;
        let parts = parts
            .into_iter()
            .map(|part| call.heap.text(part.object()?))
            .collect::<Outcome<Vec<_>>>()?;
        call.heap.check_room(parts.iter().map(|part| part.len() + separator.len()).sum())?;
        call.give(parts.join(&separator))
    });
    let strip = |trim: for<'a> fn(&'a str, &[char]) -> &'a str| {
        Evaluation::function(move |text: String, chars: String| {
            trim(&text, &chars.chars().collect::<Vec<_>>()).to_owned()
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

fn conversions() -> Table {
    let signed = |digits: fn(u64) -> String| {
        Evaluation::function(move |n: i64| {
            format!("{}{}", if n < 0 { "-" } else { "" }, digits(n.unsigned_abs()))
        })
    };
    let ord = |text: String| match text.as_bytes() {
        &[byte] => Ok(i64::from(byte)),
        bytes => Err(format!("String for ord() must be 1 character, found {}", bytes.len())),
    };
    let chr = |code: i64| {
        (0..0x10_ffff)
            .contains(&code)
            .then(|| text_of(&[code as u8]))
            .ok_or(format!("chr() arg not in range(0x110000), found {code}"))
    };
    let int = |text: String| {
        text.trim_start()
            .parse::<i64>()
            .map_err(|_| format!("invalid literal for int() with base 10: '{text}'"))
    };
    let float = |text: String| {
        text.trim_start()
            .parse::<f64>()
            .map_err(|_| format!("could not convert string to float: '{text}'"))
    };
    vec![
        ("ord(str string) -> int", RAISES, Evaluation::function(ord)),
        ("chr(int i) -> str", RAISES, Evaluation::function(chr)),
        ("Int.str(str a) -> int", RAISES, Evaluation::function(int)),
        ("Float.str(str a) -> float", RAISES, Evaluation::function(float)),
        ("bin(int i) -> str", PURE, signed(|n| format!("{n:#b}"))),
        ("oct(int i) -> str", PURE, signed(|n| format!("{n:#o}"))),
        ("hex(int i) -> str", PURE, signed(|n| format!("{n:#x}"))),
    ]
}

fn classes(registry: &mut Registry) -> Defined {
    // Each needs some byte to pass the first test, and all to pass the second.
    type Test = fn(&u8) -> bool;
    let every = |test: Test| [test, test];
    let classes: [(&str, [Test; 2]); 8] = [
        ("isdigit", every(u8::is_ascii_digit)),
        ("isdecimal", every(u8::is_ascii_digit)),
        ("isnumeric", every(u8::is_ascii_digit)),
        ("isalpha", every(u8::is_ascii_alphabetic)),
        ("isalnum", every(u8::is_ascii_alphanumeric)),
        ("isspace", every(is_space)),
        ("isupper", [u8::is_ascii_uppercase, |byte| !byte.is_ascii_lowercase()]),
        ("islower", [u8::is_ascii_lowercase, |byte| !byte.is_ascii_uppercase()]),
    ];
    classes.into_iter().try_for_each(|(name, [some, all])| {
        let test =
            move |text: String| text.as_bytes().iter().any(some) && text.as_bytes().iter().all(all);
        registry.define_function(&format!("aten::{name}"), Effects::PURE, test).map(drop)
    })
}
