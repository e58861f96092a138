//! The most traffic that a design holds.

use std::sync::Arc;

use super::{Failure, MaybeFailure, Search, rounded};
use crate::Result;
use crate::analysis::Budget;
use crate::analysis::progress::Task;
use crate::scenario::{Change, Source};

/// The least and the most multiples of today's traffic that are tried.
const MIN_TIMES: f64 = 1.0 / 128.0;
const MAX_TIMES: f64 = 1024.0;
/// The loads come from a sample of messages, so the limit may be this many times what arithmetic says.
const LIMIT_ERROR: f64 = 1.01;
/// Where another seed fails, the traffic is divided by this, then by its square, and so on.
const FIRST_STEP_DOWN: f64 = 1.06;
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
    fn around_the_limit(&self, precision: f64) -> Vec<f64> {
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
    fn leaves_open(&self, times: f64) -> bool {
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
    fn is_within_a_step(&self, times: f64) -> bool {
        let is_near = match &self.breaks {
            Some((breaks, _)) => times >= breaks / 2.0,
            None => times <= 2.0 * self.times,
        };
        is_near && self.leaves_open(times)
    }

    /// Doubles until something breaks, halves until something holds, and then bisects.
    fn next_to_try(&self, precision: f64, messages_today: f64) -> Option<f64> {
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
        producers.iter().all(|producer| matches!(producer.source, Source::ClosedLoop { .. }))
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
        let messages_today = self.trial(changes)?.expected_messages(&self.lab.traces)?;
        let mut bisection = Bisection {
            search: self,
            changes,
            hints,
            precision,
            task,
            messages_today: messages_today.unwrap_or(0.0),
            failures: Vec::from_iter(found.breaks.clone()),
            uses_other_seed: false,
        };
        if found.leaves_open(hints.start) {
            found.note(hints.start, bisection.judge(hints.start)?);
        }
        bisection.narrow(found)?;
        bisection.look_above_slow_batches(found)?;
        bisection.confirm(found)
    }
}

/// One search for a headroom.
struct Bisection<'a> {
    search: &'a Search<'a>,
    changes: &'a [Change],
    hints: &'a Hints,
    precision: f64,
    task: &'a Task,
    messages_today: f64,
    /// Each multiple that has failed.
    failures: Vec<(f64, Arc<Failure>)>,
    /// Whether a pass has to stand with another seed too.
    uses_other_seed: bool,
}

impl Bisection<'_> {
    fn narrow(&mut self, found: &mut Headroom) -> Result<()> {
        let guesses = self.hints.around_the_limit(self.precision);
        while let Some(next) = found.next_to_try(self.precision, self.messages_today) {
            let guess = guesses.iter().copied().find(|&guess| found.is_within_a_step(guess));
            let times = guess.unwrap_or(next);
            found.note(times, self.judge(times)?);
        }
        Ok(())
    }

    /// Batches fill too slowly with little traffic, so halving can skip the range in which a design
    /// works. That lies between the failures of this kind and those of any other.
    fn look_above_slow_batches(&mut self, found: &mut Headroom) -> Result<()> {
        let mut too_little = 0.0_f64;
        for (times, failure) in &self.failures {
            if *times < 1.0 && failure.is_of_slow_batches() {
                too_little = too_little.max(*times);
            }
        }
        let above = self.failures.iter().filter(|(times, _)| *times > too_little);
        let Some(mut too_much) = above.min_by(|a, b| a.0.total_cmp(&b.0)).cloned() else {
            return Ok(());
        };
        while too_little > found.times && too_much.0 / too_little > self.precision {
            let times = rounded((too_little * too_much.0).sqrt(), 3);
            match self.judge(times)? {
                Some(failure) if failure.is_of_slow_batches() => too_little = times,
                Some(failure) => too_much = (times, failure),
                None => *found = Headroom { times, breaks: Some(too_much.clone()) },
            }
        }
        self.narrow(found)
    }

    /// All trials have the same messages, so luck in those carries the search too far. It comes down
    /// until another seed agrees. Where consumers simply run out of time, luck has no part.
    fn confirm(&mut self, found: &mut Headroom) -> Result<()> {
        let Some((_, failure)) = &found.breaks else { return Ok(()) };
        if !self.search.scenario.is_random || failure.is_lack_of_time() || found.times == 0.0 {
            return Ok(());
        }
        self.uses_other_seed = true;
        let mut times = found.times;
        let mut step = FIRST_STEP_DOWN;
        while let Some(failure) = self.judge(times)? {
            *found = Headroom { times: 0.0, breaks: Some((times, failure)) };
            if times <= MIN_TIMES {
                return Ok(());
            }
            let asked_below = self.asked().into_iter().filter(|&asked| asked < times);
            times = asked_below.fold(rounded(times / step, 3).max(MIN_TIMES), f64::max);
            step *= step;
        }
        found.times = times;
        self.narrow(found)
    }

    /// The multiples at which the answer has to be that of `run`, whatever another seed says.
    fn asked(&self) -> [f64; 2] {
        [1.0, self.hints.start]
    }

    fn judge(&mut self, times: f64) -> Result<MaybeFailure> {
        let mut changes = [self.changes, self.search.traffic(times).as_slice()].concat();
        let mut failure = self.search.judge(&changes, self.task)?;
        if failure.is_none() && self.uses_other_seed && !self.asked().contains(&times) {
            changes.push(self.search.other_seed());
            failure = self.search.judge(&changes, self.task)?;
            failure.take_if(|failure| !failure.is_beyond_a_limit());
        }
        self.failures.extend(failure.clone().map(|failure| (times, failure)));
        Ok(failure)
    }
}
