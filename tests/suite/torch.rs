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
