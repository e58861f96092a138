//! The workbench's state, and what the page can do to it.

use std::path::Path;
use std::sync::Arc;

use diffy::DiffOptions;
use indexmap::IndexMap;
use serde::Deserialize;

use super::controls::{self, Turn};
use super::disk::{FileOnDisk, MAX_TEXT_BYTES};
use super::draft::{Draft, Merge};
use super::run_view::{self, Maturity, RunJob, RunView};
use super::search::{Search, SearchKind};
use super::subject::Subject;
use crate::render::screen::CommandLine;
use crate::scenario::{ScenarioFile, difference, rewrite};
use crate::text::{key_path, set_arguments, shell_word};
use crate::{Error, Result, format};

/// A command whose answer the page shows.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Command {
    Run,
    #[serde(untagged)]
    Search(SearchKind),
}

#[derive(Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(super) enum Action {
    /// The user has typed `base` into `text`.
    Type {
        base: String,
        text: String,
    },
    Turn(Turn),
    /// Each of `set` is a `KEY=VALUE`.
    Apply {
        set: Vec<String>,
    },
    Undo,
    Redo,
    /// Goes back to the text of the file.
    Revert,
    /// `patch` is the difference that the user has seen.
    Save {
        patch: String,
    },
    /// Makes the present answer the one that later ones are compared with.
    KeepAsBefore,
    Start {
        command: Command,
        design: Option<String>,
    },
    Stop {
        command: Command,
    },
}

pub(super) struct Workbench {
    /// Counts the changes to all that follows.
    pub version: u64,
    pub disk: FileOnDisk,
    pub draft: Draft,
    /// What the user should know of the file: that it has changed, or cannot be read.
    pub news_of_file: Option<String>,
    /// The draft, checked.
    pub subject: Result<Arc<Subject>>,
    /// The run of `subject`, or of the last one that was valid.
    pub run: Option<Run>,
    pub before: Option<Before>,
    pub searches: IndexMap<SearchKind, Search>,
}

pub(super) struct Run {
    pub subject: Arc<Subject>,
    pub job: RunJob,
}

/// What the answer is compared with: at first, the scenario as it was opened.
pub(super) struct Before {
    pub subject: Arc<Subject>,
    pub view: Option<Arc<RunView>>,
    /// Runs `subject` again, if a change cancelled its own run before the judge had spoken.
    pub job: Option<RunJob>,
}

impl Command {
    pub fn name(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Search(SearchKind::Capacity) => "capacity",
            Self::Search(SearchKind::Stress) => "stress",
            Self::Search(SearchKind::Advise) => "advise",
        }
    }
}

impl Workbench {
    /// A scenario with mistakes opens too, so that they can be mended on the page.
    pub fn open(path: &Path) -> Result<Self> {
        let disk = FileOnDisk::open(path)?;
        let mut workbench = Self {
            version: 0,
            draft: Draft::new(disk.text()),
            news_of_file: None,
            subject: check(&disk, disk.text()),
            run: None,
            before: None,
            searches: IndexMap::new(),
            disk,
        };
        workbench.replace_outdated_work();
        Ok(workbench)
    }

    /// Follows the files, and collects what the jobs have found.
    pub fn refresh(&mut self) {
        let mut has_news = self.follow_file();
        if has_news || self.subject.as_ref().is_ok_and(|subject| subject.has_changed_input()) {
            self.check_draft();
            has_news = true;
        }
        if let Some(run) = &mut self.run {
            has_news |= run.job.collect();
        }
        for search in self.searches.values_mut() {
            has_news |= search.job.collect();
        }
        if let (Some(before), Some(run)) = (&mut self.before, &self.run) {
            has_news |= before.complete(run);
        }
        self.version += u64::from(has_news);
    }

    /// After an error, nothing has changed.
    pub fn act(&mut self, action: Action) -> Result<()> {
        self.version += 1;
        let text_before = self.draft.text().to_owned();
        match action {
            Action::Type { base, text } => self.draft.take_typing(&base, within_limit(&text)?),
            Action::Turn(turn) => self.change(|file| controls::turn(file, &turn))?,
            Action::Apply { set } => self.change(|file| with_assignments(file, &set))?,
            Action::Undo => self.draft.undo(),
            Action::Redo => self.draft.redo(),
            Action::Revert => self.draft.replace(self.disk.text().to_owned()),
            Action::Save { patch } => self.save(&patch)?,
            Action::KeepAsBefore => self.before = Some(Before::new(self.subject.clone()?)),
            Action::Start { command, design } => self.start(command, design)?,
            Action::Stop { command } => self.stop(command),
        }
        if self.draft.text() != text_before {
            self.news_of_file = None;
            self.check_draft();
        }
        Ok(())
    }

    pub fn is_current(&self, subject: &Subject) -> bool {
        self.subject.as_ref().is_ok_and(|current| current.has_same_answer_as(subject))
    }

    /// What saving would change, as a unified diff. `None` if there is nothing to save.
    pub fn unsaved_patch(&self) -> Option<String> {
        if self.draft.text() == self.disk.text() {
            return None;
        }
        let name = self.disk.path().display().to_string();
        let mut options = DiffOptions::new();
        options.set_original_filename(name.clone()).set_modified_filename(name);
        Some(options.create_patch(self.disk.text(), self.draft.text()).to_string())
    }

    /// The file with the `--set`s that make it `subject`. `None` if it takes saving to do that.
    pub fn command_line(&self, subject: &Subject) -> Option<CommandLine> {
        let changes = difference(&self.disk.parse(self.disk.text()).ok()?, &subject.file)?;
        let path = shell_word(&self.disk.path().to_string_lossy());
        let scenario = format!("{path} {}", set_arguments(&changes)).trim_end().to_owned();
        Some(CommandLine { scenario, out: None })
    }

    pub fn report(&self, command: Command) -> Option<&str> {
        match command {
            Command::Run => self.run.as_ref()?.job.answer.as_ref()?.report.as_deref(),
            Command::Search(kind) => Some(&self.searches.get(&kind)?.job.answer.as_ref()?.report),
        }
    }

    /// Returns whether there is any news of the file.
    fn follow_file(&mut self) -> bool {
        let old = match self.disk.read_again() {
            Ok(Some(old)) => old,
            Ok(None) => return false,
            Err(error) => {
                let news = Some(format!("{}. Your text is kept.", error.message()));
                return std::mem::replace(&mut self.news_of_file, news.clone()) != news;
            }
        };
        let had_unsaved_work = self.draft.text() != old;
        let news = match self.draft.follow(&old, self.disk.text()) {
            Merge::Clean if had_unsaved_work => {
                "The file has changed on disk. The text has that change and yours."
            }
            Merge::Clean => "The file has changed on disk, and the page has followed.",
            Merge::Conflict => {
                "The file has changed on disk, in lines that you changed here. The text has both \
                 between markers, yours first. Keep what you want there, or press Revert."
            }
        };
        self.news_of_file = Some(news.to_owned());
        true
    }

    fn check_draft(&mut self) {
        self.subject = check(&self.disk, self.draft.text());
        self.replace_outdated_work();
    }

    /// Cancels what is about another scenario than the draft, and runs the draft.
    fn replace_outdated_work(&mut self) {
        let mut searches = std::mem::take(&mut self.searches);
        for search in searches.values_mut() {
            if !self.is_current(&search.subject) {
                search.job.stop();
            }
        }
        self.searches = searches;

        if self
            .run
            .as_ref()
            .is_some_and(|run| self.is_current(&run.subject) && !run.job.was_stopped)
        {
            return;
        }
        self.stop(Command::Run);
        if let Ok(subject) = &self.subject {
            self.before.get_or_insert_with(|| Before::new(Arc::clone(subject)));
            self.run = Some(Run::start(subject));
        }
    }

    /// Writes what `edit` makes of the draft into its text, unless that breaks a valid scenario.
    fn change(&mut self, edit: impl FnOnce(&ScenarioFile) -> Result<ScenarioFile>) -> Result<()> {
        let changed = edit(&self.disk.parse(self.draft.text())?)?;
        if self.subject.is_ok() {
            changed.check()?;
        }
        let text = rewrite(self.draft.text(), &changed)?;
        within_limit(&text)?;
        self.draft.replace(text);
        Ok(())
    }

    fn save(&mut self, patch_seen: &str) -> Result<()> {
        if self.unsaved_patch().as_deref() != Some(patch_seen) {
            return Err(Error::failure("the difference has changed since it was shown")
                .help("look at it again, and save"));
        }
        if let Err(error) = &self.subject {
            return Err(error.clone().context("a scenario with a mistake is not saved"));
        }
        self.disk.write(self.draft.text())?;
        self.news_of_file = None;
        Ok(())
    }

    fn start(&mut self, command: Command, design: Option<String>) -> Result<()> {
        let subject = self.subject.clone()?;
        match command {
            Command::Run => self.run = Some(Run::start(&subject)),
            Command::Search(kind) => {
                let run_command = match self.command_line(&subject) {
                    Some(line) => line.of("run"),
                    None => "brokersim run SAVED_FILE".to_owned(),
                };
                self.searches.insert(kind, Search::start(kind, subject, design, run_command));
            }
        }
        Ok(())
    }

    fn stop(&mut self, command: Command) {
        match command {
            Command::Run => {
                self.run.iter_mut().for_each(|run| run.job.stop());
                self.before.iter_mut().for_each(|before| before.job = None);
            }
            Command::Search(kind) => {
                self.searches.entry(kind).and_modify(|search| search.job.stop());
            }
        }
    }
}

impl Run {
    fn start(subject: &Arc<Subject>) -> Self {
        Self { subject: Arc::clone(subject), job: run_view::start(Arc::clone(subject)) }
    }
}

impl Before {
    fn new(subject: Arc<Subject>) -> Self {
        Self { subject, view: None, job: None }
    }

    /// Gets its view from `run`, or else from a run of its own once that one is over. Returns
    /// whether it has just got it.
    fn complete(&mut self, run: &Run) -> bool {
        if self.view.is_some() {
            return false;
        }
        let source = if self.subject.has_same_answer_as(&run.subject) {
            &run.job
        } else if run.job.is_running || run.job.was_stopped || self.subject.has_changed_input() {
            return false;
        } else {
            let job = self.job.get_or_insert_with(|| run_view::start(Arc::clone(&self.subject)));
            job.collect();
            job
        };
        self.view = source.answer.clone().filter(|view| view.maturity != Maturity::Provisional);
        if self.view.is_some() {
            self.job = None;
        }
        self.view.is_some()
    }
}

fn check(disk: &FileOnDisk, text: &str) -> Result<Arc<Subject>> {
    Ok(Arc::new(Subject::check(disk.parse(text)?)?))
}

fn within_limit(text: &str) -> Result<&str> {
    // A file with CRLF is longer than its text here, and still has to open again.
    if text.len() + text.lines().count() > MAX_TEXT_BYTES {
        let limit = format::bytes(MAX_TEXT_BYTES as f64);
        return Err(Error::bad_input(format!("the text is over the limit of {limit}")));
    }
    Ok(text)
}

fn with_assignments(file: &ScenarioFile, assignments: &[String]) -> Result<ScenarioFile> {
    let mut file = file.clone();
    for assignment in assignments {
        let (key, value) = key_path::split_assignment(assignment)?;
        file.set(key, value)?;
    }
    Ok(file)
}
