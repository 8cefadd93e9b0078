//! What compiled code and the runtime agree on: how a value lies in 64-bit *words*, and the tables
//! that a function's code refers to. The LIR describes code in these terms, and the runtime serves
//! it in them, so neither needs the other.

mod owners;
mod tables;
mod words;

pub(crate) use owners::OwnerSet;
pub(crate) use tables::{
    Callable, Helper, HostCall, HostOp, ListChanges, Literal, Origin, RustOp, Site, Tables,
    WRONG_TYPE,
};
pub(crate) use words::{FIRST_ADDRESS, Pair, Signature, Storage, Ty, WRITABLE};
