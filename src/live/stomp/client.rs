//! Turns the driver's requests into frames, and the broker's frames into events.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use super::connections::Connections;
use super::frame::Frame;
use super::session::StompSession;
use super::subscriptions::{Purpose, Subscriptions, address, subscribe};
use crate::engine::SimTime;
use crate::live::client::{self, ConnectionId, Event, Inbox};
use crate::live::endpoint::Endpoint;
use crate::live::log::Answer;
use crate::live::names::ID_HEADER;
use crate::live::plan::Plan;
use crate::live::run::{Run, span};
use crate::scenario::{Consumer, Producer, Replies};
use crate::{Error, Result};

const MAX_UNWRITTEN_BYTES: usize = 1 << 20;
/// What ActiveMQ calls another connection's temporary queue.
const REMOTE_TEMPORARY: &str = "/remote-temp-queue/";

pub(in crate::live) struct Client<'a> {
    plan: &'a Plan<'a>,
    pub(super) connections: Connections<'a>,
    pub(super) subscriptions: Subscriptions,
    /// For each consumer instance.
    pub(super) sessions: Vec<StompSession>,
    /// The connection that the clean-up uses.
    pub(super) spare: ConnectionId,
}

/// A message as a subscription got it.
pub(super) struct Delivery {
    pub entry: usize,
    pub received: SimTime,
    pub reply_to: Option<String>,
    connection: ConnectionId,
    ack: String,
}

impl Delivery {
    /// `None` for a message that is not ours, which is left unacknowledged.
    pub fn of(run: &mut Run, from: ConnectionId, purpose: Purpose, frame: &Frame) -> Option<Self> {
        let transfer = run.transfer_named(frame.header(ID_HEADER)?)?;
        let now = run.now();
        let subscription = if let Purpose::Consumer(index) = purpose { Some(index) } else { None };
        Some(Self {
            entry: run.delivered(transfer, subscription, now)?,
            received: now,
            reply_to: frame.header("reply-to").map(str::to_owned),
            connection: from,
            ack: frame.header("ack")?.to_owned(),
        })
    }

    pub fn acknowledge(&self, connections: &mut Connections) {
        connections.send(self.connection, &Frame::new("ACK").with("id", &self.ack));
    }
}

impl<'a> Client<'a> {
    pub fn connect(endpoint: &'a Endpoint, plan: &'a Plan) -> Result<Self> {
        let mut connections = Connections::new(endpoint)?;
        let spare = connections.open(None)?;
        Ok(Self {
            plan,
            connections,
            subscriptions: Subscriptions::default(),
            sessions: vec![],
            spare,
        })
    }

    fn on_message(
        &mut self,
        run: &mut Run,
        from: ConnectionId,
        frame: &Frame,
    ) -> Result<Option<Event>> {
        let Some(purpose) = self.subscriptions.purpose_of(frame) else { return Ok(None) };
        let Some(delivery) = Delivery::of(run, from, purpose, frame) else { return Ok(None) };
        if run.log.transfer_of(delivery.entry).is_reply == matches!(purpose, Purpose::Consumer(_)) {
            return Err(Error::failure(
                "the broker mixed up requests and replies: it delivered one where the other belongs",
            ));
        }
        let Purpose::Consumer(subscription) = purpose else {
            delivery.acknowledge(&mut self.connections);
            return Ok(Some(Event::Reply { entry: delivery.entry, at: delivery.received }));
        };
        run.check_selector(subscription, delivery.entry);
        if run.log.entries[delivery.entry].released.is_some() {
            // A second delivery is not worked on again.
            delivery.acknowledge(&mut self.connections);
        } else {
            let session = &mut self.sessions[run.subscriptions[subscription].instance];
            session.deliver(run, &mut self.connections, delivery)?;
        }
        Ok(None)
    }
}

impl client::Client for Client<'_> {
    fn connect(&mut self, _: &Producer) -> Result<ConnectionId> {
        self.connections.open(None)
    }

    fn send(&mut self, run: &Run, connection: ConnectionId, transfer: usize) {
        self.connections.send(connection, &send_frame(run, transfer, None));
    }

    fn commit(&mut self, _: ConnectionId) {
        unreachable!("a plan for STOMP has no transactions")
    }

    fn is_congested(&self, connection: ConnectionId) -> bool {
        self.connections.unwritten(connection) >= MAX_UNWRITTEN_BYTES
    }

    fn open_inbox(&mut self, run: &Run, connection: ConnectionId, inbox: Inbox) {
        let frame = match inbox {
            Inbox::Queue(queue) => subscribe(&address(run.plan, queue), None),
            Inbox::Request(request) => {
                subscribe(&reply_address(run, request), run.plan.reply_selector(request))
            }
        };
        self.subscriptions.open(&mut self.connections, connection, Purpose::Replies(inbox), frame);
    }

    fn close_inbox(&mut self, inbox: Inbox) {
        self.subscriptions.close(&mut self.connections, Purpose::Replies(inbox));
    }

    fn add_instance(&mut self, run: &Run, instance: usize) -> Result<()> {
        let id = run.instances[instance].settings.durable.then(|| run.plan.names.id(instance));
        let connection = self.connections.open(id.as_deref())?;
        self.sessions.push(StompSession::new(run, instance, connection));
        Ok(())
    }

    fn open_instance(&mut self, run: &mut Run, instance: usize) {
        self.sessions[instance].open();
        let connection = self.sessions[instance].connection;
        for subscription in run.instances[instance].subscriptions.clone() {
            self.subscriptions.open_in_turn(&mut self.connections, run, connection, subscription);
        }
    }

    fn close_instance(&mut self, run: &mut Run, instance: usize, at: SimTime) -> Result<()> {
        let returned = self.sessions[instance].close(run, &mut self.connections, at)?;
        for subscription in run.instances[instance].subscriptions.clone() {
            self.subscriptions.close(&mut self.connections, Purpose::Consumer(subscription));
            run.unsubscribed(subscription, run.now());
        }
        for entry in returned {
            run.log.entries[entry].is_held = false;
        }
        Ok(())
    }

    fn crash_instance(&mut self, _: usize) {
        unreachable!("a plan for STOMP has no crashes");
    }

    fn is_subscribing(&self) -> bool {
        self.subscriptions.waited().is_some()
    }

    fn start(&mut self, run: &mut Run) -> Result<()> {
        for session in &mut self.sessions {
            session.start(run, &mut self.connections)?;
        }
        Ok(())
    }

    fn wake(&mut self, run: &mut Run, instance: usize, at: SimTime) -> Result<()> {
        self.sessions[instance].wake(run, &mut self.connections, at)
    }

    fn poll(&mut self, run: &mut Run, until: Instant) -> Result<Option<Event>> {
        let Self { connections, subscriptions, .. } = self;
        let Some((from, frame)) = connections.receive(until)? else {
            run.log.round_trip = span(connections.round_trip());
            if subscriptions.waited() > Some(connections.timeout()) {
                return Err(connections.silence("a subscription"));
            }
            return Ok(None);
        };
        match (frame.command.as_str(), answered_transfer(run, &frame)) {
            ("MESSAGE", _) => self.on_message(run, from, &frame),
            ("RECEIPT", Some(transfer)) => {
                run.log.accept(transfer, run.now());
                Ok(Some(Event::Sent(transfer)))
            }
            ("RECEIPT", None) if subscriptions.is_answered_by(&frame) => {
                subscriptions.confirm(connections, run);
                Ok(None)
            }
            ("ERROR", Some(transfer)) => {
                Ok(Some(Event::Refused(transfer, connections.refusal("a message", &frame))))
            }
            ("ERROR", None) if subscriptions.is_answered_by(&frame) => {
                Err(connections.refusal("a subscription", &frame))
            }
            ("ERROR", None) => Err(connections.refusal("a request", &frame)),
            _ => Ok(None),
        }
    }

    fn clean_up(&mut self, run: &mut Run) -> Result<()> {
        let outcome = self.drain_and_leave(run);
        run.log.round_trip = span(self.connections.round_trip());
        outcome
    }

    fn idle(&self) -> Duration {
        self.connections.idle
    }

    fn server(&self) -> Option<String> {
        self.connections.server.clone()
    }

    fn hides_depth(&self) -> bool {
        false
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.plan.has_temporary_queues() {
            notes.push("STOMP cannot delete a temporary queue, so each stays until the run ends. A late reply to one counts as dropped.".to_owned());
        }
        if self.plan.design.consumers.iter().any(Consumer::can_fail) {
            notes.push("The driver redelivers failed messages itself, as ActiveMQ's JMS client does. It acknowledges those that it gives up on, to keep them out of the broker's dead-letter queue.".to_owned());
        }
        notes.extend(self.plan.headers.notes());
        notes
    }
}

/// The transfer that a RECEIPT or an ERROR is about.
pub(super) fn answered_transfer(run: &Run, frame: &Frame) -> Option<usize> {
    run.transfer_named(frame.header("receipt-id")?)
}

/// For a reply, `reply_to` is that header of the request as the broker delivered it.
pub(super) fn send_frame(run: &Run, index: usize, reply_to: Option<&str>) -> Frame {
    let plan = run.plan;
    let transfer = &run.log.transfers[index];
    let request = transfer.message;
    let message = &run.log.messages[request];
    let mut frame = Frame::new("SEND");
    if transfer.is_reply {
        let address = match reply_to {
            Some(address) if is_temporary_queue(plan, address) => address.to_owned(),
            _ => reply_address(run, request),
        };
        frame = frame.with("correlation-id", plan.names.id(request)).with("destination", address);
    } else {
        frame = plan.headers.add_to(frame.with("priority", message.priority), &message.values);
        if message.answer != Answer::NotAsked {
            frame = frame.with("reply-to", reply_address(run, request));
        }
        frame = frame.with("destination", address(plan, transfer.destination));
    }
    let expires = transfer.time_to_live().map(|ttl| {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        (now.as_nanos() + u128::from(ttl.as_nanos())) / 1_000_000
    });
    let id = plan.names.id(index);
    frame
        .with(ID_HEADER, &id)
        .with("receipt", &id)
        .with("persistent", transfer.persistent)
        .with_some("expires", expires)
        .with_body(message.size as usize)
}

/// Whether `address` names one temporary queue, of a plan that has such. A comma would make it a list.
fn is_temporary_queue(plan: &Plan, address: &str) -> bool {
    plan.design.replies == Replies::Temporary
        && address.starts_with(REMOTE_TEMPORARY)
        && !address.contains(',')
}

fn reply_address(Run { plan, log, .. }: &Run, request: usize) -> String {
    let message = &log.messages[request];
    match plan.design.replies {
        Replies::Temporary => format!("/temp-queue/{}.{request}", plan.names.prefix()),
        _ => address(plan, plan.reply_queue(message.producer, message.number)),
    }
}
