//! Making the names of a graph's values unique, in time linear in their number.

use rustc_hash::FxHashSet;

use crate::graph::{Graph, ValueMap, ValueRef};
use crate::symbol::{Spelling, Symbols, plain_number};
use crate::syntax::{is_word_byte, string};

/// A set of numbers that is dense where they are small.
struct Numbers {
    small: Vec<bool>,
    large: FxHashSet<u32>,
}

impl Numbers {
    fn new(dense: usize) -> Self {
        Self { small: vec![false; dense], large: FxHashSet::default() }
    }

    /// Tells whether `number` is new.
    #[inline]
    fn insert(&mut self, number: u32) -> bool {
        match self.small.get_mut(number as usize) {
            Some(is_present) => !std::mem::replace(is_present, true),
            None => self.large.insert(number),
        }
    }
}

/// The first value to have a name keeps it. Each later one gets a number that no name of the graph
/// ends in: `%x.1` becomes `%x.7`, and `%3` becomes `%8`.
pub(super) struct Names<'m> {
    symbols: &'m Symbols,
    /// 0 for a value that keeps its name, and otherwise its new number plus one.
    renamed: ValueMap<u32>,
    taken: Numbers,
    next: u32,
    claimed_numbers: Numbers,
    claimed_words: Numbers,
}

impl<'m> Names<'m> {
    pub(super) fn new(graph: &Graph, symbols: &'m Symbols) -> Self {
        let dense = 2 * graph.node_count() + 1024;
        let (mut taken, mut seen_words) = (Numbers::new(dense), Numbers::new(dense));
        for name in graph.names() {
            let number = match name.spelling() {
                Spelling::Number(number) => Some(number),
                Spelling::Word(word) if seen_words.insert(word.index() as u32) => {
                    split_suffix(symbols.text(word)).1
                }
                _ => None,
            };
            number.map(|number| taken.insert(number));
        }
        let (claimed_numbers, claimed_words) = (Numbers::new(dense), Numbers::new(dense));
        Self {
            symbols,
            renamed: ValueMap::new(graph),
            taken,
            next: 0,
            claimed_numbers,
            claimed_words,
        }
    }

    #[inline]
    pub(super) fn define(&mut self, value: ValueRef<'_>) {
        let is_first = match value.name().spelling() {
            Spelling::Unnamed => false,
            Spelling::Number(number) => self.claimed_numbers.insert(number),
            Spelling::Word(word) => self.claimed_words.insert(word.index() as u32),
        };
        if !is_first {
            while !self.taken.insert(self.next) {
                self.next += 1;
            }
            self.next += 1;
            self.renamed[value.id()] = self.next;
        }
    }

    #[inline(always)]
    pub(super) fn write(&self, out: &mut String, value: ValueRef<'_>) {
        out.push('%');
        match (value.name().spelling(), self.renamed[value.id()].checked_sub(1)) {
            (Spelling::Word(word), number) => write_word(out, self.symbols.text(word), number),
            (_, Some(number)) | (Spelling::Number(number), None) => {
                super::write_number(out, number)
            }
            (Spelling::Unnamed, None) => out.push_str("undefined"),
        }
    }
}

#[inline]
fn write_word(out: &mut String, word: &str, number: Option<u32>) {
    const DELIMITERS: &[char] = &[',', '(', ')', '%', '=', '#', ':'];
    let stem = if number.is_some() { split_suffix(word).0 } else { word };
    if stem.is_ascii() && stem.bytes().all(|byte| is_word_byte(byte) || byte == b'.') {
        out.push_str(stem);
        if let Some(number) = number {
            out.push('.');
            super::write_number(out, number);
        }
    } else {
        string::write_name(
            out,
            &number.map_or_else(|| word.to_owned(), |number| format!("{stem}.{number}")),
            DELIMITERS,
        );
    }
}

#[inline]
fn split_suffix(word: &str) -> (&str, Option<u32>) {
    let digits = word.bytes().rev().take_while(u8::is_ascii_digit).count();
    let (rest, digits) = word.split_at(word.len() - digits);
    rest.strip_suffix('.')
        .zip(plain_number(digits))
        .map_or((word, None), |(stem, number)| (stem, Some(number)))
}
