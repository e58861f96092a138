//! Simulates one design at any length, for the judge.

use std::borrow::Cow;

use crate::analysis::progress::Progress;
use crate::analysis::replications::{Replications, replicate_further};
use crate::assessment::objectives::check_spans;
use crate::assessment::{Observation, RunLength, load};
use crate::data::TraceCache;
use crate::engine::SimTime;
use crate::metrics::DesignResult;
use crate::model::sim::{Evidence, Plan};
use crate::scenario::Scenario;
use crate::{ErrorKind, Result};

pub(super) struct Simulator<'a> {
    scenario: &'a Scenario,
    plan: &'a Plan<'a>,
    traces: &'a TraceCache,
    progress: &'a Progress,
    /// The runs that one with more replications can build on.
    earlier: Vec<Simulated<'a>>,
    /// The messages that it has produced so far.
    pub messages: f64,
}

struct Simulated<'a> {
    length: RunLength,
    result: Cow<'a, DesignResult>,
    evidence: Cow<'a, [Evidence]>,
}

/// What a further run is for.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// To see what becomes of the backlogs.
    SteadyTraffic,
    /// To measure the scenario's own period.
    OwnPeriod,
}

impl<'a> Simulator<'a> {
    pub fn new(
        scenario: &'a Scenario,
        plan: &'a Plan<'a>,
        traces: &'a TraceCache,
        progress: &'a Progress,
    ) -> Self {
        Self { scenario, plan, traces, progress, earlier: Vec::new(), messages: 0.0 }
    }

    /// Spares a later run of this `length` the replications of one that has been made.
    pub fn build_on(
        &mut self,
        length: RunLength,
        result: &'a DesignResult,
        evidence: &'a [Evidence],
    ) {
        let (result, evidence) = (Cow::Borrowed(result), Cow::Borrowed(evidence));
        self.earlier.push(Simulated { length, result, evidence });
    }

    /// Measures the scenario's own period. `None` if a run of this length passes one of its limits.
    pub fn observe(&mut self, length: RunLength) -> Result<Option<Observation>> {
        within_limits(self.simulate(length, Purpose::OwnPeriod))
    }

    /// [`Self::observe`] for a long run, which measures what comes after the script.
    pub fn observe_steady_traffic(&mut self, length: RunLength) -> Result<Option<Observation>> {
        within_limits(self.simulate(length, Purpose::SteadyTraffic))
    }

    fn simulate(&mut self, length: RunLength, purpose: Purpose) -> Result<Observation> {
        let scenario = self.scenario_for(length, purpose);
        let mut plan = Plan::new(&scenario, self.plan.design, self.traces)?;
        plan.omit_details(&scenario.objectives);
        if length.measured_until < length.duration {
            plan.measured_until = SimTime::START + length.measured_until;
        }
        check_spans(&scenario.objectives, std::slice::from_ref(&plan))?;

        let so_far = match purpose {
            Purpose::OwnPeriod => self.take_earlier(length),
            Purpose::SteadyTraffic => Replications::default(),
        };
        let numbers = so_far.count()..length.replications as usize;
        let count = numbers.len();
        self.progress.expect(count as u64);
        let (mut finished, outcome) =
            replicate_further(&scenario, vec![(&plan, so_far)], numbers, self.progress);
        outcome?;
        let (mut result, evidence) = finished.remove(0).finish();
        self.messages += result.messages.produced * count as f64;

        let loads = load::record(&plan, &mut result);
        let observation = Observation::of(&scenario, &plan, &result, &evidence, &loads);
        if purpose == Purpose::OwnPeriod {
            let (result, evidence) = (Cow::Owned(result), Cow::Owned(evidence));
            self.earlier.push(Simulated { length, result, evidence });
        }
        Ok(observation)
    }

    fn scenario_for(&self, length: RunLength, purpose: Purpose) -> Scenario {
        let mut objectives = self.scenario.objectives.clone();
        if purpose == Purpose::SteadyTraffic {
            // In a long run a deadline has to hold as a whole. In so many spans, chance alone would break one.
            for deadline in objectives.iter_mut().filter_map(|it| it.deadline.as_mut()) {
                deadline.every = None;
            }
        }
        Scenario {
            name: String::new(),
            duration: length.duration,
            warmup: length.warmup,
            replications: length.replications,
            designs: Vec::new(),
            objectives,
            warnings: Vec::new(),
            ..*self.scenario
        }
    }

    /// The replications of a run of `length` that have been made already.
    fn take_earlier(&mut self, length: RunLength) -> Replications {
        let is_start_of_it = |run: &Simulated<'_>| {
            let replications = run.length.replications;
            replications < length.replications && run.length == RunLength { replications, ..length }
        };
        let Some(place) = self.earlier.iter().position(is_start_of_it) else {
            return Replications::default();
        };
        let Simulated { result, evidence, .. } = self.earlier.swap_remove(place);
        Replications::resume(result.into_owned(), evidence.into_owned())
    }
}

fn within_limits(outcome: Result<Observation>) -> Result<Option<Observation>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::BadInput => Ok(None),
        other => other.map(Some),
    }
}
