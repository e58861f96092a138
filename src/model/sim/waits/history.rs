//! One consumer's time, cut into slices that are short wherever its backlog changes, and the incidents in it.
//!
//! A slice ends with each bucket, and whenever the backlog leaves a band around where it began. The band
//! doubles after every so many slices. So chance soon stays within it, memory grows only with the
//! logarithm of the backlog, and what stands out is seen as finely in a day as in a minute.

use std::ops::Range;

use super::cadence::Sample;
use super::details::WaitDetails;
use super::nanos;
use super::slice::{Ends, PackedSlices, Slice};
use crate::engine::{SimTime, Span};
use crate::metrics::{BUCKETS, Cause, IncidentResult, IncidentSeries, Spent};
use crate::order::Order;

const SLICES_FOR_EACH_BAND: u32 = 256;
/// An incident is this many times as slow as usual, and slow enough for a person to notice.
pub(super) const FAR_LONGER: u64 = 10;
pub(super) const NOTICEABLE: Span = Span::from_millis(100);
const MAX_INCIDENTS: usize = 3;
const MAX_POINTS: usize = 100;

#[derive(Default)]
pub(super) struct History {
    /// In the open slice.
    pub spent: Spent,
    ends: Ends,
    /// Messages that it wanted, and those that were lost before any work on them.
    pub wanted: u64,
    pub lost: u64,
    pub longest_service: Span,
    backlog: u64,
    changed_at: SimTime,
    /// The open slice ends outside this backlog, or after this time.
    band: Range<u64>,
    due: SimTime,
    began: SimTime,
    bucket: u32,
    /// Slices that ended before their bucket.
    cuts: u32,
    open_since: SimTime,
    /// Whether a slice has ended in this bucket.
    is_cut: bool,
    packed: PackedSlices,
    /// Empty until the run is over.
    slices: Vec<Slice>,
    oldest_remaining: Option<SimTime>,
    pub details: Box<WaitDetails>,
}

/// What one replication shows of one consumer, after the warm-up.
#[derive(Clone, Debug)]
pub(crate) struct Account {
    pub spent: Spent,
    /// In the slices that were at least half as slow as the slowest.
    pub spent_at_worst: Spent,
    pub wanted: u64,
    pub lost: u64,
    /// The mean for a message that it finished, over all its tries.
    pub service: Span,
    pub longest_service: Span,
    /// Its unfinished messages at the end, without those that a rival has.
    pub backlog: u64,
    pub details: WaitDetails,
    /// The worst few, in order of time.
    pub incidents: Vec<Episode>,
}

#[derive(Clone, Debug)]
pub(crate) struct Episode {
    pub spent: Spent,
    pub during: Range<SimTime>,
    /// When the backlog began. One that grows steadily takes long to stand out.
    pub onset: SimTime,
    /// Those that ended in it, or were left at its end.
    pub messages: u64,
    /// Without the consumer's name.
    pub result: IncidentResult,
}

impl History {
    #[inline(always)]
    pub fn began(&self) -> SimTime {
        self.began
    }

    /// Forgets all before `now`.
    pub fn begin(&mut self, now: SimTime) {
        let backlog = self.backlog;
        *self = Self { began: now, open_since: now, backlog, wanted: backlog, ..Self::default() };
    }

    #[inline(always)]
    pub fn ended(&mut self, sent: SimTime, now: SimTime) {
        let ends = &mut self.ends;
        let sent = sent.max(self.began);
        ends.count += 1;
        ends.first_sent = ends.first_sent.min(sent);
        if now - sent >= ends.worst_latency {
            (ends.worst_latency, ends.worst_at) = (now - sent, now);
        }
    }

    /// A sample finds so many `messages` of one pool waiting for `cause`.
    pub fn charge(&mut self, cause: Cause, messages: f64, sample: Sample) {
        self.spent[cause] += nanos(sample.weight) * messages;
        self.details.note(cause, messages, sample);
    }

    pub fn remaining(&mut self, sent: SimTime) {
        let sent = sent.max(self.began);
        self.oldest_remaining = Some(self.oldest_remaining.map_or(sent, |it| it.min(sent)));
    }

    #[inline(always)]
    pub fn add_to_backlog(&mut self, now: SimTime) {
        self.catch_up(now);
        self.backlog += 1;
    }

    #[inline(always)]
    pub fn take_from_backlog(&mut self, now: SimTime) {
        self.catch_up(now);
        self.backlog -= 1;
    }

    /// Ends the open slice where the last change calls for that. It waits until the clock has moved,
    /// as only all the changes of one instant together give the backlog.
    #[inline(always)]
    pub fn catch_up(&mut self, now: SimTime) {
        let is_due = !self.band.contains(&self.backlog) || self.changed_at > self.due;
        if is_due && now > self.changed_at {
            self.cut();
        }
        self.changed_at = now;
    }

    /// After a change the slices grow again by steps, so that none mixes its end with the calm after it.
    #[inline(never)]
    fn cut(&mut self) {
        let now = self.changed_at.max(self.open_since);
        let length = now - self.open_since;
        let has_left_band = !self.band.contains(&self.backlog);
        if !length.is_zero() {
            self.cuts += 1;
            self.end_slice(now);
            self.due = now + length * if has_left_band { 8 } else { 4 };
        }
        if has_left_band {
            let width = self.backlog / 8 + (2 << (self.cuts / SLICES_FOR_EACH_BAND).min(32));
            self.band = self.backlog.saturating_sub(width)..self.backlog + width + 1;
        }
    }

    pub fn end_bucket(&mut self, now: SimTime) {
        self.catch_up(now);
        if now > self.open_since {
            // A slice that has filled its bucket needs to grow no further.
            if !self.is_cut {
                self.due = SimTime::NEVER;
            }
            self.end_slice(now);
        }
        (self.bucket, self.is_cut) = (self.bucket + 1, false);
    }

    fn end_slice(&mut self, now: SimTime) {
        self.is_cut = true;
        self.packed.push(&Slice {
            during: std::mem::replace(&mut self.open_since, now)..now,
            bucket: self.bucket,
            spent: std::mem::take(&mut self.spent),
            ends: std::mem::take(&mut self.ends),
            backlog: self.backlog,
            age: Span::ZERO,
        });
    }

    pub fn finish(mut self, end: SimTime) -> Account {
        self.end_slice(end);
        self.slices = self.packed.unpack(self.began);
        let mut oldest = self.oldest_remaining.unwrap_or(SimTime::NEVER);
        for slice in self.slices.iter_mut().rev() {
            slice.age = slice.during.end - oldest;
            oldest = oldest.min(slice.ends.first_sent);
        }
        let spent: Spent = self.slices.iter().map(|slice| &slice.spent).sum();
        let ended: u64 = self.slices.iter().map(|slice| slice.ends.count).sum();
        let service =
            Span::from_nanos_f64(spent[Cause::Service] / (ended - self.lost).max(1) as f64);
        let limit = (self.usual(ended).max(service) * FAR_LONGER).max(NOTICEABLE);
        let mut stretches = self.stretches_over(limit);
        let time = |slices: &Range<usize>| -> f64 {
            self.slices[slices.clone()].iter().map(|slice| slice.spent.total()).sum()
        };
        stretches.order_by(|a, b| time(&b.1).total_cmp(&time(&a.1)));
        stretches.truncate(MAX_INCIDENTS);
        stretches.order_by_key(|(during, _)| during.start);
        let incidents =
            stretches.into_iter().map(|(during, slices)| self.episode(during, slices, end));
        let incidents = incidents.collect();
        let worst = self.slices.iter().map(Slice::worst).max().unwrap_or_default();
        let at_worst = self.slices.iter().filter(|slice| slice.worst() * 2 >= worst);
        let mut spent_at_worst: Spent = at_worst.map(|slice| &slice.spent).sum();
        if spent_at_worst.total() == spent_at_worst[Cause::Sending] {
            // No sample fell in those slices.
            spent_at_worst = spent.clone();
        }
        let Self { wanted, lost, longest_service, backlog, .. } = self;
        let details = *self.details;
        Account {
            spent,
            spent_at_worst,
            wanted,
            lost,
            service,
            longest_service,
            backlog,
            details,
            incidents,
        }
    }

    /// The worst latency in a good bucket, which like chance grows with the length of the run.
    fn usual(&self, ended: u64) -> Span {
        let buckets = self.slices.chunk_by(|a, b| a.bucket == b.bucket);
        let worst = buckets.filter_map(|slices| slices.iter().map(Slice::worst).max());
        let mut worst = Vec::from_iter(worst.filter(|it| !it.is_zero()));
        worst.order();
        // With few messages, or all in one burst, the late ones can fill every bucket that has any.
        let quick =
            self.slices.iter().filter(|it| it.ends.count > 0).map(|it| it.ends.worst_latency);
        let is_sparse = ended < u64::from(BUCKETS) || worst.len() < BUCKETS as usize / 4;
        let good_bucket = worst.get(worst.len() / 10).copied();
        (if is_sparse { quick.min() } else { good_bucket }).unwrap_or(Span::FOREVER)
    }

    /// When messages were later than `limit`, from the sending of the first, and the slices of that time.
    fn stretches_over(&self, limit: Span) -> Vec<(Range<SimTime>, Range<usize>)> {
        let mut stretches: Vec<(Range<SimTime>, Range<usize>)> = Vec::new();
        for (nth, slice) in self.slices.iter().enumerate().filter(|(_, it)| it.worst() > limit) {
            let before = |at: SimTime, by: Span| SimTime::START + (at.since_start() - by);
            let mut from = SimTime::NEVER;
            let mut until = slice.during.end;
            if slice.ends.worst_latency > limit {
                from = before(slice.ends.worst_at, slice.ends.worst_latency);
            }
            if slice.age > limit {
                from = from.min(before(until, slice.age));
            } else {
                until = slice.ends.worst_at;
            }
            match stretches.last_mut() {
                Some((during, slices)) if from <= during.end || slices.end == nth => {
                    (during.end, slices.end) = (until, nth + 1)
                }
                _ => {
                    let is_earlier = |it: &Slice| from - it.during.start > it.during.end - from;
                    let first = self.slices[..nth].partition_point(is_earlier);
                    stretches.push((from..until, first..nth + 1));
                }
            }
        }
        stretches
    }

    fn episode(&self, during: Range<SimTime>, slices: Range<usize>, end: SimTime) -> Episode {
        let (earlier, later) = self.slices.split_at(slices.start);
        let slices = &self.slices[slices];
        let spent: Spent = slices.iter().map(|slice| &slice.spent).sum();
        let result = IncidentResult {
            consumer: String::new(),
            from_ms: millis(during.start),
            until_ms: millis(during.end),
            ended: during.end < end,
            worst_latency_ms: slices
                .iter()
                .map(Slice::worst)
                .max()
                .unwrap_or_default()
                .as_millis_f64(),
            peak_backlog: slices.iter().map(|slice| slice.backlog).max().unwrap_or(0) as f64,
            waits: spent.shares().unwrap_or_default(),
            series: self.close_up(&during, end),
        };
        let ended: u64 = slices.iter().map(|slice| slice.ends.count).sum();
        let messages = ended + slices.last().map_or(0, |last| last.backlog);
        let is_behind = |it: &&Slice| it.age > NOTICEABLE.max(self.longest_service);
        let stays_behind = later.iter().all(|it| is_behind(&it));
        let first = earlier.iter().rev().take_while(is_behind).last().filter(|_| stays_behind);
        let onset = first.map_or(during.start, |it| it.during.start.min(during.start));
        Episode { spent, during, onset, messages, result }
    }

    fn close_up(&self, during: &Range<SimTime>, end: SimTime) -> IncidentSeries {
        let margin = (during.end - during.start).scaled(0.25);
        let from = (SimTime::START + (during.start.since_start() - margin)).max(self.began);
        let until = (during.end + margin).min(end);
        let point = |at, slice: &Slice| {
            let age = if slice.age.is_zero() { slice.ends.worst_latency } else { slice.age };
            (at, slice.backlog, age)
        };
        // Between the ends of slices the backlog stayed within its band, so the last values still hold.
        let carried = |at| match self.slices.partition_point(|slice| slice.during.end <= at) {
            0 => (at, 0, Span::ZERO),
            after => point(at, &self.slices[after - 1]),
        };
        let within = self.slices.iter().filter(|it| from < it.during.end && it.during.end < until);
        let mut points = Vec::from_iter(within.map(|slice| point(slice.during.end, slice)));
        points.extend([carried(from), carried(during.start)]);
        let after = self.slices.iter().find(|slice| slice.during.end >= until);
        points.extend(after.map(|slice| point(until, slice)));
        points.order_by_key(|&(at, ..)| at);
        points.dedup_by_key(|&mut (at, ..)| at);

        // Of points too close to be drawn apart, the worst stays.
        let step = ((until - from).as_nanos() / MAX_POINTS as u64).max(1);
        let column = |at: SimTime| (at - from).as_nanos().div_ceil(step);
        let mut series = IncidentSeries::default();
        for close in points.chunk_by(|a, b| column(a.0) == column(b.0)) {
            let &(at, backlog, _) = close.iter().max_by_key(|it| it.1).expect("no chunk is empty");
            series.at_ms.push(millis(at));
            series.backlog.push(backlog as f64);
            series
                .age_ms
                .push(close.iter().map(|it| it.2).max().unwrap_or_default().as_millis_f64());
        }
        series
    }

    #[cfg(test)]
    pub fn totals(&self) -> (u64, f64) {
        let spent: Spent = self.packed.unpack(self.began).iter().map(|slice| &slice.spent).sum();
        let early = [Cause::Unreachable, Cause::Blocked, Cause::Held, Cause::Sending];
        let before_entering: f64 = early.into_iter().map(|cause| spent[cause]).sum();
        (self.backlog, spent.total() - before_entering)
    }
}

fn millis(at: SimTime) -> f64 {
    at.since_start().as_millis_f64()
}
