//! The tools that inlayer is tested with, for checking your own ops, effects and passes.
//!
//! ```
//! use inlayer::prelude::*;
//! use inlayer::testing::{Differential, Generator};
//!
//! let mut registry = Registry::new();
//! registry.define_function("my::cube", Effects::PURE, |x: i64| x.wrapping_pow(3))?;
//! let generator = Generator::new(registry)?.with_op("my::cube");
//! for seed in 0..20 {
//!     let case = generator.case_for_seed(seed)?;
//!     Differential::new().check(&case, optimize)?;
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod body;
mod choices;
mod differential;
mod generator;
mod journal;
mod palette;
mod snapshot;

pub use differential::{Case, Differential, Mismatch};
pub use generator::Generator;
pub use journal::record;
pub use snapshot::snapshot;
