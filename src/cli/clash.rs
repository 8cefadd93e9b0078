//! Refusing an output that would destroy an input or another output.
//!
//! Files are compared, and not their names, so links and redirections are seen through. Devices
//! and pipes hold nothing that could be lost, and so never clash.

use std::path::{Path, PathBuf};

use same_file::Handle;

use super::{UsageError, files, input};

/// As many symbolic links in a row as Linux follows.
const MAX_LINKS: usize = 40;

/// Checks that `--stats` spares the inputs, the output and what goes to standard error.
pub(super) fn check_stats(
    stats: Option<&Path>,
    inputs: &[PathBuf],
    output: Option<&Path>,
) -> Result<(), UsageError> {
    let Some(stats) = stats else { return Ok(()) };
    spare_inputs("--stats", stats, inputs)?;
    let Some(file) = RegularFile::written_as(stats) else { return Ok(()) };
    let output = output.unwrap_or("-".as_ref());
    let is_shared = |other: Option<RegularFile>| other.as_ref() == Some(&file);
    // One stream can take both, one after the other.
    let are_streams = is_stream(stats) && is_stream(output);
    if !are_streams && is_shared(RegularFile::written_as(output)) {
        return Err(clash("--stats", stats, "the output"));
    }
    if !is_stream(stats) && is_shared(RegularFile::behind(Handle::stderr())) {
        return Err(clash("--stats", stats, "standard error"));
    }
    Ok(())
}

/// Checks that `-o` spares these inputs.
pub(super) fn check_output(output: Option<&Path>, inputs: &[PathBuf]) -> Result<(), UsageError> {
    output.map_or(Ok(()), |output| spare_inputs("-o", output, inputs))
}

/// Whether `path` leads to the same file as one of the inputs.
pub(super) fn is_among(path: &Path, inputs: &[PathBuf]) -> bool {
    find_input(RegularFile::read_as(path), inputs).is_some()
}

fn spare_inputs(option: &str, path: &Path, inputs: &[PathBuf]) -> Result<(), UsageError> {
    match find_input(RegularFile::written_as(path), inputs) {
        Some(input) => {
            Err(clash(option, path, &format!("the input {}", input::display_name(input))))
        }
        None => Ok(()),
    }
}

fn find_input(file: Option<RegularFile>, inputs: &[PathBuf]) -> Option<&PathBuf> {
    let file = file?;
    inputs.iter().find(|input| RegularFile::read_as(input).as_ref() == Some(&file))
}

fn is_stream(path: &Path) -> bool {
    // A link to nothing is written through, but the file that this makes can then be replaced.
    path == "-" || (path.exists() && files::is_appended_to(path))
}

fn clash(option: &str, path: &Path, other: &str) -> UsageError {
    UsageError(format!(
        "`{option} {}` leads to the same file as {other}\nhelp: give `{option}` a file of its own",
        path.display()
    ))
}

#[derive(PartialEq)]
enum RegularFile {
    Existing(Handle),
    /// One that a write would make, by its path without links.
    Future(PathBuf),
}

impl RegularFile {
    fn read_as(path: &Path) -> Option<Self> {
        if path == "-" { Self::behind(Handle::stdin()) } else { Self::existing(path) }
    }

    fn written_as(path: &Path) -> Option<Self> {
        if path == "-" {
            Self::behind(Handle::stdout())
        } else if path.exists() {
            Self::existing(path)
        } else {
            Self::future(path)
        }
    }

    fn existing(path: &Path) -> Option<Self> {
        // Opening a named pipe would wait for its other end.
        if path.is_file() { Self::behind(Handle::from_path(path)) } else { None }
    }

    fn behind(handle: std::io::Result<Handle>) -> Option<Self> {
        let handle = handle.ok()?;
        handle.as_file().metadata().ok()?.is_file().then_some(Self::Existing(handle))
    }

    fn future(path: &Path) -> Option<Self> {
        let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
        let start = std::path::absolute(path).ok();
        let target = std::iter::successors(start, follow).take(MAX_LINKS + 1).last()?;
        Some(Self::Future(target.parent()?.canonicalize().ok()?.join(target.file_name()?)))
    }
}
