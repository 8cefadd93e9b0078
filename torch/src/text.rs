//! What the parser must know of the text that PyTorch prints.

use inlayer_ir::{Module, TextRules, Type, Types};

use crate::loose_types;

const EXPORT: &str = "`python torch/export.py FILE.py:MODEL -o model.ir`";

pub(crate) struct Printed;

impl TextRules for Printed {
    fn missing_type(&self, types: &Types) -> Option<Type> {
        Some(types.named("Tensor", &[]))
    }

    /// An export's schemas are PyTorch's, and those of custom ops do not show that they are impure.
    fn hides_effects(&self, first_line: &str) -> bool {
        first_line.starts_with("# Exported from PyTorch")
    }

    fn repair(&self, module: &mut Module) -> bool {
        loose_types::repair(module)
    }

    fn explain_format(&self, text: &str) -> Option<String> {
        let format = text.lines().find_map(|line| other_format(line.trim()))?;
        Some(format!(
            "this is {format}, which inlayer does not read; \
             export the model as TorchScript with a current PyTorch: {EXPORT}"
        ))
    }
}

/// The format that has such a line, if ours has none.
fn other_format(line: &str) -> Option<&'static str> {
    let code = line.split('"').next().unwrap_or(line);
    let starts_with =
        |words: &[&str]| code.split_whitespace().take(words.len()).eq(words.iter().copied());
    let is_fx_node = code.starts_with('%')
        && ["[num_users=", "[#users="].iter().any(|mark| code.contains(mark))
        && code.contains("[target=");
    if is_fx_node || starts_with(&["opcode", "name", "target"]) {
        Some("a torch.fx graph, as `torch.export` and `torch.compile` make")
    } else if code == "ExportedProgram:" {
        Some("the print of a `torch.export` program")
    } else if code.starts_with("graph ") && code.ends_with(" (") && !code.contains('@') {
        Some("the print of an ONNX graph")
    } else if code.ends_with(") {") && (code.starts_with("graph(") || code.starts_with('%')) {
        Some("TorchScript's old format with braces, of PyTorch 1.0 and earlier")
    } else {
        None
    }
}
