//! All that the driver saw of each message.
//!
//! A [`Message`] makes one [`Transfer`] to each of its destinations. The broker makes one [`Entry`]
//! of a transfer to a queue, and one for each subscriber of a topic. Each is known by its index.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::plan::Amount;
use crate::engine::{SimTime, Span};
use crate::metrics::{Fate, Sent};
use crate::selector::Value;
use crate::traffic::workload::{MessageKey, Retries};

#[derive(Default)]
pub(super) struct Log {
    pub messages: Vec<Message>,
    pub transfers: Vec<Transfer>,
    pub entries: Vec<Entry>,
    /// From a transfer, and on a topic the subscription, to the entry.
    index: FxHashMap<(usize, Option<usize>), usize>,
    pub work: Vec<Work>,
    pub slot_uses: Vec<SlotUse>,
    pub sessions: Vec<SessionChange>,
    /// The messages that their producers never got to, each at the time that it was meant for.
    pub unsent: Vec<Sent>,
    /// The driver empties this, and passes the turns to the producers.
    pub turns: Vec<Turn>,
    /// Bytes in the bodies of all transfers.
    pub bytes: u64,
    /// When a closed loop or a chain reached the plan's bounds, and stopped sending.
    pub exhausted: Option<SimTime>,
    pub redelivered: u64,
    pub duplicates: u64,
    /// Deliveries to a consumer whose selector, by the scenario, does not take them.
    pub misdelivered: u64,
    /// Deliveries of a message whose delay was not over.
    pub early: u64,
    /// The shortest time from a request to the broker's answer.
    pub round_trip: Span,
    /// The destinations that the clean-up has deleted, with all that they held.
    pub deleted: FxHashSet<usize>,
    /// When the clean-up ended.
    pub closed: SimTime,
}

/// A period in which an instance of a consumer was occupied.
pub(super) struct Work {
    pub consumer: usize,
    pub period: Range<SimTime>,
}

/// A service has had a slot of a resource.
pub(super) struct SlotUse {
    pub resource: usize,
    pub asked: SimTime,
    pub held: Range<SimTime>,
}

/// A session of a consumer starts or stops.
#[derive(Clone, Copy)]
pub(super) struct SessionChange {
    pub at: SimTime,
    pub consumer: usize,
    pub starts: bool,
}

/// Leave for a closed loop to send another message.
pub(super) struct Turn {
    pub producer: usize,
    pub since: SimTime,
}

pub(super) struct Message {
    pub producer: usize,
    pub number: u64,
    /// When the producer meant to send it.
    pub meant: SimTime,
    pub size: u32,
    pub priority: u8,
    pub persistent: bool,
    pub values: Box<[Value]>,
    pub chain: Chain,
    pub transfers: Range<usize>,
    /// For a closed loop: the entries that have to end before the next message may go.
    pub unfinished: Option<u32>,
    pub answer: Answer,
}

/// Where a message stands in its chain. One that a producer sends by itself begins a chain.
pub(super) struct Chain {
    pub key: MessageKey,
    pub retries: Retries,
    /// When the first message was meant to be sent.
    pub began: SimTime,
    /// The time that the chain has spent with each consumer so far.
    pub stages: Vec<(usize, Span)>,
    /// Whether the message in hand had caused one of this producer before.
    pub is_repeat: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Answer {
    NotAsked,
    Awaited,
    Came(SimTime),
    TimedOut,
}

/// One send to one destination.
pub(super) struct Transfer {
    /// For a reply, the request.
    pub message: usize,
    pub is_reply: bool,
    /// An index into the plan's destinations, of which the reply queues come last.
    pub destination: usize,
    pub persistent: bool,
    pub sent: SimTime,
    /// How long the broker's scheduler is to hold it.
    pub delay: Span,
    pub expires: SimTime,
    pub receipt: Receipt,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Receipt {
    Awaited,
    /// When the broker confirmed it or delivered it, whichever came first.
    Accepted(SimTime),
    Refused,
    /// Its transaction was undone, or its connection broke.
    Withdrawn,
}

#[derive(Default)]
pub(super) struct Entry {
    pub transfer: usize,
    /// The consumer groups that want it, in order.
    pub groups: SmallVec<[usize; 2]>,
    /// When it was acknowledged, or lost with its subscription.
    pub released: Option<SimTime>,
    pub end: Option<(SimTime, Fate)>,
    was_concluded: bool,
    pub processed_by: Option<usize>,
    /// How often a JMS client's listener has had it, and when it was last undone there.
    pub attempts: u32,
    pub rolled_back: Option<SimTime>,
    /// How many of its services ended without a failure.
    services: u32,
    /// Its last service failed, and the listener sent a retry by hand.
    pub was_caught: bool,
    /// The producers that have sent for it outside a transaction.
    pub caused: Vec<usize>,
    /// It is with a consumer.
    pub is_held: bool,
    /// The clean-up took it from the broker.
    pub was_drained: bool,
}

impl Chain {
    pub fn beginning(key: MessageKey, began: SimTime) -> Self {
        Self { key, retries: Retries::default(), began, stages: Vec::new(), is_repeat: false }
    }
}

impl Transfer {
    /// A non-persistent transfer that is no reply.
    pub fn new(message: usize, destination: usize, sent: SimTime, ttl: Option<Span>) -> Self {
        Self {
            message,
            is_reply: false,
            destination,
            persistent: false,
            sent,
            delay: Span::ZERO,
            expires: ttl.map_or(SimTime::NEVER, |ttl| sent + ttl),
            receipt: Receipt::Awaited,
        }
    }

    /// The time to live begins when the delay is over.
    pub fn delayed(self, delay: Span) -> Self {
        Self { delay, expires: self.expires + delay, ..self }
    }

    pub fn time_to_live(&self) -> Option<Span> {
        (self.expires != SimTime::NEVER).then(|| self.expires - self.sent - self.delay)
    }
}

impl Log {
    pub fn add_transfer(&mut self, transfer: Transfer) -> usize {
        self.bytes += u64::from(self.messages[transfer.message].size);
        self.transfers.push(transfer);
        self.transfers.len() - 1
    }

    pub fn add_entry(
        &mut self,
        transfer: usize,
        subscription: Option<usize>,
        groups: SmallVec<[usize; 2]>,
    ) -> usize {
        self.index.insert((transfer, subscription), self.entries.len());
        self.entries.push(Entry { transfer, groups, ..Entry::default() });
        self.entries.len() - 1
    }

    pub fn find(&self, transfer: usize, subscription: Option<usize>) -> Option<usize> {
        self.index.get(&(transfer, subscription)).copied()
    }

    pub fn accept(&mut self, transfer: usize, now: SimTime) {
        let receipt = &mut self.transfers[transfer].receipt;
        if matches!(receipt, Receipt::Awaited | Receipt::Withdrawn) {
            *receipt = Receipt::Accepted(now);
        }
    }

    /// A router may have stored some copies of a send that it refuses, which their deliveries show.
    pub fn refuse(&mut self, transfer: usize) {
        let receipt = &mut self.transfers[transfer].receipt;
        if !matches!(receipt, Receipt::Accepted(_)) {
            *receipt = Receipt::Refused;
        }
    }

    /// The broker has delivered `transfer`, whatever it answered to the send.
    pub fn accept_as_delivered(&mut self, transfer: usize, now: SimTime) {
        let receipt = &mut self.transfers[transfer].receipt;
        if !matches!(receipt, Receipt::Accepted(_)) {
            *receipt = Receipt::Accepted(now);
        }
    }

    /// The broker may have it even so, which a delivery then shows.
    pub fn withdraw(&mut self, transfer: usize) {
        let receipt = &mut self.transfers[transfer].receipt;
        if *receipt == Receipt::Awaited {
            *receipt = Receipt::Withdrawn;
        }
    }

    /// Whether one more message, with a body of `size`, would be too much.
    pub fn would_pass(&self, most: &Amount, size: u32) -> bool {
        let messages = self.entries.len().max(self.messages.len()) as u64;
        messages >= most.messages || self.bytes + u64::from(size) > most.bytes
    }

    /// A service of `entry` has ended without a failure. Any but the first is a duplicate.
    pub fn count_service(&mut self, entry: usize) {
        let entry = &mut self.entries[entry];
        if !entry.was_caught {
            self.duplicates += u64::from(entry.services > 0);
            entry.services += 1;
        }
    }

    /// The last service of `entry` has failed after all, as its commit says that a send was refused.
    pub fn uncount_service(&mut self, entry: usize) {
        let entry = &mut self.entries[entry];
        if !entry.was_caught && entry.services > 0 {
            entry.services -= 1;
            self.duplicates -= u64::from(entry.services > 0);
        }
    }

    pub fn conclude(&mut self, entry: usize, at: SimTime, fate: Fate) {
        self.entries[entry].end = Some((at, fate));
        if !std::mem::replace(&mut self.entries[entry].was_concluded, true) {
            self.count_down(self.entries[entry].transfer, at);
        }
    }

    /// A JMS client does not say when it or the broker gives up on a message. So after what should
    /// be its last try, an entry counts as dead-lettered unless it should reappear.
    pub fn roll_back(&mut self, id: usize, at: SimTime, is_last_try: bool) {
        let entry = &mut self.entries[id];
        entry.is_held = false;
        entry.rolled_back = Some(at);
        if is_last_try {
            entry.released = Some(at);
            self.conclude(id, at, Fate::DeadLettered);
        }
    }

    /// One entry of this transfer has ended. After the last of its message, a closed loop goes on.
    pub fn count_down(&mut self, transfer: usize, at: SimTime) {
        let message = &mut self.messages[self.transfers[transfer].message];
        if message.unfinished == Some(1) {
            self.turns.push(Turn { producer: message.producer, since: at });
        }
        message.unfinished = message.unfinished.and_then(|count| count.checked_sub(1));
    }

    pub fn transfer_of(&self, entry: usize) -> &Transfer {
        &self.transfers[self.entries[entry].transfer]
    }

    pub fn message_of(&self, entry: usize) -> &Message {
        &self.messages[self.transfer_of(entry).message]
    }

    /// The transfer of each entry that the broker may still have.
    pub fn outstanding(&self) -> impl Iterator<Item = &Transfer> {
        let entries = self.entries.iter();
        entries
            .filter(|entry| entry.released.is_none() && !entry.was_drained)
            .map(|entry| &self.transfers[entry.transfer])
            .filter(|transfer| {
                !matches!(transfer.receipt, Receipt::Refused | Receipt::Withdrawn)
                    && !self.deleted.contains(&transfer.destination)
            })
    }
}
