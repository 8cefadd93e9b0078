//! The `prim::` kinds whose types no schema gives.

use inlayer_ir::ops::{self, Application, DefineError, TypeList, TypeRule};
use inlayer_ir::{Attr, Effects, OpDef, Operands, Registry, Traits, Type, find_attr};

pub(crate) fn register(registry: &mut Registry) -> Result<(), DefineError> {
    let (first, second) = (Operands::at(0), Operands::at(1));
    let shares = Effects::PURE.aliasing(Operands::ALL);
    let makes = shares.with(Traits::FRESH);
    let ops: [(&str, TypeRule, Effects); 11] = [
        ("prim::TupleConstruct", ops::tuple_of_operands, shares),
        ("prim::TupleUnpack", ops::tuple_unpacked, shares),
        ("prim::TupleIndex", stated::<2, 1>, shares.with(Traits::GUARDED)),
        ("prim::unchecked_cast", stated::<1, 1>, shares.with(Traits::GUARDED)),
        ("prim::ListConstruct", ops::list_of_operands, makes),
        ("prim::ListUnpack", ops::list_unpacked, shares.reading(first).with(Traits::RAISES)),
        ("prim::DictConstruct", |node| node.declared_results(), makes),
        ("prim::CreateObject", stated::<0, 1>, makes),
        (
            "prim::GetAttr",
            |node| name(node).and_then(|_| stated::<1, 1>(node)),
            shares.reading(first).with(Traits::GUARDED),
        ),
        (
            "prim::SetAttr",
            |node| name(node).and_then(|_| stated::<2, 0>(node)),
            Effects::PURE.writing(first).storing(second),
        ),
        (
            "prim::isinstance",
            |node| node.operands::<1>().map(|_| [Type::BOOL][..].into()),
            Effects::PURE,
        ),
    ];
    for (name, rule, effects) in ops {
        registry.define(OpDef::new(name, rule).with_effects(effects))?;
    }
    registry.define(OpDef::new("prim::CallMethod", method_call).calling(method))?;
    Ok(())
}

/// The rule of an op whose results have whatever types the node states.
fn stated<const OPERANDS: usize, const RESULTS: usize>(
    node: &Application<'_>,
) -> Result<TypeList, String> {
    node.operands::<OPERANDS>()?;
    let results = node.declared_results()?;
    if results.len() == RESULTS {
        Ok(results)
    } else {
        Err(format!("gives {RESULTS} results, not {}", results.len()))
    }
}

fn name<'a>(node: &Application<'a>) -> Result<&'a str, String> {
    find_attr(node.attrs, "name").and_then(Attr::as_str).ok_or_else(|| "needs a `name`".into())
}

fn method_call(node: &Application<'_>) -> Result<TypeList, String> {
    name(node)?;
    node.operands.first().ok_or("needs an object")?;
    node.declared_results()
}

/// A method's graph is named after the object's class.
fn method(node: &Application<'_>) -> Option<String> {
    Some([node.types.name(*node.operands.first()?)?, ".", name(node).ok()?].concat())
}
