//! After a run, however it ended: takes back its messages and removes its durable subscriptions.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::subscriptions::{DURABLE_NAME, Tap, subscription};
use super::{Player, span};
use crate::Result;
use crate::live::ledger::{Parcel, Receipt};
use crate::live::names::ID_HEADER;
use crate::live::stomp::{Frame, GOODBYE, LinkId};
use crate::scenario::Kind;

const DEAD_LETTER_QUEUE: &str = "/queue/ActiveMQ.DLQ";
/// After this long a silence, what the broker may have removed by itself is taken to be gone.
const QUIET: Duration = Duration::from_millis(700);

impl Player<'_> {
    /// Returns a warning if something may be left on the broker.
    pub(super) fn clean_up(&mut self) -> Option<String> {
        for id in 0..self.instances.len() {
            if let Some(job) = self.instances[id].job.take() {
                self.enter_work(id, &job);
                self.instances[id].buffer.push_front(job.delivery);
            }
        }
        self.abandon_temporary_queues();
        let outcome = self.client.is_alive().then(|| {
            let drained = self.drain();
            if self.client.is_alive() { drained.and(self.leave()) } else { drained }
        });
        self.ledger.closed = self.now();
        self.ledger.round_trip = span(self.client.round_trip());
        let messages =
            self.ledger.outstanding().filter(|(_, parcel)| !self.may_vanish(parcel)).count();
        let durables = self
            .subscriptions
            .seats
            .iter()
            .filter(|seat| seat.is_durable && seat.was_opened)
            .count();
        let prefix = self.script.prefix();
        let left = format!(
            "{messages} messages and {durables} durable subscriptions may be left under `{prefix}`"
        );
        match outcome {
            Some(Err(error)) if !self.ledger.parcels.is_empty() => {
                Some(format!("{left}, as {}", error.message()))
            }
            _ => (messages + durables > 0).then_some(left),
        }
    }

    /// Whether the broker may have removed it by itself.
    fn may_vanish(&self, parcel: &Parcel) -> bool {
        parcel.expires <= self.now() || self.script.kind(parcel.destination) == Kind::Topic
    }

    fn drain(&mut self) -> Result<()> {
        self.reconnect()?;
        self.let_go_of_queues();
        self.take_rest_of_topics();
        let destinations: BTreeSet<_> =
            self.ledger.outstanding().map(|(_, parcel)| parcel.destination).collect();
        for queue in destinations.into_iter().filter(|&one| self.script.kind(one) == Kind::Queue) {
            self.subscribe(
                self.janitor,
                Tap::Drain,
                subscription(&self.script.address(queue), None),
            );
        }
        let mut left = self.ledger.outstanding().count();
        self.take_until_quiet(&mut left, QUIET)?;
        if self.ledger.outstanding().any(|(_, parcel)| !self.may_vanish(parcel)) {
            self.take_until_quiet(&mut left, self.patience)?;
        }
        // The broker has copied these to its dead-letter queue, where the selector spares all others.
        let now = self.now();
        if self.ledger.outstanding().any(|(_, parcel)| parcel.persistent && parcel.expires <= now) {
            let own = Some(self.script.names.own_messages());
            self.subscribe(self.janitor, Tap::Drain, subscription(DEAD_LETTER_QUEUE, own));
            self.take_until_quiet(&mut left, QUIET)?;
        }
        Ok(())
    }

    /// A broker may hang up after an error, and only its owner can remove a durable subscription.
    fn reconnect(&mut self) -> Result<()> {
        self.client.forget_broken();
        for id in 0..self.instances.len() {
            if self.instances[id].settings.durable && !self.client.is_open(self.instances[id].link)
            {
                self.instances[id].link = self.client.open(Some(&self.script.names.id(id)))?;
                self.subscriptions
                    .seats
                    .iter_mut()
                    .filter(|seat| seat.instance == id)
                    .for_each(|seat| seat.subscription = None);
            }
        }
        Ok(())
    }

    fn let_go_of_queues(&mut self) {
        let is_on_topic = |tap| matches!(tap, Tap::Seat(seat) if self.script.kind(self.subscriptions.seats[seat].destination) == Kind::Topic);
        let taps = self.subscriptions.taps.iter().filter(|(_, (_, tap))| !is_on_topic(*tap));
        taps.map(|(&id, _)| id).collect::<Vec<_>>().into_iter().for_each(|id| self.unsubscribe(id));
    }

    /// Only its own subscription can show which copies a topic still has.
    fn take_rest_of_topics(&mut self) {
        let buffers = self.instances.iter_mut().flat_map(|instance| instance.buffer.drain(..));
        for delivery in buffers {
            let destination = self.ledger.parcel_of(delivery.entry).destination;
            let entry = &mut self.ledger.entries[delivery.entry];
            if self.script.kind(destination) == Kind::Topic
                && entry.is_held
                && entry.released.is_none()
            {
                entry.was_drained = true;
                self.client.send(delivery.link, &delivery.acknowledgement());
            }
        }
        for index in 0..self.subscriptions.seats.len() {
            let seat = &self.subscriptions.seats[index];
            if seat.is_durable && seat.was_opened && seat.subscription.is_none() {
                self.open_seat(index);
            }
        }
    }

    fn take_until_quiet(&mut self, left: &mut usize, quiet: Duration) -> Result<()> {
        let quiet = quiet + 2 * self.client.round_trip();
        let mut deadline = Instant::now() + quiet;
        while *left > 0 && Instant::now() < deadline {
            let Some((link, frame)) = self.client.receive(deadline)? else { continue };
            if self.settle(link, &frame)? {
                (*left, deadline) = (*left - 1, Instant::now() + quiet);
            }
        }
        Ok(())
    }

    /// Returns whether that accounts for one more entry.
    fn settle(&mut self, link: LinkId, frame: &Frame) -> Result<bool> {
        match (frame.command.as_str(), self.receipted_parcel(frame)) {
            ("MESSAGE", _) => return Ok(self.take(link, frame).unwrap_or(false)),
            ("RECEIPT", Some(parcel)) => self.ledger.accept(parcel, self.now()),
            ("ERROR", Some(parcel)) => {
                return Ok(std::mem::replace(
                    &mut self.ledger.parcels[parcel].receipt,
                    Receipt::Refused,
                ) == Receipt::Awaited);
            }
            ("ERROR", None) => return Err(self.client.refusal("a request", frame)),
            _ => {}
        }
        Ok(false)
    }

    fn take(&mut self, link: LinkId, frame: &Frame) -> Option<bool> {
        let tap = self.subscriptions.tap_of(frame)?;
        let parcel = self.parcel_named(frame.header(ID_HEADER)?)?;
        if frame.header("destination") == Some(DEAD_LETTER_QUEUE) {
            self.client.send(link, &Frame::new("ACK").with("id", frame.header("ack")?));
            return Some(self.ledger.parcels[parcel].persistent);
        }
        let delivery = self.identify(link, tap, frame)?;
        self.client.send(link, &delivery.acknowledgement());
        let entry = &mut self.ledger.entries[delivery.entry];
        Some(!std::mem::replace(&mut entry.was_drained, true) && entry.released.is_none())
    }

    /// Removes the durable subscriptions, and waits until the broker has heard all that was said.
    fn leave(&mut self) -> Result<()> {
        self.subscriptions
            .taps
            .keys()
            .copied()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|id| self.unsubscribe(id));
        for (index, seat) in self
            .subscriptions
            .seats
            .iter()
            .enumerate()
            .filter(|(_, seat)| seat.is_durable && seat.was_opened)
        {
            let name = self.script.names.id(index);
            let removal = Frame::new("UNSUBSCRIBE").with("id", &name).with(DURABLE_NAME, &name);
            self.client.send(self.instances[seat.instance].link, &removal);
        }
        let producers = self.producers.iter().flat_map(|producer| producer.links.clone());
        let links = self
            .instances
            .iter()
            .map(|instance| instance.link)
            .chain(producers)
            .chain([self.janitor]);
        let mut links: BTreeSet<_> = links.filter(|&link| self.client.is_open(link)).collect();
        for &link in &links {
            self.client.send(link, &Frame::new("DISCONNECT").with("receipt", GOODBYE));
        }
        let mut deadline = Instant::now() + self.patience;
        while !links.is_empty() {
            match self.client.receive(deadline)? {
                Some((link, frame))
                    if frame.header("receipt-id") == Some(GOODBYE) && links.remove(&link) =>
                {
                    self.client.close(link);
                    deadline = Instant::now() + self.patience;
                }
                Some((link, frame)) => _ = self.settle(link, &frame)?,
                None => {}
            }
            if Instant::now() > deadline {
                return Err(self.client.silence("a goodbye"));
            }
        }
        self.subscriptions.seats.iter_mut().for_each(|seat| seat.was_opened = false);
        Ok(())
    }
}
