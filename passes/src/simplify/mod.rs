//! The scalar passes. They share one sweep in program order, in which a node's operands are final
//! when its turn comes, and a worklist for the nodes that a change behind the sweep concerns.

mod available;
mod constants;
mod control;
mod cse;
mod dce;
mod evaluate;
mod exits;
mod fold;
mod oracle;
mod scratch_heap;
mod signatures;
mod sweep;

use inlayer_ir::{Graph, Module};

use crate::analysis::Facts;
use crate::{Pass, PassError, Session};
use oracle::Oracle;
pub(crate) use signatures::closed_sites;

/// The passes `fold`, `cse`, `dce` and `exits`, alone or together as `simplify`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Simplify {
    name: &'static str,
    folds: bool,
    merges: bool,
    prunes: bool,
    restructures: bool,
}

impl Simplify {
    const NONE: Self =
        Self { name: "", folds: false, merges: false, prunes: false, restructures: false };

    /// Propagates constants through branches and loops, pools them, applies identities, and takes
    /// apart tuples, optionals and lists that are never written.
    pub const FOLD: Self = Self { name: "fold", folds: true, ..Self::NONE };
    /// Merges a node into an equal one that dominates it, unless a write lies between them.
    pub const CSE: Self = Self { name: "cse", merges: true, ..Self::NONE };
    /// Removes what nothing needs: nodes, results, carried values, and the parameters and results
    /// of internal functions.
    pub const DCE: Self = Self { name: "dce", prunes: true, ..Self::NONE };
    /// Turns early exits into branches where that is possible, and removes scopes without exits.
    pub const EXITS: Self = Self { name: "exits", restructures: true, ..Self::NONE };
    /// All four, to a fixed point.
    pub const ALL: Self =
        Self { name: "simplify", folds: true, merges: true, prunes: true, restructures: true };

    /// Works on one graph, and leaves its signature alone.
    pub(crate) fn run_on(
        self,
        graph: &mut Graph,
        facts: Facts<'_>,
        session: &mut Session,
    ) -> Result<bool, PassError> {
        let (mut changed, mut oracle, mut has_scopes) =
            (false, Oracle::new(facts), self.restructures);
        for _ in 0..max_rounds(graph.node_count()) {
            let mut progress = Progress::default();
            has_scopes = has_scopes && exits::remove(graph, facts, &mut progress)?;
            if std::mem::take(&mut progress.changed) {
                (changed, oracle) = (true, Oracle::new(facts));
            }
            if self.folds || self.merges {
                sweep::run(graph, facts, &oracle, self, &mut progress, session)?;
            }
            if self.prunes {
                dce::prune(graph, facts, &oracle, &mut progress, session)?;
            }
            changed |= progress.changed;
            if !(self == Self::ALL
                && progress.changed
                && (oracle.reconsider(graph) || progress.is_unfinished || has_scopes))
            {
                break;
            }
            session.count("further rounds", 1);
        }
        Ok(changed)
    }
}

/// A round ends with all that the worklist can find. Another follows only if a fresh alias analysis
/// might allow more, and a program can be built to need one for each of its lists. So that the cost
/// stays linear, a large graph gets this many rounds, and may then stop short of the fixed point.
const LARGE_GRAPH_ROUNDS: usize = 8;

/// How often what one function has become is passed on to its callers.
const MAX_MODULE_ROUNDS: usize = 8;

fn max_rounds(nodes: usize) -> usize {
    LARGE_GRAPH_ROUNDS.max(20_000 / (nodes + 1))
}

/// What one round over a graph did.
#[derive(Default)]
struct Progress {
    changed: bool,
    /// The sweep has left something behind it that only another can finish.
    is_unfinished: bool,
}

impl Pass for Simplify {
    fn name(&self) -> &str {
        self.name
    }

    fn run(&self, module: &mut Module, session: &mut Session) -> Result<bool, PassError> {
        let mut changed = false;
        for _ in 0..MAX_MODULE_ROUNDS {
            let mut now = session
                .each_graph(module, |graph, facts, session| self.run_on(graph, facts, session))?;
            if self.prunes {
                now |= module.drop_unreachable();
                if now {
                    session.invalidate();
                }
                now |= signatures::prune(module, session)?;
            }
            changed |= now;
            // A callee that got simpler may now be pure.
            if *self != Self::ALL || !now || module.graphs.len() == 1 {
                return Ok(changed);
            }
            session.invalidate();
        }
        Ok(changed)
    }
}
