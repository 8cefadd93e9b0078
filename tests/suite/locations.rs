//! Errors show the same frames, whatever was inlined.

use inlayer::prelude::*;

use crate::{after, compile, parse_main};

const THREE_DEEP: &str = r#"
graph @main(%x : int, %y : int):
  %f : Function = prim::Constant[name="middle"]()
  %a : int = prim::CallFunction(%f, %x) # a.dsl:1:5
  %b : int = prim::CallFunction(%f, %y) # a.dsl:2:5
  return (%b)
graph @middle(%x : int):
  %f : Function = prim::Constant[name="inner"]()
  %r : int = prim::CallFunction(%f, %x) # a.dsl:5:9
  return (%r)
graph @inner(%x : int):
  %small : bool = int::le(%x, %x)
  %r : int = prim::If(%small)
    block0():
      %q : int = int::div(%x, %x) # b.dsl:8:13
      -> (%q)
    block1():
      -> (%x)
  return (%r)
"#;

#[test]
fn an_error_three_calls_deep_names_the_site_that_failed() {
    for passes in ["", "inline-all", "inline", "default"] {
        let module = after(passes, parse_main(THREE_DEEP));
        for main in compile(&module).chain(compile(&parse_main(&module.to_string()))) {
            for (args, line) in [([0, 1], 1), ([1, 0], 2)] {
                let expected = format!(
                    "division by 0\n  in inner at b.dsl:8:13\n  in middle at a.dsl:5:9\n  in main at a.dsl:{line}:5"
                );
                assert_eq!(
                    main.call(&args.map(Data::Int)).unwrap_err().to_string(),
                    expected,
                    "after `{passes}`"
                );
            }
        }
    }
}

#[test]
fn pooling_many_constants_keeps_the_first_location() {
    let constants: String = (1..=100_000)
        .map(|line| format!("%c{line} : int = prim::Constant[value=7]() # a.dsl:{line}:1\n"))
        .collect();
    let module =
        after("fold", parse_main(&format!("graph @main():\n{constants}return (%c100000)")));
    assert_eq!(
        module.to_string(),
        "graph @main():\n  %c1 : int = prim::Constant[value=7]() # a.dsl:1:1\n  return (%c1)\n"
    );
}
