//! The driver's client for STOMP 1.2. `connections` and the files below it know nothing of scenarios.

mod cleanup;
mod client;
mod connections;
mod decoder;
mod frame;
mod headers;
mod link;
mod session;
mod subscriptions;
mod tls;

pub(super) use client::Client;
pub(super) use headers::Headers;
pub(super) use tls::Tls;

use super::plan::redeliveries;
use crate::scenario::{Ack, Design, Redelivery, TroubleKind};
use crate::{Error, Result};

/// The receipt to ask for with DISCONNECT, after which the broker may hang up.
const GOODBYE: &str = "goodbye";

/// Refuses what takes a JMS client.
pub(super) fn check(design: &Design) -> Result<()> {
    if !design.broker.down.is_empty() {
        return Err(unplayable("design", &design.name, "`down`"));
    }
    for (index, consumer) in design.consumers.iter().enumerate() {
        let policies = redeliveries(design, index);
        let is_by_broker = policies.iter().any(|policy| policy.by == Redelivery::Broker);
        let feature = match consumer.ack {
            _ if consumer.container.is_some() => "`concurrency`",
            _ if design.resource_of(consumer).is_some() => "`uses`",
            _ if consumer.troubles.has(TroubleKind::Crashed) => "`crashes`",
            Ack::Transacted | Ack::Client | Ack::Optimized => "that `ack`",
            Ack::After if is_by_broker => "redelivery by the broker",
            Ack::After | Ack::OnReceive => continue,
        };
        return Err(unplayable("consumer", &consumer.name, feature));
    }
    for producer in &design.producers {
        if producer.after().is_some() {
            return Err(unplayable("producer", &producer.name, "`after`"));
        }
        if producer.batch.is_some() {
            return Err(unplayable("producer", &producer.name, "`batch`"));
        }
        if !producer.delay.is_zero() {
            return Err(unplayable("producer", &producer.name, "`delay`"));
        }
    }
    Ok(())
}

fn unplayable(noun: &str, name: &str, feature: &str) -> Error {
    Error::bad_input(format!("{noun} `{name}`: STOMP cannot play {feature}"))
        .help("the broker's JMS client can: --broker tcp://HOST:PORT --classpath JARS")
}
