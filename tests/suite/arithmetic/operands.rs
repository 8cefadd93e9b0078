//! The operands that instructions are tried on.

use inlayer::ir::eval::{Bits, Prim, Scalar};

/// The operands of one evaluation. Those that the instruction does not take are 0.
pub(super) type Row = [Bits; 3];

const RANDOM_ROWS: usize = 300;

/// The constants that a compiler is most likely to treat specially.
pub(super) fn constants(scalar: Scalar) -> Vec<Bits> {
    if scalar.is_float() {
        return floats(scalar, &[0.0, -0.0, 1.0, -1.0, 2.0, 0.5, 7.0, f64::INFINITY, f64::NAN]);
    }
    let (ones, top) = (scalar.mask(), 1 << (scalar.bits() - 1));
    integers(scalar, [0, 1, 2, 7, 8, ones, ones - 1, top, top - 1, top >> 1])
}

/// Every value of a type of up to 8 bits, and the awkward ones of any other.
fn values(scalar: Scalar) -> Vec<Bits> {
    if scalar.bits() <= 8 {
        return (0..=scalar.mask()).collect();
    }
    let others = if scalar.is_float() {
        let fractions = [-0.5, 0.1, -0.9, -1.5, 2.5, 5e-324, 1e-45, 1.0 + f64::EPSILON];
        let large = [-3e9, 1e19, f32::MAX.into(), f64::MAX, f64::NEG_INFINITY];
        // Where conversions begin to saturate.
        let limits = [7, 8, 15, 16, 31, 32, 63, 64, 127].map(|power| 2_f64.powi(power));
        let near_limits = limits.map(|limit| [limit, limit - 1.0, -limit, -limit - 1.0]);
        floats(scalar, &[&fractions[..], &large, near_limits.as_flattened()].concat())
    } else {
        let width = Bits::from(scalar.bits());
        let half = 1 << (width / 2);
        let top = 1 << (width - 1);
        // Rounded twice, this would fall on the wrong side of a tie between two `f32`s.
        let near_tie = (top >> 1) + (top >> 25) + 1;
        let counts = [3, width - 1, width, width + 1];
        let others = [half - 1, half, half + 1, top + 1, near_tie, !6, !7, !half];
        integers(scalar, counts.into_iter().chain(others))
    };
    [constants(scalar), others].concat()
}

fn floats(scalar: Scalar, numbers: &[f64]) -> Vec<Bits> {
    numbers.iter().map(|&number| scalar.bits_of_float(number).unwrap()).collect()
}

fn integers(scalar: Scalar, patterns: impl IntoIterator<Item = Bits>) -> Vec<Bits> {
    let mut all: Vec<Bits> = patterns.into_iter().map(|bits| bits & scalar.mask()).collect();
    all.sort_unstable();
    all.dedup();
    all
}

/// All combinations of the values, and random integers of every magnitude.
pub(super) fn rows(prim: Prim) -> Vec<Row> {
    let (scalar, arity) = (prim.scalar, prim.operator.arity());
    let mut rows = vec![[0; 3]];
    for position in 0..arity {
        let choices = if position < 2 { values(scalar) } else { constants(scalar) };
        let extended = |row: Row| choices.iter().map(move |&bits| with(row, position, bits));
        rows = rows.into_iter().flat_map(extended).collect();
    }
    if scalar.is_integer() && scalar.bits() > 8 {
        let mut random = fastrand::Rng::with_seed(prim.operator as u64);
        let mut draw = || {
            let magnitude = (random.u128(..) & scalar.mask()) >> random.u32(..scalar.bits());
            if random.bool() { magnitude } else { !magnitude & scalar.mask() }
        };
        for _ in 0..RANDOM_ROWS {
            rows.push([0, 1, 2].map(|position| if position < arity { draw() } else { 0 }));
        }
    }
    rows
}

/// `row`, with `bits` as the operand at `position`.
pub(super) fn with(mut row: Row, position: usize, bits: Bits) -> Row {
    row[position] = bits;
    row
}
