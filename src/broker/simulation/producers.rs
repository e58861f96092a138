//! Producers: when each message is sent.
//!
//! A connection holds one message at a time, and the next is made only when a connection is free. So
//! a blocked producer costs no memory, and catches up as fast as the broker lets it.

use std::collections::VecDeque;

use super::replies::Requests;
use super::{Event, LAP, Simulation};
use crate::Error;
use crate::broker::ids::{ConnectionId, DestinationId, ProducerId};
use crate::engine::SimTime;
use crate::scenario::{self, Source};
use crate::workload::{ProducerKey, Stream};

pub(super) struct Producer<'a> {
    pub settings: &'a scenario::Producer,
    pub key: ProducerKey,
    pub requests: Requests,
    /// Whether its messages carry more than every message does.
    pub has_extras: bool,
    pub stream: Stream<'a>,
    /// When the message that the stream holds was meant to be sent, until a connection takes it.
    next: Option<SimTime>,
    pub idle: Vec<ConnectionId>,
    timer_is_set: bool,
    /// For a closed loop: when each message that it may send became due.
    turns: Option<VecDeque<SimTime>>,
    /// When the closed loop began its present lap, and how many messages have finished since.
    lap: (SimTime, u64),
}

impl<'a> Producer<'a> {
    pub fn new(
        settings: &'a scenario::Producer,
        stream: Stream<'a>,
        idle: Vec<ConnectionId>,
        reads_properties: bool,
    ) -> Self {
        let turns = match settings.source {
            Source::ClosedLoop { outstanding } => {
                Some(vec![settings.start; outstanding as usize].into())
            }
            _ => None,
        };
        let (requests, lap) = (Requests::default(), (SimTime::START, 0));
        let has_extras = reads_properties || turns.is_some() || settings.reply.is_some();
        Self {
            settings,
            has_extras,
            key: ProducerKey::new(&settings.name),
            requests,
            stream,
            next: None,
            idle,
            timer_is_set: false,
            turns,
            lap,
        }
    }

    pub fn is_closed_loop(&self) -> bool {
        self.turns.is_some()
    }

    /// When the message that waits for a connection was meant to be sent.
    pub fn waiting_since(&self) -> Option<SimTime> {
        self.next
    }
}

impl Simulation<'_> {
    /// These messages were there before the run, so no cost or limit applies to them.
    pub(super) fn load_backlog(&mut self, id: ProducerId) {
        let connection = self.producers[id].idle[0];
        for _ in 0..self.producers[id].settings.backlog {
            match self.producers[id].stream.advance() {
                Ok(Some(sent)) if self.error.is_none() => {
                    self.processor.received += 1;
                    self.route(id);
                    self.pack(connection, id, sent, true);
                }
                Ok(_) => break,
                Err(error) => return self.fail(error),
            }
            while let Some(message) = self.connections[connection].parcel.pop() {
                self.enqueue(self.messages.audience(message).destination, message);
            }
        }
    }

    pub(super) fn start_producer(&mut self, id: ProducerId) {
        self.set_timer(id, self.now);
    }

    #[inline(always)]
    pub(super) fn on_message_due(&mut self, id: ProducerId, limit: SimTime) {
        self.producers[id].timer_is_set = false;
        self.send_until(id, limit);
    }

    /// A message of a closed loop has finished, so another may go.
    pub(super) fn close_loop(&mut self, id: ProducerId, finished: SimTime) {
        let producer = &mut self.producers[id];
        let Some(turns) = &mut producer.turns else { return };
        turns.push_back(finished);
        let (began, count) = if producer.lap.1 == 0 { (self.now, 0) } else { producer.lap };
        producer.lap = (began, count + 1);
        // All that were under way may finish at once, which says nothing about the pace.
        if count > u64::from(LAP) + turns.len() as u64 + producer.settings.backlog {
            self.review_lap(id);
        }
        self.set_timer(id, finished + self.broker.network_delay);
    }

    #[cold]
    fn review_lap(&mut self, id: ProducerId) {
        let (began, count) = std::mem::take(&mut self.producers[id].lap);
        let scenario::Producer { name, stop, messages, .. } = self.producers[id].settings;
        if began == self.now && messages.is_none() {
            let error = Error::bad_input(format!(
                "the messages of producer `{name}` finish in no time, so its closed loop never ends"
            ));
            return self.fail(error.help(
                "give the consumers a `service` time, and make sure that the messages reach one",
            ));
        }
        let laps =
            (self.end.min(*stop) - self.now).as_secs_f64() / (self.now - began).as_secs_f64();
        let spent = self.plan.limits.messages - self.allowance;
        let unsent = messages.map_or(f64::INFINITY, |most| most.saturating_sub(spent) as f64);
        self.foresee(
            (laps * count as f64).min(unsent),
            &format!("at this pace, the closed loop of producer `{name}`"),
            "lower `duration` or the producer's `messages`",
        );
    }

    #[inline(always)]
    fn set_timer(&mut self, id: ProducerId, at: SimTime) {
        if !std::mem::replace(&mut self.producers[id].timer_is_set, true) {
            self.events.schedule(at, Event::MessageDue(id));
        }
    }

    /// When the producer's next message is meant to be sent.
    #[inline(always)]
    pub(super) fn peek(&mut self, id: ProducerId) -> Option<SimTime> {
        let producer = &mut self.producers[id];
        if producer.next.is_some() {
            return producer.next;
        }
        let next = match &mut producer.turns {
            None => producer.stream.advance(),
            Some(turns) => producer.stream.advance_at(turns.pop_front()?),
        };
        match next {
            Ok(next) => {
                producer.next = next;
                next
            }
            Err(error) => {
                self.fail(error);
                None
            }
        }
    }

    /// Gives up on the message that [`Self::peek`] showed.
    pub(super) fn skip(&mut self, id: ProducerId) {
        self.producers[id].next = None;
    }

    #[inline(never)]
    pub(super) fn send_due_messages(&mut self, id: ProducerId) {
        self.send_until(id, self.now);
    }

    /// Moves the clock on to each message that is the very next thing to happen, up to `limit`.
    #[inline(always)]
    fn send_until(&mut self, id: ProducerId, limit: SimTime) {
        while let Some(sent) = self.peek(id) {
            let arrives = sent + self.broker.network_delay;
            if arrives > self.now {
                if arrives > limit || !self.events.would_be_next(arrives) {
                    return self.set_timer(id, arrives);
                }
                self.now = arrives;
            }
            if self.producers[id].idle.is_empty() || self.error.is_some() {
                return;
            }
            self.send(id, sent);
        }
    }

    /// Sends the message that [`Self::peek`] showed. A connection must be free.
    #[inline(always)]
    pub(super) fn send(&mut self, id: ProducerId, sent: SimTime) {
        self.processor.received += 1;
        let rules = self.route(id);
        let producer = &mut self.producers[id];
        producer.next = None;
        // A message that takes no time to receive, and waits for nothing, occupies no connection.
        if self.processor.receivers_are_free
            && !producer.has_extras
            && !producer.stream.message().persistent
            && let [destination] = self.routes[..]
            && self.memory.shortage(DestinationId(destination), false).is_none()
        {
            self.processor.evaluations += u64::from(rules);
            let message = self.make_message(id, DestinationId(destination), sent);
            self.enqueue(DestinationId(destination), message);
        } else {
            self.send_over_connection(id, sent, rules);
        }
    }

    #[inline(never)]
    fn send_over_connection(&mut self, id: ProducerId, sent: SimTime, rules: u32) {
        let connection = self.producers[id].idle.pop().expect("a connection is free");
        self.pack(connection, id, sent, false);
        self.connections[connection].fill(rules);
        self.read_connection(connection);
    }
}
