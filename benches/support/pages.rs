//! Giving every side of a comparison the same pages: each is timed on small and on huge ones.

use std::process::Command;

#[derive(Clone, Copy)]
pub enum Pages {
    Small,
    Huge,
}

impl Pages {
    /// Makes glibc's `malloc` use these pages in the process that `command` starts.
    pub fn apply(self, command: &mut Command) -> &mut Command {
        let tunable = match self {
            Self::Small => "glibc.malloc.hugetlb=0",
            Self::Huge => "glibc.malloc.hugetlb=1",
        };
        command.env("GLIBC_TUNABLES", tunable)
    }
}

/// The lesser of the times that were measured.
pub fn better(first: Option<f64>, second: Option<f64>) -> Option<f64> {
    first.into_iter().chain(second).reduce(f64::min)
}
