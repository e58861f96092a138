//! Builds the broker and its clients from a plan.

use super::connections::Connection;
use super::consumers::{Client, Team};
use super::destinations::{Channel, Destination};
use super::producers::Producer;
use super::threads::Processor;
use super::{Classifier, Simulation};
use crate::Result;
use crate::broker::evidence::{Evidence, Load};
use crate::broker::ids::{ClientId, ConnectionId, DestinationId, FilterId, ProducerId, TeamId};
use crate::broker::memory::Memory;
use crate::broker::plan::Plan;
use crate::broker::queue::Queue;
use crate::broker::roster::Terms;
use crate::broker::scheduler::{Role, Scheduler};
use crate::broker::topic::{SubscriptionKind, Topic};
use crate::engine::{Seed, SimTime};
use crate::metrics::Recorder;
use crate::scenario::{DestinationSettings, Kind, Matching};
use crate::selector::Selector;
use crate::topology::Reader;
use crate::workload::GroupDraws;

impl<'a> Simulation<'a> {
    pub(super) fn new(plan: &'a Plan<'a>, seed: Seed) -> Result<Self> {
        let broker = &plan.design.broker;
        let mut simulation = Self {
            plan,
            broker: broker.clone(),
            router: Some(&plan.topology).filter(|topology| topology.routes()),
            now: SimTime::START,
            end: SimTime::START + plan.duration,
            events: Default::default(),
            timetable: Vec::new(),
            recorder: Recorder::new(&plan.cast, plan.warmup, plan.duration),
            evidence: Evidence::default(),
            error: None,
            allowance: plan.limits.messages,
            halted: true,
            messages: Default::default(),
            classifier: Classifier::default(),
            tickets: Default::default(),
            memory: Memory::new(broker),
            journal: Default::default(),
            scheduler: Scheduler::new(broker),
            processor: Processor::new(broker),
            producers: Vec::new(),
            connections: Vec::new(),
            blocked: Vec::new(),
            retry_scheduled: false,
            destinations: Vec::new(),
            mailboxes: Default::default(),
            network: Default::default(),
            teams: Vec::new(),
            clients: Vec::new(),
            routes: vec![0],
            copies: Vec::new(),
            losses: Vec::new(),
        };
        simulation.add_consumers(seed);
        simulation.add_topology();
        simulation.add_producers(seed)?;
        simulation.add_requesters();
        Ok(simulation)
    }

    /// Consumers subscribe before the first message, and all of a backlog is there before the first pass.
    pub(super) fn start(&mut self) {
        self.fill_timetable();
        for producer in 0..self.producers.len() {
            self.load_backlog(producer.into());
        }
        let flows = self.flows();
        self.teams.iter_mut().zip(flows).for_each(|(team, flow)| team.last_rest.1 = flow);
        self.halted = false;
        for destination in 0..self.destinations.len() {
            self.wake_worker(destination.into());
        }
        for producer in 0..self.producers.len() {
            self.start_producer(producer.into());
        }
    }

    fn add_consumers(&mut self, seed: Seed) {
        for (index, consumer) in self.plan.design.consumers.iter().enumerate() {
            for group in &consumer.groups {
                let first = self.clients.len();
                for _ in 0..consumer.count {
                    self.add_client(Some(self.teams.len().into()));
                }
                self.teams.push(Team {
                    consumer: index,
                    settings: consumer,
                    clients: first..self.clients.len(),
                    service: &self.plan.service_times[index],
                    ack: consumer.ack,
                    draws: GroupDraws::new(seed, &group.name),
                    can_fail: consumer.failure_rate > 0.0
                        || consumer.fails.is_some()
                        || !consumer.failing.is_empty(),
                    load: Load::default(),
                    finished: 0,
                    lost: 0,
                    last_rest: Default::default(),
                });
            }
        }
    }

    pub(super) fn add_client(&mut self, team: Option<TeamId>) -> ClientId {
        let id = ClientId::from(self.clients.len());
        let (sender, listener) =
            (self.scheduler.add(Role::Sender(id)), self.scheduler.add(Role::Listener(id)));
        self.clients.push(Client::new(team, sender, listener));
        id
    }

    fn add_topology(&mut self) {
        for (index, destination) in self.plan.topology.destinations.iter().enumerate() {
            let id = self.add_destination(destination.kind, &destination.settings, index);
            self.classifier.add_destination(self.plan, id, &mut self.messages.audiences);
            for (nth, reader) in destination.readers.iter().enumerate() {
                self.add_reader(id, destination.kind, nth.into(), reader);
            }
        }
    }

    /// `tally` is its position in the cast.
    pub(super) fn add_destination(
        &mut self,
        kind: Kind,
        settings: &DestinationSettings,
        tally: usize,
    ) -> DestinationId {
        let id = DestinationId::from(self.destinations.len());
        let channel = match kind {
            Kind::Queue => Channel::Queue(Queue::new(id, settings, self.broker.matching)),
            Kind::Topic => Channel::Topic(Topic::new(id, settings)),
        };
        let worker = self.has_thread_for(id).then(|| self.scheduler.add(Role::Worker(id)));
        self.evidence.without_worker += u64::from(worker.is_none());
        self.memory.open_account(settings);
        self.destinations.push(Destination::new(channel, worker, tally));
        id
    }

    fn add_reader(&mut self, id: DestinationId, kind: Kind, nth: FilterId, reader: &Reader) {
        let Team { settings: consumer, ref clients, .. } = self.teams[self.plan.team(reader)];
        let selective =
            reader.selector.as_ref().is_some_and(|selector| !self.is_looked_up(selector, kind));
        let channel = &mut self.destinations[id].channel;
        let filters = match channel {
            Channel::Queue(queue) => vec![queue.roster.add_filter()],
            Channel::Topic(topic) => {
                let audience = self.classifier.sole_reader(id, nth);
                let kind = SubscriptionKind { audience, durable: consumer.durable, selective };
                topic.add_reader(
                    kind,
                    if consumer.shared { consumer.count.min(1) } else { consumer.count },
                )
            }
        };
        for (client, &filter) in clients.clone().map(ClientId::from).zip(filters.iter().cycle()) {
            let terms = Terms {
                client,
                prefetch: self.plan.design.prefetch(consumer, kind),
                window_bytes: self.broker.consumer_window.unwrap_or(u64::MAX).max(1),
                exclusive: consumer.exclusive && kind == Kind::Queue,
                selective: selective && kind == Kind::Queue,
            };
            let seat = channel.roster_mut().add_seat(filter, terms);
            self.clients[client].seats.push((id, seat));
        }
    }

    /// A broker that scans keeps an index on message and correlation IDs, and evaluates nothing for them.
    fn is_looked_up(&self, selector: &Selector, kind: Kind) -> bool {
        self.broker.matching == Matching::Scan
            && kind == Kind::Queue
            && selector
                .sole_equality()
                .is_some_and(|name| matches!(name, "JMSCorrelationID" | "JMSMessageID"))
    }

    fn add_producers(&mut self, seed: Seed) -> Result<()> {
        for (index, settings) in self.plan.design.producers.iter().enumerate() {
            let first = self.connections.len();
            for _ in 0..settings.connections {
                let receiver = self.scheduler.add(Role::Receiver(self.connections.len().into()));
                self.connections.push(Connection::new(ProducerId::from(index), receiver));
            }
            let idle = (first..self.connections.len()).rev().map(ConnectionId::from).collect();
            self.producers.push(Producer::new(
                settings,
                self.plan.workload.stream(index, seed)?,
                idle,
                self.plan.reads_properties(),
            ));
        }
        Ok(())
    }
}
