//! Any sequence of builder calls gives errors and no panic, and whatever finishes verifies.

#![no_main]

#[path = "../../tests/support/builder_calls.rs"]
mod builder_calls;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    builder_calls::check(bytes[..bytes.len().min(1200)].as_chunks().0);
});
