//! The one layout of all objects.

use inlayer_value::Type;
use inlayer_value::scalar::{Bits, Scalar};

use crate::abi::{FIRST_ADDRESS, Pair, Storage};

pub(super) const INLINE_BYTES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Str,
    List,
    /// A slice that had to become an object.
    Slice,
    Tuple,
    /// Its elements are what it has captured.
    Function,
    Host,
    /// Its one element is a scalar that is too wide for a [`Pair`].
    Wide,
}

#[repr(C, align(16))]
pub(crate) struct Object {
    /// 0 for a constant, which is shared among threads and never written, and for a free object.
    pub(crate) count: u64,
    pub(crate) len: usize,
    /// 0 if the elements are not the object's own.
    pub(crate) capacity: usize,
    pub(crate) data: *mut u8,
    /// For a function, the address of its slot. For a slice, its owner, of which it has a count.
    pub(crate) link: *const u8,
    pub(super) ty: Type,
    pub(super) kind: Kind,
    pub(super) storage: Storage,
    /// Where a few elements lie, to spare a second allocation.
    pub(super) inline: [u128; INLINE_BYTES / 16],
}

impl Object {
    /// One without a count, and without elements.
    pub(super) const fn constant(kind: Kind, ty: Type, storage: Storage) -> Self {
        Self {
            count: 0,
            len: 0,
            capacity: 0,
            data: std::ptr::dangling_mut::<u128>().cast(),
            link: std::ptr::null(),
            ty,
            kind,
            storage,
            inline: [0; _],
        }
    }
}

/// An object that threads share.
pub(super) struct ConstantObject(pub(super) Object);

// SAFETY: a constant object is never written, and nor are its elements.
unsafe impl Sync for ConstantObject {}
// SAFETY: as above.
unsafe impl Send for ConstantObject {}

/// What an uninitialised value of any object type is. It links to itself, which reads as an owner
/// that needs no count, and as a slot whose signature no call expects.
static UNINITIALIZED: ConstantObject = ConstantObject(Object {
    link: (&raw const UNINITIALIZED).cast(),
    ..Object::constant(Kind::Tuple, Type::ANY, Storage::Pair)
});

/// The address of an object. Whoever makes one promises that it is live for as long as it is used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Ref(pub(super) *mut Object);

impl Ref {
    pub(super) fn uninitialized() -> Self {
        Self((&raw const UNINITIALIZED.0).cast_mut())
    }

    /// # Safety
    /// `word` is a tag, or the address of a live object.
    #[inline]
    pub(crate) unsafe fn from_head(word: u64) -> Option<Self> {
        // SAFETY: by the caller's promise.
        (word >= FIRST_ADDRESS).then(|| unsafe { Self::from_word(word) })
    }

    /// # Safety
    /// `word` is the address of a live object.
    #[inline]
    pub(crate) unsafe fn from_word(word: u64) -> Self {
        Self(std::ptr::with_exposed_provenance_mut(word as usize))
    }

    #[inline]
    pub(crate) fn word(self) -> u64 {
        self.0.expose_provenance() as u64
    }

    /// The header. It must not be held while the object changes.
    #[inline]
    pub(crate) fn header(&self) -> &Object {
        // SAFETY: the object is live.
        unsafe { &*self.0 }
    }

    /// # Safety
    /// The object is counted, and has this many elements.
    #[inline]
    pub(crate) unsafe fn set_len(self, len: usize) {
        // SAFETY: a counted object belongs to this thread's worker.
        unsafe { (*self.0).len = len };
    }

    #[inline]
    pub(crate) fn retain(self) {
        if self.header().count != 0 {
            // SAFETY: the object is live, and a counted one belongs to this thread's worker.
            unsafe { (*self.0).count += 1 };
        }
    }

    /// Where the element at `index` lies, or would.
    #[inline]
    pub(super) fn place(self, index: usize) -> *mut u8 {
        self.header().data.wrapping_add(index * self.header().storage.width())
    }

    /// The element at `index`, whose count is not raised.
    #[inline]
    pub(super) fn element(self, index: usize) -> Option<Element> {
        let place = self.place(index);
        // SAFETY: the first `len` elements are initialised, and aligned for their storage.
        (index < self.header().len).then(|| unsafe {
            match self.header().storage {
                Storage::Pair => Element::Pair(place.cast::<Pair>().read()),
                Storage::Object => {
                    Element::Pair(Pair { head: place.cast::<u64>().read(), bits: 0 })
                }
                Storage::Scalar(scalar) => {
                    Element::Scalar(read_bits(place, scalar.bytes()), scalar)
                }
            }
        })
    }

    /// The head of each element in `range` that the object has, if they are counted.
    #[inline]
    pub(super) fn heads(self, range: std::ops::Range<usize>) -> impl Iterator<Item = u64> {
        let end = if self.header().storage.is_counted() { self.header().len } else { 0 };
        // SAFETY: a counted element starts with its head.
        (range.start..range.end.min(end))
            .map(move |index| unsafe { self.place(index).cast::<u64>().read() })
    }

    /// Overwrites an element with these words, without a change to any count.
    ///
    /// # Safety
    /// The elements are writable and have room at `index`, and the words are one of them.
    #[inline]
    pub(crate) unsafe fn write(self, index: usize, [first, second]: [u64; 2]) {
        let (place, storage) = (self.place(index), self.header().storage);
        // SAFETY: by the caller's promise.
        unsafe {
            match (storage, storage.width()) {
                (Storage::Pair, _) => place.cast::<[u64; 2]>().write([first, second]),
                (_, 1) => place.write(first as u8),
                (_, 2) => place.cast::<u16>().write(first as u16),
                (_, 4) => place.cast::<u32>().write(first as u32),
                (_, 8) => place.cast::<u64>().write(first),
                _ => place.cast::<u128>().write(u128::from(second) << 64 | u128::from(first)),
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Element {
    Scalar(Bits, Scalar),
    Pair(Pair),
}

/// # Safety
/// A scalar of this many `bytes` lies at `place`.
#[inline]
unsafe fn read_bits(place: *const u8, bytes: usize) -> Bits {
    // SAFETY: by the caller's promise.
    unsafe {
        match bytes {
            1 => place.read().into(),
            2 => place.cast::<u16>().read().into(),
            4 => place.cast::<u32>().read().into(),
            8 => place.cast::<u64>().read().into(),
            _ => place.cast::<u128>().read(),
        }
    }
}

/// Adds a count to `head`, if it is an object.
///
/// # Safety
/// `head` is a tag, or a live object.
#[inline]
pub(crate) unsafe fn retain(head: u64) {
    // SAFETY: by the caller's promise.
    if let Some(object) = unsafe { Ref::from_head(head) } {
        object.retain();
    }
}

impl From<Ref> for Pair {
    #[inline]
    fn from(object: Ref) -> Self {
        Self { head: object.word(), bits: 0 }
    }
}
