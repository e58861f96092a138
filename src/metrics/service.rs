//! What became of the messages that each consumer group wants: done and when, lost, or unfinished.
//!
//! Consumers on one queue compete, so a message that either finishes is done for both.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::average::{Average, averaged};
use super::coarse::{CoarseLatencies, CoarseRecorder};
use super::{DesignResult, Roster};
use crate::engine::{SimTime, Span};
use crate::scenario::Deadline;

const BATCH_SIZE: usize = 128;

/// The ways in which a message is never done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Loss {
    /// It entered no destination that the group reads.
    NotRouted,
    Rejected,
    Missed,
    Expired,
    DeadLettered,
    Dropped,
    /// The broker stopped, and did not have it in its store.
    Restart,
    /// Its consumer always fails on it, so that it is given up in every design.
    Poison,
}

impl Loss {
    pub const ALL: [Self; 8] = [
        Self::NotRouted,
        Self::Rejected,
        Self::Missed,
        Self::Expired,
        Self::DeadLettered,
        Self::Dropped,
        Self::Restart,
        Self::Poison,
    ];

    /// What this loss counts as, for a message that matches a consumer's `fails`.
    pub fn of_poison(self) -> Self {
        if matches!(self, Self::DeadLettered | Self::Dropped) { Self::Poison } else { self }
    }
}

averaged! {
    /// Wanted messages over the whole run.
    #[derive(Clone, Copy, Debug, Default)]
    pub(crate) struct Outcomes {
        pub done: f64,
        /// Those of `done` that a consumer without a selector took from one that has a selector.
        pub taken: f64,
        /// Unsent ones too.
        pub unfinished: f64,
        /// By [`Loss`].
        pub lost: [f64; Loss::ALL.len()],
    }

    /// The messages of one group that were sent in one span of a deadline.
    #[derive(Clone, Copy, Debug, Default)]
    pub(crate) struct SpanCount {
        /// Without those that are unfinished and not yet overdue.
        pub wanted: f64,
        pub late: f64,
        /// Those that are unfinished and not yet overdue.
        pub pending: f64,
        /// The square of the late messages beyond those allowed, which gives their spread.
        pub excess_squared: f64,
    }

    #[derive(Clone, Debug, Default)]
    pub(crate) struct GroupService {
        pub name: String => not_averaged,
        /// Under `each` only. Unfinished messages count at their age.
        pub latencies: CoarseLatencies,
        /// For each deadline of the roster, its spans, or none where it is another consumer's.
        pub deadlines: Vec<Vec<SpanCount>>,
    }
}

impl Outcomes {
    pub fn wanted(&self) -> f64 {
        self.done + self.unfinished + self.lost.iter().sum::<f64>()
    }

    pub fn lost(&self, loss: Loss) -> f64 {
        self.lost[loss as usize]
    }

    fn add(&mut self, other: &Self) {
        self.done += other.done;
        self.taken += other.taken;
        self.unfinished += other.unfinished;
        self.lost.iter_mut().zip(other.lost).for_each(|(mine, other)| *mine += other);
    }
}

impl<const N: usize> Average for [f64; N] {
    fn include(&mut self, other: &Self, weight: f64) {
        self.iter_mut().zip(other).for_each(|(mine, other)| mine.include(other, weight));
    }
}

/// A message, as far as service goes.
#[derive(Clone, Copy)]
pub(crate) struct Sent {
    /// When the producer meant to send it.
    pub at: SimTime,
    pub producer: usize,
}

pub(crate) struct ServiceRecorder<'a> {
    roster: &'a Roster,
    measured: Range<SimTime>,
    end: SimTime,
    producers: Vec<Outcomes>,
    groups: Vec<GroupTally>,
    /// What has yet to be added to `groups`. With thousands of them each addition misses the cache, and
    /// the misses of a batch overlap.
    batch: Vec<(usize, SimTime, End)>,
    /// Messages that entered a destination where nobody wants them, and are lost or still there.
    unwanted: f64,
}

#[derive(Default)]
struct GroupTally {
    outcomes: Outcomes,
    latencies: CoarseRecorder,
    deadlines: Vec<Vec<SpanCount>>,
    /// What a router gave to another group that wants it too, and the last such group.
    given_away: Option<Box<(GroupTally, usize)>>,
}

/// How one message ended.
#[derive(Clone, Copy)]
pub(crate) enum End {
    Done(Span),
    Lost(Loss),
    Unfinished(Span),
}

impl End {
    #[inline(always)]
    fn count_in(self, outcomes: &mut Outcomes) {
        match self {
            Self::Done(_) => outcomes.done += 1.0,
            Self::Lost(loss) => outcomes.lost[loss as usize] += 1.0,
            Self::Unfinished(_) => outcomes.unfinished += 1.0,
        }
    }
}

impl<'a> ServiceRecorder<'a> {
    pub(super) fn new(roster: &'a Roster, measured: Range<SimTime>, end: SimTime) -> Self {
        let producers = vec![Outcomes::default(); roster.producers.len()];
        let groups = roster.groups.iter().map(|_| GroupTally::default()).collect();
        Self { roster, measured, end, producers, groups, batch: Vec::new(), unwanted: 0.0 }
    }

    /// `groups` wanted the message, and the consumer `by` finished it.
    #[inline(always)]
    pub fn done(&mut self, now: SimTime, sent: Sent, groups: impl Groups, by: usize) {
        let is_catch_all = |group: usize| {
            self.roster.groups[group].consumer == by && !self.roster.groups[group].has_selector
        };
        if groups.len() > 1 && groups.clone().any(is_catch_all) {
            for group in groups.clone().filter(|&it| self.roster.groups[it].has_selector) {
                self.groups[group].outcomes.taken += 1.0;
            }
        }
        self.record(sent, groups, End::Done(now - sent.at));
    }

    pub fn lost(&mut self, sent: Sent, groups: impl Groups, loss: Loss) {
        self.record(sent, groups, End::Lost(loss));
    }

    pub(super) fn unfinished(&mut self, sent: Sent, groups: impl Groups) {
        self.record(sent, groups, End::Unfinished(self.end - sent.at));
    }

    /// Holds `group` to the `nth` deadline, which runs from end to end, for so many `chains` that
    /// `began` at that time.
    pub fn chain_ended(&mut self, nth: usize, group: usize, began: SimTime, end: End, chains: f64) {
        let deadline = &self.roster.deadlines[nth];
        if self.measured.contains(&began) && deadline.covers(self.roster.groups[group].consumer) {
            self.groups[group].hold_to(nth, deadline.terms, began, end, chains);
        }
    }

    /// A message went where the groups `reached` want it. Those `passed` want it too.
    pub fn routed(&mut self, sent: Sent, (reached, passed): (&[u32], &[u32])) {
        let passed = passed.iter().map(|&it| it as usize);
        let end = End::Lost(Loss::NotRouted);
        let Some(&rival) = reached.first() else {
            if passed.len() > 0 {
                self.record(sent, passed, end);
            }
            return;
        };
        for group in passed.filter(|&it| self.roster.groups[it].has_selector) {
            let given_away = self.groups[group].given_away.get_or_insert_default();
            given_away.0.record(self.roster, group, sent.at, self.measured.start, end);
            given_away.1 = rival as usize;
        }
    }

    #[inline(always)]
    fn record(&mut self, sent: Sent, groups: impl Groups, end: End) {
        if sent.at >= self.measured.end {
            return;
        }
        if groups.len() == 0 {
            self.unwanted += 1.0;
            return;
        }
        end.count_in(&mut self.producers[sent.producer]);
        for group in groups {
            self.batch.push((group, sent.at, end));
        }
        if self.batch.len() >= BATCH_SIZE {
            self.add_batch();
        }
    }

    #[inline(never)]
    fn add_batch(&mut self) {
        for (group, sent, end) in self.batch.drain(..) {
            self.groups[group].record(self.roster, group, sent, self.measured.start, end);
        }
    }

    /// `result` has its producers and consumers.
    pub(super) fn add_to(mut self, result: &mut DesignResult) {
        self.add_batch();
        result.served.unwanted = self.unwanted;
        for (producer, outcomes) in result.producers.values_mut().zip(self.producers) {
            result.served.outcomes.add(&outcomes);
            producer.outcomes = outcomes;
        }
        let wanted = |tally: &GroupTally| {
            tally.outcomes.wanted()
                + tally.given_away.as_ref().map_or(0.0, |it| it.0.outcomes.wanted())
        };
        let wanted = Vec::from_iter(self.groups.iter().map(wanted));
        result.detail.groups = vec![Vec::new(); self.roster.consumers.len()];
        for (index, (group, mut tally)) in self.roster.groups.iter().zip(self.groups).enumerate() {
            // The first rule that fits takes a message, which is as it should be where that rule is
            // the narrower. A wider one that takes most of a group's messages starves it.
            if let Some((given_away, rival)) = tally.given_away.take().map(|it| *it)
                && wanted[rival] >= wanted[index]
                && given_away.outcomes.wanted() > tally.outcomes.wanted()
            {
                result.served.outcomes.add(&given_away.outcomes);
                tally.add(given_away);
            }
            result.consumers[group.consumer].served.outcomes.add(&tally.outcomes);
            tally.deadlines.resize(self.roster.deadlines.len(), Vec::new());
            for (deadline, spans) in self.roster.deadlines.iter().zip(&mut tally.deadlines) {
                if deadline.covers(group.consumer) {
                    spans.resize(deadline.terms.spans(self.end), SpanCount::default());
                }
                for span in spans {
                    span.excess_squared = deadline.terms.excess(span.late, span.wanted).powi(2);
                }
            }
            let (latencies, deadlines) = (tally.latencies.finish(), tally.deadlines);
            let service = GroupService { name: group.name.clone(), latencies, deadlines };
            result.detail.groups[group.consumer].push(service);
        }
    }
}

/// Consumer groups, by their position in the roster.
pub(crate) trait Groups: ExactSizeIterator<Item = usize> + Clone {}

impl<T: ExactSizeIterator<Item = usize> + Clone> Groups for T {}

impl GroupTally {
    #[inline(always)]
    fn record(&mut self, roster: &Roster, group: usize, sent: SimTime, warmup: SimTime, end: End) {
        end.count_in(&mut self.outcomes);
        if sent < warmup {
            return;
        }
        if let End::Done(time) | End::Unfinished(time) = end
            && roster.groups[group].is_one_of_many
        {
            self.latencies.record(time);
        }
        if !roster.deadlines.is_empty() {
            self.hold_to_deadlines(roster, group, sent, end);
        }
    }

    #[inline(never)]
    fn hold_to_deadlines(&mut self, roster: &Roster, group: usize, sent: SimTime, end: End) {
        for (nth, deadline) in roster.deadlines.iter().enumerate() {
            if deadline.from.is_none() && deadline.covers(roster.groups[group].consumer) {
                self.hold_to(nth, deadline.terms, sent, end, 1.0);
            }
        }
    }

    #[inline(always)]
    fn hold_to(&mut self, nth: usize, deadline: Deadline, sent: SimTime, end: End, messages: f64) {
        let span = self.span(nth, deadline.span_of(sent));
        match end {
            End::Unfinished(age) if age <= deadline.within => span.pending += messages,
            End::Done(latency) if latency <= deadline.within => span.wanted += messages,
            _ => (span.wanted, span.late) = (span.wanted + messages, span.late + messages),
        }
    }

    fn span(&mut self, deadline: usize, span: usize) -> &mut SpanCount {
        fn grown_to<T: Clone + Default>(items: &mut Vec<T>, index: usize) -> &mut T {
            if items.len() <= index {
                items.resize(index + 1, T::default());
            }
            &mut items[index]
        }
        grown_to(grown_to(&mut self.deadlines, deadline), span)
    }

    fn add(&mut self, other: Self) {
        self.outcomes.add(&other.outcomes);
        for (deadline, spans) in other.deadlines.into_iter().enumerate() {
            for (nth, other) in spans.into_iter().enumerate() {
                let span = self.span(deadline, nth);
                (span.wanted, span.late) = (span.wanted + other.wanted, span.late + other.late);
            }
        }
    }
}
