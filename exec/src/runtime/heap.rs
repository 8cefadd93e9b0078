//! The safe [`Heap`] interface to a run's objects. It checks all that the engines take on trust.

use std::ops::Range;
use std::sync::Arc;

use inlayer_value::eval::{
    self, Datum, Elements, Fault, Heap, HostValue, ObjectKind, Outcome, Scalar, Scalars,
};
use inlayer_value::{Type, TypeKind, Types};
use smallvec::SmallVec;

use super::object::{Element, Kind};
use super::{Ref, Run, retain};
use crate::abi::Storage;

const SEQUENCES: &[Kind] = &[Kind::List, Kind::Slice, Kind::Tuple];

fn out_of_range() -> Fault {
    Fault::raised(Fault::OUT_OF_RANGE)
}

macro_rules! define_vector_from_parts {
    ($($variant:ident $constant:ident $rust:ident $name:literal $kind:ident $to:tt;)*) => {
        /// # Safety
        /// The parts are those of a vector of `scalar`s.
        unsafe fn vector_from_parts(scalar: Scalar, parts: (*mut u8, usize, usize)) -> Option<Elements> {
            let (data, len, capacity) = parts;
            $(if scalar == Scalar::$variant {
                // SAFETY: by the caller's promise.
                return Some(Elements::$variant(unsafe { Vec::from_raw_parts(data.cast(), len, capacity) }));
            })*
            None
        }
    };
}

inlayer_value::with_scalars!(define_vector_from_parts);

impl Run<'_> {
    /// The words of `element` for `list`, with a count of their own.
    #[inline]
    fn element_for(&mut self, list: Ref, element: Datum) -> Outcome<[u64; 2]> {
        match (element.to_bits(), list.header().storage) {
            (Some((bits, scalar)), Storage::Scalar(stored)) if scalar == stored => {
                Ok([bits as u64, (bits >> 64) as u64])
            }
            _ => {
                let pair = self.pair_as(element, self.types.args(list.header().ty)[0])?;
                // SAFETY: a root is live.
                unsafe { retain(pair.head) };
                Ok([pair.head, pair.bits])
            }
        }
    }
}

impl Heap for Run<'_> {
    #[inline]
    fn types(&self) -> &Types {
        self.types
    }

    fn check_room(&self, bytes: usize) -> Outcome<()> {
        /// The limit may be above what the machine has, and Rust aborts where it cannot allocate.
        const WORTH_TRYING: usize = 1 << 28;
        self.store.check_room(bytes)?;
        if bytes < WORTH_TRYING {
            return Ok(());
        }
        std::hint::black_box(Vec::<u8>::new()).try_reserve_exact(bytes).map_err(|_| Fault::Memory)
    }

    fn charge(&mut self, bytes: usize) -> Outcome<()> {
        self.check_room(bytes)?;
        self.store.gauge.live.change(bytes, 0);
        self.charged += bytes;
        Ok(())
    }

    fn describe(&self, object: eval::Object) -> Outcome<(ObjectKind, Type)> {
        let object = self.root(object)?;
        let kind = match object.header().kind {
            Kind::Str => ObjectKind::Str,
            Kind::List => ObjectKind::List,
            Kind::Slice => ObjectKind::Slice,
            Kind::Tuple => ObjectKind::Tuple,
            Kind::Function => ObjectKind::Function,
            Kind::Host => ObjectKind::Host,
            Kind::Wide => return Err(Fault::mismatch("an object")),
        };
        Ok((kind, object.header().ty))
    }

    fn is_same(&self, a: eval::Object, b: eval::Object) -> bool {
        let (Ok(first), Ok(second)) = (self.root(a), self.root(b)) else { return false };
        let (one, other) = (first.header(), second.header());
        match (one.kind, other.kind) {
            (Kind::Host, Kind::Host) => {
                self.host(a).is_ok_and(|a| self.host(b).is_ok_and(|b| Arc::ptr_eq(&a, &b)))
            }
            // A slice becomes a new object each time that it has to be one.
            (Kind::Slice, Kind::Slice) => {
                (one.ty, one.len) == (other.ty, other.len)
                    && (one.len == 0 || one.data == other.data)
            }
            _ => first == second,
        }
    }

    #[inline]
    fn length(&self, object: eval::Object) -> Outcome<usize> {
        self.root(object).map(|object| object.header().len)
    }

    #[inline]
    fn get(&mut self, object: eval::Object, index: usize) -> Outcome<Datum> {
        let sequence = self.root_of_kind(object, SEQUENCES, "a list or tuple")?;
        Ok(match sequence.element(index).ok_or_else(out_of_range)? {
            Element::Scalar(bits, scalar) => Datum::from_bits(bits, scalar),
            // SAFETY: the elements of a live object are live.
            Element::Pair(pair) => unsafe { self.share(pair) },
        })
    }

    fn set(&mut self, list: eval::Object, index: usize, element: Datum) -> Outcome<()> {
        let list = self.root(list)?;
        if !matches!(list.header().ty.kind(), TypeKind::List | TypeKind::SliceMut) {
            return Err(Fault::mismatch("a list or a writable slice"));
        } else if index >= list.header().len {
            return Err(out_of_range());
        }
        let (words, old) = (self.element_for(list, element)?, list.heads(index..index + 1).next());
        // SAFETY: the place exists and is writable, the new element fits, and the old one had a
        // count.
        unsafe {
            list.write(index, words);
            old.into_iter().for_each(|head| self.store.release(head));
        }
        Ok(())
    }

    #[inline]
    fn insert(&mut self, list: eval::Object, index: usize, element: Datum) -> Outcome<()> {
        let list = self.root(list)?;
        self.store.reserve(list, 1)?;
        let (len, width) = (list.header().len, list.header().storage.width());
        let moved = len.checked_sub(index).ok_or_else(out_of_range)?;
        let words = self.element_for(list, element)?;
        // SAFETY: it is a list with room for one more, and the element fits.
        unsafe {
            if moved > 0 {
                list.place(index).copy_to(list.place(index + 1), moved * width);
            }
            list.write(index, words);
            list.set_len(len + 1);
        }
        Ok(())
    }

    fn extend(
        &mut self,
        list: eval::Object,
        source: eval::Object,
        range: Range<usize>,
    ) -> Outcome<()> {
        self.append(self.root(list)?, self.root(source)?, range)
    }

    fn remove(&mut self, list: eval::Object, range: Range<usize>) -> Outcome<()> {
        let list = self.root_of_kind(list, &[Kind::List], "a list")?;
        let (len, width) = (list.header().len, list.header().storage.width());
        let moved = len.checked_sub(range.end).filter(|_| range.start <= range.end);
        let moved = moved.ok_or_else(out_of_range)?;
        // SAFETY: the range lies in the list, which has a count of each element and is kept by a
        // root.
        unsafe {
            list.heads(range.clone()).for_each(|head| self.store.release(head));
            list.place(range.end).copy_to(list.place(range.start), moved * width);
            list.set_len(len - range.len());
        }
        Ok(())
    }

    fn text(&self, object: eval::Object) -> Outcome<&str> {
        let string = self.root_of_kind(object, &[Kind::Str], "a string")?;
        let (data, len) = (string.header().data, string.header().len);
        // SAFETY: a string is made of `str`s, and stays as it is while its root has a count of it.
        Ok(unsafe { str::from_utf8_unchecked(std::slice::from_raw_parts(data, len)) })
    }

    fn borrow_scalars(&self, sequence: eval::Object) -> Outcome<Scalars<'_>> {
        let object = self.root_of_kind(sequence, &[Kind::List, Kind::Slice], "a slice")?;
        let Storage::Scalar(scalar) = object.header().storage else {
            return Err(Fault::mismatch("a slice of scalars"));
        };
        // SAFETY: the root keeps the elements, and only a method that takes `&mut self` changes any.
        Ok(unsafe { Scalars::from_raw_parts(scalar, object.header().data, object.header().len) })
    }

    fn host(&self, object: eval::Object) -> Outcome<HostValue> {
        let host = self.root_of_kind(object, &[Kind::Host], "a value of the host's")?;
        // SAFETY: `new_host` put it there.
        Ok(unsafe { (*host.header().data.cast::<HostValue>()).clone() })
    }

    fn new_list(&mut self, ty: Type, capacity: usize) -> Outcome<eval::Object> {
        let ty = self.types.plain(ty);
        let (&[element], TypeKind::List) = (self.types.args(ty), ty.kind()) else {
            return Err(Fault::mismatch("a list type"));
        };
        let list = self.store.allocate(Kind::List, ty, Storage::of(element), capacity)?;
        Ok(self.hold(list))
    }

    fn list_of(&mut self, elements: Elements) -> Outcome<eval::Object> {
        let list = self.store.list_of(self.types.list(elements.scalar().ty()), elements)?;
        Ok(self.hold(list))
    }

    fn scalars_of(&mut self, list: eval::Object, scalar: Scalar) -> Outcome<Elements> {
        let object = self.root_of_kind(list, SEQUENCES, "a list")?;
        if object.header().storage != Storage::Scalar(scalar) {
            return eval::copy_scalars(self, list, scalar);
        }
        let parts = match self.is_over.then(|| self.store.give_up_elements(object)).flatten() {
            Some(own) => own,
            None => {
                let (len, bytes) = (object.header().len, object.header().len * scalar.bytes());
                self.charge(bytes)?;
                let room = Elements::with_capacity(scalar, len).ok_or(Fault::Memory)?;
                let mut room = std::mem::ManuallyDrop::new(room);
                // SAFETY: both have room for that many bytes.
                unsafe { room.as_mut_ptr().copy_from_nonoverlapping(object.header().data, bytes) };
                (room.as_mut_ptr(), len, room.capacity())
            }
        };
        // SAFETY: a list's own elements are allocated as a vector's are.
        unsafe { vector_from_parts(scalar, parts) }.ok_or(Fault::Memory)
    }

    fn new_str(&mut self, text: &str) -> Outcome<eval::Object> {
        let string = self.store.allocate(Kind::Str, Type::STR, Storage::BYTES, text.len())?;
        // SAFETY: the object is new, and has room for the bytes.
        unsafe {
            string.header().data.copy_from_nonoverlapping(text.as_ptr(), text.len());
            string.set_len(text.len());
        }
        Ok(self.hold(string))
    }

    fn substring(&mut self, string: eval::Object, bytes: Range<usize>) -> Outcome<eval::Object> {
        let part = self.text(string)?.get(bytes).ok_or_else(|| Fault::raised(Fault::BAD_SUBSTRING));
        let part: *const str = part?;
        // SAFETY: the string has a root, and making another neither moves nor changes it.
        self.new_str(unsafe { &*part })
    }

    #[inline]
    fn new_tuple(&mut self, elements: &[Datum]) -> Outcome<eval::Object> {
        let mut words = SmallVec::<[u64; 16]>::new();
        for &element in elements {
            let pair = self.pair(element)?;
            words.extend([pair.head, pair.bits]);
        }
        // SAFETY: roots are live.
        let tuple = unsafe { self.gather(Kind::Tuple, Type::ANY, Storage::Pair, &words) }?;
        Ok(self.hold(tuple))
    }

    fn new_host(&mut self, ty: Type, value: HostValue) -> Outcome<eval::Object> {
        if ty.kind() != TypeKind::Named {
            return Err(Fault::mismatch("a named type"));
        }
        let host = self.store.allocate(Kind::Host, ty, Storage::BYTES, 0)?;
        // SAFETY: the object is new, and its inline room holds two words.
        unsafe { host.header().data.cast::<HostValue>().write(value) };
        Ok(self.hold(host))
    }
}
