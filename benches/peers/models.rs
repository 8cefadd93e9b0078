//! `inline-all,simplify` on real models, beside PyTorch's own passes.

use inlayer::passes::Catalog;
use inlayer::prelude::*;

use crate::contenders::{python, time, torchscript, write};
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
        let mut module = Parser::new(inlayer::torch::registry()).parse(&text).ok()?;
        module.set_entries(&[text.split_once("graph @")?.1.split_once('(')?.0]).ok()?;
        let pipeline = Catalog::default().pipeline("inline-all,simplify").ok()?;
        let nodes = pipeline.run(&mut module.clone()).ok()?[0].nodes_after;
        let ours = time(true, module, Clone::clone, |module| drop(pipeline.run(module).unwrap()));
        let theirs = torchscript(&[&["torchvision", model], &PYTORCH_PASSES[..]].concat())?;
        println!(
            "| {model} | {nodes} | {:.2} | {:.1} | {} |",
            ours * 1e3,
            theirs * 1e3,
            ratio(Some(theirs), Some(ours))
        );
    }
    Some(())
}
