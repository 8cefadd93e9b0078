//! The `# run: ARGS -> OUTCOME` lines of the files under `tests/cases` hold after any pass, in
//! every engine.

use inlayer::prelude::*;

use crate::pipelines::pass_names;
use crate::{after, compile, parse_main};

#[test]
fn cases() {
    let mut runs = 0;
    insta::glob!("../cases", "*/*.ir", |path| {
        let text = std::fs::read_to_string(path).unwrap();
        let lines: Vec<_> = text
            .lines()
            .filter_map(|line| line.strip_prefix("# run:")?.split_once(" -> "))
            .collect();
        for passes in pass_names().into_iter().chain([String::new()]).filter(|_| !lines.is_empty())
        {
            for main in compile(&after(&passes, parse_main(&text))) {
                for (args, expected) in &lines {
                    let args: Vec<Data> = args
                        .split_whitespace()
                        .map(|arg| Data::Int(arg.parse().unwrap()))
                        .collect();
                    let outcome = main
                        .call(&args)
                        .map_or_else(|error| error.fault.to_string(), |result| result.to_string());
                    assert_eq!(outcome, *expected, "{path:?} after `{passes}` on {args:?}");
                    runs += 1;
                }
            }
        }
    });
    assert!(runs > 500);
}
