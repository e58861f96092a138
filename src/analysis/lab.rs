//! Runs the variants of one command. They share its traces and its progress bar, and add up to its effort.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rustc_hash::FxHashMap;

use super::judge::Judgement;
use super::length::with_length;
use super::progress::{Progress, Task};
use super::run::{Run, plan_designs, run_as_judged, run_once, run_planned};
use super::screening::{Screened, screen};
use super::trial::{Outcome, Trial};
use crate::Result;
use crate::data::TraceCache;
use crate::metrics::Trends;
use crate::order::Order;
use crate::problems::Diagnosed;
use crate::scenario::{Change, Scenario};

/// What all the trials of one command share.
pub(crate) struct Lab<'a> {
    pub traces: TraceCache,
    pub progress: &'a Progress,
    runs: AtomicU64,
    messages: AtomicU64,
}

/// How much a command has simulated. It is counted in messages and never in time, so that it repeats.
#[derive(Clone, Copy)]
pub(crate) struct Effort {
    pub runs: u64,
    pub messages: u64,
}

/// The outcomes of a trial of several designs.
pub(crate) struct Comparison {
    /// `None` where the designs cannot be told apart.
    pub best: Option<String>,
    pub outcomes: Vec<Outcome>,
}

impl<'a> Lab<'a> {
    pub fn new(progress: &'a Progress) -> Self {
        Self::with_traces(progress, TraceCache::default())
    }

    /// A lab that need not scan again the `traces` that the command has read already.
    pub fn with_traces(progress: &'a Progress, traces: TraceCache) -> Self {
        Self { traces, progress, runs: 0.into(), messages: 0.into() }
    }

    /// Runs a trial of one design as a step of `task`, a search whose length is only estimated.
    pub fn run(&self, trial: &Trial, task: &Task) -> Result<Outcome> {
        Ok(self.compare(trial, task)?.outcomes.remove(0))
    }

    /// [`Self::run`] without the judge's further runs, for a caller that wants only this run's figures.
    pub fn run_once(&self, trial: &Trial, task: &Task) -> Result<Outcome> {
        let progress = self.progress.uncounted();
        let scenario = with_length(&trial.scenario, &self.traces, &progress)?;
        let run = run_once(&scenario, &plan_designs(&scenario, &self.traces)?, &progress)?;
        task.step();
        Ok(self.account_for(&scenario, run).outcomes.remove(0))
    }

    /// Runs a trial of several designs, each as a step of `task`.
    pub fn compare(&self, trial: &Trial, task: &Task) -> Result<Comparison> {
        let comparison = self.simulate(trial, &self.progress.uncounted())?;
        for _ in &comparison.outcomes {
            task.step();
        }
        Ok(comparison)
    }

    /// [`Self::compare`] for a caller that asks only which designs work, and which of those is the
    /// best. It keeps no series or waits, and so has no diagnoses. One that is certain to fail gets a single
    /// replication.
    pub fn screen(&self, trial: &Trial, task: &Task) -> Result<Comparison> {
        let progress = self.progress.uncounted();
        let scenario = with_length(&trial.scenario, &self.traces, &progress)?;
        let mut plans = plan_designs(&scenario, &self.traces)?;
        for plan in &mut plans {
            plan.omit_details(&scenario.objectives);
        }
        let Screened { failing, rest } = screen(&scenario, &plans, &self.traces, &progress)?;
        let mut comparison = Comparison { best: None, outcomes: Vec::new() };
        if let Some(run) = rest {
            comparison = self.account_for(&scenario, run);
        }
        for run in failing {
            comparison.outcomes.extend(self.account_for(&scenario, run).outcomes);
        }
        let place = |name: &str| scenario.designs.iter().position(|design| design.name == name);
        comparison.outcomes.order_by_key(|outcome| place(&outcome.result.name));
        for outcome in &mut comparison.outcomes {
            outcome.result.detail.trends = Trends::default();
            task.step();
        }
        Ok(comparison)
    }

    /// Why the one design of `trial` got its `judgement`. It repeats the trial's own run, with waits.
    pub fn diagnose(&self, trial: &Trial, judgement: &Judgement) -> Result<Vec<Diagnosed>> {
        let progress = self.progress.uncounted();
        let scenario = with_length(&trial.scenario, &self.traces, &progress)?;
        let plans = plan_designs(&scenario, &self.traces)?;
        let run = run_as_judged(&scenario, &plans, judgement, &progress)?;
        Ok(self.account_for(&scenario, run).outcomes.remove(0).findings.diagnoses)
    }

    /// Tells the progress bar of a trial that [`Self::run_announced`] is to run.
    pub fn announce(&self, trial: &Trial) {
        self.progress.expect(trial.scenario.simulations());
    }

    /// Runs a trial of one design that has been [announced](Self::announce).
    pub fn run_announced(&self, trial: &Trial) -> Result<Outcome> {
        Ok(self.simulate(trial, self.progress)?.outcomes.remove(0))
    }

    /// Runs every design of `scenario`. The caller has told `progress`, which is the lab's own or
    /// weighted from it, to expect [`Scenario::simulations`].
    pub fn run_scenario(&self, scenario: &Scenario, progress: &Progress) -> Result<Run> {
        let scenario = with_length(scenario, &self.traces, progress)?;
        run_planned(&scenario, &plan_designs(&scenario, &self.traces)?, &self.traces, progress)
    }

    pub fn spent(&self) -> Effort {
        Effort { runs: self.runs.load(Relaxed), messages: self.messages.load(Relaxed) }
    }

    fn simulate(&self, trial: &Trial, progress: &Progress) -> Result<Comparison> {
        let scenario = with_length(&trial.scenario, &self.traces, progress)?;
        let plans = plan_designs(&scenario, &self.traces)?;
        let run = run_planned(&scenario, &plans, &self.traces, progress)?;
        Ok(self.account_for(&scenario, run))
    }

    fn account_for(&self, scenario: &Scenario, run: Run) -> Comparison {
        let mut outcomes = Vec::new();
        for (result, findings) in run.result.designs.into_iter().zip(run.findings.designs) {
            let messages = result.messages.produced * f64::from(run.result.replications);
            self.runs.fetch_add(1, Relaxed);
            self.messages.fetch_add((messages + findings.further_messages) as u64, Relaxed);
            outcomes.push(Outcome { result, findings, duration: scenario.duration });
        }
        Comparison { best: run.result.verdict.best, outcomes }
    }
}

/// The simulated messages that some trials may still cost.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    messages: f64,
}

impl Budget {
    pub const UNLIMITED: Self = Self::of(f64::INFINITY);

    pub const fn of(messages: f64) -> Self {
        Self { messages }
    }

    pub fn allows(self, messages: f64) -> bool {
        messages <= self.messages
    }

    pub fn spend(&mut self, messages: f64) {
        self.messages -= messages;
    }
}

/// What trials of one design have shown, by their changes.
pub(super) struct Memo<T>(Mutex<FxHashMap<Vec<Change>, T>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

/// No lock is held between a look-up and the trial that follows it, since a thread that waits for
/// replications takes up other trials.
impl<T: Clone> Memo<T> {
    const UNPOISONED: &'static str = "a panic elsewhere ends the search";

    pub fn recall(&self, changes: &[Change]) -> Option<T> {
        self.0.lock().expect(Self::UNPOISONED).get(changes).cloned()
    }

    /// Gives `found` back.
    pub fn remember(&self, changes: &[Change], found: T) -> T {
        self.0.lock().expect(Self::UNPOISONED).insert(changes.to_vec(), found.clone());
        found
    }
}
