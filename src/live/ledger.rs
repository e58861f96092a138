//! All that the driver saw of each message.
//!
//! A [`Message`] is sent as a [`Parcel`] to each of its destinations. The broker makes an [`Entry`]
//! of a parcel on a queue, and one for each subscriber on a topic. Each is known by its index.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::engine::{SimTime, Span};
use crate::metrics::Fate;
use crate::selector::Value;

#[derive(Default)]
pub(super) struct Ledger {
    pub messages: Vec<Message>,
    pub parcels: Vec<Parcel>,
    pub entries: Vec<Entry>,
    /// From a parcel, and on a topic the subscription, to the entry.
    index: FxHashMap<(usize, Option<usize>), usize>,
    /// Each stretch in which an instance of a consumer was occupied.
    pub work: Vec<(usize, SimTime, SimTime)>,
    /// When each message that its producer never got to was meant to be sent, and the producer.
    pub unsent: Vec<(SimTime, usize)>,
    pub redelivered: u64,
    /// Deliveries to a consumer whose selector, by the scenario, does not take them.
    pub misdelivered: u64,
    /// From a request to its receipt, at best.
    pub round_trip: Span,
    /// When the draining ended.
    pub closed: SimTime,
}

pub(super) struct Message {
    pub producer: usize,
    pub number: u64,
    pub meant: SimTime,
    pub size: u32,
    pub values: Box<[Value]>,
    pub parcels: std::ops::Range<usize>,
    /// For a closed loop: the entries that have to end before the next message may go.
    pub unfinished: Option<u32>,
    pub answer: Answer,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Answer {
    NotAsked,
    Awaited,
    Came(SimTime),
    TimedOut,
}

pub(super) struct Parcel {
    /// For a reply, the request.
    pub message: usize,
    pub is_reply: bool,
    /// A place in the cast.
    pub destination: usize,
    pub persistent: bool,
    pub sent: SimTime,
    pub expires: SimTime,
    pub receipt: Receipt,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Receipt {
    Awaited,
    /// By a receipt or by a delivery, whichever came first.
    Accepted(SimTime),
    Refused,
}

#[derive(Default)]
pub(super) struct Entry {
    pub parcel: usize,
    /// The distinct consumers that want it.
    pub consumers: SmallVec<[u32; 2]>,
    /// When the broker was told to let go of it.
    pub released: Option<SimTime>,
    pub end: Option<(SimTime, Fate)>,
    pub processed_by: Option<usize>,
    /// It is with a consumer.
    pub is_held: bool,
    pub was_drained: bool,
}

impl Ledger {
    pub fn enter(
        &mut self,
        parcel: usize,
        subscription: Option<usize>,
        consumers: SmallVec<[u32; 2]>,
    ) -> usize {
        self.index.insert((parcel, subscription), self.entries.len());
        self.entries.push(Entry { parcel, consumers, ..Entry::default() });
        self.entries.len() - 1
    }

    pub fn find(&self, parcel: usize, subscription: Option<usize>) -> Option<usize> {
        self.index.get(&(parcel, subscription)).copied()
    }

    pub fn accept(&mut self, parcel: usize, now: SimTime) {
        let receipt = &mut self.parcels[parcel].receipt;
        if *receipt == Receipt::Awaited {
            *receipt = Receipt::Accepted(now);
        }
    }

    pub fn parcel_of(&self, entry: usize) -> &Parcel {
        &self.parcels[self.entries[entry].parcel]
    }

    pub fn message_of(&self, entry: usize) -> &Message {
        &self.messages[self.parcel_of(entry).message]
    }

    /// The entries that the broker may still have.
    pub fn outstanding(&self) -> impl Iterator<Item = (&Entry, &Parcel)> {
        let entries = self.entries.iter().map(|entry| (entry, &self.parcels[entry.parcel]));
        entries.filter(|(entry, parcel)| {
            entry.released.is_none() && !entry.was_drained && parcel.receipt != Receipt::Refused
        })
    }
}
