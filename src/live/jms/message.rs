//! A transfer as a JMS message, with typed properties.

use super::address;
use super::protocol::{Command, Reader};
use crate::engine::Span;
use crate::live::client::Inbox;
use crate::live::log::Answer;
use crate::live::plan::{Plan, selectors};
use crate::live::run::Run;
use crate::scenario::Replies;
use crate::selector::{Slot, Value};
use crate::traffic::workload::REDELIVERY_HEADERS;
use crate::vendor::{Vendor, millis};
use crate::{Error, Result};

/// Properties that a broker would act on: it might schedule the message, or route it elsewhere.
const RESERVED_PREFIXES: [&str; 7] =
    ["JMS", "AMQ", "_AMQ", "__AMQ", "HDR_", "scheduledJobId", "brokersim_"];
const KEYWORDS: [&str; 11] =
    ["NULL", "TRUE", "FALSE", "NOT", "AND", "OR", "BETWEEN", "LIKE", "IN", "IS", "ESCAPE"];
/// A reply has the default priority of JMS.
const REPLY_PRIORITY: u8 = 4;

/// How a value of the scenario gets into a message.
enum Carrier {
    Property,
    /// A field of the command, which takes text.
    Text(&'static str),
    /// An argument of the send, or a header that the broker sets as the scenario does.
    Implied,
}

fn carrier(name: &str) -> Option<Carrier> {
    let is_identifier = name.chars().all(|c| c.is_alphanumeric() || "_$".contains(c))
        && name.starts_with(|c: char| !c.is_numeric())
        && !KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(name));
    match name {
        "JMSType" => Some(Carrier::Text("type")),
        "JMSCorrelationID" => Some(Carrier::Text("correlation-id")),
        "JMSXGroupID" => Some(Carrier::Text("string:JMSXGroupID")),
        "JMSPriority" | "JMSDeliveryMode" => Some(Carrier::Implied),
        _ if REDELIVERY_HEADERS.contains(&name) => Some(Carrier::Implied),
        _ if RESERVED_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) => None,
        _ => is_identifier.then_some(Carrier::Property),
    }
}

/// A value that cannot be sent is left out, which matters only if a selector reads it.
pub(in crate::live) fn check_selectors(plan: &Plan) -> Result<()> {
    for selector in selectors(plan.topology) {
        for name in selector.identifiers() {
            if plan.workload.schema().slot(name).is_some() && carrier(name).is_none() {
                return Err(Error::bad_input(format!(
                    "a selector reads `{name}`, which a JMS client cannot set as the scenario does"
                ))
                .help("give the property another name"));
            }
        }
    }
    Ok(())
}

pub(super) fn with_destination(
    command: Command,
    plan: &Plan,
    vendor: Vendor,
    destination: usize,
) -> Command {
    command
        .with("kind", plan.kind(destination).noun())
        .with("name", address::destination(vendor, plan, destination))
}

pub(super) fn send(run: &Run, vendor: Vendor, transfer: usize) -> Command {
    describe(Command::new("send"), run, vendor, transfer)
}

/// Adds to `command` the message and the destination of a transfer.
pub(super) fn describe(
    command: Command,
    Run { plan, log, .. }: &Run,
    vendor: Vendor,
    index: usize,
) -> Command {
    let transfer = &log.transfers[index];
    let request = transfer.message;
    let message = &log.messages[request];
    let temporary = (plan.design.replies == Replies::Temporary)
        .then_some(Reader::Replies(Inbox::Request(request)));
    // Classic starts the time to live anew when it releases a delayed message.
    let counted_delay = if vendor == Vendor::Artemis { transfer.delay } else { Span::ZERO };
    let (kind, name) = address::entrance(vendor, plan, transfer.destination);
    let mut command = command
        .with("kind", kind.noun())
        .with("name", name)
        .with("id", plan.names.id(index))
        .with("size", message.size)
        .with("persistent", transfer.persistent)
        .with("priority", if transfer.is_reply { REPLY_PRIORITY } else { message.priority })
        .with("ttl", transfer.time_to_live().map_or(0, |ttl| millis(ttl + counted_delay)));
    if !transfer.delay.is_zero() {
        command = command.with("delay", millis(transfer.delay));
    }
    if transfer.is_reply {
        return command
            .with("correlation-id", plan.names.id(request))
            .with_some("inbox", temporary);
    }
    command = match (message.answer, temporary) {
        (Answer::NotAsked, _) => command,
        (_, Some(inbox)) => command.with("reply-inbox", inbox),
        _ => command
            .with("reply-queue", plan.name(plan.reply_queue(message.producer, message.number))),
    };
    for (slot, value) in message.values.iter().enumerate() {
        command = with_value(command, plan.workload.schema().name(Slot(slot)), value);
    }
    command
}

fn with_value(command: Command, name: &str, value: &Value) -> Command {
    let (kind, text) = match value {
        Value::Null => return command,
        Value::Bool(flag) => ("boolean", flag.to_string()),
        Value::Long(number) => ("long", number.to_string()),
        Value::Double(number) => ("double", format!("{number:?}").replace("inf", "Infinity")),
        Value::Text(text) => ("string", text.to_string()),
    };
    match carrier(name) {
        Some(Carrier::Property) => command.with(&format!("{kind}:{name}"), text),
        Some(Carrier::Text(key)) => command.with(key, text),
        Some(Carrier::Implied) | None => command,
    }
}
