//! Reading IR text, and recognising what people give in its place.

use std::borrow::Cow;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use inlayer_ir::ParseError;

const EXPORTER: &str = "python torch/export.py";

/// The name that messages give `path`.
pub(super) fn display_name(path: &Path) -> String {
    if path == "-" { "<stdin>".into() } else { path.display().to_string() }
}

pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    let (name, mut bytes) = (display_name(path), Vec::new());
    let read = if path == "-" {
        io::stdin().read_to_end(&mut bytes).map(|_| bytes)
    } else {
        std::fs::read(path)
    };
    let bytes = read.with_context(|| format!("cannot read {name}"))?;
    // TorchScript's archives are zip files, and older checkpoints are pickles.
    if let [b'P', b'K', 3, 4, ..] | [0x80, 2..=5, ..] = bytes[..] {
        bail!(
            "{name} is a zip archive or a pickle, such as a saved model, and not IR text\n\
             help: export what `torch.jit.save` wrote with `{EXPORTER} MODEL.pt -o model.ir`"
        );
    }
    Ok(bytes)
}

/// The text of the file `name`: UTF-8, or UTF-16 behind a byte order mark.
pub(super) fn decode<'a>(bytes: &'a [u8], name: &str) -> Result<Cow<'a, str>> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        let valid = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
        let line = 1 + valid.matches('\n').count();
        let column = 1 + valid.chars().rev().take_while(|&c| c != '\n').count();
        bail!(
            "{name}:{line}:{column}: the bytes here are not valid {}\n\
             help: save the file as UTF-8",
            encoding.name()
        );
    }
    Ok(text)
}

/// The error to show for a `text` that is no IR.
pub(super) fn explain(error: ParseError, text: &str) -> anyhow::Error {
    let is_python = |line: &str| {
        ["import ", "from ", "def ", "class "].iter().any(|word| line.starts_with(word))
    };
    if text.lines().any(is_python) && !text.lines().any(|line| line.trim().starts_with("graph")) {
        anyhow!(
            "{} is Python source, and not IR text\n\
             help: export a model that it makes with `{EXPORTER} FILE.py:FUNCTION -o model.ir`",
            error.file
        )
    } else if text.contains("\x1b[") {
        anyhow!("{error}\nhelp: the text has a terminal's colour codes in it; save it without them")
    } else if text.contains('\r') && !text.contains('\n') {
        anyhow!("{error}\nhelp: the lines end in CR alone; save them with LF or CRLF")
    } else {
        error.into()
    }
}
