//! The report that `--stats` writes.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use inlayer_exec::{MemoryReport, Program, WorkerPool};
use inlayer_ir::{Memory, Module};
use inlayer_passes::PassReport;
use serde_json::{Map, Value, json};

#[derive(Default)]
pub(super) struct Stats(Map<String, Value>);

impl Stats {
    /// Runs `work`, and adds its time to that under `key`.
    pub(super) fn time<T>(&mut self, key: &str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let outcome = work();
        let earlier = self.0.get(key).and_then(Value::as_f64).unwrap_or(0.0);
        self.0.insert(key.into(), (earlier + start.elapsed().as_secs_f64()).into());
        outcome
    }

    pub(super) fn record_passes(&mut self, reports: &[PassReport], module: &Module) {
        let pass = |report: &PassReport| {
            json!({
                "name": report.name,
                "seconds": report.time.as_secs_f64(),
                "nodes_before": report.nodes_before,
                "nodes_after": report.nodes_after,
                "changed": report.changed,
                "counts": report.counts,
            })
        };
        self.0.insert("passes".into(), reports.iter().map(pass).collect());
        self.0.insert("nodes".into(), module.node_count().into());
        self.0.insert("relabeled_nodes".into(), module.relabeled_count().into());
        let report = MemoryReport::new([module], [], &WorkerPool::new());
        self.0.insert("committed_bytes".into(), report.total().committed.into());
        self.record_memory(report.parts());
    }

    pub(super) fn record_engine(&mut self, program: &Program) {
        self.0.insert("engine".into(), format!("{:?}", program.engine()).to_lowercase().into());
        let interpreted: serde_json::Map<_, _> =
            program.interpreted().into_iter().map(|it| (it.function, it.reason.into())).collect();
        if !interpreted.is_empty() {
            self.0.insert("interpreted".into(), interpreted.into());
        }
    }

    pub(super) fn record_memory(
        &mut self,
        parts: impl IntoIterator<Item = (&'static str, Memory)>,
    ) {
        let all = self.0.entry("memory").or_insert(json!({}));
        for (name, Memory { committed, live }) in parts {
            all[name] = json!({ "committed": committed, "live": live });
        }
    }

    pub(super) fn write(self, path: Option<&Path>) -> Result<()> {
        path.map_or(Ok(()), |path| {
            super::files::write(Some(path), |out| writeln!(out, "{:#}", Value::Object(self.0)))
        })
    }
}
