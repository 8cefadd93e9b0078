//! The command `run`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use inlayer_exec::{Engine, Listing, Program, RunLimits, Worker};
use inlayer_passes::Threads;

use super::args::PipelineArgs;
use super::json::{self, Parsed};
use super::stats::Stats;
use super::{Tool, clash, files};

#[derive(Args)]
pub(super) struct RunArgs {
    /// An IR file, or - for standard input
    pub(super) file: PathBuf,
    /// Further IR files to link, and then the arguments, as JSON. Tuples and lists are arrays, and
    /// None is null
    #[arg(value_name = "ARG")]
    pub(super) args: Vec<String>,
    #[command(flatten)]
    pub(super) pipeline: PipelineArgs,
    /// The graph to run [default: the first]
    #[arg(long, value_name = "NAME")]
    pub(super) entry: Option<String>,
    /// What runs it [default: interp]
    #[arg(long, value_enum)]
    pub(super) engine: Option<EngineArg>,
    /// Print the code instead of running it
    #[arg(long, value_enum)]
    emit: Option<ListingArg>,
    /// Stop after this many loop iterations and calls
    #[arg(long, value_name = "N", help_heading = "Limits")]
    pub(super) fuel: Option<u64>,
    /// How deep calls may nest
    #[arg(long, value_name = "N", help_heading = "Limits", default_value_t = RunLimits::default().depth)]
    pub(super) max_depth: usize,
    /// How large the heap may grow
    #[arg(long, value_name = "BYTES", help_heading = "Limits", default_value_t = RunLimits::default().heap_bytes)]
    pub(super) max_heap: usize,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum EngineArg {
    /// The bytecode interpreter
    Interp,
    /// Native code
    #[cfg(feature = "jit")]
    Jit,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum ListingArg {
    /// The low-level IR that every engine compiles
    Lir,
    /// Cranelift's IR
    #[cfg(feature = "jit")]
    Clif,
    /// Machine instructions
    #[cfg(feature = "jit")]
    Asm,
}

impl From<ListingArg> for Listing {
    fn from(listing: ListingArg) -> Self {
        match listing {
            ListingArg::Lir => Self::Lir,
            #[cfg(feature = "jit")]
            ListingArg::Clif => Self::CraneliftIr,
            #[cfg(feature = "jit")]
            ListingArg::Asm => Self::MachineCode,
        }
    }
}

impl From<EngineArg> for Engine {
    fn from(engine: EngineArg) -> Self {
        match engine {
            EngineArg::Interp => Self::Interpreter,
            #[cfg(feature = "jit")]
            EngineArg::Jit => Self::Jit,
        }
    }
}

impl RunArgs {
    /// A word is a file if it is no JSON, and ends in `.ir` or names one.
    fn files_and_arguments(&self) -> (Vec<PathBuf>, &[String]) {
        let is_file = |word: &&String| {
            serde_json::from_str::<serde_json::Value>(word).is_err()
                && (word.ends_with(".ir") || *word == "-" || Path::new(word).is_file())
        };
        let (files, arguments) = self.args.split_at(self.args.iter().take_while(is_file).count());
        (
            std::iter::once(self.file.clone()).chain(files.iter().map(PathBuf::from)).collect(),
            arguments,
        )
    }
}

impl Tool {
    pub(super) fn run(&self, args: &RunArgs) -> Result<()> {
        let wants_native_code = args.emit.is_some_and(|listing| listing != ListingArg::Lir);
        if wants_native_code && matches!(args.engine, Some(EngineArg::Interp)) {
            let message = "`--emit` prints the JIT's code, so it cannot go with `--engine interp`";
            return Err(super::UsageError(message.into()).into());
        }
        let mut stats = Stats::default();
        let pipeline = self.pipeline(&args.pipeline)?;
        let (paths, arguments) = args.files_and_arguments();
        clash::check_stats(args.pipeline.stats.as_deref(), &paths, None)?;
        let mut module = self.load_all(&paths, &mut stats)?;
        let first =
            module.graphs.iter().next().map(|graph| module.context.text(graph.name()).to_owned());
        let name = args.entry.clone().or(first).unwrap_or_default();
        module.set_entries(&[&name])?;
        super::transform(&mut module, &pipeline, &args.pipeline, &mut stats)?;

        let engine = match args.engine {
            Some(engine) => engine.into(),
            #[cfg(feature = "jit")]
            None if wants_native_code => Engine::Jit,
            None => Engine::Interpreter,
        };
        if let Some(listing) = args.emit {
            let text = Program::new(&module, engine)?.listing(listing.into())?;
            let printed = files::write(None, |out| out.write_all(text.as_bytes()));
            stats.write(args.pipeline.stats.as_deref())?;
            return printed;
        }

        let mut worker = Worker::new(RunLimits {
            fuel: args.fuel,
            depth: args.max_depth,
            heap_bytes: args.max_heap,
        });
        let program = stats.time("compile_seconds", || -> Result<_> {
            let program = Program::new(&module, engine)?;
            // Otherwise the time to compile would count as the time to run.
            if args.pipeline.stats.is_some() {
                program.compile_all_for(&worker, &Threads::Automatic)?;
            }
            Ok(program)
        })?;
        drop(module);
        stats.record_engine(&program);
        let (function, types) = (program.dynamic_function(&name)?, program.types());
        let (params, given) = (function.params(), arguments.len());
        ensure!(
            params.len() == given,
            "the graph takes {}, but the number of arguments is {given}",
            types.display_list(params)
        );
        let parse = |(text, &ty): (&String, _)| {
            Parsed::new(text, ty, types)
                .with_context(|| format!("cannot read the argument `{}`", text.trim()))
        };
        let mut parsed = arguments.iter().zip(params).map(parse).collect::<Result<Vec<_>>>()?;

        let result = stats.time("run_seconds", || {
            function.call_with(&mut worker, &mut (), parsed.iter_mut().map(Parsed::as_argument))
        });
        stats.record_memory([
            ("code", program.committed_memory()),
            ("workers", worker.committed_memory()),
        ]);
        let printed = stats.time("print_seconds", || {
            let result = result.map_err(|error| *error)?;
            files::write(None, |out| writeln!(out, "{}", json::write(&result)))
        });
        stats.write(args.pipeline.stats.as_deref())?;
        printed
    }
}
