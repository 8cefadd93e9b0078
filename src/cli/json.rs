//! Arguments and results as JSON.

use anyhow::{Context, Result, bail};
use inlayer_exec::Argument;
use inlayer_ir::eval::Data;
use inlayer_ir::{Type, TypeKind, Types};
use serde_json::Value;

use super::literal::Literal;

/// An argument that has been read, and owns what a slice would borrow.
pub(super) enum Parsed {
    Data(Data),
    Bools(Vec<bool>),
    Ints(Vec<i64>),
    I32s(Vec<i32>),
    Floats(Vec<f64>),
    F32s(Vec<f32>),
}

impl Parsed {
    /// Reads `text` as a value of the plain type `ty`.
    pub(super) fn new(text: &str, ty: Type, types: &Types) -> Result<Self> {
        let literal = Literal::parse(text)?;
        let mismatch = || format!("it is no {}", types.display(ty));
        if !matches!(ty.kind(), TypeKind::Slice | TypeKind::SliceMut) {
            return read(&literal, ty, types).map(Self::Data).with_context(mismatch);
        }
        let parsed = match types.args(ty)[0] {
            Type::BOOL => slice(&literal, Literal::as_bool).map(Self::Bools),
            Type::INT => slice(&literal, Literal::as_number).map(Self::Ints),
            Type::I32 => slice(&literal, Literal::as_number).map(Self::I32s),
            Type::FLOAT => slice(&literal, Literal::as_number).map(Self::Floats),
            Type::F32 => slice(&literal, Literal::as_number).map(Self::F32s),
            _ => bail!("a slice can only hold scalars"),
        };
        parsed.with_context(mismatch)
    }

    pub(super) fn as_argument(&mut self) -> Argument<'_> {
        match self {
            Self::Data(data) => (&*data).into(),
            Self::Bools(elements) => elements.as_mut_slice().into(),
            Self::Ints(elements) => elements.as_mut_slice().into(),
            Self::I32s(elements) => elements.as_mut_slice().into(),
            Self::Floats(elements) => elements.as_mut_slice().into(),
            Self::F32s(elements) => elements.as_mut_slice().into(),
        }
    }
}

fn slice<'a, T>(literal: &Literal<'a>, read: fn(&Literal<'a>) -> Option<T>) -> Option<Vec<T>> {
    let Literal::Array(elements) = literal else { return None };
    elements.iter().map(read).collect()
}

/// A number without a point is an int where the type allows one. [`Literal`] bounds the depth.
fn read(literal: &Literal<'_>, ty: Type, types: &Types) -> Option<Data> {
    let has = |member| types.is_subtype(member, ty);
    match literal {
        Literal::Null => has(Type::NONE).then_some(Data::None),
        Literal::Bool(flag) => has(Type::BOOL).then_some(Data::Bool(*flag)),
        Literal::String(text) => has(Type::STR).then(|| text.as_str().into()),
        Literal::Number(_) => {
            let int = literal.as_number().filter(|_| has(Type::INT));
            let narrow_int = literal.as_number().filter(|_| has(Type::I32));
            let float = literal.as_number().filter(|_| has(Type::FLOAT) || has(Type::F32));
            int.map(Data::Int).or(narrow_int.map(Data::I32)).or(float.map(Data::Float))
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
    let float = |number: f64, finite: String| match number {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ => finite,
    };
    match data {
        Data::None => "null".into(),
        Data::Float(number) => float(*number, data.to_string()),
        Data::F32(number) => float((*number).into(), data.to_string()),
        Data::Bool(_) | Data::Int(_) | Data::I32(_) => data.to_string(),
        Data::List(elements) | Data::Tuple(elements) => {
            format!("[{}]", elements.iter().map(write).collect::<Vec<_>>().join(", "))
        }
        Data::Str(text) => Value::from(&**text).to_string(),
        _ => Value::from(data.to_string()).to_string(),
    }
}
