//! Programs that are meant to hurt. Each has about as many nodes as it is asked for, and a `main`
//! that takes one int.

type Shape = fn(usize) -> String;

pub(crate) const HOSTILE: [(&str, Shape); 14] = [
    ("sibling ifs", sibling_ifs),
    ("sibling loops", sibling_loops),
    ("deep nests", deep_nests),
    ("exits", exits),
    ("constants", constants),
    ("live values", live_values),
    ("wide loop", wide_loop),
    ("lists through ifs", lists_through_ifs),
    ("reads and writes", reads_and_writes),
    ("concatenations", concatenations),
    ("cascade", cascade),
    ("many functions", many_functions),
    ("call chain", call_chain),
    ("closure chain", closure_chain),
];

/// `step(i, i + 1)` for each of `count` steps.
fn steps(count: usize, step: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|index| step(index, index + 1) + "\n").collect()
}

/// A function from `%v0` to `%v{last}`.
fn function(name: &str, body: &str, last: usize) -> String {
    format!(
        "graph @{name}(%v0 : int):
%one : int = prim::Constant[value=1]()
%true : bool = prim::Constant[value=1]()
{body}return (%v{last})\n"
    )
}

fn main_of(count: usize, before: &str, step: impl Fn(usize, usize) -> String) -> String {
    function("main", &format!("{before}\n{}", steps(count, step)), count)
}

fn sibling_ifs(nodes: usize) -> String {
    main_of(nodes / 4, "", |i, next| {
        format!(
            "%c{i} : bool = int::lt(%v{i}, %one)
%v{next} : int = prim::If(%c{i})
block0():\n%a : int = int::add(%v{i}, %v0)\n-> (%a)
block1():\n%b : int = int::div(%v0, %v{i})\n-> (%b)"
        )
    })
}

fn sibling_loops(nodes: usize) -> String {
    main_of(nodes / 4, "", |i, next| {
        format!(
            "%v{next} : int = prim::Loop(%v0, %true, %v{i})
block0(%i : int, %s : int):
%k : int = int::mul(%v{i}, %v0)\n%a : int = int::xor(%s, %k)\n%b : int = int::add(%a, %i)
-> (%true, %b)"
        )
    })
}

/// Branches and loops in turn, a thousand deep, with a constant and a repeat at each level.
fn deep_nests(nodes: usize) -> String {
    let depth = (nodes / 6).min(500);
    main_of(nodes / 6 / depth, "", |i, next| {
        let open = steps(depth, |level, _| {
            format!(
                "%k{level} : int = prim::Constant[value={level}]()
%same{level} : int = int::mul(%v{i}, %v{i})
%c{level} : bool = int::gt(%same{level}, %k{level})
%r{level} : int = prim::If(%c{level})\nblock0():
%l{level} : int = prim::Loop(%v0, %true, %same{level})\nblock0(%i{level} : int, %s{level} : int):"
            )
        });
        let close = steps(depth, |up, _| {
            let level = depth - 1 - up;
            let inner = if up == 0 { "%v0".into() } else { format!("%r{}", level + 1) };
            format!(
                "%t : int = int::add(%s{level}, {inner})\n-> (%true, %t)\n-> (%l{level})\nblock1():\n-> (%v0)"
            )
        });
        format!("%v{next} : int = prim::Scope()\nblock0():\n{open}{close}-> (%r0)")
    })
}

fn exits(nodes: usize) -> String {
    let count = nodes / 3;
    let body = steps(count, |i, next| {
        format!(
            "%v{next} : int = int::add(%v{i}, %v0)\n%c{i} : bool = int::lt(%v{next}, %one)
= prim::If(%c{i})\nblock0():\nexit out (%v{i})\nblock1():\n-> ()"
        )
    });
    function(
        "main",
        &format!(
            "%v{} : int = prim::Scope[label=out]()\nblock0():\n{body}-> (%v{count})\n",
            count + 1
        ),
        count + 1,
    )
}

fn constants(nodes: usize) -> String {
    main_of(nodes / 3, "", |i, next| {
        format!(
            "%k{i} : int = prim::Constant[value={i}]()\n%m{i} : int = int::mul(%k{i}, %k{i})\n%v{next} : int = int::xor(%v{i}, %m{i})"
        )
    })
}

fn live_values(nodes: usize) -> String {
    let made = steps(nodes / 2, |i, next| format!("%w{next} : int = int::mul(%w{i}, %v0)"));
    main_of(nodes / 2, &format!("%w0 : int = int::neg(%v0)\n{made}"), |i, next| {
        format!("%v{next} : int = int::sub(%v{i}, %w{next})")
    })
}

/// One loop whose carried values shift by one place each time.
fn wide_loop(nodes: usize) -> String {
    let list =
        |form: &dyn Fn(usize) -> String| (1..=nodes).map(form).collect::<Vec<_>>().join(", ");
    let body = format!(
        "{} = prim::Loop(%v0, %true, {})\nblock0(%p0 : int, {}):\n{}-> (%true, {})\n",
        list(&|i| format!("%v{i} : int")),
        list(&|_| "%one".into()),
        list(&|i| format!("%p{i} : int")),
        steps(nodes, |i, next| format!("%q{next} : int = int::mul(%p{i}, %p{next})")),
        list(&|i| format!("%q{i}")),
    );
    function("main", &body, nodes)
}

fn lists_through_ifs(nodes: usize) -> String {
    main_of(nodes / 6, "%all : int[][] = list::new()\n%l0 : int[] = list::new(%v0)", |i, next| {
        format!(
            "%c{i} : bool = int::lt(%v{i}, %one)\n%l{next} : int[] = prim::If(%c{i})
block0():\n%new : int[] = list::new(%v{i})\n-> (%new)\nblock1():\n-> (%l{i})
= list::push(%all, %l{next})\n%n{i} : int = list::len(%all)\n%v{next} : int = list::get(%l{next}, %v0)"
        )
    })
}

/// Many lists are live at once, across many branches.
fn reads_and_writes(nodes: usize) -> String {
    let made = steps(nodes / 6, |i, _| format!("%l{i} : int[] = list::new(%v0, %one)"));
    main_of(nodes / 6, &made, |i, next| {
        format!(
            "%a{i} : int = list::get(%l{i}, %one)\n%c{i} : bool = int::lt(%a{i}, %v{i})
= prim::If(%c{i})\nblock0():\n= list::set(%l{i}, %one, %v{i})\n-> ()\nblock1():\n-> ()
%v{next} : int = list::get(%l{i}, %one)"
        )
    })
}

pub(crate) fn concatenations(nodes: usize) -> String {
    let count = nodes / 2;
    let body = steps(count, |i, next| {
        format!("%p{i} : int[] = list::new(%v0)\n%l{next} : int[] = list::concat(%l{i}, %p{i})")
    });
    function(
        "main",
        &format!("%l0 : int[] = list::new()\n{body}%v1 : int = list::len(%l{count})\n"),
        1,
    )
}

/// Each list is known to stay as it is only once the branch before has been folded.
pub(crate) fn cascade(nodes: usize) -> String {
    main_of(nodes / 5, "%n0 : int = prim::Constant[value=1]()", |i, next| {
        format!(
            "%l{i} : int[] = list::new(%v0)\n%c{i} : bool = int::gt(%n{i}, %one)
= prim::If(%c{i})\nblock0():\n= list::push(%l{i}, %v0)\n-> ()\nblock1():\n-> ()
%n{next} : int = list::len(%l{i})\n%v{next} : int = int::add(%v{i}, %n{next})"
        )
    })
}

fn call(callee: usize, i: usize, next: usize) -> String {
    format!(
        "%f{i} : Function = prim::Constant[name=\"f{callee}\"]()\n%v{next} : int = prim::CallFunction(%f{i}, %v{i})"
    )
}

/// Functions too large to inline, each called twice.
pub(crate) fn many_functions(nodes: usize) -> String {
    let count = (nodes / 200).max(1);
    let body = steps(64, |i, next| {
        format!(
            "%a{i} : int = int::mul(%v{i}, %one)\n%b{i} : int = int::add(%a{i}, %v0)\n%v{next} : int = int::mul(%b{i}, %v{i})"
        )
    });
    main_of(2 * count, "", |i, next| call(i / 2, i, next))
        + &steps(count, |i, _| function(&format!("f{i}"), &body, 64))
}

fn call_chain(nodes: usize) -> String {
    let count = nodes / 5;
    let link = |i, next| {
        function(
            &format!("f{next}"),
            &format!("{}\n%v2 : int = int::mul(%v1, %v0)\n", call(i, 0, 1)),
            2,
        )
    };
    main_of(1, "", |i, next| call(count, i, next)) + &function("f0", "", 0) + &steps(count, link)
}

/// Each closure binds the one before, and each is called.
fn closure_chain(nodes: usize) -> String {
    let first = "%g0 : Function(int -> int) = prim::Constant[name=\"f\"]()";
    let step = |i, next| {
        format!(
            "%g{next} : Function(int -> int) = function::bind(%g{i})\n%v{next} : int = prim::CallFunction(%g{next}, %v{i})"
        )
    };
    main_of(nodes / 2, first, step) + &function("f", "%v1 : int = int::add(%v0, %one)\n", 1)
}
