//! How a consumer's sessions acknowledge, and the Spring listener container that may run them.

use crate::Result;
use crate::engine::Span;
use crate::scenario::declare::{table, words};
use crate::scenario::field::{Field, Fields, MAX_COUNT};
use crate::scenario::shape::Shape::{Either, Limit, Text, Whole, Word};
use crate::scenario::shape::Worded;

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
        /// Empty receives in a row after which an invoker may retire. Default: unlimited.
        idle_receives_per_task: Limit(&Whole) => Option<u32> = limit(Field::positive_count);
    }
}

impl Container {
    /// Whether an invoker's task ever ends, which is when it may retire.
    pub fn ends_tasks(&self) -> bool {
        self.max_messages_per_task.or(self.idle_receives_per_task).is_some()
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
    if let Some((min, max)) = fields.optional("concurrency", concurrency)? {
        return Container::read(fields, min, max).map(Some);
    }
    let help = r#"add `concurrency = "1-1"` for a Spring listener container of one invoker"#;
    let keys = CONTAINER.iter().map(|key| key.name);
    fields.only_with("`concurrency`", keys).map(|()| None).map_err(|error| error.help(help))
}

fn concurrency(field: Field) -> Result<(u32, u32)> {
    let count = |text: &str| text.trim().parse().ok().filter(|it| (1..=MAX_COUNT).contains(it));
    let bounds = match field.node.as_text().and_then(|text| text.split_once('-')) {
        Some((min, max)) => count(min).zip(count(max)),
        None => field.positive_count().ok().map(|max| (1, max)),
    };
    match bounds {
        Some((min, max)) if min > max => Err(field
            .error("`concurrency` must have its minimum first")
            .help(format!(r#"write "{max}-{min}""#))),
        Some(bounds) => Ok(bounds),
        None => Err(field
            .must_be("a range of invokers, from 1")
            .help(r#"write it like "3-10"; as in Spring, "8" means "1-8""#)),
    }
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
    if consumer.get("concurrency").or(consumer.get("batch")).is_none() {
        consumer
            .only_with("`concurrency` or `batch`", [field.key])
            .map_err(|error| error.help("a plain listener never calls receive: remove the key"))?;
    }
    match field.limit(Field::span)?.unwrap_or(Span::FOREVER) {
        timeout if timeout < Span::from_millis(1) => Err(field
            .must_be("at least 1ms")
            .help(r#"to wait for ever, as JMS's receive(0) does, write "unlimited""#)),
        timeout => Ok(timeout),
    }
}
