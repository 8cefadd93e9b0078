//! The ids of compound types. No two live tables give out the same one, so a table knows a foreign
//! type when it meets one.
//!
//! Ids are handed out in *pages*. A table claims a page when it needs one, shares it with its
//! clones, and the last of them gives it back. Pages are claimed in turn, so the ids of a dropped
//! table come round again only after four million others.

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};

use crate::memory::Memory;

pub(super) const ID_BITS: u32 = 28;
pub(super) const PAGE_SIZE: u32 = 64;
const PAGE_COUNT: usize = (1 << ID_BITS) / PAGE_SIZE as usize;

/// For each claimed page, the [`Home`] of its first id, and 0 for a free one. It takes no lock, so
/// a forked child cannot find it locked, and only the part that is touched takes memory.
static DIRECTORY: [AtomicU32; PAGE_COUNT] = [const { AtomicU32::new(0) }; PAGE_COUNT];

/// Where a type's entry is, if the table that is asked has it at all. The order of homes depends
/// only on the order in which a table made its types.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Home {
    pub(super) is_in_module: bool,
    pub(super) index: u32,
}

impl Home {
    /// Page 0 is never claimed. It holds the types that every registry starts with.
    #[inline]
    pub(super) fn of(id: u32) -> Self {
        let first = DIRECTORY[(id / PAGE_SIZE) as usize % PAGE_COUNT].load(Acquire);
        Self { is_in_module: first & 2 != 0, index: (first >> 2) + id % PAGE_SIZE }
    }

    fn encode(self) -> u32 {
        self.index << 2 | u32::from(self.is_in_module) << 1 | 1
    }
}

struct Page(usize);

impl Page {
    fn claim(first: Home) -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let is_claimed = |&page: &usize| {
            DIRECTORY[page].compare_exchange(0, first.encode(), AcqRel, Relaxed).is_ok()
        };
        let mut turns = (0..PAGE_COUNT).map(|_| NEXT.fetch_add(1, Relaxed) % (PAGE_COUNT - 1) + 1);
        Self(turns.find(is_claimed).expect("all live tables together have fewer than 2^28 types"))
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        DIRECTORY[self.0].store(0, Release);
    }
}

/// The pages of one table.
#[derive(Default)]
pub(super) struct Pages {
    claimed: Vec<Arc<Page>>,
    /// The first id of the page that is being filled, and the index of its entry.
    open: Option<(u32, u32)>,
}

impl Pages {
    /// The pages of a new registry.
    pub(super) fn starting_with_the_common_page() -> Self {
        Self { claimed: Vec::new(), open: Some((0, 0)) }
    }

    /// Starts a new page for the next type.
    pub(super) fn close_page(&mut self) {
        self.open = None;
    }

    /// The id for the entry at `home`, which is the table's latest.
    pub(super) fn id_for(&mut self, home: Home) -> u32 {
        match self.open {
            Some((id, index)) if home.index - index < PAGE_SIZE => id + (home.index - index),
            _ => {
                let page = Page::claim(home);
                let id = page.0 as u32 * PAGE_SIZE;
                self.claimed.push(Arc::new(page));
                self.open = Some((id, home.index));
                id
            }
        }
    }

    pub(super) fn committed_memory(&self) -> Memory {
        Memory::of_vec(&self.claimed)
            + Memory::exactly(self.claimed.len() * size_of::<[usize; 3]>())
    }
}

/// The original goes on filling its page, so the copy starts another.
impl Clone for Pages {
    fn clone(&self) -> Self {
        Self { claimed: self.claimed.clone(), open: None }
    }
}
