//! Threads belong to the host. This is a program of its own, so that no other test starts any.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use inlayer::ir::Graph;
use inlayer::passes::analysis::Facts;
use inlayer::passes::{GraphPass, PassError, Session, Threads};
use inlayer::prelude::*;
use rayon::prelude::*;

/// Enough work for threads to be worth it.
fn large_module() -> Module {
    let mut module = Module::new(Registry::new());
    for index in 0..40 {
        let mut b = module.function(&format!("f{index}"), &[Type::INT], &[Type::INT]).unwrap();
        let x = b.param(0).unwrap();
        let sum = (0..200).fold(x, |sum, _| b.add(sum, x).unwrap());
        b.return_(&[sum]).unwrap();
        b.finish().unwrap();
    }
    module
}

fn optimise_and_run() -> bool {
    let mut module = large_module();
    optimize(&mut module).unwrap();
    Engine::ALL.iter().all(|&engine| {
        let f = Program::new(&module, engine).unwrap().function::<(i64,), i64>("f7").unwrap();
        f.call((2,)) == Ok(402)
    })
}

fn pool(name: &'static str) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new()
        .num_threads(3)
        .thread_name(move |_| name.into())
        .build()
        .unwrap()
}

struct NoteThread(Arc<Mutex<HashSet<Option<String>>>>);

impl GraphPass for NoteThread {
    fn name(&self) -> &str {
        "note-thread"
    }

    fn run_on(&self, _: &mut Graph, _: Facts, _: &mut Session) -> Result<bool, PassError> {
        self.0.lock().unwrap().insert(std::thread::current().name().map(Into::into));
        Ok(false)
    }
}

fn names_of_threads_under(threads: Threads) -> Vec<Option<String>> {
    let names = Arc::default();
    let pipeline = Pipeline::new().then(NoteThread(Arc::clone(&names))).threads(threads);
    pipeline.run(&mut large_module()).unwrap();
    names.lock().unwrap().drain().collect()
}

#[cfg(unix)]
fn in_a_forked_child(work: fn() -> bool) -> bool {
    let mut status = 1;
    // SAFETY: no other thread is at work, and the child ends without returning.
    unsafe {
        match libc::fork() {
            0 => {
                libc::alarm(60);
                libc::_exit(i32::from(!std::panic::catch_unwind(work).unwrap_or(false)))
            }
            child => libc::waitpid(child, &mut status, 0),
        }
    };
    status == 0
}

#[test]
fn threads_belong_to_the_host() {
    assert!(optimise_and_run());
    #[cfg(unix)]
    assert!(in_a_forked_child(optimise_and_run));

    let own_name = std::thread::current().name().map(String::from);
    assert_eq!(names_of_threads_under(Threads::None), [own_name]);
    assert_eq!(
        names_of_threads_under(Threads::Pool(pool("chosen").into())),
        [Some("chosen".into())]
    );
    let names = pool("around").install(|| names_of_threads_under(Threads::Automatic));
    assert_eq!(names, [Some("around".into())]);

    // Jobs of one pool that all want a function's first metered run.
    let (module, pool) = (large_module(), pool("serving"));
    for &engine in Engine::ALL {
        let f = Program::new(&module, engine).unwrap().function::<(i64,), i64>("f0").unwrap();
        let limits = RunLimits { fuel: Some(10), ..RunLimits::default() };
        let call = |x: i64| f.call_with(&mut Worker::new(limits), &mut (), (x,)) == Ok(201 * x);
        assert!(pool.install(|| (0..500).into_par_iter().all(call)));
    }
    assert!(rayon::ThreadPoolBuilder::new().build_global().is_ok(), "the global pool was started");
}
