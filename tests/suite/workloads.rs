//! The benchmarks' programs are what `docs/performance.md` says they are.

use inlayer::prelude::*;

use crate::program::Program as Workload;
use crate::shapes::{SHAPES, generate};
use crate::{after, parse};

fn module(workload: &Workload) -> Module {
    let mut module = parse(&workload.to_ir());
    module.set_entries(&[workload.entry()]).unwrap();
    module
}

/// How many nodes of the entry have one of these ops after `passes`.
fn count(workload: &Workload, passes: &str, ops: &[&str]) -> usize {
    let mut module = after(passes, module(workload));
    module.drop_unreachable();
    let text = module.to_string();
    ops.iter().map(|op| text.matches(&format!(" = {op}")).count()).sum()
}

#[test]
fn each_shape_has_about_the_ops_that_are_asked_for() {
    for shape in SHAPES {
        let workload = generate(shape, 4000);
        assert!((3800..=4200).contains(&workload.ops), "{shape}: {}", workload.ops);
        module(&workload).verify().unwrap();
    }
}

#[test]
fn a_third_of_the_ops_of_literals_fold() {
    let calls = 200;
    let workload = generate("literals", calls * 51);
    assert_eq!(workload.to_ir().matches("Constant[value").count(), 20 + calls);
    assert_eq!(workload.to_ir().matches(" = aten::").count(), 30);
    assert_eq!(count(&workload, "inline-all,fold,cse,dce", &["aten::"]), 20 * calls);
}

#[test]
fn one_arm_of_options_is_left_for_each_call() {
    let calls = 100;
    let workload = generate("options", calls * (16 * 12 + 15 * 3 + 1));
    assert_eq!(workload.to_ir().matches("prim::If").count(), 15);
    assert_eq!(count(&workload, "inline-all,fold,cse,dce", &["prim::If"]), 0);
    // A few arms compute something twice, or use an identity.
    let left = count(&workload, "inline-all,fold,cse,dce", &["aten::"]);
    assert!((11 * calls..=12 * calls).contains(&left), "{left}");
}
