//! A STOMP 1.2 frame, and its bytes.

use std::fmt::Display;
use std::io::Write;

/// Bodies are padding here, so a frame keeps only the length of its own.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Frame {
    pub command: String,
    pub headers: Vec<(String, String)>,
    /// `None` sends no `content-length`.
    pub body_length: Option<usize>,
}

impl Frame {
    pub fn new(command: &str) -> Self {
        Self { command: command.to_owned(), ..Self::default() }
    }

    pub fn with(mut self, name: &str, value: impl Display) -> Self {
        self.headers.push((name.to_owned(), value.to_string()));
        self
    }

    pub fn with_some(self, name: &str, value: Option<impl Display>) -> Self {
        match value {
            Some(value) => self.with(name, value),
            None => self,
        }
    }

    pub fn with_body(self, length: usize) -> Self {
        Self { body_length: Some(length), ..self }
    }

    /// Of repeated headers, the first counts.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        let write = if has_escapes(&self.command) { escape } else { verbatim };
        verbatim(&self.command, out);
        for (name, value) in &self.headers {
            out.push(b'\n');
            write(name, out);
            out.push(b':');
            write(value, out);
        }
        if let Some(length) = self.body_length {
            write!(out, "\ncontent-length:{length}").expect("a vector takes any bytes");
        }
        out.extend(b"\n\n");
        out.resize(out.len() + self.body_length.unwrap_or(0), b'.');
        out.push(0);
    }
}

/// The two frames that come before a version is agreed have none.
pub(super) fn has_escapes(command: &str) -> bool {
    !matches!(command, "CONNECT" | "CONNECTED")
}

/// `text` as it arrives. STOMP has no escape for NUL, which would end the frame.
pub(super) fn sendable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

fn verbatim(text: &str, out: &mut Vec<u8>) {
    out.extend(text.as_bytes());
}

fn escape(text: &str, out: &mut Vec<u8>) {
    for byte in text.bytes() {
        match byte {
            b'\\' => out.extend(br"\\"),
            b'\n' => out.extend(br"\n"),
            b'\r' => out.extend(br"\r"),
            b':' => out.extend(br"\c"),
            0 => verbatim(&sendable("\0"), out),
            _ => out.push(byte),
        }
    }
}

/// An escape that the standard does not define is kept as written.
pub(super) fn unescape(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        let (meant, length) = match after.bytes().next() {
            Some(b'\\') => ('\\', 1),
            Some(b'n') => ('\n', 1),
            Some(b'r') => ('\r', 1),
            Some(b'c') => (':', 1),
            _ => ('\\', 0),
        };
        plain.push_str(before);
        plain.push(meant);
        rest = &after[length..];
    }
    plain + rest
}
