//! The messages of a queue that no selector sees yet: spooling them to disk, and paging them in.

use std::collections::VecDeque;

use crate::metrics::Fate;
use crate::model::broker::backlog::{Backlog, rank};
use crate::model::broker::context::Context;
use crate::model::broker::ids::{DestinationId, MessageId};
use crate::model::broker::memory::Memory;
use crate::model::broker::message::{Messages, Stage};

pub(in crate::model::broker) struct Pager {
    destination: DestinationId,
    prioritized: bool,
    pub backlog: Backlog,
    on_disk: usize,
    /// Non-persistent messages in memory. They all go to disk when spooling begins; persistent ones
    /// stay cached.
    transient: usize,
    /// Messages on disk that join the backlog strictly in order of arrival.
    pub pages: VecDeque<MessageId>,
    /// Those, and the ones that have been read back and are not yet consumed.
    pub paged: usize,
}

impl Pager {
    pub fn new(destination: DestinationId, prioritized: bool) -> Self {
        Self {
            destination,
            prioritized,
            backlog: Backlog::default(),
            on_disk: 0,
            transient: 0,
            pages: VecDeque::new(),
            paged: 0,
        }
    }

    #[inline(always)]
    pub fn append(&mut self, id: MessageId, cx: &mut Context<'_>) {
        // Once some are on disk, the rest follow them there until those are read back.
        let message = &mut cx.messages[id];
        let spooling = self.on_disk > 0 || cx.memory.should_spool(self.destination, message);
        message.stage = Stage::Waiting;
        if message.persistent {
            cx.memory.store(message.bytes);
        }
        if spooling {
            self.on_disk += 1;
            cx.memory.count_spooled(self.destination);
        } else {
            cx.memory.load(self.destination, message);
            self.transient += usize::from(!message.persistent);
        }
        self.backlog.push_back(rank(message.priority, self.prioritized), id);
        if spooling && self.transient > 0 {
            self.spool_transient(cx);
        }
    }

    /// Writes a message to a page, and leaves the older ones in memory.
    pub fn append_to_page(&mut self, id: MessageId, cx: &mut Context<'_>) {
        let message = &mut cx.messages[id];
        (message.stage, message.is_paged) = (Stage::Waiting, true);
        if message.persistent {
            cx.memory.store(message.bytes);
        }
        cx.memory.count_spooled(self.destination);
        self.pages.push_back(id);
        self.paged += 1;
    }

    pub fn has_memory_for_page(&self, messages: &Messages, memory: &Memory) -> bool {
        self.pages.front().is_some_and(|&id| memory.may_load(self.destination, &messages[id]))
    }

    pub fn take_head(&mut self, cx: &mut Context<'_>) -> Option<MessageId> {
        let head = self.backlog.pop_front()?;
        self.note_departure(head, cx);
        Some(head)
    }

    /// Reads back the oldest message of the pages.
    pub fn read_next(&mut self, cx: &mut Context<'_>) {
        if let Some(id) = self.pages.pop_front() {
            let message = &mut cx.messages[id];
            cx.memory.load(self.destination, message);
            cx.outbox.effort.reads += 1;
            self.transient += usize::from(!message.persistent);
            self.backlog.push_back(rank(message.priority, self.prioritized), id);
        }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.backlog.is_empty() && self.pages.is_empty()
    }

    fn spool_transient(&mut self, cx: &mut Context<'_>) {
        cx.memory.has_freed_early = true;
        for id in self.backlog.iter().rev() {
            let message = &mut cx.messages[id];
            if message.in_memory && !message.persistent {
                cx.memory.unload(self.destination, message);
                self.on_disk += 1;
                cx.memory.count_spooled(self.destination);
                self.transient -= 1;
                if self.transient == 0 {
                    break;
                }
            }
        }
    }

    /// Whether the backlog has a next message, and it is in memory or there is room to read it.
    #[inline]
    pub fn next_can_load(&self, messages: &Messages, memory: &Memory) -> bool {
        self.backlog.front().is_some_and(|id| {
            messages[id].in_memory || memory.may_load(self.destination, &messages[id])
        })
    }

    /// Moves live messages from the backlog to `page`, until that has `most`.
    #[inline(always)]
    pub fn page_in(&mut self, most: usize, page: &mut Vec<MessageId>, cx: &mut Context<'_>) {
        while page.len() < most && self.next_can_load(cx.messages, cx.memory) {
            let Some(id) = self.backlog.pop_front() else { break };
            self.note_departure(id, cx);
            let message = &mut cx.messages[id];
            if message.has_expired(cx.now) {
                cx.losses.push((id, Fate::Expired));
                continue;
            }
            if !message.in_memory {
                cx.memory.load(self.destination, message);
                cx.outbox.effort.reads += 1;
            }
            page.push(id);
        }
    }

    /// If messages expire `in_order` of arrival, the search ends at the first live one.
    pub fn expire(&mut self, in_order: bool, cx: &mut Context<'_>) {
        let mut expired = Vec::new();
        self.backlog.remove_if(in_order, |id| cx.messages[id].has_expired(cx.now), &mut expired);
        for id in expired {
            self.note_departure(id, cx);
            cx.losses.push((id, Fate::Expired));
        }
    }

    /// Removes the messages that are not persistent.
    pub fn lose_transient(&mut self, cx: &mut Context<'_>) {
        let mut lost = Vec::new();
        self.backlog.remove_if(false, |id| !cx.messages[id].persistent, &mut lost);
        lost.iter().for_each(|&id| self.note_departure(id, cx));
        lost.extend(self.pages.iter().filter(|&&id| !cx.messages[id].persistent));
        self.pages.retain(|&id| cx.messages[id].persistent);
        cx.losses.extend(lost.into_iter().map(|id| (id, Fate::LostInRestart)));
    }

    #[inline]
    fn note_departure(&mut self, id: MessageId, cx: &mut Context<'_>) {
        let message = &mut cx.messages[id];
        self.on_disk -= usize::from(!message.in_memory);
        self.transient -= usize::from(message.in_memory && !message.persistent);
    }
}
