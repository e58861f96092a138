//! What listeners have sent and nobody sees yet: sends under way, and those of open transactions.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashMap;

use super::{SendState, Server};
use crate::engine::SimTime;
use crate::model::broker::Shortage;
use crate::model::broker::ids::{ConnectionId, DestinationId, MessageId, ProducerId, SessionId};
use crate::model::sim::shared::Shared;
use crate::model::sim::timeline::{EndedService, FollowUp};

/// The sends with which each listener is busy.
pub(in crate::model::sim) type ListenerSends = BTreeMap<SessionId, Sends>;

/// The sends that follow one service, which are made one after another.
pub(in crate::model::sim) struct Sends {
    pub service: EndedService,
    pub due: SimTime,
    /// The first is sending, and has made so many of its `burst`.
    pub producers: VecDeque<ProducerId>,
    pub made: u32,
    /// Whether the message in hand has had that producer send before.
    pub is_repeat: bool,
    /// The connection of the send that the listener waits for, and what blocks that.
    pub connection: Option<ConnectionId>,
    pub blocked_by: Option<(DestinationId, Shortage)>,
}

#[derive(Default)]
pub(in crate::model::sim) struct Transactions {
    open: FxHashMap<SessionId, Vec<Uncommitted>>,
    committing: FxHashMap<SessionId, VecDeque<Uncommitted>>,
}

#[derive(Clone, Copy)]
struct Uncommitted {
    copy: MessageId,
    /// Whether it takes room in its destination.
    has_room: bool,
}

impl Transactions {
    /// A copy takes its room from the send, and not from the commit.
    pub fn add(
        &mut self,
        session: SessionId,
        copy: MessageId,
        has_room: bool,
        cx: &mut Shared<'_>,
    ) {
        if has_room {
            cx.reserve_room(copy);
        }
        self.open.entry(session).or_default().push(Uncommitted { copy, has_room });
    }

    /// The commit has set out, so nothing can undo it any more.
    #[inline(never)]
    pub fn begin_commit(&mut self, session: SessionId) {
        if let Some(sent) = self.open.remove(&session) {
            self.committing.insert(session, sent.into());
        }
    }

    #[inline(always)]
    pub fn is_committing(&self, session: SessionId) -> bool {
        !self.committing.is_empty() && self.committing.contains_key(&session)
    }

    #[cfg(test)]
    pub fn copies(&self) -> impl Iterator<Item = MessageId> {
        self.open.values().flatten().chain(self.committing.values().flatten()).map(|it| it.copy)
    }
}

impl Server {
    /// Enters the copies of a commit that is on disk into their destinations.
    #[inline(never)]
    pub fn publish_committed(&mut self, session: SessionId, cx: &mut Shared<'_>) {
        while !cx.time.defer(FollowUp::PublishCommitted(session)) {
            let committed = self.transactions.committing.get_mut(&session);
            let Some(Uncommitted { copy, has_room }) = committed.and_then(VecDeque::pop_front)
            else {
                self.transactions.committing.remove(&session);
                return cx.retry_those_awaiting_room();
            };
            if has_room {
                cx.release_room(copy);
                self.enqueue(cx.broker.destination_of(copy), copy, cx);
            } else {
                let delay = cx.plan.design.producers[cx.broker.messages[copy].producer()].delay;
                self.delays.schedule(copy, delay, cx);
            }
        }
    }

    /// What `session` has sent in its open transaction was never sent.
    pub fn roll_back(&mut self, session: SessionId, cx: &mut Shared<'_>) {
        if let Some(sent) = self.transactions.open.remove(&session) {
            withdraw(sent, cx);
        }
    }

    /// A listener gives up its sends. One outside a transaction still arrives, unless it is blocked.
    pub fn withdraw_sends(&mut self, session: SessionId, cx: &mut Shared<'_>) {
        if let Some(id) = cx.listener_sends.remove(&session).and_then(|sends| sends.connection) {
            self.record_blocked_time(id, cx);
            let link = &mut self.producer_links[id];
            link.listener = None;
            let is_blocked = link.blocked_since().is_some();
            if link.is_in_transaction {
                link.copies
                    .drain(..)
                    .for_each(|copy| self.transactions.add(session, copy, false, cx));
            } else if is_blocked {
                // It stays a message that was sent if any destination has had a copy.
                if link.entered != Some(cx.broker.messages[link.copies[0]].number) {
                    cx.recorder.withdrawn(link.producer.index());
                }
                link.copies.drain(..).for_each(|copy| cx.discard(copy));
            }
            if is_blocked {
                cx.stop_awaiting_room(id);
                link.state = SendState::Idle;
                self.idle_connections[link.producer].push(id);
            }
        }
        self.roll_back(session, cx);
    }

    /// At the end: the message in hand is unfinished, and stands for all that it would have caused.
    pub fn withdraw_all_sends(&mut self, cx: &mut Shared<'_>) {
        for session in Vec::from_iter(cx.listener_sends.keys().copied()) {
            self.withdraw_sends(session, cx);
        }
        let Transactions { open, committing } = std::mem::take(&mut self.transactions);
        open.into_values().for_each(|sent| withdraw(sent, cx));
        committing.into_values().for_each(|sent| withdraw(sent.into(), cx));
    }
}

fn withdraw(sent: Vec<Uncommitted>, cx: &mut Shared<'_>) {
    let mut last = None;
    for Uncommitted { copy, has_room } in sent {
        let message = cx.broker.messages[copy];
        let identity = (message.producer, message.number);
        if last.replace(identity) != Some(identity) {
            cx.recorder.withdrawn(message.producer().index());
        }
        if has_room {
            cx.release_room(copy);
        }
        cx.discard(copy);
    }
    cx.retry_those_awaiting_room();
}
