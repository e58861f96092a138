//! `[[consumer]]`: a group of identical instances, what they want and how they work.

use std::ops::Range;

use super::broker::DestinationSettings;
use super::budget::Budget;
use super::distribution::{self, Distribution, Service, TIMES};
use super::each::{ConsumerGroup, EACH, Each};
use super::parts::{PART, Part};
use super::redelivery::{OWN_REDELIVERY, OwnRedelivery, RedeliveryPolicy};
use super::selector::selector;
use super::session::{self, Ack, CONTAINER, Container};
use super::trouble::{ROLLING, Rolling, SLOWDOWN, SPANS, TroubleKind, Troubles};
use crate::Result;
use crate::engine::{SimTime, Span};
use crate::order::Order;
use crate::scenario::declare::table;
use crate::scenario::field::{Field, Fields, MAX_COUNT};
use crate::scenario::shape::Shape::{
    Constant, Flag, Form, Limit, List, Map, Number, Table, Text, Whole, Word,
};
use crate::scenario::shape::{DURATION, NAME, Section, Worded};
use crate::selector::{Dialect, Selector};

pub(in crate::scenario) static CONSUMER: Section =
    Section::new("[[consumer]]", &[NAME, CONSUMING, CONTAINER, OWN_REDELIVERY])
        .requiring(&["name"]);

pub(in crate::scenario) static CONSUMER_OVERRIDE: Section =
    Section::new("[design.consumer.NAME]", &[CONSUMING, CONTAINER, OWN_REDELIVERY]);

table! {
    #[derive(Clone, Debug)]
    pub(crate) struct Consumer {
        pub name: String = fields.name()?.to_owned(),
        /// The name of its table, which differs from `name` for a part that is set apart.
        pub table: String = fields.name()?.to_owned(),
        pub part: Option<Part> = None,
        /// Whether it is a part that sets its own [number of instances](Self::size_key).
        pub has_own_size: bool = false,
        /// The destinations that its parts read in its place.
        pub not_on: Vec<String> = Vec::new(),
        /// One, or one for each value of `each`.
        pub groups: Vec<ConsumerGroup>,
        /// Each instance is one of these for each destination that it reads.
        pub container: Option<Container>,
        pub troubles: Troubles = Troubles::read(fields, &Troubles::default())?,
        pub own_redelivery: OwnRedelivery = OwnRedelivery::read(fields, ack)?,
    }

    fn read(
        fields: Fields, dialect: Dialect, groups: Vec<ConsumerGroup>, count: u32,
        start: SimTime, stop: SimTime, container: Option<Container>
    );

    static CONSUMING = {
        /// The messages that it wants. Default: all.
        selector: Text;
        // In each group.
        /// Instances, each of which works on one message at a time. Default: 1.
        count: Whole => u32;
        /// False leaves it out, unless a design turns it on. Default: true.
        enabled: Flag;
        /// The time to process one message. Default: 0s.
        service: Form(&DURATION, &TIMES)
            => Service = or(Service::Drawn(Distribution::Constant(0.0)), distribution::service);
        // `None` leaves it to the profile.
        /// Unacknowledged messages per subscription. Default: the profile's.
        prefetch: Limit(&Whole)
            => Option<u32> = optional(prefetch);
        /// When it connects. Default: 0s.
        start: DURATION => SimTime;
        // `SimTime::NEVER` for the whole run.
        /// When it closes for good. Default: never.
        stop: Limit(&DURATION) => SimTime;
        /// Spans [FROM, TO] in which it is closed.
        offline: SPANS;
        /// Spans [FROM, TO] in which it is gone without closing, so that the work in hand is cut off.
        crashes: SPANS;
        /// A deployment: its instances close one after another.
        rolling: Table(&ROLLING) => Option<Rolling> = optional(Rolling::read);
        /// A [[resource]], of which each service waits for a slot and holds it.
        uses: Text => Option<String> = optional(|field| field.name().map(str::to_owned));
        /// The share of deliveries that fail and are redelivered. Default: 0.
        failure_rate: Number => f64 = or(0.0, Field::share);
        /// A selector for poison messages, which always fail.
        fails: Text => Option<Selector> = or(None, |field| selector(field, dialect));
        /// Spans [FROM, TO] in which every delivery fails.
        failing: SPANS;
        /// Spans in which service takes longer.
        slow: List(&Table(&SLOWDOWN));
        /// Spans [FROM, TO] in which it stays connected and finishes nothing.
        hung: SPANS;
        /// How it acknowledges. Default: after, or transacted in a container.
        ack: Word(Ack::WORDS) => Ack
            = or(Ack::usual(container), |field| session::ack(field, container));
        /// With transacted or client: messages to each commit or acknowledgement. Default: 1.
        batch: Whole => u32 = or(1, |field| session::batch(field, ack, container));
        // `Span::FOREVER` for "unlimited".
        /// How long a container, or a consumer with a batch, waits in one receive. Default: 1s.
        receive_timeout: Limit(&DURATION)
            => Span = or(Span::from_millis(1000), |field| session::receive_timeout(field, fields));
        /// On a queue: a higher one is served first, from 0 to 127. Default: 0.
        priority: Whole => u8 = or(0, |field| field.whole(0..=127));
        /// On a queue: the first exclusive subscriber alone is served.
        exclusive: Flag => bool = or(false, Field::flag);
        /// On a topic: it keeps its backlog while offline.
        durable: Flag => bool = or(false, Field::flag);
        /// On a topic: the instances share one subscription.
        shared: Flag => bool = or(false, Field::flag);
        /// One group per value, put for {KEY} in `selector`.
        each: Map(&Form(&List(&Constant), &EACH));
        /// Groups of `each` with keys of their own, by name. Each is reported as a consumer.
        group: Map(&Table(&PART));
        /// Destinations, by name, that have instances of their own. Each is reported as a consumer.
        on: Map(&Table(&PART));
    }
}

impl Consumer {
    pub fn container(&self) -> Option<Container> {
        self.container
    }

    /// The key that gives it more instances.
    pub fn size_key(&self) -> &'static str {
        if self.container.is_some() { "concurrency" } else { "count" }
    }

    /// Whether an instance has separate sessions for each destination, since a receive names one.
    pub fn has_sessions_per_destination(&self) -> bool {
        self.container.is_some() || self.batch > 1
    }

    /// The most subscriptions that one group has to one destination.
    pub fn max_subscriptions(&self) -> u64 {
        u64::from(self.count) * max_invokers(self.container)
    }

    pub fn redelivery_policy(&self, destination: &DestinationSettings) -> RedeliveryPolicy {
        self.own_redelivery.over(destination)
    }

    pub fn can_fail(&self) -> bool {
        self.failure_rate > 0.0 || self.fails.is_some() || self.is_failing_at_times()
    }

    pub fn is_failing_at_times(&self) -> bool {
        self.troubles.has(TroubleKind::Failing)
    }

    /// How often it processes a message of `destination` on average, if each try fails at this rate.
    pub fn mean_tries(&self, failure_rate: f64, destination: &DestinationSettings) -> f64 {
        const UNLIMITED: f64 = 1e9;
        let max_tries = match self.ack {
            Ack::OnReceive => 1.0,
            _ => self.redelivery_policy(destination).max.map_or(UNLIMITED, f64::from) + 1.0,
        };
        match failure_rate {
            1.0 => max_tries,
            rate => (1.0 - rate.powf(max_tries)) / (1.0 - rate),
        }
    }

    pub fn is_failing(&self, now: SimTime) -> bool {
        self.troubles.at(TroubleKind::Failing, now).is_some()
    }

    pub fn is_hung(&self, now: SimTime) -> bool {
        self.troubles.at(TroubleKind::Hung, now).is_some()
    }

    pub fn is_hung_until(&self, end: SimTime) -> bool {
        self.troubles.of(TroubleKind::Hung).iter().any(|hang| hang.during.end == end)
    }

    /// Whether its service takes longer than usual.
    pub fn is_slow(&self, now: SimTime) -> bool {
        self.troubles.at(TroubleKind::Slow, now).is_some_and(|slow| slow.times > 1.0)
    }

    /// The first of its keys that makes it change in the course of a run.
    pub(super) fn changing_key(&self) -> Option<&'static str> {
        if self.start > SimTime::START {
            return Some("start");
        }
        if self.stop != SimTime::NEVER {
            return Some("stop");
        }
        for trouble in self.troubles.all() {
            let lasts_the_run = trouble.during == (SimTime::START..SimTime::NEVER);
            if !(trouble.kind == TroubleKind::Slow && lasts_the_run) {
                return Some(trouble.kind.key());
            }
        }
        self.rolling.map(|_| "rolling")
    }

    /// From when its deployment begins until the last instance is back.
    pub fn deployment(&self) -> Option<Range<SimTime>> {
        self.rolling.map(|rolling| rolling.at..rolling.away(self.count - 1).end)
    }

    /// The spans in which all its instances are closed or have crashed, by their start. They may overlap.
    pub fn outages(&self) -> Vec<Range<SimTime>> {
        let mut outages = Vec::from_iter(self.deployment().filter(|_| self.count == 1));
        for kind in [TroubleKind::Offline, TroubleKind::Crashed] {
            outages.extend(self.troubles.of(kind).iter().map(|outage| outage.during.clone()));
        }
        outages.order_by_key(|outage| outage.start);
        outages
    }

    /// Whether any instance is at times away between its `start` and its `stop`.
    pub fn has_outages(&self) -> bool {
        self.rolling.is_some() || !self.outages().is_empty()
    }

    /// Whether the `nth` instance runs at `time`.
    pub fn runs_at(&self, nth: u32, time: SimTime) -> bool {
        (self.start..self.stop).contains(&time)
            && self.troubles.at(TroubleKind::Offline, time).is_none()
            && self.troubles.at(TroubleKind::Crashed, time).is_none()
            && self.rolling.is_none_or(|rolling| !rolling.away(nth).contains(&time))
    }

    /// Whether any instance runs at `time`. A deployment has only one away at a time.
    pub fn is_open_at(&self, time: SimTime) -> bool {
        self.runs_at(0, time) || self.runs_at(self.count - 1, time)
    }

    pub fn has_opened_by(&self, time: SimTime) -> bool {
        self.is_open_at(time) || self.spans_open().first().is_some_and(|span| span.start <= time)
    }

    /// The spans in which any instance runs, in order.
    pub fn spans_open(&self) -> Vec<Range<SimTime>> {
        let mut spans = Vec::new();
        let mut opens = self.start;
        for outage in self.outages() {
            spans.push(opens..outage.start.min(self.stop));
            opens = outage.end.max(opens);
        }
        spans.push(opens..self.stop);
        spans.retain(|span| !span.is_empty());
        spans
    }
}

pub(in crate::scenario) fn consumer(
    fields: Fields,
    dialect: Dialect,
    budget: &mut Budget,
) -> Result<Consumer> {
    let count = fields.or("count", 1, instance_count)?;
    let each = fields.or("each", Each::default(), Each::read)?;
    let container = session::container(fields)?;
    let culprit = ["each", "concurrency", "count"].into_iter().find_map(|key| fields.get(key));
    let instances = each.len().saturating_mul(u64::from(count) * max_invokers(container));
    budget.add_instances(instances, culprit.unwrap_or(fields.required("name")?))?;
    let lifetime = fields.lifetime("start", "stop")?;
    let groups = each.groups(fields, dialect, budget)?;
    Consumer::read(fields, dialect, groups, count, lifetime.start, lifetime.end, container)
}

pub(super) fn instance_count(field: Field) -> Result<u32> {
    let is_zero = matches!(field.count(), Ok(0));
    match field.positive_count() {
        Err(error) if is_zero => Err(error.help("`enabled = false` leaves a consumer out")),
        count => count,
    }
}

pub(super) fn prefetch(field: Field) -> Result<u32> {
    Ok(field.limit(Field::count)?.unwrap_or(MAX_COUNT))
}

fn max_invokers(container: Option<Container>) -> u64 {
    container.map_or(1, |container| container.max.into())
}
