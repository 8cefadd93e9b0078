//! Quoted strings, with PyTorch's escapes.

use std::fmt::Write;

use super::{Cursor, Parsed};

/// Each letter that may follow a backslash, and the byte that it stands for.
const ESCAPES: [(u8, u8); 10] = [
    (b'\\', b'\\'),
    (b'"', b'"'),
    (b'\'', b'\''),
    (b'a', 7),
    (b'b', 8),
    (b't', b'\t'),
    (b'n', b'\n'),
    (b'v', 11),
    (b'f', 12),
    (b'r', b'\r'),
];

/// Reads a quoted string, which PyTorch allows to hold any bytes.
pub(crate) fn read_bytes(cursor: &mut Cursor<'_>) -> Parsed<Vec<u8>> {
    cursor.expect("\"")?;
    let mut bytes = Vec::new();
    loop {
        bytes.extend(cursor.take_while(|byte| byte != b'"' && byte != b'\\').bytes());
        if cursor.eat_here("\"") {
            return Ok(bytes);
        } else if !cursor.eat_here("\\") {
            return Err(cursor.expected("the `\"` that ends the string"));
        }
        // PyTorch writes the octal digits of a signed byte, so from -7, which is `)`, upwards.
        let digits = [0, 1, 2].map(|ahead| cursor.peek_at(ahead));
        if digits.iter().all(|digit| (b')'..=b'7').contains(digit)) {
            bytes.push(
                digits
                    .iter()
                    .fold(0, |byte: u8, digit| (byte << 3).wrapping_add(digit.wrapping_sub(b'0'))),
            );
            cursor.offset += 3;
        } else if let Some(&(_, byte)) = ESCAPES.iter().find(|(letter, _)| *letter == digits[0]) {
            bytes.push(byte);
            cursor.offset += 1;
        } else {
            return Err(cursor.expected("an escape such as `\\n` or `\\033`"));
        }
    }
}

/// Reads a quoted string that must be UTF-8.
pub fn read(cursor: &mut Cursor<'_>) -> Parsed<String> {
    let start = cursor.offset;
    String::from_utf8(read_bytes(cursor)?)
        .map_err(|_| cursor.error(start, "this string is not UTF-8"))
}

/// Whether `c` could end a line, or hide, in some reader.
pub(crate) fn is_invisible(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}')
}

/// Writes `text` in quotes, on one line.
pub fn write(out: &mut String, text: &str) {
    out.push('"');
    for c in text.chars() {
        if let Some(&(letter, _)) = ESCAPES.iter().find(|&&(_, byte)| char::from(byte) == c) {
            out.extend(['\\', char::from(letter)]);
        } else if is_invisible(c) {
            for byte in c.encode_utf8(&mut [0; 4]).bytes() {
                let _ = write!(out, "\\{byte:03o}");
            }
        } else {
            out.push(c);
        }
    }
    out.push('"');
}

/// Writes a name bare if it reads back as itself before any of `delimiters`, and else in quotes.
#[inline]
pub fn write_name(out: &mut String, name: &str, delimiters: &[char]) {
    let is_bare = name.trim() == name
        && !name.contains(|c| c == '"' || is_invisible(c) || delimiters.contains(&c));
    if is_bare && !name.is_empty() { out.push_str(name) } else { write(out, name) }
}
