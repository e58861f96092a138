//! The arguments that several commands share.

use std::fmt::Display;
use std::num::NonZeroUsize;
use std::path::Path;

use super::Status;
use super::output;
use crate::render::answer::Answer;
use crate::render::screen::{CommandLine, Screen};
use crate::scenario::{Scenario, ScenarioFile};
use crate::text::{key_path, set_arguments, shell_word, visible};
use crate::{Error, Result};

/// More threads than any machine has cores would only exhaust memory.
const MAX_JOBS: usize = 4096;

/// Changes to a scenario file.
#[derive(clap::Args, Default)]
pub(crate) struct Changes {
    /// Change a key, such as `producer.shop.rate=5k/s`; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub sets: Vec<String>,

    /// Only this design; may be repeated
    #[arg(long = "design", value_name = "NAME")]
    pub designs: Vec<String>,

    /// Replace the scenario's seed
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

impl Changes {
    /// The file with `--set` and `--seed` applied.
    pub fn open(&self, path: &Path) -> Result<ScenarioFile> {
        let mut file = ScenarioFile::open(path)?;
        for assignment in &self.sets {
            let (key, value) = key_path::split_assignment(assignment)?;
            file.set(key, value)?;
        }
        if let Some(seed) = self.seed {
            file.set("seed", &seed.to_string())?;
        }
        Ok(file)
    }

    /// That file, and the checked scenario with only the designs asked for. It prints their warnings.
    pub fn load(&self, path: &Path, printing: &Printing) -> Result<(ScenarioFile, Scenario)> {
        let file = self.open(path)?;
        let mut scenario = file.check()?;
        scenario.retain_designs(&self.designs).map_err(|error| error.context(path.display()))?;
        printing.warn(scenario.warnings.iter().cloned().chain(self.overridden(&file, &scenario)));
        Ok((file, scenario))
    }

    /// How to run a command on the file at `path` with these changes, but for `--design`.
    pub fn command_line(&self, path: &Path, out: Option<&Path>) -> CommandLine {
        let mut scenario = shell_word(&path.to_string_lossy());
        if !self.sets.is_empty() {
            scenario += &format!(" {}", set_arguments(&self.sets));
        }
        if let Some(seed) = self.seed {
            scenario += &format!(" --seed {seed}");
        }
        CommandLine { scenario, out: out.map(Path::to_owned) }
    }

    /// A sentence for each `--set` of a key that every design has its own value for.
    pub fn overridden(&self, file: &ScenarioFile, scenario: &Scenario) -> Vec<String> {
        let mut warnings = Vec::new();
        for assignment in &self.sets {
            if let Ok((key, _)) = key_path::split_assignment(assignment)
                && scenario.designs.iter().all(|design| file.overrides(&design.name, key))
            {
                warnings.push(format!(
                    "`--set {key}` has no effect, as each design has its own value: set `design.*.{key}`."
                ));
            }
        }
        warnings
    }
}

/// What goes to the terminal.
#[derive(clap::Args)]
pub(crate) struct Printing {
    /// Print one JSON document, and nothing else, on standard output
    #[arg(long)]
    pub json: bool,

    /// Print no progress and no warnings
    #[arg(long, short)]
    pub quiet: bool,
}

/// How much of an answer the terminal shows.
#[derive(clap::Args)]
pub(crate) struct Detail {
    /// Print every table and remark, and not just one screen
    #[arg(long)]
    full: bool,
}

impl Detail {
    /// `None` if the whole answer was asked for.
    pub fn screen(&self, screen: impl FnOnce() -> Screen) -> Option<Screen> {
        (!self.full).then(screen)
    }
}

#[derive(clap::Args)]
pub(crate) struct Jobs {
    /// Simulations to run at once; it never changes a result [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Jobs {
    /// Does `work` with rayon held to that many threads.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let threads = self.jobs.map_or(0, NonZeroUsize::get);
        if threads > MAX_JOBS {
            return Err(Error::bad_input(format!(
                "--jobs {threads} is past the limit of {MAX_JOBS}"
            )));
        }
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        pool.map_err(|error| Error::failure(format!("cannot start threads: {error}")))?
            .install(work)
    }
}

/// Reads a multiple of the scenario's traffic.
pub(crate) fn multiple(text: &str) -> Result<f64, String> {
    match text.parse() {
        Ok(times @ 0.01..=1000.0) => Ok(times),
        _ => Err("it must be a number from 0.01 to 1000, such as 1.5".to_owned()),
    }
}

impl Printing {
    /// Prints `answer`, and gives the status that it stands for.
    pub fn print(&self, answer: &impl Answer) -> Result<Status> {
        self.print_briefly(answer, None)
    }

    /// As [`Self::print`], with a `screen` in place of the whole text.
    pub fn print_briefly(&self, answer: &impl Answer, screen: Option<Screen>) -> Result<Status> {
        if self.json {
            output::json(&answer.json())?;
        } else {
            output::text(&screen.map_or_else(|| answer.text(), |screen| screen.text()))?;
        }
        Ok(if answer.is_unmet() { Status::Unmet } else { Status::Done })
    }

    pub fn warn(&self, warnings: impl IntoIterator<Item = String>) {
        for warning in warnings {
            self.tell(format_args!("warning: {}", visible(&warning)));
        }
    }

    pub fn tell(&self, text: impl Display) {
        if !self.quiet {
            output::tell(text);
        }
    }
}
