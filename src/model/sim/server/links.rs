//! The connections between the broker and its clients, and what is on its way over each.

use std::collections::VecDeque;

use crate::engine::{SimTime, Span};
use crate::model::broker::Delivery;
use crate::model::broker::ids::{MessageId, ProducerId, SessionId, ThreadId};
use crate::model::sim::timeline::Packet;
use crate::scenario::{BrokerSettings, FanOutWrites, Producer};

/// A session's connection. All packets take equally long, so none overtakes another.
pub(in crate::model::sim) struct SessionLink {
    pub sender: ThreadId,
    pub ack_reader: ThreadId,
    /// Oldest first. The last `unsent` wait for the sender, and the others are on the wire.
    pub to_session: VecDeque<Delivery>,
    pub unsent: u32,
    /// Oldest first. The first `unread` wait for the ack reader, and the others are on the wire.
    pub to_broker: VecDeque<Packet>,
    pub unread: u32,
    /// False once the session has closed, so that a subscription still on its way is void.
    pub wants_subscription: bool,
}

/// One of a producer's connections. It carries one message, or one commit, at a time.
pub(in crate::model::sim) struct ProducerLink {
    pub producer: ProducerId,
    pub receiver: ThreadId,
    pub state: SendState,
    /// A copy of the message for each destination that it has yet to enter, the next one last.
    pub copies: Vec<MessageId>,
    /// Whether the broker has yet to take a first step on the message.
    pub is_new: bool,
    /// Whether it is one copy that no router made, that nothing waits for and that needs no more than `receive`.
    pub is_plain: bool,
    /// The rules that a router in the broker evaluates for it.
    pub rules: u32,
    /// The numbers of the last message that entered some destination, and that some refused.
    pub entered: Option<u32>,
    pub refused: Option<u32>,
    /// What must happen before the connection goes on.
    pub awaits: Awaits,
    pub has_waited: bool,
    /// Whether the write that it waits for is made before its copies enter their destinations.
    pub wrote_first: bool,
    pub mode: SendMode,
    pub transaction: Option<Box<Transaction>>,
    pub delay: Span,
    /// Whether its producer has `after`, and sends in the transaction of its consumer.
    pub is_in_transaction: bool,
    /// The session whose listener waits for this send.
    pub listener: Option<SessionId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::model::sim) enum SendState {
    Idle,
    /// A listener's send is on its way to the broker.
    Travelling,
    Unread,
    Blocked {
        since: SimTime,
    },
    /// A synchronous send, or a commit, is on its way to the disk and back.
    Waiting,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::model::sim) enum Awaits {
    #[default]
    Nothing,
    Answer,
    Disk,
}

/// Which sends wait for the broker's answer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::model::sim) enum SendMode {
    NoneWaits,
    PersistentWait,
    AllWait,
}

/// What a transacted session has sent since its last commit.
pub(in crate::model::sim) struct Transaction {
    batch: u32,
    messages: u32,
    pub copies: Vec<MessageId>,
}

impl SessionLink {
    pub fn new(sender: ThreadId, ack_reader: ThreadId) -> Self {
        let to_session = VecDeque::new();
        let to_broker = VecDeque::new();
        Self {
            sender,
            ack_reader,
            to_session,
            unsent: 0,
            to_broker,
            unread: 0,
            wants_subscription: false,
        }
    }

    /// The oldest packet on the wire reaches the broker. A commit is sent in the same instant as the
    /// last acknowledgement of its batch, and so arrives with that and needs no event of its own.
    #[inline(always)]
    pub fn arrive(&mut self) {
        self.unread += 1;
        let next = self.to_broker.get(self.unread as usize);
        self.unread += u32::from(matches!(next, Some(Packet::Commit)));
    }
}

impl ProducerLink {
    pub fn new(
        producer: ProducerId,
        receiver: ThreadId,
        settings: &Producer,
        broker: &BrokerSettings,
    ) -> Self {
        let transaction = |batch| Box::new(Transaction { batch, messages: 0, copies: Vec::new() });
        let is_in_transaction = settings.after().is_some_and(|after| after.in_transaction);
        let is_async = settings.is_async || settings.batch.is_some() || is_in_transaction;
        Self {
            producer,
            receiver,
            state: SendState::Idle,
            copies: Vec::new(),
            is_new: false,
            is_plain: false,
            rules: 0,
            entered: None,
            refused: None,
            awaits: Awaits::Nothing,
            has_waited: false,
            wrote_first: false,
            mode: match (is_async, broker.sends_wait) {
                (true, _) => SendMode::NoneWaits,
                (false, true) => SendMode::AllWait,
                (false, false) => SendMode::PersistentWait,
            },
            transaction: settings.batch.map(transaction),
            delay: settings.delay,
            is_in_transaction,
            listener: None,
        }
    }

    /// The message in `copies` has reached the broker.
    pub fn arrive(&mut self, rules: u32, is_plain: bool) {
        (self.state, self.is_new, self.rules) = (SendState::Unread, true, rules);
        self.is_plain = is_plain;
    }

    /// Whether the producer fans out by itself, with one send for each copy.
    pub fn sends_each_copy(&self) -> bool {
        self.rules == 0
    }

    pub fn is_synchronous(&self, persistent: bool) -> bool {
        self.mode == SendMode::AllWait || (self.mode == SendMode::PersistentWait && persistent)
    }

    /// What a send waits for, and whether it does so before the next copy.
    #[inline(always)]
    pub fn wait_for(
        &self,
        persistent: bool,
        needs_store: bool,
        broker: &BrokerSettings,
    ) -> (Awaits, bool) {
        match (self.mode, persistent) {
            (SendMode::NoneWaits, _) | (SendMode::PersistentWait, false) => {
                (Awaits::Nothing, false)
            }
            _ if needs_store => (
                Awaits::Disk,
                self.sends_each_copy() || broker.fan_out_writes == FanOutWrites::Each,
            ),
            _ => (Awaits::Answer, self.sends_each_copy()),
        }
    }

    /// Whether what has arrived ends with a commit.
    pub fn commits(&self) -> bool {
        let messages = u32::from(!self.copies.is_empty());
        self.transaction.as_ref().is_some_and(|it| it.messages + messages >= it.batch)
    }

    /// Moves the message into the transaction. At a commit, all of that is then to enter its destinations.
    #[inline(never)]
    pub fn add_to_transaction(&mut self) {
        let commits = self.commits();
        let Some(transaction) = &mut self.transaction else { return };
        transaction.messages += u32::from(!self.copies.is_empty());
        transaction.copies.extend(self.copies.drain(..).rev());
        if commits {
            (transaction.messages, self.awaits) = (0, Awaits::Disk);
            self.copies.extend(transaction.copies.drain(..).rev());
        }
    }

    /// Has an open transaction commit short of its batch. Returns whether there is one.
    pub fn ask_for_commit(&mut self) -> bool {
        let Some(transaction) = self.transaction.as_mut().filter(|it| it.messages > 0) else {
            return false;
        };
        transaction.messages = transaction.batch;
        self.arrive(0, false);
        true
    }

    /// The copies that have reached no destination yet, those of one message together.
    pub fn unentered(&self) -> impl Iterator<Item = MessageId> {
        self.copies.iter().chain(self.transaction.iter().flat_map(|it| &it.copies)).copied()
    }

    pub fn blocked_since(&self) -> Option<SimTime> {
        if let SendState::Blocked { since } = self.state { Some(since) } else { None }
    }
}
