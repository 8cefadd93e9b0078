//! The safe [`Heap`] interface to a run's objects. It checks all that the engines take on trust.

use std::ops::Range;

use inlayer_ir::eval::{
    self, Datum, Element, Elements, Fault, Heap, HostValue, ObjectKind, Outcome, Scalar,
};
use inlayer_ir::{Type, TypeKind, Types};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Constants, Pair, Ref, Run, Slot, retain};

fn out_of_range() -> Fault {
    Fault::raised(Fault::OUT_OF_RANGE)
}

impl<'a> Run<'a> {
    /// A slice of the host's memory, which outlives the run and so every object.
    pub(crate) fn borrow<T: Element>(&mut self, elements: &'a [T]) -> Outcome<Datum> {
        self.view::<T>(elements.as_ptr().cast_mut(), elements.len(), Types::slice)
    }

    pub(crate) fn borrow_mut<T: Element>(&mut self, elements: &'a mut [T]) -> Outcome<Datum> {
        self.view::<T>(elements.as_mut_ptr(), elements.len(), Types::slice_mut)
    }

    fn view<T: Element>(
        &mut self,
        data: *mut T,
        len: usize,
        ty: fn(&Types, Type) -> Type,
    ) -> Outcome<Datum> {
        let element = T::ty(self.types());
        let slice = self.store.allocate(
            ObjectKind::Slice,
            ty(self.lowered.context.types(), element),
            Slot::of(element),
            0,
        )?;
        // SAFETY: the object is new. Only one whose type is `SliceMut` is ever written through.
        unsafe { ((*slice.0).data, (*slice.0).len, (*slice.0).capacity) = (data.cast(), len, 0) };
        Ok(Datum::Object(self.hold(slice)))
    }

    /// A handle that takes over one count of `object`.
    #[inline]
    fn hold(&mut self, object: Ref) -> eval::Object {
        self.roots.push(object);
        eval::Object(self.roots.len() - 1)
    }

    /// `pair` must be live, and its count passes to the handle.
    #[inline]
    pub(super) unsafe fn adopt(&mut self, pair: Pair) -> Datum {
        // SAFETY: by the caller's promise.
        match unsafe { Ref::from_head(pair.head) } {
            Some(object) => Datum::Object(self.hold(object)),
            None => pair.scalar().map_or(Datum::None, |scalar| Datum::from_bits(pair.bits, scalar)),
        }
    }

    /// `pair` must be live.
    #[inline]
    pub(super) unsafe fn share(&mut self, pair: Pair) -> Datum {
        // SAFETY: by the caller's promise.
        unsafe {
            retain(pair.head);
            self.adopt(pair)
        }
    }

    #[inline]
    pub(super) fn root(&self, handle: eval::Object) -> Outcome<Ref> {
        self.roots
            .get(handle.0)
            .copied()
            .ok_or_else(|| Fault::raised("the handle is from another evaluation"))
    }

    #[inline]
    pub(super) fn pair(&self, datum: Datum) -> Outcome<Pair> {
        match datum {
            Datum::Object(handle) => self.root(handle).map(Pair::from),
            _ => Ok(datum
                .to_bits()
                .map_or(Pair::default(), |(bits, scalar)| Pair { head: Pair::tag(scalar), bits })),
        }
    }

    #[inline]
    fn root_of_kind(
        &self,
        handle: eval::Object,
        kinds: &[ObjectKind],
        expected: &str,
    ) -> Outcome<Ref> {
        Some(self.root(handle)?)
            .filter(|object| kinds.contains(&object.header().kind))
            .ok_or_else(|| Fault::mismatch(expected))
    }

    /// Fails unless `pair`, which must be live, is a value of `ty`.
    #[inline]
    pub(super) unsafe fn check(&self, pair: Pair, ty: Type) -> Outcome<()> {
        let types = self.types();
        // SAFETY: by the caller's promise.
        let conforms = match unsafe { shallow_type(pair) } {
            Ok(actual) => types.is_strict_subtype(actual, ty),
            Err(tuple) => tuple_conforms(types, tuple, types.plain(ty)),
        };
        if conforms { Ok(()) } else { Err(Fault::mismatch(types.display(ty))) }
    }

    /// Appends to `list` a range of the elements of `source`, which may be the list itself.
    fn append(&mut self, list: Ref, source: Ref, range: Range<usize>) -> Outcome<()> {
        if range.start > range.end || range.end > source.header().len {
            return Err(out_of_range());
        }
        self.store.reserve(list, range.len())?;
        let (own, other) = (list.header().ty, source.header().ty);
        if !SEQUENCES[..2].contains(&source.header().kind)
            || (own != other && self.types().args(own) != self.types().args(other))
        {
            return Err(Fault::mismatch(self.types().display(own)));
        }
        let (len, slot) = (list.header().len, list.header().slot);
        // SAFETY: the list has room after its end, and the elements have its type and are live.
        unsafe {
            let from = source.header().data.add(range.start * slot.width());
            from.copy_to_nonoverlapping(
                list.header().data.add(len * slot.width()),
                range.len() * slot.width(),
            );
            (*list.0).len = len + range.len();
            if slot.is_counted() {
                range
                    .filter_map(|index| Ref::from_head(source.element(index)?.head))
                    .for_each(Ref::retain);
            }
        }
        Ok(())
    }

    /// A list of type `ty` with the elements of `parts`. Each part is released once it is copied,
    /// and a first part that nothing else has becomes the result.
    ///
    /// # Safety
    /// The parts are live objects, and their counts pass to this.
    pub(super) unsafe fn concat(&mut self, ty: Type, parts: &[Pair]) -> Outcome<Ref> {
        // SAFETY: by the caller's promise.
        let mut parts = parts.iter().map(|part| unsafe { Ref::from_word(part.head) }).peekable();
        let total = parts
            .clone()
            .try_fold(0_usize, |sum, part| sum.checked_add(part.header().len))
            .ok_or(Fault::Memory)?;
        let list = match parts.next_if(|first| first.header().count == 1 && first.header().ty == ty)
        {
            Some(first) => self.store.reserve(first, total - first.header().len).map(|()| first)?,
            None => self.store.allocate(
                ObjectKind::List,
                ty,
                Slot::of(self.types().args(ty)[0]),
                total,
            )?,
        };
        for part in parts {
            if part.header().len > 0 {
                self.append(list, part, 0..part.header().len)?;
            }
            // SAFETY: by the caller's promise.
            unsafe { self.store.release(part.word()) };
        }
        Ok(list)
    }

    /// Two strings as one, which is the first if nothing else has that.
    ///
    /// # Safety
    /// The parts are live objects, and their counts pass to this.
    pub(super) unsafe fn append_text(&mut self, parts: &[Pair]) -> Outcome<Ref> {
        // SAFETY: by the caller's promise.
        let parts = [0, 1].map(|index| unsafe { Ref::from_word(parts[index].head) });
        if parts.iter().any(|part| part.header().kind != ObjectKind::Str) {
            return Err(Fault::mismatch("a string"));
        }
        let [first, second] = parts.map(|part| part.header().len);
        let (string, copied) = if parts[0].header().count == 1 {
            self.store.make_room(parts[0], second)?;
            (parts[0], &parts[1..])
        } else {
            let slot = Slot::Scalar(Scalar::Bool);
            (self.store.allocate(ObjectKind::Str, Type::STR, slot, first + second)?, &parts[..])
        };
        for part in copied {
            let (end, length) = (string.header().len, part.header().len);
            // SAFETY: the string has room, nothing else has it, and the part's count is ours.
            unsafe {
                string.header().data.add(end).copy_from_nonoverlapping(part.header().data, length);
                (*string.0).len = end + length;
                self.store.release(part.word());
            }
        }
        Ok(string)
    }

    /// `element` as a value for `list`, with a count of its own.
    #[inline]
    fn element_for(&self, list: Ref, element: Datum) -> Outcome<Pair> {
        let pair = self.pair(element)?;
        if pair.scalar().map(Slot::Scalar) != Some(list.header().slot) {
            // SAFETY: a root is live.
            unsafe {
                self.check(pair, self.types().args(list.header().ty)[0])?;
                retain(pair.head);
            }
        }
        Ok(pair)
    }
}

/// The type of a live value, or else the tuple whose elements decide that.
#[inline]
unsafe fn shallow_type(pair: Pair) -> Result<Type, Ref> {
    // SAFETY: by the caller's promise.
    match unsafe { Ref::from_head(pair.head) } {
        Some(object) if object.header().kind == ObjectKind::Tuple => Err(object),
        Some(object) => Ok(object.header().ty),
        None => Ok(pair.scalar().map_or(Type::NONE, Scalar::ty)),
    }
}

/// Tuples nest to any depth and share their parts, so this keeps a stack and remembers its answers.
fn tuple_conforms(types: &Types, tuple: Ref, ty: Type) -> bool {
    let (mut known, mut pending) =
        (FxHashMap::<(u64, Type), bool>::default(), SmallVec::<[_; 4]>::from_elem((tuple, ty), 1));
    while let Some(&(tuple, ty)) = pending.last() {
        let waiting = pending.len();
        let mut conforms_to = |member: Type| {
            let fields = types.args(member);
            let mut field_conforms = |index: usize| {
                // SAFETY: the elements of a live tuple are live.
                match tuple.element(index).map(|element| unsafe { shallow_type(element) }) {
                    Some(Ok(actual)) => types.is_strict_subtype(actual, fields[index]),
                    Some(Err(inner)) => {
                        *known.get(&(inner.word(), fields[index])).unwrap_or_else(|| {
                            pending.push((inner, fields[index]));
                            &true
                        })
                    }
                    None => false,
                }
            };
            match member.kind() {
                TypeKind::Tuple => {
                    fields.len() == tuple.header().len && (0..fields.len()).all(&mut field_conforms)
                }
                // A dialect may know a tuple by a name alone. Its fields are checked when they are
                // read.
                TypeKind::Named => types.is_subtype(member, types.tuple(&[])),
                _ => false,
            }
        };
        let is_uninitialized =
            tuple.word() == Constants::uninitialized() && Slot::of(ty) == Slot::Object;
        let answer = ty == Type::ANY || is_uninitialized || types.members(ty).any(&mut conforms_to);
        if pending.len() == waiting {
            pending.pop();
            if pending.is_empty() {
                return answer;
            }
            known.insert((tuple.word(), ty), answer);
        }
    }
    false
}

const SEQUENCES: &[ObjectKind] = &[ObjectKind::List, ObjectKind::Slice, ObjectKind::Tuple];

impl Heap for Run<'_> {
    #[inline]
    fn types(&self) -> &Types {
        self.lowered.context.types()
    }

    fn charge(&mut self, bytes: usize) -> Outcome<()> {
        self.check_room(bytes)?;
        self.store.gauge.live.change(bytes, 0);
        self.charged += bytes;
        Ok(())
    }

    fn check_room(&self, bytes: usize) -> Outcome<()> {
        self.store.check_room(bytes)?;
        // The limit may be above what the machine has, and Rust code aborts where it cannot
        // allocate.
        if bytes < 1 << 28 {
            Ok(())
        } else {
            std::hint::black_box(Vec::<u8>::new())
                .try_reserve_exact(bytes)
                .map_err(|_| Fault::Memory)
        }
    }

    fn describe(&self, object: eval::Object) -> Outcome<(ObjectKind, Type)> {
        self.root(object).map(|object| (object.header().kind, object.header().ty))
    }

    fn is_same(&self, a: eval::Object, b: eval::Object) -> bool {
        match (self.host(a), self.host(b)) {
            (Ok(a), Ok(b)) => std::sync::Arc::ptr_eq(&a, &b),
            _ => self.root(a).is_ok_and(|a| self.root(b) == Ok(a)),
        }
    }

    #[inline]
    fn length(&self, object: eval::Object) -> Outcome<usize> {
        self.root(object).map(|object| object.header().len)
    }

    #[inline]
    fn get(&mut self, object: eval::Object, index: usize) -> Outcome<Datum> {
        let element = self
            .root_of_kind(object, SEQUENCES, "a list or tuple")?
            .element(index)
            .ok_or_else(out_of_range)?;
        // SAFETY: the elements of a live object are live.
        Ok(unsafe { self.share(element) })
    }

    fn set(&mut self, list: eval::Object, index: usize, element: Datum) -> Outcome<()> {
        let list = self.root(list)?;
        if !matches!(list.header().ty.kind(), TypeKind::List | TypeKind::SliceMut) {
            return Err(Fault::mismatch("a list or a writable slice"));
        }
        let old = list.element(index).ok_or_else(out_of_range)?;
        // SAFETY: the place exists and is writable, the new element fits, and the old one had a
        // count.
        unsafe {
            list.write(index, self.element_for(list, element)?);
            self.store.release(old.head);
        }
        Ok(())
    }

    #[inline]
    fn insert(&mut self, list: eval::Object, index: usize, element: Datum) -> Outcome<()> {
        let list = self.root(list)?;
        self.store.reserve(list, 1)?;
        let (len, width) = (list.header().len, list.header().slot.width());
        let moved = len.checked_sub(index).ok_or_else(out_of_range)?;
        let element = self.element_for(list, element)?;
        // SAFETY: it is a list with room for one more, and the element fits.
        unsafe {
            if moved > 0 {
                let place = list.header().data.add(index * width);
                place.copy_to(place.add(width), moved * width);
            }
            list.write(index, element);
            (*list.0).len = len + 1;
        }
        Ok(())
    }

    fn extend(
        &mut self,
        list: eval::Object,
        source: eval::Object,
        range: Range<usize>,
    ) -> Outcome<()> {
        let (list, source) = (self.root(list)?, self.root(source)?);
        self.append(list, source, range)
    }

    fn remove(&mut self, list: eval::Object, range: Range<usize>) -> Outcome<()> {
        let list = self.root_of_kind(list, &SEQUENCES[..1], "a list")?;
        let (len, slot, data) = (list.header().len, list.header().slot, list.header().data);
        let moved = len
            .checked_sub(range.end)
            .filter(|_| range.start <= range.end)
            .ok_or_else(out_of_range)?;
        // SAFETY: the range lies in the list, which has a count of each element and is kept by a
        // root.
        unsafe {
            if slot.is_counted() {
                range
                    .clone()
                    .filter_map(|index| list.element(index))
                    .for_each(|element| self.store.release(element.head));
            }
            data.add(range.end * slot.width())
                .copy_to(data.add(range.start * slot.width()), moved * slot.width());
            (*list.0).len = len - range.len();
        }
        Ok(())
    }

    fn text(&self, object: eval::Object) -> Outcome<&str> {
        let string = self.root_of_kind(object, &[ObjectKind::Str], "a string")?;
        // SAFETY: a string is made from a `str` and never changes, and its root outlasts the
        // borrow.
        Ok(unsafe {
            str::from_utf8_unchecked(std::slice::from_raw_parts(
                string.header().data,
                string.header().len,
            ))
        })
    }

    fn host(&self, object: eval::Object) -> Outcome<HostValue> {
        let host = self.root_of_kind(object, &[ObjectKind::Host], "a value of the host's")?;
        // SAFETY: `new_host` put it there.
        Ok(unsafe { (*host.header().data.cast::<HostValue>()).clone() })
    }

    fn new_list(&mut self, ty: Type, capacity: usize) -> Outcome<eval::Object> {
        let ty = self.types().plain(ty);
        let (&[element], TypeKind::List) = (self.types().args(ty), ty.kind()) else {
            return Err(Fault::mismatch("a list type"));
        };
        self.store
            .allocate(ObjectKind::List, ty, Slot::of(element), capacity)
            .map(|list| self.hold(list))
    }

    fn list_of(&mut self, elements: Elements) -> Outcome<eval::Object> {
        let ty = self.types().list(elements.scalar().ty());
        let list = match elements {
            Elements::Bool(elements) => self.store.list_of(ty, elements),
            Elements::Int(elements) => self.store.list_of(ty, elements),
            Elements::I32(elements) => self.store.list_of(ty, elements),
            Elements::Float(elements) => self.store.list_of(ty, elements),
            Elements::F32(elements) => self.store.list_of(ty, elements),
        };
        list.map(|list| self.hold(list))
    }

    fn scalars_of(&mut self, list: eval::Object, scalar: Scalar) -> Outcome<Elements> {
        let (object, may_empty) = (self.root_of_kind(list, SEQUENCES, "a list")?, self.is_over);
        if !(may_empty && object.header().count == 1) {
            self.charge(object.header().len * scalar.bytes())?;
        }
        let elements = match scalar {
            Scalar::Bool => self.store.vec_of(object, may_empty).map(Elements::Bool),
            Scalar::Int => self.store.vec_of(object, may_empty).map(Elements::Int),
            Scalar::I32 => self.store.vec_of(object, may_empty).map(Elements::I32),
            Scalar::Float => self.store.vec_of(object, may_empty).map(Elements::Float),
            Scalar::F32 => self.store.vec_of(object, may_empty).map(Elements::F32),
        };
        elements.map_or_else(|| eval::copy_scalars(self, list, scalar), Ok)
    }

    fn new_str(&mut self, text: &str) -> Outcome<eval::Object> {
        let string = self.store.allocate(
            ObjectKind::Str,
            Type::STR,
            Slot::Scalar(Scalar::Bool),
            text.len(),
        )?;
        // SAFETY: the object is new, and has room for the bytes.
        unsafe {
            string.header().data.copy_from_nonoverlapping(text.as_ptr(), text.len());
            (*string.0).len = text.len();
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
        let mut pairs = SmallVec::<[Pair; 8]>::new();
        elements.iter().try_for_each(|&element| self.pair(element).map(|pair| pairs.push(pair)))?;
        // SAFETY: roots are live.
        unsafe { self.gather(ObjectKind::Tuple, Type::ANY, None, &pairs) }
            .map(|tuple| self.hold(tuple))
    }

    fn new_host(&mut self, ty: Type, value: HostValue) -> Outcome<eval::Object> {
        if ty.kind() != TypeKind::Named {
            return Err(Fault::mismatch("a named type"));
        }
        let host = self.store.allocate(ObjectKind::Host, ty, Slot::Scalar(Scalar::Int), 0)?;
        // SAFETY: the object is new, and its inline room holds two words.
        unsafe { host.header().data.cast::<HostValue>().write(value) };
        Ok(self.hold(host))
    }
}
