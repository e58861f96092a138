//! Consumer instances: their sessions, and the containers that some run in.

mod application;
mod lifecycle;
mod listener;

use smallvec::SmallVec;

use self::application::{Application, ConsumerGroup, Listener, Occupancy};
pub(super) use self::listener::Step;
use super::server::Server;
use super::shared::Shared;
use super::timeline::FollowUp;
use crate::engine::{Seed, SimTime};
use crate::model::broker::Delivery;
use crate::model::broker::ids::{DestinationId, GroupId, SessionId, SubscriptionId};
use crate::model::client::{Credit, Invokers, Outcome, Session, SessionOptions};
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
    pub listener: Listener,
    pub subscriptions: SmallVec<[(DestinationId, SubscriptionId); 2]>,
    /// For each of those, if the broker has a `consumer_window`.
    credits: Vec<Credit>,
    /// For an invoker: its container, and which of its invokers it is.
    pub invoker: Option<(u32, u32)>,
    /// When it opens, if it is waiting for its turn.
    opens_at: Option<SimTime>,
    /// Whether its instance is closed or disconnected. An invoker that has retired is not away.
    is_away: bool,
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
                is_away: true,
                listener: Listener::default(),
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
        let Instance {
            session, group, occupancy, listener, subscriptions, credits, invoker, ..
        } = &mut self.instances[id];
        let group = &mut self.groups[*group];
        let containers = &mut self.containers;
        (
            session,
            Application {
                id,
                group,
                occupancy,
                listener,
                subscriptions,
                credits,
                invoker,
                containers,
                server,
                cx,
            },
        )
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
        if !host.group.always_succeeds {
            return self.end_work(id, server, cx);
        }
        session.processed(Outcome::Succeeded, &mut host);
        if session.can_receive() {
            self.receive(id, server, cx);
        }
    }

    pub fn on_slot_freed(&mut self, id: SessionId, server: &mut Server, cx: &mut Shared<'a>) {
        self.drive(id, server, cx).1.begin_work();
    }

    #[inline(never)]
    fn end_work(&mut self, id: SessionId, server: &mut Server, cx: &mut Shared<'a>) {
        let (session, mut host) = self.drive(id, server, cx);
        let (delivery, redeliveries) = session.in_service().expect("a listener has ended");
        if let Some(outcome) = host.end_work(delivery.message, redeliveries) {
            self.end_service(id, outcome, server, cx);
        }
    }

    /// The listener returns, with its work done and its sends made.
    pub fn end_service(
        &mut self,
        id: SessionId,
        outcome: Outcome,
        server: &mut Server,
        cx: &mut Shared<'a>,
    ) {
        let (session, mut host) = self.drive(id, server, cx);
        host.free_instance();
        if host.listener.lost.is_none() {
            session.processed(outcome, &mut host);
            return self.receive(id, server, cx);
        }
        session.abandon_service(outcome, &mut host);
        if std::mem::take(host.listener).connects_afterwards {
            self.connect(id, server, cx);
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
