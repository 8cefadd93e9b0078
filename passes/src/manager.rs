//! Runs passes in order, and times and checks each.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use inlayer_ir::Module;

use crate::{Pass, PassError, Remark, Session, Threads};

/// What one run of a pass did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PassReport {
    /// The pass's name.
    pub name: String,
    /// All the time that it took, with the analyses that it needed, and without verifying.
    pub time: Duration,
    /// The nodes in the module before it.
    pub nodes_before: usize,
    /// The nodes in the module after it.
    pub nodes_after: usize,
    /// Whether it changed anything.
    pub changed: bool,
    /// What it counted, such as the nodes that it visited or merged.
    pub counts: BTreeMap<&'static str, u64>,
    /// Its decisions, if [`Pipeline::remarks`] asked for them.
    pub remarks: Vec<Remark>,
}

/// A list of passes.
#[derive(Clone, Default)]
pub struct Pipeline {
    passes: Vec<Arc<dyn Pass>>,
    verify_each: bool,
    wants_remarks: bool,
    threads: Threads,
}

impl Pipeline {
    /// A pipeline that does nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a pass at the end.
    pub fn then(mut self, pass: impl Pass + 'static) -> Self {
        self.passes.push(Arc::new(pass));
        self
    }

    /// Adds the passes of `other` at the end.
    pub fn then_all(mut self, other: &Self) -> Self {
        self.passes.extend(other.passes.iter().cloned());
        self
    }

    /// The names of its passes, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.passes.iter().map(|pass| pass.name())
    }

    /// Sets whether the module is verified after each pass.
    pub fn verify_each(self, verify_each: bool) -> Self {
        Self { verify_each, ..self }
    }

    /// Sets whether the reports have the inliner's remarks.
    pub fn remarks(self, wants_remarks: bool) -> Self {
        Self { wants_remarks, ..self }
    }

    /// Sets the threads that the passes may use.
    pub fn threads(self, threads: Threads) -> Self {
        Self { threads, ..self }
    }

    /// Runs the passes.
    pub fn run(&self, module: &mut Module) -> Result<Vec<PassReport>, PassError> {
        self.run_observed(module, |_, _| {})
    }

    /// Runs the passes, and shows `observe` the module after each.
    pub fn run_observed(
        &self,
        module: &mut Module,
        mut observe: impl FnMut(&PassReport, &Module),
    ) -> Result<Vec<PassReport>, PassError> {
        let mut session = Session::default();
        session.threads = self.threads.clone();
        let run = |pass: &Arc<dyn Pass>| {
            session.remarks = self.wants_remarks.then(Vec::new);
            let (name, nodes_before, start) =
                (pass.name().to_owned(), module.node_count(), Instant::now());
            let changed = pass.run(module, &mut session)?;
            if changed {
                session.invalidate();
                module.release_unused_buffers();
                module
                    .check_budget(0)
                    .map_err(|error| PassError::Budget { pass: name.clone(), error })?;
            }
            let (counts, remarks) =
                (std::mem::take(&mut session.counts), session.remarks.take().unwrap_or_default());
            let report = PassReport {
                name,
                time: start.elapsed(),
                nodes_before,
                nodes_after: module.node_count(),
                changed,
                counts,
                remarks,
            };
            observe(&report, module);
            if self.verify_each {
                module
                    .verify()
                    .map_err(|error| PassError::Invalid { pass: report.name.clone(), error })?;
            }
            Ok(report)
        };
        self.passes.iter().map(run).collect()
    }
}

impl std::fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.names()).finish()
    }
}
