//! One function, ready to be interpreted.

use inlayer_value::Memory;

use super::machine::{Instruction, Machine};
use crate::runtime::{Code, Linked, Run, Slot};

/// Its frame has the parameters, then the constants, then the other registers, and one spare word.
pub(crate) struct Routine {
    pub(super) instructions: Box<[Instruction]>,
    /// The site of each instruction, or of the last before it that has one.
    pub(super) sites: Box<[u32]>,
    /// The operands that instructions have no room for. Each list is a count, and that many places.
    pub(super) lists: Box<[u32]>,
    pub(super) constants: Box<[u64]>,
    pub(super) params: usize,
    pub(super) frame_size: usize,
    /// The levels of depth that it takes: 1, or 0 if it only passes a call on.
    pub(super) levels: usize,
    /// The place of each owner.
    pub(super) owners: Box<[u32]>,
    pub(super) linked: Box<Linked>,
}

impl Routine {
    #[inline(always)]
    pub(super) unsafe fn list(&self, start: u32) -> &[u32] {
        // SAFETY: the assembler wrote a count here, and that many places after it.
        unsafe {
            let start = self.lists.as_ptr().add(start as usize);
            std::slice::from_raw_parts(start.add(1), start.read() as usize)
        }
    }

    /// The list that follows the one at `start`.
    #[inline(always)]
    pub(super) unsafe fn second_list(&self, start: u32) -> &[u32] {
        // SAFETY: the assembler wrote two lists here.
        unsafe { self.list(start + 1 + self.list(start).len() as u32) }
    }
}

impl Code for Routine {
    unsafe fn call(&self, run: &mut Run<'_>, _: &Slot, depth: usize, words: &mut [u64]) {
        // SAFETY: by the caller's promise.
        unsafe { Machine::run(self, run, depth, words) }
    }

    fn entry(&self) -> Option<*const ()> {
        Some(std::ptr::from_ref(self).cast())
    }

    fn committed_memory(&self) -> Memory {
        let tables =
            size_of_val(&*self.sites) + size_of_val(&*self.lists) + size_of_val(&*self.owners);
        let code = size_of_val(&*self.instructions) + size_of_val(&*self.constants);
        Memory::exactly(size_of::<Self>() + tables + code) + self.linked.committed_memory()
    }
}
