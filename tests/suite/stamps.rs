//! A module is not verified twice, a snapshot is independent, and no stamp outlives its truth.

use std::cell::Cell;
use std::sync::Arc;

use inlayer::ir::ops::{Application, TypeList};
use inlayer::ir::{At, Attr, EditError, Graph, Limits, NewNode, Op, Symbol};
use inlayer::prelude::*;

use crate::parse;

type Tested = Result<(), Box<dyn std::error::Error>>;

const CALLER: &str = "graph @main(%x : int):
  %f : Function = prim::Constant[name=\"callee\"]()
  %y : int = prim::CallFunction(%f, %x)
  return (%y)
";
const CALLEE: &str = "graph @callee(%x : int):
  %one : int = prim::Constant[value=1]()
  %y : int = int::add(%x, %one)
  return (%y)
";

/// The parser has verified it.
fn verified() -> Module {
    parse(&format!("{CALLER}{CALLEE}"))
}

fn name(module: &Module, text: &str) -> Symbol {
    module.context.find_symbol(text).unwrap()
}

/// Makes the graph invalid in itself, with the signature that it had.
fn spoil(graph: &mut Graph) {
    let constant = graph.body().first().unwrap().result(0).unwrap().id();
    graph.set_type(constant, Type::STR).unwrap();
}

#[track_caller]
fn assert_refused(module: &Module, why: &str) {
    for module in [module, &module.snapshot(), &module.clone()] {
        let message = module.verify().unwrap_err().message;
        assert!(message.contains(why), "{message}");
    }
}

#[test]
fn every_way_to_edit_a_graph_clears_its_stamp() {
    let ways: [fn(&mut Module, Symbol); 6] = [
        |module, name| spoil(module.graphs.get_mut(name).unwrap()),
        |module, name| spoil(module.graphs.iter_mut().find(|it| it.name() == name).unwrap()),
        |module, name| module.graphs.edit(name, |graph, _| spoil(graph)).unwrap(),
        |module, name| module.graphs.edit_many(&[name], |graphs, _| spoil(&mut graphs[0])),
        |module, name| spoil(module.graphs.insert(module.graphs.get(name).unwrap().clone())),
        |module, name| {
            let mut copy = module.graphs.get(name).unwrap().clone();
            spoil(&mut copy);
            module.graphs.insert(copy);
        },
    ];
    for edit in ways {
        let original = verified();
        let (text, callee) = (original.to_string(), name(&original, "callee"));
        for mut module in [verified(), original.snapshot(), original.clone()] {
            edit(&mut module, callee);
            assert_refused(&module, "no str");
            assert_refused(&module.extract("main").unwrap(), "no str");
            module.set_entries(&["main"]).unwrap();
            assert_refused(&module, "no str");
        }
        assert_eq!(original.to_string(), text);
    }
}

#[test]
fn calls_are_checked_again_when_their_callee_changes_or_comes() -> Tested {
    let mut module = verified();
    let callee = module.graphs.get_mut(name(&module, "callee")).unwrap();
    callee.add_param(callee.body().id(), Type::INT)?;
    assert_refused(&module, "of `callee` takes (int, int)");

    module.graphs.retain(|graph| graph.references().next().is_some());
    module.verify()?;
    module.add_graph("callee")?;
    assert_refused(&module, "of `callee` takes ()");
    Ok(())
}

#[test]
fn a_stamp_holds_only_under_its_limits() {
    let mut module = verified();
    module.context.set_limits(Limits { nodes: 3, ..Limits::default() });
    assert_refused(&module, "node limit");

    let mut module = parse("graph @main(%x : int[][]):\n  return (%x)\n");
    module.context.set_limits(Limits { nesting: 1, ..Limits::default() });
    assert_refused(&module, "nesting limit");
}

#[test]
fn a_stamp_holds_only_while_its_buffers_are_there() -> Tested {
    let mut module = Module::new(Registry::new());
    let mut b = module.function("main", &[], &[])?;
    b.buffer(&vec![1_i64, 2].into())?;
    b.finish()?;
    module.verify()?;

    let mut dropped = module.snapshot();
    dropped.context.retain_buffers(|_| false);
    assert_refused(&dropped, "buffer");

    let graphs = std::mem::take(&mut module.graphs);
    module.release_unused_buffers();
    module.graphs = graphs;
    assert_refused(&module, "buffer");
    Ok(())
}

/// Adds a function that gives a constant.
fn define(module: &mut Module, value: Attr, ty: Type) -> Built<()> {
    let mut b = module.function("f", &[], &[ty])?;
    let constant = b.constant(value, ty)?;
    b.return_(&[constant])?;
    b.finish().map(drop)
}

#[test]
fn stamps_do_not_follow_graphs_into_another_context() -> Tested {
    // The clones give the same id to different attributes.
    let empty = Module::new(Registry::new());
    let (mut ints, mut strings) = (empty.clone(), empty.clone());
    define(&mut ints, 1.into(), Type::INT)?;
    define(&mut strings, "one".into(), Type::STR)?;
    ints.verify()?;
    strings.verify()?;

    let mut host = strings.snapshot();
    host.graphs.insert(ints.graph("f")?.clone());
    assert_refused(&host, "no int");
    host.graphs = ints.graphs.clone();
    assert_refused(&host, "no int");
    std::mem::swap(&mut ints.context, &mut strings.context);
    assert_refused(&ints, "no int");
    assert_refused(&strings, "no str");
    Ok(())
}

#[test]
fn an_id_that_could_gain_a_meaning_later_is_refused() -> Tested {
    let other = verified();
    let mut module = Module::new(Registry::new());
    module.graphs.insert(Graph::new(name(&other, "callee")));
    assert_refused(&module, "name belongs to another module");

    let mut module = Module::new(Registry::new());
    let attrs = other.context.constant_attrs(1.into())?;
    let graph = module.add_graph("main")?;
    let constant = NewNode::new(Op::CONSTANT, &[], &[Type::NONE]).attrs(attrs);
    graph.insert(At::End(graph.body().id()), constant)?;
    assert_refused(&module, "attributes belong to another module");
    Ok(())
}

thread_local!(static ASKED: Cell<usize> = const { Cell::new(0) });

/// The rule of an op that takes exactly `Any`, and so minds a narrower operand.
fn takes_any(application: &Application<'_>) -> Result<TypeList, String> {
    ASKED.set(ASKED.get() + 1);
    match application.operands {
        [Type::ANY] => Ok(TypeList::new()),
        _ => Err("takes exactly Any".into()),
    }
}

fn dialect() -> Arc<Registry> {
    let mut registry = Registry::new();
    registry.define(OpDef::new("my::exact", takes_any)).unwrap();
    let call = OpDef::new("my::call", |_| Ok(TypeList::new()));
    registry.define(call.calling(|_| Some("callee".into()))).unwrap();
    registry.into()
}

#[test]
fn the_builder_vouches_only_for_what_it_has_checked() -> Tested {
    let mut module = Module::new(dialect());
    let mut b = module.function("main", &[Type::INT], &[])?;
    let variable = b.declare("v", Type::ANY)?;
    b.set(variable, b.param(0)?)?;
    let read = b.get(variable)?;
    b.apply("my::exact", &[read])?;
    b.finish()?;
    assert_refused(&module, "takes exactly Any");

    let mut module = Module::new(dialect());
    module.function("callee", &[Type::INT], &[])?.finish()?;
    let mut b = module.function("main", &[], &[])?;
    b.apply("my::call", &[])?;
    b.finish()?;
    assert_refused(&module, "of `callee` takes (int)");

    let mut module = Module::new(dialect());
    let mut b = module.function("main", &[], &[])?;
    let other = b.module().context.clone();
    let own = std::mem::replace(&mut b.module().context, other);
    b.int(7)?;
    b.module().context = own;
    b.finish()?;
    assert_refused(&module, "attributes belong to another module");
    Ok(())
}

/// Checks that `verify` asks the dialect's rule only in a debug build, which checks everything.
fn assert_remembered(module: &Module) {
    let count = |verify: &dyn Fn()| {
        ASKED.set(0);
        verify();
        ASKED.get()
    };
    assert_eq!(count(&|| module.verify_in_full().unwrap()), 1);
    assert!(module.unverified_graphs().next().is_none());
    assert_eq!(count(&|| module.verify().unwrap()), usize::from(cfg!(debug_assertions)));
}

#[test]
fn stamps_carry_over_to_copies() -> Tested {
    let mut built = Module::new(dialect());
    let mut b = built.function("main", &[Type::ANY], &[])?;
    b.apply("my::exact", &b.params())?;
    b.finish()?;
    built.function("other", &[], &[])?.finish()?;
    let parsed = Parser::new(dialect()).parse(&built.to_string())?;

    for mut module in [built, parsed] {
        assert_remembered(&module.snapshot());
        assert_remembered(&module.clone());
        assert_remembered(&module.extract("main")?);
        module.set_entries(&["other"])?;
        assert_remembered(&module);

        let other = name(&module, "other");
        module.graphs.get_mut(other);
        assert_eq!(module.unverified_graphs().collect::<Vec<_>>(), [other]);
    }
    Ok(())
}

#[test]
fn a_snapshot_shares_each_graph_until_it_is_edited() -> Tested {
    let mut module = verified();
    let (callee, text) = (name(&module, "callee"), module.to_string());
    let add = module.graph("callee")?.body().last().unwrap().id();
    let mut snapshot = module.snapshot();
    assert!(std::ptr::eq(module.graph("callee")?, snapshot.graph("callee")?));

    let graph = module.graphs.get_mut(callee).unwrap();
    let copy = graph.clone_node(add, At::After(add))?;
    assert_eq!(snapshot.to_string(), text);
    assert_eq!(snapshot.graph("callee")?.node(add)?.id(), add);
    assert_eq!(snapshot.graph("callee")?.node(copy), Err(EditError::Stale));
    assert!(std::ptr::eq(module.graph("main")?, snapshot.graph("main")?));

    let edited = module.to_string();
    snapshot.set_entries(&["main"])?;
    optimize(&mut snapshot)?;
    define(&mut snapshot, 2.into(), Type::INT)?;
    assert_eq!(module.to_string(), edited);
    assert_eq!(module.clone().graph("callee")?.node(add), Err(EditError::Stale));
    Ok(())
}
