//! The instructions on objects and functions.

use std::fmt;

use inlayer_value::Type;

use super::{Function, Level, Reg};
use crate::abi::{ListChanges, Storage, Tables, Ty};

/// What holds the elements that an instruction reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Container {
    List,
    /// An object that never changes: a string, a tuple, a closure, or a boxed value.
    Fixed,
    /// A slice, which is three words and no object: an owner, an address and a length.
    Slice,
}

/// A region of memory. An access to one never touches another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Access {
    pub(crate) container: Container,
    pub(crate) storage: Storage,
}

/// The comments give each one's operands, and after `->` its results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    /// Spends one unit of fuel, and lets the run be cancelled.
    Tick,
    /// `slot, arguments -> results`
    Call(ListChanges),
    /// `arguments, function -> results`. The function is called with this signature.
    CallValue(Type),
    /// The [`Helper`](crate::abi::Helper) with this number.
    Helper(u32),
    /// `object -> length`
    Length(Access),
    /// `object -> address` of its elements
    Elements(Access),
    /// `object -> head`: the owner of a boxed slice.
    Owner,
    /// `index, length`. Raises unless the index is in range.
    Check,
    /// `index, length -> position`. The same, where a negative index counts from the end.
    Wrap,
    /// `owner, address, position -> words`. The owner is what keeps the address valid.
    Load(Access),
    /// `owner, address, position, words`. It releases what was there.
    Store(Access),
    /// `list`. Makes room for one more element.
    Reserve(Storage),
    /// `list, words`. The list has room.
    Push(Storage),
    /// `list`, which is not empty. Removes its last element.
    Shorten(Storage),
    /// `head`
    Retain,
    /// `head`
    Release,
    /// Releases the objects of the [clean-up](Tables::cleanups) with this number.
    ReleaseAll(u32),
}

/// A function as lowering gives it, with all that it refers to.
pub(crate) struct Lowered {
    pub(crate) function: Function<Operation>,
    pub(crate) tables: Tables,
    /// The counter of each loop that has one, and the limit that it stays below in the body.
    pub(crate) counters: Vec<[Reg; 2]>,
    /// Whether it only passes a call on, and so is no level of depth.
    pub(crate) is_adapter: bool,
    /// What a call of a function value may do.
    pub(crate) changes_of_values: ListChanges,
    /// The registers that own a count, which [`OwnerSet`](crate::abi::OwnerSet)s have by number.
    pub(crate) owners: Vec<Reg>,
}

/// What an engine compiles, once the runtime has taken over the tables.
#[derive(Clone, Copy)]
pub(crate) struct Unit<'a> {
    pub(crate) function: &'a Function<Operation>,
    pub(crate) owners: &'a [Reg],
    pub(crate) is_adapter: bool,
}

impl Lowered {
    pub(crate) fn unit(&self) -> Unit<'_> {
        Unit { function: &self.function, owners: &self.owners, is_adapter: self.is_adapter }
    }

    /// What `operation` may do to lists by running other code.
    pub(super) fn changes_inside(&self, operation: Operation) -> ListChanges {
        match operation {
            Operation::Call(changes) => changes,
            Operation::CallValue(_) => self.changes_of_values,
            Operation::Helper(helper) => self.tables.helpers[helper as usize].changes(),
            _ => ListChanges::default(),
        }
    }
}

/// Whether an element of this `storage` can be these words.
fn is_element(storage: Storage, words: &[Ty]) -> bool {
    match (storage, words) {
        (Storage::Scalar(scalar), &[word]) => word == Ty::Scalar(scalar),
        (Storage::Scalar(_), [Ty::Scalar(_), Ty::Scalar(_)]) => storage.words() == 2,
        (Storage::Object, [Ty::Object]) => true,
        (Storage::Pair, [Ty::Head | Ty::Object | Ty::INT, Ty::INT]) => true,
        _ => false,
    }
}

impl Level for Operation {
    #[inline]
    fn may_fail(self) -> bool {
        use Operation::*;
        matches!(self, Tick | Call(_) | CallValue(_) | Helper(_) | Check | Wrap | Reserve(_))
    }

    fn accepts(self, uses: &[Ty], defs: &[Ty]) -> bool {
        use Operation::*;
        use Ty::{Head, Object};
        match (self, uses, defs) {
            (Tick | ReleaseAll(_), [], []) | (Helper(_), ..) => true,
            (Call(_), [Ty::INT, ..], _) | (CallValue(_), [.., Object], _) => true,
            (Length(_) | Elements(_), [Object], [Ty::INT]) | (Owner, [Object], [Head]) => true,
            (Check, [Ty::INT, Ty::INT], []) | (Wrap, [Ty::INT, Ty::INT], [Ty::INT]) => true,
            (Load(access), [Head | Object, Ty::INT, Ty::INT], words)
            | (Store(access), [Head | Object, Ty::INT, Ty::INT, words @ ..], []) => {
                is_element(access.storage, words)
            }
            (Push(storage), [Object, words @ ..], []) => is_element(storage, words),
            (Reserve(_) | Shorten(_), [Object], []) | (Retain | Release, [Head | Object], []) => {
                true
            }
            _ => false,
        }
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let container = match self.container {
            Container::List => "list",
            Container::Fixed => "fixed",
            Container::Slice => "slice",
        };
        write!(f, "{container}.{}", self.storage)
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tick => f.write_str("tick"),
            Self::Call(_) => f.write_str("call"),
            Self::CallValue(_) => f.write_str("call_value"),
            Self::Helper(_) => f.write_str("helper"),
            Self::Length(access) => write!(f, "length.{access}"),
            Self::Elements(access) => write!(f, "elements.{access}"),
            Self::Owner => f.write_str("owner"),
            Self::Check => f.write_str("check"),
            Self::Wrap => f.write_str("wrap"),
            Self::Load(access) => write!(f, "load.{access}"),
            Self::Store(access) => write!(f, "store.{access}"),
            Self::Reserve(storage) => write!(f, "reserve.{storage}"),
            Self::Push(storage) => write!(f, "push.{storage}"),
            Self::Shorten(storage) => write!(f, "shorten.{storage}"),
            Self::Retain => f.write_str("retain"),
            Self::Release => f.write_str("release"),
            Self::ReleaseAll(_) => f.write_str("release_all"),
        }
    }
}
