//! Every op with a schema, on awkward values: what it declares is true, and folding it changes
//! nothing.

use inlayer::ir::eval::Evaluation;
use inlayer::ir::{OpDef, Traits, TypeKind};
use inlayer::prelude::*;
use inlayer::testing::{Case, Differential};

use crate::parse_main;

/// A type, and the attribute of a constant of it.
const SAMPLES: [(&str, &str); 27] = [
    ("int", "0"),
    ("int", "-1"),
    ("int", "3"),
    ("int", "-9223372036854775808"),
    ("i32", "-2"),
    ("u8", "200"),
    ("u64", "18446744073709551615"),
    ("i128", "-18446744073709551616"),
    ("u8[]", "[200, 3]"),
    ("u64[]", "[18446744073709551615, 1]"),
    ("i128[]", "[1, -18446744073709551616]"),
    ("float", "0."),
    ("float", "-2.5"),
    ("float", "1e300"),
    ("f32", "1.5"),
    ("bool", "0"),
    ("bool", "1"),
    ("str", "\"\""),
    ("str", "\"a {} é\""),
    ("NoneType", ""),
    ("int[]", "annotate(List[int], [])"),
    ("int[]", "[3, -1, 3]"),
    ("float[]", "[0.5, -0.]"),
    ("bool[]", "[True, False]"),
    ("str[]", "[\"b\", \"a\"]"),
    ("Any[]", "[1, \"a\"]"),
    ("(int, str)", "(1, \"a\")"),
];

const TRIES_FOR_EACH_OP: usize = 8;

/// A module whose `main` applies `def` to the samples, and gives its results and the samples.
fn apply(def: &OpDef, samples: &[(&str, &str)]) -> Option<Module> {
    let constants = samples.iter().enumerate().map(|(index, (ty, value))| {
        let attr = if value.is_empty() { String::new() } else { format!("[value={value}]") };
        format!("%{index} : {ty} = prim::Constant{attr}()\n")
    });
    let names: Vec<String> = (0..samples.len()).map(|index| format!("%{index}")).collect();
    let (constants, names) = (constants.collect::<String>(), names.join(", "));
    let mut module = parse_main(&format!("graph @main():\n{constants}return ({names})"));
    let spelt: Vec<Type> =
        samples.iter().map(|sample| module.context.types().parse(sample.0).unwrap()).collect();
    let main = module.declare("main", &[], &spelt);
    let mut b = module.function("applied", &[], &[Type::ANY]).unwrap();
    let operands = b.call(main, &[]).unwrap();
    let results = b.apply(def.name(), &operands).ok()?;
    let all = b.tuple(&[&results[..], &operands].concat()).unwrap();
    b.return_(&[all]).unwrap();
    b.finish().unwrap();
    module.set_entries(&["applied"]).unwrap();
    Some(module)
}

#[test]
fn effects_are_declared_and_folding_agrees() {
    let (registry, mut random) = (inlayer::torch::registry(), fastrand::Rng::with_seed(1));
    let scratch = Module::new(inlayer::torch::registry());
    let (types, mut runs) = (scratch.context.types(), 0);
    for def in registry.ops() {
        let Some(schema) = def.schema().filter(|_| def.evaluation().is_some()) else { continue };
        // The tests of arithmetic cover the plain instructions.
        if matches!(def.evaluation(), Some(Evaluation::Formula(formula)) if formula.as_prim().is_some())
        {
            continue;
        }
        let mut pick = |ty: Type| {
            let fits = |sample: &&(&str, &str)| {
                let sample = types.parse(sample.0).unwrap();
                let is_generic = |ty: Type| ty.kind() == TypeKind::Variable;
                types.is_subtype(sample, ty)
                    || is_generic(ty)
                    || (types.args(ty).iter().copied().any(is_generic)
                        && [sample.kind(), TypeKind::Optional].contains(&ty.kind()))
            };
            random.choice(SAMPLES.iter().filter(fits).collect::<Vec<_>>()).copied()
        };
        let tries = std::iter::repeat_with(|| {
            apply(
                def,
                &schema.params().iter().map(|param| pick(param.ty)).collect::<Option<Vec<_>>>()?,
            )
        });
        for module in tries.take(4 * TRIES_FOR_EACH_OP).flatten().take(TRIES_FOR_EACH_OP) {
            let may_raise = module.graph("applied").unwrap().body().all_nodes().any(|node| {
                let chosen = module.context.op(node.op());
                chosen.name() == def.name()
                    && chosen.effects().has(Traits::RAISES | Traits::GUARDED)
            });
            let program = Program::new(&module, Engine::Interpreter).unwrap();
            let mut worker = Worker::new(Differential::new().limits);
            let outcome = program.dynamic_function("applied").unwrap().call_with(
                &mut worker,
                &mut (),
                &[] as &[Data],
            );
            if let Err(error) = outcome {
                assert!(may_raise || error.fault.is_limit(), "{error}\n{module}");
            }
            let case = Case { module, entry: "applied".into(), inputs: vec![vec![]] };
            runs +=
                Differential::new().engines(&[Engine::Interpreter]).check(&case, optimize).unwrap();
        }
    }
    assert!(runs > 1500, "{runs}");
}
