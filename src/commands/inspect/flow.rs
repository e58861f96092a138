//! What moved at one destination between two samples. With one sample, every movement is `None`.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::coverage::LiveSelectors;
use crate::data::header::CORRELATION_ID;
use crate::observe::{Acknowledging, BrokerLimit, Destination, Observed, Subscription};
use crate::scenario::Kind;

/// An address with so much of its limit in use may be full between two readings.
const NEARLY_FULL_PERCENT: u64 = 90;

pub(crate) struct Movement<'a> {
    pub now: &'a Destination,
    pub then: Option<&'a Destination>,
    pub seconds: Option<f64>,
    pub readers: Vec<Reader<'a>>,
    /// The readers by selector, without those that stand by for an exclusive one.
    pub classes: Vec<Class<'a>>,
    /// The messages that failed for good between the samples, where that is known.
    pub dead_lettered: Option<u64>,
    /// Those that Artemis was told to remove, which it counts as it does dead letters.
    pub removed: u64,
    /// The broker's new dead letters whose origin is not known.
    pub unexplained_dead_letters: u64,
}

/// A subscription in both samples.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    pub now: &'a Subscription,
    /// `None` with one sample, or if the reader has connected since the first.
    pub then: Option<&'a Subscription>,
    /// The messages that it finished between the samples.
    pub finished: Option<u64>,
}

/// Readers that want the same messages.
pub(crate) struct Class<'a> {
    pub selector: Option<&'a str>,
    /// Indices into the readers.
    pub members: Vec<usize>,
}

impl<'a> Movement<'a> {
    pub(super) fn new(observed: &'a Observed, now: &'a Destination) -> Self {
        let then = observed.earlier(now);
        let seconds = then.and_then(|then| observed.seconds_between(then, now));
        let dead_lettered = then.and_then(|then| increase(then.dead_lettered, now.dead_lettered));
        // A consumer that the first sample did not list would seem to have done all its work since.
        let lacked_list =
            then.is_some_and(|then| then.consumer_count > 0 && then.subscriptions.is_empty());
        let readers = if lacked_list { Vec::new() } else { pair_subscriptions(then, now) };
        let owner = exclusive_owner(now, &readers);
        let mut members_by_selector = BTreeMap::<_, Vec<_>>::new();
        for (index, reader) in readers.iter().enumerate() {
            if owner.is_none() || owner == Some(index) {
                members_by_selector.entry(reader.selector()).or_default().push(index);
            }
        }
        let mut classes = Vec::new();
        for (selector, members) in members_by_selector {
            classes.push(Class { selector, members });
        }
        Self {
            now,
            then,
            seconds,
            readers,
            classes,
            dead_lettered,
            removed: 0,
            unexplained_dead_letters: 0,
        }
    }

    pub(super) fn live_selectors(&self) -> LiveSelectors<'a> {
        let mut texts = Vec::new();
        // The selectors of requesters are meant to leave the replies of others.
        if self.knows_consumers() && !self.holds_replies() {
            texts.extend(self.classes.iter().map(|class| class.selector));
        }
        LiveSelectors { kind: self.now.kind, texts }
    }

    /// Some dumps list no consumers, and one with a wildcard is listed elsewhere.
    pub fn knows_consumers(&self) -> bool {
        self.unlisted_consumers() == 0
    }

    pub(super) fn unlisted_consumers(&self) -> u64 {
        let listed: u64 = self.readers.iter().map(|reader| reader.now.instances.max(1)).sum();
        self.now.consumer_count.saturating_sub(listed)
    }

    pub fn members<'s>(&'s self, class: &'s Class) -> impl Iterator<Item = &'s Reader<'a>> + Clone {
        class.members.iter().map(|&index| &self.readers[index])
    }

    pub fn arrived(&self) -> Option<u64> {
        Some(self.now.enqueued - self.then?.enqueued)
    }

    /// The messages that consumers have acknowledged. On Classic, dead letters are among them.
    pub fn finished(&self) -> Option<u64> {
        let counted = self.now.consumed.saturating_sub(self.then?.consumed);
        // On Classic, which alone reports a prefetch, a topic counts a discarded copy as consumed too.
        let on_classic = self.readers.iter().filter(|reader| reader.now.prefetch.is_some());
        Some(counted.saturating_sub(on_classic.filter_map(Reader::discarded).sum()))
    }

    /// The finished messages, without those that are known to be dead letters.
    pub fn done(&self) -> Option<u64> {
        let counted_as_finished =
            if self.now.dead_lettered.is_none() { self.dead_lettered } else { None };
        Some(self.finished()?.saturating_sub(counted_as_finished.unwrap_or(0)))
    }

    /// Whether some of the finished messages may be dead letters.
    pub fn hides_dead_letters(&self) -> bool {
        self.dead_lettered.is_none() && !self.now.is_dead_letter && self.finished() > Some(0)
    }

    /// The messages that were pushed out at the limit of a ring or a subscription.
    pub fn discarded(&self) -> u64 {
        let of_queue = self.then.map_or(0, |then| self.now.replaced.saturating_sub(then.replaced));
        // A ring's count is a difference of others, which are not read at one instant.
        let of_queue = if of_queue > self.slack() { of_queue } else { 0 };
        of_queue + self.readers.iter().filter_map(Reader::discarded).sum::<u64>()
    }

    /// The messages that were sent to its address, and never enqueued as that was full.
    pub fn refused(&self) -> u64 {
        if self.is_dropping() { self.not_enqueued() } else { 0 }
    }

    /// Sends in an open transaction are among these too.
    fn not_enqueued(&self) -> u64 {
        let routed = self.then.and_then(|then| increase(then.routed, self.now.routed));
        routed.unwrap_or(0).saturating_sub(self.arrived().unwrap_or(0))
    }

    /// A full address has room for a moment after each message that is consumed, so it need not be
    /// full in either sample.
    pub fn is_dropping(&self) -> bool {
        let now = self.now;
        let is_nearly_full = now.memory_percent >= Some(NEARLY_FULL_PERCENT) && !now.is_paging;
        let misses_sends =
            is_nearly_full && !self.blocks_producers() && self.not_enqueued() > self.slack();
        now.is_dropping || self.then.is_some_and(|then| then.is_dropping) || misses_sends
    }

    /// The messages in the open batches of consumers that are known to work so.
    pub fn in_batches(&self) -> u64 {
        self.readers
            .iter()
            .filter(|reader| reader.fills_batch())
            .map(|reader| reader.now.held)
            .sum()
    }

    /// The deliveries that no message accounts for. Only Artemis shows them.
    pub fn redelivered(&self) -> Option<u64> {
        let mut delivered = 0;
        for reader in &self.readers {
            // One that has just connected may have been given what another left.
            let Some(then) = reader.then else { continue };
            delivered += increase(then.delivered, reader.now.delivered)?;
        }
        let gone = self.finished()? + self.expired()? + self.dead_lettered.unwrap_or(0);
        // The consumers are listed after the queue is read, and may have been sent a burst by then.
        let held: u64 = self.readers.iter().map(|reader| reader.now.held).sum();
        let in_flight = held.max(self.now.in_flight?).max(self.then?.in_flight?);
        Some(delivered.saturating_sub(gone + in_flight))
    }

    /// Whether its consumers each wait for replies of their own: they select by correlation ID, or
    /// none has a selector that it had in the first sample.
    pub fn holds_replies(&self) -> bool {
        let selectors_of = |destination: &'a Destination| -> Option<IndexSet<&'a str>> {
            destination.subscriptions.iter().map(|it| it.selector.as_deref()).collect()
        };
        let earlier = self.then.map_or(Some(IndexSet::new()), selectors_of);
        let Some((earlier, present)) = earlier.zip(selectors_of(self.now)) else { return false };
        let are_all_new =
            !earlier.is_empty() && !present.is_empty() && earlier.is_disjoint(&present);
        let is_by_id = earlier.union(&present).any(|selector| selector.contains(CORRELATION_ID));
        self.now.kind == Kind::Queue && (is_by_id || are_all_new)
    }

    pub fn expired(&self) -> Option<u64> {
        Some(self.now.expired.saturating_sub(self.then?.expired))
    }

    pub fn growth(&self) -> Option<i64> {
        Some(self.now.depth as i64 - self.then?.depth as i64)
    }

    /// By how much the consumers fell behind. Expiry hides that from the depth.
    pub fn shortfall(&self) -> Option<i64> {
        Some(self.growth()? + self.expired()? as i64)
    }

    /// What some readers finished. A reader that reconnects takes its count with it, so all of a
    /// queue's readers together are credited with the queue's own count.
    pub fn finished_by<'s>(&self, readers: impl Iterator<Item = &'s Reader<'s>>) -> Option<u64> {
        let mut by_readers = 0;
        let mut count = 0;
        for reader in readers {
            by_readers += reader.finished?;
            count += 1;
        }
        let are_all = self.now.kind == Kind::Queue && count == self.readers.len();
        match self.finished() {
            Some(by_queue) if are_all && by_queue > by_readers + self.slack() => Some(by_queue),
            _ => Some(by_readers),
        }
    }

    pub fn per_second(&self, messages: Option<u64>) -> Option<f64> {
        Some(messages? as f64 / self.seconds?)
    }

    /// By how much two counts may disagree, as a broker's figures are not read at one instant.
    pub fn slack(&self) -> u64 {
        2 + self.arrived().unwrap_or(0) / 100
    }

    pub fn is_window_full(&self) -> bool {
        self.now.page_size.is_some_and(|size| self.now.waiting() >= size)
    }

    /// The limit of the whole broker at which its producers wait.
    pub fn blocking_limit(&self) -> Option<BrokerLimit> {
        let limit = self.now.blocked_by?;
        let was_blocked = self.then.is_some_and(|then| then.blocked_by.is_some());
        // Consumers free memory for further messages, but a full disk lets none in that it stops.
        let is_spared = limit == BrokerLimit::Disk && was_blocked && self.arrived() > Some(0);
        let is_in_use =
            !self.now.is_dead_letter && (self.now.enqueued > 0 || self.now.consumer_count > 0);
        (is_in_use && !is_spared).then_some(limit)
    }

    pub fn blocks_producers(&self) -> bool {
        if self.blocking_limit().is_some() {
            return true;
        }
        if self.now.producer_count == Some(0) {
            return false;
        }
        if self.now.is_blocking {
            return true;
        }
        // Artemis lets producers go on in bursts, so it may be just under its limit in one sample.
        let Some(then) = self.then else { return false };
        then.blocked_sends < self.now.blocked_sends
            || (then.is_blocking && self.arrived() > Some(0))
    }

    /// Whether no member has room for more, so that the class's messages may be among those that wait.
    pub fn is_saturated(&self, class: &Class) -> bool {
        self.members(class).all(Reader::is_full)
    }

    /// The selectors whose consumers could take more.
    pub fn selectors_with_room(&self) -> Vec<Option<&'a str>> {
        let with_room = self.classes.iter().filter(|class| !self.is_saturated(class));
        with_room.map(|class| class.selector).collect()
    }

    /// The selectors that had consumers in the first sample and have none now.
    pub fn departed(&self) -> Vec<Option<&'a str>> {
        let Some(then) = self.then else { return Vec::new() };
        if !self.knows_consumers() {
            return Vec::new();
        }
        let mut departed = IndexSet::new();
        for subscription in &then.subscriptions {
            departed.insert(subscription.selector.as_deref());
        }
        for reader in &self.readers {
            departed.shift_remove(&reader.selector());
        }
        departed.into_iter().collect()
    }

    /// The messages that were consumed by consumers which are no longer connected, if there are any.
    pub fn consumed_by_others(&self) -> Option<u64> {
        let by_readers: u64 = self.readers.iter().map(|reader| reader.now.consumed).sum();
        let by_others = self.now.consumed.saturating_sub(by_readers);
        (by_others > self.slack()).then_some(by_others)
    }
}

fn increase(then: Option<u64>, now: Option<u64>) -> Option<u64> {
    Some(now?.saturating_sub(then?))
}

/// Each subscription of `now`, with its state in `then`.
fn pair_subscriptions<'a>(then: Option<&'a Destination>, now: &'a Destination) -> Vec<Reader<'a>> {
    let mut earlier_by_id = FxHashMap::default();
    if let Some(then) = then {
        for subscription in &then.subscriptions {
            earlier_by_id.insert(&subscription.id, subscription);
        }
    }
    let mut readers = Vec::new();
    for subscription in &now.subscriptions {
        let mut reader = Reader { now: subscription, then: None, finished: None };
        // A count that has gone down belongs to a new subscription with the same ID.
        if let Some(&earlier) = earlier_by_id.get(&subscription.id)
            && earlier.consumed <= subscription.consumed
        {
            reader.then = Some(earlier);
            reader.finished = Some(subscription.consumed - earlier.consumed);
        } else if then.is_some() {
            reader.finished = Some(subscription.consumed);
        }
        readers.push(reader);
    }
    readers
}

/// The reader that has a queue to itself. No dump names it, so it is the busiest that could be it.
fn exclusive_owner(destination: &Destination, readers: &[Reader]) -> Option<usize> {
    if destination.kind != Kind::Queue {
        return None;
    }
    let candidates = readers.iter().enumerate();
    let (owner, _) = candidates
        .filter(|(_, reader)| destination.is_exclusive || reader.now.is_exclusive)
        .max_by_key(|(_, reader)| (reader.now.held, reader.finished, reader.now.consumed))?;
    Some(owner)
}

impl<'a> Reader<'a> {
    pub(super) fn selector(&self) -> Option<&'a str> {
        self.now.selector.as_deref()
    }

    /// The subscription in each sample that has it.
    pub(super) fn samples(&self) -> impl Iterator<Item = &'a Subscription> + use<'a> {
        self.then.into_iter().chain([self.now])
    }

    /// Whether the reader can hold more than the message that it works on.
    pub(super) fn has_buffer(&self) -> bool {
        self.now.prefetch.is_none_or(|prefetch| prefetch > 1)
    }

    pub fn is_full(&self) -> bool {
        // A buffer of one is empty between messages, so either sample counts.
        let may_be_between = self.now.prefetch <= Some(1) && self.finished > Some(0);
        is_filled(self.now) || (may_be_between && self.then.is_some_and(is_filled))
    }

    /// Whether the reader has held a message throughout, and finished none.
    pub fn is_still(&self) -> bool {
        let Some(then) = self.then else { return false };
        then.held > 0 && self.now.held > 0 && self.finished == Some(0)
    }

    pub fn growth(&self) -> Option<i64> {
        self.finished?;
        let before = self.then.map_or(0, Subscription::backlog);
        Some(self.now.backlog() as i64 - before as i64)
    }

    /// Whether what it holds is an open batch, and no backlog.
    pub(super) fn fills_batch(&self) -> bool {
        self.now.acknowledging == Acknowledging::InBatches
    }

    /// The messages that came to it between the samples.
    pub fn given(&self) -> Option<u64> {
        Some(self.finished?.saturating_add_signed(self.growth()?))
    }

    pub fn discarded(&self) -> Option<u64> {
        Some(self.now.discarded.saturating_sub(self.then?.discarded))
    }
}

/// A broker refills a buffer by halves at worst, so one that is half full may have no room.
fn is_filled(subscription: &Subscription) -> bool {
    subscription.held > 0 && 2 * subscription.held >= subscription.prefetch.unwrap_or(0)
}
