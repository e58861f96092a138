//! Text to tokens.

use super::fault::{Fault, Parsed, Span, excerpt};
use super::token::{Keyword, Token};
use super::{foreign, number};
use crate::selector::Dialect;
use crate::selector::syntax::{Comparison, Operator};

/// The tokens of `text` from the byte `start` on. The last is always [`Token::End`].
pub(super) fn tokens(text: &str, start: usize, dialect: Dialect) -> Parsed<Vec<(Token, Span)>> {
    let last_line_break = text.rfind(['\n', '\r']).unwrap_or(0);
    let mut lexer = Lexer { text, position: start, dialect, last_line_break };
    let mut tokens: Vec<(Token, Span)> = Vec::new();
    loop {
        lexer.skip_blanks()?;
        let from = lexer.position;
        let Some(first) = lexer.rest().chars().next() else { break };
        tokens.push((lexer.token(first)?, from..lexer.position));
    }
    let end = tokens.last().map_or(start, |(_, span)| span.end);
    tokens.push((Token::End, end..end));
    Ok(tokens)
}

/// Longest first.
const SYMBOLS: [(&str, Token); 14] = [
    ("<>", Token::Comparison(Comparison::NotEqual)),
    ("<=", Token::Comparison(Comparison::LessOrEqual)),
    (">=", Token::Comparison(Comparison::GreaterOrEqual)),
    ("<", Token::Comparison(Comparison::Less)),
    (">", Token::Comparison(Comparison::Greater)),
    ("=", Token::Comparison(Comparison::Equal)),
    ("+", Token::Operator(Operator::Add)),
    ("-", Token::Operator(Operator::Subtract)),
    ("*", Token::Operator(Operator::Multiply)),
    ("/", Token::Operator(Operator::Divide)),
    ("%", Token::Operator(Operator::Remainder)),
    ("(", Token::Open),
    (")", Token::Close),
    (",", Token::Comma),
];

struct Lexer<'a> {
    text: &'a str,
    position: usize,
    dialect: Dialect,
    /// After this, `--` is two minus signs even to ActiveMQ, whose comment needs a line break.
    last_line_break: usize,
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    fn ahead(&self, length: usize) -> Span {
        self.position..self.position + length
    }

    fn skip_blanks(&mut self) -> Parsed<()> {
        let has_comments = self.dialect == Dialect::ActiveMq;
        loop {
            let rest = self.rest().trim_start_matches([' ', '\t', '\n', '\r', '\x0c']);
            self.position = self.text.len() - rest.len();
            if let Some(comment) = rest.strip_prefix("/*") {
                let Some(length) = comment.find("*/").map(|inner| inner + 4) else {
                    return Err(Fault::new("this comment has no closing `*/`", self.ahead(2)));
                };
                if !has_comments {
                    return Err(Fault::new("a JMS selector has no comments", self.ahead(length)));
                }
                self.position += length;
            } else if has_comments && rest.starts_with("--") && self.position < self.last_line_break
            {
                self.position += rest.find(['\n', '\r']).unwrap_or(rest.len());
            } else {
                return Ok(());
            }
        }
    }

    fn token(&mut self, first: char) -> Parsed<Token> {
        let rest = self.rest();
        if first == '\'' {
            return self.string();
        }
        if starts_identifier(first) {
            return self.word();
        }
        if rest.strip_prefix('.').unwrap_or(rest).starts_with(|c: char| c.is_ascii_digit()) {
            let (token, end) = number::read(self.text, self.position, self.dialect)?;
            self.position = end;
            return Ok(token);
        }
        if let Some(fault) = foreign::operator(self.text, self.position) {
            return Err(fault);
        }
        let Some((symbol, token)) =
            SYMBOLS.into_iter().find(|(symbol, _)| rest.starts_with(symbol))
        else {
            return Err(foreign::character(self.text, self.position, first));
        };
        self.position += symbol.len();
        Ok(token)
    }

    fn string(&mut self) -> Parsed<Token> {
        let start = self.position;
        loop {
            let Some(length) = self.rest()[1..].find('\'') else {
                return Err(Fault::new("this string has no closing quote", start..self.text.len())
                    .help("a quote inside a string is written twice, as in 'O''Neil'"));
            };
            self.position += length + 2;
            if !self.rest().starts_with('\'') {
                let inner = &self.text[start + 1..self.position - 1];
                return Ok(Token::Text(inner.replace("''", "'").into()));
            }
        }
    }

    fn word(&mut self) -> Parsed<Token> {
        let rest = self.rest();
        let word = &rest[..rest.find(|c| !continues_identifier(c)).unwrap_or(rest.len())];
        let span = self.ahead(word.len());
        self.position = span.end;
        if let Some(keyword) = Keyword::find(word) {
            return Ok(Token::Keyword(keyword));
        }
        let is_xml = word.eq_ignore_ascii_case("XPATH") || word.eq_ignore_ascii_case("XQUERY");
        if is_xml && self.rest().trim_start().starts_with('\'') {
            let message = format!("ActiveMQ's {} is not supported", word.to_ascii_uppercase());
            return Err(Fault::new(message, span).help(
                "it reads the body, which is not simulated: put the value in a property instead",
            ));
        }
        match self.dialect {
            Dialect::ActiveMq if is_xml => {
                Err(Fault::new(format!("ActiveMQ reserves the word `{word}`"), span)
                    .help("give the property another name"))
            }
            Dialect::ActiveMq if !word.is_ascii() => {
                Err(Fault::new(format!("ActiveMQ cannot read the name {}", excerpt(word)), span)
                    .help("rename the property, with only ASCII letters, digits, `_` and `$`"))
            }
            _ => Ok(Token::Identifier),
        }
    }
}

/// As in Java: a letter of any script, a connector such as `_`, or a currency sign.
fn starts_identifier(c: char) -> bool {
    unicode_ident::is_xid_start(c)
        || matches!(c, '_' | '‿' | '⁀' | '⁔' | '︳' | '︴' | '﹍'..='﹏' | '＿')
        || matches!(c, '$' | '¢'..='¥' | '֏' | '\u{60b}' | '৲' | '৳' | '৻' | '૱' | '௹' | '฿' | '៛')
        || matches!(c, '₠'..='\u{20c0}' | '\u{fdfc}' | '﹩' | '＄' | '￠' | '￡' | '￥' | '￦')
}

fn continues_identifier(c: char) -> bool {
    unicode_ident::is_xid_continue(c) || starts_identifier(c)
}
