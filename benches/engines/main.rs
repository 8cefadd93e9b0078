//! Runs numeric programs in both engines, in Rust and, where it is installed, in TorchScript. It
//! prints Markdown tables. `docs/performance.md` gives the method.

mod native;
#[path = "../support/mod.rs"]
mod support;

use std::hint::black_box;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use clap::Parser as _;
use inlayer::passes::Catalog;
use inlayer::prelude::*;
use support::pages::{Pages, better};

#[derive(clap::Parser)]
struct Options {
    /// Take each program from the first graph of NAME.ir in this folder, where there is one
    #[arg(long)]
    programs: Option<PathBuf>,
    /// The programs to run [default: all]
    names: Vec<String>,
    /// Time this program, and print the seconds as JSON
    #[arg(long, hide = true)]
    child: Option<String>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn workloads() -> [(&'static str, Vec<Data>); 11] {
    use Data::{Float, Int};
    [
        ("mandelbrot", vec![Int(150), Int(100)]),
        ("nbody", vec![Int(5000), Float(0.01)]),
        ("spectral_norm", vec![Int(80)]),
        ("ray_marcher", vec![Int(40)]),
        ("collatz", vec![Int(1), Int(10_000)]),
        ("sieve", vec![Int(1_000_000)]),
        ("quicksort", vec![Int(40_000), Int(7)]),
        ("matrix_product", vec![Int(100)]),
        ("edit_distance", vec![Int(600)]),
        ("coprime_pairs", vec![Int(400)]),
        ("wave_integral", vec![Int(400_000)]),
    ]
}

const PIPELINES: [&str; 3] = ["", "inline-all", "default"];

/// The seconds in the interpreter after each of [`PIPELINES`], the JIT, Rust and TorchScript.
type Times = [Option<f64>; 6];

/// Times a program in copies of this process, on small and on huge pages, and keeps the better.
fn measure(name: &str) -> Times {
    let [small, huge] = [Pages::Small, Pages::Huge].map(|pages| {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args(std::env::args_os().skip(1)).args(["--child", name]).stderr(Stdio::inherit());
        let done = pages.apply(&mut child).output().unwrap();
        serde_json::from_slice::<Times>(&done.stdout).expect("the child prints its times")
    });
    std::array::from_fn(|column| better(small[column], huge[column]))
}

fn best<T>(mut run: impl FnMut() -> T) -> f64 {
    support::best(Duration::from_millis(200), || (), |()| run())
}

struct Workload {
    module: Module,
    entry: String,
    args: Vec<Data>,
    expected: Data,
}

impl Workload {
    fn new(name: &str, args: Vec<Data>, options: &Options) -> Self {
        let parser = Parser::new(inlayer::torch::registry());
        let other = options.programs.as_ref().and_then(|folder| {
            std::fs::read_to_string(folder.join(name).with_extension("ir")).ok()
        });
        let mut module =
            parser.parse(other.as_deref().unwrap_or(include_str!("programs.ir"))).unwrap();
        let mut names =
            module.graphs.iter().map(|graph| module.context.text(graph.name()).to_owned());
        let entry =
            names.find(|graph| other.is_some() || graph.ends_with(&format!(".{name}"))).unwrap();
        drop(names);
        module.set_entries(&[&entry]).unwrap();
        module.drop_unreachable();
        Self { module, entry, expected: native::run(name, &args).unwrap(), args }
    }

    fn after(&self, passes: &str) -> Module {
        let mut module = self.module.clone();
        Catalog::default().pipeline(passes).unwrap().run(&mut module).unwrap();
        module
    }

    fn time(&self, passes: &str, engine: Engine) -> f64 {
        let function = Program::new(&self.after(passes), engine)
            .unwrap()
            .dynamic_function(&self.entry)
            .unwrap();
        assert_eq!(function.call(&self.args).unwrap(), self.expected);
        best(|| function.call(&self.args))
    }

    fn times(&self, name: &str) -> Times {
        let [plain, flat, optimised] =
            PIPELINES.map(|passes| self.time(passes, Engine::Interpreter));
        let jit = self.time("default", Engine::Jit);
        let rust = best(|| native::run(name, black_box(&self.args)));
        [Some(plain), Some(flat), Some(optimised), Some(jit), Some(rust), self.torchscript()]
    }

    fn torchscript(&self) -> Option<f64> {
        let file = tempfile::NamedTempFile::new().ok()?;
        self.after("inline-all").write_text(file.as_file()).ok()?;
        let mut python = Command::new(std::env::var_os("TORCH_PYTHON")?);
        python
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/engines/torchscript.py"))
            .arg(file.path());
        let done = python
            .args(self.args.iter().map(Data::to_string))
            .stderr(Stdio::inherit())
            .output()
            .ok()?;
        String::from_utf8(done.stdout).ok()?.trim().parse().ok()
    }
}

fn ratio(ratio: Option<f64>) -> String {
    ratio.map_or("-".into(), |ratio| format!("{ratio:.*}x", if ratio < 3.0 { 2 } else { 0 }))
}

fn main() {
    let options = Options::parse();
    if let Some((name, args)) =
        workloads().into_iter().find(|(name, _)| options.child.as_deref() == Some(name))
    {
        let times = Workload::new(name, args, &options).times(name);
        return println!("{}", serde_json::json!(times));
    }
    let chosen = workloads().into_iter().filter(|(name, _)| {
        options.names.is_empty() || options.names.iter().any(|wanted| wanted == name)
    });
    let (mut ratios, mut by_pipeline) = (Vec::new(), Vec::new());
    println!(
        "| Program | TorchScript | Interpreter | JIT | Rust | Interpreter over TorchScript | JIT over TorchScript | JIT's time over Rust's |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|");
    for (name, args) in chosen {
        let workload = Workload::new(name, args, &options);
        let [ours @ .., torch] = measure(name);
        let [plain, flat, interpreter, jit, rust] = ours.map(Option::unwrap);
        let nodes = PIPELINES.map(|passes| workload.after(passes).node_count());
        let interpreted = [(plain, nodes[0]), (flat, nodes[1]), (interpreter, nodes[2])];
        let times = [torch, Some(interpreter), Some(jit), Some(rust)]
            .map(|time| time.map_or("-".into(), |time| format!("{:.2}", time * 1e3)));
        let row = ratios.push_mut([
            torch.map(|torch| torch / interpreter),
            torch.map(|torch| torch / jit),
            Some(jit / rust),
        ]);
        println!("| {name} | {} | {} |", times.join(" | "), row.map(ratio).join(" | "));
        by_pipeline.push(format!(
            "| {name} | {} |",
            interpreted.map(|(time, nodes)| format!("{:.2} ({nodes})", time * 1e3)).join(" | ")
        ));
    }
    let mean = |column: usize| {
        ratios
            .iter()
            .map(|row| row[column].map(f64::ln))
            .sum::<Option<f64>>()
            .map(|sum| (sum / ratios.len() as f64).exp())
    };
    println!("| geometric mean | | | | | {} |", [0, 1, 2].map(mean).map(ratio).join(" | "));
    println!(
        "\n| Program | No passes | `inline-all` | `-O` |\n|---|--:|--:|--:|\n{}",
        by_pipeline.join("\n")
    );
}
