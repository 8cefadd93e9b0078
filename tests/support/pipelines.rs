//! What must hold for any generated program.

use std::sync::LazyLock;

use inlayer::passes::Catalog;
use inlayer::prelude::*;
use inlayer::testing::{Case, Differential, Generator, Mismatch};

pub(crate) static GENERATOR: LazyLock<Generator> =
    LazyLock::new(|| Generator::new(Registry::new()).unwrap());

/// The names of all passes, and of the default pipeline.
pub(crate) fn pass_names() -> Vec<String> {
    Catalog::default().summaries().map(|(name, _)| name.into()).collect()
}

/// The pipeline that has one pass for each byte.
pub(crate) fn pipeline_of(bytes: &[u8]) -> String {
    let names = pass_names();
    bytes.iter().map(|&byte| &*names[usize::from(byte) % names.len()]).collect::<Vec<_>>().join(",")
}

/// Gives how many of the case's inputs were conclusive.
pub(crate) fn check(case: &Case, passes: &str, engines: &[Engine]) -> Result<usize, Mismatch> {
    let pipeline = Catalog::default().pipeline(passes).unwrap().verify_each(true);
    Differential::new().engines(engines).check(case, |module| pipeline.run(module))
}
