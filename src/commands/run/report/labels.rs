//! The words of a design's diagram: what its boxes say, and its caption.

use crate::engine::SimTime;
use crate::format;
use crate::scenario::{
    Consumer, Design, Distribution, Layout, Producer, Replies, Routing, Service, Source, Trigger,
};
use crate::selector::Selector;
use crate::traffic::topology::Destination;

/// The line below a producer's name.
pub(super) fn producer(producer: &Producer) -> String {
    let mut traits = vec![pace(&producer.source)];
    traits.extend(running_time(producer.start, producer.stop));
    if producer.persistent {
        traits.push("persistent".to_owned());
    }
    if let Some(ttl) = producer.ttl {
        traits.push(format!("time to live {}", format::millis(ttl.as_millis_f64())));
    }
    if producer.reply.is_some() {
        traits.push("awaits replies".to_owned());
    }
    traits.join(", ")
}

fn pace(source: &Source) -> String {
    match source {
        Source::Schedule(schedule) => match schedule.steps() {
            [only] => format::rate(only.per_second),
            _ => format!("up to {}", format::rate(schedule.peak_rate())),
        },
        Source::Trace(trace) => {
            format!("replays {}", trace.path.file_name().unwrap_or_default().display())
        }
        Source::After(after) if after.on == Trigger::Failure => {
            format!("when {} fails", after.consumer)
        }
        Source::After(after) => format!("after {}", after.consumer),
        Source::ClosedLoop { outstanding } => {
            format!("{} at a time", format::count((*outstanding).into()))
        }
    }
}

/// The lines below the name of the consumer at `index`.
pub(super) fn consumer(design: &Design, index: usize, destinations: &[Destination]) -> Vec<String> {
    let consumer = &design.consumers[index];
    let selector = match first_selector(index, destinations) {
        Some(selector) if consumer.groups.len() > 1 => format!("selectors such as {selector}"),
        Some(selector) => selector.to_string(),
        None => "no selector".to_owned(),
    };
    let count = consumer.groups.len() * consumer.count as usize;
    let instances = match consumer.container {
        Some(range) => {
            format!("{} of {}-{}", format::counted(count, "container"), range.min, range.max)
        }
        None => format::counted(count, "instance"),
    };
    let mut lines = vec![selector, format!("{instances}, {}", service(&consumer.service))];
    let traits = consumer_traits(consumer);
    if !traits.is_empty() {
        lines.push(traits.join(", "));
    }
    lines
}

fn first_selector(consumer: usize, destinations: &[Destination]) -> Option<&Selector> {
    for destination in destinations {
        for reader in &destination.readers {
            if reader.consumer == consumer && reader.selector.is_some() {
                return reader.selector.as_ref();
            }
        }
    }
    None
}

fn consumer_traits(consumer: &Consumer) -> Vec<String> {
    let flags = [
        (consumer.exclusive, "exclusive"),
        (consumer.durable, "durable"),
        (consumer.shared, "shared"),
        (consumer.has_sessions_per_destination(), "per destination"),
    ];
    let mut traits = Vec::new();
    for (is_set, name) in flags {
        if is_set {
            traits.push(name.to_owned());
        }
    }
    if let Some(prefetch) = consumer.prefetch {
        traits.push(format!("prefetch {}", format::count(prefetch.into())));
    }
    traits.extend(running_time(consumer.start, consumer.stop));
    if let outages @ 1.. = consumer.outages().len() {
        traits.push(format::counted(outages, "outage"));
    }
    traits.extend(consumer.uses.iter().map(|resource| format!("uses {resource}")));
    traits
}

fn service(service: &Service) -> String {
    let distribution = match service {
        Service::From(property) => return format!("time from {property}"),
        Service::Drawn(distribution) => distribution,
    };
    let time = |nanos: f64| format::millis(nanos / 1e6);
    let typically = match distribution {
        Distribution::Constant(0.0) => return "no processing time".to_owned(),
        Distribution::Constant(nanos) => time(*nanos),
        Distribution::Uniform { low, high } => format!("{} to {}", time(*low), time(*high)),
        Distribution::Pareto { min, .. } => format!("{} or more", time(*min)),
        Distribution::Exponential { mean } | Distribution::Normal { mean, .. } => {
            format!("about {}", time(*mean))
        }
        Distribution::LogNormal { mu, sigma } => {
            format!("about {}", time((mu + sigma * sigma / 2.0).exp()))
        }
        Distribution::Empirical(samples) => {
            format!("about {}", time(samples.iter().sum::<f64>() / samples.len() as f64))
        }
    };
    format!("{typically} a message")
}

/// When a client runs, unless that is all the time.
fn running_time(start: SimTime, stop: SimTime) -> Option<String> {
    let at = |time: SimTime| format::millis(time.since_start().as_millis_f64());
    match (start > SimTime::START, stop < SimTime::NEVER) {
        (true, true) => Some(format!("from {} to {}", at(start), at(stop))),
        (true, false) => Some(format!("from {}", at(start))),
        (false, true) => Some(format!("until {}", at(stop))),
        (false, false) => None,
    }
}

/// The sentences on which destinations there are, and how a message gets to them.
pub(super) fn layout(design: &Design, destinations: &[Destination]) -> String {
    let kind = design.kind.noun();
    let layout = match &design.layout {
        Layout::Single if destinations.len() == 1 => {
            return format!("One {kind} carries every message.");
        }
        Layout::Single => {
            return "One virtual topic carries every message, with a queue for each group that shares it."
                .to_owned();
        }
        Layout::VirtualTopic { selector_aware } => {
            let copies =
                if *selector_aware { "what a connected consumer selects" } else { "every message" };
            return format!("A virtual topic copies {copies} to a queue for each consumer group.");
        }
        Layout::PerConsumer => format!("A {kind} for each consumer group"),
        Layout::Split { by, buckets: None, .. } => {
            format!("A {kind} for each {}", by.join(" and "))
        }
        Layout::Split { by, apart, .. } if !apart.is_empty() => {
            let buckets = format::counted(destinations.len() - apart.len(), "bucket");
            format!(
                "A {kind} each for {} of {}, and {buckets} for the others",
                format::counted(apart.len(), "value"),
                by[0]
            )
        }
        Layout::Split { by, .. } => {
            let buckets = format::counted(destinations.len(), kind);
            format!("{buckets}, shared out by {}", by.join(" and "))
        }
        Layout::Listed(_) => format::counted(destinations.len(), "listed destination"),
    };
    let router = match design.routing {
        Routing::Producer => "The producer",
        Routing::Broker => "A router in the broker",
    };
    let choice = match (design.fan_out, design.take_turns) {
        (true, _) => "every one that accepts it",
        (_, true) => "the next in turn that accepts it",
        _ => "one of them",
    };
    format!("{layout}. {router} sends each message to {choice}.")
}

/// The sentence on where replies go, with a space before it. Empty if there are no replies.
pub(super) fn replies(design: &Design) -> &'static str {
    if design.producers.iter().all(|producer| producer.reply.is_none()) {
        return "";
    }
    match design.replies {
        Replies::Selector => " Replies share one further queue, with a selector for each request.",
        Replies::PerClient => " Replies go to a further queue for each client.",
        Replies::Temporary => " Each reply goes to a temporary queue of its own.",
    }
}
