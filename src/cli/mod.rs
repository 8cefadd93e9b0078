//! The command line, as a function, so that a dialect gets the same tools for its own ops.

mod args;
mod files;
mod json;
mod run;
mod stats;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches};
use inlayer_exec::RunError;
use inlayer_ir::{Limits, Module, Parser, Registry};
use inlayer_passes::{Catalog, PassError, Pipeline};

use args::{Cli, Command, OptArgs, PipelineArgs};
use stats::Stats;

/// Runs the command that the process's arguments give, with these ops and passes.
pub fn main(registry: Registry, catalog: Catalog) -> ExitCode {
    let passes: String =
        catalog.summaries().map(|(name, summary)| format!("\n  {name:12}{summary}")).collect();
    let list_passes = |arg: clap::Arg| {
        if arg.get_id() == "passes" {
            arg.help(format!("The passes to run, in order:{passes}"))
        } else {
            arg
        }
    };
    let matches =
        Cli::command().mut_subcommands(|command| command.mut_args(list_passes)).get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let tool = Tool { registry: Arc::new(registry), catalog, limits: Limits::from(&cli.limits) };
    ExitCode::from(match &cli.command {
        Command::Check { files } => files
            .iter()
            .map(|file| status(tool.load(file, &mut Stats::default()).map(drop)))
            .max()
            .unwrap_or(0),
        Command::Opt(args) => status(tool.opt(args)),
        Command::Run(args) => status(tool.run(args)),
    })
}

/// Reports a failure, and gives the exit status.
fn status(outcome: Result<()>) -> u8 {
    let Err(error) = outcome else { return 0 };
    if error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    {
        return 0;
    }
    // If standard error is closed too, the status is all that is left.
    let _ = writeln!(io::stderr(), "error: {error:#}");
    match (error.downcast_ref::<PassError>(), error.downcast_ref::<RunError>()) {
        (Some(PassError::Unknown { .. }), _) => 2,
        (_, Some(error)) if !error.fault.is_limit() => 3,
        _ => 1,
    }
}

struct Tool {
    registry: Arc<Registry>,
    catalog: Catalog,
    limits: Limits,
}

impl Tool {
    fn load(&self, path: &Path, stats: &mut Stats) -> Result<Module> {
        let (text, name) = (files::read(path)?, files::display_name(path));
        let parser = Parser::new(self.registry.clone()).file(&name).limits(self.limits);
        let unverified = stats.time("parse_seconds", || parser.read(&text))?;
        Ok(stats.time("verify_seconds", || unverified.verify())?)
    }

    fn pipeline(&self, args: &PipelineArgs) -> Result<Pipeline> {
        self.catalog.pipeline(
            &args
                .print_after
                .iter()
                .filter(|name| *name != "all")
                .cloned()
                .collect::<Vec<_>>()
                .join(","),
        )?;
        let names = if args.optimize { "default".into() } else { args.passes.join(",") };
        Ok(self.catalog.pipeline(&names)?.verify_each(args.verify_each).remarks(args.remarks))
    }

    fn opt(&self, args: &OptArgs) -> Result<()> {
        let mut stats = Stats::default();
        let pipeline = self.pipeline(&args.pipeline)?;
        let mut module = self.load(&args.file, &mut stats)?;
        if !args.entries.is_empty() {
            module.set_entries(&args.entries)?;
        }
        transform(&mut module, &pipeline, &args.pipeline, &mut stats)?;
        let printed = stats.time("print_seconds", || {
            files::write(args.output.as_deref(), |out| module.write_text(out))
        });
        stats.write(args.pipeline.stats.as_deref())?;
        printed
    }
}

/// Runs the passes, and drops the graphs that the entries no longer reach.
fn transform(
    module: &mut Module,
    pipeline: &Pipeline,
    args: &PipelineArgs,
    stats: &mut Stats,
) -> Result<()> {
    let reports = pipeline.run_observed(module, |report, module| {
        // These are asides, which a closed standard error need not fail.
        let mut log = io::stderr().lock();
        let _ = report.remarks.iter().try_for_each(|remark| writeln!(log, "remark: {remark}"));
        if (args.print_after_change && report.changed)
            || args.print_after.iter().any(|name| *name == report.name || name == "all")
        {
            let _ = writeln!(log, "# after {}", report.name).and_then(|()| module.write_text(log));
        }
    })?;
    module.drop_unreachable();
    stats.record_passes(&reports, module);
    Ok(())
}
