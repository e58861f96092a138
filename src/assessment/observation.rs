//! All that one run says of one design.

use serde::{Deserialize, Serialize};

use super::backlog::{self, Backlog};
use super::load::Load;
use super::losses::{self, Losses};
use super::objectives::{self, Assessment};
use super::settling::{self, Unsettled};
use crate::engine::{SimTime, Span};
use crate::metrics::{BucketLatency, DesignResult};
use crate::model::sim::{Evidence, Plan};
use crate::scenario::{Kind, Objective, Scenario};
use crate::traffic::topology::{Destination, Reader};

/// How much of a scenario one run simulates and measures.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct RunLength {
    pub warmup: Span,
    /// Later messages only keep the traffic going, while the earlier ones meet their fate.
    pub measured_until: Span,
    pub duration: Span,
    pub replications: u32,
}

/// How a run that the judge has made differs from the scenario's own.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum FurtherRun {
    Replications(u32),
    /// It goes on until the messages that are sent in this period have met their fate.
    Followed {
        from: Span,
        until: Span,
    },
    /// It measures this period, at the end of a longer run.
    Longer {
        from: Span,
        until: Span,
    },
}

impl FurtherRun {
    /// `None` if the two lengths are the same.
    pub fn of(length: RunLength, as_written: RunLength) -> Option<Self> {
        if length == as_written {
            None
        } else if length == (RunLength { replications: length.replications, ..as_written }) {
            Some(Self::Replications(length.replications))
        } else if length.warmup <= as_written.warmup {
            Some(Self::Followed { from: length.warmup, until: length.measured_until })
        } else {
            Some(Self::Longer { from: length.warmup, until: length.measured_until })
        }
    }
}

pub(crate) struct Observation {
    pub length: RunLength,
    /// The wanted messages that it measured, in all replications.
    pub messages: f64,
    /// Whether some of those are unfinished, and could yet be late or lost.
    pub has_unfinished: bool,
    /// Whether luck matters that is drawn once in a replication, and that a longer run does not even
    /// out: who owns which message group, or how high a peak gets that is near the memory's limit.
    pub depends_on_luck: bool,
    /// Whether a stall is so near that only the longest run can pass the design.
    pub is_near_a_stall: bool,
    pub backlog: Backlog,
    pub losses: Losses,
    /// One for each objective.
    pub objectives: Vec<Assessment>,
    pub unsettled: Option<Unsettled>,
    /// The consumers for which no message came.
    pub idle_consumers: Vec<String>,
    /// When the last message was sent that took longer than an objective allows.
    pub any_late_until: Span,
    /// Until when the average message did.
    pub most_late_until: Span,
}

impl Observation {
    /// `evidence` is empty for a run on a real broker.
    pub fn of(
        scenario: &Scenario,
        plan: &Plan<'_>,
        result: &DesignResult,
        evidence: &[Evidence],
        loads: &[Load],
    ) -> Self {
        let limits = &scenario.objectives;
        let length = RunLength {
            warmup: plan.warmup,
            measured_until: plan.measured_until.since_start().min(plan.duration),
            duration: plan.duration,
            replications: result.detail.replications.len() as u32,
        };
        let backlog = backlog::examine(limits, plan, result, evidence, loads);
        let is_steady = plan.design.change_over_time().is_none();
        let measures_steady_part = is_steady || SimTime::START + plan.warmup > plan.script.end;
        let mut unsettled = None;
        if measures_steady_part && !matches!(backlog, Backlog::Grows(_)) {
            unsettled = settling::unsettled(plan, result, loads);
        }
        let mut idle_consumers = Vec::new();
        let mut has_unfinished = false;
        for (name, consumer) in &result.consumers {
            has_unfinished |= consumer.served.outcomes.unfinished > 0.0
                && !backlog::may_take_long(limits, plan, name);
            if consumer.served.outcomes.wanted() == 0.0 {
                idle_consumers.push(name.clone());
            }
        }
        Self {
            length,
            messages: result.served.outcomes.wanted() * f64::from(length.replications),
            has_unfinished,
            depends_on_luck: shares_out_groups(plan) || peaks_near_the_limit(plan, result),
            is_near_a_stall: backlog::is_near_a_stall(plan, result, evidence),
            backlog,
            losses: losses::examine(scenario, plan, result),
            objectives: objectives::assess(scenario, plan, result, unsettled.as_ref()),
            unsettled,
            idle_consumers,
            any_late_until: late_until(limits, result, |bucket| bucket.max),
            most_late_until: late_until(limits, result, |bucket| bucket.sum / bucket.count),
        }
    }
}

/// Whether there are message groups, and several instances that could own one.
fn shares_out_groups(plan: &Plan<'_>) -> bool {
    let is_shared = |queue: &Destination| {
        let has_several =
            |reader: &Reader| plan.design.consumers[reader.consumer].max_subscriptions() > 1;
        queue.kind == Kind::Queue && queue.readers.iter().any(has_several)
    };
    plan.has_message_groups() && plan.topology.destinations.iter().any(is_shared)
}

/// Whether the script fills over half of the memory that all destinations share.
fn peaks_near_the_limit(plan: &Plan<'_>, result: &DesignResult) -> bool {
    let is_near = |limit: u64| result.broker.peak_memory_bytes > limit as f64 / 2.0;
    plan.design.change_over_time().is_some() && plan.design.broker.total_memory.is_some_and(is_near)
}

/// The end of the last bucket in which `latency_ms` of some consumer's messages is over a limit.
fn late_until(
    objectives: &[Objective],
    result: &DesignResult,
    latency_ms: fn(&BucketLatency) -> f64,
) -> Span {
    let trends = &result.detail.trends;
    let mut buckets_until = 0;
    for objective in objectives {
        let Some(limit_ms) = objective.time_limit_ms() else { continue };
        for (name, buckets) in result.consumers.keys().zip(&trends.consumer_latency_ms) {
            if objective.may_concern(name)
                && let Some(last) = buckets.iter().rposition(|bucket| latency_ms(bucket) > limit_ms)
            {
                buckets_until = buckets_until.max(last + 1);
            }
        }
    }
    Span::from_secs_f64(buckets_until as f64 * trends.bucket_ms / 1e3)
}
