//! What PyTorch and its logs print is read, and other formats are refused by name.

use crate::cli::run;
use crate::parse;
use crate::round_trip::{parser, print};

const PLAIN: &str = "\
graph(%side : int):
  %job : Future[int] = prim::fork_0(%side) # tiles.py:3:8
  return (%job)
with prim::fork_0 = graph(%side : int):
  %area : int = aten::mul(%side, %side)
  return (%area)
";

fn error(text: &str) -> String {
    parser().parse(text).unwrap_err().to_string()
}

fn prefixed(prefix: &str, text: &str) -> String {
    text.lines().map(|line| format!("{prefix}{line}\n")).collect()
}

#[test]
fn a_graph_is_read_out_of_a_log() {
    let titled = format!("graph after inlining: \n{PLAIN}op count is 2");
    let forms = [
        prefixed("[UPDATE peephole.cpp:88] ", PLAIN),
        prefixed("[rank3]: [DEBUG inliner.cpp:7] ", &titled),
        format!("Exported graph: {PLAIN}"),
        format!("INFO:root:{PLAIN}"),
        format!("Before fusion:\n{PLAIN}"),
        format!("// CHECK: graph(%x)\n{}", PLAIN.replace(":\n", ": // why\n  // CHECK-NOT: add\n")),
    ];
    for form in forms {
        assert_eq!(print(&parse(&form)), PLAIN, "{form}");
    }
}

#[test]
fn an_error_in_a_log_has_the_place_that_the_file_shows() {
    let message = error(&prefixed("[DUMP a.cpp:1] ", "graph():\n  return (%lost)"));
    assert!(message.contains("`%lost` is not defined") && message.contains(":2:26"), "{message}");
    assert!(error(&format!("stray words\n{PLAIN}")).contains("expected `graph` or `op`"));
    let mistyped = "graph @f():\n  return ()\nwith fork_0 = graph():\n  return ()";
    assert!(error(mistyped).contains("expected an op's name"));
}

#[test]
fn a_missing_type_is_the_ops_or_else_tensor() {
    let untyped = "
        graph(%image, %count : int, %go : bool):
          %low, %high = aten::aminmax(%image)
          %twice = aten::add(%count, %count)
          %pair = prim::TupleConstruct(%low, %twice)
          %other = prim::TupleConstruct(%twice, %low)
          %last = prim::Loop(%count, %go, %high)
            block0(%step, %carried):
              -> (%go, %carried)
          return (%pair, %last)";
    let printed = print(&parse(untyped));
    let declarations = [
        "%image : Tensor",
        "%low : Tensor, %high : Tensor",
        "%twice : int",
        "%pair : (Tensor, int)",
        "%other : (int, Tensor)",
        "%step : int, %carried : Tensor",
    ];
    for declaration in declarations {
        assert!(printed.contains(declaration), "{printed} lacks {declaration}");
    }
    assert!(error("graph(%image Tensor):\n  return ()").contains("expected `:`"));
    let text = "graph(%image):\n  return (%image)";
    let without_torch = inlayer::ir::Parser::new(inlayer::ir::Registry::new()).parse(text);
    assert!(without_torch.unwrap_err().message.starts_with("expected `:`"));
}

#[test]
fn a_submodules_name_may_hold_delimiters() {
    for name in ["p,q", "p, q", "f(g)", "p)", "k=3", "no # 2"] {
        let text = format!(
            "graph(%self : __torch__.Net, %p : int):
               %{name} : __torch__.Part = prim::GetAttr[name=\"part\"](%self)
               %out : Tensor = t::apply(%p, %{name}, %p, %{name}) # net.py:4:2
               return (%{name})"
        );
        let printed = print(&parse(&text));
        assert!(printed.contains(&format!("(%p, %\"{name}\", %p, %\"{name}\") #")), "{printed}");
    }
}

#[test]
fn autograds_tests_are_conditions() {
    for test in ["AutogradAnyNonZero", "AutogradAllZero", "AutogradAllNonZero"] {
        for line in [String::new(), format!("op prim::{test}(...) -> bool\n")] {
            let text = format!(
                "{line}graph(%a : Tensor, %b : Tensor):\n%is : int = prim::{test}(%a, %b)
                 = prim::If(%is)\nblock0():\n-> ()\nblock1():\n-> ()\nreturn ()"
            );
            assert!(print(&parse(&text)).contains("%is : bool"));
            let other = text.replace(test, "AutogradOther");
            assert!(parser().parse(&other).is_err());
        }
    }
}

#[test]
fn an_enums_value_has_the_type_that_its_node_states() {
    for ty in ["int", "float", "str"] {
        let text = format!(
            "op prim::EnumValue.int(AnyEnumType enum) -> int\n\n\
             graph(%mode : Enum<__torch__.Mode>):\n  \
             %value : {ty} = prim::EnumValue(%mode)\n  return (%value)\n"
        );
        assert_eq!(print(&parse(&text)), text);
    }
}

/// `best` becomes `None` in iteration 1, and each iteration adds it to `total`.
const LOOSE_LOOP: &str = "
    graph(%count : int, %go : bool):
      %one : int = prim::Constant[value=1]()
      %none : NoneType = prim::Constant()
      %best.3 : int, %total.3 : int = prim::Loop(%count, %go, %one, %one)
        block0(%i : int, %best.1 : int, %total.1 : int):
          %total.2 : int = aten::add(%total.1, %best.1) # best.py:5:4
          %stops : bool = aten::eq(%i, %one)
          %best.2 : int? = prim::If(%stops)
            block0():
              -> (%none)
            block1():
              -> (%total.2)
          -> (%go, %best.2, %total.2)
      %best.4 : int = prim::If(%go)
        block0():
          -> (%best.3)
        block1():
          -> (%one)
      return (%best.4, %total.3)";

#[test]
fn a_carried_value_that_is_printed_too_narrow_is_widened() {
    print(&parse(LOOSE_LOOP));
    for passes in ["inline-all", "default"] {
        let outcome = |count| run(&["run", "-", "-p", passes, count, "true"], LOOSE_LOOP);
        assert_eq!(outcome("1").1.trim(), "[2, 2]");
        assert_eq!(outcome("2").1.trim(), "[null, 4]");
        // PyTorch too fails where `None` reaches the addition.
        assert!(outcome("3").2.contains("best.py:5:4"));
    }
}

#[test]
fn a_carried_value_of_an_unrelated_type_is_still_refused() {
    let message = error(&LOOSE_LOOP.replace("-> (%go, %best.2,", "-> (%go, %stops,"));
    assert!(message.contains("the block yields (bool, bool, int)"), "{message}");
}

#[test]
fn other_formats_are_refused_by_name() {
    let formats = [
        ("graph():\n  %w : [num_users=2] = get_attr[target=w]\n  return w", "torch.fx"),
        ("graph():\n  %w : torch.Tensor [#users=1] = placeholder[target=w]", "torch.fx"),
        ("opcode    name    target    args\n------    ----    ------    ----", "torch.fx"),
        ("ExportedProgram:\n    class GraphModule(torch.nn.Module):", "`torch.export` program"),
        ("graph main_graph (\n  %w[FLOAT, 2x2]\n) {\n  return %w\n}", "ONNX"),
        ("graph(%w : Float(2, 2)) {\n  return (%w);\n}", "braces"),
        ("graph(%v : Tensor\n      %w : Tensor) {\n  return (%w);\n}", "braces"),
    ];
    for (text, name) in formats {
        let message = error(text);
        assert!(message.contains(name) && message.contains("torch/export.py"), "{message}");
    }
    let ours = "graph():\n  %s : str = prim::Constant[value=\"[num_users=1] [target=\"]()\n";
    assert!(error(ours).contains("expected a node or `return`"));
}
