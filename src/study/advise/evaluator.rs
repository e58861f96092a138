//! Simulates the candidates of one layout, and remembers how each did.

use rustc_hash::FxHashMap;

use super::candidate::Candidate;
use super::findings::Shortcoming;
use super::layouts::Layout;
use super::requirements::{Failure, Requirements};
use crate::engine::Seed;
use crate::metrics::DesignResult;
use crate::scenario::{Costs, Design, Scenario, Source};
use crate::sim::Plan;
use crate::study::{DesignFindings, Progress, run_planned};
use crate::workload::TraceCache;
use crate::{ErrorKind, Result};

/// A confirmation has twice the scenario's replications, and at least this many.
const LEAST_FRESH_REPLICATIONS: u32 = 10;
/// The length of a search is not known beforehand, so the progress bar is kept this many runs ahead.
const RUNS_AHEAD: u64 = 20;

/// What the evaluators of all layouts share.
pub(super) struct Shared<'a> {
    pub requirements: Requirements,
    pub traces: &'a TraceCache,
    pub progress: &'a Progress,
}

/// The circumstances of one run.
#[derive(Clone, Copy, Debug)]
pub(super) struct Conditions {
    /// 0 is the scenario's own seed and replications, as `run` has them. Later ones are fresh.
    pub seed_set: u32,
    /// A multiple of today's.
    pub traffic: f64,
    /// A multiple of the profile's.
    pub broker_costs: f64,
}

impl Conditions {
    pub const TODAY: Self = Self { seed_set: 0, traffic: 1.0, broker_costs: 1.0 };

    pub fn scenario(self, layout: &Layout, candidate: &Candidate) -> Scenario {
        let mut scenario = layout.scenario.clone();
        if self.seed_set > 0 {
            scenario.seed =
                Seed::new(scenario.seed).named("confirmation").nth(self.seed_set.into()).bits();
            scenario.replications = LEAST_FRESH_REPLICATIONS.max(2 * scenario.replications);
        }
        let design = &mut scenario.designs[0];
        candidate.apply(design);
        scale_traffic(design, self.traffic);
        scale_costs(&mut design.broker.cost, self.broker_costs);
        scenario
    }
}

fn scale_traffic(design: &mut Design, factor: f64) {
    for producer in &mut design.producers {
        match &mut producer.source {
            Source::Schedule(steps) => {
                steps.iter_mut().for_each(|step| step.per_second *= factor);
                producer.messages = producer.messages.map(|most| (most as f64 * factor) as u64);
            }
            Source::Trace(trace) => trace.speed *= factor,
            Source::ClosedLoop { .. } => {}
        }
    }
}

fn scale_costs(costs: &mut Costs, factor: f64) {
    let Costs {
        receive,
        parse,
        selector,
        topic_selector,
        dispatch,
        ack,
        context_switch,
        store,
        read_back,
        persist,
        consumer,
        destination,
    } = costs;
    for cost in [
        receive,
        parse,
        selector,
        topic_selector,
        dispatch,
        ack,
        context_switch,
        store,
        read_back,
        persist,
        consumer,
        destination,
    ] {
        *cost = cost.scaled(factor);
    }
}

pub(super) struct Evaluator<'a> {
    pub layout: &'a Layout,
    pub shared: &'a Shared<'a>,
    /// A candidate has to pass on this many sets of seeds.
    pub seed_sets: u32,
    /// Runs left for the search. Without any, a candidate that is not yet known fails.
    pub allowance: u32,
    pub was_cut_short: bool,
    pub runs: u32,
    /// Of the candidates that failed, the one that came closest.
    pub closest: Option<(Candidate, Failure)>,
    known: FxHashMap<(Candidate, u32), Option<Failure>>,
}

impl<'a> Evaluator<'a> {
    pub fn new(layout: &'a Layout, shared: &'a Shared<'a>, allowance: u32) -> Self {
        Self {
            layout,
            shared,
            seed_sets: 1,
            allowance,
            was_cut_short: false,
            runs: 0,
            closest: None,
            known: FxHashMap::default(),
        }
    }

    /// Whether it meets the requirements today, on every set of seeds so far.
    pub fn passes(&mut self, candidate: &Candidate) -> Result<bool> {
        for seed_set in 0..self.seed_sets {
            if self.allowance == 0 && !self.known.contains_key(&(candidate.clone(), seed_set)) {
                self.was_cut_short = true;
                return Ok(false);
            }
            if self.failure_today(candidate, seed_set)?.is_some() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn failure_today(
        &mut self,
        candidate: &Candidate,
        seed_set: u32,
    ) -> Result<Option<Failure>> {
        let key = (candidate.clone(), seed_set);
        if let Some(known) = self.known.get(&key) {
            return Ok(known.clone());
        }
        let failure = self.failure(candidate, Conditions { seed_set, ..Conditions::TODAY })?;
        self.allowance = self.allowance.saturating_sub(1);
        // A larger candidate has to be clearly nearer, or chance would pick the largest.
        let is_closest = |new: &&Failure| {
            self.closest.as_ref().is_none_or(|(_, old)| new.severity < old.severity - 0.02)
        };
        if let Some(failure) = failure.as_ref().filter(is_closest) {
            self.closest = Some((candidate.clone(), failure.clone()));
        }
        self.known.insert(key, failure.clone());
        Ok(failure)
    }

    pub fn failure(
        &mut self,
        candidate: &Candidate,
        conditions: Conditions,
    ) -> Result<Option<Failure>> {
        if let overload @ Some(_) =
            self.shared.requirements.overload(self.layout, &candidate.counts, conditions.traffic)
        {
            return Ok(overload);
        }
        match self.run(candidate, conditions) {
            Ok((_, failure)) => Ok(failure),
            // The input has been checked, so this candidate ran into one of the scenario's limits.
            Err(error) if error.kind() == ErrorKind::BadInput => {
                Ok(Some(Failure::outright(Shortcoming::CannotBeSimulated(error))))
            }
            Err(error) => Err(error),
        }
    }

    pub fn run(
        &mut self,
        candidate: &Candidate,
        conditions: Conditions,
    ) -> Result<((DesignResult, DesignFindings), Option<Failure>)> {
        let (scenario, progress) =
            (conditions.scenario(self.layout, candidate), self.shared.progress);
        let plans = [Plan::new(&scenario, &scenario.designs[0], self.shared.traces)?];
        let (done, expected) = progress.steps();
        if 10 * done >= 9 * expected {
            progress.expect(RUNS_AHEAD * scenario.simulations());
        }
        self.runs += 1;
        let mut run = run_planned(&scenario, &plans, progress)?;
        let (result, findings) = (run.result.designs.remove(0), run.findings.designs.remove(0));
        let failure = self.shared.requirements.judge(&result, &findings);
        Ok(((result, findings), failure))
    }
}
