//! The engines agree on every generated program.

#![no_main]

#[path = "../../tests/support/pipelines.rs"]
mod pipelines;

use inlayer::prelude::*;
use pipelines::{GENERATOR, check, pipeline_of};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((pass, program)) = bytes.split_at_checked(1) else { return };
    check(&GENERATOR.case_for_bytes(program).unwrap(), &pipeline_of(pass), Engine::ALL).unwrap();
});
