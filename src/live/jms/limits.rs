//! What Classic's and Artemis's JMS clients cannot play or cannot see.

use crate::live::plan::{Plan, redeliveries};
use crate::scenario::{Ack, Consumer, Design, Redelivery};
use crate::vendor::Vendor;
use crate::{Error, Result};

/// Refuses what the client of `vendor` cannot play.
pub(super) fn check(vendor: Vendor, design: &Design) -> Result<()> {
    if vendor == Vendor::Artemis
        && design.broker.reconnect.is_failover
        && !design.broker.down.is_empty()
    {
        return Err(Error::bad_input("only Classic's client has `reconnect = \"failover\"`")
            .help("write the time between tries, such as `reconnect = \"5s\"`"));
    }
    for (index, consumer) in design.consumers.iter().enumerate() {
        let name = &consumer.name;
        if vendor == Vendor::Artemis && consumer.ack == Ack::Optimized {
            return Err(Error::bad_input(format!(
                "consumer `{name}` has `ack = \"optimized\"`, which only Classic's client has"
            ))
            .help("write `ack = \"after\"`"));
        }
        let policies = redeliveries(design, index);
        if vendor == Vendor::Classic && policies.iter().any(|policy| *policy != policies[0]) {
            return Err(Error::bad_input(format!(
                "consumer `{name}` reads destinations that redeliver differently, on one connection"
            ))
            .help("give the consumer redelivery settings of its own"));
        }
    }
    Ok(())
}

/// Whether messages leave or enter a destination at times that the listener does not see.
pub(super) fn hides_depth(vendor: Vendor, plan: &Plan) -> bool {
    let is_optimized = plan.design.consumers.iter().any(|consumer| consumer.ack == Ack::Optimized);
    vendor == Vendor::Classic && is_optimized || uses_scheduler(vendor, plan)
}

/// Whether Classic's scheduler may hold messages, which no consumer can then take.
pub(super) fn uses_scheduler(vendor: Vendor, plan: &Plan) -> bool {
    if vendor != Vendor::Classic {
        return false;
    }
    for index in 0..plan.design.consumers.len() {
        if redeliveries(plan.design, index).iter().any(|policy| policy.by == Redelivery::Broker) {
            return true;
        }
    }
    plan.has_delay()
}

/// Where the run will differ from the scenario.
pub(super) fn notes(vendor: Vendor, plan: &Plan) -> Vec<&'static str> {
    let Design { broker, consumers, .. } = plan.design;
    let mut notes = Vec::new();
    if vendor != Vendor::of(broker) {
        notes.push("The prediction is for another kind of broker than the one that was measured: see `broker.profile`.");
    }
    if vendor == Vendor::Artemis {
        if consumers.iter().any(|consumer| consumer.prefetch > Some(1)) {
            notes.push("Artemis's client has no prefetch in messages. Above 1 it is left out, and `consumer_window` holds.");
        }
        if consumers.iter().any(Consumer::can_fail) {
            notes.push("On Artemis it is always the broker that redelivers, by its own settings for the address.");
        }
    } else {
        if broker.consumer_window.is_some() {
            notes
                .push("Classic's client has no window in bytes, so `consumer_window` is left out.");
        }
        if plan.has_delay() {
            notes.push("Classic releases a delayed message up to 500 ms late, unseen. It counts as enqueued once its delay is over.");
        }
    }
    notes
}
