//! Inserts in several patterns, beside two simpler ways to keep positions.
//!
//! The baselines are bare linked lists, while inlayer's side makes whole nodes.

#![allow(missing_docs, reason = "criterion's macros make public items")]

#[path = "../tests/support/patterns.rs"]
mod patterns;

use std::time::Duration;

use criterion::{
    BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main,
};
use patterns::{List, PATTERNS};

#[derive(Clone, Copy)]
struct Link {
    prev: usize,
    next: usize,
    position: u64,
}

/// A circular list through entry 0, which is renumbered whole when a gap runs out.
struct Renumbering {
    links: Vec<Link>,
    /// PyTorch's rule: the n-th insert in a row before one node takes 1/(2 + n) of the gap.
    predicts: bool,
    streak: (usize, u64),
    relabeled: u64,
}

impl Renumbering {
    const GAP: u64 = 1 << 40;

    fn new(predicts: bool) -> Self {
        Self {
            links: vec![Link { prev: 0, next: 0, position: 0 }],
            predicts,
            streak: (0, 0),
            relabeled: 0,
        }
    }

    fn renumber(&mut self) {
        let (mut node, mut position) = (self.links[0].next, 0);
        while node != 0 {
            position += Self::GAP;
            self.links[node].position = position;
            (node, self.relabeled) = (self.links[node].next, self.relabeled + 1);
        }
    }
}

impl List for Renumbering {
    type Node = usize;

    fn append(&mut self) -> usize {
        self.before(0)
    }

    fn after(&mut self, node: usize) -> usize {
        self.before(self.links[node].next)
    }

    fn before(&mut self, next: usize) -> usize {
        let (node, prev) = (self.links.len(), self.links[next].prev);
        self.streak =
            (next, if self.predicts && self.streak.0 == next { self.streak.1 + 1 } else { 0 });
        let low = self.links[prev].position;
        let step = if next == 0 {
            Self::GAP
        } else {
            (self.links[next].position - low) / (2 + self.streak.1)
        };
        self.links.push(Link { prev, next, position: low + step });
        (self.links[prev].next, self.links[next].prev) = (node, node);
        if step == 0 {
            self.renumber();
        }
        node
    }

    fn relabeled(&self) -> u64 {
        self.relabeled
    }
}

fn order(criterion: &mut Criterion) {
    for pattern in PATTERNS {
        let mut group = criterion.benchmark_group(pattern);
        group.sample_size(10).sampling_mode(SamplingMode::Flat);
        group.warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_secs(1));
        let mut bench = |name, count: usize, run: &dyn Fn(usize) -> u64| {
            println!(
                "{pattern}/{name}/{count}: {:.2} relabelled for each insert",
                run(count) as f64 / count as f64
            );
            group.throughput(Throughput::Elements(count as u64));
            group.bench_function(BenchmarkId::new(name, count), |bencher| {
                bencher.iter(|| run(count))
            });
        };
        for count in [50_000, 1_000_000] {
            bench("inlayer", count, &|count| {
                patterns::insert(&mut patterns::empty_graph(), pattern, count)
            });
        }
        // These are quadratic on most patterns, so a million is out of reach.
        for (name, predicts) in [("midpoint", false), ("predicted gap", true)] {
            bench(name, 50_000, &|count| {
                patterns::insert(&mut Renumbering::new(predicts), pattern, count)
            });
        }
    }
}

criterion_group!(benches, order);
criterion_main!(benches);
