//! The typed views of control flow, and the builder's `if` that gives a value.

use inlayer::ir::{Control, NodeRef, ValueRef};
use inlayer::prelude::*;

use crate::parse;

type Tested = Result<(), Box<dyn std::error::Error>>;

#[test]
fn the_views_name_each_part() -> Tested {
    let module = parse(
        "graph @main(%n : int, %go : bool, %x : int):
  %r : int = prim::Loop(%n, %go, %x)
    block0(%i : int, %sum : int):
      %more : bool = int::lt(%sum, %n)
      %next : int = prim::If(%more)
        block0():
          -> (%i)
        block1():
          -> (%sum)
      -> (%more, %next)
  return (%r)
",
    );
    let body = module.graph("main")?.body();
    let params: Vec<ValueRef<'_>> = body.params().collect();
    let Some(Control::Loop(looping)) = body.first().and_then(NodeRef::control) else { panic!() };
    let branch = looping.body().last().and_then(NodeRef::as_if).unwrap();
    let [then, otherwise] = branch.arms();
    let carried = looping.carried_at(0).unwrap();

    assert_eq!([looping.limit(), looping.enters(), carried.initial], params[..]);
    assert_eq!(looping.goes_on(), Some(branch.condition()));
    assert_eq!(then.yielded(0), Some(looping.iteration()));
    assert!(looping.carried().eq(otherwise.yields()));
    assert!(looping.next().eq(branch.node().results()));
    assert!(looping.initial().eq([carried.initial]));
    assert_eq!(carried.initial.uses().next().unwrap().carried_by(), Some((looping, 0)));
    assert_eq!(looping.enters().uses().next().unwrap().carried_by(), None);
    Ok(())
}

/// Checks `main(int) -> int`, which returns what `body` makes of `x` and `x < 0`.
fn check(
    body: impl FnOnce(&mut Builder<'_>, Value, Value) -> Built<Value>,
    cases: &[(i64, Option<i64>)],
) -> Tested {
    let mut module = Module::new(Registry::new());
    let mut b = module.function("main", &[Type::INT], &[Type::INT])?;
    let (x, zero) = (b.param(0)?, b.int(0)?);
    let is_negative = b.lt(x, zero)?;
    let result = body(&mut b, x, is_negative)?;
    b.return_(&[result])?;
    b.finish()?;
    module.verify_in_full()?;
    for &engine in Engine::ALL {
        let main = Program::new(&module, engine)?.function::<(i64,), i64>("main")?;
        for &(input, expected) in cases {
            assert_eq!(main.call((input,)).ok(), expected, "{engine:?}\n{module}");
        }
    }
    Ok(())
}

#[test]
fn an_if_gives_the_join_of_its_arms() -> Tested {
    let body = |b: &mut Builder<'_>, x, is_negative| {
        let optional = b.if_value(is_negative, |b| b.none(), |_| Ok(x))?;
        assert_eq!(b.type_of(optional)?, b.types().optional(Type::INT));
        b.cast(optional, Type::INT)
    };
    check(body, &[(-1, None), (4, Some(4))])
}

#[test]
fn an_arm_may_leave() -> Tested {
    let returns = |b: &mut Builder<'_>, x, is_negative| {
        b.if_value(is_negative, |b| b.return_(&[x]).map(|()| is_negative), |b| b.add(x, x))
    };
    check(returns, &[(-1, Some(-1)), (4, Some(8))])?;

    let raises = |b: &mut Builder<'_>, x, is_negative| {
        let message = b.str("not negative")?;
        b.if_value(is_negative, |_| Ok(x), |b| b.raise(message).map(|()| message))
    };
    check(raises, &[(-1, Some(-1)), (4, None)])?;

    let both = |b: &mut Builder<'_>, x, is_negative| {
        let leave = |b: &mut Builder<'_>, value| b.return_(&[value]).map(|()| value);
        b.if_value(is_negative, |b| b.int(0).and_then(|zero| leave(b, zero)), |b| leave(b, x))
    };
    check(both, &[(-1, Some(0)), (4, Some(4))])?;

    let breaks = |b: &mut Builder<'_>, x, _| {
        let (total, three) = (b.variable("total", x)?, b.int(3)?);
        b.for_range(x, |b, i| {
            let is_done = b.gt(i, three)?;
            b.begin_if(is_done)?;
            b.break_()?;
            b.begin_else()?;
            let so_far = b.get(total)?;
            b.set(total, i)?;
            let before = b.end_with(so_far)?;
            let step = b.get(total)?;
            let sum = b.add(before, step)?;
            b.set(total, sum)
        })?;
        b.get(total)
    };
    check(breaks, &[(2, Some(3)), (10, Some(16))])
}

#[test]
fn a_misused_if_is_an_error_and_building_goes_on() -> Tested {
    let body = |b: &mut Builder<'_>, x, is_negative| {
        b.begin_if(is_negative)?;
        assert!(b.end_with(x).unwrap_err().message.contains("no `if` with an `else`"));
        b.begin_else()?;
        assert!(b.end_with(x).unwrap_err().message.contains("without giving a value"));
        b.end()?;
        let failed = b.if_value(is_negative, |b| Err(b.error("mine")), |_| Ok(x));
        assert_eq!(failed.unwrap_err().message, "mine");
        Ok(x)
    };
    check(body, &[(-1, Some(-1)), (4, Some(4))])
}
