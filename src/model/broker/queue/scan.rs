//! Offers the messages that are paged in to the subscriptions with room, oldest first.
//!
//! A real broker tries message after message. We visit only the messages that can go, in the same
//! order, and let a [`Search`] count the evaluations in between.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::cursors::Ring;
use super::groups::{Grouping, Groups};
use super::line::Position;
use super::search::Search;
use super::window::{RETURNED, Source, Window};
use crate::engine::SimTime;
use crate::metrics::Fate;
use crate::model::broker::backlog::rank;
use crate::model::broker::context::Context;
use crate::model::broker::ids::{FilterId, MessageId, SubscriptionId};
use crate::model::broker::message::{Messages, Stage};
use crate::model::broker::subscriptions::{Flow, Order, Subscriptions};

/// The fields that every message touches come first, to share cache lines.
#[repr(C)]
pub(in crate::model::broker) struct Scanner {
    pub prioritized: bool,
    /// Whether something happened after which anybody might want what is in the window.
    pub wake_all: bool,
    pub grouping: Grouping,
    pub in_flight: usize,
    groups: Option<Box<Groups>>,
    /// If it has one, the queue walks cursors and makes no scans.
    pub(super) ring: Option<Box<Ring>>,
    pub(super) window: Window,
    pub subscriptions: Subscriptions,
    /// Those that gained room since the last scan. Short of `wake_all`, nobody else can take anything.
    woken: Vec<SubscriptionId>,
    /// The messages that were paged in for the next scan.
    pub page: Vec<MessageId>,
    /// Scratch space: the oldest message of each source with room.
    heads: BinaryHeap<Reverse<(Position, Source)>>,
    max_groups: usize,
}

enum Answer {
    Taken(SubscriptionId),
    /// It belongs to a message group whose owner is full, or does not want it.
    Reserved {
        owner: SubscriptionId,
        wanted: bool,
    },
    Nobody,
}

/// One scan: the broker's search, and how many messages that stay it has been charged for passing.
struct Walk<'a, S: ?Sized> {
    search: &'a S,
    passed: u64,
}

impl Scanner {
    pub fn new(prioritized: bool, grouping: Grouping, max_groups: usize, order: Order) -> Self {
        Self {
            prioritized,
            wake_all: false,
            grouping,
            in_flight: 0,
            groups: None,
            ring: None,
            window: Window::default(),
            subscriptions: Subscriptions::new(order),
            woken: Vec::new(),
            page: Vec::new(),
            heads: BinaryHeap::new(),
            max_groups,
        }
    }

    pub fn subscribe(&mut self, id: SubscriptionId) {
        self.subscriptions.open(id);
        self.window.rewind_cursor(id);
        self.ring.iter_mut().for_each(|ring| ring.forget_members());
        self.wake(id);
    }

    pub fn unsubscribe(&mut self, id: SubscriptionId, messages: &Messages) {
        let groups_lost = self.groups.as_mut().map_or(0, |groups| groups.disown(id));
        if groups_lost > 0 {
            self.subscriptions.change_groups(id, -(groups_lost as i32));
            self.window.bring_back(id, messages);
            if self.grouping == Grouping::AllAsOne {
                self.window.rewind_all_cursors();
            }
        }
        self.subscriptions.close(id);
        self.ring.iter_mut().for_each(|ring| ring.forget_members());
        let frees_others = groups_lost > 0 || self.subscriptions.options(id).exclusive;
        self.wake_all |= frees_others && !self.window.is_empty();
    }

    /// A message in flight is acknowledged or given back.
    #[inline(always)]
    pub fn release(&mut self, id: SubscriptionId) {
        self.in_flight -= 1;
        if self.subscriptions.release(id) {
            self.wake(id);
        }
    }

    pub fn give_back(&mut self, id: SubscriptionId, bytes: u32) {
        self.subscriptions.refund(id, bytes);
        self.release(id);
    }

    pub fn control(&mut self, id: SubscriptionId, flow: Flow) {
        if self.subscriptions.control(id, flow) {
            self.wake(id);
        }
    }

    /// Puts a message that has been [released](Self::release) ahead of the window.
    pub fn put_back(&mut self, message: MessageId, messages: &mut Messages) {
        messages[message].stage = Stage::Waiting;
        self.window.push(RETURNED, message, &messages.match_set(message).filters);
        self.window.rewind_all_cursors();
        self.wake_all = true;
    }

    /// Gives the messages that came back since the last scan their old places. That takes a walk of the
    /// whole window, so they only go ahead of it where nobody could tell.
    pub fn sort_returned(&mut self, messages: &Messages) {
        if !self.wake_all && !self.walks_cursors() {
            return;
        }
        let prioritized = self.prioritized;
        let tier_of = |id| 1 + rank(messages[id].priority, prioritized);
        if self.walks_cursors() || self.window.has_several_tiers(tier_of) {
            self.window.merge_returned(tier_of, messages);
        } else {
            self.window.sort_returned(messages);
        }
    }

    #[inline(always)]
    pub fn walks_cursors(&self) -> bool {
        self.ring.is_some()
    }

    /// Returns whether there were any.
    #[inline(always)]
    pub(super) fn take_wake_ups(&mut self) -> bool {
        let any = self.has_woken() || self.wake_all;
        self.woken.clear();
        self.wake_all = false;
        any
    }

    #[inline(always)]
    fn wake(&mut self, id: SubscriptionId) {
        if !self.window.is_empty() {
            self.woken.push(id);
        }
    }

    pub fn has_groups(&self) -> bool {
        self.groups.is_some()
    }

    pub fn has_woken(&self) -> bool {
        !self.woken.is_empty()
    }

    /// Offers what waits in the window, then the page. What nobody takes stays in the window.
    #[inline(always)]
    pub fn scan(&mut self, search: &(impl Search + ?Sized), cx: &mut Context<'_>) {
        if self.subscriptions.open_selective() > 0 {
            cx.outbox.effort.parses += self.page.len() as u32;
        }
        let walk = &mut Walk { search, passed: 0 };
        let mut page = std::mem::take(&mut self.page);
        if self.window.is_empty() {
            self.take_wake_ups();
        } else {
            let outranks = |&first: &_| self.window.has_tier_after(self.tier(first, cx.messages));
            if page.first().is_some_and(outranks) {
                page.drain(..).for_each(|message| self.mix_in(message, search, cx));
            }
            self.offer_waiting(walk, cx);
        }
        for message in page.drain(..) {
            if let Some(taker) = self.offer_new(message, walk, cx) {
                cx.outbox.push(taker, message);
            }
        }
        self.page = page;
        self.end_scan(walk, cx);
        self.window.compact(cx.messages);
    }

    /// The scan of a page of one message, when nothing that waits can go. Returns who takes it.
    #[inline(always)]
    pub fn scan_one(
        &mut self,
        message: MessageId,
        search: &(impl Search + ?Sized),
        cx: &mut Context<'_>,
    ) -> Option<SubscriptionId> {
        cx.outbox.effort.parses += u32::from(self.subscriptions.open_selective() > 0);
        let walk = &mut Walk { search, passed: 0 };
        let taker = self.offer_new(message, walk, cx);
        self.end_scan(walk, cx);
        taker
    }

    /// [`Self::release`] and [`Self::scan`] in one, where all that they do is hand a full consumer its
    /// next message. Returns that and the evaluations for it, or `None` having changed nothing.
    #[inline(always)]
    pub fn refill(
        &mut self,
        id: SubscriptionId,
        search: &(impl Search + ?Sized),
        now: SimTime,
        messages: &mut Messages,
    ) -> Option<(MessageId, u64)> {
        if self.window.has_set_aside() || self.walks_cursors() {
            return None;
        }
        let filter = self.subscriptions.filter_if_just_full(id)?;
        let (position, next) = self.window.first(Source::Filter(filter))?;
        let is_grouped = self.group_of(next, messages).is_some();
        let message = &mut messages[next];
        if message.has_expired(now) || is_grouped {
            return None;
        }
        message.stage = Stage::InFlight;
        let evaluations = match self.subscriptions.open_selective() {
            0 => 0,
            _ => search.refilling(self.window.count_ahead_of(position), id, &self.subscriptions),
        };
        self.subscriptions.exchange(id, message.bytes);
        self.window.skip_first(Source::Filter(filter));
        self.window.remove(position);
        self.window.compact(messages);
        Some((next, evaluations))
    }

    /// A new message that may outrank waiting ones takes its place among them before the scan.
    fn mix_in(
        &mut self,
        message: MessageId,
        search: &(impl Search + ?Sized),
        cx: &mut Context<'_>,
    ) {
        self.keep(message, search, cx);
        for &filter in &cx.messages.match_set(message).filters {
            self.consider(Source::Filter(filter));
        }
    }

    #[inline(always)]
    fn offer_waiting<S: Search + ?Sized>(&mut self, walk: &mut Walk<'_, S>, cx: &mut Context<'_>) {
        match self.woken[..] {
            [only] if !self.wake_all && self.heads.is_empty() && !self.window.has_set_aside() => {
                self.offer_line(self.subscriptions.filter(only), walk, cx);
            }
            _ => self.offer_merged(walk, cx),
        }
        let each = walk.search.finding_nothing(self.window.len() as u64);
        if each > 0 {
            let all = &self.subscriptions;
            let in_vain =
                self.woken.iter().filter(|&&id| all.is_ready(id) && all.options(id).selective);
            cx.outbox.effort.evaluations += each * in_vain.count() as u64;
        }
        self.woken.clear();
    }

    /// After one acknowledgement, which is the usual case, only one line can move.
    #[inline(always)]
    fn offer_line<S: Search + ?Sized>(
        &mut self,
        filter: FilterId,
        walk: &mut Walk<'_, S>,
        cx: &mut Context<'_>,
    ) {
        while self.subscriptions.has_ready(filter)
            && let Some((position, message)) = self.window.pop_first(filter)
        {
            self.offer_at(position, message, walk, cx);
        }
    }

    /// Takes the lines that can move in the order of their messages' ages.
    #[inline(never)]
    fn offer_merged<S: Search + ?Sized>(&mut self, walk: &mut Walk<'_, S>, cx: &mut Context<'_>) {
        self.gather_heads();
        while let Some(Reverse((expected, source))) = self.heads.pop() {
            if self.heads.peek() == Some(&Reverse((expected, source))) || !self.has_room(source) {
                continue;
            }
            let Some((position, message)) = self.window.first(source) else { continue };
            if position == expected {
                self.window.skip_first(source);
                self.offer_at(position, message, walk, cx);
            }
            self.consider(source);
        }
    }

    fn gather_heads(&mut self) {
        if std::mem::take(&mut self.wake_all) {
            for source in self.window.sources().collect::<Vec<_>>() {
                self.consider(source);
            }
        }
        for index in 0..self.woken.len() {
            let id = self.woken[index];
            self.consider(Source::Filter(self.subscriptions.filter(id)));
            if self.window.has_set_aside() {
                self.consider(Source::Owner(id));
            }
        }
    }

    fn consider(&mut self, source: Source) {
        if self.has_room(source)
            && let Some((position, _)) = self.window.first(source)
        {
            self.heads.push(Reverse((position, source)));
        }
    }

    fn has_room(&self, source: Source) -> bool {
        match source {
            Source::Filter(filter) => self.subscriptions.has_ready(filter),
            Source::Owner(owner) => self.subscriptions.is_ready(owner),
        }
    }

    #[inline(always)]
    fn offer_at<S: Search + ?Sized>(
        &mut self,
        position: Position,
        message: MessageId,
        walk: &mut Walk<'_, S>,
        cx: &mut Context<'_>,
    ) {
        let taker = match self.answer(message, cx.messages) {
            Answer::Taken(taker) => taker,
            Answer::Reserved { owner, wanted } => {
                return self.window.set_aside(owner, position, wanted);
            }
            Answer::Nobody => unreachable!("the source that listed the message has room"),
        };
        if self.subscriptions.ready_selective() > 0 {
            let ahead = self.window.count_ahead_of(position);
            self.pass_over(ahead, walk, cx);
            cx.outbox.effort.evaluations +=
                walk.search.taking_waiting(ahead, taker, &self.subscriptions);
        }
        self.window.remove(position);
        if cx.messages[message].has_expired(cx.now) {
            cx.losses.push((message, Fate::Expired));
        } else {
            self.hand_over(taker, message, cx);
            cx.outbox.push(taker, message);
        }
    }

    #[inline(always)]
    fn offer_new<S: Search + ?Sized>(
        &mut self,
        message: MessageId,
        walk: &mut Walk<'_, S>,
        cx: &mut Context<'_>,
    ) -> Option<SubscriptionId> {
        let Answer::Taken(taker) = self.answer(message, cx.messages) else {
            self.keep(message, walk.search, cx);
            return None;
        };
        if self.subscriptions.ready_selective() > 0 {
            self.pass_over(self.window.len() as u64, walk, cx);
            cx.outbox.effort.evaluations += walk.search.taking_new(taker, &self.subscriptions);
        }
        self.hand_over(taker, message, cx);
        Some(taker)
    }

    #[inline(always)]
    fn keep(&mut self, message: MessageId, search: &(impl Search + ?Sized), cx: &mut Context<'_>) {
        if self.subscriptions.open_selective() > 0 {
            cx.outbox.effort.evaluations += search.keeping_new(&self.subscriptions);
        }
        self.add_to_window(message, cx.messages);
    }

    #[inline(always)]
    pub(super) fn add_to_window(&mut self, message: MessageId, messages: &Messages) {
        let filters = &messages.match_set(message).filters;
        self.window.push(self.tier(message, messages), message, filters);
    }

    fn tier(&self, message: MessageId, messages: &Messages) -> usize {
        1 + rank(messages[message].priority, self.prioritized)
    }

    /// Charges for passing the messages that stay, up to the `count`-th.
    #[inline(always)]
    fn pass_over<S: Search + ?Sized>(
        &self,
        count: u64,
        walk: &mut Walk<'_, S>,
        cx: &mut Context<'_>,
    ) {
        let passed = count - std::mem::replace(&mut walk.passed, count);
        if passed > 0 && self.subscriptions.ready_selective() > 0 {
            cx.outbox.effort.evaluations += passed * walk.search.passing(&self.subscriptions);
        }
    }

    #[inline(always)]
    fn end_scan<S: Search + ?Sized>(&mut self, walk: &mut Walk<'_, S>, cx: &mut Context<'_>) {
        self.pass_over(self.window.len() as u64, walk, cx);
        if self.groups.is_some() {
            self.evict_groups(cx.messages);
        }
    }

    #[inline(always)]
    pub fn group_of(&self, message: MessageId, messages: &Messages) -> Option<u64> {
        match self.grouping {
            Grouping::ById => messages.extras(message)?.group,
            Grouping::AllAsOne => Some(0),
            Grouping::None => None,
        }
    }

    #[inline(always)]
    pub fn owner_of(&self, message: MessageId, messages: &Messages) -> Option<SubscriptionId> {
        self.groups.as_ref()?.owner(self.group_of(message, messages)?)
    }

    /// Whether some subscription would take `message` now.
    #[cfg(test)]
    pub fn has_taker(&self, message: MessageId, messages: &Messages) -> bool {
        // A round of the cursors can end before it reaches the taker.
        !self.walks_cursors() && matches!(self.answer(message, messages), Answer::Taken(_))
    }

    #[inline(always)]
    fn answer(&self, message: MessageId, messages: &Messages) -> Answer {
        let filters = &messages.match_set(message).filters;
        let owner = self.owner_of(message, messages);
        let Some(owner) = owner else {
            return self.subscriptions.first_ready(filters).map_or(Answer::Nobody, Answer::Taken);
        };
        match filters.contains(&self.subscriptions.filter(owner)) {
            true if self.subscriptions.is_ready(owner) => Answer::Taken(owner),
            wanted => Answer::Reserved { owner, wanted },
        }
    }

    #[inline(always)]
    pub(super) fn hand_over(&mut self, taker: SubscriptionId, id: MessageId, cx: &mut Context<'_>) {
        let message = &mut cx.messages[id];
        message.stage = Stage::InFlight;
        let bytes = message.bytes;
        if let Some(group) = self.group_of(id, cx.messages)
            && self.groups.get_or_insert_default().dispatched(group, taker)
        {
            self.subscriptions.change_groups(taker, 1);
        }
        self.subscriptions.take(taker, bytes);
        self.in_flight += 1;
    }

    pub(super) fn evict_groups(&mut self, messages: &Messages) {
        self.evict_groups_beyond(self.max_groups, messages);
    }

    /// Every message group goes to whoever takes its next message.
    pub(super) fn forget_owners(&mut self, messages: &Messages) {
        if self.grouping == Grouping::ById {
            self.evict_groups_beyond(0, messages);
            self.window.rewind_all_cursors();
        }
    }

    fn evict_groups_beyond(&mut self, most: usize, messages: &Messages) {
        while let Some(owner) = self.groups.as_mut().and_then(|groups| groups.evict_beyond(most)) {
            self.subscriptions.change_groups(owner, -1);
            self.window.bring_back(owner, messages);
            self.wake_all = !self.window.is_empty();
        }
    }
}
