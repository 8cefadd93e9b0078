//! What the command line accepts.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, Args, CommandFactory, Parser, Subcommand};
use inlayer_ir::Limits;
use inlayer_passes::Catalog;

use super::dot::DotArgs;
use super::reduce::ReduceArgs;
use super::run::RunArgs;

/// Checks, inlines, optimises and runs SSA graphs, such as those that PyTorch prints
#[derive(Parser)]
#[command(after_help = "Examples:
  inlayer check model.ir
  inlayer opt model.ir -O -o fast.ir
  inlayer run sort.ir -O '[3, 1, 2]'
  inlayer help reduce

Exit status: 0 success, 1 bad input or a limit exceeded, 2 wrong usage, 3 the program raised.")]
pub(super) struct Cli {
    #[command(subcommand)]
    pub(super) command: Command,
    #[command(flatten)]
    pub(super) limits: LimitArgs,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Parse and verify modules
    #[command(after_help = "Examples:
  inlayer check model.ir other.ir")]
    Check {
        /// IR files, or - for standard input
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
    },
    /// Run passes over a module, and print it
    #[command(after_help = "Examples:
  inlayer opt model.ir -O --remarks
  inlayer opt model.ir --entry Net.forward -p inline-all,default -o flat.ir")]
    Opt(OptArgs),
    /// Run a graph, and print its result as JSON
    #[command(after_help = "Examples:
  inlayer run sort.ir -O --entry sort -- '[3, 1, 2]' false")]
    Run(RunArgs),
    /// Draw a graph, or the call graph, for Graphviz
    #[command(after_help = "Examples:
  inlayer dot model.ir -O | dot -Tsvg -o graph.svg
  inlayer dot model.ir -O --calls --entry Net.forward | dot -Tpng -o calls.png")]
    Dot(DotArgs),
    /// Shrink a module for as long as a command finds it interesting
    #[command(after_help = "Examples:
  inlayer reduce big.ir -o small.ir -- ./is_miscompiled.sh
  inlayer reduce big.ir --keep-if failure --matching 'invalid after' -- inlayer opt {} -O --verify-each
  inlayer reduce big.ir --keep-if timeout --timeout 2 -- inlayer opt {} -O")]
    Reduce(ReduceArgs),
    /// Print a script that completes commands and options in a shell
    #[command(after_help = "Examples:
  inlayer completions bash > ~/.local/share/bash-completion/completions/inlayer")]
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
}

/// The command line of a program with this name and these passes.
pub(super) fn describe(name: &'static str, catalog: &Catalog) -> clap::Command {
    const OWN_NAME: &str = env!("CARGO_PKG_NAME");
    let version = match name {
        OWN_NAME => env!("CARGO_PKG_VERSION"),
        _ => concat!("(", env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION"), ")"),
    };
    let rename_examples = |command: clap::Command| {
        let examples =
            command.get_after_help().map(|text| text.to_string().replace(OWN_NAME, name));
        command.after_help(examples.unwrap_or_default())
    };
    let passes: String =
        catalog.summaries().map(|(name, summary)| format!("\n  {name:11} {summary}")).collect();
    let list_passes = |arg: Arg| match arg.get_id().as_str() {
        "passes" => arg.help(format!("The passes to run, in order:{passes}")),
        _ => arg,
    };
    rename_examples(Cli::command().name(name).version(version))
        .mut_subcommands(|command| rename_examples(command).mut_args(list_passes))
}

/// Puts a space before each negative number among the arguments of `run`, which JSON ignores.
///
/// Clap would take `-1e-5` or `-Infinity` for short options. Its own switch for values with a hyphen
/// would also swallow the options that follow an argument, and every misspelt one.
pub(super) fn shield_negative_numbers(
    mut words: Vec<OsString>,
    description: &clap::Command,
) -> Vec<OsString> {
    let subcommand = (1..words.len())
        .find_map(|index| Some((index, description.find_subcommand(&words[index])?)));
    let Some((start, run)) = subcommand.filter(|(_, command)| command.get_name() == "run") else {
        return words;
    };
    let options = run.get_arguments().chain(description.get_arguments());
    let options_with_values: Vec<OsString> = options
        .filter(|option| option.get_action().takes_values())
        .flat_map(|option| {
            let long = option.get_long().map(|name| format!("--{name}").into());
            let short = option.get_short().map(|letter| format!("-{letter}").into());
            long.into_iter().chain(short)
        })
        .collect();
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    for index in start + 1..end {
        if let Some(word) = words[index].to_str()
            && is_negative_number(word)
            && !options_with_values.contains(&words[index - 1])
        {
            words[index] = format!(" {word}").into();
        }
    }
    words
}

/// A malformed number counts, so that it is refused as an argument, and not as an option.
fn is_negative_number(word: &str) -> bool {
    word.strip_prefix('-').is_some_and(|rest| {
        rest.starts_with(|c: char| c.is_ascii_digit()) || rest.parse::<f64>().is_ok()
    })
}

#[derive(Args)]
pub(super) struct OptArgs {
    /// IR files, which are linked into one module, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    pub(super) files: Vec<PathBuf>,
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
    /// How much memory a module may commit, and its buffers
    #[arg(long, global = true, value_name = "BYTES")]
    max_memory: Option<usize>,
}

impl From<&LimitArgs> for Limits {
    fn from(args: &LimitArgs) -> Self {
        Self { nodes: args.max_nodes, nesting: args.max_nesting, bytes: args.max_memory }
    }
}
