//! The command `reduce`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::Args;
use inlayer_ir::Module;

use super::judge::{Judge, JudgeArgs};
use super::stats::Stats;
use super::{Tool, clash, files, input, terminal};
use crate::reduce::try_reduce;

#[derive(Args)]
pub(super) struct ReduceArgs {
    /// IR files, which are linked into one module, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Start from only this graph and what it reaches (repeatable) [default: all graphs]
    #[arg(long = "entry", value_name = "NAME")]
    entries: Vec<String>,
    /// Write the smallest module here
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    judge: JudgeArgs,
}

impl Tool {
    pub(super) fn reduce(&self, args: &ReduceArgs) -> Result<()> {
        // The module may be reduced in place, but must not replace the script that judges it.
        let mut judge_files = args.judge.words();
        judge_files.retain(|word| !clash::is_among(word, &args.files));
        clash::check_output(args.output.as_deref(), &judge_files)?;
        let mut module = self.load_all(&args.files, &mut Stats::default())?;
        super::keep_entries(&mut module, &args.entries)?;
        module.drop_unreachable();
        let judge = Judge::new(&args.judge).context("cannot prepare to run the command")?;

        let before = module.to_string().lines().count();
        let (mut smallest, mut lines, mut runs, mut last) = (None, before, 0, None);
        let outcome = terminal::with_progress("running the command", |progress| {
            try_reduce(&module, |candidate: &Module| {
                let text = candidate.to_string();
                let verdict = last.insert(judge.run(&text)?);
                if verdict.is_interesting {
                    (lines, smallest) = (text.lines().count(), Some(text));
                }
                runs += 1;
                progress.set_message(format!("{lines} of {before} lines left after {runs} runs"));
                anyhow::Ok(verdict.is_interesting)
            })
        });
        // What has been won is written even after an interrupt.
        if let Some(text) = smallest {
            files::write(args.output.as_deref(), |out| out.write_all(text.as_bytes()))?;
            let _ = writeln!(io::stderr(), "reduced {before} lines to {lines} in {runs} runs");
        }
        if let (None, Some(verdict)) = (outcome?, last) {
            bail!(
                "{} is not interesting to begin with: {verdict}",
                input::display_name(&args.files[0])
            );
        }
        Ok(())
    }
}
