//! Views of slices and of strings, and wide reads, with and without the optimiser in every engine.

use inlayer::exec::{Argument, RunError};
use inlayer::ir::Attr;
use inlayer::ir::eval::{Bits, Fault, Scalar};
use inlayer::prelude::*;

use crate::{after, parse};

/// The module of `main(params) -> result`, which returns what `body` gives.
fn build(
    params: &[&str],
    result: &str,
    body: impl FnOnce(&mut Builder<'_>, &[Value]) -> Built<Value>,
) -> Module {
    let mut module = parse("graph @unused():\nreturn ()");
    let ty = |text: &&str| module.context.types().parse(text).unwrap();
    let (params, result): (Vec<Type>, Type) = (params.iter().map(ty).collect(), ty(&result));
    let mut b = module.function("main", &params, &[result]).unwrap();
    let params = b.params();
    let result = body(&mut b, &params).unwrap();
    b.return_(&[result]).unwrap();
    b.finish().unwrap();
    module
}

fn programs(module: Module) -> Vec<Program> {
    let versions = [parse(&module.to_string()), after("default", module)];
    let in_every_engine =
        |module| Engine::ALL.iter().map(move |&engine| Program::new(module, engine).unwrap());
    versions.iter().flat_map(in_every_engine).collect()
}

fn range(b: &mut Builder<'_>, slice: Value, start: i64, end: i64) -> Built<Value> {
    let operands = [slice, b.int(start)?, b.int(end)?];
    b.op("slice::range", &operands)
}

fn get(b: &mut Builder<'_>, slice: Value, index: i64) -> Built<Value> {
    let index = b.int(index)?;
    b.op("slice::get", &[slice, index])
}

fn or_out_of_range<T>(outcome: Result<T, Box<RunError>>) -> Option<T> {
    outcome.map_err(|error| assert_eq!(error.fault, Fault::raised(Fault::OUT_OF_RANGE))).ok()
}

const POSITIONS: [i64; 10] = [i64::MIN, -1, 0, 1, 3, 4, 5, 1 << 32, i64::MAX - 1, i64::MAX];

#[test]
fn a_range_has_the_bounds_of_rusts() {
    let module = build(&["Slice(i16)", "int", "int"], "i16[]", |b, params| {
        let part = b.op("slice::range", params)?;
        b.op("slice::to_list", &[part])
    });
    let all = [1_i16, -2, 3, -4];
    for program in programs(module) {
        let main = program.function::<(&[i16], i64, i64), Vec<i16>>("main").unwrap();
        for &(start, end) in POSITIONS.map(|start| POSITIONS.map(|end| (start, end))).as_flattened()
        {
            let bounds = usize::try_from(start).ok().zip(usize::try_from(end).ok());
            let wanted = bounds.and_then(|(start, end)| all.get(start..end));
            assert_eq!(or_out_of_range(main.call((&all, start, end))).as_deref(), wanted);
        }
    }
}

#[test]
fn an_unused_range_still_raises() {
    let module = build(&["Slice(u8)"], "int", |b, params| {
        range(b, params[0], 0, 2)?;
        b.int(0)
    });
    for program in programs(module) {
        let main = program.function::<(&[u8],), i64>("main").unwrap();
        assert_eq!(
            [&[1][..], &[1, 2]].map(|bytes| or_out_of_range(main.call((bytes,)))),
            [None, Some(0)]
        );
    }
}

#[test]
fn a_write_through_a_view_shows_in_its_parent_and_its_siblings() {
    let module = build(&["SliceMut(u8)"], "(u8, u8, u8, u16)", |b, params| {
        let (all, zero) = (params[0], b.int(0)?);
        let (left, right) = (range(b, all, 0, 3)?, range(b, all, 2, 4)?);
        let before = get(b, all, 2)?;
        b.op("slice::read_u16", &[right, zero])?;
        b.for_range(3, |b, _| {
            let old = get(b, left, 2)?;
            let new = b.add(old, 10)?;
            b.apply("slice::set", &[right, zero, new]).map(drop)
        })?;
        let seen =
            [before, get(b, all, 2)?, get(b, left, 2)?, b.op("slice::read_u16", &[right, zero])?];
        b.tuple(&seen)
    });
    for program in programs(module) {
        let main = program.function::<(&mut [u8],), (u8, u8, u8, u16)>("main").unwrap();
        let mut bytes = [1, 2, 3, 4];
        assert_eq!(main.call((&mut bytes,)).unwrap(), (3, 33, 33, u16::from_le_bytes([33, 4])));
        assert_eq!(bytes, [1, 2, 33, 4]);
    }
}

#[test]
fn a_view_of_a_read_only_slice_cannot_be_written() {
    let module = build(&["Slice(u8)"], "Any", |b, params| {
        let (view, zero, byte) = (range(b, params[0], 0, 1)?, b.int(0)?, b.number(1_u8)?);
        assert!(b.apply("slice::set", &[view, zero, byte]).is_err());
        let writable = b.types().slice_mut(Type::U8);
        b.cast(view, writable)
    });
    for program in programs(module) {
        let main = program.dynamic_function("main").unwrap();
        assert!(main.call([Argument::from(&[0_u8][..])]).is_err());
    }
}

#[test]
fn wide_reads_are_little_endian_at_any_offset() {
    let bytes: Vec<u8> = (0..21_u8).map(|index| index.wrapping_mul(37).wrapping_add(100)).collect();
    for scalar in Scalar::ALL.into_iter().filter(|scalar| scalar.bytes() > 1) {
        let op = format!("slice::read_{}", scalar.name());
        let module =
            build(&["Slice(u8)", "int"], scalar.name(), |b, params| b.op(op.as_str(), params));
        for program in programs(module) {
            let main = program.dynamic_function("main").unwrap();
            for (length, offset) in [0, 1, 21]
                .into_iter()
                .flat_map(|length| (0..23).chain(POSITIONS).map(move |offset| (length, offset)))
            {
                let bytes = &bytes[..length];
                let place = usize::try_from(offset)
                    .ok()
                    .and_then(|at| bytes.get(at..)?.get(..scalar.bytes()));
                let wanted = place.map(|place| {
                    let mut padded = [0; size_of::<Bits>()];
                    padded[..place.len()].copy_from_slice(place);
                    Data::from_bits(Bits::from_le_bytes(padded), scalar)
                });
                let outcome =
                    main.call([Argument::from(bytes), Argument::from(&Data::Int(offset))]);
                assert_eq!(or_out_of_range(outcome), wanted, "{op} at {offset} of {length}");
            }
        }
    }
}

#[test]
fn the_bytes_of_a_string_outlive_it_and_never_change() {
    let module = build(&["str"], "(u8[], u8[], str)", |b, params| {
        let text = b.op("str::concat", &[params[0]; 2])?;
        let bytes = b.op("str::bytes", &[text])?;
        let tail = range(b, bytes, 1, 3)?;
        let copied = b.op("slice::to_list", &[bytes])?;
        // Each of these may grow its first operand in place, or reuse a string that is free.
        let grown = b.variable("grown", text)?;
        b.for_range(50, |b, _| {
            let operands = [b.get(grown)?, b.str("0123456789")?];
            let longer = b.op("str::concat", &operands)?;
            b.set(grown, longer)
        })?;
        let seen = [copied, b.op("slice::to_list", &[tail])?, b.get(grown)?];
        b.tuple(&seen)
    });
    for program in programs(module) {
        let main = program.function::<(&str,), (Vec<u8>, Vec<u8>, String)>("main").unwrap();
        for word in ["é".to_owned(), "long ".repeat(40)] {
            let text = word.repeat(2);
            let wanted = (
                text.clone().into_bytes(),
                text.as_bytes()[1..3].to_vec(),
                text + &"0123456789".repeat(50),
            );
            assert_eq!(main.call((&word,)).unwrap(), wanted);
        }
    }
}

#[test]
fn views_are_kept_in_lists_and_optionals() {
    let module = build(&["int"], "(Slice(u8)[], Slice(u8)?)", |b, params| {
        let bytes = b.types().slice(Type::U8);
        let maybe = b.types().optional(bytes);
        let (views, last) = (b.list(bytes, &[])?, b.declare("last", maybe)?);
        let none = b.constant(Attr::None, maybe)?;
        b.set(last, none)?;
        b.for_range(params[0], |b, index| {
            let number = b.add(index, 1230)?;
            let text = b.op("str::from", &[number])?;
            let all = b.op("str::bytes", &[text])?;
            let view = range(b, all, 2, 4)?;
            b.apply("list::push", &[views, view])?;
            let inner = range(b, view, 1, 2)?;
            b.set(last, inner)
        })?;
        let last = b.get(last)?;
        b.tuple(&[views, last])
    });
    let bytes = |text: &str| Data::from(text.as_bytes().to_vec());
    for program in programs(module) {
        let (main, mut worker) = (program.dynamic_function("main").unwrap(), Worker::default());
        let mut run = |count| main.call_with(&mut worker, &mut (), &[Data::Int(count)]).unwrap();
        assert_eq!(run(0), Data::Tuple(vec![Data::List(vec![]), Data::None]));
        assert_eq!(
            run(3),
            Data::Tuple(vec![["30", "31", "32"].map(bytes).to_vec().into(), bytes("2")])
        );
        assert_eq!(worker.swept_bytes(), 0);
    }
}
