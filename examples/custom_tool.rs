//! The whole command line, for a dialect of one op:
//!
//! ```text
//! cargo run --example custom_tool -- run FILE -O 2.5 0 1
//! ```

use inlayer::prelude::*;

fn main() -> Result<std::process::ExitCode, Box<dyn std::error::Error>> {
    let mut registry = Registry::new();
    let clamp = |x: f64, low: f64, high: f64| x.max(low).min(high);
    registry.define_function("my::clamp", Effects::PURE, clamp)?;
    Ok(inlayer::cli::main(registry, inlayer::passes::Catalog::default()))
}
