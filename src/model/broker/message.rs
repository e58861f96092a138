//! The messages that exist at one moment. Memory follows depth, so they are kept small.

use std::cmp::Reverse;
use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};
use std::rc::Rc;

use smallvec::SmallVec;

use super::ids::{MatchSetId, MessageId, ProducerId, SessionId};
use super::lineage::Lineage;
use super::match_set::{MatchSet, MatchSets};
use super::pool::Pool;
use crate::engine::{SimTime, Span};
use crate::metrics::{Cohort, Sent};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Message {
    /// When the producer meant to send it.
    pub sent: SimTime,
    pub expires: SimTime,
    /// Its place in its producer's stream, which keys its service time. Wrapping does no harm.
    pub number: u32,
    /// What it counts against memory: body, properties and overhead.
    pub bytes: u32,
    pub match_set: MatchSetId,
    pub extras: Option<ExtrasId>,
    pub cohort: Cohort,
    pub producer: u16,
    pub priority: u8,
    pub persistent: bool,
    pub is_reply: bool,
    pub in_memory: bool,
    /// It was written to a page, so its queue goes on paging until it is consumed.
    pub is_paged: bool,
    pub stage: Stage,
}

/// Where a message is in its life. The consumer may finish it before or after the broker releases it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    Unsent,
    Waiting,
    InFlight,
    /// It failed, and the broker serves its redelivery delay.
    Delayed,
    /// The broker has released it, but it is still being processed.
    Released,
    /// Its fate is known, but the broker has yet to hear.
    Concluded,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ExtrasId(NonZeroU32);

/// What only some messages have.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Extras {
    /// A hash of its JMSXGroupID.
    pub group: Option<u64>,
    /// One for each property that some consumer takes its service time from.
    pub service_times: SmallVec<[Option<Span>; 1]>,
    /// The consumers on which it always fails.
    pub poisons: SmallVec<[u32; 2]>,
    /// The deliveries that the broker has counted, beyond the first.
    pub redeliveries: u32,
    /// When its last redelivery delay ended, unless it has since come back without one.
    pub released: Option<SimTime>,
    /// Which of its producer's requests it is, or answers.
    pub request: Option<u64>,
    /// For a closed loop: the counter of copies that must finish before the next message is sent.
    pub countdown: Option<u32>,
    /// For a topic's copy: the one body that it shares with the others.
    pub body: Option<u32>,
    pub lineage: Option<Rc<Lineage>>,
    /// The last session that served it without failure, and yet did not get it acknowledged.
    pub served_by: Option<SessionId>,
    /// Whether its last service failed, and the listener sent a retry by hand.
    pub was_caught: bool,
    /// The producers whose sends for it have been seen.
    pub caused: SmallVec<[u16; 4]>,
}

impl Message {
    pub fn producer(&self) -> ProducerId {
        ProducerId(self.producer.into())
    }

    #[inline(always)]
    pub fn sent(&self) -> Sent {
        Sent { at: self.sent, producer: self.producer.into(), cohort: self.cohort }
    }

    pub fn has_expired(&self, now: SimTime) -> bool {
        now > self.expires
    }
}

#[derive(Default)]
pub(crate) struct Messages {
    messages: Pool<Message>,
    extras: Pool<Extras>,
    pub match_sets: MatchSets,
}

impl Messages {
    /// `message.extras` must be `None`.
    #[inline(always)]
    pub fn insert(&mut self, message: Message) -> MessageId {
        self.match_sets.hold(message.match_set);
        MessageId(self.messages.insert(message))
    }

    pub fn copy(&mut self, original: MessageId, match_set: MatchSetId) -> MessageId {
        let copy = self.insert(Message { match_set, extras: None, ..self[original] });
        if let Some(extras) = self.extras(original).cloned() {
            *self.extras_mut(copy) = extras;
        }
        copy
    }

    #[inline(always)]
    pub fn remove(&mut self, id: MessageId) {
        let Message { match_set, extras, .. } = self[id];
        self.messages.remove(id.0);
        self.match_sets.release(match_set);
        if let Some(extras) = extras {
            self.extras.remove(extras.slot());
        }
    }

    #[inline(always)]
    pub fn match_set(&self, id: MessageId) -> &MatchSet {
        &self.match_sets[self[id].match_set]
    }

    /// Both in one lookup.
    #[inline(always)]
    pub fn with_match_set(&mut self, id: MessageId) -> (&mut Message, &mut MatchSet) {
        let message = &mut self.messages[id.0];
        let match_set = &mut self.match_sets[message.match_set];
        (message, match_set)
    }

    #[inline(always)]
    pub fn extras(&self, id: MessageId) -> Option<&Extras> {
        self[id].extras.map(|extras| &self.extras[extras.slot()])
    }

    pub fn lineage(&self, id: MessageId) -> Option<&Rc<Lineage>> {
        self.extras(id)?.lineage.as_ref()
    }

    /// Orders waiting messages as they were sent. Those that a redelivery delay has released go to the
    /// head, and are equal if released together.
    pub fn seniority(&self, id: MessageId) -> impl Ord + Copy + use<> {
        let released = self.extras(id).and_then(|extras| extras.released);
        (Reverse(released), released.is_none().then_some((self[id].sent, self[id].number)))
    }

    pub fn extras_mut(&mut self, id: MessageId) -> &mut Extras {
        let extras = *self.messages[id.0].extras.get_or_insert_with(|| {
            ExtrasId(NonZeroU32::MIN.saturating_add(self.extras.insert(Extras::default())))
        });
        &mut self.extras[extras.slot()]
    }

    pub fn len(&self) -> usize {
        self.messages.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (MessageId, &Message)> {
        self.messages.iter().map(|(slot, message)| (MessageId(slot), message))
    }
}

impl ExtrasId {
    fn slot(self) -> u32 {
        self.0.get() - 1
    }
}

impl Index<MessageId> for Messages {
    type Output = Message;
    #[inline]
    fn index(&self, id: MessageId) -> &Message {
        &self.messages[id.0]
    }
}

impl IndexMut<MessageId> for Messages {
    #[inline]
    fn index_mut(&mut self, id: MessageId) -> &mut Message {
        &mut self.messages[id.0]
    }
}
