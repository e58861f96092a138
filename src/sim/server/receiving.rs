//! The broker's end of a producer's connection: receiving, the memory limits, and the wait for the disk.

use super::{SendState, Server, Step};
use crate::broker::ids::{ConnectionId, MessageId};
use crate::broker::{Cause, Role};
use crate::engine::Span;
use crate::scenario::{Replies, WhenFull};
use crate::sim::evidence::Incident;
use crate::sim::shared::Shared;
use crate::sim::timeline::{Event, FollowUp};

/// Sends that arrive during one write share the next.
#[derive(Default)]
pub(super) struct Journal {
    writing: Vec<ConnectionId>,
    waiting: Vec<ConnectionId>,
}

impl Journal {
    fn start_write(&mut self, cx: &mut Shared<'_>) {
        if self.writing.is_empty() && !self.waiting.is_empty() {
            std::mem::swap(&mut self.writing, &mut self.waiting);
            cx.time.schedule(cx.time.now + cx.settings.disk_write, Event::DiskWritten);
        }
    }
}

impl Server {
    /// Takes in what has arrived on a connection.
    #[inline(always)]
    pub fn read(&mut self, id: ConnectionId, cx: &mut Shared<'_>) {
        if cx.time.defer(FollowUp::Read(id)) {
            return;
        }
        let link = &self.producer_links[id];
        // A producer does not send a message for which it finds no destination.
        let is_unsent = link.copies.is_empty() && link.sends_each_copy();
        if self.free.receivers || self.halted || is_unsent {
            cx.processor.evaluations += u64::from(link.rules);
            self.admit(id, cx);
        } else {
            self.wake(link.receiver, Role::Receiver(id), cx);
        }
    }

    #[inline]
    pub(super) fn begin_receiving(&self, id: ConnectionId, cx: &mut Shared<'_>) -> Option<Step> {
        let (link, cost, processor) =
            (&self.producer_links[id], &cx.settings.cost, &mut cx.processor);
        if link.state != SendState::Unread {
            return None;
        }
        let (mut sends, mut stored) = (0, 0);
        for &message in link.copies.iter().rev() {
            sends += 1;
            stored += u64::from(cx.broker.needs_store(message));
            if stored > 0 && link.sends_each_copy() {
                break;
            }
        }
        let mut time = processor.charge(Cause::Receive, cost.receive * sends.max(1));
        if !link.sends_each_copy() {
            processor.evaluations += u64::from(link.rules);
            time += processor.charge(Cause::Parse, cost.parse);
            time += processor.charge(Cause::Selector, cost.selector * link.rules.into());
        }
        if stored > 0 {
            time += processor.charge(Cause::Persist, cost.persist * stored);
        }
        if cx.plan.design.producers[link.producer].reply.is_some() && !link.has_entered {
            // A request pays for opening and closing what its reply comes through.
            let lifecycle = match cx.plan.design.replies {
                Replies::Selector => cost.consumer,
                Replies::PerClient => Span::ZERO,
                Replies::Temporary => cost.consumer + cost.destination,
            };
            time += processor.charge(Cause::Lifecycle, lifecycle);
        }
        Some(Step::Work(time))
    }

    /// Enters the connection's message into its destinations, as far as their limits allow, and as
    /// far as the first synchronous send.
    pub fn admit(&mut self, id: ConnectionId, cx: &mut Shared<'_>) {
        while let Some(&message) = self.producer_links[id].copies.last() {
            if cx.time.defer(FollowUp::Admit(id)) {
                return;
            }
            let link = &mut self.producer_links[id];
            let destination = cx.broker.destination_of(message);
            let needs_store = cx.broker.needs_store(message);
            if let Some(shortage) = cx.broker.memory.shortage(destination, needs_store) {
                cx.note_stall(link.producer, destination, shortage);
                if cx.plan.settings(destination).when_full != WhenFull::Reject {
                    return self.block(id, cx);
                }
                self.refuse(id, message, cx);
                continue;
            }
            link.copies.pop();
            link.has_entered = true;
            link.awaits_disk |= needs_store;
            let is_synchronous = needs_store && link.sends_each_copy();
            self.enqueue(destination, message, cx);
            if is_synchronous && !self.halted {
                break;
            }
        }
        self.end_send(id, cx);
    }

    /// Frees the connection, or has it wait for the disk.
    #[inline(always)]
    pub fn end_send(&mut self, id: ConnectionId, cx: &mut Shared<'_>) {
        if cx.time.defer(FollowUp::EndSend(id)) {
            return;
        }
        self.record_blocked_time(id, cx);
        if std::mem::take(&mut self.producer_links[id].awaits_disk) {
            self.await_disk(id, cx)
        } else {
            self.free_connection(id)
        }
    }

    /// A message counts as rejected once, however many destinations refuse it.
    #[cold]
    fn refuse(&mut self, id: ConnectionId, message: MessageId, cx: &mut Shared<'_>) {
        let link = &mut self.producer_links[id];
        link.copies.pop();
        if !std::mem::replace(&mut link.was_refused, true) {
            cx.recorder.counts.rejected += 1.0;
            cx.note(Incident::Rejected);
        }
        cx.discard(message);
    }

    #[cold]
    fn block(&mut self, id: ConnectionId, cx: &mut Shared<'_>) {
        let link = &mut self.producer_links[id];
        link.state = SendState::Blocked { since: link.blocked_since().unwrap_or(cx.time.now) };
        cx.awaiting_room.connections.push(id);
    }

    /// A producer's blocked time is the mean of its connections'.
    #[inline(always)]
    pub fn record_blocked_time(&self, id: ConnectionId, cx: &mut Shared<'_>) {
        let link = &self.producer_links[id];
        if let Some(since) = link.blocked_since() {
            let share = 1.0 / f64::from(cx.plan.design.producers[link.producer].connections);
            cx.recorder.blocked(link.producer.index(), (cx.time.now - since).scaled(share));
        }
    }

    /// All that wait get their turn before any sends again, so that none starves.
    pub fn on_room_freed(&mut self, cx: &mut Shared<'_>) {
        let waiting = std::mem::take(&mut cx.awaiting_room);
        for id in std::mem::take(&mut cx.broker.awaiting_memory) {
            cx.broker.resume_paging(id);
            cx.time.post(FollowUp::WakeWorker(id));
        }
        for &id in &waiting.connections {
            cx.time.post(FollowUp::Admit(id));
        }
        for &id in &waiting.connections {
            cx.time.post(FollowUp::SendDue(self.producer_links[id].producer));
        }
    }

    #[inline(always)]
    fn free_connection(&mut self, id: ConnectionId) {
        let link = &mut self.producer_links[id];
        link.state = SendState::Idle;
        self.idle_connections[link.producer].push(id);
    }

    fn await_disk(&mut self, id: ConnectionId, cx: &mut Shared<'_>) {
        let link = &mut self.producer_links[id];
        let is_instant = (cx.settings.disk_write + cx.settings.network_delay).is_zero();
        if self.halted || (is_instant && link.copies.is_empty()) {
            return self.free_connection(id);
        }
        (link.state, link.has_awaited_disk) = (SendState::AwaitingDisk, true);
        self.journal.waiting.push(id);
        self.journal.start_write(cx);
    }

    pub fn on_disk_written(&mut self, cx: &mut Shared<'_>) {
        // The receipt travels to the producer, and its next message back.
        let next_arrival = cx.time.now + cx.settings.network_delay * 2;
        for connection in self.journal.writing.drain(..) {
            cx.time.schedule(next_arrival, Event::Confirmed(connection));
        }
        self.journal.start_write(cx);
    }

    pub fn on_confirmed(&mut self, id: ConnectionId, cx: &mut Shared<'_>) {
        let link = &mut self.producer_links[id];
        let producer = link.producer;
        if link.copies.is_empty() {
            self.free_connection(id);
        } else {
            link.state = SendState::Unread;
            self.read(id, cx);
        }
        cx.time.post(FollowUp::SendDue(producer));
    }
}
