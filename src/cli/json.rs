//! Arguments and results as JSON.

use anyhow::{Result, bail};
use inlayer_exec::Argument;
use inlayer_ir::eval::Data;
use inlayer_ir::{Type, TypeKind, Types};
use serde_json::Value;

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
        // Python's JSON has these three.
        if let "NaN" | "Infinity" | "-Infinity" = text.trim()
            && (types.is_subtype(Type::FLOAT, ty) || types.is_subtype(Type::F32, ty))
        {
            return Ok(Self::Data(Data::Float(text.trim().parse()?)));
        }
        let json: Value = serde_json::from_str(text)?;
        if !matches!(ty.kind(), TypeKind::Slice | TypeKind::SliceMut) {
            let Some(data) = read(&json, ty, types) else {
                bail!("it is no {}", types.display(ty))
            };
            return Ok(Self::Data(data));
        }
        Ok(match types.args(ty)[0] {
            Type::BOOL => Self::Bools(serde_json::from_value(json)?),
            Type::INT => Self::Ints(serde_json::from_value(json)?),
            Type::I32 => Self::I32s(serde_json::from_value(json)?),
            Type::FLOAT => Self::Floats(serde_json::from_value(json)?),
            Type::F32 => Self::F32s(serde_json::from_value(json)?),
            _ => bail!("a slice can only hold scalars"),
        })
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

/// A number without a point is an int where the type allows one. The JSON reader bounds the depth.
fn read(json: &Value, ty: Type, types: &Types) -> Option<Data> {
    let has = |member| types.is_subtype(member, ty);
    match json {
        Value::Null => has(Type::NONE).then_some(Data::None),
        Value::Bool(flag) => has(Type::BOOL).then_some(Data::Bool(*flag)),
        Value::String(text) => has(Type::STR).then(|| text.as_str().into()),
        Value::Number(number) => {
            match (number.as_i64(), number.as_i64().and_then(|int| i32::try_from(int).ok())) {
                (Some(int), _) if has(Type::INT) => Some(Data::Int(int)),
                (_, Some(int)) if has(Type::I32) => Some(Data::I32(int)),
                _ => {
                    number.as_f64().filter(|_| has(Type::FLOAT) || has(Type::F32)).map(Data::Float)
                }
            }
        }
        Value::Array(elements) => {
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
        Value::Object(_) => None,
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
