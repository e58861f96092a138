//! The subscriptions of one destination: who has room, and whose turn it is.
//!
//! A broker keeps one list of consumers, offers each message down it, and moves the taker to its
//! end. Here each seat carries its place in that list as a [`Turn`], so the taker is found without
//! the walk.

use std::collections::VecDeque;

use super::ids::{ClientId, FilterId, SeatId};
use super::rank_set::RankSet;

/// What a client subscribes with.
#[derive(Clone, Copy, Debug)]
pub(super) struct Terms {
    pub client: ClientId,
    pub prefetch: u32,
    pub window_bytes: u64,
    pub exclusive: bool,
    /// Whether offering it a message costs a selector evaluation.
    pub selective: bool,
}

#[derive(Clone, Debug)]
struct Seat {
    terms: Terms,
    filter: FilterId,
    open: bool,
    /// Open, with room, and not shut out by an exclusive consumer.
    ready: bool,
    /// It served one request, and is free for another once it holds nothing.
    retired: bool,
    held: u32,
    held_bytes: u64,
    turn: Turn,
}

impl Seat {
    #[inline(always)]
    fn has_room(&self) -> bool {
        self.held < self.terms.prefetch && self.held_bytes < self.terms.window_bytes
    }
}

/// A place in the list: those that own fewer message groups first, then those served longest ago.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Turn(u64);

impl Turn {
    const STAMP_BITS: u32 = 36;

    fn new(groups: u64, stamp: u64) -> Self {
        Self(groups << Self::STAMP_BITS | stamp)
    }

    fn groups(self) -> u64 {
        self.0 >> Self::STAMP_BITS
    }

    #[inline(always)]
    fn stamp(self) -> usize {
        (self.0 & ((1 << Self::STAMP_BITS) - 1)) as usize
    }
}

/// The seats that could take a message now.
#[derive(Clone, Debug, Default)]
struct Ready {
    /// For each filter, in order of turn.
    lists: Vec<VecDeque<(Turn, SeatId)>>,
    /// How many of them are selective, and the stamps of those.
    selective: u32,
    stamps: RankSet,
}

impl Ready {
    #[inline(always)]
    fn add(&mut self, id: SeatId, seat: &mut Seat) {
        seat.ready = true;
        let (list, turn) = (&mut self.lists[seat.filter], seat.turn);
        if list.back().is_none_or(|&(last, _)| last < turn) {
            list.push_back((turn, id));
        } else {
            list.insert(list.partition_point(|&(other, _)| other < turn), (turn, id));
        }
        if seat.terms.selective {
            self.selective += 1;
            self.stamps.insert(turn.stamp());
        }
    }

    #[inline(always)]
    fn remove(&mut self, id: SeatId, seat: &mut Seat) {
        seat.ready = false;
        let list = &mut self.lists[seat.filter];
        if list.front().is_some_and(|&(_, first)| first == id) {
            list.pop_front();
        } else {
            list.remove(list.partition_point(|&(turn, _)| turn < seat.turn));
        }
        if seat.terms.selective {
            self.selective -= 1;
            self.stamps.remove(seat.turn.stamp());
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Roster {
    seats: Vec<Seat>,
    ready: Ready,
    next_stamp: u64,
    /// Stamps are renumbered on reaching this, to keep `ready.stamps` small.
    last_stamp: u64,
    open: u32,
    open_selective: u32,
    groups_owned: u32,
    /// The open exclusive seats, in order of subscription. Only the first is served.
    exclusives: Vec<SeatId>,
    spare: Vec<SeatId>,
}

impl Roster {
    pub fn add_filter(&mut self) -> FilterId {
        push_tightly(&mut self.ready.lists, VecDeque::with_capacity(1));
        FilterId::from(self.ready.lists.len() - 1)
    }

    /// The seat starts closed.
    pub fn add_seat(&mut self, filter: FilterId, terms: Terms) -> SeatId {
        let turn = Turn::default();
        push_tightly(
            &mut self.seats,
            Seat {
                terms,
                filter,
                open: false,
                ready: false,
                retired: false,
                held: 0,
                held_bytes: 0,
                turn,
            },
        );
        SeatId::from(self.seats.len() - 1)
    }

    /// A seat with a filter of its own, to be given back with [`Self::retire`].
    pub fn lend_seat(&mut self, terms: Terms) -> SeatId {
        let Some(seat) = self.spare.pop() else {
            let filter = self.add_filter();
            return self.add_seat(filter, terms);
        };
        (self.seats[seat].terms, self.seats[seat].retired) = (terms, false);
        seat
    }

    pub fn hand_to(&mut self, seat: SeatId, client: ClientId) {
        self.seats[seat].terms.client = client;
    }

    pub fn retire(&mut self, seat: SeatId) {
        self.seats[seat].retired = true;
        if self.seats[seat].held == 0 {
            self.spare.push(seat);
        }
    }

    pub fn open(&mut self, id: SeatId) {
        self.seats[id].turn = Turn::new(0, self.stamp());
        self.set_open(id, true);
    }

    /// The seat's message groups must have been given up.
    pub fn close(&mut self, id: SeatId) {
        self.set_open(id, false);
    }

    fn set_open(&mut self, id: SeatId, open: bool) {
        let seat = &mut self.seats[id];
        seat.open = open;
        let change = if open { 1 } else { -1 };
        self.open = self.open.wrapping_add_signed(change);
        self.open_selective =
            self.open_selective.wrapping_add_signed(change * i32::from(seat.terms.selective));
        let served = self.exclusives.first().copied();
        match (seat.terms.exclusive, open) {
            (true, true) => self.exclusives.push(id),
            (true, false) => self.exclusives.retain(|&other| other != id),
            (false, _) => {}
        }
        if served == self.exclusives.first().copied() {
            self.review(id);
        } else {
            for seat in 0..self.seats.len() {
                self.review(seat.into());
            }
        }
    }

    /// The ready seat that comes first among those of `filters`.
    #[inline(always)]
    pub fn first_ready(&self, filters: &[FilterId]) -> Option<SeatId> {
        let first = match filters {
            [only] => self.ready.lists[*only].front(),
            _ => filters.iter().filter_map(|&filter| self.ready.lists[filter].front()).min(),
        };
        first.map(|&(_, seat)| seat)
    }

    /// The selectors that a walk down the list evaluates until it reaches the ready seat `id`.
    #[inline]
    pub fn evaluations_to_reach(&self, id: SeatId) -> u64 {
        let seat = &self.seats[id];
        if self.ready.selective == 0 {
            0
        } else if self.groups_owned == 0 {
            self.ready.stamps.count_below(seat.turn.stamp() + 1)
        } else {
            self.seats
                .iter()
                .filter(|other| other.ready && other.terms.selective && other.turn <= seat.turn)
                .count() as u64
        }
    }

    /// A ready seat takes a message and moves to the end of the list.
    #[inline(always)]
    pub fn take(&mut self, id: SeatId, bytes: u32) {
        let stamp = self.stamp();
        let seat = &mut self.seats[id];
        self.ready.remove(id, seat);
        seat.held += 1;
        seat.held_bytes += u64::from(bytes);
        seat.turn = Turn::new(seat.turn.groups(), stamp);
        if seat.has_room() {
            self.ready.add(id, seat);
        }
    }

    /// The seat's filter, if letting go of a message of `bytes` would make room for exactly one more.
    #[inline(always)]
    pub fn filter_if_one_short(&self, id: SeatId, bytes: u32) -> Option<FilterId> {
        let seat = &self.seats[id];
        (seat.open
            && seat.held == seat.terms.prefetch
            && seat.held_bytes - u64::from(bytes) < seat.terms.window_bytes
            && self.is_served(id))
        .then_some(seat.filter)
    }

    /// [`Self::release`] and [`Self::take`] in one, for a seat that is full before and after.
    #[inline(always)]
    pub fn exchange(&mut self, id: SeatId, released: u32, taken: u32) {
        let stamp = self.stamp();
        let seat = &mut self.seats[id];
        seat.held_bytes = seat.held_bytes - u64::from(released) + u64::from(taken);
        seat.turn = Turn::new(seat.turn.groups(), stamp);
    }

    /// A seat gains or loses message groups, and goes behind the others that own as many.
    pub fn change_groups(&mut self, id: SeatId, change: i32) {
        self.groups_owned = self.groups_owned.wrapping_add_signed(change);
        if self.seats[id].ready {
            self.ready.remove(id, &mut self.seats[id]);
        }
        let stamp = self.stamp();
        let turn = &mut self.seats[id].turn;
        *turn = Turn::new(turn.groups().wrapping_add_signed(change.into()), stamp);
        self.review(id);
    }

    /// A message is acknowledged or given back. Returns whether that made the seat ready.
    #[inline(always)]
    pub fn release(&mut self, id: SeatId, bytes: u32) -> bool {
        let seat = &mut self.seats[id];
        seat.held -= 1;
        seat.held_bytes -= u64::from(bytes);
        if seat.retired && seat.held == 0 {
            self.spare.push(id);
        }
        !seat.ready && self.review(id)
    }

    pub fn filter(&self, seat: SeatId) -> FilterId {
        self.seats[seat].filter
    }

    pub fn terms(&self, seat: SeatId) -> &Terms {
        &self.seats[seat].terms
    }

    pub fn is_ready(&self, seat: SeatId) -> bool {
        self.seats[seat].ready
    }

    pub fn ready_seats(&self, filter: FilterId) -> impl Iterator<Item = SeatId> {
        self.ready.lists[filter].iter().map(|&(_, seat)| seat)
    }

    pub fn has_ready(&self, filter: FilterId) -> bool {
        !self.ready.lists[filter].is_empty()
    }

    pub fn has_open(&self) -> bool {
        self.open > 0
    }

    pub fn open_selective(&self) -> u64 {
        self.open_selective.into()
    }

    pub fn ready_selective(&self) -> u64 {
        self.ready.selective.into()
    }

    #[inline(always)]
    fn is_served(&self, id: SeatId) -> bool {
        self.exclusives.first().is_none_or(|&served| served == id)
    }

    /// Brings a seat's readiness up to date, and returns it.
    #[inline(always)]
    fn review(&mut self, id: SeatId) -> bool {
        let is_served = self.is_served(id);
        let seat = &mut self.seats[id];
        let ready = seat.open && seat.has_room() && is_served;
        match (seat.ready, ready) {
            (false, true) => self.ready.add(id, seat),
            (true, false) => self.ready.remove(id, seat),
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
        let mut order: Vec<&mut Seat> = self.seats.iter_mut().filter(|seat| seat.open).collect();
        order.sort_unstable_by_key(|seat| seat.turn);
        self.next_stamp = order.len() as u64;
        self.ready.stamps.clear();
        for (stamp, seat) in order.into_iter().enumerate() {
            seat.turn = Turn::new(seat.turn.groups(), stamp as u64);
            if seat.ready && seat.terms.selective {
                self.ready.stamps.insert(stamp);
            }
        }
        for (turn, seat) in self.ready.lists.iter_mut().flatten() {
            *turn = self.seats[*seat].turn;
        }
        self.last_stamp = 8 * self.seats.len() as u64 + 512;
    }
}

/// A `Vec` starts with room for four, and most destinations of a large design have one reader.
fn push_tightly<T>(items: &mut Vec<T>, item: T) {
    if items.is_empty() {
        items.reserve_exact(1);
    }
    items.push(item);
}
