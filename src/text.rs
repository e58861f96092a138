//! Users' text made harmless, and fitted to a number of columns.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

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
    let escaped = text.bytes().map(|byte| match byte {
        b' '..=b'~' if !b"\\'".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    });
    format!("$'{}'", String::from_iter(escaped))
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

/// Lines of at most `width` columns, of text that is already [`visible`].
pub(crate) fn wrap(text: &str, width: usize) -> Vec<String> {
    wrap_by(text, width as f64, |c| c.width().unwrap_or(0) as f64)
}

/// Breaks at a space where there is one, else after punctuation, else anywhere.
pub(crate) fn wrap_by(text: &str, width: f64, measure: impl Fn(char) -> f64) -> Vec<String> {
    let mut lines = Vec::new();
    let mut rest = text;
    loop {
        let mut used = 0.0;
        let overflow = rest.char_indices().find(|&(index, c)| {
            used += measure(c);
            used > width && index > 0
        });
        let Some((end, next)) = overflow else {
            lines.push(rest.to_owned());
            return lines;
        };
        let end = if next == ' ' { end } else { last_break(&rest[..end]).unwrap_or(end) };
        lines.push(rest[..end].trim_end().to_owned());
        rest = rest[end..].trim_start_matches(' ');
        if rest.is_empty() {
            return lines;
        }
    }
}

fn last_break(line: &str) -> Option<usize> {
    let after = |(index, c): (usize, char)| index + c.len_utf8();
    let last = |is_break: fn(char) -> bool| line.char_indices().rfind(|&(_, c)| is_break(c));
    last(|c| c == ' ' || c.width() == Some(2)).or_else(|| last(|c| "-_,./=".contains(c))).map(after)
}

/// Cuts out the middle, because generated names differ at their ends: `tenant…-0042`.
pub(crate) fn shorten_by(text: &str, width: f64, measure: impl Fn(char) -> f64) -> String {
    if text.chars().map(&measure).sum::<f64>() <= width {
        return text.to_owned();
    }
    let half = (width - measure('…')) / 2.0;
    let bytes_that_fit = |chars: &mut dyn Iterator<Item = char>| {
        let mut used = 0.0;
        let fitting = chars.take_while(|&c| {
            used += measure(c);
            used <= half
        });
        fitting.map(char::len_utf8).sum::<usize>()
    };
    let (head, tail) = (bytes_that_fit(&mut text.chars()), bytes_that_fit(&mut text.chars().rev()));
    format!("{}…{}", &text[..head], &text[text.len() - tail..])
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
