//! Each file under `tests/cases` is read, transformed as its first comments say, and printed. The
//! expected print, or error, lies beside it.

use inlayer::passes::Catalog;

use crate::round_trip::{parser, print};

fn directive<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix("# ")?.strip_prefix(name)?.strip_prefix(": "))
}

fn outcome(text: &str) -> Result<String, Box<dyn std::error::Error>> {
    let mut module = parser().parse(text)?;
    if let Some(entry) = directive(text, "entry") {
        module.set_entries(&[entry])?;
    }
    Catalog::default()
        .pipeline(directive(text, "passes").unwrap_or(""))?
        .verify_each(true)
        .run(&mut module)?;
    Ok(print(&module))
}

#[test]
fn cases() {
    insta::glob!("../cases", "*/*.ir", |path| {
        let outcome = outcome(&std::fs::read_to_string(path).unwrap());
        let folder = path.parent().unwrap();
        assert_eq!(outcome.is_err(), folder.ends_with("errors"), "{path:?} gave {outcome:?}");
        let settings = (folder, path.file_stem().unwrap().to_str().unwrap());
        insta::with_settings!({snapshot_path => settings.0, snapshot_suffix => "", prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(settings.1, outcome.unwrap_or_else(|error| error.to_string()));
        });
    });
}
