//! The state of one run, and the work that the engines hand back to Rust.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use inlayer_ir::eval::{Data, Datum, Fault, Heap, Invocation, ObjectKind, Outcome};
use inlayer_ir::{Type, find_attr};
use smallvec::SmallVec;

use super::{Meter, Pair, Ref, Slot, Store, retain};
use crate::RunError;
use crate::lir::{Helper, Lowered};

/// About how many instructions may run between two looks at the request to cancel.
const INSTRUCTIONS_AT_ONCE: usize = 1 << 20;
/// Recursion through a long inlined chain, or with long names, could make an error of any size.
const MOST_FRAMES: usize = 1 << 17;
const MOST_BYTES_OF_NAMES: usize = 16 << 20;

/// The message of every failed cast. It names no type, since passes change which ones the code
/// knows.
pub(crate) const WRONG_TYPE: &str = "the value is None, or has another type than it is used as";

pub(crate) struct Run<'a> {
    /// The ticks that may pass before `refuel` must be called.
    pub(crate) ticks: u64,
    /// How many more calls may nest.
    pub(crate) depth: u64,
    #[cfg(feature = "jit")]
    pub(crate) native: crate::jit::NativeState,
    pub(crate) store: &'a mut Store,
    pub(super) lowered: &'a Lowered,
    pub(super) state: Option<&'a mut dyn Any>,
    /// What the handles that Rust code holds stand for. Each has a count.
    pub(super) roots: SmallVec<[Ref; 16]>,
    /// The program has returned, so only the host will read its result.
    pub(super) is_over: bool,
    pub(crate) meter: &'a Meter<'a>,
    /// The bytes that Rust code has charged, and that are live until its op returns.
    pub(super) charged: usize,
    fault: Option<Fault>,
    trace: Vec<u32>,
}

impl<'a> Run<'a> {
    #[inline]
    pub(crate) fn new(
        lowered: &'a Lowered,
        store: &'a mut Store,
        meter: &'a Meter<'a>,
        state: Option<&'a mut dyn Any>,
    ) -> Self {
        let (roots, trace) = Default::default();
        Self {
            ticks: 0,
            depth: meter.limits.depth as u64,
            charged: 0,
            #[cfg(feature = "jit")]
            native: Default::default(),
            store,
            lowered,
            state,
            roots,
            is_over: false,
            meter,
            fault: None,
            trace,
        }
    }

    pub(crate) fn is_metered(&self) -> bool {
        self.meter.limits.fuel.is_some() || self.meter.is_cancellable
    }

    /// Takes the next ticks, one of which is spent at once.
    #[cold]
    pub(crate) fn refuel(&mut self) -> Outcome<()> {
        self.ticks = 0;
        self.meter.check()?;
        let at_once = (INSTRUCTIONS_AT_ONCE / self.lowered.largest_function).max(1) as u64;
        let ticks = self.meter.fuel.get().min(at_once);
        self.ticks = ticks.checked_sub(1).ok_or(Fault::Fuel)?;
        self.meter.fuel.update(|fuel| fuel - ticks);
        Ok(())
    }

    fn give_back_ticks(&mut self) {
        self.meter.fuel.update(|fuel| fuel + std::mem::take(&mut self.ticks));
    }

    fn end_charges(&mut self) {
        self.store.gauge.live.change(0, std::mem::take(&mut self.charged));
    }

    /// Records why the run stops.
    #[cold]
    pub(crate) fn stop(&mut self, fault: Fault) {
        self.fault = Some(fault);
    }

    /// Records a frame that the stop passes through. If none is recorded yet, it is the site's own.
    #[cold]
    pub(crate) fn unwind(&mut self, site: u32) {
        self.fault.get_or_insert_with(|| Fault::raised(self.lowered.sites[site as usize].message));
        self.trace.push(site);
    }

    /// Calls an adapter with `args`, by way of `execute`, which gives `None` if the run stops.
    #[inline]
    pub(crate) fn enter(
        &mut self,
        args: &[Datum],
        execute: impl FnOnce(&mut Self, Ref) -> Option<Pair>,
    ) -> Outcome<Datum> {
        let tuple = self.new_tuple(args).and_then(|tuple| self.root(tuple))?;
        let result =
            execute(self, tuple).ok_or_else(|| self.fault.take().unwrap_or(Fault::Cancelled))?;
        self.release_roots(0);
        self.is_over = true;
        // SAFETY: an adapter gives a value, with a count that passes to the root.
        Ok(unsafe { self.adopt(result) })
    }

    #[cold]
    pub(crate) fn error(&self, fault: Fault) -> Box<RunError> {
        let places = self.trace.iter().filter_map(|&site| self.lowered.sites[site as usize].place);
        let frames =
            places.flat_map(|(graph, location)| self.lowered.context.frames(graph, location));
        let mut bytes = 0;
        let frames = frames.take(MOST_FRAMES).take_while(|frame| {
            let has_room = bytes < MOST_BYTES_OF_NAMES;
            bytes +=
                frame.function.len() + frame.place.as_ref().map_or(0, |place| place.file.len());
            has_room
        });
        self.meter.note_stop(&fault);
        Box::new(RunError { fault, frames: frames.collect() })
    }

    /// Frees all objects. Gives the fuel that is left, and the bytes that counting had not freed.
    #[inline]
    pub(crate) fn finish(mut self) -> (Option<u64>, usize) {
        self.release_roots(0);
        self.give_back_ticks();
        self.end_charges();
        (self.meter.fuel_left(), self.store.clear())
    }

    #[inline]
    fn release_roots(&mut self, kept: usize) {
        while self.roots.len() > kept
            && let Some(root) = self.roots.pop()
        {
            // SAFETY: each root has a count.
            unsafe { self.store.release(root.word()) };
        }
    }

    /// Runs a helper. The result has a count of its own.
    ///
    /// # Safety
    /// `args` are live values, with a count for the helper if it [consumes](Helper::consumes) them.
    #[inline]
    pub(crate) unsafe fn help(&mut self, helper: u32, args: &[Pair]) -> Outcome<Pair> {
        // SAFETY: by the caller's promise.
        unsafe {
            match &self.lowered.helpers[helper as usize] {
                // By far the most frequent, and far cheaper than the frame that the others need.
                Helper::Tuple => {
                    self.gather(ObjectKind::Tuple, Type::ANY, None, args).map(Pair::from)
                }
                other => self.help_slowly(other, args),
            }
        }
    }

    #[inline(never)]
    unsafe fn help_slowly(&mut self, helper: &Helper, args: &[Pair]) -> Outcome<Pair> {
        let (lowered, kept) = (self.lowered, self.roots.len());
        self.meter.check()?;
        // SAFETY: as for `help`.
        unsafe {
            let datum = match helper {
                Helper::Tuple => unreachable!("`help` makes tuples"),
                Helper::Check(ty) => {
                    let outcome = self.check(args[0], *ty).map(|()| Pair::default());
                    return outcome.map_err(|_| Fault::raised(WRONG_TYPE));
                }
                Helper::Concat(ty) => return self.concat(*ty, args).map(Pair::from),
                Helper::Append => return self.append_text(args).map(Pair::from),
                Helper::Bind(ty) => {
                    return self.bind(ObjectKind::Function, *ty, args).map(Pair::from);
                }
                Helper::PrepareCall => {
                    let tuple = self.bind(ObjectKind::Tuple, Type::ANY, args)?;
                    return Ok(Pair { head: tuple.word(), bits: tuple.header().function.into() });
                }
                Helper::Constant(attrs, ty) => {
                    let data =
                        find_attr(lowered.context.attrs(*attrs), "value").and_then(Data::from_attr);
                    data.unwrap_or(Data::None)
                        .to_datum(*ty, self)
                        .and_then(|datum| self.pair(datum))
                }
                Helper::Op { op, attrs, results, gives, .. } => {
                    let args: SmallVec<[Datum; 8]> =
                        args.iter().map(|&arg| self.share(arg)).collect();
                    self.give_back_ticks();
                    let mut state = self.state.take();
                    let mut invocation =
                        Invocation::new(self, &args, lowered.context.attrs(*attrs), results);
                    invocation.state = state.as_deref_mut();
                    let evaluation =
                        lowered.context.op(*op).evaluation().ok_or(Fault::Cancelled)?;
                    let datum = catch_unwind(AssertUnwindSafe(|| evaluation.run(&mut invocation)))
                        .unwrap_or_else(|panic| Err(panicked(&*panic)));
                    self.state = state;
                    self.end_charges();
                    (self.meter.check().and(datum))
                        .and_then(|datum| self.pair(datum))
                        .and_then(|pair| self.check(pair, *gives).map(|()| pair))
                }
            };
            let result = datum.inspect(|pair| retain(pair.head));
            self.release_roots(kept);
            result
        }
    }

    /// An object of what the function `args[0]` has captured, and the other `args`.
    unsafe fn bind(&mut self, kind: ObjectKind, ty: Type, args: &[Pair]) -> Outcome<Ref> {
        // SAFETY: `args` are live, by the caller's promise, and the new object is not shared yet.
        unsafe {
            let function = Ref::from_head(args[0].head)
                .filter(|object| object.header().kind == ObjectKind::Function);
            let function = function.ok_or_else(|| Fault::mismatch("a function"))?;
            let object = self.gather(kind, ty, Some(function), &args[1..])?;
            (*object.0).function = function.header().function;
            Ok(object)
        }
    }

    /// An object of the elements of `first`, and then `rest`, which must be live.
    #[inline]
    pub(super) unsafe fn gather(
        &mut self,
        kind: ObjectKind,
        ty: Type,
        first: Option<Ref>,
        rest: &[Pair],
    ) -> Outcome<Ref> {
        let object = self.store.allocate(
            kind,
            ty,
            Slot::Pair,
            first.map_or(0, |first| first.header().len) + rest.len(),
        )?;
        let mut add = |element: Pair| {
            // SAFETY: the element is live, and the new object has room for it as a pair.
            unsafe {
                retain(element.head);
                object.header().data.cast::<Pair>().add(object.header().len).write(element);
                (*object.0).len += 1;
            }
        };
        (0..).map_while(|index| first?.element(index)).for_each(&mut add);
        rest.iter().copied().for_each(add);
        Ok(object)
    }
}

fn panicked(payload: &(dyn Any + Send)) -> Fault {
    let message = payload
        .downcast_ref::<&str>()
        .copied()
        .or_else(|| payload.downcast_ref::<String>().map(String::as_str));
    Fault::Panicked(message.unwrap_or("no message").into())
}
