//! Makes the further runs that it takes to judge one design.

use super::lengths::{Lengths, STEP};
use super::runs::Runs;
use super::simulator::Simulator;
use super::{Fault, Judgement};
use crate::Result;
use crate::analysis::progress::Progress;
use crate::assessment::backlog::Backlog;
use crate::assessment::paired::CONCLUSIVE_RATIO;
use crate::assessment::{MIN_EVIDENCE, Observation, RunLength};
use crate::data::TraceCache;
use crate::engine::Span;
use crate::metrics::DesignResult;
use crate::model::sim::{Evidence, Plan};
use crate::scenario::{Scenario, Source};

pub(crate) struct Inquiry<'a> {
    runs: Runs<'a>,
    lengths: Lengths,
    /// The length of the first long run by whose end the script's messages have met their fate.
    caught_up_after: Option<Span>,
}

impl<'a> Inquiry<'a> {
    /// `first` and `result` are of the scenario's own run.
    pub fn new(
        scenario: &'a Scenario,
        plan: &'a Plan<'a>,
        result: &DesignResult,
        first: Observation,
    ) -> Self {
        let runs = Runs::new(scenario, plan, first);
        Self { runs, lengths: Lengths::new(plan, result), caught_up_after: None }
    }

    /// The judgement on the runs so far.
    pub fn judgement(&self) -> Judgement {
        self.runs.judgement()
    }

    /// The judgement, if the design fails whatever further replications would show. A growth that is
    /// only suspected is then not claimed.
    pub fn certain_failure(&mut self) -> Option<Judgement> {
        let is_overloaded =
            matches!(&self.runs.first.backlog, Backlog::Grows(growth) if growth.is_overload());
        if !is_overloaded && !self.judgement().fails_by_far() {
            return None;
        }
        if let Backlog::Suspected(_) = self.runs.first.backlog {
            self.runs.first.backlog = Backlog::PerhapsRising { consumer: None };
        }
        Some(self.judgement())
    }

    /// Runs on until the design is judged or the budget is spent. Returns how many messages that took.
    /// `result` and `evidence` are of the scenario's own run.
    pub fn pursue(
        &mut self,
        (result, evidence): (&DesignResult, &[Evidence]),
        traces: &TraceCache,
        progress: &Progress,
    ) -> Result<f64> {
        let mut simulator = Simulator::new(self.runs.scenario, self.runs.plan, traces, progress);
        simulator.build_on(self.runs.first.length, result, evidence);
        self.runs.is_interrupted = true;
        self.repeat_while(Self::is_near_miss, 0, &mut simulator)?;
        self.run_longer(&mut simulator)?;
        self.follow_the_script(&mut simulator)?;
        self.repeat(&mut simulator)?;
        self.runs.is_interrupted = false;
        Ok(simulator.messages)
    }

    /// Finds what becomes of the design once the traffic is steady.
    fn run_longer(&mut self, simulator: &mut Simulator<'_>) -> Result<()> {
        let mut lacks_replications = self.allow_for_luck();
        let mut lengths = self.lengths.long_runs().into_iter();
        while (lacks_replications || self.runs.needs_longer_run())
            && let Some(length) = lengths.next()
        {
            let Some(long) = simulator.observe_steady_traffic(length)? else { break };
            if long.backlog.has_caught_up() {
                self.caught_up_after.get_or_insert(length.duration);
            }
            self.runs.long = Some(long);
            lacks_replications = self.allow_for_luck();
            if lacks_replications {
                lengths = self.lengths.long_runs().into_iter();
            }
        }
        Ok(())
    }

    /// Whether the latest run is the first to show that a pass needs more replications than it has.
    fn allow_for_luck(&mut self) -> bool {
        let latest = self.runs.long.as_ref().unwrap_or(&self.runs.first);
        latest.depends_on_luck
            && self.lengths.allow_for_luck()
            && latest.length.replications < self.lengths.least_replications
            && !self.judgement().fails()
    }

    /// Measures every message of the script to its fate, unless the scenario's own run has.
    fn follow_the_script(&mut self, simulator: &mut Simulator<'_>) -> Result<()> {
        for longest in self.lengths_to_follow() {
            if !self.judgement().fails() {
                let followed = self.follow(longest, simulator)?;
                self.runs.followed.extend(followed);
                self.repeat_while(Self::is_near_miss, self.runs.followed.len(), simulator)?;
            }
        }
        Ok(())
    }

    /// Runs ever further past the measured time, until all of its messages have met their fate.
    fn follow(
        &self,
        longest: RunLength,
        simulator: &mut Simulator<'_>,
    ) -> Result<Option<Observation>> {
        let delays = self.runs.plan.design.producers.iter().map(|producer| producer.delay);
        let mut beyond = longest.measured_until.scaled(0.5) + delays.max().unwrap_or(Span::ZERO);
        loop {
            let duration = longest.duration.min(longest.measured_until + beyond);
            let length = self.lengths.within_budget(RunLength { duration, ..longest });
            match simulator.observe(length)? {
                Some(run) if run.has_unfinished && duration < longest.duration => {}
                done => return Ok(done),
            }
            beyond = beyond.scaled(STEP.into());
        }
    }

    /// The periods to measure, each with the longest run that it can need.
    fn lengths_to_follow(&self) -> Vec<RunLength> {
        let Runs { plan, first, long, is_steady, .. } = &self.runs;
        // A trace that is played faster would have more of itself in the warm-up.
        let warmup = first.length.warmup.scaled(trace_speed(self.runs.scenario, plan).recip());
        let own = RunLength { warmup, ..first.length };
        let long = match long {
            _ if *is_steady => return Vec::new(),
            Some(long) if !first.backlog.has_caught_up() => long,
            _ if own == first.length => return Vec::new(),
            _ => return vec![own],
        };
        let duration = self.caught_up_after.unwrap_or(long.length.duration);
        let measured_until = own.duration.max(plan.script.end.since_start());
        let mut lengths = vec![RunLength { measured_until, duration, ..own }];
        // A run that ends with the last of the late messages has the smallest share in time.
        let late_until = long.most_late_until.min(duration);
        if late_until > measured_until {
            lengths.push(RunLength { measured_until: late_until, duration, ..own });
        }
        lengths
    }

    /// Adds replications to the runs that measure the scenario's own period, while chance matters.
    fn repeat(&mut self, simulator: &mut Simulator<'_>) -> Result<()> {
        for index in 0..=self.runs.followed.len() {
            self.repeat_while(Self::needs_replications, index, simulator)?;
        }
        Ok(())
    }

    /// Adds replications to [one run](Runs::of_own_period), as far as the budget allows.
    fn repeat_while(
        &mut self,
        is_needed: fn(&Self, usize) -> bool,
        index: usize,
        simulator: &mut Simulator<'_>,
    ) -> Result<()> {
        while is_needed(self, index)
            && let Some(length) = self.lengths.repeated(self.runs.of_own_period(index).length)
            && let Some(repeated) = simulator.observe(length)?
        {
            self.runs.replace_figures(index, repeated);
        }
        Ok(())
    }

    /// In a small run, one unlucky replication can set a percentile and leave its interval too narrow. So
    /// a near miss takes as many messages as a pass does.
    fn is_near_miss(&self, index: usize) -> bool {
        let run = self.runs.of_own_period(index);
        let [Fault::Misses(misses)] = &self.judgement().faults[..] else { return false };
        run.messages < MIN_EVIDENCE
            && run.objectives.iter().any(|found| found.miss.is_some())
            && misses.iter().all(|miss| miss.times_off() < CONCLUSIVE_RATIO)
    }

    fn needs_replications(&self, index: usize) -> bool {
        let run = self.runs.of_own_period(index);
        let is_small = run.messages < MIN_EVIDENCE
            || run.length.replications < self.lengths.least_replications;
        let is_open =
            self.runs.leaves_to_chance(index) || (is_small && self.runs.decides_losses(index));
        (is_open && !self.judgement().fails()) || self.is_near_miss(index)
    }
}

/// How many times as fast `traffic` plays the fastest trace, or 1.
fn trace_speed(scenario: &Scenario, plan: &Plan<'_>) -> f64 {
    let mut speed = 1.0_f64;
    for producer in &plan.design.producers {
        if matches!(producer.source, Source::Trace(_)) {
            speed = speed.max(scenario.traffic * producer.traffic);
        }
    }
    speed
}
