//! Starting the compilers that are commands, and reading their own reports of their times.

use std::path::Path;
use std::time::Duration;

use crate::sources;
use crate::support::pages::Pages;
use crate::support::program::Program;
use crate::timing::{Timing, command, output};

pub(crate) const PATIENCE: Duration = Duration::from_secs(20);

pub(crate) struct Job {
    pub(crate) shape: String,
    pub(crate) size: usize,
    /// Whether constant folding, CSE and DCE follow the inlining.
    pub(crate) cleans_up: bool,
}

/// The wall time at the head of one of LLVM's reports.
pub(crate) fn llvm_total(report: &str) -> Option<f64> {
    report.split_once("seconds (")?.1.split_once(' ')?.0.parse().ok()
}

impl Job {
    pub(crate) fn passes(&self) -> &'static str {
        if self.cleans_up { "inline-all,fold,cse,dce" } else { "inline-all" }
    }

    pub(crate) fn llvm(&self, program: &Program, folder: &Path) -> Timing {
        let input = write(folder, "input.ll", &sources::llvm(program));
        let passes = if self.cleans_up {
            "-passes=always-inline,function(sccp,early-cse,dce)"
        } else {
            "-passes=always-inline"
        };
        Timing::of(|pages| {
            let report = output(command("opt-22", pages, PATIENCE).args([
                &input,
                passes,
                "-time-passes",
                "-disable-verify",
                "-disable-output",
            ]))?;
            // One report is of the passes, and one of the analyses that they asked for.
            report.split("execution timing report").skip(1).map(llvm_total).sum()
        })
    }

    pub(crate) fn mlir(&self, program: &Program, folder: &Path) -> Timing {
        let input = write(folder, "input.mlir", &sources::mlir(program));
        let pipeline = format!(
            "--pass-pipeline=builtin.module(inline{{default-pipeline=}}{})",
            if self.cleans_up { ",canonicalize,cse" } else { "" }
        );
        Timing::of(|pages| {
            let arguments =
                [&input, &pipeline, "--mlir-timing", "--verify-each=false", "-o", "/dev/null"];
            let report = output(command("mlir-opt-22", pages, PATIENCE).args(arguments))?;
            let is_pass = |line: &&str| {
                ["Inliner", "Canonicalizer", "CSE"]
                    .iter()
                    .any(|pass| line.contains(&format!(")  {pass}")))
            };
            let wall_time =
                |line: &str| line.rsplit_once(" (")?.0.rsplit(' ').next()?.parse::<f64>().ok();
            report.lines().filter(is_pass).map(wall_time).sum()
        })
    }

    pub(crate) fn torchscript(&self, program: &Program, folder: &Path) -> Timing {
        let input = write(folder, "input.py", &sources::torchscript(program));
        let clean_up =
            if self.cleans_up { &["constant_propagation", "cse", "dce"][..] } else { &[] };
        torchscript(&[&[&*input, &program.entry(), "inline"], clean_up].concat())
    }
}

/// What `inlayer opt` gives as `--stats`.
pub(crate) fn inlayer(
    input: &str,
    entry: &str,
    passes: &str,
    printed: &str,
    pages: Pages,
) -> Option<serde_json::Value> {
    let arguments = ["opt", input, "--entry", entry, "-p", passes, "-o", printed, "--stats", "-"];
    serde_json::from_str(&output(
        command(env!("CARGO_BIN_EXE_inlayer"), pages, PATIENCE).args(arguments),
    )?)
    .ok()
}

/// Runs a script of this project with the Python that has PyTorch.
pub(crate) fn python(script: &str, arguments: &[&str], pages: Pages) -> Option<String> {
    let mut python = command(std::env::var_os("TORCH_PYTHON")?, pages, PATIENCE);
    output(python.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join(script)).args(arguments))
}

pub(crate) fn torchscript(arguments: &[&str]) -> Timing {
    Timing::of(|pages| {
        python("benches/peers/torchscript.py", arguments, pages)?.lines().next()?.parse().ok()
    })
}

/// Writes a file, and gives its path.
pub(crate) fn write(folder: &Path, name: &str, text: &str) -> String {
    let path = folder.join(name);
    std::fs::write(&path, text).unwrap();
    path.into_os_string().into_string().unwrap()
}
