//! The MBeans of Artemis: one for each address, and one for each of its queues.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Bean, Destinations};
use crate::Result;
use crate::observe::sample::{Broker, BrokerLimit, Destination, Subscription};
use crate::scenario::Kind;

/// An address gives its limit only as the share in use, in whole percent. From this share on, that
/// is exact enough to tell the limit.
const MIN_EXACT_PERCENT: u64 = 50;

#[derive(Default)]
pub(super) struct Beans {
    destinations: Destinations,
    /// The address of each of `destinations`.
    address_names: FxHashMap<(Kind, String), String>,
    addresses: FxHashMap<String, Address>,
    dead_letter_addresses: FxHashSet<String>,
}

struct Address {
    routed: u64,
    unrouted: u64,
    bytes: u64,
    percent: Option<u64>,
    is_paging: bool,
    is_dropping: bool,
}

impl Beans {
    pub fn add_address(&mut self, bean: &Bean) {
        let percent = bean.count("AddressLimitPercent");
        // Under the policies DROP and FAIL, a full address says that it is paging, and has no page.
        let has_no_page = match bean.count("NumberOfPages") {
            Some(pages) => pages == 0,
            None => percent >= Some(100),
        };
        let address = Address {
            routed: bean.count("RoutedMessageCount").unwrap_or(0),
            unrouted: bean.count("UnRoutedMessageCount").unwrap_or(0),
            bytes: bean.count("AddressSize").unwrap_or(0),
            percent,
            is_paging: bean.is("Paging") && !has_no_page,
            is_dropping: bean.is("Paging") && has_no_page,
        };
        self.addresses.insert(bean.key("address").to_owned(), address);
    }

    /// A multicast queue is a subscription to the topic that its address stands for.
    pub fn add_queue(&mut self, bean: &Bean) -> Result<()> {
        if bean.is("InternalQueue") {
            return Ok(());
        }
        let queue = queue(bean)?;
        for attribute in ["DeadLetterAddress", "ExpiryAddress"] {
            self.dead_letter_addresses.extend(bean.text(attribute).map(str::to_owned));
        }
        let address = bean.key("address");
        let is_multicast = bean.key("routing-type") == "multicast";
        let key = if is_multicast { (Kind::Topic, address.to_owned()) } else { queue.key() };
        self.address_names.entry(key.clone()).or_insert(address.to_owned());
        if is_multicast {
            let topic =
                self.destinations.entry(key).or_insert(Destination::new(address, Kind::Topic));
            add_subscription(topic, queue, bean);
        } else {
            self.destinations.insert(key, queue);
        }
        Ok(())
    }

    pub fn finish(mut self, broker: &Broker) -> Destinations {
        let limit = self.blocking_limit(broker);
        let mut destinations_on = FxHashMap::<&str, usize>::default();
        for name in self.address_names.values() {
            *destinations_on.entry(name).or_default() += 1;
        }
        for (key, destination) in &mut self.destinations {
            let name = &self.address_names[key];
            destination.is_dead_letter |= self.dead_letter_addresses.contains(name);
            destination.blocked_by = limit;
            let Some(address) = self.addresses.get(name) else { continue };
            address.apply_to(destination);
            if destination.kind == Kind::Queue && destinations_on[name.as_str()] == 1 {
                destination.routed = Some(address.routed);
            }
        }
        self.destinations
    }

    /// With its memory full, a broker whose policy is not BLOCK has addresses that page or drop.
    fn blocking_limit(&self, broker: &Broker) -> Option<BrokerLimit> {
        let goes_on = self.addresses.values().any(|it| it.is_paging || it.is_dropping);
        if broker.is_disk_full {
            Some(BrokerLimit::Disk)
        } else if broker.memory_percent >= Some(100) && !goes_on {
            Some(BrokerLimit::Memory)
        } else {
            None
        }
    }
}

impl Address {
    fn apply_to(&self, destination: &mut Destination) {
        if destination.kind == Kind::Topic {
            destination.enqueued = self.routed + self.unrouted;
        }
        destination.memory_percent = self.percent;
        destination.is_blocking = self.percent >= Some(100) && !self.is_paging && !self.is_dropping;
        destination.is_paging = self.is_paging;
        destination.is_dropping = self.is_dropping;
        if let Some(percent @ MIN_EXACT_PERCENT..) = self.percent {
            destination.memory_limit = Some(self.bytes * 100 / percent);
        }
    }
}

fn queue(bean: &Bean) -> Result<Destination> {
    let messages = bean.required("MessageCount")?;
    let scheduled = bean.count("ScheduledCount").unwrap_or(0);
    let mut queue = Destination {
        mbean: bean.name.clone(),
        depth: messages.saturating_sub(scheduled),
        scheduled,
        in_flight: Some(bean.required("DeliveringCount")?),
        enqueued: bean.required("MessagesAdded")?,
        consumed: bean.required("MessagesAcknowledged")?,
        expired: bean.count("MessagesExpired").unwrap_or(0),
        consumer_count: bean.required("ConsumerCount")?,
        head_timestamp: bean.positive("FirstMessageTimestamp"),
        is_paused: bean.is("Paused"),
        is_exclusive: bean.is("Exclusive"),
        groups: bean.count("GroupCount").unwrap_or(0),
        dead_lettered: bean.count("MessagesKilled"),
        has_dead_letter_address: bean.text("DeadLetterAddress").is_some(),
        ring_size: bean.positive("RingSize"),
        ..Destination::new(bean.key("queue"), Kind::Queue)
    };
    // A last-value queue replaces messages by design.
    if !bean.is("LastValue") && bean.text("LastValueKey").is_none() {
        // No attribute of a stock broker counts what a ring pushes out, but nothing else goes uncounted.
        let counted = messages + queue.consumed + queue.expired + queue.dead_lettered.unwrap_or(0);
        let uncounted = queue.ring_size.map(|_| queue.enqueued.saturating_sub(counted));
        queue.replaced = bean.count("MessagesReplaced").or(uncounted).unwrap_or(0);
    }
    if messages > 0 {
        queue.is_persistent =
            bean.count("DurableMessageCount").map(|durable| 2 * durable > messages);
        queue.mean_body_bytes = bean.count("PersistentSize").map(|bytes| bytes / messages);
    }
    Ok(queue)
}

/// `queue` is what was read from `bean`.
fn add_subscription(topic: &mut Destination, queue: Destination, bean: &Bean) {
    topic.enqueued = topic.enqueued.max(queue.enqueued);
    topic.consumed = topic.consumed.saturating_add(queue.consumed);
    topic.consumer_count = topic.consumer_count.saturating_add(queue.consumer_count);
    topic.mean_body_bytes = topic.mean_body_bytes.or(queue.mean_body_bytes);
    topic.is_paused |= queue.is_paused;
    topic.expired = topic.expired.saturating_add(queue.expired);
    if let Some(dead_lettered) = queue.dead_lettered {
        *topic.dead_lettered.get_or_insert(0) += dead_lettered;
    }
    topic.subscribe(Subscription {
        selector: bean.text("Filter").map(str::to_owned),
        instances: queue.consumer_count,
        held: queue.depth - queue.waiting(),
        pending: queue.waiting(),
        consumed: queue.consumed,
        pending_limit: queue.ring_size,
        discarded: queue.replaced,
        is_durable: bean.is("Durable"),
        id: queue.name.clone(),
        label: queue.name,
        ..Subscription::default()
    });
}
