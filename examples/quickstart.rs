//! From an op of your own to an error with a caret.

use inlayer::prelude::*;

const SOURCE: &str =
    "for i in 0..n:\n    if xs[i] < 0: return sum\n    sum += clamp(xs[i])\nreturn sum";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // An op from a Rust function, and a closure as a host function.
    let mut ops = Registry::new();
    ops.define_function("my::clamp", Effects::PURE, |x: f64| x.clamp(0.0, 1.0))?;
    ops.define_function("my::log", Effects::EXTERNAL, |x: f64| println!("adding {x}"))?;

    // Variables, a loop, an `if` and an early return, with no phis and no sealing.
    let mut module = Module::new(ops);
    let file = module.context.add_source("sum.dsl", SOURCE);
    let floats = module.context.types().slice(Type::FLOAT);
    let mut b = module.function("sum", &[Type::INT, floats], &[Type::FLOAT])?;
    let ([n, xs], zero) = (b.unpack_params()?, b.float(0.0)?);
    let sum = b.variable("sum", zero)?;
    b.for_range(n, |b, i| {
        let x = b.at_bytes(file, 22..27).op("slice::get", &[xs, i])?;
        let (is_negative, so_far) = (b.lt(x, zero)?, b.get(sum)?);
        b.if_then(is_negative, |b| b.return_(&[so_far]))?;
        let x = b.op("my::clamp", &[x])?;
        b.apply("my::log", &[x])?;
        let total = b.add(so_far, x)?;
        b.set(sum, total)
    })?;
    let total = b.get(sum)?;
    b.return_(&[total])?;
    b.finish()?;

    // Optimise, compile, and check the signature once.
    optimize(&mut module)?;
    let sum = Program::new(&module, Engine::default())?.function::<(i64, &[f64]), f64>("sum")?;
    assert_eq!(sum.call((4, &[0.25, 7.0, -1.0, 0.5]))?, 1.25);

    // A failure shows the line, a caret under `xs[i]`, and the frames, inlined or not.
    println!("error: {}", sum.call((2, &[0.5])).unwrap_err());
    Ok(())
}
