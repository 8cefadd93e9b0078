//! Why a module cannot run, and why a run stopped.

use std::fmt;

use inlayer_ir::eval::Fault;
use inlayer_ir::{BuildError, Frame, NameError, VerifyError, did_you_mean, render_frames};

/// Why a module, or a function of it, cannot be run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CompileError {
    /// The module is not well formed.
    #[error(transparent)]
    Invalid(#[from] Box<VerifyError>),
    /// An op's expansion failed.
    #[error(transparent)]
    Expansion(#[from] Box<BuildError>),
    /// A pass that the engines run for themselves failed.
    #[error(transparent)]
    Pass(#[from] inlayer_passes::PassError),
    /// A node has no meaning that an engine knows.
    #[error("{}", render_frames(.message, .frames))]
    CannotRun {
        /// Which op it is, and what it lacks.
        message: String,
        /// Where it is.
        frames: Vec<Frame>,
    },
    /// No graph has the name.
    #[error(transparent)]
    Name(#[from] NameError),
    /// No entry has the name.
    #[error("no finished function that is an entry is named `{name}`{}", did_you_mean(.similar.as_deref()))]
    NoEntry {
        /// The name that was asked for.
        name: String,
        /// The name of an entry that may have been meant.
        similar: Option<String>,
    },
    /// The Rust signature does not fit the function's.
    #[error("`{name}` has the signature {actual}, which does not fit {wanted}")]
    Signature {
        /// The function's name.
        name: String,
        /// Its own signature.
        actual: String,
        /// The one that was asked for.
        wanted: String,
    },
    /// A function could not be compiled, as when the system refuses memory for its code.
    #[error("{0}")]
    Native(String),
}

/// Why a run stopped. It displays with the source line, if the module had that, and the frames.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RunError {
    /// What happened.
    pub fault: Fault,
    /// Where, innermost first. Inlining does not change them.
    pub frames: Vec<Frame>,
}

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&render_frames(&self.fault.to_string(), &self.frames))
    }
}

impl std::error::Error for RunError {}

impl From<crate::lower::Refusal> for CompileError {
    fn from(crate::lower::Refusal { message, frames }: crate::lower::Refusal) -> Self {
        Self::CannotRun { message, frames }
    }
}
