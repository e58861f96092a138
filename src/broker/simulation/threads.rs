//! Runs the broker's threads a step at a time, and keeps the account of processor time.
//!
//! A step takes effect when its cost has been paid. A kind of thread whose steps all cost nothing
//! needs no core and makes no events: its work is done on the spot.

use super::{Event, Simulation};
use crate::broker::ids::{DestinationId, ThreadId};
use crate::broker::scheduler::{Grant, Role};
use crate::engine::Span;
use crate::metrics::CpuByCause;
use crate::scenario::{BrokerSettings, Threads};

/// What processor time is spent on.
#[derive(Clone, Copy)]
pub(super) enum Cause {
    Receive,
    Parse,
    Selector,
    Dispatch,
    Ack,
    ContextSwitch,
    Persist,
    Lifecycle,
}

pub(super) struct Processor {
    pub receivers_are_free: bool,
    pub workers_are_free: bool,
    pub senders_are_free: bool,
    pub listeners_are_free: bool,
    pub evaluations: u64,
    /// Messages that producers got to the broker since the warm-up. Without one, a backlog counts.
    pub received: u64,
    pub peak_threads: u64,
    /// By cause, since the warm-up.
    spent: [Span; 8],
    /// In the current bucket: all of it, and the passes that found nothing and could have waited.
    pub bucket_busy: Span,
    pub bucket_idle_passes: Span,
    /// In the current bucket, by thread: without context switches and idle passes.
    pub bucket_work: Vec<Span>,
}

impl Processor {
    pub fn new(broker: &BrokerSettings) -> Self {
        let cost = &broker.cost;
        let are_free = |costs: &[Span]| {
            cost.context_switch.is_zero() && costs.iter().all(|cost| cost.is_zero())
        };
        Self {
            receivers_are_free: are_free(&[
                cost.receive,
                cost.parse,
                cost.selector,
                cost.persist,
                cost.consumer,
                cost.destination,
            ]),
            workers_are_free: are_free(&[
                cost.parse,
                cost.selector,
                cost.topic_selector,
                cost.dispatch,
            ]),
            senders_are_free: are_free(&[]),
            listeners_are_free: are_free(&[cost.ack, cost.receive]),
            evaluations: 0,
            received: 0,
            peak_threads: 0,
            spent: [Span::ZERO; 8],
            bucket_busy: Span::ZERO,
            bucket_idle_passes: Span::ZERO,
            bucket_work: Vec::new(),
        }
    }

    #[inline]
    pub fn charge(&mut self, cause: Cause, time: Span) -> Span {
        self.spent[cause as usize] += time;
        time
    }

    pub fn end_warmup(&mut self) {
        (self.spent, self.received) = ([Span::ZERO; 8], 0);
    }

    pub fn total(&self) -> Span {
        self.spent.iter().fold(Span::ZERO, |total, &time| total + time)
    }

    pub fn by_cause(&self) -> CpuByCause {
        let [receive, parse, selector, dispatch, ack, context_switch, persist, lifecycle] =
            self.spent.map(Span::as_millis_f64);
        CpuByCause { receive, parse, selector, dispatch, ack, context_switch, persist, lifecycle }
    }

    #[inline]
    fn add_work(&mut self, thread: ThreadId, time: Span) {
        if self.bucket_work.len() <= thread.index() {
            self.bucket_work.resize(thread.index() + 1, Span::ZERO);
        }
        self.bucket_work[thread] += time;
    }
}

/// The next step of a thread.
pub(super) enum Step {
    Work(Span),
    IdlePasses(Span),
}

impl Simulation<'_> {
    /// Inlined, so that the caller's `role` settles every choice of what to run.
    #[inline(always)]
    pub(super) fn wake(&mut self, thread: ThreadId, role: Role) {
        if !self.halted
            && let Some(grant) = self.scheduler.wake(thread, role, self.now)
            && !self.start_step(grant, role)
        {
            self.carry_on(thread, role);
        }
    }

    #[inline(always)]
    pub(super) fn on_step_done(&mut self, role: Role) {
        let thread = match role {
            Role::Receiver(connection) => self.connections[connection].receiver,
            Role::Worker(destination) => self.destinations[destination].worker.expect("it has run"),
            Role::Sender(client) => self.clients[client].sender,
            Role::Listener(client) => self.clients[client].listener,
        };
        self.end_step(thread, role);
    }

    /// Compiled once for each role, like [`Self::wake`].
    #[inline(always)]
    fn end_step(&mut self, thread: ThreadId, role: Role) {
        if let Some(grant) = self.next_on_core(thread, role) {
            self.run_on_core(grant);
        }
    }

    /// Completes a thread's step, and returns who has its core next: perhaps itself.
    #[inline(always)]
    fn next_on_core(&mut self, thread: ThreadId, role: Role) -> Option<Grant> {
        self.complete_step(role);
        let has_work = self.has_work(role);
        if has_work && !self.scheduler.must_yield(thread, role, self.now) {
            return Some(Grant { thread, switch: Span::ZERO });
        }
        self.scheduler.leave_core(thread, role, self.now, has_work)
    }

    /// Goes on from a step that took no time.
    #[inline(never)]
    fn carry_on(&mut self, thread: ThreadId, role: Role) {
        self.end_step(thread, role);
    }

    /// Keeps one core going until a step takes time, or no thread wants it.
    #[inline(never)]
    fn run_on_core(&mut self, mut grant: Grant) {
        loop {
            let role = self.scheduler.role(grant.thread);
            if self.start_step(grant, role) {
                return;
            }
            let Some(next) = self.next_on_core(grant.thread, role) else { return };
            grant = next;
        }
    }

    /// Returns whether the step takes time, and so ends with an event.
    #[inline(always)]
    fn start_step(&mut self, grant: Grant, role: Role) -> bool {
        let mut cost = self.processor.charge(Cause::ContextSwitch, grant.switch);
        match self.begin_step(role) {
            Some(Step::Work(time)) => {
                self.processor.add_work(grant.thread, time);
                cost += time;
            }
            Some(Step::IdlePasses(time)) => {
                self.processor.bucket_idle_passes += time;
                cost += time;
            }
            None => {}
        }
        if !cost.is_zero() {
            self.processor.bucket_busy += cost;
            let done = match role {
                Role::Receiver(connection) => Event::ReceiverDone(connection),
                Role::Worker(destination) => Event::WorkerDone(destination),
                Role::Sender(client) => Event::SenderDone(client),
                Role::Listener(client) => Event::ListenerDone(client),
            };
            self.events.schedule(self.now + cost, done);
        }
        !cost.is_zero()
    }

    #[inline(always)]
    fn begin_step(&mut self, role: Role) -> Option<Step> {
        match role {
            Role::Receiver(connection) => self.begin_receiving(connection).map(Step::Work),
            Role::Worker(destination) => self.begin_dispatching(destination),
            Role::Sender(_) => None,
            Role::Listener(client) => self.begin_listening(client).map(Step::Work),
        }
    }

    #[inline(always)]
    fn complete_step(&mut self, role: Role) {
        match role {
            Role::Receiver(connection) => self.complete_receiving(connection),
            Role::Worker(destination) => self.complete_dispatching(destination),
            Role::Sender(client) => self.complete_sending(client),
            Role::Listener(client) => self.complete_listening(client),
        }
    }

    #[inline(always)]
    fn has_work(&self, role: Role) -> bool {
        match role {
            Role::Receiver(connection) => self.connections[connection].has_unread(),
            Role::Worker(destination) => self.destinations[destination].has_work(),
            Role::Sender(client) => self.has_outgoing(client),
            Role::Listener(client) => self.has_incoming(client),
        }
    }

    /// With a thread for each destination, those beyond `max_threads` get none and never dispatch.
    pub(super) fn has_thread_for(&self, destination: DestinationId) -> bool {
        self.broker.threads != Threads::PerDestination
            || self
                .broker
                .max_threads
                .is_none_or(|most| self.threads_needed(destination.index() + 1, 0) <= most.into())
    }

    pub(super) fn threads_needed(&self, destinations: usize, busy_in_pool: u64) -> u64 {
        u64::from(self.broker.base_threads)
            + match self.broker.threads {
                Threads::PerDestination => {
                    destinations as u64 * u64::from(self.broker.threads_per_destination)
                }
                Threads::Pooled => busy_in_pool.max(1),
                Threads::Fixed(size) => size.into(),
            }
    }
}
