//! Gradient noise: plain Rust, which knows nothing of inlayer.

use std::f64::consts::TAU;

const CELLS: usize = 256;

pub(super) struct Noise {
    shuffled: [usize; CELLS],
    gradients: [(f64, f64); CELLS],
}

impl Noise {
    pub(super) fn new(seed: u64) -> Self {
        let mut shuffled = std::array::from_fn(|index| index);
        fastrand::Rng::with_seed(seed).shuffle(&mut shuffled);
        let gradients = shuffled.map(|index| (index as f64 * TAU / CELLS as f64).sin_cos());
        Self { shuffled, gradients }
    }

    /// A value between 0 and 1 that changes smoothly, about once for each unit.
    pub(super) fn at(&self, x: f64, y: f64) -> Result<f64, String> {
        if !(x.is_finite() && y.is_finite()) {
            return Err(format!("there is no noise at ({x}, {y})"));
        }
        let ([column, row], [x, y]) = ([x, y].map(cell), [x - x.floor(), y - y.floor()]);
        let corner = |right: usize, up: usize| {
            let index = self.shuffled[(column + right) % CELLS] + row + up;
            let (along_x, along_y) = self.gradients[index % CELLS];
            along_x * (x - right as f64) + along_y * (y - up as f64)
        };
        let edge = |up| blend(corner(0, up), corner(1, up), x);
        // The blend is at most the square root of a half.
        Ok(0.5 + 0.7 * blend(edge(0), edge(1), y))
    }
}

fn cell(coordinate: f64) -> usize {
    (coordinate.floor() as i64).rem_euclid(CELLS as i64) as usize
}

fn blend(from: f64, to: f64, t: f64) -> f64 {
    from + (to - from) * t * t * t * (t * (t * 6.0 - 15.0) + 10.0)
}
