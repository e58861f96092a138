//! From a ledger to figures, by the same recorder as the simulator's.
//!
//! Only the draining after the run shows what became of some messages, so nothing is recorded
//! before then.

use super::ledger::{Answer, Entry, Ledger, Parcel, Receipt};
use super::script::Script;
use crate::engine::{SimTime, Span};
use crate::metrics::{BrokerResult, DesignResult, Fate, Leftover, Recorder};
use crate::scenario::{Kind, Replies};

/// A send that has had no receipt for this long, beyond the round trip, is being held back.
pub(super) const HELD_AFTER: Span = Span::from_millis(20);

struct Reckoning<'a> {
    script: &'a Script<'a>,
    ledger: &'a Ledger,
    recorder: Recorder<'a>,
    steps: Vec<(SimTime, Step)>,
    vanished: u64,
}

/// Of steps at one time, the earlier variant is the first. The number is an entry's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    EndWarmup,
    Enter(usize),
    End(usize),
    Release(usize),
    EndBucket,
}

/// The figures, and how many messages the broker removed at a time that nobody saw.
pub(super) fn reckon(script: &Script, ledger: &Ledger) -> (DesignResult, u64) {
    let recorder = Recorder::new(&script.cast, script.warmup, script.duration);
    let mut reckoning = Reckoning { script, ledger, recorder, steps: Vec::new(), vanished: 0 };
    reckoning.count_messages();
    reckoning.lay_out_steps();
    reckoning.replay();
    let requests =
        ledger.messages.iter().filter(|message| message.answer != Answer::NotAsked).count();
    let destinations = match script.design.replies {
        Replies::Temporary => script.topology.destinations.len() + requests,
        _ => script.cast.destinations.len(),
    };
    let connections = (script.connections - Script::OWN_CONNECTIONS) as f64;
    let broker =
        BrokerResult { destinations: destinations as f64, connections, ..BrokerResult::default() };
    (reckoning.recorder.finish(broker), reckoning.vanished)
}

impl Reckoning<'_> {
    fn count_messages(&mut self) {
        let (ledger, end) = (self.ledger, self.script.end());
        for message in &ledger.messages {
            self.recorder.produced(message.producer);
            let parcels = &ledger.parcels[message.parcels.clone()];
            if parcels.is_empty() {
                self.recorder.counts.unrouted += 1.0;
            } else if parcels.iter().any(|parcel| parcel.receipt == Receipt::Refused) {
                self.recorder.counts.rejected += 1.0;
            } else if parcels.iter().all(|parcel| self.entered(parcel).is_none()) {
                self.recorder.unsent(message.meant, message.producer);
            }
            match message.answer {
                Answer::Came(at) if at <= end => {
                    self.recorder.replied(at, message.meant, message.producer)
                }
                Answer::TimedOut => self.recorder.timed_out(message.producer),
                _ => {}
            }
        }
        for &(meant, producer) in &ledger.unsent {
            self.recorder.produced(producer);
            self.recorder.unsent(meant, producer);
        }
        for &(consumer, from, until) in &ledger.work {
            self.recorder.occupied(consumer, self.recorder.counted(from, until));
        }
        let mut is_unmatched: Vec<_> =
            ledger.parcels.iter().map(|parcel| self.entered(parcel).is_some()).collect();
        ledger.entries.iter().for_each(|entry| is_unmatched[entry.parcel] = false);
        self.recorder.counts.unmatched = is_unmatched.into_iter().filter(|&is| is).count() as f64;
        self.recorder.counts.redelivered = ledger.redelivered as f64;
    }

    /// When the broker took it on, if it did so within the run. What was on its way at the end counts.
    fn entered(&self, parcel: &Parcel) -> Option<SimTime> {
        let Receipt::Accepted(heard) = parcel.receipt else { return None };
        let (end, round_trip) = (self.script.end(), self.ledger.round_trip);
        // Acknowledgements are timed as they leave, so this is too.
        let left = parcel.sent + ((heard - parcel.sent) - round_trip);
        (left <= end || end - parcel.sent <= HELD_AFTER).then_some(left.min(end))
    }

    /// Its end, as seen or as inferred from its not being there to drain.
    fn end_of(&self, entry: &Entry) -> Option<(SimTime, Fate)> {
        let (parcel, end) = (&self.ledger.parcels[entry.parcel], self.script.end());
        if entry.end.is_some() || entry.is_held || entry.was_drained {
            entry.end.filter(|&(at, _)| at <= end)
        } else if parcel.expires <= self.ledger.closed {
            (parcel.expires <= end).then_some((parcel.expires, Fate::Expired))
        } else {
            (self.script.kind(parcel.destination) == Kind::Topic)
                .then_some((parcel.sent, Fate::Dropped))
        }
    }

    fn lay_out_steps(&mut self) {
        let end = self.script.end();
        self.steps.extend(self.recorder.bucket_ends().map(|at| (at, Step::EndBucket)));
        if !self.script.warmup.is_zero() {
            self.steps.push((SimTime::START + self.script.warmup, Step::EndWarmup));
        }
        for (id, entry) in self.ledger.entries.iter().enumerate() {
            let parcel = &self.ledger.parcels[entry.parcel];
            let Some(entered) = self.entered(parcel) else { continue };
            let ended = self.end_of(entry).map(|(at, _)| at.max(entered));
            let has_vanished = ended.is_some() && entry.end.is_none();
            self.vanished += u64::from(has_vanished);
            // As in the simulator, what was finished in time does not stay for want of its acknowledgement.
            let released = match (entry.released, ended) {
                (Some(released), None) if released > end => None,
                (released, ended) => released.or(ended).map(|at| at.clamp(entered, end)),
            };
            self.steps.push((entered, Step::Enter(id)));
            self.steps.extend(ended.map(|at| (at, Step::End(id))));
            self.steps.extend(released.map(|at| (at, Step::Release(id))));
            if ended.is_none() {
                let message = &self.ledger.messages[parcel.message];
                self.recorder.remaining(Leftover {
                    sent: if parcel.is_reply { parcel.sent } else { message.meant },
                    producer: (!parcel.is_reply).then_some(message.producer),
                    destination: parcel.destination,
                    consumers: &entry.consumers,
                    in_flight: entry.is_held && released.is_none(),
                    zombie: match parcel.is_reply {
                        true => message.answer != Answer::Awaited,
                        false => entry.consumers.is_empty(),
                    },
                });
            }
        }
        self.steps.sort_unstable();
    }

    fn replay(&mut self) {
        let ledger = self.ledger;
        for (at, step) in std::mem::take(&mut self.steps) {
            match step {
                Step::EndWarmup => self.recorder.end_warmup(),
                Step::Enter(id) => {
                    let parcel = ledger.parcel_of(id);
                    self.recorder.enqueued(at, parcel.destination, parcel.is_reply);
                    self.recorder.wanted(at, &ledger.entries[id].consumers);
                }
                Step::End(id) => {
                    let (entry, message) = (&ledger.entries[id], ledger.message_of(id));
                    let (_, fate) =
                        self.end_of(entry).expect("only an entry that ended has this step");
                    self.recorder.concluded(
                        at,
                        ledger.parcel_of(id).destination,
                        &entry.consumers,
                        fate,
                    );
                    if let Some(consumer) = entry.processed_by {
                        self.recorder.processed(at, message.meant, message.producer, consumer);
                    }
                }
                Step::Release(id) => self.recorder.dequeued(at, ledger.parcel_of(id).destination),
                Step::EndBucket => self.recorder.end_bucket(at, 0.0, 0),
            }
        }
    }
}
