//! Opening and closing subscriptions. They open one at a time, as their order decides who is served first.

use std::collections::VecDeque;
use std::time::Instant;

use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::Player;
use crate::Result;
use crate::live::stomp::{Frame, LinkId};
use crate::metrics::Fate;
use crate::scenario::Kind;

/// The header that makes a subscription durable, and that removes it again.
pub(super) const DURABLE_NAME: &str = "activemq.subscriptionName";

#[derive(Default)]
pub(super) struct Subscriptions {
    pub seats: Vec<Seat>,
    /// For each destination and each of its readers, the seats of its instances.
    pub by_reader: Vec<Vec<Vec<usize>>>,
    /// The open ones, by their id.
    pub taps: FxHashMap<u64, (LinkId, Tap)>,
    last_id: u64,
    unopened: VecDeque<usize>,
    unconfirmed: Option<(usize, u64, Instant)>,
}

/// What a subscription is for.
#[derive(Clone, Copy)]
pub(super) enum Tap {
    Seat(usize),
    Replies,
    Drain,
}

/// One instance's place on one destination.
pub(super) struct Seat {
    pub instance: usize,
    pub destination: usize,
    /// Its place among the destination's readers.
    pub reader: usize,
    pub is_durable: bool,
    pub subscription: Option<u64>,
    pub was_opened: bool,
    /// Whether a topic makes copies for it.
    pub collects: bool,
    /// The entries that a topic made for it, which are lost if it closes and is not durable.
    pub copies: Vec<usize>,
}

impl Subscriptions {
    pub fn is_waiting(&self) -> bool {
        self.unconfirmed.is_some()
    }

    pub fn tap_of(&self, message: &Frame) -> Option<Tap> {
        self.taps.get(&message.header("subscription")?.parse().ok()?).map(|&(_, tap)| tap)
    }

    /// What an ERROR frame answers.
    pub fn describe(&self, error: &Frame) -> String {
        let is_ours = self.unconfirmed.is_some_and(|(_, id, _)| receipt_id(error) == Some(id));
        if is_ours { "a subscription" } else { "a request" }.to_owned()
    }
}

fn receipt_id(frame: &Frame) -> Option<u64> {
    frame.header("receipt-id")?.parse().ok()
}

/// Asks for the messages of `address`, each to be acknowledged by itself.
pub(super) fn subscription(address: &str, selector: Option<String>) -> Frame {
    Frame::new("SUBSCRIBE")
        .with("destination", address)
        .with("ack", "client-individual")
        .with_some("selector", selector)
}

impl Player<'_> {
    pub(super) fn subscribe(&mut self, link: LinkId, tap: Tap, frame: Frame) -> u64 {
        self.subscriptions.last_id += 1;
        let id = self.subscriptions.last_id;
        let frame =
            frame.with("id", id).with_some("receipt", matches!(tap, Tap::Seat(_)).then_some(id));
        self.client.send(link, &frame);
        self.subscriptions.taps.insert(id, (link, tap));
        id
    }

    pub(super) fn unsubscribe(&mut self, id: u64) {
        if let Some((link, _)) = self.subscriptions.taps.remove(&id) {
            self.client.send(link, &Frame::new("UNSUBSCRIBE").with("id", id));
        }
    }

    pub(super) fn open_seat_in_turn(&mut self, seat: usize) {
        self.subscriptions.unopened.push_back(seat);
        self.open_next_seat();
    }

    fn open_next_seat(&mut self) {
        if !self.subscriptions.is_waiting()
            && let Some(seat) = self.subscriptions.unopened.pop_front()
        {
            let id = self.open_seat(seat);
            self.subscriptions.unconfirmed = Some((seat, id, Instant::now()));
        }
    }

    pub(super) fn open_seat(&mut self, index: usize) -> u64 {
        let (script, seat) = (self.script, &self.subscriptions.seats[index]);
        let (destination, instance) =
            (&script.topology.destinations[seat.destination], &self.instances[seat.instance]);
        let selector = destination.readers[seat.reader].selector.as_ref();
        // The broker holds it in an `int`, and does arithmetic on it.
        let prefetch = script.design.prefetch(instance.settings, destination.kind).min(1 << 24);
        let is_exclusive = instance.settings.exclusive && destination.kind == Kind::Queue;
        let frame = subscription(
            &script.address(seat.destination),
            selector.map(|one| script.wire.selector(one)),
        )
        .with("activemq.prefetchSize", prefetch)
        .with_some("activemq.exclusive", is_exclusive.then_some(true))
        .with_some(DURABLE_NAME, seat.is_durable.then(|| script.names.id(index)));
        let id = self.subscribe(instance.link, Tap::Seat(index), frame);
        let seat = &mut self.subscriptions.seats[index];
        (seat.subscription, seat.was_opened) = (Some(id), true);
        id
    }

    pub(super) fn on_subscribed(&mut self, receipt: &Frame) {
        let is_answered = |&mut (_, id, _): &mut (_, u64, _)| receipt_id(receipt) == Some(id);
        if let Some((seat, ..)) = self.subscriptions.unconfirmed.take_if(is_answered) {
            let seat = &mut self.subscriptions.seats[seat];
            seat.collects = seat.is_durable || seat.subscription.is_some();
            self.open_next_seat();
        }
    }

    pub(super) fn check_subscription_in_time(&self) -> Result<()> {
        match self.subscriptions.unconfirmed {
            Some((.., asked)) if asked.elapsed() > self.patience => {
                Err(self.client.silence("a subscription"))
            }
            _ => Ok(()),
        }
    }

    /// The broker takes back what is unacknowledged, or on a topic forgets it unless the seat is durable.
    pub(super) fn close_seat(&mut self, index: usize) {
        self.subscriptions.unopened.retain(|&other| other != index);
        let seat = &mut self.subscriptions.seats[index];
        seat.collects &= seat.is_durable;
        let (subscription, lost) = (seat.subscription.take(), std::mem::take(&mut seat.copies));
        let has_limit =
            self.script.topology.destinations[seat.destination].settings.pending_limit.is_some();
        subscription.into_iter().for_each(|id| self.unsubscribe(id));
        let now = self.now();
        for id in lost {
            let may_have_vanished = has_limit || self.ledger.parcel_of(id).expires <= now;
            let entry = &mut self.ledger.entries[id];
            if entry.released.is_none() && (entry.is_held || !may_have_vanished) {
                entry.released = Some(now);
                self.conclude(id, now, Fate::Dropped);
            }
        }
    }

    /// Enters the copy that a topic makes of `parcel` for a seat.
    pub(super) fn enter_copy(&mut self, parcel: usize, index: usize) -> usize {
        let seat = &mut self.subscriptions.seats[index];
        let consumer = self.instances[seat.instance].consumer as u32;
        let entry = self.ledger.enter(parcel, Some(index), smallvec![consumer]);
        if !seat.is_durable {
            seat.copies.push(entry);
        }
        entry
    }
}
