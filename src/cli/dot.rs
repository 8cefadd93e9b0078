//! The command `dot`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::args::PipelineArgs;
use super::stats::Stats;
use super::{Tool, clash, files};

#[derive(Args)]
pub(super) struct DotArgs {
    /// IR files, which are linked into one module, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    pipeline: PipelineArgs,
    /// The graph to draw, and the only one callable from outside [default: the first, and all]
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// Draw the call graph, with the decisions of `inline`
    #[arg(long)]
    calls: bool,
    /// Write the drawing here
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

impl Tool {
    pub(super) fn dot(&self, args: &DotArgs) -> Result<()> {
        clash::check_output(args.output.as_deref(), &args.files)?;
        clash::check_stats(args.pipeline.stats.as_deref(), &args.files, args.output.as_deref())?;
        let mut stats = Stats::default();
        let pipeline = self.pipeline(&args.pipeline)?.remarks(args.calls || args.pipeline.remarks);
        let mut module = self.load_all(&args.files, &mut stats)?;
        super::keep_entries(&mut module, args.entry.as_slice())?;
        let reports = super::transform(&mut module, &pipeline, &args.pipeline, &mut stats)?;
        let printed = stats.time("print_seconds", || {
            let drawing = if args.calls {
                crate::dot::calls(&module, reports.iter().flat_map(|report| &report.remarks))
            } else {
                // An entry has been put first.
                let first = module.graphs.at(0).map(|graph| module.context.text(graph.name()));
                crate::dot::graph(&module, first.unwrap_or_default())?
            };
            files::write(args.output.as_deref(), |out| out.write_all(drawing.as_bytes()))
        });
        stats.write(args.pipeline.stats.as_deref())?;
        printed
    }
}
