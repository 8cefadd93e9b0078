//! `inline-all,simplify` on real models, beside PyTorch's own passes.

use crate::contenders::{best, inlayer, pass_seconds, python, torchscript, write};
use crate::ratio;

const MODELS: [&str; 8] = [
    "resnet18",
    "resnet152",
    "densenet121",
    "efficientnet_b0",
    "inception_v3",
    "convnext_tiny",
    "swin_t",
    "vit_b_16",
];
const PYTORCH_PASSES: [&str; 6] =
    ["inline", "constant_propagation", "peephole", "constant_pooling", "cse", "dce"];

pub(crate) fn table() -> Option<()> {
    println!("| Model | Nodes, flat | inlayer, ms | PyTorch, ms | Ratio |\n|---|--:|--:|--:|--:|");
    for model in MODELS {
        let folder = tempfile::tempdir().ok()?;
        let text = python(
            "torch/export.py",
            &[&format!("torchvision.models:{model}"), "-o", &write(folder.path(), "model.ir", "")?],
        )
        .and_then(|_| std::fs::read_to_string(folder.path().join("model.ir")).ok())?;
        let (file, entry) = (
            write(folder.path(), "model.ir", &text)?,
            text.split_once("graph @")?.1.split_once('(')?.0,
        );
        let run = || inlayer(&file, entry, "inline-all,simplify", "/dev/null");
        let (ours, theirs) = (
            best(|| pass_seconds(&run()?)),
            torchscript(&[&["torchvision", model], &PYTORCH_PASSES[..]].concat()),
        );
        println!(
            "| {model} | {} | {:.2} | {:.1} | {} |",
            run()?["passes"][0]["nodes_after"],
            ours? * 1e3,
            theirs? * 1e3,
            ratio(theirs, ours)
        );
    }
    Some(())
}
