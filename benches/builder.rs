//! Building a million ops through the builder, beside cranelift-frontend. Both end with SSA.

#![allow(missing_docs, reason = "criterion's macros make public items")]

mod support;

use std::sync::Arc;
use std::time::Duration;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self as clif, AbiParam, InstBuilder};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use criterion::{BatchSize, Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use inlayer::prelude::*;

const OPS: usize = 1_000_000;
const VARIABLES: usize = 16;

/// What both builders can do, so that each workload is written once.
trait Emit {
    type Value: Copy;
    type Variable: Copy;

    fn int(&mut self, number: i64) -> Self::Value;
    fn add(&mut self, a: Self::Value, b: Self::Value) -> Self::Value;
    fn mul(&mut self, a: Self::Value, b: Self::Value) -> Self::Value;
    fn less(&mut self, a: Self::Value, b: Self::Value) -> Self::Value;
    fn variable(&mut self, value: Self::Value) -> Self::Variable;
    fn get(&mut self, variable: Self::Variable) -> Self::Value;
    fn set(&mut self, variable: Self::Variable, value: Self::Value);
    /// Calls `arm` with 0 for the code that runs if `condition` holds, and with 1 for the other.
    fn branch(&mut self, condition: Self::Value, arm: impl FnMut(&mut Self, usize));
}

#[derive(Clone, Copy, Debug)]
enum Workload {
    /// Arithmetic on the last two results.
    Straight,
    /// The same, but one op in three is a constant.
    Constants,
    /// `if a < b { c = c * a + b } else { d = d * a + b }`, on variables that take turns.
    Branches,
}

impl Workload {
    fn emit<E: Emit>(self, emit: &mut E, [mut a, mut b]: [E::Value; 2]) -> E::Value {
        match self {
            Self::Straight => (0..OPS / 2).for_each(|_| {
                a = emit.add(a, b);
                b = emit.mul(a, b);
            }),
            Self::Constants => (0..OPS / 3).for_each(|step| {
                let constant = emit.int(step as i64 % 100);
                a = emit.add(b, constant);
                b = emit.mul(a, b);
            }),
            Self::Branches => {
                let variables = [(); VARIABLES].map(|()| emit.variable(a));
                let variable = |index: usize| variables[index % VARIABLES];
                for step in 0..OPS / 6 {
                    (a, b) = (emit.get(variable(step)), emit.get(variable(step + 5)));
                    let condition = emit.less(a, b);
                    emit.branch(condition, |emit, arm| {
                        let target = variable(step + 1 + 7 * arm);
                        let old = emit.get(target);
                        let product = emit.mul(old, a);
                        let new = emit.add(product, b);
                        emit.set(target, new);
                    });
                }
            }
        }
        b
    }

    fn in_inlayer(self, registry: Arc<Registry>) -> Built<Module> {
        let mut module = Module::new(registry);
        let mut builder = module.function("main", &[Type::INT; 2], &[Type::INT])?;
        let params = builder.unpack_params()?;
        let result = self.emit(&mut builder, params);
        builder.return_(&[result])?;
        builder.finish()?;
        Ok(module)
    }

    fn in_cranelift(self, scratch: &mut FunctionBuilderContext) -> clif::Function {
        let mut function = clif::Function::new();
        function.signature.params = vec![AbiParam::new(I64); 2];
        function.signature.returns = vec![AbiParam::new(I64)];
        let mut builder = FunctionBuilder::new(&mut function, scratch);
        let entry = builder.create_block();
        builder.append_block_params_for_function_params(entry);
        builder.switch_to_block(entry);
        builder.seal_block(entry);
        let params = builder.block_params(entry).try_into().unwrap();
        let result = self.emit(&mut builder, params);
        builder.ins().return_(&[result]);
        builder.finalize(support::cranelift_target().frontend_config());
        function
    }
}

impl Emit for Builder<'_> {
    type Value = Value;
    type Variable = inlayer::ir::Variable;

    fn int(&mut self, number: i64) -> Value {
        self.int(number).unwrap()
    }

    fn add(&mut self, a: Value, b: Value) -> Value {
        self.add(a, b).unwrap()
    }

    fn mul(&mut self, a: Value, b: Value) -> Value {
        self.mul(a, b).unwrap()
    }

    fn less(&mut self, a: Value, b: Value) -> Value {
        self.lt(a, b).unwrap()
    }

    fn variable(&mut self, value: Value) -> Self::Variable {
        self.variable("v", value).unwrap()
    }

    fn get(&mut self, variable: Self::Variable) -> Value {
        self.get(variable).unwrap()
    }

    fn set(&mut self, variable: Self::Variable, value: Value) {
        self.set(variable, value).unwrap();
    }

    fn branch(&mut self, condition: Value, mut arm: impl FnMut(&mut Self, usize)) {
        self.begin_if(condition).unwrap();
        arm(self, 0);
        self.begin_else().unwrap();
        arm(self, 1);
        self.end().unwrap();
    }
}

impl Emit for FunctionBuilder<'_> {
    type Value = clif::Value;
    type Variable = cranelift_frontend::Variable;

    fn int(&mut self, number: i64) -> clif::Value {
        self.ins().iconst(I64, number)
    }

    fn add(&mut self, a: clif::Value, b: clif::Value) -> clif::Value {
        self.ins().iadd(a, b)
    }

    fn mul(&mut self, a: clif::Value, b: clif::Value) -> clif::Value {
        self.ins().imul(a, b)
    }

    fn less(&mut self, a: clif::Value, b: clif::Value) -> clif::Value {
        self.ins().icmp(IntCC::SignedLessThan, a, b)
    }

    fn variable(&mut self, value: clif::Value) -> Self::Variable {
        let variable = self.declare_var(I64);
        self.def_var(variable, value);
        variable
    }

    fn get(&mut self, variable: Self::Variable) -> clif::Value {
        self.use_var(variable)
    }

    fn set(&mut self, variable: Self::Variable, value: clif::Value) {
        self.def_var(variable, value);
    }

    fn branch(&mut self, condition: clif::Value, mut arm: impl FnMut(&mut Self, usize)) {
        let [then, otherwise, join] = [(); 3].map(|()| self.create_block());
        self.ins().brif(condition, then, &[], otherwise, &[]);
        for (index, block) in [then, otherwise].into_iter().enumerate() {
            self.switch_to_block(block);
            self.seal_block(block);
            arm(self, index);
            self.ins().jump(join, &[]);
        }
        self.switch_to_block(join);
        self.seal_block(join);
    }
}

fn builder(criterion: &mut Criterion) {
    let (registry, mut scratch) = (Arc::new(Registry::new()), FunctionBuilderContext::new());
    for workload in [Workload::Straight, Workload::Constants, Workload::Branches] {
        let mut group = criterion.benchmark_group(format!("{workload:?}").to_lowercase());
        group.sample_size(10).sampling_mode(SamplingMode::Flat);
        group.warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_secs(2));
        group.throughput(Throughput::Elements(OPS as u64));
        group.bench_function("inlayer", |bencher| {
            let build = |registry| workload.in_inlayer(registry).unwrap();
            bencher.iter_batched(|| registry.clone(), build, BatchSize::PerIteration);
        });
        group.bench_function("cranelift", |bencher| {
            let build = |()| workload.in_cranelift(&mut scratch);
            bencher.iter_batched(|| (), build, BatchSize::PerIteration);
        });
    }
}

criterion_group!(benches, builder);
criterion_main!(benches);
