//! Answers for people and for programs.
//!
//! A command describes its answer as a [`document::Document`], whose charts are built from [`chart`].
//! [`terminal`], [`markdown`] and [`html`] render that, and [`folder`] puts the files in place.
//! A [`screen`] is the part of an answer that the terminal shows unasked.

pub(crate) mod answer;
pub(crate) mod chart;
pub(crate) mod csv;
pub(crate) mod document;
pub(crate) mod folder;
pub(crate) mod html;
pub(crate) mod markdown;
pub(crate) mod screen;
pub(crate) mod terminal;

/// One indented JSON document, with a final newline.
pub(crate) fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).expect("results have only strings as keys") + "\n"
}
