//! From a log to figures, by the same recorder as the simulator's.
//!
//! Only the clean-up after the run shows what became of some messages, so nothing is recorded
//! before then.

use smallvec::SmallVec;

use super::log::{Answer, Entry, Log, Message, Receipt, SessionChange, SlotUse, Transfer, Work};
use super::plan::Plan;
use crate::engine::{SimTime, Span};
use crate::metrics::{
    BrokerResult, DesignResult, Fate, Leftover, Loss, Recorder, ResourceResult, Sent,
};
use crate::scenario::{Layout, Replies};
use crate::traffic::topology::Interest;

/// A send that has had no receipt for this long, beyond the round trip, is being held back.
pub(super) const HELD_AFTER: Span = Span::from_millis(20);

struct Aggregation<'a> {
    plan: &'a Plan<'a>,
    log: &'a Log,
    recorder: Recorder<'a>,
    steps: Vec<(SimTime, Step)>,
    vanished: u64,
}

/// Steps at one time are taken in the order of these variants. The number is an entry's,
/// or an index into the log's `sessions`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    EndWarmup,
    Enter(usize),
    End(usize),
    Release(usize),
    Session(usize),
    EndBucket,
}

/// The figures, and how many messages the broker removed at a time that nobody saw.
pub(super) fn aggregate(plan: &Plan, log: &Log) -> (DesignResult, u64) {
    let recorder = Recorder::new(&plan.roster, plan.warmup, SimTime::NEVER, plan.duration);
    let mut aggregation = Aggregation { plan, log, recorder, steps: Vec::new(), vanished: 0 };
    aggregation.count_messages();
    aggregation.count_totals();
    aggregation.order_steps();
    aggregation.replay();
    let requests = log.messages.iter().filter(|message| message.answer != Answer::NotAsked).count();
    let destinations = match plan.design.replies {
        Replies::Temporary => plan.topology.destinations.len() + requests,
        _ => plan.roster.destinations.len(),
    };
    let connections = plan.client_connections as f64;
    let broker =
        BrokerResult { destinations: destinations as f64, connections, ..BrokerResult::default() };
    let resources =
        Vec::from_iter((0..plan.design.resources.len()).map(|index| aggregation.resource(index)));
    let mut result = aggregation.recorder.finish(broker);
    for (settings, resource) in plan.design.resources.iter().zip(resources) {
        result.resources.insert(settings.name.clone(), resource);
    }
    (result, aggregation.vanished)
}

impl Aggregation<'_> {
    /// `destination` is that of the copy in question, if it is one copy.
    fn sent(&mut self, message: &Message, destination: Option<usize>) -> Sent {
        let cohort = self.recorder.service.cohort(&message.values, destination.map(|it| it as u32));
        Sent { at: message.meant, producer: message.producer, cohort }
    }
    fn consumers_wanting(&self, entry: &Entry) -> SmallVec<[u32; 2]> {
        let consumer = |&group: &usize| self.plan.roster.groups[group].consumer as u32;
        let mut consumers: SmallVec<_> = entry.groups.iter().map(consumer).collect();
        consumers.dedup();
        consumers
    }

    fn count_messages(&mut self) {
        let log = self.log;
        let end = self.plan.end();
        let interest = Interest::new(self.plan.design, self.plan.workload, self.plan.topology);
        let mut routes = Vec::new();
        let mut groups = Vec::new();
        for message in &log.messages {
            let transfers = &log.transfers[message.transfers.clone()];
            if self.plan.design.producers[message.producer].after().is_some() {
                // The message in hand stands for a send that was undone, or is still under way.
                if self.is_unseen(transfers) {
                    continue;
                }
                self.recorder.repeated(message.producer, message.chain.is_repeat.into());
            }
            self.recorder.produced(message.producer);
            self.plan.topology.route(&message.values, &mut routes);
            let (reached, passed) = interest.split(&message.values, &routes, &mut groups);
            let sent = self.sent(message, None);
            self.recorder.service.routed(sent, (reached, passed));
            let reached = reached.iter().map(|&group| group as usize);
            let is_virtual = matches!(self.plan.design.layout, Layout::VirtualTopic { .. });
            if transfers.is_empty() && (is_virtual || !routes.is_empty()) {
                self.recorder.counts.unmatched += 1.0;
            } else if transfers.is_empty() {
                self.recorder.counts.unrouted += 1.0;
            } else if transfers.iter().any(|transfer| transfer.receipt == Receipt::Refused) {
                self.recorder.counts.rejected += 1.0;
                let refused = transfers.iter().filter(|it| it.receipt == Receipt::Refused);
                let refusing = Vec::from_iter(refused.map(|it| it.destination as u32));
                let (losers, _) = interest.split(&message.values, &refusing, &mut groups);
                let losers = losers.iter().map(|&group| group as usize);
                self.recorder.service.lost(sent, losers, Loss::Rejected);
            } else if transfers.iter().all(|transfer| self.accepted(transfer).is_none()) {
                self.recorder.unsent(sent, reached);
            } else if transfers.iter().all(|transfer| self.entered(transfer).is_none()) {
                self.recorder.counts.scheduled += 1.0;
            }
            match message.answer {
                Answer::Came(at) if at <= end => {
                    self.recorder.replied(at, message.meant, message.producer)
                }
                Answer::TimedOut => self.recorder.timed_out(sent),
                _ => {}
            }
        }
        for &sent in &log.unsent {
            self.recorder.produced(sent.producer);
            // The message was never made, so nobody knows who would have wanted it.
            self.recorder.unsent(sent, 0..0);
        }
    }

    /// Whether a message had somewhere to go, and the broker neither took nor refused it within the run.
    fn is_unseen(&self, transfers: &[Transfer]) -> bool {
        let is_answered = |transfer: &Transfer| {
            transfer.receipt == Receipt::Refused || self.accepted(transfer).is_some()
        };
        !transfers.is_empty() && !transfers.iter().any(is_answered)
    }

    fn resource(&self, index: usize) -> ResourceResult {
        let mut busy = Span::ZERO;
        let mut waited = Span::ZERO;
        let mut waits = 0_u32;
        for SlotUse { resource, asked, held } in &self.log.slot_uses {
            if *resource != index || held.start > self.plan.end() {
                continue;
            }
            busy += self.recorder.counted(held.start, held.end);
            if self.recorder.is_measured(*asked) {
                waited += held.start - *asked;
                waits += 1;
            }
        }
        let slots = f64::from(self.plan.design.resources[index].slots);
        let measured = self.plan.duration - self.plan.warmup;
        ResourceResult {
            slots,
            utilization: busy.as_secs_f64() / measured.as_secs_f64() / slots,
            wait_ms: waited.as_millis_f64() / f64::from(waits.max(1)),
            load: 0.0,
        }
    }

    fn count_totals(&mut self) {
        let log = self.log;
        for (index, producer) in self.plan.design.producers.iter().enumerate() {
            if producer.after().is_some() {
                self.recorder.repeated(index, 0);
            }
        }
        self.recorder.counts.duplicates = log.duplicates as f64;
        for Work { consumer, period } in &log.work {
            self.recorder.occupied(*consumer, self.recorder.counted(period.start, period.end));
        }
        let mut has_entry = vec![false; log.transfers.len()];
        for entry in &log.entries {
            has_entry[entry.transfer] = true;
        }
        let mut unmatched = 0.0;
        for (transfer, has_entry) in log.transfers.iter().zip(has_entry) {
            if !has_entry && self.entered(transfer).is_some() {
                unmatched += 1.0;
            }
        }
        self.recorder.counts.unmatched += unmatched;
        self.recorder.counts.redelivered = log.redelivered as f64;
    }

    /// When the broker accepted it, if it did so within the run. What was on its way at the end counts.
    fn accepted(&self, transfer: &Transfer) -> Option<SimTime> {
        let Receipt::Accepted(heard) = transfer.receipt else { return None };
        let end = self.plan.end();
        // Acknowledgements are timed as they leave, so this is too.
        let left = transfer.sent + ((heard - transfer.sent) - self.log.round_trip);
        (left <= end || end - transfer.sent <= HELD_AFTER).then_some(left.min(end))
    }

    /// When it reached its destination, if it did so within the run.
    fn entered(&self, transfer: &Transfer) -> Option<SimTime> {
        let at = self.accepted(transfer)? + transfer.delay;
        (at <= self.plan.end()).then_some(at)
    }

    /// The end of an entry, as seen or as inferred from its not being there to drain.
    fn end_of(&self, entry: &Entry) -> Option<(SimTime, Fate)> {
        let transfer = &self.log.transfers[entry.transfer];
        let end = self.plan.end();
        if entry.end.is_some() || entry.is_held || entry.was_drained {
            entry.end.filter(|&(at, _)| at <= end)
        } else if transfer.expires <= self.log.closed {
            (transfer.expires <= end).then_some((transfer.expires, Fate::Expired))
        } else {
            self.plan.may_drop(transfer.destination).then_some((transfer.sent, Fate::Dropped))
        }
    }

    fn order_steps(&mut self) {
        let end = self.plan.end();
        self.steps.extend(self.recorder.bucket_ends().map(|at| (at, Step::EndBucket)));
        if !self.plan.warmup.is_zero() {
            self.steps.push((SimTime::START + self.plan.warmup, Step::EndWarmup));
        }
        for (index, change) in self.log.sessions.iter().enumerate() {
            if change.at <= end {
                self.steps.push((change.at, Step::Session(index)));
            }
        }
        for id in 0..self.log.entries.len() {
            self.add_steps_of_entry(id);
        }
        self.steps.sort_unstable();
    }

    fn add_steps_of_entry(&mut self, id: usize) {
        let entry = &self.log.entries[id];
        let end = self.plan.end();
        let Some(entered) = self.entered(self.log.transfer_of(id)) else { return };
        self.steps.push((entered, Step::Enter(id)));
        let released = if let Some((ended, _)) = self.end_of(entry) {
            let ended = ended.max(entered);
            self.steps.push((ended, Step::End(id)));
            self.vanished += u64::from(entry.end.is_none());
            // As in the simulator, what was finished in time does not stay for want of its acknowledgement.
            Some(entry.released.unwrap_or(ended))
        } else {
            let released = entry.released.filter(|&at| at <= end);
            self.record_leftover(entry, entry.is_held && released.is_none());
            released
        };
        if let Some(at) = released {
            self.steps.push((at.clamp(entered, end), Step::Release(id)));
        }
    }

    fn record_leftover(&mut self, entry: &Entry, in_flight: bool) {
        let transfer = &self.log.transfers[entry.transfer];
        let message = &self.log.messages[transfer.message];
        let is_reply = transfer.is_reply;
        let cohort = self.sent(message, Some(transfer.destination)).cohort;
        let leftover = Leftover {
            cohort,
            expires: transfer.expires,
            sent: if is_reply { transfer.sent } else { message.meant },
            producer: if is_reply { None } else { Some(message.producer) },
            destination: transfer.destination,
            consumers: &self.consumers_wanting(entry),
            in_flight,
            zombie: if is_reply {
                message.answer != Answer::Awaited
            } else {
                entry.groups.is_empty()
            },
        };
        self.recorder.remaining(leftover, entry.groups.iter().copied());
    }

    fn replay(&mut self) {
        let log = self.log;
        for (at, step) in std::mem::take(&mut self.steps) {
            match step {
                Step::EndWarmup => self.recorder.end_warmup(),
                Step::Enter(id) => {
                    let transfer = log.transfer_of(id);
                    self.recorder.enqueued(at, transfer.destination, transfer.is_reply);
                    self.recorder.wanted(at, &self.consumers_wanting(&log.entries[id]));
                }
                Step::End(id) => self.record_end(at, id),
                Step::Release(id) => self.recorder.dequeued(at, log.transfer_of(id).destination),
                Step::Session(index) => {
                    let SessionChange { consumer, starts, .. } = log.sessions[index];
                    self.recorder.session(at, consumer, starts);
                }
                Step::EndBucket => self.recorder.end_bucket(at, 0.0, 0),
            }
        }
    }

    /// A message that its consumer retries by hand has yet to pass the stage.
    fn record_chain(&mut self, at: SimTime, id: usize, consumer: usize) {
        let message = self.log.message_of(id);
        self.recorder.chains.consumed(message.producer, consumer);
        if !self.log.entries[id].was_caught && self.recorder.is_measured(message.chain.began) {
            let earlier = message.chain.stages.iter().copied();
            self.recorder
                .chains
                .finished(consumer, earlier.chain([(consumer, at - message.meant)]));
        }
    }

    fn record_end(&mut self, at: SimTime, id: usize) {
        let entry = &self.log.entries[id];
        let transfer = self.log.transfer_of(id);
        let message = self.log.message_of(id);
        let (_, fate) = self.end_of(entry).expect("only an entry that ended has this step");
        self.recorder.concluded(at, transfer.destination, &self.consumers_wanting(entry), fate);
        let sent = self.sent(message, Some(transfer.destination));
        let groups = entry.groups.iter().copied();
        if let Some(consumer) = entry.processed_by {
            self.recorder.processed(at, message.meant, message.producer, consumer);
            self.recorder.service.done(at, sent, groups, consumer);
            if self.plan.design.has_chains() {
                self.record_chain(at, id, consumer);
            }
        } else if let Some(loss) = fate.loss()
            && !transfer.is_reply
        {
            let mut poisons = self.plan.poisons.iter().flatten();
            let is_poison = poisons.any(|poison| poison.matches(&message.values));
            let loss = if is_poison { loss.of_poison() } else { loss };
            self.recorder.service.lost(sent, groups, loss);
        }
    }
}
