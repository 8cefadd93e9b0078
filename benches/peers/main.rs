//! Compares inlayer with Cranelift, and with LLVM, MLIR and TorchScript where they are installed.
//! It prints Markdown tables of nanoseconds for each op. `docs/performance.md` gives the method.

mod contenders;
mod memory;
mod models;
mod sources;
#[path = "../support/mod.rs"]
mod support;
mod text;

use clap::Parser;
use support::shapes::{Program, SHAPES};

#[derive(Parser)]
struct Options {
    /// The tables to make
    #[arg(long, value_delimiter = ',', default_value = "inline,clean-up,text,models,memory")]
    tables: Vec<Table>,
    /// Compare with Cranelift alone
    #[arg(long)]
    quick: bool,
    /// The sizes for Cranelift
    #[arg(long, value_delimiter = ',', default_value = "1000,100000,1000000")]
    sizes: Vec<usize>,
    /// The shapes to run [default: all]
    shapes: Vec<String>,
    /// LIBRARY warm|fresh SHAPE SIZE: time one job, and print the seconds
    #[arg(long, hide = true, num_args = 4)]
    child: Vec<String>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Table {
    /// `inline-all`
    Inline,
    /// `inline-all,fold,cse,dce`
    CleanUp,
    /// Parsing and printing
    Text,
    /// `inline-all,simplify` on torchvision's models
    Models,
    /// Bytes for each node
    Memory,
}

struct Job {
    shape: String,
    size: usize,
    cleans_up: bool,
}

fn main() {
    let Options { tables, sizes, quick, mut shapes, child, .. } = Options::parse();
    if let [name, warmth, shape, size] = &child[..] {
        let job = Job {
            shape: shape.clone(),
            size: size.parse().unwrap(),
            cleans_up: tables == [Table::CleanUp],
        };
        return println!("{}", job.run_as_child(name, warmth == "warm"));
    }
    if shapes.is_empty() {
        shapes = SHAPES.map(String::from).into();
    }
    for table in tables {
        println!("\n## {table:?}\n");
        let outcome = match table {
            Table::Inline | Table::CleanUp => {
                inlining(&shapes, &sizes, table == Table::CleanUp, quick);
                continue;
            }
            Table::Text | Table::Models if quick => continue,
            Table::Text => text::table(&shapes),
            Table::Models => models::table(),
            Table::Memory => memory::table(&shapes),
        };
        outcome.unwrap_or_else(|| {
            println!("\nThis needs a program that is missing: see docs/performance.md.")
        });
    }
}

fn inlining(shapes: &[String], sizes: &[usize], cleans_up: bool, quick: bool) {
    println!(
        "| Shape | Ops | Process | inlayer | Cranelift | Ratio | Ratio on small pages |\n|---|--:|---|--:|--:|--:|--:|"
    );
    for shape in shapes {
        let runs = sizes.iter().flat_map(|&size| [(size, true), (size, false)]);
        for (size, is_warm) in runs.filter(|&(size, is_warm)| is_warm || size > 10_000) {
            against_cranelift(&Job { shape: shape.clone(), size, cleans_up }, is_warm);
        }
    }
    if !quick {
        println!("\n| Shape | inlayer | LLVM | MLIR | TorchScript |\n|---|--:|--:|--:|--:|");
        shapes
            .iter()
            .cloned()
            .for_each(|shape| against_others(&Job { shape, size: 100_000, cleans_up }));
    }
}

fn against_cranelift(job: &Job, is_warm: bool) {
    // Each side keeps its better time, of small pages and huge ones.
    let [(ours_small, ours), (theirs_small, theirs)] = ["inlayer", "cranelift"].map(|name| {
        let small = job.library(name, is_warm, false);
        let better =
            |small: f64| job.library(name, is_warm, true).map_or(small, |huge| small.min(huge));
        (small, small.map(better))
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
