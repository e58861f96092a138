//! The subscriptions of one destination: who has room, and whose turn it is.
//!
//! A broker keeps one list of consumers, offers each message down it, and moves the taker to its
//! end. Here each subscription carries its place in that list as a [`Turn`], so the taker is found without
//! the walk.

use std::collections::VecDeque;

use super::ids::{FilterId, SessionId, SubscriptionId};
pub(crate) use super::subscription::{Flow, Options};
use super::subscription::{Ready, Subscription};
use super::turn::Turn;

#[derive(Clone, Debug, Default)]
pub(crate) struct Subscriptions {
    all: Vec<Subscription>,
    ready: Ready,
    next_stamp: u64,
    /// Stamps are renumbered on reaching this, to keep `ready.selective` small.
    last_stamp: u64,
    open: u32,
    open_selective: u32,
    /// The open exclusive subscriptions, by priority and then in order of subscription. Only the first is served.
    exclusives: VecDeque<SubscriptionId>,
    spare: Vec<SubscriptionId>,
    order: Order,
    /// In a ring, one for each priority.
    last_takers: Vec<SubscriptionId>,
    /// Whether a filter has several subscriptions that buffer, so that it matters which gets a message.
    has_buffering_rivals: bool,
}

/// Who is asked first, among consumers of one priority.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Order {
    /// Whoever takes a message moves to the end of the list, and so does whoever owns more groups.
    #[default]
    List,
    /// Nobody moves, and the asking goes on after the last taker.
    Ring,
}

impl Subscriptions {
    pub fn new(order: Order) -> Self {
        Self { order, ..Self::default() }
    }

    pub fn add_filter(&mut self) -> FilterId {
        push_tightly(&mut self.ready.lists, VecDeque::with_capacity(1));
        FilterId::from(self.ready.lists.len() - 1)
    }

    /// The subscription starts closed.
    pub fn add(&mut self, filter: FilterId, options: Options) -> SubscriptionId {
        let turn = Turn::default();
        let has_rival = self.all.last().is_some_and(|last| last.filter == filter);
        self.has_buffering_rivals |= has_rival && options.prefetch > 1;
        push_tightly(
            &mut self.all,
            Subscription {
                options,
                filter,
                open: false,
                ready: false,
                retired: false,
                held: 0,
                most_held: 0,
                credit: 0,
                turn,
            },
        );
        SubscriptionId::from(self.all.len() - 1)
    }

    /// A subscription with a filter of its own, to be given back with [`Self::retire`].
    pub fn add_temporary(&mut self, options: Options) -> SubscriptionId {
        let Some(subscription) = self.spare.pop() else {
            let filter = self.add_filter();
            return self.add(filter, options);
        };
        (self.all[subscription].options, self.all[subscription].retired) = (options, false);
        subscription
    }

    pub fn reassign(&mut self, subscription: SubscriptionId, session: SessionId) {
        self.all[subscription].options.session = session;
    }

    pub fn retire(&mut self, subscription: SubscriptionId) {
        self.all[subscription].retired = true;
        if self.all[subscription].held == 0 {
            self.spare.push(subscription);
        }
    }

    pub fn open(&mut self, id: SubscriptionId) {
        let stamp = self.stamp();
        let subscription = &mut self.all[id];
        subscription.turn = Turn::new(subscription.options.priority, stamp);
        (subscription.most_held, subscription.credit) =
            (subscription.options.prefetch, subscription.options.window_bytes);
        self.set_open(id, true);
    }

    /// The subscription's message groups must have been given up.
    pub fn close(&mut self, id: SubscriptionId) {
        self.set_open(id, false);
    }

    fn set_open(&mut self, id: SubscriptionId, open: bool) {
        let subscription = &mut self.all[id];
        subscription.open = open;
        self.last_takers.clear();
        let change = if open { 1 } else { -1 };
        self.open = self.open.wrapping_add_signed(change);
        self.open_selective = self
            .open_selective
            .wrapping_add_signed(change * i32::from(subscription.options.selective));
        let served = self.exclusives.front().copied();
        let Options { exclusive, priority, .. } = subscription.options;
        match (exclusive, open) {
            (true, true) => {
                let ahead = self
                    .exclusives
                    .partition_point(|&it| self.all[it].options.priority >= priority);
                self.exclusives.insert(ahead, id);
            }
            (true, false) => {
                let place = self.exclusives.iter().position(|&other| other == id);
                place.and_then(|place| self.exclusives.remove(place));
            }
            (false, _) => {}
        }
        let now_served = self.exclusives.front().copied();
        if served.is_some() == now_served.is_some() {
            served
                .into_iter()
                .chain(now_served)
                .chain([id])
                .for_each(|it| _ = self.update_readiness(it));
        } else {
            (0..self.all.len()).for_each(|it| _ = self.update_readiness(it.into()));
        }
    }

    /// The ready subscription that comes first among those of `filters`.
    #[inline(always)]
    pub fn first_ready(&self, filters: &[FilterId]) -> Option<SubscriptionId> {
        if self.order == Order::Ring {
            return self.next_in_ring(filters);
        }
        let first = match filters {
            [only] => self.ready.lists[*only].front(),
            _ => filters.iter().filter_map(|&filter| self.ready.lists[filter].front()).min(),
        };
        first.map(|&(_, subscription)| subscription)
    }

    #[inline(never)]
    fn next_in_ring(&self, filters: &[FilterId]) -> Option<SubscriptionId> {
        let next_of = |&filter: &FilterId| {
            let list = &self.ready.lists[filter];
            let &(first, _) = list.front()?;
            let passed = self.last_taker_of_same_priority(first);
            let after = list.get(list.partition_point(|&(turn, _)| turn <= passed));
            let &(turn, id) =
                after.filter(|(turn, _)| turn.class() == first.class()).or(list.front())?;
            Some((turn.class(), turn <= passed, turn, id))
        };
        filters.iter().filter_map(next_of).min().map(|(.., id)| id)
    }

    fn last_taker_of_same_priority(&self, turn: Turn) -> Turn {
        let mut turns = self.last_takers.iter().map(|&id| self.all[id].turn);
        turns.find(|last| last.class() == turn.class()).unwrap_or(turn.class_bounds()[0])
    }

    /// The selectors that a walk down the list evaluates until it reaches the ready subscription `id`.
    #[inline]
    pub fn evaluations_to_reach(&self, id: SubscriptionId) -> u64 {
        let turns = &self.ready.selective;
        let turn = self.all[id].turn;
        if self.order == Order::List {
            return turns.count_up_to(turn);
        }
        let passed = self.last_taker_of_same_priority(turn);
        let [first, end] = turn.class_bounds().map(|bound| turns.count_up_to(bound));
        let lap = if turn <= passed { end - first } else { 0 };
        first + turns.count_up_to(turn) + lap - turns.count_up_to(passed)
    }

    /// A ready subscription takes a message.
    #[inline(always)]
    pub fn take(&mut self, id: SubscriptionId, bytes: u32) {
        let stamp = self.next_stamp_of(id);
        let subscription = &mut self.all[id];
        subscription.held += 1;
        subscription.credit -= subscription.wire_size(bytes);
        let has_room = subscription.has_room();
        if stamp.is_some() || !has_room {
            self.ready.remove(id, subscription);
        }
        if let Some(stamp) = stamp {
            subscription.turn = subscription.turn.with_stamp(stamp);
            if has_room {
                self.ready.add(id, subscription);
            }
        }
    }

    /// Moves the order on for a taker. Returns its new stamp, if it moves.
    #[inline(always)]
    fn next_stamp_of(&mut self, taker: SubscriptionId) -> Option<u64> {
        if self.order == Order::List {
            return Some(self.stamp());
        }
        let class = self.all[taker].turn.class();
        self.last_takers.retain(|&other| self.all[other].turn.class() != class);
        self.last_takers.push(taker);
        None
    }

    /// The subscription's filter, if acknowledging a message would make room for exactly one more.
    #[inline(always)]
    pub fn filter_if_just_full(&self, id: SubscriptionId) -> Option<FilterId> {
        let subscription = &self.all[id];
        (subscription.open
            && subscription.held == subscription.options.prefetch
            && subscription.held == subscription.most_held
            && subscription.credit > 0
            && self.is_served(id))
        .then_some(subscription.filter)
    }

    /// [`Self::release`] and [`Self::take`] in one, for a subscription that is full before and after.
    #[inline(always)]
    pub fn exchange(&mut self, id: SubscriptionId, bytes: u32) {
        let stamp = self.next_stamp_of(id);
        let subscription = &mut self.all[id];
        subscription.credit -= subscription.wire_size(bytes);
        if let Some(stamp) = stamp {
            subscription.turn = subscription.turn.with_stamp(stamp);
        }
    }

    /// A subscription gains or loses message groups, and goes behind the others that own as many.
    pub fn change_groups(&mut self, id: SubscriptionId, change: i32) {
        if self.order != Order::List {
            return;
        }
        if self.all[id].ready {
            self.ready.remove(id, &mut self.all[id]);
        }
        let stamp = self.stamp();
        let turn = &mut self.all[id].turn;
        *turn = turn.with_more_groups(change).with_stamp(stamp);
        self.update_readiness(id);
    }

    /// A message is acknowledged or given back. Returns whether that made the subscription ready.
    #[inline(always)]
    pub fn release(&mut self, id: SubscriptionId) -> bool {
        let subscription = &mut self.all[id];
        subscription.held -= 1;
        subscription.most_held -= u32::from(subscription.most_held > subscription.options.prefetch);
        if subscription.retired && subscription.held == 0 {
            self.spare.push(id);
        }
        !subscription.ready && self.update_readiness(id)
    }

    /// Returns whether that made the subscription ready.
    pub fn control(&mut self, id: SubscriptionId, flow: Flow) -> bool {
        let subscription = &mut self.all[id];
        let Options { prefetch, window_bytes, .. } = subscription.options;
        match flow {
            Flow::Extend(by) => subscription.most_held = prefetch.saturating_add(by),
            Flow::Stop => subscription.most_held = 0,
            Flow::Credit(bytes) => {
                subscription.credit =
                    subscription.credit.saturating_add_unsigned(bytes).min(window_bytes)
            }
        }
        let was_ready = subscription.ready;
        self.update_readiness(id) && !was_ready
    }

    /// Gives back the credit of a message that its session never took in. A release must follow.
    pub fn refund(&mut self, id: SubscriptionId, bytes: u32) {
        let subscription = &mut self.all[id];
        let credit = subscription.credit.saturating_add(subscription.wire_size(bytes));
        subscription.credit = credit.min(subscription.options.window_bytes);
    }

    /// The open subscriptions of each priority, around the ring from after the last taker.
    pub fn open_by_priority(&self) -> Vec<Vec<SubscriptionId>> {
        let mut open: Vec<_> =
            (0..self.all.len()).map(SubscriptionId::from).filter(|&id| self.is_open(id)).collect();
        open.sort_unstable_by_key(|&id| {
            let turn = self.all[id].turn;
            (turn.class(), turn <= self.last_taker_of_same_priority(turn), turn)
        });
        let class = |&id: &SubscriptionId| self.all[id].turn.class();
        open.chunk_by(|one, next| class(one) == class(next)).map(Vec::from).collect()
    }

    pub fn is_open(&self, subscription: SubscriptionId) -> bool {
        self.all[subscription].open
    }

    pub fn filter(&self, subscription: SubscriptionId) -> FilterId {
        self.all[subscription].filter
    }

    pub fn options(&self, subscription: SubscriptionId) -> &Options {
        &self.all[subscription].options
    }

    /// Each subscription, and how many messages it has yet to acknowledge.
    #[cfg(test)]
    pub fn held(&self) -> impl Iterator<Item = (SubscriptionId, u32)> {
        self.all.iter().enumerate().map(|(id, subscription)| (id.into(), subscription.held))
    }

    pub fn is_ready(&self, subscription: SubscriptionId) -> bool {
        self.all[subscription].ready
    }

    pub fn has_ready(&self, filter: FilterId) -> bool {
        !self.ready.lists[filter].is_empty()
    }

    pub fn holds_any(&self, subscription: SubscriptionId) -> bool {
        self.all[subscription].held > 0
    }

    pub fn has_exclusive(&self) -> bool {
        !self.exclusives.is_empty()
    }

    pub fn has_open(&self) -> bool {
        self.open > 0
    }

    /// Whether any subscription with one of these `filters` is open.
    pub fn has_open_of(&self, filters: &[FilterId]) -> bool {
        self.all
            .iter()
            .any(|subscription| subscription.open && filters.contains(&subscription.filter))
    }

    /// Whether a selective subscription is full, where that can change which of some rivals is next: its
    /// cursor falls behind, and moves the ring on as it later refuses what it missed.
    #[inline(always)]
    pub fn has_lagging_cursor(&self) -> bool {
        self.has_buffering_rivals
            && self.ready.lists.len() > 1
            && self.ready_selective() < self.open_selective()
    }

    pub fn open_selective(&self) -> u64 {
        self.open_selective.into()
    }

    pub fn ready_selective(&self) -> u64 {
        self.ready.selective.len.into()
    }

    #[inline(always)]
    fn is_served(&self, id: SubscriptionId) -> bool {
        self.exclusives.front().is_none_or(|&served| served == id)
    }

    /// Returns whether the subscription is ready.
    #[inline(always)]
    fn update_readiness(&mut self, id: SubscriptionId) -> bool {
        let is_served = self.is_served(id);
        let subscription = &mut self.all[id];
        let ready = subscription.open && subscription.has_room() && is_served;
        match (subscription.ready, ready) {
            (false, true) => self.ready.add(id, subscription),
            (true, false) => self.ready.remove(id, subscription),
            _ => {}
        }
        ready
    }

    #[inline]
    fn stamp(&mut self) -> u64 {
        if self.next_stamp >= self.last_stamp {
            self.renumber();
        }
        self.next_stamp += 1;
        self.next_stamp
    }

    /// Closes the gaps between stamps. Enough new ones follow to make that O(1) for each.
    #[cold]
    fn renumber(&mut self) {
        let mut order: Vec<&mut Subscription> =
            self.all.iter_mut().filter(|subscription| subscription.open).collect();
        order.sort_unstable_by_key(|subscription| subscription.turn);
        self.next_stamp = order.len() as u64;
        self.ready.selective.clear();
        for (stamp, subscription) in (1..).zip(order) {
            subscription.turn = subscription.turn.with_stamp(stamp);
            if subscription.ready && subscription.options.selective {
                self.ready.selective.insert(subscription.turn);
            }
        }
        for (turn, subscription) in self.ready.lists.iter_mut().flatten() {
            *turn = self.all[*subscription].turn;
        }
        self.last_stamp = 8 * self.all.len() as u64 + 512;
    }
}

/// A `Vec` starts with room for four, and most destinations of a large design have one reader.
fn push_tightly<T>(items: &mut Vec<T>, item: T) {
    if items.is_empty() {
        items.reserve_exact(1);
    }
    items.push(item);
}
