//! The command line's contract.

use std::io::{Read, Write};
use std::process::{Command, Stdio};

const SAMPLE: &str = "examples/classifier.ir";

fn command(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_inlayer"));
    command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// The exit status, standard output and standard error.
pub(crate) fn run(args: &[&str], input: &str) -> (i32, String, String) {
    let mut child = command(args).spawn().unwrap();
    // The command may end without reading.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let done = child.wait_with_output().unwrap();
    (
        done.status.code().unwrap(),
        String::from_utf8(done.stdout).unwrap(),
        String::from_utf8(done.stderr).unwrap(),
    )
}

#[test]
fn the_readme_command_flattens_the_sample() {
    let line = include_str!("../../README.md")
        .lines()
        .find_map(|line| line.strip_prefix("cargo run --release -- "))
        .unwrap();
    let (status, out, _) = run(&line.split(' ').collect::<Vec<_>>(), "");
    assert_eq!(
        (status, out.matches("graph @").count(), out.matches("aten::linear(%").count()),
        (0, 1, 3)
    );
    assert!(!out.contains("prim::Call"));
    assert_eq!(run(&["check", "-"], &out), (0, String::new(), String::new()));
}

#[test]
fn failures_have_their_status_and_name_their_cause() {
    let cases: [(&[&str], i32, &str); 7] = [
        (&["check", "-"], 1, "<stdin>:1:1"),
        (&["check", "absent.ir", SAMPLE], 1, "cannot read absent.ir"),
        (
            &["opt", SAMPLE, "--entry", "Classifier.froward"],
            1,
            "did you mean `Classifier.forward`?",
        ),
        (&["opt", SAMPLE, "-p", "inline-all", "--max-nodes", "40"], 1, "node limit of 40"),
        (&["opt", SAMPLE, "-o", "absent/out.ir"], 1, "cannot write absent/out.ir"),
        (&["opt", SAMPLE, "-p", "inline_all"], 2, "did you mean `inline-all`?"),
        (&["opt"], 2, "Usage"),
    ];
    for (args, expected, message) in cases {
        let (status, out, error) = run(args, "nonsense");
        assert!(
            status == expected && out.is_empty() && error.contains(message),
            "{args:?}: {status} {error}"
        );
    }
}

#[test]
fn the_output_may_be_the_input_and_is_replaced_only_on_success() {
    let folder = tempfile::tempdir().unwrap();
    let (file, stats) = (folder.path().join("model.ir"), folder.path().join("stats.json"));
    let (file, stats) = (file.to_str().unwrap(), stats.to_str().unwrap());
    std::fs::copy(SAMPLE, file).unwrap();
    assert_eq!(run(&["opt", file, "-o", file, "--entry", "absent"], "").0, 1);
    assert_eq!(std::fs::read(file).unwrap(), std::fs::read(SAMPLE).unwrap());
    assert_eq!(run(&["opt", file, "-o", file, "-p", "inline-all", "--stats", stats], "").0, 0);
    assert_eq!(
        std::fs::read_to_string(file).unwrap(),
        run(&["opt", SAMPLE, "-p", "inline-all"], "").1
    );
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 2);

    let stats: serde_json::Value = serde_json::from_slice(&std::fs::read(stats).unwrap()).unwrap();
    let pass = &stats["passes"][0];
    assert!(
        pass["name"] == "inline-all"
            && pass["nodes_after"].as_u64() > pass["nodes_before"].as_u64()
    );
    assert!(
        [
            &stats["parse_seconds"],
            &stats["print_seconds"],
            &stats["committed_bytes"],
            &pass["seconds"]
        ]
        .iter()
        .all(|figure| figure.as_f64() > Some(0.0))
    );
    assert_eq!(stats["relabeled_nodes"], 0);
}

#[cfg(unix)]
#[test]
fn the_output_may_be_a_device_or_a_link() {
    let printed = run(&["opt", SAMPLE], "").1;
    assert_eq!(run(&["opt", SAMPLE, "-o", "/dev/stdout"], ""), (0, printed.clone(), String::new()));
    let folder = tempfile::tempdir().unwrap();
    let (target, link) = (folder.path().join("target.ir"), folder.path().join("link.ir"));
    std::fs::write(&target, "old")
        .and_then(|()| std::os::unix::fs::symlink(&target, &link))
        .unwrap();
    assert_eq!(run(&["opt", SAMPLE, "-o", link.to_str().unwrap()], "").0, 0);
    assert!(link.is_symlink() && std::fs::read_to_string(target).unwrap() == printed);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let mut child = command(&["opt", "-"]).spawn().unwrap();
    let nodes = "= t::op()\n".repeat(100_000);
    child
        .stdin
        .take()
        .unwrap()
        .write_all(format!("graph():\n{nodes}return ()").as_bytes())
        .unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let done = child.wait_with_output().unwrap();
    assert!(done.status.success() && done.stderr.is_empty());
}

#[test]
fn what_is_no_ir_text_is_named_with_the_way_out() {
    let cases: [(&[u8], &str); 9] = [
        (b"\x1b[32mgraph\x1b[0m():\n  return ()", "colour codes"),
        (b"# Old.\rgraph():\r  return ()\r", "CR alone"),
        (b"PK\x03\x04\0\0model/data.pkl", "export.py MODEL.pt"),
        (b"\x80\x02\x8a\nl\xfc", "export.py MODEL.pt"),
        (b"\"\"\"A model.\"\"\"\nimport torch\n", "export.py FILE.py:FUNCTION"),
        (b"graph():\n  return () # \xc3\xa9\xe9\n", ":2:16: the bytes here are not valid UTF-8"),
        (b"\xff\xfeg\0r\0a", ":1:3: the bytes here are not valid UTF-16LE"),
        (b"\xfe\xff\0#\0\n\xd8\0\0g", ":2:1: the bytes here are not valid UTF-16BE"),
        (b"graph(%count : int):\n  return (%cuont)", "did you mean `%count`?"),
    ];
    let file = tempfile::NamedTempFile::new().unwrap();
    for (bytes, message) in cases {
        std::fs::write(&file, bytes).unwrap();
        let (status, _, error) = run(&["check", file.path().to_str().unwrap()], "");
        assert!(status == 1 && error.starts_with("error: ") && error.contains(message), "{error}");
    }
}

#[test]
fn a_byte_order_mark_chooses_the_encoding() {
    let text = "\u{feff}graph(%x : str):\r\n  %y : str = prim::Constant[value=\"né🦀\"]()\r\n  return (%y)\r\n";
    let encodings: [Vec<u8>; 3] = [
        text.into(),
        text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    let file = tempfile::NamedTempFile::new().unwrap();
    for bytes in encodings {
        std::fs::write(&file, bytes).unwrap();
        for name in [file.path().to_str().unwrap(), "-"] {
            let stdin = file.reopen().unwrap();
            let done = command(&["run", name, "\"\""]).stdin(stdin).output().unwrap();
            assert_eq!(String::from_utf8(done.stdout).unwrap(), "\"né🦀\"\n");
        }
    }
}

fn identity(ty: &str) -> String {
    format!("graph(%x : {ty}):\n  return (%x)")
}

#[test]
fn every_spelling_of_a_number_is_an_argument() {
    let cases = [
        ("int", "-7", "-7"),
        ("int", "-0", "0"),
        ("int", "-9223372036854775808", "-9223372036854775808"),
        ("float", "-0", "-0.0"),
        ("float", "-25e-2", "-0.25"),
        ("float", "-2.5E+1", "-25.0"),
        ("float", "-.5", "-0.5"),
        ("float", "-Infinity", "-Infinity"),
        ("float", "-inf", "-Infinity"),
        ("float", "-1e999", "-Infinity"),
        ("float", "-NaN", "NaN"),
        ("float?", "nan", "NaN"),
        ("float[]", "[2, NaN,-Infinity ]", "[2.0, NaN, -Infinity]"),
        ("float[][]", "[[], [inf]]", "[[], [Infinity]]"),
        ("(str, float, bool)", r#"["NaN, \"]", NaN, true]"#, r#"["NaN, \"]", NaN, true]"#),
    ];
    for (ty, argument, result) in cases {
        for words in [[argument, "-O"], ["-O", argument], ["--", argument]] {
            let args = [&["--max-nodes", "9", "run", "-"], &words[..]].concat();
            let (_, out, error) = run(&args, &identity(ty));
            assert_eq!(out.trim_end(), result, "{words:?}: {error}");
        }
    }
}

#[test]
fn a_slice_may_hold_what_json_lacks() {
    for ty in ["float", "f32"] {
        let second = format!(
            "graph(%x : Slice({ty})):
               %i : int = prim::Constant[value=1]()
               %y : {ty} = slice::get(%x, %i)
               return (%y)"
        );
        let (_, out, error) = run(&["run", "-", "[NaN, -Infinity, 3]"], &second);
        assert_eq!(out, "-Infinity\n", "{error}");
    }
}

#[test]
fn a_wrong_argument_is_refused_with_its_cause() {
    let deep = "[".repeat(10_000);
    let cases: [(&str, &[&str], i32, &str); 10] = [
        ("int", &["-1e-5"], 1, "`-1e-5`: it is no int"),
        ("int[]", &["[1, NaN]"], 1, "it is no int[]"),
        ("str", &["NaN"], 1, "it is no str"),
        ("float", &["-1e"], 1, "expected a JSON value at character 1"),
        ("float[]", &["[1, ]"], 1, "expected a JSON value at character 5"),
        ("float[]", &["[1 2]"], 1, "expected `,` or `]` at character 4"),
        ("float[]", &["[1]]"], 1, "expected the end at character 4"),
        ("float[]", &[&deep], 1, "arrays nest more than 128 deep"),
        ("float", &["-1", "-x"], 2, "unexpected argument '-x'"),
        ("float", &["--entry", "-1e-5", "1"], 2, "unexpected argument"),
    ];
    for (ty, words, expected, message) in cases {
        let (status, _, error) = run(&[&["run", "-"], words].concat(), &identity(ty));
        assert!(status == expected && error.contains(message), "{words:?}: {status} {error}");
    }
}

#[cfg(feature = "jit")]
#[test]
fn a_listing_goes_with_the_jit_but_not_with_the_interpreter() {
    for listing in ["asm", "clif"] {
        let emit = |engine: &[&str]| {
            run(&[&["run", "-", "--emit", listing], engine].concat(), &identity("int"))
        };
        for engine in [&[][..], &["--engine", "jit"]] {
            let (status, out, error) = emit(engine);
            assert!(status == 0 && out.contains("ret"), "{out}{error}");
        }
        let (status, _, error) = emit(&["--engine", "interp"]);
        assert!(status == 2 && error.contains("cannot go with `--engine interp`"), "{error}");
    }
}

#[cfg(unix)]
#[test]
fn no_output_overwrites_an_input_or_another_output() {
    use std::os::unix::fs::symlink;

    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let files = [
        ("a.ir", "graph @a():\n  return ()"),
        ("b.ir", "graph @b():\n  return ()"),
        ("old", "exit 0"),
    ];
    files.iter().for_each(|(name, text)| std::fs::write(path(name), text).unwrap());
    std::fs::hard_link(path("a.ir"), path("hard")).unwrap();
    for (target, link) in [("a.ir", "soft"), (".", "here"), ("new", "dangling")] {
        symlink(target, path(link)).unwrap();
    }
    let shell = |line: &str| {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("\"$0\" {line}"), env!("CARGO_BIN_EXE_inlayer")]);
        shell.current_dir(&folder).output().unwrap()
    };
    let refused = [
        "opt a.ir --stats a.ir",
        "opt a.ir --stats here/a.ir",
        "opt a.ir --stats soft",
        "opt soft --stats hard",
        "opt - --stats a.ir < a.ir",
        "opt - --stats /dev/stdin < a.ir",
        "run a.ir b.ir --stats b.ir",
        "dot a.ir b.ir --stats ./b.ir",
        "dot a.ir -o soft",
        "opt a.ir -o old --stats here/old",
        "opt a.ir -o new --stats here/new",
        "dot a.ir -o dangling --stats new",
        "run a.ir --stats old >> old",
        "opt a.ir -o old --stats - >> old",
        "reduce a.ir -o here/old -- sh old",
    ];
    for line in refused {
        let done = shell(line);
        let error = String::from_utf8(done.stderr).unwrap();
        assert!(done.status.code() == Some(2) && error.contains("same file"), "{line}: {error}");
        for (name, text) in files {
            assert_eq!(std::fs::read_to_string(path(name)).unwrap(), text, "{line}");
        }
        assert!(!path("new").exists(), "{line}");
    }
    assert_eq!(shell("opt a.ir --stats log 2> log").status.code(), Some(2));

    for line in ["opt a.ir -o /dev/null --stats /dev/null", "reduce b.ir -o b.ir -- true b.ir"] {
        assert!(shell(line).status.success(), "{line}");
    }
    for line in ["opt a.ir --stats - > both", "opt a.ir --stats /dev/stdout > both"] {
        assert!(shell(line).status.success(), "{line}");
        let both = std::fs::read_to_string(path("both")).unwrap();
        assert!(both.contains("graph @a") && both.contains("parse_seconds"), "{line}: {both}");
    }
}

#[test]
fn colour_needs_a_terminal_or_a_request() {
    let is_coloured = |variables: &[(&str, &str)]| {
        let mut check = command(&["check", "absent.ir"]);
        check.env_clear().envs(variables.iter().copied()).output().unwrap().stderr.contains(&0x1b)
    };
    assert!(!is_coloured(&[]) && is_coloured(&[("CLICOLOR_FORCE", "1")]));
    assert!(!is_coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[cfg(unix)]
#[test]
fn help_and_completions_use_the_name_of_the_program() {
    use std::os::unix::process::CommandExt;

    let printed = |args: &[&str]| {
        String::from_utf8(command(args).arg0("/bin/mine").output().unwrap().stdout).unwrap()
    };
    for name in ["check", "opt", "run", "dot", "reduce", "completions"] {
        let help = printed(&[name, "--help"]);
        assert!(help.contains(&format!("Examples:\n  mine {name} ")), "{help}");
        assert!(!help.contains("inlayer") && printed(&["--help"]).contains(name), "{help}");
    }
    let script = printed(&["completions", "fish"]);
    assert!(script.contains("complete -c mine") && script.contains("verify-each"));
}

#[test]
fn the_commands_of_the_manual_succeed() {
    let lines = include_str!("../../docs/cli.md").lines();
    let commands: Vec<_> = lines.filter_map(|line| line.strip_prefix("$ inlayer ")).collect();
    assert!(commands.len() >= 6);
    for line in commands {
        let words = line.split(' ').take_while(|word| !["|", ">"].contains(word));
        let program = |word| if word == "inlayer" { env!("CARGO_BIN_EXE_inlayer") } else { word };
        let (status, _, error) = run(&words.map(program).collect::<Vec<_>>(), "");
        assert_eq!(status, 0, "{line}: {error}");
    }
}
