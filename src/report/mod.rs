//! Results for people and for programs: terminal, JSON, CSV, charts and HTML.

pub(crate) mod document;
pub(crate) mod format;
pub(crate) mod run;
#[cfg(test)]
mod samples;
pub(crate) mod terminal;
pub(crate) mod text;

/// One indented JSON document, with a final newline.
pub(crate) fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).expect("results have only strings as keys") + "\n"
}
