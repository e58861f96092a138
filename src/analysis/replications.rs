//! Simulates the replications of every design side by side.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::progress::Progress;
use crate::engine::Seed;
use crate::metrics::{DesignResult, Summary};
use crate::model::sim::{Evidence, Plan, Replication, simulate};
use crate::scenario::Scenario;
use crate::{Error, Result};

/// The replications of one design. They are summed up in order, whichever ends first, so that
/// rounding is the same on any number of threads.
#[derive(Clone, Default)]
pub(crate) struct Replications {
    summary: Summary,
    evidence: Vec<Evidence>,
    /// The replications that ended before an earlier one, by number.
    early: BTreeMap<usize, Replication>,
}

impl Replications {
    pub fn finish(self) -> (DesignResult, Vec<Evidence>) {
        (self.summary.finish(), self.evidence)
    }

    /// Goes on from what [`Self::finish`] gave.
    pub fn resume(result: DesignResult, evidence: Vec<Evidence>) -> Self {
        Self { summary: Summary::resume(result), evidence, early: BTreeMap::new() }
    }

    pub fn count(&self) -> usize {
        self.evidence.len()
    }

    fn add(&mut self, number: usize, replication: Replication) {
        self.early.insert(number, replication);
        while let Some(next) = self.early.remove(&self.evidence.len()) {
            self.summary.add(next.result);
            self.evidence.push(next.evidence);
        }
    }
}

/// Runs every replication of the first design, then of the second, and so on. Returns the designs before
/// the first that failed, and its error.
pub(crate) fn replicate(
    scenario: &Scenario,
    plans: &[Plan<'_>],
    progress: &Progress,
) -> (Vec<Replications>, Result<()>) {
    let nothing_yet = plans.iter().map(|plan| (plan, Replications::default()));
    replicate_further(scenario, nothing_yet.collect(), 0..scenario.replications as usize, progress)
}

/// [`replicate`] for the replications with these `numbers`. Each design has all the earlier ones.
pub(super) fn replicate_further(
    scenario: &Scenario,
    designs: Vec<(&Plan<'_>, Replications)>,
    numbers: Range<usize>,
    progress: &Progress,
) -> (Vec<Replications>, Result<()>) {
    let (plans, so_far): (Vec<_>, Vec<_>) = designs.into_iter().unzip();
    let count = numbers.len();
    let batch = Batch {
        scenario,
        plans: &plans,
        numbers,
        progress,
        by_design: so_far.into_iter().map(Mutex::new).collect(),
        next: AtomicUsize::new(0),
        first_failure: AtomicUsize::new(usize::MAX),
    };
    let simulations = (0..plans.len() * count).into_par_iter().with_max_len(1);
    let failure = simulations
        .filter_map(|_| batch.simulate_next().err())
        .min_by_key(|failure| failure.position);
    let (finished, outcome) = match failure {
        Some(failure) => (failure.position / count, Err(failure.error)),
        None => (plans.len(), Ok(())),
    };
    let by_design = batch.by_design.into_iter().take(finished);
    (by_design.map(|design| design.into_inner().expect(UNPOISONED)).collect(), outcome)
}

const UNPOISONED: &str = "a panic in another replication ends the run";

/// Every replication of every design, each with its position in that order.
struct Batch<'a> {
    scenario: &'a Scenario,
    plans: &'a [&'a Plan<'a>],
    numbers: Range<usize>,
    progress: &'a Progress,
    by_design: Vec<Mutex<Replications>>,
    /// Simulations start in order, and not as rayon splits them, so that few wait to be summed up.
    next: AtomicUsize,
    /// Only the simulations after a failed one are abandoned, so that the error is always the same one.
    first_failure: AtomicUsize,
}

struct FailedSimulation {
    position: usize,
    error: Error,
}

impl Batch<'_> {
    fn simulate_next(&self) -> Result<(), FailedSimulation> {
        let position = self.next.fetch_add(1, Relaxed);
        let design = position / self.numbers.len();
        let number = self.numbers.start + position % self.numbers.len();
        match self.simulate(self.plans[design], number, position) {
            Ok(replication) => {
                self.by_design[design].lock().expect(UNPOISONED).add(number, replication);
                Ok(())
            }
            Err(error) => {
                self.first_failure.fetch_min(position, Relaxed);
                let error =
                    error.context(format_args!("design `{}`", self.plans[design].design.name));
                Err(FailedSimulation { position, error })
            }
        }
    }

    fn simulate(&self, plan: &Plan<'_>, number: usize, position: usize) -> Result<Replication> {
        self.check_still_wanted(position)?;
        let seed = Seed::new(self.scenario.seed).nth(number as u64);
        let go_on = || self.check_still_wanted(position).and(self.progress.go_on());
        let on_bucket = || {
            self.check_still_wanted(position)?;
            self.progress.advance()
        };
        simulate(plan, seed, &go_on, &on_bucket)
    }

    fn check_still_wanted(&self, position: usize) -> Result<()> {
        if self.first_failure.load(Relaxed) < position {
            Err(Error::failure("abandoned"))
        } else {
            Ok(())
        }
    }
}
