//! The large-inline workloads. `docs/performance.md` describes each shape.

use std::ops::Range;

use super::program::{Block, Expression, Kind, Program, Value};

pub const SHAPES: [&str; 9] =
    ["burst", "sites", "tiny", "fanout", "branchy", "tree", "chain", "literals", "options"];

/// The arms of the shape options.
const OPTIONS: Range<i64> = 0..16;

/// The program of this shape that flattens to about `ops` ops.
pub fn generate(shape: &str, ops: usize) -> Program {
    let mut generator = Generator::new();
    let g = &mut generator;
    match shape {
        "burst" => g.ops(ops - 20).finish().ops(10).calls(1).ops(10).finish(),
        "sites" => g.ops(50).finish().calls(ops / 50).finish(),
        "tiny" => g.ops(3).finish().calls(ops / 3).finish(),
        "fanout" => {
            g.repeat(50, |[kind, _], a, _| Expression::Binary(kind, a, 0)).finish();
            g.repeat(ops / 50, |_, a, _| Expression::Call(0, a)).finish()
        }
        "branchy" => g.branches(12).ops(2).finish().calls(ops / 50).finish(),
        "tree" => {
            let depth = (ops / 20).ilog2();
            (0..depth).fold(g.ops((ops >> depth) - 1).finish(), |g, _| g.calls(2).ops(1).finish())
        }
        "chain" => {
            let each = ops / 200;
            (1..200).fold(g.ops(each).finish(), |g, _| {
                g.ops(each / 2).calls(1).ops(each - each / 2).finish()
            })
        }
        "literals" => g.literals(10).finish().calls_with_constants(ops, 2..100).finish(),
        "options" => g.options(OPTIONS).finish().calls_with_constants(ops, OPTIONS).finish(),
        _ => panic!("there is no shape called {shape}"),
    };
    generator.program
}

struct Generator {
    random: fastrand::Rng,
    /// The finished functions. Its `ops` is the flat size of the last.
    program: Program,
    block: Block,
    /// The values that the next statement may pick its operands from, the newest last.
    candidates: Vec<Value>,
    next_value: Value,
    /// The flat size of the unfinished function.
    ops: usize,
}

impl Generator {
    fn new() -> Self {
        Self {
            random: fastrand::Rng::with_seed(1),
            program: Program::default(),
            block: Block::default(),
            candidates: vec![0, 1],
            next_value: 2,
            ops: 0,
        }
    }

    fn push(&mut self, expression: Expression) -> Value {
        self.ops += match expression {
            Expression::Constant(_) | Expression::Binary(..) => 1,
            Expression::Call(..) => self.program.ops,
            // The comparison and the conditional. The arms have been counted.
            Expression::IfLess(..) => 2,
        };
        let value = self.next_value;
        self.next_value += 1;
        self.block.statements.push((value, expression));
        self.candidates.push(value);
        value
    }

    /// A block that `fill` makes, from these values alone.
    fn arm(&mut self, candidates: &[Value], fill: impl FnOnce(&mut Self) -> &mut Self) -> Block {
        let outer_block = std::mem::take(&mut self.block);
        let outer_candidates = std::mem::replace(&mut self.candidates, candidates.into());
        fill(self);
        self.candidates = outer_candidates;
        std::mem::replace(&mut self.block, outer_block)
    }

    fn finish(&mut self) -> &mut Self {
        self.program.functions.push(std::mem::take(&mut self.block));
        self.program.ops = std::mem::take(&mut self.ops);
        self.candidates = vec![0, 1];
        self.next_value = 2;
        self
    }

    /// The last value, so that every op is live, and one of the few before it.
    fn recent(&mut self) -> (Value, Value) {
        let last = self.candidates.len() - 1;
        (self.candidates[last], self.candidates[last - self.random.usize(1..=last.min(4))])
    }

    fn kind(&mut self) -> Kind {
        [Kind::Add, Kind::Mul, Kind::Xor, Kind::Sub][self.random.usize(..4)]
    }

    fn constant(&mut self, range: Range<i64>) -> Value {
        let int = self.random.i64(range);
        self.push(Expression::Constant(int))
    }

    fn repeat(
        &mut self,
        count: usize,
        expression: impl Fn([Kind; 2], Value, Value) -> Expression,
    ) -> &mut Self {
        for _ in 0..count {
            let (a, b) = self.recent();
            let kinds = [self.kind(), self.kind()];
            self.push(expression(kinds, a, b));
        }
        self
    }

    fn ops(&mut self, count: usize) -> &mut Self {
        self.repeat(count, |[kind, _], a, b| Expression::Binary(kind, a, b))
    }

    fn calls(&mut self, count: usize) -> &mut Self {
        self.repeat(count, |_, a, b| Expression::Call(a, b))
    }

    /// Conditionals with one op in each arm.
    fn branches(&mut self, count: usize) -> &mut Self {
        for _ in 0..count {
            let (a, b) = self.recent();
            let arms = [(a, b), (b, a)].map(|(left, right)| {
                self.arm(&[], |g| {
                    let kind = g.kind();
                    g.push(Expression::Binary(kind, left, right));
                    g
                })
            });
            self.push(Expression::IfLess(a, b, Box::new(arms)));
        }
        self
    }

    /// Groups of two constants and three ops, of which one folds if parameter 1 is a constant.
    fn literals(&mut self, groups: usize) -> &mut Self {
        let (mut unknown, mut known) = (0, 1);
        for _ in 0..groups {
            // Sums and products stay clear of zero, a product with which would fold all the rest.
            let growing = if self.random.bool() { Kind::Add } else { Kind::Mul };
            let step = self.constant(2..100);
            known = self.push(Expression::Binary(growing, known, step));
            for operand in [self.constant(2..100), known] {
                let kind = self.kind();
                unknown = self.push(Expression::Binary(kind, unknown, operand));
            }
        }
        self
    }

    /// Conditionals that halve `options` until parameter 1 has picked an arm of 12 ops.
    fn options(&mut self, options: Range<i64>) -> &mut Self {
        let middle = options.start.midpoint(options.end);
        if middle == options.start {
            // The arm starts from parameter 0 alone, so that none of it folds.
            self.push(Expression::Binary(Kind::Mul, 0, 0));
            return self.ops(11);
        }
        let bound = self.push(Expression::Constant(middle));
        let halves = [options.start..middle, middle..options.end];
        let arms = halves.map(|half| self.arm(&[0], |g| g.options(half)));
        self.push(Expression::IfLess(1, bound, Box::new(arms)));
        self
    }

    /// Calls that flatten to about `ops` ops. Each takes the result of the last, and a constant.
    fn calls_with_constants(&mut self, ops: usize, constants: Range<i64>) -> &mut Self {
        let mut last = 0;
        for _ in 0..(ops / (self.program.ops + 1)).max(1) {
            let constant = self.constant(constants.clone());
            last = self.push(Expression::Call(last, constant));
        }
        self
    }
}
