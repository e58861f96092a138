//! Destinations and their workers: what enters them, and the serial work of dispatching it.

use super::Simulation;
use super::threads::{Cause, Step};
use crate::broker::ids::{DestinationId, MessageId, SeatId, ThreadId};
use crate::broker::moves::{Context, Delivery, Effort, Outbox};
use crate::broker::queue::Queue;
use crate::broker::roster::Roster;
use crate::broker::scheduler::Role;
use crate::broker::topic::Topic;
use crate::engine::Span;
use crate::scenario::DestinationSettings;

/// Idle passes are paid for in steps about this long, so that new work is not kept waiting behind them all.
const IDLE_PASS_BULK: Span = Span::from_micros(20);

pub(super) struct Destination {
    pub channel: Channel,
    /// Its position in the cast.
    pub tally: usize,
    pub worker: Option<ThreadId>,
    outbox: Outbox,
    /// The delivery that the worker's current step pays for.
    in_hand: Option<Delivery>,
}

pub(super) enum Channel {
    Queue(Queue),
    Topic(Topic),
}

impl Channel {
    #[inline]
    pub fn roster(&self) -> &Roster {
        match self {
            Self::Queue(queue) => &queue.roster,
            Self::Topic(topic) => &topic.roster,
        }
    }

    pub fn roster_mut(&mut self) -> &mut Roster {
        match self {
            Self::Queue(queue) => &mut queue.roster,
            Self::Topic(topic) => &mut topic.roster,
        }
    }
}

impl Destination {
    pub fn new(channel: Channel, worker: Option<ThreadId>, tally: usize) -> Self {
        Self { channel, tally, worker, outbox: Outbox::default(), in_hand: None }
    }

    #[inline]
    pub fn has_work(&self) -> bool {
        !self.outbox.is_empty()
            || matches!(&self.channel, Channel::Queue(queue) if queue.is_stirred() || queue.idle_passes_owed() > 0)
    }

    /// Whether the broker writes a persistent message for this destination to disk.
    pub fn stores(&self) -> bool {
        match &self.channel {
            Channel::Queue(_) => true,
            Channel::Topic(topic) => topic.has_durable(),
        }
    }
}

impl<'a> Simulation<'a> {
    /// Reply queues have the broker's settings.
    pub(super) fn settings(&self, id: DestinationId) -> &'a DestinationSettings {
        self.plan
            .topology
            .destinations
            .get(id.index())
            .map_or(&self.plan.design.broker.destination, |listed| &listed.settings)
    }

    /// Applies a rule of the destination. The caller then calls [`Self::settle`].
    #[inline(always)]
    pub(super) fn apply<T>(
        &mut self,
        id: DestinationId,
        rule: impl FnOnce(&mut Channel, &mut Context<'_>) -> T,
    ) -> T {
        let Destination { channel, outbox, .. } = &mut self.destinations[id];
        let (messages, memory, losses) = (&mut self.messages, &mut self.memory, &mut self.losses);
        rule(channel, &mut Context { now: self.now, messages, memory, outbox, losses })
    }

    /// Acts on what a rule decided.
    #[inline]
    pub(super) fn settle(&mut self, id: DestinationId) {
        self.settle_losses();
        self.wake_worker(id);
    }

    /// Puts a message that has been admitted on its destination.
    #[inline(always)]
    pub(super) fn enqueue(&mut self, id: DestinationId, message: MessageId) {
        let Destination { channel: Channel::Queue(_), tally, .. } = self.destinations[id] else {
            return self.publish(id, message);
        };
        self.count_enqueued(tally, message);
        let Destination { channel: Channel::Queue(queue), outbox, worker, .. } =
            &mut self.destinations[id]
        else {
            return;
        };
        let is_free = self.processor.workers_are_free;
        let passes_now = !self.halted
            && worker.is_some_and(|worker| is_free || self.scheduler.would_run_worker(worker));
        let (messages, memory, losses) = (&mut self.messages, &mut self.memory, &mut self.losses);
        let cx = &mut Context { now: self.now, messages, memory, outbox, losses };
        if !(passes_now && queue.is_calm_for(&cx.messages[message], cx.now, cx.memory)) {
            queue.send(message, cx);
            return self.wake_worker(id);
        }
        let taker = queue.send_and_pass(message, cx);
        if let (false, Some(worker)) = (is_free, *worker) {
            if let Some(seat) = taker {
                outbox.push(seat, message);
            }
            return self.wake(worker, Role::Worker(id));
        }
        let taker = taker.map(|seat| (queue.roster.terms(seat).client, seat));
        let is_stirred = queue.is_stirred();
        if !is_stirred {
            self.processor.evaluations += settle_for_free(queue, outbox);
        }
        if let Some((client, seat)) = taker {
            self.send_to_client(client, Delivery { seat, message });
        }
        if is_stirred {
            self.wake_worker(id);
        }
    }

    #[inline(never)]
    fn publish(&mut self, id: DestinationId, message: MessageId) {
        let mut copies = std::mem::take(&mut self.copies);
        self.apply(id, |channel, cx| {
            if let Channel::Topic(topic) = channel {
                topic.publish(message, &mut copies, cx);
            }
        });
        self.recorder.counts.unmatched += f64::from(copies.is_empty());
        for copy in copies.drain(..) {
            self.count_against_limits();
            self.share_ticket(copy);
            self.count_enqueued(self.destinations[id].tally, copy);
        }
        self.copies = copies;
        self.count_missed(message);
        self.discard(message);
        self.settle(id);
    }

    pub(super) fn subscribe(&mut self, id: DestinationId, seat: SeatId) {
        self.apply(id, |channel, cx| match channel {
            Channel::Queue(queue) => queue.subscribe(seat, cx),
            Channel::Topic(topic) => topic.subscribe(seat, cx),
        });
    }

    pub(super) fn unsubscribe(&mut self, id: DestinationId, seat: SeatId) {
        self.apply(id, |channel, cx| match channel {
            Channel::Queue(queue) => queue.unsubscribe(seat, cx.messages),
            Channel::Topic(topic) => topic.unsubscribe(seat, cx),
        });
    }

    /// Takes back deliveries that a closed client will not process, oldest first.
    pub(super) fn give_back(&mut self, deliveries: &[Delivery]) {
        // A queue appends them to its returned messages; a topic puts each at the head.
        for &Delivery { seat, message } in deliveries {
            self.apply(self.messages.audience(message).destination, |channel, cx| {
                if let Channel::Queue(queue) = channel {
                    queue.give_back(seat, message, cx.messages);
                }
            });
        }
        for &Delivery { seat, message } in deliveries.iter().rev() {
            self.apply(self.messages.audience(message).destination, |channel, cx| {
                if let Channel::Topic(topic) = channel {
                    topic.give_back(seat, message, cx);
                }
            });
        }
    }

    #[inline(always)]
    pub(super) fn acknowledge(&mut self, Delivery { seat, message }: Delivery) {
        let (id, bytes) = self.release(message);
        let Destination { channel: Channel::Queue(queue), outbox, worker, .. } =
            &mut self.destinations[id]
        else {
            return self.acknowledge_copy(id, seat, bytes);
        };
        let is_free = self.processor.workers_are_free && worker.is_some();
        if is_free
            && !self.halted
            && let Some((message, evaluations)) =
                queue.acknowledge_and_refill(seat, bytes, self.now, &mut self.messages)
        {
            self.processor.evaluations += evaluations + settle_for_free(queue, outbox);
            let client = queue.roster.terms(seat).client;
            return self.send_to_client(client, Delivery { seat, message });
        }
        queue.acknowledge(seat, bytes);
        if is_free && !queue.is_stirred() {
            self.processor.evaluations += settle_for_free(queue, outbox);
        } else {
            self.wake_worker(id);
        }
    }

    #[inline(never)]
    fn acknowledge_copy(&mut self, id: DestinationId, seat: SeatId, bytes: u32) {
        self.apply(id, |channel, cx| {
            if let Channel::Topic(topic) = channel {
                topic.acknowledge(seat, bytes, cx);
            }
        });
        self.settle(id);
    }

    pub(super) fn sweep(&mut self, id: DestinationId) {
        self.apply(id, |channel, cx| match channel {
            Channel::Queue(queue) if queue.is_empty() => {}
            Channel::Queue(queue) => queue.sweep(cx),
            Channel::Topic(topic) => topic.sweep(cx),
        });
        self.settle(id);
    }

    #[inline(never)]
    pub(super) fn wake_worker(&mut self, id: DestinationId) {
        let destination = &self.destinations[id];
        match destination.worker {
            Some(_) if self.halted || !destination.has_work() => {}
            Some(_) if self.processor.workers_are_free => self.dispatch_for_free(id),
            Some(worker) => self.wake(worker, Role::Worker(id)),
            None => {}
        }
    }

    /// The worker's steps, with no time between them.
    #[inline(never)]
    fn dispatch_for_free(&mut self, id: DestinationId) {
        // Without its worker, the destination cannot be entered again from a delivery.
        let worker = self.destinations[id].worker.take();
        loop {
            let Destination { channel, outbox, worker: returned, .. } = &mut self.destinations[id];
            if let Some((effort, delivery)) = outbox.deliveries.pop_front() {
                let client = channel.roster().terms(delivery.seat).client;
                self.processor.evaluations += effort.evaluations;
                self.send_to_client(client, delivery);
                continue;
            }
            self.processor.evaluations += match channel {
                Channel::Queue(queue) if queue.is_stirred() => {
                    self.pass(id);
                    continue;
                }
                Channel::Queue(queue) => settle_for_free(queue, outbox),
                Channel::Topic(_) => std::mem::take(&mut outbox.effort).evaluations,
            };
            *returned = worker;
            return;
        }
    }

    /// Deliveries first, then the pass that new work calls for, and only then the passes still owed.
    #[inline(always)]
    pub(super) fn begin_dispatching(&mut self, id: DestinationId) -> Option<Step> {
        loop {
            let destination = &mut self.destinations[id];
            if let Some((effort, delivery)) = destination.outbox.deliveries.pop_front() {
                destination.in_hand = Some(delivery);
                let dispatch = self.processor.charge(Cause::Dispatch, self.broker.cost.dispatch);
                return Some(Step::Work(dispatch + self.pay(id, effort)));
            } else if !destination.outbox.is_empty() {
                let effort = std::mem::take(&mut destination.outbox.effort);
                return Some(Step::Work(self.pay(id, effort)));
            }
            match &mut destination.channel {
                Channel::Queue(queue) if queue.is_stirred() => self.pass(id),
                Channel::Queue(queue) => {
                    let evaluations = take_idle_passes(queue, self.broker.cost.selector);
                    return (evaluations > 0).then(|| {
                        Step::IdlePasses(self.pay(id, Effort { evaluations, parses: 0 }))
                    });
                }
                Channel::Topic(_) => return None,
            }
        }
    }

    #[inline(always)]
    fn pass(&mut self, id: DestinationId) {
        self.apply(id, |channel, cx| {
            if let Channel::Queue(queue) = channel {
                queue.pass(cx);
            }
        });
        self.settle_losses();
    }

    #[inline(always)]
    pub(super) fn complete_dispatching(&mut self, id: DestinationId) {
        let destination = &mut self.destinations[id];
        if let Some(delivery) = destination.in_hand.take() {
            let client = destination.channel.roster().terms(delivery.seat).client;
            self.send_to_client(client, delivery);
        }
    }

    #[inline]
    fn pay(&mut self, id: DestinationId, effort: Effort) -> Span {
        self.processor.evaluations += effort.evaluations;

        let cost = &self.broker.cost;
        let each = match self.destinations[id].channel {
            Channel::Queue(_) => cost.selector,
            Channel::Topic(_) => cost.topic_selector,
        };
        self.processor.charge(Cause::Selector, each * effort.evaluations)
            + self.processor.charge(Cause::Parse, cost.parse * effort.parses)
    }
}

/// Clears all the effort that a queue at rest has yet to pay for, and returns its evaluations.
#[inline(always)]
fn settle_for_free(queue: &mut Queue, outbox: &mut Outbox) -> u64 {
    let passes = queue.idle_passes_owed();
    queue.pay_idle_passes(passes);
    std::mem::take(&mut outbox.effort).evaluations + passes * queue.evaluations_per_idle_pass()
}

/// Takes one step's worth of the passes that a queue owes, and returns their evaluations.
#[inline]
fn take_idle_passes(queue: &mut Queue, evaluation: Span) -> u64 {
    let each = queue.evaluations_per_idle_pass();
    let fitting = IDLE_PASS_BULK.as_nanos().checked_div((evaluation * each).as_nanos());
    let passes = queue.idle_passes_owed().min(fitting.map_or(u64::MAX, |fitting| fitting.max(1)));
    queue.pay_idle_passes(passes);
    passes.saturating_mul(each)
}
