//! Tries the fixes for each diagnosis on the same messages, and keeps those that work.
//!
//! Every trial of a design is held against each of its diagnoses, since one change often cures several.
//! Where the best fix leaves trouble, the next round adds to it what its own diagnoses suggest. Last, each
//! fix is tried without each of its changes, and gives way to a part of itself that does as well. One
//! that leaves the design failing is also tried in a [`longer`] run.

mod longer;

mod simulated;
mod target;

use std::sync::OnceLock;

use rayon::prelude::*;

use self::longer::{InLongerRun, LongerRun};
use self::simulated::{FixFigures, SimulatedFix};
use self::target::FixTarget;
use super::judge::cost_in_messages;
use super::trial::Trial;
use super::{Budget, Lab, Length, Run};
use crate::problems::CandidateFix;
use crate::scenario::{Metric, Scenario, ScenarioFile};

/// `auto` may simulate this many times the messages of the run itself, within the two bounds below.
const BUDGET_IN_RUNS: f64 = 2.25;
/// So few take little time, so a small scenario has all its candidates tried.
const MIN_BUDGET_MESSAGES: f64 = 1.5e6;
const MAX_BUDGET_MESSAGES: f64 = 30e6;
/// A fix is at most so many remedies together.
const ROUNDS: usize = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum TryFixes {
    /// Within a budget of simulated messages
    #[default]
    Auto,
    Always,
    Never,
}

/// `scenario` is `file` as it was checked and `run`. Once `progress` is cancelled, the rest go untried.
pub(crate) fn try_fixes(
    file: &ScenarioFile,
    scenario: &Scenario,
    run: &mut Run,
    effort: TryFixes,
    lab: &Lab<'_>,
) {
    let targets = targets(run);
    if effort == TryFixes::Never || targets.is_empty() {
        return;
    }
    let designs = designs(scenario, run, &targets);
    let budget = budget(effort, &designs);
    let mut search = FixSearch { file, length: Length::of(scenario), budget, designs, targets };
    for round in 1..=ROUNDS {
        let planned = search.plan(|target| &target.candidates);
        search.simulate(planned, lab);
        if round < ROUNDS {
            search.build_on_the_best();
        }
    }
    // A fix is not offered until its parts have been tried, so those have a budget of their own.
    search.budget = budget;
    while !lab.progress.is_cancelled() && (search.try_parts(lab) || search.try_longer(lab)) {}
    for target in &search.targets {
        let diagnosed = &mut run.findings.designs[target.design].diagnoses[target.diagnosis];
        diagnosed.trials = target.conclude(&search.designs[target.design]);
    }
}

/// The diagnoses that have a figure to lower. Those that explain a missed objective come first.
fn targets(run: &Run) -> Vec<FixTarget> {
    let mut urgent = Vec::new();
    let mut others = Vec::new();
    for (design, findings) in run.findings.designs.iter().enumerate() {
        for (diagnosis, found) in findings.diagnoses.iter().enumerate() {
            let Some(metric) = found.metric.clone() else { continue };
            let consumer = found.waiting_consumer().map(str::to_owned);
            let list = if found.explains_a_missed_objective() { &mut urgent } else { &mut others };
            list.push(FixTarget {
                design,
                diagnosis,
                consumer,
                metric,
                candidates: found.candidates(),
                parts: Vec::new(),
            });
        }
    }
    urgent.extend(others);
    urgent
}

fn designs(scenario: &Scenario, run: &Run, targets: &[FixTarget]) -> Vec<DesignTrials> {
    let mut designs = Vec::new();
    for (index, result) in run.result.designs.iter().enumerate() {
        let own = targets.iter().filter(|target| target.design == index);
        let metrics = Vec::from_iter(own.map(|target| target.metric.clone()));
        let cost = cost_in_messages(result) * f64::from(run.result.replications);
        designs.push(DesignTrials {
            name: result.name.clone(),
            cost,
            longer: LongerRun::affordable(scenario, cost),
            undone_in_longer_run: OnceLock::new(),
            baseline: FixFigures::of(result, &run.findings.designs[index].judgement, &metrics),
            metrics,
            taken: Vec::new(),
            attempts: Vec::new(),
        });
    }
    designs
}

fn budget(effort: TryFixes, designs: &[DesignTrials]) -> Budget {
    if effort == TryFixes::Always {
        return Budget::UNLIMITED;
    }
    let of_the_run: f64 = designs.iter().map(|design| design.cost).sum();
    Budget::of((BUDGET_IN_RUNS * of_the_run).clamp(MIN_BUDGET_MESSAGES, MAX_BUDGET_MESSAGES))
}

struct FixSearch<'a> {
    file: &'a ScenarioFile,
    length: Length,
    budget: Budget,
    /// One for each design of the run.
    designs: Vec<DesignTrials>,
    targets: Vec<FixTarget>,
}

/// What has been tried on one design.
struct DesignTrials {
    name: String,
    /// What one trial costs, in messages.
    cost: f64,
    longer: Option<LongerRun>,
    /// The share of its messages that it leaves undone there as it is.
    undone_in_longer_run: OnceLock<Option<f64>>,
    /// The metrics of all its diagnoses.
    metrics: Vec<Metric>,
    baseline: FixFigures,
    /// The candidates that have had their turn, whether or not they could be simulated.
    taken: Vec<CandidateFix>,
    /// In the order in which they were planned.
    attempts: Vec<FixAttempt>,
}

impl DesignTrials {
    fn lacks_longer_run(&self, candidate: &CandidateFix) -> bool {
        let mut fixes = self.attempts.iter().map(|attempt| &attempt.fix);
        fixes.any(|fix| fix.candidate == *candidate && fix.in_longer_run == InLongerRun::Untried)
    }

    fn try_longer(
        &self,
        candidate: &CandidateFix,
        file: &ScenarioFile,
        lab: &Lab<'_>,
    ) -> InLongerRun {
        let Some(run) = self.longer else { return InLongerRun::Holds };
        let with = run.share_undone(file, &self.name, &candidate.changes, lab);
        InLongerRun::of(run, self.undone_in_longer_run.get().copied().flatten(), with)
    }
}

struct PlannedFix {
    design: usize,
    candidate: CandidateFix,
    trial: Trial,
}

struct FixAttempt {
    fix: SimulatedFix,
    /// What the diagnoses of its own run suggest.
    follow_ups: Vec<FollowUp>,
}

struct FollowUp {
    /// The consumer whose wait it is meant to shorten.
    consumer: Option<String>,
    candidate: CandidateFix,
}

impl FixSearch<'_> {
    /// The new candidates that the budget allows. Each diagnosis has its first before any has its second.
    fn plan(&mut self, candidates_of: fn(&FixTarget) -> &[CandidateFix]) -> Vec<PlannedFix> {
        let mut planned = Vec::new();
        let most = self.targets.iter().map(|target| candidates_of(target).len()).max().unwrap_or(0);
        for rank in 0..most {
            for target in &self.targets {
                let Some(candidate) = candidates_of(target).get(rank) else { continue };
                let design = &mut self.designs[target.design];
                if !self.budget.allows(design.cost) || design.taken.contains(candidate) {
                    continue;
                }
                design.taken.push(candidate.clone());
                let changes = [candidate.changes.clone(), self.length.changes()].concat();
                // A candidate may not fit the scenario's other keys.
                let Ok(trial) = Trial::new(self.file, &design.name, &changes) else { continue };
                self.budget.spend(design.cost);
                planned.push(PlannedFix {
                    design: target.design,
                    candidate: candidate.clone(),
                    trial,
                });
            }
        }
        planned
    }

    fn simulate(&mut self, planned: Vec<PlannedFix>, lab: &Lab<'_>) {
        for fix in &planned {
            lab.announce(&fix.trial);
        }
        let in_parallel = planned.par_iter().with_max_len(1);
        let attempts: Vec<_> = in_parallel.map(|fix| self.attempt(fix, lab)).collect();
        for (fix, attempt) in planned.iter().zip(attempts) {
            self.designs[fix.design].attempts.extend(attempt);
        }
        if lab.progress.is_cancelled() {
            self.give_up();
        }
    }

    /// `None` where the trial runs into a limit or is cancelled.
    fn attempt(&self, planned: &PlannedFix, lab: &Lab<'_>) -> Option<FixAttempt> {
        let outcome = lab.run_announced(&planned.trial).ok()?;
        let mut follow_ups = Vec::new();
        for found in &outcome.findings.diagnoses {
            for candidate in found.candidates() {
                let consumer = found.waiting_consumer().map(str::to_owned);
                follow_ups.push(FollowUp { consumer, candidate });
            }
        }
        let design = &self.designs[planned.design];
        let figures = FixFigures::of(&outcome.result, &outcome.findings.judgement, &design.metrics);
        // The loss of an evicted subscriber is meant, and stated.
        let needs_longer_run = !figures.works() && planned.candidate.evicted_subscriber().is_none();
        let fix = SimulatedFix {
            candidate: planned.candidate.clone(),
            set: planned.trial.set.clone(),
            figures,
            in_longer_run: if needs_longer_run { InLongerRun::Untried } else { InLongerRun::Holds },
        };
        Some(FixAttempt { fix, follow_ups })
    }

    /// Plans no more trials, and counts those that were cut short as untried.
    fn give_up(&mut self) {
        self.budget = Budget::of(0.0);
        for design in &mut self.designs {
            design.taken = design.attempts.iter().map(|done| done.fix.candidate.clone()).collect();
        }
    }

    /// Tries the best fixes without each of their changes. Returns whether there was any such to try.
    fn try_parts(&mut self, lab: &Lab<'_>) -> bool {
        for target in &mut self.targets {
            target.add_parts_of_the_best(&self.designs[target.design]);
        }
        let taken = |designs: &[DesignTrials]| {
            designs.iter().map(|design| design.taken.len()).sum::<usize>()
        };
        let before = taken(&self.designs);
        let planned = self.plan(|target| &target.parts);
        self.simulate(planned, lab);
        taken(&self.designs) > before
    }

    /// Tries in a longer run the best fixes that need one. Returns whether there was any such.
    fn try_longer(&mut self, lab: &Lab<'_>) -> bool {
        let mut wanted = Vec::new();
        for target in &self.targets {
            let design = &self.designs[target.design];
            for fix in target.best_fixes(design) {
                let entry = (target.design, fix.candidate);
                if design.lacks_longer_run(&entry.1) && !wanted.contains(&entry) {
                    wanted.push(entry);
                }
            }
        }
        for &(index, _) in &wanted {
            let design = &self.designs[index];
            let as_it_is = || design.longer?.share_undone(self.file, &design.name, &[], lab);
            design.undone_in_longer_run.get_or_init(as_it_is);
        }
        let in_parallel = wanted.par_iter().with_max_len(1);
        let found: Vec<_> = in_parallel
            .map(|(index, candidate)| self.designs[*index].try_longer(candidate, self.file, lab))
            .collect();
        if lab.progress.is_cancelled() {
            return false;
        }
        for ((index, candidate), found) in wanted.iter().zip(found) {
            for attempt in &mut self.designs[*index].attempts {
                if attempt.fix.candidate == *candidate {
                    attempt.fix.in_longer_run = found;
                }
            }
        }
        !wanted.is_empty()
    }

    fn build_on_the_best(&mut self) {
        for target in &mut self.targets {
            target.add_to_the_best(&self.designs[target.design]);
        }
    }
}
