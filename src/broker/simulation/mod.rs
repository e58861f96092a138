//! One replication of one design: the event loop, and the state that its handlers share.
//!
//! A message travels through `producers`, `destinations`, the `network` and `consumers`; `threads`
//! decides when the broker gets to each step.

mod classifier;
mod closing;
mod connections;
mod consumers;
mod destinations;
mod inspection;
mod network;
mod outcomes;
mod packing;
mod producers;
mod replies;
mod setup;
mod threads;
mod timetable;

use classifier::Classifier;
use connections::{Connection, Journal};
use consumers::{Client, Team};
use destinations::Destination;
use network::Network;
use outcomes::Tickets;
use producers::Producer;
use replies::Mailboxes;
use threads::Processor;
use timetable::Appointment;

use super::evidence::{Evidence, Incident};
use super::ids::{ClientId, ConnectionId, DestinationId, MessageId, ProducerId};
use super::memory::Memory;
use super::message::Messages;
use super::plan::Plan;
use super::scheduler::{Role, Scheduler};
use crate::engine::{EventQueue, Seed, SimTime};
use crate::metrics::{DesignResult, Fate, Recorder};
use crate::scenario::BrokerSettings;
use crate::topology::Topology;
use crate::{Error, Result};

/// What `limits.messages` counts.
const COUNTED: &str = "messages, copies, redeliveries and sweeps";
/// A loop that has gone round this often has shown its pace.
const LAP: u32 = 100_000;

/// What one replication gives.
pub(crate) struct Replication {
    pub result: DesignResult,
    pub evidence: Evidence,
}

/// Runs `plan` once. `on_bucket` is called [`crate::metrics::BUCKETS`] times, and may end the run
/// with an error.
pub(crate) fn simulate(
    plan: &Plan<'_>,
    seed: Seed,
    on_bucket: &dyn Fn() -> Result<()>,
) -> Result<Replication> {
    let mut simulation = Simulation::new(plan, seed)?;
    simulation.start();
    for end in simulation.recorder.bucket_ends() {
        simulation.run_until(end)?;
        simulation.end_bucket();
        on_bucket()?;
    }
    simulation.finish()
}

#[derive(Clone, Copy, Debug)]
enum Event {
    /// A producer's next message reaches the broker.
    MessageDue(ProducerId),
    /// A thread ends a step. One kind of event for each role spares a second unpredictable jump.
    ReceiverDone(ConnectionId),
    WorkerDone(DestinationId),
    SenderDone(ClientId),
    ListenerDone(ClientId),
    /// The oldest packet on its way to a client, or from one, arrives.
    ReachesClient(ClientId),
    ReachesBroker(ClientId),
    /// A client ends its work on a message, or its wait to try again.
    ClientDue(ClientId),
    DiskWritten,
    /// A producer hears that its persistent message is safe.
    Confirmed(ConnectionId),
    RoomFreed,
    RequestsDue(ProducerId),
    /// An index into the timetable.
    Appointment(u32),
}

struct Simulation<'a> {
    plan: &'a Plan<'a>,
    /// A copy, which is one load nearer than the plan's.
    broker: BrokerSettings,
    /// `None` where every message goes to the one destination, and `routes` never changes.
    router: Option<&'a Topology>,
    now: SimTime,
    end: SimTime,
    events: EventQueue<Event>,
    timetable: Vec<Appointment>,
    recorder: Recorder<'a>,
    evidence: Evidence,
    /// The first error. Handlers leave it here, which keeps `Result` off the path of every message.
    error: Option<Error>,
    /// What is left of `limits.messages`.
    allowance: u64,
    /// No thread runs while the first backlog is loaded, or after the end.
    halted: bool,

    messages: Messages,
    classifier: Classifier,
    tickets: Tickets,
    memory: Memory,
    journal: Journal,
    scheduler: Scheduler,
    processor: Processor,

    producers: Vec<Producer<'a>>,
    connections: Vec<Connection>,
    /// Connections that wait for memory or store, longest first.
    blocked: Vec<ConnectionId>,
    retry_scheduled: bool,
    destinations: Vec<Destination>,
    mailboxes: Mailboxes,
    network: Network,
    teams: Vec<Team<'a>>,
    clients: Vec<Client>,

    /// Scratch space.
    routes: Vec<u32>,
    copies: Vec<MessageId>,
    losses: Vec<(MessageId, Fate)>,
}

impl Simulation<'_> {
    fn run_until(&mut self, limit: SimTime) -> Result<()> {
        while self.error.is_none()
            && let Some((at, event)) = self.events.pop_until(limit)
        {
            self.now = at;
            match event {
                Event::MessageDue(producer) => self.on_message_due(producer, limit),
                Event::ReceiverDone(connection) => self.on_step_done(Role::Receiver(connection)),
                Event::WorkerDone(destination) => self.on_step_done(Role::Worker(destination)),
                Event::SenderDone(client) => self.on_step_done(Role::Sender(client)),
                Event::ListenerDone(client) => self.on_step_done(Role::Listener(client)),
                Event::ReachesClient(client) => self.on_reaching_client(client),
                Event::ReachesBroker(client) => self.on_reaching_broker(client),
                Event::ClientDue(client) => self.on_client_due(client),
                Event::DiskWritten => self.on_disk_written(),
                Event::Confirmed(connection) => self.on_confirmed(connection),
                Event::RoomFreed => self.on_room_freed(),
                Event::RequestsDue(producer) => self.on_requests_due(producer),
                Event::Appointment(index) => self.on_appointment(index),
            }
        }
        self.now = limit;
        self.error.take().map_or(Ok(()), Err)
    }

    #[cold]
    fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }

    fn note(&mut self, incident: Incident) {
        self.evidence.firsts.entry(incident).or_insert(self.now);
    }

    /// Counts one more message, copy, redelivery or sweep against the scenario's limits.
    #[inline]
    fn count_against_limits(&mut self) {
        match self.allowance.checked_sub(1) {
            Some(left) if self.messages.len() as u64 <= self.plan.limits.messages_held => {
                self.allowance = left
            }
            _ => self.exceed_limits(),
        }
    }

    /// Refuses now what `steps` more would bring about only after minutes.
    #[cold]
    fn foresee(&mut self, steps: f64, cause: &str, remedy: &str) {
        if steps > self.allowance as f64 {
            let limit = self.plan.limits.messages;
            let message = format!("{cause} would take the run past its limit of {limit} {COUNTED}");
            self.fail(
                Error::bad_input(message).help(format!("{remedy}, or raise `limits.messages`")),
            );
        }
    }

    #[cold]
    fn exceed_limits(&mut self) {
        let (limits, seconds) = (self.plan.limits, self.now.since_start().as_secs_f64());
        self.fail(if self.allowance == 0 {
            Error::bad_input(format!("after {seconds:.3} s the run has passed its limit of {} {COUNTED}", limits.messages))
                .help("lower `duration`, or raise `limits.messages`")
        } else {
            let held = limits.messages_held;
            Error::bad_input(format!("after {seconds:.3} s the broker holds more than the limit of {held} messages"))
                .help("the backlog keeps growing, which a shorter `duration` shows just as well; or raise `limits.messages_held`")
        });
    }
}
