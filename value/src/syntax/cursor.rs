//! A position in text. There is no token stream, because PyTorch prints names, tensors and Python
//! arguments as raw text whose end only the context can tell.

use std::ops::Range;

/// What is wrong, and at which bytes.
#[derive(Debug)]
pub struct SyntaxError {
    pub range: Range<usize>,
    pub message: String,
}

pub type Parsed<T> = Result<T, Box<SyntaxError>>;

impl SyntaxError {
    #[cold]
    pub fn new(range: Range<usize>, message: impl ToString) -> Box<Self> {
        Box::new(Self { range, message: message.to_string() })
    }
}

#[derive(Clone, Copy)]
pub struct Cursor<'t> {
    text: &'t str,
    pub offset: usize,
}

impl<'t> Cursor<'t> {
    #[inline]
    pub fn new(text: &'t str) -> Self {
        Self { text, offset: 0 }
    }

    /// The next byte. The end of the text reads as the end of a line.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    #[inline]
    pub fn peek_at(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.offset + ahead).copied().unwrap_or(b'\n')
    }

    #[inline]
    pub fn is_at_end(&self) -> bool {
        self.offset >= self.text.len()
    }

    #[inline]
    pub fn rest(&self) -> &'t str {
        self.text.get(self.offset..).unwrap_or("")
    }

    #[inline]
    pub fn rest_of_line(&self) -> &'t str {
        let rest = self.rest();
        &rest[..memchr::memchr(b'\n', rest.as_bytes()).unwrap_or(rest.len())]
    }

    /// The bytes up to the next `%`, comment or line.
    #[inline]
    pub fn up_to_value(&self) -> &'t [u8] {
        let rest = self.bytes();
        &rest[..memchr::memchr3(b'%', b'#', b'\n', rest).unwrap_or(rest.len())]
    }

    #[inline]
    fn bytes(&self) -> &'t [u8] {
        self.text.as_bytes().get(self.offset..).unwrap_or_default()
    }

    #[inline]
    pub fn since(&self, start: usize) -> &'t str {
        &self.text[start..self.offset]
    }

    /// Takes bytes of this line while they pass `test`, which must treat all non-ASCII ones alike.
    #[inline]
    pub fn take_while(&mut self, test: impl Fn(u8) -> bool) -> &'t str {
        let start = self.offset;
        self.skip_while(|byte| test(byte) && byte != b'\n');
        self.since(start)
    }

    #[inline]
    fn skip_while(&mut self, test: impl Fn(u8) -> bool) {
        let rest = self.bytes();
        self.offset += rest.iter().position(|&byte| !test(byte)).unwrap_or(rest.len());
    }

    /// Skips blanks within the line.
    #[inline(always)]
    pub fn skip_blanks(&mut self) {
        // Mostly there is one or none.
        self.eat_here(" ");
        if self.peek() <= b' ' {
            self.skip_while(|byte| matches!(byte, b' ' | b'\t' | b'\r'));
        }
    }

    /// Skips the blanks at the start of a line, where there are many.
    #[inline(always)]
    pub fn skip_indent(&mut self) {
        if let Some(&eight) = self.bytes().first_chunk() {
            let others = u64::from_le_bytes(eight) ^ u64::from_le_bytes([b' '; 8]);
            self.offset += others.trailing_zeros() as usize / 8;
        }
        self.skip_blanks();
    }

    /// Takes `token` if it comes next, directly.
    #[inline(always)]
    pub fn eat_here(&mut self, token: &str) -> bool {
        let is_next = match token.as_bytes() {
            [byte] => self.text.as_bytes().get(self.offset) == Some(byte),
            bytes => self.bytes().starts_with(bytes),
        };
        if is_next {
            self.offset += token.len();
        }
        is_next
    }

    /// Skips blanks, and takes `token` if it comes next.
    #[inline(always)]
    pub fn eat(&mut self, token: &str) -> bool {
        self.eat_here(token)
            || (self.peek() <= b' ' && {
                self.skip_blanks();
                self.eat_here(token)
            })
    }

    #[inline(always)]
    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected_token(token)) }
    }

    /// After an item of a list: takes a comma and gives true, or takes `close` and gives false.
    #[inline(always)]
    pub fn list_continues(&mut self, close: &str) -> Parsed<bool> {
        if self.eat(",") {
            Ok(true)
        } else if self.eat_here(close) {
            Ok(false)
        } else {
            Err(self.expected_in_list(close))
        }
    }

    /// Skips blanks, and takes letters, digits and `_`.
    #[inline]
    pub fn word(&mut self) -> &'t str {
        self.skip_blanks();
        self.take_while(is_word_byte)
    }

    /// Takes one of the words of `choices`, and gives what it stands for.
    #[inline]
    pub fn choice<T: Copy>(&mut self, choices: &[(&str, T)]) -> Parsed<T> {
        let (before, word) = (*self, self.word());
        choices.iter().find(|choice| choice.0 == word).map(|choice| choice.1).ok_or_else(|| {
            let words: Vec<_> = choices.iter().map(|(word, _)| format!("`{word}`")).collect();
            before.expected(words.join(" or "))
        })
    }

    /// Skips letters, digits, `_` and `.`.
    #[inline(always)]
    pub fn skip_dotted_word(&mut self) {
        self.eat_word();
        while self.eat_here(".") {
            self.eat_word();
        }
    }

    #[inline(always)]
    fn eat_word(&mut self) -> bool {
        let start = self.offset;
        self.skip_while(is_word_byte);
        self.offset > start
    }

    /// Takes a number of up to nine digits that is written as it prints.
    #[inline(always)]
    pub fn plain_number(&mut self) -> Option<u32> {
        let (start, mut number) = (self.offset, 0_u32);
        while let digit @ 0..=9 = self.peek().wrapping_sub(b'0') {
            number = number.wrapping_mul(10).wrapping_add(digit.into());
            self.offset += 1;
        }
        match self.offset - start {
            1 => Some(number),
            2..=9 => (self.text.as_bytes()[start] != b'0').then_some(number),
            _ => None,
        }
    }

    /// Skips blanks, and takes a name such as `aten::add`.
    #[inline]
    pub fn op_name(&mut self) -> Parsed<&'t str> {
        self.skip_blanks();
        let start = self.offset;
        if !self.eat_word() || !self.eat_here("::") || !self.eat_word() {
            self.offset = start;
            return Err(self.expected("an op's name, such as `namespace::name`"));
        }
        Ok(self.since(start))
    }

    /// Takes text up to the first byte outside brackets and strings at which `is_end` holds, or
    /// that closes a bracket opened earlier.
    #[inline]
    pub fn balanced(&mut self, is_end: impl Fn(&Self) -> bool) -> Parsed<&'t str> {
        let (start, mut depth, mut is_quoted) = (self.offset, 0_usize, false);
        loop {
            match self.peek() {
                b'\n' if is_quoted => return Err(self.expected("the `\"` that ends the string")),
                b'\n' => return Err(self.expected("a closing bracket")),
                b'"' => is_quoted = !is_quoted,
                b'\\' if is_quoted && self.peek_at(1) != b'\n' => self.offset += 1,
                _ if is_quoted => {}
                _ if depth == 0 && is_end(self) => break,
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' if depth == 0 => break,
                b')' | b']' | b'}' => depth -= 1,
                _ => {}
            }
            self.offset += 1;
        }
        Ok(self.since(start))
    }

    #[cold]
    fn expected_token(&self, token: &str) -> Box<SyntaxError> {
        self.expected(format_args!("`{token}`"))
    }

    #[cold]
    fn expected_in_list(&self, close: &str) -> Box<SyntaxError> {
        self.expected(format_args!("`,` or `{close}`"))
    }

    /// An error that says what should have come next, and what did.
    #[cold]
    pub fn expected(&self, what: impl std::fmt::Display) -> Box<SyntaxError> {
        let line = self.rest_of_line().trim_end();
        let word = Cursor::new(line).take_while(is_word_byte);
        let length =
            if word.is_empty() { line.ceil_char_boundary(1) } else { word.floor_char_boundary(40) };
        let found = match &line[..length] {
            "" if self.is_at_end() => "the end of the text".into(),
            "" => "the end of the line".into(),
            found => format!("`{}`", found.escape_debug()),
        };
        SyntaxError::new(
            self.offset..self.offset + length,
            format_args!("expected {what}, found {found}"),
        )
    }

    /// An error about the text from `start` to here.
    #[cold]
    pub fn error(&self, start: usize, message: impl ToString) -> Box<SyntaxError> {
        SyntaxError::new(start..self.offset, message)
    }
}

#[inline]
pub fn is_word_byte(byte: u8) -> bool {
    const TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([true; 256], 0_u8);
        while byte < 128 {
            (table[byte as usize], byte) = (byte.is_ascii_alphanumeric() || byte == b'_', byte + 1);
        }
        table
    };
    TABLE[usize::from(byte)]
}
