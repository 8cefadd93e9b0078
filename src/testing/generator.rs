//! Random well-typed programs.

use std::sync::Arc;

use inlayer_ir::eval::{Data, Scalar};
use inlayer_ir::ops::DefineError;
use inlayer_ir::{
    Attr, Built, Context, Function, Graph, InlineHint, LoopLayout, LoopRef, Module, NodeRef, Op,
    Registry, Type, ValueRef,
};

use super::body::Body;
use super::choices::Choices;
use super::palette::Palette;
use super::{Case, journal};

/// Makes programs with loops, exits, calls, recursion, closures, every scalar, wide signatures,
/// slices, aliased and mutated lists, ops that raise, and effects on the host. The same seed or
/// bytes always give the same program.
#[derive(Clone, Debug)]
pub struct Generator {
    registry: Arc<Registry>,
    ops: Vec<String>,
}

impl Generator {
    /// A generator of programs for `registry`, to which it adds a few ops named `test::`.
    pub fn new(mut registry: Registry) -> Result<Self, DefineError> {
        journal::register(&mut registry)?;
        Ok(Self { registry: Arc::new(registry), ops: Vec::new() })
    }

    /// Makes programs use the op with this name often. Its schemas may have scalars, strings,
    /// `Any`, lists, tuples and optionals of those, and no type variables.
    pub fn with_op(mut self, name: &str) -> Self {
        self.ops.push(name.into());
        self
    }

    /// The registry of its programs.
    pub fn registry(&self) -> &Arc<Registry> {
        &self.registry
    }

    /// The program of this seed.
    pub fn case_for_seed(&self, seed: u64) -> Built<Case> {
        let mut bytes = vec![0; 4096];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        self.case_for_bytes(&bytes)
    }

    /// The program whose every decision these bytes make, for a fuzzer.
    pub fn case_for_bytes(&self, bytes: &[u8]) -> Built<Case> {
        let (mut module, choices) =
            (Module::new(self.registry.clone()), &mut Choices(bytes.iter()));
        let mut input = || {
            vec![
                Data::Int(choices.below(4) as i64),
                choices.int().into(),
                choices.float().into(),
                (0..1 + choices.below(4)).map(|_| choices.int()).collect::<Vec<_>>().into(),
            ]
        };
        let inputs = vec![input(), input(), input()];
        let palette = Palette::new(module.context.types(), &self.ops, choices);
        let functions = declare_functions(&mut module, &palette, choices);
        for index in 0..functions.len() {
            let mut builder = module.define(functions[index])?;
            if index + 1 < functions.len() {
                builder.set_hint(choices.pick(&[
                    InlineHint::Auto,
                    InlineHint::Auto,
                    InlineHint::Always,
                    InlineHint::Never,
                ]));
                builder.set_internal();
            }
            Body::build(&mut builder, &palette, &functions, index, choices)?;
            builder.finish()?;
        }
        for function in functions {
            module
                .graphs
                .get_mut(function.name())
                .map_or(Ok(()), |graph| add_loop_conditions(graph, &module.context, choices))?;
        }
        Ok(Case { module, entry: "main".into(), inputs })
    }
}

/// The first parameter of each bounds recursion. The first function is the one that closures bind.
fn declare_functions(
    module: &mut Module,
    palette: &Palette,
    choices: &mut Choices<'_>,
) -> Vec<Function> {
    let mut functions =
        vec![module.declare("bound", &[Type::INT, palette.ints, Type::INT], &[Type::INT])];
    let scalars = [&Scalar::ALL.map(Scalar::ty)[..], &[Type::FLOAT, Type::F32].repeat(3)].concat();
    for index in 0..choices.below(4) {
        // A wide signature does not fit the registers of any calling convention.
        let (counts, types) = if choices.one_in(4) {
            ([9 + choices.below(21), 2 + choices.below(10)], &scalars[..])
        } else {
            ([choices.below(4), choices.below(3)], &palette.types[..])
        };
        let [params, results] =
            counts.map(|count| (0..count).map(|_| choices.pick(types)).collect::<Vec<_>>());
        functions.push(module.declare(
            &format!("f{index}"),
            &[&[Type::INT], &params[..]].concat(),
            &results,
        ));
    }
    let results = [Type::INT, palette.ints, choices.pick(&palette.data)];
    functions.push(module.declare(
        "main",
        &[Type::INT, Type::INT, Type::FLOAT, palette.ints],
        &results,
    ));
    functions
}

/// The builder ends loops only by exits. TorchScript ends them by the condition that they carry.
fn add_loop_conditions(
    graph: &mut Graph,
    context: &Context,
    choices: &mut Choices<'_>,
) -> Built<()> {
    let is_counted = |limit: ValueRef<'_>| context.constant(limit) != Some(&Attr::Int(i64::MAX));
    let loops = graph
        .body()
        .all_nodes()
        .filter_map(NodeRef::as_loop)
        .filter(|looping| is_counted(looping.limit()));
    let bodies = loops.map(LoopRef::body).filter(|body| body.exit().is_none() && choices.one_in(3));
    let conditions = bodies.filter_map(|body| {
        let computed =
            body.nodes().filter(|node| !node.has_blocks() && node.op() != Op::UNINITIALIZED);
        Some((
            body.id(),
            computed
                .flat_map(|node| node.results())
                .filter(|value| value.ty() == Type::BOOL)
                .last()?
                .id(),
        ))
    });
    Ok(conditions.collect::<Vec<_>>().into_iter().try_for_each(|(body, condition)| {
        graph.set_operand(body, LoopLayout::GOES_ON, condition)
    })?)
}
