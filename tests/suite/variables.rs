//! The builder's SSA against an oracle: random programs of variables and control flow, run
//! directly.

use std::ops::ControlFlow;

use fastrand::Rng;
use inlayer::ir::Variable;
use inlayer::prelude::*;

const COUNT: usize = 4;

/// Numbers stand for variables.
#[derive(Debug)]
enum Statement {
    /// `first = 3 * second + third`.
    Compute(usize, usize, usize),
    Copy(usize, usize),
    /// On whether the first is less than the second.
    If(usize, usize, Vec<Self>, Vec<Self>),
    /// Three times, with the variable set to the iteration.
    For(usize, Vec<Self>),
    /// Twice, by a counter of its own.
    While(Vec<Self>),
    Leave(Exit),
}

#[derive(Clone, Copy, Debug)]
enum Exit {
    Break,
    Continue,
    Return(usize),
}

fn block(rng: &mut Rng, depth: usize, in_loop: bool) -> Vec<Statement> {
    let statement = |_| {
        let [a, b, c] = [(); 3].map(|()| rng.usize(..COUNT));
        let (kind, mut inner) = (rng.u8(..16), |in_loop| block(rng, depth - 1, in_loop));
        match kind {
            0..=3 if depth > 0 => Statement::If(a, b, inner(in_loop), inner(in_loop)),
            4 | 5 if depth > 0 => Statement::For(a, inner(true)),
            6 if depth > 0 => Statement::While(inner(true)),
            7 if in_loop => Statement::Leave(Exit::Break),
            8 if in_loop => Statement::Leave(Exit::Continue),
            9 if a == b => Statement::Leave(Exit::Return(c)),
            10 | 11 => Statement::Copy(a, b),
            _ => Statement::Compute(a, b, c),
        }
    };
    let length = depth.min(1) + depth % 2 * 2 + 1;
    (0..length).map(statement).collect()
}

fn run(block: &[Statement], state: &mut [i64; COUNT]) -> ControlFlow<Exit> {
    let repeat = |times, counter: Option<usize>, body, state: &mut [i64; COUNT]| {
        for iteration in 0..times {
            counter.into_iter().for_each(|counter| state[counter] = iteration);
            match run(body, state) {
                ControlFlow::Break(Exit::Break) => break,
                ControlFlow::Break(Exit::Continue) => {}
                flow => flow?,
            }
        }
        ControlFlow::Continue(())
    };
    for statement in block {
        match *statement {
            Statement::Compute(a, b, c) => {
                state[a] = state[b].wrapping_mul(3).wrapping_add(state[c])
            }
            Statement::Copy(a, b) => state[a] = state[b],
            Statement::If(a, b, ref then, _) if state[a] < state[b] => run(then, state)?,
            Statement::If(.., ref otherwise) => run(otherwise, state)?,
            Statement::For(a, ref body) => repeat(3, Some(a), body, state)?,
            Statement::While(ref body) => repeat(2, None, body, state)?,
            Statement::Leave(exit) => return ControlFlow::Break(exit),
        }
    }
    ControlFlow::Continue(())
}

fn build(b: &mut Builder<'_>, block: &[Statement], all: &[Variable]) -> Built<()> {
    block.iter().try_for_each(|statement| match *statement {
        Statement::Compute(target, x, y) => {
            let (x, y, three) = (b.get(all[x])?, b.get(all[y])?, b.int(3)?);
            let value = b.mul(x, three).and_then(|product| b.add(product, y))?;
            b.set(all[target], value)
        }
        Statement::Copy(target, x) => b.get(all[x]).and_then(|value| b.set(all[target], value)),
        Statement::If(x, y, ref then, ref otherwise) => {
            let (x, y) = (b.get(all[x])?, b.get(all[y])?);
            let is_less = b.lt(x, y)?;
            b.if_else(is_less, |b| build(b, then, all), |b| build(b, otherwise, all))
        }
        Statement::For(counter, ref body) => {
            let three = b.int(3)?;
            b.for_range(three, |b, index| b.set(all[counter], index).and(build(b, body, all)))
        }
        Statement::While(ref body) => {
            let (one, two) = (b.int(1)?, b.int(2)?);
            let left = b.variable("left", two)?;
            let count_down = |b: &mut Builder<'_>| {
                let before = b.get(left)?;
                b.sub(before, one).and_then(|after| b.set(left, after))?;
                b.ge(before, one)
            };
            b.while_loop(count_down, |b| build(b, body, all))
        }
        Statement::Leave(Exit::Break) => b.break_(),
        Statement::Leave(Exit::Continue) => b.continue_(),
        Statement::Leave(Exit::Return(x)) => b.get(all[x]).and_then(|value| b.return_(&[value])),
    })
}

#[test]
fn built_programs_compute_what_their_source_does() -> Result<(), Box<dyn std::error::Error>> {
    let registry = std::sync::Arc::new(Registry::new());
    for seed in 0..600 {
        let rng = &mut Rng::with_seed(seed);
        let mut source = block(rng, 1 + seed as usize % 5, false);
        source.extend((1..COUNT).map(|other| Statement::Compute(0, 0, other)));
        source.push(Statement::Leave(Exit::Return(0)));

        let mut module = Module::new(registry.clone());
        let mut b = module.function("main", &[Type::INT; COUNT], &[Type::INT])?;
        let all: Vec<_> = b.params().into_iter().flat_map(|param| b.variable("v", param)).collect();
        build(&mut b, &source, &all)?;
        b.finish()?;

        for &engine in Engine::ALL {
            let main =
                Program::new(&module, engine)?.function::<(i64, i64, i64, i64), i64>("main")?;
            for _ in 0..4 {
                let mut state = [(); COUNT].map(|()| rng.i64(-9..9));
                let actual = main.call(state.into())?;
                let ControlFlow::Break(Exit::Return(result)) = run(&source, &mut state) else {
                    panic!("seed {seed} does not return");
                };
                assert_eq!(actual, state[result], "seed {seed}: {source:?}\n{module}");
            }
        }
    }
    Ok(())
}
