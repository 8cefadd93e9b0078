//! Rust structs as records.

/// Defines a struct that passes to and from programs as the record with the same fields.
///
/// It can be a parameter or a result of a typed function or a host function, alone or inside a
/// `Vec`, an `Option` or another record. [`Typed::ty`](crate::ir::eval::Typed::ty) gives its type
/// to a builder.
#[macro_export]
macro_rules! record {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident {
            $($(#[$field_attribute:meta])* $field_visibility:vis $field:ident: $ty:ty),+ $(,)?
        }
    ) => {
        $(#[$attribute])*
        $visibility struct $name {
            $($(#[$field_attribute])* $field_visibility $field: $ty),+
        }

        const _: () = {
            // Under names that the struct's own types are unlikely to have.
            use $crate::exec as __exec;
            use $crate::ir::{self as __ir, eval as __eval};

            impl __eval::Typed for $name {
                fn ty(types: &__ir::Types) -> __ir::Type {
                    let fields = [$(
                        (stringify!($field).trim_start_matches("r#"), <$ty as __eval::Typed>::ty(types))
                    ),+];
                    types.record(&fields).expect("the fields of a struct are distinct identifiers")
                }
            }

            impl __eval::IntoDatum for $name {
                fn into_datum(self, heap: &mut dyn __eval::Heap) -> __eval::Outcome<__eval::Datum> {
                    let fields = [$(__eval::IntoDatum::into_datum(self.$field, heap)?),+];
                    heap.new_tuple(&fields).map(__eval::Datum::Object)
                }
            }

            impl __eval::FromDatum for $name {
                fn from_datum(
                    datum: __eval::Datum,
                    heap: &mut dyn __eval::Heap,
                ) -> __eval::Outcome<Self> {
                    let (tuple, mut read) = (datum.object()?, 0);
                    Ok(Self {$(
                        $field: {
                            read += 1;
                            __eval::FromDatum::from_datum(heap.get(tuple, read - 1)?, heap)?
                        }
                    ),+})
                }
            }

            impl __exec::Parameter for $name {
                type Value<'a> = Self;

                fn param_type(types: &__ir::Types) -> __ir::Type {
                    <Self as __eval::Typed>::ty(types)
                }

                fn pass<'a, 'v: 'a>(
                    value: Self,
                    to: &mut __exec::Passing<'_, 'a>,
                ) -> __eval::Outcome<()> {
                    to.copy(value)
                }
            }
        };
    };
}
