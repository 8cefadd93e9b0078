//! The tables of inlining, alone or with the clean-up after it.

use crate::contenders::Job;
use crate::library::LibraryTiming;
use crate::support::pages::better;
use crate::support::shapes;
use crate::timing::Timing;
use crate::{multiple, per_op};

/// Up to this size, one run is too short to time, so there is no column for a fresh process.
const TOO_SHORT: usize = 10_000;

/// A peer's time over inlayer's.
#[derive(Clone, Copy, Default)]
struct Ratios {
    better_pages: Option<f64>,
    small_pages: Option<f64>,
}

impl Ratios {
    fn new(theirs: Timing, ours: Timing) -> Self {
        let divide = |theirs: Option<f64>, ours: Option<f64>| Some(theirs? / ours?);
        Self {
            better_pages: divide(theirs.better(), ours.better()),
            small_pages: divide(theirs.small_pages, ours.small_pages),
        }
    }

    fn lower(self, other: Self) -> Self {
        Self {
            better_pages: better(self.better_pages, other.better_pages),
            small_pages: better(self.small_pages, other.small_pages),
        }
    }

    fn both(self) -> String {
        format!("{}, {}", multiple(self.better_pages), multiple(self.small_pages))
    }
}

pub(crate) fn beside_cranelift(shapes: &[String], sizes: &[usize], cleans_up: bool) {
    let mut headings = Vec::new();
    for &size in sizes {
        headings.push(size.to_string());
        headings.extend((size > TOO_SHORT).then(|| format!("{size}, fresh")));
    }
    println!("| Shape | {} | Small pages |", headings.join(" | "));
    println!("|---|{}", "--:|".repeat(headings.len() + 1));
    let mut lowest = Ratios::default();
    for shape in shapes {
        let mut cells = Vec::new();
        let mut lowest_of_shape = Ratios::default();
        for &size in sizes {
            let job = Job { shape: shape.clone(), size, cleans_up };
            let ops = shapes::generate(shape, size).ops;
            let columns = |LibraryTiming { fresh, warm }| {
                std::iter::once(warm).chain((size > TOO_SHORT).then_some(fresh))
            };
            let pairs = columns(job.library("inlayer")).zip(columns(job.library("cranelift")));
            for (ours, theirs) in pairs {
                let ratios = Ratios::new(theirs, ours);
                lowest_of_shape = lowest_of_shape.lower(ratios);
                let time = per_op(ours.better(), ops);
                cells.push(format!("{time} ({})", multiple(ratios.better_pages)));
            }
        }
        println!("| {shape} | {} | {} |", cells.join(" | "), multiple(lowest_of_shape.small_pages));
        lowest = lowest.lower(lowest_of_shape);
    }
    println!("\nThe lowest ratio, on the better and on small pages: {}\n", lowest.both());
}

pub(crate) fn beside_others(shapes: &[String], size: usize, cleans_up: bool) {
    println!("| Shape | inlayer | On small pages | LLVM | MLIR | TorchScript |");
    println!("|---|--:|--:|--:|--:|--:|");
    let mut lowest = [Ratios::default(); 3];
    for shape in shapes {
        let job = Job { shape: shape.clone(), size, cleans_up };
        let program = shapes::generate(shape, size);
        let folder = tempfile::tempdir().unwrap();
        let ours = job.library("inlayer").fresh;
        let mut cells =
            vec![per_op(ours.better(), program.ops), per_op(ours.small_pages, program.ops)];
        for (peer, lowest) in [Job::llvm, Job::mlir, Job::torchscript].iter().zip(&mut lowest) {
            let theirs = peer(&job, &program, folder.path());
            let ratios = Ratios::new(theirs, ours);
            *lowest = lowest.lower(ratios);
            cells.push(match theirs.better() {
                None => "-".into(),
                time => format!("{} ({})", per_op(time, program.ops), ratios.both()),
            });
        }
        println!("| {shape} | {} |", cells.join(" | "));
    }
    println!("| Lowest | | | {} |", lowest.map(Ratios::both).join(" | "));
}
