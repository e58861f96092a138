//! The recommended design in the terms of whoever sets it up: routing and subscriptions.

use super::settings;
use crate::format;
use crate::report::document::Block;
use crate::scenario::{Assign, Layout, Routing};
use crate::study::advise::{Deployment, Subscription};
use crate::text::visible;

const HEADING: &str = "# The design that `brokersim advise` recommends. `brokersim run` takes this file as it is.\n\n";

/// At most `limit` destinations, and as many subscriptions of each.
pub(super) fn blocks(deployment: &Deployment, limit: usize) -> Vec<Block> {
    let settings = settings::block(deployment, limit);
    vec![Block::Paragraph(routing(deployment)), Block::Code(listing(deployment, limit)), settings]
}

pub(super) fn selectors(deployment: &Deployment) -> String {
    format!("{}\n\n{}", visible(&routing(deployment)), listing(deployment, usize::MAX))
}

/// The recommended scenario, as a file.
pub(super) fn scenario(deployment: &Deployment) -> String {
    format!("{HEADING}{}", deployment.toml)
}

/// How a message finds its destination.
pub(super) fn routing(deployment: &Deployment) -> String {
    let design = &deployment.scenario.designs[0];
    let sender = if design.routing == Routing::Broker {
        "A router in the broker sends"
    } else {
        "Producers send"
    };
    match &design.layout {
        Layout::Single => "Producers send every message to the one destination.".to_owned(),
        Layout::Split { by, buckets: Some(buckets), assign: Assign::Hash } => format!(
            "{sender} a message by its `{}`: the bucket is the CRC-32 of the values, joined by commas, mod {buckets}.",
            by.join("` and `")
        ),
        Layout::Split { by, buckets: Some(buckets), .. } => format!(
            "{sender} a message by its `{}`: with the values sorted and numbered from 0, number n goes to bucket n mod {buckets}.",
            by.join("` and `")
        ),
        _ if design.fan_out => {
            format!("{sender} a copy of a message to every destination that accepts it.")
        }
        _ => format!("{sender} a message to the first destination that accepts it."),
    }
}

fn listing(deployment: &Deployment, limit: usize) -> String {
    let more = |all: usize, indent: &str, noun| {
        (all > limit)
            .then(|| format!("{indent}... and {} more", format::counted(all - limit, noun)))
    };
    let mut lines = Vec::new();
    for destination in deployment.destinations.iter().take(limit) {
        lines.push(format!("{} {}", destination.kind, destination.name));
        lines.extend(destination.accepts.as_ref().map(|rule| format!("  accepts: {rule}")));
        for Subscription { consumer, instances, concurrency, prefetch, selector } in
            destination.subscriptions.iter().take(limit)
        {
            let buffer = settings::buffer(deployment, *prefetch);
            let instances = match concurrency {
                Some(it) => format!(
                    "{}, concurrency {it}",
                    format::counted(*instances as usize, "container")
                ),
                None => format::counted(*instances as usize, "instance"),
            };
            lines.push(format!("  consumer {consumer}: {instances}, {buffer}"));
            lines.extend(selector.as_ref().map(|selector| format!("    selector: {selector}")));
        }
        lines.extend(more(destination.subscriptions.len(), "  ", "consumer"));
    }
    lines.extend(more(deployment.destinations.len(), "", "destination"));
    // A selector may span lines, where a break is only a space.
    lines.iter().map(|line| visible(&line.replace(['\n', '\r'], " ")) + "\n").collect()
}
