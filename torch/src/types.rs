//! TorchScript's own types, and how loosely PyTorch prints them.

use inlayer_ir::{Contents, Registry, Type, TypeKind, Types};

/// The names in a schema that stand for plainer types.
const ALIASES: [(&str, Type); 9] = [
    ("SymInt", Type::INT),
    ("ScalarType", Type::INT),
    ("Layout", Type::INT),
    ("MemoryFormat", Type::INT),
    ("QScheme", Type::INT),
    ("DeviceIndex", Type::INT),
    ("SymFloat", Type::FLOAT),
    ("SymBool", Type::BOOL),
    ("Dimname", Type::STR),
];

pub(crate) fn register(registry: &mut Registry) {
    let complex = registry.define_type("complex", Contents::Immutable);
    let scalar = registry.types().union(&[Type::INT, Type::FLOAT, complex]);
    for (name, ty) in [("Scalar", scalar), ("number", scalar)].into_iter().chain(ALIASES) {
        registry.define_alias(name, ty);
    }
    registry.define_type("Tensor", Contents::Data);
    registry.define_type("Device", Contents::Immutable);
    for name in ["Dict", "Future", "Await", "RRef"] {
        registry.define_generic_type(name);
    }
    registry.add_annotation_rule(tensor_with_details);
    registry.add_subtype_rule(flows_into);
}

/// `Float(1, 3, strides=[3, 1])` is a `Tensor`. It is told by its details, since new element types
/// keep coming.
fn tensor_with_details(types: &Types, name: &str, details: &str) -> Option<Type> {
    let is_shape = details.is_empty()
        || details.starts_with(|c: char| c.is_ascii_digit() || c == '*')
        || details == "SS";
    (name.ends_with("Tensor") || is_shape || details.contains('='))
        .then(|| types.named("Tensor", &[]))
}

fn flows_into(types: &Types, narrow: Type, wide: Type) -> bool {
    let is_class = |ty| types.name(ty).is_some_and(|name| name.starts_with("__torch__"));
    let has_prefix = |ty, prefix| types.name(ty).is_some_and(|name| name.starts_with(prefix));
    match types.name(wide) {
        Some("AnyListType") => narrow.kind() == TypeKind::List,
        Some("AnyTupleType") => narrow.kind() == TypeKind::Tuple,
        Some("AnyEnumType") => has_prefix(narrow, "Enum<"),
        Some("AnyClassType") => is_class(narrow),
        // The print does not say which classes have an interface's methods.
        Some(_) if has_prefix(wide, "InterfaceType<") => {
            is_class(narrow) || has_prefix(narrow, "InterfaceType<")
        }
        // Inside another type, a named tuple may be printed as its class's name alone.
        Some(_) => is_class(wide) && types.fields(narrow).is_some(),
        None => is_class(narrow) && wide.kind() == TypeKind::Tuple,
    }
}
