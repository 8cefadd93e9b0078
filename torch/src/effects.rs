//! The effects that PyTorch's schemas do not show, for the ops that `op` lines declare.

use inlayer_ir::ops::Schema;
use inlayer_ir::{Effects, Operands, Traits, Types};

/// Parts of the names of the ops that PyTorch 2.13 tags `nondeterministic_seeded`, and of those
/// whose results are uninitialised memory.
const RANDOM: [&str; 22] = [
    "attention",
    "bernoulli",
    "binomial",
    "cauchy",
    "dirichlet",
    "dropout",
    "empty",
    "exponential",
    "geometric",
    "gru",
    "lstm",
    "multinomial",
    "normal",
    "poisson",
    "rand",
    "rnn",
    "rrelu",
    "sdp",
    "softmax_with_shape",
    "standard_gamma",
    "transformer",
    "uniform",
];

/// Parts of the names of ops that run other code, or keep state of their own.
const UNBOUNDED: [&str; 8] =
    ["backward", "aten::grad", "await", "aten::wait", "rpc", "RRef", "profiler::", "c10d"];

/// Parts of the names of ops that look at where a tensor lies, and not at what it holds.
const TELL_APART: [&str; 6] =
    ["is_set_to", "data_ptr", "_is_alias", "prim::id", "aten::hash", "_version"];

pub(crate) fn add_hidden(types: &Types, schema: &Schema, effects: Effects) -> Effects {
    let (name, params) = (schema.name(), schema.params());
    let mentions = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    if !name.starts_with("aten::")
        && !name.starts_with("prim::")
        && !mentions(&UNBOUNDED)
        && !takes_tensors(types, schema)
    {
        return effects;
    }
    // An op that gives nothing and changes no operand is there for something else.
    let is_only_effect =
        schema.results().is_empty() && effects.writes.is_empty() && name != "prim::tolist";
    if is_only_effect
        || mentions(&UNBOUNDED)
        || (name.starts_with("prim::") && params.is_empty() && name != "prim::tolist")
    {
        return Effects::ANYTHING;
    }
    // Any op may depend on the modes for gradients and for autocasting. Many give back their input,
    // or a view of it, without an annotation: `dropout`, `type_as`, `einsum`, `broadcast_tensors`.
    let mut effects = effects.with(Traits::READS_STATE).aliasing(Operands::ALL);
    for (index, param) in params.iter().enumerate() {
        if param.name.starts_with("running_") {
            effects = effects.writing(Operands::at(index));
        } else if types.members(param.ty).any(|member| types.name(member) == Some("Generator")) {
            effects = effects.with(Traits::RANDOM);
        }
    }
    if !effects.writes.is_empty() {
        effects = effects.storing(Operands::ALL);
    }
    if mentions(&TELL_APART) {
        effects = effects.with(Traits::TESTS_IDENTITY);
    }
    if mentions(&RANDOM) { effects.with(Traits::RANDOM) } else { effects }
}

fn takes_tensors(types: &Types, schema: &Schema) -> bool {
    schema.params().iter().any(|param| types.display(param.ty).to_string().contains("Tensor"))
}
