//! Slices: views of fixed length.

use crate::eval::{Builtin, Evaluation, Scalar, list};
use crate::ops::*;

pub(super) fn register(registry: &mut Registry) -> Result<(), DefineError> {
    let sets = Effects::WRITES.storing(Operands::at(2)).with(Traits::RAISES);
    // A view reads no element, but a write through it is a write to its parent.
    let views = Effects::PURE.aliasing(Operands::at(0)).with(Traits::RAISES);
    let builtins = [
        ("slice::len(Slice(t) slice) -> int", Effects::PURE, Builtin::Length),
        (
            "slice::get(Slice(t) slice, int index) -> t",
            Effects::GETS,
            Builtin::Get { wraps: false },
        ),
        (
            "slice::set(SliceMut(t) slice, int index, t element) -> ()",
            sets,
            Builtin::Set { wraps: false },
        ),
        ("slice::range(Slice(t) slice, int start, int end) -> Slice(t)", views, Builtin::SubSlice),
        (
            "slice::range.mut(SliceMut(t) slice, int start, int end) -> SliceMut(t)",
            views,
            Builtin::SubSlice,
        ),
    ];
    for (schema, effects, builtin) in builtins {
        registry.define_op(schema, effects, builtin)?;
    }
    let to_list = Evaluation::native(list::concat);
    registry.define_op("slice::to_list(Slice(t) slice) -> t[]", Effects::COPIES, to_list)?;

    let reads = Effects::READS.with(Traits::RAISES | Traits::SHALLOW);
    for scalar in Scalar::ALL.into_iter().filter(|scalar| scalar.bytes() > 1) {
        let schema = format!("slice::read_{0}(Slice(u8) bytes, int offset) -> {0}", scalar.name());
        registry.define_op(&schema, reads, Builtin::ReadLittleEndian(scalar))?;
    }
    Ok(())
}
