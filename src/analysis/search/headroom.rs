//! The most traffic that a design holds.

use std::sync::Arc;

use super::bisection::Bisection;
use super::{Failure, MaybeFailure, Search, rounded};
use crate::Result;
use crate::analysis::Budget;
use crate::analysis::progress::Task;
use crate::scenario::{Change, Source};

/// The least and the most multiples of today's traffic that are tried.
pub(super) const MIN_TIMES: f64 = 1.0 / 128.0;
const MAX_TIMES: f64 = 1024.0;
/// The loads come from a sample of messages, so the limit may be this many times what arithmetic says.
const LIMIT_ERROR: f64 = 1.01;
/// Traffic is not doubled beyond what one trial may cost.
const TRIAL_BUDGET: Budget = Budget::of(12e6);

/// The bounds on the traffic that a design can take, as multiples of today's.
#[derive(Clone, Default)]
pub(crate) struct Headroom {
    /// The most that it was seen to hold, or 0.
    pub times: f64,
    /// The least at which it fails, and how. `None` if it held all that was tried.
    pub breaks: Option<(f64, Arc<Failure>)>,
}

/// Where a search looks first, as multiples of today's traffic.
pub(crate) struct Hints {
    /// It is tried first, so the search says for certain whether it holds.
    pub start: f64,
    /// Where arithmetic has the consumers run out of time. Most designs break just there.
    pub limit: Option<f64>,
}

impl Hints {
    /// Two multiples that would end the search, if the first held and the second did not.
    pub(super) fn around_the_limit(&self, precision: f64) -> Vec<f64> {
        let Some(limit) = self.limit else { return Vec::new() };
        let above = rounded(limit * LIMIT_ERROR, 3);
        // Three digits are good to half a percent.
        vec![rounded(1.005 * above / precision, 3), above]
    }
}

impl Headroom {
    /// About how many runs it takes to find.
    pub(crate) const RUNS: u64 = 10;

    /// Whether this multiple of today's traffic lies between the bounds.
    pub(super) fn leaves_open(&self, times: f64) -> bool {
        self.times < times && self.breaks.as_ref().is_none_or(|(breaks, _)| times < *breaks)
    }

    /// The design was judged at this multiple of today's traffic.
    pub fn note(&mut self, times: f64, failure: MaybeFailure) {
        match failure {
            None => self.times = times,
            Some(failure) => self.breaks = Some((times, failure)),
        }
    }

    /// Whether this multiple is open, and no further from what is known than a doubling or a halving.
    pub(super) fn is_within_a_step(&self, times: f64) -> bool {
        let is_near = match &self.breaks {
            Some((breaks, _)) => times >= breaks / 2.0,
            None => times <= 2.0 * self.times,
        };
        is_near && self.leaves_open(times)
    }

    /// Doubles until something breaks, halves until something holds, and then bisects.
    pub(super) fn next_to_try(&self, precision: f64, messages_today: f64) -> Option<f64> {
        let holds = self.times;
        let Some((breaks, _)) = self.breaks else {
            let is_affordable = TRIAL_BUDGET.allows(2.0 * holds * messages_today);
            let may_double = holds < MAX_TIMES && (holds < 2.0 || is_affordable);
            return may_double.then_some(2.0 * holds);
        };
        if holds == 0.0 {
            return (breaks > MIN_TIMES).then_some(breaks / 2.0);
        }
        (breaks / holds > precision).then_some(rounded((holds * breaks).sqrt(), 3))
    }
}

impl Search<'_> {
    /// Searches up or down, until what holds and what breaks are within the ratio
    /// `precision`. `None` where every producer is a closed loop, which sends
    /// only what the design can take.
    pub(crate) fn headroom(
        &self,
        changes: &[Change],
        hints: &Hints,
        precision: f64,
        task: &Task,
    ) -> Result<Option<Headroom>> {
        if self.has_only_closed_loops() {
            return Ok(None);
        }
        let mut found = Headroom::default();
        self.narrow_headroom(&mut found, changes, hints, precision, task)?;
        Ok(Some(found))
    }

    pub(crate) fn has_only_closed_loops(&self) -> bool {
        let producers = &self.scenario.designs[0].producers;
        producers
            .iter()
            .all(|producer| matches!(producer.source, Source::ClosedLoop { .. } | Source::After(_)))
    }

    /// The search of [`Self::headroom`], which leaves what it has in `found` even if it is interrupted.
    pub(crate) fn narrow_headroom(
        &self,
        found: &mut Headroom,
        changes: &[Change],
        hints: &Hints,
        precision: f64,
        task: &Task,
    ) -> Result<()> {
        Bisection::new(self, changes, hints, precision, task)?.run(found)
    }
}
