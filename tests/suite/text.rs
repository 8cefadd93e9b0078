//! Print and parse lose nothing. `tests/cases/text` shows the syntax.

use inlayer::ir::{At, Attr, Linkage, NewNode, Op};
use inlayer::prelude::*;
use proptest::prelude::*;

use crate::round_trip::{check_any_text, parser, print};
use crate::{parse, seeded};

fn samples() -> Vec<String> {
    let files = ["text", "inline-all"]
        .iter()
        .flat_map(|folder| std::fs::read_dir(format!("tests/cases/{folder}")).unwrap());
    let mut paths: Vec<_> = files
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().unwrap() == "ir")
        .collect();
    paths.sort();
    paths.iter().map(|path| std::fs::read_to_string(path).unwrap()).collect()
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let forms: [fn(&str) -> String; 7] = [
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{text}"),
        |text| text.replace('\n', " \t\n"),
        |text| text.trim_end().into(),
        |text| text.replace('\n', "\n\n"),
        |text| text.lines().map(|line| format!("\t  {line}\n")).collect(),
        |text| text.lines().map(|line| format!("{}\n", line.trim_start())).collect(),
    ];
    for sample in samples() {
        let clean = print(&parse(&sample));
        for form in forms {
            assert_eq!(parse(&form(&sample)).to_string(), clean);
            assert_eq!(parse(&form(&clean)).to_string(), clean);
        }
    }
}

/// Builds a graph that gives `value`, with `name` on everything that can have one, and reads it
/// back.
fn check_round_trip(value: Attr, ty: impl Fn(&inlayer::ir::Types) -> Type, name: &str) {
    let mut module = Module::new(Registry::new());
    let (file, value_name) = (module.context.intern(name), module.context.name(name));
    let (span, ty) = (module.context.span(file, 3, 7, 2), ty(module.context.types()));
    let attrs = module.context.constant_attrs(value.clone()).unwrap();
    let graph = module.add_graph(name).unwrap();
    for _ in 0..2 {
        let node = NewNode::new(Op::CONSTANT, &[], std::slice::from_ref(&ty))
            .attrs(attrs)
            .location(span.into());
        let constant = graph.insert_value(At::End(graph.body().id()), node).unwrap();
        graph.set_name(constant, value_name).unwrap();
        graph.set_operands(graph.body().id(), &[constant]).unwrap();
    }
    let read = parse(&print(&module));
    let graph = read.graph(name).unwrap();
    assert_eq!(read.context.constant(graph.body().yielded(0).unwrap()), Some(&value));
    let location = graph.body().first().unwrap().location();
    assert_eq!(
        read.context.frames(graph.name(), location),
        module.context.frames(file, span.into())
    );
}

#[test]
fn special_numbers() {
    let floats = [
        0.0,
        -0.0,
        1e10,
        1e300,
        5e-324,
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::NAN,
        -f64::NAN,
        f64::from_bits(!0),
    ];
    floats.into_iter().for_each(|float| check_round_trip(float.into(), |_| Type::FLOAT, "x"));
    [i64::MIN, i64::MAX]
        .into_iter()
        .for_each(|int| check_round_trip(int.into(), |_| Type::INT, "x"));
    check_round_trip(f64::from(0.1_f32).into(), |_| Type::F32, "x");
    for value in [Attr::Int(1), Attr::Float(1.0), Attr::Bool(true), Attr::None] {
        check_round_trip(
            value,
            |types| types.union(&[Type::BOOL, Type::INT, Type::FLOAT, Type::NONE]),
            "x",
        );
    }
}

#[test]
fn equal_names_are_made_unique_and_unique_ones_kept() {
    let text = "graph(%c : bool):\n= prim::If(%c)\nblock0():\n%x : int = t::a()\n-> ()\nblock1():\n%x : int = t::b()\n-> ()\n%x.0 : int = t::c()\n%x.1 : int = t::d()\nreturn ()";
    let printed = print(&parse(text));
    let names: Vec<_> =
        printed.lines().filter_map(|line| Some(line.split_once(" : int")?.0.trim())).collect();
    assert_eq!(names, ["%x", "%x.2", "%x.0", "%x.1"]);
}

#[test]
fn a_print_keeps_linkage() {
    let text = "graph @main():\nreturn ()\ngraph @spare() [inline=never]:\nreturn ()";
    let printed = print(&crate::parse_main(text));
    assert!(printed.contains("graph @main():"), "{printed}");
    assert!(printed.contains("graph @spare() [inline=never, linkage=internal]:"), "{printed}");
    let linkages =
        |text| parse(text).graphs.iter().map(|graph| graph.linkage()).collect::<Vec<_>>();
    assert_eq!(linkages(&printed), [Linkage::Entry, Linkage::Internal]);
    assert_eq!(linkages(text), [Linkage::Entry, Linkage::Entry]);

    let subgraph = "graph():\n= t::run_0()\nreturn ()\nwith t::run_0 = graph() [linkage=entry]:";
    assert!(parser().parse(subgraph).unwrap_err().message.starts_with("expected `inline=`"));
}

/// Earlier versions printed these files. Add to them, and never change one.
#[test]
fn stored_prints_open_and_lose_nothing() {
    let paths: Vec<_> =
        std::fs::read_dir("tests/stored").unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(paths.len() >= 3);
    for path in paths {
        let stored = std::fs::read_to_string(&path).unwrap();
        assert_eq!(print(&parse(&stored)), stored, "{path:?}");
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn any_float_keeps_its_bits(bits: u64) {
        check_round_trip(Attr::List([f64::from_bits(bits).into()].into()), |types| types.list(Type::FLOAT), "x");
    }

    #[test]
    fn any_string_or_name_stays_text(text in r#"([ -~\n\r\t\x00é😀\u{85}\u{a0}\u{2028}\u{feff}]|["\\#%(),:]| in !1| # ){0,10}"#) {
        check_round_trip(Attr::Tuple([text.as_str().into()].into()), |types| types.tuple(&[Type::STR]), &text);
    }
}

#[test]
fn damaged_text_is_refused_or_survives() {
    let mut random = fastrand::Rng::with_seed(5);
    for sample in samples().iter().cycle().take(6000) {
        let mut place = || sample.floor_char_boundary(random.usize(..sample.len()));
        let (cut, from) = (place(), place());
        let [resume, to] =
            [cut, from].map(|start| sample.ceil_char_boundary(start + random.usize(..6)));
        check_any_text(&[&sample[..cut], &sample[from..to], &sample[resume..]].concat());
    }
}
