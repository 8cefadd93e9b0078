//! No pipeline changes what a generated program does.

#![no_main]

#[path = "../../tests/support/pipelines.rs"]
mod pipelines;

use inlayer::prelude::*;
use pipelines::{GENERATOR, check, pipeline_of};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(([count, passes @ ..], program)) = bytes.split_first_chunk::<6>() else { return };
    let passes = pipeline_of(&passes[..1 + usize::from(count % 5)]);
    let outcome =
        check(&GENERATOR.case_for_bytes(program).unwrap(), &passes, &[Engine::Interpreter]);
    outcome.unwrap_or_else(|mismatch| panic!("`{passes}`: {mismatch}"));
});
