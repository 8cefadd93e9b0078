//! A small language for pictures. A scene defines `fn pixel(x: float, y: float) -> color`.

mod ast;
mod builtins;
mod dialect;
mod lexer;
mod lower;
mod noise;
mod parser;
mod render;

use std::collections::HashMap;

use inlayer::prelude::*;

use ast::Spanned;
use builtins::Builtins;
pub(crate) use dialect::pipeline;
use lower::Globals;
pub(crate) use render::{Canvas, Renderer};

/// The module of the scene in `source`, whose one entry is what a [`Renderer`] calls.
pub(crate) fn compile(name: &str, source: &str, seed: u64) -> Built<Module> {
    let (registry, vec) = dialect::registry(seed).expect("the dialect is well formed");
    let mut module = Module::new(registry);
    let mut globals = Globals { builtins: Builtins { vec }, functions: HashMap::new() };
    let mut add = |name, text| {
        let file = module.context.add_source(name, text);
        let definitions = parser::parse(text)
            .map_err(|Spanned(message, span)| module.error_at(file, span, message))?;
        globals.add_file(&mut module, file, &definitions).map(|()| file)
    };
    add("prelude.pic", include_str!("prelude.pic"))?;
    let file = add(name, source.strip_prefix('\u{feff}').unwrap_or(source))?;

    let Some(&pixel) = globals.functions.get("pixel") else {
        return Err(module.error_at(file, 0..0, "the scene has no function `pixel`"));
    };
    render::build_row(&mut module, pixel)?;
    module.drop_unreachable();
    Ok(module)
}
