//! What a diagnosis is made from.

use std::collections::BTreeMap;

use crate::engine::{SimTime, Span};
use crate::metrics::DesignResult;
use crate::order::Order;
use crate::scenario::{Cache, Consumer, Kind};
use crate::sim::{Evidence, Incident, Load, Plan};

/// A problem that lasts for less of the run than this is a passing burst.
pub(super) const LEAST_SHARE: f64 = 0.05;

pub(super) trait Detect: Sized {
    /// Every occurrence in one design, each with the time at which it began.
    fn detect(observed: &Observed<'_>) -> Vec<(SimTime, Self)>;
}

/// Everything known about one design after its run.
pub(super) struct Observed<'a> {
    pub plan: &'a Plan<'a>,
    pub result: &'a DesignResult,
    /// One for each replication.
    pub evidence: &'a [Evidence],
}

impl<'a> Observed<'a> {
    /// The problems that at least half of the replications had. `seen` lists those of one
    /// replication, each with a key, the time at which it began, and its details.
    pub fn typical<K: Ord, V, I>(&self, seen: impl Fn(&'a Evidence) -> I) -> Vec<(K, SimTime, V)>
    where
        I: IntoIterator<Item = (K, SimTime, V)>,
    {
        let mut by_key = BTreeMap::<K, Vec<(SimTime, V)>>::new();
        for (key, since, details) in self.evidence.iter().flat_map(seen) {
            by_key.entry(key).or_default().push((since, details));
        }
        let common = by_key.into_iter().filter(|(_, cases)| 2 * cases.len() >= self.evidence.len());
        let median = |(key, mut cases): (K, Vec<(SimTime, V)>)| {
            cases.order_by_key(|&(since, _)| since);
            let (since, details) = cases.swap_remove(cases.len() / 2);
            (key, since, details)
        };
        common.map(median).collect()
    }

    /// The earliest in any replication: a loss matters even where it is rare.
    pub fn first(&self, incident: Incident) -> Option<SimTime> {
        self.evidence.iter().filter_map(|evidence| evidence.firsts.get(&incident)).min().copied()
    }

    /// The length of the run after the warm-up.
    pub fn measured(&self) -> Span {
        self.plan.duration - self.plan.warmup
    }

    pub fn consumer(&self, index: usize) -> &'a Consumer {
        &self.plan.design.consumers[index]
    }

    /// The load of each group of one consumer.
    pub fn loads<'b>(&self, evidence: &'b Evidence, consumer: usize) -> &'b [Load] {
        &evidence.loads[self.plan.groups_of(consumer)]
    }

    pub fn reads_topic(&self, consumer: usize) -> bool {
        let topics = self.plan.topology.destinations.iter().filter(|it| it.kind == Kind::Topic);
        topics.flat_map(|it| &it.readers).any(|it| it.consumer == consumer)
    }

    pub fn destination_name(&self, index: usize) -> String {
        self.plan.cast.destinations[index].clone()
    }

    pub fn is_reply_queue(&self, destination: usize) -> bool {
        destination >= self.plan.topology.destinations.len()
    }
}

/// Whether it is a container that subscribes anew for each receive.
pub(super) fn is_uncached(consumer: &Consumer) -> bool {
    consumer.container.is_some_and(|it| it.cache != Cache::Consumer)
}
