//! Passes by name, for pipelines that are given as text.

use std::sync::Arc;

use indexmap::IndexMap;
use inlayer_ir::most_similar;

use crate::{InlineAll, Pass, PassError, Pipeline};

/// The passes that a pipeline such as `inline-all,dce` may name.
#[derive(Clone)]
pub struct Catalog {
    passes: IndexMap<String, (Arc<dyn Pass>, String)>,
}

impl Default for Catalog {
    /// The built-in passes.
    fn default() -> Self {
        let mut catalog = Self { passes: IndexMap::new() };
        catalog.add(InlineAll, "Inline every call that is not recursive");
        catalog
    }
}

impl Catalog {
    /// Adds a pass, in place of any that has its name.
    pub fn add(&mut self, pass: impl Pass + 'static, summary: &str) {
        self.passes.insert(pass.name().into(), (Arc::new(pass), summary.into()));
    }

    /// Each pass's name and summary.
    pub fn summaries(&self) -> impl Iterator<Item = (&str, &str)> {
        self.passes.iter().map(|(name, (_, summary))| (&**name, &**summary))
    }

    /// The pipeline of the passes that `names` lists, with commas between them.
    pub fn pipeline(&self, names: &str) -> Result<Pipeline, PassError> {
        let mut pipeline = Pipeline::new();
        for name in names.split(',').map(str::trim).filter(|name| !name.is_empty()) {
            let (pass, _) = self.passes.get(name).ok_or_else(|| {
                let similar = most_similar(name, self.passes.keys().map(String::as_str));
                PassError::Unknown { name: name.into(), similar: similar.map(Into::into) }
            })?;
            pipeline.passes.push(pass.clone());
        }
        Ok(pipeline)
    }
}
