//! The types that have no parts: `Any`, `NoneType`, the scalars in the order of their table, `str`
//! and `Function`, numbered in that order.

use super::Type;
use crate::scalar::Scalar;

const FIRST_SCALAR: u32 = 2;
const AFTER_SCALARS: u32 = FIRST_SCALAR + Scalar::ALL.len() as u32;

macro_rules! singletons {
    ($($variant:ident $constant:ident $rust:ident $name:literal $kind:ident $to:tt;)*) => {
        impl Type {
            $(
                #[doc = concat!("`", $name, "`, which is Rust's `", stringify!($rust), "`.")]
                pub const $constant: Self = Scalar::$variant.ty();
            )*
        }

        const NAMES: &[&str] = &["Any", "NoneType", $($name,)* "str", "Function"];
    };
}

crate::with_scalars!(singletons);

impl Type {
    /// The supertype of all types.
    pub const ANY: Self = Self(0);
    /// `NoneType`, whose one value is `None`.
    pub const NONE: Self = Self(1);
    /// `str`: immutable UTF-8.
    pub const STR: Self = Self(AFTER_SCALARS);
    /// `Function`: a function whose signature is not stated.
    pub const FUNCTION: Self = Self(AFTER_SCALARS + 1);

    /// Whether this is `bool` or a type of number.
    #[inline]
    pub fn is_scalar(self) -> bool {
        (FIRST_SCALAR..AFTER_SCALARS).contains(&self.0)
    }

    #[inline]
    #[doc(hidden)]
    pub fn singleton_name(self) -> Option<&'static str> {
        NAMES.get(self.0 as usize).copied()
    }

    #[inline]
    #[doc(hidden)]
    pub fn singleton_named(name: &str) -> Option<Self> {
        NAMES.iter().position(|known| *known == name).map(|index| Self(index as u32))
    }
}

impl Scalar {
    /// The scalar that `ty` is.
    #[inline]
    pub fn of(ty: Type) -> Option<Self> {
        Self::ALL.get(ty.0.wrapping_sub(FIRST_SCALAR) as usize).copied()
    }

    /// Its type.
    #[inline]
    pub const fn ty(self) -> Type {
        Type(FIRST_SCALAR + self as u32)
    }
}
