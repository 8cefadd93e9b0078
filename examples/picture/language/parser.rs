//! Recursive descent, with precedence climbing for operators.

use std::ops::Range;

use inlayer::prelude::Operator;
use logos::{Lexer, Logos};

use super::ast::*;
use super::lexer::Token;

/// How deep a source may nest. This bounds the stack that every later stage needs too.
const MAX_DEPTH: usize = 200;

/// Binds tighter than any binary operator.
const UNARY: u8 = 6;

type Parsed<T> = Result<T, Spanned<String>>;

pub(super) fn parse(source: &str) -> Parsed<Vec<Definition<'_>>> {
    let mut parser = Parser { lexer: Token::lexer(source), token: Token::End, end: 0, depth: 0 };
    parser.advance();
    let mut definitions = Vec::new();
    while parser.token != Token::End {
        definitions.push(parser.definition()?);
    }
    Ok(definitions)
}

/// The binary operator that `mark` is, and how tightly it binds.
fn binary(mark: &str) -> Option<(Operator, u8)> {
    use Operator::*;
    Some(match mark {
        "||" => (Or, 1),
        "&&" => (And, 2),
        "==" => (Eq, 3),
        "!=" => (Ne, 3),
        "<" => (Lt, 3),
        "<=" => (Le, 3),
        ">" => (Gt, 3),
        ">=" => (Ge, 3),
        "+" => (Add, 4),
        "-" => (Sub, 4),
        "*" => (Mul, 5),
        "/" => (Div, 5),
        "%" => (Rem, 5),
        _ => return None,
    })
}

fn color(text: &str) -> Option<[u8; 3]> {
    let digits = text.strip_prefix('#').filter(|digits| digits.len() == 6)?;
    let [_, red, green, blue] = u32::from_str_radix(digits, 16).ok()?.to_be_bytes();
    Some([red, green, blue])
}

struct Parser<'s> {
    lexer: Lexer<'s, Token<'s>>,
    token: Token<'s>,
    /// Where the token before ended.
    end: usize,
    depth: usize,
}

impl<'s> Parser<'s> {
    fn definition(&mut self) -> Parsed<Definition<'s>> {
        self.expect("fn")?;
        let name = self.name()?;
        let params = self.list(|parser| {
            let name = parser.name()?;
            parser.expect(":")?;
            Ok((name, parser.ty()?))
        })?;
        self.expect("->")?;
        let result = self.ty()?;
        let body = if self.eat("=") {
            let (start, value) = (self.span().start, self.expr_then(";")?);
            vec![Spanned(Statement::Return(value), start..self.end)]
        } else {
            self.block()?
        };
        Ok(Definition { name, params, result, body })
    }

    fn ty(&mut self) -> Parsed<TypeExpr<'s>> {
        if !self.eat("fn") {
            return self.name().map(TypeExpr::Named);
        }
        self.nested(|parser| {
            let params = parser.list(Self::ty)?;
            parser.expect("->")?;
            Ok(TypeExpr::Function(params, Box::new(parser.ty()?)))
        })
    }

    fn block(&mut self) -> Parsed<Block<'s>> {
        self.expect("{")?;
        let mut statements = Vec::new();
        while !self.eat("}") {
            statements.push(self.nested(Self::statement)?);
        }
        Ok(statements)
    }

    fn statement(&mut self) -> Parsed<Spanned<Statement<'s>>> {
        let span = self.span();
        let statement = if self.eat("let") {
            let Spanned(name, _) = self.name()?;
            self.expect("=")?;
            Statement::Let(name, self.expr_then(";")?)
        } else if self.eat("if") {
            Statement::If(self.expr(0)?, self.block()?, self.otherwise()?)
        } else if self.eat("for") {
            let Spanned(name, _) = self.name()?;
            self.expect("in")?;
            Statement::For(name, self.expr_then("..")?..self.expr(0)?, self.block()?)
        } else if self.eat("while") {
            Statement::While(self.expr(0)?, self.block()?)
        } else if self.eat("break") {
            self.expect(";").map(|()| Statement::Break)?
        } else if self.eat("continue") {
            self.expect(";").map(|()| Statement::Continue)?
        } else if self.eat("return") {
            Statement::Return(self.expr_then(";")?)
        } else {
            self.assignment()?
        };
        Ok(Spanned(statement, span))
    }

    fn otherwise(&mut self) -> Parsed<Block<'s>> {
        if !self.eat("else") {
            Ok(Vec::new())
        } else if self.token == Token::Mark("if") {
            Ok(vec![self.nested(Self::statement)?])
        } else {
            self.block()
        }
    }

    fn assignment(&mut self) -> Parsed<Statement<'s>> {
        let Spanned(name, _) = self.name().map_err(|_| self.expected("a statement or `}`"))?;
        let operator = match self.token {
            Token::Mark("=") => None,
            Token::Mark(mark @ ("+=" | "-=" | "*=" | "/=" | "%=")) => binary(&mark[..1]),
            _ => return Err(self.expected("`=`")),
        };
        self.advance();
        Ok(Statement::Assign(name, operator.map(|(operator, _)| operator), self.expr_then(";")?))
    }

    fn expr_then(&mut self, mark: &str) -> Parsed<Expr<'s>> {
        let expr = self.expr(0)?;
        self.expect(mark).map(|()| expr)
    }

    /// An expression whose operators bind tighter than `floor`.
    fn expr(&mut self, floor: u8) -> Parsed<Expr<'s>> {
        let (start, mut steps) = (self.span().start, Vec::new());
        let first = self.nested(Self::operand)?;
        while self.eat(".") {
            let Spanned(name, span) = self.name()?;
            steps.push(Spanned(Step::Component(name), span));
        }
        while let Token::Mark(mark) = self.token
            && let Some((operator, power)) = binary(mark).filter(|&(_, power)| power > floor)
        {
            let span = self.advance();
            let right = self.nested(|parser| parser.expr(power))?;
            steps.push(Spanned(Step::Binary(operator, right), span));
        }
        if steps.is_empty() {
            return Ok(first);
        }
        Ok(Spanned(ExprKind::Chain(Box::new(first), steps), start..self.end))
    }

    fn operand(&mut self) -> Parsed<Expr<'s>> {
        let (token, span) = (self.token, self.advance());
        let wrong = |message: &str| Spanned(message.into(), span.clone());
        let kind = match token {
            Token::Mark("(") => return self.expr_then(")"),
            Token::Mark("-") => ExprKind::Unary(Operator::Neg, Box::new(self.expr(UNARY)?)),
            Token::Mark("!") => ExprKind::Unary(Operator::Not, Box::new(self.expr(UNARY)?)),
            Token::Mark(mark @ ("true" | "false")) => ExprKind::Bool(mark == "true"),
            Token::Int(text) => {
                ExprKind::Int(text.parse().map_err(|_| wrong("the number is too large"))?)
            }
            Token::Float(text) => {
                ExprKind::Float(text.parse().map_err(|_| wrong("this is no number"))?)
            }
            Token::Color(text) => {
                ExprKind::Color(color(text).ok_or_else(|| wrong("a colour has six hex digits"))?)
            }
            Token::Name(name) if self.token == Token::Mark("(") => {
                ExprKind::Call(name, self.list(|parser| parser.expr(0))?)
            }
            Token::Name(name) => ExprKind::Name(name),
            _ => return Err(wrong("expected an expression")),
        };
        Ok(Spanned(kind, span.start..self.end))
    }

    /// `(item, item)`.
    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.expect("(")?;
        let mut items = Vec::new();
        while !self.eat(")") {
            items.push(item(self)?);
            if !self.eat(",") && self.token != Token::Mark(")") {
                return Err(self.expected("`,` or `)`"));
            }
        }
        Ok(items)
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_DEPTH {
            return Err(Spanned(format!("this nests deeper than {MAX_DEPTH} levels"), self.span()));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn name(&mut self) -> Parsed<Name<'s>> {
        let Token::Name(name) = self.token else { return Err(self.expected("a name")) };
        Ok(Spanned(name, self.advance()))
    }

    fn expect(&mut self, mark: &str) -> Parsed<()> {
        if self.eat(mark) {
            return Ok(());
        }
        // The token after a forgotten `;` is on the wrong line.
        let span = if mark == ";" { self.end..self.end } else { self.span() };
        Err(Spanned(format!("expected `{mark}`"), span))
    }

    fn expected(&self, what: &str) -> Spanned<String> {
        Spanned(format!("expected {what}"), self.span())
    }

    fn eat(&mut self, mark: &str) -> bool {
        let is_there = self.token == Token::Mark(mark);
        if is_there {
            self.advance();
        }
        is_there
    }

    /// Goes on to the next token, and gives the span of this one.
    fn advance(&mut self) -> Range<usize> {
        let span = self.span();
        self.end = span.end;
        self.token = self.lexer.next().map_or(Token::End, |token| token.unwrap_or(Token::Unknown));
        span
    }

    /// What is missing at the end of the source is missing after its last token.
    fn span(&self) -> Range<usize> {
        if self.token == Token::End { self.end..self.end } else { self.lexer.span() }
    }
}
