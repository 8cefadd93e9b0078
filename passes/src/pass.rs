//! What a pass is.

use inlayer_ir::{Graph, Module};

use crate::analysis::Facts;
use crate::{PassError, Session};

/// A transformation of a whole module. For one that works on each graph alone, see
/// [`GraphPass`].
pub trait Pass: Send + Sync {
    /// Its name in pipelines and reports.
    fn name(&self) -> &str;

    /// Transforms a valid module, and tells whether it changed anything.
    fn run(&self, module: &mut Module, session: &mut Session) -> Result<bool, PassError>;

    /// Runs it outside a pipeline.
    fn run_alone(&self, module: &mut Module) -> Result<bool, PassError> {
        self.run(module, &mut Session::default())
    }
}

/// A transformation of one graph at a time. It is a [`Pass`] that runs on all graphs in parallel.
pub trait GraphPass: Send + Sync {
    /// Its name in pipelines and reports.
    fn name(&self) -> &str;

    /// Transforms a valid graph, and tells whether it changed anything. It must not change the
    /// signature, or add to the effects.
    fn run_on(
        &self,
        graph: &mut Graph,
        facts: Facts<'_>,
        session: &mut Session,
    ) -> Result<bool, PassError>;
}

impl<P: GraphPass> Pass for P {
    fn name(&self) -> &str {
        GraphPass::name(self)
    }

    fn run(&self, module: &mut Module, session: &mut Session) -> Result<bool, PassError> {
        session.each_graph(module, |graph, facts, session| self.run_on(graph, facts, session))
    }
}
