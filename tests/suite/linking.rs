//! Linking modules, and their budgets.

use inlayer::ir::{LimitError, Limits};
use inlayer::passes::{Catalog, PassError};
use inlayer::prelude::*;
use inlayer::testing::Differential;

use crate::pipelines::GENERATOR;
use crate::round_trip::{parser, print};
use crate::{after, call_chain, compile, parse, parse_main};

const CALLER: &str = r#"op my::shared(int x) -> int
graph @main(%x : int):
  %f : Function = prim::Constant[name="look_up"]()
  %t : (int, str)[] = prim::CallFunction(%f, %x)
  %n : int = list::len(%t)
  return (%n)"#;

const CALLEE: &str = r#"op my::other(float x) -> ()
op my::shared(int x) -> int
buffer 0 : int = [4, 5]
graph @look_up(%i : int):
  %table : Slice(int) = prim::Buffer[id=0]()
  %x : int = slice::get(%table, %i)
  %s : str = prim::Constant[value="s"]()
  %p : (int, str) = tuple::new(%x, %s)
  %t : (int, str)[] = list::new(%p)
  return (%t)"#;

#[test]
fn inlining_crosses_modules_and_errors_name_the_right_file() {
    let [caller, callee] = [("caller.ir", CALLER), ("callee.ir", CALLEE)]
        .map(|(file, text)| parser().file(file).parse(text).unwrap());
    for (mut module, other) in [(caller.clone(), callee.clone()), (callee, caller)] {
        module.link(other).unwrap();
        module.set_entries(&["main"]).unwrap();
        let module = after("inline-all", module);
        assert!(module.graphs.len() == 1 && print(&module).matches("op my::").count() == 2);
        for main in compile(&module) {
            assert_eq!(main.call(&[Data::Int(1)]).unwrap(), Data::Int(1));
            assert_eq!(
                main.call(&[Data::Int(2)]).unwrap_err().to_string(),
                "list index out of range\n  in look_up at callee.ir:6\n  in main at caller.ir:4"
            );
        }
    }
}

#[test]
fn a_clash_is_named_and_loses_nothing() {
    let cases = [
        (CALLER.to_owned(), "there is already a graph named `main`"),
        (
            CALLEE.replace("shared(int x)", "shared(float x)"),
            "the `op` line `my::shared(float x) -> int` clashes",
        ),
        (
            CALLEE.replace("return (%t)", "return (%p)"),
            "the use of `look_up` does not fit its definition, (int) -> ((int, str)): it gives ((int, str)), but is declared to give ((int, str)[])",
        ),
        (
            "graph @f(%x : int):\n= my::shared(%x)\nreturn ()".into(),
            "`my::shared` has an `op` line in one module",
        ),
    ];
    for (text, message) in &cases {
        for (first, second) in [(CALLER, &**text), (text, CALLER)] {
            let mut module = parse(first);
            let error = module.link(parse(second)).unwrap_err();
            assert!(
                error.message.starts_with(message)
                    || (first != CALLER && error.message.contains("clashes")),
                "{error}"
            );
            assert_eq!(
                [print(&module), print(&error.module)],
                [first, second].map(|text| print(&parse(text)))
            );
        }
    }
    assert!(
        parse(CALLER)
            .link(Module::new(Registry::new()))
            .unwrap_err()
            .message
            .contains("different registries")
    );
}

#[test]
fn subgraphs_of_two_modules_stay_apart() {
    let forking = |name| {
        format!(
            "graph @{name}():\n  = prim::fork_0()\n  return ()\nwith prim::fork_0 = graph():\n  = my::{name}()\n  return ()\n"
        )
    };
    let mut module = parse(&forking("a"));
    module.link(parse(&forking("b"))).unwrap();
    assert_eq!(print(&module), print(&parse(&(forking("a") + &forking("b")))));
}

#[test]
fn generated_programs_behave_the_same_in_another_module() {
    let host = Parser::new(GENERATOR.registry().clone())
        .parse(
            "graph @host(%x : (str, f32)[]):\n%y : int = list::len(%x) # host.dsl:1:1\nreturn (%y)",
        )
        .unwrap();
    for seed in 0..200 {
        let link = |module: &mut Module| {
            let guest = after("inline", std::mem::replace(module, host.clone()));
            module.link(guest)
        };
        Differential::new()
            .engines(&[Engine::Interpreter])
            .check(&GENERATOR.case_for_seed(seed).unwrap(), link)
            .unwrap();
    }
}

#[test]
fn passing_the_budget_is_an_error_and_the_module_stays_valid() {
    let twice =
        "%y : int = prim::CallFunction(%f, %x)\n%z : int = prim::CallFunction(%f, %y)\nreturn (%z)";
    let (text, limits) = (
        call_chain(16, "%y : int = int::mul(%x, %x)\nreturn (%y)", twice),
        Limits { bytes: Some(100_000), ..Limits::default() },
    );
    let mut module = parse_main(&text);
    module.context.set_limits(limits);
    let error = Catalog::default().pipeline("inline-all").unwrap().run(&mut module).unwrap_err();
    assert!(matches!(error, PassError::Limit { error: LimitError::Bytes(100_000), .. }));
    let mut module = after("default", module);
    let mut b = module.function("large", &[], &[]).unwrap();
    (0..2000).for_each(|number| _ = b.bool(number % 2 == 0).unwrap());
    assert!(b.finish().unwrap_err().message.contains("memory budget of 100000 bytes"));
    let large = format!("graph @large():\n{}return ()", "= my::op()\n".repeat(5000));
    assert!(module.link(parse(&large)).unwrap_err().message.contains("memory budget"));
    assert!(parser().limits(limits).parse(&large).unwrap_err().line < 3000);
    assert!(module.verify().is_ok() && module.committed_memory().committed <= 100_000);
}

#[test]
fn compacting_gives_back_what_was_erased() {
    let mut module =
        parse_main(&format!("graph @main():\n{}return ()", "= my::op()\n".repeat(10_000)));
    let graph = module.graphs.iter_mut().next().unwrap();
    graph
        .body()
        .nodes()
        .skip(10)
        .map(|node| node.id())
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(|node| graph.erase(node).unwrap());
    let before = module.committed_memory();
    module.compact().unwrap();
    assert!(
        before.committed > 680_000
            && before.live < 10_000
            && module.committed_memory().committed < 10_000
    );
}

#[test]
fn the_commands_take_several_files() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("callee.ir");
    let file = std::fs::write(&file, CALLEE).map(|()| file.to_str().unwrap()).unwrap();
    assert_eq!(
        crate::cli::run(&["run", "-", file, "-O", "1"], CALLER),
        (0, "1\n".into(), String::new())
    );
    assert_eq!(
        crate::cli::run(&["opt", "-", file, "--entry", "main", "-p", "inline-all"], CALLER)
            .1
            .matches("graph @")
            .count(),
        1
    );
    let (status, _, error) = crate::cli::run(&["opt", file, file], "");
    assert!(status == 1 && error.contains("cannot link") && error.contains("`look_up`"));
}

#[test]
fn each_module_keeps_its_own_internal_function_of_one_name() {
    let [mut module, other] = [("main", "int::neg"), ("other", "int::abs")].map(|(entry, op)| {
        let mut module = parse(&format!(
            "graph @{entry}(%x : int):
               %f : Function = prim::Constant[name=\"helper\"]()
               %y : int = prim::CallFunction(%f, %x)
               return (%y)
             graph @helper(%x : int):
               %y : int = {op}(%x)
               return (%y)"
        ));
        module.set_entries(&[entry]).unwrap();
        module
    });
    module.link(other).unwrap();
    let program = Program::new(&module, Engine::default()).unwrap();
    let call = |entry| program.function::<(i64,), i64>(entry).unwrap().call((3,)).unwrap();
    assert_eq!((call("main"), call("other")), (-3, 3));
}
