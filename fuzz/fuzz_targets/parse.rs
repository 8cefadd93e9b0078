//! Any text is refused cleanly, or survives printing and inlining.

#![no_main]

#[path = "../../tests/support/round_trip.rs"]
mod round_trip;

libfuzzer_sys::fuzz_target!(|text: &str| round_trip::check_any_text(text));
