//! The broker at work: its threads take a step at a time, and a step takes effect once its cost has
//! been paid. A kind of thread whose steps all cost nothing needs no core and makes no events: its work
//! is done on the spot.
//!
//! `receiving` takes a message from a producer into its destinations, and `dispatching` takes it from
//! there to a session, and reads the acknowledgement.

mod delays;
mod dispatching;
mod journal;
mod links;
mod receiving;
mod transactions;

use delays::Delays;
pub(super) use dispatching::take_back;
use journal::Journal;
pub(super) use links::{ProducerLink, SendState, SessionLink};

use transactions::Transactions;
pub(super) use transactions::{ListenerSends, Sends};

use super::shared::Shared;
use super::timeline::{Event, FollowUp};
use crate::engine::Span;
use crate::model::broker::ids::{ConnectionId, DestinationId, ProducerId, SessionId, ThreadId};
use crate::model::broker::{Cause, Grant, Published, Role, Scheduler, Worker};
use crate::scenario::{BrokerSettings, DestinationSettings, Kind, Producer};

pub(super) struct Server {
    /// No thread runs while the starting backlog is loaded, or after the end.
    pub halted: bool,
    pub zero_cost: ZeroCostThreads,
    pub scheduler: Scheduler,
    pub producer_links: Vec<ProducerLink>,
    /// For each producer, its connections that carry nothing.
    pub idle_connections: Vec<Vec<ConnectionId>>,
    pub session_links: Vec<SessionLink>,
    pub journal: Journal,
    pub delays: Delays,
    pub transactions: Transactions,
    /// Scratch space.
    published: Published,
}

/// The kinds of thread whose steps all cost nothing.
pub(super) struct ZeroCostThreads {
    pub receivers: bool,
    workers: bool,
    senders: bool,
    ack_readers: bool,
}

/// The cost of a thread's next step.
enum Step {
    Work(Span),
    IdlePasses(Span),
}

impl ZeroCostThreads {
    fn new(settings: &BrokerSettings) -> Self {
        let cost = &settings.cost;
        let are_zero =
            |costs: &[Span]| cost.context_switch.is_zero() && costs.iter().all(|it| it.is_zero());
        let per_request = cost.consumer + cost.destination;
        Self {
            receivers: are_zero(&[
                cost.receive,
                cost.parse,
                cost.selector,
                cost.persist + cost.store,
                per_request,
            ]),
            workers: are_zero(&[
                cost.parse,
                cost.selector,
                cost.topic_selector,
                cost.dispatch,
                cost.read_back,
            ]),
            senders: are_zero(&[]),
            ack_readers: are_zero(&[cost.ack, cost.receive, cost.persist, cost.consumer]),
        }
    }
}

impl Server {
    pub fn new(settings: &BrokerSettings) -> Self {
        Self {
            halted: true,
            zero_cost: ZeroCostThreads::new(settings),
            scheduler: Scheduler::new(settings),
            producer_links: Vec::new(),
            idle_connections: Vec::new(),
            session_links: Vec::new(),
            journal: Journal::default(),
            delays: Delays::default(),
            transactions: Transactions::default(),
            published: Published::default(),
        }
    }

    pub fn connect_session(&mut self) -> SessionId {
        let id = SessionId::from(self.session_links.len());
        let sender = self.scheduler.add(Role::Sender(id));
        self.session_links.push(SessionLink::new(sender, self.scheduler.add(Role::AckReader(id))));
        id
    }

    /// Producers connect in order. One with `after` gets a connection whenever it lacks one.
    pub fn connect_producer(&mut self, settings: &Producer, broker: &BrokerSettings) {
        let producer = ProducerId::from(self.idle_connections.len());
        let count = if settings.after().is_some() { 0 } else { settings.connections };
        let mut ids = Vec::from_iter((0..count).map(|_| self.connect(producer, settings, broker)));
        ids.reverse();
        self.idle_connections.push(ids);
    }

    pub fn connect(
        &mut self,
        producer: ProducerId,
        settings: &Producer,
        broker: &BrokerSettings,
    ) -> ConnectionId {
        let id = ConnectionId::from(self.producer_links.len());
        let receiver = self.scheduler.add(Role::Receiver(id));
        self.producer_links.push(ProducerLink::new(producer, receiver, settings, broker));
        id
    }

    pub fn add_destination(
        &mut self,
        kind: Kind,
        settings: &DestinationSettings,
        cx: &mut Shared<'_>,
    ) -> DestinationId {
        let id = cx.broker.add_destination(kind, settings);
        let worker = if !self.scheduler.has_thread_for(id) {
            cx.evidence.without_worker += 1;
            Worker::Missing
        } else if self.zero_cost.workers {
            Worker::ZeroCost
        } else {
            Worker::Thread { thread: self.scheduler.add(Role::Worker(id)), paying_for: None }
        };
        let destination = &mut cx.broker.destinations[id];
        (destination.worker, destination.evaluation) = (worker, cx.plan.evaluation_cost(id));
        id
    }

    /// Inlined, so that the caller's `role` settles every choice of what to run.
    #[inline(always)]
    fn wake(&mut self, thread: ThreadId, role: Role, cx: &mut Shared<'_>) {
        if !self.halted
            && let Some(grant) = self.scheduler.wake(thread, role, cx.time.now)
        {
            self.start_step(grant, role, cx);
        }
    }

    /// The step that a thread has paid for takes effect. [`Self::next_step`] must follow.
    #[inline(always)]
    pub fn complete_step(&mut self, role: Role, cx: &mut Shared<'_>) {
        match role {
            Role::Receiver(connection) => self.complete_receiving(connection, cx),
            Role::Worker(destination) => self.complete_dispatching(destination, cx),
            Role::Sender(session) => self.complete_sending(session, cx),
            Role::AckReader(session) => self.complete_reading(session, cx),
        }
    }

    /// A thread goes on with its next step, or leaves its core to another.
    #[inline(always)]
    pub fn next_step(&mut self, role: Role, cx: &mut Shared<'_>) {
        if cx.time.defer(FollowUp::NextStep(role)) {
            return;
        }
        let (thread, has_work) = match role {
            Role::Receiver(id) => {
                let link = &self.producer_links[id];
                (link.receiver, link.state == SendState::Unread)
            }
            Role::Worker(id) => {
                let destination = &cx.broker.destinations[id];
                let Worker::Thread { thread, .. } = destination.worker else {
                    unreachable!("it has run")
                };
                (thread, destination.has_work())
            }
            Role::Sender(id) => (self.session_links[id].sender, self.session_links[id].unsent > 0),
            Role::AckReader(id) => {
                (self.session_links[id].ack_reader, self.session_links[id].unread > 0)
            }
        };
        if has_work && !self.scheduler.must_yield(thread, role, cx.time.now) {
            self.start_granted_step(Grant { thread, switch: Span::ZERO }, cx);
        } else if let Some(grant) = self.scheduler.leave_core(thread, role, cx.time.now, has_work) {
            self.start_granted_step(grant, cx);
        }
    }

    #[inline(never)]
    fn start_granted_step(&mut self, grant: Grant, cx: &mut Shared<'_>) {
        self.start_step(grant, self.scheduler.role(grant.thread), cx);
    }

    #[inline(always)]
    fn start_step(&mut self, grant: Grant, role: Role, cx: &mut Shared<'_>) {
        let (step, done) = match role {
            Role::Receiver(id) => (self.begin_receiving(id, cx), Event::ReceiverDone(id)),
            Role::Worker(id) => (self.begin_dispatching(id, cx), Event::WorkerDone(id)),
            // The worker has paid for each delivery, so the sender costs its wake-up alone.
            Role::Sender(id) => (None, Event::SenderDone(id)),
            Role::AckReader(id) => (self.begin_reading(id, cx), Event::AckReaderDone(id)),
        };
        let mut cost = cx.processor.charge(Cause::ContextSwitch, grant.switch);
        match step {
            Some(Step::Work(time)) => {
                self.scheduler.add_work(grant.thread, time);
                cost += time;
            }
            Some(Step::IdlePasses(time)) => {
                cx.processor.bucket_idle_passes += time;
                cost += time;
            }
            None => {}
        }
        if cost.is_zero() {
            cx.time.post(FollowUp::StepDone(role));
        } else {
            cx.processor.bucket_busy += cost;
            cx.time.schedule(cx.time.now + cost, done);
        }
    }
}
