//! The large-inline workloads: functions of two ints, in a form that each compiler's input is made
//! from.

use std::fmt::Write;

pub const SHAPES: [&str; 7] = ["burst", "sites", "tiny", "fanout", "branchy", "tree", "chain"];

#[derive(Clone, Copy)]
pub enum Kind {
    Add,
    Mul,
    Xor,
    Sub,
}

/// Values 0 and 1 are the parameters, and each statement gives the next.
#[derive(Clone, Copy)]
pub enum Statement {
    Binary(Kind, usize, usize),
    Call(usize, usize, usize),
    /// `if a < b { a first b } else { b second a }`, which counts as four ops.
    Branch([Kind; 2], usize, usize),
}

/// Callees come before their callers, and the last function is the entry.
pub struct Program {
    pub functions: Vec<Vec<Statement>>,
    /// The number of ops once everything is inlined.
    pub ops: usize,
}

struct Generator {
    random: fastrand::Rng,
    program: Program,
    sizes: Vec<usize>,
    body: Vec<Statement>,
}

impl Generator {
    /// The last value, so that every op is live, and one of the few before it.
    fn recent(&mut self) -> (usize, usize) {
        let last = self.body.len() + 1;
        (last, last - self.random.usize(1..=last.min(4)))
    }

    fn kind(&mut self) -> Kind {
        [Kind::Add, Kind::Mul, Kind::Xor, Kind::Sub][self.random.usize(..4)]
    }

    fn repeat(
        &mut self,
        count: usize,
        statement: impl Fn([Kind; 2], usize, usize) -> Statement,
    ) -> &mut Self {
        for _ in 0..count {
            let ((a, b), kinds) = (self.recent(), [self.kind(), self.kind()]);
            self.body.push(statement(kinds, a, b));
        }
        self
    }

    fn ops(&mut self, count: usize) -> &mut Self {
        self.repeat(count, |[kind, _], a, b| Statement::Binary(kind, a, b))
    }

    /// Calls the function that was finished last.
    fn calls(&mut self, count: usize) -> &mut Self {
        let callee = self.sizes.len() - 1;
        self.repeat(count, |_, a, b| Statement::Call(callee, a, b))
    }

    fn finish(&mut self) -> &mut Self {
        let size = |statement: &Statement| match statement {
            Statement::Binary(..) => 1,
            Statement::Call(callee, ..) => self.sizes[*callee],
            Statement::Branch(..) => 4,
        };
        self.program.ops = self.body.iter().map(size).sum();
        self.sizes.push(self.program.ops);
        self.program.functions.push(std::mem::take(&mut self.body));
        self
    }
}

impl Program {
    /// The program of this shape that flattens to about `ops` ops.
    pub fn new(shape: &str, ops: usize) -> Self {
        let program = Self { functions: Vec::new(), ops: 0 };
        let mut generator = Generator {
            random: fastrand::Rng::with_seed(1),
            program,
            sizes: Vec::new(),
            body: Vec::new(),
        };
        let g = &mut generator;
        match shape {
            "burst" => g.ops(ops - 20).finish().ops(10).calls(1).ops(10).finish(),
            "sites" => g.ops(50).finish().calls(ops / 50).finish(),
            "tiny" => g.ops(3).finish().calls(ops / 3).finish(),
            "fanout" => {
                g.repeat(50, |[kind, _], a, _| Statement::Binary(kind, a, 0)).finish();
                g.repeat(ops / 50, |_, a, _| Statement::Call(0, 0, a)).finish()
            }
            "branchy" => g.repeat(12, Statement::Branch).ops(2).finish().calls(ops / 50).finish(),
            "tree" => {
                let depth = (ops / 20).ilog2();
                (0..depth)
                    .fold(g.ops((ops >> depth) - 1).finish(), |g, _| g.calls(2).ops(1).finish())
            }
            "chain" => {
                let each = ops / 200;
                (1..200).fold(g.ops(each).finish(), |g, _| {
                    g.ops(each / 2).calls(1).ops(each - each / 2).finish()
                })
            }
            _ => panic!("there is no shape called {shape}"),
        };
        generator.program
    }

    pub fn entry(&self) -> String {
        format!("f{}", self.functions.len() - 1)
    }

    /// The program as PyTorch would print it, source locations included.
    pub fn to_ir(&self) -> String {
        let op = |kind: Kind| ["add", "mul", "__xor__", "sub"][kind as usize];
        let mut text = String::new();
        for name in ["add", "mul", "__xor__", "sub", "lt"] {
            writeln!(
                text,
                "op aten::{name}.int(int a, int b) -> {}",
                if name == "lt" { "bool" } else { "int" }
            )
            .unwrap();
        }
        for (index, body) in self.functions.iter().enumerate() {
            writeln!(text, "\ngraph @f{index}(%0 : int,\n      %1 : int):").unwrap();
            if index > 0 {
                writeln!(text, "  %callee : Function = prim::Constant[name=\"f{}\"]()", index - 1)
                    .unwrap();
            }
            for (value, statement) in (2..).zip(body) {
                let place = format!("# shapes.py:{value}:4");
                match *statement {
                    Statement::Binary(kind, a, b) => writeln!(text, "  %{value} : int = aten::{}(%{a}, %{b}) {place}", op(kind)),
                    Statement::Call(_, a, b) => writeln!(text, "  %{value} : int = prim::CallFunction(%callee, %{a}, %{b}) {place}"),
                    Statement::Branch(kinds, a, b) => {
                        writeln!(text, "  %less.{value} : bool = aten::lt(%{a}, %{b}) {place}").unwrap();
                        writeln!(text, "  %{value} : int = prim::If(%less.{value}) {place}").unwrap();
                        [(a, b), (b, a)].into_iter().enumerate().try_for_each(|(arm, (a, b))| {
                            let (name, op) = (format!("%arm{arm}.{value}"), op(kinds[arm]));
                            writeln!(text, "    block{arm}():\n      {name} : int = aten::{op}(%{a}, %{b}) {place}\n      -> ({name})")
                        })
                    }
                }
                .unwrap();
            }
            writeln!(text, "  return (%{})", body.len() + 1).unwrap();
        }
        text
    }
}
