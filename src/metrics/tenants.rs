//! What a deadline with `per` or `where` has to know of each message, and what became of each tenant's.
//!
//! A tenant is a value of the property that `per` names. Nothing is kept of one until it has a message.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::average::averaged;
use super::roster::ConsumerDeadline;
use super::service::{End, Sent, SpanCount};
use crate::engine::{SimTime, Span};
use crate::selector::Value;
use crate::selector::reason::Point;

/// The equal parts of a run by which backlogs are told apart in time.
pub(crate) const PERIODS: usize = 32;

/// Messages that every deadline treats alike, on one destination.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Cohort(u32);

impl Cohort {
    /// That of every message where no deadline reads a property, and of replies.
    pub const PLAIN: Self = Self(0);
}

#[derive(PartialEq, Eq, Hash)]
struct CohortKey {
    /// `None` for a message that has entered none, and for a whole chain.
    destination: Option<u32>,
    /// One for each deadline.
    memberships: SmallVec<[Membership; 1]>,
}

#[derive(PartialEq, Eq, Hash)]
struct Membership {
    is_covered: bool,
    tenant: Point,
}

/// Where some of a tenant's messages wait: on which destination, and for which group of the roster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Place {
    pub destination: Option<u32>,
    pub group: u32,
}

averaged! {
    /// The counts of one deadline with `per`.
    #[derive(Clone, Debug, Default)]
    pub(crate) struct TenantCounts {
        pub by_tenant: BTreeMap<Point, TenantService>,
        /// All tenants together, by span.
        pub together: BTreeMap<usize, SpanCount>,
    }

    #[derive(Clone, Debug, Default)]
    pub(crate) struct TenantService {
        /// By span. It is empty for a tenant that the deadline does not cover.
        pub spans: BTreeMap<usize, SpanCount>,
        pub places: BTreeMap<Place, Backlog>,
    }

    /// A tenant's part in the backlog of one place, whether or not the deadline covers its messages.
    #[derive(Clone, Debug, Default)]
    pub(crate) struct Backlog {
        pub in_time: f64,
        pub late: f64,
        /// The time that the late messages were there, added up for each of the [`PERIODS`].
        pub late_seconds: BTreeMap<usize, f64>,
    }
}

pub(super) struct TenantRecorder<'a> {
    deadlines: &'a [ConsumerDeadline],
    reads_properties: bool,
    /// The length of one of the [`PERIODS`].
    period_s: f64,
    /// Each cohort but the plain one.
    cohorts: IndexSet<CohortKey, FxBuildHasher>,
    tallies: FxHashMap<TallyKey, Tally>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct TallyKey {
    deadline: usize,
    cohort: u32,
    group: u32,
    span: usize,
}

#[derive(Default)]
struct Tally {
    covered: SpanCount,
    backlog: Backlog,
}

impl<'a> TenantRecorder<'a> {
    pub fn new(deadlines: &'a [ConsumerDeadline], end: SimTime) -> Self {
        Self {
            deadlines,
            period_s: end.since_start().as_secs_f64() / PERIODS as f64,
            reads_properties: deadlines.iter().any(|it| it.per.is_some() || it.condition.is_some()),
            cohorts: IndexSet::default(),
            tallies: FxHashMap::default(),
        }
    }

    /// The cohort of a message with the values `row`.
    #[inline(always)]
    pub fn cohort(&mut self, row: &[Value], destination: Option<u32>) -> Cohort {
        if self.reads_properties { self.find_or_add(row, destination) } else { Cohort::PLAIN }
    }

    #[inline(never)]
    fn find_or_add(&mut self, row: &[Value], destination: Option<u32>) -> Cohort {
        let mut memberships = SmallVec::new();
        for deadline in self.deadlines {
            memberships.push(Membership {
                is_covered: deadline
                    .condition
                    .as_ref()
                    .is_none_or(|selector| selector.matches(row)),
                tenant: deadline.per.map_or(Point::NULL, |slot| Point::new(row[slot.0].clone())),
            });
        }
        let (index, _) = self.cohorts.insert_full(CohortKey { destination, memberships });
        Cohort(index as u32 + 1)
    }

    fn key(&self, Cohort(number): Cohort) -> Option<&CohortKey> {
        self.cohorts.get_index(number.checked_sub(1)? as usize)
    }

    /// Whether the `nth` deadline's `where` takes the messages of `cohort`.
    #[inline(always)]
    pub fn is_covered(&self, nth: usize, cohort: Cohort) -> bool {
        self.key(cohort).is_none_or(|key| key.memberships[nth].is_covered)
    }

    /// Holds a tenant to the `nth` deadline for so many `messages`, which `group` wanted.
    /// The deadline covers them only if it `applies` to that group.
    pub fn record(&mut self, nth: usize, wanted: Wanted, sent: Sent, end: End, messages: f64) {
        let terms = self.deadlines[nth].terms;
        let is_covered = wanted.applies && self.is_covered(nth, sent.cohort);
        let span = terms.span_of(sent.at);
        let key =
            TallyKey { deadline: nth, cohort: sent.cohort.0, group: wanted.group as u32, span };
        let tally = self.tallies.entry(key).or_default();
        if is_covered {
            tally.covered.count(terms, end, messages);
        }
        match end {
            End::Done(time) | End::Unfinished(time) if time <= terms.within => {
                tally.backlog.in_time += messages;
            }
            End::Done(time) | End::Unfinished(time) => {
                tally.backlog.late += messages;
                tally.backlog.add_stay(sent.at, time, messages, self.period_s);
            }
            End::Lost(_) => tally.backlog.late += messages,
        }
    }

    /// The counts of each deadline, which are empty for one without `per`.
    pub fn finish(self) -> Vec<TenantCounts> {
        let mut all = vec![TenantCounts::default(); self.deadlines.len()];
        for (key, tally) in &self.tallies {
            let Some(cohort) = self.key(Cohort(key.cohort)) else { continue };
            let counts = &mut all[key.deadline];
            let tenant = cohort.memberships[key.deadline].tenant.clone();
            let service = counts.by_tenant.entry(tenant).or_default();
            let place = Place { destination: cohort.destination, group: key.group };
            service.places.entry(place).or_default().add(&tally.backlog);
            if tally.covered.wanted + tally.covered.pending > 0.0 {
                service.spans.entry(key.span).or_default().add(tally.covered);
                counts.together.entry(key.span).or_default().add(tally.covered);
            }
        }
        for (counts, deadline) in all.iter_mut().zip(self.deadlines) {
            let own = counts.by_tenant.values_mut().flat_map(|service| service.spans.values_mut());
            for span in own.chain(counts.together.values_mut()) {
                span.close(deadline.terms);
            }
        }
        all
    }
}

/// The group that stands for all that wanted a message, and whether a deadline applies to it.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    pub group: usize,
    pub applies: bool,
}

impl Backlog {
    pub fn add(&mut self, other: &Self) {
        self.in_time += other.in_time;
        self.late += other.late;
        for (&period, seconds) in &other.late_seconds {
            *self.late_seconds.entry(period).or_default() += seconds;
        }
    }

    /// So many late `messages` were there for the time `stay`, from when they were `sent`.
    fn add_stay(&mut self, sent: SimTime, stay: Span, messages: f64, period_s: f64) {
        let from = sent.since_start().as_secs_f64();
        let to = from + stay.as_secs_f64();
        for period in (from / period_s) as usize..((to / period_s).ceil() as usize).min(PERIODS) {
            let start = period as f64 * period_s;
            let overlap = to.min(start + period_s) - from.max(start);
            if overlap > 0.0 {
                *self.late_seconds.entry(period).or_default() += messages * overlap;
            }
        }
    }
}
