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
        let flattened = output(command("opt-22", false).args([
            &file("input.ll", &sources::llvm(&program))?,
            "-passes=always-inline,globaldce",
            "-S",
            "-o",
            &flat_llvm,
        ]));
        let llvm = flattened.and_then(|_| {
            let arguments = [
                &flat_llvm,
                "-passes=no-op-module",
                "-time-passes",
                "-disable-verify",
                "-disable-output",
            ];
            best(|| {
                llvm_total(
                    output(command("opt-22", false).args(arguments))?
                        .split_once("LLVM IR Parsing")?
                        .1,
                )
            })
        });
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
