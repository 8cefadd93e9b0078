//! `inline-all` beside Cranelift's inliner, on each shape at three sizes, in a warm process.

#![allow(missing_docs, reason = "criterion's macros make public items")]

mod support;

use std::cell::LazyCell;
use std::time::Duration;

use criterion::{
    BatchSize, BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main,
};
use inlayer::passes::{InlineAll, Pass};
use support::cranelift::Functions;
use support::shapes::{self, SHAPES};

fn inline(criterion: &mut Criterion) {
    for shape in SHAPES {
        let mut group = criterion.benchmark_group(shape);
        group.sample_size(10).sampling_mode(SamplingMode::Flat);
        group.warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_secs(1));
        for size in [1_000, 100_000, 1_000_000] {
            let program = shapes::generate(shape, size);
            let (module, functions) = (
                LazyCell::new(|| support::module(&program)),
                LazyCell::new(|| Functions::new(&program)),
            );
            group.throughput(Throughput::Elements(program.ops as u64));
            group.bench_function(BenchmarkId::new("inlayer", size), |bencher| {
                bencher.iter_batched_ref(
                    || module.clone(),
                    |module| InlineAll.run_alone(module).unwrap(),
                    BatchSize::PerIteration,
                );
            });
            // Cranelift splits the caller's block at each call, so this one would take an hour.
            if (shape, size) != ("tiny", 1_000_000) {
                group.bench_function(BenchmarkId::new("cranelift", size), |bencher| {
                    bencher.iter_batched_ref(
                        || functions.entry(),
                        |entry| functions.inline(entry),
                        BatchSize::PerIteration,
                    );
                });
            }
        }
    }
}

criterion_group!(benches, inline);
criterion_main!(benches);
