//! What is done to every function between lowering and the engines.

mod accesses;
mod counts;
mod selects;

use super::Lowered;

pub(crate) fn run(lowered: &mut Lowered) {
    lowered.function.debug_verify("lowering");
    accesses::run(lowered);
    lowered.function.debug_verify("planning accesses");
    selects::run(&mut lowered.function);
    lowered.function.debug_verify("forming selects");
    counts::run(lowered);
    lowered.function.debug_verify("placing counts");
}
