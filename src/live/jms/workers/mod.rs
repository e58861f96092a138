//! Follows the listener of each session in the JVM, and logs what becomes of its messages.

mod sending;
mod settling;

use rustc_hash::FxHashMap;

use self::sending::Sending;
use super::protocol::Command;
use crate::Result;
use crate::engine::{SimTime, Span};
use crate::live::log::{SlotUse, Work};
use crate::live::run::Run;
use crate::metrics::Fate;
use crate::model::client::Outcome;
use crate::scenario::Ack;
use crate::vendor::Vendor;

/// Java counts a service time in a `long`.
const MAX_SERVICE: Span = Span::from_nanos(1 << 62);

pub(super) struct Workers {
    /// The workers that hold a message, or have just failed on one.
    by_id: FxHashMap<u64, Worker>,
    vendor: Vendor,
    /// The client empties this, and passes the orders to the JVM.
    pub orders: Vec<Order>,
    /// The clean-up has begun, so listeners begin no more sends.
    pub is_stopped: bool,
}

#[derive(Default)]
struct Worker {
    instance: usize,
    service: Option<Service>,
    /// The entries that it has served, and has yet to commit or acknowledge.
    batch: Vec<usize>,
    /// The transfers that it has sent in its open transaction.
    uncommitted: Vec<usize>,
    /// Its period in the log's `work`, for as long as the end of that is not known.
    open_work: Option<usize>,
    /// Since when its session has been sitting out a redelivery delay, which counts as work.
    failed_at: Option<SimTime>,
}

struct Service {
    entry: usize,
    redeliveries: u32,
    /// When it began, for the JVM and for the scenario.
    timed_from: SimTime,
    from: SimTime,
    step: Step,
}

enum Step {
    AwaitingSlot,
    /// `slot` is an index into the log's `slot_uses`.
    Working {
        outcome: Outcome,
        slot: Option<usize>,
    },
    Sending(Sending),
}

/// A listener has been given a message.
pub(super) struct Beginning {
    pub worker: u64,
    pub subscription: usize,
    pub transfer: usize,
    /// The message's `JMSXDeliveryCount`.
    pub deliveries: u32,
    /// From when its service counts.
    pub from: SimTime,
    pub at: SimTime,
}

/// What the JVM is to do.
pub(super) enum Order {
    Command(Command),
    /// An instance sends a reply.
    Reply {
        transfer: usize,
        instance: usize,
    },
    /// A listener sends a message of a producer with `after`.
    Forward {
        transfer: usize,
        instance: usize,
        worker: u64,
    },
}

impl Workers {
    pub fn new(vendor: Vendor) -> Self {
        Self { by_id: FxHashMap::default(), vendor, orders: Vec::new(), is_stopped: false }
    }

    /// Tells a listener to acknowledge its message without working on it.
    pub fn pass_over(&mut self, worker: u64) {
        self.orders.push(Order::Command(serve(worker, Span::ZERO, Outcome::Succeeded)));
    }

    pub fn begin(&mut self, run: &mut Run, beginning: &Beginning) -> Result<()> {
        let &Beginning { worker: id, subscription, at, .. } = beginning;
        let entry = match run.delivered(beginning.transfer, Some(subscription), at) {
            Some(entry) if run.reappear(entry) => entry,
            // A second delivery that nothing explains is not worked on again.
            _ => {
                self.pass_over(id);
                return Ok(());
            }
        };
        run.check_selector(subscription, entry);
        let instance = run.subscriptions[subscription].instance;
        let consumer = run.instances[instance].consumer;
        let settings = run.instances[instance].settings;
        let transfer = &run.log.transfers[beginning.transfer];
        let from = beginning.from.max(transfer.sent + transfer.delay).min(at);
        // A backlog's delay begins before the clock does, and a broker's clock may be a little off.
        if transfer.sent > SimTime::START && at - transfer.sent < transfer.delay.scaled(0.5) {
            run.log.early += 1;
        }
        // A broken connection changes the broker's count, also of messages that no listener has had.
        let redeliveries = if run.plan.interruptions.is_empty() {
            run.log.entries[entry].attempts
        } else {
            beginning.deliveries.saturating_sub(1)
        };
        run.log.redelivered += u64::from(redeliveries > 0 && at <= run.plan.end());
        let logged = &mut run.log.entries[entry];
        logged.attempts = redeliveries.saturating_add(1);
        logged.is_held = true;
        logged.was_caught = false;
        logged.released = (settings.ack == Ack::OnReceive).then_some(at);

        let worker = self.by_id.entry(id).or_default();
        worker.instance = instance;
        let busy_from = match worker.failed_at.take() {
            Some(failed_at) if redeliveries > 0 => failed_at,
            _ => from,
        };
        worker.end_work_period(run, busy_from);
        worker.open_work = Some(run.log.work.len());
        run.log.work.push(Work { consumer, period: busy_from..SimTime::NEVER });
        let timed_from = beginning.from;
        let step = Step::AwaitingSlot;
        worker.service = Some(Service { entry, redeliveries, timed_from, from, step });
        match run.plan.design.resource_of(settings) {
            Some(resource) if !run.slots[resource].acquire(id) => Ok(()),
            _ => self.begin_work(run, id, from),
        }
    }

    /// The listener has had its slot since `at`, if it needs one.
    fn begin_work(&mut self, run: &mut Run, id: u64, at: SimTime) -> Result<()> {
        let worker = self.by_id.get_mut(&id).expect("it has begun");
        let service = worker.service.as_mut().expect("it has begun");
        let at = at.max(service.from);
        let (until, outcome) =
            run.attempt(worker.instance, service.entry, service.redeliveries, at)?;
        let instance = &run.instances[worker.instance];
        let mut slot = None;
        if let Some(resource) = run.plan.design.resource_of(instance.settings) {
            slot = Some(run.log.slot_uses.len());
            run.log.slot_uses.push(SlotUse { resource, asked: service.from, held: at..until });
        }
        service.step = Step::Working { outcome, slot };
        let sends = run.plan.sends(instance.consumer);
        let command = serve(id, until - service.timed_from, outcome).with("sends", sends);
        self.orders.push(Order::Command(command));
        if !sends && let Some(work) = worker.open_work {
            run.log.work[work].period.end = until;
        }
        Ok(())
    }

    /// Passes on the slot of a service that was to hold it until `at`, or longer.
    fn release_slot(&mut self, run: &mut Run, slot: Option<usize>, at: SimTime) -> Result<()> {
        let Some(slot) = slot else { return Ok(()) };
        let SlotUse { resource, held, .. } = &mut run.log.slot_uses[slot];
        held.end = held.end.min(at);
        let freed = held.end;
        match run.slots[*resource].release() {
            Some(next) => self.begin_work(run, next, freed),
            None => Ok(()),
        }
    }

    /// The listener has returned or thrown.
    pub fn end(&mut self, run: &mut Run, id: u64, at: SimTime) -> Result<()> {
        let Some(worker) = self.by_id.get_mut(&id) else { return Ok(()) };
        let Some(Service { entry, step, .. }) = worker.service.take() else { return Ok(()) };
        let (outcome, slot) = match step {
            Step::Working { outcome, slot } => (outcome, slot),
            Step::Sending(sending) => (sending.outcome(), None),
            Step::AwaitingSlot => (Outcome::Failed, None),
        };
        let settings = run.instances[worker.instance].settings;
        // On Classic it is the commit that waits for room, and that counts as work.
        let awaits_commit = outcome == Outcome::Succeeded
            && !worker.uncommitted.is_empty()
            && worker.batch.len() + 1 >= settings.batch as usize;
        if !awaits_commit {
            worker.end_work_period(run, at);
        }
        if outcome == Outcome::Succeeded && at <= run.plan.end() {
            run.log.count_service(entry);
        }
        match (outcome, settings.ack) {
            (Outcome::Succeeded, Ack::Transacted | Ack::Client) => worker.batch.push(entry),
            (Outcome::Succeeded, _) => {
                worker.batch.push(entry);
                self.settle(run, id, at);
            }
            (Outcome::Failed, Ack::OnReceive) => run.log.conclude(entry, at, Fate::Dropped),
            (Outcome::Failed, _) => worker.roll_back(run, self.vendor, entry, at),
        }
        self.release_slot(run, slot, at)
    }

    /// The listeners of `instance` are gone, in the middle of whatever they did.
    pub fn cut_off(&mut self, run: &mut Run, instance: usize, at: SimTime) -> Result<()> {
        let settings = run.instances[instance].settings;
        let mut slots = Vec::new();
        for (id, mut worker) in self.by_id.extract_if(|_, worker| worker.instance == instance) {
            worker.end_work_period(run, at);
            worker.withdraw_sends(run);
            for entry in worker.batch {
                run.log.roll_back(entry, at, false);
            }
            let Some(Service { entry, step, .. }) = worker.service else { continue };
            match (step, run.plan.design.resource_of(settings)) {
                (Step::AwaitingSlot, Some(resource)) => run.slots[resource].stop_waiting(id),
                (Step::Working { slot, .. }, _) => slots.push(slot),
                (Step::Sending(sending), _) => sending.withdraw(run),
                (Step::AwaitingSlot, None) => {}
            }
            if settings.ack == Ack::OnReceive {
                run.log.conclude(entry, at, Fate::Dropped);
            } else {
                run.log.roll_back(entry, at, false);
            }
        }
        slots.into_iter().try_for_each(|slot| self.release_slot(run, slot, at))
    }
}

impl Worker {
    fn end_work_period(&mut self, run: &mut Run, at: SimTime) {
        if let Some(work) = self.open_work.take() {
            let period = &mut run.log.work[work].period;
            period.end = period.end.min(at);
        }
    }
}

fn serve(worker: u64, time: Span, outcome: Outcome) -> Command {
    Command::new("serve")
        .with("worker", worker)
        .with("nanos", time.min(MAX_SERVICE).as_nanos())
        .with("fails", outcome == Outcome::Failed)
}
