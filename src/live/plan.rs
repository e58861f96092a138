//! What a design will send, worked out and held against its bounds before any connection is made.

use std::ops::Range;

use super::endpoint::{Endpoint, Protocol};
use super::interruptions;
use super::jms;
use super::names::Names;
use super::stomp::{self, Headers};
use crate::engine::{Seed, SimTime, Span};
use crate::metrics::Roster;
use crate::model::broker::queue_model;
use crate::scenario::{
    Cache, Consumer, Design, Kind, Producer, RedeliveryPolicy, Replies, Routing, Scenario, Source,
};
use crate::selector::{Compiled, Selector, Slot, Value};
use crate::traffic::census::Census;
use crate::traffic::topology::Topology;
use crate::traffic::workload::{self, Workload};
use crate::vendor::{MAX_SAFE_COUNT, Setup};
use crate::{Error, Result, tls};

/// One connection watches for a stall, and one cleans up.
const DRIVER_CONNECTIONS: u64 = 2;

/// The most that one design may ask of the broker.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounds {
    /// Messages, replies and topic copies.
    pub messages: u64,
    /// Bytes in the bodies of the messages that are sent.
    pub bytes: u64,
    pub connections: u64,
    pub frame_bytes: usize,
    pub protocol: Protocol,
}

pub(crate) struct Plan<'a> {
    pub design: &'a Design,
    pub duration: Span,
    /// As in [`Bounds`]. For a closed loop, the most that it may send. For chains, the mean.
    pub messages: u64,
    pub bytes: u64,
    pub connections: u64,
    pub has_closed_loop: bool,
    /// Where closed loops and chains stop sending, as only a run shows how much they send.
    pub(super) ceiling: Amount,
    /// When the broker stops or a consumer crashes.
    pub(super) interruptions: Vec<SimTime>,
    /// The part of `connections` that the scenario states: one for each instance and each sender.
    pub(super) client_connections: u64,
    pub(super) protocol: Protocol,
    pub(super) warmup: Span,
    /// The seed of the simulator's first replication.
    pub(super) seed: Seed,
    pub(super) workload: &'a Workload,
    pub(super) topology: &'a Topology,
    pub(super) roster: Roster,
    pub(super) names: Names,
    /// Set where it plays on the destinations that `advise` deploys, in place of ones of its own.
    pub(super) deployed: Option<Setup<'a>>,
    /// How STOMP carries properties and selectors. A JMS client has no use for it.
    pub(super) headers: Headers<'a>,
    /// For each consumer, its `fails`.
    pub(super) poisons: Vec<Option<Compiled>>,
    pub(super) census: Census<'a>,
}

/// Messages with their copies and replies, and the bytes in their bodies.
pub(super) struct Amount {
    pub messages: u64,
    pub bytes: u64,
}

impl<'a> Plan<'a> {
    pub fn new(
        scenario: &Scenario,
        design: &'a Design,
        workload: &'a Workload,
        topology: &'a Topology,
        bounds: &Bounds,
    ) -> Result<Self> {
        let schema = workload.schema();
        let mut poisons = Vec::new();
        for consumer in &design.consumers {
            poisons.push(consumer.fails.as_ref().map(|selector| selector.compile(schema)));
        }
        let client_connections = client_connections(design);
        let mut plan = Self {
            design,
            duration: scenario.duration,
            messages: 0,
            bytes: 0,
            connections: client_connections
                + container_connections(design, topology)
                + outlet_connections(design)
                + DRIVER_CONNECTIONS,
            client_connections,
            has_closed_loop: false,
            ceiling: Amount { messages: bounds.messages, bytes: bounds.bytes },
            interruptions: interruptions::times(design, SimTime::START + scenario.duration),
            protocol: bounds.protocol,
            warmup: scenario.warmup,
            seed: Seed::new(scenario.seed).nth(0),
            workload,
            topology,
            roster: Roster::new(design, workload, topology, &scenario.objectives),
            names: Names::unique(),
            deployed: None,
            headers: Headers::new(schema, selectors(topology)),
            poisons,
            census: Census::new(workload, topology),
        };
        plan.check_playable(bounds)?;
        match plan.protocol {
            Protocol::Stomp => stomp::check(design)?,
            Protocol::Jms => jms::check_selectors(&plan)?,
        }
        interruptions::check(&plan)?;
        plan.count_messages(bounds)?;
        Ok(plan)
    }

    /// Makes it use the names of the design's deployment, and leave the routing to the broker's router.
    pub fn play_as_deployed(&mut self, endpoint: &Endpoint) -> Result<()> {
        if self.protocol != Protocol::Jms || !tls::is_loopback(&endpoint.host) {
            return Err(Error::bad_input("--as-deployed needs a JMS client, and a test broker on this machine")
                .help("it consumes from the design's real destinations; give a tcp://localhost address and --classpath"));
        }
        if self.topology.takes_turns() {
            return Err(Error::bad_input(
                "a client cannot tell which of the broker's queues has the turn",
            )
            .help("leave out --as-deployed"));
        }
        self.deployed = Some(Setup::new(self.design, &self.topology.destinations));
        Ok(())
    }

    /// Where its destinations are, to follow a verb.
    pub fn place(&self) -> String {
        match self.deployed {
            Some(_) => "on the deployed destinations".to_owned(),
            None => format!("under {}", self.names.prefix()),
        }
    }

    /// The spans of `down` that begin within the run.
    pub fn down(&self) -> impl Iterator<Item = &Range<SimTime>> {
        self.design.broker.down.iter().filter(|span| span.start < self.end())
    }

    /// Whether a producer has this consumer for its `after`.
    pub(super) fn sends(&self, consumer: usize) -> bool {
        !self.workload.chains().senders(consumer).is_empty()
    }

    pub(super) fn is_in_transaction(&self, producer: usize) -> bool {
        self.design.producers[producer].after().is_some_and(|after| after.in_transaction)
    }

    /// Where the run will differ from the scenario, whatever the protocol.
    pub(super) fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.topology.routing() == Routing::Broker && self.deployed.is_none() {
            notes.push("A client cannot set up a router, so the producer routes.".to_owned());
        }
        let mut producers = self.design.producers.iter();
        if producers.any(|producer| is_closed_loop(producer) && producer.ttl.is_some()) {
            notes.push("A closed loop cannot see a message expire in the broker, so it sends no other in its place.".to_owned());
        }
        notes
    }

    /// Whether requests get their replies on temporary queues.
    pub(super) fn has_temporary_queues(&self) -> bool {
        self.design.replies == Replies::Temporary
            && self.design.producers.iter().any(|producer| producer.reply.is_some())
    }

    pub(super) fn prefetch(&self, consumer: &Consumer, kind: Kind) -> u32 {
        self.design.prefetch(consumer, kind).min(MAX_SAFE_COUNT)
    }

    pub(super) fn has_delay(&self) -> bool {
        self.design.producers.iter().any(|producer| !producer.delay.is_zero())
    }

    pub(super) fn end(&self) -> SimTime {
        SimTime::START + self.duration
    }

    /// The kind of a destination of the plan. Those for replies come last, and are queues.
    pub(super) fn kind(&self, destination: usize) -> Kind {
        self.topology.destinations.get(destination).map_or(Kind::Queue, |known| known.kind)
    }

    /// Whether the broker may drop its messages unseen: a topic may, and an Artemis queue with a ring.
    pub(super) fn may_drop(&self, destination: usize) -> bool {
        let Some(known) = self.topology.destinations.get(destination) else { return false };
        let model = queue_model(self.design.broker.matching);
        known.kind == Kind::Topic || model.pending_limit(known.kind, &known.settings).is_some()
    }

    /// The deployment that has this destination. Reply queues are always the run's own.
    pub(super) fn deployment_of(&self, destination: usize) -> Option<&Setup<'a>> {
        self.deployed.as_ref().filter(|setup| destination < setup.destinations.len())
    }

    /// The name under which a consumer reads it.
    pub(super) fn name(&self, destination: usize) -> String {
        match self.deployment_of(destination) {
            Some(setup) => setup.source(destination),
            None => self.names.destination(destination, &self.roster.destinations[destination]),
        }
    }

    /// Whether one send brings a message to both destinations, by way of a router in the broker.
    pub(super) fn share_entrance(&self, one: usize, other: usize) -> bool {
        let Some(setup) = self.deployment_of(one.max(other)) else { return one == other };
        setup.entrance(one) == setup.entrance(other)
    }

    /// The destination that takes the replies to a producer's message of this `number`.
    pub(super) fn reply_queue(&self, producer: usize, number: u64) -> usize {
        let first = self.topology.destinations.len();
        if self.design.replies != Replies::PerClient {
            return first;
        }
        let producers = &self.design.producers;
        let earlier_clients: u64 = producers[..producer].iter().map(requesters).sum();
        first + (earlier_clients + number % requesters(&producers[producer])) as usize
    }

    /// What picks the replies to `request` out of a shared queue.
    pub(super) fn reply_selector(&self, request: usize) -> Option<String> {
        if self.design.replies != Replies::Selector {
            return None;
        }
        Some(format!("JMSCorrelationID = '{}'", self.names.id(request)))
    }

    /// The service time that a message holds for a consumer that takes it from `property`.
    pub(super) fn carried_time(&self, property: &str, row: &[Value]) -> Option<Span> {
        let Slot(slot) = self.workload.schema().slot(property)?;
        workload::carried_service_time(&row[slot])
    }

    fn check_playable(&self, bounds: &Bounds) -> Result<()> {
        if self.connections > bounds.connections {
            return Err(Error::bad_input(format!(
                "it needs {} connections, and the limit is {}",
                self.connections, bounds.connections
            ))
            .help("each consumer instance has one: lower `count`, or raise --max-connections"));
        }
        for destination in &self.topology.destinations {
            for reader in &destination.readers {
                let consumer = &self.design.consumers[reader.consumer];
                let is_shared = consumer.shared && consumer.max_subscriptions() > 1;
                if is_shared && destination.kind == Kind::Topic {
                    return Err(Error::bad_input(format!(
                        "consumer `{}` shares a topic subscription, which `measure` cannot play",
                        consumer.name
                    ))
                    .help("a queue for each consumer does the same: `layout = \"per-consumer\"` with `fan_out = true`"));
                }
            }
        }
        Ok(())
    }
}

pub(super) fn over_limit(limit: &str, further_help: &str) -> Error {
    Error::bad_input(format!("it would pass the limit of {limit}"))
        .help(format!("lower `duration` or the rates{further_help}"))
}

/// The selectors of all readers of all destinations.
pub(super) fn selectors(topology: &Topology) -> Vec<&Selector> {
    let mut selectors = Vec::new();
    for destination in &topology.destinations {
        for reader in &destination.readers {
            selectors.extend(&reader.selector);
        }
    }
    selectors
}

/// A consumer's policy on each destination that it reads, or none if it cannot fail.
pub(super) fn redeliveries(design: &Design, index: usize) -> Vec<RedeliveryPolicy> {
    let consumer = &design.consumers[index];
    let mut policies = Vec::new();
    if consumer.can_fail() {
        for (_, settings) in design.read_by(index) {
            policies.push(consumer.redelivery_policy(settings));
        }
    }
    policies
}

pub(super) fn is_closed_loop(producer: &Producer) -> bool {
    matches!(producer.source, Source::ClosedLoop { .. })
}

/// How many connections a producer sends on. One with `after` sends on those of its consumer's instances.
pub(super) fn senders(producer: &Producer) -> u32 {
    if producer.after().is_some() {
        return 0;
    }
    producer.reply.map_or(producer.connections, |reply| reply.clients)
}

fn requesters(producer: &Producer) -> u64 {
    producer.reply.map_or(0, |reply| reply.clients.into())
}

fn client_connections(design: &Design) -> u64 {
    let mut connections = 0;
    for producer in &design.producers {
        connections += u64::from(senders(producer));
    }
    for consumer in &design.consumers {
        connections += u64::from(consumer.count) * consumer.groups.len() as u64;
    }
    connections
}

/// The producers that send after `consumer`, outside its transactions. Each instance has a connection for each.
pub(super) fn outlets(design: &Design, consumer: &Consumer) -> Vec<usize> {
    let mut producers = design.senders_of(consumer);
    producers.retain(|&index| {
        design.producers[index].after().is_some_and(|after| !after.in_transaction)
    });
    producers
}

fn outlet_connections(design: &Design) -> u64 {
    let mut connections = 0;
    for consumer in &design.consumers {
        let instances = u64::from(consumer.count) * consumer.groups.len() as u64;
        connections += instances * outlets(design, consumer).len() as u64;
    }
    connections
}

/// The most connections that Spring's containers open for themselves.
fn container_connections(design: &Design, topology: &Topology) -> u64 {
    let mut connections = 0;
    for reader in topology.destinations.iter().flat_map(|destination| &destination.readers) {
        let consumer = &design.consumers[reader.consumer];
        let Some(container) = consumer.container else { continue };
        connections += match container.cache {
            Cache::None => consumer.max_subscriptions(),
            Cache::Consumer | Cache::Session => consumer.count.into(),
        };
    }
    connections
}
