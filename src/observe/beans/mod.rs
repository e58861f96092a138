//! A broker's MBeans as a [`Sample`], whether Jolokia or `activemq query` gave them.

mod artemis;
mod classic;

use std::str::Chars;

use indexmap::IndexMap;
use serde_json::{Map, Value as Json};

use super::sample::{Broker, Destination, Extent, Form, Sample};
use crate::order::Order;
use crate::scenario::Kind;
use crate::text::visible;
use crate::vendor::Vendor;
use crate::{Error, Result};

/// The attributes that are read. A broker is asked for these alone.
pub(super) const ATTRIBUTES: &str = "Name Address UptimeMillis MemoryLimit MemoryPercentUsage \
    StoreLimit StorePercentUsage QueueSize InFlightCount EnqueueCount DequeueCount ExpiredCount \
    ConsumerCount ProducerCount MaxPageSize ProducerFlowControl BlockedSends Paused DLQ MessageGroups \
    PrioritizedMessages StoreMessageSize AverageMessageSize ProducerBlocked ClientId SubscriptionName \
    Selector PrefetchSize Active DispatchedQueueSize PendingQueueSize DequeueCounter DiscardedCount \
    MaximumPendingQueueSize Exclusive Priority GlobalMaxSize AddressMemoryUsagePercentage \
    AddressSize AddressLimitPercent Paging RoutedMessageCount UnRoutedMessageCount InternalQueue \
    MessageCount ScheduledCount DeliveringCount MessagesAdded MessagesAcknowledged MessagesReplaced \
    MessagesExpired FirstMessageTimestamp Filter Durable RingSize GroupCount DurableMessageCount \
    PersistentSize DeadLetterAddress ExpiryAddress MessagesKilled NumberOfPages LastValue LastValueKey \
    DiskStoreUsage MaxDiskUsage Queues QueueCount";

pub(super) const ADVISORY: &str = "ActiveMQ.Advisory.";
/// No real counter comes near this, and sums of such numbers cannot overflow.
const MAX_COUNT: f64 = 1e14;

/// The keys of an MBean's name.
pub(super) type Keys = IndexMap<String, String>;

/// The keys of `domain:key=value,key="value"`.
pub(super) fn keys(name: &str) -> Keys {
    let (_, list) = name.split_once(':').unwrap_or_default();
    pairs(list)
}

/// Reads `key=value,key="value"`.
pub(super) fn pairs(list: &str) -> Keys {
    let mut keys = Keys::new();
    let mut rest = list.chars();
    loop {
        let key: String = rest.by_ref().take_while(|&character| character != '=').collect();
        if key.is_empty() {
            return keys;
        }
        keys.insert(key, take_value(&mut rest));
    }
}

/// Takes a key's value and the comma after it.
fn take_value(rest: &mut Chars) -> String {
    let mut value = String::new();
    let mut is_quoted = false;
    while let Some(character) = rest.next() {
        match character {
            ',' if !is_quoted => break,
            '"' => is_quoted = !is_quoted,
            '\\' if is_quoted => match rest.next() {
                Some('n') => value.push('\n'),
                escaped => value.extend(escaped),
            },
            _ => value.push(character),
        }
    }
    value
}

pub(super) struct Bean {
    pub name: String,
    pub keys: Keys,
    pub attributes: Map<String, Json>,
}

/// What an MBean stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Broker(Vendor),
    Destination,
    Consumer,
    Producer,
    Address,
    Queue,
}

impl Role {
    /// `None` for the many that tell nothing about a user's destinations.
    pub fn of(keys: &Keys) -> Option<Self> {
        let key = |name| keys.get(name).map(String::as_str);
        if let Some(destination) = key("destinationName") {
            return match key("endpoint") {
                _ if destination.starts_with(ADVISORY) => None,
                // An MBean with further keys is some part of the destination.
                None if keys.len() <= 4 => Some(Self::Destination),
                Some("Consumer") => Some(Self::Consumer),
                Some("Producer") => Some(Self::Producer),
                _ => None,
            };
        }
        match (key("component"), key("subcomponent")) {
            (Some("addresses"), None) => Some(Self::Address),
            (Some("addresses"), Some("queues")) => Some(Self::Queue),
            _ if keys.len() == 2 && key("brokerName").is_some() => {
                Some(Self::Broker(Vendor::Classic))
            }
            _ if keys.len() == 1 && key("broker").is_some() => Some(Self::Broker(Vendor::Artemis)),
            _ => None,
        }
    }

    fn vendor(self) -> Vendor {
        match self {
            Self::Broker(vendor) => vendor,
            Self::Destination | Self::Consumer | Self::Producer => Vendor::Classic,
            Self::Address | Self::Queue => Vendor::Artemis,
        }
    }
}

impl Bean {
    /// A destination of Classic, from a form that does not name its MBean.
    pub fn classic_destination(name: &str, kind: Kind, attributes: Map<String, Json>) -> Self {
        let kind = if kind == Kind::Topic { "Topic" } else { "Queue" };
        Self::named(name, [("destinationType", kind), ("destinationName", name)], attributes)
    }

    /// A queue of Artemis, from a form that does not name its MBean.
    pub fn artemis_queue(attributes: Map<String, Json>) -> Self {
        let text =
            |name| attributes.get(name).and_then(Json::as_str).unwrap_or_default().to_owned();
        let [name, address, routing] = ["Name", "Address", "RoutingType"].map(text);
        let keys = [
            ("component", "addresses"),
            ("subcomponent", "queues"),
            ("address", &address),
            ("queue", &name),
            ("routing-type", &routing.to_lowercase()),
        ];
        Self::named(&name, keys, attributes)
    }

    fn named<const N: usize>(
        name: &str,
        keys: [(&str, &str); N],
        attributes: Map<String, Json>,
    ) -> Self {
        let keys = Keys::from(keys.map(|(key, value)| (key.to_owned(), value.to_owned())));
        Self { name: format!("`{name}`"), keys, attributes }
    }
    fn key(&self, name: &str) -> &str {
        self.keys.get(name).map_or("", String::as_str)
    }

    fn get(&self, name: &str) -> Option<&Json> {
        debug_assert!(ATTRIBUTES.contains(name), "a broker is not asked for {name}");
        self.attributes.get(name)
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_str().filter(|text| !text.trim().is_empty())
    }

    fn flag(&self, name: &str) -> Option<bool> {
        match self.get(name)? {
            Json::String(text) => text.parse().ok(),
            json => json.as_bool(),
        }
    }

    fn is(&self, name: &str) -> bool {
        self.flag(name) == Some(true)
    }

    fn count(&self, name: &str) -> Option<u64> {
        count(self.get(name)?)
    }

    /// A count where zero or less stands for none.
    fn positive(&self, name: &str) -> Option<u64> {
        self.count(name).filter(|&count| count > 0)
    }

    fn required(&self, name: &str) -> Result<u64> {
        self.count(name).ok_or_else(|| {
            Error::bad_input(format!("{} has no number for {name}", visible(&self.name)))
                .help("the dump is cut short, or was limited to other attributes or to a size")
        })
    }
}

/// A number, or text that holds one. Brokers' gauges can slip below zero.
pub(super) fn count(json: &Json) -> Option<u64> {
    let number = match json {
        Json::String(text) => text.trim().parse().ok()?,
        _ => json.as_f64()?,
    };
    Some(number.clamp(0.0, MAX_COUNT) as u64)
}

/// Destinations by their kind and the name that other MBeans refer to.
type Destinations = IndexMap<(Kind, String), Destination>;

/// Takes MBeans in any order.
#[derive(Default)]
pub(super) struct Collector {
    vendor: Option<Vendor>,
    broker: Broker,
    /// How many queues the broker says that it has, and how many had an MBean.
    queues_listed: Option<usize>,
    queues_read: usize,
    classic: classic::Beans,
    artemis: artemis::Beans,
}

impl Collector {
    /// An MBean that tells nothing about a user's destinations is passed over.
    pub fn add(&mut self, bean: &Bean) -> Result<()> {
        let Some(role) = Role::of(&bean.keys) else { return Ok(()) };
        if let Some(name) = bean.keys.get("brokerName").or(bean.keys.get("broker"))
            && let Some(earlier) = self.broker.name.replace(name.clone())
            && earlier != *name
        {
            let cause =
                format!("it holds two brokers, `{}` and `{}`", visible(&earlier), visible(name));
            return Err(Error::bad_input(cause).help(
                "dump one of them, as with the MBean pattern org.apache.activemq:brokerName=NAME,*",
            ));
        }
        self.vendor = Some(role.vendor());
        match role {
            Role::Broker(_) => {
                self.broker = broker(bean, self.broker.name.take());
                self.queues_listed = queues_listed(bean);
            }
            Role::Destination => self.classic.add_destination(bean)?,
            Role::Consumer => self.classic.add_consumer(bean)?,
            Role::Producer => self.classic.add_producer(bean),
            Role::Address => self.artemis.add_address(bean),
            Role::Queue => self.artemis.add_queue(bean)?,
        }
        let is_classic_queue = role == Role::Destination && bean.key("destinationType") == "Queue";
        if is_classic_queue || role == Role::Queue {
            self.queues_read += 1;
        }
        Ok(())
    }

    /// `None` if no MBean was a broker's.
    pub fn finish(self, origin: &str, form: Form) -> Option<Sample> {
        let mut sample = Sample::new(origin, form, self.vendor?);
        sample.extent = match self.queues_listed {
            Some(listed) if listed > self.queues_read => Extent::Lacks(listed - self.queues_read),
            Some(_) => Extent::Whole,
            None => Extent::Unknown,
        };
        let classic = self.classic.finish(&self.broker);
        let artemis = self.artemis.finish(&self.broker);
        sample.broker = self.broker;
        for (_, mut destination) in classic.into_iter().chain(artemis) {
            destination.subscriptions.order_by(|one, other| one.id.cmp(&other.id));
            sample.add(destination);
        }
        Some(sample)
    }
}

fn broker(bean: &Bean, name: Option<String>) -> Broker {
    Broker {
        name,
        uptime_ms: bean.count("UptimeMillis"),
        memory_limit: bean.count("MemoryLimit").or(bean.count("GlobalMaxSize")),
        memory_percent: bean
            .count("MemoryPercentUsage")
            .or(bean.count("AddressMemoryUsagePercentage")),
        store_limit: bean.count("StoreLimit"),
        store_percent: bean.count("StorePercentUsage"),
        is_disk_full: bean.count("StorePercentUsage") >= Some(100) || is_over_disk_usage(bean),
    }
}

/// Artemis gives the usage as a share, and its limit in percent or as -1.
fn is_over_disk_usage(bean: &Bean) -> bool {
    let usage = bean.get("DiskStoreUsage").and_then(Json::as_f64).unwrap_or(0.0);
    bean.positive("MaxDiskUsage").is_some_and(|limit| 100.0 * usage >= limit as f64)
}

fn queues_listed(bean: &Bean) -> Option<usize> {
    match bean.get("Queues") {
        Some(Json::Array(queues)) => Some(queues.len()),
        _ => Some(bean.count("QueueCount")? as usize),
    }
}
