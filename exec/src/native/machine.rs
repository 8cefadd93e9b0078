//! The level of the LIR that a back end sees, and what it gives back.
//!
//! Every word is a scalar. Arithmetic is on `bool`s, floats, and integers of 32 and 64 bits; narrower
//! ones are only converted and moved. Of the operators a back end needs these:
//!
//! | On | Operators |
//! |---|---|
//! | `bool` | `and`, `or`, `xor`, `not`, `eq`, `ne` |
//! | Integers | `add`, `sub`, `mul` and their `checked_` and `_overflows` forms, `neg`, logic, shifts, rotations, comparisons, bit counts, `swap_bytes`, and conversions among them |
//! | 64-bit integers | `mul_high`, and `div` and `rem` on operands for which they cannot trap |
//! | Floats | `add`, `sub`, `mul`, `div`, `neg`, `abs`, `sqrt`, `min`, `max`, `copysign`, comparisons, conversions among them and `int`, and what its [`Features`](super::Features) say |

use std::fmt;

use crate::abi::Ty;
use crate::lir::{Function, Label, Level};

/// An address, from the operands that an instruction has for it: with none, `offset` bytes into the
/// frame; with one, from that address; with two, also the second shifted left by `shift`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub(super) offset: i32,
    /// At most 3.
    pub(super) shift: u8,
}

/// The comments give each one's operands, and after `->` its results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Machine {
    /// `place -> word`
    Read(Place),
    /// `word, place`
    Write(Place),
    /// `address -> bool`, of a flag that another thread sets.
    ReadFlag,
    /// `-> address` of this offset into the frame
    FrameAddress(i32),
    /// `-> address`
    StackPointer,
    /// `address, arguments -> result`, if there is one, by the platform's C convention.
    Call,
    /// `address, up to three arguments`. Calls that with the meter and those, on a rare path: it
    /// keeps all registers, so that the paths around it need not.
    Service,
    /// `operands -> result`. The host op of this helper has instructions of its own.
    #[cfg(feature = "cranelift")]
    Custom(u32),
}

impl Level for Machine {
    fn may_fail(self) -> bool {
        false
    }

    fn accepts(self, uses: &[Ty], defs: &[Ty]) -> bool {
        let are_ints =
            |words: &[Ty], most| words.len() <= most && words.iter().all(|&ty| ty == Ty::INT);
        match (self, uses, defs) {
            (Self::Read(_), place, [_]) | (Self::Write(_), [_, place @ ..], []) => {
                are_ints(place, 2)
            }
            (Self::ReadFlag, [Ty::INT], [_]) | (Self::Call, [Ty::INT, ..], [] | [_]) => true,
            (Self::FrameAddress(_) | Self::StackPointer, [], [Ty::INT]) => true,
            (Self::Service, [Ty::INT, args @ ..], []) => are_ints(args, 3),
            #[cfg(feature = "cranelift")]
            (Self::Custom(_), _, [_]) => true,
            _ => false,
        }
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

/// A function for a back end. Its first parameter is the meter.
pub(crate) struct Expanded {
    pub(super) function: Function<Machine>,
    /// Where every instruction that fails goes, with its `site` as the one argument. The block
    /// uses no other register but the meter.
    pub(super) failure: Label,
    /// The bytes of the frame that [`Place`]s refer to.
    pub(super) frame_bytes: u32,
}

/// Machine code that can lie at any address.
pub(crate) struct Assembled {
    pub(super) bytes: Vec<u8>,
    /// All the stack that one call of it takes.
    pub(super) frame_bytes: usize,
}
