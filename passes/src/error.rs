//! Why a pass stopped.

use inlayer_ir::{BuildError, EditError, LimitError, VerifyError, did_you_mean};

/// Why a pass, or a pipeline, stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PassError {
    /// The result would be too large. The module is still valid.
    #[error("cannot inline into `{graph}`: {error}")]
    Limit {
        /// The graph that would have grown.
        graph: String,
        /// The limit that it would have passed.
        error: LimitError,
    },
    /// A pass took the module past its budget of bytes. The module is still valid.
    #[error("after `{pass}`, {error}")]
    Budget {
        /// The pass's name.
        pass: String,
        /// The budget.
        error: LimitError,
    },
    /// The node is no call that can be inlined.
    #[error("the node cannot be inlined: {0}")]
    NotInlinable(&'static str),
    /// A pass made an edit that the graph refused.
    #[error(transparent)]
    Edit(#[from] EditError),
    /// With [`verify_each`](crate::Pipeline::verify_each), a pass left the module invalid.
    #[error("the module is invalid after `{pass}`: {error}")]
    Invalid {
        /// The pass's name.
        pass: String,
        /// What the verifier found.
        error: Box<VerifyError>,
    },
    /// No pass has the name.
    #[error("there is no pass named `{name}`{}", did_you_mean(.similar.as_deref()))]
    Unknown {
        /// The name that was asked for.
        name: String,
        /// The name of a pass that may have been meant.
        similar: Option<String>,
    },
    /// A rewrite names an op that does not exist.
    #[error("a rule of `{pass}` is wrong: {message}")]
    Rewrite {
        /// The pass's name.
        pass: String,
        /// Which name it is, and which may have been meant.
        message: String,
    },
    /// An op's expansion failed.
    #[error(transparent)]
    Expansion(#[from] Box<BuildError>),
    /// A user's pass failed.
    #[error(transparent)]
    Other(#[from] Box<dyn std::error::Error + Send + Sync>),
}
