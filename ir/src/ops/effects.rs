//! What an op may do besides giving its results.

use std::ops::BitOr;

bitflags::bitflags! {
    /// The effects that concern no operand in particular.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Traits: u16 {
        /// It may raise an error, which the program must then show.
        const RAISES = 1;
        /// It always raises.
        const NEVER_RETURNS = 1 << 1;
        /// It may run for ever.
        const DIVERGES = 1 << 2;
        /// It is valid only where it stands. It may be dropped if unused, but not run early.
        const GUARDED = 1 << 3;
        /// It reads state outside the program.
        const READS_STATE = 1 << 4;
        /// It changes state outside the program.
        const WRITES_STATE = 1 << 5;
        /// Two runs may differ, and each advances a generator.
        const RANDOM = 1 << 6;
        /// It may read and write any object that has escaped, not only its operands.
        const TOUCHES_ESCAPED = 1 << 7;
        /// A mutable result is a new object, unless it aliases an operand.
        const FRESH = 1 << 8;
        /// It tells apart objects that are equal.
        const TESTS_IDENTITY = 1 << 9;
        /// It reads and writes only its operands' own elements, not what those hold. With `FRESH`,
        /// a result is surely new, and only its elements can be an operand's.
        const SHALLOW = 1 << 10;
    }
}

/// A set of operands, by index. Those from index 31 on are all in it, or all not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Operands(u32);

impl Operands {
    /// No operand.
    pub const NONE: Self = Self(0);
    /// Every operand.
    pub const ALL: Self = Self(!0);

    /// The operand with this index.
    #[inline]
    pub const fn at(index: usize) -> Self {
        Self(1 << if index < 31 { index } else { 31 })
    }

    /// Whether it holds the operand with this index.
    #[inline]
    pub fn contains(self, index: usize) -> bool {
        self.0 & Self::at(index).0 != 0
    }

    /// Whether it holds no operand.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl BitOr for Operands {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// What an op may do. Start from [`Effects::PURE`] and add to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Effects {
    /// The effects that concern no operand in particular.
    pub traits: Traits,
    /// The operands whose contents it reads.
    pub reads: Operands,
    /// The operands whose contents it changes.
    pub writes: Operands,
    /// The operands that a result may be, hold, be held by, or share parts with.
    pub aliases: Operands,
    /// The operands that it may put into the ones that it writes, or into outside state.
    pub stores: Operands,
}

impl Effects {
    /// The results depend on the operands' values alone, and it can run anywhere.
    pub const PURE: Self = Self::everywhere(Traits::empty(), Operands::NONE);

    /// Its results are, or hold, parts of its operands, as a tuple's are.
    pub const SHARES: Self = Self::PURE.aliasing(Operands::ALL);

    /// It makes a new mutable object that holds its operands.
    pub const MAKES: Self = Self::SHARES.with(Traits::FRESH.union(Traits::SHALLOW));

    /// It reads the contents of its operands.
    pub const READS: Self = Self::PURE.reading(Operands::ALL);

    /// It gives something that its operands hold, or raises.
    pub const GETS: Self =
        Self::READS.aliasing(Operands::ALL).with(Traits::RAISES.union(Traits::SHALLOW));

    /// It makes a new mutable object that holds what its operands hold.
    pub const COPIES: Self = Self::MAKES.reading(Operands::ALL);

    /// It reads and changes the elements of its first operand.
    pub const WRITES: Self =
        Self::PURE.reading(Operands::at(0)).writing(Operands::at(0)).with(Traits::SHALLOW);

    /// It does something outside the program, or raises. This suits most host functions.
    pub const EXTERNAL: Self = Self::READS.with(
        Traits::READS_STATE.union(Traits::WRITES_STATE).union(Traits::RAISES).union(Traits::FRESH),
    );

    /// What is assumed of an op that nothing declares.
    pub const ANYTHING: Self = Self::everywhere(
        Traits::all().difference(Traits::NEVER_RETURNS.union(Traits::SHALLOW)),
        Operands::ALL,
    );

    const fn everywhere(traits: Traits, operands: Operands) -> Self {
        Self { traits, reads: operands, writes: operands, aliases: operands, stores: operands }
    }

    /// Adds `traits`.
    pub const fn with(self, traits: Traits) -> Self {
        Self { traits: self.traits.union(traits), ..self }
    }

    /// Adds to [`reads`](Self::reads).
    pub const fn reading(self, operands: Operands) -> Self {
        Self { reads: Operands(self.reads.0 | operands.0), ..self }
    }

    /// Adds to [`writes`](Self::writes).
    pub const fn writing(self, operands: Operands) -> Self {
        Self { writes: Operands(self.writes.0 | operands.0), ..self }
    }

    /// Adds to [`aliases`](Self::aliases).
    pub const fn aliasing(self, operands: Operands) -> Self {
        Self { aliases: Operands(self.aliases.0 | operands.0), ..self }
    }

    /// Adds to [`stores`](Self::stores).
    pub const fn storing(self, operands: Operands) -> Self {
        Self { stores: Operands(self.stores.0 | operands.0), ..self }
    }

    /// Whether it has any of `traits`.
    #[inline]
    pub fn has(self, traits: Traits) -> bool {
        self.traits.intersects(traits)
    }
}
