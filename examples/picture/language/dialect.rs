//! What the language adds to inlayer: a type, an op, a host function and a rewrite.

use inlayer::ir::eval::{Formula, Scalar};
use inlayer::ir::ops::DefineError;
use inlayer::passes::{Match, Rewrites, Simplify};
use inlayer::prelude::*;

use super::noise::Noise;

pub(super) const SATURATE: &str = "picture::saturate";
pub(super) const NOISE: &str = "picture::noise";

/// The registry, and its type of vectors and colours.
pub(super) fn registry(seed: u64) -> Result<(Registry, Type), DefineError> {
    let mut registry = Registry::new();

    // The alias is what errors and IR text show.
    let vec = registry.define_alias("vec", registry.types().tuple(&[Type::FLOAT; 3]));

    // One formula serves the folder, the interpreter and native code.
    let x = Formula::Operand(0, Scalar::Float);
    let schema = registry.schema("picture::saturate(float x) -> float")?;
    let formula = x.binary(Operator::Max, 0.0).binary(Operator::Min, 1.0);
    registry.define(OpDef::from(schema).computing(formula))?;

    let noise = Noise::new(seed);
    registry.define_function(NOISE, Effects::PURE, move |x: f64, y: f64| noise.at(x, y))?;
    Ok((registry, vec))
}

/// The default pipeline, and then the rewrite, to which inlining has shown more.
pub(crate) fn pipeline() -> Pipeline {
    let rewrites = Rewrites::new("picture").rule(SATURATE, already_saturated);
    Pipeline::optimizing().then(rewrites).then(Simplify::ALL)
}

/// `saturate(x)` is `x`, if that comes from an op whose results lie between 0 and 1.
fn already_saturated(found: &mut Match<'_>) -> Option<Value> {
    let [x] = found.operands()?;
    (found.made_by::<1>(x, SATURATE).is_some() || found.made_by::<2>(x, NOISE).is_some())
        .then_some(x)
}
