//! What dialects teach the type system.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::{Type, Types};

/// Given the `name` and `details` of a printed `name(details)`, the type that it is a spelling of.
pub type AnnotationRule = fn(types: &Types, name: &str, details: &str) -> Option<Type>;

/// Whether a value of the first type may flow into the second, where one is a named type.
pub type SubtypeRule = fn(&Types, Type, Type) -> bool;

/// What a value of a named type has inside, for alias analysis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Contents {
    /// Nothing that can change, and no identity.
    Immutable,
    /// Data that can change, but no other value of the program.
    Data,
    /// Anything.
    #[default]
    Values,
}

impl Types {
    /// What a value of the named type `ty` has inside.
    pub fn contents(&self, ty: Type) -> Contents {
        self.vocabulary().contents.get(&ty).copied().unwrap_or_default()
    }
}

#[derive(Clone, Default)]
pub struct Vocabulary {
    /// The named types without parameters, and the aliases.
    pub atoms: IndexMap<Box<str>, Type, FxBuildHasher>,
    /// The names that take parameters. In a schema, other names take alias annotations.
    pub generics: IndexSet<Box<str>, FxBuildHasher>,
    pub contents: IndexMap<Type, Contents, FxBuildHasher>,
    pub annotations: Vec<AnnotationRule>,
    pub subtyping: Vec<SubtypeRule>,
}
