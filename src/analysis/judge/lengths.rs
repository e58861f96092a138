//! The further runs that the judge can afford.

use crate::assessment::growth::HORIZON_MS;
use crate::assessment::settling::round_up;
use crate::assessment::{MIN_EVIDENCE, RunLength};
use crate::engine::Span;
use crate::metrics::DesignResult;
use crate::model::sim::Plan;
use crate::scenario::Source;

/// One further run may cost this many messages, which take under a second.
pub(in crate::analysis) const BUDGET_MESSAGES: f64 = 500_000.0;
/// If it is more, it may cost this many times the scenario's own run. So a user who wants more
/// evidence has only to raise `duration` or `replications`.
const BUDGET_IN_RUNS: f64 = 5.0;
/// Each run has this many times the messages of the one before, which halves its intervals.
pub(super) const STEP: u32 = 4;
/// A long run has at least so many replications, if it can afford them.
const REPLICATIONS: u32 = 5;
/// If none of so many replications is unlucky, then under 5% of all are.
const REPLICATIONS_AGAINST_LUCK: u32 = 60;
/// Beyond this, setting up the replications of a small scenario costs more than their messages.
const MAX_REPLICATIONS: u32 = 1280;
/// The share of the time after the script that a long run leaves for the queues to recover.
pub(super) const RECOVERY_SHARE: f64 = 0.25;
/// A shorter time after the script, as a share of all before, has too few buckets to show a trend.
const MIN_STEADY_SHARE: f64 = 0.125;
/// Setting up and closing the buckets of one session or destination costs as much as so many messages.
const MESSAGES_PER_PART: f64 = 20.0;

/// The work of simulating one replication of `result`.
pub(crate) fn cost_in_messages(result: &DesignResult) -> f64 {
    handled(result) + cost_of_parts(result)
}

fn handled(result: &DesignResult) -> f64 {
    let counts = &result.messages;
    counts.produced.max(counts.enqueued).max(result.broker.dispatches) + counts.redelivered
}

fn cost_of_parts(result: &DesignResult) -> f64 {
    MESSAGES_PER_PART * (result.broker.destinations + result.broker.subscriptions)
}

/// What a run of one design costs, by its length. Costs are in messages.
pub(super) struct Lengths {
    budget: f64,
    script_end: Span,
    /// The cost of one replication up to there, and of each second after.
    script_cost: f64,
    cost_per_s: f64,
    /// The messages that are sent in each of those seconds.
    messages_per_s: f64,
    is_random: bool,
    as_written: Span,
    replications: u32,
    /// The replications that a pass should rest on, however long they are.
    pub least_replications: u32,
}

impl Lengths {
    /// `result` is of the scenario's own run.
    pub fn new(plan: &Plan<'_>, result: &DesignResult) -> Self {
        let script_end = plan.script.end.since_start();
        let per_message = (handled(result) / result.first_messages().max(1.0)).max(1.0);
        let closed_per_s = closed_loops_per_s(plan, result);
        let always_per_s = per_message * closed_per_s + timers_per_s(plan, result);
        let replications = result.detail.replications.len() as u32;
        let of_own_run = f64::from(replications) * cost_in_messages(result);
        Self {
            budget: BUDGET_MESSAGES.max(BUDGET_IN_RUNS * of_own_run),
            script_end,
            script_cost: cost_of_parts(result)
                + per_message * plan.script.messages()
                + always_per_s * script_end.as_secs_f64(),
            cost_per_s: per_message * plan.script.lasting_per_s() + always_per_s,
            messages_per_s: plan.script.lasting_per_s() + closed_per_s,
            is_random: plan.design.is_random(),
            as_written: plan.duration,
            replications,
            least_replications: 1,
        }
    }

    /// Asks for more replications from here on. Returns whether that changes anything.
    pub fn allow_for_luck(&mut self) -> bool {
        let is_new = self.is_random && self.least_replications < REPLICATIONS_AGAINST_LUCK;
        if is_new {
            self.least_replications = REPLICATIONS_AGAINST_LUCK;
        }
        is_new
    }

    /// Ever longer runs, which measure only the steady traffic after the script. They are counted
    /// back from the budget, so the last word does not depend on where the scenario's own run ends.
    pub fn long_runs(&self) -> Vec<RunLength> {
        let seen_s = self.as_written.as_secs_f64() - self.script_end.as_secs_f64();
        let before_s = self.as_written.max(self.script_end).as_secs_f64();
        let least_s = (2.0 * seen_s).max(MIN_STEADY_SHARE * before_s);
        // Fewer replications than the scenario's own could overrule it by luck.
        let wanted = REPLICATIONS.max(self.replications).max(self.least_replications);
        let affordable = self.most_replications(self.script_end + Span::from_secs_f64(least_s));
        let replications = affordable.min(if self.is_random { wanted } else { 1 });
        if replications == 0 {
            return Vec::new();
        }

        let mut runs = Vec::new();
        let mut steady_s = self.longest_steady_s(replications);
        loop {
            runs.insert(0, self.long_run(steady_s, replications));
            steady_s /= f64::from(STEP);
            if steady_s < least_s || !self.is_evidence(steady_s, replications) {
                return runs;
            }
        }
    }

    fn longest_steady_s(&self, replications: u32) -> f64 {
        let left = self.budget / f64::from(replications) - self.script_cost;
        let horizon_s = (HORIZON_MS / 1e3).max(f64::from(STEP) * self.as_written.as_secs_f64());
        (left / self.cost_per_s).min(horizon_s)
    }

    fn is_evidence(&self, steady_s: f64, replications: u32) -> bool {
        let measured_s = (1.0 - RECOVERY_SHARE) * steady_s;
        let messages = self.messages_per_s * measured_s * f64::from(replications);
        !self.is_random || self.messages_per_s == 0.0 || messages >= MIN_EVIDENCE
    }

    fn long_run(&self, steady_s: f64, replications: u32) -> RunLength {
        let duration = round_up(self.script_end + Span::from_secs_f64(steady_s));
        let warmup = self.script_end + (duration - self.script_end).scaled(RECOVERY_SHARE);
        RunLength { warmup, measured_until: duration, duration, replications }
    }

    /// `length` with as many of its replications as the budget allows, and at least one.
    pub fn within_budget(&self, length: RunLength) -> RunLength {
        let most = if self.is_random { self.most_replications(length.duration) } else { 1 };
        RunLength { replications: length.replications.min(most).max(1), ..length }
    }

    /// `length` with more replications. `None` if too few more are affordable to make a difference.
    pub fn repeated(&self, length: RunLength) -> Option<RunLength> {
        let wanted = length.replications.saturating_mul(STEP).min(MAX_REPLICATIONS);
        let replications = wanted.min(self.most_replications(length.duration));
        let is_worthwhile = self.is_random && replications / 2 >= length.replications;
        is_worthwhile.then_some(RunLength { replications, ..length })
    }

    fn most_replications(&self, duration: Span) -> u32 {
        let steady_s = (duration.as_secs_f64() - self.script_end.as_secs_f64()).max(0.0);
        (self.budget / (self.script_cost + self.cost_per_s * steady_s)) as u32
    }
}

/// The rate that the closed loops reached.
fn closed_loops_per_s(plan: &Plan<'_>, result: &DesignResult) -> f64 {
    let mut produced = 0.0;
    for (producer, figures) in plan.design.producers.iter().zip(result.producers.values()) {
        if matches!(producer.source, Source::ClosedLoop { .. }) {
            produced += figures.produced;
        }
    }
    produced / plan.duration.as_secs_f64()
}

/// The events that come without any message: the receives of containers, and sweeps for expired messages.
fn timers_per_s(plan: &Plan<'_>, result: &DesignResult) -> f64 {
    let mut per_s = 0.0;
    for (consumer, figures) in plan.design.consumers.iter().zip(result.consumers.values()) {
        if consumer.container.is_some() {
            per_s += figures.instances / consumer.receive_timeout.as_secs_f64();
        }
    }
    for destination in &plan.topology.destinations {
        if let Some(period) = destination.settings.expiry_period
            && !period.is_zero()
        {
            per_s += period.as_secs_f64().recip();
        }
    }
    per_s
}
