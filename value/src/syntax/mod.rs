//! The pieces that IR text and op schemas share: a cursor, strings, literals and types.

mod cursor;
pub mod literal;
pub mod string;
pub mod types;

pub use cursor::{Cursor, Parsed, SyntaxError, is_word_byte};
