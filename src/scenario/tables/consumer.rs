//! `[[consumer]]`.

use std::ops::Range;

use super::budget::Budget;
use super::distribution::{self, Distribution, Service, TIMES};
use super::each::{ConsumerGroup, EACH, Each};
use super::selector::selector;
use crate::Result;
use crate::engine::SimTime;
use crate::order::Order;
use crate::scenario::declare::{table, words};
use crate::scenario::field::{Field, Fields, MAX_COUNT};
use crate::scenario::shape::Shape::{
    Constant, Flag, Form, Limit, List, Map, Number, Text, Whole, Word,
};
use crate::scenario::shape::{DURATION, NAME, Section, Shape, Worded};
use crate::selector::{Dialect, Selector};

const SPANS: Shape = List(&List(&DURATION));

pub(in crate::scenario) static CONSUMER: Section =
    Section::new("[[consumer]]", &[NAME, CONSUMING]).requiring(&["name"]);

pub(in crate::scenario) static CONSUMER_OVERRIDE: Section =
    Section::new("[design.consumer.NAME]", &[CONSUMING]);

table! {
    #[derive(Clone, Debug)]
    pub(crate) struct Consumer {
        pub name: String,
        /// One, or one for each value of `each`.
        pub groups: Vec<ConsumerGroup>,
    }

    fn read(
        fields: Fields, dialect: Dialect, name: String, groups: Vec<ConsumerGroup>, count: u32,
        start: SimTime, stop: SimTime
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
            => Option<u32> = optional(|it| Ok(it.limit(Field::count)?.unwrap_or(MAX_COUNT)));
        /// When it connects. Default: 0s.
        start: DURATION => SimTime;
        // `SimTime::NEVER` for the whole run.
        /// When it closes for good. Default: never.
        stop: Limit(&DURATION) => SimTime;
        /// Spans [FROM, TO] in which it is closed.
        offline: SPANS => Vec<Range<SimTime>> = or(Vec::new(), spans);
        /// The share of deliveries that fail and are redelivered. Default: 0.
        failure_rate: Number => f64 = or(0.0, Field::share);
        /// A selector for poison messages, which always fail.
        fails: Text => Option<Selector> = or(None, |it| selector(it, dialect));
        /// Spans [FROM, TO] in which every delivery fails.
        failing: SPANS => Vec<Range<SimTime>> = or(Vec::new(), spans);
        /// Whether it acknowledges after processing or before. Default: after.
        ack: Word(Ack::WORDS) => Ack = or(Ack::After, Field::word);
        /// On a queue: the first exclusive subscriber alone is served.
        exclusive: Flag => bool = or(false, Field::flag);
        /// On a topic: it keeps its backlog while offline.
        durable: Flag => bool = or(false, Field::flag);
        /// On a topic: the instances share one subscription.
        shared: Flag => bool = or(false, Field::flag);
        /// One group per value, put for {KEY} in `selector`.
        each: Map(&Form(&List(&Constant), &EACH));
    }
}

impl Consumer {
    /// The spans in which it is connected, in order.
    pub fn spans_open(&self) -> Vec<Range<SimTime>> {
        let starts = std::iter::once(self.start).chain(self.offline.iter().map(|span| span.end));
        let ends = self.offline.iter().map(|span| span.start).chain([self.stop]);
        let spans = starts.zip(ends).map(|(start, end)| start.max(self.start)..end.min(self.stop));
        spans.filter(|span| !span.is_empty()).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ack {
    After,
    OnReceive,
}

words!(Ack { "after" => After, "on-receive" => OnReceive });

pub(in crate::scenario) fn consumer(
    fields: Fields,
    dialect: Dialect,
    budget: &mut Budget,
) -> Result<Consumer> {
    let name = fields.required("name")?.name()?;
    let count = fields.or("count", 1, |count| {
        count.positive_count().map_err(|error| match count.count() {
            Ok(_) => error.help("`enabled = false` leaves a consumer out"),
            Err(_) => error,
        })
    })?;
    let each = fields.or("each", Each::default(), Each::read)?;
    let culprit = fields.get("each").or(fields.get("count")).unwrap_or(fields.required("name")?);
    budget.add_instances(each.len().saturating_mul(count.into()), culprit)?;
    let (start, stop) = fields.lifetime()?;
    let groups = each.groups(fields, dialect, budget)?;
    Consumer::read(fields, dialect, name.to_owned(), groups, count, start, stop)
}

/// Sorted, and merged where they touch or overlap.
fn spans(field: Field) -> Result<Vec<Range<SimTime>>> {
    let span = |pair: Field| {
        if pair.node.items().len() != 2 {
            let message = format!("`{}` must be a list of pairs", pair.key);
            return Err(pair
                .error(message)
                .help(r#"write it like [["10s", "20s"], ["50s", "55s"]]"#));
        }
        pair.bounds(Field::instant).map(|(start, end)| start..end)
    };
    let mut spans = field.list()?.into_iter().map(span).collect::<Result<Vec<_>>>()?;
    spans.retain(|span| !span.is_empty());
    spans.order_by_key(|span| span.start);
    spans.dedup_by(|later, earlier| {
        let overlaps = later.start <= earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
        }
        overlaps
    });
    Ok(spans)
}
