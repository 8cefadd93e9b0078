//! Running each compiler in a process of its own, and reading its time. Parsing is never counted.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use cranelift_codegen::control::ControlPlane;
use inlayer::passes::Catalog;

use crate::support::cranelift::Functions;
use crate::support::shapes::Program;
use crate::{Job, sources, support};

/// A run that takes longer, set-up included, is given up.
const PATIENCE: &str = "45";

pub(crate) fn command(program: impl AsRef<std::ffi::OsStr>, huge_pages: bool) -> Command {
    let mut command = Command::new("timeout");
    command
        .arg(PATIENCE)
        .arg(program)
        .env("GLIBC_TUNABLES", format!("glibc.malloc.hugetlb={}", u8::from(huge_pages)));
    command
}

/// All that the command printed, if it is installed and succeeded in time.
pub(crate) fn output(command: &mut Command) -> Option<String> {
    let done = command.output().ok().filter(|done| done.status.success())?;
    String::from_utf8([done.stdout, done.stderr].concat()).ok()
}

/// The wall time at the head of one of LLVM's reports.
pub(crate) fn llvm_total(report: &str) -> Option<f64> {
    report.split_once("seconds (")?.1.split_once(' ')?.0.parse().ok()
}

/// The best of five, or of one if that took a second.
pub(crate) fn best(mut run: impl FnMut() -> Option<f64>) -> Option<f64> {
    let first = run()?;
    Some((0..if first < 1.0 { 4 } else { 0 }).filter_map(|_| run()).fold(first, f64::min))
}

impl Job {
    fn passes(&self) -> &'static str {
        if self.cleans_up { "inline-all,fold,cse,dce" } else { "inline-all" }
    }

    /// Times `inlayer` or `cranelift` as a library, in a copy of this process.
    pub(crate) fn library(&self, name: &str, is_warm: bool, huge_pages: bool) -> Option<f64> {
        let mut child = command(std::env::current_exe().ok()?, huge_pages);
        child.args([
            "--child",
            name,
            if is_warm { "warm" } else { "fresh" },
            &self.shape,
            &self.size.to_string(),
        ]);
        child.args(self.cleans_up.then_some("--tables=clean-up"));
        // Not every process gets the huge pages that it asks for, so a warm run takes several too.
        best(|| output(&mut child)?.trim().parse().ok())
    }

    /// The other side of [`library`](Self::library).
    pub(crate) fn run_as_child(&self, name: &str, is_warm: bool) -> f64 {
        let program = Program::new(&self.shape, self.size);
        if name == "inlayer" {
            let pipeline = Catalog::default().pipeline(self.passes()).unwrap();
            return time(is_warm, support::module(&program), Clone::clone, |module| {
                drop(pipeline.run(module).unwrap())
            });
        }
        let (functions, target) = (Functions::new(&program), support::cranelift_target());
        let copy = |_: &_| functions.entry();
        time(is_warm, functions.entry(), copy, |entry| {
            functions.inline(entry);
            if self.cleans_up {
                entry.optimize(target, &mut ControlPlane::default()).unwrap();
            }
        })
    }

    /// Times the `inlayer` command, as `--stats` reports it.
    pub(crate) fn command(&self, program: &Program, folder: &Path) -> Option<f64> {
        let input = write(folder, "input.ir", &program.to_ir())?;
        best(|| pass_seconds(&inlayer(&input, &program.entry(), self.passes(), "/dev/null")?))
    }

    pub(crate) fn llvm(&self, program: &Program, folder: &Path) -> Option<f64> {
        let input = write(folder, "input.ll", &sources::llvm(program))?;
        let passes = if self.cleans_up {
            "-passes=always-inline,function(sccp,early-cse,dce)"
        } else {
            "-passes=always-inline"
        };
        best(|| {
            let report = output(command("opt-22", false).args([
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

    pub(crate) fn mlir(&self, program: &Program, folder: &Path) -> Option<f64> {
        let input = write(folder, "input.mlir", &sources::mlir(program))?;
        let pipeline = format!(
            "--pass-pipeline=builtin.module(inline{{default-pipeline=}}{})",
            if self.cleans_up { ",canonicalize,cse" } else { "" }
        );
        best(|| {
            let arguments =
                [&input, &pipeline, "--mlir-timing", "--verify-each=false", "-o", "/dev/null"];
            let report = output(command("mlir-opt-22", false).args(arguments))?;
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

    pub(crate) fn torchscript(&self, program: &Program, folder: &Path) -> Option<f64> {
        let input = write(folder, "input.py", &sources::torchscript(program))?;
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
) -> Option<serde_json::Value> {
    let arguments = ["opt", input, "--entry", entry, "-p", passes, "-o", printed, "--stats", "-"];
    serde_json::from_str(&output(command(env!("CARGO_BIN_EXE_inlayer"), false).args(arguments))?)
        .ok()
}

pub(crate) fn pass_seconds(stats: &serde_json::Value) -> Option<f64> {
    stats["passes"].as_array()?.iter().map(|pass| pass["seconds"].as_f64()).sum()
}

/// Runs a script of this project with the Python that has PyTorch.
pub(crate) fn python(script: &str, arguments: &[&str]) -> Option<String> {
    let mut python = command(std::env::var_os("TORCH_PYTHON")?, false);
    output(python.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join(script)).args(arguments))
}

pub(crate) fn torchscript(arguments: &[&str]) -> Option<f64> {
    python("benches/peers/torchscript.py", arguments)?.lines().next()?.parse().ok()
}

pub(crate) fn write(folder: &Path, name: &str, text: &str) -> Option<String> {
    let path = folder.join(name);
    std::fs::write(&path, text).ok()?;
    path.into_os_string().into_string().ok()
}

/// The time of one run, or the best of those that fit into a fifth of a second.
pub(crate) fn time<T>(
    is_warm: bool,
    mut input: T,
    copy: impl Fn(&T) -> T,
    run: impl Fn(&mut T),
) -> f64 {
    if is_warm {
        let keeping = |mut copy| {
            run(&mut copy);
            copy
        };
        return support::best(Duration::from_millis(200), || copy(&input), keeping);
    }
    let start = Instant::now();
    run(&mut input);
    start.elapsed().as_secs_f64()
}
