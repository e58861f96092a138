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
    Cache, Consumer, Design, Kind, Producer, RedeliveryPolicy, Replies, Routing, Scenario, Service,
    Source,
};
use crate::selector::{Compiled, Selector, Slot, Value};
use crate::traffic::census::{Census, MessageSample};
use crate::traffic::follower::{Follower, GENERATION, Traced};
use crate::traffic::topology::Topology;
use crate::traffic::workload::{self, Message, Workload};
use crate::vendor::{MAX_SAFE_COUNT, Setup};
use crate::{Error, Result, tls};

/// How many messages of a closed loop stand for all of them.
const LOOP_SAMPLE: u64 = 10_000;
/// Room in a frame for the headers that the driver and the broker add.
const HEADER_ALLOWANCE_BYTES: usize = 1024;
/// One connection watches for a stall, and one cleans up.
const DRIVER_CONNECTIONS: u64 = 2;
/// STOMP cannot delete a temporary queue, so all stay until the run ends.
const MAX_TEMPORARY_QUEUES: u64 = 10_000;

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

/// The messages that one producer with `after` sends on average, and what they come to.
#[derive(Clone, Copy, Default)]
struct Expected {
    sent: f64,
    messages: f64,
    bytes: f64,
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
            roster: Roster::new(design, workload.chains(), topology, &scenario.objectives),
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

    /// Goes through the messages once, to count them and to try the selectors on them.
    fn count_messages(&mut self, bounds: &Bounds) -> Result<()> {
        let keeps_queues = self.protocol == Protocol::Stomp && self.has_temporary_queues();
        let mut temporary_queues = 0;
        let mut largest_bytes = 0;
        let mut chained = vec![Expected::default(); self.design.producers.len()];
        let mut follower = Follower::new(self.design, self.workload, self.seed.named("bounds"));
        let mut unfollowed = Vec::new();
        for (index, producer) in self.design.producers.iter().enumerate() {
            let is_endless = is_closed_loop(producer) && producer.messages.is_none();
            self.has_closed_loop |= is_endless;
            let loop_turns = if is_endless { LOOP_SAMPLE } else { u64::MAX };
            let mut sample = MessageSample::of_run(self.workload, index, self.seed, loop_turns)?;
            while let Some(sampled) = sample.draw()? {
                let amount = self.count_message(producer, sampled.message, bounds)?;
                largest_bytes = largest_bytes.max(amount.bytes);
                if is_endless && sampled.is_loop_turn {
                    continue;
                }
                self.messages += amount.messages;
                self.bytes += amount.bytes;
                temporary_queues += u64::from(keeps_queues && producer.reply.is_some());
                self.check_amounts(bounds, temporary_queues)?;
                if self.design.has_chains() {
                    unfollowed.push(Traced::new(index, sampled.message));
                }
                if unfollowed.len() == GENERATION {
                    let first = std::mem::take(&mut unfollowed);
                    self.count_chains(&mut follower, first, &mut chained, bounds)?;
                }
            }
        }
        self.count_chains(&mut follower, unfollowed, &mut chained, bounds)?;
        for (producer, expected) in self.design.producers.iter().zip(chained) {
            let share = producer.messages.map_or(1.0, |most| most as f64 / expected.sent).min(1.0);
            self.messages =
                self.messages.saturating_add((expected.messages * share).round() as u64);
            self.bytes = self.bytes.saturating_add((expected.bytes * share).round() as u64);
        }
        self.check_amounts(bounds, temporary_queues)?;
        if self.has_closed_loop {
            self.messages = if keeps_queues {
                bounds.messages.min(self.messages + 2 * MAX_TEMPORARY_QUEUES)
            } else {
                bounds.messages
            };
            self.bytes = bounds.bytes.min(self.messages.saturating_mul(largest_bytes));
            self.ceiling.messages = self.messages;
        }
        Ok(())
    }

    /// Adds to `chained`, by producer, all that follows from the `first` messages of some chains.
    fn count_chains(
        &mut self,
        follower: &mut Follower,
        first: Vec<Traced>,
        chained: &mut [Expected],
        bounds: &Bounds,
    ) -> Result<()> {
        if first.is_empty() {
            return Ok(());
        }
        let design = self.design;
        let mut census = Census::new(self.workload, self.topology);
        let mut outcome = Ok(());
        // A loop that only `stop` or `messages` ends is counted as far as it was followed.
        _ = follower.follow(&mut census, first, &mut |traced, _| {
            let producer = &design.producers[traced.producer];
            if producer.after().is_none() || outcome.is_err() {
                return;
            }
            let expected = &mut chained[traced.producer];
            let message = Message {
                number: expected.sent as u64,
                values: traced.row.clone(),
                size: traced.size,
                priority: traced.priority,
                persistent: false,
            };
            outcome = self.count_message(producer, &message, bounds).map(|amount| {
                expected.sent += traced.weight;
                expected.messages += traced.weight * amount.messages as f64;
                expected.bytes += traced.weight * amount.bytes as f64;
            });
        });
        outcome
    }

    fn count_message(
        &mut self,
        producer: &Producer,
        message: &Message,
        bounds: &Bounds,
    ) -> Result<Amount> {
        if message.size as usize + HEADER_ALLOWANCE_BYTES > bounds.frame_bytes {
            return Err(Error::bad_input(format!(
                "producer `{}` has a message of {} bytes, too large for a frame of {}",
                producer.name, message.size, bounds.frame_bytes
            ))
            .help("lower `size`, or raise --max-frame"));
        }
        if self.protocol == Protocol::Stomp {
            self.headers.try_on(&message.values);
        }
        let routes = self.census.routes(&message.values).to_vec();
        let mut copies = 0;
        for route in &routes {
            let mut subscribers = 0;
            for group in &route.receivers {
                let consumer = &self.design.consumers[group.consumer];
                subscribers += consumer.max_subscriptions();
                if let Service::From(property) = &consumer.service
                    && self.carried_time(property, &message.values).is_none()
                {
                    return Err(workload::no_service_time(
                        &consumer.name,
                        property,
                        &producer.name,
                        message.number,
                    ));
                }
            }
            copies += if route.kind == Kind::Topic { subscribers.max(1) } else { 1 };
        }
        let replies = if producer.reply.is_some() { copies } else { 0 };
        Ok(Amount {
            messages: copies.max(1) + replies,
            bytes: (routes.len() as u64 + replies) * u64::from(message.size),
        })
    }

    fn check_amounts(&self, bounds: &Bounds, temporary_queues: u64) -> Result<()> {
        if self.messages > bounds.messages {
            let limit = format!("{} messages, replies and topic copies", bounds.messages);
            return Err(over_limit(&limit, ", or raise --max-messages"));
        }
        if self.bytes > bounds.bytes {
            return Err(over_limit(&format!("{} bytes", bounds.bytes), ", or raise --max-bytes"));
        }
        if temporary_queues > MAX_TEMPORARY_QUEUES {
            let limit =
                format!("{MAX_TEMPORARY_QUEUES} temporary queues, which STOMP cannot delete");
            return Err(over_limit(&limit, ""));
        }
        Ok(())
    }
}

fn over_limit(limit: &str, further_help: &str) -> Error {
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
