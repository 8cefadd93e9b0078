//! Compares inlayer with Cranelift, and with LLVM, MLIR and TorchScript where they are installed.
//! It prints Markdown tables of nanoseconds for each op. `docs/performance.md` gives the method.

mod contenders;
mod sources;
#[path = "../support/mod.rs"]
mod support;

use clap::Parser;
use support::shapes::{Program, SHAPES};

#[derive(Parser)]
struct Options {
    /// Also fold constants, and remove common and dead code
    #[arg(long)]
    clean_up: bool,
    /// Compare with Cranelift alone
    #[arg(long)]
    quick: bool,
    /// The shapes to run [default: all]
    shapes: Vec<String>,
    /// LIBRARY warm|fresh SHAPE SIZE: time one job, and print the seconds
    #[arg(long, hide = true, num_args = 4)]
    child: Vec<String>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

struct Job {
    shape: String,
    size: usize,
    cleans_up: bool,
}

fn main() {
    let Options { clean_up: cleans_up, quick, mut shapes, child, .. } = Options::parse();
    if let [name, warmth, shape, size] = &child[..] {
        let job = Job { shape: shape.clone(), size: size.parse().unwrap(), cleans_up };
        return println!("{}", job.run_as_child(name, warmth == "warm"));
    }
    if shapes.is_empty() {
        shapes = SHAPES.map(String::from).into();
    }
    println!(
        "| Shape | Ops | Process | inlayer | Cranelift | Ratio | Ratio on small pages |\n|---|--:|---|--:|--:|--:|--:|"
    );
    for shape in &shapes {
        for (size, is_warm) in [
            (1_000, true),
            (100_000, true),
            (100_000, false),
            (1_000_000, true),
            (1_000_000, false),
        ] {
            against_cranelift(&Job { shape: shape.clone(), size, cleans_up }, is_warm);
        }
    }
    if !quick {
        println!("\n| Shape | inlayer | LLVM | MLIR | TorchScript |\n|---|--:|--:|--:|--:|");
        shapes
            .into_iter()
            .for_each(|shape| against_others(&Job { shape, size: 100_000, cleans_up }));
    }
}

fn against_cranelift(job: &Job, is_warm: bool) {
    // Each side keeps its better time, of small pages and huge ones.
    let [(ours_small, ours), (theirs_small, theirs)] = ["inlayer", "cranelift"].map(|name| {
        let small = job.library(name, is_warm, false);
        (small, small.and_then(|small| Some(small.min(job.library(name, is_warm, true)?))))
    });
    let (ops, process) =
        (Program::new(&job.shape, job.size).ops, if is_warm { "warm" } else { "fresh" });
    let cells = [
        per_op(ours, ops),
        per_op(theirs, ops),
        ratio(theirs, ours),
        ratio(theirs_small, ours_small),
    ];
    println!("| {} | {} | {process} | {} |", job.shape, job.size, cells.join(" | "));
}

fn against_others(job: &Job) {
    let (program, folder) = (Program::new(&job.shape, job.size), tempfile::tempdir().unwrap());
    let ours = job.command(&program, folder.path());
    let cells = [Job::llvm, Job::mlir, Job::torchscript].map(|peer| {
        match peer(job, &program, folder.path()) {
            None => "-".into(),
            theirs => format!("{} ({})", per_op(theirs, program.ops), ratio(theirs, ours)),
        }
    });
    println!("| {} | {} | {} |", job.shape, per_op(ours, program.ops), cells.join(" | "));
}

fn per_op(seconds: Option<f64>, ops: usize) -> String {
    seconds.map_or("-".into(), |seconds| format!("{:.1}", seconds * 1e9 / ops as f64))
}

fn ratio(theirs: Option<f64>, ours: Option<f64>) -> String {
    theirs.zip(ours).map_or("-".into(), |(theirs, ours)| format!("{:.1}x", theirs / ours))
}
