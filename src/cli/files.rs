//! Writing output.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};

/// Writes to `path`, or to standard output.
pub(super) fn write(
    path: Option<&Path>,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    match path.filter(|&path| path != "-") {
        Some(path) => {
            write_file(path, fill).with_context(|| format!("cannot write {}", path.display()))
        }
        None => {
            let mut stdout = io::stdout().lock();
            fill(&mut stdout)
                .and_then(|()| stdout.flush())
                .context("cannot write to standard output")
        }
    }
}

/// Whether a write goes to the end of what `path` leads to, and so replaces nothing.
pub(super) fn is_appended_to(path: &Path) -> bool {
    // What lies behind /dev/stdout is in use, even if it is a regular file.
    let is_replaceable =
        path.is_file() && !path.starts_with("/dev/fd") && path.parent() != Some("/dev".as_ref());
    fs::symlink_metadata(path).is_ok() && !is_replaceable
}

/// A regular file is replaced only once all is written, so it may also be the input.
fn write_file(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let existing = fs::symlink_metadata(path).is_ok();
    if is_appended_to(path) {
        return fill(&mut File::options().create(true).append(true).open(path)?);
    }
    // The file behind a link is replaced, not the link.
    let target = if existing { path.canonicalize()? } else { std::path::absolute(path)? };
    let folder = target.parent().unwrap_or(&target);
    let mut temporary = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    if existing {
        temporary.as_file().set_permissions(target.metadata()?.permissions())?;
    }
    fill(temporary.as_file_mut())?;
    temporary.persist(&target).map(drop).map_err(|error| error.error)
}
