//! The TorchScript dialect of inlayer: what it takes to read the graphs that PyTorch prints.
//!
//! It uses only inlayer's public API, as any other dialect would.

#![forbid(unsafe_code)]

mod effects;
mod format;
mod lists;
mod loose_types;
mod numbers;
mod prim;
mod strings;
mod text;
mod types;

use inlayer_ir::Registry;
use inlayer_ir::ops::DefineError;

type Defined = Result<(), DefineError>;

/// Adds TorchScript's types and ops to `registry`. Fails if it has any of those ops already.
pub fn register(registry: &mut Registry) -> Result<(), DefineError> {
    types::register(registry);
    [prim::register, numbers::register, lists::register, strings::register, format::register]
        .iter()
        .try_for_each(|register| register(registry))?;
    registry.open_namespace("aten");
    registry.open_namespace("prim");
    registry.add_effect_rule(effects::add_hidden);
    registry.add_text_rules(text::Printed);
    Ok(())
}

/// A registry of the standard ops and TorchScript's.
pub fn registry() -> Registry {
    let mut registry = Registry::new();
    register(&mut registry).expect("TorchScript's names are not among the standard ones");
    registry
}
