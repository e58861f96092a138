//! The search under `capacity`, `stress` and `advise`: many trials of one design.
//!
//! A [`Search`] asks the [judge](super::judge) whether the design works under some changes. On that
//! rest its [`headroom`] and its [`sizing`].

mod bisection;
mod failure;
mod fewest;
mod headroom;
mod own_load;
mod sample;
pub(crate) mod sizing;
mod tenants;
pub(crate) mod words;

use rayon::prelude::*;

pub(crate) use self::failure::{Failure, MaybeFailure};
pub(crate) use self::headroom::{Headroom, Hints};
pub(crate) use self::own_load::PartCounts;
pub(crate) use self::sample::TrafficSample;
pub(crate) use self::sizing::Sizes;
pub(crate) use self::tenants::Tenants;
use super::lab::{Comparison, Lab, Memo};
use super::length::Length;
use super::progress::Task;
use super::trial::{Outcome, Trial};
use crate::engine::Seed;
use crate::scenario::{Change, Scenario, ScenarioFile};
use crate::{ErrorKind, Result};

pub(crate) struct Search<'a> {
    file: &'a ScenarioFile,
    /// The scenario as written, with only the one design.
    pub scenario: Scenario,
    pub lab: &'a Lab<'a>,
    judged: Memo<MaybeFailure>,
}

impl<'a> Search<'a> {
    /// The design is the one at `index` of `scenario`, which was read from `file`.
    pub fn new(
        file: &'a ScenarioFile,
        scenario: &Scenario,
        index: usize,
        lab: &'a Lab<'a>,
    ) -> Self {
        let scenario = scenario.with_only_design(index);
        Self { file, scenario, lab, judged: Memo::default() }
    }

    pub fn trial(&self, changes: &[Change]) -> Result<Trial> {
        // `duration = "auto"` would make every trial precise, where most only have to be decided.
        let sets_duration = changes.iter().any(|change| change.keys == ["duration"]);
        let length = if sets_duration { Length::AsWritten } else { Length::of(&self.scenario) };
        self.trial_as_written(&[&length.changes(), changes].concat())
    }

    /// A trial with no other changes than these.
    pub fn trial_as_written(&self, changes: &[Change]) -> Result<Trial> {
        Trial::new(self.file, &self.scenario.designs[0].name, changes)
    }

    /// Runs `trial` as a step of `task`.
    pub fn run(&self, trial: &Trial, task: &Task) -> Result<Outcome> {
        self.lab.run(trial, task)
    }

    /// The change to a multiple of the scenario's own traffic.
    pub fn traffic(&self, times: f64) -> Option<Change> {
        if times == 1.0 {
            return None;
        }
        Some(Change::new(["traffic"], rounded(self.scenario.traffic * times, 6)))
    }

    /// The change to a seed that no search has seen.
    pub fn other_seed(&self) -> Change {
        Change::new(["seed"], Seed::new(self.scenario.seed).named("confirmation").bits())
    }

    /// How the design fails with `changes`, unless it works. A certain failure may rest on one replication.
    pub fn judge(&self, changes: &[Change], task: &Task) -> Result<MaybeFailure> {
        if let Some(known) = self.judged.recall(changes) {
            return Ok(known);
        }
        self.judge_by(Lab::screen, changes, task)
    }

    /// [`Self::judge`] with the very figures that `run` gives, for a failure that users will compare with those.
    pub fn judge_in_full(&self, changes: &[Change], task: &Task) -> Result<MaybeFailure> {
        match self.judged.recall(changes) {
            Some(known) if known.as_ref().is_none_or(|failure| !failure.is_cut_short) => Ok(known),
            _ => self.judge_by(Lab::compare, changes, task),
        }
    }

    fn judge_by(
        &self,
        run: fn(&Lab<'a>, &Trial, &Task) -> Result<Comparison>,
        changes: &[Change],
        task: &Task,
    ) -> Result<MaybeFailure> {
        let tried = self.trial(changes).and_then(|trial| {
            let outcome = run(self.lab, &trial, task)?.outcomes.remove(0);
            Ok(Failure::of(&trial, &outcome))
        });
        let failure = match tried {
            Ok(failure) => failure,
            // The input has been checked, so this trial has run into one of the scenario's limits.
            Err(error) if error.kind() == ErrorKind::BadInput => Some(Failure::to_simulate(error)),
            Err(error) => return Err(error),
        };
        Ok(self.judged.remember(changes, failure))
    }

    /// Runs the design with `changes` in full. It saves [`Self::judge`] that trial.
    pub fn outcome(&self, changes: &[Change], task: &Task) -> Result<Outcome> {
        let trial = self.trial(changes)?;
        let outcome = self.run(&trial, task)?;
        self.judged.remember(changes, Failure::of(&trial, &outcome));
        Ok(outcome)
    }
}

/// `value` to so many significant digits.
pub(crate) fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.0$e}", digits - 1).parse().unwrap_or(value)
}

/// All the outcomes, or the first error by position, whichever came first in time.
pub(crate) fn in_order<T: Send>(
    outcomes: impl IndexedParallelIterator<Item = Result<T>>,
) -> Result<Vec<T>> {
    outcomes.with_max_len(1).collect::<Vec<_>>().into_iter().collect()
}
