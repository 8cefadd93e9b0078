//! Reading the comments that carry locations and call chains.

use super::Reader;
use crate::location::{Chain, Link, Location, SpanData};
use crate::symbol::Symbol;
use crate::syntax::{Cursor, Parsed, string};

impl<'t> Reader<'t> {
    /// Reads what follows a node's operands: `, scope: path # file:line:column in !chain`.
    #[inline]
    pub(super) fn read_location(&mut self) -> Parsed<Location> {
        let mut span = SpanData { text_line: self.line, ..SpanData::default() };
        if self.cursor.eat(",") {
            self.cursor.expect("scope:")?;
            let rest = self.cursor.rest_of_line();
            let scope = &rest[..rest.find(" # ").unwrap_or(rest.len())];
            self.cursor.offset += scope.len();
            span.trace_scope = Some(self.module.context.intern(scope.trim_ascii()));
        }
        let chain = if self.cursor.eat("#") { self.read_place(&mut span)? } else { Chain::NONE };
        Ok(Location { span: self.module.context.locations.add_span(span), chain })
    }

    /// Reads the rest of a comment, which defines a link if it starts as `!1 =` does.
    pub(super) fn read_comment_line(&mut self) -> Parsed<()> {
        let mut ahead = self.cursor;
        match read_label(&mut ahead).filter(|_| ahead.eat("=")) {
            Some(label) => {
                self.cursor = ahead;
                let link = self.read_link()?;
                self.chains.insert(label, self.module.context.locations.links_mut().add(link));
            }
            None => self.cursor.offset += self.cursor.rest_of_line().len(),
        }
        Ok(())
    }

    /// Reads `!1 in !2`, or `callee called at file:line:column in !2`.
    fn read_link(&mut self) -> Parsed<Link> {
        self.cursor.skip_blanks();
        if self.cursor.peek() == b'!' {
            let inner = self.read_chain()?;
            self.cursor.expect("in")?;
            return Ok(Link::Join { inner, outer: self.read_chain()? });
        }
        let callee = match self.cursor.peek() {
            b'"' => self.module.context.intern(&string::read(&mut self.cursor)?),
            _ => self.module.context.intern(self.cursor.take_while(|byte| byte != b' ')),
        };
        self.cursor.expect("called")?;
        self.cursor.eat("at ");
        let mut span = SpanData::default();
        let chain = self.read_place(&mut span)?;
        Ok(Link::Call {
            callee,
            call: Location { span: self.module.context.locations.add_span(span), chain },
        })
    }

    fn read_chain(&mut self) -> Parsed<Chain> {
        self.cursor.skip_blanks();
        let before = self.cursor;
        let label = read_label(&mut self.cursor)
            .ok_or_else(|| before.expected("a call chain such as `!1`"))?;
        self.chain(label, before.offset)
    }

    /// The chain whose label starts at `offset`, and ends at the cursor.
    #[inline]
    fn chain(&self, label: u32, offset: usize) -> Parsed<Chain> {
        self.chains.get(&label).copied().ok_or_else(|| {
            self.cursor
                .error(offset, format_args!("no line above defines the call chain `!{label}`"))
        })
    }

    /// Reads the rest of the line as `file:line:column+length in !chain`, each half optional. Other
    /// text is a plain comment.
    fn read_place(&mut self, span: &mut SpanData) -> Parsed<Chain> {
        let (start, line) = (self.cursor.offset, self.cursor.rest_of_line());
        let (mut place, mut chain) = (line.trim_ascii_end(), Chain::NONE);
        self.cursor.offset += line.len();
        if let Some((rest, label)) = split_number(place, b'!')
            && let Some(before) =
                rest.strip_suffix("in ").filter(|before| before.is_empty() || before.ends_with(' '))
        {
            (place, chain) = (before.trim_ascii_end(), self.chain(label, start + rest.len())?);
        }
        let (place, length) = split_number(place, b'+').unwrap_or((place, 0));
        if let Some((place, column)) = split_number(place, b':')
            && let Some((file, line)) = split_number(place, b':')
        {
            *span = SpanData {
                file: Some(self.file_symbol(file.trim_ascii_start())),
                line,
                column,
                length,
                ..*span
            };
        }
        Ok(chain)
    }

    #[inline]
    fn file_symbol(&mut self, file: &'t str) -> Symbol {
        if file != self.last_file.0 {
            let unquoted =
                file.starts_with('"').then(|| string::read(&mut Cursor::new(file)).ok()).flatten();
            self.last_file =
                (file, self.module.context.intern(unquoted.as_deref().unwrap_or(file)));
        }
        self.last_file.1
    }
}

fn read_label(cursor: &mut Cursor<'_>) -> Option<u32> {
    cursor.eat("!").then(|| cursor.plain_number())?
}

/// Splits off the `separator` and number that `text` ends in.
#[inline(always)]
fn split_number(text: &str, separator: u8) -> Option<(&str, u32)> {
    let (mut number, mut scale) = (0_u64, 1);
    for (index, byte) in text.bytes().enumerate().rev().take(11) {
        if !byte.is_ascii_digit() {
            return (byte == separator && scale > 1)
                .then(|| Some((&text[..index], number.try_into().ok()?)))?;
        }
        (number, scale) = (number + scale * u64::from(byte - b'0'), scale * 10);
    }
    None
}
