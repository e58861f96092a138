//! What a replication saw beyond its figures, from which troubles are diagnosed.
//!
//! Producers, consumers and destinations are known by their position in the plan's cast.

use std::collections::BTreeMap;

use super::waits::Account;
use crate::broker::Shortage;
use crate::engine::{SimTime, Span};
use crate::metrics::BUCKETS;

#[derive(Clone, Debug, Default)]
pub(crate) struct Evidence {
    /// One for each consumer.
    pub accounts: Vec<Account>,
    /// By destination, and the consumer that went without.
    pub starvation: BTreeMap<(usize, usize), Starvation>,
    /// By destination, and the consumer that held the messages.
    pub hogging: BTreeMap<(usize, usize), Hogging>,
    pub saturation: BTreeMap<Bottleneck, Sightings>,
    /// By producer: the first time that a limit blocked or refused it.
    pub stalls: BTreeMap<usize, Stall>,
    /// By destination: when the oldest zombie that is left was sent.
    pub oldest_zombies: BTreeMap<usize, SimTime>,
    pub firsts: BTreeMap<Incident, SimTime>,
    /// One for each group of each consumer, in order.
    pub loads: Vec<Load>,
    /// Destinations that `max_threads` left without a worker.
    pub without_worker: u64,
}

/// How often something was seen when the broker was inspected, once for each bucket of the series.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sightings {
    pub since: SimTime,
    count: u32,
}

impl Sightings {
    pub(super) fn starting(since: SimTime) -> Self {
        Self { since, count: 0 }
    }

    pub(super) fn add(&mut self) {
        self.count += 1;
    }

    pub fn share_of_run(self) -> f64 {
        f64::from(self.count) / f64::from(BUCKETS)
    }
}

/// A consumer idled while messages that it wants could not enter the window.
#[derive(Clone, Debug)]
pub(crate) struct Starvation {
    pub seen: Sightings,
    /// The most of its messages that were seen waiting, and the window at that time.
    pub waiting: u64,
    pub window: u64,
    /// Who wants the messages in the window; `None` counts the zombies.
    pub occupants: BTreeMap<Option<usize>, u64>,
}

/// Messages sat in one instance's prefetch buffer while another that wants them idled.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hogging {
    pub seen: Sightings,
    pub most_held: u64,
    pub idle_consumer: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Bottleneck {
    Cores,
    /// The one worker of this destination.
    Worker(usize),
    /// The connections of this producer.
    Producer(usize),
    /// This producer's sends, each of which waits for the disk or for an answer.
    Disk(usize),
    /// The connection of an instance of this consumer.
    Consumer(usize),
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
    Redelivered,
    TimedOut,
}

/// The work of one group of instances.
#[derive(Clone, Debug, Default)]
pub(crate) struct Load {
    /// After the warm-up: time that its instances sat out redelivery delays, and the busiest one's work.
    pub redelivery_waits: Span,
    pub busiest_instance: Span,
    /// Messages seen in the open batch of an idle session, added up over the inspections.
    pub awaiting_batch: u64,
    /// The stretch over which it fell furthest behind, with every instance at work.
    pub worst_spell: Option<Spell>,
}

/// Running counts, of which the difference between two moments is what matters.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Flow {
    /// Messages that the group wants and that no instance of any group has finished, lost ones included.
    pub unserved: u64,
    /// Messages that it finished itself.
    pub finished: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Spell {
    pub since: SimTime,
    pub until: SimTime,
    pub finished: u64,
    /// Messages that came and that nobody finished.
    pub shortfall: u64,
}
