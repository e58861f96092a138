//! Finds consumers that are blocked in their sends, for room that only they themselves could free.

use std::collections::{BTreeMap, BTreeSet};

use super::consumers::Consumers;
use super::evidence::{BlockedSend, Deadlock};
use super::shared::Shared;
use crate::engine::SimTime;
use crate::model::broker::ids::{DestinationId, SessionId};
use crate::model::broker::{Shortage, Stage};

pub(super) fn find(consumers: &Consumers<'_>, cx: &Shared<'_>) -> Option<Deadlock> {
    let mut blocked = wholly_blocked(consumers, cx);
    if blocked.is_empty() {
        return None;
    }
    let takers = takers_by_destination(cx);
    loop {
        let stuck = BTreeSet::from_iter(blocked.keys().copied());
        blocked.retain(|_, send| {
            let is_own_limit = matches!(send.shortage, Shortage::MemoryLimit | Shortage::MaxDepth);
            let holders =
                takers.iter().filter(|(id, _)| !is_own_limit || id.index() == send.destination);
            let mut could_free = holders.flat_map(|(_, takers)| takers).peekable();
            could_free.peek().is_some()
                && could_free
                    .all(|taker| matches!(taker, Taker::Consumer(it) if stuck.contains(it)))
        });
        if blocked.len() == stuck.len() {
            break;
        }
    }
    let since = blocked.values().map(|send| send.since).max()?;
    Some(Deadlock { since, sends: blocked.into_values().collect() })
}

/// By consumer, for those that have no session left that could take a message: the last send that blocked.
fn wholly_blocked(consumers: &Consumers<'_>, cx: &Shared<'_>) -> BTreeMap<usize, BlockedSend> {
    let mut blocked = BTreeMap::<usize, BlockedSend>::new();
    for sends in cx.listener_sends.values() {
        let Some((destination, shortage)) = sends.blocked_by else { continue };
        let consumer = sends.service.consumer as usize;
        let send =
            BlockedSend { consumer, destination: destination.index(), shortage, since: sends.due };
        if blocked.get(&consumer).is_none_or(|known| known.since < send.since) {
            blocked.insert(consumer, send);
        }
    }
    for (index, instance) in consumers.instances.iter().enumerate() {
        let sends = cx.listener_sends.get(&SessionId::from(index));
        let is_blocked = sends.is_some_and(|sends| sends.blocked_by.is_some());
        if !is_blocked && instance.session.messages().next().is_some() {
            blocked.remove(&consumers.groups[instance.group].consumer);
        }
    }
    blocked
}

/// What can take a message out of its destination.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Taker {
    Consumer(usize),
    Expiry,
}
fn takers_by_destination(cx: &Shared<'_>) -> BTreeMap<DestinationId, BTreeSet<Taker>> {
    let mut takers = BTreeMap::<_, BTreeSet<_>>::new();
    for (id, message) in cx.broker.messages.iter() {
        if !matches!(message.stage, Stage::Unsent | Stage::Released) {
            let match_set = cx.broker.messages.match_set(id);
            let own = takers.entry(match_set.destination).or_default();
            own.extend(match_set.consumers.iter().map(|&it| Taker::Consumer(it as usize)));
            if message.stage == Stage::Waiting && message.expires != SimTime::NEVER {
                own.insert(Taker::Expiry);
            }
        }
    }
    takers
}
