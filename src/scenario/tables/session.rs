//! How a consumer's sessions acknowledge, and the Spring listener container that may run them.

use std::ops::RangeInclusive;

use crate::Result;
use crate::engine::Span;
use crate::scenario::declare::{table, words};
use crate::scenario::field::{Field, Fields, MAX_COUNT};
use crate::scenario::shape::Shape::{Either, Limit, Text, Whole, Word};
use crate::scenario::shape::Worded;

/// Spring's default for `idleReceivesPerTaskLimit`, since 6.2.
pub(crate) const USUAL_IDLE_RECEIVES: u32 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ack {
    /// AUTO_ACKNOWLEDGE in a listener.
    After,
    /// AUTO_ACKNOWLEDGE around `receive`.
    OnReceive,
    Transacted,
    /// CLIENT_ACKNOWLEDGE.
    Client,
    /// A listener with ActiveMQ's `optimizeAcknowledge`.
    Optimized,
}

words!(Ack {
    "after" => After, "on-receive" => OnReceive, "transacted" => Transacted, "client" => Client,
    "optimized" => Optimized
});

impl Ack {
    /// The mode of a consumer that names none. Spring Boot makes a container's sessions transacted.
    pub(super) fn usual(container: Option<Container>) -> Self {
        if container.is_some() { Self::Transacted } else { Self::After }
    }
}

table! {
    /// Spring's `DefaultMessageListenerContainer`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Container {
        /// Invokers, from 1.
        pub min: u32,
        /// No less than `min`.
        pub max: u32,
    }

    fn read(fields: Fields, min: u32, max: u32);

    pub(in crate::scenario) static CONTAINER = {
        /// Makes each instance a Spring listener container of "MIN-MAX" invokers; 8 is "1-8".
        concurrency: Either(&Text, &Whole);
        /// What a container keeps between receives. Default: consumer.
        cache: Word(Cache::WORDS) => Cache = or(Cache::Consumer, Field::word);
        /// Receives, empty ones too, after which an invoker may retire. Default: unlimited.
        max_messages_per_task: Limit(&Whole) => Option<u32> = limit(Field::positive_count);
        /// Empty receives in a row after which an invoker may retire. Default: 10.
        idle_receives_per_task: Limit(&Whole)
            => Option<u32> = or(Some(USUAL_IDLE_RECEIVES), |field| field.limit(Field::positive_count));
    }
}

impl Container {
    /// Whether an invoker can ever retire, which it does only at the end of a task.
    pub fn can_shrink(&self) -> bool {
        self.min < self.max && self.max_messages_per_task.or(self.idle_receives_per_task).is_some()
    }
}

/// What a container keeps between receives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cache {
    Consumer,
    /// Also when only the connection is kept: opening a session waits for nothing.
    Session,
    None,
}

words!(Cache { "consumer" => Consumer, "session" => Session, "connection" => Session, "none" => None });

pub(super) fn container(fields: Fields) -> Result<Option<Container>> {
    let Some(concurrency) = fields.get("concurrency") else {
        let help = r#"add `concurrency = "1-1"` for a Spring listener container of one invoker"#;
        fields.group_only_with("`concurrency`", CONTAINER).map_err(|error| error.help(help))?;
        return Ok(None);
    };
    let (min, max) = invokers(concurrency)?.into_inner();
    Container::read(fields, min, max).map(Some)
}

pub(super) fn with_concurrency(container: Container, concurrency: Field) -> Result<Container> {
    let (min, max) = invokers(concurrency)?.into_inner();
    Ok(Container { min, max, ..container })
}

fn invokers(concurrency: Field) -> Result<RangeInclusive<u32>> {
    let Some(invokers) = invoker_range(concurrency) else {
        let help = r#"write it like "3-10"; as in Spring, "8" means "1-8""#;
        return Err(concurrency.must_be("a range of invokers, from 1").help(help));
    };
    let (min, max) = invokers.into_inner();
    if min > max {
        let error = concurrency.error("`concurrency` must have its minimum first");
        return Err(error.help(format!(r#"write "{max}-{min}""#)));
    }
    Ok(min..=max)
}

/// Spring's `"MIN-MAX"`, or a maximum alone.
fn invoker_range(field: Field) -> Option<RangeInclusive<u32>> {
    match field.node.as_text().unwrap_or("").split_once('-') {
        Some((min, max)) => Some(invoker_count(min)?..=invoker_count(max)?),
        None => Some(1..=field.positive_count().ok()?),
    }
}

fn invoker_count(text: &str) -> Option<u32> {
    let count = text.trim().parse().ok()?;
    (1..=MAX_COUNT).contains(&count).then_some(count)
}

pub(super) fn ack(field: Field, container: Option<Container>) -> Result<Ack> {
    match field.word()? {
        Ack::After | Ack::Optimized if container.is_some() => Err(field
            .must_be(r#""on-receive", "transacted" or "client" in a container"#)
            .help(r#"Spring's automatic mode is "on-receive"; "transacted" retries a failure"#)),
        ack => Ok(ack),
    }
}

pub(super) fn batch(field: Field, ack: Ack, container: Option<Container>) -> Result<u32> {
    match field.positive_count()? {
        2.. if container.is_some() => Err(field
            .error("a container commits each message by itself, so it has no `batch`")
            .help("write `batch = 1`, or use `count` in place of `concurrency`")),
        2.. if !matches!(ack, Ack::Transacted | Ack::Client) => Err(field
            .error("automatic acknowledgement has no `batch`")
            .help(r#"write `ack = "transacted"` or `ack = "client"`"#)),
        batch => Ok(batch),
    }
}

/// Any `batch` will do, so that a sweep of it can include 1.
pub(super) fn receive_timeout(field: Field, consumer: Fields) -> Result<Span> {
    if !consumer.has("concurrency") && !consumer.has("batch") {
        consumer
            .only_with("`concurrency` or `batch`", &[field.key])
            .map_err(|error| error.help("a plain listener never calls receive: remove the key"))?;
    }
    let timeout = field.limit(Field::span)?.unwrap_or(Span::FOREVER);
    if timeout < Span::from_millis(1) {
        let help = r#"to wait for ever, as JMS's receive(0) does, write "unlimited""#;
        return Err(field.must_be("at least 1ms").help(help));
    }
    Ok(timeout)
}
