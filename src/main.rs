//! The `inlayer` command.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod huge_pages;

fn main() -> std::process::ExitCode {
    inlayer::cli::main(inlayer::torch::registry(), inlayer::passes::Catalog::default())
}
