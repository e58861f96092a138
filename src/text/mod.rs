//! Users' text made harmless, and fitted to a number of columns.

pub(crate) mod key_path;
mod suggest;

pub(crate) use suggest::{folded, listed, nearest, suggestion};

use textwrap::{Options, WordSplitter};
use unicode_width::UnicodeWidthStr;

/// Spells out what would move a cursor, reorder a line or make XML invalid: `\n`, `\u{1b}`.
pub(crate) fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if c.is_control() || reorders || matches!(c, '\u{fffe}' | '\u{ffff}') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// The parts of a sentence, each with whether it stood in backticks. Unpaired ones stay text.
pub(crate) fn code_spans(text: &str) -> Vec<(&str, bool)> {
    if text.contains("``") || !text.matches('`').count().is_multiple_of(2) {
        return vec![(text, false)];
    }
    text.split('`').zip([false, true].into_iter().cycle()).collect()
}

/// `text` as one word of a POSIX shell command.
pub(crate) fn shell_word(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./=,:+@%".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) {
        return text.to_owned();
    }
    let shown = visible(text);
    if shown == text {
        return format!("'{}'", text.replace('\'', r"'\''"));
    }
    // Only in $'…' can what is invisible be spelled out.
    let mut escaped = String::new();
    for byte in text.bytes() {
        match byte {
            b' '..=b'~' if !b"\\'".contains(&byte) => escaped.push(char::from(byte)),
            _ => escaped.push_str(&format!("\\x{byte:02x}")),
        }
    }
    format!("$'{escaped}'")
}

/// `--set A --set B`, to paste into a POSIX shell.
pub(crate) fn set_arguments(assignments: &[impl ToString]) -> String {
    let mut arguments = Vec::new();
    for assignment in assignments {
        arguments.push(format!("--set {}", shell_word(&assignment.to_string())));
    }
    arguments.join(" ")
}

/// `text` as a TOML string, on one line.
pub(crate) fn toml_string(text: &str) -> String {
    // A JSON string is one, except that TOML also wants DEL escaped.
    serde_json::Value::from(text).to_string().replace('\x7f', r"\u007f")
}

/// Terminal columns: two for a Chinese character.
pub(crate) fn columns(text: &str) -> usize {
    text.width()
}

/// Lines of at most `width` columns, of text that is already [`visible`]. A word is broken only if
/// it is wider than a line: at its hyphens, or else anywhere. Flags in backticks are there to be
/// pasted, and stay on one line however long that is.
pub(crate) fn wrap(text: &str, width: usize) -> Vec<String> {
    let whole_words =
        Options::new(width).break_words(false).word_splitter(WordSplitter::NoHyphenation);
    let mut lines = Vec::new();
    for line in textwrap::wrap(&with_unbreakable_flags(text), whole_words) {
        if line.contains(UNBREAKABLE_SPACE) {
            lines.push(line.replace(UNBREAKABLE_SPACE, " "));
        } else {
            lines.extend(textwrap::wrap(&line, width).into_iter().map(String::from));
        }
    }
    lines
}

/// Stands in for a space while text is wrapped. Unicode keeps it free for such use within a program.
const UNBREAKABLE_SPACE: &str = "\u{fdd0}";

fn with_unbreakable_flags(text: &str) -> String {
    let mut parts = Vec::new();
    for part in text.split('`') {
        let are_flags = part.starts_with("--");
        parts.push(if are_flags { part.replace(' ', UNBREAKABLE_SPACE) } else { part.to_owned() });
    }
    parts.join("`")
}

/// Cuts out the middle, because generated names differ at their ends: `tenant…-0042`. `measure`
/// gives the width of a character.
pub(crate) fn shorten_by(text: &str, width: f64, measure: impl Fn(char) -> f64) -> String {
    shortened(text, width, &measure)
}

/// The body of [`shorten_by`], which is compiled once for all its callers.
fn shortened(text: &str, width: f64, measure: &dyn Fn(char) -> f64) -> String {
    if text.chars().map(measure).sum::<f64>() <= width {
        return text.to_owned();
    }
    let half = (width - measure('…')) / 2.0;
    let head = bytes_that_fit(text.chars(), half, measure);
    let tail = bytes_that_fit(text.chars().rev(), half, measure);
    format!("{}…{}", &text[..head], &text[text.len() - tail..])
}

fn bytes_that_fit(
    chars: impl Iterator<Item = char>,
    width: f64,
    measure: &dyn Fn(char) -> f64,
) -> usize {
    let mut used = 0.0;
    let mut bytes = 0;
    for c in chars {
        used += measure(c);
        if used > width {
            break;
        }
        bytes += c.len_utf8();
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(visible("a\x1b[2J\n\u{202e}\u{9b}退款"), r"a\u{1b}[2J\n\u{202e}\u{9b}退款");
    }

    #[test]
    fn lines_break_at_the_best_place_that_fits() {
        let cases: [(&str, usize, &[&str]); 6] = [
            ("", 5, &[""]),
            ("one two three", 7, &["one two", "three"]),
            ("queue-per-status", 12, &["queue-per-", "status"]),
            ("abcdefgh", 3, &["abc", "def", "gh"]),
            ("每个消费者", 5, &["每个", "消费", "者"]),
            ("每个", 1, &["每", "个"]),
        ];
        for (text, width, expected) in cases {
            assert_eq!(wrap(text, width), expected, "{text}");
        }
    }

    #[test]
    fn a_shortened_name_keeps_both_ends() {
        assert_eq!(shorten_by("tenant-number-0042", 9.0, |_| 1.0), "tena…0042");
        assert_eq!(shorten_by("tenant", 6.0, |_| 1.0), "tenant");
    }
}
