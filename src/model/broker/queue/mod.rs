//! What every broker's queue is made of: messages are stored first and matched at dispatch.
//!
//! A message is in the backlog, in the window, or in flight. A pass pages some in and then scans the
//! window. How far each goes, and what it costs, is for a broker's model in `dispatch` to say.

mod cursor;
mod cursors;
mod groups;
mod line;
mod paging;
mod scan;
mod search;
mod window;

pub(crate) use groups::Grouping;
use paging::Pager;
use scan::Scanner;
pub(crate) use search::Search;
pub(crate) use window::CAPACITY;
use window::RETURNED;

use super::context::Context;
use super::ids::{DestinationId, FilterId, MessageId, SubscriptionId};
use super::memory::Memory;
use super::message::{Message, Messages, Stage};
use super::model::QueueModel;
use super::subscriptions::{Flow, Subscriptions};
use crate::engine::SimTime;
use crate::metrics::Fate;
use crate::scenario::{DestinationSettings, Kind};

/// The fields that every message touches come first, to share cache lines.
#[repr(C)]
pub(crate) struct Queue {
    id: DestinationId,
    /// Whether the next pass might move something.
    needs_dispatch: bool,
    page_size: usize,
    /// The most messages that may wait.
    ring_size: usize,
    /// Passes that a real broker would make, most of which find nothing new.
    passes_owed: u64,
    /// The latest expiry so far, for as long as messages expire in the order in which they came.
    last_expiry: Option<SimTime>,
    pub(super) scanner: Scanner,
    pub(super) pager: Pager,
    /// No page is read back while so many messages are in memory.
    page_messages: usize,
    rebalances_groups: bool,
}

impl Queue {
    pub(super) fn new(
        id: DestinationId,
        settings: &DestinationSettings,
        model: &dyn QueueModel,
    ) -> Self {
        let or_unlimited = |limit: Option<u32>| limit.map_or(usize::MAX, |limit| limit as usize);
        let grouping = if model.has_group_owners() { Grouping::ById } else { Grouping::None };
        let max_groups = or_unlimited(settings.max_groups);
        let ring_size = model.pending_limit(Kind::Queue, settings);
        Self {
            id,
            needs_dispatch: false,
            page_size: or_unlimited(model.page_size(settings)),
            ring_size: ring_size.map_or(usize::MAX, |size| size as usize),
            passes_owed: 0,
            last_expiry: Some(SimTime::START),
            scanner: Scanner::new(settings.prioritized, grouping, max_groups, model.order()),
            pager: Pager::new(id, settings.prioritized),
            page_messages: or_unlimited(settings.page_messages),
            rebalances_groups: settings.group_rebalance,
        }
    }

    #[inline(always)]
    pub fn subscriptions(&self) -> &Subscriptions {
        &self.scanner.subscriptions
    }

    pub(super) fn id(&self) -> DestinationId {
        self.id
    }

    pub fn subscriptions_mut(&mut self) -> &mut Subscriptions {
        &mut self.scanner.subscriptions
    }

    #[inline(always)]
    pub fn send(&mut self, message: MessageId, cx: &mut Context<'_>) {
        self.note_expiry(cx.messages[message].expires);
        self.pager.append(message, cx);
        self.owe_pass();
    }

    /// [`Self::send`], to a page on disk.
    pub(super) fn send_to_page(&mut self, message: MessageId, cx: &mut Context<'_>) {
        self.note_expiry(cx.messages[message].expires);
        self.pager.append_to_page(message, cx);
        self.owe_pass();
    }

    /// Puts a message that no subscription holds any more at the end.
    pub(super) fn send_again(&mut self, id: MessageId, cx: &mut Context<'_>) {
        let message = &mut cx.messages[id];
        if message.persistent {
            cx.memory.erase(message.bytes);
        }
        cx.memory.unload(self.id, message);
        cx.memory.has_freed_early = true;
        self.send(id, cx);
    }

    pub(super) fn can_read_page(&self, messages: &Messages, memory: &Memory) -> bool {
        let in_memory = self.window_len() + self.pager.backlog.len() + self.in_flight();
        in_memory < self.page_messages && self.pager.has_memory_for_page(messages, memory)
    }

    /// Reads back as many as there is room for.
    pub(super) fn read_pages(&mut self, cx: &mut Context<'_>) {
        while self.can_read_page(cx.messages, cx.memory) {
            self.pager.read_next(cx);
        }
    }

    /// Drops messages from the head, until no more wait than the ring holds.
    pub(super) fn drop_beyond_ring(&mut self, cx: &mut Context<'_>) {
        while self.window_len() + self.pager.backlog.len() > self.ring_size
            && let Some(head) = self.scanner.window.take_head().or_else(|| self.pager.take_head(cx))
        {
            cx.losses.push((head, Fate::Dropped));
            self.scanner.window.compact(cx.messages);
        }
    }

    pub(super) fn end_paged_message(&mut self) {
        self.pager.paged -= 1;
    }

    /// Whether a pass would page `message` in at once, and could move nothing else.
    #[inline(always)]
    pub fn can_dispatch_directly(&self, message: &Message, now: SimTime, memory: &Memory) -> bool {
        !self.needs_dispatch
            && self.pager.backlog.is_empty()
            && self.pager.paged == 0
            && !self.scanner.walks_cursors()
            && self.window_len() < self.page_size.min(self.ring_size)
            && self.subscriptions().has_open()
            && (!self.scanner.prioritized || self.window_len() == 0)
            && !message.has_expired(now)
            && !memory.should_spool(self.id, message)
    }

    /// [`Self::send`] and [`Self::pass`] in one, for a queue that can dispatch directly. Returns who
    /// takes the message, rather than leaving that in the outbox.
    #[inline(always)]
    pub(super) fn dispatch_directly(
        &mut self,
        id: MessageId,
        search: &dyn Search,
        cx: &mut Context<'_>,
    ) -> Option<SubscriptionId> {
        let message = &mut cx.messages[id];
        self.note_expiry(message.expires);
        message.stage = Stage::Waiting;
        if message.persistent {
            cx.memory.store(message.bytes);
        }
        cx.memory.load(self.id, message);
        if self.window_len() > 0 {
            self.wake_itself();
        }
        let taker = self.scanner.scan_one(id, search, cx);
        self.needs_dispatch = self.scanner.wake_all;
        taker
    }

    #[inline(always)]
    fn note_expiry(&mut self, expires: SimTime) {
        self.last_expiry = self.last_expiry.filter(|&last| last <= expires).map(|_| expires);
    }

    pub(super) fn subscribe(
        &mut self,
        id: SubscriptionId,
        search: &dyn Search,
        cx: &mut Context<'_>,
    ) {
        if self.rebalances_groups {
            self.scanner.forget_owners(cx.messages);
        }
        self.scanner.subscribe(id);
        if self.subscriptions().options(id).selective && !self.scanner.walks_cursors() {
            cx.outbox.effort.evaluations += search.subscribing(self.window_len() as u64);
        }
        self.owe_pass_unless_empty();
    }

    /// The session returns what it holds through [`Self::give_back`].
    pub fn unsubscribe(&mut self, id: SubscriptionId, messages: &Messages) {
        self.scanner.unsubscribe(id, messages);
        self.owe_pass_unless_empty();
    }

    /// Frees a temporary subscription that has closed.
    pub fn retire(&mut self, id: SubscriptionId) {
        self.scanner.window.forget(self.subscriptions().filter(id));
        self.scanner.subscriptions.retire(id);
    }

    #[inline(always)]
    pub fn owe_pass(&mut self) {
        self.passes_owed += 1;
        self.needs_dispatch = true;
    }

    /// Consumers open in one instant here but not in reality, so a pass for each would wake a
    /// thousand workers at once that have nothing to do.
    fn owe_pass_unless_empty(&mut self) {
        if !self.is_empty() {
            self.owe_pass();
        }
    }

    #[inline(always)]
    pub fn acknowledge(&mut self, id: SubscriptionId) {
        self.scanner.release(id);
        self.passes_owed += 2;
        self.needs_dispatch |= self.scanner.has_woken() || !self.pager.is_empty();
    }

    /// [`Self::acknowledge`] and [`Self::pass`] in one, where all that they do is hand a full consumer
    /// its next message. Returns that and the evaluations for it, or `None` having changed nothing.
    #[inline(always)]
    pub fn acknowledge_and_refill(
        &mut self,
        id: SubscriptionId,
        search: &dyn Search,
        now: SimTime,
        messages: &mut Messages,
    ) -> Option<(MessageId, u64)> {
        if self.window_len() == 0 || self.needs_dispatch || !self.pager.is_empty() {
            return None;
        }
        let refilled = self.scanner.refill(id, search, now, messages)?;
        // To everybody else, this pass too is one that finds nothing.
        self.passes_owed += 2;
        Some(refilled)
    }

    pub fn control(&mut self, id: SubscriptionId, flow: Flow) {
        self.scanner.control(id, flow);
        self.owe_pass_unless_empty();
    }

    pub fn give_back(&mut self, id: SubscriptionId, message: MessageId, messages: &mut Messages) {
        self.scanner.give_back(id, messages[message].bytes);
        self.put_back(message, messages);
    }

    /// Takes back a message that no subscription holds any more.
    pub fn put_back(&mut self, message: MessageId, messages: &mut Messages) {
        self.scanner.put_back(message, messages);
        self.passes_owed = self.passes_owed.max(1);
        self.needs_dispatch = true;
    }

    /// Whether a pass is due. If not, the passes still owed would find nothing.
    #[inline(always)]
    pub fn needs_dispatch(&self) -> bool {
        self.needs_dispatch
    }

    #[inline(always)]
    pub(super) fn pass(&mut self, search: &(impl Search + ?Sized), cx: &mut Context<'_>) {
        self.passes_owed = self.passes_owed.saturating_sub(1);
        if self.may_page_in() {
            self.pager.page_in(self.page_size, &mut self.scanner.page, cx);
            if !self.scanner.page.is_empty() && self.window_len() > 0 {
                self.wake_itself();
            }
        }
        self.scanner.scan(search, cx);
        self.needs_dispatch = self.scanner.wake_all || self.can_page_in(cx.messages, cx.memory);
    }

    #[inline(always)]
    pub(super) fn is_grouped(&self, message: MessageId, messages: &Messages) -> bool {
        self.scanner.group_of(message, messages).is_some()
    }

    /// Whether it matters who is asked first: the message is of a group, several readers want it,
    /// or a cursor lags.
    #[inline(always)]
    pub(super) fn is_contested(&self, message: MessageId, messages: &Messages) -> bool {
        self.is_grouped(message, messages)
            || messages.match_set(message).filters.len() > 1
            || self.subscriptions().has_lagging_cursor()
    }

    /// For a pass that a broker makes itself. It has moved all that could move.
    pub(super) fn end_pass(&mut self) {
        self.passes_owed = self.passes_owed.saturating_sub(1);
        self.needs_dispatch = self.scanner.wake_all;
    }

    /// The worker wakes itself when a page-in finds older messages waiting. A task that is woken while
    /// it runs also goes round once more after its last pass, however often that happened.
    #[inline(always)]
    fn wake_itself(&mut self) {
        self.passes_owed = (self.passes_owed + 1).max(2);
    }

    /// Pages in up to `most` messages whatever the page size, and scans. Returns whether it could.
    pub(super) fn force_page_in(
        &mut self,
        most: usize,
        search: &impl Search,
        cx: &mut Context<'_>,
    ) -> bool {
        let can_load = self.pager.next_can_load(cx.messages, cx.memory);
        if can_load {
            self.pager.page_in(most, &mut self.scanner.page, cx);
            self.scanner.scan(search, cx);
        }
        can_load
    }

    #[inline(always)]
    pub fn passes_owed(&self) -> u64 {
        self.passes_owed
    }

    /// The evaluations in a pass that moves nothing.
    #[inline(always)]
    pub fn evaluations_per_idle_pass(&self, search: &dyn Search) -> u64 {
        match self.window_len() as u64 {
            _ if self.subscriptions().ready_selective() == 0 => 0,
            0 => 0,
            waiting => waiting * search.passing(self.subscriptions()),
        }
    }

    #[inline(always)]
    pub fn pay_idle_passes(&mut self, passes: u64) {
        self.passes_owed -= passes;
    }

    /// Removes every waiting message that has expired.
    pub(super) fn expire_all(&mut self, cx: &mut Context<'_>) {
        self.pager.expire(self.last_expiry.is_some(), cx);
        self.expire_window(None, cx);
    }

    /// Removes expired messages from the window, until it has passed `most_live` others.
    pub(super) fn expire_window(&mut self, most_live: Option<usize>, cx: &mut Context<'_>) {
        let window = &mut self.scanner.window;
        let mut live_ones_to_pass = most_live.unwrap_or(usize::MAX);
        let mut expired = Vec::new();
        for (tier, messages) in window.tiers().enumerate() {
            let rest_expire_later =
                self.last_expiry.is_some() && tier != RETURNED && most_live.is_none();
            for (position, message) in messages {
                if live_ones_to_pass == 0 {
                    break;
                } else if cx.messages[message].has_expired(cx.now) {
                    expired.push((position, message));
                } else if rest_expire_later {
                    break;
                } else {
                    live_ones_to_pass -= 1;
                }
            }
        }
        for (position, message) in expired {
            window.remove(position);
            cx.losses.push((message, Fate::Expired));
        }
        window.compact(cx.messages);
    }

    /// Removes the waiting messages that are not persistent.
    pub(super) fn lose_transient(&mut self, cx: &mut Context<'_>) {
        self.pager.lose_transient(cx);
        let window = &mut self.scanner.window;
        let is_lost = |&(_, message): &(_, MessageId)| !cx.messages[message].persistent;
        for (position, message) in Vec::from_iter(window.tiers().flatten().filter(is_lost)) {
            window.remove(position);
            cx.losses.push((message, Fate::LostInRestart));
        }
        window.compact(cx.messages);
        self.owe_pass_unless_empty();
    }

    pub(super) fn has_backlog(&self) -> bool {
        !self.pager.is_empty()
    }

    /// Whether no message waits. Some may be in flight.
    pub fn is_empty(&self) -> bool {
        self.pager.is_empty() && self.window_len() == 0
    }

    /// Whether messages wait in the backlog because the window can take no more.
    pub fn is_blocked(&self, messages: &Messages, memory: &Memory) -> bool {
        let can_load =
            self.pager.next_can_load(messages, memory) || self.can_read_page(messages, memory);
        !self.pager.is_empty() && (self.window_len() >= self.page_size || !can_load)
    }

    #[inline(always)]
    pub fn window_len(&self) -> usize {
        self.scanner.window.len()
    }

    /// Whether the window lists a message that `filter` wants.
    pub fn shows_any_to(&self, filter: FilterId) -> bool {
        self.scanner.window.lists_any_for(filter)
    }

    /// Whether any message group has had an owner.
    pub fn has_owners(&self) -> bool {
        self.scanner.has_groups()
    }

    pub fn in_flight(&self) -> usize {
        self.scanner.in_flight
    }

    pub fn window_messages(&self) -> impl Iterator<Item = MessageId> {
        self.scanner.window.tiers().flatten().map(|(_, message)| message)
    }

    #[inline(always)]
    pub(super) fn can_page_in(&self, messages: &Messages, memory: &Memory) -> bool {
        self.may_page_in() && self.pager.next_can_load(messages, memory)
    }

    #[inline(always)]
    fn may_page_in(&self) -> bool {
        !self.pager.is_empty()
            && self.window_len() < self.page_size
            && self.subscriptions().has_open()
    }
}

#[cfg(test)]
impl Queue {
    pub fn backlog_messages(&self) -> impl Iterator<Item = MessageId> {
        self.pager.backlog.iter().chain(self.pager.pages.iter().copied())
    }

    pub fn has_taker(&self, message: MessageId, messages: &Messages) -> bool {
        self.scanner.has_taker(message, messages)
    }
}
