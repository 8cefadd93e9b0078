//! `inline-all,simplify` on real models, beside PyTorch's own passes.

use inlayer::passes::Catalog;
use inlayer::prelude::*;

use crate::contenders::{python, torchscript, write};
use crate::support::pages::Pages;
use crate::{library, ratio};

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
pub(crate) const PASSES: &str = "inline-all,simplify";
const PYTORCH_PASSES: [&str; 6] =
    ["inline", "constant_propagation", "peephole", "constant_pooling", "cse", "dce"];

pub(crate) fn table() -> Option<()> {
    println!("| Model | Nodes, flat | inlayer, ms | PyTorch, ms | Ratio | Small pages |");
    println!("|---|--:|--:|--:|--:|--:|");
    for model in MODELS {
        let folder = tempfile::tempdir().ok()?;
        let file = write(folder.path(), "model.ir", "");
        let export = [&format!("torchvision.models:{model}"), "-o", &file];
        python("torch/export.py", &export, Pages::Small)?;
        let pipeline = Catalog::default().pipeline(PASSES).ok()?;
        let nodes = pipeline.run(&mut load(&file)?).ok()?[0].nodes_after;
        let ours = library::measure(&["model", &file]).warm;
        let theirs = torchscript(&[&["torchvision", model], &PYTORCH_PASSES[..]].concat());
        println!(
            "| {model} | {nodes} | {:.2} | {:.1} | {} | {} |",
            ours.better()? * 1e3,
            theirs.better()? * 1e3,
            ratio(theirs.better(), ours.better()),
            ratio(theirs.small_pages, ours.small_pages)
        );
    }
    Some(())
}

/// An exported model, with its first graph as the only entry.
pub(crate) fn load(file: &str) -> Option<Module> {
    let text = std::fs::read_to_string(file).ok()?;
    let mut module = Parser::new(inlayer::torch::registry()).parse(&text).ok()?;
    let entry = module.context.text(module.graphs.at(0)?.name()).to_owned();
    module.set_entries(&[entry]).ok()?;
    Some(module)
}
