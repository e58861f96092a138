//! The parser's place among the tokens.

use super::fault::{Fault, Span, excerpt};
use super::token::{Keyword, Token};

pub(super) struct Cursor<'a> {
    text: &'a str,
    /// Ends with [`Token::End`], which is never passed.
    tokens: Vec<(Token, Span)>,
    position: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, tokens: Vec<(Token, Span)>) -> Self {
        Self { text, tokens, position: 0 }
    }

    /// The tokens still to be read.
    pub fn rest(&self) -> &[(Token, Span)] {
        &self.tokens[self.position..]
    }

    pub fn peek(&self) -> &Token {
        &self.rest()[0].0
    }

    pub fn peek_second(&self) -> &Token {
        self.rest().get(1).map_or(&Token::End, |(token, _)| token)
    }

    /// Where the next token is.
    pub fn span(&self) -> Span {
        self.rest()[0].1.clone()
    }

    /// From `start` to the end of the last token read.
    pub fn since(&self, start: usize) -> Span {
        start..self.tokens[self.position.saturating_sub(1)].1.end
    }

    pub fn text(&self, span: Span) -> &'a str {
        &self.text[span]
    }

    /// Passes the next token, and says where it was.
    pub fn advance(&mut self) -> Span {
        let span = self.span();
        self.position = (self.position + 1).min(self.tokens.len() - 1);
        span
    }

    /// Passes the next token if it is `token`.
    pub fn take(&mut self, token: &Token) -> bool {
        let found = self.peek() == token;
        if found {
            self.advance();
        }
        found
    }

    pub fn take_keyword(&mut self, keyword: Keyword) -> bool {
        self.take(&Token::Keyword(keyword))
    }

    /// The fault that the next token is not `wanted`.
    pub fn expected(&self, wanted: &str) -> Box<Fault> {
        let found = match self.peek() {
            Token::End => "the selector ends".to_owned(),
            _ => format!("found {}", excerpt(self.text(self.span()))),
        };
        Fault::new(format!("expected {wanted}, but {found}"), self.span())
    }
}
