//! Copying and comparing `Type`, beside types that are counted as PyTorch's are.

#![allow(missing_docs, reason = "criterion's macros make public items")]

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use inlayer::ir::{Type, Types};

const VALUES: usize = 4096;

#[derive(PartialEq, Eq)]
enum Counted {
    Int,
    Float,
    List(Arc<Counted>),
    Tuple(Vec<Arc<Counted>>),
}

/// Each thread copies the type of every value, and compares it with the one before.
fn copy_and_compare<T: Clone + Eq + Sync>(kinds: &[T], threads: usize, rounds: u64) -> Duration {
    let mut random = fastrand::Rng::with_seed(3);
    let values: Vec<T> = (0..VALUES).map(|_| kinds[random.usize(..kinds.len())].clone()).collect();
    let work = || {
        for _ in 0..rounds {
            let equal = values.windows(2).filter(|pair| black_box(pair[1].clone()) == pair[0]);
            black_box(equal.count());
        }
    };
    let start = Instant::now();
    std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
    start.elapsed()
}

fn types(criterion: &mut Criterion) {
    let table = Types::default();
    let tagged =
        [Type::INT, Type::FLOAT, table.list(Type::INT), table.tuple(&[Type::INT, Type::FLOAT])];
    let (int, float) = (Arc::new(Counted::Int), Arc::new(Counted::Float));
    let counted = [
        int.clone(),
        float.clone(),
        Arc::new(Counted::List(int.clone())),
        Arc::new(Counted::Tuple(vec![int, float])),
    ];

    let mut group = criterion.benchmark_group("copy and compare");
    group.throughput(Throughput::Elements(VALUES as u64));
    group.warm_up_time(Duration::from_millis(500)).measurement_time(Duration::from_secs(2));
    for threads in [1, 2] {
        group.bench_function(BenchmarkId::new("Type", threads), |bencher| {
            bencher.iter_custom(|rounds| copy_and_compare(&tagged, threads, rounds));
        });
        group.bench_function(BenchmarkId::new("Arc", threads), |bencher| {
            bencher.iter_custom(|rounds| copy_and_compare(&counted, threads, rounds));
        });
    }
}

criterion_group!(benches, types);
criterion_main!(benches);
