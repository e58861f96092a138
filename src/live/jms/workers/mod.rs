//! Follows the listener of each session in the JVM, and logs what becomes of its messages.

use rustc_hash::FxHashMap;

use super::protocol::Command;
use crate::Result;
use crate::engine::{SimTime, Span};
use crate::live::log::Work;
use crate::live::run::Run;
use crate::metrics::Fate;
use crate::model::client::Outcome;
use crate::scenario::{Ack, Redelivery, RedeliveryPolicy};
use crate::vendor::Vendor;

/// Java counts a service time in a `long`.
const MAX_SERVICE: Span = Span::from_nanos(1 << 62);

pub(super) struct Workers {
    /// The workers that hold a message, or have just failed on one.
    by_id: FxHashMap<u64, Worker>,
    vendor: Vendor,
}

#[derive(Default)]
struct Worker {
    instance: usize,
    serving: Option<(usize, Outcome)>,
    /// The entries that it has served, and has yet to commit or acknowledge.
    batch: Vec<usize>,
    /// Since when its session has been sitting out a redelivery delay, which counts as work.
    failed_at: Option<SimTime>,
}

/// A listener has been given a message.
pub(super) struct Beginning {
    pub worker: u64,
    pub subscription: usize,
    pub transfer: usize,
    /// From when its service counts.
    pub from: SimTime,
    pub at: SimTime,
}

/// A reply that an instance is to send.
pub(super) struct Reply {
    pub transfer: usize,
    pub instance: usize,
}

impl Workers {
    pub fn new(vendor: Vendor) -> Self {
        Self { by_id: FxHashMap::default(), vendor }
    }

    /// Tells a listener to acknowledge its message without working on it.
    pub fn pass_over(worker: u64) -> Command {
        serve(worker, Span::ZERO, Outcome::Succeeded)
    }

    /// Returns what the listener is to do.
    pub fn begin(&mut self, run: &mut Run, beginning: &Beginning) -> Result<Command> {
        let &Beginning { worker: id, subscription, at, .. } = beginning;
        let entry = match run.delivered(beginning.transfer, Some(subscription), at) {
            Some(entry) if run.log.reappear(entry) => entry,
            // A second delivery is not worked on again.
            _ => return Ok(Self::pass_over(id)),
        };
        run.check_selector(subscription, entry);
        let instance = run.subscriptions[subscription].instance;
        let consumer = run.instances[instance].consumer;
        let ack = run.instances[instance].settings.ack;
        let transfer = &run.log.transfers[beginning.transfer];
        let from = beginning.from.max(transfer.sent + transfer.delay).min(at);
        // A backlog's delay begins before the clock does, and a broker's clock may be a little off.
        if transfer.sent > SimTime::START && at - transfer.sent < transfer.delay.scaled(0.5) {
            run.log.early += 1;
        }
        let redeliveries = run.log.entries[entry].attempts;
        let (until, outcome) = run.attempt(instance, entry, redeliveries, from)?;
        let worker = self.by_id.entry(id).or_default();
        worker.instance = instance;
        worker.serving = Some((entry, outcome));
        let busy_from = match worker.failed_at.take() {
            Some(failed_at) if redeliveries > 0 => failed_at,
            _ => from,
        };
        run.log.work.push(Work { consumer, period: busy_from..until });
        run.log.redelivered += u64::from(redeliveries > 0 && at <= run.plan.end());
        let entry = &mut run.log.entries[entry];
        entry.attempts = redeliveries.saturating_add(1);
        entry.is_held = true;
        entry.released = (ack == Ack::OnReceive).then_some(at);
        Ok(serve(id, until - beginning.from, outcome))
    }

    /// The listener has returned or thrown.
    pub fn end(&mut self, run: &mut Run, id: u64, at: SimTime) -> Vec<Reply> {
        let Some(worker) = self.by_id.get_mut(&id) else { return Vec::new() };
        let Some((entry, outcome)) = worker.serving.take() else { return Vec::new() };
        match (outcome, run.instances[worker.instance].settings.ack) {
            (Outcome::Succeeded, Ack::Transacted | Ack::Client) => worker.batch.push(entry),
            (Outcome::Succeeded, _) => {
                worker.batch.push(entry);
                return self.settle(run, id, at);
            }
            (Outcome::Failed, Ack::OnReceive) => run.log.conclude(entry, at, Fate::Dropped),
            (Outcome::Failed, _) => worker.roll_back(run, self.vendor, entry, at),
        }
        Vec::new()
    }

    /// All that the worker has served is consumed.
    pub fn settle(&mut self, run: &mut Run, id: u64, at: SimTime) -> Vec<Reply> {
        let Some(Worker { instance, batch, .. }) = self.by_id.remove(&id) else {
            return Vec::new();
        };
        let mut replies = Vec::new();
        for entry in batch {
            run.log.entries[entry].released.get_or_insert(at);
            run.log.entries[entry].processed_by = Some(run.instances[instance].consumer);
            run.log.conclude(entry, at, Fate::Consumed);
            if at <= run.plan.end()
                && let Some(transfer) = run.add_reply(entry)
            {
                replies.push(Reply { transfer, instance });
            }
        }
        replies
    }
}

impl Worker {
    /// Undoes the batch, and the entry that has `failed`.
    fn roll_back(&mut self, run: &mut Run, vendor: Vendor, failed: usize, at: SimTime) {
        let policy = run.redelivery_policy(self.instance, failed);
        // Classic's client retries a batch as a whole, and gives it up as a whole.
        let is_by_client = vendor == Vendor::Classic && policy.by == Redelivery::Client;
        let ends_batch = is_spent(run, &policy, failed);
        self.failed_at = (is_by_client && !ends_batch).then_some(at);
        for entry in self.batch.drain(..).chain([failed]) {
            let is_last_try = if is_by_client { ends_batch } else { is_spent(run, &policy, entry) };
            run.log.roll_back(entry, at, is_last_try);
        }
    }
}

/// Whether `entry` has had all the attempts that `policy` allows.
fn is_spent(run: &Run, policy: &RedeliveryPolicy, entry: usize) -> bool {
    policy.delay_before(run.log.entries[entry].attempts - 1).is_none()
}

fn serve(worker: u64, time: Span, outcome: Outcome) -> Command {
    Command::new("serve")
        .with("worker", worker)
        .with("nanos", time.min(MAX_SERVICE).as_nanos())
        .with("fails", outcome == Outcome::Failed)
}
