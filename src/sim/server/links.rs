//! The connections between the broker and its clients, and what is on its way over each.

use std::collections::VecDeque;

use crate::broker::Delivery;
use crate::broker::ids::{MessageId, ProducerId, ThreadId};
use crate::engine::SimTime;
use crate::sim::timeline::Packet;

/// A session's connection. All packets take equally long, so none overtakes another.
pub(in crate::sim) struct SessionLink {
    pub sender: ThreadId,
    pub ack_reader: ThreadId,
    /// Oldest first. The last `unsent` wait for the sender, and the others are on the wire.
    pub to_session: VecDeque<Delivery>,
    pub unsent: u32,
    /// Oldest first. The first `unread` wait for the ack reader, and the others are on the wire.
    pub to_broker: VecDeque<Packet>,
    pub unread: u32,
}

/// One of a producer's connections. It carries one message at a time.
pub(in crate::sim) struct ProducerLink {
    pub producer: ProducerId,
    pub receiver: ThreadId,
    pub state: SendState,
    /// A copy of the message for each destination that it has yet to enter, the next one last.
    pub copies: Vec<MessageId>,
    /// The rules that a router in the broker evaluates for it.
    pub rules: u32,
    /// Whether it has entered some destination, and whether some destination has refused it.
    pub has_entered: bool,
    pub was_refused: bool,
    pub awaits_disk: bool,
    pub has_awaited_disk: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::sim) enum SendState {
    Idle,
    Unread,
    Blocked {
        since: SimTime,
    },
    /// A persistent send is synchronous.
    AwaitingDisk,
}

impl SessionLink {
    pub fn new(sender: ThreadId, ack_reader: ThreadId) -> Self {
        let (to_session, to_broker) = (VecDeque::new(), VecDeque::new());
        Self { sender, ack_reader, to_session, unsent: 0, to_broker, unread: 0 }
    }
}

impl ProducerLink {
    pub fn new(producer: ProducerId, receiver: ThreadId) -> Self {
        Self {
            producer,
            receiver,
            state: SendState::Idle,
            copies: Vec::new(),
            rules: 0,
            has_entered: false,
            was_refused: false,
            awaits_disk: false,
            has_awaited_disk: false,
        }
    }

    /// The message in `copies` has reached the broker.
    pub fn arrive(&mut self, rules: u32) {
        self.rules = rules;
        (self.state, self.has_entered, self.was_refused) = (SendState::Unread, false, false);
    }

    /// Whether the producer fans out by itself, with one send for each copy.
    pub fn sends_each_copy(&self) -> bool {
        self.rules == 0
    }

    pub fn blocked_since(&self) -> Option<SimTime> {
        if let SendState::Blocked { since } = self.state { Some(since) } else { None }
    }

    /// Whether it sends persistent messages one at a time, and no limit is in its way.
    pub fn is_synchronous(&self) -> bool {
        self.has_awaited_disk && self.blocked_since().is_none()
    }
}
