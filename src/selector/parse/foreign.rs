//! Recognises what other languages and keyboards leave in a selector, and says what to write.

use super::fault::Fault;
use crate::selector::value::Quoted;

/// Longest first.
const OPERATORS: [(&str, &str); 13] = [
    ("===", "="),
    ("!==", "<>"),
    ("==", "="),
    ("!=", "<>"),
    ("=<", "<="),
    ("=>", ">="),
    ("><", "<>"),
    ("&&", "AND"),
    ("||", "OR"),
    ("!", "NOT"),
    ("≠", "<>"),
    ("≤", "<="),
    ("≥", ">="),
];

/// Each opening quote, and those that may close it.
const QUOTES: [(char, &str); 9] = [
    ('"', "\""),
    ('“', "”“"),
    ('”', "”"),
    ('‘', "’‘'"),
    ('’', "’'"),
    ('＇', "＇"),
    ('＂', "＂"),
    ('「', "」"),
    ('『', "』"),
];

/// The fault, if another language's operator stands at `start`.
pub(super) fn operator(text: &str, start: usize) -> Option<Box<Fault>> {
    let (theirs, ours) = OPERATORS.iter().find(|(theirs, _)| text[start..].starts_with(theirs))?;
    let end = start + theirs.len();
    // A word must not run into its neighbours.
    let gap = |neighbour: Option<char>| {
        let touches = neighbour.is_some_and(|c| !c.is_whitespace());
        if touches && ours.starts_with(char::is_alphabetic) { " " } else { "" }
    };
    let before = gap(text[..start].chars().next_back().filter(|c| *c != '('));
    let after = gap(text[end..].chars().next());
    let fault = Fault::new(format!("`{theirs}` is written `{ours}` in a selector"), start..end);
    Some(fault.replace(format!("{before}{ours}{after}")))
}

/// The fault for `c`, which stands at `start` and begins no token.
pub(super) fn character(text: &str, start: usize, c: char) -> Box<Fault> {
    let span = start..start + c.len_utf8();
    if let Some((_, closers)) = QUOTES.iter().find(|(opener, _)| *opener == c) {
        let message = "a string takes plain single quotes";
        let rest = &text[span.end..];
        return match rest.char_indices().find(|(_, c)| closers.contains(*c)) {
            Some((length, '"')) if begins_a_condition(&text[..start]) => Fault::new(
                "only Artemis takes a name in double quotes",
                start..span.end + length + 1,
            )
            .help(super::ARTEMIS),
            Some((length, closer)) => {
                Fault::new(message, start..span.end + length + closer.len_utf8())
                    .replace(Quoted(&rest[..length]).to_string())
            }
            None => Fault::new(message, span).replace("'"),
        };
    }
    if let Some(plain) = ascii_twin(c) {
        let message = format!("`{c}` (U+{:04X}) is not the ASCII `{plain}`", u32::from(c));
        return Fault::new(message, span).replace(plain);
    }
    if c.is_whitespace() || c.is_control() || matches!(c, '\u{200b}'..='\u{200f}' | '\u{feff}') {
        let message = format!("there is an invisible character here, U+{:04X}", u32::from(c));
        return Fault::new(message, span).replace(if c.is_whitespace() { " " } else { "" });
    }
    let fault = Fault::new(format!("`{c}` has no meaning in a selector"), span);
    match c {
        '[' | '{' => fault.replace("("),
        ']' | '}' => fault.replace(")"),
        ';' | '`' => fault.replace(""),
        '&' | '|' => fault.help("join conditions with AND or OR; there are no bitwise operators"),
        '.' => fault.help("a bare name holds no dot; only Artemis takes one, in double quotes"),
        _ => fault,
    }
}

/// Whether what follows `before` stands where a property usually does.
fn begins_a_condition(before: &str) -> bool {
    let last = before.trim_end_matches(|c: char| c == '(' || c.is_whitespace());
    let last = last.rsplit(char::is_whitespace).next().unwrap_or_default();
    ["", "AND", "OR", "NOT"].iter().any(|word| word.eq_ignore_ascii_case(last))
}

/// What a full-width or typographic character stands for.
fn ascii_twin(c: char) -> Option<char> {
    match c {
        '！'..='～' => char::from_u32(u32::from(c) - u32::from('！') + u32::from('!')),
        '−' | '–' | '—' => Some('-'),
        '×' => Some('*'),
        '÷' => Some('/'),
        '、' => Some(','),
        '。' => Some('.'),
        '《' => Some('<'),
        '》' => Some('>'),
        _ => None,
    }
}
