//! The accounts of a message's life: it is enqueued once, meets one fate, and is released once.

use super::destinations::Channel;
use super::{Event, Simulation};
use crate::broker::evidence::Mishap;
use crate::broker::ids::{DestinationId, MessageId};
use crate::broker::message::Stage;
use crate::broker::pool::Pool;
use crate::metrics::Fate;
use crate::scenario::Expired;

/// For each message of a closed loop, how many of its copies are unfinished.
pub(super) type Tickets = Pool<u32>;

impl Simulation<'_> {
    #[inline(always)]
    pub(super) fn count_enqueued(&mut self, destination: DestinationId, message: MessageId) {
        let audience = self.messages.audience(message);
        self.recorder.enqueued(
            self.now,
            self.destinations[destination].tally,
            self.messages[message].is_reply,
        );
        self.recorder.wanted(self.now, &audience.consumers);
        for &team in &audience.teams {
            self.teams[team].load.flow.wanted += 1;
        }
    }

    /// Counts the copies of a topic's message that subscribers would have got, had they not been offline.
    pub(super) fn count_missed(&mut self, original: MessageId) {
        let missed =
            self.messages.audience(original).teams.iter().map(|&team| self.teams[team].settings);
        let missed = missed.filter(|it| {
            !it.durable
                && it.offline.iter().any(|span| span.contains(&self.now))
                && (it.start..it.stop).contains(&self.now)
        });
        let copies: u32 = missed.map(|it| if it.shared { 1 } else { it.count }).sum();
        if copies > 0 {
            self.recorder.counts.missed += f64::from(copies);
            self.note(Mishap::Missed);
        }
    }

    /// A message meets its fate, at a client or in the broker.
    #[inline(always)]
    pub(super) fn conclude(&mut self, message: MessageId, fate: Fate) {
        let audience = self.messages.audience(message);
        let destination = audience.destination;
        self.recorder.concluded(
            self.now,
            self.destinations[destination].tally,
            &audience.consumers,
            fate,
        );
        if fate != Fate::Consumed {
            self.mourn(destination, message, fate);
        }
        match self.messages[message].stage {
            Stage::Released => self.discard(message),
            _ => self.messages[message].stage = Stage::Concluded,
        }
    }

    /// The broker lets go of a message.
    #[inline(always)]
    pub(super) fn release(&mut self, id: DestinationId, message: MessageId) {
        let destination = &self.destinations[id];
        self.recorder.dequeued(self.now, destination.tally);
        if let Channel::Queue(_) = destination.channel {
            let message = &mut self.messages[message];
            self.memory.unload(id, message);
            if message.persistent {
                self.memory.erase(message.bytes);
            }
        } else if let Some(body) = self.messages.extras(message).and_then(|extras| extras.body) {
            self.memory.let_go_of_body(id, body);
        }
        match self.messages[message].stage {
            Stage::Concluded => self.discard(message),
            _ => self.messages[message].stage = Stage::Released,
        }
        self.retry_blocked_soon();
    }

    /// Forgets a message. Only now may a closed loop send another, so that acknowledgements that the
    /// broker has yet to read cannot pile up.
    #[inline(always)]
    pub(super) fn discard(&mut self, message: MessageId) {
        self.return_ticket(message);
        self.messages.remove(message);
    }

    /// Ends the messages that a destination's rules threw out.
    #[inline]
    pub(super) fn settle_losses(&mut self) {
        while let Some((message, fate)) = self.losses.pop() {
            let destination = self.messages.audience(message).destination;
            self.conclude(message, fate);
            self.release(destination, message);
        }
    }

    /// By an event, as the caller may be in the middle of a pass.
    #[inline(always)]
    pub(super) fn retry_blocked_soon(&mut self) {
        if !self.blocked.is_empty() && !std::mem::replace(&mut self.retry_scheduled, true) {
            self.events.schedule(self.now, Event::RoomFreed);
        }
    }

    #[cold]
    fn mourn(&mut self, destination: DestinationId, id: MessageId, fate: Fate) {
        let (settings, message) = (self.settings(destination), self.messages[id]);
        let (mishap, dead_letter) = match fate {
            Fate::Expired => (Mishap::Expired, settings.expired == Expired::DeadLetter),
            Fate::DeadLettered => (Mishap::DeadLettered, true),
            Fate::Dropped | Fate::Consumed => (Mishap::Dropped, false),
        };
        self.note(mishap);
        if dead_letter && (message.persistent || settings.dead_letter_non_persistent) {
            self.memory.add_dead_letter(&message);
        }
    }

    pub(super) fn share_ticket(&mut self, message: MessageId) {
        if let Some(ticket) = self.ticket(message) {
            self.tickets[ticket] += 1;
        }
    }

    #[inline(always)]
    fn return_ticket(&mut self, message: MessageId) {
        if let Some(ticket) = self.ticket(message) {
            self.tickets[ticket] -= 1;
            if self.tickets[ticket] == 0 {
                self.tickets.remove(ticket);
                let message = &self.messages[message];
                // The producer heard of it when the acknowledgement set out.
                let finished = if message.stage == Stage::Concluded {
                    self.actual_send_time()
                } else {
                    self.now
                };
                self.close_loop(message.producer(), finished);
            }
        }
    }

    #[inline(always)]
    fn ticket(&self, message: MessageId) -> Option<u32> {
        self.messages.extras(message)?.ticket
    }
}
