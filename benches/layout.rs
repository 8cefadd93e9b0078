//! Why nodes are laid out as they are: copying a million two-operand nodes, with use lists and
//! positions, in inlayer's arena and in the two layouts that slotmap suggests.

#![allow(missing_docs, reason = "criterion's macros make public items")]
#![allow(dead_code, reason = "the baselines write fields that only a whole compiler would read")]

mod support;

use std::collections::HashMap;
use std::time::Duration;

use criterion::{BatchSize, Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use inlayer::ir::Treatment;
use slotmap::{DefaultKey as Key, Key as _, SecondaryMap, SlotMap};
use support::program::Expression;
use support::shapes;

/// What a node has in any layout: op, attributes, block, type, name and location.
type Payload = [u32; 7];

#[derive(Default)]
struct OwningNode {
    payload: Payload,
    position: u64,
    prev: Key,
    next: Key,
    operands: Vec<Key>,
    users: Vec<Key>,
}

#[derive(Default)]
struct IntrusiveNode {
    payload: Payload,
    position: u64,
    prev: Key,
    next: Key,
    first_use: (Key, u32),
    operands: [Use; 2],
}

#[derive(Default, Clone, Copy)]
struct Use {
    value: Key,
    prev: (Key, u32),
    next: (Key, u32),
}

/// The callee: each node's key, and its operands' keys. The first two are parameters.
type Source = [(Key, Option<[Key; 2]>)];

fn copy_owning(source: &Source) -> SlotMap<Key, OwningNode> {
    let (mut nodes, mut copies, mut prev) =
        (SlotMap::<Key, OwningNode>::new(), HashMap::new(), Key::null());
    for (position, &(key, operands)) in (0..).zip(source) {
        let values: Vec<Key> = operands.iter().flatten().map(|operand| copies[operand]).collect();
        let copy =
            nodes.insert(OwningNode { position, prev, operands: values, ..OwningNode::default() });
        for operand in operands.iter().flatten() {
            nodes[copies[operand]].users.push(copy);
        }
        if let Some(prev) = nodes.get_mut(std::mem::replace(&mut prev, copy)) {
            prev.next = copy;
        }
        copies.insert(key, copy);
    }
    nodes
}

fn copy_intrusive(source: &Source) -> SlotMap<Key, IntrusiveNode> {
    let mut nodes = SlotMap::<Key, IntrusiveNode>::with_capacity(source.len());
    let (mut copies, mut prev) = (SecondaryMap::with_capacity(source.len()), Key::null());
    for (position, &(key, operands)) in (0..).zip(source) {
        let copy = nodes.insert(IntrusiveNode { position, prev, ..IntrusiveNode::default() });
        for (index, &operand) in (0..).zip(operands.iter().flatten()) {
            let value = copies[operand];
            let next = std::mem::replace(&mut nodes[value].first_use, (copy, index));
            if let Some(user) = nodes.get_mut(next.0) {
                user.operands[next.1 as usize].prev = (copy, index);
            }
            nodes[copy].operands[index as usize] = Use { value, next, ..Use::default() };
        }
        if let Some(prev) = nodes.get_mut(std::mem::replace(&mut prev, copy)) {
            prev.next = copy;
        }
        copies.insert(key, copy);
    }
    nodes
}

fn layout(criterion: &mut Criterion) {
    let program = shapes::generate("burst", 1_000_000);
    let module = support::module(&program);
    let callee = module.graph("f0").unwrap();
    let mut arena = SlotMap::new();
    let mut source = vec![(arena.insert(()), None), (arena.insert(()), None)];
    for (_, expression) in &program.functions[0].statements {
        let Expression::Binary(_, a, b) = *expression else { unreachable!() };
        source.push((arena.insert(()), Some([source[a].0, source[b].0])));
    }
    println!(
        "bytes a node: inlayer {}, intrusive slotmap {}",
        callee.committed_memory().committed / callee.node_count(),
        size_of::<(IntrusiveNode, u32)>()
    );

    let mut group = criterion.benchmark_group("layout");
    group
        .sample_size(10)
        .sampling_mode(SamplingMode::Flat)
        .throughput(Throughput::Elements(source.len() as u64));
    group.warm_up_time(Duration::from_millis(500)).measurement_time(Duration::from_secs(3));
    group.bench_function("inlayer", |bencher| {
        let copy = |()| {
            module.context.copier().rebuild(callee, 0, &callee.extent(), |_, _| Treatment::Copy)
        };
        bencher.iter_batched(|| (), copy, BatchSize::PerIteration);
    });
    group.bench_function("slotmap, intrusive uses", |bencher| {
        bencher.iter_batched(|| &source[..], copy_intrusive, BatchSize::PerIteration);
    });
    group.bench_function("slotmap, nodes that own vectors", |bencher| {
        bencher.iter_batched(|| &source[..], copy_owning, BatchSize::PerIteration);
    });
}

criterion_group!(benches, layout);
criterion_main!(benches);
