//! The tokens.

use logos::Logos;

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(skip r"[ \t\r\n]+")]
#[logos(skip(r"//[^\n]*", allow_greedy = true))]
pub(super) enum Token<'s> {
    #[regex("[A-Za-z_][A-Za-z0-9_]*")]
    Name(&'s str),
    #[regex("[0-9]+")]
    Int(&'s str),
    #[regex(r"[0-9]+\.[0-9]+(e-?[0-9]+)?")]
    Float(&'s str),
    #[regex("#[0-9A-Za-z]*")]
    Color(&'s str),
    /// A keyword, an operator or punctuation. The parser tells them apart by their text.
    #[regex("fn|let|if|else|for|in|while|break|continue|return|true|false", priority = 10)]
    #[regex(r"[-+*/%<>=!]=?|&&|\|\||->|\.\.|[(){},;:.]")]
    Mark(&'s str),
    /// A character that starts no token.
    Unknown,
    End,
}
