//! The MBeans of ActiveMQ Classic: one for each destination, consumer and producer.

use serde_json::Value as Json;

use super::{Bean, Destinations};
use crate::Result;
use crate::observe::sample::{Broker, BrokerLimit, Destination, Subscription};
use crate::scenario::Kind;

/// What Classic adds to a body in `AverageMessageSize`.
const MESSAGE_OVERHEAD_BYTES: u64 = 1024;

/// A destination's kind, and its name as MBeans spell it.
type Key = (Kind, String);

#[derive(Default)]
pub(super) struct Beans {
    destinations: Destinations,
    subscriptions: Vec<(Key, Subscription)>,
    /// The destinations on which a producer is blocked.
    blocking: Vec<Key>,
}

impl Beans {
    pub fn add_destination(&mut self, bean: &Bean) -> Result<()> {
        self.destinations.insert(key(bean), destination(bean)?);
        Ok(())
    }

    pub fn add_consumer(&mut self, bean: &Bean) -> Result<()> {
        self.subscriptions.push((key(bean), subscription(bean)?));
        Ok(())
    }

    pub fn add_producer(&mut self, bean: &Bean) {
        if bean.is("ProducerBlocked") {
            self.blocking.push(key(bean));
        }
    }

    pub fn finish(mut self, broker: &Broker) -> Destinations {
        for destination in self.destinations.values_mut() {
            destination.blocked_by = blocking_limit(broker, destination);
        }
        for (key, subscription) in self.subscriptions {
            if let Some(destination) = self.destinations.get_mut(&key) {
                destination.subscribe(subscription);
            }
        }
        for key in self.blocking {
            if let Some(destination) = self.destinations.get_mut(&key) {
                destination.is_blocking = true;
            }
        }
        self.destinations
    }
}

/// A full store stops persistent messages only.
fn blocking_limit(broker: &Broker, destination: &Destination) -> Option<BrokerLimit> {
    if broker.is_disk_full && destination.is_persistent != Some(false) {
        Some(BrokerLimit::Disk)
    } else if broker.memory_percent >= Some(100) && destination.has_flow_control {
        Some(BrokerLimit::Memory)
    } else {
        None
    }
}

fn key(bean: &Bean) -> Key {
    let kind =
        if bean.key("destinationType").ends_with("Topic") { Kind::Topic } else { Kind::Queue };
    (kind, bean.key("destinationName").to_owned())
}

fn destination(bean: &Bean) -> Result<Destination> {
    let (kind, spelled) = key(bean);
    let size = bean.required("QueueSize")?;
    let memory_percent = bean.count("MemoryPercentUsage");
    let message_bytes = bean.count("AverageMessageSize").unwrap_or(0);
    let has_flow_control = bean.flag("ProducerFlowControl") != Some(false);
    let mut destination = Destination {
        mbean: bean.name.clone(),
        in_flight: bean.count("InFlightCount"),
        enqueued: bean.required("EnqueueCount")?,
        consumed: bean.required("DequeueCount")?,
        consumer_count: bean.required("ConsumerCount")?,
        producer_count: bean.count("ProducerCount"),
        memory_limit: bean.count("MemoryLimit"),
        memory_percent,
        is_blocking: memory_percent >= Some(100) && has_flow_control,
        has_flow_control,
        blocked_sends: bean.count("BlockedSends").unwrap_or(0),
        is_paused: bean.is("Paused"),
        groups: match bean.get("MessageGroups") {
            Some(Json::Object(groups)) => groups.len() as u64,
            // `query` prints `{group=consumer, …}`.
            Some(Json::String(groups)) => groups.matches('=').count() as u64,
            _ => 0,
        },
        is_prioritized: bean.flag("PrioritizedMessages"),
        is_persistent: match bean.count("StoreMessageSize") {
            Some(1..) => Some(true),
            // An empty store says nothing of a destination that is empty too.
            Some(0) if size > 0 => Some(false),
            _ => None,
        },
        mean_body_bytes: message_bytes.checked_sub(MESSAGE_OVERHEAD_BYTES),
        ..Destination::new(bean.text("Name").unwrap_or(&spelled), kind)
    };
    destination.is_dead_letter |= bean.is("DLQ");
    if kind == Kind::Queue {
        destination.depth = size;
        destination.page_size = bean.count("MaxPageSize");
        destination.expired = bean.count("ExpiredCount").unwrap_or(0);
        // A queue counts an expired message as dequeued too.
        destination.consumed = destination.consumed.saturating_sub(destination.expired);
    }
    Ok(destination)
}

fn subscription(bean: &Bean) -> Result<Subscription> {
    let client = bean.text("ClientId").unwrap_or(bean.key("clientId"));
    let name = bean.text("SubscriptionName");
    Ok(Subscription {
        id: format!("{} {}", bean.key("clientId"), bean.key("consumerId")),
        label: name.map_or(client.to_owned(), |name| format!("{client}:{name}")),
        selector: bean.text("Selector").map(str::to_owned),
        prefetch: Some(bean.required("PrefetchSize")?),
        instances: if bean.flag("Active") == Some(false) { 0 } else { 1 },
        held: bean.required("DispatchedQueueSize")?,
        pending: bean.count("PendingQueueSize").unwrap_or(0),
        consumed: bean.required("DequeueCounter")?,

        pending_limit: bean.positive("MaximumPendingQueueSize"),
        discarded: bean.count("DiscardedCount").unwrap_or(0),
        // `Durable` is false while the subscriber is offline.
        is_durable: name.is_some(),
        is_exclusive: bean.is("Exclusive"),
        priority: bean.count("Priority").unwrap_or(0),
        ..Subscription::default()
    })
}
