//! TorchScript's ops give what PyTorch 2.13 gives, and the optimiser heeds what their schemas hide.

use crate::cli::run;

/// Runs `op` on `args`, as parameters of these types, and gives the result or the error's first
/// line.
fn evaluate(op: &str, types: &[&str], result: &str, args: &[&str]) -> String {
    let list =
        |item: &dyn Fn(usize) -> String| (0..types.len()).map(item).collect::<Vec<_>>().join(", ");
    let (params, operands) =
        (list(&|i| format!("%{i} : {}", types[i])), list(&|i| format!("%{i}")));
    let (results, names) = match result.split_once("; ") {
        Some((first, second)) => (format!("%a : {first}, %b : {second}"), "%a, %b"),
        None => (format!("%a : {result}"), "%a"),
    };
    let text = format!("graph({params}):\n{results} = {op}({operands})\nreturn ({names})");
    let (_, out, error) = run(&[&["run", "-", "-O", "--"], args].concat(), &text);
    (out + &error).lines().next().unwrap().into()
}

/// Each line is `OP | TYPES | RESULT TYPES | ARGUMENTS | EXPECTED`, with `;` inside the lists.
fn check(table: &str) {
    for line in table.trim().lines() {
        let [op, types, result, args, expected] = line.trim().split(" | ").collect::<Vec<_>>()[..]
        else {
            panic!("{line}")
        };
        let [types, args] = [types, args].map(|list| list.split("; ").collect::<Vec<_>>());
        assert_eq!(evaluate(op, &types, result, &args), expected, "{line}");
    }
}

#[test]
fn numbers() {
    check(
        "aten::floordiv | int; int | int | -7; 2 | -4
         aten::remainder | int; int | int | -7; 3 | 2
         aten::remainder | float; float | float | -7.25; 2.5 | 0.25
         aten::round | float | float | 2.5 | 2.0
         aten::pow | int; int | float | 2; -1 | 0.5
         aten::pow | float; float | float | 0.0; 0.0 | 1.0
         aten::pow | float; float | float | 0.0; -1.5 | error: 0.0 cannot be raised to a negative power
         aten::pow | int; int | float | 0; -1 | error: 0.0 cannot be raised to a negative power
         aten::divmod | float; float | float; float | 0.1; Infinity | [0.0, 0.1]
         aten::divmod | float; float | float; float | -7.25; 2.5 | [-3.0, 0.25]
         aten::__range_length | int; int; int | int | 10; 3; -2 | 4",
    );
}

#[test]
fn a_function_of_a_scalar_has_single_precision() {
    check(
        "aten::neg | Scalar | Scalar | 0.1 | -0.10000000149011612
         aten::neg | Scalar | Scalar | 7 | -7
         aten::erf | Scalar | Scalar | 2 | 0.9953222870826721
         aten::erf | int | float | 2 | 0.9953222650189527",
    );
}

#[test]
fn strings() {
    check(
        r#"aten::percentFormat | str; (int, float, float) | str | "%d%% %e %s"; [3, 2.5, 0.1] | "3% 2.500000e+00 0.10000000000000001"
           aten::percentFormat | str; (float, int, int) | str | "%d %f %c"; [2.5, 3, 65] | "2 3.000000 A"
           aten::percentFormat | str; int | str | "%d %d"; 3 | error: Too few arguments for format string
           aten::percentFormat | str; int | str | "none"; 3 | error: Too many arguments for format string
           aten::percentFormat | str; int | str | "%d%"; 3 | error: Incomplete format specifier
           aten::format | str; float; bool | str | "{} {}"; 1e10; true | "10000000000. True"
           aten::splitlines | str; bool | str[] | "a\r\nb\n"; false | ["a", "", "b"]
           aten::splitlines | str; bool | str[] | "a\nb"; true | ["a", "\n", "b"]
           aten::split | str; str?; int | str[] | " a b  c "; null; -1 | ["a", "b", "c"]"#,
    );
}

#[test]
fn lists() {
    check(
        r#"aten::sorted | (int, str)[] | (int, str)[] | [[3, "b"], [1, "x"], [3, "a"]] | [[1, "x"], [3, "a"], [3, "b"]]
           aten::slice | int[]; int?; int?; int | int[] | [1, 2, 3, 4]; -2; null; -1 | [3, 2, 1]
           aten::Size | int[] | int[] | [3, 2] | [3, 2]
           aten::pop | int[]; int | int | []; -1 | error: pop from empty list
           prim::max | int[] | int | [] | error: max() arg is an empty sequence"#,
    );
}

#[test]
fn unused_nodes_stay_only_for_their_effects() {
    let text = "
        op aten::dropout(Tensor input, float p, bool train) -> Tensor
        op aten::norm_like(Tensor input, Tensor? running_mean) -> Tensor
        op aten::tanh(Tensor self) -> Tensor
        graph(%x : Tensor, %p : float, %train : bool):
          %two : float = prim::Constant[value=2.]()
          %random : Tensor = aten::dropout(%x, %p, %train)
          %writing : Tensor = aten::norm_like(%x, %x)
          %raising : float = aten::pow(%p, %p)
          %square : float = aten::pow(%p, %two)
          %pure : Tensor = aten::tanh(%x)
          return ()";
    let (_, out, _) = run(&["opt", "-", "-O"], text);
    let stays =
        ["%random", "%writing", "%raising", "%square", "%pure"].map(|name| out.contains(name));
    assert_eq!(stays, [true, true, true, false, false], "{out}");
}

/// How many of two unused equal nodes of the op on the last of `lines` are left by each of DCE and
/// CSE, also after the module has been printed and read again.
fn survivors(lines: &str, params: &[&str], result: &str) -> [usize; 2] {
    let name = lines.rsplit_once("op ").unwrap().1.split(['(', '.']).next().unwrap();
    let operands: Vec<_> = (0..params.len()).map(|index| format!("%{index}")).collect();
    let params: Vec<_> = operands.iter().zip(params).map(|(x, ty)| format!("{x} : {ty}")).collect();
    let node = format!("{result} = {name}({})", operands.join(", "));
    let text =
        format!("{lines}\ngraph({}):\n%a : {node}\n%b : {node}\nreturn ()", params.join(", "));
    let reread = crate::round_trip::print(&crate::parse(&text));
    ["dce", "cse"].map(|pass| {
        let [left, left_again] = [&text, &reread].map(|text| {
            let printed = crate::after(pass, crate::parse(text)).to_string();
            printed.matches(&format!("= {name}(")).count()
        });
        assert_eq!(left, left_again, "{reread}");
        left
    })
}

const PURE: [usize; 2] = [0, 1];
const KEPT: [usize; 2] = [2, 2];

#[test]
fn a_line_that_states_no_effects_is_judged_by_whose_op_it_is() {
    let cases: [(&str, &[&str], &str, _); 13] = [
        ("op aten::numel(Tensor self) -> int", &["Tensor"], "int", PURE),
        ("op aten::gradient_like(Tensor self) -> int", &["Tensor"], "int", PURE),
        ("op aten::randperm(SymInt n) -> Tensor", &["int"], "Tensor", KEPT),
        ("op aten::is_grad_enabled() -> bool", &[], "bool", KEPT),
        ("op aten::from_file(str filename) -> Tensor", &["str"], "Tensor", KEPT),
        ("op cuda::_current_device() -> int", &[], "int", KEPT),
        ("op mkldnn::_is_mkldnn_acl_supported() -> bool", &[], "bool", KEPT),
        (
            "op prims::normal(int n, Generator? generator) -> Tensor",
            &["int", "NoneType"],
            "Tensor",
            KEPT,
        ),
        ("op shop::weigh(Tensor[] goods) -> float", &["Tensor[]"], "float", KEPT),
        ("op shop::ticket(int _0) -> int _0", &["int"], "int", KEPT),
        ("op shop::peek(Tensor(a -> *) goods) -> int", &["Tensor"], "int", PURE),
        ("op shop::ticket(int desk) -> int", &["int"], "int", PURE),
        ("# Exported from PyTorch 2.9\nop shop::ticket(int desk) -> int", &["int"], "int", KEPT),
    ];
    for (lines, params, result, expected) in cases {
        assert_eq!(survivors(lines, params, result), expected, "{lines}");
    }
}

#[test]
fn stated_effects_are_heeded_and_the_worse_of_two_holds() {
    for (name, ty) in [("shop::count", "int"), ("shop::count", "Tensor"), ("aten::novel", "Tensor")]
    {
        let line = |effects: &str| format!("op {name}({ty} x) -> int [effects={effects}]\n");
        let left =
            |lines: String| survivors(&format!("# Exported from PyTorch\n{lines}"), &[ty], "int");
        assert_eq!(left(line("schema")), PURE);
        for worse in ["random", "any"] {
            assert_eq!(left(line(worse)), KEPT);
            assert_eq!(left(line(worse) + &line("schema")), KEPT);
            assert_eq!(left(line("schema") + &line(worse)), KEPT);
        }
    }
    let (_, _, error) = run(&["check", "-"], "op shop::open() -> () [effects=few]");
    assert!(error.contains("expected `schema` or `random` or `any`, found `few`"), "{error}");
}
