//! What grows without end, and when that brings the broker to a limit.

use serde::{Deserialize, Serialize};

use super::losses::TOLERATED_LOSS;
use super::service::Affected;
use crate::metrics::DesignResult;
use crate::model::sim::{Evidence, Plan, Shortage};
use crate::scenario::{Source, WhenFull};

/// Dead letters are a fault if they fill the memory or store within this time: 30 days. A queue that has to be
/// emptied less often than monthly is a matter of housekeeping, and not of design.
pub(crate) const HORIZON_MS: f64 = 30.0 * 24.0 * 3600e3;
/// A depth that grows more slowly than this is reported as standing at a bound.
const LEVEL_PER_S: f64 = 0.1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Growth {
    pub cause: GrowthCause,
    /// The consumers that fall behind.
    pub affected: Vec<Affected>,
    pub full: Option<Full>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum GrowthCause {
    /// The busiest group or resource, and how many others are offered too much as well.
    Overload {
        group: String,
        load: f64,
        others: usize,
        is_recorded: bool,
    },
    /// The messages that this consumer wants pile up.
    Backlog {
        consumer: String,
        per_s: f64,
    },
    /// Some messages for this consumer are never done.
    Stuck {
        consumer: String,
        messages: f64,
        oldest_ms: f64,
    },
    /// Zombies or replies that nobody takes pile up.
    Zombies {
        destination: String,
        /// Whether they are replies that came after their timeout, and not messages that no selector wants.
        are_replies: bool,
        per_s: f64,
    },
    /// Zombies that do expire come fast enough to stop this queue.
    ExpiringZombies {
        destination: String,
    },
    /// The producers fall behind.
    Unsent {
        per_s: f64,
    },
    DeadLetters {
        bytes_per_s: f64,
    },
    /// Those affected are blocked in their sends for good.
    Deadlock {
        since_ms: f64,
    },
    /// A backlog that passes takes all that the destinations share, and so blocks every producer.
    SharedLimit,
}

/// When growth stops messages, counted from the start of the run.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Full {
    pub limit: Limit,
    pub after_ms: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Limit {
    /// The queue's page, or its room for messages.
    Queue,
    Memory,
    Store,
}

impl Growth {
    /// Whether some consumer is offered more work than it can do.
    pub fn is_overload(&self) -> bool {
        matches!(self.cause, GrowthCause::Overload { .. })
    }

    /// Whether a longer run would end with a larger backlog.
    pub fn is_instability(&self) -> bool {
        !matches!(
            self.cause,
            GrowthCause::Stuck { .. } | GrowthCause::SharedLimit | GrowthCause::Deadlock { .. }
        )
    }

    /// Whether it fills what all consumers share, and so will stop those that have not fallen behind.
    pub fn threatens_all(&self) -> bool {
        use GrowthCause::{Backlog, Overload, Stuck};
        !matches!(self.cause, Overload { .. } | Backlog { .. } | Stuck { .. })
    }

    pub(super) fn add_affected(&mut self, others: Vec<Affected>) {
        for other in others {
            match self.affected.iter_mut().find(|known| known.name == other.name) {
                Some(known) if known.groups < other.groups => *known = other,
                Some(_) => {}
                None => self.affected.push(other),
            }
        }
    }

    pub fn affects(&self, consumer: &str) -> bool {
        self.affected.iter().any(|affected| affected.name == consumer)
    }
}

impl Full {
    /// The first time in the run that the memory or the store, which all destinations share, blocked
    /// a producer. A closed loop only slows down, and a refusal is a loss.
    pub(super) fn seen(
        plan: &Plan<'_>,
        result: &DesignResult,
        evidence: &[Evidence],
    ) -> Option<Self> {
        // A peak that touches the limit for a moment, once in many replications, is bad luck.
        let tolerated_ms = TOLERATED_LOSS * plan.script.end.since_start().as_millis_f64();
        if result.producers.values().all(|producer| producer.blocked_ms <= tolerated_ms) {
            return None;
        }
        let mut first: Option<Self> = None;
        for (&producer, stall) in evidence.iter().flat_map(|replication| &replication.stalls) {
            let limit = match stall.shortage {
                Shortage::TotalMemory => Limit::Memory,
                Shortage::StoreLimit => Limit::Store,
                Shortage::MemoryLimit | Shortage::MaxDepth => continue,
            };
            let is_closed_loop =
                matches!(plan.design.producers[producer].source, Source::ClosedLoop { .. });
            let rejects = plan.settings(stall.destination.into()).when_full == WhenFull::Reject;
            let after_ms = stall.since.since_start().as_millis_f64();
            if !is_closed_loop && !rejects && first.is_none_or(|first| after_ms < first.after_ms) {
                first = Some(Self { limit, after_ms });
            }
        }
        first
    }

    /// When a backlog that gains `per_s` messages like those at the end fills the store, or a memory
    /// that does not spool.
    pub(super) fn expected(plan: &Plan<'_>, result: &DesignResult, per_s: f64) -> Option<Self> {
        let broker = &plan.design.broker;
        let messages = result.depth.end + result.broker.dead_letter_depth;
        let mut limits = vec![(Limit::Store, result.broker.store_bytes, broker.store_limit)];
        if broker.destination.when_full != WhenFull::Spool {
            let memory = broker.destination.memory_limit.or(broker.total_memory);
            limits.push((Limit::Memory, result.broker.peak_memory_bytes, memory));
        }
        let mut found = Vec::new();
        for (limit, used, size) in limits {
            found.extend(Self::at_rate(plan, limit, used, size, used / messages * per_s));
        }
        found.into_iter().min_by(|one, other| one.after_ms.total_cmp(&other.after_ms))
    }

    /// When a `limit` of this `size`, of which so many bytes are `used` at the end of the run, is
    /// reached. `None` if that is never, or was within the run.
    pub(super) fn at_rate(
        plan: &Plan<'_>,
        limit: Limit,
        used: f64,
        size: Option<u64>,
        bytes_per_s: f64,
    ) -> Option<Self> {
        let seconds_left = (size? as f64 - used) / bytes_per_s;
        let after_ms = plan.duration.as_millis_f64() + 1e3 * seconds_left;
        (seconds_left > 0.0 && seconds_left.is_finite()).then_some(Self { limit, after_ms })
    }
}

/// Whether a design is unstable for what waits with its producers, and not in the broker.
pub(crate) fn backlog_is_unsent(result: &DesignResult) -> bool {
    let counts = &result.messages;
    let is_level = result.depth.growth_per_s < LEVEL_PER_S;
    result.unstable && (counts.unsent > counts.remaining || (is_level && counts.unsent >= 1.0))
}
