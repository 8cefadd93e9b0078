//! The effects that PyTorch's schemas do not show, for the ops that `op` lines declare.
//!
//! The exporter asks PyTorch about each op, and states the answer on the op's line. A line that
//! states nothing is judged by whose op it is:
//!
//! 1. `aten` and `prim` are PyTorch's core, whose exceptions the tables here list by name.
//!    `check_effects.py` compares the outcome with PyTorch's own passes.
//! 2. Any other op of PyTorch's, or a custom one, may be registered as `CONSERVATIVE`, which its
//!    schema does not show. It is taken to do anything.
//! 3. An op with no sign of PyTorch is another dialect's, and its schema is believed.

use inlayer_ir::ops::Schema;
use inlayer_ir::{Effects, Operands, Traits, Type, Types};

const CORE_NAMESPACES: [&str; 2] = ["aten", "prim"];

/// Their ops talk to files, devices or other processes, even those that PyTorch would drop.
const EXTERNAL_NAMESPACES: [&str; 11] = [
    "_c10d_functional",
    "_c10d_functional_autograd",
    "_dtensor",
    "c10d",
    "c10d_functional",
    "cuda",
    "debugprims",
    "image",
    "profiler",
    "streams",
    "symm_mem",
];

/// The other namespaces that PyTorch and torchvision have ops without tensors in.
const OTHER_NAMESPACES: [&str; 9] = [
    "_quantized",
    "_test",
    "inductor_prims",
    "mkldnn",
    "prims",
    "quantized",
    "sparse",
    "static_runtime",
    "torchvision",
];

/// Ops with results that run other code, or keep state of their own.
const UNBOUNDED: [&str; 14] = [
    "aten::confirmed_by_owner",
    "aten::from_file",
    "aten::get_gradients",
    "aten::grad",
    "aten::local_value",
    "aten::to_here",
    "aten::wait",
    "prim::BailOut",
    "prim::PythonOp",
    "prim::awaitable_nowait",
    "prim::awaitable_wait",
    "prim::rpc_async",
    "prim::rpc_remote",
    "prim::rpc_sync",
];

/// Ops that only read a setting, but that PyTorch never merges or drops.
const SETTINGS: [&str; 5] = [
    "aten::_get_cpu_capability",
    "aten::get_autocast_dtype",
    "aten::is_autocast_cpu_enabled",
    "aten::is_autocast_enabled",
    "aten::is_grad_enabled",
];

/// The ops without a `Generator` that PyTorch 2.13 tags `nondeterministic_seeded`.
const RANDOM: &[&str] = &[
    "aten::_cudnn_attention_backward",
    "aten::_cudnn_attention_forward",
    "aten::_cudnn_init_dropout_state",
    "aten::_cudnn_rnn",
    "aten::_efficient_attention_forward",
    "aten::_fill_mem_eff_dropout_mask_",
    "aten::_flash_attention_forward",
    "aten::_flash_attention_forward_no_dropout_inplace",
    "aten::_fused_sdp_choice",
    "aten::_lstm_mps",
    "aten::_nested_tensor_softmax_with_shape",
    "aten::_scaled_dot_product_attention_math",
    "aten::_scaled_dot_product_attention_math_for_mps",
    "aten::_scaled_dot_product_cudnn_attention",
    "aten::_scaled_dot_product_cudnn_attention_backward",
    "aten::_scaled_dot_product_efficient_attention",
    "aten::_scaled_dot_product_efficient_attention_backward",
    "aten::_scaled_dot_product_flash_attention",
    "aten::_scaled_dot_product_flash_attention_for_cpu",
    "aten::_scaled_dot_product_fused_attention_overrideable",
    "aten::_triton_scaled_dot_attention",
    "aten::alpha_dropout",
    "aten::alpha_dropout_",
    "aten::dropout",
    "aten::dropout_",
    "aten::feature_alpha_dropout",
    "aten::feature_alpha_dropout_",
    "aten::feature_dropout",
    "aten::feature_dropout_",
    "aten::gru",
    "aten::lstm",
    "aten::miopen_rnn",
    "aten::native_dropout",
    "aten::rand",
    "aten::rand_like",
    "aten::randint",
    "aten::randint_like",
    "aten::randn",
    "aten::randn_like",
    "aten::randperm",
    "aten::rnn_relu",
    "aten::rnn_tanh",
    "aten::scaled_dot_product_attention",
];

/// Ops whose results are uninitialised memory.
const UNINITIALIZED: [&str; 9] = [
    "aten::_empty_affine_quantized",
    "aten::_empty_per_channel_affine_quantized",
    "aten::empty",
    "aten::empty_like",
    "aten::empty_permuted",
    "aten::empty_quantized",
    "aten::empty_strided",
    "aten::new_empty",
    "aten::new_empty_strided",
];

/// Ops that look at where a tensor lies, and not at what it holds.
const TELL_APART: [&str; 5] =
    ["aten::_version", "aten::hash", "aten::is_set_to", "mkldnn::data_ptr", "prim::id"];

pub(crate) fn add_hidden(types: &Types, schema: &Schema, effects: Effects) -> Effects {
    let name = schema.name();
    let namespace = name.split_once("::").map_or("", |(namespace, _)| namespace);
    if SETTINGS.contains(&name) {
        return Effects::PURE.with(Traits::GUARDED | Traits::READS_STATE | Traits::RANDOM);
    }
    if EXTERNAL_NAMESPACES.contains(&namespace) || UNBOUNDED.contains(&name) {
        return Effects::ANYTHING;
    }
    if !CORE_NAMESPACES.contains(&namespace) {
        if !OTHER_NAMESPACES.contains(&namespace) && !looks_like_pytorchs(types, schema) {
            return effects;
        }
        // PyTorch lets only an op that it analyses by its schema have alias annotations.
        let is_annotated = !(effects.writes | effects.stores).is_empty()
            || (!effects.aliases.is_empty() && !schema.params().is_empty());
        if schema.stated_effects().is_none() && !is_annotated {
            return Effects::ANYTHING;
        }
    }
    // An op that gives nothing and changes no operand is there for something else, and the schemas
    // of `prim` without parameters, such as `(...) -> ...`, say nothing at all.
    let is_only_effect = schema.results().is_empty() && effects.writes.is_empty();
    let is_opaque = namespace == "prim" && schema.params().is_empty();
    if (is_only_effect || is_opaque) && name != "prim::tolist" {
        return Effects::ANYTHING;
    }
    add_tensor_effects(types, schema, effects)
}

fn add_tensor_effects(types: &Types, schema: &Schema, effects: Effects) -> Effects {
    // Any op may depend on the modes for gradients and for autocasting. Many give back their input,
    // or a view of it, without an annotation: `dropout`, `type_as`, `einsum`, `broadcast_tensors`.
    let mut effects = effects.with(Traits::READS_STATE).aliasing(Operands::ALL);
    for (index, param) in schema.params().iter().enumerate() {
        if param.name.starts_with("running_") {
            effects = effects.writing(Operands::at(index));
        } else if types.members(param.ty).any(|member| types.name(member) == Some("Generator")) {
            effects = effects.with(Traits::RANDOM);
        }
    }
    if !effects.writes.is_empty() {
        effects = effects.storing(Operands::ALL);
    }
    if TELL_APART.contains(&schema.name()) {
        effects = effects.with(Traits::TESTS_IDENTITY);
    }
    if RANDOM.contains(&schema.name()) || UNINITIALIZED.contains(&schema.name()) {
        effects = effects.with(Traits::RANDOM);
    }
    effects
}

/// Whether it has a type of PyTorch's, or was inferred from a C++ function, whose parameters and
/// results PyTorch names `_0`, `_1` and so on.
fn looks_like_pytorchs(types: &Types, schema: &Schema) -> bool {
    let params = schema.params().iter().map(|param| param.ty);
    let is_inferred = schema.text().split([' ', ',', ')']).any(|word| word == "_0");
    is_inferred || params.chain(schema.results().iter().copied()).any(|ty| is_pytorchs(types, ty))
}

fn is_pytorchs(types: &Types, ty: Type) -> bool {
    const NAMES: [&str; 8] =
        ["Tensor", "Device", "Generator", "Stream", "Storage", "Future", "RRef", "__torch__"];
    let text = types.display(ty).to_string();
    text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| NAMES.contains(&word))
}
