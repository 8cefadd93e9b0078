//! Any sequence of edits keeps a graph equal to a plain model of it.

#![no_main]

#[path = "../../tests/support/edit_model.rs"]
mod edit_model;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| edit_model::check(
    bytes[..bytes.len().min(600)].as_chunks().0
));
