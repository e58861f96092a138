//! What a replication saw beyond its figures, from which troubles are diagnosed.
//!
//! Producers, consumers and destinations are known by their position in the plan's cast.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::waits::{Account, Starvation};
use crate::engine::{SimTime, Span};
use crate::model::broker::Shortage;
use crate::order::Order;
use crate::selector::Value;

#[derive(Clone, Debug, Default)]
pub(crate) struct Evidence {
    /// One for each consumer.
    pub accounts: Vec<Account>,
    /// For each consumer, summed over the ends of all buckets: the messages in the buffers of its
    /// instances that another, idle one could have started on.
    pub hogged: Vec<u64>,
    /// One for each producer.
    pub sends: Vec<Sends>,
    /// One for each bucket of the series.
    pub busiest: Vec<Busiest>,
    /// When replies that were awaited could not enter their queue's window.
    pub starved_replies: Option<StarvedReplies>,
    pub message_groups: MessageGroups,
    /// By producer: the first time that a limit blocked or refused it.
    pub stalls: BTreeMap<usize, Stall>,
    /// By destination: of those that are left, when the oldest was sent, and the longest time to live.
    pub zombies: BTreeMap<usize, (SimTime, Span)>,
    pub firsts: BTreeMap<Incident, SimTime>,
    /// Destinations that `max_threads` left without a worker.
    pub without_worker: u64,
    /// At the end of the run.
    pub deadlock: Option<Deadlock>,
}

/// Consumers that are blocked in their sends, for room that only they could free.
#[derive(Clone, Debug)]
pub(crate) struct Deadlock {
    pub since: SimTime,
    /// One for each of them.
    pub sends: Vec<BlockedSend>,
}

impl Deadlock {
    /// The earliest in any replication.
    pub fn first(evidence: &[Evidence]) -> Option<&Self> {
        evidence.iter().filter_map(|it| it.deadlock.as_ref()).min_by_key(|deadlock| deadlock.since)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct BlockedSend {
    pub consumer: usize,
    pub destination: usize,
    pub shortage: Shortage,
    pub since: SimTime,
}

/// How long one producer's messages took to enter their destinations, in nanoseconds for all together.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sends {
    /// For its `batch` or `delay`.
    pub held: f64,
    /// For the network and the broker, or behind earlier sends.
    pub sending: f64,
    /// For how long some message of it was on its way.
    pub behind: Span,
    /// Whether it waits for each send or commit.
    pub is_synchronous: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Busiest {
    pub until: SimTime,
    pub part: Bottleneck,
    pub utilization: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Bottleneck {
    Cores,
    /// The one worker of this destination.
    Worker(usize),
    /// A connection of this producer.
    Producer(usize),
    /// The connection of an instance of this consumer.
    Consumer(usize),
}

#[derive(Clone, Debug)]
pub(crate) struct StarvedReplies {
    pub since: SimTime,
    pub until: SimTime,
    pub starvation: Starvation,
}

/// The first values of JMSXGroupID, with their messages. A busy one is all but sure to be among them.
#[derive(Clone, Debug, Default)]
pub(crate) struct MessageGroups {
    by_key: FxHashMap<u64, (Value, u64)>,
    messages: u64,
}

impl MessageGroups {
    const MAX_COUNTED: usize = 1024;
    const MAX_KEPT: usize = 16;

    pub(super) fn count(&mut self, key: u64, value: &Value) {
        self.messages += 1;
        if let Some((_, count)) = self.by_key.get_mut(&key) {
            *count += 1;
        } else if self.by_key.len() < Self::MAX_COUNTED {
            self.by_key.insert(key, (value.clone(), 1));
        }
    }

    pub(super) fn keep_busiest(&mut self) {
        let mut all = Vec::from_iter(std::mem::take(&mut self.by_key));
        all.order_by_key(|&(key, (_, count))| std::cmp::Reverse((count, key)));
        self.by_key.extend(all.into_iter().take(Self::MAX_KEPT));
    }

    pub fn value(&self, key: u64) -> Option<&Value> {
        self.by_key.get(&key).map(|(value, _)| value)
    }

    /// With its share of the messages that have a group.
    pub fn busiest(&self) -> Option<(&Value, f64)> {
        let (_, (value, count)) =
            self.by_key.iter().max_by_key(|&(key, (_, count))| (count, key))?;
        Some((value, *count as f64 / self.messages as f64))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Stall {
    pub since: SimTime,
    pub destination: usize,
    pub shortage: Shortage,
    /// The largest holders of what ran short, in bytes; `None` is the dead-letter queue.
    pub holders: Vec<(Option<usize>, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Incident {
    Unrouted,
    Rejected,
    Expired,
    DeadLettered,
    Dropped,
    Missed,
    TimedOut,
}
