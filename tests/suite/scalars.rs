//! Every scalar as a constant, in text, in containers, in the builder and at the command line.

use inlayer::ir::eval::{Bits, Datum, Elements, Scalar};
use inlayer::ir::{Attr, Op};
use inlayer::prelude::*;

use crate::round_trip::{parser, print};
use crate::{after, cli, compile, parse};

/// Both ends of an integer's range, and for a float a zero, NaNs and an ordinary number.
fn extremes(scalar: Scalar) -> [Bits; 5] {
    let (ones, top) = (scalar.mask(), 1 << (scalar.bits() - 1));
    let signalling = scalar.bits_of_float(f64::INFINITY).map_or(1, |infinity| infinity + 1);
    [ones, top, top - 1, ones / 3, signalling]
}

fn constant_text(ty: &str, value: &str) -> String {
    format!("graph @main():\n%x : {ty} = prim::Constant[value={value}]()\nreturn (%x)")
}

#[test]
fn constants_and_buffers_keep_their_bits_in_text() -> Built<()> {
    for scalar in Scalar::ALL {
        let mut module = Module::new(inlayer::torch::registry());
        let mut b = module.function("main", &[], &[])?;
        let mut elements = Elements::with_capacity(scalar, 0).unwrap();
        for bits in extremes(scalar) {
            b.constant(Attr::from_bits(bits, scalar), scalar.ty())?;
            elements.push(Datum::from_bits(bits, scalar)).unwrap();
        }
        b.buffer(&elements.into())?;
        b.finish()?;

        let module = parse(&print(&module));
        let nodes = || module.graph("main").unwrap().body().all_nodes();
        let constants = nodes().filter(|node| node.op() == Op::CONSTANT);
        let constants =
            constants.map(|node| module.context.constant(node.result(0)?)?.to_bits(scalar));
        assert_eq!(constants.collect::<Vec<_>>(), extremes(scalar).map(Some), "{scalar:?}");
        let buffer = nodes().find_map(|node| module.context.buffer(node)).unwrap();
        let elements: Vec<_> =
            buffer.buffers()[0].elements().unwrap().iter().map(Datum::to_bits).collect();
        assert_eq!(elements, extremes(scalar).map(|bits| Some((bits, scalar))));
    }
    Ok(())
}

#[test]
fn the_declared_type_decides_what_a_number_is() {
    let cases = [
        ("float", "10000000000000000000", Data::Float(1e19)),
        ("f32", "-18446744073709551616", Data::F32(-(2_f32.powi(64)))),
        ("Union(int, float)", "10000000000000000000", Data::Float(1e19)),
        ("float[]", "[10000000000000000000]", vec![1e19].into()),
        ("Any", "1e19", Data::Float(1e19)),
        ("Any", "7", Data::Int(7)),
        ("Any", "18446744073709551615", Data::U64(u64::MAX)),
        ("Any", "-9223372036854775809", Data::I128(i128::from(i64::MIN) - 1)),
        ("i128[]", "[1, 18446744073709551615]", vec![1, i128::from(u64::MAX)].into()),
        ("Union(u8, i8)", "100", Data::I8(100)),
        ("Union(u8, i8)", "200", Data::U8(200)),
        ("Union(u8, f32)", "300", Data::F32(300.0)),
        ("u16?", "65535", Data::U16(u16::MAX)),
    ];
    for (ty, value, wanted) in cases {
        for main in compile(&parse(&print(&parse(&constant_text(ty, value))))) {
            assert_eq!(main.call(&[] as &[Data]).unwrap(), wanted, "{value} as {ty}");
        }
    }
}

#[test]
fn a_number_out_of_range_is_refused() {
    let cases = [
        ("u8", "256"),
        ("u64", "-1"),
        ("i8", "128"),
        ("int", "9223372036854775808"),
        ("i128", "170141183460469231731687303715884105728"),
        ("u32", "1."),
    ];
    for (ty, value) in cases {
        let error = parser().parse(&constant_text(ty, value)).unwrap_err().to_string();
        assert!(error.contains(&format!("is no {ty}")), "{error}");
        let buffer = format!("buffer 0 : {ty} = [{value}]\n{}", constant_text(ty, "0"));
        let error = parser().parse(&buffer).unwrap_err().to_string();
        assert!(error.contains(&format!("an element of type {ty}")), "{error}");
    }
}

#[test]
fn lists_of_every_integer_sort_and_are_searched() {
    for scalar in Scalar::ALL.into_iter().filter(|scalar| scalar.is_integer()) {
        let ty = scalar.name();
        let module = parse(&format!(
            "graph @main(%all : {ty}[], %x : {ty}):\n= list::sort(%all)\n\
             %has : bool = list::contains(%all, %x)\nreturn (%all, %has)"
        ));
        let list =
            |all: [Bits; 5]| Data::List(all.map(|bits| Data::from_bits(bits, scalar)).into());
        let mut sorted = extremes(scalar);
        sorted.sort_by_key(|&bits| scalar.integer(bits));
        for main in compile(&module) {
            for (bits, has) in [(scalar.mask(), true), (scalar.mask() - 1, false)] {
                let given = main.call(&[list(extremes(scalar)), Data::from_bits(bits, scalar)]);
                assert_eq!(given.unwrap(), Data::Tuple(vec![list(sorted), has.into()]));
            }
        }
    }
}

inlayer::record! {
    #[derive(Clone, Debug, PartialEq)]
    struct Account { flags: u8, balance: i128, limit: Option<i128>, history: Vec<i128> }
}

#[test]
fn an_i128_keeps_both_halves_in_every_container() -> Built<()> {
    type Seen = (Account, Vec<Option<i128>>, (u8, i128), Data);
    let mut module = Module::new(Registry::new());
    let (account, seen) = (Account::ty(module.context.types()), Seen::ty(module.context.types()));
    let mut b = module.function("main", &[account, Type::I128], &[seen])?;
    let [old, amount] = b.unpack_params()?;
    let [flags, balance, limit, history] =
        ["flags", "balance", "limit", "history"].map(|name| b.field(old, name).unwrap());
    b.apply("list::push", &[history, balance])?;
    let sum = b.add(balance, amount)?;
    let maybe = b.types().optional(Type::I128);
    let options = [limit, b.none()?, sum];
    let parts = [
        b.record(account, &[flags, sum, limit, history])?,
        b.list(maybe, &options)?,
        b.tuple(&[flags, sum])?,
        sum,
    ];
    let all = b.tuple(&parts)?;
    b.return_(&[all])?;
    b.finish()?;

    let (balance, amount) = (-(1_i128 << 100) + 5, (1 << 64) - 1);
    let sum = balance + amount;
    for module in [module.clone(), after("default", module)] {
        for &engine in Engine::ALL {
            let main = Program::new(&module, engine)
                .unwrap()
                .function::<(Account, i128), Seen>("main")
                .unwrap();
            for limit in [None, Some(0), Some(1 << 64), Some(i128::MIN)] {
                let old = Account { flags: 255, balance, limit, history: vec![i128::MAX] };
                let new = Account { balance: sum, history: vec![i128::MAX, balance], ..old };
                let wanted = (new, vec![limit, None, Some(sum)], (255, sum), Data::I128(sum));
                assert_eq!(main.call((old, amount)).unwrap(), wanted);
            }
        }
    }
    Ok(())
}

#[test]
fn the_command_reads_and_writes_every_integer_exactly() {
    for scalar in Scalar::ALL.into_iter().filter(|scalar| scalar.is_integer()) {
        let ty = scalar.name();
        let text = format!(
            "graph(%x : {ty}, %all : Slice({ty})):\n%copy : {ty}[] = slice::to_list(%all)\nreturn (%x, %copy)"
        );
        let numbers = extremes(scalar).map(|bits| scalar.integer(bits));
        let (most, all) = (numbers.iter().max().unwrap(), format!("{numbers:?}"));
        let (status, out, error) = cli::run(&["run", "-", &most.to_string(), &all], &text);
        assert_eq!((status, out), (0, format!("[{most}, {all}]\n")), "{error}");

        let too_large = (most.cast_unsigned() + 1).to_string();
        let (status, _, error) = cli::run(&["run", "-", &too_large, "[]"], &text);
        assert!(status == 1 && error.contains(&format!("it is no {ty}")), "{error}");
    }
}

/// What `body` gives for `x`, or the message of its error, which must have added no node.
fn built(
    x: impl Into<Data>,
    body: impl FnOnce(&mut Builder<'_>, Value) -> Built<Value>,
) -> Result<Data, String> {
    let x = x.into();
    let mut module = Module::new(Registry::new());
    let ty = x.to_bits().unwrap().1.ty();
    let mut b = module.function("main", &[ty], &[Type::ANY]).unwrap();
    let param = b.param(0).unwrap();
    let outcome = body(&mut b, param);
    b.return_(&[*outcome.as_ref().unwrap_or(&param)]).unwrap();
    b.finish().unwrap();
    if let Err(error) = outcome {
        assert!(!module.to_string().contains("prim::Constant"), "{module}");
        return Err(error.message);
    }
    Ok(compile(&module).next().unwrap().call(&[x]).unwrap())
}

#[test]
fn a_rust_number_takes_the_type_of_the_other_operand() {
    assert_eq!(built(250_u8, |b, x| b.add(x, 10)), Ok(Data::U8(4)));
    assert_eq!(built(3_i64, |b, x| b.sub(1, x)), Ok(Data::Int(-2)));
    assert_eq!(built(1_i32, |b, x| b.add(x, -5)), Ok(Data::I32(-4)));
    assert_eq!(built(1.5_f32, |b, x| b.mul(x, 0.1)), Ok(Data::F32(1.5 * 0.1)));
    assert_eq!(built(1.5, |b, x| b.mul(x, 2)), Ok(Data::Float(3.0)));
    assert_eq!(built(1.5, |b, x| b.lt(0.5, x)), Ok(Data::Bool(true)));
    assert_eq!(built(1_u64, |b, x| b.or(x, u64::MAX)), Ok(Data::U64(u64::MAX)));
    assert_eq!(built(1_i128, |b, x| b.binary(Operator::Shl, x, 100)), Ok(Data::I128(1 << 100)));
    assert_eq!(built(true, |b, x| b.and(x, false)), Ok(Data::Bool(false)));
    assert_eq!(built(true, |b, x| b.select(x, 1, 0)), Ok(Data::Int(1)));
    assert_eq!(built(true, |b, _| b.number(7_u16)), Ok(Data::U16(7)));
    let at_most_9 = |b: &mut Builder<'_>, x| {
        let is_small = b.lt(x, 9)?;
        b.select(is_small, x, 9)
    };
    assert_eq!(built(20_i16, at_most_9), Ok(Data::I16(9)));
    let maybe = |b: &mut Builder<'_>, x| {
        let none = b.none()?;
        b.select(x, 5, none)
    };
    assert_eq!(built(true, maybe), Ok(Data::Int(5)));
}

#[test]
fn variables_and_loops_take_rust_numbers() {
    let counted = built(9_u8, |b, x| {
        let (count, byte) = (b.variable("count", 0)?, b.variable("byte", x)?);
        b.for_range(4, |b, index| {
            b.set(count, index)?;
            b.set(byte, 200)
        })?;
        let both = [b.get(count)?, b.get(byte)?];
        b.tuple(&both)
    });
    assert_eq!(counted, Ok(Data::Tuple(vec![Data::Int(3), Data::U8(200)])));
}

#[test]
fn a_number_that_does_not_fit_is_an_error() {
    let refused = |message: &str| Err(message.to_owned());
    assert_eq!(built(0_u8, |b, x| b.add(x, 256)), refused("u8 cannot hold 256"));
    assert_eq!(built(0_u64, |b, x| b.eq(-1, x)), refused("u64 cannot hold -1"));
    assert_eq!(built(0_i64, |b, x| b.mul(x, 2.0)), refused("int cannot hold 2.0"));
    assert_eq!(built(0_f32, |b, x| b.add(x, 16_777_217)), refused("f32 cannot hold 16777217"));
    assert_eq!(built(0_f32, |b, x| b.add(x, 1e300)), refused("f32 cannot hold 1e300"));
    assert_eq!(built(true, |b, x| b.and(x, 1)), refused("bool cannot hold 1"));
    assert_eq!(built(true, |b, x| b.select(x, 1, 0.5)), refused("int cannot hold 0.5"));
    assert_eq!(built(0_u8, |b, _| b.begin_for(0.5)), refused("int cannot hold 0.5"));
    assert!(built(0.0, |b, x| b.and(x, 1)).unwrap_err().starts_with("`and` is not defined for"));
}

#[test]
fn a_standard_name_that_does_not_exist_gets_a_suggestion() {
    let cases = [
        ("u8::saturating_ad", "u8::saturating_add"),
        ("i64::add", "int::add"),
        ("u8::to_f64", "u8::to_float"),
        ("slice::read_i64", "slice::read_int"),
        ("str::byte", "str::bytes"),
    ];
    for (wrong, right) in cases {
        let wanted = Err(format!("there is no op named `{wrong}`; did you mean `{right}`?"));
        assert_eq!(built(0_u8, |b, x| b.op(wrong, &[x])), wanted);
        assert_eq!(built(0_u8, |b, x| Ok(b.apply(wrong, &[x])?[0])), wanted);
        let stated =
            |b: &mut Builder<'_>, x| Ok(b.apply_with(wrong, &[x], &[], Some(&[Type::U8]))?[0]);
        assert_eq!(built(0_u8, stated), wanted);
    }
    assert_eq!(
        built(0_u8, |b, x| b.op(Operator::Sqrt, &[x])).unwrap_err(),
        "`sqrt` is not defined for (u8); it takes (T), where T is one of float, f32"
    );
}

#[test]
fn times_one_goes_only_where_it_cannot_quieten_a_nan() {
    let text = "graph @main(%x : float):\n%one : float = prim::Constant[value=1.]()\n\
                %a : float = float::mul(%x, %one)\n%b : float = float::div(%a, %one)\n\
                %bits : u64 = float::reinterpret(%b)\nreturn (%bits)";
    let module = after("default", parse(text));
    assert_eq!(["float::mul", "float::div"].map(|op| print(&module).contains(op)), [true, false]);
    let signalling = f64::INFINITY.to_bits() + 1;
    for main in compile(&module) {
        let given = main.call(&[Data::Float(f64::from_bits(signalling))]).unwrap();
        assert!(matches!(given, Data::U64(bits) if bits & 1 << 51 != 0), "{given}");
    }
}
