//! The pieces that IR text and op schemas share: a cursor, strings, literals and types.

mod cursor;
pub(crate) mod literal;
pub(crate) mod string;
pub(crate) mod types;

pub(crate) use cursor::{Cursor, Parsed, SyntaxError, is_word_byte};
