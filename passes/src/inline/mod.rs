//! Inlining: of one call, of all, and of those that pay.

mod all;
mod bottom_up;
mod cost;
mod plan;
mod site;

pub use all::InlineAll;
pub use cost::{Candidate, Inline, Reason, Remark};
pub use site::inline_call;

use inlayer_ir::{Context, Graph, LimitError, NodeRef, Op, Symbol, Treatment};

use crate::PassError;
use crate::analysis::Signature;

/// What becomes of a reference that is not inlined. A function constant that was in use goes if
/// inlining leaves it unused; one that never was is not the inliner's business.
#[inline]
fn keep<'g>(node: NodeRef<'_>) -> Treatment<'g> {
    let is_used_function =
        node.op() == Op::FUNCTION && node.results().any(|result| result.is_used());
    if is_used_function { Treatment::CopyIfUsed } else { Treatment::Copy }
}

/// The verifier has not seen to this for a call through a `Function` whose callee a pass revealed.
fn fits(context: &Context, call: NodeRef<'_>, first_arg: usize, callee: &Graph) -> bool {
    Signature::of(callee).fits(context.types(), call, first_arg)
}

fn too_large(context: &Context, graph: Symbol, error: LimitError) -> PassError {
    PassError::Limit { graph: context.text(graph).into(), error }
}
