//! Ops on strings borrow their operands, and give PyTorch's results.

use inlayer::ir::eval::Fault;
use inlayer::prelude::*;

use crate::{compile, parse_main};

/// Applies `op`, which gives a `result`, to `args` in each engine.
fn apply(op: &str, args: &[Data], result: &str) -> Option<Data> {
    let ty = |arg: &Data| match arg {
        Data::Str(_) => "str",
        Data::Int(_) if op == "aten::pow" => "Scalar",
        Data::Float(_) if op == "aten::pow" => "Scalar",
        Data::Int(_) => "int",
        Data::Float(_) => "float",
        Data::None => "NoneType",
        _ => "int[]",
    };
    let names: Vec<_> = (0..args.len()).map(|index| format!("%a{index}")).collect();
    let params: Vec<_> =
        names.iter().zip(args).map(|(name, arg)| format!("{name} : {}", ty(arg))).collect();
    let module = parse_main(&format!(
        "graph @main({}):\n%r : {result} = {op}({})\nreturn (%r)",
        params.join(", "),
        names.join(", ")
    ));
    let results: Vec<_> = compile(&module).map(|main| main.call(args).ok()).collect();
    assert!(results.iter().all(|result| *result == results[0]), "{results:?}");
    results[0].clone()
}

#[test]
fn edge_cases_are_as_in_pytorch() {
    let int = Data::Int;
    assert_eq!(apply("aten::str", &[(-0.0).into()], "str"), Some("0.".into()));
    assert_eq!(
        apply("aten::count", &["xyxy".into(), "xy".into(), int(0), int(3)], "int"),
        Some(int(2))
    );
    let words =
        apply("aten::split", &["p\x1cq\u{2028}r\x1fs".into(), Data::None, int(-1)], "str[]");
    assert_eq!(words, Some(vec!["p", "q", "r\x1fs"].into()));
    let (list, most) = (Data::from(vec![5_i64, 6]), int(i64::MAX));
    assert_eq!(
        apply("aten::slice", &[list.clone(), most.clone(), Data::None, int(1)], "int[]"),
        Some(list)
    );
    assert_eq!(
        apply("aten::slice", &["pq".into(), int(1), most, int(-1)], "str"),
        Some("qp".into())
    );
    assert_eq!(apply("aten::pow", &[int(0), (-1.5).into()], "float"), Some(f64::INFINITY.into()));
    let floats = [
        ("0x20", Some(32.0)),
        (" -0X1.8p-2", Some(-0.375)),
        ("0x1.00000000000008000001", Some(1.0 + f64::EPSILON)),
        ("0e999", Some(0.0)),
        ("nan(7)", Some(f64::NAN)),
        ("0x", None),
        ("2e999", None),
        ("2e-999", None),
        ("\u{2003}1", None),
    ];
    for (text, number) in floats {
        assert_eq!(
            apply("aten::Float", &[text.into()], "float"),
            number.map(Data::Float),
            "{text}"
        );
    }
}

/// Any copy of an operand would count against the limit, and not fit.
#[test]
fn no_op_copies_a_string_that_it_only_reads() {
    let reads = [
        "int? = str::find(%text, %part)",
        "str = str::slice(%text, %zero, %one)",
        "int? = str::parse_int(%text)",
        "int = aten::find(%text, %part, %zero, %end)",
        "int = aten::count(%text, %part, %zero, %end)",
        "bool = aten::endswith(%text, %part, %zero, %end)",
        "str = aten::slice(%text, %zero, %one, %one)",
        "bool = aten::isdigit(%text)",
    ];
    for read in reads {
        let module = parse_main(&format!(
            "graph @main(%text : str, %part : str, %zero : int, %one : int, %end : int):
            %r : {read}
            return (%r)"
        ));
        let args =
            ["ab".repeat(500_000).into(), "b".into(), Data::Int(0), Data::Int(1), Data::Int(-1)];
        for main in compile(&module) {
            let mut worker =
                Worker::new(RunLimits { heap_bytes: 1_100_000, ..RunLimits::default() });
            assert_eq!(main.call_with(&mut worker, &mut (), &args).err(), None, "{read}");
        }
    }
}

#[test]
fn appending_grows_a_string_in_place_unless_it_is_shared() {
    let module = parse_main(
        r#"graph @main(%n : int, %start : str):
        %true : bool = prim::Constant[value=1]()
        %word : str = prim::Constant[value="word "]()
        %first : str = str::concat(%start, %word)
        %doubled : str = str::concat(%first, %first)
        %all : str = prim::Loop(%n, %true, %first)
        block0(%i : int, %so_far : str):
          %longer : str = aten::add(%so_far, %word)
          -> (%true, %longer)
        %length : int = str::len(%all)
        return (%start, %first, %doubled, %length)"#,
    );
    for main in compile(&module) {
        // A second copy of the whole string would not fit.
        let mut worker = Worker::new(RunLimits { heap_bytes: 600_000, ..RunLimits::default() });
        let result = main.call_with(&mut worker, &mut (), &[Data::Int(100_000), ">".into()]);
        let wanted = [">".into(), ">word ".into(), ">word >word ".into(), Data::Int(500_006)];
        assert_eq!(result, Ok(Data::Tuple(wanted.into())));
        let result = main.call_with(&mut worker, &mut (), &[Data::Int(200_000), ">".into()]);
        assert_eq!(result.unwrap_err().fault, Fault::Memory);
    }
}
