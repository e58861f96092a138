//! The recommended design in the terms of whoever sets it up: routing and subscriptions.

use super::settings;
use crate::commands::advise::{Deployment, Subscription};
use crate::format;
use crate::render::csv::{Csv, Field};
use crate::render::document::Block;
use crate::scenario::{
    Ack, Assign, Cache, Consumer, Container, Design, Kind, Layout, Redelivery, RedeliveryPolicy,
    Replies, Routing, USUAL_IDLE_RECEIVES,
};
use crate::selector::Value;
use crate::text::visible;
use crate::traffic::topology::{Destination, plain};
use crate::vendor::Vendor;

const HEADING: &str = "# The design that `brokersim advise` recommends. `brokersim run` takes this file as it is.\n\n";

pub(super) const ROUTING_TABLE: &str = "routing.csv";
/// A sentence names so many of the values that are set apart.
const MAX_NAMED_APART: usize = 12;

/// At most `limit` destinations, and as many subscriptions of each.
pub(super) fn blocks(deployment: &Deployment, limit: usize) -> Vec<Block> {
    let settings = settings::block(deployment, limit);
    vec![Block::Paragraph(routing(deployment)), Block::Code(listing(deployment, limit)), settings]
}

pub(super) fn selectors(deployment: &Deployment) -> String {
    format!("{}\n\n{}", visible(&routing(deployment)), listing(deployment, usize::MAX))
}

/// Each value of a split into buckets with its destination, as CSV. `None` for any other layout.
pub(super) fn routing_table(deployment: &Deployment) -> Option<Vec<u8>> {
    let Layout::Split { by, buckets: Some(_), .. } = &deployment.design().layout else {
        return None;
    };
    let mut csv = Csv::new(by.iter().map(String::as_str).chain(["destination"]));
    for (values, destination) in &deployment.routing_table {
        let texts = Vec::from_iter(values.iter().map(|value| plain(value).unwrap_or_default()));
        let mut fields = Vec::new();
        for (value, text) in values.iter().zip(&texts) {
            fields.push(if let Value::Long(whole) = *value {
                Field::Whole(whole)
            } else {
                Field::Text(text)
            });
        }
        csv.row(fields.into_iter().chain([Field::Text(destination)]));
    }
    Some(csv.finish())
}

/// The recommended scenario, as a file.
pub(super) fn scenario(deployment: &Deployment) -> String {
    format!("{HEADING}{}", deployment.toml)
}

/// How a message finds its destination, and a reply its way back.
pub(super) fn routing(deployment: &Deployment) -> String {
    let design = deployment.design();
    let replies = match design.replies {
        _ if design.producers.iter().all(|producer| producer.reply.is_none()) => "",
        Replies::Selector => " Replies share one queue, from which each client selects its own.",
        Replies::PerClient => " Each client has a reply queue of its own.",
        Replies::Temporary => " Each request has a temporary reply queue.",
    };
    let shares = (0..design.consumers.len()).any(|index| design.shares_by_virtual_topic(index));
    let sharing = if shares {
        " Classic has no shared subscriptions, so instances share the queue of a virtual topic."
    } else {
        ""
    };
    let mut text = routing_of_requests(design);
    if let Some(reason) = deployment.setup().missing_router() {
        text += &format!(
            " The broker's settings below do not set that router up, as {reason}. Until you do, \
         producers have to send to each destination themselves."
        );
    }
    text = text + sharing + replies;
    for producer in &design.producers {
        if let Some(ttl) = producer.ttl {
            let ttl = format::millis(ttl.as_millis_f64());
            text += &format!(" `{}` sends with a time to live of {ttl}.", producer.name);
        }
    }
    text
}

fn routing_of_requests(design: &Design) -> String {
    let sender = if design.routing == Routing::Broker {
        "A router in the broker sends"
    } else {
        "Producers send"
    };
    match &design.layout {
        Layout::Single => format!(
            "Producers send every message to the one {}.",
            if design.kind == Kind::Topic { "topic" } else { "destination" }
        ),
        Layout::Split { by, buckets: Some(buckets), assign, apart } => {
            let mut text = format!("{sender} a message by its `{}`", by.join("` and `"));
            let mut values = "the values";
            if !apart.is_empty() {
                let names = format::listed(apart.iter().map(Value::to_string), MAX_NAMED_APART);
                text += &format!(". A destination of its own is for {names}. For any other");
                values = "those";
            }
            let rule = match assign {
                Assign::Hash => format!(
                    "the bucket is the CRC-32 of the values, joined by commas, mod {buckets}"
                ),
                Assign::Turn => format!(
                    "with {values} sorted and numbered from 0, number n goes to bucket n mod {buckets}"
                ),
            };
            format!("{text}: {rule}. With `--out`, {ROUTING_TABLE} lists each.")
        }
        Layout::VirtualTopic { .. } => {
            "Producers send every message to a virtual topic, which copies it to its queues."
                .to_owned()
        }
        _ if design.take_turns => {
            format!("{sender} a message to one of the destinations that accept it, in turn.")
        }
        _ if design.fan_out => {
            format!("{sender} a copy of a message to every destination that accepts it.")
        }
        _ => format!("{sender} a message to the first destination that accepts it."),
    }
}

fn listing(deployment: &Deployment, limit: usize) -> String {
    let mut lines = Vec::new();
    let destinations = deployment.destinations.iter().zip(&deployment.topology);
    for (deployed, destination) in destinations.take(limit) {
        lines.push(format!("{} {}", deployed.kind, deployed.name));
        if let Some(entrance) = &deployed.fed_by {
            lines.push(format!("  producers send to: {entrance}"));
        }
        if let Some(rule) = &deployed.accepts {
            lines.push(format!("  accepts: {rule}"));
        }
        for subscription in deployed.subscriptions.iter().take(limit) {
            lines.extend(subscription_lines(deployment, destination, subscription));
        }
        if deployed.subscriptions.len() > limit {
            let omitted = format::counted(deployed.subscriptions.len() - limit, "consumer");
            lines.push(format!("  ... and {omitted} more"));
        }
    }
    if deployment.destinations.len() > limit {
        let omitted = format::counted(deployment.destinations.len() - limit, "destination");
        lines.push(format!("... and {omitted} more"));
    }
    // A selector may span lines, where a break is only a space.
    lines.iter().map(|line| visible(&line.replace(['\n', '\r'], " ")) + "\n").collect()
}

fn subscription_lines(
    deployment: &Deployment,
    destination: &Destination,
    subscription: &Subscription,
) -> Vec<String> {
    let design = deployment.design();
    let count = subscription.instances as usize;
    let instances = match &subscription.concurrency {
        Some(range) => format!("{}, concurrency {range}", format::counted(count, "container")),
        None => format::counted(count, "instance"),
    };
    let prefetch = deployment.vendor.prefetch_setting(design, subscription.prefetch);
    let mut lines = vec![format!("  consumer {}: {instances}, {prefetch}", subscription.consumer)];
    if let Some(selector) = &subscription.selector {
        lines.push(format!("    selector: {selector}"));
    }
    let settings =
        client_settings(&design.consumers[subscription.index], destination, deployment.vendor);
    if !settings.is_empty() {
        lines.push(format!("    client: {}", settings.join("; ")));
    }
    lines
}

/// What the simulation took the client to do, where that is not what a plain listener does.
fn client_settings(consumer: &Consumer, destination: &Destination, vendor: Vendor) -> Vec<String> {
    let mut settings = Vec::new();
    match consumer.ack {
        Ack::OnReceive if consumer.container.is_some() => {
            settings.push("not transacted, AUTO_ACKNOWLEDGE".to_owned())
        }
        Ack::After | Ack::OnReceive => {}
        Ack::Transacted => settings.push(format!("transacted, {} to a commit", consumer.batch)),
        Ack::Client => settings.push(format!("CLIENT_ACKNOWLEDGE, {} at a time", consumer.batch)),
        Ack::Optimized => settings.push("optimizeAcknowledge".to_owned()),
    }
    settings.extend(consumer.container.map(container_settings).unwrap_or_default());
    let is_queue = destination.kind == Kind::Queue;
    if is_queue && consumer.exclusive {
        settings.push("exclusive".to_owned());
    }
    if is_queue && consumer.priority > 0 {
        settings.push(format!("priority {}", consumer.priority));
    }
    if !is_queue && consumer.durable {
        settings.push("durable".to_owned());
    }
    if !is_queue && consumer.shared {
        settings.push("shared".to_owned());
    }
    let policy = consumer.redelivery_policy(&destination.settings);
    if consumer.can_fail() && policy.by == Redelivery::Client {
        settings.push(redelivery(&policy));
    }
    if vendor == Vendor::Classic && policy.by == Redelivery::Broker {
        settings.push("maximumRedeliveries=0, so that the broker redelivers".to_owned());
    }
    settings
}

/// Where a container differs from Spring Boot's.
fn container_settings(container: Container) -> Vec<String> {
    let mut settings = Vec::new();
    match container.cache {
        Cache::Consumer => {}
        Cache::Session => settings.push("CACHE_SESSION".to_owned()),
        Cache::None => settings.push("CACHE_NONE".to_owned()),
    }
    if let Some(most) = container.max_messages_per_task {
        settings.push(format!("maxMessagesPerTask={most}"));
    }
    if container.idle_receives_per_task != Some(USUAL_IDLE_RECEIVES) {
        let most = container.idle_receives_per_task.map_or(-1, i64::from);
        settings.push(format!("idleReceivesPerTaskLimit={most}"));
    }
    settings
}

fn redelivery(policy: &RedeliveryPolicy) -> String {
    let limit = match policy.max {
        Some(max) => format!("at most {}", format::counted(max as usize, "time")),
        None => "without limit".to_owned(),
    };
    let delay = format::millis(policy.delay.as_millis_f64());
    let mut text = format!("redelivery {limit}, after {delay}");
    if policy.backoff.factor > 1.0 {
        text += &format!(", growing {}-fold", policy.backoff.factor);
        if let Some(ceiling) = policy.backoff.max {
            text += &format!(" up to {}", format::millis(ceiling.as_millis_f64()));
        }
    }
    text
}
