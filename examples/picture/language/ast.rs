//! The syntax tree. It is only as deep as the parser's recursion, which is bounded.

use std::ops::Range;

use inlayer::prelude::Operator;

/// Something, and the bytes of the source that an error about it points at.
pub(super) struct Spanned<T>(pub(super) T, pub(super) Range<usize>);

pub(super) type Name<'s> = Spanned<&'s str>;
pub(super) type Expr<'s> = Spanned<ExprKind<'s>>;
pub(super) type Block<'s> = Vec<Spanned<Statement<'s>>>;

pub(super) struct Definition<'s> {
    pub(super) name: Name<'s>,
    pub(super) params: Vec<(Name<'s>, TypeExpr<'s>)>,
    pub(super) result: TypeExpr<'s>,
    pub(super) body: Block<'s>,
}

pub(super) enum TypeExpr<'s> {
    Named(Name<'s>),
    Function(Vec<Self>, Box<Self>),
}

pub(super) enum Statement<'s> {
    Let(&'s str, Expr<'s>),
    /// With an operator, as in `x += 1`.
    Assign(&'s str, Option<Operator>, Expr<'s>),
    If(Expr<'s>, Block<'s>, Block<'s>),
    For(&'s str, Range<Expr<'s>>, Block<'s>),
    While(Expr<'s>, Block<'s>),
    Break,
    Continue,
    Return(Expr<'s>),
}

pub(super) enum ExprKind<'s> {
    Bool(bool),
    Int(i64),
    Float(f64),
    Color([u8; 3]),
    Name(&'s str),
    Call(&'s str, Vec<Expr<'s>>),
    Unary(Operator, Box<Expr<'s>>),
    /// Steps that apply from left to right, so that a long sum makes no deep tree.
    Chain(Box<Expr<'s>>, Vec<Spanned<Step<'s>>>),
}

pub(super) enum Step<'s> {
    Component(&'s str),
    Binary(Operator, Expr<'s>),
}
