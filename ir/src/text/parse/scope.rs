//! Which value each name means at the point that the parser has reached.

use rustc_hash::FxHashMap;

use crate::graph::Value;
use crate::symbol::{Name, Spelling};
use crate::types::Type;

#[derive(Clone, Copy)]
struct Binding {
    value: Value,
    ty: Type,
    /// The block that defines it, counted from the start of the text.
    block: u32,
}

pub(super) enum Lookup {
    Found(Value, Type),
    /// It is defined in a block of this graph that has ended.
    OutOfScope,
    Undefined,
}

pub(super) struct Scopes {
    words: Vec<Option<Binding>>,
    numbers: Vec<Option<Binding>>,
    /// Numbers so large, for the size of the text, that a table up to them would be a waste.
    sparse: FxHashMap<u32, Option<Binding>>,
    dense_limit: usize,
    is_open: Vec<bool>,
    stack: Vec<u32>,
}

impl Scopes {
    pub(super) fn new(text_length: usize) -> Self {
        let (words, numbers, is_open, stack) = Default::default();
        Self {
            words,
            numbers,
            sparse: FxHashMap::default(),
            dense_limit: 1024 + text_length / 8,
            is_open,
            stack,
        }
    }

    pub(super) fn open(&mut self) {
        self.stack.push(self.is_open.len() as u32);
        self.is_open.push(true);
    }

    pub(super) fn close(&mut self) {
        if let Some(block) = self.stack.pop() {
            self.is_open[block as usize] = false;
        }
    }

    #[inline(always)]
    fn entry(&mut self, name: Name) -> &mut Option<Binding> {
        let (table, index) = match name.spelling() {
            Spelling::Number(number) if number as usize >= self.dense_limit => {
                return self.sparse.entry(number).or_default();
            }
            Spelling::Number(number) => (&mut self.numbers, number as usize),
            Spelling::Word(symbol) => (&mut self.words, symbol.index()),
            Spelling::Unnamed => (&mut self.words, 0),
        };
        if index >= table.len() {
            table.resize(index + 256, None);
        }
        &mut table[index]
    }

    #[inline]
    pub(super) fn lookup(&mut self, name: Name) -> Lookup {
        let binding = *self.entry(name);
        match binding {
            Some(binding) if self.is_open[binding.block as usize] => {
                Lookup::Found(binding.value, binding.ty)
            }
            Some(binding) if self.stack.first().is_some_and(|&body| binding.block > body) => {
                Lookup::OutOfScope
            }
            _ => Lookup::Undefined,
        }
    }

    /// Defines `name` in the innermost open block, unless it is in scope already.
    #[inline(always)]
    pub(super) fn define(&mut self, name: Name, value: Value, ty: Type) -> bool {
        let binding = self.stack.last().map(|&block| Binding { value, ty, block });
        std::mem::replace(self.entry(name), binding)
            .is_none_or(|old| !self.is_open[old.block as usize])
    }
}
