//! The types and ops that one random program is made of.

use inlayer_ir::eval::Scalar;
use inlayer_ir::{Type, Types};

use super::choices::Choices;

/// A type that is listed several times is chosen more often.
pub(super) struct Palette {
    pub(super) ints: Type,
    /// The types that can leave a program.
    pub(super) data: Vec<Type>,
    pub(super) types: Vec<Type>,
    /// What most arithmetic is on.
    pub(super) scalars: Vec<Scalar>,
    pub(super) lists: Vec<Type>,
    pub(super) slices: Vec<Type>,
    pub(super) pair: Type,
    pub(super) two_lists: Type,
    pub(super) closure: Type,
    pub(super) ops: Vec<String>,
}

impl Palette {
    /// Each program favours two of the scalars, so that values of those meet each other often.
    pub(super) fn new(types: &Types, ops: &[String], choices: &mut Choices<'_>) -> Self {
        let [first, second] = [choices.pick(&Scalar::ALL), choices.pick(&Scalar::ALL)];
        let scalars =
            vec![Scalar::Int, Scalar::Int, Scalar::Int, Scalar::Bool, Scalar::Float, first, second];

        let ints = types.list(Type::INT);
        let nested = types.list(ints);
        let floats = types.list(Type::FLOAT);
        let maybe = types.optional(Type::INT);
        let pair = types.tuple(&[maybe, ints]);
        let two_lists = types.tuple(&[ints, floats]);
        let closure = types.function(&[Type::INT], &[Type::INT]);
        let slices = vec![types.slice(Type::U8), types.slice(first.ty())];

        let mut lists = vec![ints; 8];
        lists.extend([nested, nested, floats]);
        let elements = [Type::BOOL, first.ty(), second.ty(), Type::STR, maybe, pair, slices[0]];
        lists.extend(elements.map(|element| types.list(element)));

        let mut data: Vec<Type> = scalars.iter().map(|scalar| scalar.ty()).collect();
        data.extend([ints, ints, nested, floats, Type::STR, maybe, pair, two_lists, Type::ANY]);
        data.extend([types.optional(ints), types.optional(first.ty())]);
        Self {
            ints,
            types: [&data[..], &slices, &[closure]].concat(),
            data,
            scalars,
            lists,
            slices,
            pair,
            two_lists,
            closure,
            ops: ops.into(),
        }
    }
}
