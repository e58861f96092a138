//! The recommended design in the terms of whoever sets it up: selectors, and ActiveMQ's policy.

use maud::html;

use crate::format;
use crate::report::document::Block;
use crate::scenario::{Assign, Kind, Layout, Routing, WhenFull};
use crate::study::advise::{Deployed, Deployment, Subscription};
use crate::text::visible;
use crate::topology::Destination;

/// ActiveMQ's own `expireMessagesPeriod`.
const DEFAULT_SWEEP_MS: u64 = 30_000;

const HEADING: &str = "# The design that `brokersim advise` recommends. `brokersim run` takes this file as it is.\n\n";

/// At most `limit` destinations, and as many subscriptions of each.
pub(super) fn blocks(deployment: &Deployment, limit: usize) -> Vec<Block> {
    let policy =
        Block::Titled("For activemq.xml".into(), vec![Block::Code(policy(deployment, limit))]);
    vec![Block::Paragraph(routing(deployment)), Block::Code(listing(deployment, limit)), policy]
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
            let prefetch = prefetch.map_or_else(|| "unlimited".to_owned(), |it| it.to_string());
            let instances = match concurrency {
                Some(it) => format!(
                    "{}, concurrency {it}",
                    format::counted(*instances as usize, "container")
                ),
                None => format::counted(*instances as usize, "instance"),
            };
            lines.push(format!("  consumer {consumer}: {instances}, prefetch {prefetch}"));
            lines.extend(selector.as_ref().map(|selector| format!("    selector: {selector}")));
        }
        lines.extend(more(destination.subscriptions.len(), "  ", "consumer"));
    }
    lines.extend(more(deployment.destinations.len(), "", "destination"));
    // A selector may span lines, where a break is only a space.
    lines.iter().map(|line| visible(&line.replace(['\n', '\r'], " ")) + "\n").collect()
}

/// A `destinationPolicy` with an entry for each destination.
pub(super) fn policy(deployment: &Deployment, limit: usize) -> String {
    let destinations = deployment.destinations.iter().zip(&deployment.topology).take(limit);
    let mut entries: String =
        destinations.map(|(deployed, destination)| entry(deployed, destination)).collect();
    if deployment.destinations.len() > limit {
        entries += "      <!-- and so on for the other destinations -->\n";
    }
    format!(
        "<destinationPolicy>\n  <policyMap>\n    <policyEntries>\n{entries}    </policyEntries>\n  </policyMap>\n</destinationPolicy>\n"
    )
}

fn entry(deployed: &Deployed, destination: &Destination) -> String {
    let (settings, is_queue) = (&destination.settings, destination.kind == Kind::Queue);
    let mut prefetches = deployed.subscriptions.iter().map(|subscription| subscription.prefetch);
    let shared_prefetch =
        prefetches.next().flatten().filter(|&first| prefetches.all(|other| other == Some(first)));
    let sweep_ms = settings.expiry_period.map_or(0, |period| period.as_millis_f64().ceil() as u64);
    let attributes = [
        (deployed.kind, Some(deployed.name.clone())),
        ("maxPageSize", settings.page_size.filter(|_| is_queue).map(|size| size.to_string())),
        (
            "queuePrefetch",
            shared_prefetch.filter(|_| is_queue).map(|prefetch| prefetch.to_string()),
        ),
        ("memoryLimit", settings.memory_limit.map(|bytes| bytes.to_string())),
        ("sendFailIfNoSpace", (settings.when_full == WhenFull::Reject).then(|| true.to_string())),
        ("prioritizedMessages", settings.prioritized.then(|| true.to_string())),
        (
            "expireMessagesPeriod",
            Some(sweep_ms.to_string()).filter(|_| sweep_ms != DEFAULT_SWEEP_MS),
        ),
    ];
    let written = |(name, value): (&str, Option<String>)| {
        value.map(|value| format!(" {name}=\"{}\"", html! { (value) }.into_string()))
    };
    let attributes: String = attributes.into_iter().filter_map(written).collect();
    let child = match (is_queue, settings.pending_limit) {
        (true, _) if settings.memory_limit.is_some() && settings.when_full != WhenFull::Spool => {
            "<pendingQueuePolicy><vmQueueCursor/></pendingQueuePolicy>".to_owned()
        }
        (false, Some(limit)) => {
            format!(
                "<pendingMessageLimitStrategy>\n          <constantPendingMessageLimitStrategy limit=\"{limit}\"/>\n        </pendingMessageLimitStrategy>"
            )
        }
        _ => return format!("      <policyEntry{attributes}/>\n"),
    };
    format!("      <policyEntry{attributes}>\n        {child}\n      </policyEntry>\n")
}
