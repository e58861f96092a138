//! The broker's end of a producer's connection: receiving, the memory limits, and the wait for the disk.

use super::threads::Cause;
use super::{Event, Simulation};
use crate::broker::evidence::Incident;
use crate::broker::ids::{ConnectionId, MessageId, ProducerId, ThreadId};
use crate::broker::scheduler::Role;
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
    was_refused: bool,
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
            was_refused: false,
            awaits_disk: false,
            sends_wait_for_disk: false,
        }
    }

    /// Its parcel has been packed, and has reached the broker.
    pub fn fill(&mut self, rules: u32) {
        self.rules = rules;
        (self.state, self.has_entered, self.was_refused) = (State::Unread, false, false);
    }

    /// Whether the producer fans out by itself, with one send for each message of the parcel.
    fn sends_each(&self) -> bool {
        self.rules == 0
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
    /// Has the broker take in what has arrived on a connection.
    #[inline(always)]
    pub(super) fn read_connection(&mut self, id: ConnectionId) {
        let Connection { receiver, rules, ref parcel, .. } = self.connections[id];
        // A producer does not send a message for which it finds no destination.
        let is_unsent = parcel.is_empty() && self.connections[id].sends_each();
        if self.processor.receivers_are_free || self.halted || is_unsent {
            self.processor.evaluations += u64::from(rules);
            self.admit(id);
        } else {
            self.wake(receiver, Role::Receiver(id));
        }
    }

    pub(super) fn begin_receiving(&mut self, id: ConnectionId) -> Option<Span> {
        let (connection, cost) = (&self.connections[id], &self.broker.cost);
        if !connection.has_unread() {
            return None;
        }
        let (mut sends, mut stored) = (0, 0);
        for &message in connection.parcel.iter().rev() {
            sends += 1;
            stored += u64::from(self.needs_store(message));
            if stored > 0 && connection.sends_each() {
                break;
            }
        }
        let mut time = self.processor.charge(Cause::Receive, cost.receive * sends.max(1));
        if !connection.sends_each() {
            self.processor.evaluations += u64::from(connection.rules);
            time += self.processor.charge(Cause::Parse, cost.parse);
            time += self.processor.charge(Cause::Selector, cost.selector * connection.rules.into());
        }
        time += self.processor.charge(Cause::Persist, cost.persist * stored);
        if self.producers[connection.producer].settings.reply.is_some() && !connection.has_entered {
            time += self.processor.charge(Cause::Lifecycle, self.cost_of_mailbox());
        }
        Some(time)
    }

    pub(super) fn complete_receiving(&mut self, id: ConnectionId) {
        self.admit(id);
        self.send_due_messages(self.connections[id].producer);
    }

    /// Enters the connection's message into its destinations, as far as their limits allow, and as
    /// far as the first synchronous send.
    #[inline]
    pub(super) fn admit(&mut self, id: ConnectionId) {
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
                self.refuse(id, message);
                continue;
            }
            connection.has_entered = true;
            connection.awaits_disk |= needs_store;
            let is_synchronous = needs_store && connection.sends_each();
            self.enqueue(destination, message);
            if is_synchronous && !self.halted {
                break;
            }
        }
        self.end_blocking(id);
        if std::mem::take(&mut self.connections[id].awaits_disk) {
            self.await_disk(id)
        } else {
            self.free_connection(id)
        }
    }

    /// It counts once, however many destinations refuse it.
    #[cold]
    fn refuse(&mut self, id: ConnectionId, message: MessageId) {
        if !std::mem::replace(&mut self.connections[id].was_refused, true) {
            self.recorder.counts.rejected += 1.0;
            self.note(Incident::Rejected);
        }
        self.discard(message);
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
        let is_instant = (self.broker.disk_write + self.broker.network_delay).is_zero();
        if self.halted || (is_instant && self.connections[id].parcel.is_empty()) {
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
        let connection = &mut self.connections[id];
        if connection.parcel.is_empty() {
            self.free_connection(id);
        } else {
            connection.state = State::Unread;
            self.read_connection(id);
        }
        self.send_due_messages(self.connections[id].producer);
    }
}
