//! The command line, as a function, so that a dialect gets the same tools for its own ops.

mod args;
mod clash;
mod dot;
mod files;
mod input;
mod interrupt;
mod json;
mod judge;
mod literal;
mod reduce;
mod run;
mod stats;
mod terminal;

use std::fmt;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use clap::FromArgMatches;
use inlayer_exec::RunError;
use inlayer_ir::{Limits, Module, Parser, Registry};
use inlayer_passes::{Catalog, PassError, PassReport, Pipeline};

use args::{Cli, Command, OptArgs, PipelineArgs};
use stats::Stats;

/// Runs the command that the process's arguments give, with these ops and passes.
///
/// A program gets `check`, `opt`, `run`, `dot`, `reduce` and `completions` for its own dialect, and
/// the help uses its own name:
///
/// ```no_run
/// fn main() -> Result<std::process::ExitCode, Box<dyn std::error::Error>> {
///     let mut registry = inlayer::ir::Registry::new();
///     registry.define_function("my::cube", inlayer::ir::Effects::PURE, |x: f64| x * x * x)?;
///     Ok(inlayer::cli::main(registry, inlayer::passes::Catalog::default()))
/// }
/// ```
pub fn main(registry: Registry, catalog: Catalog) -> ExitCode {
    let name = program_name();
    let mut description = args::describe(name, &catalog);
    let words = args::shield_negative_numbers(std::env::args_os().collect(), &description);
    let matches = description.try_get_matches_from_mut(words).unwrap_or_else(|error| error.exit());
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let tool = Tool { registry: Arc::new(registry), catalog, limits: Limits::from(&cli.limits) };
    tool.registry.buffers().set_budget(tool.limits.bytes);
    ExitCode::from(match &cli.command {
        Command::Check { files } => files
            .iter()
            .map(|file| status(tool.load(file, &mut Stats::default()).map(drop)))
            .max()
            .unwrap_or(0),
        Command::Opt(args) => status(tool.opt(args)),
        Command::Run(args) => status(tool.run(args)),
        Command::Dot(args) => status(tool.dot(args)),
        Command::Reduce(args) => status(tool.reduce(args)),
        Command::Completions { shell } => {
            // The generator would panic on a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut description, name, &mut script);
            status(files::write(None, |out| out.write_all(&script)))
        }
    })
}

fn program_name() -> &'static str {
    let path = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    path.file_stem().map_or(env!("CARGO_PKG_NAME"), |stem| stem.display().to_string().leak())
}

/// Wrong usage that shows only after the command line has been parsed.
#[derive(Debug)]
struct UsageError(String);

impl fmt::Display for UsageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for UsageError {}

/// Reports a failure, and gives the exit status.
fn status(outcome: Result<()>) -> u8 {
    let Err(error) = outcome else { return 0 };
    if error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    {
        return 0;
    }
    terminal::report(&error);
    match (error.downcast_ref::<PassError>(), error.downcast_ref::<RunError>()) {
        _ if error.is::<UsageError>() => 2,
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
        let name = input::display_name(path);
        let bytes = input::read(path)?;
        let text = input::decode(&bytes, &name)?;
        let parser = Parser::new(self.registry.clone()).file(&name).limits(self.limits);
        terminal::with_progress(&format!("reading {name}"), |_| {
            let unverified = stats.time("parse_seconds", || parser.read(&text))?;
            stats.time("verify_seconds", || unverified.verify())
        })
        .map_err(|error| input::explain(*error, &text))
    }

    /// Links the files one at a time, so that only one text is held at once.
    fn load_all(&self, paths: &[PathBuf], stats: &mut Stats) -> Result<Module> {
        let (first, others) = paths.split_first().context("no file is given")?;
        let mut module = self.load(first, stats)?;
        for path in others {
            let other = self.load(path, stats)?;
            let linked = stats
                .time("link_seconds", || module.link(other))
                .map_err(|error| anyhow!(error.message));
            linked.with_context(|| format!("cannot link {}", input::display_name(path)))?;
        }
        Ok(module)
    }

    fn pipeline(&self, args: &PipelineArgs) -> Result<Pipeline> {
        for name in args.print_after.iter().filter(|name| *name != "all") {
            let is_pass = self.catalog.pipeline(name)?.names().eq([name]);
            ensure!(is_pass, "`--print-after` takes passes or `all`, but `{name}` is a pipeline");
        }
        let names = if args.optimize { "default".into() } else { args.passes.join(",") };
        Ok(self.catalog.pipeline(&names)?.verify_each(args.verify_each).remarks(args.remarks))
    }

    fn opt(&self, args: &OptArgs) -> Result<()> {
        clash::check_stats(args.pipeline.stats.as_deref(), &args.files, args.output.as_deref())?;
        let mut stats = Stats::default();
        let pipeline = self.pipeline(&args.pipeline)?;
        let mut module = self.load_all(&args.files, &mut stats)?;
        keep_entries(&mut module, &args.entries)?;
        transform(&mut module, &pipeline, &args.pipeline, &mut stats)?;
        let printed = stats.time("print_seconds", || {
            files::write(args.output.as_deref(), |out| module.write_text(out))
        });
        stats.write(args.pipeline.stats.as_deref())?;
        printed
    }
}

/// Makes `names` the only entries, unless there are none.
fn keep_entries(module: &mut Module, names: &[String]) -> Result<()> {
    if !names.is_empty() {
        module.set_entries(names)?;
    }
    Ok(())
}

/// Runs the passes, and drops the graphs that the entries no longer reach.
fn transform(
    module: &mut Module,
    pipeline: &Pipeline,
    args: &PipelineArgs,
    stats: &mut Stats,
) -> Result<Vec<PassReport>> {
    let reports = terminal::with_progress("running passes", |progress| {
        pipeline.run_observed(module, |report, module| {
            let PassReport { name, nodes_after, .. } = report;
            progress.set_message(format!("running passes: {nodes_after} nodes after {name}"));
            // These are asides, which a closed standard error need not fail.
            let _ = progress.suspend(|| log_pass(report, module, args));
        })
    })?;
    module.drop_unreachable();
    stats.record_passes(&reports, module);
    Ok(reports)
}

fn log_pass(report: &PassReport, module: &Module, args: &PipelineArgs) -> io::Result<()> {
    let mut log = io::stderr().lock();
    if args.remarks {
        report.remarks.iter().try_for_each(|remark| writeln!(log, "remark: {remark}"))?;
    }
    if (args.print_after_change && report.changed)
        || args.print_after.iter().any(|name| *name == report.name || name == "all")
    {
        writeln!(log, "# after {}", report.name)?;
        module.write_text(log)?;
    }
    Ok(())
}
