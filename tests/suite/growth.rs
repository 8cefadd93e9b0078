//! Work grows no faster than the input, by the counts that passes keep. `tests/memory` does the
//! same for allocations.

use inlayer::passes::Catalog;
use inlayer::prelude::*;
use inlayer::testing::{Case, Differential};

use crate::hostile::HOSTILE;
use crate::parse_main;

#[test]
fn nodes_visited_and_relabelled() {
    for (name, make) in HOSTILE {
        for passes in ["default", "inline-all,fold,cse,dce,licm,unroll"] {
            let mut module = parse_main(&make(30_000));
            let reports = Catalog::default()
                .pipeline(passes)
                .unwrap()
                .verify_each(true)
                .run(&mut module)
                .unwrap();
            let visited: u64 =
                reports.iter().filter_map(|report| report.counts.get("visited")).sum();
            // The cascade takes every round that it is given.
            let most = if name == "cascade" {
                100
            } else if name == "call chain" {
                60
            } else {
                6
            };
            assert!(
                visited < most * 30_000 && module.relabeled_count() < 30_000,
                "{name}, {passes}: {visited} visited, {} relabelled",
                module.relabeled_count()
            );
        }
    }
}

#[test]
fn hostile_programs_keep_their_meaning() {
    for (name, make) in HOSTILE {
        let case = Case {
            module: parse_main(&make(300)),
            entry: "main".into(),
            inputs: [0, 1, 2].map(|x| vec![Data::Int(x)]).into(),
        };
        assert!(Differential::new().check(&case, optimize).unwrap() >= 2, "{name}");
    }
}
