//! A small heap in which the folder runs ops on constants. Its size is the folder's budget.

use std::ops::Range;

use inlayer_ir::eval::{Datum, Fault, Heap, HostValue, Object, ObjectKind, Outcome};
use inlayer_ir::{Type, Types};

/// How many elements and bytes one evaluation may take and make, all told.
const BUDGET: usize = 4096;

struct Stored {
    kind: ObjectKind,
    ty: Type,
    elements: Vec<Datum>,
    text: String,
}

pub(super) struct ScratchHeap<'a> {
    types: &'a Types,
    objects: Vec<Stored>,
    spent: usize,
}

impl<'a> ScratchHeap<'a> {
    pub(super) fn new(types: &'a Types) -> Self {
        Self { types, objects: Vec::new(), spent: 0 }
    }

    fn spend(&mut self, count: usize) -> Outcome<()> {
        self.spent = self.spent.saturating_add(count);
        if self.spent <= BUDGET { Ok(()) } else { Err(Fault::Memory) }
    }

    fn add(
        &mut self,
        kind: ObjectKind,
        ty: Type,
        elements: &[Datum],
        text: &str,
    ) -> Outcome<Object> {
        self.spend(1 + elements.len() + text.len())?;
        self.objects.push(Stored { kind, ty, elements: elements.into(), text: text.into() });
        Ok(Object(self.objects.len() - 1))
    }

    fn stored(&self, object: Object) -> Outcome<&Stored> {
        self.objects.get(object.0).ok_or_else(refuse)
    }

    /// Replaces a range of a list's elements.
    fn splice(&mut self, list: Object, range: Range<usize>, new: Vec<Datum>) -> Outcome<()> {
        self.spend(new.len())?;
        let list = self.objects.get_mut(list.0).filter(|list| {
            list.kind == ObjectKind::List && list.elements.get(range.clone()).is_some()
        });
        list.ok_or_else(refuse)?.elements.splice(range, new);
        Ok(())
    }
}

/// Any fault only means that the node is left to run.
fn refuse() -> Fault {
    Fault::Cancelled
}

impl Heap for ScratchHeap<'_> {
    fn types(&self) -> &Types {
        self.types
    }

    fn charge(&mut self, bytes: usize) -> Outcome<()> {
        self.check_room(bytes)
    }

    fn check_room(&self, bytes: usize) -> Outcome<()> {
        if bytes <= 32 * BUDGET { Ok(()) } else { Err(Fault::Memory) }
    }

    fn describe(&self, object: Object) -> Outcome<(ObjectKind, Type)> {
        self.stored(object).map(|stored| (stored.kind, stored.ty))
    }

    fn is_same(&self, a: Object, b: Object) -> bool {
        a == b
    }

    fn length(&self, object: Object) -> Outcome<usize> {
        self.stored(object).map(|stored| stored.elements.len() + stored.text.len())
    }

    fn get(&mut self, object: Object, index: usize) -> Outcome<Datum> {
        self.stored(object)?.elements.get(index).copied().ok_or_else(refuse)
    }

    fn set(&mut self, list: Object, index: usize, element: Datum) -> Outcome<()> {
        self.splice(list, index..index.saturating_add(1), vec![element])
    }

    fn insert(&mut self, list: Object, index: usize, element: Datum) -> Outcome<()> {
        self.splice(list, index..index, vec![element])
    }

    fn extend(&mut self, list: Object, source: Object, range: Range<usize>) -> Outcome<()> {
        let (end, new) = (
            self.length(list)?,
            self.stored(source)?.elements.get(range).ok_or_else(refuse)?.to_vec(),
        );
        self.splice(list, end..end, new)
    }

    fn remove(&mut self, list: Object, range: Range<usize>) -> Outcome<()> {
        self.splice(list, range, Vec::new())
    }

    fn text(&self, object: Object) -> Outcome<&str> {
        Some(self.stored(object)?)
            .filter(|stored| stored.kind == ObjectKind::Str)
            .map(|stored| &*stored.text)
            .ok_or_else(refuse)
    }

    fn host(&self, _: Object) -> Outcome<HostValue> {
        Err(refuse())
    }

    fn new_list(&mut self, ty: Type, _: usize) -> Outcome<Object> {
        self.add(ObjectKind::List, self.types.plain(ty), &[], "")
    }

    fn new_str(&mut self, text: &str) -> Outcome<Object> {
        self.add(ObjectKind::Str, Type::STR, &[], text)
    }

    fn substring(&mut self, string: Object, bytes: Range<usize>) -> Outcome<Object> {
        let part = self.text(string)?.get(bytes).ok_or_else(refuse)?.to_owned();
        self.new_str(&part)
    }

    fn new_tuple(&mut self, elements: &[Datum]) -> Outcome<Object> {
        self.add(ObjectKind::Tuple, Type::ANY, elements, "")
    }

    fn new_host(&mut self, _: Type, _: HostValue) -> Outcome<Object> {
        Err(refuse())
    }
}
