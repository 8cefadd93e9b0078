//! Building lists, strings, tuples and closures from their parts.

use std::ops::Range;

use inlayer_value::Type;
use inlayer_value::eval::{Fault, Outcome};

use super::object::Kind;
use super::{Ref, Run, retain};
use crate::abi::Storage;

impl Run<'_> {
    /// An object whose elements are `words`, as `storage` has them.
    ///
    /// # Safety
    /// The words are live elements of that storage.
    #[inline]
    pub(super) unsafe fn gather(
        &mut self,
        kind: Kind,
        ty: Type,
        storage: Storage,
        words: &[u64],
    ) -> Outcome<Ref> {
        let elements = words.chunks_exact(storage.words());
        let length = elements.len();
        let object = self.store.allocate(kind, ty, storage, length)?;
        // SAFETY: by the caller's promise, and since the object is new and has room.
        unsafe {
            for (index, element) in elements.enumerate() {
                object.write(index, [element[0], element[element.len() - 1]]);
                if storage.is_counted() {
                    retain(element[0]);
                }
            }
            object.set_len(length);
        }
        Ok(object)
    }

    /// A function of type `ty` with the code of `function`, and what that has captured.
    pub(super) fn copy_function(&mut self, function: Ref, ty: Type) -> Outcome<Ref> {
        if function.header().kind != Kind::Function {
            return Err(Fault::mismatch("a function"));
        }
        let length = function.header().len;
        let copy = self.store.allocate(Kind::Function, ty, Storage::Pair, length)?;
        // SAFETY: the copy is new and has room, and what a function has captured are pairs.
        unsafe {
            copy_to_end(copy, function, 0..length);
            (*copy.0).link = function.header().link;
        }
        Ok(copy)
    }

    /// Appends to `list` a range of the elements of `source`, which may be the list itself.
    pub(super) fn append(&mut self, list: Ref, source: Ref, range: Range<usize>) -> Outcome<()> {
        if range.start > range.end || range.end > source.header().len {
            return Err(Fault::raised(Fault::OUT_OF_RANGE));
        }
        self.store.reserve(list, range.len())?;
        let (own, other) = (list.header().ty, source.header().ty);
        let is_sequence = matches!(source.header().kind, Kind::List | Kind::Slice);
        if !is_sequence || (own != other && self.types.args(own) != self.types.args(other)) {
            return Err(Fault::mismatch(self.types.display(own)));
        }
        // SAFETY: the list has room, and the elements have its type.
        unsafe { copy_to_end(list, source, range) };
        Ok(())
    }

    /// A list or string of type `ty` with the elements of `parts`. Each part is released once it is
    /// copied, and a first part that nothing else has becomes the result.
    ///
    /// # Safety
    /// The parts are live values of `ty`, or uninitialised, and their counts pass to this.
    pub(super) unsafe fn concat(&mut self, ty: Type, parts: &[u64]) -> Outcome<Ref> {
        // SAFETY: by the caller's promise.
        let mut parts = parts.iter().map(|&part| unsafe { Ref::from_word(part) }).peekable();
        let total = parts.clone().fold(0_usize, |sum, part| sum.saturating_add(part.header().len));
        let whole = match parts
            .next_if(|first| first.header().count == 1 && first.header().ty == ty)
        {
            Some(first) => {
                self.store.make_room(first, total - first.header().len).map(|()| first)?
            }
            None if ty == Type::STR => self.store.allocate(Kind::Str, ty, Storage::BYTES, total)?,
            None => {
                self.store.allocate(Kind::List, ty, Storage::of(self.types.args(ty)[0]), total)?
            }
        };
        for part in parts {
            // SAFETY: there is room for all parts, and the rest is the caller's promise.
            unsafe {
                copy_to_end(whole, part, 0..part.header().len);
                self.store.release(part.word());
            }
        }
        Ok(whole)
    }
}

/// # Safety
/// `whole` is counted and has room, and the `range` of `source` exists and has its type of element.
#[inline]
unsafe fn copy_to_end(whole: Ref, source: Ref, range: Range<usize>) {
    let (end, width) = (whole.header().len, whole.header().storage.width());
    // SAFETY: by the caller's promise.
    unsafe {
        source.place(range.start).copy_to_nonoverlapping(whole.place(end), range.len() * width);
        whole.set_len(end + range.len());
        source.heads(range).for_each(|head| retain(head));
    }
}
