//! Text to tokens.

use smol_str::SmolStr;

use super::fault::{Fault, Parsed, Span, excerpt};
use super::prefix::Prefixes;
use super::token::{Keyword, Token};
use super::{foreign, number};
use crate::selector::Dialect;
use crate::selector::syntax::{Comparison, Operator};

/// The tokens of `text` after its `prefixes`. The last is always [`Token::End`].
pub(super) fn tokens(
    text: &str,
    prefixes: Prefixes,
    dialect: Dialect,
) -> Parsed<Vec<(Token, Span)>> {
    let Prefixes { end: start, has_hyphens, .. } = prefixes;
    let last_line_break = text.rfind(['\n', '\r']).unwrap_or(0);
    let mut lexer = Lexer { text, position: start, dialect, has_hyphens, last_line_break };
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
    /// Whether a hyphen continues a name. Artemis then reads no quoted names.
    has_hyphens: bool,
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
        let has_comments = self.dialect.is_activemq();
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
            let help = "a quote inside a string is written twice, as in 'O''Neil'";
            return self.quoted("'", "string").map(Token::Text).map_err(|fault| fault.help(help));
        }
        if first == '"' && self.dialect == Dialect::Artemis {
            if self.has_hyphens {
                return Err(Fault::new(
                    "a name has no quotes after `hyphenated_props:`",
                    self.ahead(1),
                )
                .help("leave the prefix out, and put each name with a hyphen in double quotes"));
            }
            return self.quoted("\"", "name").map(Token::QuotedName);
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

    /// What stands between two of `quote`, in which a doubled one stands for itself.
    fn quoted(&mut self, quote: &str, noun: &str) -> Parsed<SmolStr> {
        let start = self.position;
        loop {
            let Some(length) = self.rest()[1..].find(quote) else {
                let message = format!("this {noun} has no closing quote");
                return Err(Fault::new(message, start..self.text.len()));
            };
            self.position += length + 2;
            if !self.rest().starts_with(quote) {
                let inner = &self.text[start + 1..self.position - 1];
                return Ok(inner.replace(&quote.repeat(2), quote).into());
            }
        }
    }

    fn word(&mut self) -> Parsed<Token> {
        let rest = self.rest();
        let continues = |c| continues_identifier(c) || (self.has_hyphens && c == '-');
        let word = &rest[..rest.find(|c| !continues(c)).unwrap_or(rest.len())];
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
            Dialect::Artemis if is_xml || !word.is_ascii() => {
                let message = format!("Artemis reads the name {} only in quotes", excerpt(word));
                Err(Fault::new(message, span).replace(format!("\"{word}\"")))
            }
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

/// Whether JMS reads `name`, written bare, as the name of a property.
pub(in crate::selector) fn is_identifier(name: &str) -> bool {
    name.starts_with(starts_identifier)
        && name.chars().all(continues_identifier)
        && Keyword::find(name).is_none()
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
