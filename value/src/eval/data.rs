//! Values that the host owns, for signatures that it learns only at run time.

use std::fmt;
use std::sync::Arc;

use super::{
    Bits, Datum, Fault, FromDatum, Heap, Host, HostType, HostValue, Kind, ObjectKind, Outcome,
    Primitive, Scalar, Typed,
};
use crate::attr::Attr;
use crate::types::{Type, TypeKind, Types};

macro_rules! define_data {
    ($($variant:ident $constant:ident $rust:ident $name:literal $kind:ident $to:tt;)*) => {
        /// An owned copy of a value of any type. Floats are compared by their bits, all NaNs being
        /// equal.
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        #[allow(missing_docs, reason = "each is a value of the type of its name")]
        pub enum Data {
            None,
            $($variant($rust),)*
            Str(String),
            List(Vec<Data>),
            Tuple(Vec<Data>),
            Host(Type, HostValue),
        }

        impl Data {
            /// The `scalar` with these bits.
            pub fn from_bits(bits: Bits, scalar: Scalar) -> Self {
                match scalar {
                    $(Scalar::$variant => Self::$variant(Primitive::with_bits(bits)),)*
                }
            }

            /// Its bits and type, if it is a scalar.
            #[inline]
            pub fn to_bits(&self) -> Option<(Bits, Scalar)> {
                match self {
                    $(Self::$variant(value) => Some((value.into_bits(), Scalar::$variant)),)*
                    Self::None | Self::Str(_) | Self::List(_) | Self::Tuple(_) | Self::Host(..) => None,
                }
            }
        }

        /// As a literal, such as `(1, [2.0], "x")`. A precision cuts it short.
        impl fmt::Display for Data {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&match self {
                    Self::None => "None".into(),
                    $(Self::$variant(value) => format!("{value:?}"),)*
                    Self::Str(text) => format!("{text:?}"),
                    Self::List(elements) => format!("[{}]", joined(elements)),
                    Self::Tuple(elements) => format!("({})", joined(elements)),
                    Self::Host(..) => "<host value>".into(),
                })
            }
        }

        $(
            impl From<$rust> for Data {
                fn from(value: $rust) -> Self {
                    Self::$variant(value)
                }
            }
        )*
    };
}

crate::with_scalars!(define_data);

fn joined(elements: &[Data]) -> String {
    elements.iter().map(Data::to_string).collect::<Vec<_>>().join(", ")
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
            Attr::Bool(_) | Attr::Int(_) | Attr::Wide(_) | Attr::Float(_) => {
                let (bits, scalar) = attr.default_scalar()?;
                Self::from_bits(bits, scalar)
            }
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
            Self::Str(text) => text.as_str().into(),
            Self::List(elements) => Attr::List(all(elements)?),
            Self::Tuple(elements) => Attr::Tuple(all(elements)?),
            Self::Host(..) => return None,
            scalar => scalar.to_bits().map(|(bits, scalar)| Attr::from_bits(bits, scalar))?,
        })
    }

    /// Puts it on the heap as a value of `ty`. An `Int` also serves for any type of integer
    /// that holds it, and a `Float` for `f32`.
    pub fn to_datum(&self, ty: Type, heap: &mut dyn Heap) -> Outcome<Datum> {
        let wrong = |heap: &dyn Heap| {
            Fault::raised(format_args!("{self:.60} is no {}", heap.types().display(ty)))
        };
        self.put(ty, heap, Self::MAX_DEPTH)?.ok_or_else(|| wrong(heap))
    }

    /// What a scalar is as a value of `ty`. One that a constant of no stated type would give is
    /// taken as that constant.
    fn scalar_in(&self, ty: Type, types: &Types) -> Option<Datum> {
        let (bits, scalar) = self.to_bits()?;
        if types.is_subtype(scalar.ty(), ty) {
            return Some(Datum::from_bits(bits, scalar));
        }
        let constant = Attr::from_bits(bits, scalar);
        if constant.default_scalar()?.1 != scalar {
            return None;
        }
        constant.nearest_in(ty, types).map(|(bits, scalar)| Datum::from_bits(bits, scalar))
    }

    /// `None` if it does not fit.
    fn put(&self, ty: Type, heap: &mut dyn Heap, depth: usize) -> Outcome<Option<Datum>> {
        let depth = depth.checked_sub(1).ok_or_else(too_deep)?;
        let types = heap.types();
        let has = |member| types.is_subtype(member, ty);
        Ok(Some(match self {
            Self::None if has(Type::NONE) => Datum::None,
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
            _ => return Ok(self.scalar_in(ty, types)),
        }))
    }

    fn take(datum: Datum, heap: &mut dyn Heap, depth: usize) -> Outcome<Self> {
        let Datum::Object(object) = datum else {
            return Ok(datum
                .to_bits()
                .map_or(Self::None, |(bits, scalar)| Self::from_bits(bits, scalar)));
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
        if let (Some((a, scalar)), Some((b, other_scalar))) = (self.to_bits(), other.to_bits()) {
            let is_nan = |bits| scalar.kind() == Kind::Float && scalar.float(bits).is_nan();
            return scalar == other_scalar && (a == b || (is_nan(a) && is_nan(b)));
        }
        match (self, other) {
            (Self::None, Self::None) => true,
            (Self::Str(a), Self::Str(b)) => a == b,
            (Self::List(a), Self::List(b)) | (Self::Tuple(a), Self::Tuple(b)) => a == b,
            (Self::Host(_, a), Self::Host(_, b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }
}

impl From<&str> for Data {
    fn from(text: &str) -> Self {
        Self::Str(text.into())
    }
}

impl From<String> for Data {
    fn from(text: String) -> Self {
        Self::Str(text)
    }
}

impl<T: Into<Data>> From<Vec<T>> for Data {
    fn from(elements: Vec<T>) -> Self {
        Self::List(elements.into_iter().map(Into::into).collect())
    }
}
