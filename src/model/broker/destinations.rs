//! The broker's queues and topics, with the messages and the memory that they share.

use std::collections::BTreeSet;

use super::context::{Context, Delivery, Effort, Outbox};
use super::ids::{DestinationId, MessageId, SessionId, SubscriptionId, ThreadId};
use super::memory::{Memory, Shortage};
use super::message::{Messages, Stage};
use super::model::QueueModel;
use super::queue::Queue;
use super::subscriptions::{Flow, Subscriptions};
use super::topic::{Published, Topic};
use crate::engine::{SimTime, Span};
use crate::metrics::Fate;
use crate::scenario::{BrokerSettings, DestinationSettings, Kind};

/// Idle passes are paid for in steps about this long, so that new work does not wait behind them all.
const IDLE_PASS_STEP: Span = Span::from_micros(20);

pub(crate) struct Broker {
    pub model: &'static dyn QueueModel,
    pub messages: Messages,
    pub memory: Memory,
    pub destinations: Vec<Destination>,
    /// Messages that the rules threw out, for the caller to record and release.
    pub losses: Vec<(MessageId, Fate)>,
    /// Queues that could not read their backlog back from disk, as the shared memory was full.
    pub awaiting_memory: BTreeSet<DestinationId>,
    open_subscriptions: u64,
    pub peak_subscriptions: u64,
}

pub(crate) struct Destination {
    pub worker: Worker,
    /// What one evaluation of its selectors costs.
    pub evaluation: Span,
    outbox: Outbox,
    pub channel: Channel,
}

/// Who dispatches for a destination.
#[derive(Clone, Copy)]
pub(crate) enum Worker {
    /// `max_threads` left it without a thread.
    Missing,
    Thread {
        thread: ThreadId,
        /// The delivery that its current step pays for.
        paying_for: Option<Delivery>,
    },
    /// Its steps cost nothing.
    ZeroCost,
    /// The same, in the middle of a run of steps.
    ZeroCostRunning,
}

#[expect(
    clippy::large_enum_variant,
    reason = "a queue is read for every message, so it is not boxed"
)]
pub(crate) enum Channel {
    Queue(Queue),
    Topic(Topic),
}

/// What a destination's worker does next.
pub(crate) enum Task {
    /// Make a delivery that has been decided on, and pay for the search that led to it.
    Deliver(Effort, Delivery),
    /// Pay for a search that led to no delivery.
    Search(Effort),
    /// Call [`Broker::pass`].
    Pass,
    /// Nothing can move, but passes may still be owed.
    Idle,
}

impl Channel {
    #[inline(always)]
    pub fn subscriptions(&self) -> &Subscriptions {
        match self {
            Self::Queue(queue) => queue.subscriptions(),
            Self::Topic(topic) => &topic.consumers,
        }
    }

    pub fn subscriptions_mut(&mut self) -> &mut Subscriptions {
        match self {
            Self::Queue(queue) => queue.subscriptions_mut(),
            Self::Topic(topic) => &mut topic.consumers,
        }
    }
}

impl Destination {
    #[inline(always)]
    pub fn queue(&self) -> Option<&Queue> {
        if let Channel::Queue(queue) = &self.channel { Some(queue) } else { None }
    }

    #[inline(always)]
    pub fn session_of(&self, subscription: SubscriptionId) -> SessionId {
        self.channel.subscriptions().options(subscription).session
    }

    #[inline(always)]
    pub fn needs_dispatch(&self) -> bool {
        self.queue().is_some_and(Queue::needs_dispatch)
    }

    #[inline]
    pub fn has_work(&self) -> bool {
        !self.outbox.is_empty()
            || self.queue().is_some_and(|queue| queue.needs_dispatch() || queue.passes_owed() > 0)
    }

    /// Whether deliveries wait for the worker, as they do for ever where there is none.
    #[inline(always)]
    pub fn is_delivering(&self) -> bool {
        !self.outbox.deliveries.is_empty()
            || matches!(self.worker, Worker::Missing | Worker::Thread { paying_for: Some(_), .. })
    }

    /// Leaves a delivery for the worker to make.
    #[inline(always)]
    pub fn leave_in_outbox(&mut self, delivery: Delivery) {
        self.outbox.push(delivery.subscription, delivery.message);
    }

    /// Deliveries come first, then the pass that new work calls for.
    #[inline(always)]
    pub fn next_task(&mut self) -> Task {
        if let Some((effort, delivery)) = self.outbox.deliveries.pop_front() {
            Task::Deliver(effort, delivery)
        } else if !self.outbox.is_empty() {
            Task::Search(std::mem::take(&mut self.outbox.effort))
        } else if self.needs_dispatch() {
            Task::Pass
        } else {
            Task::Idle
        }
    }

    #[cfg(test)]
    pub fn undelivered(&self) -> impl Iterator<Item = Delivery> {
        self.outbox.deliveries.iter().map(|&(_, delivery)| delivery)
    }
}

impl Broker {
    pub fn new(settings: &BrokerSettings, model: &'static dyn QueueModel) -> Self {
        Self {
            model,
            messages: Messages::default(),
            memory: Memory::new(settings, model),
            destinations: Vec::new(),
            losses: Vec::new(),
            open_subscriptions: 0,
            peak_subscriptions: 0,
            awaiting_memory: BTreeSet::new(),
        }
    }

    pub fn add_destination(&mut self, kind: Kind, settings: &DestinationSettings) -> DestinationId {
        let id = DestinationId::from(self.destinations.len());
        let channel = match kind {
            Kind::Queue => Channel::Queue(Queue::new(id, settings, self.model)),
            Kind::Topic => Channel::Topic(Topic::new(id, settings, self.model)),
        };
        self.memory.open_account(settings);
        self.destinations.push(Destination {
            worker: Worker::Missing,
            evaluation: Span::ZERO,
            outbox: Outbox::default(),
            channel,
        });
        id
    }

    /// A destination, and what its rules work on.
    #[inline(always)]
    fn open(&mut self, id: DestinationId, now: SimTime) -> (&mut Channel, Context<'_>) {
        let Destination { channel, outbox, .. } = &mut self.destinations[id];
        let messages = &mut self.messages;
        let memory = &mut self.memory;
        let losses = &mut self.losses;
        (channel, Context { now, messages, memory, outbox, losses })
    }

    #[inline(always)]
    pub fn destination_of(&self, message: MessageId) -> DestinationId {
        self.messages.match_set(message).destination
    }

    /// Whether `message` is written to disk as it enters its destination.
    #[inline(always)]
    pub fn needs_store(&self, message: MessageId) -> bool {
        self.messages[message].persistent
            && match &self.destinations[self.destination_of(message)].channel {
                Channel::Queue(_) => true,
                Channel::Topic(topic) => topic.has_durable(),
            }
    }

    /// Puts a message on a queue. If its worker `can_run` now and the message is all that could move,
    /// the pass is made too: then this returns `Some` of the delivery, if there is one.
    #[inline(always)]
    pub fn send(
        &mut self,
        id: DestinationId,
        message: MessageId,
        can_run: bool,
        now: SimTime,
    ) -> Option<Option<Delivery>> {
        let model = self.model;
        let (Channel::Queue(queue), mut cx) = self.open(id, now) else {
            unreachable!("it is a queue")
        };
        let is_direct =
            can_run && queue.can_dispatch_directly(&cx.messages[message], now, cx.memory);
        if !is_direct || (queue.is_contested(message, cx.messages) && !model.scans_contested()) {
            model.send(queue, message, &mut cx);
            return None;
        }
        let taker = queue.dispatch_directly(message, model, &mut cx);
        Some(taker.map(|subscription| Delivery { subscription, message }))
    }

    pub fn publish(
        &mut self,
        id: DestinationId,
        message: MessageId,
        published: &mut Published,
        now: SimTime,
    ) {
        if let (Channel::Topic(topic), mut cx) = self.open(id, now) {
            topic.publish(message, published, &mut cx);
        }
    }

    /// Does nothing if the subscription is open.
    pub fn subscribe(&mut self, id: DestinationId, subscription: SubscriptionId, now: SimTime) {
        if self.destinations[id].channel.subscriptions().is_open(subscription) {
            return;
        }
        self.open_subscriptions += 1;
        self.peak_subscriptions = self.peak_subscriptions.max(self.open_subscriptions);
        let model = self.model;
        match self.open(id, now) {
            (Channel::Queue(queue), mut cx) => queue.subscribe(subscription, model, &mut cx),
            (Channel::Topic(topic), mut cx) => topic.subscribe(subscription, &mut cx),
        }
    }

    /// Does nothing if the subscription is closed.
    pub fn unsubscribe(&mut self, id: DestinationId, subscription: SubscriptionId, now: SimTime) {
        if !self.destinations[id].channel.subscriptions().is_open(subscription) {
            return;
        }
        self.open_subscriptions -= 1;
        if self.destinations[id].channel.subscriptions().holds_any(subscription) {
            self.rewind(id);
        }
        match self.open(id, now) {
            (Channel::Queue(queue), cx) => queue.unsubscribe(subscription, cx.messages),
            (Channel::Topic(topic), mut cx) => topic.unsubscribe(subscription, &mut cx),
        }
    }

    /// Charges for what a message that comes back makes the broker search again.
    fn rewind(&mut self, id: DestinationId) {
        if let Destination { channel: Channel::Queue(queue), outbox, .. } =
            &mut self.destinations[id]
            && !queue.scanner.walks_cursors()
        {
            outbox.effort.evaluations +=
                self.model.rewinding(queue.window_len() as u64, queue.subscriptions());
        }
    }

    /// Closes a queue's temporary subscription for good.
    pub fn retire(&mut self, id: DestinationId, subscription: SubscriptionId, now: SimTime) {
        self.unsubscribe(id, subscription, now);
        if let Channel::Queue(queue) = &mut self.destinations[id].channel {
            queue.retire(subscription);
        }
    }

    pub fn control(
        &mut self,
        id: DestinationId,
        subscription: SubscriptionId,
        flow: Flow,
        now: SimTime,
    ) {
        match self.open(id, now) {
            (Channel::Queue(queue), _) => queue.control(subscription, flow),
            (Channel::Topic(topic), mut cx) => topic.control(subscription, flow, &mut cx),
        }
    }

    /// Takes a failed message from its consumer, until [`Self::end_delay`].
    pub fn delay(&mut self, Delivery { subscription, message }: Delivery, now: SimTime) {
        self.messages[message].stage = Stage::Delayed;
        self.acknowledge(self.destination_of(message), subscription, now);
    }

    pub fn end_delay(&mut self, Delivery { subscription, message }: Delivery, now: SimTime) {
        // The rest of a buffer comes back together with the message that failed.
        if self.messages.extras(message).is_some_and(|extras| extras.redeliveries > 0) {
            self.rewind(self.destination_of(message));
        }
        let is_sent_anew = self.model.redelivers_through_scheduler();
        match self.open(self.destination_of(message), now) {
            (Channel::Queue(queue), mut cx) if is_sent_anew => queue.send_again(message, &mut cx),
            (Channel::Queue(queue), cx) => queue.put_back(message, cx.messages),
            (Channel::Topic(topic), mut cx) => topic.put_back(subscription, message, &mut cx),
        }
    }

    /// Takes back deliveries that a closed session will not process, oldest first.
    pub fn give_back(&mut self, deliveries: &[Delivery], now: SimTime) {
        for &Delivery { subscription, message } in deliveries {
            if self.messages.extras(message).is_some() {
                self.messages.extras_mut(message).released = None;
            }
            match self.open(self.destination_of(message), now) {
                (Channel::Queue(queue), cx) => queue.give_back(subscription, message, cx.messages),
                (Channel::Topic(topic), mut cx) => topic.give_back(subscription, message, &mut cx),
            }
        }
    }

    /// Frees the room of a message that has been [released](Self::release).
    #[inline(always)]
    pub fn acknowledge(&mut self, id: DestinationId, subscription: SubscriptionId, now: SimTime) {
        match self.open(id, now) {
            (Channel::Queue(queue), _) => queue.acknowledge(subscription),
            (Channel::Topic(topic), mut cx) => topic.acknowledge(subscription, &mut cx),
        }
    }

    /// See [`Queue::acknowledge_and_refill`].
    #[inline(always)]
    pub fn acknowledge_and_refill(
        &mut self,
        id: DestinationId,
        subscription: SubscriptionId,
        now: SimTime,
    ) -> Option<(MessageId, u64)> {
        let Channel::Queue(queue) = &mut self.destinations[id].channel else { return None };
        queue.acknowledge_and_refill(subscription, self.model, now, &mut self.messages)
    }

    #[inline(always)]
    pub fn pass(&mut self, id: DestinationId, now: SimTime) {
        let model = self.model;
        if let (Channel::Queue(queue), mut cx) = self.open(id, now) {
            model.pass(queue, &mut cx);
        }
        if self.memory.is_full() {
            self.resume_paging(id);
        }
    }

    /// Has a queue page in if its memory now allows that, or else wait for the shared memory.
    #[inline(never)]
    pub fn resume_paging(&mut self, id: DestinationId) {
        let Channel::Queue(queue) = &mut self.destinations[id].channel else { return };
        if queue.needs_dispatch() || !queue.has_backlog() {
        } else if self.model.can_page_in(queue, &self.messages, &self.memory) {
            queue.owe_pass();
        } else if self.memory.is_full() {
            self.awaiting_memory.insert(id);
        }
    }

    pub fn sweep(&mut self, id: DestinationId, settings: &DestinationSettings, now: SimTime) {
        let model = self.model;
        match self.open(id, now) {
            (Channel::Queue(queue), _) if queue.is_empty() => {}
            (Channel::Queue(queue), mut cx) => {
                model.sweep(queue, settings, &mut cx);
                queue.owe_pass();
            }
            (Channel::Topic(topic), mut cx) => topic.sweep(&mut cx),
        }
    }

    /// A restart keeps only what is in the store.
    pub fn lose_transient(&mut self, id: DestinationId, now: SimTime) {
        match self.open(id, now) {
            (Channel::Queue(queue), mut cx) => queue.lose_transient(&mut cx),
            (Channel::Topic(topic), mut cx) => topic.lose_transient(&mut cx),
        }
    }

    /// Frees a message's memory and store. Returns its destination, and whether its
    /// consumer is done with it too.
    #[inline(always)]
    pub fn release(&mut self, id: MessageId) -> (DestinationId, bool) {
        let (message, match_set) = self.messages.with_match_set(id);
        let destination = match_set.destination;
        let bytes = message.bytes;
        let is_concluded = message.stage == Stage::Concluded;
        if !is_concluded {
            message.stage = Stage::Released;
        }
        if let Channel::Queue(queue) = &mut self.destinations[destination].channel {
            if message.is_paged {
                queue.end_paged_message();
            }
            if message.persistent {
                self.memory.erase(bytes);
            }
            self.memory.unload(destination, message);
        } else if let Some(body) = self.messages.extras(id).and_then(|extras| extras.body) {
            self.memory.release_body(destination, body);
        }
        (destination, is_concluded)
    }

    /// The bytes that each destination holds of what has run short. `None` is the dead-letter queue.
    pub fn holdings(&self, shortage: Shortage) -> Vec<(Option<DestinationId>, u64)> {
        let ids = (0..self.destinations.len()).map(DestinationId::from);
        let mut held: Vec<_> = ids.map(|id| (Some(id), self.memory.used_by(id))).collect();
        let (mut dead_letters, dead_in_store) = self.memory.dead_letter_bytes();
        if shortage == Shortage::StoreLimit {
            held.iter_mut().for_each(|(_, bytes)| *bytes = 0);
            for (id, message) in self.messages.iter() {
                if message.persistent && message.stage != Stage::Unsent {
                    held[self.destination_of(id)].1 += u64::from(message.bytes);
                }
            }
            dead_letters = dead_in_store;
        }
        held.push((None, dead_letters));
        held
    }

    /// Clears all the search that a destination has yet to pay for, and returns its evaluations.
    #[inline(always)]
    pub fn take_all_evaluations(&mut self, id: DestinationId) -> u64 {
        let Destination { channel, outbox, .. } = &mut self.destinations[id];
        let made = std::mem::take(&mut outbox.effort).evaluations;
        let Channel::Queue(queue) = channel else { return made };
        let passes = queue.passes_owed();
        queue.pay_idle_passes(passes);
        made + passes * queue.evaluations_per_idle_pass(self.model)
    }

    /// Takes one step's worth of the passes that a queue owes, and returns their evaluations.
    #[inline]
    pub fn take_idle_passes(&mut self, id: DestinationId) -> u64 {
        let Destination { channel: Channel::Queue(queue), evaluation, .. } =
            &mut self.destinations[id]
        else {
            return 0;
        };
        let each = queue.evaluations_per_idle_pass(self.model);
        let fitting = IDLE_PASS_STEP.as_nanos().checked_div((*evaluation * each).as_nanos());
        let passes = queue.passes_owed().min(fitting.map_or(u64::MAX, |fitting| fitting.max(1)));
        queue.pay_idle_passes(passes);
        passes.saturating_mul(each)
    }
}
