//! Telling memory apart by type: a write to a list of ints cannot change a list of floats.

use inlayer_ir::eval::Scalar;
use inlayer_ir::{Contents, Type, TypeKind, Types};
use rustc_hash::FxHashMap;

/// A set of kinds of mutable objects. Objects of different kinds are never the same.
pub(super) type Regions = u32;

// Each scalar's lists are a region, and these come after them.
const SLICES: Regions = 1 << Scalar::ALL.len();
pub(super) const DATA: Regions = SLICES << 1;
const LISTS_OF_LISTS: Regions = SLICES << 2;
const OTHER_LISTS: Regions = SLICES << 3;
const OTHER_OBJECTS: Regions = SLICES << 4;
pub(super) const ALL: Regions = 2 * OTHER_OBJECTS - 1;

/// Past this depth a type is taken to reach anything, which bounds the recursion.
const MAX_DEPTH: usize = 16;

/// What a value of some type can be, and can hold.
#[derive(Clone, Copy, Default)]
pub(super) struct Reach {
    pub(super) own: Regions,
    pub(super) inside: Regions,
}

const ANYTHING: Reach = Reach { own: ALL, inside: ALL };

impl Reach {
    pub(super) fn all(self) -> Regions {
        self.own | self.inside
    }
}

#[inline]
pub(super) fn is_plain(ty: Type) -> bool {
    ty.is_scalar() || ty == Type::NONE || ty == Type::STR
}

#[derive(Default)]
pub(super) struct Reaches(FxHashMap<Type, Reach>);

impl Reaches {
    #[inline]
    pub(super) fn of(&mut self, types: &Types, ty: Type) -> Reach {
        if is_plain(ty) {
            return Reach::default();
        }
        self.0.get(&ty).copied().unwrap_or_else(|| {
            let reach = self.compute(types, types.plain(ty));
            *self.0.entry(ty).or_insert(reach)
        })
    }

    fn compute(&mut self, types: &Types, ty: Type) -> Reach {
        if types.depth(ty) > MAX_DEPTH || ty == Type::ANY || ty == Type::FUNCTION {
            return ANYTHING;
        }
        let parts = types.args(ty).iter().map(|&arg| self.of(types, arg));
        let parts = parts.fold(Reach::default(), |all, part| Reach {
            own: all.own | part.own,
            inside: all.inside | part.inside,
        });
        match (ty.kind(), types.contents(ty)) {
            (TypeKind::List, _) => {
                let element = types.args(ty)[0];
                let other =
                    if element.kind() == TypeKind::List { LISTS_OF_LISTS } else { OTHER_LISTS };
                Reach {
                    own: Scalar::of(element).map_or(other, |scalar| 1 << scalar as u8),
                    inside: parts.all(),
                }
            }
            (TypeKind::Slice | TypeKind::SliceMut, _) => Reach { own: SLICES, inside: parts.all() },
            (TypeKind::Named, Contents::Immutable) => Reach::default(),
            (TypeKind::Named, Contents::Data) => Reach { own: DATA, inside: 0 },
            (TypeKind::Named, Contents::Values) => Reach { own: OTHER_OBJECTS, inside: ALL },
            (TypeKind::Singleton, _) => Reach::default(),
            (TypeKind::Tuple | TypeKind::Optional | TypeKind::Union | TypeKind::Alias, _) => parts,
            (TypeKind::Function | TypeKind::Variable, _) => ANYTHING,
            // `TypeKind` may grow, and a new kind must not pass for immutable.
            _ => ANYTHING,
        }
    }
}
