//! Reading the names of values.
//!
//! PyTorch names a value after the submodule that it holds, and does not quote it. So a name may
//! hold the very characters that end one, as `%x,y` and `%a(b)` do. Such a *tangled* name is told
//! by the ` : ` after it where it is declared, and from then on by its text.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::Reader;
use crate::symbol::Name;
use crate::syntax::{Cursor, Parsed, string};

/// The most bytes in a tangled name. This bounds the search for one among operands.
const MAX_TANGLED: usize = 256;

/// The tangled names that have been declared.
pub(super) type TangledNames<'t> = FxHashSet<&'t str>;

impl Reader<'_> {
    #[inline(always)]
    pub(super) fn read_name(&mut self, is_declared: bool) -> Parsed<(Name, Range<usize>)> {
        if !self.cursor.eat("%") {
            return Err(self.cursor.expected("a value such as `%x`"));
        }
        // Most names are plain, and end plainly.
        let ends = |ahead: &Cursor<'_>| match ahead.peek() {
            b',' | b')' => true,
            b' ' => is_declared && ahead.peek_at(1) == b':',
            _ => false,
        };
        let (start, mut ahead) = (self.cursor.offset, self.cursor);
        let name = match ahead.plain_number() {
            Some(number) if ends(&ahead) => Name::number(number),
            _ => {
                ahead.skip_dotted_word();
                if ahead.offset == start || !ends(&ahead) {
                    return self.read_odd_name(is_declared);
                }
                Name::word(ahead.since(start), &mut self.module.context.symbols)
            }
        };
        self.cursor = ahead;
        Ok((name, start - 1..ahead.offset))
    }

    /// Reads a quoted name, or one with characters that a word lacks.
    fn read_odd_name(&mut self, is_declared: bool) -> Parsed<(Name, Range<usize>)> {
        let (start, symbols) = (self.cursor.offset, &mut self.module.context.symbols);
        if self.cursor.peek() == b'"' {
            return Ok((
                Name::new(&string::read(&mut self.cursor)?, symbols),
                start - 1..self.cursor.offset,
            ));
        }
        self.cursor.take_while(|byte| {
            !(matches!(byte, b',' | b')' | b'%' | b'=' | b'#') || (is_declared && byte == b':'))
        });
        if is_declared && !self.cursor.since(start).ends_with(' ') {
            // The colon is part of the name if another, set off by blanks, follows the word.
            let mut ahead = self.cursor;
            ahead.take_while(|byte| !matches!(byte, b' ' | b',' | b'('));
            if ahead.rest().starts_with(" : ") {
                self.cursor = ahead;
                self.tangled_names.insert(ahead.since(start));
            }
        }
        match self.cursor.since(start).trim_ascii_end() {
            "" => Err(self.cursor.expected("the value's name")),
            text => Ok((Name::new(text, symbols), start - 1..start + text.len())),
        }
    }

    /// Reads a tangled name, if the declaration whose `%` is at `start` has one.
    #[cold]
    pub(super) fn declare_tangled_name(&mut self, start: usize) -> Option<(Name, Range<usize>)> {
        let mut ahead = self.cursor;
        ahead.offset = start + 1;
        let (text, _) = ahead.take_while(|byte| byte != b'%').split_once(" : ")?;
        // These show that a name without a type has ended, and that the colon is something else's.
        let has_ended = ["::", "):", " = "].iter().any(|sign| text.contains(sign));
        if has_ended || text.len() > MAX_TANGLED {
            return None;
        }
        self.tangled_names.insert(text);
        Some(self.take_name(start, text))
    }

    /// Reads the longest tangled name that the next operand can be.
    #[cold]
    pub(super) fn read_tangled_operand(&mut self) -> Option<(Name, Range<usize>)> {
        let mut ahead = self.cursor;
        let start = ahead.eat("%").then(|| ahead.offset - 1)?;
        let rest = ahead.rest();
        let window = &rest[..rest.floor_char_boundary(MAX_TANGLED + 1)];
        let mut candidates = window.rmatch_indices([',', ')']).map(|(end, _)| &window[..end]);
        let text = candidates.find(|text| self.tangled_names.contains(text))?;
        Some(self.take_name(start, text))
    }

    fn take_name(&mut self, start: usize, text: &str) -> (Name, Range<usize>) {
        self.cursor.offset = start + 1 + text.len();
        (Name::new(text, &mut self.module.context.symbols), start..self.cursor.offset)
    }
}
