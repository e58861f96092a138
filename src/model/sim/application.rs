//! The application around one session: its listener takes the message's service time, and may fail.

use std::ops::Range;

use smallvec::SmallVec;

use super::limits::{PACE_SAMPLE, PaceSample};
use super::plan::{Plan, ServiceTime};
use super::server::{Server, take_back};
use super::shared::Shared;
use super::timeline::{Event, FollowUp, Packet, Reply};
use crate::engine::{Seed, SimTime, Span};
use crate::metrics::Fate;
use crate::model::broker::ids::{DestinationId, MessageId, SessionId, SubscriptionId};
use crate::model::broker::{Delivery, Flow};
use crate::model::client::{Action, Credit, Host, Invokers, Wait};
use crate::scenario::TroubleKind;
use crate::scenario::{Ack, Consumer, Redelivery, RedeliveryPolicy};
use crate::traffic::workload::{GroupDraws, MessageDraws, no_service_time, service_end};

/// The instances of a consumer that share a selector.
pub(super) struct ConsumerGroup<'a> {
    pub consumer: usize,
    pub settings: &'a Consumer,
    pub sessions: Range<usize>,
    pub can_fail: bool,
    service: &'a ServiceTime,
    draws: GroupDraws,
    /// Whether it is ever slow or hung.
    changes_pace: bool,
    empty_receives: PaceSample,
}

/// The time in which a session could not start on a message.
#[derive(Default)]
pub(super) struct Occupancy {
    /// After the warm-up.
    pub total: Span,
    /// When its last timer is due, or when its commit began.
    pub until: SimTime,
}

pub(super) struct Application<'a, 'b> {
    pub id: SessionId,
    pub group: &'b mut ConsumerGroup<'a>,
    pub occupancy: &'b mut Occupancy,
    pub subscriptions: &'b SmallVec<[(DestinationId, SubscriptionId); 2]>,
    pub credits: &'b mut Vec<Credit>,
    pub invoker: &'b Option<(u32, u32)>,
    pub containers: &'b mut Vec<Invokers>,
    pub server: &'b mut Server,
    pub cx: &'b mut Shared<'a>,
}

impl<'a> ConsumerGroup<'a> {
    pub fn new(
        plan: &'a Plan<'a>,
        consumer: usize,
        seed: Seed,
        name: &str,
        sessions: Range<usize>,
    ) -> Self {
        let settings = &plan.design.consumers[consumer];
        Self {
            consumer,
            settings,
            sessions,
            can_fail: settings.can_fail(),
            service: &plan.service_times[consumer],
            draws: GroupDraws::new(seed, name),
            changes_pace: settings.troubles.has(TroubleKind::Slow)
                || settings.troubles.has(TroubleKind::Hung),
            empty_receives: PaceSample::default(),
        }
    }
}

impl Host<Delivery> for Application<'_, '_> {
    fn now(&self) -> SimTime {
        self.cx.time.now
    }

    #[inline(always)]
    fn has_expired(&self, delivery: Delivery) -> bool {
        self.cx.broker.messages[delivery.message].has_expired(self.cx.time.now)
    }

    #[inline(always)]
    fn redeliveries(&self, delivery: Delivery) -> u32 {
        self.cx.broker.messages.extras(delivery.message).map_or(0, |extras| extras.redeliveries)
    }

    fn priority(&self, delivery: Delivery) -> u8 {
        self.cx.broker.messages[delivery.message].priority
    }

    fn redelivery_delay(&self, delivery: Delivery, redeliveries: u32) -> Option<Span> {
        self.policy(delivery.message).delay_before(redeliveries)
    }

    fn broker_redelivers(&self, delivery: Delivery) -> bool {
        self.policy(delivery.message).by == Redelivery::Broker
    }

    fn counts_empty_receives(&self) -> bool {
        self.invoker.is_some_and(|(it, nth)| {
            self.containers[it as usize].counts_empty_receives(nth as usize)
        })
    }

    #[inline(always)]
    fn act(&mut self, action: Action<Delivery>) {
        match action {
            Action::Process { message: delivery, redeliveries } => {
                self.process(delivery.message, redeliveries);
                self.earn_credit(delivery);
            }
            Action::Wait(wait, time) => self.wait(wait, time),
            Action::CancelWait(wait) => self.cancel(wait),
            Action::Finish(delivery, fate) => self.finish(delivery, fate),
            Action::Expire(delivery) => {
                self.earn_credit(delivery);
                let sent = self.cx.broker.messages[delivery.message].sent;
                self.cx.waits.expired(self.id, sent, self.cx.time.now);
                self.cx.conclude(delivery.message, Fate::Expired);
            }
            Action::Skip(delivery) => self.earn_credit(delivery),
            Action::Stop => self.control_all(Flow::Stop),
            Action::Start => self.control_all(Flow::Extend(0)),
            Action::Acknowledge(delivery) => {
                self.server.send_to_broker(self.id, Packet::Ack(delivery), self.cx)
            }
            Action::Commit => {
                self.occupancy.until = self.cx.time.now;
                self.server.send_to_broker(self.id, Packet::Commit, self.cx);
            }
            Action::ExtendPrefetch(Delivery { subscription, message }, by) => {
                self.send(Packet::Control(
                    self.cx.broker.destination_of(message),
                    subscription,
                    Flow::Extend(by),
                ))
            }
            Action::CountDelivery(delivery) => {
                let count = &mut self.cx.broker.messages.extras_mut(delivery.message).redeliveries;
                *count = count.saturating_add(1);
            }
            Action::Redeliver(delivery, delay) => {
                // The client's time is the same for all of one rollback, which so keep their order.
                let released = (!delay.is_zero()).then(|| self.cx.time.now + delay);
                self.cx.broker.messages.extras_mut(delivery.message).released = released;
                let match_set = self.cx.broker.messages.match_set(delivery.message);
                self.cx.waits.delay_begins(match_set, self.id, &mut self.cx.time);
                self.cx.waits.note_delay(self.group.consumer, delay);
                self.send(Packet::Redeliver(delivery, delay))
            }
            Action::Subscribe => {
                self.server.session_links[self.id].wants_subscription = true;
                for &(destination, subscription) in self.subscriptions {
                    self.send(Packet::Subscribe(destination, subscription));
                }
            }
            Action::Unsubscribe => self.unsubscribe(),
            Action::Return(deliveries) => take_back(self.id, &deliveries, self.cx),
            Action::Received => {
                if let Some((container, nth)) = *self.invoker
                    && let Some(new) = self.containers[container as usize].received(nth as usize)
                {
                    let session = self.id.index() - nth as usize + new;
                    self.cx.time.post(FollowUp::AddInvoker(session.into()));
                }
            }
            Action::ReceiveEnded { was_empty } => {
                if was_empty {
                    self.record_empty_receive();
                }
                if let Some((container, nth)) = *self.invoker
                    && self.containers[container as usize].receive_ended(nth as usize, was_empty)
                {
                    self.cx.time.post(FollowUp::RetireInvoker(self.id));
                }
            }
        }
    }
}

impl Application<'_, '_> {
    /// For the rarer packets, so that the path of an acknowledgement stays short.
    #[inline(never)]
    fn send(&mut self, packet: Packet) {
        self.server.send_to_broker(self.id, packet, self.cx);
    }

    fn control_all(&mut self, flow: Flow) {
        for &(destination, subscription) in self.subscriptions {
            self.send(Packet::Control(destination, subscription, flow));
        }
    }

    #[inline(always)]
    fn earn_credit(&mut self, delivery: Delivery) {
        if let Some(window) = self.cx.settings.window() {
            self.earn_credit_of(window, delivery);
        }
    }

    #[inline(never)]
    fn earn_credit_of(&mut self, window: u64, Delivery { subscription, message }: Delivery) {
        let broker = &self.cx.broker;
        let extra = self.cx.settings.wire_extra();
        let bytes = u64::from(broker.messages[message].bytes).saturating_add_signed(extra.into());
        let destination = broker.destination_of(message);
        self.credits.resize(self.subscriptions.len(), Credit::default());
        let nth = self.subscriptions.partition_point(|&(other, _)| other < destination);
        if let Some(earned) = self.credits[nth].earn(bytes, window) {
            self.send(Packet::Control(destination, subscription, Flow::Credit(earned)));
        }
    }

    /// The broker hears of it at once, and what is then on the wire comes back as it arrives.
    fn unsubscribe(&mut self) {
        self.server.session_links[self.id].wants_subscription = false;
        self.credits.clear();
        for &(destination, subscription) in self.subscriptions {
            self.cx.broker.unsubscribe(destination, subscription, self.cx.time.now);
            self.cx.time.post(FollowUp::WakeWorker(destination));
        }
    }

    #[inline(always)]
    fn process(&mut self, message: MessageId, redeliveries: u32) {
        if redeliveries > 0 {
            self.record_redelivery(message, redeliveries);
        }
        let now = self.cx.time.now;
        let work = self.service_time(message);
        let until =
            if self.group.changes_pace { self.end_of_disturbed_service(work) } else { now + work };
        self.cx.waits.started(self.id, message, work, &self.cx.broker, now);
        self.occupancy.total += self.cx.recorder.counted(now, until);
        self.cx.time.schedule(until, Event::Processed(self.id));
    }

    /// A consumer that is hung to the end of the run does not recover in its last instant.
    #[inline(never)]
    fn end_of_disturbed_service(&self, work: Span) -> SimTime {
        let now = self.cx.time.now;
        let until = service_end(self.group.settings, now, work);
        if until == self.cx.time.end && self.group.settings.is_hung_until(until) {
            return until + Span::from_nanos(1);
        }
        until
    }

    fn wait(&mut self, wait: Wait, time: Span) {
        self.occupancy.until = self.cx.time.now + time;
        self.cx.time.set_timer(self.occupancy.until, Event::WaitEnded(self.id));
        self.occupancy.total += self.busy_rest_of(wait);
        if wait == Wait::Redelivery {
            self.cx.waits.note_delay(self.group.consumer, time);
        }
    }

    fn cancel(&mut self, wait: Wait) {
        self.cx.time.cancel(self.occupancy.until, Event::WaitEnded(self.id));
        self.occupancy.total = self.occupancy.total - self.busy_rest_of(wait);
    }

    /// How much of what is left of a wait counts as busy.
    fn busy_rest_of(&self, wait: Wait) -> Span {
        let rest = self.cx.recorder.counted(self.cx.time.now, self.occupancy.until);
        if wait == Wait::Message { Span::ZERO } else { rest }
    }

    fn policy(&self, message: MessageId) -> RedeliveryPolicy {
        let destination = self.cx.broker.destination_of(message);
        self.group.settings.redelivery_policy(self.cx.plan.settings(destination))
    }

    #[inline(always)]
    fn finish(&mut self, delivery: Delivery, fate: Fate) {
        if fate == Fate::Consumed {
            let (message, match_set) = self.cx.broker.messages.with_match_set(delivery.message);
            let now = self.cx.time.now;
            let groups = match_set.group_indices();
            self.cx.recorder.service.done(now, message.sent(), groups, self.group.consumer);
            self.cx.recorder.processed(
                now,
                message.sent,
                message.producer().index(),
                self.group.consumer,
            );
            if message.extras.is_some() {
                self.finish_extras(delivery);
            }
        }
        self.cx.waits.finished(
            self.id,
            self.cx.broker.messages[delivery.message].sent,
            self.cx.time.now,
        );
        self.cx.conclude(delivery.message, fate);
    }

    #[inline(never)]
    fn finish_extras(&mut self, delivery: Delivery) {
        self.cx.record_group_order(delivery);
        if self.group.settings.ack == Ack::Optimized {
            // Its acknowledgement may wait for the very message that a closed loop would send next.
            self.cx.count_down(delivery.message);
        }
        let id = delivery.message;
        let messages = &self.cx.broker.messages;
        if let Some(request) = messages.extras(id).and_then(|extras| extras.request) {
            self.send(Packet::Reply(Reply {
                producer: messages[id].producer(),
                request,
                bytes: messages[id].bytes,
            }));
        }
    }

    /// Fails early if the empty receives of the rest of the run would pass the limit.
    #[inline(never)]
    fn record_empty_receive(&mut self) {
        let Some(sampled) = self.group.empty_receives.count(self.cx.time.now) else { return };
        let Consumer { name, stop, .. } = self.group.settings;
        let time_left = self.cx.time.end.min(*stop) - self.cx.time.now;
        self.cx.guard.foresee(
            f64::from(PACE_SAMPLE) * time_left.as_secs_f64() / sampled.as_secs_f64(),
            &format!("at this pace, the empty receives of `{name}`"),
            "lengthen `receive_timeout`, lower `duration`",
        );
    }

    /// Also fails early if the redeliveries of one message would pass the limit.
    #[cold]
    fn record_redelivery(&mut self, message: MessageId, redeliveries: u32) {
        self.cx.count_against_limits();
        self.cx.recorder.counts.redelivered += 1.0;
        if redeliveries == PACE_SAMPLE + 1 {
            let policy = self.policy(message);
            let most = policy.max.map_or(f64::INFINITY, f64::from);
            let delay = policy.delay_before(PACE_SAMPLE).unwrap_or(Span::ZERO);
            let round = delay + self.service_time(message);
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
    pub fn fails(&self, message: MessageId, redeliveries: u32) -> bool {
        let ConsumerGroup { consumer, settings, .. } = *self.group;
        let by_chance = || self.draws(message).fails(redeliveries, settings.failure_rate);
        let extras = self.cx.broker.messages.extras(message);
        (settings.failure_rate > 0.0 && by_chance())
            || settings.is_failing(self.cx.time.now)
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
        let plan = self.cx.plan;
        let message = self.cx.broker.messages[message];
        let consumer = &self.group.settings.name;
        let producer = &plan.design.producers[message.producer()].name;
        let property = plan.workload.schema().name(plan.service_slots[nth]);
        self.cx.guard.fail(no_service_time(consumer, property, producer, message.number.into()));
        Span::ZERO
    }
}
