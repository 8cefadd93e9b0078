//! The default pipeline, and passes by name, for pipelines that are given as text.

use indexmap::IndexMap;
use inlayer_ir::{Module, most_similar};

use crate::{Expand, Fuse, Inline, InlineAll, Licm, Pass, PassError, Pipeline, Simplify, Unroll};

impl Pipeline {
    /// The default pipeline.
    pub fn optimizing() -> Self {
        Self::new()
            .then(Expand)
            .then(Inline::default())
            .then(Unroll::full())
            .then(Licm)
            .then(Simplify::ALL)
            .then(Fuse::default())
    }
}

/// Runs the default pipeline.
pub fn optimize(module: &mut Module) -> Result<(), PassError> {
    Pipeline::optimizing().run(module).map(drop)
}

/// The passes that a pipeline such as `inline-all,dce` may name.
#[derive(Clone, Debug)]
pub struct Catalog {
    passes: IndexMap<String, (Pipeline, String)>,
}

impl Default for Catalog {
    /// The built-in passes.
    fn default() -> Self {
        let mut catalog = Self { passes: IndexMap::new() };
        catalog.add(InlineAll, "Inline every call that is not recursive");
        catalog.add(Inline::default(), "Inline the calls that pay, and simplify");
        catalog.add(Simplify::FOLD, "Propagate and pool constants, and apply identities");
        catalog.add(Simplify::CSE, "Merge nodes that compute the same");
        catalog.add(Simplify::DCE, "Remove unused nodes, results and parameters");
        catalog.add(Simplify::EXITS, "Remove scopes and exits that are not needed");
        catalog.add(Simplify::ALL, "fold, cse, dce and exits, to a fixed point");
        catalog.add(Licm, "Move invariant nodes out of loops");
        catalog.add(Unroll::default(), "Unroll counted loops, fully or by four");
        catalog.add(Fuse::default(), "Turn chains of list concatenations into one");
        catalog.add(Expand, "Replace ops by their expansions");
        catalog.add_pipeline(
            "default",
            Pipeline::optimizing(),
            "The default pipeline, which -O runs",
        );
        catalog
    }
}

impl Catalog {
    /// Adds a pass, in place of any that has its name.
    pub fn add(&mut self, pass: impl Pass + 'static, summary: &str) {
        let name = pass.name().to_owned();
        self.add_pipeline(&name, Pipeline::new().then(pass), summary);
    }

    /// Gives a name to several passes.
    pub fn add_pipeline(&mut self, name: &str, pipeline: Pipeline, summary: &str) {
        self.passes.insert(name.into(), (pipeline, summary.into()));
    }

    /// Each pass's name and summary.
    pub fn summaries(&self) -> impl Iterator<Item = (&str, &str)> {
        self.passes.iter().map(|(name, (_, summary))| (&**name, &**summary))
    }

    /// The pipeline of the passes that `names` lists, with commas between them.
    pub fn pipeline(&self, names: &str) -> Result<Pipeline, PassError> {
        names.split(',').map(str::trim).filter(|name| !name.is_empty()).try_fold(
            Pipeline::new(),
            |pipeline, name| {
                let (named, _) = self.passes.get(name).ok_or_else(|| {
                    let similar = most_similar(name, self.passes.keys().map(String::as_str));
                    PassError::Unknown { name: name.into(), similar: similar.map(Into::into) }
                })?;
                Ok(pipeline.then_all(named))
            },
        )
    }
}
