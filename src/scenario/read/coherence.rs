//! Refuses settings that are valid one by one, but do not fit together.

use std::collections::HashSet;

use indexmap::IndexSet;

use crate::engine::{SimTime, Span};
use crate::scenario::field::{Field, Fields, Named};
use crate::scenario::tables::consumer::Consumer;
use crate::scenario::tables::design::{Design, Kind, Routing};
use crate::scenario::tables::distribution::{Distribution, Service};
use crate::scenario::tables::limits::Limits;
use crate::scenario::tables::producer::{Producer, Source};
use crate::scenario::tables::session::{Ack, Cache};
use crate::scenario::tables::trouble::TroubleKind;
use crate::text::suggestion;
use crate::{Error, Result};

/// Refuses the name of a property that no message can have.
pub(super) fn check_property(field: Field, producers: &[Producer]) -> Result<()> {
    let name = field.text()?;
    if may_be_set(name, producers) {
        return Ok(());
    }
    let error = field.error(format!("no producer sets the property `{name}`"));
    Err(error.help(suggest_property(name, producers)))
}

/// Whether a message may have this header or property. The columns of a trace are not known yet.
pub(super) fn may_be_set(name: &str, producers: &[Producer]) -> bool {
    for producer in producers {
        if matches!(producer.source, Source::Trace(_)) || producer.properties.contains_key(name) {
            return true;
        }
    }
    name.starts_with("JMS")
}

/// Advice on a property `name` that none of `producers` sets.
pub(super) fn suggest_property(name: &str, producers: &[Producer]) -> String {
    let mut known = IndexSet::new();
    for producer in producers {
        known.extend(producer.properties.keys().map(String::as_str));
    }
    suggestion(name, known)
}

/// Destinations are named after groups, and `each` can make a name that is taken.
pub(super) fn check_group_names(consumers: &[Consumer], tables: &Named) -> Result<()> {
    let mut seen = HashSet::new();
    for consumer in consumers {
        for group in &consumer.groups {
            if !seen.insert(&group.name) {
                let message = format!("two groups of consumers are named `{}`", group.name);
                let help = "`each` names a group after its consumer and its value; rename one";
                return Err(error_at(consumer, tables, message).help(help));
            }
        }
    }
    Ok(())
}

/// Refuses a way of routing that the broker does not have, as no other could stand in for it.
pub(super) fn check_routing(design: &Design, fields: Fields) -> Result<()> {
    let broker = &design.broker;
    if let Some(layout) = fields.get("layout")
        && broker.lacks.ignores(layout)
    {
        let help = "for a filtered queue for each consumer, write `layout = \"per-consumer\"`, \
                    `routing = \"broker\"` and `fan_out = true`";
        let error = layout.error(format!("the broker of `{}` has no such layout", broker.profile));
        return Err(error.help(help));
    }
    if !design.take_turns {
        return Ok(());
    }
    let field = fields.required("take_turns")?;
    if broker.lacks.ignores(field) {
        let cause = format!("the destinations of `{}` cannot take turns", broker.profile);
        return Err(field
            .error(cause)
            .help("Artemis's can; elsewhere split by a `cycle` property"));
    }
    if design.fan_out || design.routing != Routing::Broker {
        return Err(field.error("`take_turns` needs `routing = \"broker\"`, and no `fan_out`"));
    }
    Ok(())
}

/// Refuses endless redelivery with no delay and no service time: the clock would never advance.
pub(super) fn check_redelivery_takes_time(design: &Design, tables: &Named) -> Result<()> {
    for (index, consumer) in design.consumers.iter().enumerate() {
        if !keeps_failing_at_once(consumer) {
            continue;
        }
        // A container that closes its consumer after each message serves no delay.
        let closes = consumer.container.is_some_and(|container| container.cache != Cache::Consumer);
        let skips_delay = closes && design.broker.network_delay.is_zero();
        for (_, destination) in design.read_by(index) {
            let policy = consumer.redelivery_policy(destination);
            if policy.max.is_none() && (policy.delay.is_zero() || skips_delay) {
                let message = format!(
                    "in design `{}`, `{}` would retry a failing message for ever without time passing",
                    design.name, consumer.name
                );
                let delay = if skips_delay { "" } else { ", a `redelivery_delay`" };
                let help = format!("set `max_redeliveries`{delay} or a `service` time");
                return Err(error_at(consumer, tables, message).help(help));
            }
        }
    }
    Ok(())
}

/// Whether a message can fail every time that it is redelivered to `consumer`, and in no time.
pub(super) fn keeps_failing_at_once(consumer: &Consumer) -> bool {
    let keeps_failing = consumer.fails.is_some()
        || consumer.troubles.has(TroubleKind::Failing)
        || consumer.failure_rate == 1.0;
    let is_instant =
        matches!(consumer.service, Service::Drawn(Distribution::Constant(nanos)) if nanos < 1.0);
    keeps_failing && is_instant && consumer.ack != Ack::OnReceive
}

/// Refuses several invokers on a durable subscription, which JMS lets only one session open.
pub(super) fn check_durable_invokers(design: &Design, tables: &Named) -> Result<()> {
    for (index, consumer) in design.consumers.iter().enumerate() {
        if consumer.durable
            && !consumer.shared
            && consumer.container.is_some_and(|container| container.max > 1)
            && design.reads(index, Kind::Topic)
        {
            let message = format!(
                "in design `{}`, several invokers of `{}` would open one durable subscription",
                design.name, consumer.name
            );
            let help = "write `shared = true`, or `concurrency = 1`";
            return Err(error_at(consumer, tables, message).help(help));
        }
    }
    Ok(())
}

/// An error that points at the name of `consumer`, whose table is among `tables`.
fn error_at(consumer: &Consumer, tables: &Named, message: String) -> Error {
    let name = tables[consumer.table.as_str()].get("name");
    name.expect("a consumer is found by its name").error(message)
}

/// Fails early, and points at `culprit`, if a run of this `duration` would pass a limit on messages.
pub(super) fn check_message_limits(
    design: &Design,
    culprit: Field,
    duration: Span,
    limits: &Limits,
) -> Result<()> {
    let mut backlog = 0.0;
    let mut in_closed_loops = 0.0;
    let mut sends = 0.0;
    for producer in &design.producers {
        backlog += producer.backlog as f64;
        sends += producer.expected_sends(SimTime::START + duration);
        if let Source::ClosedLoop { outstanding } = producer.source {
            in_closed_loops += f64::from(outstanding);
        }
    }
    let over_limit = |verb: &str, count: f64, limit: u64| {
        let name = &design.name;
        culprit
            .error(format!("design `{name}` {verb} {count:.0} messages, over the limit of {limit}"))
    };
    let held = backlog + in_closed_loops;
    if held > limits.messages_held as f64 {
        let help = "lower `backlog` or `outstanding`, or raise `messages_held` in [limits]";
        return Err(over_limit("starts with", held, limits.messages_held).help(help));
    }
    let sent = backlog + sends;
    if sent > limits.messages as f64 {
        let help = "lower `duration`, `rate` or `burst`, or raise `messages` in [limits]";
        return Err(over_limit("sends about", sent, limits.messages).help(help));
    }
    Ok(())
}
