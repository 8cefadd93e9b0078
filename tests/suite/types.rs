//! Subtyping, and the choice among overloads.

use inlayer::ir::{Operands, Traits, Type};
use inlayer::prelude::*;

use crate::parse;

#[test]
fn subtyping() {
    // The two types, whether the first flows into the second, and whether the second into the
    // first.
    let cases = [
        ("int", "float", false, false),
        ("int", "int?", true, false),
        ("NoneType", "int[]?", true, false),
        ("int?", "Union(str, NoneType, int)", true, false),
        ("int??", "Union(NoneType, int)", true, true),
        ("float", "Scalar", true, false),
        ("bool", "Scalar", false, false),
        ("Dict(str, int)[]", "Any", true, false),
        ("(int, str)", "(int?, Any)", true, false),
        ("(int, str)", "(int, str, int)", false, false),
        ("(int, str)", "Union((float, str), (int?, str?))", true, false),
        ("NamedTuple(a : int)", "(int?)", true, false),
        ("NamedTuple(a : int)", "NamedTuple(b : int)", false, false),
        ("int[]", "int?[]", false, false),
        ("Dict(str, int)", "Dict(str, int?)", false, false),
        ("Union(int, str)[]", "Union(str, int)[]", true, true),
        ("SliceMut(float)", "Slice(float)", true, false),
        ("float[]", "Slice(float)", false, false),
        ("Function(int? -> int)", "Function(int -> int?)", true, false),
        ("Function(->)", "Function", true, false),
        ("Float(2, 3)[]", "Tensor[]", true, true),
        ("Future[Long(device=cpu)]", "Future(Tensor)", true, true),
        ("__torch__.Net", "InterfaceType<Stage>", true, false),
        ("__torch__.Net", "__torch__.Other", false, false),
        ("__torch__.Point[]", "NamedTuple(x : float)[]", true, true),
    ];
    for (first, second, forwards, backwards) in cases {
        let module = parse(&format!("graph(%a : {first}, %b : {second}):\nreturn ()"));
        let (types, body) = (module.context.types(), module.graph("").unwrap().body());
        let [a, b] = [0, 1].map(|index| body.param(index).unwrap().ty());
        assert_eq!(
            (types.is_subtype(a, b), types.is_subtype(b, a)),
            (forwards, backwards),
            "{first} and {second}"
        );
        assert_eq!([a, b].map(|ty| types.display(ty).to_string()), [first, second]);
        assert!(types.are_subtypes(&[a, b], &[types.join(a, b); 2]));
    }
}

#[test]
fn a_type_is_interned_once_also_across_threads() {
    let registry = Registry::new();
    let shared = registry.types().list(Type::INT);
    let module = Module::new(registry);
    let types = module.context.types();
    let nest = || (0..1000).fold(shared, |ty, _| types.tuple(&[ty, Type::STR]));
    let [first, second] = std::thread::scope(|scope| {
        [scope.spawn(nest), scope.spawn(nest)].map(|thread| thread.join().unwrap())
    });
    assert_eq!((first, types.list(Type::INT), types.depth(first)), (second, shared, 1001));
}

#[test]
fn the_most_specific_overload_wins_in_any_order() {
    let mut lines = [
        "op t::f(Scalar a) -> Any",
        "op t::f.int(int a) -> Any",
        "op t::f.any(t a) -> Any",
        "op t::f.list(t[] a) -> Any",
        "op t::f.ints(int[] a) -> Any",
    ];
    for _ in 0..lines.len() {
        lines.rotate_left(1);
        for (ty, expected) in
            [("int", "int"), ("float", ""), ("str", "any"), ("str[]", "list"), ("int[]", "ints")]
        {
            let module = parse(&format!(
                "{}\ngraph(%x : {ty}):\n%y : int = t::f(%x)\nreturn ()",
                lines.join("\n")
            ));
            let op = module.graph("").unwrap().body().first().unwrap().op();
            assert_eq!(module.context.op(op).schema().unwrap().overload(), expected);
        }
    }
}

#[test]
fn effects_come_from_annotations_and_an_undeclared_op_may_do_anything() {
    let module = parse(
        "op t::put(t[](a!) list, t(b -> *) item) -> t[](a!)\ngraph(%xs : int[], %x : int):\n%a : int[] = t::put(%xs, %x)\n= t::unknown()\nreturn ()",
    );
    let effects: Vec<_> = module
        .graph("")
        .unwrap()
        .body()
        .nodes()
        .map(|node| module.context.op(node.op()).effects())
        .collect();
    assert_eq!((effects[0].writes, effects[0].stores), (Operands::at(0), Operands::at(1)));
    assert!(effects[0].aliases.contains(0) && !effects[0].has(Traits::WRITES_STATE));
    assert_eq!(effects[1], Effects::ANYTHING);
}
