//! The choice between the engines.

/// What runs a program. All give the same results, errors and effects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Engine {
    /// Register bytecode: quick to start, and it runs anywhere.
    #[default]
    Interpreter,
    /// Native code, through Cranelift. A function that this cannot take is interpreted, which
    /// [`Program::interpreted`](crate::Program::interpreted) tells.
    #[cfg(feature = "native")]
    Jit,
}

impl Engine {
    /// Every engine of this build.
    pub const ALL: &[Self] = &[
        Self::Interpreter,
        #[cfg(feature = "native")]
        Self::Jit,
    ];
}
