//! Running two versions of a program, and comparing all that can be seen of them.

use std::any::Any;
use std::fmt;

use inlayer_exec::{CompileError, Engine, Program, RunError, RunLimits, Worker};
use inlayer_ir::Module;
use inlayer_ir::eval::{Data, Fault};

use super::journal;

/// A program, and what to run it on.
#[derive(Clone, Debug)]
pub struct Case {
    /// The program.
    pub module: Module,
    /// The graph to call.
    pub entry: String,
    /// The arguments of each call.
    pub inputs: Vec<Vec<Data>>,
}

/// All that one run shows.
#[derive(Clone, Debug, PartialEq)]
struct Observation {
    /// The result, or the error with its frames.
    outcome: Result<Data, Box<RunError>>,
    /// What ops have [recorded](super::record), in order.
    effects: Vec<String>,
    state: String,
    /// What a run that succeeded left for the final sweep. Only cycles should.
    uncounted_bytes: usize,
}

/// A version of a program that differs from the original, or does not compile. It displays with
/// both.
#[derive(Clone)]
pub struct Mismatch(String);

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// As [`Display`](fmt::Display), so that `unwrap` shows the programs readably.
impl fmt::Debug for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Mismatch {}

/// Checks that a transformation keeps results, errors, frames and effects.
#[derive(Clone, Debug)]
pub struct Differential {
    /// The engines that run the transformed program. The interpreter runs the original.
    pub engines: Vec<Engine>,
    /// The limits of the original. An input on which it meets one is inconclusive.
    pub limits: RunLimits,
    new_state: fn() -> Box<dyn State>,
}

trait State: Any + fmt::Debug {}

impl<T: Any + fmt::Debug> State for T {}

impl Default for Differential {
    fn default() -> Self {
        Self::new()
    }
}

impl Differential {
    /// A tester with every engine, and limits that suit small programs.
    pub fn new() -> Self {
        Self {
            engines: Engine::ALL.into(),
            limits: RunLimits { fuel: Some(3000), depth: 200, heap_bytes: 1 << 18 },
            new_state: || Box::new(()),
        }
    }

    /// Sets the engines that run the transformed program.
    pub fn engines(self, engines: &[Engine]) -> Self {
        Self { engines: engines.into(), ..self }
    }

    /// Gives each run a new default `T` as its state. Its debug print after the run is compared
    /// too.
    pub fn state<T: Any + fmt::Debug + Default>(self) -> Self {
        Self { new_state: || Box::new(T::default()), ..self }
    }

    /// Compares `case` before and after `transform`. Gives how many inputs were conclusive.
    pub fn check<T, E: fmt::Display>(
        &self,
        case: &Case,
        transform: impl FnOnce(&mut Module) -> Result<T, E>,
    ) -> Result<usize, Mismatch> {
        let mut after = case.module.clone();
        let transformed = transform(&mut after);
        let mismatch = |what: &dyn fmt::Display| {
            Mismatch(format!("{what}\n\n# before\n{}\n# after\n{after}", case.module))
        };
        transformed.map_err(|error| mismatch(&error))?;
        let run = |module, engine| {
            Runner::new(module, engine, &case.entry).map_err(|error| mismatch(&error))
        };
        let original = run(&case.module, Engine::Interpreter)?;
        let expected = case
            .inputs
            .iter()
            .map(|args| (args, original.observe(args, self.limits, (self.new_state)())));
        let expected: Vec<_> = expected
            .filter(|(_, seen)| !seen.outcome.as_ref().is_err_and(|error| error.fault.is_limit()))
            .collect();
        let mut faults =
            expected.iter().filter_map(|(_, seen)| Some(&seen.outcome.as_ref().err()?.fault));
        if let Some(fault) = faults.find(|fault| matches!(fault, Fault::NoState(_))) {
            return Err(mismatch(&format_args!("{fault}; `Differential::state` gives it one")));
        }
        // A pass may need more of anything, but a loop that it has made endless must still stop.
        let generous = RunLimits {
            fuel: self.limits.fuel.map(|fuel| fuel.saturating_mul(100)),
            ..RunLimits::default()
        };
        for (index, &engine) in self.engines.iter().enumerate() {
            // Once an engine has shown that the runs end, the others run their code without fuel.
            let (runner, limits) =
                (run(&after, engine)?, if index == 0 { generous } else { RunLimits::default() });
            for (args, expected) in &expected {
                let actual = runner.observe(args, limits, (self.new_state)());
                if actual != *expected {
                    return Err(mismatch(&format_args!(
                        "on {args:?}, expected\n{expected:?}\nbut {engine:?} gave\n{actual:?}"
                    )));
                }
            }
        }
        Ok(expected.len())
    }
}

struct Runner(inlayer_exec::DynamicFunction);

impl Runner {
    fn new(module: &Module, engine: Engine, entry: &str) -> Result<Self, CompileError> {
        Program::new(module, engine)?.dynamic_function(entry).map(Self)
    }

    fn observe(&self, args: &[Data], limits: RunLimits, mut state: Box<dyn State>) -> Observation {
        let mut worker = Worker::new(limits);
        journal::take();
        let outcome = self.0.call_with(&mut worker, &mut *state as &mut dyn Any, args);
        Observation {
            uncounted_bytes: if outcome.is_ok() { worker.swept_bytes() } else { 0 },
            outcome,
            effects: journal::take(),
            state: format!("{state:?}"),
        }
    }
}
