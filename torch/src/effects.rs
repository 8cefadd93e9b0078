//! The effects that PyTorch's schemas do not show.

use inlayer_ir::ops::Schema;
use inlayer_ir::{Effects, Operands, Traits, Types};

pub(crate) fn add_hidden(_: &Types, schema: &Schema, effects: Effects) -> Effects {
    let named = |test: fn(&str) -> bool| {
        let params = schema.params().iter().enumerate().filter(|(_, param)| test(&param.name));
        params.fold(Operands::NONE, |set, (index, _)| set | Operands::at(index))
    };
    let effects = effects.writing(named(|name| name.starts_with("running_")));
    match schema.name() {
        "prim::RaiseException" => effects.with(Traits::RAISES | Traits::NEVER_RETURNS),
        "aten::warn" | "prim::Print" => effects.with(Traits::WRITES_STATE),
        _ => effects,
    }
}
