//! The picture language of `examples/picture`.

#[path = "../../examples/picture/language/mod.rs"]
mod language;

use inlayer::prelude::*;
use language::{Canvas, Renderer, compile, pipeline};

type Tested<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// The pixels, or the error, which every engine and pipeline must agree on.
fn render(source: &str, width: usize, height: usize) -> Result<Vec<u8>, String> {
    let module = compile("scene.pic", source, 0).map_err(|error| error.to_string())?;
    let mut outcomes = Vec::new();
    for pipeline in [Pipeline::new(), Pipeline::new().then(InlineAll), pipeline()] {
        let mut module = module.clone();
        pipeline.verify_each(true).run(&mut module).unwrap();
        for &engine in Engine::ALL {
            let renderer = Renderer::new(&module, engine, RunLimits::default()).unwrap();
            let pixels = renderer.render(Canvas { width, height, samples: 1 }, || {});
            outcomes.push(pixels.map_err(|error| error.to_string()));
        }
    }
    outcomes.iter().for_each(|outcome| assert_eq!(*outcome, outcomes[0]));
    outcomes.swap_remove(0)
}

fn scene(body: &str) -> String {
    format!("fn pixel(x: float, y: float) -> color {{\n{body}\n}}\n")
}

fn assert_snapshot(name: &str, text: String) {
    insta::with_settings!({snapshot_path => "../picture", prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, text);
    });
}

#[test]
fn the_ir_before_and_after_optimisation() -> Tested {
    let mut module = compile("small.pic", include_str!("../picture/small.pic"), 0)?;
    assert_snapshot("before", module.to_string());
    pipeline().run(&mut module)?;
    assert_snapshot("after", module.to_string());
    Ok(())
}

#[test]
fn the_rewrite_drops_what_the_default_pipeline_cannot() -> Tested {
    let count = |pipeline: Pipeline| -> Tested<usize> {
        let mut module = compile("", &scene("return vec(saturate(x), noise(x, y), x + y);"), 0)?;
        pipeline.run(&mut module)?;
        Ok(module.to_string().matches("picture::saturate").count())
    };
    assert_eq!((count(Pipeline::optimizing())?, count(pipeline())?), (4, 2));
    Ok(())
}

#[test]
fn engines_and_pipelines_give_the_same_pixels() -> Tested {
    for source in [
        include_str!("../../examples/picture/scenes/mandelbrot.pic"),
        include_str!("../../examples/picture/scenes/marble.pic"),
        include_str!("../../examples/picture/scenes/spheres.pic"),
    ] {
        let colors = render(source, 32, 18)?.as_chunks::<3>().0.iter().copied().collect();
        assert!(std::collections::BTreeSet::len(&colors) > 200, "the picture is flat");
    }
    Ok(())
}

#[test]
fn the_scene_in_the_tutorial_renders() -> Tested {
    let source = include_str!("../../docs/tutorial.md")
        .split("```")
        .find_map(|part| part.strip_prefix("text"));
    assert_eq!(render(source.unwrap(), 16, 9)?[..3], [0x10, 0x20, 0x40]);
    Ok(())
}

#[test]
fn coordinates_and_samples() -> Tested {
    let source = scene("return vec(x, y, -x);");
    assert_eq!(render(&source, 2, 2)?, [0, 128, 128, 128, 128, 0, 0, 0, 128, 128, 0, 0]);

    let renderer =
        Renderer::new(&compile("", &source, 0)?, Engine::default(), RunLimits::default())?;
    assert_eq!(renderer.render(Canvas { width: 1, height: 1, samples: 2 }, || {})?, [64; 3]);
    Ok(())
}

#[test]
fn statements_and_operators_mean_what_they_say() -> Tested {
    for (statements, expected) in [
        ("n = 2 + 3 * 4 - 10 / 3 % 2 - -1;", 14),
        ("n = 20 - 5 - 3; n *= 2; n %= 13;", 11),
        ("for i in 2..9 { if i == 4 { continue; } if i > 6 { break; } n += i; }", 16),
        ("for i in 9223372036854775807..-9 { n = 1; }", 0),
        ("while n * n < 50 { n += 1; }", 8),
        ("if n != 0 && 1 / n > 0 { n = 1; } else if n == 0 || 1 / n > 0 { n = 2; }", 2),
        ("if !(true && false) || false && false { n = 3; }", 3),
        ("n = 1; if true { let n = 50; n += 1; }", 1),
        ("let f = length; n = int(f(2.0 * vec(1.0, 2.0, 2.0)) - -#0000ff.b);", 7),
    ] {
        let body = format!("let n = 0; {statements} return vec(float(n) / 255.0, 0.0, 0.0);");
        assert_eq!(render(&scene(&body), 1, 1)?[0], expected, "{statements}");
    }
    Ok(())
}

#[test]
fn mistakes_show_the_line_and_a_caret() {
    let bodies = [
        "return #fff;",
        "return é;",
        "let n = 99999999999999999999;",
        "let n = 1",
        "return vec(x, y);",
        "return x;",
        "return vec(x + 1, y, y);",
        "return normalise(#ffffff);",
        "if true { let c = #ffffff; }\nreturn c;",
        "if x { return #ffffff; }",
        "if x < y { return #ffffff; }",
        "let b = #000000 < #ffffff;",
        "return x(y);",
        "return x.r;",
        "x = #ffffff;",
        "break;",
        "return #ffffff * float(1 / int(x));",
        "return #ffffff * noise(1.0 / x, y);",
    ];
    let files = [
        "",
        "fn pixel(x: float",
        "fn pixel(x: real) -> color = #ffffff;",
        "fn pixel(x: int) -> color = #ffffff;",
        "fn dot() -> int = 1;",
        "fn inverse(n: int) -> int = 1 / n;\nfn apply(f: fn(int) -> int) -> int = f(0);\n\
         fn pixel(x: float, y: float) -> color = #ffffff * float(apply(inverse));",
    ];
    let sources = bodies.map(scene).into_iter().chain(files.map(String::from));
    let errors: Vec<_> = sources.map(|source| render(&source, 1, 1).unwrap_err()).collect();
    assert_snapshot("mistakes", errors.join("\n\n"));
}

#[test]
fn a_scene_that_never_ends_is_stopped() -> Tested {
    let limits = RunLimits { fuel: Some(10_000), depth: 100, ..RunLimits::default() };
    for (body, message) in
        [("while true {} return #000000;", "fuel"), ("return pixel(y, x);", "depth")]
    {
        for &engine in Engine::ALL {
            let renderer = Renderer::new(&compile("", &scene(body), 0)?, engine, limits)?;
            let error = renderer.render(Canvas { width: 2, height: 2, samples: 1 }, || {});
            assert!(error.unwrap_err().fault.to_string().contains(message));
        }
    }
    Ok(())
}

#[test]
fn deep_nesting_is_an_error_and_long_chains_are_not() -> Tested {
    let shapes: [fn(usize) -> String; 6] = [
        |n| format!("x = {}x{};", "(".repeat(n), ")".repeat(n)),
        |n| format!("x = {}x{};", "abs(".repeat(n), ")".repeat(n)),
        |n| format!("x = {}x;", "-".repeat(n)),
        |n| format!("{}{}", "if x < y {".repeat(n), "}".repeat(n)),
        |n| format!("{}{{}}", "if x < y {} else ".repeat(n)),
        |n| format!("return #ffffff; }} fn f(g: {}int) -> color {{", "fn() -> ".repeat(n)),
    ];
    for shape in shapes {
        let source = |depth| scene(&format!("{} return #ffffff;", shape(depth)));
        assert_eq!(render(&source(195), 1, 1)?, [255; 3]);
        assert!(render(&source(50_000), 1, 1).unwrap_err().starts_with("this nests deeper"));
    }
    compile("", &scene(&format!("return #000000 * (x{});", " + x".repeat(50_000))), 0)?;
    Ok(())
}

#[test]
fn crlf_and_a_byte_order_mark_change_nothing() {
    for source in
        [include_str!("../picture/small.pic"), "fn f() -> int = g;\n", &scene("return x;")]
    {
        let windows = format!("\u{feff}{}", source.replace('\n', "\r\n"));
        assert_eq!(render(&windows, 4, 4), render(source, 4, 4));
    }
}
