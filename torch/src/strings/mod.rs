//! TorchScript's ops on strings. As in PyTorch, positions count bytes, and cases are ASCII's.

mod conversions;
mod edits;
mod parts;
mod searches;

use inlayer_ir::eval::{Builtin, Evaluation};
use inlayer_ir::ops::string_comparisons;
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
    registry.define_op("aten::add.str(str a, str b) -> str", Effects::PURE, Builtin::Append)?;
    for (name, evaluation) in string_comparisons() {
        registry.define_op(
            &format!("aten::{name}.str(str a, str b) -> bool"),
            Effects::PURE,
            evaluation,
        )?;
    }
    let mut ops =
        [parts::ops(), searches::ops(), edits::ops(), conversions::ops()].into_iter().flatten();
    ops.try_for_each(|(schema, effects, evaluation)| {
        registry.define_op(&format!("aten::{schema}"), effects, evaluation).map(drop)
    })?;
    classes(registry)
}

type Table = Vec<(&'static str, Effects, Evaluation)>;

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
            move |text: &str| text.as_bytes().iter().any(some) && text.as_bytes().iter().all(all);
        registry.define_function(&format!("aten::{name}"), Effects::PURE, test).map(drop)
    })
}
