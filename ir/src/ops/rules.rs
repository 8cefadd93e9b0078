//! Type rules that schemas cannot express, for any dialect's ops to share.

use smallvec::smallvec;

use super::{Application, TypeList};
use crate::types::{Type, TypeKind, Types};

/// Checks that `args` may flow into `params`. The error reads like a
/// [`TypeRule`](super::TypeRule)'s.
pub fn check_arguments(types: &Types, args: &[Type], params: &[Type]) -> Result<(), String> {
    if types.are_subtypes(args, params) {
        return Ok(());
    }
    Err(format!("takes {}, but has {}", types.display_list(params), types.display_list(args)))
}

/// Checks that what an op gives may flow into what its node declares.
pub(crate) fn check_results(
    types: &Types,
    given: &[Type],
    declared: &[Type],
) -> Result<(), String> {
    if types.are_subtypes(given, declared) {
        return Ok(());
    }
    Err(format!(
        "gives {}, but is declared to give {}",
        types.display_list(given),
        types.display_list(declared)
    ))
}

/// The rule of an op that makes a tuple, or the record that the node states, of its operands.
pub fn tuple_of_operands(application: &Application<'_>) -> Result<TypeList, String> {
    let Application { types, operands, declared, .. } = *application;
    match declared.and_then(<[_]>::first).map(|&ty| types.plain(ty)) {
        Some(ty) if ty.kind() == TypeKind::Tuple => {
            check_arguments(types, operands, types.args(ty)).map(|()| smallvec![ty])
        }
        _ => Ok(smallvec![types.tuple(operands)]),
    }
}

/// The rule of an op that gives every element of a tuple.
pub fn tuple_unpacked(application: &Application<'_>) -> Result<TypeList, String> {
    let (types, [operand]) = (application.types, application.operands()?);
    match types.plain(operand) {
        tuple if tuple.kind() == TypeKind::Tuple => Ok(types.args(tuple).into()),
        // A dialect may know a tuple by a name alone.
        name if name.kind() == TypeKind::Named => application.declared_results(),
        _ => Err(format!("takes a tuple, but has {}", types.display(operand))),
    }
}

/// The rule of an op that makes a list of its operands.
pub fn list_of_operands(application: &Application<'_>) -> Result<TypeList, String> {
    let Application { types, operands, declared, .. } = *application;
    // Passes narrow the operands, so only a node that is still being built goes by them.
    let list = match declared.and_then(<[_]>::first) {
        Some(&stated) => {
            let mut lists = types.members(stated).filter(|member| member.kind() == TypeKind::List);
            lists.next().filter(|_| lists.next().is_none())
        }
        None => operands.iter().copied().reduce(|a, b| types.join(a, b)).map(|ty| types.list(ty)),
    };
    let list = list.ok_or("needs a list type stated")?;
    let element = types.args(list)[0];
    match operands.iter().find(|&&operand| !types.is_subtype(operand, element)) {
        Some(&wrong) => Err(format!(
            "takes elements of {}, but has {}",
            types.display(element),
            types.display(wrong)
        )),
        None => Ok(smallvec![list]),
    }
}

/// The rule of an op that gives the elements of a list, as many as the node states.
pub fn list_unpacked(application: &Application<'_>) -> Result<TypeList, String> {
    let (types, [operand]) = (application.types, application.operands()?);
    match types.plain(operand) {
        list if list.kind() == TypeKind::List => {
            Ok(smallvec![types.args(list)[0]; application.declared_results()?.len()])
        }
        _ => Err(format!("takes a list, but has {}", types.display(operand))),
    }
}
