//! The service time of a message at a consumer, and whether a delivery of it fails.
//!
//! Both are the same in every design, whichever instance gets the message and whenever.

use rand::RngExt;

use super::Sampler;
use crate::Error;
use crate::engine::{Seed, SimTime, Span};
use crate::scenario::{Consumer, Resource, TroubleKind};
use crate::selector::Value;

/// The draws of one consumer group in one replication.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GroupDraws(Seed);

/// Derived from a producer's name, so that other producers do not change its messages' draws.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ProducerKey(u64);

/// Stands for a message in all that is drawn for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct MessageKey(u64);

/// The draws of one consumer group for one message.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MessageDraws(Seed);

impl ProducerKey {
    pub fn new(producer: &str) -> Self {
        Self(Seed::new(0).named(producer).bits())
    }

    /// What sets one of its messages apart from all others.
    #[inline]
    pub fn message(self, number: u64) -> MessageKey {
        MessageKey(self.0.wrapping_add(number))
    }

    /// The same for its `nth` message after `cause`, whenever that is sent.
    pub fn message_after(self, cause: MessageKey, nth: u32) -> MessageKey {
        MessageKey(Seed::new(cause.0).nth(self.0).nth(nth.into()).bits())
    }
}

impl GroupDraws {
    pub fn new(replication: Seed, group: &str) -> Self {
        Self(replication.named("consumer").named(group))
    }

    #[inline]
    pub fn of(self, message: MessageKey) -> MessageDraws {
        MessageDraws(self.0.nth(message.0))
    }
}

impl MessageDraws {
    #[inline]
    pub fn service_time(self, sampler: &Sampler) -> Span {
        Span::from_nanos_f64(sampler.sample(&mut self.0.draws()))
    }

    /// Whether the attempt that follows this many `redeliveries` fails.
    #[inline]
    pub fn fails(self, redeliveries: u32, failure_rate: f64) -> bool {
        self.0.nth(redeliveries.into()).draws().random::<f64>() < failure_rate
    }

    /// Whether the message is among the `share` for which `producer` sends.
    pub fn triggers(self, producer: ProducerKey, share: f64) -> bool {
        self.0.nth(producer.0).draws().random::<f64>() < share
    }
}

/// When `work` that begins `at` is done. It goes slower while the consumer or its resource is slow, and
/// stands still while the consumer is hung.
pub(crate) fn service_end(
    consumer: &Consumer,
    resource: Option<&Resource>,
    mut at: SimTime,
    mut work: Span,
) -> SimTime {
    loop {
        // The consumer works at one pace from `at` until the next trouble starts or ends.
        let mut slowdown = 1.0;
        let mut until = SimTime::NEVER;
        if let Some(hang) = consumer.troubles.remaining(TroubleKind::Hung, at).first() {
            if hang.during.start <= at {
                at = hang.during.end;
                continue;
            }
            until = hang.during.start;
        }
        for troubles in resource.map(|it| &it.troubles).into_iter().chain([&consumer.troubles]) {
            let Some(slow) = troubles.remaining(TroubleKind::Slow, at).first() else { continue };
            if slow.during.start <= at {
                slowdown *= slow.times;
                until = until.min(slow.during.end);
            } else {
                until = until.min(slow.during.start);
            }
        }
        let end = at + work.scaled(slowdown);
        if end <= until {
            return end;
        }
        work = work - (until - at).scaled(slowdown.recip());
        at = until;
    }
}

/// A property's value as a service time.
#[inline]
pub(crate) fn carried_service_time(value: &Value) -> Option<Span> {
    match *value {
        Value::Long(millis) => u64::try_from(millis).ok().map(Span::from_millis),
        Value::Double(millis) if millis >= 0.0 => Some(Span::from_nanos_f64(millis * 1e6)),
        _ => None,
    }
}

/// The error for a message in which [`carried_service_time`] finds no time. `number` counts from 0.
pub(crate) fn no_service_time(
    consumer: &str,
    property: &str,
    producer: &str,
    number: u64,
) -> Error {
    let cause = format!(
        "consumer `{consumer}` takes its service time from `{property}`, \
         but in message {} of producer `{producer}` that is missing, negative or not a number",
        number + 1
    );
    Error::bad_input(cause)
        .help(format!("give every message a time, or add `{property} >= 0` to the selector"))
}
