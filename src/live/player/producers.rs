//! Producers send by the clock, and stop only while the broker holds them back.

use std::collections::{BTreeSet, VecDeque};
use std::time::{SystemTime, UNIX_EPOCH};

use smallvec::SmallVec;

use super::{Player, Timer};
use crate::Result;
use crate::engine::{SimTime, Span};
use crate::live::ledger::{Answer, Message, Parcel, Receipt};
use crate::live::names::ID_HEADER;
use crate::live::reckoning::HELD_AFTER;
use crate::live::stomp::{Frame, LinkId};
use crate::scenario::{self, Kind, Source, WhenFull};
use crate::workload::{ProducerKey, Stream};

/// What one connection may have sent without a receipt.
const MOST_UNCONFIRMED: usize = 1000;
const MOST_UNWRITTEN_BYTES: usize = 1 << 20;

pub(super) struct Producer<'a> {
    pub settings: &'a scenario::Producer,
    pub key: ProducerKey,
    /// Its connections, or with `reply` its clients.
    pub links: Vec<LinkId>,
    stream: Stream<'a>,
    /// When the message that the stream holds is meant to be sent, until it is.
    next: Option<SimTime>,
    /// For each of `connections`, the parcels that await a receipt.
    lanes: Vec<BTreeSet<usize>>,
    /// For a closed loop: when each message that it may send became due.
    turns: VecDeque<SimTime>,
    timer_is_set: bool,
}

impl Producer<'_> {
    fn peek(&mut self) -> Result<Option<SimTime>> {
        if self.next.is_none() {
            self.next = self.stream.advance()?;
        }
        while self.next.is_none()
            && let Some(turn) = self.turns.pop_front()
        {
            self.next = self.stream.advance_at(turn)?;
        }
        Ok(self.next)
    }
}

impl Player<'_> {
    pub(super) fn add_producers(&mut self) -> Result<()> {
        for (index, settings) in self.script.design.producers.iter().enumerate() {
            let links = 0..settings.reply.map_or(settings.connections, |reply| reply.clients);
            let open = |_| self.audience.follow(Span::ZERO).and_then(|()| self.client.open(None));
            let turns = match settings.source {
                Source::ClosedLoop { outstanding } => {
                    u64::from(outstanding).min(self.script.messages)
                }
                _ => 0,
            };
            let producer = Producer {
                settings,
                key: ProducerKey::new(&settings.name),
                links: links.map(open).collect::<Result<_>>()?,
                stream: self.script.workload.stream(index, self.script.seed)?,
                next: None,
                lanes: vec![BTreeSet::new(); settings.connections as usize],
                turns: vec![settings.start; turns as usize].into(),
                timer_is_set: false,
            };
            self.producers.push(producer);
        }
        Ok(())
    }

    pub(super) fn awaits_receipts(&self) -> bool {
        self.producers.iter().flat_map(|producer| &producer.lanes).any(|lane| !lane.is_empty())
    }

    pub(super) fn on_send_due(&mut self, id: usize) -> Result<()> {
        self.producers[id].timer_is_set = false;
        self.send_due_messages(id)
    }

    /// Before the run, only the backlog is due.
    pub(super) fn send_due_messages(&mut self, id: usize) -> Result<()> {
        while let Some(meant) = self.producers[id].peek()? {
            let producer = &self.producers[id];
            if self.began.is_none() && producer.stream.message().number >= producer.settings.backlog
            {
                break;
            }
            if meant > self.now() {
                self.set_send_timer(id, meant);
                break;
            }
            let Some(lane) = self.free_lane(id) else { break };
            if self.is_exhausted(id) {
                self.exhausted.get_or_insert(meant);
                break;
            }
            self.send_message(id, lane, meant);
        }
        Ok(())
    }

    /// A timer that is set is never later than this one would be.
    fn set_send_timer(&mut self, producer: usize, at: SimTime) {
        if !std::mem::replace(&mut self.producers[producer].timer_is_set, true) {
            self.schedule(at, Timer::Send { producer });
        }
    }

    fn is_exhausted(&self, id: usize) -> bool {
        let (script, ledger) = (self.script, &self.ledger);
        let bytes = self.bytes_sent + u64::from(self.producers[id].stream.message().size);
        let messages = ledger.entries.len().max(ledger.messages.len()) as u64;
        script.has_closed_loop && (messages >= script.messages || bytes > script.bytes)
    }

    /// A persistent send waits for its receipt, as in JMS. Others go on until a receipt is overdue.
    fn free_lane(&self, id: usize) -> Option<usize> {
        let (producer, now) = (&self.producers[id], self.now());
        let is_free = |lane: &BTreeSet<usize>| {
            let (Some(&first), Some(&last)) = (lane.first(), lane.last()) else { return true };
            let (first, last) = (&self.ledger.parcels[first], &self.ledger.parcels[last]);
            !last.persistent
                && lane.len() < MOST_UNCONFIRMED
                && now - first.sent < HELD_AFTER + self.ledger.round_trip
                && producer
                    .links
                    .iter()
                    .all(|&link| self.client.unwritten(link) < MOST_UNWRITTEN_BYTES)
        };
        let lanes = producer.lanes.iter().enumerate().filter(|(_, lane)| is_free(lane));
        lanes.min_by_key(|(_, lane)| lane.len()).map(|(index, _)| index)
    }

    fn send_message(&mut self, id: usize, lane: usize, meant: SimTime) {
        let (script, index, first) =
            (self.script, self.ledger.messages.len(), self.ledger.parcels.len());
        let producer = &mut self.producers[id];
        let (settings, made, mut routes) =
            (producer.settings, producer.stream.message(), Vec::new());
        producer.next = None;
        script.topology.route(&made.values, &mut routes);
        let (number, size, persistent) = (made.number, made.size, made.persistent);
        let frame = script
            .wire
            .add_headers(Frame::new("SEND").with("priority", made.priority), &made.values);
        self.ledger.messages.push(Message {
            producer: id,
            number,
            meant,
            size,
            values: made.values.as_slice().into(),
            parcels: first..first + routes.len(),
            unfinished: None,
            answer: Answer::NotAsked,
        });
        let is_looped =
            matches!(settings.source, Source::ClosedLoop { .. }) && number >= settings.backlog;
        let (link, frame) = match settings.reply {
            Some(reply) => self.open_request(index, reply, frame),
            None => (producer.links[lane], frame),
        };
        let entries = self.ledger.entries.len();
        for destination in routes.into_iter().map(|route| route as usize) {
            let parcel = self.new_parcel(index, destination, settings.ttl);
            let parcel = self.post(
                link,
                frame.clone(),
                &script.address(destination),
                Parcel { persistent, ..parcel },
            );
            self.producers[id].lanes[lane].insert(parcel);
            self.enter_parcel(parcel);
        }
        if is_looped && settings.reply.is_none() {
            match self.ledger.entries.len() - entries {
                0 => self.give_turn(id, self.now()),
                entries => self.ledger.messages[index].unfinished = Some(entries as u32),
            }
        }
    }

    pub(super) fn new_parcel(
        &self,
        message: usize,
        destination: usize,
        ttl: Option<Span>,
    ) -> Parcel {
        let sent = self.now();
        let expires = ttl.map_or(SimTime::NEVER, |ttl| sent + ttl);
        Parcel {
            message,
            is_reply: false,
            destination,
            persistent: false,
            sent,
            expires,
            receipt: Receipt::Awaited,
        }
    }

    /// Sends it, and returns its index.
    pub(super) fn post(
        &mut self,
        link: LinkId,
        frame: Frame,
        address: &str,
        parcel: Parcel,
    ) -> usize {
        let (index, size) = (self.ledger.parcels.len(), self.ledger.messages[parcel.message].size);
        let expires = (parcel.expires != SimTime::NEVER).then(|| {
            let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
            (now.as_nanos() + u128::from((parcel.expires - parcel.sent).as_nanos())) / 1_000_000
        });
        let id = self.script.names.id(index);
        let frame = frame
            .with("destination", address)
            .with(ID_HEADER, &id)
            .with("receipt", &id)
            .with("persistent", parcel.persistent)
            .with_some("expires", expires)
            .with_body(size as usize);
        self.client.send(link, &frame);
        self.bytes_sent += u64::from(size);
        self.ledger.parcels.push(parcel);
        index
    }

    fn enter_parcel(&mut self, parcel: usize) {
        let Parcel { destination, message, .. } = self.ledger.parcels[parcel];
        let readers =
            self.script.readers_wanting(destination, &self.ledger.messages[message].values);
        if self.script.kind(destination) == Kind::Queue {
            let all = &self.script.topology.destinations[destination].readers;
            let mut consumers: SmallVec<_> =
                readers.iter().map(|&nth| all[nth as usize].consumer as u32).collect();
            consumers.dedup();
            self.ledger.enter(parcel, None, consumers);
        } else {
            let seats = readers
                .iter()
                .flat_map(|&nth| &self.subscriptions.by_reader[destination][nth as usize]);
            let seats: Vec<_> =
                seats.copied().filter(|&seat| self.subscriptions.seats[seat].collects).collect();
            seats.into_iter().for_each(|seat| _ = self.enter_copy(parcel, seat));
        }
    }

    pub(super) fn on_receipt(&mut self, parcel: usize) -> Result<()> {
        self.ledger.accept(parcel, self.now());
        let producer = self.free_lane_of(parcel);
        self.send_due_messages(producer)
    }

    /// Only a scenario that expects the broker to refuse messages takes that for an answer.
    pub(super) fn on_refusal(&mut self, parcel: usize, error: &Frame) -> Result<()> {
        self.ledger.parcels[parcel].receipt = Receipt::Refused;
        let destination =
            self.script.topology.destinations.get(self.ledger.parcels[parcel].destination);
        if destination.is_none_or(|destination| destination.settings.when_full != WhenFull::Reject)
        {
            return Err(self.client.refusal("a message", error));
        }
        self.count_off(parcel, self.now());
        let producer = self.free_lane_of(parcel);
        self.send_due_messages(producer)
    }

    /// Returns the producer.
    fn free_lane_of(&mut self, parcel: usize) -> usize {
        let producer = self.ledger.messages[self.ledger.parcels[parcel].message].producer;
        self.producers[producer].lanes.iter_mut().any(|lane| lane.remove(&parcel));
        producer
    }

    /// An entry of this parcel has ended. After the last of its message, a closed loop sends another.
    pub(super) fn count_off(&mut self, parcel: usize, at: SimTime) {
        let message = &mut self.ledger.messages[self.ledger.parcels[parcel].message];
        let (producer, before) = (message.producer, message.unfinished);
        message.unfinished = before.and_then(|count| count.checked_sub(1));
        if before == Some(1) {
            self.give_turn(producer, at);
        }
    }

    pub(super) fn give_turn(&mut self, producer: usize, at: SimTime) {
        if matches!(self.producers[producer].settings.source, Source::ClosedLoop { .. }) {
            self.producers[producer].turns.push_back(at);
            self.set_send_timer(producer, at);
        }
    }

    /// What a loop was kept from sending by the bounds was never the broker's to take.
    pub(super) fn count_unsent(&mut self) -> Result<()> {
        for (index, producer) in
            self.producers.iter_mut().enumerate().filter(|_| self.exhausted.is_none())
        {
            while let Some(meant) = producer.peek()? {
                producer.next = None;
                self.ledger.unsent.push((meant, index));
            }
        }
        Ok(())
    }
}
