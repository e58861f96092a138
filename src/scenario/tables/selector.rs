//! Selectors in a scenario, with their errors placed in the file.

use crate::Result;
use crate::scenario::field::Field;
use crate::selector::{Dialect, Selector};

/// `None` for an empty selector, which JMS takes as none at all.
pub(in crate::scenario) fn selector(field: Field, dialect: Dialect) -> Result<Option<Selector>> {
    filled_in(field, field.text()?, dialect)
}

/// Parses `text`, which is the text of `field` with any placeholders filled in.
pub(super) fn filled_in(field: Field, text: &str, dialect: Dialect) -> Result<Option<Selector>> {
    if text.trim().is_empty() {
        return Ok(None);
    }
    Selector::parse_detailed(text, dialect).map(Some).map_err(|fault| {
        let message = format!("`{}`: {}", field.key, fault.message);
        let error = if field.node.as_text() == Some(text) {
            let place = field.node.origin_within_text(fault.span);
            place.as_ref().unwrap_or(&field.node.origin).error(message)
        } else {
            field.error(message).help(format!("with `each` filled in, it reads: {text}"))
        };
        fault.help.into_iter().fold(error, |error, advice| error.help(advice))
    })
}
