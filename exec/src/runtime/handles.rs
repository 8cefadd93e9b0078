//! Between the words of compiled code and the `Datum`s of Rust code. A `Datum`'s object is a
//! *handle*: an index into the run's roots, each of which has a count.

use inlayer_value::Type;
use inlayer_value::eval::{self, Datum, Fault, Outcome};
use inlayer_value::scalar::{Bits, Scalar};

use super::conform::conforms;
use super::object::{Element, Kind};
use super::{Ref, Run, retain};
use crate::abi::{Pair, Storage, WRITABLE};

impl Run<'_> {
    /// A handle that takes over one count of `object`.
    #[inline]
    pub(super) fn hold(&mut self, object: Ref) -> eval::Object {
        self.store.roots.push(object);
        eval::Object(self.store.roots.len() - 1)
    }

    #[inline]
    pub(super) fn root(&self, handle: eval::Object) -> Outcome<Ref> {
        let root = self.store.roots.get(handle.0).copied();
        root.ok_or_else(|| Fault::raised("the handle is from another evaluation"))
    }

    #[inline]
    pub(super) fn root_of_kind(
        &self,
        handle: eval::Object,
        kinds: &[Kind],
        expected: &str,
    ) -> Outcome<Ref> {
        let object =
            Some(self.root(handle)?).filter(|object| kinds.contains(&object.header().kind));
        object.ok_or_else(|| Fault::mismatch(expected))
    }

    #[inline]
    pub(crate) fn release_roots(&mut self, kept: usize) {
        while self.store.roots.len() > kept
            && let Some(root) = self.store.roots.pop()
        {
            // SAFETY: each root has a count.
            unsafe { self.store.release(root.word()) };
        }
    }

    /// # Safety
    /// `pair` is live, and its count passes to this.
    #[inline]
    pub(crate) unsafe fn adopt(&mut self, pair: Pair) -> Datum {
        // SAFETY: by the caller's promise.
        let Some(object) = (unsafe { Ref::from_head(pair.head) }) else {
            return pair
                .scalar()
                .map_or(Datum::None, |scalar| Datum::from_bits(pair.bits.into(), scalar));
        };
        let handle = self.hold(object);
        match (object.header().kind == Kind::Wide).then(|| object.element(0)).flatten() {
            Some(Element::Scalar(bits, scalar)) => Datum::from_bits(bits, scalar),
            _ => Datum::Object(handle),
        }
    }

    /// # Safety
    /// `pair` is live.
    #[inline]
    pub(super) unsafe fn share(&mut self, pair: Pair) -> Datum {
        // SAFETY: by the caller's promise.
        unsafe {
            retain(pair.head);
            self.adopt(pair)
        }
    }

    /// The pair of `datum`, which a root keeps live.
    #[inline]
    pub(crate) fn pair(&mut self, datum: Datum) -> Outcome<Pair> {
        match (datum, datum.to_bits()) {
            (Datum::Object(handle), _) => self.root(handle).map(Pair::from),
            (_, None) => Ok(Pair::default()),
            (_, Some((bits, scalar))) if scalar.bits() <= u64::BITS => {
                Ok(Pair { head: Pair::tag(scalar), bits: bits as u64 })
            }
            (_, Some((bits, _))) => {
                let boxed = self.box_wide(bits)?;
                self.hold(boxed);
                Ok(boxed.into())
            }
        }
    }

    /// The same, once it is known to be a value of `ty`.
    #[inline]
    pub(crate) fn pair_as(&mut self, datum: Datum, ty: Type) -> Outcome<Pair> {
        let pair = self.pair(datum)?;
        // SAFETY: a root is live.
        let fits = unsafe { conforms(self.types, pair, ty) };
        if fits { Ok(pair) } else { Err(Fault::mismatch(self.types.display(ty))) }
    }

    pub(super) fn box_wide(&mut self, bits: Bits) -> Outcome<Ref> {
        let storage = Storage::Scalar(Scalar::I128);
        let boxed = self.store.allocate(Kind::Wide, Scalar::I128.ty(), storage, 1)?;
        // SAFETY: the object is new, and has room for one.
        unsafe {
            boxed.write(0, [bits as u64, (bits >> 64) as u64]);
            boxed.set_len(1);
        }
        Ok(boxed)
    }

    /// # Safety
    /// The words are those of a slice of `element`s.
    pub(super) unsafe fn box_slice(
        &mut self,
        element: Type,
        [owner, address, length]: [u64; 3],
    ) -> Outcome<Ref> {
        let ty = if owner == WRITABLE {
            self.types.slice_mut(element)
        } else {
            self.types.slice(element)
        };
        let slice = self.store.allocate(Kind::Slice, ty, Storage::of(element), 0)?;
        // SAFETY: the object is new, and the owner is live by the caller's promise.
        unsafe {
            retain(owner);
            let header = &mut *slice.0;
            header.link = std::ptr::with_exposed_provenance(owner as usize);
            header.capacity = 0;
            header.len = length as usize;
            if length > 0 {
                header.data = std::ptr::with_exposed_provenance_mut(address as usize);
            }
        }
        Ok(slice)
    }

    /// A slice of the host's as a value.
    ///
    /// # Safety
    /// The words are those of a slice of `element`s, which outlives the run.
    pub(crate) unsafe fn slice_datum(&mut self, element: Type, words: [u64; 3]) -> Outcome<Datum> {
        // SAFETY: by the caller's promise.
        unsafe { self.box_slice(element, words) }.map(|slice| Datum::Object(self.hold(slice)))
    }
}
