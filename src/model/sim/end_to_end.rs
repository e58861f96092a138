//! Times each chain from its first message, and holds it to the deadlines that run from end to end.
//!
//! A chain that is lost or stuck in an early stage is late for every later one that it would have reached.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::plan::Plan;
use super::shared::Shared;
use crate::engine::{Seed, SimTime, Span};
use crate::metrics::{Cohort, End, Loss, Sent};
use crate::model::broker::Lineage;
use crate::model::broker::ids::{MessageId, ProducerId};
use crate::traffic::census::{Census, Route};
use crate::traffic::follower::{Follower, GENERATION, Traced};
use crate::traffic::workload::{Message, Retries};

/// Works out where a chain would have gone on to.
pub(super) struct Projection<'a> {
    census: Census<'a>,
    follower: Follower<'a>,
    /// They are followed many at a time, as a loop takes as many rounds for one as for thousands.
    unfollowed: BTreeMap<Bucket, Unfollowed>,
}

/// Chains that a deadline counts alike.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Bucket {
    deadline: usize,
    span: usize,
    is_late: bool,
    cohort: Cohort,
}

/// The next messages of such chains, and how any one of those began and ended.
struct Unfollowed {
    messages: Vec<Traced>,
    first: Sent,
    end: End,
}

impl<'a> Projection<'a> {
    pub fn new(plan: &'a Plan<'a>, seed: Seed) -> Option<Box<Self>> {
        plan.roster.deadlines.iter().any(|deadline| deadline.from.is_some()).then(|| {
            let census = Census::new(&plan.workload, &plan.topology);
            let follower = Follower::new(plan.design, &plan.workload, seed.named("projection"));
            Box::new(Self {
                census,
                follower: follower.lasting_only(),
                unfollowed: BTreeMap::new(),
            })
        })
    }
}

/// The lineage of a message that a producer `made` by itself.
pub(super) fn first_of_chain(plan: &Plan<'_>, made: &Message, sent: Sent) -> Lineage {
    let deadlines = 0..plan.roster.deadlines.len();
    Lineage {
        row: made.values[..].into(),
        key: plan.producer_keys[sent.producer].message(made.number),
        retries: Retries::default(),
        began: sent.at,
        deadline_starts: deadlines
            .map(|nth| begins(plan, nth, sent.producer).then_some(sent))
            .collect(),
        stages: Default::default(),
    }
}

/// One of the messages that a listener sends as it ends the service of another.
pub(super) struct Successor<'m> {
    /// Its place in the producer's `burst`.
    pub nth: u32,
    pub made: &'m Message,
    pub sent: Sent,
}

impl Successor<'_> {
    /// `cause` is that of the message in hand, which `spent` so long with its consumer.
    pub fn lineage(
        &self,
        plan: &Plan<'_>,
        cause: &Lineage,
        (consumer, spent): (u32, Span),
    ) -> Lineage {
        let mut stages = cause.stages.clone();
        match stages.iter_mut().find(|(stage, _)| *stage == consumer) {
            Some((_, time)) => *time += spent,
            None => stages.push((consumer, spent)),
        }
        let producer = self.sent.producer;
        let start = |(nth, start): (usize, &Option<Sent>)| {
            start.or(begins(plan, nth, producer).then_some(self.sent))
        };
        Lineage {
            row: self.made.values[..].into(),
            key: plan.producer_keys[producer].message_after(cause.key, self.nth),
            retries: cause.retries.after(producer, plan.design),
            began: cause.began,
            deadline_starts: cause.deadline_starts.iter().enumerate().map(start).collect(),
            stages,
        }
    }
}

/// Whether the `nth` deadline begins with the messages of `producer`.
fn begins(plan: &Plan<'_>, nth: usize, producer: usize) -> bool {
    plan.roster.deadlines[nth].from.as_ref() == Some(&plan.design.producers[producer].name)
}

impl Shared<'_> {
    /// `consumer` is done with a message. One that it retries by hand has yet to pass the stage.
    pub fn record_chain_done(&mut self, id: MessageId, consumer: usize) {
        let messages = &self.broker.messages;
        let Some(lineage) = messages.lineage(id) else { return };
        self.recorder.chains.consumed(messages[id].producer().index(), consumer);
        if messages.extras(id).is_some_and(|extras| extras.was_caught) {
            return;
        }
        let now = self.time.now;
        if self.recorder.is_measured(lineage.began) {
            let earlier = lineage.stages.iter().map(|&(stage, time)| (stage as usize, time));
            let own = (consumer, now - messages[id].sent);
            self.recorder.chains.finished(consumer, earlier.chain([own]));
        }
        for (nth, first) in running_deadlines(lineage) {
            let groups = messages.match_set(id).group_indices();
            self.recorder.service.chain_ended(nth, groups, first, End::Done(now - first.at), 1.0);
        }
    }

    /// A message meets a `loss`, or without one is unfinished at the end.
    pub fn record_chain_cut(&mut self, id: MessageId, loss: Option<Loss>) {
        let messages = &self.broker.messages;
        let (Some(projection), Some(lineage)) = (&mut self.projection, messages.lineage(id)) else {
            return;
        };
        let match_set = messages.match_set(id);
        let message = Traced {
            producer: messages[id].producer().index(),
            row: lineage.row.to_vec(),
            priority: messages[id].priority,
            size: messages[id].bytes,
            retries: lineage.retries.clone(),
            weight: 1.0 / match_set.consumers.len() as f64,
        };
        let mut successors = Vec::new();
        for &consumer in &match_set.consumers {
            successors.extend(projection.follower.sent_on_success(consumer as usize, &message));
        }
        let (lineage, groups) = (Rc::clone(lineage), match_set.groups.clone());
        for (nth, first) in running_deadlines(&lineage) {
            let end = self.end_of_chain(first.at, loss);
            let groups = groups.iter().map(|group| group.index());
            self.recorder.service.chain_ended(nth, groups, first, end, 1.0);
            self.project(nth, first, end, &successors);
        }
    }

    /// At the end: a message that `producer` `made` and never got to send.
    pub fn record_chain_unsent(&mut self, producer: ProducerId, made: &Message, sent: SimTime) {
        for nth in 0..self.plan.roster.deadlines.len() {
            if begins(self.plan, nth, producer.index()) {
                let end = self.end_of_chain(sent, None);
                let first = self.recorder.service.sent(sent, producer.index(), &made.values);
                self.project(nth, first, end, &[Traced::new(producer.index(), made)]);
            }
        }
    }

    fn end_of_chain(&self, began: SimTime, loss: Option<Loss>) -> End {
        loss.map_or(End::Unfinished(self.time.end - began), End::Lost)
    }

    /// Holds all that would have come of `messages` to the `nth` deadline, at the latest as the run ends.
    fn project(&mut self, nth: usize, first: Sent, end: End, messages: &[Traced]) {
        let Some(projection) = self.projection.as_mut() else { return };
        if !self.recorder.is_measured(first.at) {
            return;
        }
        let terms = self.plan.roster.deadlines[nth].terms;
        let is_late = !matches!(end, End::Unfinished(age) if age <= terms.within);
        let bucket =
            Bucket { deadline: nth, span: terms.span_of(first.at), is_late, cohort: first.cohort };
        let unfollowed = projection.unfollowed.entry(bucket);
        let unfollowed = unfollowed.or_insert(Unfollowed { messages: Vec::new(), first, end });
        unfollowed.messages.extend_from_slice(messages);
        if unfollowed.messages.len() >= GENERATION {
            self.follow_cut_chains();
        }
    }

    pub fn follow_cut_chains(&mut self) {
        let Some(projection) = &mut self.projection else { return };
        for (bucket, Unfollowed { messages, first, end }) in
            std::mem::take(&mut projection.unfollowed)
        {
            let mut count = |message: &Traced, routes: &[Route]| {
                for copy in routes.iter().flat_map(Route::copies) {
                    let groups =
                        copy.iter().map(|key| self.plan.groups_of(key.consumer).start + key.group);
                    self.recorder.service.chain_ended(
                        bucket.deadline,
                        groups,
                        first,
                        end,
                        message.weight,
                    );
                }
            };
            // The plan has refused a loop that a sample shows to be endless.
            _ = projection.follower.follow(&mut projection.census, messages, &mut count);
        }
    }
}

fn running_deadlines(lineage: &Lineage) -> impl Iterator<Item = (usize, Sent)> {
    lineage.deadline_starts.iter().enumerate().filter_map(|(nth, start)| Some((nth, (*start)?)))
}
