//! A queue's rules: messages are stored first and matched at dispatch.
//!
//! A message is in the backlog, in the window, or in flight. A pass pages some in and then scans
//! the window; `docs/model.md` states the rules in full.

mod groups;
mod line;
mod paging;
mod scan;
#[cfg(test)]
mod tests;
mod window;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use groups::Groups;
use paging::Spool;
pub(super) use window::CAPACITY;
use window::{Place, RETURNED, Source, Window};

use super::backlog::Backlog;
use super::ids::{DestinationId, FilterId, MessageId, SeatId};
use super::memory::Memory;
use super::message::{Message, Messages, Stage};
use super::moves::Context;
use super::roster::Roster;
use crate::engine::SimTime;
use crate::metrics::Fate;
use crate::scenario::{DestinationSettings, Matching};

/// The fields that every message touches come first, to share cache lines.
#[repr(C)]
pub(super) struct Queue {
    id: DestinationId,
    matching: Matching,
    prioritized: bool,
    /// Whether the next pass might move something.
    stirred: bool,
    /// Whether something happened after which anybody might want what is in the window.
    wake_all: bool,
    page_size: usize,
    in_flight: usize,
    /// Passes that a real broker would make, most of which find nothing new.
    owed: u64,
    /// The latest expiry so far, for as long as messages expire in the order in which they came.
    last_expiry: Option<SimTime>,
    groups: Option<Box<Groups>>,
    window: Window,
    pub roster: Roster,
    /// Seats that gained room since the last pass. Short of `wake_all`, nobody else can take anything.
    woken: Vec<SeatId>,
    backlog: Backlog,
    backlog_since: SimTime,
    spool: Spool,
    /// Scratch space of a pass: the page, and the oldest message of each source with room.
    page: Vec<MessageId>,
    heads: BinaryHeap<Reverse<(Place, Source)>>,
    max_groups: usize,
    sweep_size: Option<usize>,
}

impl Queue {
    pub fn new(id: DestinationId, settings: &DestinationSettings, matching: Matching) -> Self {
        let unlimited = |limit: Option<u32>| limit.map_or(usize::MAX, |limit| limit as usize);
        let windowed = matching == Matching::Window;
        Self {
            id,
            matching,
            page_size: unlimited(settings.page_size.filter(|_| windowed)),
            prioritized: settings.prioritized,
            roster: Roster::default(),
            backlog: Backlog::default(),
            backlog_since: SimTime::START,
            spool: Spool::default(),
            window: Window::default(),
            in_flight: 0,
            owed: 0,
            stirred: false,
            woken: Vec::new(),
            wake_all: false,
            page: Vec::new(),
            heads: BinaryHeap::new(),
            groups: None,
            max_groups: unlimited(settings.max_groups),
            sweep_size: settings.sweep_size.filter(|_| windowed).map(|size| size as usize),
            last_expiry: Some(SimTime::START),
        }
    }

    #[inline(always)]
    pub fn send(&mut self, message: MessageId, cx: &mut Context<'_>) {
        self.note_expiry(cx.messages[message].expires);
        self.append(message, cx);
        self.owed += 1;
        self.stirred = true;
    }

    /// Whether a pass would page `message` in at once, and could move nothing else.
    #[inline(always)]
    pub fn is_calm_for(&self, message: &Message, now: SimTime, memory: &Memory) -> bool {
        !self.stirred
            && self.backlog.is_empty()
            && self.window.len() < self.page_size
            && self.roster.has_open()
            && (!self.prioritized || self.window.is_empty())
            && !message.has_expired(now)
            && !memory.should_spool(self.id)
    }

    /// [`Self::send`] and [`Self::pass`] in one, for a queue that is calm. Returns who takes the
    /// message, rather than leaving that in the outbox.
    #[inline(always)]
    pub fn send_and_pass(&mut self, id: MessageId, cx: &mut Context<'_>) -> Option<SeatId> {
        let message = &mut cx.messages[id];
        self.note_expiry(message.expires);
        message.stage = Stage::Waiting;
        if message.persistent {
            cx.memory.store(message.bytes);
        }
        cx.memory.load(self.id, message);
        self.owed += u64::from(!self.window.is_empty());
        self.scan_one(id, cx)
    }

    #[inline(always)]
    fn note_expiry(&mut self, expires: SimTime) {
        self.last_expiry = self.last_expiry.filter(|&last| last <= expires).map(|_| expires);
    }

    pub fn subscribe(&mut self, seat: SeatId, cx: &mut Context<'_>) {
        self.roster.open(seat);
        if self.matching == Matching::Cursor && self.roster.terms(seat).selective {
            cx.outbox.effort.evaluations += self.window.len() as u64;
        }
        self.wake(seat);
        self.owe_pass_unless_empty();
    }

    /// The client gives back what it holds through [`Self::give_back`].
    pub fn unsubscribe(&mut self, seat: SeatId, messages: &Messages) {
        let groups_lost = self.groups.as_mut().map_or(0, |groups| groups.disown(seat));
        if groups_lost > 0 {
            self.roster.change_groups(seat, -(groups_lost as i32));
            self.window.bring_back(seat, messages);
        }
        self.roster.close(seat);
        self.wake_all |= groups_lost > 0 || self.roster.terms(seat).exclusive;
        self.owe_pass_unless_empty();
    }

    /// A thousand consumers that connect together do not do so in one instant, nor wake a thousand workers at once.
    fn owe_pass_unless_empty(&mut self) {
        self.owed += u64::from(!self.is_empty());
        self.stirred |= !self.is_empty();
    }

    /// Closes a seat that was lent for one request.
    pub fn retire(&mut self, seat: SeatId, messages: &Messages) {
        self.unsubscribe(seat, messages);
        self.window.forget(self.roster.filter(seat));
        self.roster.retire(seat);
    }

    #[inline(always)]
    pub fn acknowledge(&mut self, seat: SeatId, bytes: u32) {
        self.release(seat, bytes);
        self.owed += 2;
        self.stirred |= !self.woken.is_empty() || !self.backlog.is_empty();
    }

    /// [`Self::acknowledge`] and [`Self::pass`] in one, where all that they do is hand a full consumer
    /// its next message. Returns that and the evaluations for it, or `None` having changed nothing.
    #[inline(always)]
    pub fn acknowledge_and_refill(
        &mut self,
        seat: SeatId,
        bytes: u32,
        now: SimTime,
        messages: &mut Messages,
    ) -> Option<(MessageId, u64)> {
        if self.window.is_empty()
            || self.stirred
            || !self.backlog.is_empty()
            || self.groups.is_some()
        {
            return None;
        }
        let filter = self.roster.filter_if_one_short(seat, bytes)?;
        let (place, id) = self.window.first(Source::Filter(filter))?;
        let is_grouped = messages.extras(id).is_some_and(|extras| extras.group.is_some());
        let message = &mut messages[id];
        if message.has_expired(now) || is_grouped {
            return None;
        }
        message.stage = Stage::InFlight;
        let mut evaluations = 0;
        if self.matching != Matching::Cursor && self.roster.terms(seat).selective {
            evaluations += self.window.count_ahead_of(place) + 1;
        }
        if self.matching == Matching::Window && self.roster.ready_selective() > 0 {
            evaluations += self.roster.evaluations_to_reach(seat);
        }
        self.roster.exchange(seat, bytes, message.bytes);
        self.window.skip_first(Source::Filter(filter));
        self.window.remove(place);
        self.window.tidy(messages);
        // To everybody else, this pass too is one that finds nothing.
        self.owed += 2;
        Some((id, evaluations))
    }

    pub fn give_back(&mut self, seat: SeatId, message: MessageId, messages: &mut Messages) {
        self.release(seat, messages[message].bytes);
        messages[message].stage = Stage::Waiting;
        self.window.push(RETURNED, message, &messages.audience(message).filters);
        self.wake_all = true;
        self.owed = self.owed.max(1);
        self.stirred = true;
    }

    /// Whether [`Self::pass`] is due. If not, the passes still owed would find nothing.
    pub fn is_stirred(&self) -> bool {
        self.stirred
    }

    #[inline(always)]
    pub fn pass(&mut self, cx: &mut Context<'_>) {
        self.owed = self.owed.saturating_sub(1);
        self.stirred = false;
        if self.may_page_in() {
            self.page_in(self.page_size, cx);
            // The broker wakes itself again when a page-in finds older messages waiting.
            self.owed += u64::from(!self.page.is_empty() && !self.window.is_empty());
        }
        self.scan(cx);
        self.stirred |= self.may_page_in() && self.next_can_load(cx.messages, cx.memory);
    }

    pub fn idle_passes_owed(&self) -> u64 {
        self.owed
    }

    /// The evaluations in a pass that moves nothing. Only a window is ever scanned again.
    #[inline]
    pub fn evaluations_per_idle_pass(&self) -> u64 {
        if self.matching == Matching::Window {
            self.window.len() as u64 * self.roster.ready_selective()
        } else {
            0
        }
    }

    pub fn pay_idle_passes(&mut self, passes: u64) {
        self.owed -= passes;
    }

    /// The periodic search for expired messages.
    pub fn sweep(&mut self, cx: &mut Context<'_>) {
        if let Some(size) = self.sweep_size {
            while self.window.len() + self.in_flight < size
                && self.next_can_load(cx.messages, cx.memory)
            {
                self.page_in(size, cx);
                self.scan(cx);
            }
        } else {
            self.expire_backlog(cx);
        }
        self.expire_window(cx);
        self.owed += 1;
        self.stirred = true;
    }

    fn expire_window(&mut self, cx: &mut Context<'_>) {
        let mut live_ones_to_pass = self.sweep_size.unwrap_or(usize::MAX);
        let mut expired = Vec::new();
        for (tier, messages) in self.window.tiers().enumerate() {
            let rest_expire_later =
                self.last_expiry.is_some() && tier != RETURNED && self.sweep_size.is_none();
            for (place, message) in messages {
                if live_ones_to_pass == 0 {
                    break;
                } else if cx.messages[message].has_expired(cx.now) {
                    expired.push((place, message));
                } else if rest_expire_later {
                    break;
                } else {
                    live_ones_to_pass -= 1;
                }
            }
        }
        for (place, message) in expired {
            self.window.remove(place);
            cx.losses.push((message, Fate::Expired));
        }
        self.window.tidy(cx.messages);
    }

    pub fn is_empty(&self) -> bool {
        self.backlog.is_empty() && self.window.is_empty()
    }

    /// Whether messages wait in the backlog because the window can take no more.
    pub fn is_blocked(&self, messages: &Messages, memory: &Memory) -> bool {
        !self.backlog.is_empty()
            && (self.window.len() >= self.page_size || !self.next_can_load(messages, memory))
    }

    /// When the backlog was last empty.
    pub fn blocked_since(&self) -> SimTime {
        self.backlog_since
    }

    pub fn window_len(&self) -> usize {
        self.window.len()
    }

    pub fn window_messages(&self) -> impl Iterator<Item = MessageId> {
        self.window.tiers().flatten().map(|(_, message)| message)
    }

    #[inline]
    fn may_page_in(&self) -> bool {
        !self.backlog.is_empty() && self.window.len() < self.page_size && self.roster.has_open()
    }

    #[inline(always)]
    fn release(&mut self, seat: SeatId, bytes: u32) {
        self.in_flight -= 1;
        if self.roster.release(seat, bytes) {
            self.wake(seat);
        }
    }

    #[inline(always)]
    fn wake(&mut self, seat: SeatId) {
        if !self.window.is_empty() {
            self.woken.push(seat);
        }
    }

    fn wants(&self, seat: SeatId, filters: &[FilterId]) -> bool {
        filters.contains(&self.roster.filter(seat))
    }
}
