//! Drawings for Graphviz.

use inlayer::dot;

use crate::cli::run;
use crate::{parse, parse_main};

#[test]
fn blocks_are_frames_and_an_exit_leads_to_its_scope() {
    let module = parse(
        "graph @first(%limit : int, %stop : bool):
           %found : int = prim::Scope[label=s]()
             block0():
               %go : bool = prim::Constant[value=1]()
                = prim::Loop(%limit, %go) # search.dsl:2:5
                 block0(%i : int):
                    = t::log(%i)
                    = prim::If(%stop)
                     block0():
                       exit s (%i)
                     block1():
                       -> ()
                   -> (%go)
               -> (%limit)
           return (%found)",
    );
    insta::assert_snapshot!(dot::graph(&module, "first").unwrap());
    assert!(dot::graph(&module, "frist").unwrap_err().to_string().contains("`first`?"));
}

#[test]
fn the_call_graph_shows_what_the_inliner_decided() {
    let text = r#"
        graph @main(%x : int, %any : Function):
          %small : Function = prim::Constant[name="small"]()
          %shy : Function = prim::Constant[name="shy"]()
          %a : int = prim::CallFunction(%small, %x)
          %b : int = prim::CallFunction(%small, %a)
          %c : int = prim::CallFunction(%shy, %b)
          %d : int = prim::CallFunction(%any, %c)
          return (%d)
        graph @small(%x : int):
          %y : int = t::op(%x)
          return (%y)
        graph @shy(%x : int) [inline=never]:
          %y : int = t::op(%x)
          return (%y)"#;
    let (status, drawing, log) = run(&["dot", "-", "-O", "--calls", "--entry", "main"], text);
    assert_eq!((status, &*log), (0, ""));
    insta::assert_snapshot!(drawing);
    assert!(dot::calls(&parse_main(text), []).contains("called ×2"));
}

#[test]
fn names_and_strings_stay_text() {
    let module = parse(
        r#"graph @"a\"]; n0 -> n0 \\N &lt;\n"():
             %s : str = prim::Constant[value="\\G\"}"]()
             return (%s)"#,
    );
    let drawing = dot::calls(&module, []);
    assert!(drawing.contains(r#"[label="a\"]; n0 -> n0 \\N &amp;lt;\\n\l"#), "{drawing}");
    let drawing = dot::graph(&module, "a\"]; n0 -> n0 \\N &lt;\n").unwrap();
    assert!(drawing.contains(r#"%s = \"\\\\G\\\"}\"\l"#), "{drawing}");
}

#[test]
fn the_deepest_nesting_is_drawn_on_a_small_stack() {
    let depth = 4000;
    let (open, close) =
        ("= prim::Scope[label=s]()\nblock0():\n".repeat(depth), "-> ()\n".repeat(depth));
    let drawing = dot::graph(&parse(&format!("graph @f():\n{open}{close}return ()")), "f").unwrap();
    assert_eq!(drawing.matches("subgraph cluster").count(), depth);
}
