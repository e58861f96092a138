//! The accounts of a message's life: it is enqueued once, meets one fate, and is released once.

use super::destinations::{Channel, Destination};
use super::{Event, Simulation};
use crate::broker::audience::Audience;
use crate::broker::evidence::Incident;
use crate::broker::ids::{DestinationId, MessageId};
use crate::broker::message::Stage;
use crate::broker::pool::Pool;
use crate::metrics::Fate;
use crate::scenario::Expired;

/// For each message of a closed loop, how many of its copies are unfinished.
pub(super) type Tickets = Pool<u32>;

impl Simulation<'_> {
    /// `tally` is the destination's position in the cast.
    #[inline(always)]
    pub(super) fn count_enqueued(&mut self, tally: usize, id: MessageId) {
        let (message, audience) = self.messages.with_audience(id);
        self.recorder.enqueued(self.now, tally, message.is_reply);
        self.recorder.wanted(self.now, &audience.consumers);
        audience.unfinished += 1;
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
            self.note(Incident::Missed);
        }
    }

    /// A message meets its fate without being worked on.
    #[inline(never)]
    pub(super) fn lose(&mut self, message: MessageId, fate: Fate) {
        for &team in &self.messages.audience(message).teams {
            self.teams[team].lost += 1;
        }
        self.conclude(message, fate);
    }

    /// A message meets its fate, at a client or in the broker.
    #[inline(always)]
    pub(super) fn conclude(&mut self, id: MessageId, fate: Fate) {
        let (message, audience) = self.messages.with_audience(id);
        let (destination, is_released) = (audience.destination, message.stage == Stage::Released);
        if !is_released {
            message.stage = Stage::Concluded;
        }
        let tally = self.destinations[destination].tally;
        self.recorder.concluded(self.now, tally, &audience.consumers, fate);
        audience.unfinished -= 1;
        if fate != Fate::Consumed {
            self.mourn(destination, id, fate);
        }
        if is_released {
            self.discard(id);
        }
    }

    /// The broker lets go of a message. Returns its destination and its size.
    #[inline(always)]
    pub(super) fn release(&mut self, id: MessageId) -> (DestinationId, u32) {
        let (message, &mut Audience { destination, .. }) = self.messages.with_audience(id);
        let (bytes, is_concluded) = (message.bytes, message.stage == Stage::Concluded);
        if !is_concluded {
            message.stage = Stage::Released;
        }
        let Destination { tally, ref channel, .. } = self.destinations[destination];
        if let Channel::Queue(_) = channel {
            if message.persistent {
                self.memory.erase(bytes);
            }
            self.memory.unload(destination, message);
        } else if let Some(body) = self.messages.extras(id).and_then(|extras| extras.body) {
            self.memory.let_go_of_body(destination, body);
        }
        self.recorder.dequeued(self.now, tally);
        if is_concluded {
            self.discard(id);
        }
        self.retry_blocked_soon();
        (destination, bytes)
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
            self.lose(message, fate);
            self.release(message);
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
        let (incident, dead_letter) = match fate {
            Fate::Expired => (Incident::Expired, settings.expired == Expired::DeadLetter),
            Fate::DeadLettered => (Incident::DeadLettered, true),
            Fate::Dropped | Fate::Consumed => (Incident::Dropped, false),
        };
        self.note(incident);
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
