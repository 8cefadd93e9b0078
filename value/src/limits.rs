//! Bounds on the size of a module, so that runaway input is refused rather than attempted.

/// How large a module may be. Parsing, building, verifying and inlining all enforce it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// How deep blocks, and types, may nest.
    pub nesting: usize,
    /// How many nodes all graphs may hold together. A builder counts only its own function.
    pub nodes: usize,
    /// How many bytes the module may commit, apart from its buffers.
    pub bytes: Option<usize>,
}

impl Default for Limits {
    fn default() -> Self {
        Self { nesting: 4096, nodes: 32_000_000, bytes: None }
    }
}

impl Limits {
    /// Links are 32 bits wide and carry tags, so no setting goes past this.
    const MAX_NODES: usize = 1 << 28;

    /// Refuses a depth of blocks or types past the limit.
    #[inline]
    pub fn check_nesting(&self, depth: usize) -> Result<(), LimitError> {
        if depth > self.nesting { Err(LimitError::Nesting(self.nesting)) } else { Ok(()) }
    }

    /// Refuses committed bytes past the budget. They are counted only if there is one.
    #[inline]
    pub fn check_bytes(&self, count: impl FnOnce() -> usize) -> Result<(), LimitError> {
        self.bytes
            .filter(|&budget| count() > budget)
            .map_or(Ok(()), |budget| Err(LimitError::Bytes(budget)))
    }

    /// Refuses a count of nodes past the limit.
    #[inline]
    pub fn check_nodes(&self, count: usize) -> Result<(), LimitError> {
        let limit = self.nodes.min(Self::MAX_NODES);
        if count > limit { Err(LimitError::Nodes(limit)) } else { Ok(()) }
    }
}

/// The limit that was passed, and its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LimitError {
    /// See [`Limits::nesting`].
    #[error("the nesting limit of {0} levels is exceeded")]
    Nesting(usize),
    /// See [`Limits::nodes`].
    #[error("the node limit of {0} nodes is exceeded")]
    Nodes(usize),
    /// See [`Limits::bytes`], and
    /// [`BufferRegistry::set_budget`](crate::BufferRegistry::set_budget).
    #[error("the memory budget of {0} bytes is exceeded")]
    Bytes(usize),
    /// A module and its registry can tell only so many ops apart.
    #[error("the limit of {0} different ops is exceeded")]
    Ops(usize),
}
