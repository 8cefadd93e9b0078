//! The table of compound types.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Type, TypeKind, Vocabulary};
use crate::intern::{Interner, OwnsBytes};
use crate::memory::Memory;

/// What, besides its name and arguments, tells a type from others of its kind.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Style {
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
    pub(crate) fn code(self) -> u32 {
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
pub(crate) struct Parts<'a> {
    pub(crate) kind: TypeKind,
    pub(crate) style: Style,
    /// For a record, its field names, each followed by a comma.
    pub(crate) name: &'a str,
    pub(crate) args: &'a [Type],
}

impl<'a> Parts<'a> {
    pub(crate) fn new(kind: TypeKind, name: &'a str, args: &'a [Type]) -> Self {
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
    fn parts(&self) -> Parts<'_> {
        Parts { kind: self.id.kind(), style: self.style, name: &self.name, args: &self.args }
    }
}

/// Interns compound types and answers questions about them. Threads can share it.
#[derive(Clone)]
pub struct Types {
    /// For a module's table, the registry's, so that making a module copies nothing.
    shared: Option<Arc<Types>>,
    entries: Interner<Entry>,
    vocabulary: Vocabulary,
}

/// Every table starts with these of each scalar, so that a call from the host finds them without a
/// lock.
const SEQUENCES: [TypeKind; 3] = [TypeKind::List, TypeKind::Slice, TypeKind::SliceMut];

impl Default for Types {
    fn default() -> Self {
        let types =
            Self { shared: None, entries: Interner::default(), vocabulary: Vocabulary::default() };
        for (kind, scalar) in SEQUENCES
            .into_iter()
            .flat_map(|kind| (Type::BOOL.0..=Type::F32.0).map(move |scalar| (kind, Type(scalar))))
        {
            types.intern(Parts::new(kind, "", &[scalar]));
        }
        types
    }
}

impl Types {
    pub(crate) fn on_top_of(shared: Arc<Types>) -> Self {
        Self {
            shared: Some(shared),
            entries: Interner::default(),
            vocabulary: Vocabulary::default(),
        }
    }

    #[inline]
    fn sequence(&self, row: usize, element: Type) -> Type {
        if element.is_scalar() {
            Type::compound(SEQUENCES[row], false, 5 * row as u32 + element.0 - Type::BOOL.0)
        } else {
            self.intern(Parts::new(SEQUENCES[row], "", &[element]))
        }
    }

    pub(crate) fn vocabulary(&self) -> &Vocabulary {
        &self.shared.as_deref().unwrap_or(self).vocabulary
    }

    pub(crate) fn vocabulary_mut(&mut self) -> &mut Vocabulary {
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

    pub(crate) fn intern(&self, parts: Parts<'_>) -> Type {
        if let Some(known) = self.shared.as_deref().and_then(|shared| shared.find(parts)) {
            return known;
        }
        self.find(parts).unwrap_or_else(|| self.add(parts, self.simplify(parts)))
    }

    fn find(&self, parts: Parts<'_>) -> Option<Type> {
        let index = self.entries.find(&parts, |entry| entry.parts() == parts)?;
        Some(Type::compound(parts.kind, self.shared.is_some(), index))
    }

    fn add(&self, parts: Parts<'_>, plain: Option<Type>) -> Type {
        let id_of = |index| Type::compound(parts.kind, self.shared.is_some(), index);
        let level = u32::from(parts.kind != TypeKind::Alias);
        let nested =
            parts.args.iter().map(|&arg| self.depth(arg) as u32 + level).max().unwrap_or(0);
        let size =
            parts.args.iter().fold(1_u32, |size, &arg| size.saturating_add(self.size(arg) as u32));
        let has_variables = parts.kind == TypeKind::Variable
            || parts.args.iter().any(|&arg| self.has_variables(arg));
        let make = |parts: Parts<'_>, index| Entry {
            id: id_of(index),
            style: parts.style,
            name: parts.name.into(),
            args: parts.args.into(),
            plain: plain.unwrap_or(id_of(index)),
            depth: nested,
            size,
            has_variables,
        };
        id_of(self.entries.intern(parts, |entry, parts| entry.parts() == *parts, make))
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
                args.sort_unstable_by_key(|member| member.0);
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
        let table =
            if ty.0 & Type::LOCAL == 0 { self.shared.as_deref().unwrap_or(self) } else { self };
        table.entries.get(ty.0 & (Type::LOCAL - 1)).filter(|entry| entry.id == ty)
    }

    pub(crate) fn parts(&self, ty: Type) -> Parts<'_> {
        let singleton = || Parts::new(TypeKind::Singleton, ty.singleton_name().unwrap_or("?"), &[]);
        self.entry(ty).map_or_else(singleton, Entry::parts)
    }

    /// Whether this table can explain `ty`. It cannot if the type is another module's.
    #[inline]
    pub fn contains(&self, ty: Type) -> bool {
        ty.kind() == TypeKind::Singleton || self.entry(ty).is_some()
    }

    /// The one form that all spellings of `ty` share: aliases are resolved, and unions flattened.
    #[inline]
    pub fn plain(&self, ty: Type) -> Type {
        self.entry(ty).map_or(ty, |entry| entry.plain)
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
    pub(crate) fn size(&self, ty: Type) -> usize {
        self.entry(ty).map_or(1, |entry| entry.size as usize)
    }

    #[inline]
    pub(crate) fn has_variables(&self, ty: Type) -> bool {
        self.entry(ty).is_some_and(|entry| entry.has_variables)
    }

    pub(crate) fn committed_memory(&self) -> Memory {
        self.entries.committed_memory()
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
