//! What stops the lexer or the parser.

use std::ops::Range;

pub(super) type Span = Range<usize>;
pub(super) type Parsed<T> = Result<T, Box<Fault>>;

#[derive(Debug)]
pub(super) struct Fault {
    pub message: String,
    pub span: Span,
    pub help: Option<String>,
    pub fix: Option<Fix>,
}

/// An edit to the selector that removes a fault.
#[derive(Debug)]
pub(super) struct Fix {
    pub span: Span,
    pub replacement: String,
}

impl Fault {
    /// Boxed, to keep the parser's stack frames small.
    pub fn new(message: impl Into<String>, span: Span) -> Box<Self> {
        Box::new(Self { message: message.into(), span, help: None, fix: None })
    }

    pub fn help(mut self: Box<Self>, advice: impl Into<String>) -> Box<Self> {
        self.help = Some(advice.into());
        self
    }

    /// Suggests `replacement` for the text at fault.
    pub fn replace(self: Box<Self>, replacement: impl Into<String>) -> Box<Self> {
        let span = self.span.clone();
        self.rewrite(span, replacement)
    }

    /// Suggests `replacement` for the text at `span`.
    pub fn rewrite(mut self: Box<Self>, span: Span, replacement: impl Into<String>) -> Box<Self> {
        self.fix = Some(Fix { span, replacement: replacement.into() });
        self
    }
}

/// The user's text as a message quotes it: in backticks, and cut short if it is long.
pub(super) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("`{}...`", &text[..end]),
        None => format!("`{text}`"),
    }
}
