//! Messages that the broker holds back for a time: a producer's `delay`, and a redelivery that it serves.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::engine::{SimTime, Span};
use crate::model::broker::Delivery;
use crate::model::broker::ids::{MessageId, ProducerId, SubscriptionId};
use crate::model::sim::shared::Shared;
use crate::model::sim::timeline::{Event, Timeline};

#[derive(Default)]
pub(in crate::model::sim) struct Delays {
    /// Each producer has one delay, so its messages fall due in order.
    scheduled: FxHashMap<ProducerId, VecDeque<(SimTime, MessageId)>>,
    /// For each producer, the number of its last scheduled message that a destination refused.
    pub refused: FxHashMap<ProducerId, u32>,
    /// Whose delivery of each message failed.
    failed: FxHashMap<MessageId, SubscriptionId>,
}

impl Delays {
    pub fn schedule(&mut self, message: MessageId, delay: Span, cx: &mut Shared<'_>) {
        let due = next_tick(cx) + delay;
        let producer = cx.broker.messages[message].producer();
        let scheduled = self.scheduled.entry(producer).or_default();
        if scheduled.back().is_none_or(|&(last, _)| last < due || last <= cx.time.now) {
            cx.time.schedule(due, Event::ScheduledDue(producer));
        }
        scheduled.push_back((due, message));
    }

    /// What would be released just as the run ends is not.
    pub fn first_due(&self, producer: ProducerId, time: &Timeline) -> Option<MessageId> {
        let &(due, message) = self.scheduled.get(&producer)?.front()?;
        (due <= time.now && due < time.end).then_some(message)
    }

    pub fn remove_first(&mut self, producer: ProducerId) {
        self.scheduled.entry(producer).or_default().pop_front();
    }

    pub fn scheduled(&self) -> impl Iterator<Item = MessageId> {
        self.scheduled.values().flatten().map(|&(_, message)| message)
    }

    pub fn redeliver_later(&mut self, delivery: Delivery, delay: Span, cx: &mut Shared<'_>) {
        cx.broker.delay(delivery, cx.time.now);
        let is_scheduled = cx.broker.model.redelivers_through_scheduler();
        let from = if is_scheduled { next_tick(cx) } else { cx.time.now };
        cx.time.schedule(from + delay, Event::RedeliveryDue(delivery.message));
        self.failed.insert(delivery.message, delivery.subscription);
    }

    pub fn redeliver(&mut self, message: MessageId, cx: &mut Shared<'_>) {
        let subscription = self.failed.remove(&message).expect("each has one event");
        cx.broker.end_delay(Delivery { subscription, message }, cx.time.now);
    }

    #[cfg(test)]
    pub fn failed(&self) -> impl Iterator<Item = MessageId> {
        self.failed.keys().copied()
    }
}

/// The scheduler rounds the time up to its next tick, so messages come out in lumps.
fn next_tick(cx: &Shared<'_>) -> SimTime {
    let now = cx.time.now.since_start();
    let tick = cx.settings.scheduler_tick;
    let ticks = now.as_nanos().checked_div(tick.as_nanos());
    SimTime::START + ticks.map_or(now, |ticks| tick * (ticks + 1))
}
