//! The folder of a command that answers one question: a page, a summary and the JSON.

use super::chart::Fonts;
use super::document::Document;
use super::folder::{Folder, Target};
use super::markdown;
use crate::Result;

const SUMMARY: &str = "summary.md";

/// A folder that is known to take the answer.
pub(crate) struct Output {
    folder: Folder,
    png: bool,
}

impl Output {
    /// `files` are those that it may have besides the page, the summary and the `charts`.
    pub(super) fn open(target: &Target, charts: Vec<String>, files: &[&str]) -> Result<Self> {
        let mut names = super::page_names(charts, target.png);
        names.extend(files.iter().chain([&SUMMARY]).map(|&name| name.to_owned()));
        Ok(Self { folder: Folder::open(target, &names)?, png: target.png })
    }

    /// Returns a warning if the PNG charts lack a font.
    pub(super) fn write(
        &self,
        page: &Document,
        summary: &Document,
        mut texts: Vec<(&str, String)>,
    ) -> Result<Option<String>> {
        let mut fonts = Fonts::default();
        let mut files = super::page(page, self.png.then_some(&mut fonts));
        texts.push((SUMMARY, markdown::render(summary)));
        files.extend(texts.into_iter().map(|(name, text)| (name.to_owned(), text.into_bytes())));
        self.folder.write(&files)?;
        Ok(fonts.warning())
    }
}
