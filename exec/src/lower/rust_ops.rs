//! Calls of the ops that are written in Rust.

use inlayer_ir::eval::{Evaluation, Scalar};
use inlayer_ir::{NodeRef, OpDef, Type};
use inlayer_value::eval::{Direct, Passed};

use super::layout::Layout;
use super::source::as_one;
use super::survey::changes_by;
use super::{Lowering, Words};
use crate::abi::{Helper, HostCall, HostOp, Pair, RustOp, Ty};
use crate::lir::{Operation, Regs};

impl<'m> Lowering<'m> {
    /// The helper for nodes like this one, which `make` makes for the first of them.
    fn helper_for(
        &mut self,
        key: (NodeRef<'_>, Type, bool),
        make: impl FnOnce() -> Helper,
    ) -> Operation {
        let key = (key.0.op(), key.0.attrs(), key.1, key.2);
        let index = self.op_helpers.get(&key).copied().unwrap_or_else(|| self.add_helper(make()));
        self.op_helpers.insert(key, index);
        Operation::Helper(index)
    }

    /// Calls an op that needs no heap, if this is one.
    pub(super) fn host_call(
        &mut self,
        node: NodeRef<'m>,
        def: &'m OpDef,
        operands: &[Words],
        results: &[Type],
    ) -> Option<Vec<Words>> {
        let (types, context) = (self.types, self.source.context);
        let fits = |direct: &&Direct| {
            let takes = |(operand, param): (&Words, &Passed)| {
                types.is_strict_subtype(operand.1, param.ty(types))
            };
            operands.len() == direct.params().len()
                && operands.iter().zip(direct.params()).all(takes)
                && direct.result().map(Scalar::ty).as_slice() == results
        };
        let direct = def.evaluation().and_then(Evaluation::direct).filter(fits);
        let params: Vec<Passed> = match direct {
            Some(direct) => direct.params().into(),
            None if (self.source.has_instructions)(def) => {
                let params = def.schema()?.params().iter();
                params
                    .map(|param| Scalar::of(param.ty).map(Passed::Scalar))
                    .collect::<Option<_>>()?
            }
            None => return None,
        };
        // What is borrowed comes again at the end, so that it lives until the call returns.
        let (mut uses, mut owners) = (Regs::new(), Regs::new());
        for ((regs, from), param) in operands.iter().zip(&params) {
            let regs = self.convert(regs, *from, param.ty(types));
            let [owner, elements, length] = match param {
                Passed::Scalar(_) => {
                    uses.push(regs[0]);
                    continue;
                }
                Passed::Str => self.bytes_of(regs[0]),
                Passed::Slice(_) => [regs[0], regs[1], regs[2]],
            };
            uses.extend([elements, length]);
            owners.push(owner);
        }
        uses.extend(owners);
        let result = results.first().copied().and_then(Scalar::of);
        let make = || {
            let call = direct.cloned().map_or_else(
                || HostCall::Scalars {
                    params: params.iter().filter_map(|param| Scalar::of(param.ty(types))).collect(),
                    result: result.expect("an op with instructions of its own gives a scalar"),
                    evaluation: def.evaluation().cloned(),
                    attrs: context.attrs(node.attrs()).into(),
                },
                HostCall::Direct,
            );
            Helper::Host(Box::new(HostOp { name: def.name().into(), op: node.op(), call }))
        };
        let helper = self.helper_for((node, Type::FUNCTION, direct.is_some()), make);
        let words = self.fallible(helper, &uses, result.map(Ty::Scalar).as_slice());
        Some(self.split(&words, results))
    }

    /// Calls the op's Rust code with the heap.
    pub(super) fn rust_call(
        &mut self,
        node: NodeRef<'m>,
        def: &'m OpDef,
        operands: &[Words],
        results: &[Type],
    ) -> Vec<Words> {
        let context = self.source.context;
        let gives = if results.is_empty() { Type::ANY } else { as_one(self.types, results) };
        let changes = changes_by(context, node);
        let make = || {
            Helper::Op(Box::new(RustOp {
                name: def.name().into(),
                evaluation: def
                    .evaluation()
                    .expect("the survey refuses ops that cannot run")
                    .clone(),
                attrs: context.attrs(node.attrs()).into(),
                results: results.into(),
                gives,
                changes,
            }))
        };
        let helper = self.helper_for((node, self.types.tuple(results), changes.drops), make);
        let pairs = self.pairs_of(operands);
        let words = if Pair::is_immediate(gives) { [Ty::INT; 2] } else { Layout::PAIR };
        let pair = self.fallible(helper, &pairs, &words);
        let whole = (self.trust([pair[0], pair[1]], gives), gives);
        self.separate(whole, results.len())
    }
}
