//! The syntax of an argument: JSON without objects, and with NaN and the infinities.
//!
//! `serde_json` has no place for those floats, so it reads only the strings.

use std::str::FromStr;

use anyhow::{Result, anyhow, ensure};

/// How deep arrays may nest, since reading them recurses.
const MAX_DEPTH: usize = 128;

pub(super) enum Literal<'a> {
    Null,
    Bool(bool),
    /// The text of a number. The parameter's type decides whether it is an int or a float.
    Number(&'a str),
    String(String),
    Array(Vec<Self>),
}

impl<'a> Literal<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self> {
        let text = text.trim();
        let mut reader = Reader { text, rest: text };
        let literal = reader.literal(0)?;
        ensure!(reader.rest.is_empty(), reader.expected("the end"));
        Ok(literal)
    }

    pub(super) fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(flag) = self { Some(*flag) } else { None }
    }

    pub(super) fn as_number<T: FromStr>(&self) -> Option<T> {
        if let Self::Number(text) = self { text.parse().ok() } else { None }
    }
}

struct Reader<'a> {
    text: &'a str,
    /// What is still to read. It never starts with white space.
    rest: &'a str,
}

impl<'a> Reader<'a> {
    fn literal(&mut self, depth: usize) -> Result<Literal<'a>> {
        if self.eat('[') {
            ensure!(depth < MAX_DEPTH, "arrays nest more than {MAX_DEPTH} deep");
            self.elements(depth + 1).map(Literal::Array)
        } else if self.rest.starts_with('"') {
            self.string().map(Literal::String)
        } else {
            self.word()
        }
    }

    fn elements(&mut self, depth: usize) -> Result<Vec<Literal<'a>>> {
        let mut elements = Vec::new();
        while !self.eat(']') {
            ensure!(elements.is_empty() || self.eat(','), self.expected("`,` or `]`"));
            elements.push(self.literal(depth)?);
        }
        Ok(elements)
    }

    fn string(&mut self) -> Result<String> {
        let mut strings = serde_json::Deserializer::from_str(self.rest).into_iter();
        let Some(Ok(string)) = strings.next() else {
            return Err(self.expected("a string with JSON's escapes and a closing quote"));
        };
        self.skip(strings.byte_offset());
        Ok(string)
    }

    fn word(&mut self) -> Result<Literal<'a>> {
        let is_end = |c: char| c == ',' || c == ']' || c.is_whitespace();
        let word = self.rest.split(is_end).next().unwrap_or_default();
        let literal = match word {
            "null" => Literal::Null,
            "true" => Literal::Bool(true),
            "false" => Literal::Bool(false),
            _ if word.parse::<f64>().is_ok() => Literal::Number(word),
            _ => return Err(self.expected("a JSON value")),
        };
        self.skip(word.len());
        Ok(literal)
    }

    fn eat(&mut self, mark: char) -> bool {
        let is_next = self.rest.starts_with(mark);
        if is_next {
            self.skip(mark.len_utf8());
        }
        is_next
    }

    fn skip(&mut self, bytes: usize) {
        self.rest = self.rest[bytes..].trim_start();
    }

    fn expected(&self, what: &str) -> anyhow::Error {
        let read = &self.text[..self.text.len() - self.rest.len()];
        anyhow!("expected {what} at character {}", read.chars().count() + 1)
    }
}
