//! The service of one message: the wait for a slot, the work, and whether it fails.

use super::application::{Application, ConsumerGroup};
use crate::engine::{SimTime, Span};
use crate::model::broker::ids::MessageId;
use crate::model::client::Outcome;
use crate::model::sim::limits::PACE_SAMPLE;
use crate::model::sim::plan::ServiceTime;
use crate::model::sim::timeline::{EndedService, Event, FollowUp};
use crate::scenario::{Ack, Consumer};
use crate::traffic::workload::{MessageDraws, MessageKey, no_service_time, service_end};

/// What a session's listener is at. A [plain](ConsumerGroup::is_plain) one does not keep it.
#[derive(Clone, Copy, Default)]
pub(in crate::model::sim) enum Step {
    #[default]
    Idle,
    AwaitingSlot {
        work: Span,
        since: SimTime,
    },
    Working {
        until: SimTime,
    },
    /// The work has ended so, and its sends are under way.
    Sending(Outcome),
}

impl Application<'_, '_> {
    #[inline(always)]
    pub(super) fn process(&mut self, message: MessageId, redeliveries: u32) {
        if redeliveries > 0 {
            self.record_redelivery(message, redeliveries);
        }
        if !self.group.is_plain {
            return self.begin_service(message);
        }
        let now = self.cx.time.now;
        let work = self.service_time(message, self.own_key(message));
        self.cx.waits.started(self.id, message, work, &self.cx.broker, now);
        self.occupancy.total += self.cx.recorder.counted(now, now + work);
        self.cx.time.schedule(now + work, Event::Processed(self.id));
    }

    #[inline(never)]
    fn begin_service(&mut self, message: MessageId) {
        let now = self.cx.time.now;
        let is_known = self.is_known_duplicate(message);
        let work =
            if is_known { Span::ZERO } else { self.service_time(message, self.key(message)) };
        self.cx.waits.started(self.id, message, work, &self.cx.broker, now);
        self.hold_instance();
        self.listener.step = Step::AwaitingSlot { work, since: now };
        if self.group.resource.is_none_or(|it| self.cx.resources[it].acquire(self.id)) {
            self.begin_work();
        }
    }

    /// The listener has its slot, if it needs one.
    pub(super) fn begin_work(&mut self) {
        let Step::AwaitingSlot { work, since } = self.listener.step else { return };
        let now = self.cx.time.now;
        let until = self.end_of(work);
        self.listener.step = Step::Working { until };
        self.cx.time.set_timer(until, Event::Processed(self.id));
        if let Some(resource) = self.group.resource {
            let slots = &mut self.cx.resources[resource];
            slots.held += self.cx.recorder.counted(now, until);
            if self.cx.recorder.is_measured(since) {
                slots.record_wait(now - since);
            }
        }
    }

    /// A consumer that is hung to the end of the run does not recover in its last instant.
    fn end_of(&self, work: Span) -> SimTime {
        let resource = self.group.resource.map(|it| &self.cx.plan.design.resources[it]);
        let until = service_end(self.group.settings, resource, self.cx.time.now, work);
        if until == self.cx.time.end && self.group.settings.is_hung_until(until) {
            return until + Span::from_nanos(1);
        }
        until
    }

    /// The work on `message` ends. Returns how, unless the listener has sends to make first.
    pub(super) fn end_work(&mut self, message: MessageId, redeliveries: u32) -> Option<Outcome> {
        self.release_slot();
        if self.is_known_duplicate(message) {
            return Some(Outcome::Succeeded);
        }
        let fails = self.group.can_fail && self.fails(message, redeliveries);
        let outcome = if fails { Outcome::Failed } else { Outcome::Succeeded };
        if !self.group.sends {
            return Some(outcome);
        }
        self.listener.step = Step::Sending(outcome);
        self.cx.time.post(FollowUp::BeginSends(EndedService {
            session: self.id,
            message,
            consumer: self.group.consumer as u32,
            draws: self.draws(message),
            outcome,
            is_connected: self.listener.lost.is_none(),
        }));
        None
    }

    /// A crash ends the service wherever it is.
    pub(super) fn cut_off(&mut self) {
        match (self.listener.step, self.group.resource) {
            (Step::AwaitingSlot { .. }, Some(resource)) => {
                let has_slot = !self.cx.resources[resource].leave(self.id);
                if has_slot {
                    self.release_slot();
                }
            }
            (Step::Working { until }, resource) => {
                self.cx.time.cancel(until, Event::Processed(self.id));
                if let Some(resource) = resource {
                    let slots = &mut self.cx.resources[resource];
                    slots.held = slots.held - self.cx.recorder.counted(self.cx.time.now, until);
                }
                self.release_slot();
            }
            _ => {}
        }
    }

    fn release_slot(&mut self) {
        if let Some(next) = self.group.resource.and_then(|it| self.cx.resources[it].release()) {
            self.cx.time.post(FollowUp::SlotFreed(next));
        }
    }

    /// The instance counts as busy for the rest of the run, until [`Self::free_instance`] takes that back.
    fn hold_instance(&mut self) {
        self.occupancy.total += self.cx.recorder.counted(self.cx.time.now, SimTime::NEVER);
    }

    pub(super) fn free_instance(&mut self) {
        if !matches!(std::mem::take(&mut self.listener.step), Step::Idle) {
            let rest = self.cx.recorder.counted(self.cx.time.now, SimTime::NEVER);
            self.occupancy.total = self.occupancy.total - rest;
        }
    }

    /// Classic's failover transport knows a message that its connection has served and acknowledged
    /// in vain. It sends that to the dead-letter queue, and not to the listener.
    pub(super) fn is_known_duplicate(&self, message: MessageId) -> bool {
        self.cx.settings.reconnect.is_failover
            && matches!(self.group.settings.ack, Ack::After | Ack::Optimized)
            && self
                .cx
                .broker
                .messages
                .extras(message)
                .is_some_and(|it| it.served_by == Some(self.id))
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
            let round = delay + self.service_time(message, self.key(message));
            let Consumer { name, stop, .. } = self.group.settings;
            let time_left = self.cx.time.end.min(*stop) - self.cx.time.now;
            self.cx.guard.foresee(
                (time_left.as_secs_f64() / round.as_secs_f64()).min(most),
                &format!("at this pace, the redeliveries of one message to `{name}`"),
                "lower `max_redeliveries`, lengthen `redelivery_delay`",
            );
        }
    }

    fn fails(&self, message: MessageId, redeliveries: u32) -> bool {
        let ConsumerGroup { consumer, settings, .. } = *self.group;
        let by_chance = || self.draws(message).fails(redeliveries, settings.failure_rate);
        let extras = self.cx.broker.messages.extras(message);
        (settings.failure_rate > 0.0 && by_chance())
            || settings.is_failing(self.cx.time.now)
            || extras.is_some_and(|extras| extras.poisons.contains(&(consumer as u32)))
    }

    #[inline(always)]
    fn service_time(&mut self, message: MessageId, key: MessageKey) -> Span {
        match self.group.service {
            ServiceTime::Drawn(sampler) => self.group.draws.of(key).service_time(sampler),
            &ServiceTime::Carried(nth) => {
                let extras = self.cx.broker.messages.extras(message);
                let carried = extras.and_then(|extras| extras.service_times[nth]);
                carried.unwrap_or_else(|| self.fail_without_service_time(message, nth))
            }
        }
    }

    fn draws(&self, message: MessageId) -> MessageDraws {
        self.group.draws.of(self.key(message))
    }

    /// A message of a chain has the same key in every design, though not the same number.
    fn key(&self, message: MessageId) -> MessageKey {
        let lineage = self.cx.broker.messages.lineage(message);
        lineage.map_or_else(|| self.own_key(message), |lineage| lineage.key)
    }

    #[inline(always)]
    fn own_key(&self, message: MessageId) -> MessageKey {
        let message = &self.cx.broker.messages[message];
        self.cx.plan.producer_keys[message.producer()].message(message.number.into())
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
