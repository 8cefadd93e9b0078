//! The one layout of all objects, and of values whose type is known only at run time.

use std::ptr::NonNull;

use inlayer_ir::eval::{Elements, ObjectKind, Scalar};
use inlayer_ir::{Buffer, Memory, Registration, Type, TypeKind};

/// Heads below this are tags, and the others addresses.
pub(crate) const FIRST_ADDRESS: u64 = 8;

pub(super) const INLINE_BYTES: usize = 64;

/// A value of any type: an object's address and 0, or a scalar's tag and bits. `None` is all zeros.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Pair {
    pub(crate) head: u64,
    pub(crate) bits: u64,
}

impl Pair {
    pub(crate) const fn tag(scalar: Scalar) -> u64 {
        scalar as u64 + 1
    }

    #[inline]
    pub(crate) fn scalar(self) -> Option<Scalar> {
        Scalar::ALL.get((self.head as usize).wrapping_sub(1)).copied()
    }
}

/// How an object keeps its elements. Scalars have their own width, as in a Rust slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Slot {
    Scalar(Scalar),
    Object,
    Pair,
}

impl Slot {
    /// The slot for elements of the plain type `ty`.
    pub(crate) fn of(ty: Type) -> Self {
        use TypeKind::*;
        match Scalar::of(ty) {
            Some(scalar) => Self::Scalar(scalar),
            None if ty == Type::STR || ty == Type::FUNCTION => Self::Object,
            None if matches!(ty.kind(), List | Slice | SliceMut | Tuple | Function) => Self::Object,
            None => Self::Pair,
        }
    }

    #[inline]
    pub(crate) fn width(self) -> usize {
        match self {
            Self::Scalar(Scalar::Bool) => 1,
            Self::Scalar(Scalar::I32 | Scalar::F32) => 4,
            Self::Scalar(Scalar::Int | Scalar::Float) | Self::Object => 8,
            Self::Pair => 16,
        }
    }

    #[inline]
    pub(crate) fn is_counted(self) -> bool {
        !matches!(self, Self::Scalar(_))
    }
}

/// A string, list, slice, tuple, function or host value. A function's elements are what it
/// captured.
#[repr(C)]
pub(crate) struct Object {
    /// 0 for a constant, which is shared among threads and never written, and for a free object.
    pub(crate) count: u64,
    pub(crate) len: usize,
    /// 0 if the elements are not the object's own.
    pub(crate) capacity: usize,
    pub(crate) data: *mut u8,
    pub(super) ty: Type,
    /// For a function, its adapter's index.
    pub(super) function: u32,
    pub(super) kind: ObjectKind,
    pub(super) slot: Slot,
    /// Where a few elements lie, to spare a second allocation.
    pub(super) inline: [u64; INLINE_BYTES / 8],
}

impl Object {
    const fn string() -> Self {
        Self::new(ObjectKind::Str, Type::STR, Slot::Scalar(Scalar::Bool))
    }

    pub(super) const fn new(kind: ObjectKind, ty: Type, slot: Slot) -> Self {
        let data = NonNull::<u64>::dangling().as_ptr().cast();
        Self {
            count: 0,
            len: 0,
            capacity: 0,
            data,
            ty,
            function: 0,
            kind,
            slot,
            inline: [0; INLINE_BYTES / 8],
        }
    }
}

/// The address of an object. Whoever makes one promises that it is live for as long as it is used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Ref(pub(super) *mut Object);

impl Ref {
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

    #[inline]
    pub(crate) fn retain(self) {
        if self.header().count != 0 {
            // SAFETY: the object is live, and a counted one belongs to this thread's worker.
            unsafe { (*self.0).count += 1 };
        }
    }

    /// The element at `index`, whose count is not raised.
    #[inline]
    pub(crate) fn element(self, index: usize) -> Option<Pair> {
        let (slot, len, data) = (self.header().slot, self.header().len, self.header().data);
        // SAFETY: the first `len` elements are initialised, and aligned for their slot.
        (index < len).then(|| unsafe {
            let place = data.add(index * slot.width());
            match slot {
                Slot::Pair => place.cast::<Pair>().read(),
                Slot::Object => Pair { head: place.cast::<u64>().read(), bits: 0 },
                Slot::Scalar(scalar) => Pair {
                    head: Pair::tag(scalar),
                    bits: match slot.width() {
                        1 => place.read().into(),
                        4 => place.cast::<u32>().read().into(),
                        _ => place.cast::<u64>().read(),
                    },
                },
            }
        })
    }

    /// Overwrites an element, without a change to any count.
    ///
    /// # Safety
    /// The elements are writable and have room at `index`, and `value` has their type.
    #[inline]
    pub(crate) unsafe fn write(self, index: usize, value: Pair) {
        let slot = self.header().slot;
        // SAFETY: by the caller's promise.
        unsafe {
            let place = self.header().data.add(index * slot.width());
            match (slot, slot.width()) {
                (Slot::Pair, _) => place.cast::<Pair>().write(value),
                (Slot::Object, _) => place.cast::<u64>().write(value.head),
                (_, 1) => place.write(value.bits as u8),
                (_, 4) => place.cast::<u32>().write(value.bits as u32),
                _ => place.cast::<u64>().write(value.bits),
            }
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

struct Shared(Object);

// SAFETY: a constant object is never written, and nor are its elements.
unsafe impl Sync for Shared {}
// SAFETY: as above.
unsafe impl Send for Shared {}

/// What an uninitialised value of any object type points to. Reading it raises, and does not crash.
static EMPTY: Shared = Shared(Object::new(ObjectKind::Tuple, Type::ANY, Slot::Pair));

/// What the elements of a constant object lie in.
enum Backing {
    Text(Box<str>),
    Buffer(Registration),
}

/// The objects that a program's code refers to.
#[derive(Default)]
#[expect(clippy::vec_box, reason = "code has the objects' addresses")]
pub(crate) struct Constants(Vec<Box<(Shared, Backing)>>);

impl Constants {
    pub(crate) fn uninitialized() -> u64 {
        Ref((&raw const EMPTY.0).cast_mut()).word()
    }

    pub(crate) fn string(&mut self, text: &str) -> u64 {
        self.add(Object::string(), Backing::Text(text.into()))
    }

    pub(crate) fn buffer(&mut self, registration: &Registration, ty: Type) -> u64 {
        let slice = |elements: &Elements| {
            Object::new(ObjectKind::Slice, ty, Slot::Scalar(elements.scalar()))
        };
        self.add(
            registration.buffers()[0].elements().map_or(Object::string(), slice),
            Backing::Buffer(registration.clone()),
        )
    }

    pub(crate) fn function(&mut self, adapter: u32, ty: Type) -> u64 {
        self.add(
            Object { function: adapter, ..Object::new(ObjectKind::Function, ty, Slot::Pair) },
            Backing::Text("".into()),
        )
    }

    fn add(&mut self, object: Object, backing: Backing) -> u64 {
        let (Shared(object), backing) = &mut **self.0.push_mut(Box::new((Shared(object), backing)));
        let (len, data) = match backing {
            Backing::Text(text) => (text.len(), Some(text.as_ptr())),
            Backing::Buffer(registration) => {
                let buffer = &registration.buffers()[0];
                (
                    buffer.len(),
                    buffer.elements().map(Elements::as_ptr).or(buffer.as_str().map(str::as_ptr)),
                )
            }
        };
        if let Some(data) = data.filter(|_| len > 0) {
            (object.len, object.data) = (len, data.cast_mut());
        }
        Ref(object).word()
    }

    pub(crate) fn buffers(&self) -> impl Iterator<Item = &Buffer> {
        self.0.iter().flat_map(|constant| {
            if let Backing::Buffer(registration) = &constant.1 {
                registration.buffers()
            } else {
                &[]
            }
        })
    }

    /// Without the buffers, which are shared.
    pub(crate) fn committed_memory(&self) -> Memory {
        let texts = self
            .0
            .iter()
            .map(|constant| if let Backing::Text(text) = &constant.1 { text.len() } else { 0 });
        Memory::of_vec(&self.0)
            + Memory::exactly(self.0.len() * size_of::<(Shared, Backing)>() + texts.sum::<usize>())
    }
}
