//! What a run found. These types are the JSON of `run --json`, field for field.
//!
//! With replications a figure is their mean, so a count may be fractional. The fields are described
//! in `docs/results.md`.
#![allow(
    missing_docs,
    reason = "a field's name and unit say what it is; the odd ones have a comment"
)]

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::average::averaged;
pub use super::diagnoses::DiagnosisKind;
pub use super::waits::{IncidentResult, IncidentSeries, Waits};
use super::{Detail, Outcomes, Served};

/// Every design of a scenario, and the verdict on them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RunResult {
    pub format: u32,
    pub scenario: String,
    pub seed: u64,
    pub replications: u32,
    pub duration_ms: f64,
    pub warmup_ms: f64,
    pub designs: Vec<DesignResult>,
    pub verdict: Verdict,
    /// What a reader should know about the input or the model: sorted rows, an unvalidated profile.
    pub notes: Vec<String>,
}

impl RunResult {
    /// Whether some design works: nothing grows without end, and it keeps its messages and objectives.
    pub fn any_works(&self) -> bool {
        self.designs.iter().any(|design| design.works)
    }

    /// Whether some design meets every objective, as any does where there are none.
    pub fn any_meets_objectives(&self) -> bool {
        self.designs.iter().any(|design| design.objectives.iter().all(|objective| objective.met))
    }
}

averaged! {
    #[derive(Clone, Debug, Default, Serialize, Deserialize)]
    #[non_exhaustive]
    pub struct DesignResult {
        pub name: String => not_averaged,
        /// It has no fault.
        #[serde(default)]
        pub works: bool => not_averaged,
        #[serde(default)]
        pub faults: Vec<FaultResult> => not_averaged,
        pub messages: MessageCounts,
        pub throughput_per_s: f64,
        pub latency_ms: Latency => not_averaged,
        /// The age of the oldest unfinished message, or 0.
        pub oldest_ms: f64,
        pub depth: Depth,
        pub broker: BrokerResult,
        pub producers: IndexMap<String, ProducerResult>,
        pub consumers: IndexMap<String, ConsumerResult>,
        pub destinations: IndexMap<String, DestinationResult>,
        #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
        pub resources: IndexMap<String, ResourceResult>,
        /// 95% intervals by metric path; empty with one replication.
        pub intervals: IndexMap<String, [f64; 2]> => not_averaged,
        /// The backlog keeps growing, so latency depends on the length of the run.
        pub unstable: bool => not_averaged,
        /// False where traffic is steady, and the figures still depend on the run's length or start.
        pub settled: bool => not_averaged,
        pub drains: Vec<Drain>,
        pub incidents: Vec<IncidentResult> => not_averaged,
        pub objectives: Vec<ObjectiveResult> => not_averaged,
        pub diagnoses: Vec<Diagnosis> => not_averaged,
        #[serde(skip)]
        pub(crate) served: Served,
        #[serde(skip)]
        pub(crate) detail: Detail,
    }

    /// Always `enqueued = consumed + expired + dead_lettered + dropped + remaining`.
    #[derive(Clone, Debug, Default, Serialize, Deserialize)]
    #[non_exhaustive]
    pub struct MessageCounts {
        pub produced: f64,
        pub unrouted: f64,
        pub unmatched: f64,
        pub rejected: f64,
        pub unsent: f64,
        pub enqueued: f64,
        pub consumed: f64,
        pub expired: f64,
        pub dead_lettered: f64,
        pub dropped: f64,
        pub remaining: f64,
        /// Those of `remaining` that no consumer of their destination wants.
        pub zombies: f64,
        pub redelivered: f64,
        /// With the broker's scheduler at the end: neither `unsent` nor `enqueued`.
        pub scheduled: f64,
        /// Consumed after a later message of their JMSXGroupID.
        pub out_of_order: f64,
        /// Copies that a topic never made, as a subscriber was offline and had no durable subscription.
        pub missed: f64,
        /// Those of `dropped` that the broker lost as it stopped.
        #[serde(default)]
        pub lost_in_restart: f64,
        /// Services that ended without failure, on a message that had already had one.
        #[serde(default)]
        pub duplicates: f64,
    }

    /// Messages not yet acknowledged, those in prefetch buffers too.
    #[derive(Clone, Debug, Default, Serialize, Deserialize)]
    #[non_exhaustive]
    pub struct Depth {
        pub mean: f64,
        pub max: f64,
        pub end: f64,
        /// Those of `end` that are with a consumer.
        pub in_flight: f64,
        /// The least-squares slope over the second half of the run.
        pub growth_per_s: f64,
    }

    #[derive(Clone, Debug, Default, Serialize, Deserialize)]
    #[non_exhaustive]
    pub struct BrokerResult {
        pub destinations: f64,
        /// The peak of base threads plus destination workers.
        pub threads: f64,
        /// What the design asks for: more than `threads` only where `max_threads` stopped it.
        pub threads_needed: f64,
        pub thread_memory_bytes: f64,
        /// Producer connections and consumer instances. Their threads come on top of `threads`.
        pub connections: f64,
        /// Each consumer's `concurrency.max`, added up.
        pub instances: f64,
        /// The most that were open at once.
        pub subscriptions: f64,
        /// Messages sent to consumers, again after each return.
        pub dispatches: f64,
        pub cpu_utilization: f64,
        /// Processor time for each message that the broker received.
        pub cpu_us_per_message: f64,
        pub cpu_ms: CpuByCause,
        pub selector_evaluations: f64,
        pub context_switches: f64,
        pub peak_memory_bytes: f64,
        /// Persistent messages on disk at the end, the dead-letter queue's included.
        pub store_bytes: f64,
        pub dead_letter_depth: f64,
    }

    /// Processor time after the warm-up, in milliseconds.
    #[derive(Clone, Debug, Default, Serialize, Deserialize)]
    #[non_exhaustive]
    pub struct CpuByCause {
        pub receive: f64,
        pub parse: f64,
        pub selector: f64,
        pub dispatch: f64,
        pub ack: f64,
        pub context_switch: f64,
        pub persist: f64,
        /// Opening and closing consumers and temporary destinations.
        pub lifecycle: f64,
    }

    #[derive(Clone, Debug, Default, Serialize, Deserialize)]
    #[non_exhaustive]
    pub struct ProducerResult {
        pub produced: f64,
        pub unsent: f64,
        /// Time spent waiting for memory or store.
        pub blocked_ms: f64,
        /// With `after`: sends that were seen, for a message in hand that had already caused one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub repeated: Option<f64>,
        pub latency_ms: Latency => not_averaged,
        #[serde(flatten)]
        pub replies: Option<ReplyResult>,
        #[serde(skip)]
        pub(crate) outcomes: Outcomes,
    }

    #[derive(Clone, Debug, Default, Serialize, Deserialize)]
    #[non_exhaustive]
    pub struct ReplyResult {
        pub replied: f64,
        pub timed_out: f64,
        pub round_trip_ms: Latency => not_averaged,
    }

    #[derive(Clone, Debug, Default, Serialize, Deserialize)]
    #[non_exhaustive]
    pub struct ConsumerResult {
        /// The sessions that it can have: for a container, its most invokers on every destination.
        pub instances: f64 => not_averaged,
        pub concurrency: Concurrency,
        pub consumed: f64,
        /// Unfinished messages that it wants.
        pub remaining: f64,
        pub oldest_ms: f64,
        pub throughput_per_s: f64,
        /// The rate at which its messages entered the broker. A queue message that several want is split evenly.
        pub offered_per_s: f64,
        pub utilization: f64,
        pub latency_ms: Latency => not_averaged,
        /// Where consumers send: as `latency_ms`, from when the first message of the chain was meant to be sent.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub end_to_end_ms: Option<Latency> => not_averaged,
        /// The mean of that, by the consumer with which it was spent.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub stages_ms: Option<IndexMap<String, f64>> => not_averaged,
        /// `None` if its messages took no time, or if they were measured on a real broker.
        pub waits: Option<Waits>,
        /// Of the unfinished messages that it wants.
        pub depth: Depth,
        /// The work that it is offered, over its capacity. Under `each`, that of the busiest group.
        pub load: f64 => not_averaged,
        /// Its own backlog keeps growing.
        pub unstable: bool => not_averaged,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub worst: Option<WorstGroup> => not_averaged,
        #[serde(skip)]
        pub(crate) served: Served,
    }

    /// The sessions that a consumer had running.
    #[derive(Clone, Debug, Default, Serialize, Deserialize)]
    #[non_exhaustive]
    pub struct Concurrency {
        pub mean: f64,
        pub max: f64,
        pub end: f64,
    }

    #[derive(Clone, Debug, Default, Serialize, Deserialize)]
    #[non_exhaustive]
    pub struct DestinationResult {
        pub enqueued: f64,
        pub consumed: f64,
        pub zombies: f64,
        /// Messages that went to disk for want of memory: spooled, or in Artemis's word paged.
        pub spooled: f64,
        pub oldest_ms: f64,
        pub depth: Depth,
    }

    #[derive(Clone, Debug, Default, Serialize, Deserialize)]
    #[non_exhaustive]
    pub struct ResourceResult {
        pub slots: f64 => not_averaged,
        /// The share of its slots that were held.
        pub utilization: f64,
        /// The mean wait for a slot.
        pub wait_ms: f64,
        /// The work that it is offered, over its slots.
        pub load: f64 => not_averaged,
    }

    /// How long the backlog from an outage, a burst or the start took to clear.
    #[derive(Clone, Debug, Default, Serialize, Deserialize)]
    #[non_exhaustive]
    pub struct Drain {
        /// What ended, such as "the outage of refunds".
        pub after: String => not_averaged,
        pub from_ms: f64 => not_averaged,
        pub backlog: f64,
        /// `None` if it had not cleared when the run ended.
        pub time_to_drain_ms: Option<f64>,
    }
}

/// What a [`Drain`] that follows a restart is `after`.
pub(crate) const RESTART: &str = "the restart of the broker";

/// One reason why a design does not work.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FaultResult {
    pub kind: FaultKind,
    pub summary: String,
    /// With growth: when a limit is reached or a queue stalls, if that is known.
    pub full_after_ms: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FaultKind {
    /// A backlog, the memory or the store grows without end.
    Growth,
    /// More messages are lost than the scenario allows.
    Loss,
    Objective,
    /// There is too little evidence that it works.
    Undecided,
}

/// Milliseconds, of finished messages only: every figure is `None` where there are none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Latency {
    pub mean: Option<f64>,
    pub p50: Option<f64>,
    pub p90: Option<f64>,
    pub p95: Option<f64>,
    pub p99: Option<f64>,
    pub p999: Option<f64>,
    pub max: Option<f64>,
}

/// The group of an `each` with the longest p99. Its unfinished messages count at their age.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WorstGroup {
    pub name: String,
    pub latency_ms: Latency,
}

/// A deadline is a `min` on the share of messages that are done in time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ObjectiveResult {
    pub metric: String,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub value: Option<f64>,
    /// The figure that decided it, where that is of a further run.
    pub judged_value: Option<f64>,
    pub met: bool,
    pub outcome: ObjectiveOutcome,
    /// Why it fails or is undecided, where the value alone does not show it.
    pub note: Option<String>,
    /// For a deadline, or a metric with `*`: whose figure `value` is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worst: Option<WorstCase>,
    #[serde(flatten)]
    pub deadline: Option<DeadlineResult>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ObjectiveOutcome {
    Met,
    /// Chance, or a run that has not settled, could change it.
    Undecided,
    #[default]
    Missed,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WorstCase {
    /// A consumer, a group of an `each`, or a producer.
    pub consumer: String,
    pub from_ms: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DeadlineResult {
    pub within_ms: f64,
    pub every_ms: Option<f64>,
    /// The producer with whose messages it begins, if it runs from end to end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// The length of the spans in which some group misses it.
    pub breach_ms: f64,
    /// The groups that it applies to and that want any message, and how many of them miss it.
    /// With `per` they are the values of that property.
    pub groups: usize,
    pub groups_missing: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub per: Option<String>,
    /// The selector for the messages that it covers.
    #[serde(default, rename = "where", skip_serializing_if = "Option::is_none")]
    pub condition: Option<String>,
    /// With `per`: the values whose own messages are too few to tell, and which keep it or miss it together.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub groups_pooled: Option<usize>,
    /// Those that miss it, where there are several groups. The one with the most late messages is first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<TenantShare>,
    /// With `per`: the value whose backlog held those up, if one stands out, and its share of that backlog.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub because_of: Option<TenantShare>,
}

/// A group of an `each`, or a value of a property as in `tenant=37`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TenantShare {
    pub name: String,
    /// In `missing`, the share of its messages that are in time, in its worst span.
    pub share: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Diagnosis {
    pub kind: DiagnosisKind,
    pub since_ms: f64,
    pub summary: String,
    pub remedies: Vec<String>,
    /// The changes that were simulated and help, best first, and those that do not.
    pub fixes: Vec<Fix>,
    pub refuted: Vec<Fix>,
    /// Changes that the budget of `--try-fixes auto` did not reach.
    pub fixes_untried: usize,
    pub destination: Option<String>,
    pub consumer: Option<String>,
    /// The numbers in the summary, by name.
    pub figures: IndexMap<String, f64>,
}

/// A change that was simulated on the same messages.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fix {
    /// Each is a `KEY=VALUE` for `--set`.
    pub set: Vec<String>,
    pub metric: String,
    pub before: f64,
    pub after: f64,
    /// Whether the design works with it.
    #[serde(default)]
    pub works: bool,
    #[serde(default)]
    pub cost: FixCost,
    /// What it costs, or why it is no cure.
    pub note: Option<String>,
}

/// What a fix adds to its design. A saving is negative.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FixCost {
    pub instances: f64,
    pub destinations: f64,
    pub lost: f64,
}

impl DesignResult {
    /// The messages that begin a chain, which are all that are produced where no consumer sends.
    pub(crate) fn first_messages(&self) -> f64 {
        let later = self.producers.values().filter(|producer| producer.repeated.is_some());
        self.messages.produced - later.map(|producer| producer.produced).sum::<f64>()
    }

    /// Whether it is neither shown to work nor shown to fail.
    pub(crate) fn is_undecided(&self) -> bool {
        !self.works && self.faults.iter().all(|fault| fault.kind == FaultKind::Undecided)
    }
}

impl MessageCounts {
    /// The messages and copies that are lost in any way.
    pub(crate) fn lost(&self) -> f64 {
        let refused = self.unrouted + self.rejected;
        refused + self.expired + self.dead_lettered + self.dropped + self.missed
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Verdict {
    /// `None` where the designs cannot be told apart.
    pub best: Option<String>,
    /// The first is the headline.
    pub reasons: Vec<String>,
}
