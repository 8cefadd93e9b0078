//! Tests as IR text, with the expected result beside them.

use std::error::Error;

use inlayer_ir::Parser;
use inlayer_passes::Catalog;

/// Reads `text`, transforms it as its comments `# entry: NAME` and `# passes: A,B` say, and prints
/// it, after any remarks. Hand the print to a snapshot library. It verifies after each pass, and
/// fails unless the print reads back as itself.
pub fn snapshot(
    parser: &Parser<'_>,
    catalog: &Catalog,
    text: &str,
) -> Result<String, Box<dyn Error>> {
    let directive = |name: &str| {
        text.lines()
            .find_map(|line| line.strip_prefix("# ")?.strip_prefix(name)?.strip_prefix(": "))
    };
    let mut module = parser.parse(text)?;
    if let Some(entry) = directive("entry") {
        module.set_entries(&[entry])?;
    }
    let pipeline = catalog.pipeline(directive("passes").unwrap_or(""))?;
    let reports = pipeline.verify_each(true).remarks(true).run(&mut module)?;
    let printed = module.to_string();
    if parser.parse(&printed)?.to_string() != printed {
        return Err(format!("this print does not read back as itself:\n{printed}").into());
    }
    let remarks = reports.iter().flat_map(|report| &report.remarks);
    Ok(remarks.map(|remark| format!("# {remark}\n")).chain([printed]).collect())
}
