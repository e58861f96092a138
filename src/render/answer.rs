//! What a command has to say, in the forms that the terminal and the output folder take.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::chart::Fonts;
use super::document::Document;
use super::folder::{Completeness, Files, Folder};
use super::{html, markdown};
use crate::Result;

const PAGE: &str = "report.html";
const SUMMARY: &str = "summary.md";

/// What a command returns.
pub(crate) trait Answer {
    /// What `--json` prints.
    fn json(&self) -> impl Serialize;

    /// What the terminal shows.
    fn text(&self) -> String;

    /// Whether the answer is no: there are zombies, a queue is stuck, or no design is good enough.
    fn is_unmet(&self) -> bool {
        false
    }
}

/// The answer of a command that takes `--out`.
pub(crate) trait Saveable: Answer {
    /// The name of its JSON file. No two commands share one, so it tells whose a folder is.
    const JSON: &'static str;
    /// The names that [`Self::data_files`] can give.
    const DATA_FILES: &'static [&'static str] = &[];

    /// The HTML page, whose charts are also written as files.
    fn page(&self) -> Document;

    /// The Markdown summary.
    fn summary(&self) -> Document;

    /// Files besides the page, the summary and the JSON.
    fn data_files(&self) -> Vec<(&'static str, Vec<u8>)> {
        Vec::new()
    }
}

/// Changes to the scenario that an answer proposes, and that the workbench makes with one click.
pub(crate) struct Offer {
    pub text: String,
    /// The label of its button.
    pub action: &'static str,
    /// Each is a `KEY=VALUE` for `--set`.
    pub set: Vec<String>,
}

/// The answer of a search, as the workbench shows it.
pub(crate) struct PageWithOffers {
    pub page: Document,
    pub offers: Vec<Offer>,
}

/// A folder that is known to take one command's answer.
pub(crate) struct Output {
    folder: Folder,
    png: bool,
}

/// What became of an answer that was written.
pub(crate) struct Written {
    pub page: PathBuf,
    /// A warning that the PNG charts lack a font.
    pub font_warning: Option<String>,
}

impl Output {
    /// `inputs` are the files that the command reads.
    pub fn open<A: Saveable>(path: &Path, png: bool, inputs: &[PathBuf]) -> Result<Self> {
        let names = [&[PAGE, SUMMARY, A::JSON], A::DATA_FILES].concat();
        Ok(Self { folder: Folder::open(path, &names, inputs)?, png })
    }

    pub fn write(&self, answer: &impl Saveable, completeness: Completeness) -> Result<Written> {
        let mut fonts = Fonts::default();
        let files = files(answer, self.png.then_some(&mut fonts));
        let folder = self.folder.write(&files, completeness)?;
        Ok(Written { page: folder.join(PAGE), font_warning: fonts.warning() })
    }
}

/// Every file of an answer. With `png` fonts, each chart comes as PNG as well as SVG.
pub(crate) fn files<A: Saveable>(answer: &A, png: Option<&mut Fonts>) -> Files {
    let mut files = page_files(&answer.page(), png);
    files.insert(SUMMARY.to_owned(), markdown::render(&answer.summary()).into_bytes());
    files.insert(A::JSON.to_owned(), super::json(&answer.json()).into_bytes());
    for (name, contents) in answer.data_files() {
        debug_assert!(A::DATA_FILES.contains(&name), "{name} was not checked before the run");
        files.insert(name.to_owned(), contents);
    }
    files
}

fn page_files(page: &Document, mut png: Option<&mut Fonts>) -> Files {
    let mut files = Files::from([(PAGE.to_owned(), html::render(page).into_bytes())]);
    for chart in page.charts() {
        files.insert(chart.file("svg"), chart.svg().into_bytes());
        if let Some(fonts) = &mut png {
            files.insert(chart.file("png"), chart.png(fonts));
        }
    }
    files
}
