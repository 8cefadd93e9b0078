//! From operations on objects to plain loads, stores and calls: all that the back ends share.
//!
//! The frame that the result refers to has a word for each owner, which is where the runtime finds
//! what to release, and then a buffer for the words of calls.

mod arithmetic;
mod calls;
mod division;
mod objects;

use std::mem::offset_of;

use inlayer_value::scalar::{Operator, Scalar};

use super::machine::{Expanded, Machine, Place};
use super::services::{self, Cause};
use crate::abi::Ty;
use crate::lir::{Inst, Kind, Label, Operation, Reg, Regs, Unit, Value, Writer};
use crate::runtime::{Linked, Meter, Mode, Slot};

/// A function with more instructions than this may run for long enough, without a loop, to have to
/// look whether it was cancelled.
const LONG_FUNCTION: usize = 200;

/// What a back end can do beyond what all can.
#[derive(Clone, Copy)]
pub(crate) struct Features<'a> {
    /// `floor`, `ceil`, `trunc` and `round`.
    pub(crate) rounding: bool,
    pub(crate) fma: bool,
    /// Whether it has instructions of this op's own.
    pub(crate) has_custom: &'a dyn Fn(inlayer_ir::Op) -> bool,
}

/// One function to compile.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub(crate) unit: Unit<'a>,
    pub(crate) linked: &'a Linked,
    pub(crate) slot: &'a Slot,
    pub(crate) mode: Mode,
}

struct Expander<'a> {
    job: Job<'a>,
    features: Features<'a>,
    code: Writer<Machine>,
    /// What each register and each constant has become.
    regs: Vec<Reg>,
    constants: Vec<Option<Reg>>,
    /// For each register that is an owner, one more than its number.
    owners: Vec<u32>,
    meter: Reg,
    /// The levels of calls that a callee may take.
    depth: Reg,
    /// The caller's buffer, if this function has a use for it.
    overflow: Reg,
    buffer_words: usize,
    site: u32,
    has_calls: bool,
}

/// Counts mean nothing from here on.
fn plain(ty: Ty) -> Ty {
    Ty::Scalar(ty.scalar())
}

fn at(offset: usize) -> Place {
    Place { offset: i32::try_from(offset).expect("a frame has under 2 GiB"), shift: 0 }
}

pub(crate) fn expand(job: Job<'_>, features: Features<'_>) -> Expanded {
    let source = job.unit.function;
    let (params, result) = calls::native_signature(&job.slot.signature);
    let (mut code, params) =
        Writer::new(&params, result.into_iter().collect(), source.insts.len() + 32);
    // The labels keep their numbers.
    for info in &source.labels[1..] {
        let label = code.label();
        if info.is_cold {
            code.set_cold(label);
        }
    }
    let mut owners = vec![0; if job.unit.owners.is_empty() { 0 } else { source.types.len() }];
    (1..).zip(job.unit.owners).for_each(|(number, owner)| owners[owner.index()] = number);
    let is_call = |inst: &Inst<Operation>| {
        matches!(inst.kind, Kind::Op(Operation::Call(_) | Operation::CallValue(_)))
    };
    let mut expander = Expander {
        job,
        features,
        code,
        regs: vec![Reg::default(); source.types.len()],
        constants: vec![None; source.constants.len()],
        owners,
        meter: params[0],
        depth: params[1],
        overflow: params[0],
        buffer_words: 0,
        site: 0,
        has_calls: source.insts.iter().any(is_call),
    };
    expander.enter(&params);
    source.insts[1..].iter().for_each(|inst| expander.inst(inst));
    expander.finish(result)
}

impl Expander<'_> {
    fn finish(mut self, result: Option<Ty>) -> Expanded {
        let failure = self.code.label();
        self.code.set_cold(failure);
        self.code.set_targeted(failure);
        let site = self.code.bind(failure, &[Ty::INT])[0];
        let (linked, held) = (self.address(self.job.linked), self.frame_address(0));
        self.service(services::unwind as *const (), &[linked, site, held]);
        let nothing = result.map(|ty| self.code.constant(0, ty));
        self.code.end(Kind::Return, nothing.as_slice());
        let frame_bytes = at(8 * (self.job.unit.owners.len() + self.buffer_words)).offset as u32;
        let function = self.code.finish();
        function.debug_verify("expansion");
        Expanded { function, failure, frame_bytes }
    }

    #[inline]
    fn operand(&mut self, reg: Reg) -> Reg {
        if !reg.is_constant() {
            return self.regs[reg.index()];
        }
        *self.constants[reg.index()].get_or_insert_with(|| {
            let constant = self.job.unit.function.constants[reg.index()];
            let bits = match constant.value {
                Value::Bits(bits) => bits,
                Value::Literal(literal) => self.job.linked.addresses[literal as usize],
            };
            self.code.constant(bits, plain(constant.ty))
        })
    }

    #[inline]
    fn define(&mut self, def: Reg, word: Reg) {
        self.regs[def.index()] = word;
        if let Some(owner) = self.owners.get(def.index()).and_then(|number| number.checked_sub(1)) {
            self.code.effect(Machine::Write(at(8 * owner as usize)), &[word]);
        }
    }

    #[inline]
    fn inst(&mut self, inst: &Inst<Operation>) {
        let source = self.job.unit.function;
        let mut uses = Regs::new();
        source.uses(inst).iter().for_each(|&reg| uses.push(self.operand(reg)));
        self.site = inst.site;
        self.code.site = Cause::Site.at(inst.site);
        let types = || {
            inst.defs().map(|def| plain(source.ty(def))).collect::<smallvec::SmallVec<[Ty; 8]>>()
        };
        let results = match inst.kind {
            Kind::Prim(prim) => {
                let result = self.prim(prim, &uses);
                return self.define(inst.def(), result);
            }
            Kind::Label(label) => self.code.bind(label, &types()),
            Kind::Jump(label) => return self.code.jump(label, &uses),
            Kind::Branch(then) => return self.code.branch_to(uses[0], then),
            Kind::Return => return self.return_(&uses),
            Kind::Fail => return self.code.end(Kind::Fail, &[]),
            Kind::Guard => return self.code.guard(uses[0]),
            Kind::Select => [self.code.select(uses[0], uses[1], uses[2])][..].into(),
            Kind::Retype => [self.code.retype(uses[0], types()[0])][..].into(),
            Kind::Op(Operation::Tick) => return self.tick(inst),
            Kind::Op(Operation::Call(_)) => self.call(uses[0], &uses[1..], &types()),
            Kind::Op(Operation::CallValue(ty)) => self.call_value(ty, &uses, &types()),
            Kind::Op(Operation::Helper(helper)) => self.helper(helper, &uses, &types()),
            Kind::Op(operation) => {
                let is_object =
                    source.uses(inst).first().is_some_and(|&reg| source.ty(reg) == Ty::Object);
                self.on_object(operation, &uses, is_object, &types())
            }
        };
        inst.defs().zip(results).for_each(|(def, word)| self.define(def, word));
    }

    fn address<T>(&mut self, of: *const T) -> Reg {
        self.code.constant(of.expose_provenance() as u64, Ty::INT)
    }

    fn frame_address(&mut self, offset: usize) -> Reg {
        self.code.value(Machine::FrameAddress(at(offset).offset), &[], Ty::INT)
    }

    fn read(&mut self, address: Reg, offset: usize) -> Reg {
        self.code.value(Machine::Read(at(offset)), &[address], Ty::INT)
    }

    fn write(&mut self, address: Reg, offset: usize, word: Reg) {
        self.code.effect(Machine::Write(at(offset)), &[word, address]);
    }

    fn service(&mut self, function: *const (), args: &[Reg]) {
        let mut uses = Regs::from_slice(args);
        uses.insert(0, self.address(function));
        self.code.effect(Machine::Service, &uses);
    }

    /// Does `rare` only if `condition` holds, which it seldom does.
    fn if_rarely(&mut self, condition: Reg, rare: impl FnOnce(&mut Self)) {
        let onwards = self.code.label();
        let [then, otherwise] = self.code.branch(condition);
        self.code.bind(otherwise, &[]);
        self.code.jump(onwards, &[]);
        self.begin_cold(then);
        rare(self);
        self.code.jump(onwards, &[]);
        self.code.bind(onwards, &[]);
    }

    fn begin_cold(&mut self, label: Label) {
        self.code.set_cold(label);
        self.code.bind(label, &[]);
    }

    /// Fails with `cause` unless `condition` holds.
    fn require(&mut self, condition: Reg, cause: Cause) {
        self.code.site = cause.at(self.site);
        self.code.guard(condition);
        self.code.site = Cause::Site.at(self.site);
    }

    /// Fails if what was just called has stopped the run.
    fn check_status(&mut self, cause: Cause) {
        let status = Machine::Read(at(offset_of!(Meter<'_>, status)));
        let has_stopped = self.code.value(status, &[self.meter], Ty::BOOL);
        let goes_on = self.code.apply(Operator::Not, &[has_stopped]);
        self.require(goes_on, cause);
    }

    fn is_long(&self) -> bool {
        self.job.unit.function.insts.len() > LONG_FUNCTION
    }

    fn tick(&mut self, inst: &Inst<Operation>) {
        if self.job.mode == Mode::Fuelled {
            let fuel = self.read(self.meter, offset_of!(Meter<'_>, fuel));
            let has_fuel = self.code.apply_with(Operator::Ne, fuel, 0);
            self.require(has_fuel, Cause::Fuel);
            let less = self.code.apply_with(Operator::Sub, fuel, 1);
            self.write(self.meter, offset_of!(Meter<'_>, fuel), less);
        }
        // The start of a short function that calls nothing is soon followed by its caller's poll.
        let is_first = std::ptr::eq(inst, &self.job.unit.function.insts[1]);
        if !is_first || self.has_calls || self.is_long() {
            self.poll(Cause::Site);
        }
    }

    /// Fails if the run was cancelled.
    fn poll(&mut self, cause: Cause) {
        if self.job.mode == Mode::Free {
            return;
        }
        let alarm = self.read(self.meter, offset_of!(Meter<'_>, alarm));
        let is_set = self.code.value(Machine::ReadFlag, &[alarm], Ty::Scalar(Scalar::Bool));
        self.if_rarely(is_set, |this| {
            this.service(services::poll as *const (), &[]);
            this.check_status(cause);
        });
    }
}
