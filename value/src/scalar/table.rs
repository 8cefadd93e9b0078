//! The table of scalar types. Everything that exists once for each of them is made from it.

/// Hands `$callback` one row for each scalar: its variant, its constant in `Type`, its Rust type,
/// its name in the IR, its kind, and the operator that converts to it.
///
/// Where a number could be of several of a union's types, it is of the first here that holds it.
#[doc(hidden)]
#[macro_export]
macro_rules! with_scalars {
    ($callback:ident) => {
        $callback! {
            Bool  BOOL  bool "bool"  Bool     [];
            Int   INT   i64  "int"   Signed   [ToInt];
            I32   I32   i32  "i32"   Signed   [ToI32];
            I16   I16   i16  "i16"   Signed   [ToI16];
            I8    I8    i8   "i8"    Signed   [ToI8];
            U64   U64   u64  "u64"   Unsigned [ToU64];
            U32   U32   u32  "u32"   Unsigned [ToU32];
            U16   U16   u16  "u16"   Unsigned [ToU16];
            U8    U8    u8   "u8"    Unsigned [ToU8];
            I128  I128  i128 "i128"  Signed   [ToI128];
            Float FLOAT f64  "float" Float    [ToFloat];
            F32   F32   f32  "f32"   Float    [ToF32];
        }
    };
}

/// A scalar's own bits, padded with zeros.
pub type Bits = u128;

/// How the bits of a scalar are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// 0 or 1.
    Bool,
    /// Two's complement.
    Signed,
    /// A natural number.
    Unsigned,
    /// IEEE 754.
    Float,
}

/// The Rust type of a scalar.
pub trait Primitive: sealed::Sealed + Copy + Default + PartialOrd + Send + Sync + 'static {
    /// Which scalar it is.
    const SCALAR: Scalar;

    /// Its bits.
    fn into_bits(self) -> Bits;

    /// The value that has the low ones of these bits.
    fn with_bits(bits: Bits) -> Self;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! bit_conversions {
    (Bool) => {
        bit_conversions!(|value| value.into(), |bits| bits as u8 != 0);
    };
    (Signed) => {
        bit_conversions!(|value| value.cast_unsigned() as Bits, |bits| bits as Self);
    };
    (Unsigned) => {
        bit_conversions!(|value| value.into(), |bits| bits as Self);
    };
    (Float) => {
        bit_conversions!(|value| value.to_bits().into(), |bits| Self::from_bits(bits as _));
    };
    (|$value:ident| $into:expr, |$bits:ident| $with:expr) => {
        #[inline(always)]
        fn into_bits(self) -> Bits {
            let $value = self;
            $into
        }

        #[inline(always)]
        fn with_bits($bits: Bits) -> Self {
            $with
        }
    };
}

macro_rules! define_scalars {
    ($($variant:ident $constant:ident $rust:ident $name:literal $kind:ident $to:tt;)*) => {
        /// A `bool` or a number.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Scalar {
            $(#[doc = concat!("`", $name, "`, which is Rust's `", stringify!($rust), "`.")] $variant,)*
        }

        impl Scalar {
            /// Every scalar.
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$variant),*];

            /// Its name in the IR.
            pub const fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            /// How its bits are read.
            #[inline]
            pub const fn kind(self) -> Kind {
                match self {
                    $(Self::$variant => Kind::$kind,)*
                }
            }

            /// How many bytes it takes in a slice.
            #[inline]
            pub const fn bytes(self) -> usize {
                match self {
                    $(Self::$variant => size_of::<$rust>(),)*
                }
            }
        }

        $(
            impl sealed::Sealed for $rust {}

            impl Primitive for $rust {
                const SCALAR: Scalar = Scalar::$variant;

                bit_conversions!($kind);
            }
        )*
    };
}

with_scalars!(define_scalars);

impl Scalar {
    /// The scalar of this kind and this many bits.
    pub fn with(kind: Kind, bits: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|scalar| (scalar.kind(), scalar.bits()) == (kind, bits))
    }

    /// How many bits a value has.
    #[inline]
    pub const fn bits(self) -> u32 {
        if let Kind::Bool = self.kind() { 1 } else { 8 * self.bytes() as u32 }
    }

    /// All of its bits, set.
    #[inline]
    pub const fn mask(self) -> Bits {
        Bits::MAX >> (Bits::BITS - self.bits())
    }

    /// Whether it is `float` or `f32`.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self.kind(), Kind::Float)
    }

    /// Whether it is an integer, signed or not.
    #[inline]
    pub const fn is_integer(self) -> bool {
        matches!(self.kind(), Kind::Signed | Kind::Unsigned)
    }

    /// Whether it is a signed integer.
    #[inline]
    pub const fn is_signed(self) -> bool {
        matches!(self.kind(), Kind::Signed)
    }

    /// The integer that `bits` are, as this type.
    #[inline]
    pub const fn integer(self, bits: Bits) -> i128 {
        let unused = if self.is_signed() { Bits::BITS - self.bits() } else { 0 };
        (bits.cast_signed() << unused) >> unused
    }

    /// The number that `bits` are, as this type of float.
    #[inline]
    pub fn float(self, bits: Bits) -> f64 {
        if self == Self::F32 { widen(f32::with_bits(bits)) } else { f64::with_bits(bits) }
    }

    /// The bits of this type's nearest value to `number`, if it is a type of float.
    #[inline]
    pub fn bits_of_float(self, number: f64) -> Option<Bits> {
        match self {
            Self::F32 => Some(narrow(number).into_bits()),
            _ => self.is_float().then(|| number.into_bits()),
        }
    }

    /// The bits of `integer`, if this type holds it.
    #[inline]
    pub fn bits_of_integer(self, integer: i128) -> Option<Bits> {
        let bits = integer.cast_unsigned() & self.mask();
        (self.is_integer() && self.integer(bits) == integer).then_some(bits)
    }
}

/// How many more bits of fraction an `f64` has than an `f32`.
const EXTRA_FRACTION: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
const F32_FRACTION: u32 = (1 << (f32::MANTISSA_DIGITS - 1)) - 1;

/// As a cast, but a NaN keeps its bits, which `reinterpret` can show.
fn widen(number: f32) -> f64 {
    if !number.is_nan() {
        return number.into();
    }
    let sign = u64::from(number.is_sign_negative()) << 63;
    let fraction = u64::from(number.to_bits() & F32_FRACTION) << EXTRA_FRACTION;
    f64::from_bits(sign | f64::INFINITY.to_bits() | fraction)
}

/// As a cast, but it undoes [`widen`].
fn narrow(number: f64) -> f32 {
    let fraction = (number.to_bits() >> EXTRA_FRACTION) as u32 & F32_FRACTION;
    if !number.is_nan() || fraction == 0 {
        return number as f32;
    }
    let sign = u32::from(number.is_sign_negative()) << 31;
    f32::from_bits(sign | f32::INFINITY.to_bits() | fraction)
}
