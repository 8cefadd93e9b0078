//! The parts of the manual that are not Rust: its IR, its links, and the reference of ops.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use inlayer::ir::eval::{Evaluation, Operator, Scalar};
use inlayer::ir::{Operands, Traits};
use inlayer::prelude::*;

use crate::parse;
use crate::round_trip::print;

fn pages() -> impl Iterator<Item = (std::path::PathBuf, String)> {
    let docs = std::fs::read_dir("docs")
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file());
    docs.chain(["README.md", "ARCHITECTURE.md"].map(Into::into))
        .map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
}

#[test]
fn every_example_of_ir_prints_as_it_is_written() {
    let texts: Vec<String> = pages().map(|(_, text)| text).collect();
    let examples: Vec<&str> = texts
        .iter()
        .flat_map(|text| text.split("```ir\n").skip(1))
        .filter_map(|rest| rest.split("```").next())
        .collect();
    assert!(examples.len() >= 3);
    examples.into_iter().for_each(|example| assert_eq!(print(&parse(example)), example));
}

#[test]
fn every_link_leads_somewhere() {
    for (path, text) in pages() {
        let links =
            text.split("](").skip(1).filter_map(|rest| rest.split_once(')')).map(|(link, _)| link);
        for (file, heading) in links
            .filter(|link| link.contains(".md") || link.contains('/') || link.starts_with('#'))
            .map(|link| link.split_once('#').unwrap_or((link, "")))
        {
            let target = if file.is_empty() {
                path.clone()
            } else {
                path.parent().unwrap_or(Path::new("")).join(file)
            };
            let anchor = |line: &str| {
                line.trim_start_matches(['#', ' '])
                    .to_lowercase()
                    .replace('`', "")
                    .replace(' ', "-")
            };
            let has_heading = || {
                std::fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            assert!(
                target.exists() && (heading.is_empty() || has_heading()),
                "{path:?} links to {file}#{heading}"
            );
        }
    }
}

fn effects(def: &OpDef) -> String {
    let effects = def.effects();
    if effects == Effects::ANYTHING {
        return "what its callee does".into();
    }
    let name = |index: usize| {
        def.schema()
            .and_then(|schema| schema.params().get(index))
            .map(|param| format!("`{}`", param.name))
    };
    let on = |verb, operands: Operands| match (0..8)
        .filter(|&index| operands.contains(index))
        .filter_map(name)
        .collect::<Vec<_>>()
    {
        _ if operands.is_empty() => None,
        names if operands == Operands::ALL || names.is_empty() => {
            Some(format!("{verb} its operands"))
        }
        names => Some(format!("{verb} {}", names.join(", "))),
    };
    let traits = [
        (Traits::RAISES, "may raise"),
        (Traits::NEVER_RETURNS, "never returns"),
        (Traits::TESTS_IDENTITY, "tests identity"),
    ];
    let traits = traits.map(|(flag, words)| effects.has(flag).then(|| words.to_owned()));
    [on("reads", effects.reads), on("writes", effects.writes)]
        .into_iter()
        .chain(traits)
        .flatten()
        .collect::<Vec<_>>()
        .join("; ")
}

/// The types that `operator` takes, with a word for all the integers.
fn operand_types(operator: Operator) -> String {
    let takes =
        |scalar: &Scalar| operator.on(*scalar).exists() || operator.target() == Some(*scalar);
    let takes_integers = Scalar::ALL.iter().filter(|scalar| scalar.is_integer()).all(takes);
    let name = |scalar: Scalar| {
        if takes_integers && scalar.is_integer() { "integers" } else { scalar.name() }
    };
    let mut names: Vec<&str> = Scalar::ALL.into_iter().filter(takes).map(name).collect();
    names.dedup();
    names.join(", ")
}

fn reference() -> Result<String, std::fmt::Error> {
    let mut page = String::from(
        "# Ops\n\nThis page is generated from the definitions, by `tests/suite/manual.rs`.\n\n## Scalars\n\n\
         An op is named after its operands' type, as in `int::add`. Nothing converts by itself, and no\n\
         conversion is from a type to itself. The integers are listed with [the types](ir.md#types).\n\n\
         | Op | Operands | Types | Result |\n|---|--:|---|---|\n",
    );
    for operator in Operator::ALL {
        writeln!(
            page,
            "| `{}` | {} | {} | {} |",
            operator.name(),
            operator.arity(),
            operand_types(*operator),
            operator.summary()
        )?;
    }
    page += "\n## The other standard ops\n\n`t` is any type. Positions in strings count bytes. The `prim::` ops are described with \
             [the IR](ir.md#control-flow).\n\n| Op | Effects |\n|---|---|\n";
    let standard = Registry::new();
    for def in standard.ops().filter(|def| {
        !def.name().starts_with("prim::")
            && !matches!(def.evaluation(), Some(Evaluation::Formula(_)))
    }) {
        let summary =
            if let (None, Some(Evaluation::Builtin(builtin))) = (def.schema(), def.evaluation()) {
                format!(": {}", builtin.summary())
            } else {
                String::new()
            };
        writeln!(page, "| `{def:?}`{summary} | {} |", effects(def))?;
    }
    let torch = inlayer::torch::registry();
    let runnable =
        torch.ops().skip(standard.ops().count()).filter(|def| def.evaluation().is_some());
    let names: Vec<String> = runnable
        .map(|def| format!("`{}`", def.name()))
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect();
    page += "\n## TorchScript\n\nThese run on scalars, strings, lists and tuples, with [PyTorch's meaning](pytorch.md#what-runs).\n\n";
    writeln!(
        page,
        "{}",
        names.chunks(5).map(|line| line.join(", ")).collect::<Vec<_>>().join(",\n")
    )?;
    Ok(page)
}

#[test]
fn the_reference_of_ops_is_current() {
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        std::fs::write("docs/ops.md", reference().unwrap()).unwrap();
    }
    assert!(
        std::fs::read_to_string("docs/ops.md").unwrap() == reference().unwrap(),
        "run the tests with INSTA_UPDATE=always"
    );
}
