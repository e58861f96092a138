//! The application around one session, which carries out what the session asks for.

use std::ops::Range;

use smallvec::SmallVec;

use super::Step;
use crate::engine::{Seed, SimTime, Span};
use crate::metrics::Fate;
use crate::model::broker::ids::{DestinationId, MessageId, SessionId, SubscriptionId};
use crate::model::broker::{Delivery, Flow, Stage};
use crate::model::client::{Action, Credit, Host, Invokers, Wait};
use crate::model::sim::limits::{PACE_SAMPLE, PaceSample};
use crate::model::sim::plan::{Plan, ServiceTime};
use crate::model::sim::server::{Server, take_back};
use crate::model::sim::shared::Shared;
use crate::model::sim::timeline::{Event, FollowUp, Packet, Reply};
use crate::scenario::TroubleKind;
use crate::scenario::{Ack, Consumer, Redelivery, RedeliveryPolicy};
use crate::traffic::workload::GroupDraws;

/// The instances of a consumer that share a selector.
pub(in crate::model::sim) struct ConsumerGroup<'a> {
    pub consumer: usize,
    pub settings: &'a Consumer,
    pub sessions: Range<usize>,
    pub can_fail: bool,
    /// Whether each service takes just its own time, and nothing but a failure comes of it.
    pub is_plain: bool,
    /// Whether it never fails either.
    pub always_succeeds: bool,
    /// Whether a producer has it for its `after`.
    pub sends: bool,
    pub resource: Option<usize>,
    pub service: &'a ServiceTime,
    pub draws: GroupDraws,
    empty_receives: PaceSample,
}

/// The time in which a session could not start on a message.
#[derive(Default)]
pub(in crate::model::sim) struct Occupancy {
    /// After the warm-up.
    pub total: Span,
    /// When its last timer is due, or when its commit began.
    pub until: SimTime,
}

#[derive(Default)]
pub(in crate::model::sim) struct Listener {
    pub step: Step,
    /// Why its connection is gone, for as long as it has yet to end the service that it then had.
    pub lost: Option<ConnectionLoss>,
    pub connects_afterwards: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::model::sim) enum ConnectionLoss {
    Crash,
    Restart,
}

pub(super) struct Application<'a, 'b> {
    pub id: SessionId,
    pub group: &'b mut ConsumerGroup<'a>,
    pub occupancy: &'b mut Occupancy,
    pub listener: &'b mut Listener,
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
        let resource = plan.design.resource_of(settings);
        let disturbances = [TroubleKind::Slow, TroubleKind::Hung, TroubleKind::Crashed];
        let is_plain = !disturbances.into_iter().any(|kind| settings.troubles.has(kind))
            && resource.is_none()
            && !plan.tracks_chains
            && plan.design.broker.down.is_empty();
        Self {
            consumer,
            settings,
            sessions,
            can_fail: settings.can_fail(),
            service: &plan.service_times[consumer],
            draws: GroupDraws::new(seed, name),
            is_plain,
            always_succeeds: is_plain && !settings.can_fail(),
            sends: !plan.workload.chains().senders(consumer).is_empty(),
            resource,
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
                self.lose_unseen(delivery.message, Fate::Expired);
            }
            Action::Skip(delivery) => self.earn_credit(delivery),
            Action::Stop => self.control_all(Flow::Stop),
            Action::Start => self.control_all(Flow::Extend(0)),
            Action::Acknowledge(delivery) => {
                self.server.send_to_broker(self.id, Packet::Ack(delivery), self.cx)
            }
            Action::Commit => {
                self.occupancy.until = self.cx.time.now;
                if self.group.sends {
                    self.server.transactions.begin_commit(self.id);
                }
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
            Action::Undo(delivery) => self.undo(delivery.message),
            Action::Abandon { message, was_served } => self.abandon(message, was_served),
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

    pub(super) fn policy(&self, message: MessageId) -> RedeliveryPolicy {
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

    fn lose_unseen(&mut self, message: MessageId, fate: Fate) {
        self.cx.waits.expired(self.id, self.cx.broker.messages[message].sent, self.cx.time.now);
        self.cx.conclude(message, fate);
    }

    /// A service counts for nothing, and nor does what was sent in its transaction.
    #[cold]
    fn undo(&mut self, message: MessageId) {
        self.record_service(message);
        self.server.roll_back(self.id, self.cx);
    }

    /// Counts a service that has ended, if it is not the first without a failure.
    fn record_service(&mut self, message: MessageId) {
        if self.is_known_duplicate(message) {
            return self.cx.broker.memory.add_dead_letter(&self.cx.broker.messages[message]);
        }
        let extras = self.cx.broker.messages.extras_mut(message);
        if !extras.was_caught && extras.served_by.replace(self.id).is_some() {
            self.cx.recorder.counts.duplicates += 1.0;
        }
    }

    /// The broker takes a message back from a connection that has failed, if it still has the message.
    #[cold]
    fn abandon(&mut self, delivery: Delivery, was_served: bool) {
        let id = delivery.message;
        let Consumer { ack, durable, .. } = *self.group.settings;
        let is_crash = self.listener.lost == Some(ConnectionLoss::Crash);
        let broker = &self.cx.broker;
        let outlives_consumer =
            durable || broker.destinations[broker.destination_of(id)].queue().is_some();
        let is_kept = outlives_consumer && (is_crash || broker.messages[id].persistent);
        if broker.messages[id].stage == Stage::Concluded {
            // `optimizeAcknowledge` had put it off. Its second service is counted, and takes no time.
            self.cx.recorder.counts.duplicates += f64::from(is_kept);
        } else if !is_kept && was_served && ack != Ack::Transacted {
            self.finish(delivery, Fate::Consumed);
        } else if !is_kept {
            self.lose_unseen(id, if is_crash { Fate::Dropped } else { Fate::LostInRestart });
        } else if is_crash && self.has_had_last_try(delivery) {
            self.lose_unseen(id, Fate::DeadLettered);
        } else {
            if was_served {
                self.record_service(id);
            }
            if is_crash {
                self.act(Action::CountDelivery(delivery));
            }
            return take_back(self.id, &[delivery], self.cx);
        }
        self.send(Packet::Ack(delivery));
    }

    /// Classic's client gives up on a message that comes with too high a count only in a transaction.
    fn has_had_last_try(&self, delivery: Delivery) -> bool {
        (self.broker_redelivers(delivery) || self.group.settings.ack == Ack::Transacted)
            && self.redelivery_delay(delivery, self.redeliveries(delivery)).is_none()
    }

    #[inline(never)]
    fn finish_extras(&mut self, delivery: Delivery) {
        self.record_service(delivery.message);
        self.cx.record_chain_done(delivery.message, self.group.consumer);
        self.cx.record_group_order(delivery);
        if self.group.settings.ack == Ack::Optimized {
            // Its acknowledgement may wait for the very message that a closed loop would send next.
            self.cx.count_down(delivery.message);
        }
        let id = delivery.message;
        let messages = &self.cx.broker.messages;
        if let Some(request) = messages.extras(id).and_then(|extras| extras.request)
            && self.listener.lost.is_none()
        {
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
}
