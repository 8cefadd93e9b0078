//! TorchScript's ops on tuples, objects and types, most of which have no schema.

use inlayer_ir::eval::{Builtin, Datum, Evaluation, Fault, Heap, ObjectKind, Outcome, list};
use inlayer_ir::ops::{self, Application, FoldByTypes, TypeList, TypeRule};
use inlayer_ir::{
    Attr, Effects, NamedAttr, OpDef, Operands, Registry, Traits, Type, TypeKind, Types, find_attr,
};

use crate::Defined;

pub(crate) fn register(registry: &mut Registry) -> Defined {
    let (shares, guarded) = (Effects::SHARES, Effects::SHARES.with(Traits::GUARDED));
    let runnable: [(&str, TypeRule, Effects, Builtin); 6] = [
        ("prim::TupleConstruct", ops::tuple_of_operands, shares, Builtin::TupleNew),
        (
            "prim::TupleUnpack",
            ops::tuple_unpacked,
            shares.with(Traits::RAISES),
            Builtin::TupleUnpack,
        ),
        ("prim::TupleIndex", tuple_index, shares.with(Traits::RAISES), Builtin::TupleGet),
        ("prim::unchecked_cast", stated::<1, 1>, guarded, Builtin::Cast),
        ("prim::ListConstruct", ops::list_of_operands, Effects::MAKES, Builtin::ListNew),
        ("prim::ListUnpack", ops::list_unpacked, Effects::GETS, Builtin::ListUnpack),
    ];
    for (name, rule, effects, builtin) in runnable {
        registry.define(OpDef::new(name, rule).with_effects(effects).evaluated_by(builtin))?;
    }
    let on_objects: [(&str, TypeRule, Effects); 4] = [
        ("prim::DictConstruct", |node| node.declared_result(), Effects::MAKES),
        ("prim::CreateObject", stated::<0, 1>, Effects::MAKES),
        (
            "prim::GetAttr",
            |node| name(node).and_then(|_| stated::<1, 1>(node)),
            guarded.reading(Operands::ALL).with(Traits::SHALLOW),
        ),
        (
            "prim::SetAttr",
            |node| name(node).and_then(|_| stated::<2, 0>(node)),
            Effects::WRITES.storing(Operands::at(1)),
        ),
    ];
    for (name, rule, effects) in on_objects {
        registry.define(OpDef::new(name, rule).with_effects(effects))?;
    }
    // Its overloads differ only in their result, and PyTorch names the first for every node.
    let enum_value = OpDef::new("prim::EnumValue", stated::<1, 1>);
    registry.define(enum_value.with_effects(Effects::PURE.with(Traits::GUARDED)))?;
    registry.define(OpDef::new("prim::CallMethod", method_call).calling(method))?;

    let tests_identity = Effects::PURE.with(Traits::TESTS_IDENTITY);
    registry.define_op(
        "aten::__is__(t1 self, t2 obj) -> bool",
        tests_identity,
        Builtin::Is { negated: false },
    )?;
    registry.define_op(
        "aten::__isnot__(t1 self, t2 obj) -> bool",
        tests_identity,
        Builtin::Is { negated: true },
    )?;
    registry.define_op(
        "aten::_unwrap_optional(t? optional) -> t",
        shares.with(Traits::RAISES),
        Builtin::Cast,
    )?;
    registry.define_op(
        "prim::unchecked_unwrap_optional(t? optional) -> t",
        guarded,
        Builtin::Cast,
    )?;
    registry.define_op(
        "prim::IfThenElse(bool cond, Any x, Any y) -> Any",
        shares.with(Traits::RAISES),
        Builtin::Select,
    )?;
    let is_instance = Evaluation::native(|call| {
        let wanted = instance_types(call.heap.types(), call.attrs)
            .ok_or_else(|| Fault::raised("the `types` cannot be read"))?;
        is_any_of(call.datum(0)?, &wanted, call.heap).map(Datum::Bool)
    });
    let rule: TypeRule = |node| node.operands::<1>().map(|_| [Type::BOOL][..].into());
    registry
        .define(
            OpDef::new("prim::isinstance", rule)
                .with_effects(Effects::PURE)
                .evaluated_by(is_instance)
                .with_extension(FoldByTypes(instance_by_type)),
        )
        .map(drop)
}

/// The types that a node of `prim::isinstance` tests for.
fn instance_types(types: &Types, attrs: &[NamedAttr]) -> Option<Vec<Type>> {
    let Attr::Opaque(text) = find_attr(attrs, "types")? else { return None };
    let listed = types.parse(&format!("({})", text.strip_prefix('[')?.strip_suffix(']')?))?;
    let spell_out = |&ty: &Type| match types.name(ty) {
        Some("list") => types.named("AnyListType", &[]),
        Some("tuple") => types.named("AnyTupleType", &[]),
        _ => ty,
    };
    (listed.kind() == TypeKind::Tuple && types.depth(listed) <= Attr::MAX_DEPTH)
        .then(|| types.args(listed).iter().map(spell_out).collect())
}

/// The outcome of `prim::isinstance`, where the operand's type settles it.
fn instance_by_type(node: &Application<'_>) -> Option<Attr> {
    let (types, operand) = (node.types, *node.operands.first()?);
    let wanted = instance_types(types, node.attrs)?;
    if types.members(operand).all(|member| {
        wanted.iter().any(|&ty| {
            types.is_strict_subtype(member, ty)
                || member.kind() == TypeKind::List && types.is_subtype(member, ty)
        })
    }) {
        return Some(Attr::Bool(true));
    }
    // No value of these types is of any narrower one.
    let is_exact = |ty: Type| {
        ty.is_scalar()
            || [Type::NONE, Type::STR].contains(&ty)
            || ty.kind() == TypeKind::List
            || types.name(ty) == Some("Tensor")
    };
    let never = types
        .members(operand)
        .all(|member| is_exact(member) && !wanted.iter().any(|&ty| types.is_subtype(member, ty)));
    never.then_some(Attr::Bool(false))
}

/// It follows the wanted types, whose size the text bounds, and not the value.
fn is_any_of(datum: Datum, wanted: &[Type], heap: &mut dyn Heap) -> Outcome<bool> {
    let members: Vec<Type> = wanted.iter().flat_map(|&ty| heap.types().members(ty)).collect();
    let (kind, actual) = match datum {
        Datum::Object(object) => heap.describe(object).map(|(kind, ty)| (Some(kind), ty))?,
        _ => (None, datum.to_bits().map_or(Type::NONE, |(_, scalar)| scalar.ty())),
    };
    if kind != Some(ObjectKind::Tuple) {
        return Ok(members.iter().any(|&ty| heap.types().is_subtype(actual, ty)));
    }
    let elements = list::elements(heap, datum.object()?)?;
    for member in members {
        let (types, fields) = (heap.types(), heap.types().args(member).to_vec());
        let mut fits = member == Type::ANY || types.name(member) == Some("AnyTupleType");
        if member.kind() == TypeKind::Tuple && fields.len() == elements.len() {
            fits = elements.iter().zip(fields).try_fold(true, |fits, (&element, field)| {
                Ok(fits && is_any_of(element, &[field], heap)?)
            })?;
        }
        if fits {
            return Ok(true);
        }
    }
    Ok(false)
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

fn tuple_index(node: &Application<'_>) -> Result<TypeList, String> {
    let [tuple, index] = node.operands()?;
    ops::check_arguments(node.types, &[tuple, index], &[tuple, Type::INT])?;
    node.declared_result()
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
