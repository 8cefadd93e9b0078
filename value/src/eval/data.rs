//! Values that the host owns, for signatures that it learns only at run time.

use std::fmt;
use std::sync::Arc;

use super::{Datum, Fault, FromDatum, Heap, Host, HostType, HostValue, ObjectKind, Outcome, Typed};
use crate::attr::Attr;
use crate::types::{Type, TypeKind, Types};

/// An owned copy of a value of any type. Floats are compared by their bits, all NaNs being equal.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is a value of the type of its name")]
pub enum Data {
    None,
    Bool(bool),
    Int(i64),
    I32(i32),
    Float(f64),
    F32(f32),
    Str(String),
    List(Vec<Data>),
    Tuple(Vec<Data>),
    Host(Type, HostValue),
}

impl Data {
    /// How deep a value may nest that is copied to or from the host. This also ends a cycle.
    pub const MAX_DEPTH: usize = 200;

    /// A value of the host's, for a program with these `types`.
    pub fn host<T: HostType>(value: Host<T>, types: &Types) -> Self {
        Self::Host(Host::<T>::ty(types), Arc::<T>::from(value))
    }

    /// The value of a constant, unless it is kept as written.
    pub fn from_attr(attr: &Attr) -> Option<Self> {
        let elements = || attr.elements().iter().map(Self::from_attr).collect::<Option<_>>();
        Some(match attr {
            Attr::None => Self::None,
            Attr::Bool(flag) => Self::Bool(*flag),
            Attr::Int(number) => Self::Int(*number),
            Attr::Float(number) => Self::Float(*number),
            Attr::Str(text) => Self::Str(text.to_string()),
            Attr::List(_) => Self::List(elements()?),
            Attr::Tuple(_) => Self::Tuple(elements()?),
            Attr::Graph(_) | Attr::Opaque(_) => return None,
        })
    }

    /// It as a constant, unless it holds a value of the host's.
    pub fn to_attr(&self) -> Option<Attr> {
        let all = |elements: &[Self]| elements.iter().map(Self::to_attr).collect::<Option<_>>();
        Some(match self {
            Self::None => Attr::None,
            Self::Bool(flag) => Attr::Bool(*flag),
            Self::Int(number) => Attr::Int(*number),
            Self::I32(number) => Attr::Int((*number).into()),
            Self::Float(number) => Attr::Float(*number),
            Self::F32(number) => Attr::Float((*number).into()),
            Self::Str(text) => text.as_str().into(),
            Self::List(elements) => Attr::List(all(elements)?),
            Self::Tuple(elements) => Attr::Tuple(all(elements)?),
            Self::Host(..) => return None,
        })
    }

    /// Puts it on the heap as a value of `ty`. An `Int` or `Float` also serves for the narrow type.
    pub fn to_datum(&self, ty: Type, heap: &mut dyn Heap) -> Outcome<Datum> {
        let wrong = |heap: &dyn Heap| {
            Fault::raised(format_args!("{self:.60} is no {}", heap.types().display(ty)))
        };
        self.put(ty, heap, Self::MAX_DEPTH)?.ok_or_else(|| wrong(heap))
    }

    /// `None` if it does not fit.
    fn put(&self, ty: Type, heap: &mut dyn Heap, depth: usize) -> Outcome<Option<Datum>> {
        let depth = depth.checked_sub(1).ok_or_else(too_deep)?;
        let types = heap.types();
        let has = |member| types.is_subtype(member, ty);
        Ok(Some(match self {
            Self::None if has(Type::NONE) => Datum::None,
            Self::Bool(flag) if has(Type::BOOL) => Datum::Bool(*flag),
            Self::Int(number) if has(Type::INT) => Datum::Int(*number),
            Self::Int(number) if has(Type::I32) && i32::try_from(*number).is_ok() => {
                Datum::I32(*number as i32)
            }
            Self::I32(number) if has(Type::I32) => Datum::I32(*number),
            Self::Float(number) if has(Type::FLOAT) => Datum::Float(*number),
            Self::Float(number) if has(Type::F32) => Datum::F32(*number as f32),
            Self::F32(number) if has(Type::F32) => Datum::F32(*number),
            Self::Str(text) if has(Type::STR) => Datum::Object(heap.new_str(text)?),
            Self::Host(named, value) if has(*named) => {
                Datum::Object(heap.new_host(*named, value.clone())?)
            }
            Self::List(elements) | Self::Tuple(elements) => {
                let kind = if let Self::List(_) = self { TypeKind::List } else { TypeKind::Tuple };
                for shape in shapes(types, ty, kind, elements.len()) {
                    if let Some(datum) = put_all(elements, shape, heap, depth)? {
                        return Ok(Some(datum));
                    }
                }
                return Ok(None);
            }
            _ => return Ok(None),
        }))
    }

    fn take(datum: Datum, heap: &mut dyn Heap, depth: usize) -> Outcome<Self> {
        let object = match datum {
            Datum::None => return Ok(Self::None),
            Datum::Bool(flag) => return Ok(Self::Bool(flag)),
            Datum::Int(number) => return Ok(Self::Int(number)),
            Datum::I32(number) => return Ok(Self::I32(number)),
            Datum::Float(number) => return Ok(Self::Float(number)),
            Datum::F32(number) => return Ok(Self::F32(number)),
            Datum::Object(object) => object,
        };
        // An object that is shared is copied each time, so a small heap can stand for a huge tree.
        let ((kind, ty), length) = (heap.describe(object)?, heap.length(object)?);
        let each = if kind == ObjectKind::Str { 1 } else { size_of::<Self>() };
        heap.charge(length.saturating_mul(each))?;
        let depth = depth.checked_sub(1).ok_or_else(too_deep)?;
        let mut elements = || {
            let mut elements = Vec::with_capacity(length);
            for index in 0..length {
                elements.push(Self::take(heap.get(object, index)?, heap, depth)?);
            }
            Outcome::Ok(elements)
        };
        Ok(match kind {
            ObjectKind::List | ObjectKind::Slice => Self::List(elements()?),
            ObjectKind::Tuple => Self::Tuple(elements()?),
            ObjectKind::Str => Self::Str(heap.text(object)?.into()),
            ObjectKind::Host => Self::Host(ty, heap.host(object)?),
            ObjectKind::Function => {
                return Err(Fault::raised("a function cannot leave the program"));
            }
        })
    }
}

fn too_deep() -> Fault {
    Fault::raised(format_args!(
        "the value holds itself, or nests more than {} deep",
        Data::MAX_DEPTH
    ))
}

/// The list or tuple types that a value of `ty` might have.
fn shapes(types: &Types, ty: Type, kind: TypeKind, length: usize) -> Vec<Type> {
    match (types.plain(ty), kind) {
        (Type::ANY, TypeKind::List) => vec![types.list(Type::ANY)],
        (Type::ANY, _) => vec![types.tuple(&vec![Type::ANY; length])],
        _ => {
            let fits = |member: &Type| {
                member.kind() == kind
                    && (kind == TypeKind::List || types.args(*member).len() == length)
            };
            let mut shapes: Vec<Type> = types.members(ty).filter(fits).collect();
            // Members come in the order of their ids, which must not decide a result.
            if shapes.len() > 1 {
                shapes.sort_by_cached_key(|&shape| types.display(shape).to_string());
            }
            shapes
        }
    }
}

fn put_all(
    elements: &[Data],
    shape: Type,
    heap: &mut dyn Heap,
    depth: usize,
) -> Outcome<Option<Datum>> {
    let list = if shape.kind() == TypeKind::List {
        Some(heap.new_list(shape, elements.len())?)
    } else {
        None
    };
    let mut fields = Vec::new();
    for (index, element) in elements.iter().enumerate() {
        let ty = heap.types().args(shape)[if list.is_some() { 0 } else { index }];
        match (element.put(ty, heap, depth)?, list) {
            (None, _) => return Ok(None),
            (Some(datum), Some(list)) => heap.insert(list, index, datum)?,
            (Some(datum), None) => fields.push(datum),
        }
    }
    Ok(Some(Datum::Object(list.map_or_else(|| heap.new_tuple(&fields), Ok)?)))
}

impl Typed for Data {
    fn ty(_: &Types) -> Type {
        Type::ANY
    }
}

impl FromDatum for Data {
    fn from_datum(datum: Datum, heap: &mut dyn Heap) -> Outcome<Self> {
        Self::take(datum, heap, Self::MAX_DEPTH)
    }
}

impl PartialEq for Data {
    fn eq(&self, other: &Self) -> bool {
        let same = |a: f64, b: f64| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan());
        match (self, other) {
            (Self::None, Self::None) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::I32(a), Self::I32(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => same(*a, *b),
            (Self::F32(a), Self::F32(b)) => same((*a).into(), (*b).into()),
            (Self::Str(a), Self::Str(b)) => a == b,
            (Self::List(a), Self::List(b)) | (Self::Tuple(a), Self::Tuple(b)) => a == b,
            (Self::Host(_, a), Self::Host(_, b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }
}

/// As a literal, such as `(1, [2.0], "x")`. A precision cuts it short.
impl fmt::Display for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let joined =
            |elements: &[Self]| elements.iter().map(Self::to_string).collect::<Vec<_>>().join(", ");
        f.pad(&match self {
            Self::None => "None".into(),
            Self::Bool(flag) => flag.to_string(),
            Self::Int(number) => number.to_string(),
            Self::I32(number) => number.to_string(),
            Self::Float(number) => format!("{number:?}"),
            Self::F32(number) => format!("{number:?}"),
            Self::Str(text) => format!("{text:?}"),
            Self::List(elements) => format!("[{}]", joined(elements)),
            Self::Tuple(elements) => format!("({})", joined(elements)),
            Self::Host(..) => "<host value>".into(),
        })
    }
}

macro_rules! from {
    ($($rust:ty => $variant:ident),*) => {$(
        impl From<$rust> for Data {
            fn from(value: $rust) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

from!(bool => Bool, i64 => Int, i32 => I32, f64 => Float, f32 => F32, &str => Str, String => Str);

impl<T: Into<Data>> From<Vec<T>> for Data {
    fn from(elements: Vec<T>) -> Self {
        Self::List(elements.into_iter().map(Into::into).collect())
    }
}
