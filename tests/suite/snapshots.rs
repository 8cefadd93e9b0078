//! Each file under `tests/cases` is read, transformed as its first comments say, and printed. The
//! expected print, or error, lies beside it.

use inlayer::passes::Catalog;
use inlayer::testing::snapshot;

use crate::round_trip::parser;

#[test]
fn cases() {
    insta::glob!("../cases", "*/*.ir", |path| {
        let outcome =
            snapshot(&parser(), &Catalog::default(), &std::fs::read_to_string(path).unwrap());
        let folder = path.parent().unwrap();
        assert_eq!(outcome.is_err(), folder.ends_with("errors"), "{path:?} gave {outcome:?}");
        let settings = (folder, path.file_stem().unwrap().to_str().unwrap());
        insta::with_settings!({snapshot_path => settings.0, snapshot_suffix => "", prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(settings.1, outcome.unwrap_or_else(|error| error.to_string()));
        });
    });
}
