//! A worker's objects: allocation, counting and freeing.
//!
//! Headers come from slabs, so the end of a run can find whatever a limit or a cycle left behind.

use std::alloc::{self, Layout};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use inlayer_value::Type;
use inlayer_value::eval::{Elements, Fault, HostValue, Outcome};

use super::Gauge;
use super::object::{INLINE_BYTES, Kind, Object, Ref};
use crate::abi::{Origin, Storage};

const SLAB: usize = 128;

#[derive(Default)]
pub(crate) struct Store {
    slabs: Vec<*mut [Object; SLAB]>,
    /// The first free object. Each has the next as its `data`.
    free: Option<Ref>,
    /// The objects whose count has reached 0, so that freeing needs no recursion.
    dying: Vec<Ref>,
    /// What the handles that Rust code holds stand for. Each has a count.
    pub(super) roots: Vec<Ref>,
    pub(super) trace: Vec<Origin>,
    /// Words for an engine's frames, which are kept from run to run.
    pub(crate) spare_frames: Vec<Vec<u64>>,
    pub(crate) gauge: Arc<Gauge>,
    pub(crate) limit: usize,
}

// SAFETY: the store owns all that its pointers reach, and host values are `Send`.
unsafe impl Send for Store {}

/// That of a vector of the elements, so that one can become the other.
fn layout(bytes: usize, storage: Storage) -> Outcome<Layout> {
    let alignment = match storage {
        Storage::Scalar(scalar) if scalar.bytes() > size_of::<u64>() => align_of::<u128>(),
        _ => storage.width().min(align_of::<u64>()),
    };
    Layout::from_size_align(bytes, alignment).map_err(|_| Fault::Memory)
}

/// The bytes that the object has allocated apart from its header.
fn own_bytes(object: &Object) -> usize {
    Some(object.capacity * object.storage.width())
        .filter(|&bytes| bytes > INLINE_BYTES)
        .unwrap_or(0)
}

impl Store {
    #[inline]
    pub(crate) fn check_room(&self, bytes: usize) -> Outcome<()> {
        if self.gauge.live.get().saturating_add(bytes) <= self.limit {
            Ok(())
        } else {
            Err(Fault::Memory)
        }
    }

    /// An object with a count of 1, and no elements.
    #[inline]
    pub(super) fn allocate(
        &mut self,
        kind: Kind,
        ty: Type,
        storage: Storage,
        capacity: usize,
    ) -> Outcome<Ref> {
        self.check_room(size_of::<Object>())?;
        let object = self.free.unwrap_or_else(|| self.add_slab());
        self.gauge.live.change(size_of::<Object>(), 0);
        // SAFETY: a free object is the store's, and nothing else refers to it.
        unsafe {
            let header = &mut *object.0;
            self.free = Some(Ref(header.data.cast())).filter(|next| !next.0.is_null());
            (header.count, header.len, header.kind, header.ty, header.storage) =
                (1, 0, kind, ty, storage);
            header.capacity = INLINE_BYTES >> storage.width().trailing_zeros();
            (*object.0).data = (&raw mut (*object.0).inline).cast();
        }
        if capacity > object.header().capacity {
            self.resize(object, capacity).inspect_err(|_| self.deallocate(object))?;
        }
        Ok(object)
    }

    #[cold]
    fn add_slab(&mut self) -> Ref {
        let slab = Box::into_raw(Box::new(
            [const { Object::constant(Kind::Tuple, Type::ANY, Storage::Pair) }; SLAB],
        ));
        self.slabs.push(slab);
        self.gauge.heap.change(size_of::<[Object; SLAB]>(), 0);
        objects(slab).rev().for_each(|object| self.add_free(object));
        Ref(slab.cast())
    }

    #[inline]
    fn add_free(&mut self, object: Ref) {
        let next = self.free.replace(object).map_or(std::ptr::null_mut(), |next| next.0.cast());
        // SAFETY: the object is the store's, and nothing refers to it.
        unsafe { ((*object.0).count, (*object.0).data) = (0, next) };
    }

    #[inline]
    fn count_elements(&self, added: usize, removed: usize) {
        self.gauge.live.change(added, removed);
        self.gauge.heap.change(added, removed);
    }

    /// A list of type `ty` that takes over `elements`.
    pub(super) fn list_of(&mut self, ty: Type, mut elements: Elements) -> Outcome<Ref> {
        let bytes = elements.capacity() * elements.scalar().bytes();
        self.check_room(size_of::<Object>() + bytes)?;
        let list = self.allocate(Kind::List, ty, Storage::Scalar(elements.scalar()), 0)?;
        // SAFETY: the list is new. The elements fit inline, or else their allocation is as its own
        // would be.
        unsafe {
            list.set_len(elements.len());
            if bytes <= INLINE_BYTES {
                list.header().data.copy_from_nonoverlapping(elements.as_ptr(), elements.bytes());
            } else {
                (*list.0).capacity = elements.capacity();
                (*list.0).data = elements.as_mut_ptr();
                std::mem::forget(elements);
                self.count_elements(bytes, 0);
            }
        }
        Ok(list)
    }

    /// The address, length and capacity of the vector that `list` has, if nothing else has the list.
    /// That is then empty.
    pub(super) fn give_up_elements(&mut self, list: Ref) -> Option<(*mut u8, usize, usize)> {
        let (&Object { count, len, capacity, data, .. }, bytes) =
            (list.header(), own_bytes(list.header()));
        (count == 1 && bytes > 0).then(|| {
            // SAFETY: the list is counted, and is left without elements of its own.
            unsafe { ((*list.0).len, (*list.0).capacity) = (0, 0) };
            self.count_elements(0, bytes);
            (data, len, capacity)
        })
    }

    /// Makes room in a list for `more` elements.
    #[inline]
    pub(crate) fn reserve(&mut self, list: Ref, more: usize) -> Outcome<()> {
        if list.header().kind != Kind::List {
            return Err(Fault::mismatch("a list"));
        }
        self.make_room(list, more)
    }

    /// Makes room for `more` elements in an object whose elements are its own.
    #[inline]
    pub(super) fn make_room(&mut self, list: Ref, more: usize) -> Outcome<()> {
        let Object { len, capacity, .. } = *list.header();
        if more <= capacity - len {
            return Ok(());
        }
        let needed = len.checked_add(more).ok_or(Fault::Memory)?;
        self.resize(list, needed.max(2 * capacity))
            .or_else(|_| self.resize(list, needed.max(capacity + capacity / 16)))
    }

    /// Gives an object whose elements are its own a larger capacity.
    fn resize(&mut self, object: Ref, capacity: usize) -> Outcome<()> {
        let (Object { len, storage, data, .. }, old) =
            (object.header(), own_bytes(object.header()));
        let (used, data, new) = (
            len * storage.width(),
            *data,
            capacity.checked_mul(storage.width()).ok_or(Fault::Memory)?,
        );
        self.check_room(new - old)?;
        // SAFETY: `new` is more than fits inline, and if `old` is not 0 it is the size of `data`.
        unsafe {
            let grown = if old == 0 {
                alloc::alloc(layout(new, *storage)?)
            } else {
                alloc::realloc(data, layout(old, *storage)?, layout(new, *storage)?.size())
            };
            if grown.is_null() {
                return Err(Fault::Memory);
            } else if old == 0 {
                grown.copy_from_nonoverlapping(data, used);
            }
            ((*object.0).data, (*object.0).capacity) = (grown, capacity);
        }
        self.count_elements(new, old);
        Ok(())
    }

    /// Removes the last element of a list.
    ///
    /// # Safety
    /// The list is not empty.
    #[inline]
    pub(crate) unsafe fn shorten(&mut self, list: Ref) {
        let last = list.header().len - 1;
        let head = list.heads(last..last + 1).next();
        // SAFETY: a list with elements is counted, and it had a count of this one.
        unsafe {
            list.set_len(last);
            head.into_iter().for_each(|head| self.release(head));
        }
    }

    /// Gives up one count of `head`.
    ///
    /// # Safety
    /// `head` is a tag, or a live object of which the caller has a count.
    #[inline]
    pub(crate) unsafe fn release(&mut self, head: u64) {
        // SAFETY: by the caller's promise.
        if let Some(object) = unsafe { give_up(head) } {
            self.destroy(object);
        }
    }

    /// Frees an object whose last count is gone, and all that only it held.
    #[inline(never)]
    pub(crate) fn destroy(&mut self, first: Ref) {
        let mut next = Some(first);
        while let Some(object) = next {
            if object.header().kind == Kind::Slice {
                // SAFETY: a slice has a count of its owner, and none of its elements.
                self.dying
                    .extend(unsafe { give_up(object.header().link.expose_provenance() as u64) });
            } else if object.header().storage.is_counted() {
                // SAFETY: an object has a count of each of its elements.
                self.dying.extend(
                    object.heads(0..usize::MAX).filter_map(|head| unsafe { give_up(head) }),
                );
            }
            self.deallocate(object);
            next = self.dying.pop();
        }
    }

    #[inline]
    fn deallocate(&mut self, object: Ref) {
        let (Object { kind, data, storage, .. }, bytes) =
            (object.header(), own_bytes(object.header()));
        // SAFETY: nothing refers to the object any more, and this is what it owns.
        unsafe {
            if *kind == Kind::Host {
                let value = data.cast::<HostValue>().read();
                // A panic must not unwind into native code.
                let _ = catch_unwind(AssertUnwindSafe(|| drop(value)));
            } else if bytes > 0
                && let Ok(layout) = layout(bytes, *storage)
            {
                alloc::dealloc(*data, layout);
                self.count_elements(0, bytes);
            }
        }
        self.gauge.live.change(0, size_of::<Object>());
        self.add_free(object);
    }

    /// Frees every object, and all slabs but one. Gives the bytes that were still live.
    #[inline]
    pub(super) fn clear(&mut self) -> usize {
        let left = self.gauge.live.get();
        if left > 0 || self.slabs.len() > 1 || self.dying.capacity() + self.roots.capacity() > SLAB
        {
            self.sweep(1);
        }
        left
    }

    #[cold]
    fn sweep(&mut self, kept: usize) {
        let mut slabs = std::mem::take(&mut self.slabs);
        if self.gauge.live.get() > 0 {
            slabs
                .iter()
                .flat_map(|&slab| objects(slab))
                .filter(|object| object.header().count != 0)
                .for_each(|object| self.deallocate(object));
        }
        for slab in slabs.drain(kept.min(slabs.len())..) {
            // SAFETY: it came from `Box::into_raw`, and none of its objects is live.
            drop(unsafe { Box::from_raw(slab) });
        }
        slabs.shrink_to_fit();
        self.free = None;
        self.dying = Vec::new();
        self.roots = Vec::new();
        slabs.iter().flat_map(|&slab| objects(slab)).rev().for_each(|object| self.add_free(object));
        self.gauge.heap.set(slabs.len() * size_of::<[Object; SLAB]>());
        self.slabs = slabs;
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.sweep(0);
    }
}

fn objects(slab: *mut [Object; SLAB]) -> impl DoubleEndedIterator<Item = Ref> + ExactSizeIterator {
    (0..SLAB).map(move |index| Ref(slab.cast::<Object>().wrapping_add(index)))
}

/// Lowers the count of `head`, and gives the object if that was its last.
///
/// # Safety
/// As for [`Store::release`].
#[inline]
unsafe fn give_up(head: u64) -> Option<Ref> {
    // SAFETY: by the caller's promise.
    let object = unsafe { Ref::from_head(head) }?;
    match object.header().count {
        0 => None,
        1 => Some(object),
        count => {
            // SAFETY: a counted object belongs to this thread's worker.
            unsafe { (*object.0).count = count - 1 };
            None
        }
    }
}
