//! What a function's instructions refer to by number.

use inlayer_ir::{Location, Op, Symbol};
use inlayer_value::eval::{Data, Direct, Evaluation};
use inlayer_value::scalar::{Prim, Scalar};
use inlayer_value::{Buffer, Memory, NamedAttr, Type};

use super::OwnerSet;

/// The message of every failed cast. It names no type, since passes change which ones the code
/// knows.
pub(crate) const WRONG_TYPE: &str = "the value is None, or has another type than it is used as";

#[derive(Default)]
pub(crate) struct Tables {
    pub(crate) sites: Vec<Site>,
    pub(crate) helpers: Vec<Helper>,
    pub(crate) literals: Vec<Literal>,
    /// For an exit that ends many objects: those held before it, and those still held after it.
    pub(crate) cleanups: Vec<[OwnerSet; 2]>,
}

impl Tables {
    pub(crate) fn committed_memory(&self) -> Memory {
        let texts = self.literals.iter().map(|literal| match literal {
            Literal::Str(text) => text.len(),
            _ => 0,
        });
        let helpers = self.helpers.iter().map(|helper| match helper {
            Helper::Op(op) => size_of_val(&**op) + size_of_val(&*op.results),
            Helper::Host(op) => size_of_val(&**op),
            _ => 0,
        });
        Memory::of_vec(&self.sites)
            + Memory::of_vec(&self.helpers)
            + Memory::of_vec(&self.literals)
            + Memory::of_vec(&self.cleanups)
            + Memory::exactly(texts.chain(helpers).sum())
    }
}

/// The function and the place in it that an instruction was made for.
pub(crate) type Origin = (Symbol, Location);

/// A place at which a run can stop.
#[derive(Clone)]
pub(crate) struct Site {
    /// None in code that only converts between signatures, which has no frame.
    pub(crate) origin: Option<Origin>,
    /// What it raises, unless it passes on a fault from elsewhere.
    pub(crate) message: &'static str,
    /// The objects that the function holds there, and so has to release.
    pub(crate) held: OwnerSet,
}

/// Something that can be compiled and called. A `signature` is a plain function type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Callable {
    /// A graph, with its own signature.
    Body(Symbol),
    /// A graph, with another signature. Its first arguments are what a closure has `captured`, a
    /// tuple type.
    Adapted { graph: Symbol, captured: Type, signature: Type },
    /// A closure whose first captured value is the function to call, with the others first.
    Bound { captured: Type, signature: Type },
    /// Calls a function value that has the signature `actual`.
    Bridge { actual: Type, signature: Type },
}

/// A constant that is an address, and so is known only once the function is linked.
#[derive(Clone, Debug)]
pub(crate) enum Literal {
    Str(Box<str>),
    /// A buffer of text as a string, or the first element of any other.
    Buffer(Buffer),
    /// A function value of this type, which has captured nothing.
    Function(Callable, Type),
    Slot(Callable),
    /// What an object that was never initialised is. Reading it raises, and does not crash.
    Uninitialized,
}

/// What some code may do to lists that it did not make.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ListChanges {
    /// It may change a length, and so move the elements.
    pub(crate) resizes: bool,
    /// It may release an element.
    pub(crate) drops: bool,
}

impl ListChanges {
    pub(crate) const ANY: Self = Self { resizes: true, drops: true };

    pub(crate) fn union(self, other: Self) -> Self {
        Self { resizes: self.resizes | other.resizes, drops: self.drops | other.drops }
    }
}

/// Work that is done in Rust. The comments give the words that each takes, and after `->` those
/// that it gives.
pub(crate) enum Helper {
    /// `a pair for each operand -> pair`
    Op(Box<RustOp>),
    /// `the words of each operand -> result`
    Host(Box<HostOp>),
    /// `-> pair`. Makes a constant of this type afresh.
    Constant(Data, Type),
    /// `a pair for each field -> object`
    Tuple,
    /// `each element as it is stored -> object`, a list of this type.
    List(Type),
    /// `lists -> list` of this type. It takes over a count of each.
    Concat(Type),
    /// `string, string -> string`. It takes over a count of each.
    Append,
    /// `pair`. Raises unless it has this type.
    Check(Type),
    /// `function, a pair for each captured value -> function`
    Bind,
    /// `function -> function`, a copy that has this type.
    CopyFunction(Type),
    /// `owner, address, length -> object`, a slice of elements of this type.
    BoxSlice(Type),
    /// `low, high -> object`
    BoxWide,
    /// `the words of each operand -> those of the result`, where either is wider than a word.
    Wide(Prim),
}

/// An op whose Rust code sees the heap.
pub(crate) struct RustOp {
    pub(crate) name: Box<str>,
    pub(crate) evaluation: Evaluation,
    pub(crate) attrs: Box<[NamedAttr]>,
    pub(crate) results: Box<[Type]>,
    /// What the evaluation is checked to give: the one result, or a tuple of all.
    pub(crate) gives: Type,
    pub(crate) changes: ListChanges,
}

/// An op that needs no heap.
pub(crate) struct HostOp {
    pub(crate) name: Box<str>,
    /// For a back end that has instructions of the op's own.
    #[cfg_attr(not(feature = "cranelift"), expect(dead_code))]
    pub(crate) op: Op,
    pub(crate) call: HostCall,
}

/// How a [`HostOp`] is run.
pub(crate) enum HostCall {
    Direct(Direct),
    /// By way of `Datum`s. An op that has only a back end's instructions has no evaluation.
    Scalars {
        params: Box<[Scalar]>,
        result: Scalar,
        evaluation: Option<Evaluation>,
        attrs: Box<[NamedAttr]>,
    },
}

impl Helper {
    pub(crate) fn consumes(&self) -> bool {
        matches!(self, Self::Concat(_) | Self::Append)
    }

    pub(crate) fn changes(&self) -> ListChanges {
        if let Self::Op(op) = self { op.changes } else { ListChanges::default() }
    }

    /// The Rust function, if compiled code can call it itself.
    #[cfg(feature = "native")]
    pub(crate) fn direct(&self) -> Option<&Direct> {
        let Self::Host(op) = self else { return None };
        if let HostCall::Direct(direct) = &op.call { Some(direct) } else { None }
    }
}
