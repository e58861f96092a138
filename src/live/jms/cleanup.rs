//! After a run, however it ended: takes back its messages, and removes its durable subscriptions and
//! its destinations.

use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;

use super::client::Client;
use super::limits::uses_scheduler;
use super::protocol::{Command, Reader, Report};
use super::{consumer, message};
use crate::Result;
use crate::live::client::{Client as _, ConnectionId, Event, QUIET};
use crate::live::log::Transfer;
use crate::live::run::Run;
use crate::metrics::Fate;
use crate::scenario::Kind;
use crate::vendor::Vendor;

/// The log is searched for what is left only after this long a pause in the reports.
const PAUSE: Duration = Duration::from_millis(20);
/// The JVM gives its connections 2 s to close.
const LEAVING_TIME: Duration = Duration::from_secs(3);

/// Classic notices that a blocked connection has broken only as it writes to it, which it does every 10 s.
const NOTICING_TIME: Duration = Duration::from_secs(25);

/// What a step of the clean-up waits for.
#[derive(Clone, Copy)]
enum Goal {
    NoTopicCopies,
    InstancesClosed,
    NothingLeft,
    /// All that is left may have vanished, or goes when its queue is deleted.
    NothingToTakeBack,
    AllAnswered,
    /// Only a pause in the reports ends the wait.
    Silence,
}

pub(super) struct Cleanup<'a, 'c, 'r> {
    client: &'a mut Client<'c>,
    run: &'a mut Run<'r>,
    /// For each consumer, how many messages its prefetch buffers had at the end.
    buffered: Vec<usize>,
    /// Commands that have yet to be answered.
    unanswered: usize,
}

impl<'a, 'c, 'r> Cleanup<'a, 'c, 'r> {
    pub fn run(client: &'a mut Client<'c>, run: &'a mut Run<'r>) -> Result<()> {
        if !client.is_alive() {
            return Ok(());
        }
        let buffered = vec![0; run.plan.design.consumers.len()];
        let mut cleanup = Self { client, run, buffered, unanswered: 0 };
        let drained = cleanup.drain();
        cleanup.mark_buffered();
        if cleanup.client.is_alive() {
            drained.and(cleanup.remove()).and(cleanup.leave())
        } else {
            drained
        }
    }

    fn drain(&mut self) -> Result<()> {
        let timeout = self.client.endpoint.timeout;
        self.client.jvm.send(Command::new("stop"));
        self.client.workers.is_stopped = true;
        self.close_readers();
        self.abandon_transactions();
        // Only its own subscription can show which copies a topic still has.
        self.take_until(QUIET, Goal::NoTopicCopies)?;
        for instance in 0..self.run.instances.len() {
            self.client.close(instance);
        }
        self.read_queues();
        self.take_until(timeout, Goal::InstancesClosed)?;
        self.break_deadlock()?;
        self.read_durables();
        self.take_until(QUIET, Goal::NothingLeft)?;
        let plan = self.run.plan;
        if uses_scheduler(self.client.vendor, plan) && !self.has_reached(Goal::NothingLeft) {
            let removal = Command::new("unschedule").with("prefix", plan.names.id_prefix());
            self.client.open_reader(Reader::Scheduled, Client::SPARE, removal);
        }
        self.take_until(timeout, Goal::NothingToTakeBack)?;
        if self.may_have_dead_letters() {
            self.read_dead_letters();
            self.sync(&[Client::SPARE])?;
            self.take_until(QUIET, Goal::Silence)?;
        }
        self.run.conclude_lost_in_restart();
        Ok(())
    }

    /// A listener that waits for room in a send cannot close, and what it has prefetched may be what
    /// takes that room. So its connections are broken.
    fn break_deadlock(&mut self) -> Result<()> {
        let mut is_broken = false;
        for (index, instance) in self.run.instances.iter().enumerate() {
            if self.client.closing[index] > 0 && self.run.plan.sends(instance.consumer) {
                self.client.crash_instance(index);
                is_broken = true;
            }
        }
        if is_broken {
            self.take_until(NOTICING_TIME, Goal::NothingToTakeBack)?;
        }
        Ok(())
    }

    fn read_queues(&mut self) {
        for queue in self.run.queues_to_drain() {
            let open = Command::new("open-inbox");
            let source = message::with_destination(open, self.run.plan, self.client.vendor, queue);
            self.client.open_reader(Reader::Queue(queue), Client::SPARE, source);
        }
    }

    fn read_durables(&mut self) {
        for (index, connection) in self.durables() {
            let open = Command::new("open-inbox");
            let source =
                consumer::with_subscription(open, self.run, self.client.vendor, index, false);
            self.client.open_reader(Reader::Durable(index), connection, source);
        }
    }

    fn read_dead_letters(&mut self) {
        for (nth, name) in self.client.vendor.dead_letter_queues().iter().enumerate() {
            let source = Command::new("open-inbox")
                .with("kind", "queue")
                .with("name", name)
                .with("selector", self.run.plan.names.own_messages());
            self.client.open_reader(Reader::DeadLetters(nth), Client::SPARE, source);
        }
    }

    /// What was never committed is rolled back when its connection closes.
    fn abandon_transactions(&mut self) {
        let mut uncommitted = FxHashSet::<usize>::default();
        for batches in self.client.transactions.values() {
            uncommitted.extend(batches.back().into_iter().flatten());
        }
        for entry in &mut self.run.log.entries {
            entry.was_drained |= uncommitted.contains(&entry.transfer);
        }
    }

    fn may_have_dead_letters(&self) -> bool {
        // A broker or its client may give up on a message unseen, when a connection has broken.
        if !self.run.plan.interruptions.is_empty() {
            return true;
        }
        let log = &self.run.log;
        for entry in &log.entries {
            if let Some((_, Fate::DeadLettered)) = entry.end
                && self.is_kept_when_dead(&log.transfers[entry.transfer])
            {
                return true;
            }
        }
        log.outstanding().any(|transfer| self.is_kept_when_dead(transfer))
    }

    /// Classic discards a non-persistent message, unless it is told otherwise.
    fn is_kept_when_dead(&self, transfer: &Transfer) -> bool {
        let destination = self.run.plan.topology.destinations.get(transfer.destination);
        transfer.persistent
            || self.client.vendor == Vendor::Artemis
            || destination.is_some_and(|known| known.settings.dead_letter_non_persistent)
    }

    /// The client tells only how many messages it had buffered. They are taken to be the oldest.
    fn mark_buffered(&mut self) {
        for entry in &mut self.run.log.entries {
            if !entry.was_drained || entry.is_held {
                continue;
            }
            for &group in &entry.groups {
                let buffered = &mut self.buffered[self.run.plan.roster.groups[group].consumer];
                if *buffered > 0 {
                    *buffered -= 1;
                    entry.is_held = true;
                    break;
                }
            }
        }
    }

    fn remove(&mut self) -> Result<()> {
        let plan = self.run.plan;
        self.close_readers();
        for (index, connection) in self.durables() {
            let removal = Command::new("unsubscribe").with("durable", plan.names.id(index));
            self.client.jvm.send(removal.on(connection));
            // One at a time: Artemis removes the address with its last queue, and of two
            // removals at once one may fail to find it.
            self.sync(&[connection])?;
            self.run.subscriptions[index].needs_removal = false;
        }
        self.sync(&Vec::from_iter((0..self.client.connections).map(ConnectionId)))?;
        let all = 0..plan.roster.destinations.len();
        let own = Vec::from_iter(all.filter(|&index| plan.deployment_of(index).is_none()));
        for &index in &own {
            let deletion = Command::new("delete")
                .on(Client::SPARE)
                .with("destination", index)
                .with("kind", plan.kind(index).noun())
                .with("name", plan.name(index));
            self.client.jvm.send(deletion);
        }
        self.await_answers(own.len())
    }

    fn leave(&mut self) -> Result<()> {
        self.client.jvm.send(Command::new("end"));
        let deadline = Instant::now() + self.client.endpoint.timeout + LEAVING_TIME;
        // Closing makes the client report errors that no longer matter.
        while let Some(report) = self.client.jvm.receive(self.client.endpoint, deadline)? {
            if let Report::Left = report {
                self.client.jvm.is_in_use = false;
                return Ok(());
            }
        }
        Err(self.client.endpoint.silence("a goodbye"))
    }

    /// The durable subscriptions that the broker has, each with the connection that owns it.
    fn durables(&self) -> Vec<(usize, ConnectionId)> {
        let mut durables = Vec::new();
        for (index, subscription) in self.run.subscriptions.iter().enumerate() {
            if subscription.needs_removal {
                durables.push((index, self.client.instances[subscription.instance]));
            }
        }
        durables
    }

    fn close_readers(&mut self) {
        for reader in Vec::from_iter(self.client.readers.keys().copied()) {
            self.client.close_reader(reader);
        }
    }

    /// Waits until the broker has heard all that was said on these connections.
    fn sync(&mut self, connections: &[ConnectionId]) -> Result<()> {
        for &connection in connections {
            self.client.jvm.send(Command::new("sync").on(connection));
        }
        self.await_answers(connections.len())
    }

    fn await_answers(&mut self, count: usize) -> Result<()> {
        self.unanswered = count;
        self.take_until(self.client.endpoint.timeout, Goal::AllAnswered)?;
        if self.unanswered > 0 {
            return Err(self.client.endpoint.silence("a request"));
        }
        Ok(())
    }

    fn has_reached(&self, goal: Goal) -> bool {
        let mut left = self.run.log.outstanding();
        match goal {
            Goal::NoTopicCopies => {
                left.all(|transfer| self.run.plan.kind(transfer.destination) != Kind::Topic)
            }
            Goal::InstancesClosed => self.client.closing.iter().all(|&closes| closes == 0),
            Goal::NothingLeft => left.next().is_none(),
            Goal::NothingToTakeBack => {
                left.all(|transfer| self.run.may_vanish(transfer) || self.is_held_back(transfer))
            }
            Goal::AllAnswered => self.unanswered == 0,
            Goal::Silence => false,
        }
    }

    /// What Artemis is still holding back for its delay goes with its queue.
    fn is_held_back(&self, transfer: &Transfer) -> bool {
        self.client.vendor == Vendor::Artemis && transfer.sent + transfer.delay > self.run.now()
    }

    /// Handles reports until `goal` is reached, or until there has been none for `quiet`.
    fn take_until(&mut self, quiet: Duration, goal: Goal) -> Result<()> {
        let quiet = quiet + 2 * Duration::from_nanos(self.run.log.round_trip.as_nanos());
        let mut deadline = Instant::now() + quiet;
        while !self.has_reached(goal) && Instant::now() < deadline {
            while let Some(report) = self.client.receive(Instant::now() + PAUSE)? {
                // A container that is slow to close keeps subscribing, which is no progress.
                if !matches!(
                    report,
                    Report::Invokers { .. }
                        | Report::Subscribed { .. }
                        | Report::Unsubscribed { .. }
                ) {
                    deadline = Instant::now() + quiet;
                }
                self.handle(report)?;
                if Instant::now() > deadline {
                    break;
                }
            }
        }
        Ok(())
    }

    fn handle(&mut self, report: Report) -> Result<()> {
        match report {
            Report::Buffered { instance, count: Some(count) } => {
                self.buffered[self.run.instances[instance].consumer] += count
            }
            Report::Buffered { count: None, .. } => self.client.hides_buffers = true,
            Report::Drained { subscription, id }
            | Report::Received { reader: Reader::Durable(subscription), id, .. } => {
                self.take(&id, self.run.subscriptions[subscription].destination, Some(subscription))
            }
            Report::Received { reader: Reader::DeadLetters(_), id, .. } => {
                self.take_dead_letter(&id)
            }
            Report::Received { reader: Reader::Queue(queue), id, .. } => {
                self.take(&id, queue, None)
            }
            Report::Received { id, .. } => {
                if let Some(transfer) = self.run.transfer_named(&id) {
                    self.take(&id, self.run.log.transfers[transfer].destination, None);
                }
            }
            Report::Synced => self.unanswered = self.unanswered.saturating_sub(1),
            Report::Deleted { destination, is_gone } => {
                self.unanswered = self.unanswered.saturating_sub(1);
                // What Classic's scheduler still holds outlives its destination.
                let is_all = !uses_scheduler(self.client.vendor, self.run.plan);
                if is_gone && is_all {
                    self.run.log.deleted.insert(destination);
                }
            }
            report => {
                if let Some(Event::Refused(transfer, _)) = self.client.handle(self.run, report)? {
                    self.run.log.refuse(transfer);
                }
            }
        }
        Ok(())
    }

    fn take(&mut self, id: &str, destination: usize, subscription: Option<usize>) {
        let run = &mut *self.run;
        if let Some(transfer) = run.transfer_from(destination, id)
            && let Some(entry) = run.delivered(transfer, subscription, run.now())
        {
            run.reappear(entry);
            run.log.entries[entry].was_drained = true;
        }
    }

    /// The broker may have given up on a message sooner than the scenario would.
    fn take_dead_letter(&mut self, id: &str) {
        let run = &mut *self.run;
        let Some(named) = run.transfer_named(id) else { return };
        for transfer in Vec::from_iter(run.sent_with(named)) {
            let sent = run.log.transfers[transfer].sent;
            let interrupted = run.plan.interruptions.iter().copied().rfind(|&at| at >= sent);
            // Classic's failover transport dead-letters the second delivery of what has been consumed.
            if let Some(entry) = run.log.find(transfer, None)
                && run.log.entries[entry].processed_by.is_none()
                && let Some(at) = run.log.entries[entry].rolled_back.or(interrupted)
                && run.log.transfer_of(entry).expires > run.now()
            {
                run.log.roll_back(entry, at, true);
            }
        }
    }
}
