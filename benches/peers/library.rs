//! Timing inlayer and Cranelift as libraries, with the default allocator, in copies of this process.

use std::time::{Duration, Instant};

use cranelift_codegen::control::ControlPlane;
use inlayer::passes::Catalog;
use inlayer::prelude::Module;

use crate::contenders::Job;
use crate::models;
use crate::support::cranelift::Functions;
use crate::support::{self, shapes};
use crate::timing::{Timing, command, output};

/// Only Cranelift's quadratic cases need longer, and they decide no lowest ratio.
const PATIENCE: Duration = Duration::from_secs(8);
/// How long a warm process goes on repeating a short job.
const REPEATING: Duration = Duration::from_millis(100);
/// A job that takes this long is not repeated: a cold start is a small part of it.
const LONG_JOB: Duration = Duration::from_secs(1);

/// The first run in a process, and the best of those that follow.
#[derive(Clone, Copy)]
pub(crate) struct LibraryTiming {
    pub(crate) fresh: Timing,
    pub(crate) warm: Timing,
}

/// Starts copies of this process, which give `words` to [`run_as_child`].
pub(crate) fn measure(words: &[&str]) -> LibraryTiming {
    let [fresh, warm] = Timing::of_each(|pages| {
        let mut child = command(std::env::current_exe().ok()?, pages, PATIENCE);
        let printed = output(child.arg("--child").args(words))?;
        let (fresh, warm) = printed.trim().split_once(' ')?;
        Some([fresh.parse().ok()?, warm.parse().ok()?])
    });
    LibraryTiming { fresh, warm }
}

impl Job {
    /// Times `inlayer` or `cranelift`.
    pub(crate) fn library(&self, name: &str) -> LibraryTiming {
        measure(&[name, &self.shape, &self.size.to_string(), &self.cleans_up.to_string()])
    }
}

/// Prints the fresh and the warm seconds of the job that `words` name.
pub(crate) fn run_as_child(words: &[String]) {
    let [fresh, warm] = match words {
        [name, file] if name == "model" => inlayer(models::PASSES, || models::load(file).unwrap()),
        [name, shape, size, cleans_up] => {
            let job = Job {
                shape: shape.clone(),
                size: size.parse().unwrap(),
                cleans_up: cleans_up.parse().unwrap(),
            };
            let program = shapes::generate(&job.shape, job.size);
            match name.as_str() {
                "inlayer" => inlayer(job.passes(), || support::module(&program)),
                "cranelift" => cranelift(&Functions::new(&program), job.cleans_up),
                _ => panic!("there is no library called {name}"),
            }
        }
        _ => panic!("{words:?} names no job"),
    };
    println!("{fresh} {warm}");
}

fn inlayer(passes: &str, load: impl Fn() -> Module) -> [f64; 2] {
    let pipeline = Catalog::default().pipeline(passes).unwrap();
    fresh_and_warm(load, Module::clone, |module| drop(pipeline.run(module).unwrap()))
}

fn cranelift(functions: &Functions, cleans_up: bool) -> [f64; 2] {
    let target = support::cranelift_target();
    fresh_and_warm(
        || functions.entry(),
        |_| functions.entry(),
        |entry| {
            functions.inline(entry);
            if cleans_up {
                entry.optimize(target, &mut ControlPlane::default()).unwrap();
            }
        },
    )
}

fn fresh_and_warm<T>(
    load: impl Fn() -> T,
    copy: impl Fn(&T) -> T,
    run: impl Fn(&mut T),
) -> [f64; 2] {
    let mut input = load();
    let start = Instant::now();
    run(&mut input);
    let fresh = start.elapsed();
    if fresh > LONG_JOB {
        return [fresh.as_secs_f64(); 2];
    }
    drop(input);
    let original = load();
    let keeping = |mut copy| {
        run(&mut copy);
        copy
    };
    [fresh.as_secs_f64(), support::best(REPEATING, || copy(&original), keeping)]
}
