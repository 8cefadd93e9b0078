//! What the command line accepts.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use inlayer_ir::Limits;

use super::run::RunArgs;

/// A JIT middle-end: checks, inlines, optimises and runs SSA graphs, such as those that PyTorch prints.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 success, 1 bad input or a limit exceeded, 2 wrong usage, 3 the program raised."
)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub(super) command: Command,
    #[command(flatten)]
    pub(super) limits: LimitArgs,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Parse and verify modules
    Check {
        /// IR files, or - for standard input
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
    },
    /// Run passes over a module, and print it
    #[command(
        after_long_help = "Example:\n  inlayer opt model.ir --entry Net.forward -p inline-all -o flat.ir"
    )]
    Opt(OptArgs),
    /// Run a graph, and print its result as JSON
    #[command(
        after_long_help = "Example:\n  inlayer run sort.ir -O --entry sort -- '[3, 1, 2]' false"
    )]
    Run(RunArgs),
}

#[derive(Args)]
pub(super) struct OptArgs {
    /// An IR file, or - for standard input
    pub(super) file: PathBuf,
    #[command(flatten)]
    pub(super) pipeline: PipelineArgs,
    /// Keep only this graph and what it reaches (repeatable) [default: all graphs]
    #[arg(long = "entry", value_name = "NAME")]
    pub(super) entries: Vec<String>,
    /// Write the module here. A regular file is replaced only on success
    #[arg(short, long, value_name = "OUT")]
    pub(super) output: Option<PathBuf>,
}

#[derive(Args)]
pub(super) struct PipelineArgs {
    /// Optimise: the same as -p default
    #[arg(short = 'O', conflicts_with = "passes")]
    pub(super) optimize: bool,
    /// The passes to run, in order
    #[arg(short, long, value_name = "PASS,...", value_delimiter = ',')]
    pub(super) passes: Vec<String>,
    /// Verify the module after each pass
    #[arg(long)]
    pub(super) verify_each: bool,
    /// Explain each decision of `inline`, on standard error
    #[arg(long)]
    pub(super) remarks: bool,
    /// Print the module to standard error after these passes, or after `all`
    #[arg(long, value_name = "PASS,...", value_delimiter = ',')]
    pub(super) print_after: Vec<String>,
    /// Print the module to standard error after each pass that changes it
    #[arg(long)]
    pub(super) print_after_change: bool,
    /// Write times, node counts and memory as JSON
    #[arg(long, value_name = "OUT.json")]
    pub(super) stats: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub(super) struct LimitArgs {
    /// The most nodes that a module may have
    #[arg(long, global = true, value_name = "N", default_value_t = Limits::default().nodes)]
    max_nodes: usize,
    /// How deep blocks and types may nest
    #[arg(long, global = true, value_name = "N", default_value_t = Limits::default().nesting)]
    max_nesting: usize,
}

impl From<&LimitArgs> for Limits {
    fn from(args: &LimitArgs) -> Self {
        Self { nodes: args.max_nodes, nesting: args.max_nesting }
    }
}
