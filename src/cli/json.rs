//! Arguments and results as JSON.

use anyhow::{Context, Result};
use inlayer_exec::Argument;
use inlayer_ir::eval::{Bits, Data, Datum, Elements, Primitive, Scalar};
use inlayer_ir::{Attr, Type, TypeKind, Types};
use serde_json::Value;

use super::literal::Literal;

/// An argument that has been read, and owns what a slice would borrow.
pub(super) enum Parsed {
    Data(Data),
    Slice(Elements),
}

impl Parsed {
    /// Reads `text` as a value of the plain type `ty`.
    pub(super) fn new(text: &str, ty: Type, types: &Types) -> Result<Self> {
        let literal = Literal::parse(text)?;
        let mismatch = || format!("it is no {}", types.display(ty));
        if !matches!(ty.kind(), TypeKind::Slice | TypeKind::SliceMut) {
            return read(&literal, ty, types).map(Self::Data).with_context(mismatch);
        }
        let element = Scalar::of(types.args(ty)[0]).context("a slice can only hold scalars")?;
        read_slice(&literal, element, types).map(Self::Slice).with_context(mismatch)
    }

    pub(super) fn as_argument(&mut self) -> Argument<'_> {
        match self {
            Self::Data(data) => (&*data).into(),
            Self::Slice(elements) => elements.into(),
        }
    }
}

fn read_slice(literal: &Literal<'_>, element: Scalar, types: &Types) -> Option<Elements> {
    let Literal::Array(literals) = literal else { return None };
    let mut elements = Elements::with_capacity(element, literals.len())?;
    for literal in literals {
        let (bits, scalar) = read_scalar(literal, element.ty(), types)?;
        elements.push(Datum::from_bits(bits, scalar))?;
    }
    Some(elements)
}

/// A number without a point is an integer where the type has one that holds it.
fn read_scalar(literal: &Literal<'_>, ty: Type, types: &Types) -> Option<(Bits, Scalar)> {
    let exact =
        literal.as_bool().map(Attr::Bool).or_else(|| literal.as_number().map(Attr::integer));
    exact.and_then(|attr| attr.scalar_in(ty, types)).or_else(|| {
        match Attr::Float(literal.as_number()?).nearest_in(ty, types)? {
            // From the text, so that it is rounded only once.
            (_, Scalar::F32) => Some((literal.as_number::<f32>()?.into_bits(), Scalar::F32)),
            float => Some(float),
        }
    })
}

/// [`Literal`] bounds the depth.
fn read(literal: &Literal<'_>, ty: Type, types: &Types) -> Option<Data> {
    let has = |member| types.is_subtype(member, ty);
    match literal {
        Literal::Null => has(Type::NONE).then_some(Data::None),
        Literal::String(text) => has(Type::STR).then(|| text.as_str().into()),
        Literal::Bool(_) | Literal::Number(_) => {
            read_scalar(literal, ty, types).map(|(bits, scalar)| Data::from_bits(bits, scalar))
        }
        Literal::Array(elements) => {
            let list = |ty| {
                elements
                    .iter()
                    .map(|element| read(element, ty, types))
                    .collect::<Option<_>>()
                    .map(Data::List)
            };
            let mut members: Vec<Type> = types.members(ty).collect();
            // Members come in the order of their ids, which must not decide a result.
            if members.len() > 1 {
                members.sort_by_cached_key(|&member| {
                    (member.kind() != TypeKind::List, types.display(member).to_string())
                });
            }
            members.into_iter().find_map(|member| match (member.kind(), types.args(member)) {
                _ if member == Type::ANY => list(member),
                (TypeKind::List, &[element]) => list(element),
                (TypeKind::Tuple, fields) if fields.len() == elements.len() => elements
                    .iter()
                    .zip(fields)
                    .map(|(element, &ty)| read(element, ty, types))
                    .collect::<Option<_>>()
                    .map(Data::Tuple),
                _ => None,
            })
        }
    }
}

/// One line. Floats that JSON lacks are spelt as Python spells them.
pub(super) fn write(data: &Data) -> String {
    if let Some((bits, scalar)) = data.to_bits() {
        return match scalar.is_float().then(|| scalar.float(bits)) {
            Some(f64::INFINITY) => "Infinity".into(),
            Some(f64::NEG_INFINITY) => "-Infinity".into(),
            _ => data.to_string(),
        };
    }
    match data {
        Data::None => "null".into(),
        Data::List(elements) | Data::Tuple(elements) => {
            format!("[{}]", elements.iter().map(write).collect::<Vec<_>>().join(", "))
        }
        Data::Str(text) => Value::from(&**text).to_string(),
        _ => Value::from(data.to_string()).to_string(),
    }
}
