//! Producers with `after`: which messages a listener sends as it ends its work, by the simulator's draws.

use std::collections::VecDeque;
use std::ops::Range;

use super::Run;
use crate::Result;
use crate::engine::SimTime;
use crate::live::log::{Answer, Chain, Message, Transfer};
use crate::live::plan::Plan;
use crate::model::client::Outcome;
use crate::scenario::Trigger;
use crate::traffic::workload::{ProducerKey, Stream};

/// The messages of one producer with `after`.
pub(super) struct Streams<'a> {
    kept: Stream<'a>,
    /// For sends that a failure is about to undo. The simulator draws nothing for those, so they must
    /// not shift the draws of the others.
    undone: Stream<'a>,
}

/// The sends that follow one service, which are made one after another.
pub(in crate::live) struct Sends {
    /// How the listener is to end, once it has made them.
    pub outcome: Outcome,
    /// Whether it catches its failure, to retry by hand.
    pub is_caught: bool,
    entry: usize,
    consumer: usize,
    due: SimTime,
    /// The first is sending, and has made so many of its `burst`.
    producers: VecDeque<usize>,
    made: u32,
    /// Whether the message in hand has had that producer send before.
    is_repeat: bool,
}

impl<'a> Streams<'a> {
    /// For each producer that has `after`.
    pub fn of_producers(plan: &'a Plan) -> Result<Vec<Option<Self>>> {
        let mut all = Vec::new();
        for (index, producer) in plan.design.producers.iter().enumerate() {
            let stream = || plan.workload.stream(index, plan.seed);
            all.push(match producer.after() {
                Some(_) => Some(Self { kept: stream()?, undone: stream()? }),
                None => None,
            });
        }
        Ok(all)
    }
}

impl Run<'_> {
    /// The work of `instance` on `entry` has had this `outcome`, at `due`.
    pub fn sends_after(
        &self,
        instance: usize,
        entry: usize,
        outcome: Outcome,
        due: SimTime,
    ) -> Sends {
        let mut producers = self.triggered(instance, entry, Trigger::Success, due);
        let mut is_caught = false;
        if outcome == Outcome::Failed {
            let retries = self.triggered(instance, entry, Trigger::Failure, due);
            is_caught = !retries.is_empty();
            // A listener that is to commit cannot rely on a rollback to undo these.
            producers.retain(|&producer| !(is_caught && self.plan.is_in_transaction(producer)));
            producers.extend(retries);
        }
        Sends {
            outcome: if is_caught { Outcome::Succeeded } else { outcome },
            is_caught,
            entry,
            consumer: self.instances[instance].consumer,
            due,
            producers,
            made: 0,
            is_repeat: false,
        }
    }

    fn triggered(
        &self,
        instance: usize,
        entry: usize,
        ending: Trigger,
        due: SimTime,
    ) -> VecDeque<usize> {
        let design = self.plan.design;
        let chains = self.plan.workload.chains();
        let message = self.log.message_of(entry);
        let in_hand = (&message.values[..], &message.chain.retries);
        let draws = self.draws(instance, entry);
        let mut triggered = VecDeque::new();
        for &index in chains.senders(self.instances[instance].consumer) {
            let producer = &design.producers[index];
            let share = producer.after().map_or(0.0, |after| after.share);
            if chains.is_triggered(design, index, ending, in_hand)
                && draws.triggers(ProducerKey::new(&producer.name), share)
                && self.may_send(index, due)
            {
                triggered.push_back(index);
            }
        }
        triggered
    }

    fn may_send(&self, producer: usize, at: SimTime) -> bool {
        self.streams[producer].as_ref().is_some_and(|streams| streams.kept.may_send(at))
    }

    /// Logs the next message of `sends`, and returns its transfers. `None` once all are made.
    pub fn add_next_send(&mut self, sends: &mut Sends) -> Option<Range<usize>> {
        let producers = &self.plan.design.producers;
        while let Some(&producer) = sends.producers.front()
            && (sends.made == producers[producer].burst || !self.may_send(producer, sends.due))
        {
            sends.producers.pop_front();
            sends.made = 0;
        }
        let &producer = sends.producers.front()?;
        if sends.made == 0 {
            sends.is_repeat = self.log.entries[sends.entry].caused.contains(&producer);
        }
        let mut message = self.derive(producer, sends);
        sends.made += 1;
        if self.log.would_pass(&self.plan.ceiling, message.size) {
            self.log.exhausted.get_or_insert(sends.due);
            return None;
        }
        let routes = self.routes(&message.values);
        let first = self.log.transfers.len();
        message.transfers = first..first + routes.len();
        let index = self.log.messages.len();
        let persistent = message.persistent;
        self.log.messages.push(message);
        let settings = &producers[producer];
        for route in routes {
            let transfer = Transfer::new(index, route as usize, self.now(), settings.ttl)
                .delayed(settings.delay);
            let transfer = self.log.add_transfer(Transfer { persistent, ..transfer });
            self.add_entries(transfer);
        }
        Some(first..self.log.transfers.len())
    }

    /// The broker has taken a message that `producer` sent outside a transaction.
    pub fn note_seen(&mut self, sends: &Sends, producer: usize) {
        let caused = &mut self.log.entries[sends.entry].caused;
        if !sends.is_repeat && !caused.contains(&producer) {
            caused.push(producer);
        }
    }

    /// A message that has yet to be routed.
    fn derive(&mut self, producer: usize, sends: &Sends) -> Message {
        let design = self.plan.design;
        let cause = self.log.message_of(sends.entry);
        let streams = self.streams[producer].as_mut().expect("it has `after`");
        let is_undone = sends.outcome == Outcome::Failed && self.plan.is_in_transaction(producer);
        let stream = if is_undone { &mut streams.undone } else { &mut streams.kept };
        stream.derive(sends.due, &cause.values, cause.priority);
        let made = stream.message();
        let key = ProducerKey::new(&design.producers[producer].name);
        let mut stages = cause.chain.stages.clone();
        let spent = sends.due - cause.meant;
        match stages.iter_mut().find(|(stage, _)| *stage == sends.consumer) {
            Some((_, time)) => *time += spent,
            None => stages.push((sends.consumer, spent)),
        }
        let chain = Chain {
            key: key.message_after(cause.chain.key, sends.made),
            retries: cause.chain.retries.after(producer, design),
            began: cause.chain.began,
            stages,
            is_repeat: sends.is_repeat,
        };
        Message {
            producer,
            number: made.number,
            meant: sends.due,
            size: made.size,
            priority: made.priority,
            persistent: made.persistent,
            values: made.values.as_slice().into(),
            chain,
            transfers: 0..0,
            unfinished: None,
            answer: Answer::NotAsked,
        }
    }
}
