//! Everything known about one design after its run.

use super::notable_wait::{self, NotableWait, WaitReview};
use super::status::{self, ConsumerStatus};
use crate::assessment::objectives::Assessment;
use crate::engine::{SimTime, Span};
use crate::metrics::{Cause, DesignResult, IncidentResult};
use crate::model::broker::queue_model;
use crate::model::sim::{Account, Evidence, Incident, Plan};
use crate::order::Order;
use crate::scenario::{Cache, Consumer, Design, DestinationSettings, Kind, Objective};
use crate::traffic::topology::Destination;
use crate::vendor::Vendor;

/// Consumers, producers and destinations are known by their position in the plan.
pub(crate) struct DesignRun<'a> {
    pub plan: &'a Plan<'a>,
    pub design: &'a Design,
    /// The make of broker, whose names for settings a remedy gives.
    pub vendor: Vendor,
    pub result: &'a DesignResult,
    /// One for each replication.
    pub evidence: &'a [Evidence],
    /// One for each objective.
    pub assessments: &'a [Assessment],
    /// One for each consumer.
    pub statuses: Vec<ConsumerStatus>,
    /// For each consumer, the replication by which it is judged.
    pub judged_by: Vec<&'a Evidence>,
    /// The incidents that have a notable wait, in order of time. The others are chance.
    pub incidents: Vec<IncidentResult>,
    waits: Vec<NotableWait>,
}

impl<'a> DesignRun<'a> {
    pub fn new(
        plan: &'a Plan<'a>,
        result: &'a DesignResult,
        evidence: &'a [Evidence],
        objectives: &[Objective],
        assessments: &'a [Assessment],
    ) -> Self {
        let mut run = Self {
            plan,
            design: plan.design,
            vendor: Vendor::of(&plan.design.broker),
            result,
            evidence,
            assessments,
            statuses: Vec::new(),
            judged_by: Vec::new(),
            incidents: Vec::new(),
            waits: Vec::new(),
        };
        run.statuses = status::statuses(&run, objectives);
        for consumer in 0..result.consumers.len() {
            run.judged_by.push(run.replication_to_judge_by(consumer));
        }
        for consumer in 0..result.consumers.len() {
            let WaitReview { waits, incidents, .. } = notable_wait::review(&run, consumer);
            run.waits.extend(waits);
            run.incidents.extend(incidents);
        }
        run.incidents.order_by(|a, b| a.from_ms.total_cmp(&b.from_ms));
        run
    }

    /// A consumer is judged by its median replication. One that is in trouble is judged by its worst,
    /// as a single one can miss an objective for all.
    fn replication_to_judge_by(&self, consumer: usize) -> &'a Evidence {
        let mut replications = Vec::from_iter(self.evidence);
        replications.order_by_key(|replication| {
            let account = &replication.accounts[consumer];
            let mut in_incidents = 0;
            for incident in &account.incidents {
                in_incidents += incident.spent.total() as u128;
            }
            (in_incidents, account.spent.total() as u128)
        });
        let count = replications.len();
        replications[if self.statuses[consumer].is_in_trouble { count - 1 } else { count / 2 }]
    }

    /// Of the replications in which something happened, the one in which it began at the median time.
    /// `None` unless it happened in at least half of them.
    pub fn typical_replication(
        &self,
        began: &dyn Fn(&Evidence) -> Option<SimTime>,
    ) -> Option<&'a Evidence> {
        let mut affected = Vec::from_iter(self.evidence);
        affected.retain(|replication| began(replication).is_some());
        if 2 * affected.len() < self.evidence.len() {
            return None;
        }
        affected.order_by_key(|replication| began(replication));
        Some(affected[affected.len() / 2])
    }

    /// The earliest in any replication: a loss matters even where it is rare.
    pub fn first(&self, incident: Incident) -> Option<SimTime> {
        self.evidence.iter().filter_map(|evidence| evidence.firsts.get(&incident)).min().copied()
    }

    /// Where a consumer's time went, in the replication by which it is judged.
    pub fn account(&self, consumer: usize) -> &'a Account {
        &self.judged_by[consumer].accounts[consumer]
    }

    /// The notable waits for one cause, in the order of the consumers.
    pub fn waits(&self, cause: Cause) -> Vec<&NotableWait> {
        self.waits.iter().filter(|wait| wait.cause == cause).collect()
    }

    pub fn has_wait(&self, consumer: usize, cause: Cause) -> bool {
        self.waits.iter().any(|wait| wait.consumer == consumer && wait.cause == cause)
    }

    pub fn resource_of(&self, consumer: usize) -> Option<usize> {
        self.design.resource_of(self.consumer(consumer))
    }

    /// Whether it waits for its resource, or falls behind with more work than that could do.
    pub fn is_limited_by_resource(&self, consumer: usize) -> bool {
        let is_overloaded =
            self.resource_of(consumer).is_some_and(|it| self.result.resources[it].load > 1.0);
        self.has_wait(consumer, Cause::Resource)
            || (is_overloaded && self.result.consumers[consumer].unstable)
    }

    /// The length of the run after the warm-up.
    pub fn measured(&self) -> Span {
        self.plan.duration - self.plan.warmup
    }

    pub fn round_trip(&self) -> Span {
        self.design.broker.network_delay * 2
    }

    /// Whether a mean wait on the way into or out of the broker is little more than the network and
    /// waking threads take.
    pub fn is_only_transit(&self, wait_ms: f64) -> bool {
        wait_ms <= (self.round_trip() + self.design.broker.cost.context_switch * 8).as_millis_f64()
    }

    pub fn vendor_has(&self, key: &str) -> bool {
        self.vendor.setting_name(key).is_some()
    }

    pub fn consumer(&self, index: usize) -> &'a Consumer {
        &self.design.consumers[index]
    }

    pub fn destination_name(&self, index: usize) -> &'a str {
        &self.plan.roster.destinations[index]
    }

    /// `None` for a reply queue.
    pub fn destination(&self, index: usize) -> Option<&'a Destination> {
        self.plan.topology.destinations.get(index)
    }

    pub fn destination_settings(&self, index: usize) -> &'a DestinationSettings {
        match self.destination(index) {
            Some(destination) => &destination.settings,
            None => &self.design.broker.destination,
        }
    }

    /// The size of a queue's page window, if its broker counts that in messages.
    pub fn page_size(&self, destination: usize) -> Option<u32> {
        queue_model(self.design.broker.matching).page_size(self.destination_settings(destination))
    }

    pub fn destinations_read_by(&self, consumer: usize) -> impl Iterator<Item = &'a Destination> {
        self.plan.topology.destinations.iter().filter(move |destination| {
            destination.readers.iter().any(|reader| reader.consumer == consumer)
        })
    }

    pub fn reads_topic(&self, consumer: usize) -> bool {
        self.destinations_read_by(consumer).any(|destination| destination.kind == Kind::Topic)
    }

    /// Whether a topic keeps copies for it without limit, although it is not durable.
    pub fn is_unlimited_subscriber(&self, consumer: usize) -> bool {
        let has_unlimited_topic = self.destinations_read_by(consumer).any(|destination| {
            destination.kind == Kind::Topic && destination.settings.pending_limit.is_none()
        });
        has_unlimited_topic && !self.consumer(consumer).durable
    }
}

/// Whether it is a container that subscribes anew for each receive.
pub(crate) fn is_uncached(consumer: &Consumer) -> bool {
    consumer.container.is_some_and(|container| container.cache != Cache::Consumer)
}
