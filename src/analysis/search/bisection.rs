//! One search for a [`Headroom`]: which multiples of today's traffic it tries.

use std::sync::Arc;

use super::headroom::MIN_TIMES;
use super::{Failure, Headroom, Hints, MaybeFailure, Search, rounded};
use crate::Result;
use crate::analysis::progress::Task;
use crate::scenario::Change;

/// Where another seed fails, the traffic is divided by this, then by its square, and so on.
const FIRST_STEP_DOWN: f64 = 1.06;

pub(super) struct Bisection<'a> {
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

impl<'a> Bisection<'a> {
    pub fn new(
        search: &'a Search<'a>,
        changes: &'a [Change],
        hints: &'a Hints,
        precision: f64,
        task: &'a Task,
    ) -> Result<Self> {
        let messages_today = search.trial(changes)?.expected_messages(&search.lab.traces)?;
        Ok(Self {
            search,
            changes,
            hints,
            precision,
            task,
            messages_today: messages_today.unwrap_or(0.0),
            failures: Vec::new(),
            uses_other_seed: false,
        })
    }

    /// Goes on from the bounds in `found`.
    pub fn run(mut self, found: &mut Headroom) -> Result<()> {
        self.failures.extend(found.breaks.clone());
        if found.leaves_open(self.hints.start) {
            found.note(self.hints.start, self.judge(self.hints.start)?);
        }
        self.narrow(found)?;
        if self.search.scenario.designs[0].has_batches() {
            self.look_above_slow_batches(found)?;
        }
        self.confirm(found)
    }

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
        let lab = self.search.lab;
        let mut too_little = 0.0;
        for (times, failure) in &self.failures {
            if too_little < *times && *times < 1.0 && failure.is_of_slow_batches(lab)? {
                too_little = *times;
            }
        }
        let above = self.failures.iter().filter(|(times, _)| *times > too_little);
        let Some(mut too_much) = above.min_by(|a, b| a.0.total_cmp(&b.0)).cloned() else {
            return Ok(());
        };
        while too_little > found.times && too_much.0 / too_little > self.precision {
            let times = rounded((too_little * too_much.0).sqrt(), 3);
            match self.judge(times)? {
                Some(failure) if failure.is_of_slow_batches(lab)? => too_little = times,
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
