//! Signatures in PyTorch's schema syntax: `aten::append.t(t[](a!) self, t(c -> *) el) -> t[](a!)`.

use std::sync::OnceLock;

use smallvec::SmallVec;

use super::{Application, Effects, Operands, Traits, TypeList};
use crate::eval::{Operator, Prim, Scalar};
use crate::limits::Limits;
use crate::syntax::types::TypeReader;
use crate::syntax::{Cursor, Parsed};
use crate::types::{Parts, Type, TypeKind, Types};

/// How deep a type with variables may nest. This bounds the recursion in matching.
const MAX_PATTERN_DEPTH: usize = 16;

/// A parameter of a schema.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Param {
    /// Its name.
    pub name: Box<str>,
    /// Its type, which may have variables.
    pub ty: Type,
}

/// What an `op` line says of its op's effects, in `[effects=...]` after the schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StatedEffects {
    /// `schema`: the op does only what its alias annotations show.
    Schema,
    /// `random`: besides, two runs of it may differ.
    Random,
    /// `any`: it may do anything.
    Any,
}

/// The name and signature of one overload.
#[derive(Clone, Debug)]
pub struct Schema {
    text: Box<str>,
    name: Box<str>,
    overload: Box<str>,
    params: Vec<Param>,
    takes_more: bool,
    results: TypeList,
    gives_more: bool,
    is_generic: bool,
    /// What the alias annotations show.
    annotated_effects: Effects,
    stated_effects: Option<StatedEffects>,
}

type Bindings = SmallVec<[Binding; 2]>;

struct Binding {
    variable: Type,
    ty: Type,
    /// It was bound inside an invariant type, so it cannot be widened.
    is_exact: bool,
}

impl Schema {
    pub(crate) fn owned_bytes(&self) -> usize {
        let params = self.params.iter().map(|param| size_of::<Param>() + param.name.len());
        self.text.len() + self.name.len() + self.overload.len() + params.sum::<usize>()
    }

    /// Reads a schema, up to the end of its results and of any `[effects=...]`.
    pub(crate) fn read(cursor: &mut Cursor<'_>, types: &Types, limits: Limits) -> Parsed<Self> {
        cursor.skip_blanks();
        let start = cursor.offset;
        let name = cursor.op_name()?;
        let overload = if cursor.eat_here(".") { cursor.word() } else { "" };
        cursor.expect("(")?;
        let (params, takes_more) = read_list(cursor, types, limits)?;
        cursor.expect("->")?;
        let (results, gives_more) = read_results(cursor, types, limits)?;
        let stated_effects = read_stated_effects(cursor)?;

        let is_generic = params.iter().chain(&results).any(|item| types.has_variables(item.ty));
        Ok(Self {
            text: cursor.since(start).trim_end().into(),
            name: name.into(),
            overload: overload.into(),
            annotated_effects: annotated_effects(&params, &results, takes_more),
            stated_effects,
            params: params
                .iter()
                .map(|item| Param { name: item.name.into(), ty: item.ty })
                .collect(),
            takes_more,
            results: results.iter().map(|item| item.ty).collect(),
            gives_more,
            is_generic,
        })
    }

    /// The schema of a pure op with these types, which have no variables.
    pub fn new(name: &str, params: &[Type], results: &[Type], types: &Types) -> Self {
        let params: TypeList = params.iter().map(|&ty| types.plain(ty)).collect();
        let given = match results {
            &[only] if only.kind() != TypeKind::Tuple => types.display(only).to_string(),
            _ => types.display_list(results),
        };
        let results = results.iter().map(|&ty| types.plain(ty)).collect();
        Self::pure(name, &params, results, |ty| types.display(ty).to_string(), &given)
    }

    /// The schema of the standard op that is `prim`. There are hundreds, and a program uses few, so
    /// each is made when it is first asked for.
    #[inline]
    pub(super) fn of_prim(prim: Prim) -> &'static Self {
        type OfOneScalar = [OnceLock<Box<Schema>>; Operator::ALL.len()];
        static MADE: [OfOneScalar; Scalar::ALL.len()] =
            [const { [const { OnceLock::new() }; _] }; _];
        MADE[prim.scalar as usize][prim.operator as usize].get_or_init(|| {
            let params = vec![prim.scalar.ty(); prim.operator.arity()];
            let results = [prim.result().ty()][..].into();
            let spell = |_| prim.scalar.name().to_owned();
            Box::new(Self::pure(&prim.to_string(), &params, results, spell, prim.result().name()))
        })
    }

    /// `spell` gives the text of a parameter's type, and `given` is that of the results.
    fn pure(
        name: &str,
        params: &[Type],
        results: TypeList,
        spell: impl Fn(Type) -> String,
        given: &str,
    ) -> Self {
        let params: Vec<Param> = (0..)
            .zip(params)
            .map(|(index, &ty)| Param { name: format!("x{index}").into(), ty })
            .collect();
        let listed: Vec<String> =
            params.iter().map(|param| format!("{} {}", spell(param.ty), param.name)).collect();
        Self {
            text: format!("{name}({}) -> {given}", listed.join(", ")).into(),
            name: name.into(),
            overload: "".into(),
            params,
            takes_more: false,
            results,
            gives_more: false,
            is_generic: false,
            annotated_effects: Effects::PURE,
            stated_effects: None,
        }
    }

    /// The schema as it was written.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The op's name, such as `aten::add`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What follows the dot, such as `int`, or nothing.
    pub fn overload(&self) -> &str {
        &self.overload
    }

    /// The parameters, without any `...`.
    pub fn params(&self) -> &[Param] {
        &self.params
    }

    /// The types of the results, without any `...`.
    pub fn results(&self) -> &[Type] {
        &self.results
    }

    /// What follows the schema in `[effects=...]`, if anything does.
    pub fn stated_effects(&self) -> Option<StatedEffects> {
        self.stated_effects
    }

    /// Adds `[effects=any]` to a schema that states no effects.
    pub(crate) fn assume_anything(&mut self) {
        self.text = format!("{} [effects=any]", self.text).into();
        self.stated_effects = Some(StatedEffects::Any);
    }

    /// What the text alone says that the op may do.
    pub(super) fn effects(&self) -> Effects {
        match self.stated_effects {
            None | Some(StatedEffects::Schema) => self.annotated_effects,
            Some(StatedEffects::Random) => self.annotated_effects.with(Traits::RANDOM),
            Some(StatedEffects::Any) => Effects::ANYTHING,
        }
    }

    pub(super) fn has_annotations_of(&self, other: &Self) -> bool {
        self.annotated_effects == other.annotated_effects
    }

    pub(super) fn has_signature_of(&self, other: &Self) -> bool {
        let params =
            |schema: &Self| schema.params.iter().map(|param| param.ty).collect::<TypeList>();
        (params(self), self.takes_more, &self.results, self.gives_more)
            == (params(other), other.takes_more, &other.results, other.gives_more)
    }

    /// Whether the operands have exactly the parameters' types.
    #[inline]
    pub(crate) fn takes_exactly(&self, operands: impl Iterator<Item = Type>) -> bool {
        self.params.iter().map(|param| param.ty).eq(operands)
    }

    pub(super) fn accepts(&self, types: &Types, operands: &[Type]) -> bool {
        self.bind(&Application { types, operands, attrs: &[], declared: None }).is_some()
    }

    /// Whether `other` accepts all that this does.
    pub(super) fn is_as_specific_as(&self, other: &Self, types: &Types) -> bool {
        let params: TypeList = self.params.iter().map(|param| param.ty).collect();
        (other.takes_more || !self.takes_more) && other.accepts(types, &params)
    }

    pub(super) fn result_types(&self, application: &Application<'_>) -> Result<TypeList, String> {
        let Application { types, operands, declared, .. } = *application;
        let Some(bindings) = self.bind(application) else {
            return Err(format!(
                "takes {}, but has {}",
                self.display_params(types),
                types.display_list(operands)
            ));
        };
        // Where the schema says nothing, the node does.
        let result = |(index, &ty): (usize, &Type)| match declared
            .and_then(|declared| declared.get(index))
        {
            Some(&declared) if ty == Type::ANY => declared,
            Some(&declared)
                if ty.kind() == TypeKind::Variable && substitute(types, ty, &bindings) == ty =>
            {
                declared
            }
            _ => substitute(types, ty, &bindings),
        };
        let mut results: TypeList = self.results.iter().enumerate().map(result).collect();
        if self.gives_more {
            results.extend(application.declared_results()?.into_iter().skip(self.results.len()));
        }
        Ok(results)
    }

    /// The types that a node's operands are taken as. Passes narrow the operands, but hardly these.
    pub(crate) fn operand_types(&self, application: &Application<'_>) -> TypeList {
        let (types, mut bindings) = (application.types, self.bind(application).unwrap_or_default());
        for (&pattern, &actual) in self.results.iter().zip(application.declared.unwrap_or_default())
        {
            bind(types, pattern, actual, false, &mut bindings);
        }
        let taken_as = |(index, &operand): (usize, &Type)| {
            let param = self.params.get(index).map(|param| substitute(types, param.ty, &bindings));
            param
                .filter(|&ty| !types.has_variables(ty) && types.plain(operand) != ty)
                .unwrap_or(operand)
        };
        application.operands.iter().enumerate().map(taken_as).collect()
    }

    pub(crate) fn display_params(&self, types: &Types) -> String {
        let params: TypeList = self.params.iter().map(|param| param.ty).collect();
        types.display_list(&params) + if self.takes_more { " and more" } else { "" }
    }

    fn bind(&self, application: &Application<'_>) -> Option<Bindings> {
        let Application { types, operands, declared, .. } = *application;
        if operands.len() < self.params.len()
            || (operands.len() > self.params.len() && !self.takes_more)
        {
            return None;
        }
        let mut bindings = Bindings::new();
        let pairs = || self.params.iter().map(|param| param.ty).zip(operands.iter().copied());
        if self.is_generic {
            pairs()
                .for_each(|(pattern, actual)| bind(types, pattern, actual, false, &mut bindings));
            // A pass may have narrowed the operands, but a `t[]` result stays what it was.
            for (&pattern, &actual) in self.results.iter().zip(declared.unwrap_or_default()) {
                if pattern.kind() != TypeKind::Variable {
                    bind(types, pattern, actual, false, &mut bindings);
                }
            }
        }
        pairs()
            .all(|(pattern, actual)| {
                types.is_subtype(actual, substitute(types, pattern, &bindings))
            })
            .then_some(bindings)
    }
}

fn bind(types: &Types, pattern: Type, actual: Type, is_exact: bool, bindings: &mut Bindings) {
    if !types.has_variables(pattern) {
        return;
    }
    let actual = types.plain(actual);
    match pattern.kind() {
        TypeKind::Variable => match bindings.iter_mut().find(|binding| binding.variable == pattern)
        {
            None => bindings.push(Binding { variable: pattern, ty: actual, is_exact }),
            Some(binding) if binding.is_exact => {}
            Some(binding) => {
                binding.ty = if is_exact { actual } else { types.join(binding.ty, actual) };
                binding.is_exact = is_exact;
            }
        },
        TypeKind::Optional => {
            for member in types.members(actual).filter(|&member| member != Type::NONE) {
                bind(types, types.args(pattern)[0], member, is_exact, bindings);
            }
        }
        kind if kind == actual.kind()
            || (kind, actual.kind()) == (TypeKind::Slice, TypeKind::SliceMut) =>
        {
            for (&pattern, &actual) in types.args(pattern).iter().zip(types.args(actual)) {
                bind(types, pattern, actual, is_exact || kind != TypeKind::Tuple, bindings);
            }
        }
        _ => {}
    }
}

#[inline]
fn substitute(types: &Types, pattern: Type, bindings: &Bindings) -> Type {
    if bindings.is_empty() || !types.has_variables(pattern) {
        return pattern;
    } else if let Some(binding) = bindings.iter().find(|binding| binding.variable == pattern) {
        return binding.ty;
    }
    let args: TypeList =
        types.args(pattern).iter().map(|&arg| substitute(types, arg, bindings)).collect();
    types.intern(Parts { args: &args, ..types.parts(pattern) })
}

/// A parameter or a result, as written.
struct Item<'t> {
    name: &'t str,
    ty: Type,
    annotations: Vec<&'t str>,
}

fn read_item<'t>(cursor: &mut Cursor<'t>, types: &Types, limits: Limits) -> Parsed<Item<'t>> {
    let (start, mut annotations) = (cursor.offset, Vec::new());
    let ty = TypeReader { types, limits, annotations: Some(&mut annotations) }.read(cursor)?;
    if types.has_variables(ty) && types.depth(ty) > MAX_PATTERN_DEPTH {
        return Err(cursor.error(
            start,
            format_args!("a type with variables may nest {MAX_PATTERN_DEPTH} deep at most"),
        ));
    }
    Ok(Item { name: cursor.word(), ty: types.plain(ty), annotations })
}

/// Reads items up to and including `)`, and tells whether `...` was among them.
fn read_list<'t>(
    cursor: &mut Cursor<'t>,
    types: &Types,
    limits: Limits,
) -> Parsed<(Vec<Item<'t>>, bool)> {
    let (mut items, mut has_more) = (Vec::new(), false);
    let mut continues = !cursor.eat(")");
    while continues {
        if cursor.eat("...") {
            has_more = true;
        } else if !cursor.eat("*") {
            items.push(read_item(cursor, types, limits)?);
            // A node spells out every operand, so a default means nothing here.
            if cursor.eat("=") {
                cursor.balanced(|cursor| cursor.peek() == b',')?;
            }
        }
        continues = cursor.list_continues(")")?;
    }
    Ok((items, has_more))
}

fn read_results<'t>(
    cursor: &mut Cursor<'t>,
    types: &Types,
    limits: Limits,
) -> Parsed<(Vec<Item<'t>>, bool)> {
    if cursor.eat("...") {
        return Ok((Vec::new(), true));
    }
    let mut ahead = *cursor;
    if ahead.eat("(") {
        let list = read_list(&mut ahead, types, limits)?;
        // Otherwise the parentheses were a tuple's, as in `(int, int)[]`.
        if !matches!(ahead.peek(), b'[' | b'?') {
            *cursor = ahead;
            return Ok(list);
        }
    }
    Ok((vec![read_item(cursor, types, limits)?], false))
}

fn read_stated_effects(cursor: &mut Cursor<'_>) -> Parsed<Option<StatedEffects>> {
    if !cursor.eat("[") {
        return Ok(None);
    }
    cursor.expect("effects=")?;
    let stated = cursor.choice(&[
        ("schema", StatedEffects::Schema),
        ("random", StatedEffects::Random),
        ("any", StatedEffects::Any),
    ])?;
    cursor.expect("]")?;
    Ok(Some(stated))
}

/// A schema says nothing of raising, so its op is taken to be valid only where it stands.
fn annotated_effects(params: &[Item<'_>], results: &[Item<'_>], takes_more: bool) -> Effects {
    let mut effects = Effects::PURE.with(Traits::GUARDED | Traits::FRESH).reading(Operands::ALL);
    let result_annotations = || results.iter().flat_map(|result| &result.annotations);
    let gives_anything = result_annotations().any(|annotation| annotation.contains('*'));
    if gives_anything {
        effects.traits = Traits::GUARDED | Traits::READS_STATE;
    }
    if gives_anything || (takes_more && params.is_empty()) {
        effects = effects.aliasing(Operands::ALL);
    }
    let has_aliasing_result = result_annotations().next().is_some();
    for (index, param) in params.iter().enumerate() {
        for annotation in &param.annotations {
            let this = |holds: bool| if holds { Operands::at(index) } else { Operands::NONE };
            effects = (effects.writing(this(annotation.contains('!'))))
                .storing(this(annotation.contains('*')))
                .aliasing(this(has_aliasing_result));
        }
    }
    effects
}
