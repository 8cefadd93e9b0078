//! Formulas: what they may raise, and that reducing one changes neither results nor errors.

use inlayer::ir::eval::{Bits, Formula, Prim, Scalar};
use inlayer::prelude::*;

const VALUES: [Bits; 7] = [0, 1, 2, 7, 64, 128, 255];

/// A formula of type `result`, over two operands of type `scalar`, which has 8 bits.
fn random_formula(
    random: &mut fastrand::Rng,
    prims: &[Prim],
    result: Scalar,
    depth: usize,
) -> Formula {
    let scalar = prims[0].scalar;
    let choice = if depth == 0 { random.usize(..2) } else { random.usize(..8) };
    let giving: Vec<Prim> = prims.iter().copied().filter(|prim| prim.result() == result).collect();
    let prim = random.choice(giving).unwrap();
    let (index, bits) = (random.usize(..2), random.choice(VALUES).unwrap());
    let mut part = |result| random_formula(random, prims, result, depth - 1);
    match choice {
        0 if result == scalar => Formula::Operand(index, scalar),
        0 | 1 => Formula::Constant(bits & result.mask(), result),
        2 => part(Scalar::Bool).select(part(result), part(result)),
        3 => part(Scalar::Bool).require(["first", "second"][index], part(result)),
        _ => Formula::Apply(prim, (0..prim.operator.arity()).map(|_| part(scalar)).collect()),
    }
}

#[test]
fn a_reduced_formula_has_the_same_results_and_errors() {
    let mut random = fastrand::Rng::with_seed(1);
    for scalar in [Scalar::I8, Scalar::U8] {
        let prims: Vec<Prim> = Prim::all().filter(|prim| prim.scalar == scalar).collect();
        for _ in 0..4000 {
            let formula = random_formula(&mut random, &prims, scalar, 3);
            for operands in VALUES.map(|a| VALUES.map(|b| [a, b])).as_flattened() {
                let is_known = [random.bool(), random.bool()];
                let known = |index: usize| is_known[index].then_some(operands[index]);
                let all = |index: usize| Some(operands[index]);
                let outcome = formula.eval(&all);
                assert_eq!(
                    formula.reduced(&known).eval(&all),
                    outcome,
                    "{formula:?} of {operands:?}"
                );
                assert!(
                    outcome.is_ok() || formula.eval(&known).is_err(),
                    "{formula:?} hides an error"
                );
            }
        }
    }
}

#[test]
fn reducing_finds_the_cheaper_form() {
    use Operator::*;
    let reduced =
        |prim: Prim, bits| Formula::from(prim).reduced(&|index| (index == 1).then_some(bits));
    let (int, byte) = (|| Formula::Operand(0, Scalar::Int), || Formula::Operand(0, Scalar::U8));
    assert_eq!(reduced(FloorDiv.on(Scalar::Int), 8), int().binary(Shr, 3));
    assert_eq!(reduced(FloorMod.on(Scalar::Int), 8), int().binary(And, 7));
    assert_eq!(reduced(Div.on(Scalar::Int), 8), int().binary(Div, 8));
    assert_eq!(reduced(Div.on(Scalar::U8), 128), byte().binary(Shr, Formula::constant(7_u8)));
    assert_eq!(reduced(Rem.on(Scalar::U8), 128), byte().binary(And, Formula::constant(127_u8)));
    assert_eq!(reduced(CheckedAdd.on(Scalar::Int), 0), int());

    let is_positive = || Formula::Operand(1, Scalar::Int).binary(Gt, 0);
    let guarded = is_positive().require("not positive", is_positive().select(int(), 0));
    assert_eq!(guarded.reduced(&|index| (index == 1).then_some(5)), int());
}

#[test]
fn a_formula_knows_what_may_raise() {
    use Operator::*;
    let x = || Formula::Operand(0, Scalar::Int);
    let raising = [(CheckedAdd, 1), (CheckedDiv, -1), (Div, 0), (CheckedMul, 2)];
    let safe = [(CheckedAdd, 0), (CheckedDiv, 3), (Div, -1), (CheckedMul, 0), (AddOverflows, 1)];
    assert!(raising.into_iter().all(|(operator, number)| x().binary(operator, number).may_raise()));
    assert!(!safe.into_iter().any(|(operator, number)| x().binary(operator, number).may_raise()));
    assert!(x().unary(CheckedNeg).may_raise());
}
