//! Consumer instances: their sessions, the containers that some run in, and when each opens and closes.

use std::ops::Range;

use smallvec::SmallVec;

use super::application::{Application, ConsumerGroup, Occupancy};
use super::server::Server;
use super::shared::Shared;
use super::timeline::{Event, FollowUp};
use crate::engine::{Seed, SimTime};
use crate::model::broker::ids::{DestinationId, GroupId, SessionId, SubscriptionId};
use crate::model::broker::{Channel, Delivery};
use crate::model::client::{Credit, Invokers, Opening, Outcome, Session, SessionOptions};
use crate::scenario::{Cache, Container};

pub(super) struct Consumers<'a> {
    pub groups: Vec<ConsumerGroup<'a>>,
    /// By session. The requesters' sessions come after all these.
    pub instances: Vec<Instance>,
    /// The sessions of each are consecutive.
    containers: Vec<Invokers>,
    /// How many connections they need, as the invokers of a container share one.
    pub connections: u64,
}

pub(super) struct Instance {
    pub session: Session<Delivery>,
    pub group: GroupId,
    pub occupancy: Occupancy,
    pub subscriptions: SmallVec<[(DestinationId, SubscriptionId); 2]>,
    /// For each of those, if the broker has a `consumer_window`.
    credits: Vec<Credit>,
    /// For an invoker: its container, and which of its invokers it is.
    pub invoker: Option<(u32, u32)>,
    /// When it opens, if it is waiting for its turn.
    opens_at: Option<SimTime>,
}

impl<'a> Consumers<'a> {
    pub fn new(seed: Seed, server: &mut Server, cx: &Shared<'a>) -> Self {
        let plan = cx.plan;
        let round_trip = cx.settings.network_delay * 2;
        let mut this = Self {
            groups: Vec::new(),
            instances: Vec::new(),
            containers: Vec::new(),
            connections: 0,
        };
        // For each group, the prefetch on each destination that it reads.
        let mut prefetches = vec![Vec::new(); plan.group_count()];
        for destination in &plan.topology.destinations {
            for group in destination.readers.iter().map(|reader| plan.group(reader)) {
                prefetches[group]
                    .push(plan.design.prefetch(plan.consumer_of(group), destination.kind));
            }
        }
        for (index, consumer) in plan.design.consumers.iter().enumerate() {
            for group in &consumer.groups {
                let first = this.instances.len();
                let own = &mut prefetches[this.groups.len()];
                if !consumer.has_sessions_per_destination() {
                    *own = vec![own.iter().copied().min().unwrap_or(1)];
                }
                for &prefetch in
                    own.iter().flat_map(|it| std::iter::repeat_n(it, consumer.count as usize))
                {
                    this.add_instance(
                        SessionOptions::new(
                            consumer,
                            prefetch,
                            round_trip,
                            cx.broker.model.client_rules(),
                        ),
                        consumer.container(),
                        server,
                    );
                }
                this.groups.push(ConsumerGroup::new(
                    plan,
                    index,
                    seed,
                    &group.name,
                    first..this.instances.len(),
                ));
            }
        }
        this
    }

    /// Adds a session to the group that is being made, or one for each invoker of its container.
    fn add_instance(
        &mut self,
        options: SessionOptions,
        container: Option<Container>,
        server: &mut Server,
    ) {
        for nth in 0..container.map_or(1, |container| container.max) {
            server.connect_session();
            self.connections += u64::from(nth == 0 || options.cache == Some(Cache::None));
            self.instances.push(Instance {
                session: Session::new(options),
                group: self.groups.len().into(),
                occupancy: Occupancy::default(),
                subscriptions: SmallVec::new(),
                invoker: container.map(|_| (self.containers.len() as u32, nth)),
                opens_at: None,
                credits: Vec::new(),
            });
        }
        self.containers.extend(container.map(Invokers::new));
    }

    /// A session, and the host to drive it with.
    #[inline(always)]
    fn drive<'b>(
        &'b mut self,
        id: SessionId,
        server: &'b mut Server,
        cx: &'b mut Shared<'a>,
    ) -> (&'b mut Session<Delivery>, Application<'a, 'b>) {
        let Instance { session, group, occupancy, subscriptions, credits, invoker, .. } =
            &mut self.instances[id];
        let group = &mut self.groups[*group];
        let containers = &mut self.containers;
        (
            session,
            Application {
                id,
                group,
                occupancy,
                subscriptions,
                credits,
                invoker,
                containers,
                server,
                cx,
            },
        )
    }

    /// Those that compete for the same messages subscribe one after another, so the first can take a
    /// whole backlog. At the start of the run all are there before the first message.
    pub fn open_groups(&mut self, groups: Range<usize>, server: &mut Server, cx: &mut Shared<'a>) {
        let now = cx.time.now;
        let gap = cx.settings.subscribe_gap;
        for group in groups {
            let ConsumerGroup { settings, ref sessions, .. } = self.groups[group];
            let at_once = settings.container().map_or(1, |container| container.min);
            let mut rivals = (0..u64::from(settings.count) * u64::from(at_once)).cycle();
            for id in sessions.clone().map(SessionId::from) {
                match self.instances[id].invoker {
                    Some((container, 0)) => self.containers[container as usize].start(),
                    Some((_, nth)) if nth >= at_once => continue,
                    _ => {}
                }
                let turn = now + gap * rivals.next().unwrap_or(0);
                if now == SimTime::START {
                    self.open(id, Opening::Subscribed, server, cx);
                } else if turn == now {
                    self.connect(id, server, cx);
                } else {
                    self.instances[id].opens_at = Some(turn);
                    cx.time.set_timer(turn, Event::Connect(id));
                }
            }
        }
    }

    /// A container connects and subscribes by itself. Any other consumer is subscribed at once.
    pub fn connect(&mut self, id: SessionId, server: &mut Server, cx: &mut Shared<'a>) {
        self.instances[id].opens_at = None;
        let is_invoker = self.instances[id].invoker.is_some();
        self.open(
            id,
            if is_invoker { Opening::Unconnected } else { Opening::Subscribed },
            server,
            cx,
        );
    }

    /// Tells a topic whether an invoker is one that its container does not run: `None` means any beyond
    /// the minimum. What is published meanwhile is not missed.
    pub fn mark_dormant(&self, id: SessionId, is_dormant: Option<bool>, cx: &mut Shared<'a>) {
        let Instance { group, invoker, ref subscriptions, .. } = self.instances[id];
        let settings = self.groups[group].settings;
        if let (Some(container), Some((_, nth)), false) =
            (settings.container(), invoker, settings.shared)
            && let [(destination, subscription)] = subscriptions[..]
            && let Channel::Topic(topic) = &mut cx.broker.destinations[destination].channel
        {
            topic.set_dormant(subscription, is_dormant.unwrap_or(nth >= container.min));
        }
    }

    pub fn retire_invoker(&mut self, id: SessionId, server: &mut Server, cx: &mut Shared<'a>) {
        self.close(id, server, cx);
        self.mark_dormant(id, Some(true), cx);
    }

    /// A container grows by one invoker.
    pub fn add_invoker(&mut self, id: SessionId, server: &mut Server, cx: &mut Shared<'a>) {
        let container = self.groups[self.instances[id].group].settings.container();
        let has_connection = container.is_some_and(|container| container.cache != Cache::None);
        self.open(
            id,
            if has_connection { Opening::Connected } else { Opening::Unconnected },
            server,
            cx,
        );
    }

    fn open(&mut self, id: SessionId, opening: Opening, server: &mut Server, cx: &mut Shared<'a>) {
        let (session, mut host) = self.drive(id, server, cx);
        session.end_closing(&mut host);
        let Instance { session, group, subscriptions, .. } = &mut self.instances[id];
        cx.recorder.session(cx.time.now, self.groups[*group].consumer, true);
        session.open(opening, cx.time.now);
        if opening == Opening::Subscribed {
            server.session_links[id].wants_subscription = true;
            for &(destination, subscription) in subscriptions.iter() {
                cx.broker.subscribe(destination, subscription, cx.time.now);
                cx.time.post(FollowUp::WakeWorker(destination));
            }
        }
        if session.can_receive() {
            cx.time.post(FollowUp::Receive(id));
        }
    }

    /// All close before any pass, so that none is handed what another gives back.
    pub fn close_groups(&mut self, groups: Range<usize>, server: &mut Server, cx: &mut Shared<'a>) {
        for group in groups {
            for id in self.groups[group].sessions.clone().map(SessionId::from) {
                self.close(id, server, cx);
                self.mark_dormant(id, None, cx);
            }
        }
    }

    fn close(&mut self, id: SessionId, server: &mut Server, cx: &mut Shared<'a>) {
        if let Some(at) = self.instances[id].opens_at.take() {
            cx.time.cancel(at, Event::Connect(id));
        }
        let (session, mut host) = self.drive(id, server, cx);
        if session.is_open() {
            host.cx.recorder.session(host.cx.time.now, host.group.consumer, false);
            session.close(&mut host);
        }
    }

    #[inline(always)]
    pub fn deliver(
        &mut self,
        id: SessionId,
        delivery: Delivery,
        server: &mut Server,
        cx: &mut Shared<'a>,
    ) {
        let (session, mut host) = self.drive(id, server, cx);
        session.deliver(delivery, &mut host);
        if session.can_receive() {
            self.receive(id, server, cx);
        }
    }

    #[inline(always)]
    pub fn on_processed(&mut self, id: SessionId, server: &mut Server, cx: &mut Shared<'a>) {
        let (session, mut host) = self.drive(id, server, cx);
        let fails = host.group.can_fail
            && session.in_service().is_some_and(|(it, tries)| host.fails(it.message, tries));
        session.processed(if fails { Outcome::Failed } else { Outcome::Succeeded }, &mut host);
        if session.can_receive() {
            self.receive(id, server, cx);
        }
    }

    #[inline(never)]
    pub fn on_wait_ended(&mut self, id: SessionId, server: &mut Server, cx: &mut Shared<'a>) {
        cx.count_against_limits();
        let (session, mut host) = self.drive(id, server, cx);
        session.wait_ended(&mut host);
        self.receive(id, server, cx);
    }

    #[inline(never)]
    pub fn on_committed(&mut self, id: SessionId, server: &mut Server, cx: &mut Shared<'a>) {
        let (session, mut host) = self.drive(id, server, cx);
        host.occupancy.total += host.cx.recorder.counted(host.occupancy.until, host.cx.time.now);
        session.committed(&mut host);
        self.receive(id, server, cx);
    }

    /// Has a session go on until something keeps it waiting.
    #[inline(never)]
    pub fn receive(&mut self, id: SessionId, server: &mut Server, cx: &mut Shared<'a>) {
        let (session, mut host) = self.drive(id, server, cx);
        while session.can_receive() && !host.cx.time.defer(FollowUp::Receive(id)) {
            session.receive(&mut host);
        }
    }
}
