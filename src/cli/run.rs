//! The command `run`.

use anyhow::{Context, Result, ensure};
use inlayer_exec::{Program, RunLimits, Worker};

use super::args::RunArgs;
use super::json::{self, Parsed};
use super::stats::Stats;
use super::{Tool, files};

impl Tool {
    pub(super) fn run(&self, args: &RunArgs) -> Result<()> {
        let mut stats = Stats::default();
        let pipeline = self.pipeline(&args.pipeline)?;
        let mut module = self.load(&args.file, &mut stats)?;
        let first =
            module.graphs.iter().next().map(|graph| module.context.text(graph.name()).to_owned());
        let name = args.entry.clone().or(first).unwrap_or_default();
        module.set_entries(&[&name])?;
        super::transform(&mut module, &pipeline, &args.pipeline, &mut stats)?;

        let program =
            stats.time("compile_seconds", || Program::new(&module, args.engine.into()))?;
        drop(module);
        let (function, types) = (program.dynamic_function(&name)?, program.types());
        let (params, given) = (function.params(), args.args.len());
        ensure!(
            params.len() == given,
            "`{name}` takes {}, but {given} arguments are given",
            types.display_list(params)
        );
        let parse = |(text, &ty): (&String, _)| {
            Parsed::new(text, ty, types)
                .with_context(|| format!("cannot read the argument `{text}`"))
        };
        let mut parsed = args.args.iter().zip(params).map(parse).collect::<Result<Vec<_>>>()?;

        let mut worker = Worker::new(RunLimits {
            fuel: args.fuel,
            depth: args.max_depth,
            heap_bytes: args.max_heap,
        });
        let result = stats.time("run_seconds", || {
            function.call_with(&mut worker, &mut (), parsed.iter_mut().map(Parsed::as_argument))
        });
        let printed = stats.time("print_seconds", || {
            let result = result.map_err(|error| *error)?;
            files::write(None, |out| writeln!(out, "{}", json::write(&result)))
        });
        stats.write(args.pipeline.stats.as_deref())?;
        printed
    }
}
