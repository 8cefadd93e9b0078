//! The settings of the pass `inline`, its cost model, and its remarks.

use std::fmt;
use std::sync::Arc;

use inlayer_ir::{Frame, Graph, InlineHint};

/// Inlines the calls that pay. It works up the call graph, and simplifies each function before it
/// is judged as a callee, so it also sees the calls through values that become known.
#[derive(Clone)]
#[non_exhaustive]
pub struct Inline {
    /// A callee is inlined if its [cost](Candidate::cost) is at most this, plus the credits.
    pub threshold: usize,
    /// Credit for each argument that is a constant or a known function.
    pub constant_credit: usize,
    /// Credit for each loop around the call, up to three.
    pub loop_credit: usize,
    /// Credit for the only call of an internal function, which then goes.
    pub last_use_credit: usize,
    /// A caller does not grow past this many nodes, unless by `always`.
    pub caller_budget: usize,
    /// The module does not grow by more than this many nodes, or than its own size if that is more.
    pub module_budget: usize,
    policy: Option<Arc<Policy>>,
}

type Policy = dyn Fn(&Candidate<'_>) -> Option<bool> + Send + Sync;

impl Default for Inline {
    fn default() -> Self {
        Self {
            threshold: 40,
            constant_credit: 20,
            loop_credit: 100,
            last_use_credit: 300,
            caller_budget: 20_000,
            module_budget: 200_000,
            policy: None,
        }
    }
}

/// A call that could be inlined.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Candidate<'a> {
    /// The caller's name.
    pub caller: &'a str,
    /// The callee's name.
    pub callee: &'a str,
    /// What the callee asks for.
    pub hint: InlineHint,
    /// The nodes of the simplified callee, without its constants.
    pub cost: usize,
    /// The arguments that are constants or known functions.
    pub constant_args: usize,
    /// The loops around the call.
    pub loop_depth: usize,
    /// Whether the callee can be dropped after this.
    pub is_last_use: bool,
}

/// Why a call was inlined, or was not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each displays as its explanation")]
pub enum Reason {
    Cheap,
    Costly,
    Always,
    Never,
    Policy,
    Recursive,
    Unknown,
    CallerBudget,
    ModuleBudget,
    Nesting,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Cheap => "the cost is within the threshold",
            Self::Costly => "the cost is above the threshold",
            Self::Always => "the callee asks for it always",
            Self::Never => "the callee asks for it never",
            Self::Policy => "the policy says so",
            Self::Recursive => "the callee is recursive",
            Self::Unknown => "the callee is not known",
            Self::CallerBudget => "the caller's budget is spent",
            Self::ModuleBudget => "the module's budget is spent",
            Self::Nesting => "it would pass the nesting limit",
        })
    }
}

/// One decision of the inliner.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Remark {
    /// The graph that has the call.
    pub caller: String,
    /// The graph that is called, if that is known.
    pub callee: Option<String>,
    /// Where the call was written.
    pub frame: Frame,
    /// Whether it was inlined.
    pub is_inlined: bool,
    /// What the callee asked for.
    pub hint: InlineHint,
    /// The callee's cost.
    pub cost: usize,
    /// The threshold with this call's credits.
    pub threshold: usize,
    /// What decided.
    pub reason: Reason,
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { caller, frame, cost, threshold, reason, .. } = self;
        let callee = self.callee.as_ref().map_or("a value".into(), |name| format!("`{name}`"));
        let verdict = match (self.is_inlined, self.hint) {
            (true, _) => "inlined",
            (false, InlineHint::Always) => "kept despite `always`",
            (false, _) => "kept",
        };
        write!(
            f,
            "{verdict}: the call of {callee} from `{caller}`, {frame} (cost {cost}, threshold {threshold}): {reason}"
        )
    }
}

impl Inline {
    /// Asks `policy` first. Its `Some` overrules the hints and the cost model, but not the budgets.
    pub fn with_policy(
        self,
        policy: impl Fn(&Candidate<'_>) -> Option<bool> + Send + Sync + 'static,
    ) -> Self {
        Self { policy: Some(Arc::new(policy)), ..self }
    }

    pub(super) fn threshold_for(&self, call: &Candidate<'_>) -> usize {
        let credits = [
            (self.constant_credit, call.constant_args.min(8)),
            (self.loop_credit, call.loop_depth.min(3)),
            (self.last_use_credit, call.is_last_use.into()),
        ];
        credits.into_iter().fold(self.threshold, |sum, (credit, count)| {
            sum.saturating_add(credit.saturating_mul(count))
        })
    }

    /// Whether the call is worth inlining, budgets apart.
    pub(super) fn judge(&self, call: &Candidate<'_>) -> (bool, Reason) {
        match (self.policy.as_ref().and_then(|policy| policy(call)), call.hint) {
            (Some(verdict), _) => (verdict, Reason::Policy),
            (None, InlineHint::Always) => (true, Reason::Always),
            (None, InlineHint::Never) => (false, Reason::Never),
            _ if call.cost <= self.threshold_for(call) => (true, Reason::Cheap),
            _ => (false, Reason::Costly),
        }
    }
}

pub(super) fn cost(callee: &Graph) -> usize {
    callee.body().all_nodes().filter(|node| !node.op().is_constant()).count()
}

impl std::fmt::Debug for Inline {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Inline")
            .field("threshold", &self.threshold)
            .field("caller_budget", &self.caller_budget)
            .field("module_budget", &self.module_budget)
            .finish_non_exhaustive()
    }
}
