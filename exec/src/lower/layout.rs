//! Which words hold a value of each type.

use std::rc::Rc;

use inlayer_ir::eval::Scalar;
use inlayer_ir::{Type, TypeKind, Types};
use rustc_hash::FxHashMap;

use crate::lir::Class;
use crate::runtime::Slot;

/// A larger tuple is an object. The depth bounds all recursion on layouts.
const MAX_FLAT_WORDS: usize = 16;
const MAX_FLAT_DEPTH: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// `None`, in no words.
    Unit,
    Scalar(Scalar),
    Object,
    /// A head and bits, for a union or for what only the host knows.
    Pair,
    /// A tuple, as the words of its fields.
    Flat,
}

#[derive(Clone)]
pub(super) struct Layout {
    pub(super) form: Form,
    pub(super) classes: Rc<[Class]>,
}

#[derive(Default)]
pub(super) struct Layouts(FxHashMap<Type, Layout>);

/// Whether a value of the plain type `ty` is only a tag and bits.
pub(super) fn is_immediate(ty: Type) -> bool {
    ty.is_scalar() || ty == Type::NONE
}

impl Layouts {
    /// The layout of the plain type `ty`.
    pub(super) fn of(&mut self, types: &Types, ty: Type) -> Layout {
        if let Some(known) = self.0.get(&ty) {
            return known.clone();
        }
        let (form, classes) = match Slot::of(ty) {
            _ if ty == Type::NONE => (Form::Unit, Vec::new()),
            Slot::Scalar(scalar) => (Form::Scalar(scalar), vec![Class::Scalar(scalar)]),
            Slot::Pair if types.members(ty).all(is_immediate) => (Form::Pair, vec![Class::WORD; 2]),
            Slot::Pair => (Form::Pair, vec![Class::Ref, Class::WORD]),
            Slot::Object => self
                .flatten(types, ty)
                .map_or((Form::Object, vec![Class::Ref]), |classes| (Form::Flat, classes)),
        };
        self.0.entry(ty).or_insert(Layout { form, classes: classes.into() }).clone()
    }

    fn flatten(&mut self, types: &Types, ty: Type) -> Option<Vec<Class>> {
        let fields = types.args(ty);
        if ty.kind() != TypeKind::Tuple
            || types.depth(ty) > MAX_FLAT_DEPTH
            || fields.len() > MAX_FLAT_WORDS
        {
            return None;
        }
        let classes: Vec<Class> =
            fields.iter().flat_map(|&field| self.of(types, field).classes.to_vec()).collect();
        (classes.len() <= MAX_FLAT_WORDS).then_some(classes)
    }
}
