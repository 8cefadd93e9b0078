//! Executable memory when the system refuses it, and across a fork. Both concern the whole process,
//! so this program has one test.

#![cfg(all(target_os = "linux", target_env = "gnu", feature = "jit"))]

use inlayer::passes::Threads;
use inlayer::prelude::*;

fn adding(number: i64) -> Program {
    let text = format!(
        "graph @main(%x : int):
        %k : int = prim::Constant[value={number}]()
        %y : int = int::add(%x, %k)
        return (%y)"
    );
    Program::new(&Parser::new(Registry::new()).parse(&text).unwrap(), Engine::Jit).unwrap()
}

fn at_one(program: &Program) -> Result<i64, String> {
    program.function::<(i64,), i64>("main").unwrap().call((1,)).map_err(|error| error.to_string())
}

/// glibc has reserved the heap of a thread beforehand, unless it is the main one. So on such a thread
/// only new mappings fail.
fn without_mappings<T>(work: impl FnOnce() -> T) -> T {
    let mut usual = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the calls get valid limits.
    unsafe {
        assert_eq!(libc::getrlimit(libc::RLIMIT_AS, &raw mut usual), 0);
        assert_eq!(libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: 0, ..usual }), 0);
        let outcome = work();
        assert_eq!(libc::setrlimit(libc::RLIMIT_AS, &raw const usual), 0);
        outcome
    }
}

fn holds_in_a_child(check: impl FnOnce() -> bool) -> bool {
    let mut status = -1;
    // SAFETY: no other thread is at work, and the child never returns.
    unsafe {
        match libc::fork() {
            0 => libc::_exit(i32::from(!check())),
            child => libc::waitpid(child, &raw mut status, 0),
        };
    }
    status == 0
}

#[test]
fn code_survives_a_refusal_and_a_fork() {
    std::thread::spawn(refuse_and_fork).join().unwrap();
}

fn refuse_and_fork() {
    const REFUSED: &str = "the system has refused memory for native code";
    let first = adding(10);
    let (ahead, called) = without_mappings(|| (first.compile_all(&Threads::None), at_one(&first)));
    assert!(ahead.unwrap_err().to_string().contains(REFUSED));
    assert!(called.unwrap_err().contains(REFUSED));
    assert_eq!(at_one(&first), Ok(11));

    // The child frees the function, and compiles one that would fit in its place.
    let mut kept = Some(first);
    assert!(holds_in_a_child(|| {
        let before = kept.take().as_ref().map(at_one);
        before == Some(Ok(11)) && at_one(&adding(20)) == Ok(21)
    }));
    assert_eq!(kept.as_ref().map(at_one), Some(Ok(11)));
    assert_eq!(at_one(&adding(30)), Ok(31));
}
