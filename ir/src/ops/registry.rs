//! The ops and types that a compiler knows, before it has seen any module.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::{Effects, OpDef, Operands, Schema, Traits};
use crate::buffer::BufferRegistry;
use crate::eval::{Evaluation, Prim, RustFn, Scalar};
use crate::limits::{LimitError, Limits};
use crate::memory::Memory;
use crate::op_id::{DefinedOp, Op};
use crate::syntax::Cursor;
use crate::text::TextRules;
use crate::types::{AnnotationRule, Contents, Parts, SubtypeRule, Type, TypeKind, Types};

/// Gives the effects of an op that an `op` line declares, from those that its schema shows.
pub type EffectRule = fn(&Types, &Schema, Effects) -> Effects;

/// Why an op could not be defined.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DefineError {
    /// The schema or the name does not parse.
    #[error("{message}, at byte {offset} of `{text}`")]
    Syntax {
        /// What was to be read.
        text: String,
        /// Where in it the fault is.
        offset: usize,
        /// What the fault is.
        message: String,
    },
    /// The name is taken, and the two cannot be overloads of each other.
    #[error("`{0}` is already defined")]
    Duplicate(String),
    /// The op's formula does not have the types of its schema.
    #[error("the formula of `{0}` does not fit its types")]
    Formula(String),
    /// The op's schema was read by another registry.
    #[error("the schema of `{0}` has a type of another registry")]
    ForeignType(String),
    /// There are too many ops.
    #[error(transparent)]
    Limit(#[from] LimitError),
}

/// Definitions, by id and by name.
#[derive(Clone, Default)]
pub(super) struct Definitions {
    pub(super) by_index: Vec<OpDef>,
    by_name: IndexMap<Box<str>, SmallVec<[Op; 2]>, FxBuildHasher>,
}

impl Definitions {
    /// Gives `def` an id, without making it an overload of its name.
    pub(super) fn push(
        &mut self,
        first_index: usize,
        def: OpDef,
        refers_to_graph: bool,
    ) -> Result<Op, LimitError> {
        let index = first_index + self.by_index.len();
        if index >= Op::LIMIT {
            return Err(LimitError::Ops(Op::LIMIT));
        }
        self.by_index.push(def);
        Ok(Op::new(index, refers_to_graph))
    }

    pub(super) fn reserve(&mut self, count: usize) {
        self.by_index.reserve(count);
        self.by_name.reserve(count);
    }

    pub(super) fn committed_memory(&self) -> Memory {
        Memory::of_vec(&self.by_index) + Memory::of_index_map(&self.by_name)
    }

    pub(super) fn add_overload(&mut self, name: impl Into<Box<str>>, op: Op) {
        self.by_name.entry(name.into()).or_default().push(op);
    }

    pub(super) fn all_overloads(&self) -> impl Iterator<Item = Op> {
        self.by_name.values().flatten().copied()
    }

    pub(super) fn overloads(&self, name: &str) -> &[Op] {
        self.by_name.get(name).map_or(&[], |ops| ops)
    }
}

/// Ops, and the types that they mention. Fill one in, then share it among modules in an [`Arc`].
#[derive(Clone)]
pub struct Registry {
    pub(crate) types: Arc<Types>,
    pub(super) ops: Definitions,
    pub(super) open_namespaces: IndexSet<Box<str>, FxBuildHasher>,
    pub(super) effect_rules: Vec<EffectRule>,
    pub(crate) text_rules: Vec<Arc<dyn TextRules>>,
    has_extensions: bool,
    /// How many ops every registry starts with.
    standard_count: usize,
    buffers: BufferRegistry,
    pub(super) prims: FxHashMap<Prim, Op>,
}

impl Default for Registry {
    fn default() -> Self {
        Self::new()
    }
}

impl Registry {
    /// A registry of the standard ops.
    pub fn new() -> Self {
        let mut ops = Definitions::default();
        for (op, def) in super::core::definitions() {
            // A function constant shares its name with the others, and is told by its attribute.
            if op != Op::FUNCTION {
                ops.add_overload(def.name(), op);
            }
            ops.by_index.push(def);
        }
        let mut registry = Self {
            types: Arc::default(),
            ops,
            open_namespaces: IndexSet::default(),
            effect_rules: Vec::new(),
            text_rules: Vec::new(),
            has_extensions: false,
            standard_count: 0,
            prims: FxHashMap::default(),
            buffers: BufferRegistry::default(),
        };
        super::standard::register(&mut registry).expect("the standard ops are well formed");
        registry.standard_count = registry.ops.by_index.len();
        registry
    }

    /// Whether `op` is one that has the same id in every registry.
    pub(crate) fn is_standard(&self, op: Op) -> bool {
        op.index() < self.standard_count
    }

    /// Its types. Those made here mean the same in every module that uses the registry.
    pub fn types(&self) -> &Types {
        &self.types
    }

    /// The large constants that its modules, and their programs, share.
    pub fn buffers(&self) -> &BufferRegistry {
        &self.buffers
    }

    /// Reads a schema such as `my::clamp(float x, float low, float high) -> float`.
    pub fn schema(&self, text: &str) -> Result<Schema, DefineError> {
        read_whole(text, |cursor| Schema::read(cursor, &self.types, Limits::default()))
    }

    /// Adds an op. Ops with schemas may share a name if their overload names differ.
    pub fn define(&mut self, def: impl Into<OpDef>) -> Result<DefinedOp, DefineError> {
        let def: OpDef = def.into();
        let name = read_whole(def.name(), Cursor::op_name)?.to_owned();
        let clashes = |&other: &Op| match (self.ops.by_index[other.index()].schema(), def.schema())
        {
            (Some(old), Some(new)) => old.overload() == new.overload(),
            _ => true,
        };
        if self.ops.overloads(&name).iter().any(clashes) {
            return Err(DefineError::Duplicate(format!("{def:?}")));
        }
        if let Some(schema) = def.schema() {
            let params = schema.params().iter().map(|param| &param.ty);
            if !params.chain(schema.results()).all(|&ty| self.types.contains(ty)) {
                return Err(DefineError::ForeignType(name));
            }
        }
        if let Some(Evaluation::Formula(formula)) = def.evaluation() {
            let fits = |schema: &Schema| {
                let params: Vec<_> =
                    schema.params().iter().map(|param| Scalar::of(param.ty)).collect();
                formula.fits(&params) && schema.results() == [formula.result().ty()]
            };
            if !def.schema().is_some_and(fits) {
                return Err(DefineError::Formula(name));
            }
        }
        self.add(def)
    }

    /// Adds an op that is known to be well formed.
    pub(super) fn add(&mut self, mut def: OpDef) -> Result<DefinedOp, DefineError> {
        static SERIALS: AtomicU64 = AtomicU64::new(1);
        self.has_extensions |= !def.extensions.is_empty();
        let is_call = def.callee_rule().is_some();
        let serial = SERIALS.fetch_add(1, Ordering::Relaxed);
        def.serial = serial;
        let name = def.name.clone();
        let op = self.ops.push(0, def, is_call)?;
        self.ops.add_overload(name, op);
        Ok(DefinedOp { op, serial })
    }

    /// Adds an op whose types and evaluation are those of a Rust function or closure. If that gives
    /// `()`, the op has no result; if it gives an `Err`, the op raises.
    ///
    /// `effects` must tell the whole truth, since passes act on them. What the signature shows goes
    /// without saying: that it reads its operands, raises if it gives a `Result`, and changes any
    /// state that it takes.
    pub fn define_function<Signature, F: RustFn<Signature>>(
        &mut self,
        name: &str,
        effects: Effects,
        function: F,
    ) -> Result<DefinedOp, DefineError> {
        let (params, result) = F::signature(&self.types);
        let schema = Schema::new(
            name,
            &params,
            (result != Type::NONE).then_some(result).as_slice(),
            &self.types,
        );
        let mut implied = Traits::empty();
        implied.set(Traits::RAISES, F::MAY_FAIL);
        implied.set(Traits::READS_STATE | Traits::WRITES_STATE, F::TAKES_STATE);
        let effects = effects.reading(Operands::ALL).with(Traits::FRESH | implied);
        self.define(
            OpDef::from(schema).with_effects(effects).evaluated_by(Evaluation::function(function)),
        )
    }

    /// Whether any op has an extension, such as an expansion. If not, no one need look for them.
    pub(crate) fn has_extensions(&self) -> bool {
        self.has_extensions
    }

    /// Every op, in the order of definition.
    pub fn ops(&self) -> impl Iterator<Item = &OpDef> {
        self.ops.by_index.iter()
    }

    /// Says that `namespace` has more overloads than the registry knows. A node of it that matches
    /// none is then an undeclared op and not an error, unless the text declares its name.
    pub fn open_namespace(&mut self, namespace: &str) {
        self.open_namespaces.insert(namespace.into());
    }

    /// Adds a rule for the effects that schemas hide.
    pub fn add_effect_rule(&mut self, rule: EffectRule) {
        self.effect_rules.push(rule);
    }

    /// Adds rules for the text that another program prints.
    pub fn add_text_rules(&mut self, rules: impl TextRules + 'static) {
        self.text_rules.push(Arc::new(rules));
    }

    /// Defines a named type without parameters, so that schemas do not take it for a variable. A
    /// name that is taken is refused, as by [`define_alias`](Self::define_alias).
    pub fn define_type(&mut self, name: &str, contents: Contents) -> Type {
        let ty = self.define_atom(name, self.types.named(name, &[]));
        if self.types.contains(ty) {
            Arc::make_mut(&mut self.types).vocabulary_mut().contents.insert(ty, contents);
        }
        ty
    }

    /// Defines `name` as another spelling of `ty`. If another type has the name, that keeps it, and
    /// what this gives is an error wherever it is used.
    pub fn define_alias(&mut self, name: &str, ty: Type) -> Type {
        self.define_atom(name, self.types.intern(Parts::new(TypeKind::Alias, name, &[ty])))
    }

    fn define_atom(&mut self, name: &str, ty: Type) -> Type {
        let atoms = &self.types.vocabulary().atoms;
        match Type::singleton_named(name).or_else(|| atoms.get(name).copied()) {
            Some(owner) if owner != ty => return Type::MISNAMED,
            None if self.types.contains(ty) => {
                Arc::make_mut(&mut self.types).vocabulary_mut().atoms.insert(name.into(), ty);
            }
            _ => {}
        }
        ty
    }

    /// Says that the type `name` takes parameters, as in `Future(t)`.
    pub fn define_generic_type(&mut self, name: &str) {
        Arc::make_mut(&mut self.types).vocabulary_mut().generics.insert(name.into());
    }

    /// Adds a rule for types that are printed with details, such as `Float(2, 3)`.
    pub fn add_annotation_rule(&mut self, rule: AnnotationRule) {
        Arc::make_mut(&mut self.types).vocabulary_mut().annotations.push(rule);
    }

    /// Adds a rule for what flows into, or out of, named types.
    pub fn add_subtype_rule(&mut self, rule: SubtypeRule) {
        Arc::make_mut(&mut self.types).vocabulary_mut().subtyping.push(rule);
    }
}

impl std::fmt::Debug for Registry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.ops()).finish()
    }
}

fn read_whole<'t, T>(
    text: &'t str,
    read: impl FnOnce(&mut Cursor<'t>) -> crate::syntax::Parsed<T>,
) -> Result<T, DefineError> {
    let mut cursor = Cursor::new(text);
    read(&mut cursor)
        .and_then(
            |value| {
                if cursor.is_at_end() { Ok(value) } else { Err(cursor.expected("nothing more")) }
            },
        )
        .map_err(|error| DefineError::Syntax {
            text: text.into(),
            offset: error.range.start,
            message: error.message,
        })
}
