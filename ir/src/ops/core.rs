//! The ops that the IR itself is built on. The verifier checks the blocks of those that have some.

use smallvec::smallvec;

use super::{Application, Effects, OpDef, Traits, TypeList, check_arguments};
use crate::attr::{Attr, NamedAttr, find_attr};
use crate::op_id::Op;
use crate::types::{Type, TypeKind, Types};

/// In the order of their ids.
pub(super) fn definitions() -> [(Op, OpDef); 8] {
    let pure = |name, rule| OpDef::new(name, rule).with_effects(Effects::PURE);
    [
        (
            Op::CONSTANT,
            OpDef::new("prim::Constant", constant).with_effects(Effects::PURE.with(Traits::FRESH)),
        ),
        (Op::FUNCTION, pure("prim::Constant", function)),
        (Op::CALL, OpDef::new("prim::CallFunction", call)),
        (
            Op::IF,
            pure("prim::If", |node| {
                check_arguments(node.types, node.operands, &[Type::BOOL])
                    .and_then(|()| node.declared_results())
            }),
        ),
        (Op::LOOP, pure("prim::Loop", looping)),
        (
            Op::SCOPE,
            pure("prim::Scope", |node| node.operands::<0>().and_then(|_| node.declared_results())),
        ),
        (
            Op::UNINITIALIZED,
            pure("prim::Uninitialized", |node| only_result(node).map(|ty| smallvec![ty])),
        ),
        (Op::BUFFER, pure("prim::Buffer", |node| only_result(node).map(|ty| smallvec![ty]))),
    ]
}

fn only_result(node: &Application<'_>) -> Result<Type, String> {
    node.operands::<0>()?;
    Ok(node.declared_result()?[0])
}

fn constant(node: &Application<'_>) -> Result<TypeList, String> {
    let ty = only_result(node)?;
    match find_attr(node.attrs, "value") {
        value if fits(node.types, value.unwrap_or(&Attr::None), ty) => Ok(smallvec![ty]),
        Some(_) => Err(format!("has a value that is no {}", node.types.display(ty))),
        None => Err(format!("needs a `value` of type {}", node.types.display(ty))),
    }
}

/// Whether `attr` can be a value of `ty`.
fn fits(types: &Types, attr: &Attr, ty: Type) -> bool {
    types.members(ty).any(|member| match (attr, member) {
        (Attr::Graph(_), _) => false,
        // What a dialect's own types look like in text is the dialect's business.
        _ if member == Type::ANY || member.kind() == TypeKind::Named => true,
        (Attr::None, Type::NONE) | (Attr::Str(_), Type::STR) => true,
        (Attr::Bool(_) | Attr::Int(_) | Attr::Wide(_) | Attr::Float(_), _) => {
            attr.scalar_in(member, types).is_some()
        }
        (Attr::List(elements), _) if member.kind() == TypeKind::List => {
            elements.iter().all(|element| fits(types, element, types.args(member)[0]))
        }
        (Attr::Tuple(elements), _) if member.kind() == TypeKind::Tuple => {
            let fields = types.args(member);
            elements.len() == fields.len()
                && elements.iter().zip(fields).all(|(element, &ty)| fits(types, element, ty))
        }
        // A string that is not UTF-8, or an aggregate with a dialect's values in it.
        (Attr::Opaque(text), Type::STR) => text.starts_with('"') && text.ends_with('"'),
        (Attr::Opaque(_), _) => member.kind() != TypeKind::Singleton,
        _ => false,
    })
}

fn function(node: &Application<'_>) -> Result<TypeList, String> {
    let ty = only_result(node)?;
    if !matches!(find_attr(node.attrs, "name"), Some(Attr::Graph(_))) {
        return Err("needs the `name` of a graph".into());
    } else if !node.types.is_subtype(ty, Type::FUNCTION) {
        return Err(format!("names a function, which is no {}", node.types.display(ty)));
    }
    Ok(smallvec![ty])
}

/// The attribute of a call whose arguments and results are checked only when it runs.
pub(crate) const DYNAMIC_ATTR: &str = "dynamic";

pub(crate) fn is_dynamic(attrs: &[NamedAttr]) -> bool {
    find_attr(attrs, DYNAMIC_ATTR).is_some()
}

fn call(node: &Application<'_>) -> Result<TypeList, String> {
    let types = node.types;
    let (&callee, args) = node.operands.split_first().ok_or("needs a function to call")?;
    match types.signature(callee).filter(|_| !is_dynamic(node.attrs)) {
        Some((params, results)) => check_arguments(types, args, params).map(|()| results.into()),
        None if types.is_subtype(callee, Type::FUNCTION) => node.declared_results(),
        None => Err(format!("takes a function first, but has {}", types.display(callee))),
    }
}

fn looping(node: &Application<'_>) -> Result<TypeList, String> {
    let results = node.declared_results()?;
    check_arguments(node.types, node.operands, &[&[Type::INT, Type::BOOL], &results[..]].concat())?;
    Ok(results)
}
