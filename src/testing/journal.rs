//! The visible effects of a run, in order.

use std::cell::RefCell;

use inlayer_ir::eval::Data;
use inlayer_ir::ops::DefineError;
use inlayer_ir::{Effects, Registry, Traits};

thread_local!(static EVENTS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) });

/// Notes a visible effect, from inside an op. A [`Differential`](super::Differential) demands the
/// same ones, in the same order, of every version of a program. Gives how many came before it.
pub fn record(event: impl ToString) -> usize {
    EVENTS.with_borrow_mut(|events| {
        events.push(event.to_string());
        events.len() - 1
    })
}

pub(super) fn take() -> Vec<String> {
    EVENTS.take()
}

/// One host function for each kind of effect.
pub(super) fn register(registry: &mut Registry) -> Result<(), DefineError> {
    let with = |traits| Effects::PURE.with(traits);
    registry.define_function("test::log", with(Traits::WRITES_STATE), |value: Data| {
        _ = record(value)
    })?;
    registry.define_function("test::logged", with(Traits::READS_STATE), || {
        EVENTS.with_borrow(Vec::len) as i64
    })?;
    registry.define_function("test::draw", with(Traits::RANDOM | Traits::WRITES_STATE), || {
        record("draw") as i64
    })?;
    let check = |number: i64| if number == 3 { Err("three is refused") } else { Ok(number ^ 1) };
    registry.define_function("test::check", Effects::PURE, check).map(drop)
}
