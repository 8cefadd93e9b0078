//! What lowering knows of the whole module, and the signatures that follow from it.

use inlayer_ir::ops::TypeList;
use inlayer_ir::{Context, Graph, Graphs, OpDef, Symbol, Type, Types, ValueRef};

use super::layout::Layouts;
use super::{Form, Survey};
use crate::abi::{Callable, Origin, Signature};
use crate::lir::Names;

/// A graph of up to this many nodes is copied into what adapts it, which spares a call.
const MAX_COPIED_NODES: usize = 200;

#[derive(Clone, Copy)]
pub(crate) struct Source<'m> {
    pub(crate) context: &'m Context,
    /// With every op expanded that has no evaluation.
    pub(crate) graphs: &'m Graphs,
    /// The same, but for the ops that a back end has instructions for. If given, the bodies come
    /// from here.
    pub(crate) unexpanded: Option<&'m Graphs>,
    pub(crate) survey: &'m Survey,
    /// Whether some back end has instructions of an op's own.
    pub(crate) has_instructions: fn(&OpDef) -> bool,
}

/// How the host calls a graph.
pub(crate) struct Entry {
    pub(crate) callable: Callable,
    /// Each parameter's type, and the form in which the host passes it.
    pub(crate) params: Box<[(Type, Form)]>,
    /// `NoneType` for no result, and a tuple for several.
    pub(crate) result: (Type, Form),
}

/// The one type that stands for all of `results`.
pub(super) fn as_one(types: &Types, results: &[Type]) -> Type {
    match results {
        [] => Type::NONE,
        &[only] => only,
        _ => types.tuple(results),
    }
}

pub(super) fn plain_types<'g>(
    types: &Types,
    values: impl Iterator<Item = ValueRef<'g>>,
) -> TypeList {
    values.map(|value| types.plain(value.ty())).collect()
}

/// The parameters and results of the function type `signature`.
pub(super) fn parts_of(types: &Types, signature: Type) -> (&[Type], &[Type]) {
    types.signature(signature).expect("a callable's signature is a function type")
}

impl<'m> Source<'m> {
    fn graph(self, name: Symbol) -> &'m Graph {
        self.graphs.get(name).expect("the survey has found every graph that is named")
    }

    pub(super) fn body(self, name: Symbol) -> &'m Graph {
        self.unexpanded.and_then(|graphs| graphs.get(name)).unwrap_or_else(|| self.graph(name))
    }

    /// The graph whose nodes are in the code of `callable`.
    pub(super) fn graph_inside(self, callable: Callable) -> Option<&'m Graph> {
        match callable {
            Callable::Body(name) => Some(self.body(name)),
            Callable::Adapted { graph, .. }
                if self.graph(graph).node_count() <= MAX_COPIED_NODES =>
            {
                Some(self.body(graph))
            }
            _ => None,
        }
    }

    /// The number of nodes in the code of `callable`.
    pub(crate) fn size_of(self, callable: Callable) -> usize {
        self.graph_inside(callable).map_or(0, Graph::node_count)
    }

    /// The name of the graph that `callable` runs, or else what it is.
    #[cfg(feature = "native")]
    pub(crate) fn name_of(self, callable: Callable) -> String {
        match callable {
            Callable::Body(graph) | Callable::Adapted { graph, .. } => {
                self.context.text(graph).into()
            }
            _ => self.callable(callable),
        }
    }

    /// The plain types of a graph's parameters and results.
    pub(super) fn own_signature(self, name: Symbol) -> [TypeList; 2] {
        let (types, body) = (self.context.types(), self.graph(name).body());
        [plain_types(types, body.params()), plain_types(types, body.yields())]
    }

    /// What runs `graph` when it is called as `signature`, after what it has `captured`.
    pub(super) fn adapt(self, graph: Symbol, captured: &[Type], signature: Type) -> Callable {
        let (types, [params, results]) = (self.context.types(), self.own_signature(graph));
        if captured.is_empty() && parts_of(types, signature) == (&params[..], &results[..]) {
            return Callable::Body(graph);
        }
        Callable::Adapted { graph, captured: types.tuple(captured), signature }
    }

    /// The function type of `callable`, and the words that it takes and gives.
    pub(crate) fn signature(self, callable: Callable) -> (Type, Signature) {
        self.signature_with(callable, &mut Layouts::default())
    }

    pub(super) fn signature_with(
        self,
        callable: Callable,
        layouts: &mut Layouts,
    ) -> (Type, Signature) {
        let types = self.context.types();
        let (ty, takes_closure) = match callable {
            Callable::Body(name) => {
                let [params, results] = self.own_signature(name);
                (types.function(&params, &results), false)
            }
            Callable::Adapted { captured, signature, .. }
            | Callable::Bound { captured, signature } => {
                (signature, !types.args(captured).is_empty())
            }
            Callable::Bridge { signature, .. } => (signature, true),
        };
        let (params, results) = parts_of(types, ty);
        let mut params = layouts.words_of(types, params);
        params.extend(takes_closure.then_some(crate::abi::Ty::Object));
        (ty, Signature { params, results: layouts.words_of(types, results) })
    }

    /// The host passes scalars, objects and slices as they are, and all else as a pair.
    pub(crate) fn entry(self, graph: Symbol) -> Entry {
        let (types, [params, results]) = (self.context.types(), self.own_signature(graph));
        let mut layouts = Layouts::default();
        let mut form = |ty, has_slices| match layouts.of(types, ty).form {
            Form::Slice if has_slices => (ty, Form::Slice),
            form @ (Form::Scalar(_) | Form::Object) => (ty, form),
            _ => (ty, Form::Pair),
        };
        let params: Box<[_]> = params.iter().map(|&ty| form(ty, true)).collect();
        let result = match as_one(types, &results) {
            _ if results.is_empty() => (Type::NONE, Form::Unit),
            ty => form(ty, false),
        };
        let passed = |&(ty, form): &(Type, Form)| if form == Form::Pair { Type::ANY } else { ty };
        let taken: TypeList = params.iter().map(passed).collect();
        let given = (result.1 != Form::Unit).then(|| passed(&result));
        let callable = self.adapt(graph, &[], types.function(&taken, given.as_slice()));
        Entry { callable, params, result }
    }
}

impl Names for Source<'_> {
    fn types(&self) -> &Types {
        self.context.types()
    }

    fn callable(&self, callable: Callable) -> String {
        let types = self.context.types();
        let with = |captured: Type| match types.args(captured) {
            [] => String::new(),
            _ => format!(" with {}", types.display(captured)),
        };
        match callable {
            Callable::Body(name) => format!("{:?}", self.context.text(name)),
            Callable::Adapted { graph, captured, signature } => {
                let name = self.context.text(graph);
                format!("{name:?}{} as {}", with(captured), types.display(signature))
            }
            Callable::Bound { captured, signature } => {
                format!("a closure{} as {}", with(captured), types.display(signature))
            }
            Callable::Bridge { actual, signature } => {
                format!("a {} as {}", types.display(actual), types.display(signature))
            }
        }
    }

    fn place(&self, (graph, location): Origin) -> Option<String> {
        let frames = self.context.frames(graph, location.span.into());
        frames[0].place.as_ref().map(|place| place.to_string().escape_debug().to_string())
    }
}
