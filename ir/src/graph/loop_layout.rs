//! Where the parts of a loop lie.

/// The positions of a loop's parts, for code that makes or edits one. To read a valid loop, use
/// [`LoopRef`](super::LoopRef).
///
/// ```text
/// results... = prim::Loop(limit, enters, initial...)
///   block(iteration, carried...):
///     -> (goes_on, next...)
/// ```
///
/// A carried value is known by the index of its result. Carried values come last in each list, so
/// a new one is appended to all four.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LoopLayout;

impl LoopLayout {
    /// The operand that is the most iterations to run.
    pub const LIMIT: usize = 0;
    /// The operand that is the condition for the first iteration.
    pub const ENTERS: usize = 1;
    /// The body's parameter that counts the iterations.
    pub const ITERATION: usize = 0;
    /// The body's yield that is the condition for the next iteration.
    pub const GOES_ON: usize = 0;

    /// The operand that a carried value starts as.
    #[inline]
    pub const fn operand_of(carried: usize) -> usize {
        carried + 2
    }

    /// The body's parameter for a carried value.
    #[inline]
    pub const fn param_of(carried: usize) -> usize {
        carried + 1
    }

    /// The body's yield for a carried value.
    #[inline]
    pub const fn yield_of(carried: usize) -> usize {
        carried + 1
    }

    /// The carried value that this operand starts, if any.
    #[inline]
    pub const fn carried_by_operand(operand: usize) -> Option<usize> {
        operand.checked_sub(Self::operand_of(0))
    }

    /// The carried value that this parameter of the body stands for, if any.
    #[inline]
    pub const fn carried_by_param(param: usize) -> Option<usize> {
        param.checked_sub(Self::param_of(0))
    }

    /// The carried value that this yield of the body passes on, if any.
    #[inline]
    pub const fn carried_by_yield(yielded: usize) -> Option<usize> {
        yielded.checked_sub(Self::yield_of(0))
    }

    /// One item for each operand, in order, such as a value or a type.
    pub fn operands<T>(limit: T, enters: T, initial: impl IntoIterator<Item = T>) -> Vec<T> {
        [limit, enters].into_iter().chain(initial).collect()
    }

    /// One item for each parameter of the body, in order.
    pub fn params<T>(iteration: T, carried: impl IntoIterator<Item = T>) -> Vec<T> {
        [iteration].into_iter().chain(carried).collect()
    }

    /// One item for each yield of the body, in order.
    pub fn yields<T>(goes_on: T, next: impl IntoIterator<Item = T>) -> Vec<T> {
        [goes_on].into_iter().chain(next).collect()
    }

    /// Takes the body's yields apart, into the condition and the carried values.
    pub fn split_yields<T>(yields: &[T]) -> Option<(&T, &[T])> {
        yields.split_first()
    }
}
