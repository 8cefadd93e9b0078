//! Times every stage from parse to drop, at sizes from 100 to a million ops. It prints Markdown
//! tables of nanoseconds for each op, and can draw them.

#[path = "../tests/support/hostile.rs"]
mod hostile;
mod support;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::Parser as _;
use inlayer::passes::Catalog;
use inlayer::prelude::*;
use plotters::prelude::*;
use support::shapes::{self, SHAPES};

#[derive(clap::Parser)]
struct Options {
    /// The numbers of ops
    #[arg(long, value_delimiter = ',', default_value = "100,10000,100000,1000000")]
    sizes: Vec<usize>,
    /// The stages to time [default: all]
    #[arg(long, value_delimiter = ',')]
    stages: Vec<String>,
    /// Draw the median of the shapes for each stage, as SVG
    #[arg(long)]
    plot: Option<PathBuf>,
    /// The shapes to run [default: all]
    shapes: Vec<String>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

/// `default` gets the parsed module. The passes after it, and the later stages, get the flat one.
const STAGES: [&str; 16] = [
    "parse",
    "verify",
    "inline-all",
    "default",
    "fold",
    "cse",
    "dce",
    "simplify",
    "licm",
    "unroll",
    "interp",
    "jit",
    "run",
    "print",
    "fingerprint",
    "drop",
];

fn best<T, U>(prepare: impl FnMut() -> T, run: impl FnMut(T) -> U) -> f64 {
    support::best(Duration::from_millis(50), prepare, run)
}

struct Input {
    parser: Parser<'static>,
    text: String,
    entry: String,
    parsed: Module,
    flat: Module,
}

impl Input {
    fn new(registry: &Arc<Registry>, shape: &str, size: usize) -> Self {
        let (text, entry) = match hostile::HOSTILE.iter().find(|(name, _)| *name == shape) {
            Some((_, make)) => (make(size), "main".into()),
            None => [shapes::generate(shape, size.max(if shape == "chain" { 400 } else { 0 }))]
                .map(|program| (program.to_ir(), program.entry()))[0]
                .clone(),
        };
        let parser = Parser::new(registry.clone());
        let mut parsed = parser.parse(&text).unwrap_or_else(|error| panic!("{error}"));
        parsed.set_entries(&[&entry]).unwrap();
        let mut flat = parsed.clone();
        Pipeline::new().then(InlineAll).run(&mut flat).unwrap();
        Self { parser, text, entry, parsed, flat }
    }

    /// Nanoseconds for each node that the stage is given, or gives if those are more. `None` if
    /// there is no call to inline, or the JIT leaves the program to the interpreter.
    fn time(&self, stage: &str) -> Option<f64> {
        let (parsed, flat) = (self.parsed.node_count(), self.flat.node_count());
        let transform = |module: &Module| {
            let pipeline = Catalog::default().pipeline(stage).unwrap();
            best(|| module.clone(), |mut module| pipeline.run(&mut module).map(|_| module).unwrap())
        };
        let compile = |engine| {
            let program = Program::new(&self.flat, engine).unwrap();
            program.compile_all(&inlayer::passes::Threads::Automatic).map(|()| program).unwrap()
        };
        let (seconds, nodes) = match stage {
            "parse" => (best(|| (), |()| self.parser.read(&self.text).unwrap()), parsed),
            "verify" => (best(|| (), |()| self.flat.verify_in_full().unwrap()), flat),
            "inline-all" if self.parsed.graphs.len() == self.flat.graphs.len() => return None,
            "jit" if !compile(Engine::Jit).interpreted().is_empty() => return None,
            "inline-all" | "default" => (transform(&self.parsed), flat.max(parsed)),
            "interp" => (best(|| Engine::Interpreter, compile), flat),
            "jit" => (best(|| Engine::Jit, compile), flat),
            "run" => {
                let main = compile(Engine::Interpreter).dynamic_function(&self.entry).unwrap();
                (
                    best(
                        || vec![Data::Int(0); main.params().len()],
                        |args| main.call(&args).unwrap(),
                    ),
                    flat,
                )
            }
            "print" => (best(|| (), |()| self.flat.write_text(std::io::sink())), flat),
            "fingerprint" => (best(|| (), |()| self.flat.fingerprint(&self.entry).unwrap()), flat),
            "drop" => (best(|| self.flat.clone(), drop), flat),
            _ => (transform(&self.flat), flat),
        };
        Some(seconds * 1e9 / nodes as f64)
    }
}

const PLOTTED: [(&str, RGBColor); 8] = [
    ("jit", RGBColor(213, 94, 0)),
    ("interp", RGBColor(230, 159, 0)),
    ("default", RGBColor(0, 114, 178)),
    ("parse", RGBColor(0, 158, 115)),
    ("simplify", RGBColor(86, 180, 233)),
    ("print", RGBColor(204, 121, 167)),
    ("verify", RGBColor(130, 130, 130)),
    ("inline-all", BLACK),
];

fn plot(
    path: &Path,
    sizes: &[usize],
    medians: &[(&str, Vec<Option<f64>>)],
) -> Result<(), Box<dyn std::error::Error>> {
    let root = SVGBackend::new(path, (720, 440)).into_drawing_area();
    root.fill(&WHITE)?;
    let ranges = (
        (sizes[0] as f64..sizes[sizes.len() - 1] as f64 * 8.0).log_scale(),
        (10.0..10_000.0).log_scale(),
    );
    let mut chart = ChartBuilder::on(&root)
        .margin(12)
        .x_label_area_size(40)
        .y_label_area_size(60)
        .build_cartesian_2d(ranges.0, ranges.1)?;
    let whole = |number: &f64| format!("{number:.0}");
    chart
        .configure_mesh()
        .x_desc("ops")
        .y_desc("ns for each op")
        .x_label_formatter(&whole)
        .y_label_formatter(&whole)
        .max_light_lines(0)
        .draw()?;
    for (name, colour) in PLOTTED {
        let Some((_, times)) = medians.iter().find(|(stage, _)| *stage == name) else { continue };
        let style = colour.stroke_width(2);
        let points =
            sizes.iter().zip(times).filter_map(|(&size, &time)| Some((size as f64, time?)));
        let line = chart.draw_series(LineSeries::new(points, style))?;
        line.label(name).legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], style));
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::UpperRight)
        .background_style(WHITE)
        .draw()?;
    Ok(root.present()?)
}

fn main() {
    let Options { sizes, stages, plot: path, shapes, .. } = Options::parse();
    let chosen = |wanted: &[String], name: &str| {
        wanted.is_empty() || wanted.iter().any(|wanted| wanted == name)
    };
    let stages: Vec<&str> = STAGES.into_iter().filter(|stage| chosen(&stages, stage)).collect();
    let (registry, mut rows) = (Arc::new(inlayer::torch::registry()), Vec::new());
    let header = format!(
        "| Shape | Ops | {} |\n|---|--:|{}",
        stages.join(" | "),
        "--:|".repeat(stages.len())
    );
    let print = |shape: &str, size: usize, times: &[Option<f64>]| {
        let cells = times.iter().map(|time| time.map_or("-".into(), |time| format!("{time:.0}")));
        println!("| {shape} | {size} | {} |", cells.collect::<Vec<_>>().join(" | "))
    };
    println!("{header}");
    for shape in SHAPES
        .into_iter()
        .chain(hostile::HOSTILE.map(|(name, _)| name))
        .filter(|shape| chosen(&shapes, shape))
    {
        for &size in &sizes {
            let input = Input::new(&registry, shape, size);
            let (_, times): &(usize, Vec<Option<f64>>) =
                rows.push_mut((size, stages.iter().map(|stage| input.time(stage)).collect()));
            print(shape, size, times);
        }
    }
    let median = |size: usize, stage: usize| {
        let mut times: Vec<f64> =
            rows.iter().filter(|row| row.0 == size).filter_map(|row| row.1[stage]).collect();
        times.sort_by(f64::total_cmp);
        times.get(times.len() / 2).copied()
    };
    println!("\n{header}");
    sizes.iter().for_each(|&size| {
        print(
            "median",
            size,
            &(0..stages.len()).map(|stage| median(size, stage)).collect::<Vec<_>>(),
        )
    });
    if let Some(path) = path {
        let lines: Vec<_> = stages
            .iter()
            .enumerate()
            .map(|(index, &stage)| (stage, sizes.iter().map(|&size| median(size, index)).collect()))
            .collect();
        plot(&path, &sizes, &lines).unwrap();
    }
}
