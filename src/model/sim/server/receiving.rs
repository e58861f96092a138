//! The broker's end of a producer's connection: receiving, the limits, and what a send waits for.

use super::links::Awaits;
use super::{SendState, Server, Step};
use crate::engine::Span;
use crate::metrics::Loss;
use crate::model::broker::ids::{ConnectionId, MessageId, ProducerId};
use crate::model::broker::{Cause, Role, Shortage};
use crate::model::sim::evidence::Incident;
use crate::model::sim::shared::Shared;
use crate::model::sim::timeline::{Event, FollowUp};
use crate::scenario::{Replies, Routing, WhenFull};

impl Server {
    /// Takes in what has arrived on a connection.
    #[inline(always)]
    pub fn read(&mut self, id: ConnectionId, cx: &mut Shared<'_>) {
        if cx.time.defer(FollowUp::Read(id)) {
            return;
        }
        let link = &self.producer_links[id];
        // A producer does not send a message for which it finds no destination.
        let is_unsent = link.copies.is_empty() && link.sends_each_copy() && !link.commits();
        if self.zero_cost.receivers || self.halted || is_unsent {
            self.admit(id, cx);
        } else {
            self.wake(link.receiver, Role::Receiver(id), cx);
        }
    }

    #[inline(never)]
    pub fn on_send_arriving(&mut self, id: ConnectionId, cx: &mut Shared<'_>) {
        self.producer_links[id].state = SendState::Unread;
        self.read(id, cx);
        cx.time.post(FollowUp::SendDue(self.producer_links[id].producer));
    }

    /// The step covers the copies up to the first that must be waited for.
    #[inline(always)]
    pub(super) fn begin_receiving(&self, id: ConnectionId, cx: &mut Shared<'_>) -> Option<Step> {
        let link = &self.producer_links[id];
        let cost = &cx.settings.cost;
        let processor = &mut cx.processor;
        if link.state != SendState::Unread {
            return None;
        }
        if link.is_plain {
            return Some(Step::Work(processor.charge(Cause::Receive, cost.receive)));
        }
        let mut copies = 0;
        let mut disk_work = if link.commits() { cost.persist } else { Span::ZERO };
        for &message in link.copies.iter().rev() {
            let persistent = cx.broker.messages[message].persistent;
            let needs_store = cx.broker.needs_store(message);
            let (awaits, pauses) = link.wait_for(persistent, needs_store, &cx.settings);
            copies += 1;
            if needs_store {
                disk_work += if awaits == Awaits::Disk { cost.persist } else { cost.store };
            }
            if pauses {
                break;
            }
        }
        let mut time = processor.charge(Cause::Receive, cost.receive * copies.max(1));
        time += processor.charge(Cause::Persist, disk_work);
        if link.is_new && !link.sends_each_copy() {
            time += processor.charge(Cause::Parse, cost.parse);
            time += processor.charge(Cause::Selector, cost.selector * link.rules.into());
        }
        if link.is_new && cx.plan.design.producers[link.producer].reply.is_some() {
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

    /// [`Self::admit`], with a short way for a plain message that finds room.
    #[inline(always)]
    pub(super) fn complete_receiving(&mut self, id: ConnectionId, cx: &mut Shared<'_>) {
        let link = &mut self.producer_links[id];
        if let (true, &[message]) = (link.is_plain, &link.copies[..])
            && let destination = cx.broker.destination_of(message)
            && cx.shortage(destination, false).is_none()
        {
            link.copies.clear();
            self.enqueue(destination, message, cx);
            if !cx.time.defer(FollowUp::EndSend(id)) {
                self.free_connection(id);
            }
        } else {
            self.admit(id, cx);
        }
    }

    /// Enters the connection's copies into their destinations, as far as the limits allow, and as far
    /// as the first that must be waited for.
    pub fn admit(&mut self, id: ConnectionId, cx: &mut Shared<'_>) {
        let link = &mut self.producer_links[id];
        link.is_plain = false;
        if std::mem::take(&mut link.is_new) {
            cx.processor.evaluations += u64::from(link.rules);
            if link.transaction.is_some() {
                link.add_to_transaction();
            }
        }
        while let Some(&message) = self.producer_links[id].copies.last() {
            if cx.time.defer(FollowUp::Admit(id)) {
                return;
            }
            let link = &mut self.producer_links[id];
            let destination = cx.broker.destination_of(message);
            let needs_store = cx.broker.needs_store(message);
            if link.delay.is_zero()
                && let Some(shortage) = cx.shortage(destination, needs_store)
            {
                cx.note_stall(link.producer, destination, shortage);
                if cx.plan.settings(destination).when_full != WhenFull::Reject {
                    return self.block(id, message, shortage, cx);
                }
                self.refuse_send(id, message, cx);
                continue;
            }
            let copy = &cx.broker.messages[message];
            let (awaits, pauses) = link.wait_for(copy.persistent, needs_store, &cx.settings);
            if awaits.max(link.awaits) == Awaits::Disk
                && needs_store
                && !link.wrote_first
                && !self.halted
                && cx.broker.model.dispatches_after_write()
            {
                return self.write_first(id, cx);
            }
            link.copies.pop();
            if link.blocked_since().is_some() {
                cx.waits.blocked(link.producer, cx.time.now);
            }
            (link.entered, link.awaits) = (Some(copy.number), link.awaits.max(awaits));
            if link.is_in_transaction
                && let Some(session) = link.listener
            {
                self.transactions.add(session, message, link.delay.is_zero(), cx);
            } else if link.delay.is_zero() {
                self.enqueue(destination, message, cx);
            } else {
                self.delays.schedule(message, link.delay, cx);
            }
            if pauses && !self.halted {
                break;
            }
        }
        self.end_send(id, cx);
    }

    /// Frees the connection, or has it wait.
    #[inline(always)]
    pub fn end_send(&mut self, id: ConnectionId, cx: &mut Shared<'_>) {
        if cx.time.defer(FollowUp::EndSend(id)) {
            return;
        }
        self.record_blocked_time(id, cx);
        let link = &mut self.producer_links[id];
        match (std::mem::take(&mut link.awaits), std::mem::take(&mut link.wrote_first)) {
            (Awaits::Nothing, _) => self.free_connection(id),
            (_, true) => self.wait(id, Awaits::Answer, cx),
            (awaits, false) => self.wait(id, awaits, cx),
        }
    }

    fn write_first(&mut self, id: ConnectionId, cx: &mut Shared<'_>) {
        self.record_blocked_time(id, cx);
        let link = &mut self.producer_links[id];
        (link.state, link.has_waited, link.wrote_first) = (SendState::Waiting, true, true);
        self.journal.write(Event::Confirmed(id), Span::ZERO, cx);
    }

    /// Refuses `copy`, and the later copies of its message where the refusal ends the routing.
    #[cold]
    fn refuse_send(&mut self, id: ConnectionId, copy: MessageId, cx: &mut Shared<'_>) {
        let number = cx.broker.messages[copy].number;
        self.refuse(id, copy, cx);
        let is_routed_by_broker = cx.plan.topology.routing() == Routing::Broker;
        if !is_routed_by_broker || !cx.broker.model.refusal_ends_routing(&cx.plan.design.broker) {
            return;
        }
        while let Some(&later) = self.producer_links[id].copies.last()
            && cx.broker.messages[later].number == number
        {
            self.refuse(id, later, cx);
        }
    }

    fn refuse(&mut self, id: ConnectionId, message: MessageId, cx: &mut Shared<'_>) {
        let link = &mut self.producer_links[id];
        let number = cx.broker.messages[message].number;
        link.copies.pop();
        let last = link.refused.replace(number);
        let Some(session) = link.listener else { return reject(message, last, cx) };
        // The refusal fails the service, so the message in hand is tried again and nothing is lost.
        if last.is_none() {
            cx.recorder.counts.rejected += 1.0;
        }
        if !link.is_in_transaction {
            return cx.discard(message);
        }
        if last.is_none() {
            // The rollback takes the send back, and the refusal still counts as one.
            cx.recorder.produced(link.producer.index());
        }
        self.transactions.add(session, message, false, cx);
    }

    #[cold]
    fn block(
        &mut self,
        id: ConnectionId,
        message: MessageId,
        shortage: Shortage,
        cx: &mut Shared<'_>,
    ) {
        let link = &mut self.producer_links[id];
        if let Some(sends) = link.listener.and_then(|session| cx.listener_sends.get_mut(&session)) {
            sends.blocked_by = Some((cx.broker.destination_of(message), shortage));
        }
        link.state = SendState::Blocked { since: link.blocked_since().unwrap_or(cx.time.now) };
        cx.await_room(id, message);
    }

    /// A producer's blocked time is the mean of its connections', or of its consumer's instances'.
    #[inline(always)]
    pub fn record_blocked_time(&self, id: ConnectionId, cx: &mut Shared<'_>) {
        let link = &self.producer_links[id];
        if let Some(since) = link.blocked_since() {
            let share = 1.0 / cx.plan.senders_of(link.producer) as f64;
            cx.waits.blocked(link.producer, cx.time.now);
            cx.recorder.blocked(link.producer.index(), (cx.time.now - since).scaled(share));
        }
    }

    pub fn on_room_freed(&mut self, cx: &mut Shared<'_>) {
        cx.awaiting_room.retry_is_scheduled = false;
        for id in std::mem::take(&mut cx.broker.awaiting_memory) {
            cx.broker.resume_paging(id);
            cx.time.post(FollowUp::WakeWorker(id));
        }
        for producer in std::mem::take(&mut cx.awaiting_room.scheduled) {
            cx.time.post(FollowUp::ReleaseScheduled(producer));
        }
        self.admit_blocked(cx);
    }

    /// All that there is room for get their turn before any sends again, so that none starves.
    pub fn admit_blocked(&mut self, cx: &mut Shared<'_>) {
        while !cx.time.defer(FollowUp::AdmitBlocked) {
            let Some(id) = cx.next_with_room() else {
                return cx
                    .awaiting_room
                    .released
                    .drain(..)
                    .for_each(|it| cx.time.post(FollowUp::SendDue(it)));
            };
            cx.awaiting_room.released.push(self.producer_links[id].producer);
            self.admit(id, cx);
        }
    }

    #[inline(always)]
    fn free_connection(&mut self, id: ConnectionId) {
        let link = &mut self.producer_links[id];
        link.state = SendState::Idle;
        self.idle_connections[link.producer].push(id);
    }

    fn wait(&mut self, id: ConnectionId, awaits: Awaits, cx: &mut Shared<'_>) {
        let link = &mut self.producer_links[id];
        // The answer travels to the producer and its next send back, unless the broker makes the next copy.
        let is_answered = link.copies.is_empty() || link.sends_each_copy();
        let is_last_of_listener = link.listener.is_some() && link.copies.is_empty();
        let trips = u64::from(is_answered) * if is_last_of_listener { 1 } else { 2 };
        let answer = cx.settings.network_delay * trips;
        let write = if awaits == Awaits::Disk { cx.settings.disk_write } else { Span::ZERO };
        if self.halted || ((write + answer).is_zero() && link.copies.is_empty()) {
            return self.free_connection(id);
        }
        (link.state, link.has_waited) = (SendState::Waiting, true);
        if awaits == Awaits::Disk {
            self.journal.write(Event::Confirmed(id), answer, cx);
        } else {
            cx.time.schedule(cx.time.now + answer, Event::Confirmed(id));
        }
    }

    pub fn on_confirmed(&mut self, id: ConnectionId, cx: &mut Shared<'_>) {
        let link = &mut self.producer_links[id];
        let producer = link.producer;
        if link.wrote_first {
            self.admit(id, cx);
        } else if link.copies.is_empty() {
            self.free_connection(id);
        } else {
            link.state = SendState::Unread;
            self.read(id, cx);
        }
        cx.time.post(FollowUp::SendDue(producer));
    }

    /// A producer has sent its last message, so each free connection commits what it has.
    #[cold]
    pub fn commit_open_transactions(&mut self, producer: ProducerId, cx: &mut Shared<'_>) {
        let links = &mut self.producer_links;
        for id in self.idle_connections[producer].extract_if(.., |id| links[*id].ask_for_commit()) {
            cx.time.post(FollowUp::Read(id));
        }
    }

    /// Enters the producer's scheduled messages that are due.
    #[inline(never)]
    pub fn release_scheduled(&mut self, producer: ProducerId, cx: &mut Shared<'_>) {
        while !cx.time.defer(FollowUp::ReleaseScheduled(producer))
            && let Some(message) = self.delays.first_due(producer, &cx.time)
        {
            if cx.is_down {
                cx.awaiting_room.scheduled.insert(producer);
                return;
            }
            let destination = cx.broker.destination_of(message);
            let shortage = cx.shortage(destination, cx.broker.needs_store(message));
            if let Some(shortage) = shortage {
                cx.note_stall(producer, destination, shortage);
                if cx.plan.settings(destination).when_full != WhenFull::Reject {
                    cx.waits.blocked(producer, cx.time.now);
                    cx.awaiting_room.scheduled.insert(producer);
                    return;
                }
            }
            self.delays.remove_first(producer);
            if shortage.is_some() {
                let last = self.delays.refused.insert(producer, cx.broker.messages[message].number);
                reject(message, last, cx);
            } else {
                if let Some(ttl) = cx.plan.design.producers[producer].ttl
                    && cx.broker.model.restarts_ttl_after_delay()
                {
                    cx.broker.messages[message].expires = cx.time.now + ttl;
                }
                self.enqueue(destination, message, cx);
            }
        }
    }
}

/// A message counts as rejected once, however many destinations refuse it. `last` is the number of the one before.
fn reject(copy: MessageId, last: Option<u32>, cx: &mut Shared<'_>) {
    if last != Some(cx.broker.messages[copy].number) {
        cx.recorder.counts.rejected += 1.0;
        cx.note(Incident::Rejected);
    }
    cx.record_lost_service(copy, Loss::Rejected);
    cx.discard(copy);
}
