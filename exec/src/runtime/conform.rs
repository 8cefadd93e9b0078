//! Whether a value has a type.

use inlayer_value::scalar::Scalar;
use inlayer_value::{Type, TypeKind, Types};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::object::{Element, Kind, Ref};
use crate::abi::{Pair, Storage};

/// # Safety
/// `pair` is live.
#[inline]
pub(super) unsafe fn conforms(types: &Types, pair: Pair, ty: Type) -> bool {
    // SAFETY: by the caller's promise.
    match unsafe { shallow_type(pair) } {
        Ok(actual) => types.is_strict_subtype(actual, ty),
        Err(tuple) => tuple_conforms(types, tuple, types.plain(ty)),
    }
}

/// The type of a live value, or else the tuple whose elements decide that.
#[inline]
unsafe fn shallow_type(pair: Pair) -> Result<Type, Ref> {
    // SAFETY: by the caller's promise.
    match unsafe { Ref::from_head(pair.head) } {
        Some(object) if object.header().kind == Kind::Tuple => Err(object),
        Some(object) => Ok(object.header().ty),
        None => Ok(pair.scalar().map_or(Type::NONE, Scalar::ty)),
    }
}

/// Tuples nest to any depth and share their parts, so this keeps a stack and remembers its answers.
fn tuple_conforms(types: &Types, tuple: Ref, ty: Type) -> bool {
    let mut known = FxHashMap::<(u64, Type), bool>::default();
    let mut pending = SmallVec::<[_; 4]>::from_elem((tuple, ty), 1);
    while let Some(&(tuple, ty)) = pending.last() {
        let waiting = pending.len();
        let mut conforms_to = |member: Type| {
            let fields = types.args(member);
            let mut field_conforms = |index: usize| {
                let Some(Element::Pair(field)) = tuple.element(index) else { return false };
                // SAFETY: the elements of a live tuple are live.
                match unsafe { shallow_type(field) } {
                    Ok(actual) => types.is_strict_subtype(actual, fields[index]),
                    Err(inner) => *known.get(&(inner.word(), fields[index])).unwrap_or_else(|| {
                        pending.push((inner, fields[index]));
                        &true
                    }),
                }
            };
            match member.kind() {
                TypeKind::Tuple => {
                    fields.len() == tuple.header().len && (0..fields.len()).all(&mut field_conforms)
                }
                // A dialect may know a tuple by a name alone. Its fields are checked when they are
                // read.
                TypeKind::Named => types.is_subtype(member, types.tuple(&[])),
                _ => false,
            }
        };
        let is_uninitialized = tuple == Ref::uninitialized() && Storage::of(ty) == Storage::Object;
        let answer = ty == Type::ANY || is_uninitialized || types.members(ty).any(&mut conforms_to);
        if pending.len() == waiting {
            pending.pop();
            if pending.is_empty() {
                return answer;
            }
            known.insert((tuple.word(), ty), answer);
        }
    }
    false
}
