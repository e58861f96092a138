//! Artemis's delivery, one visit at a time.
//!
//! Where each message has one reader, the order of the visits hardly matters, and the scan finds the
//! takers by index. With overlapping selectors, groups or a cursor that lags it decides who is served: a refusal moves the
//! ring on, and one cursor that meets a full owner ends the round.

use super::groups::Grouping;
use super::scan::Scanner;
use crate::engine::{SimTime, Span};
use crate::metrics::Fate;
use crate::model::broker::context::Context;
use crate::model::broker::ids::{MessageId, SubscriptionId};

/// How often a queue looks whether it can go back to direct delivery.
const DIRECT_CHECK: Span = Span::from_millis(1000);
/// After so many messages with one reader each, the scan takes over again.
const LONG_UNCONTESTED: u64 = 1000;

/// Whose cursor is visited next.
#[derive(Default)]
pub(super) struct Ring {
    /// One for each consumer priority, the highest first. It is empty if the consumers have changed.
    levels: Vec<Level>,
    /// The cursor that has just served a group's owner goes first again.
    again: Option<SubscriptionId>,
    /// Whether a new message is offered before it joins the queue.
    is_direct: bool,
    next_direct_check: SimTime,
    /// The messages sent since the last contested one.
    uncontested: u64,
}

struct Level {
    members: Vec<SubscriptionId>,
    next: usize,
}

/// How far a round has come: its level, and the visits made there.
#[derive(Default)]
struct Round(usize, usize);

enum Answer {
    Taken,
    Refused,
    Full,
}

impl Ring {
    pub fn forget_members(&mut self) {
        self.levels.clear();
        self.again = None;
    }

    fn visit(&mut self, Round(level, visits): &mut Round) -> Option<SubscriptionId> {
        if let Some(again) = self.again.take() {
            return Some(again);
        }
        if *visits == self.levels.get(*level)?.members.len() {
            (*level, *visits) = (*level + 1, 0);
        }
        let Level { members, next } = self.levels.get_mut(*level)?;
        let member = members[*next];
        (*next, *visits) = ((*next + 1) % members.len(), *visits + 1);
        Some(member)
    }
}

impl Scanner {
    /// For a message that is contested. If the cursors were not being walked, each starts from the head.
    pub fn start_walking_cursors(&mut self) {
        self.ring.get_or_insert_default().uncontested = 0;
    }

    /// For a message that has one reader.
    pub fn note_uncontested(&mut self) {
        self.ring.iter_mut().for_each(|ring| ring.uncontested += 1);
    }

    /// Only for an empty queue, where no cursor has a place to lose.
    pub fn stop_walking_if_long_uncontested(&mut self) {
        if self.ring.take_if(|ring| ring.uncontested > LONG_UNCONTESTED).is_some() {
            self.window.rewind_all_cursors();
        }
    }

    /// Adds the page to the window, and lets the cursors go as far as they can.
    pub fn walk_cursors(&mut self, cx: &mut Context<'_>) {
        let Some(mut ring) = self.ring.take() else { return };
        if ring.levels.is_empty() {
            let levels = self.subscriptions.open_by_priority().into_iter();
            ring.levels = levels.map(|members| Level { members, next: 0 }).collect();
        }
        let mut is_due = self.take_wake_ups();
        let mut page = std::mem::take(&mut self.page);
        for message in page.drain(..) {
            cx.outbox.effort.parses += u32::from(self.subscriptions.open_selective() > 0);
            if !self.deliver_directly(message, &mut ring, cx) {
                self.add_to_window(message, cx.messages);
                is_due = true;
            }
        }
        if is_due {
            self.deliver(&mut ring, cx);
        }
        (self.page, self.ring) = (page, Some(ring));
        self.window.compact(cx.messages);
        self.evict_groups(cx.messages);
    }

    /// Returns whether somebody took the message.
    fn deliver_directly(
        &mut self,
        message: MessageId,
        ring: &mut Ring,
        cx: &mut Context<'_>,
    ) -> bool {
        ring.is_direct &= self.window.is_empty();
        if !ring.is_direct && cx.now >= ring.next_direct_check {
            (ring.is_direct, ring.next_direct_check) =
                (self.window.is_empty(), cx.now + DIRECT_CHECK);
        }
        let mut round = Round::default();
        while ring.is_direct
            && let Some(visited) = ring.visit(&mut round)
        {
            match self.ask(visited, message, ring, cx) {
                (Answer::Taken, _) => return true,
                (_, is_owned) => ring.is_direct = !is_owned,
            }
        }
        ring.is_direct = false;
        false
    }

    /// A round begins anew whenever a cursor moves, and the first in which none does is the last.
    fn deliver(&mut self, ring: &mut Ring, cx: &mut Context<'_>) {
        let mut round = Round::default();
        let mut has_met_standstill = false;
        while !self.window.is_empty()
            && let Some(visited) = ring.visit(&mut round)
        {
            let Some((position, message)) = self.window.next_at_cursor(visited) else {
                has_met_standstill = true;
                continue;
            };
            if cx.messages[message].has_expired(cx.now) {
                self.window.remove_at_cursor(visited, position);
                cx.losses.push((message, Fate::Expired));
            } else {
                match self.ask(visited, message, ring, cx) {
                    (Answer::Taken, _) => {
                        self.window.remove_at_cursor(visited, position);
                        has_met_standstill = false;
                    }
                    (Answer::Refused, is_owned) => {
                        if is_owned && has_met_standstill {
                            return;
                        }
                    }
                    (Answer::Full, is_owned) => {
                        self.window.repeat_at_cursor(visited, position);
                        if is_owned {
                            return;
                        }
                        has_met_standstill = true;
                        continue;
                    }
                }
            }
            round = Round::default();
        }
    }

    /// Offers a message to the visited consumer or, in its place, to the owner of the message's group.
    /// Also returns whether there is one.
    fn ask(
        &mut self,
        visited: SubscriptionId,
        message: MessageId,
        ring: &mut Ring,
        cx: &mut Context<'_>,
    ) -> (Answer, bool) {
        let owner = self.owner_of(message, cx.messages);
        let asked = owner.unwrap_or(visited);
        if !self.subscriptions.is_ready(asked) {
            return (Answer::Full, owner.is_some());
        }
        cx.outbox.effort.evaluations += u64::from(self.subscriptions.options(asked).selective);
        if !cx.messages.match_set(message).filters.contains(&self.subscriptions.filter(asked)) {
            return (Answer::Refused, owner.is_some());
        }
        self.hand_over(asked, message, cx);
        cx.outbox.push(asked, message);
        ring.again = (owner.is_some() || self.grouping == Grouping::AllAsOne).then_some(visited);
        (Answer::Taken, owner.is_some())
    }
}
