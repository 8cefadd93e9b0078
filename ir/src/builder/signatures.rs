//! Keeping to one signature for each name.

use super::{BuildError, Builder, Built};
use crate::declarations::Function;
use crate::graph::{Graph, NodeRef, ValueRef};
use crate::op_id::Op;
use crate::ops::TypeList;
use crate::types::{Type, TypeKind};
use crate::verify::check_reference;

fn types_of<'g>(values: impl Iterator<Item = ValueRef<'g>>) -> TypeList {
    values.map(ValueRef::ty).collect()
}

impl Builder<'_> {
    /// The parameters and results of `function`, unless the module defines it with others.
    pub(super) fn signature(&self, function: Function) -> Built<(&[Type], &[Type])> {
        let (context, types) = (&self.module.context, self.types());
        if !context.declarations.owns(function) {
            return Err(
                self.error("the function was declared in another module; `declare` it in this one")
            );
        }
        let (params, results) = self.stated_signature(function)?;
        if let Some(graph) = self.module.graphs.get(function.name) {
            let taken = types_of(graph.body().params());
            let given = types_of(graph.body().yields());
            // Passes may have changed the signature of an internal function.
            if !types.are_subtypes(params, &taken) || !types.are_subtypes(&given, results) {
                return Err(self.second_signature(function, types.function(&taken, &given)));
            } else if let Some(defined) = context.declarations.defined_as(function.name) {
                self.check_same_signature(function, defined)?;
            }
        }
        Ok((params, results))
    }

    pub(super) fn stated_signature(&self, function: Function) -> Built<(&[Type], &[Type])> {
        self.types().check(function.ty).map_err(|why| self.error(why))?;
        Ok(self.signature_as_spelt(function.ty).expect("a function is declared with a signature"))
    }

    /// Keeps aliases, so that values and errors have the front end's own names for its types.
    pub(super) fn signature_as_spelt(&self, ty: Type) -> Option<(&[Type], &[Type])> {
        let (types, plain) = (self.types(), self.types().signature(ty)?);
        Some(if ty.kind() == TypeKind::Function {
            types.args(ty).split_at(plain.0.len())
        } else {
            plain
        })
    }

    /// Checks the function that is being built, and those that it uses, against the whole module,
    /// which may have gained functions meanwhile.
    pub(super) fn check_signatures(&self) -> Built<()> {
        for &function in self.used.iter().chain([&self.function]) {
            self.signature(function)?;
            let is_settled = self.module.graphs.get(function.name).is_some();
            if !is_settled && self.module.context.declarations.is_contested(function.name) {
                let graphs = self.module.graphs.iter().chain([&self.graph]);
                for node in graphs.flat_map(Graph::references) {
                    self.check_use(node, function)?;
                }
            }
        }
        Ok(())
    }

    /// Checks that `node`, if it names or calls `function`, does so by its signature.
    fn check_use(&self, node: NodeRef<'_>, function: Function) -> Built<()> {
        if self.module.context.referenced_graph(node) != Some(function.name) {
            return Ok(());
        }
        let (operands, declared) = (types_of(node.operands()), types_of(node.results()));
        if node.op() == Op::FUNCTION && self.types().signature(declared[0]).is_some() {
            return self.check_same_signature(function, declared[0]);
        }
        let signature = self.stated_signature(function)?.into();
        check_reference(self.types(), node.op(), [&operands, &declared], signature).map_err(|why| {
            let [name, user] =
                [function.name, node.graph().name()].map(|name| self.module.context.text(name));
            self.error(format_args!("`{name}` does not fit its use in `{user}`: it {why}"))
        })
    }

    fn check_same_signature(&self, function: Function, first: Type) -> Built<()> {
        if self.types().plain(function.ty) == self.types().plain(first) {
            Ok(())
        } else {
            Err(self.second_signature(function, first))
        }
    }

    fn second_signature(&self, function: Function, first: Type) -> Box<BuildError> {
        self.error(format_args!(
            "`{}` has the signature {}, and cannot also have {}",
            self.module.context.text(function.name),
            self.types().display(first),
            self.types().display(function.ty)
        ))
    }
}
