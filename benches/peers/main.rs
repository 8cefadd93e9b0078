//! Compares inlayer with Cranelift, and with LLVM, MLIR and TorchScript where they are installed.
//! It prints Markdown tables of nanoseconds for each op. `docs/performance.md` gives the method.

mod contenders;
mod inlining;
mod library;
mod memory;
mod models;
mod sources;
#[path = "../support/mod.rs"]
mod support;
mod text;
mod timing;

use clap::Parser;
use support::shapes::SHAPES;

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
    /// The size for LLVM, MLIR and TorchScript
    #[arg(long, default_value_t = 100_000)]
    size: usize,
    /// The shapes to run [default: all]
    #[arg(value_parser = SHAPES)]
    shapes: Vec<String>,
    /// Time one job of a library, and print the seconds
    #[arg(long, hide = true, num_args = 1..)]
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

fn main() {
    let Options { tables, sizes, size, quick, mut shapes, child, .. } = Options::parse();
    if !child.is_empty() {
        return library::run_as_child(&child);
    }
    if shapes.is_empty() {
        shapes = SHAPES.map(String::from).into();
    }
    for table in tables {
        println!("\n## {table:?}\n");
        let outcome = match table {
            Table::Inline | Table::CleanUp => {
                let cleans_up = table == Table::CleanUp;
                inlining::beside_cranelift(&shapes, &sizes, cleans_up);
                if !quick {
                    inlining::beside_others(&shapes, size, cleans_up);
                }
                continue;
            }
            Table::Text | Table::Models if quick => continue,
            Table::Text => text::table(&shapes, size),
            Table::Models => models::table(),
            Table::Memory => memory::table(&shapes),
        };
        outcome.unwrap_or_else(|| {
            println!("\nThis needs a program that is missing: see docs/performance.md.")
        });
    }
}

fn per_op(seconds: Option<f64>, ops: usize) -> String {
    seconds.map_or("-".into(), |seconds| format!("{:.0}", seconds * 1e9 / ops as f64))
}

fn ratio(theirs: Option<f64>, ours: Option<f64>) -> String {
    multiple(theirs.zip(ours).map(|(theirs, ours)| theirs / ours))
}

fn multiple(ratio: Option<f64>) -> String {
    ratio.map_or("-".into(), |ratio| format!("{ratio:.*}x", usize::from(ratio < 20.0)))
}
