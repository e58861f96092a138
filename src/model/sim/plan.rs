//! All that the replications of one design share, worked out once.

use std::sync::OnceLock;

use crate::data::TraceCache;
use crate::engine::{SimTime, Span};
use crate::metrics::Roster;
use crate::model::broker::ids::{DestinationId, GroupId, ProducerId};
use crate::model::broker::{CAPACITY, DeadLetterQueue, QueueModel, queue_model};
use crate::scenario::{
    Consumer, Design, DestinationSettings, Kind, Limits, Objective, Producer, Scenario, Service,
    Source,
};
use crate::selector::{Compiled, SelectorIndex, Slot};
use crate::traffic::follower::check_loops;
use crate::traffic::topology::{Destination, Interest, Reader, Topology};
use crate::traffic::workload::{ProducerKey, Sampler, Script, Workload};
use crate::{Error, Result};

const GROUP_ID: &str = "JMSXGroupID";

pub(crate) struct Plan<'a> {
    pub design: &'a Design,
    pub workload: Workload,
    pub topology: Topology,
    pub roster: Roster,
    pub duration: Span,
    pub warmup: Span,
    /// Messages that are sent from here on count in no latency and no loss. They only keep the
    /// traffic going while the earlier ones are followed to their fate.
    pub measured_until: SimTime,
    /// Whether a run keeps its series, and samples where the messages' time goes.
    pub is_detailed: bool,
    pub script: Script,
    /// Whether messages carry their lineage.
    pub(super) tracks_chains: bool,
    pub(super) limits: Limits,
    /// For each destination, its readers' selectors, unless none has one.
    pub(super) selectors: Vec<Option<SelectorIndex>>,
    /// For each producer.
    pub(super) producer_keys: Vec<ProducerKey>,
    /// For each consumer.
    pub(super) service_times: Vec<ServiceTime>,
    interest: OnceLock<Interest>,
    /// The properties that hold service times.
    pub(super) service_slots: Vec<Slot>,
    pub(super) group_slot: Option<Slot>,
    /// Consumers with a `fails` selector.
    pub(super) poisons: Vec<(u32, Compiled)>,
}

pub(super) enum ServiceTime {
    Drawn(Sampler),
    /// An index into [`Plan::service_slots`].
    Carried(usize),
}

impl<'a> Plan<'a> {
    pub fn new(scenario: &Scenario, design: &'a Design, traces: &TraceCache) -> Result<Self> {
        let workload = Workload::new(design, scenario.duration, traces)?;
        let limits = Limits {
            messages_held: scenario.limits.messages_held.min(CAPACITY),
            ..scenario.limits
        };
        if design.producers.len() > usize::from(u16::MAX) {
            return Err(Error::bad_input(format!(
                "a design can have at most {} producers",
                u16::MAX
            )));
        }
        let topology = Topology::new(design, &workload, &limits)?;
        check_loops(design, &workload, &topology)?;
        let schema = workload.schema();
        let selectors = topology.destinations.iter().map(|destination| {
            let selectors = destination.readers.iter().map(|reader| reader.selector.as_ref());
            selectors
                .clone()
                .any(|selector| selector.is_some())
                .then(|| SelectorIndex::new(selectors, schema))
        });
        let mut service_slots = Vec::new();
        let service_times = design.consumers.iter().map(|consumer| match &consumer.service {
            Service::Drawn(distribution) => ServiceTime::Drawn(Sampler::new(distribution)),
            Service::From(property) => {
                let slot =
                    schema.slot(property).expect("the workload checks that a producer sets it");
                ServiceTime::Carried(
                    service_slots.iter().position(|&known| known == slot).unwrap_or_else(|| {
                        service_slots.push(slot);
                        service_slots.len() - 1
                    }),
                )
            }
        });
        let poisons = (0..)
            .zip(&design.consumers)
            .filter_map(|(n, consumer)| Some((n, consumer.fails.as_ref()?.compile(schema))));
        Ok(Self {
            design,
            roster: Roster::new(design, &workload, &topology, &scenario.objectives),
            duration: scenario.duration,
            warmup: scenario.warmup,
            measured_until: SimTime::NEVER,
            is_detailed: true,
            tracks_chains: design.has_chains()
                || scenario.objectives.iter().any(|it| it.from.is_some()),
            script: Script::new(design, &workload),
            limits,
            selectors: selectors.collect(),
            service_times: service_times.collect(),
            interest: OnceLock::new(),
            service_slots,
            producer_keys: design.producers.iter().map(|it| ProducerKey::new(&it.name)).collect(),
            group_slot: schema.slot(GROUP_ID),
            poisons: poisons.collect(),
            workload,
            topology,
        })
    }

    /// For a run that is only judged, unless an objective is on waits or on a destination's growth.
    pub fn omit_details(&mut self, objectives: &[Objective]) {
        self.is_detailed = objectives.iter().any(|objective| {
            let keys = objective.metric.keys();
            keys.contains(&"waits") || matches!(keys[..], ["destinations", .., "growth_per_s"])
        });
    }

    pub fn has_message_groups(&self) -> bool {
        self.group_slot.is_some()
    }

    pub fn interest(&self) -> &Interest {
        self.interest.get_or_init(|| Interest::new(self.design, &self.workload, &self.topology))
    }

    pub fn queue_model(&self) -> &'static dyn QueueModel {
        queue_model(self.design.broker.matching)
    }

    pub fn dead_letter_queue(&self) -> DeadLetterQueue {
        self.queue_model().dead_letter_queue(&self.design.broker.destination)
    }

    /// Whether the dead-letter queue keeps a message that `destination` gives up, and grows without end by such.
    pub(super) fn is_lasting_dead_letter(
        &self,
        destination: DestinationId,
        persistent: bool,
    ) -> bool {
        (persistent || self.settings(destination).dead_letter_non_persistent)
            && self.dead_letter_queue().grows_with(persistent)
    }

    /// Reply queues have the broker's settings.
    pub fn settings(&self, id: DestinationId) -> &DestinationSettings {
        let listed = self.topology.destinations.get(id.index());
        listed.map_or(&self.design.broker.destination, |listed| &listed.settings)
    }

    pub(super) fn evaluation_cost(&self, id: DestinationId) -> Span {
        let listed = self.topology.destinations.get(id.index());
        listed.map_or(self.design.broker.cost.selector, |it| evaluation_cost(it, self.design))
    }

    /// A destination's position in the cast. All temporary queues share the last.
    #[inline(always)]
    pub(super) fn reported_as(&self, id: DestinationId) -> usize {
        id.index().min(self.roster.destinations.len() - 1)
    }

    pub(super) fn consumer_of(&self, group: GroupId) -> &'a Consumer {
        &self.design.consumers[self.roster.groups[group].consumer]
    }

    /// How many send side by side for a producer: its connections, or the instances of its consumer.
    pub(super) fn senders_of(&self, id: ProducerId) -> u64 {
        let drivers = self.workload.chains().drivers(id.index());
        let instances: u64 = drivers.map(|consumer| self.roster.consumers[consumer].1).sum();
        instances.max(self.design.producers[id].connections.into())
    }

    pub(super) fn group_count(&self) -> usize {
        self.roster.groups.len()
    }

    /// Whether anything but the selectors looks at the properties of a producer's messages.
    pub(super) fn reads_properties(&self, producer: &Producer) -> bool {
        let may_set_group = producer.properties.contains_key(GROUP_ID)
            || matches!(producer.source, Source::Trace(_));
        (self.group_slot.is_some() && may_set_group)
            || !self.service_slots.is_empty()
            || !self.poisons.is_empty()
    }

    /// The positions of a consumer's groups among those of all consumers.
    pub fn groups_of(&self, consumer: usize) -> std::ops::Range<usize> {
        self.roster.groups_of(consumer)
    }

    pub(super) fn group(&self, reader: &Reader) -> GroupId {
        GroupId::from(self.roster.group_of(reader))
    }
}

/// The mean over the destination's selective subscriptions, as a long selector costs more than a short one.
fn evaluation_cost(destination: &Destination, design: &Design) -> Span {
    let mut total = 0.0;
    let mut subscriptions = 0.0;
    for reader in &destination.readers {
        if let Some(selector) = &reader.selector {
            let count = design.consumers[reader.consumer].max_subscriptions() as f64;
            (total, subscriptions) =
                (total + count * selector.relative_cost(), subscriptions + count);
        }
    }
    let cost = &design.broker.cost;
    let equality =
        if destination.kind == Kind::Queue { cost.selector } else { cost.topic_selector };
    if subscriptions > 0.0 { equality.scaled(total / subscriptions) } else { equality }
}
