//! Makes any sequence of calls on a builder, valid or not. None may panic, and every function that
//! finishes must verify. Handles of ended blocks and of earlier functions stay in play.

use std::sync::{Arc, LazyLock};

use inlayer::ir::{Attr, Function, Limits, Op, Variable};
use inlayer::prelude::*;

/// A kind of call, and three numbers that choose its arguments.
pub(crate) type Call = [u8; 4];

/// The kind of call that finishes one function and starts the next.
const NEXT_FUNCTION: u8 = 255;

static REGISTRY: LazyLock<Arc<Registry>> = LazyLock::new(Arc::default);

/// What calls choose from.
struct Pools {
    types: Vec<Type>,
    functions: Vec<Function>,
    values: Vec<Value>,
    variables: Vec<Variable>,
}

/// Gives how many functions finished.
pub(crate) fn check(calls: &[Call]) -> usize {
    let mut module = Module::new(REGISTRY.clone());
    module.context.set_limits(Limits { nesting: 24, ..Limits::default() });
    let types = types(&module);
    let signatures: [(&[Type], &[Type]); 3] =
        [(&types, &[]), (&types[..2], &types[..1]), (&types[..4], &types[5..7])];
    let declare =
        |(index, (params, results))| module.declare(&format!("f{index}"), params, results);
    let functions = signatures.into_iter().enumerate().map(declare).collect();
    let mut pools = Pools { types, functions, values: Vec::new(), variables: Vec::new() };

    for (index, calls) in calls.split(|call| call[0] == NEXT_FUNCTION).enumerate() {
        let function = pools.functions[index % pools.functions.len()];
        let Ok(mut builder) = module.define(function) else { continue };
        pools.values.extend(builder.params());
        for &call in calls {
            if let Err(error) = pools.make(&mut builder, call) {
                assert!(!error.to_string().is_empty());
            }
        }
        // Few sequences would end well by chance.
        if calls.len() % 8 != 1 {
            while builder.end().is_ok() {}
            _ = builder.str("the end").and_then(|message| builder.raise(message));
        }
        _ = builder.finish();
    }
    module.verify_in_full().unwrap_or_else(|error| panic!("{error}\n{module}"));
    module.graphs.len()
}

fn types(module: &Module) -> Vec<Type> {
    let types = module.context.types();
    vec![
        Type::INT,
        Type::BOOL,
        Type::FLOAT,
        Type::STR,
        Type::ANY,
        types.optional(Type::INT),
        types.list(Type::INT),
        types.slice_mut(Type::FLOAT),
        types.record(&[("a", Type::INT), ("b", Type::ANY)]).unwrap(),
        types.function(&[Type::INT], &[Type::INT]),
        Type::FUNCTION,
    ]
}

/// Mostly one of the last few, which are the likeliest to be valid.
fn pick<T: Copy>(pool: &[T], choice: u8) -> Option<T> {
    let reach = if choice < 192 { pool.len().min(6) } else { pool.len() };
    pool.iter().rev().nth(usize::from(choice) % reach.max(1)).copied()
}

impl Pools {
    fn make(&mut self, b: &mut Builder<'_>, [kind, first, second, third]: Call) -> Built<()> {
        let index = usize::from(first);
        let (ty, function) = (self.types[index % self.types.len()], self.functions[index % 3]);
        let value = |choice| pick(&self.values, choice).expect("every function has parameters");
        let (x, y) = (value(second), value(third));
        let operands = &[x, y, value(second ^ third)][..usize::from(kind >> 6)];
        let variable = pick(&self.variables, first).ok_or_else(|| b.error("no variable yet"));
        let made = match kind % 32 {
            0 => b.int(first.into())?,
            1 => b.bool(first % 2 == 0)?,
            2 => {
                let attrs = [Attr::None, 1.into(), 0.1.into(), "s".into(), Attr::List([].into())];
                b.constant(attrs[usize::from(second) % attrs.len()].clone(), ty)?
            }
            3 => b.op(Operator::ALL[index % Operator::ALL.len()], operands)?,
            4 => b.select(value(first), x, y)?,
            5 => b.cast(x, ty)?,
            6 => b.list(ty, operands)?,
            7 => b.tuple(operands)?,
            8 => b.record(ty, operands)?,
            9 if first < 128 => b.element(x, index % 3)?,
            9 => b.field(x, ["a", "b", "c"][index % 3])?,
            10 => b.closure(function, operands)?,
            11..=13 => b.get(variable?)?,
            14..=16 => return b.set(variable?, x),
            17 => return b.variable("v", x).map(|new| self.variables.push(new)),
            18 => return b.declare("w", ty).map(|new| self.variables.push(new)),
            19 => {
                return b.bool(true).and_then(|flag| b.begin_if(if first < 64 { x } else { flag }));
            }
            20 if first < 128 => return b.begin_else(),
            20 => return b.begin_else_with(x),
            21 if first < 128 => return b.begin_loop(),
            21 => b.begin_for(x)?,
            23 if first >= 128 => b.end_with((first < 224).then_some(x))?,
            22 | 23 => return b.end(),
            24 if first < 128 => return b.break_(),
            24 => return b.continue_(),
            25 if first < 128 => return b.break_unless(x),
            25 => return b.raise(x),
            26 => return b.return_(operands),
            kind => {
                let names: Vec<&str> = REGISTRY.ops().map(OpDef::name).collect();
                let core = [Op::CONSTANT, Op::FUNCTION, Op::CALL, Op::IF, Op::UNINITIALIZED];
                // The last ops are those with the most involved types.
                let name = names[names.len() - 1 - index % 64];
                self.values.extend(match kind {
                    27 => b.call(function, operands)?,
                    28 => b.call_value(value(first), operands)?,
                    29 => b.apply(name, operands)?,
                    30 => b.apply_with(
                        name,
                        operands,
                        &[],
                        pick(&self.types, !third).as_slice().into(),
                    )?,
                    _ => b.apply_with(core[index % core.len()], operands, &[], Some(&[ty]))?,
                });
                return Ok(());
            }
        };
        self.values.push(made);
        Ok(())
    }
}
