//! What must hold for any text at all.

use std::sync::{Arc, LazyLock};

use inlayer::ir::Limits;
use inlayer::passes::{Pass, PassError};
use inlayer::prelude::*;

pub(crate) fn parser() -> Parser<'static> {
    static REGISTRY: LazyLock<Arc<Registry>> =
        LazyLock::new(|| Arc::new(inlayer::torch::registry()));
    Parser::new(REGISTRY.clone()).file("test.ir")
}

/// Prints `module`, and checks that print, parse, print is a fixed point.
pub(crate) fn print(module: &Module) -> String {
    let printed = module.to_string();
    let again =
        parser().parse(&printed).unwrap_or_else(|error| panic!("{error}\n{printed}")).to_string();
    assert!(printed == again, "the print changed from\n{printed}\nto\n{again}");
    printed
}

/// The text is refused with an error that displays, or it survives printing and inlining.
pub(crate) fn check_any_text(text: &str) {
    match parser().limits(Limits { nodes: 20_000, ..Limits::default() }).parse(text) {
        Err(error) => assert!(error.to_string().contains("test.ir:")),
        Ok(mut module) => {
            print(&module);
            match InlineAll.run_alone(&mut module) {
                // Without an entry no graph is left, and so there is no text.
                Ok(_) if module.graphs.is_empty() => {}
                Ok(_) | Err(PassError::Limit { .. }) => drop(print(&module)),
                Err(error) => panic!("{error}"),
            }
        }
    }
}
