//! Running a scene. One call fills a row, so the cost of a call from Rust does not count.

use inlayer::exec::{CompileError, RunError, TypedFunction};
use inlayer::ir::Function;
use inlayer::passes::Threads;
use inlayer::prelude::*;
use rayon::prelude::*;

use super::dialect::SATURATE;

/// No function of a scene can have this name.
const ROW: &str = "picture.row";

/// Builds the entry, which adds the colours at `left`, `left + step`, ... to a row's channels.
pub(super) fn build_row(module: &mut Module, pixel: Function) -> Built<Function> {
    let channels = module.context.types().slice_mut(Type::FLOAT);
    let mut b = module.function(ROW, &[Type::FLOAT, Type::FLOAT, Type::FLOAT, channels], &[])?;
    let [left, step, y, row] = b.unpack_params()?;
    let (length, three) = (b.op("slice::len", &[row])?, b.int(3)?);
    let width = b.div(length, three)?;
    b.for_range(width, |b, column| {
        let steps = b.op(Operator::ToFloat, &[column])?;
        let offset = b.mul(steps, step)?;
        let x = b.add(left, offset)?;
        let (color, first) = (b.call(pixel, &[x, y])?[0], b.mul(column, three)?);
        (0..3).try_for_each(|index| {
            let (channel, offset) = (b.element(color, index)?, b.int(index as i64)?);
            let (channel, at) = (b.op(SATURATE, &[channel])?, b.add(first, offset)?);
            let old = b.op("slice::get", &[row, at])?;
            let sum = b.add(old, channel)?;
            b.apply("slice::set", &[row, at, sum]).map(drop)
        })
    })?;
    b.finish()
}

/// What to render. `y` goes from -1 at the bottom to 1 at the top, and `x` is to the same scale.
#[derive(Clone, Copy)]
pub(crate) struct Canvas {
    pub(crate) width: usize,
    pub(crate) height: usize,
    /// Each pixel is the mean of this many by this many points.
    pub(crate) samples: u32,
}

type RowArgs = (f64, f64, f64, &'static mut [f64]);

/// A compiled scene.
pub(crate) struct Renderer {
    row: TypedFunction<RowArgs, ()>,
    limits: RunLimits,
}

impl Renderer {
    /// `limits` apply to each call, and so to one row of samples.
    pub(crate) fn new(
        module: &Module,
        engine: Engine,
        limits: RunLimits,
    ) -> Result<Self, CompileError> {
        let program = Program::new(module, engine)?;
        // Every thread needs the same code at once, so there is nothing to gain by waiting.
        program.compile_all_for(&Worker::new(limits), &Threads::Automatic)?;
        Ok(Self { row: program.function(ROW)?, limits })
    }

    /// The picture as 8-bit RGB, rendered on all cores, or the error of the topmost row that has
    /// one.
    pub(crate) fn render(
        &self,
        canvas: Canvas,
        on_row: impl Fn() + Sync,
    ) -> Result<Vec<u8>, Box<RunError>> {
        let mut pixels = vec![0; 3 * canvas.width * canvas.height];
        let rows = pixels.par_chunks_mut(3 * canvas.width).enumerate();
        let outcomes = rows.map_init(
            || Worker::new(self.limits),
            |worker, (index, row)| self.render_row(worker, canvas, index, row).map(|()| on_row()),
        );
        outcomes.find_map_first(Result::err).map_or(Ok(pixels), Err)
    }

    fn render_row(
        &self,
        worker: &mut Worker,
        Canvas { width, height, samples }: Canvas,
        index: usize,
        row: &mut [u8],
    ) -> Result<(), Box<RunError>> {
        let (step, mut sums) = (2.0 / height as f64, vec![0.0; row.len()]);
        let offsets = || (0..samples).map(|sample| (f64::from(sample) + 0.5) / f64::from(samples));
        for down in offsets() {
            for right in offsets() {
                let left = (right - width as f64 / 2.0) * step;
                let y = 1.0 - (index as f64 + down) * step;
                self.row.call_with(worker, &mut (), (left, step, y, &mut sums))?;
            }
        }
        for (byte, sum) in row.iter_mut().zip(sums) {
            *byte = (255.0 * sum / f64::from(samples * samples)).round() as u8;
        }
        Ok(())
    }
}
