//! What became of the messages that each consumer group wants: done and when, lost, or unfinished.
//!
//! Consumers on one queue compete, so a message that either finishes is done for both.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::average::{Average, averaged};
use super::coarse::{CoarseLatencies, CoarseRecorder};
use super::tenants::{Cohort, TenantRecorder, Wanted};
use super::{DesignResult, Roster};
use crate::engine::{SimTime, Span};
use crate::scenario::Deadline;
use crate::selector::Value;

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

impl SpanCount {
    #[inline(always)]
    pub(super) fn count(&mut self, deadline: Deadline, end: End, messages: f64) {
        match end {
            End::Unfinished(age) if age <= deadline.within => self.pending += messages,
            End::Done(latency) if latency <= deadline.within => self.wanted += messages,
            _ => {
                self.wanted += messages;
                self.late += messages;
            }
        }
    }

    /// It leaves `excess_squared` as it is, which does not add up.
    pub fn add(&mut self, other: Self) {
        self.wanted += other.wanted;
        self.late += other.late;
        self.pending += other.pending;
    }

    /// At the end of a replication.
    pub(super) fn close(&mut self, deadline: Deadline) {
        self.excess_squared = deadline.excess(self.late, self.wanted).powi(2);
    }
}

impl<const N: usize> Average for [f64; N] {
    fn include(&mut self, other: &Self, weight: f64) {
        self.iter_mut().zip(other).for_each(|(mine, other)| mine.include(other, weight));
    }
}

/// A message, as far as service goes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Sent {
    /// When the producer meant to send it.
    pub at: SimTime,
    pub producer: usize,
    pub cohort: Cohort,
}

impl Sent {
    /// A message whose properties no deadline will ask for.
    pub fn plain(at: SimTime, producer: usize) -> Self {
        Self { at, producer, cohort: Cohort::PLAIN }
    }
}

pub(crate) struct ServiceRecorder<'a> {
    roster: &'a Roster,
    measured: Range<SimTime>,
    end: SimTime,
    producers: Vec<Outcomes>,
    groups: Vec<GroupTally>,
    tenants: TenantRecorder<'a>,
    /// What has yet to be added to `groups`. With thousands of them each addition misses the cache, and
    /// the misses of a batch overlap.
    batch: Vec<Ended>,
    /// Messages that entered a destination where nobody wants them, and are lost or still there.
    unwanted: f64,
}

/// The end of a message that one group wanted.
#[derive(Clone, Copy)]
struct Ended {
    group: u32,
    cohort: Cohort,
    sent: SimTime,
    end: End,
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
        let tenants = TenantRecorder::new(&roster.deadlines, end);
        Self { roster, measured, end, producers, groups, tenants, batch: Vec::new(), unwanted: 0.0 }
    }

    /// The cohort of a message with the values `row`, which is for `destination` if it has one.
    #[inline(always)]
    pub fn cohort(&mut self, row: &[Value], destination: Option<u32>) -> Cohort {
        self.tenants.cohort(row, destination)
    }

    /// A message with the values `row`, where it does not matter which destination it is for.
    pub fn sent(&mut self, at: SimTime, producer: usize, row: &[Value]) -> Sent {
        Sent { at, producer, cohort: self.cohort(row, None) }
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

    /// Holds `groups` to the `nth` deadline, which runs from end to end, for so many `chains` that
    /// began with a message like `first`.
    pub fn chain_ended(
        &mut self,
        nth: usize,
        groups: impl Groups,
        first: Sent,
        end: End,
        chains: f64,
    ) {
        if !self.measured.contains(&first.at) {
            return;
        }
        let deadline = &self.roster.deadlines[nth];
        if deadline.per.is_some() {
            return self.hold_tenant(nth, groups, first, end, chains);
        }
        for group in groups {
            if deadline.covers(self.roster.groups[group].consumer)
                && self.tenants.is_covered(nth, first.cohort)
            {
                let span = self.groups[group].span(nth, deadline.terms.span_of(first.at));
                span.count(deadline.terms, end, chains);
            }
        }
    }

    /// A message counts once for its tenant, however many `groups` compete for it.
    fn hold_tenant(
        &mut self,
        nth: usize,
        mut groups: impl Groups,
        sent: Sent,
        end: End,
        messages: f64,
    ) {
        let Some(first) = groups.clone().next() else { return };
        let deadline = &self.roster.deadlines[nth];
        let covered = groups.find(|&group| deadline.covers(self.roster.groups[group].consumer));
        let wanted = Wanted { group: covered.unwrap_or(first), applies: covered.is_some() };
        self.tenants.record(nth, wanted, sent, end, messages);
    }

    #[inline(never)]
    fn hold_tenant_to_deadlines(&mut self, groups: impl Groups, sent: Sent, end: End) {
        for (nth, deadline) in self.roster.deadlines.iter().enumerate() {
            if deadline.per.is_some() && deadline.from.is_none() && sent.at >= self.measured.start {
                self.hold_tenant(nth, groups.clone(), sent, end, 1.0);
            }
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
        for group in passed {
            let settings = &self.roster.groups[group];
            if !settings.has_selector || settings.is_split_by_destination {
                continue;
            }
            let given_away = self.groups[group].given_away.get_or_insert_default();
            let ended = Ended { group: group as u32, cohort: sent.cohort, sent: sent.at, end };
            given_away.0.record(self.roster, &self.tenants, ended, self.measured.start);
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
        if sent.cohort != Cohort::PLAIN {
            self.hold_tenant_to_deadlines(groups.clone(), sent, end);
        }
        for group in groups {
            self.batch.push(Ended { group: group as u32, cohort: sent.cohort, sent: sent.at, end });
        }
        if self.batch.len() >= BATCH_SIZE {
            self.add_batch();
        }
    }

    #[inline(never)]
    fn add_batch(&mut self) {
        for ended in self.batch.drain(..) {
            let tally = &mut self.groups[ended.group as usize];
            tally.record(self.roster, &self.tenants, ended, self.measured.start);
        }
    }

    /// `result` has its producers and consumers.
    pub(super) fn add_to(mut self, result: &mut DesignResult) {
        self.add_batch();
        result.served.unwanted = self.unwanted;
        result.detail.tenants = self.tenants.finish();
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
                if deadline.covers(group.consumer) && deadline.per.is_none() {
                    spans.resize(deadline.terms.spans(self.end), SpanCount::default());
                }
                for span in spans {
                    span.close(deadline.terms);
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
    fn record(
        &mut self,
        roster: &Roster,
        tenants: &TenantRecorder<'_>,
        ended: Ended,
        warmup: SimTime,
    ) {
        ended.end.count_in(&mut self.outcomes);
        if ended.sent < warmup {
            return;
        }
        if let End::Done(time) | End::Unfinished(time) = ended.end
            && roster.groups[ended.group as usize].is_one_of_many
        {
            self.latencies.record(time);
        }
        if !roster.deadlines.is_empty() {
            self.hold_to_deadlines(roster, tenants, ended);
        }
    }

    #[inline(never)]
    fn hold_to_deadlines(&mut self, roster: &Roster, tenants: &TenantRecorder<'_>, ended: Ended) {
        let consumer = roster.groups[ended.group as usize].consumer;
        for (nth, deadline) in roster.deadlines.iter().enumerate() {
            let is_of_groups = deadline.from.is_none() && deadline.per.is_none();
            if is_of_groups && deadline.covers(consumer) && tenants.is_covered(nth, ended.cohort) {
                let terms = deadline.terms;
                self.span(nth, terms.span_of(ended.sent)).count(terms, ended.end, 1.0);
            }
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
                self.span(deadline, nth).add(other);
            }
        }
    }
}
