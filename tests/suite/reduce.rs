//! Shrinking modules.

use std::collections::HashSet;

use inlayer::passes::{Pass, Rewrites};
use inlayer::prelude::*;
use inlayer::reduce::{reduce, try_reduce};

use crate::cli::run;
use crate::parse;

const LEDGER: &str = "examples/ledger.ir";

fn ledger() -> Module {
    parse(&std::fs::read_to_string(LEDGER).unwrap())
}

fn result(module: &Module) -> Option<Data> {
    let function = Program::new(module, Engine::Interpreter).ok()?.dynamic_function("main").ok()?;
    let mut worker = Worker::new(RunLimits { fuel: Some(1000), ..RunLimits::default() });
    let args = vec![Data::Int(-7); function.params().len()];
    function.call_with(&mut worker, &mut (), &args).ok()
}

#[test]
fn a_planted_miscompile_shrinks_to_its_cause() {
    // These two round negative numbers differently.
    let wrong = Rewrites::new("wrong").rule("aten::floordiv", |found| {
        found.op("aten::__round_to_zero_floordiv", &found.operands::<2>()?)
    });
    let mut seen = HashSet::new();
    let is_miscompiled = |candidate: &Module| {
        candidate.verify().unwrap();
        assert!(seen.insert(candidate.to_string()));
        let mut rewritten = candidate.clone();
        wrong.run_alone(&mut rewritten).unwrap();
        result(candidate) != result(&rewritten)
    };
    let small = reduce(&ledger(), is_miscompiled).unwrap().to_string();
    assert!(small.contains("aten::floordiv") && small.lines().count() <= 5, "{small}");
    assert!(seen.len() < 150, "{} tests", seen.len());
}

#[test]
fn one_node_is_found_in_few_tests_among_many() {
    let step = |i| format!("%{} : int = t::op{}(%{i})\n", i + 1, if i == 1234 { "X" } else { "" });
    let nodes: String = (0..4000).map(step).collect();
    let mut tests = 0;
    let small = reduce(&parse(&format!("graph(%0 : int):\n{nodes}return (%4000)")), |candidate| {
        tests += 1;
        candidate.to_string().contains("t::opX")
    });
    assert!(small.unwrap().node_count() <= 2 && tests < 100, "{tests} tests");
}

#[test]
fn whatever_node_is_wanted_little_else_stays() {
    for op in ["aten::floordiv", "aten::append", "aten::gt", "prim::Loop", "exit s"] {
        let small = reduce(&ledger(), |candidate| {
            candidate.to_string().lines().any(|line| line.contains(op) && !line.starts_with("op "))
        });
        let small = small.unwrap();
        assert!(small.graphs.len() == 1 && small.node_count() <= 3, "{op}:\n{small}");
    }
}

#[test]
fn a_dull_module_and_a_failing_test_are_told_apart() {
    assert!(reduce(&ledger(), |_| false).is_none());
    assert_eq!(try_reduce(&ledger(), |_| Err("broken")).unwrap_err(), "broken");
}

#[test]
fn the_command_shrinks_what_makes_another_command_fail() {
    let failing = ["--keep-if", "failure", "--matching", "aten::relu_", "--"];
    let text = "graph(%x : int):
        %y : int = aten::neg(%x)
        %z : int = aten::relu_(%y)
        %w : int = aten::neg(%z)
        return (%w)";
    let command = [env!("CARGO_BIN_EXE_inlayer"), "run", "{}", "1"];
    let (status, out, log) = run(&[&["reduce", "-"], &failing[..], &command].concat(), text);
    assert!(status == 0 && log.starts_with("reduced 5 lines to 3"), "{log}");
    assert!(out.contains("aten::relu_(%x)"), "{out}");

    let (status, out, log) = run(&[&["reduce", "-", "--"], &command[..]].concat(), text);
    assert!(
        status == 1 && out.is_empty() && log.contains("not interesting to begin with"),
        "{log}"
    );
    let (status, _, log) = run(&["reduce", LEDGER, "--", "./absent; true"], "");
    assert!(status == 1 && log.contains("cannot run `./absent; true`"), "{log}");
}

#[test]
fn a_command_that_does_not_end_is_stopped() {
    let endless = "graph():
        %n : int = prim::Constant[value=9223372036854775807]()
        %go : bool = prim::Constant[value=1]()
         = prim::Loop(%n, %go)
          block0(%i : int):
            -> (%go)
        return ()";
    let args = ["reduce", "-", "--timeout", "0.1", "--", env!("CARGO_BIN_EXE_inlayer"), "run"];
    let (status, _, log) = run(&args, endless);
    assert!(status == 1 && log.contains("the command timed out"), "{log}");
}

#[cfg(unix)]
#[test]
fn a_signal_interrupts_unless_it_was_ignored_at_the_start() {
    use std::os::unix::process::CommandExt;

    for (name, signal) in [("HUP", libc::SIGHUP), ("INT", libc::SIGINT), ("TERM", libc::SIGTERM)] {
        let reduce_with = |disposition| {
            // The judge signals the reducer and itself.
            let judge = format!("kill -{name} $PPID $$; grep -q aten::floordiv \"$0\"");
            let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_inlayer"));
            command.args(["reduce", LEDGER, "--", "sh", "-c", &judge]);
            // SAFETY: `signal` may be called between a fork and an exec.
            unsafe {
                command.pre_exec(move || {
                    libc::signal(signal, disposition);
                    Ok(())
                });
            }
            command.output().unwrap()
        };
        let ignored = reduce_with(libc::SIG_IGN);
        let small = String::from_utf8(ignored.stdout).unwrap();
        assert!(ignored.status.success(), "{name}: {}", ignored.stderr.escape_ascii());
        assert!(small.contains("aten::floordiv") && small.lines().count() <= 5, "{small}");

        let heeded = reduce_with(libc::SIG_DFL);
        let error = String::from_utf8(heeded.stderr).unwrap();
        assert!(heeded.status.code() == Some(1) && error.contains("interrupted"), "{error}");
    }
}
