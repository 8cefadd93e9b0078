//! The id of an op: all that a graph knows about it.

/// One overload of an op, resolved. It means something only to the module whose registry, or
/// whose `op` lines, define it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Op(u16);

impl Op {
    /// `prim::Constant`: its attribute `value`, or `None`.
    pub const CONSTANT: Self = Self::new(0, false);
    /// `prim::Constant[name=...]`: the function of that name, as a value.
    pub const FUNCTION: Self = Self::new(1, true);
    /// `prim::CallFunction`: calls its first operand with the others.
    pub const CALL: Self = Self::new(2, true);
    /// `prim::If`: runs its first block if its operand is true, and otherwise its second.
    pub const IF: Self = Self::new(3, false);
    /// `prim::Loop(limit, go, carried...)`: runs its block, which takes `(iteration, carried...)`
    /// and yields `(go, carried...)`, while `go` holds and at most `limit` times.
    pub const LOOP: Self = Self::new(4, false);
    /// `prim::Scope`: runs its block, which any nested block may leave early.
    pub const SCOPE: Self = Self::new(5, false);
    /// `prim::Uninitialized`: a value that may be passed along but never read.
    pub const UNINITIALIZED: Self = Self::new(6, false);

    /// `prim::Buffer[id=...]`: a [buffer](crate::Context::add_buffer) of the module, as a slice or
    /// a string.
    pub const BUFFER: Self = Self::new(7, false);

    const REFERS_TO_GRAPH: u16 = 1 << 15;
    pub(crate) const LIMIT: usize = Self::REFERS_TO_GRAPH as usize;

    pub(crate) const fn new(index: usize, refers_to_graph: bool) -> Self {
        Self(index as u16 | if refers_to_graph { Self::REFERS_TO_GRAPH } else { 0 })
    }

    /// A small number that no other op of the module has, for tables.
    #[inline]
    pub fn index(self) -> usize {
        usize::from(self.0 & !Self::REFERS_TO_GRAPH)
    }

    /// Whether it is a branch, a loop or a scope: the ops whose blocks have a known meaning.
    #[inline]
    pub fn is_control(self) -> bool {
        matches!(self, Self::IF | Self::LOOP | Self::SCOPE)
    }

    /// Whether it is one of the core ops that give a value from their attributes alone.
    #[inline]
    pub fn is_constant(self) -> bool {
        matches!(self, Self::CONSTANT | Self::FUNCTION | Self::UNINITIALIZED | Self::BUFFER)
    }

    /// Whether nodes of this op call or name another graph.
    #[inline]
    pub fn refers_to_graph(self) -> bool {
        self.0 & Self::REFERS_TO_GRAPH != 0
    }
}

/// What defining an op gives. It serves in the modules of that registry and of its later clones,
/// and a builder refuses it anywhere else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DefinedOp {
    pub(crate) op: Op,
    /// A number that no other definition has.
    pub(crate) serial: u64,
}

impl DefinedOp {
    /// The id that its nodes have.
    pub fn id(self) -> Op {
        self.op
    }
}
