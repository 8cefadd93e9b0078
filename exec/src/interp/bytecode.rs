//! The instructions. Operands are indices into the frame, whose first words are the constants.

use inlayer_ir::Memory;
use inlayer_ir::eval::{Operator, Prim, Scalar};

/// Hands `$callback` the instructions that have an opcode of their own, and the comparisons that
/// have one together with a branch. The others go through [`Prim::eval_any`].
macro_rules! with_opcodes {
    ($callback:ident) => {
        $callback! {
            [
                IntAdd Int Add, IntSub Int Sub, IntMul Int Mul, IntDiv Int Div, IntRem Int Rem,
                IntFloorDiv Int FloorDiv, IntFloorMod Int FloorMod, IntNeg Int Neg, IntAbs Int Abs,
                IntMin Int Min, IntMax Int Max, IntAnd Int And, IntOr Int Or, IntXor Int Xor,
                IntShl Int Shl, IntShr Int Shr, IntShrUnsigned Int ShrUnsigned, IntEq Int Eq, IntNe Int Ne,
                IntLt Int Lt, IntLe Int Le, IntGt Int Gt, IntGe Int Ge, IntToFloat Int ToFloat,
                FloatAdd Float Add, FloatSub Float Sub, FloatMul Float Mul, FloatDiv Float Div,
                FloatNeg Float Neg, FloatAbs Float Abs, FloatSqrt Float Sqrt, FloatMin Float Min,
                FloatMax Float Max, FloatLt Float Lt, FloatLe Float Le, FloatGt Float Gt, FloatGe Float Ge,
                FloatToInt Float ToInt, F32Add F32 Add, F32Sub F32 Sub, F32Mul F32 Mul, F32Div F32 Div,
                I32Add I32 Add, I32Sub I32 Sub, I32Mul I32 Mul, BoolAnd Bool And, BoolOr Bool Or, BoolNot Bool Not,
            ]
            [
                IfIntEq Int Eq, IfIntNe Int Ne, IfIntLt Int Lt, IfIntLe Int Le, IfIntGt Int Gt, IfIntGe Int Ge,
                IfFloatLt Float Lt, IfFloatLe Float Le, IfFloatGt Float Gt, IfFloatGe Float Ge, IfBoth Bool And,
            ]
        }
    };
}

pub(super) use with_opcodes;

#[derive(Clone, Copy, Debug)]
pub(super) struct Three {
    pub(super) to: u32,
    pub(super) a: u32,
    pub(super) b: u32,
}

macro_rules! define_instructions {
    ([$($plain:ident $scalar:ident $operator:ident,)*] [$($fused:ident $tested:ident $test:ident,)*]) => {
        /// A jump's `offset` counts from the next instruction. A `list` is an index into
        /// [`Bytecode::lists`], at which a count and that many operands lie.
        #[derive(Clone, Copy, Debug)]
        #[repr(u8)]
        pub(super) enum Instruction {
            $($plain(Three),)*
            $($fused { when: bool, a: u32, b: u32, offset: i32 },)*
            If { when: bool, a: u32, offset: i32 },
            Jump { offset: i32 },
            Prim(Prim, Three),
            Move { to: u32, from: u32 },
            /// Two moves, one after the other, in a small frame.
            Moves([[u16; 2]; 2]),
            /// Moves `b` if `a` holds.
            MoveIf(Three),
            Guard(u32),
            Fail,
            Tick,
            /// The list of arguments is followed by that of the results.
            Call { function: u32, list: u32 },
            CallIndirect { function: u32, list: u32 },
            Return { list: u32 },
            Helper { helper: u32, list: u32 },
            Length { to: u32, object: u32 },
            /// The flag says whether a negative index wraps. `a` is the object, and `b` the index.
            LoadWord(bool, Three),
            LoadByte(bool, Three),
            /// The second flag asks for the bits of a pair.
            Load(bool, bool, Three),
            /// `to` is the value.
            StoreWord(bool, Three),
            StoreByte(bool, Three),
            Store { wraps: bool, list: u32 },
            Push { object: u32, head: u32, bits: u32 },
            Shorten(u32),
            Retain(u32),
            Release(u32),
        }

        impl Instruction {
            /// How many kinds there are.
            pub(super) const COUNT: usize = Self::Release(0).opcode() + 1;

            #[inline(always)]
            pub(super) const fn opcode(&self) -> usize {
                // SAFETY: an enum with `repr(u8)` starts with its discriminant.
                unsafe { std::ptr::from_ref(self).cast::<u8>().read() as usize }
            }

            pub(super) fn prim(prim: Prim, operands: Three) -> Self {
                match (prim.scalar, prim.operator) {
                    $((Scalar::$scalar, Operator::$operator) => Self::$plain(operands),)*
                    _ => Self::Prim(prim, operands),
                }
            }

            /// A jump that is taken if `prim` holds.
            pub(super) fn test(prim: Prim, a: u32, b: u32) -> Option<Self> {
                match (prim.scalar, prim.operator) {
                    $((Scalar::$tested, Operator::$test) => Some(Self::$fused { when: true, a, b, offset: 0 }),)*
                    _ => None,
                }
            }

            /// For a jump: on which outcome it is taken, if that depends, and its offset.
            pub(super) fn jump_mut(&mut self) -> Option<(Option<&mut bool>, &mut i32)> {
                match self {
                    $(Self::$fused { when, offset, .. })|* | Self::If { when, offset, .. } => Some((Some(when), offset)),
                    Self::Jump { offset } => Some((None, offset)),
                    _ => None,
                }
            }
        }
    };
}

with_opcodes!(define_instructions);

const _: () = assert!(size_of::<Instruction>() == 16);

#[derive(Clone, Copy)]
pub(super) struct Routine {
    pub(super) start: u32,
    pub(super) frame_size: u32,
    /// Where its constants lie in [`Bytecode::constants`]. Its parameters follow them in the frame.
    pub(super) first_constant: u32,
    pub(super) constants: u32,
}

/// A whole program.
#[derive(Default)]
pub(crate) struct Bytecode {
    pub(super) instructions: Vec<Instruction>,
    /// The site of each instruction.
    pub(super) sites: Vec<u32>,
    pub(super) lists: Vec<u32>,
    pub(super) constants: Vec<u64>,
    pub(super) routines: Vec<Routine>,
}

impl Bytecode {
    pub(crate) fn committed_memory(&self) -> Memory {
        let Self { instructions, sites, lists, constants, routines } = self;
        Memory::of_vec(instructions)
            + Memory::of_vec(sites)
            + Memory::of_vec(lists)
            + Memory::of_vec(constants)
            + Memory::of_vec(routines)
    }
}
