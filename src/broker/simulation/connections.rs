//! The broker's end of a producer's connection: receiving, the memory limits, and the wait for the disk.

use super::threads::Cause;
use super::{Event, Simulation};
use crate::broker::evidence::Mishap;
use crate::broker::ids::{ConnectionId, MessageId, ProducerId, ThreadId};
use crate::engine::{SimTime, Span};
use crate::scenario::WhenFull;

pub(super) struct Connection {
    pub producer: ProducerId,
    pub receiver: ThreadId,
    state: State,
    /// One message for each destination that it has yet to enter, the next one last.
    pub parcel: Vec<MessageId>,
    /// The rules that a router in the broker evaluates for it.
    rules: u32,
    has_entered: bool,
    awaits_disk: bool,
    sends_wait_for_disk: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Idle,
    Unread,
    Blocked {
        since: SimTime,
    },
    /// A persistent send is synchronous.
    AwaitingDisk,
}

/// Sends that arrive during one write share the next.
#[derive(Default)]
pub(super) struct Journal {
    writing: Vec<ConnectionId>,
    waiting: Vec<ConnectionId>,
}

impl Connection {
    pub fn new(producer: ProducerId, receiver: ThreadId) -> Self {
        let parcel = Vec::new();
        Self {
            producer,
            receiver,
            state: State::Idle,
            parcel,
            rules: 0,
            has_entered: false,
            awaits_disk: false,
            sends_wait_for_disk: false,
        }
    }

    /// Its parcel has been packed, and has reached the broker.
    pub fn fill(&mut self, rules: u32) {
        self.rules = rules;
        (self.state, self.has_entered, self.awaits_disk) = (State::Unread, false, false);
    }

    pub fn has_unread(&self) -> bool {
        self.state == State::Unread
    }

    pub fn blocked_since(&self) -> Option<SimTime> {
        if let State::Blocked { since } = self.state { Some(since) } else { None }
    }

    pub fn is_awaiting_disk(&self) -> bool {
        self.state == State::AwaitingDisk
    }

    /// Whether it sends persistent messages one at a time, and no limit is in its way.
    pub fn is_synchronous(&self) -> bool {
        self.sends_wait_for_disk && self.blocked_since().is_none()
    }

    /// Whether its message has entered some destination.
    pub fn has_entered(&self) -> bool {
        self.has_entered
    }
}

impl Simulation<'_> {
    pub(super) fn begin_receiving(&mut self, id: ConnectionId) -> Option<Span> {
        let (connection, cost) = (&self.connections[id], &self.broker.cost);
        if !connection.has_unread() {
            return None;
        }
        // A message that the producer finds no destination for is never sent.
        let is_routed_here = connection.rules > 0;
        let sends = connection.parcel.len().max(is_routed_here.into()) as u64;
        let mut time = self.processor.charge(Cause::Receive, cost.receive * sends);
        if is_routed_here {
            self.processor.evaluations += u64::from(connection.rules);
            time += self.processor.charge(Cause::Parse, cost.parse);
            time += self.processor.charge(Cause::Selector, cost.selector * connection.rules.into());
        }
        let stored =
            connection.parcel.iter().filter(|&&message| self.needs_store(message)).count() as u64;
        time += self.processor.charge(Cause::Persist, cost.persist * stored);
        if self.producers[connection.producer].settings.reply.is_some() {
            time += self.processor.charge(Cause::Lifecycle, self.cost_of_mailbox());
        }
        Some(time)
    }

    pub(super) fn complete_receiving(&mut self, id: ConnectionId) {
        self.admit(id);
        self.send_due_messages(self.connections[id].producer);
    }

    /// Enters the connection's message into its destinations, as far as their limits allow.
    #[inline]
    pub(super) fn admit(&mut self, id: ConnectionId) {
        let mut was_refused = false;
        while let Some(&message) = self.connections[id].parcel.last() {
            let (destination, needs_store) =
                (self.messages.audience(message).destination, self.needs_store(message));
            let shortage = self.memory.shortage(destination, needs_store);
            if let Some(shortage) = shortage {
                self.note_stall(self.connections[id].producer, destination, shortage);
                if self.settings(destination).when_full != WhenFull::Reject {
                    return self.block(id);
                }
            }
            let connection = &mut self.connections[id];
            connection.parcel.pop();
            if shortage.is_some() {
                was_refused = true;
                self.discard(message);
            } else {
                connection.has_entered = true;
                connection.awaits_disk |= needs_store;
                self.enqueue(destination, message);
            }
        }
        if was_refused {
            self.recorder.counts.rejected += 1.0;
            self.note(Mishap::Rejected);
        }
        self.end_blocking(id);
        if self.connections[id].awaits_disk {
            self.await_disk(id)
        } else {
            self.free_connection(id)
        }
    }

    #[inline(always)]
    fn needs_store(&self, message: MessageId) -> bool {
        self.messages[message].persistent
            && self.destinations[self.messages.audience(message).destination].stores()
    }

    #[cold]
    fn block(&mut self, id: ConnectionId) {
        let connection = &mut self.connections[id];
        connection.state = State::Blocked { since: connection.blocked_since().unwrap_or(self.now) };
        self.blocked.push(id);
    }

    /// A producer's blocked time is the mean of its connections'.
    #[inline(always)]
    pub(super) fn end_blocking(&mut self, id: ConnectionId) {
        let connection = &self.connections[id];
        if let Some(since) = connection.blocked_since() {
            let share = 1.0 / f64::from(self.producers[connection.producer].settings.connections);
            self.recorder.blocked(connection.producer.index(), (self.now - since).scaled(share));
        }
    }

    /// All that wait get their turn before any sends again, so that none starves.
    pub(super) fn on_room_freed(&mut self) {
        self.retry_scheduled = false;
        let waiting = std::mem::take(&mut self.blocked);
        waiting.iter().for_each(|&connection| self.admit(connection));
        waiting
            .iter()
            .for_each(|&connection| self.send_due_messages(self.connections[connection].producer));
    }

    #[inline(always)]
    pub(super) fn free_connection(&mut self, id: ConnectionId) {
        let connection = &mut self.connections[id];
        connection.state = State::Idle;
        self.producers[connection.producer].idle.push(id);
    }

    fn await_disk(&mut self, id: ConnectionId) {
        if self.halted || (self.broker.disk_write + self.broker.network_delay).is_zero() {
            return self.free_connection(id);
        }
        let connection = &mut self.connections[id];
        (connection.state, connection.sends_wait_for_disk) = (State::AwaitingDisk, true);
        self.journal.waiting.push(id);
        if self.journal.writing.is_empty() {
            self.start_write();
        }
    }

    fn start_write(&mut self) {
        std::mem::swap(&mut self.journal.writing, &mut self.journal.waiting);
        self.events.schedule(self.now + self.broker.disk_write, Event::DiskWritten);
    }

    pub(super) fn on_disk_written(&mut self) {
        // The receipt travels to the producer, and its next message back.
        let next_arrival = self.now + self.broker.network_delay * 2;
        for connection in self.journal.writing.drain(..) {
            self.events.schedule(next_arrival, Event::Confirmed(connection));
        }
        if !self.journal.waiting.is_empty() {
            self.start_write();
        }
    }

    pub(super) fn on_confirmed(&mut self, id: ConnectionId) {
        self.free_connection(id);
        self.send_due_messages(self.connections[id].producer);
    }
}
