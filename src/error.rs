//! The one error type: what went wrong, where, and what to do about it.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whether the input or its surroundings caused an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A scenario, trace, selector or argument has to be changed.
    BadInput,
    /// The input is fine, but a disk, a broker or the like has failed.
    Failure,
}

/// An error that displays its cause, the place in the user's text, and a fix where one is known.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    location: Option<SourceLine>,
    help: Vec<String>,
}

/// One line of the user's text, and the part of it that is at fault.
#[derive(Clone, Debug)]
struct SourceLine {
    origin: String,
    line_number: usize,
    line: String,
    span: Range<usize>,
}

impl Error {
    pub(crate) fn bad_input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::BadInput, message.into())
    }

    pub(crate) fn failure(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failure, message.into())
    }

    fn new(kind: ErrorKind, message: String) -> Self {
        Self(Box::new(Details { kind, message, location: None, help: Vec::new() }))
    }

    /// Points at the bytes `span` of `text`, which came from `origin`: a file name or a flag.
    pub(crate) fn at(mut self, origin: impl fmt::Display, text: &str, span: Range<usize>) -> Self {
        let start = text.floor_char_boundary(span.start);
        let line_start = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
        let line = text[line_start..].lines().next().unwrap_or("");
        let within_line = |offset: usize| line.ceil_char_boundary(offset - line_start);
        self.0.location = Some(SourceLine {
            origin: origin.to_string(),
            line_number: text[..line_start].matches('\n').count() + 1,
            line: line.to_owned(),
            span: within_line(start)..within_line(span.end.max(start)),
        });
        self
    }

    /// Adds a line of advice.
    pub(crate) fn help(mut self, advice: impl Into<String>) -> Self {
        self.0.help.push(advice.into());
        self
    }

    /// Puts `what` (a file, a design, a row) in front of the cause.
    pub(crate) fn context(mut self, what: impl fmt::Display) -> Self {
        self.0.message = format!("{what}: {}", self.0.message);
        self
    }

    /// Masks `secret` in an error that quotes a server, which may echo what it was sent.
    pub(crate) fn hiding(mut self, secret: Option<&str>) -> Self {
        if let Some(secret) = secret {
            self.0.message = self.0.message.replace(secret, "***");
        }
        self
    }

    /// Makes it a failure, where the bad input came from a server and not from the user.
    pub(crate) fn into_failure(mut self) -> Self {
        self.0.kind = ErrorKind::Failure;
        self
    }

    /// Whether the input or its surroundings are at fault.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The number of the line at fault, if that is in the text of `origin`.
    pub(crate) fn line_in(&self, origin: &str) -> Option<usize> {
        let location = self.0.location.as_ref()?;
        (location.origin == origin).then_some(location.line_number)
    }

    /// The cause and the advice, for a reader who sees the place already.
    pub(crate) fn sentence(&self) -> String {
        [std::slice::from_ref(&self.0.message), &self.0.help].concat().join("; ")
    }

    /// The cause alone, without place or advice.
    pub fn message(&self) -> &str {
        &self.0.message
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { message, location, help, .. } = &*self.0;
        let mut report = Group::with_title(Level::ERROR.primary_title(message));
        if let Some(location) = location {
            let snippet = Snippet::source(&location.line)
                .path(&location.origin)
                .line_start(location.line_number);
            report = report
                .element(snippet.annotation(AnnotationKind::Primary.span(location.span.clone())));
        }
        report = report.elements(help.iter().map(|advice| Level::HELP.message(advice)));
        f.write_str(&Renderer::plain().render(&[report]))
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shows_file_line_column_and_advice() {
        let error = Error::bad_input("no such key")
            .at("a.toml", "x = 1\r\nrat = 2\r\n", 7..10)
            .help("try `rate`");
        let expected = "error: no such key\n --> a.toml:2:1\n  |\n2 | rat = 2\n  | ^^^\n  |\n  = help: try `rate`";
        assert_eq!(error.to_string(), expected);
    }

    #[test]
    fn any_span_is_brought_within_the_text() {
        for span in [0..0, 1..2, 3..99, 4..5, 99..100] {
            let error = Error::bad_input("cause").at("f", "年\r\n", span.clone());
            assert!(error.to_string().contains("cause"), "{span:?}");
        }
    }
}
