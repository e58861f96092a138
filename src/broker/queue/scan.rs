//! The scan of a queue's window.
//!
//! A real broker offers every waiting message to every consumer with room. We visit only the
//! messages that can go, in the same order, and count the evaluations in between.

use std::cmp::Reverse;

use super::Queue;
use super::window::{Place, Source};
use crate::broker::backlog::rank;
use crate::broker::ids::{FilterId, MessageId, SeatId};
use crate::broker::message::{Messages, Stage};
use crate::broker::moves::Context;
use crate::metrics::Fate;
use crate::scenario::Matching;

enum Answer {
    Taken(SeatId),
    /// It belongs to a group whose owner is full, or does not want it.
    Reserved {
        owner: SeatId,
        wanted: bool,
    },
    Nobody,
}

/// How many of the messages that stay in the window the scan has been charged for.
struct Passed(u64);

impl Queue {
    /// Offers what waits in the window, then `self.page`. What nobody takes stays in the window.
    #[inline(always)]
    pub(super) fn scan(&mut self, cx: &mut Context<'_>) {
        if self.roster.open_selective() > 0 {
            cx.outbox.effort.parses += self.page.len() as u64;
        }
        let mut passed = Passed(0);
        let mut page = std::mem::take(&mut self.page);
        if self.window.is_empty() {
            self.woken.clear();
            self.wake_all = false;
        } else {
            if page
                .first()
                .is_some_and(|&first| self.window.has_tier_after(self.tier(first, cx.messages)))
            {
                page.drain(..).for_each(|message| self.mix_in(message, cx));
            }
            self.offer_waiting(&mut passed, cx);
        }
        for message in page.drain(..) {
            if let Some(seat) = self.offer_new(message, &mut passed, cx) {
                cx.outbox.push(seat, message);
            }
        }
        self.page = page;
        self.pass_over(self.window.len() as u64, &mut passed, cx);
        if self.groups.is_some() {
            self.evict_groups(cx.messages);
        }
        self.window.tidy(cx.messages);
    }

    /// The scan of a page of one message, when nothing that waits can go. Returns who takes it.
    #[inline(always)]
    pub(super) fn scan_one(&mut self, message: MessageId, cx: &mut Context<'_>) -> Option<SeatId> {
        cx.outbox.effort.parses += u64::from(self.roster.open_selective() > 0);
        let mut passed = Passed(0);
        let taker = self.offer_new(message, &mut passed, cx);
        self.pass_over(self.window.len() as u64, &mut passed, cx);
        if self.groups.is_some() {
            self.evict_groups(cx.messages);
        }
        taker
    }

    /// A new message that may outrank waiting ones takes its place among them before the scan.
    fn mix_in(&mut self, message: MessageId, cx: &mut Context<'_>) {
        self.keep(message, cx);
        for &filter in &cx.messages.audience(message).filters {
            self.consider(Source::Filter(filter));
        }
    }

    #[inline(always)]
    fn offer_waiting(&mut self, passed: &mut Passed, cx: &mut Context<'_>) {
        match self.woken[..] {
            [seat] if !self.wake_all && self.heads.is_empty() && self.groups.is_none() => {
                self.offer_line(self.roster.filter(seat), passed, cx);
            }
            _ => self.offer_merged(passed, cx),
        }
        if self.matching == Matching::Scan {
            // A receive that finds nothing has searched the whole queue.
            let in_vain = self
                .woken
                .iter()
                .filter(|&&seat| self.roster.is_ready(seat) && self.roster.terms(seat).selective);
            cx.outbox.effort.evaluations += in_vain.count() as u64 * self.window.len() as u64;
        }
        self.woken.clear();
    }

    /// After one acknowledgement, which is the usual case, only one line can move.
    #[inline(always)]
    fn offer_line(&mut self, filter: FilterId, passed: &mut Passed, cx: &mut Context<'_>) {
        while self.roster.has_ready(filter)
            && let Some((place, message)) = self.window.pop_first(filter)
        {
            self.offer_at(place, message, passed, cx);
        }
    }

    /// Takes the lines that can move in the order of their messages' ages.
    #[inline(never)]
    fn offer_merged(&mut self, passed: &mut Passed, cx: &mut Context<'_>) {
        self.gather_heads();
        while let Some(Reverse((expected, source))) = self.heads.pop() {
            if self.heads.peek() == Some(&Reverse((expected, source))) || !self.has_room(source) {
                continue;
            }
            let Some((place, message)) = self.window.first(source) else { continue };
            if place == expected {
                self.window.skip_first(source);
                self.offer_at(place, message, passed, cx);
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
            let seat = self.woken[index];
            self.consider(Source::Filter(self.roster.filter(seat)));
            if self.window.has_set_aside() {
                self.consider(Source::Owner(seat));
            }
        }
    }

    fn consider(&mut self, source: Source) {
        if self.has_room(source)
            && let Some((place, _)) = self.window.first(source)
        {
            self.heads.push(Reverse((place, source)));
        }
    }

    fn has_room(&self, source: Source) -> bool {
        match source {
            Source::Filter(filter) => self.roster.has_ready(filter),
            Source::Owner(seat) => self.roster.is_ready(seat),
        }
    }

    #[inline(always)]
    fn offer_at(
        &mut self,
        place: Place,
        message: MessageId,
        passed: &mut Passed,
        cx: &mut Context<'_>,
    ) {
        let seat = match self.answer(message, cx.messages) {
            Answer::Taken(seat) => seat,
            Answer::Reserved { owner, wanted } => {
                return self.window.set_aside(owner, place, wanted);
            }
            Answer::Nobody => unreachable!("the source that listed the message has room"),
        };
        if self.roster.ready_selective() > 0 {
            let ahead = self.window.count_ahead_of(place);
            self.pass_over(ahead, passed, cx);
            cx.outbox.effort.evaluations += match self.matching {
                Matching::Window => self.roster.evaluations_to_reach(seat),
                Matching::Scan if self.roster.terms(seat).selective => ahead + 1,
                Matching::Scan | Matching::Cursor => 0,
            };
        }
        self.window.remove(place);
        if cx.messages[message].has_expired(cx.now) {
            cx.losses.push((message, Fate::Expired));
        } else {
            self.hand_over(seat, message, cx);
            cx.outbox.push(seat, message);
        }
    }

    #[inline(always)]
    fn offer_new(
        &mut self,
        message: MessageId,
        passed: &mut Passed,
        cx: &mut Context<'_>,
    ) -> Option<SeatId> {
        let Answer::Taken(seat) = self.answer(message, cx.messages) else {
            self.keep(message, cx);
            return None;
        };
        if self.roster.ready_selective() > 0 {
            self.pass_over(self.window.len() as u64, passed, cx);
            cx.outbox.effort.evaluations += self.roster.evaluations_to_reach(seat);
        }
        self.hand_over(seat, message, cx);
        Some(seat)
    }

    #[inline(always)]
    fn keep(&mut self, message: MessageId, cx: &mut Context<'_>) {
        cx.outbox.effort.evaluations += match self.matching {
            Matching::Window => 0,
            // Every cursor will pass it once, and every receive that is waiting looks at it now.
            Matching::Cursor => self.roster.open_selective(),
            Matching::Scan => self.roster.ready_selective(),
        };
        self.window.push(
            self.tier(message, cx.messages),
            message,
            &cx.messages.audience(message).filters,
        );
    }

    fn tier(&self, message: MessageId, messages: &Messages) -> usize {
        1 + rank(messages[message].priority, self.prioritized)
    }

    /// Charges for offering in vain the messages up to the `count`-th that stays.
    #[inline(always)]
    fn pass_over(&self, count: u64, passed: &mut Passed, cx: &mut Context<'_>) {
        if self.matching == Matching::Window {
            cx.outbox.effort.evaluations += (count - passed.0) * self.roster.ready_selective();
            passed.0 = count;
        }
    }

    #[inline(always)]
    fn answer(&self, message: MessageId, messages: &Messages) -> Answer {
        let filters = &messages.audience(message).filters;
        let owner =
            self.groups.as_ref().and_then(|groups| groups.owner(messages.extras(message)?.group?));
        match owner {
            None => self.roster.first_ready(filters).map_or(Answer::Nobody, Answer::Taken),
            Some(owner) if self.roster.is_ready(owner) && self.wants(owner, filters) => {
                Answer::Taken(owner)
            }
            Some(owner) => Answer::Reserved { owner, wanted: self.wants(owner, filters) },
        }
    }

    #[inline(always)]
    fn hand_over(&mut self, seat: SeatId, id: MessageId, cx: &mut Context<'_>) {
        let message = &mut cx.messages[id];
        message.stage = Stage::InFlight;
        let bytes = message.bytes;
        if let Some(group) = cx.messages.extras(id).and_then(|extras| extras.group)
            && self.groups.get_or_insert_default().dispatched(group, seat)
        {
            self.roster.change_groups(seat, 1);
        }
        self.roster.take(seat, bytes);
        self.in_flight += 1;
    }

    fn evict_groups(&mut self, messages: &Messages) {
        while let Some(owner) =
            self.groups.as_mut().and_then(|groups| groups.evict_beyond(self.max_groups))
        {
            self.roster.change_groups(owner, -1);
            self.window.bring_back(owner, messages);
            self.wake_all = !self.window.is_empty();
            self.stirred |= self.wake_all;
        }
    }
}
