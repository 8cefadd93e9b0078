//! Which words hold a value of each type.

use inlayer_ir::eval::Scalar;
use inlayer_ir::{Type, TypeKind, Types};
use rustc_hash::FxHashMap;

use crate::abi::{Pair, Storage, Ty};

/// A larger tuple is an object. The depth bounds all recursion on layouts.
const MAX_FLAT_WORDS: usize = 16;
const MAX_FLAT_DEPTH: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// `None`, in no words.
    Unit,
    Scalar(Scalar),
    /// A scalar of two words, the low one first.
    Wide,
    Object,
    /// An owner, the address of the elements, and their number. The owner is an object that keeps
    /// the elements, or a tag if the host or the program does.
    Slice,
    /// A head and bits, for a union or for what only the host knows.
    Pair,
    /// A tuple, as the words of its fields.
    Flat,
}

#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub(super) form: Form,
    count: u8,
    words: [Ty; MAX_FLAT_WORDS],
}

impl Layout {
    pub(super) const WIDE: [Ty; 2] = [Ty::Scalar(Scalar::U64), Ty::INT];
    pub(super) const PAIR: [Ty; 2] = [Ty::Head, Ty::INT];

    #[inline]
    fn new(form: Form, used: &[Ty]) -> Self {
        let mut words = [Ty::INT; MAX_FLAT_WORDS];
        words[..used.len()].copy_from_slice(used);
        Self { form, count: used.len() as u8, words }
    }

    #[inline]
    pub(super) fn words(&self) -> &[Ty] {
        &self.words[..self.count.into()]
    }
}

/// The layouts of the tuples that have been asked for.
#[derive(Default)]
pub(super) struct Layouts(FxHashMap<Type, Layout>);

impl Layouts {
    /// The layout of the plain type `ty`.
    #[inline]
    pub(super) fn of(&mut self, types: &Types, ty: Type) -> Layout {
        match Scalar::of(ty) {
            Some(scalar) if scalar.bits() <= u64::BITS => {
                Layout::new(Form::Scalar(scalar), &[Ty::Scalar(scalar)])
            }
            _ => self.of_other(types, ty),
        }
    }

    fn of_other(&mut self, types: &Types, ty: Type) -> Layout {
        match (Storage::of(ty), ty.kind()) {
            _ if ty == Type::NONE => Layout::new(Form::Unit, &[]),
            (Storage::Scalar(_), _) => Layout::new(Form::Wide, &Layout::WIDE),
            (Storage::Pair, _) if types.members(ty).all(Pair::is_immediate) => {
                Layout::new(Form::Pair, &[Ty::INT; 2])
            }
            (Storage::Pair, _) => Layout::new(Form::Pair, &Layout::PAIR),
            (_, TypeKind::Slice | TypeKind::SliceMut) => {
                Layout::new(Form::Slice, &[Ty::Head, Ty::INT, Ty::INT])
            }
            (_, TypeKind::Tuple) => self.0.get(&ty).copied().unwrap_or_else(|| {
                let layout = self.of_tuple(types, ty);
                *self.0.entry(ty).or_insert(layout)
            }),
            (Storage::Object, _) => Layout::new(Form::Object, &[Ty::Object]),
        }
    }

    fn of_tuple(&mut self, types: &Types, ty: Type) -> Layout {
        let fields = types.args(ty);
        let may_be_flat = types.depth(ty) <= MAX_FLAT_DEPTH && fields.len() <= MAX_FLAT_WORDS;
        match may_be_flat.then(|| self.words_of(types, fields)) {
            Some(words) if words.len() <= MAX_FLAT_WORDS => Layout::new(Form::Flat, &words),
            _ => Layout::new(Form::Object, &[Ty::Object]),
        }
    }

    /// The words of one value of each of the plain types `all`.
    pub(super) fn words_of(&mut self, types: &Types, all: &[Type]) -> Vec<Ty> {
        let mut words = Vec::with_capacity(all.len());
        all.iter().for_each(|&ty| words.extend(self.of(types, ty).words()));
        words
    }
}
