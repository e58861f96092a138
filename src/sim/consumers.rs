//! Consumer instances: a JMS session for each, whose listener takes the message's service time.

use std::ops::Range;

use smallvec::SmallVec;

use super::evidence::Incident;
use super::limits::PACE_SAMPLE;
use super::plan::ServiceTime;
use super::server::Server;
use super::shared::Shared;
use super::timeline::{Event, FollowUp, Packet, Reply};
use crate::broker::Delivery;
use crate::broker::ids::{DestinationId, GroupId, MessageId, SessionId, SubscriptionId};
use crate::client::{Action, Host, Outcome, Session};
use crate::engine::{Seed, SimTime, Span};
use crate::metrics::Fate;
use crate::scenario::Consumer;
use crate::workload::{GroupDraws, MessageDraws, no_service_time};

pub(super) struct Consumers<'a> {
    pub groups: Vec<ConsumerGroup<'a>>,
    /// By session. The requesters' sessions come after all these.
    pub instances: Vec<Instance>,
}

/// The instances of a consumer that share a selector.
pub(super) struct ConsumerGroup<'a> {
    pub consumer: usize,
    pub settings: &'a Consumer,
    pub sessions: Range<usize>,
    service: &'a ServiceTime,
    draws: GroupDraws,
    can_fail: bool,
    pub finished: u64,
}

pub(super) struct Instance {
    pub session: Session<Delivery>,
    pub group: GroupId,
    pub occupancy: Occupancy,
    pub subscriptions: SmallVec<[(DestinationId, SubscriptionId); 2]>,
}

/// The time that an instance spends in its listener, or waiting to try again.
#[derive(Default)]
pub(super) struct Occupancy {
    /// After the warm-up.
    pub total: Span,
    until: SimTime,
}

impl<'a> Consumers<'a> {
    pub fn new(seed: Seed, server: &mut Server, cx: &Shared<'a>) -> Self {
        let (mut groups, mut instances) = (Vec::new(), Vec::new());
        for (index, consumer) in cx.plan.design.consumers.iter().enumerate() {
            for group in &consumer.groups {
                let first = instances.len();
                for _ in 0..consumer.count {
                    server.connect_session();
                    instances.push(Instance {
                        session: Session::new(consumer.ack),
                        group: groups.len().into(),
                        occupancy: Occupancy::default(),
                        subscriptions: SmallVec::new(),
                    });
                }
                groups.push(ConsumerGroup {
                    consumer: index,
                    settings: consumer,
                    sessions: first..instances.len(),
                    service: &cx.plan.service_times[index],
                    draws: GroupDraws::new(seed, &group.name),
                    can_fail: consumer.failure_rate > 0.0
                        || consumer.fails.is_some()
                        || !consumer.failing.is_empty(),
                    finished: 0,
                });
            }
        }
        Self { groups, instances }
    }

    /// A session, and the host to drive it with.
    #[inline(always)]
    fn drive<'b>(
        &'b mut self,
        id: SessionId,
        server: &'b mut Server,
        cx: &'b mut Shared<'a>,
    ) -> (&'b mut Session<Delivery>, Application<'a, 'b>) {
        let Instance { session, group: group_id, occupancy, .. } = &mut self.instances[id];
        let (group_id, group) = (*group_id, &mut self.groups[*group_id]);
        (session, Application { id, group_id, group, occupancy, server, cx })
    }

    fn sessions_of(&self, groups: Range<usize>) -> Vec<SessionId> {
        self.groups[groups]
            .iter()
            .flat_map(|group| group.sessions.clone())
            .map(Into::into)
            .collect()
    }

    pub fn open(&mut self, groups: Range<usize>, server: &mut Server, cx: &mut Shared<'a>) {
        let sessions = self.sessions_of(groups);
        for &id in &sessions {
            self.instances[id].session.open();
            for &(destination, subscription) in &self.instances[id].subscriptions {
                cx.broker.subscribe(destination, subscription, cx.time.now);
            }
        }
        self.wake_destinations_of(&sessions, server, cx);
    }

    /// All close before any pass, so that none is handed what another gives back.
    pub fn close(&mut self, groups: Range<usize>, server: &mut Server, cx: &mut Shared<'a>) {
        let sessions = self.sessions_of(groups);
        for &id in &sessions {
            let (session, mut host) = self.drive(id, server, cx);
            let unprocessed = session.close(&mut host);
            for &(destination, subscription) in &self.instances[id].subscriptions {
                cx.broker.unsubscribe(destination, subscription, cx.time.now);
            }
            cx.broker.give_back(&unprocessed, cx.time.now);
        }
        self.wake_destinations_of(&sessions, server, cx);
    }

    fn wake_destinations_of(
        &self,
        sessions: &[SessionId],
        server: &mut Server,
        cx: &mut Shared<'a>,
    ) {
        for &(destination, _) in sessions.iter().flat_map(|&id| &self.instances[id].subscriptions) {
            server.wake_worker(destination, cx);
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

    #[cold]
    pub fn on_wait_ended(&mut self, id: SessionId, server: &mut Server, cx: &mut Shared<'a>) {
        cx.count_against_limits();
        let (session, mut host) = self.drive(id, server, cx);
        session.wait_ended(&mut host);
        self.receive(id, server, cx);
    }

    /// Has a session take messages from its buffer until one keeps it busy.
    #[inline(never)]
    pub fn receive(&mut self, id: SessionId, server: &mut Server, cx: &mut Shared<'a>) {
        let (session, mut host) = self.drive(id, server, cx);
        while session.can_receive() && !host.cx.time.defer(FollowUp::Receive(id)) {
            session.receive(&mut host);
        }
    }
}

/// The simulated application around one session.
struct Application<'a, 'b> {
    id: SessionId,
    group_id: GroupId,
    group: &'b mut ConsumerGroup<'a>,
    occupancy: &'b mut Occupancy,
    server: &'b mut Server,
    cx: &'b mut Shared<'a>,
}

impl Host<Delivery> for Application<'_, '_> {
    #[inline(always)]
    fn has_expired(&self, delivery: Delivery) -> bool {
        self.cx.broker.messages[delivery.message].has_expired(self.cx.time.now)
    }

    fn redelivery_delay(&self, delivery: Delivery, redeliveries: u32) -> Option<Span> {
        let settings = self.cx.plan.settings(self.cx.broker.destination_of(delivery.message));
        let has_tries_left = settings.max_redeliveries.is_none_or(|most| redeliveries < most);
        has_tries_left.then(|| settings.delay_before_redelivery(redeliveries))
    }

    #[inline(always)]
    fn act(&mut self, action: Action<Delivery>) {
        match action {
            Action::Process { message: delivery, redeliveries } => {
                if redeliveries > 0 {
                    self.record_redelivery(delivery.message, redeliveries);
                }
                let time = self.service_time(delivery.message);
                self.occupy(time, Event::Processed(self.id));
            }
            Action::Wait(delay) => {
                let counted = self.occupy(delay, Event::WaitEnded(self.id));
                self.cx.evidence.loads[self.group_id].redelivery_waits += counted;
                self.cx.note(Incident::Redelivered);
            }
            Action::CancelWait => {
                self.cx.time.cancel(self.occupancy.until, Event::WaitEnded(self.id));
                let unspent = self.cx.recorder.counted(self.cx.time.now, self.occupancy.until);
                let load = &mut self.cx.evidence.loads[self.group_id];
                load.redelivery_waits = load.redelivery_waits - unspent;
                self.occupancy.total = self.occupancy.total - unspent;
            }
            Action::Finish(delivery, fate) => self.finish(delivery.message, fate),
            Action::Expire(delivery) => self.cx.lose(delivery.message, Fate::Expired),
            Action::Acknowledge(delivery) => {
                self.server.send_to_broker(self.id, Packet::Ack(delivery), self.cx)
            }
            Action::Return(delivery) => self.server.take_back(delivery, self.cx),
        }
    }
}

impl Application<'_, '_> {
    /// Returns how much of `time` counts towards utilisation.
    #[inline(always)]
    fn occupy(&mut self, time: Span, end: Event) -> Span {
        let until = self.cx.time.now + time;
        let counted = self.cx.recorder.counted(self.cx.time.now, until);
        self.occupancy.total += counted;
        self.occupancy.until = until;
        self.cx.time.schedule(until, end);
        counted
    }

    #[inline(always)]
    fn finish(&mut self, id: MessageId, fate: Fate) {
        if fate == Fate::Consumed {
            let (message, now) = (&self.cx.broker.messages[id], self.cx.time.now);
            self.cx.recorder.processed(
                now,
                message.sent,
                message.producer().index(),
                self.group.consumer,
            );
            if message.extras.is_some() {
                self.answer_request(id);
            }
        }
        self.group.finished += 1;
        self.cx.conclude(id, fate);
    }

    #[inline(never)]
    fn answer_request(&mut self, id: MessageId) {
        let messages = &self.cx.broker.messages;
        if let Some(request) = messages.extras(id).and_then(|extras| extras.request) {
            let reply =
                Reply { producer: messages[id].producer(), request, bytes: messages[id].bytes };
            self.server.send_to_broker(self.id, Packet::Reply(reply), self.cx);
        }
    }

    /// Also fails early if the redeliveries of one message would pass the limit.
    #[cold]
    fn record_redelivery(&mut self, message: MessageId, redeliveries: u32) {
        self.cx.recorder.counts.redelivered += 1.0;
        if redeliveries == PACE_SAMPLE + 1 {
            let settings = self.cx.plan.settings(self.cx.broker.destination_of(message));
            let most = settings.max_redeliveries.map_or(f64::INFINITY, f64::from);
            let round = settings.delay_before_redelivery(PACE_SAMPLE) + self.service_time(message);
            let Consumer { name, stop, .. } = self.group.settings;
            let time_left = self.cx.time.end.min(*stop) - self.cx.time.now;
            self.cx.guard.foresee(
                (time_left.as_secs_f64() / round.as_secs_f64()).min(most),
                &format!("at this pace, the redeliveries of one message to `{name}`"),
                "lower `max_redeliveries`, lengthen `redelivery_delay`",
            );
        }
    }

    #[inline(never)]
    fn fails(&self, message: MessageId, redeliveries: u32) -> bool {
        let ConsumerGroup { consumer, settings, .. } = *self.group;
        let by_chance = || self.draws(message).fails(redeliveries, settings.failure_rate);
        let extras = self.cx.broker.messages.extras(message);
        (settings.failure_rate > 0.0 && by_chance())
            || settings.failing.iter().any(|span| span.contains(&self.cx.time.now))
            || extras.is_some_and(|extras| extras.poisons.contains(&(consumer as u32)))
    }

    #[inline(always)]
    fn service_time(&mut self, message: MessageId) -> Span {
        match self.group.service {
            ServiceTime::Drawn(sampler) => self.draws(message).service_time(sampler),
            &ServiceTime::Carried(nth) => {
                let extras = self.cx.broker.messages.extras(message);
                let carried = extras.and_then(|extras| extras.service_times[nth]);
                carried.unwrap_or_else(|| self.fail_without_service_time(message, nth))
            }
        }
    }

    #[inline(always)]
    fn draws(&self, message: MessageId) -> MessageDraws {
        let message = &self.cx.broker.messages[message];
        self.group.draws.of(self.cx.plan.producer_keys[message.producer()], message.number.into())
    }

    #[cold]
    fn fail_without_service_time(&mut self, message: MessageId, nth: usize) -> Span {
        let (plan, message) = (self.cx.plan, self.cx.broker.messages[message]);
        let (consumer, producer) =
            (&self.group.settings.name, &plan.design.producers[message.producer()].name);
        let property = plan.workload.schema().name(plan.service_slots[nth]);
        self.cx.guard.fail(no_service_time(consumer, property, producer, message.number.into()));
        Span::ZERO
    }
}
