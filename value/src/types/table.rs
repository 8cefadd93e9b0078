//! The table of compound types.
//!
//! A module's table lies on top of its registry's. The types that the registry had when the module
//! was made are *early*, and the module uses them as they are. A *late* one may repeat a type that
//! the module has already made, so the module gives it an entry of its own, which says what its
//! plain form is there. Either way a table gives the same id for a type each time it is asked.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use smallvec::SmallVec;

use super::ids::{Home, PAGE_SIZE, Pages};
use super::{Type, TypeKind, Vocabulary};
use crate::intern::{Interner, OwnsBytes};
use crate::memory::Memory;
use crate::scalar::Scalar;

/// What, besides its name and arguments, tells a type from others of its kind.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Style {
    Plain,
    /// A named type that is written `Future[T]`.
    Brackets,
    /// A tuple whose fields have names.
    Record,
    /// A function with this many parameters; its other arguments are results.
    Params(u32),
}

impl Style {
    /// A number that no other style has.
    #[doc(hidden)]
    pub fn code(self) -> u32 {
        match self {
            Self::Plain => 0,
            Self::Brackets => 1,
            Self::Record => 2,
            Self::Params(count) => 3 + count,
        }
    }
}

/// A compound type, taken apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Parts<'a> {
    pub kind: TypeKind,
    pub style: Style,
    /// For a record, its field names, each followed by a comma.
    pub name: &'a str,
    pub args: &'a [Type],
}

impl<'a> Parts<'a> {
    #[doc(hidden)]
    pub fn new(kind: TypeKind, name: &'a str, args: &'a [Type]) -> Self {
        Self { kind, style: Style::Plain, name, args }
    }
}

#[derive(Clone)]
struct Entry {
    id: Type,
    style: Style,
    name: Box<str>,
    args: SmallVec<[Type; 4]>,
    plain: Type,
    depth: u32,
    size: u32,
    has_variables: bool,
}

impl OwnsBytes for Entry {
    fn owned_bytes(&self) -> usize {
        self.name.len() + if self.args.spilled() { size_of_val(&self.args[..]) } else { 0 }
    }
}

impl Entry {
    fn id(&self) -> Type {
        self.id
    }

    fn parts(&self) -> Parts<'_> {
        Parts { kind: self.id.kind(), style: self.style, name: &self.name, args: &self.args }
    }
}

/// Interns compound types and answers questions about them. Threads can share it.
pub struct Types {
    /// For a module's table, the registry's, so that making a module copies nothing.
    shared: Option<Arc<Types>>,
    /// How many of the registry's types are early.
    early: u32,
    entries: Interner<Entry>,
    pages: Mutex<Pages>,
    vocabulary: Vocabulary,
}

impl Clone for Types {
    fn clone(&self) -> Self {
        // The entries first, so that the copy has the pages of all of them.
        let entries = self.entries.clone();
        Self {
            shared: self.shared.clone(),
            early: self.early,
            entries,
            pages: Mutex::new(self.pages().clone()),
            vocabulary: self.vocabulary.clone(),
        }
    }
}

/// Every table starts with these of each scalar, so that a call from the host finds them without a
/// lock.
const SEQUENCES: [TypeKind; 3] = [TypeKind::List, TypeKind::Slice, TypeKind::SliceMut];

// Only the ids of the common page are the same in every table.
const _: () = assert!(SEQUENCES.len() * Scalar::ALL.len() <= PAGE_SIZE as usize);

impl Default for Types {
    fn default() -> Self {
        let types = Self {
            shared: None,
            early: u32::MAX,
            entries: Interner::default(),
            pages: Mutex::new(Pages::starting_with_the_common_page()),
            vocabulary: Vocabulary::default(),
        };
        for kind in SEQUENCES {
            for scalar in Scalar::ALL {
                types.intern(Parts::new(kind, "", &[scalar.ty()]));
            }
        }
        types.pages().close_page();
        types
    }
}

impl Types {
    #[doc(hidden)]
    pub fn on_top_of(shared: Arc<Types>) -> Self {
        Self {
            early: shared.entries.len(),
            shared: Some(shared),
            entries: Interner::default(),
            pages: Mutex::default(),
            vocabulary: Vocabulary::default(),
        }
    }

    fn pages(&self) -> MutexGuard<'_, Pages> {
        self.pages.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    fn sequence(&self, row: usize, element: Type) -> Type {
        if let Some(scalar) = Scalar::of(element) {
            Type::compound(SEQUENCES[row], (row * Scalar::ALL.len() + scalar as usize) as u32)
        } else {
            self.intern(Parts::new(SEQUENCES[row], "", &[element]))
        }
    }

    #[doc(hidden)]
    pub fn vocabulary(&self) -> &Vocabulary {
        &self.shared.as_deref().unwrap_or(self).vocabulary
    }

    #[doc(hidden)]
    pub fn vocabulary_mut(&mut self) -> &mut Vocabulary {
        &mut self.vocabulary
    }

    /// `element[]`.
    pub fn list(&self, element: Type) -> Type {
        self.sequence(0, element)
    }

    /// `Slice(element)`.
    pub fn slice(&self, element: Type) -> Type {
        self.sequence(1, element)
    }

    /// `SliceMut(element)`.
    pub fn slice_mut(&self, element: Type) -> Type {
        self.sequence(2, element)
    }

    /// `inner?`.
    pub fn optional(&self, inner: Type) -> Type {
        self.intern(Parts::new(TypeKind::Optional, "", &[inner]))
    }

    /// `Union(members)`.
    pub fn union(&self, members: &[Type]) -> Type {
        self.intern(Parts::new(TypeKind::Union, "", members))
    }

    /// `(elements)`.
    pub fn tuple(&self, elements: &[Type]) -> Type {
        self.intern(Parts::new(TypeKind::Tuple, "", elements))
    }

    /// A tuple with named fields, or `None` unless the names are distinct identifiers.
    pub fn record(&self, fields: &[(&str, Type)]) -> Option<Type> {
        let mut seen = rustc_hash::FxHashSet::default();
        if !fields.iter().all(|(name, _)| is_identifier(name) && seen.insert(name)) {
            return None;
        }
        let names: String = fields.iter().flat_map(|(name, _)| [name, ","]).collect();
        let args: Vec<Type> = fields.iter().map(|field| field.1).collect();
        Some(
            self.intern(Parts {
                style: Style::Record,
                ..Parts::new(TypeKind::Tuple, &names, &args)
            }),
        )
    }

    /// `Function(params -> results)`.
    pub fn function(&self, params: &[Type], results: &[Type]) -> Type {
        let (style, args) = (Style::Params(params.len() as u32), [params, results].concat());
        self.intern(Parts { style, ..Parts::new(TypeKind::Function, "", &args) })
    }

    /// A dialect's own type, which is invariant in its parameters.
    pub fn named(&self, name: &str, params: &[Type]) -> Type {
        self.intern(Parts::new(TypeKind::Named, name, params))
    }

    #[doc(hidden)]
    pub fn intern(&self, parts: Parts<'_>) -> Type {
        let shared = self.shared.as_deref().and_then(|shared| shared.find(parts)).map(Entry::id);
        if let Some(early) = shared.filter(|&ty| !self.is_late(ty)) {
            return early;
        } else if let Some(own) = self.find(parts) {
            return own.id;
        }
        match parts.args.iter().find(|&&arg| !self.contains(arg)) {
            Some(&Type::MISNAMED) => Type::MISNAMED,
            Some(_) => Type::FOREIGN,
            None => self.add(parts, shared),
        }
    }

    fn find(&self, parts: Parts<'_>) -> Option<&Entry> {
        self.entries.get(self.entries.find(&parts, |entry| entry.parts() == parts)?)
    }

    #[inline]
    fn is_late(&self, ty: Type) -> bool {
        let home = ty.home();
        ty.kind() != TypeKind::Singleton && !home.is_in_module && home.index >= self.early
    }

    /// The plain form of a late type. Its late parts get their entries first, so nothing recurses.
    #[cold]
    fn plain_of_late(&self, ty: Type) -> Type {
        let lacks_entry = |ty: Type| self.is_late(ty) && self.find(self.parts(ty)).is_none();
        let mut pending = vec![ty];
        while let Some(&next) = pending.last() {
            let waiting = pending.len();
            if lacks_entry(next) {
                pending.extend(self.args(next).iter().copied().filter(|&arg| lacks_entry(arg)));
            }
            if pending.len() == waiting {
                self.intern(self.parts(next));
                pending.pop();
            }
        }
        self.find(self.parts(ty)).map_or(ty, |entry| entry.plain)
    }

    /// `late` is the id that the registry has for these parts.
    fn add(&self, parts: Parts<'_>, late: Option<Type>) -> Type {
        let plain = self.simplify(parts);
        let level = u32::from(parts.kind != TypeKind::Alias);
        let nested =
            parts.args.iter().map(|&arg| self.depth(arg) as u32 + level).max().unwrap_or(0);
        let size =
            parts.args.iter().fold(1_u32, |size, &arg| size.saturating_add(self.size(arg) as u32));
        let has_variables = parts.kind == TypeKind::Variable
            || parts.args.iter().any(|&arg| self.has_variables(arg));
        let make = |parts: Parts<'_>, index| {
            let home = Home { is_in_module: self.shared.is_some(), index };
            let id = late.unwrap_or_else(|| Type::compound(parts.kind, self.pages().id_for(home)));
            Entry {
                id,
                style: parts.style,
                name: parts.name.into(),
                args: parts.args.into(),
                plain: plain.unwrap_or(id),
                depth: nested,
                size,
                has_variables,
            }
        };
        let index = self.entries.intern(parts, |entry, parts| entry.parts() == *parts, make);
        self.entries.get(index).map_or(Type::FOREIGN, Entry::id)
    }

    /// The plain form of `parts`, unless they are plain already.
    fn simplify(&self, parts: Parts<'_>) -> Option<Type> {
        let mut args: SmallVec<[Type; 4]> = parts.args.iter().map(|&arg| self.plain(arg)).collect();
        let mut plain = Parts { args: &[], ..parts };
        match parts.kind {
            TypeKind::Alias => return Some(args[0]),
            TypeKind::Named => plain.style = Style::Plain,
            TypeKind::Optional | TypeKind::Union => {
                args = args.iter().flat_map(|&arg| self.members(arg)).collect();
                args.extend((parts.kind == TypeKind::Optional).then_some(Type::NONE));
                // Not by id, which depends on what else the process has made.
                args.sort_unstable_by_key(|&member| match member.kind() {
                    TypeKind::Singleton => Ok(member.0),
                    _ => Err(member.home()),
                });
                args.dedup();
                plain.kind = TypeKind::Union;
                match args[..] {
                    [only] | [only @ Type::ANY, ..] => return Some(only),
                    [Type::NONE, inner] => {
                        (plain.kind, args) = (TypeKind::Optional, [inner][..].into());
                    }
                    _ => {}
                }
            }
            _ => {}
        }
        let plain = Parts { args: &args, ..plain };
        (plain != parts).then(|| self.intern(plain))
    }

    #[inline]
    fn entry(&self, ty: Type) -> Option<&Entry> {
        if ty.kind() == TypeKind::Singleton {
            return None;
        }
        let home = ty.home();
        let table = if home.is_in_module { self } else { self.shared.as_deref().unwrap_or(self) };
        table.entries.get(home.index).filter(|entry| entry.id == ty)
    }

    #[doc(hidden)]
    pub fn parts(&self, ty: Type) -> Parts<'_> {
        let singleton = || Parts::new(TypeKind::Singleton, ty.singleton_name().unwrap_or("?"), &[]);
        self.entry(ty).map_or_else(singleton, Entry::parts)
    }

    /// Whether this table can explain `ty`. It cannot if the type is another module's.
    #[inline]
    pub fn contains(&self, ty: Type) -> bool {
        ty.singleton_name().is_some() || self.entry(ty).is_some()
    }

    /// Fails, with the reason, unless this table [contains](Self::contains) `ty`.
    #[inline]
    #[doc(hidden)]
    pub fn check(&self, ty: Type) -> Result<(), &'static str> {
        match ty {
            _ if self.contains(ty) => Ok(()),
            Type::MISNAMED => Err("the type was defined under a name that another type has"),
            _ => Err("the type belongs to another module or registry, or a part of it does"),
        }
    }

    /// The one form that all spellings of `ty` share: aliases are resolved, and unions flattened.
    #[inline]
    pub fn plain(&self, ty: Type) -> Type {
        match self.entry(ty) {
            None => ty,
            Some(_) if self.is_late(ty) => self.plain_of_late(ty),
            Some(entry) => entry.plain,
        }
    }

    /// The types that `ty` is made of, such as a list's element or a tuple's fields.
    #[inline]
    pub fn args(&self, ty: Type) -> &[Type] {
        self.entry(ty).map_or(&[], |entry| &entry.args)
    }

    /// The alternatives of an optional or a union; any other type is its own only member. They
    /// come in no meaningful order.
    pub fn members(&self, ty: Type) -> impl Iterator<Item = Type> {
        let ty = self.plain(ty);
        let (listed, extra) = match ty.kind() {
            TypeKind::Union => (self.args(ty), None),
            TypeKind::Optional => (self.args(ty), Some(Type::NONE)),
            _ => (&[][..], Some(ty)),
        };
        listed.iter().copied().chain(extra)
    }

    /// The name of a named type.
    pub fn name(&self, ty: Type) -> Option<&str> {
        (ty.kind() == TypeKind::Named).then(|| self.parts(ty).name)
    }

    /// The field names of a record.
    pub fn fields(&self, ty: Type) -> Option<impl Iterator<Item = &str>> {
        let parts = self.parts(ty);
        (parts.style == Style::Record).then(|| parts.name.split_terminator(','))
    }

    /// The parameters and results of a function type.
    pub fn signature(&self, ty: Type) -> Option<(&[Type], &[Type])> {
        let parts = self.parts(self.plain(ty));
        let Style::Params(count) = parts.style else { return None };
        Some(parts.args.split_at(count as usize))
    }

    /// How deep `ty` nests: 0 for `int`, 1 for `int[]`.
    #[inline]
    pub fn depth(&self, ty: Type) -> usize {
        self.entry(ty).map_or(0, |entry| entry.depth as usize)
    }

    /// How many types its print has. Parts that it shares count each time, so this may be
    /// exponential.
    #[inline]
    #[doc(hidden)]
    pub fn size(&self, ty: Type) -> usize {
        self.entry(ty).map_or(1, |entry| entry.size as usize)
    }

    #[inline]
    #[doc(hidden)]
    pub fn has_variables(&self, ty: Type) -> bool {
        self.entry(ty).is_some_and(|entry| entry.has_variables)
    }

    #[doc(hidden)]
    pub fn committed_memory(&self) -> Memory {
        self.entries.committed_memory() + self.pages().committed_memory()
    }
}

fn is_identifier(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c == '_' || c.is_alphanumeric())
}

impl std::fmt::Debug for Types {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Types").finish_non_exhaustive()
    }
}
