//! Room for deep recursion in native code.
//!
//! Native code starts on its caller's stack, and may take a small share of what is left there. So
//! a call costs no switch, an idle worker has no stack of its own, and a host function has about
//! the room that it would have had anyway. Past that share, calls go on in a *segment*: a mapping
//! with room for more calls, and below it as much as the run started with, for host functions.

use std::cell::{Cell, RefCell};

use corosensei::stack::{DefaultStack, Stack};
use inlayer_value::eval::{Fault, Outcome};

use super::{SEGMENT, stack_at};
use crate::runtime::Meter;

/// What any function may take without asking how large the stack is.
const UNASKED: usize = 16 << 10;
/// Once that is known, a run takes up to one part in this many.
const SHARE: usize = 16;
/// What host functions get where the stack's size is not known: a main thread's usual one.
const USUAL_STACK: usize = 8 << 20;
const FIRST_SEGMENT: usize = 16 << 20;
const MOST_IN_ALL: usize = 1 << 30;
/// More than the frames between this code and the function that it calls.
const SLACK: usize = 2 << 10;

type Idle = Vec<(DefaultStack, usize)>;

/// The segments of one run, which end with it.
#[derive(Default)]
pub(crate) struct Segments {
    /// Those that are not in use, the next last, each with its room for calls.
    /// They are boxed because nearly every run makes this, and never uses it.
    idle: RefCell<Option<Box<Idle>>>,
    /// The room for calls in those that are.
    in_use: Cell<usize>,
}

impl Meter<'_> {
    /// Does `call`, whose frame has this many bytes, where the stack has room for it.
    #[inline]
    pub(crate) fn with_stack_for(&self, frame_bytes: usize, call: impl FnOnce()) {
        let (marker, limit) = (0_u8, &self.native.stack_limit);
        let lowest = (&raw const marker).addr().saturating_sub(frame_bytes + SLACK);
        if limit.get() == 0 {
            limit.set(self.start() - UNASKED);
        }
        if lowest >= limit.get() {
            call();
        } else if let Err(fault) = self.with_more_stack(lowest, frame_bytes, call) {
            self.status.stop(fault);
        }
    }

    /// Where on the stack the run started.
    #[inline]
    fn start(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    #[cold]
    fn with_more_stack(
        &self,
        lowest: usize,
        frame_bytes: usize,
        call: impl FnOnce(),
    ) -> Outcome<()> {
        let (limit, segments) = (&self.native.stack_limit, &self.native.segments);
        let left_at_start = || stack_at(self.start()).map(|stack| self.start() - stack.start);
        if segments.in_use.get() == 0 {
            let share = left_at_start().map_or(0, |left| left.min(MOST_IN_ALL) / SHARE);
            limit.set(limit.get().min(self.start() - share));
            if lowest >= limit.get() {
                call();
                return Ok(());
            }
        }
        let needed = frame_bytes + 2 * SLACK;
        let idle = segments.idle.borrow_mut().get_or_insert_default().pop();
        let (mut stack, room) = match idle.filter(|(_, room)| *room >= needed) {
            Some(segment) => segment,
            None => {
                // Frames count against the heap limit.
                let allowed =
                    self.limits.heap_bytes.min(MOST_IN_ALL).saturating_sub(segments.in_use.get());
                let room = (3 * segments.in_use.get()).max(FIRST_SEGMENT).max(needed).min(allowed);
                let for_host = left_at_start().unwrap_or(USUAL_STACK).min(MOST_IN_ALL) + UNASKED;
                let stack = (room >= needed).then(|| DefaultStack::new(room + for_host).ok());
                (stack.flatten().ok_or(Fault::Depth)?, room)
            }
        };
        let earlier_limit = limit.replace(stack.base().get() - room);
        let earlier_segment = SEGMENT.replace(Some((stack.limit().get(), stack.base().get())));
        segments.in_use.update(|bytes| bytes + room);
        corosensei::on_stack(&mut stack, call);
        segments.in_use.update(|bytes| bytes - room);
        SEGMENT.set(earlier_segment);
        limit.set(earlier_limit);
        segments.idle.borrow_mut().get_or_insert_default().push((stack, room));
        Ok(())
    }
}
