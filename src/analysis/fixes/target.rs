//! One diagnosis in the search for fixes: what to try for it next, and what to offer in the end.

use std::cmp::Ordering;

use super::DesignTrials;
use super::simulated::CLEARLY_HIGHER;
use crate::order::Order;
use crate::problems::{CandidateFix, FixTrial, FixTrials, Refutation};
use crate::scenario::Metric;

/// How many remedies a round tries to add to the best fix of a diagnosis.
const MAX_ADDITIONS: usize = 2;
/// A change that brings its figure down to this share may be half of a cure, and is built on.
const PROMISING_SHARE: f64 = 0.95;
/// The candidate of another diagnosis is worth a mention only if it brings the figure down to this share.
const BORROWED_SHARE: f64 = 0.5;
/// A diagnosis lists so many fixes.
const MAX_FIXES: usize = 3;

pub(super) struct FixTarget {
    pub design: usize,
    pub diagnosis: usize,
    /// The consumer whose wait it explains.
    pub consumer: Option<String>,
    pub metric: Metric,
    /// The candidates that are its own.
    pub candidates: Vec<CandidateFix>,
    /// Its best fixes, each without one of its changes.
    pub parts: Vec<CandidateFix>,
}

/// An attempt, held against one diagnosis.
struct JudgedAttempt {
    /// Its position among the attempts on its design.
    number: usize,
    trial: FixTrial,
    remaining_trouble: f64,
}

impl FixTarget {
    /// Adds as candidates the best attempt so far, together with each of the first few things that it still lacks.
    pub fn add_to_the_best(&mut self, design: &DesignTrials) {
        let Some(best) = self.judge(design).into_iter().find(JudgedAttempt::is_promising) else {
            return;
        };
        let mut larger = Vec::new();
        for follow_up in &design.attempts[best.number].follow_ups {
            let is_relevant = self.consumer.is_none() || follow_up.consumer == self.consumer;
            let together = best.trial.candidate.with(&follow_up.candidate);
            if is_relevant && together.changes != best.trial.candidate.changes {
                larger.push(together);
            }
        }
        larger.truncate(MAX_ADDITIONS);
        larger.retain(|candidate| !self.candidates.contains(candidate));
        self.candidates.extend(larger);
    }

    pub fn add_parts_of_the_best(&mut self, design: &DesignTrials) {
        for fix in self.best_fixes(design) {
            for part in fix.candidate.without_each_change() {
                if !self.parts.contains(&part) {
                    self.parts.push(part);
                }
            }
        }
    }

    pub fn conclude(&self, design: &DesignTrials) -> FixTrials {
        let is_untried = |candidate: &CandidateFix| !design.taken.contains(candidate);
        let untried = self.candidates.iter().filter(|candidate| is_untried(candidate)).count();
        let mut trials = FixTrials { untried, ..FixTrials::default() };
        for fix in self.best_fixes(design) {
            if fix.candidate.without_each_change().iter().any(is_untried)
                || design.lacks_longer_run(&fix.candidate)
            {
                trials.untried += 1;
            } else {
                trials.fixes.push(fix);
            }
        }
        for trial in self.without_needless_changes(design) {
            if trial.refutation.is_some() && self.candidates.contains(&trial.candidate) {
                trials.refuted.push(trial);
            }
        }
        trials
    }

    pub fn best_fixes(&self, design: &DesignTrials) -> Vec<FixTrial> {
        let mut fixes = self.without_needless_changes(design);
        fixes.retain(|trial| trial.refutation.is_none() && self.is_addressed_by(trial));
        fixes.truncate(MAX_FIXES);
        fixes
    }

    /// A part of a fix may help the design, and yet have nothing to do with this diagnosis.
    fn is_addressed_by(&self, trial: &FixTrial) -> bool {
        let mut main_changes = self.candidates.iter().map(|candidate| &candidate.changes[0]);
        CLEARLY_HIGHER * trial.after < trial.before
            || main_changes.any(|change| trial.candidate.changes.contains(change))
    }

    /// The attempts that add something to every smaller one, the best first. A part of a fix is among
    /// them only in its place.
    fn without_needless_changes(&self, design: &DesignTrials) -> Vec<FixTrial> {
        let judged = self.judge(design);
        let mut trials = Vec::new();
        for attempt in &judged {
            let candidate = &attempt.trial.candidate;
            let is_only_a_part =
                self.parts.contains(candidate) && !self.candidates.contains(candidate);
            let has_a_place =
                !is_only_a_part || judged.iter().any(|larger| larger.adds_nothing_to(attempt));
            if has_a_place && !judged.iter().any(|smaller| attempt.adds_nothing_to(smaller)) {
                trials.push(attempt.trial.clone());
            }
        }
        trials
    }

    /// The attempts on its design that bear on it, the best first.
    fn judge(&self, design: &DesignTrials) -> Vec<JudgedAttempt> {
        let mut judged = Vec::new();
        for (number, attempt) in design.attempts.iter().enumerate() {
            let candidate = &attempt.fix.candidate;
            // A consumer is not helped by the loss of its own messages.
            if self.consumer.is_some() && candidate.evicted_subscriber() == self.consumer.as_deref()
            {
                continue;
            }
            let Some(trial) = attempt.fix.judge(self, &design.baseline) else { continue };
            let helps_much =
                trial.refutation.is_none() && trial.after <= BORROWED_SHARE * trial.before;
            if helps_much || self.candidates.contains(candidate) || self.parts.contains(candidate) {
                let remaining_trouble = attempt.fix.remaining_trouble(self, trial.after);
                judged.push(JudgedAttempt { number, trial, remaining_trouble });
            }
        }
        judged.order_by(|one, other| by_merit(&one.trial, &other.trial));
        judged
    }
}

/// The fix that fails the fewest consumers comes first, then the one that adds the fewest instances.
fn by_merit(one: &FixTrial, other: &FixTrial) -> Ordering {
    let by_instances = one.cost.instances.total_cmp(&other.cost.instances);
    let by_figure = one.after.total_cmp(&other.after);
    let by_cost = if one.failed_groups == 0 { by_instances.then(by_figure) } else { by_figure };
    one.failed_groups.cmp(&other.failed_groups).then(by_cost)
}

impl JudgedAttempt {
    fn is_promising(&self) -> bool {
        let FixTrial { refutation, before, after, .. } = &self.trial;
        match refutation {
            None => true,
            Some(Refutation::NoHelp | Refutation::Grows) => *after <= PROMISING_SHARE * before,
            Some(_) => false,
        }
    }

    /// Whether `smaller` is a fix with fewer of the same keys, or an earlier one with the same, that
    /// helps about as much.
    fn adds_nothing_to(&self, smaller: &Self) -> bool {
        let size = |attempt: &Self| (attempt.trial.candidate.changes.len(), attempt.number);
        size(smaller) < size(self)
            && smaller.trial.refutation.is_none()
            && self.trial.candidate.sets_every_key_of(&smaller.trial.candidate)
            && smaller.trial.failed_groups <= self.trial.failed_groups
            && smaller.remaining_trouble <= self.remaining_trouble * CLEARLY_HIGHER
    }
}
