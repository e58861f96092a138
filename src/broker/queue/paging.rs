//! The backlog of a queue: spooling it to disk, and paging it in.

use super::Queue;
use crate::broker::backlog::rank;
use crate::broker::ids::MessageId;
use crate::broker::memory::Memory;
use crate::broker::message::{Messages, Stage};
use crate::broker::moves::Context;
use crate::metrics::Fate;

/// Where the messages of the backlog are.
#[derive(Debug, Default)]
pub(super) struct Spool {
    on_disk: usize,
    /// Non-persistent ones in memory. They all go to disk when spooling begins; persistent ones stay cached.
    transient: usize,
}

impl Queue {
    #[inline(always)]
    pub(super) fn append(&mut self, id: MessageId, cx: &mut Context<'_>) {
        // Once some are on disk, the rest follow them there until those are read back.
        let spooling = self.spool.on_disk > 0 || cx.memory.should_spool(self.id);
        let message = &mut cx.messages[id];
        message.stage = Stage::Waiting;
        if message.persistent {
            cx.memory.store(message.bytes);
        }
        if spooling {
            self.spool.on_disk += 1;
        } else {
            cx.memory.load(self.id, message);
            self.spool.transient += usize::from(!message.persistent);
        }
        if self.backlog.is_empty() {
            self.backlog_since = cx.now;
        }
        self.backlog.push_back(rank(message.priority, self.prioritized), id);
        cx.messages.audience_mut(id).in_backlog += 1;
        if spooling && self.spool.transient > 0 {
            self.spool_transient(cx);
        }
    }

    fn spool_transient(&mut self, cx: &mut Context<'_>) {
        for id in self.backlog.iter().rev() {
            let message = &mut cx.messages[id];
            if message.in_memory && !message.persistent {
                cx.memory.unload(self.id, message);
                self.spool.on_disk += 1;
                self.spool.transient -= 1;
                if self.spool.transient == 0 {
                    break;
                }
            }
        }
    }

    /// Whether the backlog has a next message, and it is in memory or there is room to read it.
    #[inline]
    pub(super) fn next_can_load(&self, messages: &Messages, memory: &Memory) -> bool {
        self.backlog
            .front()
            .is_some_and(|id| messages[id].in_memory || memory.may_load(self.id, &messages[id]))
    }

    /// Moves up to `most` live messages from the backlog to `self.page`.
    #[inline(always)]
    pub(super) fn page_in(&mut self, most: usize, cx: &mut Context<'_>) {
        while self.page.len() < most && self.next_can_load(cx.messages, cx.memory) {
            let Some(id) = self.backlog.pop_front() else { break };
            self.note_departure(id, cx);
            let message = &mut cx.messages[id];
            if message.has_expired(cx.now) {
                cx.losses.push((id, Fate::Expired));
                continue;
            }
            if !message.in_memory {
                cx.memory.load(self.id, message);
            }
            self.page.push(id);
        }
    }

    pub(super) fn expire_backlog(&mut self, cx: &mut Context<'_>) {
        let mut expired = Vec::new();
        self.backlog.remove_if(
            self.last_expiry.is_some(),
            |id| cx.messages[id].has_expired(cx.now),
            &mut expired,
        );
        for id in expired {
            self.note_departure(id, cx);
            cx.losses.push((id, Fate::Expired));
        }
    }

    #[inline]
    fn note_departure(&mut self, id: MessageId, cx: &mut Context<'_>) {
        let message = &cx.messages[id];
        self.spool.on_disk -= usize::from(!message.in_memory);
        self.spool.transient -= usize::from(message.in_memory && !message.persistent);
        cx.messages.audience_mut(id).in_backlog -= 1;
    }
}
