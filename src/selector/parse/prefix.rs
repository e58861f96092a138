//! The prefixes with which a selector for ActiveMQ or Artemis chooses how it is read.

use super::fault::{Fault, Parsed};
use crate::selector::Dialect;
use crate::selector::syntax::CONVERT_STRINGS;

const HYPHENS: &str = "hyphenated_props:";

#[derive(Clone, Copy, Default)]
pub(super) struct Prefixes {
    /// The byte at which the condition begins.
    pub end: usize,
    pub converts_strings: bool,
    pub has_hyphens: bool,
}

/// Classic has one prefix. Artemis takes any number, and `no_` before one turns it off again.
pub(super) fn read(text: &str, dialect: Dialect) -> Parsed<Prefixes> {
    let mut read = Prefixes::default();
    loop {
        let (start, is_on) = (read.end, !text[read.end..].starts_with("no_"));
        let word = start + if is_on { 0 } else { "no_".len() };
        let known = [CONVERT_STRINGS, HYPHENS].into_iter().find(|it| text[word..].starts_with(it));
        let Some(prefix) = known else { return Ok(read) };
        read.end = word + prefix.len();
        *if prefix == HYPHENS { &mut read.has_hyphens } else { &mut read.converts_strings } = is_on;
        let span = start..read.end;
        match (dialect, &text[..read.end] == CONVERT_STRINGS) {
            (Dialect::Artemis, _) | (Dialect::ActiveMq, true) => {}
            (Dialect::Jms, true) => {
                return Err(Fault::new("JMS never converts strings in a selector", span));
            }
            (_, false) => {
                return Err(Fault::new("only Artemis takes this prefix", span).help(super::ARTEMIS));
            }
        }
    }
}
