//! From a destination to a session and back: the worker's serial dispatch, the sender, and the reader
//! of acknowledgements.

use super::{Server, Step};
use crate::engine::Span;
use crate::model::broker::ids::{DestinationId, MessageId, SessionId};
use crate::model::broker::{Cause, Delivery, Effort, Role, Task, Worker};
use crate::model::sim::shared::Shared;
use crate::model::sim::timeline::{Event, FollowUp, Packet};

impl Server {
    /// Puts a message that has been admitted on its destination.
    #[inline(always)]
    pub fn enqueue(&mut self, id: DestinationId, message: MessageId, cx: &mut Shared<'_>) {
        let destination = &cx.broker.destinations[id];
        if destination.queue().is_none() {
            return self.publish(id, message, cx);
        }
        let worker = destination.worker;
        cx.record_enqueued(message);
        let can_run = !self.halted
            && match worker {
                Worker::ZeroCost => true,
                Worker::Thread { thread, .. } => self.scheduler.would_run_worker(thread),
                Worker::Missing | Worker::ZeroCostRunning => false,
            };
        let Some(delivery) = cx.broker.send(id, message, can_run, cx.time.now) else {
            return self.wake_worker(id, cx);
        };
        if let Worker::Thread { thread, .. } = worker {
            if let Some(delivery) = delivery {
                cx.broker.destinations[id].leave_in_outbox(delivery);
            }
            return self.wake(thread, Role::Worker(id), cx);
        }
        let is_done = end_zero_cost_step(id, cx);
        if let Some(delivery) = delivery {
            self.deliver(id, delivery, cx);
        }
        if !is_done {
            self.wake_worker(id, cx);
        }
    }

    #[inline(never)]
    fn publish(&mut self, id: DestinationId, message: MessageId, cx: &mut Shared<'_>) {
        cx.broker.publish(id, message, &mut self.published, cx.time.now);
        cx.recorder.counts.unmatched += f64::from(self.published.copies.is_empty());
        for copy in self.published.copies.drain(..) {
            cx.count_against_limits();
            if let Some(countdown) = cx.countdown(copy) {
                cx.countdowns[countdown] += 1;
            }
            cx.record_enqueued(copy);
        }
        let sent = cx.broker.messages[message].sent();
        self.published.absent.drain(..).for_each(|subscriber| cx.record_missed(sent, subscriber));
        cx.discard(message);
        self.wake_worker(id, cx);
    }

    #[inline(always)]
    fn acknowledge(&mut self, session: SessionId, delivery: Delivery, cx: &mut Shared<'_>) {
        let id = cx.release(delivery.message);
        let subscription = delivery.subscription;
        let now = cx.time.now;
        let costs_nothing =
            matches!(cx.broker.destinations[id].worker, Worker::ZeroCost) && !self.halted;
        if costs_nothing
            && let Some((message, evaluations)) =
                cx.broker.acknowledge_and_refill(id, subscription, now)
        {
            cx.processor.evaluations += evaluations + cx.broker.take_all_evaluations(id);
            return self.send_to_session(session, Delivery { subscription, message }, cx);
        }
        cx.broker.acknowledge(id, subscription, now);
        if !(costs_nothing && end_zero_cost_step(id, cx)) {
            self.wake_worker(id, cx);
        }
    }

    /// Acts on whatever a destination's rules have decided.
    #[inline(never)]
    pub fn wake_worker(&mut self, id: DestinationId, cx: &mut Shared<'_>) {
        cx.end_losses();
        if std::mem::take(&mut cx.broker.memory.has_freed_early) {
            cx.retry_those_awaiting_room();
        }
        if self.halted
            || cx.time.defer(FollowUp::WakeWorker(id))
            || !cx.broker.destinations[id].has_work()
        {
            return;
        }
        match cx.broker.destinations[id].worker {
            Worker::Thread { thread, .. } => self.wake(thread, Role::Worker(id), cx),
            Worker::ZeroCost => self.dispatch(id, cx),
            Worker::Missing | Worker::ZeroCostRunning => {}
        }
    }

    /// A zero-cost worker's steps, with no time between them.
    #[inline(never)]
    pub fn dispatch(&mut self, id: DestinationId, cx: &mut Shared<'_>) {
        cx.broker.destinations[id].worker = Worker::ZeroCostRunning;
        while !cx.time.defer(FollowUp::Dispatch(id)) {
            match cx.broker.destinations[id].next_task() {
                Task::Deliver(effort, delivery) => {
                    cx.processor.evaluations += effort.evaluations;
                    self.deliver(id, delivery, cx);
                }
                Task::Search(effort) => cx.processor.evaluations += effort.evaluations,
                Task::Pass => pass(id, cx),
                Task::Idle => {
                    cx.processor.evaluations += cx.broker.take_all_evaluations(id);
                    cx.broker.destinations[id].worker = Worker::ZeroCost;
                    return;
                }
            }
        }
    }

    /// The passes still owed come last, so that they hold nothing up.
    #[inline(always)]
    pub(super) fn begin_dispatching(
        &mut self,
        id: DestinationId,
        cx: &mut Shared<'_>,
    ) -> Option<Step> {
        loop {
            match cx.broker.destinations[id].next_task() {
                Task::Deliver(effort, delivery) => {
                    if let Worker::Thread { paying_for, .. } =
                        &mut cx.broker.destinations[id].worker
                    {
                        *paying_for = Some(delivery);
                    }
                    let dispatch = cx.processor.charge(Cause::Dispatch, cx.settings.cost.dispatch);
                    return Some(Step::Work(dispatch + pay(id, effort, cx)));
                }
                Task::Search(effort) => return Some(Step::Work(pay(id, effort, cx))),
                Task::Pass => pass(id, cx),
                Task::Idle => {
                    let evaluations = cx.broker.take_idle_passes(id);
                    let effort = Effort { evaluations, ..Effort::default() };
                    return (evaluations > 0).then(|| Step::IdlePasses(pay(id, effort, cx)));
                }
            }
        }
    }

    #[inline(always)]
    pub(super) fn complete_dispatching(&mut self, id: DestinationId, cx: &mut Shared<'_>) {
        if let Worker::Thread { paying_for, .. } = &mut cx.broker.destinations[id].worker
            && let Some(delivery) = paying_for.take()
        {
            self.deliver(id, delivery, cx);
        }
    }

    #[inline(always)]
    fn deliver(&mut self, from: DestinationId, delivery: Delivery, cx: &mut Shared<'_>) {
        let session = cx.broker.destinations[from].session_of(delivery.subscription);
        self.send_to_session(session, delivery, cx);
    }

    #[inline(always)]
    fn send_to_session(&mut self, id: SessionId, delivery: Delivery, cx: &mut Shared<'_>) {
        cx.processor.dispatches += 1;
        cx.waits.dispatched(cx.broker.messages.match_set(delivery.message), id, cx.time.now);
        if self.zero_cost.senders && cx.settings.network_delay.is_zero() {
            return cx.time.post(FollowUp::Deliver(id, delivery));
        }
        let link = &mut self.session_links[id];
        link.to_session.push_back(delivery);
        link.unsent += 1;
        let sender = link.sender;
        if self.zero_cost.senders {
            self.complete_sending(id, cx);
        } else {
            self.wake(sender, Role::Sender(id), cx);
        }
    }

    #[inline(always)]
    pub(super) fn complete_sending(&mut self, id: SessionId, cx: &mut Shared<'_>) {
        let link = &mut self.session_links[id];
        let delay = cx.settings.network_delay;
        for _ in 0..std::mem::take(&mut link.unsent) {
            if !delay.is_zero() {
                cx.time.schedule(cx.time.now + delay, Event::ReachesSession(id));
            } else if let Some(delivery) = link.to_session.pop_front() {
                cx.time.post(FollowUp::Deliver(id, delivery));
            }
        }
    }

    #[inline(always)]
    pub fn send_to_broker(&mut self, id: SessionId, packet: Packet, cx: &mut Shared<'_>) {
        let delay = cx.settings.network_delay;
        if !delay.is_zero() {
            self.session_links[id].to_broker.push_back(packet);
            if !matches!(packet, Packet::Commit) {
                cx.time.schedule(cx.time.now + delay, Event::ReachesBroker(id));
            }
        } else if cx.time.defer(FollowUp::SendToBroker(id, packet)) {
        } else if self.zero_cost.ack_readers {
            self.handle(id, packet, cx);
        } else {
            self.hand_to_reader(id, packet, cx);
        }
    }

    #[inline(never)]
    fn hand_to_reader(&mut self, id: SessionId, packet: Packet, cx: &mut Shared<'_>) {
        self.session_links[id].to_broker.push_back(packet);
        self.on_reaching_broker(id, cx);
    }

    #[inline(always)]
    pub fn on_reaching_broker(&mut self, id: SessionId, cx: &mut Shared<'_>) {
        let link = &mut self.session_links[id];
        link.arrive();
        let reader = link.ack_reader;
        if self.zero_cost.ack_readers {
            for _ in 0..link.unread {
                self.complete_reading(id, cx);
            }
        } else {
            self.wake(reader, Role::AckReader(id), cx);
        }
    }

    #[inline(always)]
    pub(super) fn begin_reading(&self, id: SessionId, cx: &mut Shared<'_>) -> Option<Step> {
        let link = &self.session_links[id];
        let cost = &cx.settings.cost;
        Some(Step::Work(match link.to_broker.front().filter(|_| link.unread > 0)? {
            Packet::Ack(_) | Packet::Control(..) | Packet::Redeliver(..) => {
                cx.processor.charge(Cause::Ack, cost.ack)
            }
            Packet::Commit => cx.processor.charge(Cause::Persist, cost.persist),
            Packet::Subscribe(..) => cx.processor.charge(Cause::Lifecycle, cost.consumer),
            Packet::Reply(_) => cx.processor.charge(Cause::Receive, cost.receive),
        }))
    }

    pub fn complete_reading(&mut self, id: SessionId, cx: &mut Shared<'_>) {
        let link = &mut self.session_links[id];
        if link.unread > 0
            && let Some(packet) = link.to_broker.pop_front()
        {
            link.unread -= 1;
            self.handle(id, packet, cx);
        }
    }

    #[inline(always)]
    fn handle(&mut self, session: SessionId, packet: Packet, cx: &mut Shared<'_>) {
        match packet {
            Packet::Ack(delivery) => self.acknowledge(session, delivery, cx),
            other => self.handle_other(session, other, cx),
        }
    }

    #[inline(never)]
    fn handle_other(&mut self, session: SessionId, packet: Packet, cx: &mut Shared<'_>) {
        match packet {
            Packet::Ack(_) => unreachable!("it has a path of its own"),
            Packet::Reply(reply) => cx.time.post(FollowUp::EnqueueReply(reply)),
            // A commit syncs the journal even for messages that are not persistent.
            Packet::Commit => {
                if self.transactions.is_committing(session) {
                    self.journal.write_with(Event::CommitWritten(session));
                }
                self.journal.write(Event::Committed(session), cx.settings.network_delay, cx)
            }
            Packet::Subscribe(id, subscription) => {
                if self.session_links[session].wants_subscription {
                    cx.broker.subscribe(id, subscription, cx.time.now);
                    self.wake_worker(id, cx);
                }
            }
            Packet::Control(id, subscription, flow) => {
                cx.broker.control(id, subscription, flow, cx.time.now);
                self.wake_worker(id, cx);
            }
            Packet::Redeliver(delivery, delay) => {
                self.delays.redeliver_later(delivery, delay, cx);
                self.wake_worker(cx.broker.destination_of(delivery.message), cx);
            }
        }
    }

    pub fn on_redelivery_due(&mut self, message: MessageId, cx: &mut Shared<'_>) {
        cx.waits.delay_ends(cx.broker.messages.match_set(message));
        self.delays.redeliver(message, cx);
        self.wake_worker(cx.broker.destination_of(message), cx);
    }
}

/// Takes back deliveries that a closed subscription will not process, oldest first.
#[inline(never)]
pub(in crate::model::sim) fn take_back(
    session: SessionId,
    deliveries: &[Delivery],
    cx: &mut Shared<'_>,
) {
    let mut last = None;
    for delivery in deliveries {
        cx.count_against_limits();
        cx.waits.returned(cx.broker.messages.match_set(delivery.message), session, &mut cx.time);
        let destination = cx.broker.destination_of(delivery.message);
        if last.replace(destination) != Some(destination) {
            cx.time.post(FollowUp::WakeWorker(destination));
        }
    }
    cx.broker.give_back(deliveries, cx.time.now);
}

/// If a queue's zero-cost worker has nothing to move, pays for its search and returns true.
#[inline(always)]
fn end_zero_cost_step(id: DestinationId, cx: &mut Shared<'_>) -> bool {
    let is_done = cx.broker.destinations[id].queue().is_some_and(|queue| !queue.needs_dispatch());
    if is_done {
        cx.processor.evaluations += cx.broker.take_all_evaluations(id);
    }
    is_done
}

#[inline(always)]
fn pass(id: DestinationId, cx: &mut Shared<'_>) {
    cx.broker.pass(id, cx.time.now);
    cx.end_losses();
}

#[inline(always)]
fn pay(id: DestinationId, effort: Effort, cx: &mut Shared<'_>) -> Span {
    if effort.is_zero() {
        return Span::ZERO;
    }
    cx.processor.evaluations += effort.evaluations;
    let cost = &cx.settings.cost;
    cx.processor.charge(Cause::Selector, cx.broker.destinations[id].evaluation * effort.evaluations)
        + cx.processor.charge(Cause::Parse, cost.parse * effort.parses.into())
        + cx.processor.charge(Cause::Persist, cost.read_back * effort.reads.into())
}
