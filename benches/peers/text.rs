//! Parsing beside LLVM, and printing beside TorchScript. Each gets its own flattened program.

use crate::contenders::{PATIENCE, inlayer, llvm_total, torchscript, write};
use crate::support::pages::Pages;
use crate::support::shapes;
use crate::timing::{Timing, command, output};
use crate::{per_op, ratio, sources};

pub(crate) fn table(shapes: &[String], size: usize) -> Option<()> {
    println!(
        "| Shape | LLVM parses | inlayer | With locations | TorchScript prints | inlayer |\n|---|--:|--:|--:|--:|--:|"
    );
    for shape in shapes {
        let (program, folder) = (shapes::generate(shape, size), tempfile::tempdir().ok()?);
        let (entry, file) = (program.entry(), |name, text: &str| write(folder.path(), name, text));
        let (flat, flat_llvm) = (file("flat.ir", ""), file("flat.ll", ""));
        inlayer(&file("input.ir", &program.to_ir()), &entry, "inline-all", &flat, Pages::Small)?;
        // LLVM's text has no locations. TorchScript's print has them.
        let text = std::fs::read_to_string(&flat).ok()?;
        let code = text.lines().map(|line| line.split('#').next().unwrap_or(line).trim_end());
        let bare =
            file("bare.ir", &code.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n"));
        let [parse, parse_locations, print] =
            [(&bare, "parse_seconds"), (&flat, "parse_seconds"), (&flat, "print_seconds")].map(
                |(input, key)| {
                    Timing::of(|pages| {
                        inlayer(input, &entry, "", "/dev/null", pages)?[key].as_f64()
                    })
                    .better()
                },
            );
        let llvm = llvm_parse(&file("input.ll", &sources::llvm(&program)), &flat_llvm)
            .map(|seconds_for_each| seconds_for_each * program.ops as f64);
        let torch = torchscript(&[
            &file("input.py", &sources::torchscript(&program)),
            &entry,
            "inline",
            "print",
        ])
        .better();
        let beside =
            |ours, theirs| format!("{} ({})", per_op(ours, program.ops), ratio(theirs, ours));
        let cells = [
            per_op(llvm, program.ops),
            beside(parse, llvm),
            beside(parse_locations, llvm),
            per_op(torch, program.ops),
            beside(print, torch),
        ];
        println!("| {shape} | {} |", cells.join(" | "));
    }
    Some(())
}

/// The seconds for each instruction. LLVM's inliner simplifies as it copies, so these are counted,
/// and where little is left of the program, the original is parsed.
fn llvm_parse(original: &str, flat: &str) -> Option<f64> {
    output(command("opt-22", Pages::Small, PATIENCE).args([
        original,
        "-passes=always-inline,globaldce",
        "-S",
        "-o",
        flat,
    ]))?;
    let count =
        |file: &str| std::fs::read_to_string(file).map_or(0, |text| text.matches(" = ").count());
    let file = [original, flat].into_iter().max_by_key(|file| count(file))?;
    let arguments =
        [file, "-passes=no-op-module", "-time-passes", "-disable-verify", "-disable-output"];
    let timing = Timing::of(|pages| {
        let report = output(command("opt-22", pages, PATIENCE).args(arguments))?;
        llvm_total(report.split_once("LLVM IR Parsing")?.1)
    });
    Some(timing.better()? / count(file) as f64)
}
