//! The `inlayer` command.

use std::process::ExitCode;

/// Large passes are bound by page faults, and this allocator asks for huge pages.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    inlayer::cli::main(inlayer::torch::registry(), inlayer::passes::Catalog::default())
}
