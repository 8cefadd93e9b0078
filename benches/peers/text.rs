//! Parsing beside LLVM, and printing beside TorchScript. Each gets its own flattened program.

use crate::contenders::{best, command, inlayer, llvm_total, output, torchscript, write};
use crate::support::shapes::Program;
use crate::{per_op, ratio, sources};

pub(crate) fn table(shapes: &[String]) -> Option<()> {
    println!(
        "| Shape | Parse | LLVM | Ratio | Print | TorchScript | Ratio |\n|---|--:|--:|--:|--:|--:|--:|"
    );
    for shape in shapes {
        let (program, folder) = (Program::new(shape, 100_000), tempfile::tempdir().ok()?);
        let (entry, file) = (program.entry(), |name, text: &str| write(folder.path(), name, text));
        let (flat, flat_llvm) = (file("flat.ir", "")?, file("flat.ll", "")?);
        inlayer(&file("input.ir", &program.to_ir())?, &entry, "inline-all", &flat)?;
        let [parse, print] = ["parse_seconds", "print_seconds"]
            .map(|key| best(|| inlayer(&flat, &entry, "", "/dev/null")?[key].as_f64()));
        let llvm = llvm_parse(&file("input.ll", &sources::llvm(&program))?, &flat_llvm)
            .map(|seconds_for_each| seconds_for_each * program.ops as f64);
        let torch = torchscript(&[
            &file("input.py", &sources::torchscript(&program))?,
            &entry,
            "inline",
            "print",
        ]);
        let cells = [(parse, llvm), (print, torch)].map(|(ours, theirs)| {
            format!(
                "{} | {} | {}",
                per_op(ours, program.ops),
                per_op(theirs, program.ops),
                ratio(theirs, ours)
            )
        });
        println!("| {shape} | {} |", cells.join(" | "));
    }
    Some(())
}

/// The seconds for each instruction. LLVM's inliner simplifies as it copies, so these are counted, and
/// where little is left of the program, the original is parsed.
fn llvm_parse(original: &str, flat: &str) -> Option<f64> {
    output(command("opt-22", false).args([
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
    Some(
        best(|| {
            llvm_total(
                output(command("opt-22", false).args(arguments))?.split_once("LLVM IR Parsing")?.1,
            )
        })? / count(file) as f64,
    )
}
