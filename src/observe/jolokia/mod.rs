//! Jolokia, which serves a broker's MBeans as JSON: its replies here, and asking for them in `agent`.

mod agent;

use indexmap::IndexMap;
use rustc_hash::FxHashSet;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value as Json};

pub(super) use self::agent::Agent;
pub(crate) use self::agent::{Access, USUAL_INTERVAL, curl_line};
use super::beans::{self, Bean, Collector, Role};
use super::excerpt;
use super::observed::Dumps;
use super::sample::{Browsed, Form, ORIGINAL_DESTINATION, Properties, Sample, Subscription};
use crate::scenario::Kind;
use crate::{Error, Result};

const ADDRESSES: &str =
    "Jolokia is at /api/jolokia on Classic's console and /console/jolokia on Artemis's";

/// A value is parsed only if it is wanted, and an MBean at a time: a large broker has 100 MB of them.
#[derive(Deserialize)]
struct Reply<'a> {
    #[serde(default)]
    request: Request,
    #[serde(borrow)]
    value: Option<&'a RawValue>,
    status: Option<u16>,
    error: Option<String>,
    timestamp: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Request {
    mbean: String,
    operation: String,
}

pub(super) fn is_web_page(text: &str) -> bool {
    let start = text.trim_start().chars().take(14).collect::<String>().to_ascii_lowercase();
    start.starts_with("<html") || start == "<!doctype html"
}

/// Whether it is what a web server answered, rightly or not.
pub(super) fn is_reply(text: &str) -> bool {
    text.trim_start().starts_with(['{', '[', '<'])
}

/// Reads a reply, the list that answers several requests, or such replies one after another.
pub(super) fn read(text: &str, origin: &str, dumps: &mut Dumps) -> Result<()> {
    if text.trim_start().starts_with('<') {
        return Err(Error::bad_input(
            "it is a web page, such as a login page, and no reply of Jolokia",
        )
        .help(format!("check the login and the path: {ADDRESSES}")));
    }
    let replies = parse_replies(text)?;
    let mut collector = Collector::default();
    let earlier_browses = dumps.browsed.len();
    let mut consumers = None;
    let mut timestamp = None;
    let mut seen = FxHashSet::default();
    for reply in &replies {
        // Artemis fails this call if a consumer closes during it. The rest of the dump still holds.
        if reply.status == Some(500) && reply.request.operation.starts_with("listConsumers") {
            continue;
        }
        let value = reply.value()?;
        // An agent may leave the request out of its reply, so the value's own form says what it is.
        if value.starts_with("\"{") {
            consumers = Some(value);
        } else if value.starts_with('[') && reply.may_be_browse() {
            dumps.browsed.extend(browsed(&reply.request.mbean, value)?);
        } else if value.starts_with('{') {
            let beans = named_beans(&reply.request.mbean, value);
            // A second read of the same MBeans is a second sample.
            let repeats_request = reply.request.mbean == replies[0].request.mbean;
            if repeats_request && beans.iter().any(|(name, _)| seen.contains(name)) {
                let earlier = std::mem::take(&mut collector).finish(origin, Form::Jolokia);
                add_sample(dumps, earlier, timestamp, consumers.take())?;
                seen.clear();
            }
            collect(&mut collector, &beans)?;
            seen.extend(beans.into_iter().map(|(name, _)| name));
            timestamp = reply.timestamp;
        }
    }
    let sample = collector.finish(origin, Form::Jolokia);
    if sample.is_none() && consumers.is_none() && dumps.browsed.len() == earlier_browses {
        return Err(Error::bad_input("it holds no MBean of ActiveMQ Classic or Artemis")
            .help(format!("this gives a dump: {}", curl_line(None, None, None))));
    }
    add_sample(dumps, sample, timestamp, consumers)
}

fn parse_replies(text: &str) -> Result<Vec<Reply<'_>>> {
    let mut replies = Vec::new();
    for document in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let json = document.map_err(malformed)?.get();
        if json.starts_with('[') {
            replies.extend(parse::<Vec<Reply>>(json)?);
        } else {
            replies.push(parse(json)?);
        }
    }
    Ok(replies)
}

fn add_sample(
    dumps: &mut Dumps,
    sample: Option<Sample>,
    timestamp: Option<u64>,
    consumers: Option<&str>,
) -> Result<()> {
    if let Some(sample) = sample {
        dumps.samples.push(Sample { timestamp, ..sample });
    }
    let Some(consumers) = consumers else { return Ok(()) };
    let Some(sample) = dumps.samples.last_mut() else {
        return Err(Error::bad_input(
            "a list of consumers has to follow the dump that it belongs to",
        ));
    };
    add_artemis_consumers(sample, consumers)
}

impl<'a> Reply<'a> {
    fn may_be_browse(&self) -> bool {
        self.request.mbean.is_empty() || self.request.operation.starts_with("browse")
    }
    fn value(&self) -> Result<&'a str> {
        let Some(status) = self.status else { return Err(not_jolokia()) };
        if status == 200 {
            return Ok(self.value.map_or("[]", RawValue::get));
        }
        let first_line = self.error.as_deref().unwrap_or_default().lines().next();
        let reason = excerpt(first_line.unwrap_or("it gave no reason"), 300);
        let error = Error::bad_input(format!("Jolokia answered with error {status}: {reason}"));
        Err(match status {
            403 => error.help("the login needs a role that may read, and the Origin header (--origin) has to be one that jolokia-access.xml allows"),
            404 => error.help("the broker has to be started, with `useJmx` or `jmx-management-enabled` on"),
            _ => error,
        })
    }
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    serde_json::from_str(json).map_err(|_| not_jolokia())
}

fn not_jolokia() -> Error {
    Error::bad_input("it is JSON, but not a reply of Jolokia about a broker")
        .help("a metrics export goes to `init --counts`")
}

/// The text itself is not shown, as it may be a message's body.
fn malformed(fault: serde_json::Error) -> Error {
    if fault.is_eof() {
        Error::bad_input("it is cut short: the JSON does not end").help("take the dump again")
    } else {
        Error::bad_input(format!("it is not valid JSON: {fault}"))
    }
}

/// The name and the attributes of each MBean in the `value` of a read of `requested`.
fn named_beans<'a>(requested: &str, value: &'a str) -> Vec<(String, &'a str)> {
    let members = parse::<IndexMap<String, &RawValue>>(value).unwrap_or_default();
    if members.keys().all(|name| name.contains(':')) {
        return members.into_iter().map(|(name, attributes)| (name, attributes.get())).collect();
    }
    // The read of one MBean has only its attributes.
    let name = match members.get("Name") {
        Some(own) if requested.is_empty() => own.get(),
        _ => requested,
    };
    vec![(name.to_owned(), value)]
}

fn collect(collector: &mut Collector, beans: &[(String, &str)]) -> Result<()> {
    for (name, attributes) in beans {
        let keys = beans::keys(name);
        if keys.is_empty() {
            if let Some(bean) = unnamed_bean(parse(attributes).unwrap_or_default()) {
                collector.add(&bean)?;
            }
        } else if Role::of(&keys).is_some() {
            let attributes = parse(attributes).unwrap_or_default();
            collector.add(&Bean { name: name.clone(), keys, attributes })?;
        }
    }
    Ok(())
}

/// A destination's MBean by its attributes alone.
fn unnamed_bean(attributes: Map<String, Json>) -> Option<Bean> {
    let name = attributes.get("Name")?.as_str()?.to_owned();
    if attributes.contains_key("MessagesAdded") {
        Some(Bean::artemis_queue(attributes))
    } else if attributes.contains_key("QueueSize") {
        Some(Bean::classic_destination(&name, Kind::Queue, attributes))
    } else {
        None
    }
}

/// Artemis has no MBean for a consumer. It lists them as JSON within a string.
fn add_artemis_consumers(sample: &mut Sample, value: &str) -> Result<()> {
    let list: Json = parse(&parse::<String>(value)?)?;
    for consumer in list["data"].as_array().into_iter().flatten() {
        let key = (Kind::Queue, text_field(consumer, "queue").unwrap_or_default());
        if let Some(queue) = sample.destinations.get_mut(&key)
            && let Some(subscription) = artemis_subscription(consumer)
        {
            queue.subscribe(subscription);
        }
    }
    Ok(())
}

/// `None` on an older broker, which lacks the counts.
fn artemis_subscription(consumer: &Json) -> Option<Subscription> {
    let id = text_field(consumer, "id")?;
    let client = text_field(consumer, "clientID").or(text_field(consumer, "remoteAddress"));
    Some(Subscription {
        label: client.unwrap_or(id.clone()),
        id,
        selector: text_field(consumer, "filter"),
        instances: 1,
        held: beans::count(&consumer["messagesInTransit"])?,
        consumed: beans::count(&consumer["messagesAcknowledged"])?,
        delivered: beans::count(&consumer["messagesDelivered"]),
        ..Subscription::default()
    })
}

/// The text of a field, unless it is blank.
fn text_field(object: &Json, name: &str) -> Option<String> {
    let text = object[name].as_str()?;
    if text.trim().is_empty() { None } else { Some(text.to_owned()) }
}

/// `None` if neither `mbean` nor a message names the queue.
fn browsed(mbean: &str, value: &str) -> Result<Option<Browsed>> {
    let mut messages = Vec::new();
    for message in parse::<Vec<&RawValue>>(value)? {
        messages.push(properties(parse(message.get())?));
    }
    let keys = beans::keys(mbean);
    let mut queue = keys.get("destinationName").or(keys.get("queue")).map_or("", String::as_str);
    // Classic replaces some characters of a name in that of its MBean, but not in a message.
    if (queue.is_empty() || queue.contains(['_', '&']))
        && let Some(first) = messages.first()
        && let Some(Json::String(address)) = first.get("JMSDestination")
        && let Some(name) = address.strip_prefix("queue://")
    {
        queue = name;
    }
    if queue.is_empty() {
        return Ok(None);
    }
    Ok(Some(Browsed { queue: queue.to_owned(), messages, is_typed: true }))
}

/// Takes only what a selector can read, and where a dead letter came from.
fn properties(message: Map<String, Json>) -> Properties {
    let mut properties = Properties::new();
    for (name, value) in message {
        match value {
            Json::Object(typed) if name.ends_with("Properties") => {
                add_properties(&mut properties, typed);
            }
            value => properties.extend(header(name, value)),
        }
    }
    properties
}

fn add_properties(properties: &mut Properties, typed: Map<String, Json>) {
    for (name, value) in typed {
        if value.is_object() || value.is_array() {
            continue;
        }
        // Artemis shows the sections of an AMQP message, and its own bookkeeping.
        let name = name.strip_prefix("applicationProperties.").unwrap_or(&name);
        if name == "_AMQ_GROUP_ID" {
            properties.insert("JMSXGroupID".to_owned(), value);
        } else if !name.trim_start_matches('_').starts_with("AMQ_") {
            properties.insert(name.to_owned(), value);
        }
    }
}

/// A field of a message as a JMS header, if it is one.
fn header(name: String, value: Json) -> Option<(String, Json)> {
    match (name.as_str(), value) {
        ("priority", value) => Some(("JMSPriority".to_owned(), value)),
        ("durable", Json::Bool(is_durable)) => {
            let mode = if is_durable { "PERSISTENT" } else { "NON_PERSISTENT" };
            Some(("JMSDeliveryMode".to_owned(), mode.into()))
        }
        ("JMSDeliveryMode", Json::String(mode)) => Some((name, mode.replace('-', "_").into())),
        (ORIGINAL_DESTINATION, value @ Json::String(_)) => Some((name, value)),
        (_, value) if name.starts_with("JMS") && !value.is_null() => Some((name, value)),
        _ => None,
    }
}
