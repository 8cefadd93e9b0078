//! Interned strings, and the names of values.

use std::hash::BuildHasher;
use std::num::NonZeroU32;

use indexmap::IndexMap;
use indexmap::map::RawEntryApiV1;
use indexmap::map::raw_entry_v1::RawEntryMut;
use rustc_hash::FxBuildHasher;

use crate::memory::Memory;
use crate::syntax::Cursor;

/// A string that a module has interned: the name of a graph, a value or a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol(NonZeroU32);

impl Symbol {
    /// The empty string, in every module.
    pub const EMPTY: Self = Self(NonZeroU32::MIN);

    fn from_entry(entry: usize) -> Self {
        Self(Self::EMPTY.0.saturating_add(entry as u32 + 1))
    }

    #[doc(hidden)]
    #[inline]
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// All strings in one buffer, since a file can name millions of values.
#[derive(Clone, Default)]
pub struct Symbols {
    text: String,
    ranges: IndexMap<(u32, u32), (), FxBuildHasher>,
}

fn slice(text: &str, (start, end): (u32, u32)) -> &str {
    &text[start as usize..end as usize]
}

/// Names such as `x.120` to `x.129` come together, so they get neighbouring slots. In a table of
/// millions, that saves most of the cache misses. The top bits tell a slot's entries apart.
#[inline]
fn hash(text: &str) -> u64 {
    let (&last, stem) = text.as_bytes().split_last().unwrap_or((&0, &[]));
    FxBuildHasher.hash_one(stem).wrapping_add(u64::from(last).wrapping_mul(1 | 1 << 57))
}

impl Symbols {
    #[inline]
    pub fn intern(&mut self, text: &str) -> Symbol {
        if text.is_empty() {
            return Symbol::EMPTY;
        }
        let hash = hash(text);
        match self
            .ranges
            .raw_entry_mut_v1()
            .from_hash(hash, |&range| slice(&self.text, range) == text)
        {
            RawEntryMut::Occupied(entry) => Symbol::from_entry(entry.index()),
            RawEntryMut::Vacant(entry) => {
                let (symbol, start) = (Symbol::from_entry(entry.index()), self.text.len() as u32);
                self.text.push_str(text);
                let end = u32::try_from(self.text.len()).expect("names take less than 4 GiB");
                entry.insert_hashed_nocheck(hash, (start, end), ());
                symbol
            }
        }
    }

    #[inline]
    pub fn find(&self, text: &str) -> Option<Symbol> {
        if text.is_empty() {
            return Some(Symbol::EMPTY);
        }
        let is_text = |&range: &_| slice(&self.text, range) == text;
        let entry = self.ranges.raw_entry_v1().index_from_hash(hash(text), is_text);
        entry.map(Symbol::from_entry)
    }

    #[inline]
    pub fn text(&self, symbol: Symbol) -> &str {
        let entry = self.ranges.get_index(symbol.index().wrapping_sub(1));
        entry.map_or("", |(&range, ())| slice(&self.text, range))
    }

    /// One more than the largest index.
    #[inline]
    pub fn count(&self) -> usize {
        self.ranges.len() + 1
    }

    #[inline]
    pub fn shrink_to_fit(&mut self) {
        self.text.shrink_to_fit();
        self.ranges.shrink_to_fit();
    }

    #[inline]
    pub fn committed_memory(&self) -> Memory {
        Memory { committed: self.text.capacity(), live: self.text.len() }
            + Memory::of_index_map(&self.ranges)
    }
}

/// What a value is called in text. Names are hints: copies share them, and only the printer makes
/// them unique.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Name(u32);

/// A [`Name`], taken apart.
#[derive(Clone, Copy)]
pub enum Spelling {
    Unnamed,
    /// Most names in PyTorch's prints are numbers, which need no table.
    Number(u32),
    Word(Symbol),
}

impl Name {
    /// No name: the printer picks a number.
    pub const NONE: Self = Self(0);
    const NUMBER: u32 = 1 << 31;

    #[inline]
    pub fn number(number: u32) -> Self {
        Self(Self::NUMBER | number)
    }

    #[inline]
    pub fn new(text: &str, symbols: &mut Symbols) -> Self {
        match plain_number(text) {
            Some(number) => Self::number(number),
            None if text.is_empty() => Self::NONE,
            None => Self::word(text, symbols),
        }
    }

    /// `text` must be neither empty nor a plain number.
    #[inline]
    pub fn word(text: &str, symbols: &mut Symbols) -> Self {
        Self(symbols.intern(text).0.get())
    }

    #[inline]
    pub fn map_word(self, map: impl FnOnce(Symbol) -> Symbol) -> Self {
        if let Spelling::Word(word) = self.spelling() { Self(map(word).0.get()) } else { self }
    }

    #[inline]
    pub fn spelling(self) -> Spelling {
        match NonZeroU32::new(self.0) {
            None => Spelling::Unnamed,
            Some(_) if self.0 & Self::NUMBER != 0 => Spelling::Number(self.0 & !Self::NUMBER),
            Some(symbol) => Spelling::Word(Symbol(symbol)),
        }
    }
}

/// The number of up to nine digits that prints as exactly `text`.
#[inline]
pub fn plain_number(text: &str) -> Option<u32> {
    let mut cursor = Cursor::new(text);
    cursor.plain_number().filter(|_| cursor.is_at_end())
}
