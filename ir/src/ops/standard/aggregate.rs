//! Tuples, records, optionals, closures, and raising.

use smallvec::smallvec;

use crate::eval::{Builtin, Datum, Evaluation, Fault, field_index};
use crate::ops::*;
use crate::types::{Type, TypeKind};

pub(super) fn register(registry: &mut Registry) -> Result<(), DefineError> {
    let (shares, raises) = (Effects::SHARES, Effects::SHARES.with(Traits::RAISES));
    let ruled: [(&str, TypeRule, Effects, Builtin); 6] = [
        ("tuple::new", tuple_of_operands, shares, Builtin::TupleNew),
        ("tuple::get", element, shares, Builtin::TupleGet),
        ("tuple::unpack", tuple_unpacked, shares, Builtin::TupleUnpack),
        ("function::bind", closure, shares, Builtin::Closure),
        ("option::unwrap", unwrapped, raises, Builtin::Cast),
        (
            "value::cast",
            |node| node.operands::<1>().and_then(|_| node.declared_result()),
            raises,
            Builtin::Cast,
        ),
    ];
    for (name, rule, effects, builtin) in ruled {
        registry.define(OpDef::new(name, rule).with_effects(effects).evaluated_by(builtin))?;
    }
    registry.define_op(
        "value::select(bool condition, t then, t otherwise) -> t",
        shares,
        Builtin::Select,
    )?;
    registry.define_op(
        "option::is_none(Any value) -> bool",
        Effects::PURE,
        Builtin::Is { negated: false },
    )?;
    registry.define_op(
        "option::is_some(Any value) -> bool",
        Effects::PURE,
        Builtin::Is { negated: true },
    )?;

    let raise = Evaluation::native(|call| Err::<Datum, _>(Fault::raised(call.text(0)?)));
    registry.define_op(
        "error::raise(str message) -> ()",
        Effects::PURE.with(Traits::RAISES | Traits::NEVER_RETURNS),
        raise,
    )?;
    Ok(())
}

fn element(node: &Application<'_>) -> Result<TypeList, String> {
    let (types, [operand]) = (node.types, node.operands()?);
    let (tuple, index) = (types.plain(operand), field_index(node.attrs).ok_or("needs an `index`")?);
    match usize::try_from(index).ok().and_then(|index| types.args(tuple).get(index)) {
        Some(&ty) if tuple.kind() == TypeKind::Tuple => Ok(smallvec![ty]),
        _ => Err(format!(
            "takes a tuple with an element {index}, but has {}",
            types.display(operand)
        )),
    }
}

/// Unwrapping is a cast, so it finds a `None` only if the result cannot be one.
fn unwrapped(node: &Application<'_>) -> Result<TypeList, String> {
    let (types, [operand]) = (node.types, node.operands()?);
    let some: TypeList = types.members(operand).filter(|&member| member != Type::NONE).collect();
    let result = match node.declared {
        None if !some.is_empty() => types.union(&some),
        _ => node.declared_result()?[0],
    };
    if types.is_subtype(Type::NONE, result) {
        return Err(format!("cannot give {}, which may be None", types.display(result)));
    }
    check_arguments(types, &[operand], &[types.optional(result)])?;
    Ok(smallvec![result])
}

fn closure(node: &Application<'_>) -> Result<TypeList, String> {
    let types = node.types;
    let (&function, captured) = node.operands.split_first().ok_or("needs a function")?;
    let untyped =
        || format!("takes a function with a signature first, but has {}", types.display(function));
    let (params, results) = types.signature(function).ok_or_else(untyped)?;
    let (bound, free) = params.split_at(captured.len().min(params.len()));
    check_arguments(types, captured, bound)?;
    Ok(smallvec![types.function(free, results)])
}
