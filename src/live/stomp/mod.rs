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

use crate::scenario::{Ack, Consumer, Design, Producer, Redelivery};
use crate::{Error, Result};

/// The receipt to ask for with DISCONNECT, after which the broker may hang up.
const GOODBYE: &str = "goodbye";

/// Refuses what takes a JMS client.
pub(super) fn check(design: &Design) -> Result<()> {
    let of_consumer = |(index, it): (usize, &Consumer)| {
        let mut read = design.read_by(index).into_iter();
        let key = match it.ack {
            _ if it.container.is_some() => "`concurrency`",
            Ack::Transacted | Ack::Client | Ack::Optimized => "that `ack`",
            Ack::After
                if it.can_fail()
                    && read.any(|(_, settings)| {
                        it.redelivery_policy(settings).by == Redelivery::Broker
                    }) =>
            {
                "redelivery by the broker"
            }
            Ack::After | Ack::OnReceive => return None,
        };
        Some(format!("consumer `{}`: STOMP cannot play {key}", it.name))
    };
    let of_producer = |it: &Producer| {
        let key = it.batch.map(|_| "batch").or((!it.delay.is_zero()).then_some("delay"))?;
        Some(format!("producer `{}`: STOMP cannot play `{key}`", it.name))
    };
    let cause = design.consumers.iter().enumerate().find_map(of_consumer);
    match cause.or_else(|| design.producers.iter().find_map(of_producer)) {
        None => Ok(()),
        Some(cause) => Err(Error::bad_input(cause)
            .help("the broker's JMS client can: --broker tcp://HOST:PORT --classpath JARS")),
    }
}
