//! Plays a script against the clock. One thread acts for every producer and consumer.

mod cleanup;
mod consumers;
mod producers;
mod replies;
mod subscriptions;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::{Duration, Instant};

use self::consumers::Instance;
use self::producers::Producer;
use self::replies::Requests;
use self::subscriptions::{Subscriptions, Tap};
use super::ledger::Ledger;
use super::names::ID_HEADER;
use super::reckoning::reckon;
use super::script::Script;
use super::stomp::{Client, Endpoint, Frame, LinkId};
use crate::engine::{SimTime, Span};
use crate::metrics::{DesignResult, Fate, Latencies};
use crate::{Error, Result};

/// Whoever waits for a run.
pub(crate) trait Audience {
    /// Is told, many times a second, how much of the run is done. An error ends the run.
    fn follow(&self, done: Span) -> Result<()>;
}

/// How a script fared.
pub(crate) struct Performance {
    /// What STOMP cannot see is zero: `blocked_ms`, and most of `broker`.
    pub result: DesignResult,
    /// Messages that the broker removed unseen. If there are any, depth is not known.
    pub vanished: u64,
    pub server: Option<String>,
    pub round_trip: Span,
    /// How long after its time the driver did each thing.
    pub lateness: Latencies,
    /// The share of the run in which the driver was not waiting.
    pub busy: f64,
    /// When a closed loop reached the bounds, and stopped sending.
    pub exhausted: Option<SimTime>,
    pub warnings: Vec<String>,
}

/// Plays `script`, and drains what it left on the broker even if it fails.
pub(crate) fn play(
    script: &Script,
    endpoint: &Endpoint,
    audience: &dyn Audience,
) -> Result<Performance> {
    let mut player = Player::new(script, endpoint, audience)?;
    let outcome = player.set_up().and_then(|()| player.perform());
    let mut warnings: Vec<_> = player.clean_up().into_iter().collect();
    let busy = outcome.map_err(|error| warnings.iter().fold(error, Error::help))?;
    if player.ledger.misdelivered > 0 {
        let count = player.ledger.misdelivered;
        warnings.push(format!(
            "the broker made {count} deliveries that the scenario's selectors do not allow"
        ));
    }
    let (result, vanished) = reckon(script, &player.ledger);
    let Player { client, ledger, lateness, exhausted, .. } = player;
    let (server, round_trip) = (client.server, ledger.round_trip);
    Ok(Performance { result, vanished, server, round_trip, lateness, busy, exhausted, warnings })
}

/// Of timers due at one time, the earlier variant is the first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    Close { consumer: usize },
    Open { consumer: usize },
    Job { instance: usize },
    Timeout { request: usize },
    Send { producer: usize },
}

struct Player<'a> {
    script: &'a Script<'a>,
    audience: &'a dyn Audience,
    client: Client<'a>,
    patience: Duration,
    /// The connection that drains.
    janitor: LinkId,
    /// `None` until the run begins.
    began: Option<Instant>,
    timers: BinaryHeap<Reverse<(SimTime, Timer)>>,
    ledger: Ledger,
    lateness: Latencies,
    bytes_sent: u64,
    exhausted: Option<SimTime>,
    producers: Vec<Producer<'a>>,
    instances: Vec<Instance<'a>>,
    subscriptions: Subscriptions,
    requests: Requests,
}

/// A message as a subscription got it.
struct Delivery {
    entry: usize,
    link: LinkId,
    ack: String,
    received: SimTime,
    reply_to: Option<String>,
}

impl Delivery {
    fn acknowledgement(&self) -> Frame {
        Frame::new("ACK").with("id", &self.ack)
    }
}

impl<'a> Player<'a> {
    fn new(script: &'a Script, endpoint: &'a Endpoint, audience: &'a dyn Audience) -> Result<Self> {
        let mut client = Client::connect(endpoint)?;
        Ok(Self {
            script,
            audience,
            janitor: client.open(None)?,
            client,
            patience: endpoint.patience,
            began: None,
            timers: BinaryHeap::new(),
            ledger: Ledger::default(),
            lateness: Latencies::default(),
            bytes_sent: 0,
            exhausted: None,
            producers: Vec::new(),
            instances: Vec::new(),
            subscriptions: Subscriptions::default(),
            requests: Requests::default(),
        })
    }

    /// Connects, subscribes in file order, and sends the starting backlogs.
    fn set_up(&mut self) -> Result<()> {
        self.add_instances()?;
        self.add_producers()?;
        self.open_mailboxes();
        self.book_consumers();
        while self.subscriptions.is_waiting() {
            self.listen(Instant::now() + self.patience)?;
        }
        (0..self.producers.len()).try_for_each(|producer| self.send_due_messages(producer))?;
        let mut progress = (0, Instant::now());
        // A backlog that the broker will not take in full is left to its producer.
        while self.awaits_receipts() && progress.1.elapsed() < self.patience {
            self.listen(Instant::now() + self.patience)?;
            if progress.0 < self.ledger.parcels.len() {
                progress = (self.ledger.parcels.len(), Instant::now());
            }
        }
        Ok(())
    }

    /// Returns the share of the time in which the driver was busy.
    fn perform(&mut self) -> Result<f64> {
        let (began, idle, end) = (Instant::now(), self.client.idle, self.script.end());
        self.began = Some(began);
        (0..self.instances.len())
            .try_for_each(|instance| self.start_jobs(instance, SimTime::START))?;
        (0..self.producers.len()).try_for_each(|producer| self.send_due_messages(producer))?;
        loop {
            let now = self.now();
            self.fire_timers(now.min(end))?;
            if now >= end {
                break;
            }
            let next = self.timers.peek().map_or(end, |Reverse((at, _))| end.min(*at));
            self.listen(began + Duration::from_nanos(next.since_start().as_nanos()))?;
        }
        let busy = 1.0 - (self.client.idle - idle).div_duration_f64(began.elapsed());
        self.count_unsent().map(|()| busy)
    }

    fn now(&self) -> SimTime {
        SimTime::START + self.began.map_or(Span::ZERO, |began| span(began.elapsed()))
    }

    fn schedule(&mut self, at: SimTime, timer: Timer) {
        self.timers.push(Reverse((at, timer)));
    }

    fn fire_timers(&mut self, until: SimTime) -> Result<()> {
        while let Some(&Reverse((at, timer))) = self.timers.peek().filter(|next| next.0.0 <= until)
        {
            self.timers.pop();
            self.lateness.record(self.now() - at);
            match timer {
                Timer::Close { consumer } => self.close_consumer(consumer, at),
                Timer::Open { consumer } => self.open_consumer(consumer),
                Timer::Job { instance } => self.on_job_due(instance, at)?,
                Timer::Timeout { request } => self.on_timeout(request, at),
                Timer::Send { producer } => self.on_send_due(producer)?,
            }
        }
        Ok(())
    }

    /// Handles at most one frame.
    fn listen(&mut self, until: Instant) -> Result<()> {
        self.audience.follow(self.now().since_start())?;
        let Some((link, frame)) = self.client.receive(until)? else {
            self.ledger.round_trip = span(self.client.round_trip());
            return self.check_subscription_in_time();
        };
        match (frame.command.as_str(), self.receipted_parcel(&frame)) {
            ("MESSAGE", _) => self.on_message(link, &frame),
            ("RECEIPT", Some(parcel)) => self.on_receipt(parcel),
            ("RECEIPT", None) => {
                self.on_subscribed(&frame);
                Ok(())
            }
            ("ERROR", Some(parcel)) => self.on_refusal(parcel, &frame),
            ("ERROR", None) => {
                Err(self.client.refusal(&self.subscriptions.describe(&frame), &frame))
            }
            _ => Ok(()),
        }
    }

    fn on_message(&mut self, link: LinkId, frame: &Frame) -> Result<()> {
        // What comes for a closed subscription, the broker has already taken back.
        let Some(tap) = self.subscriptions.tap_of(frame) else { return Ok(()) };
        let Some(delivery) = self.identify(link, tap, frame) else { return Ok(()) };
        match tap {
            Tap::Seat(seat) => return self.receive(seat, delivery),
            Tap::Replies => self.receive_reply(&delivery),
            Tap::Drain => {}
        }
        Ok(())
    }

    /// `None` for a message that is not ours, which is left unacknowledged.
    fn identify(&mut self, link: LinkId, tap: Tap, frame: &Frame) -> Option<Delivery> {
        let (parcel, now) = (self.parcel_named(frame.header(ID_HEADER)?)?, self.now());
        self.ledger.accept(parcel, now);
        let entry = match (self.ledger.find(parcel, None), tap) {
            (Some(entry), _) => entry,
            // A subscription can get a copy before it is confirmed.
            (None, Tap::Seat(seat)) => self
                .ledger
                .find(parcel, Some(seat))
                .unwrap_or_else(|| self.enter_copy(parcel, seat)),
            (None, _) => return None,
        };
        let (ack, reply_to) =
            (frame.header("ack")?.to_owned(), frame.header("reply-to").map(str::to_owned));
        Some(Delivery { entry, link, ack, received: now, reply_to })
    }

    fn parcel_named(&self, id: &str) -> Option<usize> {
        self.script.names.number(id).filter(|&parcel| parcel < self.ledger.parcels.len())
    }

    fn receipted_parcel(&self, frame: &Frame) -> Option<usize> {
        self.parcel_named(frame.header("receipt-id")?)
    }

    fn acknowledge(&mut self, delivery: &Delivery) {
        if self.ledger.entries[delivery.entry].released.is_none() {
            self.ledger.entries[delivery.entry].released = Some(self.now());
            self.client.send(delivery.link, &delivery.acknowledgement());
        }
    }

    fn conclude(&mut self, entry: usize, at: SimTime, fate: Fate) {
        if self.ledger.entries[entry].end.replace((at, fate)).is_none() {
            self.count_off(self.ledger.entries[entry].parcel, at);
        }
    }
}

fn span(duration: Duration) -> Span {
    Span::from_nanos(duration.as_nanos().try_into().unwrap_or(u64::MAX))
}
