//! One subscription, and the lists of those that could take a message.

use std::collections::VecDeque;

use super::ids::{FilterId, SessionId, SubscriptionId};
use super::turn::{Turn, Turns};

/// What a session subscribes with.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Options {
    pub session: SessionId,
    pub prefetch: u32,
    /// The credit in bytes that it starts with.
    pub window_bytes: i64,
    /// What a message takes of that, beyond what it takes in memory.
    pub wire_extra: i32,
    pub exclusive: bool,
    pub priority: u8,
    /// Whether offering it a message costs a selector evaluation.
    pub selective: bool,
}

/// What a session tells the broker about the room that it has.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Flow {
    /// It can hold this many beyond its prefetch. Each acknowledgement takes one of those back.
    Extend(u32),
    /// It takes nothing until the next `Extend`.
    Stop,
    /// It has worked off this many bytes of its window.
    Credit(u64),
}

#[derive(Clone, Debug)]
pub(super) struct Subscription {
    pub options: Options,
    pub filter: FilterId,
    pub open: bool,
    /// Open, with room, and not shut out by an exclusive consumer.
    pub ready: bool,
    /// It served one request, and is free for another once it holds nothing.
    pub retired: bool,
    pub held: u32,
    /// Its prefetch, and whatever an open batch has extended that by.
    pub most_held: u32,
    /// Any above zero admits one more message.
    pub credit: i64,
    pub turn: Turn,
}

impl Subscription {
    #[inline(always)]
    pub fn wire_size(&self, bytes: u32) -> i64 {
        i64::from(bytes) + i64::from(self.options.wire_extra)
    }

    #[inline(always)]
    pub fn has_room(&self) -> bool {
        self.held < self.most_held && self.credit > 0
    }
}

/// The subscriptions that could take a message now.
#[derive(Clone, Debug, Default)]
pub(super) struct Ready {
    /// For each filter, in order of turn.
    pub lists: Vec<VecDeque<(Turn, SubscriptionId)>>,
    /// The turns of those that are selective.
    pub selective: Turns,
}

impl Ready {
    #[inline(always)]
    pub fn add(&mut self, id: SubscriptionId, subscription: &mut Subscription) {
        subscription.ready = true;
        let list = &mut self.lists[subscription.filter];
        let turn = subscription.turn;
        if list.back().is_none_or(|&(last, _)| last < turn) {
            list.push_back((turn, id));
        } else {
            list.insert(list.partition_point(|&(other, _)| other < turn), (turn, id));
        }
        if subscription.options.selective {
            self.selective.insert(turn);
        }
    }

    #[inline(always)]
    pub fn remove(&mut self, id: SubscriptionId, subscription: &mut Subscription) {
        subscription.ready = false;
        let list = &mut self.lists[subscription.filter];
        if list.front().is_some_and(|&(_, first)| first == id) {
            list.pop_front();
        } else {
            list.remove(list.partition_point(|&(turn, _)| turn < subscription.turn));
        }
        if subscription.options.selective {
            self.selective.remove(subscription.turn);
        }
    }
}
