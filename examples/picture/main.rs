//! Renders a scene in a small picture language to a PNG. `docs/tutorial.md` walks through it.
//!
//! ```sh
//! cargo run --release --example picture -- examples/picture/scenes/spheres.pic -o out.png
//! ```

mod language;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Context;
use clap::builder::RangedU64ValueParser;
use clap::{Parser, value_parser};
use indicatif::ProgressBar;
use inlayer::prelude::{Engine, RunLimits};

use language::{Canvas, Renderer};

/// Renders a scene to a PNG.
#[derive(Parser)]
#[command(name = "picture")]
struct Args {
    /// The source file.
    scene: PathBuf,
    /// The PNG to write.
    #[arg(short, long, default_value = "out.png")]
    output: PathBuf,
    /// The width in pixels.
    #[arg(long, default_value_t = 960, value_parser = side())]
    width: usize,
    /// The height in pixels.
    #[arg(long, default_value_t = 540, value_parser = side())]
    height: usize,
    /// Smooth each pixel over N by N points.
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=16))]
    samples: u32,
    /// Chooses the pattern of `noise`.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// What runs the scene: interpreter, or jit, which is the default if it is built in.
    #[arg(long, value_parser = engine)]
    engine: Option<Engine>,
    /// Stop if a row takes more than N loop iterations and calls.
    #[arg(long, value_name = "N")]
    fuel: Option<u64>,
    /// Do not optimise.
    #[arg(long)]
    no_passes: bool,
    /// Print the IR that would run, and render nothing.
    #[arg(long)]
    print_ir: bool,
    /// Report the time that each stage takes.
    #[arg(long)]
    time: bool,
}

fn side() -> RangedU64ValueParser<usize> {
    (1..=16_384).into()
}

fn engine(name: &str) -> Result<Engine, String> {
    let names: Vec<_> =
        Engine::ALL.iter().map(|engine| format!("{engine:?}").to_lowercase()).collect();
    let index = names.iter().position(|known| known == name);
    index.map(|index| Engine::ALL[index]).ok_or_else(|| format!("choose {}", names.join(" or ")))
}

fn main() -> ExitCode {
    let Err(error) = run(&Args::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn run(args: &Args) -> anyhow::Result<()> {
    let name = args.scene.display().to_string();
    let source = fs::read_to_string(&args.scene).with_context(|| format!("cannot read {name}"))?;

    let mut module = args.timed("front end", || language::compile(&name, &source, args.seed))?;
    if !args.no_passes {
        args.timed("passes", || language::pipeline().run(&mut module))?;
    }
    if args.print_ir {
        return Ok(write!(io::stdout().lock(), "{module}")?);
    }

    let engine = args.engine.unwrap_or(Engine::ALL[Engine::ALL.len() - 1]);
    let limits = RunLimits { fuel: args.fuel, ..RunLimits::default() };
    let renderer = args.timed("code generation", || Renderer::new(&module, engine, limits))?;

    let canvas = Canvas { width: args.width, height: args.height, samples: args.samples };
    let pixels = args.timed("run", || {
        let progress = ProgressBar::new(canvas.height as u64);
        renderer.render(canvas, || progress.inc(1))
    })?;
    write_png(&args.output, canvas, &pixels)
        .with_context(|| format!("cannot write {}", args.output.display()))
}

impl Args {
    fn timed<T>(&self, stage: &str, work: impl FnOnce() -> T) -> T {
        let (start, outcome) = (Instant::now(), work());
        if self.time {
            eprintln!("{stage:>15} {:10.2} ms", start.elapsed().as_secs_f64() * 1e3);
        }
        outcome
    }
}

fn write_png(path: &Path, canvas: Canvas, pixels: &[u8]) -> anyhow::Result<()> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, canvas.width as u32, canvas.height as u32);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    writer.finish()?;
    Ok(fs::write(path, bytes)?)
}
