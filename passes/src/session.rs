//! What passes share while a pipeline runs: cached analyses, counts, and threads.

use std::collections::BTreeMap;
use std::sync::Arc;

use inlayer_ir::{Graph, Linkage, Module};

use crate::analysis::{CallGraph, Facts, Summaries};
use crate::threads::NODES_TO_TRANSFORM;
use crate::{PassError, Remark, Threads};

/// The analyses of a module, each computed when first asked for and kept until a pass changes it.
#[derive(Debug, Default)]
pub struct Session {
    call_graph: Option<Arc<CallGraph>>,
    summaries: Option<Arc<Summaries>>,
    pub(crate) threads: Threads,
    pub(crate) counts: BTreeMap<&'static str, u64>,
    pub(crate) remarks: Option<Vec<Remark>>,
}

impl Session {
    /// The direct calls of `module`.
    pub fn call_graph(&mut self, module: &Module) -> Arc<CallGraph> {
        self.call_graph.get_or_insert_with(|| Arc::new(CallGraph::new(module))).clone()
    }

    /// What a call of each function of `module` may do.
    pub fn summaries(&mut self, module: &Module) -> Arc<Summaries> {
        let calls = self.call_graph(module);
        if self.summaries.is_none() {
            self.count("summaries computed", 1);
        }
        let compute = || Arc::new(Summaries::new(module, &calls, &self.threads));
        self.summaries.get_or_insert_with(compute).clone()
    }

    /// Forgets the analyses. The pipeline does this after each pass that changes the module.
    pub fn invalidate(&mut self) {
        (self.call_graph, self.summaries) = (None, None);
    }

    /// Adds to one of the counts in the pass's report.
    pub fn count(&mut self, what: &'static str, more: u64) {
        if more > 0 {
            *self.counts.entry(what).or_default() += more;
        }
    }

    /// Runs `work` on each of `graphs`, in parallel if that pays, and tells whether any changed.
    /// Of several errors it gives the first in order, so the outcome does not depend on threads.
    pub(crate) fn in_parallel<T: Send>(
        &mut self,
        graphs: Vec<(&mut Graph, T)>,
        work: impl Fn(&mut Graph, T, &mut Session) -> Result<bool, PassError> + Sync,
    ) -> Result<bool, PassError> {
        let run = |(graph, input): (&mut Graph, T)| {
            let mut own = Session::default();
            let changed = work(graph, input, &mut own)?;
            // Compacting costs about as much as one walk, and makes every later one faster.
            // Without a change the analyses are kept, and their handles must stay valid.
            if changed && graph.erased_count() > 3 * graph.node_count() {
                graph.compact()?;
            }
            Ok((changed, own.counts))
        };
        let sizes = graphs.iter().map(|(graph, _)| graph.node_count());
        let beside_the_largest = sizes.clone().sum::<usize>() - sizes.max().unwrap_or(0);
        let outcomes: Vec<Result<_, PassError>> =
            self.threads.map(graphs, 1 + beside_the_largest / NODES_TO_TRANSFORM, run);
        outcomes.into_iter().try_fold(false, |any, outcome| {
            let (changed, counts) = outcome?;
            counts.into_iter().for_each(|(what, count)| self.count(what, count));
            Ok(any | changed)
        })
    }

    /// Runs `work` on every graph of `module` that passes may change.
    pub(crate) fn each_graph(
        &mut self,
        module: &mut Module,
        work: impl Fn(&mut Graph, Facts<'_>, &mut Session) -> Result<bool, PassError> + Sync,
    ) -> Result<bool, PassError> {
        let summaries = self.summaries(module);
        let facts = Facts::new(&module.context, &summaries)
            .with_headroom(module.spare_nodes() / module.graphs.len().max(1));
        let graphs = module.graphs.iter_mut().filter(|graph| graph.linkage() != Linkage::Subgraph);
        let changed = self
            .in_parallel(graphs.map(|graph| (graph, ())).collect(), |graph, (), session| {
                work(graph, facts, session)
            })?;
        if changed {
            module.defer_unfit_calls()?;
        }
        Ok(changed)
    }
}
