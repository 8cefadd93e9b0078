//! The bytes for each node of a two-million-node result. The peak needs GNU time.

use crate::contenders::{PATIENCE, inlayer, write};
use crate::support::pages::Pages;
use crate::support::shapes;
use crate::timing::{command, output};

pub(crate) fn table(shapes: &[String]) -> Option<()> {
    println!("| Shape | Committed | Peak of the command |\n|---|--:|--:|");
    for shape in shapes {
        let (program, folder) = (shapes::generate(shape, 2_000_000), tempfile::tempdir().ok()?);
        let (entry, input) = (program.entry(), write(folder.path(), "input.ir", &program.to_ir()));
        let stats = inlayer(&input, &entry, "inline-all", "/dev/null", Pages::Small)?;
        let (committed, nodes) = (stats["committed_bytes"].as_f64()?, stats["nodes"].as_f64()?);
        let mut timed = command("time", Pages::Small, PATIENCE);
        timed.args(["-f", "%M", env!("CARGO_BIN_EXE_inlayer"), "opt", &input, "--entry", &entry]);
        let kibibytes: f64 =
            output(timed.args(["-p", "inline-all", "-o", "/dev/null"]))?.trim().parse().ok()?;
        println!("| {shape} | {:.0} | {:.0} |", committed / nodes, kibibytes * 1024.0 / nodes);
    }
    Some(())
}
