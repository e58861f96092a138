//! Results for people and for programs.
//!
//! [`wording`] turns the findings of `study` into the sentences of a result.
//! A command describes its result as a [`Document`], whose charts are built from [`chart`].
//! [`terminal`], [`markdown`] and [`page`] render that, and [`folder`] puts the files in place.

pub(crate) mod advice;
pub(crate) mod answer;
pub(crate) mod calibrate;
pub(crate) mod capacity;
pub(crate) mod chart;
pub(crate) mod csv;
pub(crate) mod document;
pub(crate) mod findings;
pub(crate) mod folder;
mod html;
pub(crate) mod inspect;
pub(crate) mod markdown;
pub(crate) mod measure;
pub(crate) mod run;
#[cfg(test)]
mod samples;
pub(crate) mod stress;
pub(crate) mod sweep;
pub(crate) mod terminal;
pub(crate) mod wording;

use chart::Fonts;
use document::Document;
use folder::Files;

pub(crate) const PAGE: &str = "report.html";

/// One indented JSON document, with a final newline.
pub(crate) fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).expect("results have only strings as keys") + "\n"
}

/// The HTML page, and each of its charts as SVG. With `png` fonts, as PNG too.
pub(crate) fn page(document: &Document, mut png: Option<&mut Fonts>) -> Files {
    let mut files = Files::from([(PAGE.to_owned(), html::render(document).into_bytes())]);
    for chart in document.charts() {
        files.insert(chart.file("svg"), chart.svg().into_bytes());
        if let Some(fonts) = &mut png {
            files.insert(chart.file("png"), chart.png(fonts));
        }
    }
    files
}

/// The names that [`page`] gives to its files, for [`folder::Folder::open`].
pub(crate) fn page_names(charts: impl IntoIterator<Item = String>, png: bool) -> Vec<String> {
    let extensions: &[&str] = if png { &["svg", "png"] } else { &["svg"] };
    let files =
        |name: String| extensions.iter().map(move |extension| chart::file(&name, extension));
    charts.into_iter().flat_map(files).chain([PAGE.to_owned()]).collect()
}
