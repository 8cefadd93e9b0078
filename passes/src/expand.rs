//! The pass `expand`.

use inlayer_ir::Module;

use crate::{Pass, PassError, Session};

/// Replaces each op that is defined only by its expansion, so that other passes see into it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Expand;

impl Pass for Expand {
    fn name(&self) -> &str {
        "expand"
    }

    fn run(&self, module: &mut Module, _: &mut Session) -> Result<bool, PassError> {
        Ok(module.expand_ops(|def| def.evaluation().is_none())?)
    }
}
