//! An answer in one screen: the conclusion, one table, the worst problem and what to run next.

use std::path::PathBuf;

use super::document::{Block, Document, Notice, Table};
use super::terminal;
use crate::format::{count, counted};
use crate::text::shell_word;

const MAX_LINES: usize = 45;
/// A table gives up rows before the conclusion gives up reasons, until it has only so many.
const MIN_ROWS: usize = 6;

pub(crate) struct Screen {
    /// The title and the subtitle.
    pub heading: Document,
    /// The headline, and then its reasons, the most important first.
    pub conclusion: Vec<String>,
    pub table: Table,
    pub problem: Option<Problem>,
    pub notes: Vec<String>,
    /// What the next command is for, and its line.
    pub next: (&'static str, String),
}

pub(crate) struct Problem {
    pub notice: Notice,
    /// The line that tries its fix, or shows it again.
    pub command: Option<String>,
}

/// How much of a [`Screen`]'s longer parts is shown.
#[derive(Clone, Copy)]
struct Shown {
    reasons: usize,
    rows: usize,
    notes: usize,
}

impl Screen {
    /// Leaves out the last notes, rows and reasons until the rest fits, and says how many.
    pub fn text(&self) -> String {
        let mut shown = Shown {
            reasons: self.conclusion.len().min(MAX_LINES),
            rows: self.table.rows.len().min(MAX_LINES),
            notes: self.notes.len().min(MAX_LINES),
        };
        loop {
            let text = terminal::render(&self.document(shown));
            if text.lines().count() <= MAX_LINES {
                return text;
            } else if shown.rows > MIN_ROWS {
                shown.rows -= 1;
            } else if shown.notes > 0 {
                shown.notes -= 1;
            } else if shown.reasons > 1 {
                shown.reasons -= 1;
            } else {
                return text;
            }
        }
    }

    fn document(&self, shown: Shown) -> Document {
        let Document { title, subtitle, .. } = &self.heading;
        let mut document = Document::new(title.as_str(), subtitle.clone());
        let mut table = self.table.clone();
        if table.rows.len() > shown.rows {
            let left_out = table.rows.split_off(shown.rows).len();
            table.footnotes.push(format!("`--full` has {} more.", count(left_out as f64)));
        }
        let conclusion = Block::conclusion(&self.conclusion[..shown.reasons]);
        document.section("Answer", conclusion.into_iter().chain([Block::Table(table)]));
        if let Some(Problem { notice, command }) = &self.problem {
            let command = Block::Code(command.clone().unwrap_or_default());
            document.section("The worst problem", [Block::Notices(vec![notice.clone()]), command]);
        }
        document.section("Notes", [Block::List(self.notes[..shown.notes].to_vec())]);

        let rest = match self.conclusion.len() - shown.reasons + self.notes.len() - shown.notes {
            0 => "every table".to_owned(),
            remarks => format!("{} and every table", counted(remarks, "more remark")),
        };
        let (purpose, line) = &self.next;
        let advice = Block::Titled(
            format!("`--full` has {rest}. {purpose}:"),
            vec![Block::Code(line.clone())],
        );
        document.section("Next", [advice]);
        document
    }
}

/// The scenario as the user gave it, to run another command on.
pub(crate) struct CommandLine {
    /// The file, with its `--set` and `--seed`, as words of a shell.
    pub scenario: String,
    /// The folder that this command writes.
    pub out: Option<PathBuf>,
}

impl CommandLine {
    pub fn of(&self, command: &str) -> String {
        format!("brokersim {command} {}", self.scenario)
    }

    pub fn on_design(&self, command: &str, design: &str) -> String {
        format!("{} --design {}", self.of(command), shell_word(design))
    }
}
