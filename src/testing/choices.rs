//! Decisions read from bytes, so that a seed and a fuzzer can drive one generator.

use inlayer_ir::eval::{Bits, Scalar};

/// Once the bytes run out, every decision takes its first, simplest option.
pub(super) struct Choices<'a>(pub(super) std::slice::Iter<'a, u8>);

impl Choices<'_> {
    pub(super) fn below(&mut self, count: usize) -> usize {
        usize::from(self.0.next().copied().unwrap_or(0)) % count.max(1)
    }

    pub(super) fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    pub(super) fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    /// Mostly one of the last few, which makes chains of values and repeats of one computation.
    pub(super) fn pick_recent<T: Copy>(&mut self, options: &[T]) -> Option<T> {
        let reach = if self.one_in(3) { options.len() } else { options.len().min(3) };
        options.iter().rev().nth(self.below(reach)).copied()
    }

    pub(super) fn int(&mut self) -> i64 {
        let edges = [
            i64::MIN,
            i64::MAX,
            -1,
            7,
            -8,
            10,
            63,
            64,
            65,
            1 << 31,
            -(1 << 31),
            1 << 40,
            1_000_003,
        ];
        if self.one_in(4) { self.pick(&edges) } else { self.pick(&[0, 1, 2, 0, 1, 3, -1, 4]) }
    }

    /// A value of `scalar`, which is often at an edge of its range.
    pub(super) fn bits(&mut self, scalar: Scalar) -> Bits {
        if scalar.is_float() {
            return scalar.bits_of_float(self.float()).unwrap_or_default();
        }
        let (ones, top) = (scalar.mask(), 1 << (scalar.bits() - 1));
        if self.one_in(8) {
            self.pick(&[top, top - 1, top >> 1, ones / 3, ones - 1])
        } else {
            i128::from(self.int()).cast_unsigned() & ones
        }
    }

    pub(super) fn float(&mut self) -> f64 {
        self.pick(&[
            0.0,
            1.0,
            -0.0,
            2.5,
            -1.5,
            0.1,
            3.0,
            1e300,
            5e-324,
            -3e9,
            f64::INFINITY,
            f64::NAN,
        ])
    }
}
