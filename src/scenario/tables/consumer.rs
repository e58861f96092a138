//! `[[consumer]]`: a group of identical instances, what they want and how they work.

use std::ops::Range;

use super::broker::DestinationSettings;
use super::budget::Budget;
use super::distribution::{self, Distribution, Service, TIMES};
use super::each::{ConsumerGroup, EACH, Each};
use super::redelivery::{OWN_REDELIVERY, OwnRedelivery, RedeliveryPolicy};
use super::selector::selector;
use super::session::{self, Ack, CONTAINER, Container};
use super::trouble::{SLOWDOWN, TroubleKind, Troubles};
use crate::Result;
use crate::engine::{SimTime, Span};
use crate::scenario::declare::{keys, table};
use crate::scenario::field::{Field, Fields, MAX_COUNT};
use crate::scenario::shape::Shape::{
    Constant, Flag, Form, Limit, List, Map, Number, Table, Text, Whole, Word,
};
use crate::scenario::shape::{DURATION, NAME, Section, Shape, Worded};
use crate::selector::{Dialect, Selector};

const SPANS: Shape = List(&List(&DURATION));

pub(in crate::scenario) static CONSUMER: Section =
    Section::new("[[consumer]]", &[NAME, CONSUMING, CONTAINER, OWN_REDELIVERY])
        .requiring(&["name"]);

pub(in crate::scenario) static CONSUMER_OVERRIDE: Section =
    Section::new("[design.consumer.NAME]", &[CONSUMING, CONTAINER, OWN_REDELIVERY]);

table! {
    #[derive(Clone, Debug)]
    pub(crate) struct Consumer {
        pub name: String = fields.name()?.to_owned(),
        /// The name of its table, which differs from `name` for a group that is set apart.
        pub table: String = fields.name()?.to_owned(),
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
        /// Groups of `each` with failures of their own, by name. Each is reported as a consumer.
        group: Map(&Table(&GROUP));
    }
}

impl Consumer {
    pub fn container(&self) -> Option<Container> {
        self.container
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
        self.failure_rate > 0.0 || self.fails.is_some() || self.troubles.has(TroubleKind::Failing)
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
        None
    }

    pub fn is_open_at(&self, time: SimTime) -> bool {
        (self.start..self.stop).contains(&time)
            && self.troubles.at(TroubleKind::Offline, time).is_none()
    }

    pub fn has_opened_by(&self, time: SimTime) -> bool {
        let mut opens = self.start;
        while let Some(outage) = self.troubles.at(TroubleKind::Offline, opens) {
            opens = outage.during.end;
        }
        opens <= time && opens < self.stop
    }

    /// The spans in which it is connected, in order.
    pub fn spans_open(&self) -> Vec<Range<SimTime>> {
        let mut spans = Vec::new();
        let mut opens = self.start;
        for outage in self.troubles.of(TroubleKind::Offline) {
            spans.push(opens..outage.during.start.min(self.stop));
            opens = outage.during.end.max(self.start);
        }
        spans.push(opens..self.stop);
        spans.retain(|span| !span.is_empty());
        spans
    }
}

pub(in crate::scenario) static GROUP: Section = Section::new(
    "a value of `group`",
    &[keys! {
        /// Spans [FROM, TO] in which this group is closed.
        offline: SPANS;
        /// Spans in which its service takes longer.
        slow: List(&Table(&SLOWDOWN));
        /// Spans [FROM, TO] in which it stays connected and finishes nothing.
        hung: SPANS;
        /// Spans [FROM, TO] in which every delivery to it fails.
        failing: SPANS;
    }],
);

/// `consumer` without the groups that its key `group` names, and then a consumer for each of those.
pub(in crate::scenario) fn with_groups_apart(
    mut consumer: Consumer,
    fields: Fields,
) -> Result<Vec<Consumer>> {
    let Some(named) = fields.get("group") else { return Ok(vec![consumer]) };
    // Taken out, so that they are not cloned for each group that is set apart.
    let mut remaining = std::mem::take(&mut consumer.groups);
    let mut consumers = Vec::new();
    for entry in named.entries()? {
        let own_keys = entry.fields(&GROUP)?;
        let Some(index) = remaining.iter().position(|group| group.name == entry.key) else {
            let known = remaining.iter().map(|group| group.name.as_str());
            return Err(entry.node.key_origin.unknown_name("group", entry.key, known));
        };
        if remaining.len() == 1 {
            let error =
                entry.key_error(format!("`group` leaves `{}` no other group", consumer.name));
            return Err(error.help("write these keys in the consumer's own table"));
        }
        consumers.push(Consumer {
            name: entry.key.to_owned(),
            groups: vec![remaining.remove(index)],
            troubles: Troubles::read(own_keys, &consumer.troubles)?,
            ..consumer.clone()
        });
    }
    consumers.insert(0, Consumer { groups: remaining, ..consumer });
    Ok(consumers)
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

fn instance_count(field: Field) -> Result<u32> {
    let is_zero = matches!(field.count(), Ok(0));
    match field.positive_count() {
        Err(error) if is_zero => Err(error.help("`enabled = false` leaves a consumer out")),
        count => count,
    }
}

fn prefetch(field: Field) -> Result<u32> {
    Ok(field.limit(Field::count)?.unwrap_or(MAX_COUNT))
}

fn max_invokers(container: Option<Container>) -> u64 {
    container.map_or(1, |container| container.max.into())
}
