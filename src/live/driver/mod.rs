//! Plays a plan against the clock. One thread acts for every producer and consumer.

mod producer;
mod timetable;

use std::sync::PoisonError;
use std::time::{Duration, Instant};

use self::producer::Producer;
use super::aggregation::aggregate;
use super::client::{Client, Event, Inbox};
use super::endpoint::{Endpoint, Transport};
use super::jms::{self, Jvm};
use super::log::Answer;
use super::plan::{Plan, senders};
use super::run::{Run, Timer};
use super::stomp;
use crate::engine::{SimTime, Span};
use crate::metrics::{DesignResult, Latencies};
use crate::scenario::WhenFull;
use crate::{Error, Result};

/// A callback that is told, many times a second, how much of the run is done. An error ends the run.
type OnProgress<'a> = &'a dyn Fn(Span) -> Result<()>;

/// What one run of a plan gave.
pub(crate) struct Measurement {
    /// What a client cannot see is zero: `blocked_ms`, and most of `broker`.
    pub result: DesignResult,
    /// Messages that the broker removed unseen. If there are any, depth is not known.
    pub vanished: u64,
    /// Whether depth is not known even so.
    pub hides_depth: bool,
    pub server: Option<String>,
    pub round_trip: Span,
    /// How long after its time the driver did each thing.
    pub lateness: Latencies,
    /// The share of the run in which the driver was not waiting.
    pub busy: f64,
    /// When a closed loop or a chain reached the bounds, and stopped sending.
    pub exhausted: Option<SimTime>,
    pub warnings: Vec<String>,
    /// How the clean-up failed. A broker that froze shortly before the end shows only there.
    pub failure: Option<Error>,
    /// Where the run differed from the scenario.
    pub notes: Vec<String>,
}

/// Plays `plan`, and consumes what it left on the broker even if it fails.
pub(crate) fn play(
    plan: &Plan,
    endpoint: &Endpoint,
    on_progress: OnProgress,
) -> Result<Measurement> {
    let Transport::Jms(java) = &endpoint.transport else {
        return play_on(&mut stomp::Client::connect(endpoint, plan)?, plan, endpoint, on_progress);
    };
    let play_in = |jvm: &mut Jvm, plan: &Plan, on_progress: OnProgress| {
        play_on(&mut jms::Client::connect(jvm, endpoint, plan)?, plan, endpoint, on_progress)
    };
    let mut idle = java.idle.lock().unwrap_or_else(PoisonError::into_inner);
    let mut warnings = Vec::new();
    if idle.as_ref().is_none_or(|jvm| jvm.is_in_use) {
        // A JVM is slow to start, and vague about a broker that is not there.
        endpoint.connect()?;
        let go_on = || on_progress(Span::ZERO);
        let jvm = idle.insert(Jvm::start(java, endpoint, go_on)?);
        jvm.check(plan)?;
        warnings = jms::warm_up(plan, |plan| play_in(jvm, plan, &|_| go_on()))?.warnings;
    }
    let mut measurement = play_in(idle.as_mut().expect("one was started"), plan, on_progress)?;
    measurement.warnings.extend(warnings);
    Ok(measurement)
}

fn play_on(
    client: &mut dyn Client,
    plan: &Plan,
    endpoint: &Endpoint,
    on_progress: OnProgress,
) -> Result<Measurement> {
    let mut driver = Driver {
        run: Run::new(plan)?,
        client,
        producers: Vec::new(),
        timeout: endpoint.timeout,
        on_progress,
    };
    let outcome = driver.set_up().and_then(|()| driver.drive());
    let cleaned = driver.clean_up();
    let mut warnings = Vec::from_iter(leftover_warning(&driver.run, cleaned.as_ref().err()));
    let busy = outcome.map_err(|error| warnings.iter().fold(error, Error::help))?;
    let Run { log, clock, .. } = driver.run;
    if log.misdelivered > 0 {
        let count = log.misdelivered;
        warnings.push(format!(
            "the broker made {count} deliveries that the scenario's selectors do not allow"
        ));
    }
    if log.early > 0 {
        warnings
            .push("the broker ignored `delay`: Classic needs schedulerSupport=\"true\"".to_owned());
    }
    let (result, vanished) = aggregate(plan, &log);
    Ok(Measurement {
        result,
        vanished,
        hides_depth: driver.client.hides_depth(),
        server: driver.client.server(),
        round_trip: log.round_trip,
        lateness: clock.lateness,
        busy,
        exhausted: log.exhausted,
        warnings,
        failure: cleaned.err(),
        notes: [plan.notes(), driver.client.notes()].concat(),
    })
}

struct Driver<'a> {
    run: Run<'a>,
    client: &'a mut dyn Client,
    producers: Vec<Producer<'a>>,
    /// How long the broker may take to answer.
    timeout: Duration,
    on_progress: OnProgress<'a>,
}

impl Driver<'_> {
    /// Connects, subscribes in file order, and sends the starting backlogs.
    fn set_up(&mut self) -> Result<()> {
        self.connect()?;
        for producer in &self.producers {
            producer.open_inboxes(&self.run, self.client);
        }
        self.schedule_consumers();
        while self.client.is_subscribing() {
            self.poll(Instant::now() + self.timeout)?;
        }
        self.send_due_messages()?;
        let mut sent = 0;
        let mut last_progress = Instant::now();
        // A backlog that the broker will not take in full is left to its producer.
        while self.producers.iter().any(Producer::awaits_confirmation)
            && last_progress.elapsed() < self.timeout
        {
            self.poll(Instant::now() + self.timeout)?;
            if sent < self.run.log.transfers.len() {
                sent = self.run.log.transfers.len();
                last_progress = Instant::now();
            }
        }
        Ok(())
    }

    fn connect(&mut self) -> Result<()> {
        for instance in 0..self.run.instances.len() {
            (self.on_progress)(Span::ZERO)?;
            self.client.add_instance(&self.run, instance)?;
        }
        for (index, settings) in self.run.plan.design.producers.iter().enumerate() {
            let mut connections = Vec::new();
            for _ in 0..senders(settings) {
                (self.on_progress)(Span::ZERO)?;
                connections.push(self.client.connect(settings)?);
            }
            self.producers.push(Producer::new(&self.run, index, connections)?);
        }
        Ok(())
    }

    /// Consumers that are there from the start open at once, and the others get timers.
    fn schedule_consumers(&mut self) {
        let plan = self.run.plan;
        let mut instance = 0;
        for consumer in &plan.design.consumers {
            for nth in consumer.groups.iter().flat_map(|_| 0..consumer.count) {
                for (at, timer) in timetable::changes(consumer, instance, nth, plan.end()) {
                    match at {
                        SimTime::START => self.open_instance(instance, at),
                        _ => self.run.clock.schedule(at, timer),
                    }
                }
                instance += 1;
            }
        }
    }

    fn open_instance(&mut self, instance: usize, at: SimTime) {
        self.run.log_sessions(instance, at, true);
        self.client.open_instance(&mut self.run, instance);
    }

    fn send_due_messages(&mut self) -> Result<()> {
        for producer in &mut self.producers {
            producer.send_due_messages(&mut self.run, self.client)?;
        }
        Ok(())
    }

    /// Returns the share of the time in which the driver was busy.
    fn drive(&mut self) -> Result<f64> {
        let began = self.run.clock.start();
        let idle_before = self.client.idle();
        let end = self.run.plan.end();
        self.client.start(&mut self.run)?;
        self.send_due_messages()?;
        loop {
            let now = self.run.now();
            while let Some((at, timer)) = self.next_timer(now.min(end)) {
                self.fire(timer, at)?;
            }
            if now >= end {
                break;
            }
            let next = self.run.clock.next_due().min(end);
            self.poll(began + Duration::from_nanos(next.since_start().as_nanos()))?;
        }
        let busy = 1.0 - (self.client.idle() - idle_before).div_duration_f64(began.elapsed());
        // What the bounds kept a closed loop from sending was never the broker's to take.
        if self.run.log.exhausted.is_none() {
            for producer in &mut self.producers {
                producer.count_unsent(&mut self.run)?;
            }
        }
        Ok(busy)
    }

    fn next_timer(&mut self, until: SimTime) -> Option<(SimTime, Timer)> {
        for turn in std::mem::take(&mut self.run.log.turns) {
            self.producers[turn.producer].give_turn(&mut self.run, turn.since);
        }
        self.run.clock.pop_due(until)
    }

    fn fire(&mut self, timer: Timer, at: SimTime) -> Result<()> {
        let Self { run, client, .. } = self;
        match timer {
            Timer::Crash { instance } => client.crash_instance(instance),
            Timer::Close { instance } | Timer::Replace { instance } => {
                run.log_sessions(instance, at, false);
                client.close_instance(run, instance, at)?;
            }
            Timer::Open { instance } => self.open_instance(instance, at),
            Timer::Wake { instance } => client.wake(run, instance, at)?,
            Timer::Timeout { request } if run.log.messages[request].answer == Answer::Awaited => {
                self.close_request(request, Answer::TimedOut, at)
            }
            Timer::Timeout { .. } => {}
            Timer::Send { producer } => self.producers[producer].on_timer(run, *client)?,
        }
        Ok(())
    }

    fn poll(&mut self, until: Instant) -> Result<()> {
        (self.on_progress)(self.run.now().since_start())?;
        match self.client.poll(&mut self.run, until)? {
            None => Ok(()),
            Some(Event::Sent(transfer)) => self.confirm(transfer),
            Some(Event::Refused(transfer, error)) => self.on_refusal(transfer, error),
            Some(Event::Reply { entry, at }) => {
                if let Some(request) = self.run.receive_reply(entry, at) {
                    self.close_request(request, Answer::Came(at), at);
                }
                Ok(())
            }
        }
    }

    fn confirm(&mut self, transfer: usize) -> Result<()> {
        let message = &self.run.log.messages[self.run.log.transfers[transfer].message];
        let producer = &mut self.producers[message.producer];
        self.run.sent_with(transfer).for_each(|copy| producer.confirm(copy));
        producer.send_due_messages(&mut self.run, self.client)
    }

    /// A refusal ends the run, unless the scenario expects that destination to refuse messages.
    fn on_refusal(&mut self, index: usize, error: Error) -> Result<()> {
        let mut is_expected = false;
        for copy in Vec::from_iter(self.run.sent_with(index)) {
            self.run.log.refuse(copy);
            let transfer = &self.run.log.transfers[copy];
            let destination = self.run.plan.topology.destinations.get(transfer.destination);
            is_expected |= destination.is_some_and(|it| it.settings.when_full == WhenFull::Reject);
            self.run.log.count_down(copy, self.run.now());
        }
        if !is_expected {
            return Err(error);
        }
        self.confirm(index)
    }

    fn close_request(&mut self, request: usize, answer: Answer, at: SimTime) {
        self.client.close_inbox(Inbox::Request(request));
        self.run.close_request(request, answer, at);
    }

    fn clean_up(&mut self) -> Result<()> {
        self.run.abandon_temporary_queues();
        let outcome = self.client.clean_up(&mut self.run);
        self.run.log.closed = self.run.now();
        outcome
    }
}

/// A warning if something may be left on the broker after the clean-up, which may have had a `failure`.
fn leftover_warning(run: &Run, failure: Option<&Error>) -> Option<String> {
    let messages = run.log.outstanding().filter(|transfer| !run.may_vanish(transfer)).count();
    let durables =
        run.subscriptions.iter().filter(|subscription| subscription.needs_removal).count();
    let place = run.plan.place();
    let warning =
        format!("{messages} messages and {durables} durable subscriptions may be left {place}");
    if let Some(error) = failure
        && !run.log.transfers.is_empty()
    {
        return Some(format!("{warning}, as {}", error.message()));
    }
    (messages + durables > 0).then_some(warning)
}
