//! The ops of one module: the registry's, those of its `op` lines, and those that nothing declares.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::registry::Definitions;
use super::{DefineError, Effects, OpDef, Param, Registry, Schema, Typing};
use crate::limits::LimitError;
use crate::memory::Memory;
use crate::op_id::Op;
use crate::suggest::{did_you_mean, most_similar};
use crate::types::{Type, TypeKind, Types};

#[derive(Clone)]
pub(crate) struct OpTable {
    pub(crate) registry: Arc<Registry>,
    /// Its overloads also list the registry's ops that an `op` line names.
    own: Definitions,
    /// The `op` lines, by name and overload.
    lines: IndexMap<(Box<str>, Box<str>), Schema, FxBuildHasher>,
    undeclared: IndexMap<(Box<str>, bool), Op, FxBuildHasher>,
}

/// What a name means for some operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Resolution {
    Found(Op),
    Undeclared,
    /// The name is declared, but for other operands.
    Mismatch,
}

impl OpTable {
    pub(crate) fn new(registry: Arc<Registry>) -> Self {
        Self {
            registry,
            own: Definitions::default(),
            lines: IndexMap::default(),
            undeclared: IndexMap::default(),
        }
    }

    #[inline]
    pub(crate) fn get(&self, op: Op) -> Option<&OpDef> {
        let shared = &self.registry.ops.by_index;
        shared.get(op.index()).or_else(|| self.own.by_index.get(op.index() - shared.len()))
    }

    pub(crate) fn lines(&self) -> impl Iterator<Item = &Schema> {
        self.lines.values()
    }

    /// Takes in an `op` line. If the registry has that op, the line binds to it.
    pub(crate) fn declare(&mut self, types: &Types, schema: Schema) -> Result<(), DefineError> {
        let key = (schema.name().into(), schema.overload().into());
        match self.lines.get(&key) {
            Some(earlier)
                if earlier.has_signature_of(&schema) && earlier.has_annotations_of(&schema) =>
            {
                let known = self.effects_of(types, earlier).traits;
                if !known.contains(self.effects_of(types, &schema).traits) {
                    self.worsen(types, &schema);
                    self.lines.insert(key, schema);
                }
                return Ok(());
            }
            Some(earlier) => return Err(DefineError::Duplicate(earlier.text().into())),
            None => {}
        }
        let shared = &self.registry.ops;
        let is_same = |op: &Op| {
            let known = shared.by_index[op.index()].schema();
            known.is_none_or(|known| {
                known.overload() == schema.overload() && known.has_signature_of(&schema)
            })
        };
        let op = match shared.overloads(schema.name()).iter().copied().find(is_same) {
            Some(op) => op,
            None => {
                let effects = self.effects_of(types, &schema);
                self.own.push(
                    shared.by_index.len(),
                    OpDef::from(schema.clone()).with_effects(effects),
                    false,
                )?
            }
        };
        self.own.add_overload(schema.name(), op);
        self.lines.insert(key, schema);
        Ok(())
    }

    /// What the op of an `op` line may do, with all that dialects know of it.
    fn effects_of(&self, types: &Types, schema: &Schema) -> Effects {
        let rules = self.registry.effect_rules.iter();
        rules.fold(schema.effects(), |effects, rule| rule(types, schema, effects))
    }

    /// Gives an op the effects of a second line for it, which states worse ones than the first.
    fn worsen(&mut self, types: &Types, schema: &Schema) {
        let is_same = |def: &OpDef| def.schema().map(Schema::overload) == Some(schema.overload());
        let found = self.overloads(schema.name()).find(|(_, def)| is_same(def));
        if let Some(op) = found.map(|(op, _)| op).filter(|&op| !self.is_shared(op)) {
            self.own.by_index[op.index() - self.registry.ops.by_index.len()] =
                OpDef::from(schema.clone()).with_effects(self.effects_of(types, schema));
        }
    }

    /// Whether nothing but its schema would limit what the op of this line may do.
    pub(crate) fn is_taken_on_trust(&self, types: &Types, schema: &Schema) -> bool {
        schema.stated_effects().is_none()
            && !self.is_open(schema.name())
            && self.registry.ops.overloads(schema.name()).is_empty()
            && self.effects_of(types, schema) != Effects::ANYTHING
    }

    /// The op that stands for `name` where nothing declares it.
    pub(crate) fn undeclared(&mut self, name: &str, has_subgraph: bool) -> Result<Op, LimitError> {
        Ok(match self.undeclared.entry((name.into(), has_subgraph)) {
            indexmap::map::Entry::Occupied(entry) => *entry.get(),
            indexmap::map::Entry::Vacant(entry) => {
                let def = OpDef::with_typing(name, Typing::Undeclared);
                *entry.insert(self.own.push(self.registry.ops.by_index.len(), def, has_subgraph)?)
            }
        })
    }

    /// The names of the ops that nothing declares, and that have no subgraph.
    pub(crate) fn undeclared_names(&self) -> impl Iterator<Item = &str> {
        self.undeclared.keys().filter(|(_, has_subgraph)| !has_subgraph).map(|(name, _)| &**name)
    }

    /// The ops that are not the registry's.
    pub(crate) fn own_ops(&self) -> impl Iterator<Item = (Op, &OpDef)> {
        let declared = self.own.all_overloads().filter(|&op| !self.is_shared(op));
        declared.chain(self.undeclared.values().copied()).filter_map(|op| Some((op, self.get(op)?)))
    }

    /// Whether an `op` line has this name.
    pub(crate) fn declares(&self, name: &str) -> bool {
        !self.own.overloads(name).is_empty()
    }

    /// Whether `op` is the registry's, and so the same in all of its modules.
    #[inline]
    pub(crate) fn is_shared(&self, op: Op) -> bool {
        op.index() < self.registry.ops.by_index.len()
    }

    /// The overloads of `name`: first the module's, then the registry's that those do not hide.
    pub(crate) fn overloads(&self, name: &str) -> impl Iterator<Item = (Op, &OpDef)> + Clone {
        let with_def = |&op: &Op| Some((op, self.get(op)?));
        let own = self.own.overloads(name).iter().filter_map(with_def);
        let hiding = own.clone();
        let is_visible = move |(_, def): &(Op, &OpDef)| {
            let overload = def.schema().map(Schema::overload);
            hiding.clone().all(|(_, own)| own.schema().map(Schema::overload) != overload)
        };
        own.chain(self.registry.ops.overloads(name).iter().filter_map(with_def).filter(is_visible))
    }

    /// Chooses the most specific overload that accepts `operands`.
    pub(crate) fn resolve(&self, types: &Types, name: &str, operands: &[Type]) -> Resolution {
        let mut matches: SmallVec<[(Op, &OpDef, &Schema); 4]> = SmallVec::new();
        for (op, def) in self.overloads(name) {
            match def.schema() {
                None => return Resolution::Found(op),
                Some(schema) if schema.accepts(types, operands) => matches.push((op, def, schema)),
                Some(_) => {}
            }
        }
        let beats = |a: &Schema, b: &Schema| {
            a.is_as_specific_as(b, types) && !b.is_as_specific_as(a, types)
        };
        let unbeaten = matches
            .iter()
            .filter(|(_, _, schema)| !matches.iter().any(|other| beats(other.2, schema)));
        // An overload that we lack may be more specific for a dialect's type than a union is.
        let is_catch_all = |schema: &Schema| {
            let kinds =
                |(param, &operand): (&Param, &Type)| (param.ty.kind(), types.plain(operand).kind());
            schema
                .params()
                .iter()
                .zip(operands)
                .map(kinds)
                .any(|kinds| kinds == (TypeKind::Union, TypeKind::Named))
        };
        // In a tie, assume the worse, and do not let the order of the lines decide.
        match unbeaten
            .min_by_key(|(_, def, schema)| (def.effects().writes.is_empty(), schema.overload()))
        {
            Some((_, _, schema)) if !self.is_fully_known(name) && is_catch_all(schema) => {
                Resolution::Undeclared
            }
            Some(&(op, ..)) => Resolution::Found(op),
            None if self.is_fully_known(name) => Resolution::Mismatch,
            None => Resolution::Undeclared,
        }
    }

    /// The message for a [`Resolution::Mismatch`].
    pub(crate) fn explain_mismatch(&self, types: &Types, name: &str, operands: &[Type]) -> String {
        let schemas = self.overloads(name).filter_map(|(_, def)| def.schema());
        let accepted: Vec<_> = schemas.map(|schema| schema.display_params(types)).collect();
        format!(
            "`{name}` takes {}, but has {}",
            accepted.join(" or "),
            types.display_list(operands)
        )
    }

    fn is_open(&self, name: &str) -> bool {
        name.split_once("::")
            .is_some_and(|(namespace, _)| self.registry.open_namespaces.contains(namespace))
    }

    fn is_fully_known(&self, name: &str) -> bool {
        !self.own.overloads(name).is_empty()
            || (!self.is_open(name) && !self.registry.ops.overloads(name).is_empty())
    }

    /// Fails, with a suggestion, if no node of the module can have an op called `name`.
    pub(crate) fn check_name(&self, name: &str) -> Result<(), String> {
        let exists = self.overloads(name).next().is_some()
            || self.is_open(name)
            || self.undeclared.keys().any(|(used, _)| **used == *name);
        if exists { Ok(()) } else { Err(self.explain_unknown(name)) }
    }

    pub(crate) fn explain_unknown(&self, name: &str) -> String {
        let known = self.registry.ops().chain(&self.own.by_index).map(OpDef::name);
        // By its letters alone, Rust's `i64::add` would be nearest to `u64::add`.
        let respelt = name.replace("i64", "int").replace("f64", "float");
        format!("there is no op named `{name}`{}", did_you_mean(most_similar(&respelt, known)))
    }

    pub(crate) fn committed_memory(&self) -> Memory {
        let own_schemas = self.own.by_index.iter().filter_map(OpDef::schema);
        let schemas = own_schemas
            .map(|schema| size_of::<(Schema, [usize; 2])>() + schema.owned_bytes())
            .chain(self.lines().map(Schema::owned_bytes));
        let names = self.own.by_index.iter().map(|def| 3 * def.name().len());
        self.own.committed_memory()
            + Memory::of_index_map(&self.lines)
            + Memory::of_index_map(&self.undeclared)
            + Memory::exactly(schemas.chain(names).sum())
    }
}
