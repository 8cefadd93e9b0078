//! Shrinking a module for as long as it stays interesting: wrong, crashing or slow.
//!
//! ```
//! use inlayer::prelude::*;
//!
//! let text = "graph @main(%x : int):
//!   %a : int = my::harmless(%x)
//!   %b : int = my::crashes(%a)
//!   %c : int = my::harmless(%b)
//!   return (%c)";
//! let module = Parser::new(Registry::new()).parse(text)?;
//! let crashes = |candidate: &Module| candidate.to_string().contains("my::crashes");
//! let small = inlayer::reduce::reduce(&module, crashes).expect("the module is interesting");
//! assert!(!small.to_string().contains("my::harmless"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! This is delta debugging. Each kind of cut is tried at all its places at once, then each kind at
//! each half of them, and so on down to single places, until no cut is left. A cut need not keep
//! the module's meaning, nor even its validity: what does not verify is never shown to the test.

mod chunk;
mod control;
mod graphs;
mod nodes;
mod stand_in;

use std::collections::HashSet;
use std::convert::Infallible;
use std::hash::{DefaultHasher, Hash, Hasher};

use inlayer_ir::{Module, Op, Step};

use chunk::{Chunk, Cut};
use stand_in::StandIn;

/// Those that remove most come first.
const CUTS: [Cut; 14] = [
    graphs::drop_graphs,
    nodes::strip_locations,
    nodes::return_early,
    |module, chunk| control::unwrap(module, chunk, 1),
    |module, chunk| control::unwrap(module, chunk, 0),
    |module, chunk| nodes::erase(module, chunk, StandIn::Earlier),
    |module, chunk| nodes::erase(module, chunk, StandIn::One),
    |module, chunk| nodes::erase(module, chunk, StandIn::Zero),
    control::drop_results,
    graphs::inline,
    graphs::drop_results,
    graphs::drop_params,
    nodes::erase_unused,
    graphs::drop_op_lines,
];

/// The smallest module found that `is_interesting` accepts, or `None` if it refuses `module`
/// itself.
///
/// Every candidate verifies, and none is shown twice. A candidate may loop for ever where `module`
/// does not, so a test that runs it needs [fuel](inlayer_exec::RunLimits).
pub fn reduce(module: &Module, mut is_interesting: impl FnMut(&Module) -> bool) -> Option<Module> {
    let Ok(smallest) = try_reduce(module, |module| Ok::<_, Infallible>(is_interesting(module)));
    smallest
}

/// As [`reduce`], but stops at the test's first error.
///
/// The last candidate that the test accepted is always the smallest so far.
pub fn try_reduce<E>(
    module: &Module,
    mut is_interesting: impl FnMut(&Module) -> Result<bool, E>,
) -> Result<Option<Module>, E> {
    if !is_interesting(module)? {
        return Ok(None);
    }
    let size = Size::of(module, &module.to_string());
    let mut reducer = Reducer { best: module.clone(), size, seen: HashSet::new(), is_interesting };
    let (mut parts, mut before) = (1, size);
    loop {
        let mut widest = 0;
        for cut in CUTS {
            widest = widest.max(reducer.cut_in_parts(cut, parts)?);
        }
        if widest > 1 {
            parts *= 2;
        } else if reducer.size < before {
            (parts, before) = (1, reducer.size);
        } else {
            return Ok(Some(reducer.best));
        }
    }
}

/// What every step makes smaller, so that reducing ends. Earlier fields weigh more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Size {
    graphs: usize,
    operations: usize,
    /// The nodes, and the values that blocks take and yield.
    items: usize,
    bytes: usize,
}

impl Size {
    fn of(module: &Module, text: &str) -> Self {
        let (mut operations, mut items) = (0, module.node_count());
        for step in module.graphs.iter().flat_map(|graph| graph.body().walk()) {
            match step {
                Step::Node(node) => operations += usize::from(node.op() != Op::CONSTANT),
                Step::Enter(block) => items += block.params().len() + block.yields().len(),
                Step::Leave(_) | Step::Close(_) => {}
            }
        }
        Self { graphs: module.graphs.len(), operations, items, bytes: text.len() }
    }
}

struct Reducer<Test> {
    best: Module,
    size: Size,
    /// The hashes of the texts that have been tested.
    seen: HashSet<u64>,
    is_interesting: Test,
}

impl<E, Test: FnMut(&Module) -> Result<bool, E>> Reducer<Test> {
    /// Divides the places of `cut` into `parts`, tries each, and tells how many places one had.
    fn cut_in_parts(&mut self, cut: Cut, parts: usize) -> Result<usize, E> {
        let mut places = Chunk::count(cut, &self.best);
        let (mut start, width) = (0, places.div_ceil(parts));
        while start < places {
            let mut candidate = self.best.clone();
            let is_made = cut(&mut candidate, &mut Chunk::new(start..start + width)).is_ok();
            if is_made && self.adopt(candidate)? {
                // The places that followed have moved up. New ones wait for a later round, lest a
                // chain that gives way link by link hold up the cuts that would take it whole.
                places = places.saturating_sub(width);
            } else {
                start += width;
            }
        }
        Ok(width)
    }

    /// Makes `candidate` the best if it is valid, smaller and interesting.
    fn adopt(&mut self, mut candidate: Module) -> Result<bool, E> {
        candidate.drop_unreachable();
        if candidate.graphs.is_empty() || candidate.verify().is_err() {
            return Ok(false);
        }
        let (text, mut hasher) = (candidate.to_string(), DefaultHasher::new());
        text.hash(&mut hasher);
        let size = Size::of(&candidate, &text);
        let is_better = size < self.size
            && self.seen.insert(hasher.finish())
            && (self.is_interesting)(&candidate)?;
        if is_better {
            // Each candidate is a copy of the best, with all that has been erased from it.
            candidate.graphs.iter_mut().for_each(|graph| _ = graph.compact());
            (self.best, self.size) = (candidate, size);
        }
        Ok(is_better)
    }
}
