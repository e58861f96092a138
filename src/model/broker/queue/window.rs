//! The messages that are paged in and wait for a consumer, indexed by who wants them.
//!
//! A message is listed in the line of every filter that wants it. Taking it leaves a hole and stale
//! entries in the other lines, which are skipped when met and cleared out by [`Window::compact`].

use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use super::line::{Line, Position};
use crate::model::broker::backlog::HIGHEST_PRIORITY;
use crate::model::broker::ids::{FilterId, MessageId, SubscriptionId};
use crate::model::broker::message::Messages;
use crate::model::broker::rank_set::RankSet;

/// The tier of messages that a closing consumer gave back. Rank `n` of the backlog is tier `n + 1`.
pub(super) const RETURNED: usize = 0;
const TIERS: usize = HIGHEST_PRIORITY as usize + 2;
const HOLE: MessageId = MessageId(u32::MAX);

/// The most messages that a window can number, holes allowed for.
pub(crate) const CAPACITY: u64 = (1 << (Position::OFFSET_BITS - 1)) - 64;

/// Where to look for a message that can go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Source {
    Filter(FilterId),
    /// Messages set aside for the owner of their group.
    Owner(SubscriptionId),
}

#[derive(Debug, Default)]
pub(super) struct Window {
    len: usize,
    holes: usize,
    /// Boxed, as most of ten thousand queues have nothing waiting, and should take few cache lines.
    index: Box<Index>,
}

#[derive(Debug, Default)]
struct Index {
    tiers: Vec<Tier>,
    lines: Vec<Listing>,
    /// The filters whose lines may hold something.
    listed: Vec<FilterId>,
    set_aside: FxHashMap<SubscriptionId, SetAside>,
    /// Where a queue walks cursors: each subscription's, in each tier.
    cursors: FxHashMap<SubscriptionId, [Cursor; TIERS]>,
}

#[derive(Debug, Default)]
struct Tier {
    messages: Vec<MessageId>,
    present: RankSet,
    len: u64,
}

impl Tier {
    /// `returned` are in the order in which they were sent. A rebuild of the window must follow.
    fn merge(&mut self, returned: impl Iterator<Item = MessageId>, messages: &Messages) {
        let mut returned = returned.peekable();
        for waiting in std::mem::take(&mut self.messages).into_iter().filter(|&id| id != HOLE) {
            let is_older = |&id: &MessageId| messages.seniority(id) < messages.seniority(waiting);
            while let Some(older) = returned.next_if(is_older) {
                self.messages.push(older);
            }
            self.messages.push(waiting);
        }
        self.messages.extend(returned);
        self.len = self.messages.len() as u64;
    }
}

#[derive(Debug, Default)]
struct Listing {
    line: Line,
    is_listed: bool,
}

#[derive(Debug, Default)]
struct SetAside {
    /// They wait for the owner to have room.
    wanted: Line,
    /// The owner's selector rejects them, so they wait for it to lose the group.
    unwanted: Vec<Position>,
}

impl Window {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline(always)]
    pub fn push(&mut self, tier: usize, message: MessageId, filters: &[FilterId]) {
        if self.index.tiers.len() <= tier {
            self.index.tiers.resize_with(tier + 1, Tier::default);
        }
        let Tier { messages, present, len } = &mut self.index.tiers[tier];
        let position = Position::new(tier, messages.len());
        present.insert(messages.len());
        messages.push(message);
        *len += 1;
        self.len += 1;
        self.list(position, filters);
    }

    #[inline(always)]
    pub fn remove(&mut self, position: Position) {
        let tier = &mut self.index.tiers[position.tier()];
        tier.messages[position.offset()] = HOLE;
        tier.present.remove(position.offset());
        tier.len -= 1;
        self.len -= 1;
        self.holes += 1;
        if !self.index.cursors.is_empty() {
            self.move_cursors_off(position);
        }
    }

    #[inline(never)]
    fn move_cursors_off(&mut self, position: Position) {
        let waiting = &self.index.tiers[position.tier()].present;
        for cursors in self.index.cursors.values_mut() {
            cursors[position.tier()].note_removal(position.offset(), waiting);
        }
    }

    /// Removes the message that a scan would meet first.
    pub fn take_head(&mut self) -> Option<MessageId> {
        let tier = self.index.tiers.iter().position(|tier| tier.len > 0)?;
        let position = Position::new(tier, self.index.tiers[tier].present.first_from(0)?);
        let head = self.at(position);
        self.remove(position);
        head
    }

    pub fn has_tier_after(&self, tier: usize) -> bool {
        self.index.tiers.iter().skip(tier + 1).any(|later| later.len > 0)
    }

    /// How many messages a scan meets before this one.
    pub fn count_ahead_of(&self, position: Position) -> u64 {
        let earlier_tiers: u64 =
            self.index.tiers[..position.tier()].iter().map(|tier| tier.len).sum();
        earlier_tiers + self.index.tiers[position.tier()].present.count_below(position.offset())
    }

    /// The oldest message of `source`.
    #[inline(always)]
    pub fn first(&mut self, source: Source) -> Option<(Position, MessageId)> {
        loop {
            let position = self.line(source)?.first()?;
            match self.at(position) {
                Some(message) => return Some((position, message)),
                None => self.skip_first(source),
            }
        }
    }

    /// Takes the oldest message off a filter's line, leaving it in the window.
    #[inline(always)]
    pub fn pop_first(&mut self, filter: FilterId) -> Option<(Position, MessageId)> {
        loop {
            let position = self.index.lines.get_mut(filter.index())?.line.pop()?;
            if let Some(message) = self.at(position) {
                return Some((position, message));
            }
        }
    }

    #[inline(always)]
    pub fn skip_first(&mut self, source: Source) {
        self.line(source).and_then(Line::pop);
    }

    /// The message that a subscription's cursor offers next.
    pub fn next_at_cursor(&mut self, id: SubscriptionId) -> Option<(Position, MessageId)> {
        let cursors = self.index.cursors.entry(id).or_default();
        for (nth, (tier, cursor)) in self.index.tiers.iter().zip(cursors).enumerate() {
            if tier.len > 0
                && let Some(offset) = cursor.next(&tier.present)
            {
                return Some((Position::new(nth, offset), tier.messages[offset]));
            }
        }
        None
    }

    pub fn repeat_at_cursor(&mut self, id: SubscriptionId, position: Position) {
        self.index.cursors.entry(id).or_default()[position.tier()].repeat();
    }

    pub fn remove_at_cursor(&mut self, id: SubscriptionId, position: Position) {
        self.remove(position);
        self.index.cursors.entry(id).or_default()[position.tier()].note_own_removal();
    }

    pub fn rewind_cursor(&mut self, id: SubscriptionId) {
        self.index.cursors.remove(&id);
    }

    pub fn rewind_all_cursors(&mut self) {
        self.index.cursors.clear();
    }

    /// Puts the messages that were given back in the order in which they were sent.
    pub fn sort_returned(&mut self, messages: &Messages) {
        let mut returned = self.returned();
        if !returned.is_sorted_by_key(|&(_, message)| messages.seniority(message)) {
            returned.sort_by_key(|&(_, message)| messages.seniority(message));
            for (position, message) in returned {
                self.remove(position);
                self.push(RETURNED, message, &messages.match_set(message).filters);
            }
        }
    }

    /// Whether its messages would be in several tiers, with those that were given back in their own.
    pub fn has_several_tiers(&self, tier_of: impl Fn(MessageId) -> usize) -> bool {
        let mut tiers = Vec::from_iter(self.returned().into_iter().map(|(_, id)| tier_of(id)));
        tiers.extend((1..self.index.tiers.len()).filter(|&tier| self.index.tiers[tier].len > 0));
        tiers.iter().any(|&tier| tier != tiers[0])
    }

    /// Moves each message that was given back to its own tier, ahead of the first that was sent later.
    pub fn merge_returned(&mut self, tier_of: impl Fn(MessageId) -> usize, messages: &Messages) {
        let mut returned = self.returned();
        if returned.is_empty() {
            return;
        }
        self.rewind_all_cursors();
        self.index.tiers[RETURNED] = Tier::default();
        self.index.tiers.resize_with(TIERS, Tier::default);
        returned.sort_by_key(|&(_, id)| (tier_of(id), messages.seniority(id)));
        for same_tier in returned.chunk_by(|one, next| tier_of(one.1) == tier_of(next.1)) {
            let tier = &mut self.index.tiers[tier_of(same_tier[0].1)];
            tier.merge(same_tier.iter().map(|&(_, id)| id), messages);
        }
        self.rebuild(messages);
    }

    fn returned(&self) -> Vec<(Position, MessageId)> {
        self.tiers().take(1).flatten().collect()
    }

    pub fn set_aside(&mut self, owner: SubscriptionId, position: Position, wanted: bool) {
        let aside = self.index.set_aside.entry(owner).or_default();
        if wanted { aside.wanted.push(position) } else { aside.unwanted.push(position) }
    }

    /// A message that another filter took may still be listed, until this one has room again.
    pub fn lists_any_for(&self, filter: FilterId) -> bool {
        self.index.lines.get(filter.index()).is_some_and(|it| it.line.first().is_some())
    }

    pub fn has_set_aside(&self) -> bool {
        !self.index.set_aside.is_empty()
    }

    /// Offers again to everyone what was set aside for `owner`.
    pub fn bring_back(&mut self, owner: SubscriptionId, messages: &Messages) {
        let Some(SetAside { mut wanted, unwanted }) = self.index.set_aside.remove(&owner) else {
            return;
        };
        for position in std::iter::from_fn(|| wanted.pop()).chain(unwanted) {
            if let Some(message) = self.at(position) {
                self.list(position, &messages.match_set(message).filters);
            }
        }
    }

    /// Empties the line of a filter that is gone for good.
    pub fn forget(&mut self, filter: FilterId) {
        if let Some(line) = self.line(Source::Filter(filter)) {
            line.clear();
        }
    }

    pub fn sources(&self) -> impl Iterator<Item = Source> {
        let filters = self.index.listed.iter().copied().map(Source::Filter);
        filters.chain(self.index.set_aside.keys().copied().map(Source::Owner))
    }

    /// Each tier's messages, in the order of the scan.
    pub fn tiers(&self) -> impl Iterator<Item = impl Iterator<Item = (Position, MessageId)>> {
        self.index.tiers.iter().enumerate().map(|(tier, Tier { messages, .. })| {
            let present = messages.iter().enumerate().filter(|&(_, &message)| message != HOLE);
            present.map(move |(offset, &message)| (Position::new(tier, offset), message))
        })
    }

    /// Renumbers the positions once holes outnumber messages, which is O(1) for each hole.
    #[inline]
    pub fn compact(&mut self, messages: &Messages) {
        if self.holes > self.len + 64 {
            self.rebuild(messages);
        }
    }

    fn rebuild(&mut self, messages: &Messages) {
        for filter in self.index.listed.drain(..) {
            self.index.lines[filter].line.clear();
            self.index.lines[filter].is_listed = false;
        }
        self.index.set_aside.clear();
        self.holes = 0;
        for cursors in self.index.cursors.values_mut() {
            for (cursor, tier) in cursors.iter_mut().zip(&self.index.tiers) {
                cursor.renumber(&tier.present);
            }
        }
        for tier in 0..self.index.tiers.len() {
            let Tier { messages: kept, present, .. } = &mut self.index.tiers[tier];
            kept.retain(|&message| message != HOLE);
            present.reset_to_first(kept.len());
            for offset in 0..kept.len() {
                let message = self.index.tiers[tier].messages[offset];
                self.list(Position::new(tier, offset), &messages.match_set(message).filters);
            }
        }
    }

    #[inline(always)]
    fn at(&self, position: Position) -> Option<MessageId> {
        Some(self.index.tiers[position.tier()].messages[position.offset()])
            .filter(|&message| message != HOLE)
    }

    #[inline(always)]
    fn line(&mut self, source: Source) -> Option<&mut Line> {
        match source {
            Source::Filter(filter) => {
                self.index.lines.get_mut(filter.index()).map(|listing| &mut listing.line)
            }
            Source::Owner(subscription) => {
                self.index.set_aside.get_mut(&subscription).map(|aside| &mut aside.wanted)
            }
        }
    }

    #[inline(always)]
    fn list(&mut self, position: Position, filters: &[FilterId]) {
        for &filter in filters {
            if self.index.lines.len() <= filter.index() {
                self.index.lines.resize_with(filter.index() + 1, Listing::default);
            }
            let listing = &mut self.index.lines[filter];
            listing.line.push(position);
            if !std::mem::replace(&mut listing.is_listed, true) {
                self.index.listed.push(filter);
            }
        }
    }
}
