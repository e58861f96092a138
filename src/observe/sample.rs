//! What a running broker says of itself at one moment.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use crate::scenario::Kind;
use crate::vendor::Vendor;

/// How a sample was taken, from the least detail to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Form {
    Dstat,
    QueueStat,
    Prometheus,
    Query,
    Jolokia,
}

/// Whether a sample has all of the broker's destinations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Extent {
    Whole,
    /// The broker has so many more.
    Lacks(usize),
    #[default]
    Unknown,
}

/// A limit of the whole broker, at which it takes no more messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BrokerLimit {
    Memory,
    Disk,
}

pub(crate) type DestinationKey = (Kind, String);

#[derive(Clone, Debug)]
pub(crate) struct Sample {
    /// The file or address that it came from.
    pub origin: String,
    pub form: Form,
    pub make: Vendor,
    pub broker: Broker,
    /// Whole seconds since 1970.
    pub timestamp: Option<u64>,
    pub extent: Extent,
    /// The broker's own destinations are left out, such as advisory topics.
    pub destinations: IndexMap<DestinationKey, Destination>,
}

impl Sample {
    pub(super) fn new(origin: &str, form: Form, make: Vendor) -> Self {
        Self {
            origin: origin.to_owned(),
            form,
            make,
            broker: Broker::default(),
            timestamp: None,
            extent: Extent::Unknown,
            destinations: IndexMap::new(),
        }
    }

    pub(super) fn add(&mut self, destination: Destination) {
        self.destinations.insert(destination.key(), destination);
    }

    pub fn queue(&self, name: &str) -> Option<&Destination> {
        self.destinations.get(&(Kind::Queue, name.to_owned()))
    }
}

/// In this and the types below, `None` is what the sample does not tell.
#[derive(Clone, Debug, Default)]
pub(crate) struct Broker {
    pub name: Option<String>,
    pub uptime_ms: Option<u64>,
    pub memory_limit: Option<u64>,
    pub memory_percent: Option<u64>,
    pub store_limit: Option<u64>,
    pub store_percent: Option<u64>,
    pub is_disk_full: bool,
}

/// Counters run from the broker's start. On Artemis a topic is a multicast address, and each of its
/// queues is a subscription.
#[derive(Clone, Debug)]
pub(crate) struct Destination {
    pub name: String,
    pub kind: Kind,
    pub(super) mbean: String,
    /// How long after the rest of its sample it was read, or before if negative.
    pub later_s: f64,
    /// Messages that are due and not yet acknowledged. On a topic, the backlog of the subscription
    /// that is furthest behind.
    pub depth: u64,
    /// The part of the depth that consumers hold.
    pub in_flight: Option<u64>,
    /// Messages that are not due yet, and so no part of the depth.
    pub scheduled: u64,
    pub enqueued: u64,
    /// Acknowledged by consumers, and so not expired. On a topic, copies.
    pub consumed: u64,
    /// Classic does not count it for a topic.
    pub expired: u64,
    /// Given up on after failed deliveries. Classic counts these as consumed.
    pub dead_lettered: Option<u64>,
    pub has_dead_letter_address: bool,
    /// Pushed out of a ring by newer messages.
    pub replaced: u64,
    pub ring_size: Option<u64>,
    /// Sent to its address, where it is the only queue of that. A full address enqueues fewer.
    pub routed: Option<u64>,
    pub consumer_count: u64,
    pub producer_count: Option<u64>,
    /// There may be fewer subscriptions than `consumer_count`.
    pub subscriptions: Vec<Subscription>,
    /// How many waiting messages the selectors see.
    pub page_size: Option<u64>,
    /// When the first waiting message was sent.
    pub head_timestamp: Option<u64>,
    pub memory_limit: Option<u64>,
    pub memory_percent: Option<u64>,
    /// A send cannot go through now.
    pub is_blocking: bool,
    pub blocked_sends: u64,
    pub has_flow_control: bool,
    /// The limit of the broker at which its sends wait now.
    pub blocked_by: Option<BrokerLimit>,
    /// It is full, and drops or refuses what is sent.
    pub is_dropping: bool,
    /// Artemis keeps a part of it in page files, where selectors do not see it.
    pub is_paging: bool,
    pub is_paused: bool,
    /// It serves one consumer alone, whatever the consumers ask for.
    pub is_exclusive: bool,
    /// It is where the broker puts dead or expired messages.
    pub is_dead_letter: bool,
    /// The message groups that have an owner.
    pub groups: u64,
    pub is_prioritized: Option<bool>,
    pub is_persistent: Option<bool>,
    pub mean_body_bytes: Option<u64>,
}

impl Destination {
    pub(super) fn new(name: &str, kind: Kind) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            mbean: String::new(),
            later_s: 0.0,
            depth: 0,
            in_flight: None,
            scheduled: 0,
            enqueued: 0,
            consumed: 0,
            expired: 0,
            dead_lettered: None,
            has_dead_letter_address: false,
            replaced: 0,
            ring_size: None,
            routed: None,
            consumer_count: 0,
            producer_count: None,
            subscriptions: Vec::new(),
            page_size: None,
            head_timestamp: None,
            memory_limit: None,
            memory_percent: None,
            is_blocking: false,
            blocked_sends: 0,
            has_flow_control: true,
            blocked_by: None,
            is_dropping: false,
            is_paging: false,
            is_paused: false,
            is_exclusive: false,
            is_dead_letter: name.split('.').any(|part| part.eq_ignore_ascii_case("DLQ")),
            groups: 0,
            is_prioritized: None,
            is_persistent: None,
            mean_body_bytes: None,
        }
    }

    pub fn key(&self) -> DestinationKey {
        (self.kind, self.name.clone())
    }

    pub fn has_groups(&self) -> bool {
        self.groups > 0
    }

    /// Messages that no consumer holds.
    pub fn waiting(&self) -> u64 {
        self.depth.saturating_sub(self.in_flight.unwrap_or(self.consumer_count))
    }

    /// Tells how each consumer acknowledges, from the `last` reading before this one.
    pub(super) fn follow_consumers(&mut self, last: &Self) {
        let earlier = FxHashMap::from_iter(last.subscriptions.iter().map(|it| (&it.id, it)));
        for subscription in &mut self.subscriptions {
            let Some(then) = earlier.get(&subscription.id) else { continue };
            subscription.acknowledging = match subscription.consumed.saturating_sub(then.consumed) {
                0 => then.acknowledging,
                finished if finished >= then.held => Acknowledging::InBatches,
                _ => Acknowledging::Steadily,
            };
        }
    }

    pub(super) fn subscribe(&mut self, subscription: Subscription) {
        if self.kind == Kind::Topic {
            self.depth = self.depth.max(subscription.backlog());
        }
        self.subscriptions.push(subscription);
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Subscription {
    /// Identifies the subscription from one sample to the next.
    pub id: String,
    /// How an operator finds it: by its client, or a durable one by its name.
    pub label: String,
    pub selector: Option<String>,
    /// `None` on Artemis, where the client's window counts bytes.
    pub prefetch: Option<u64>,
    /// The consumers that are connected to it: one, unless it is offline or shared.
    pub instances: u64,
    /// Delivered and not yet acknowledged.
    pub held: u64,
    /// On a topic, not yet delivered.
    pub pending: u64,
    pub consumed: u64,
    /// On Artemis: deliveries, with each redelivery.
    pub delivered: Option<u64>,
    pub pending_limit: Option<u64>,
    pub discarded: u64,
    pub is_durable: bool,
    pub is_exclusive: bool,
    pub priority: u64,
    pub acknowledging: Acknowledging,
}

/// How a consumer acknowledges, which only readings beyond the first two tell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Acknowledging {
    #[default]
    Unknown,
    /// It has finished a part of what it held, so the rest is a backlog.
    Steadily,
    /// It has finished all that it held at once, so what it holds is no backlog.
    InBatches,
}

impl Subscription {
    pub fn backlog(&self) -> u64 {
        self.held + self.pending
    }
}

/// A message's headers and properties, as a selector names them. There is no place for a body.
pub(crate) type Properties = serde_json::Map<String, serde_json::Value>;

/// Among the [`Properties`] of a dead letter on Classic: where it came from, as in `queue://orders`.
pub(crate) const ORIGINAL_DESTINATION: &str = "OriginalDestination";

/// The first messages of a queue.
#[derive(Clone, Debug)]
pub(crate) struct Browsed {
    pub queue: String,
    pub messages: Vec<Properties>,
    /// False where every property is given as text.
    pub is_typed: bool,
}
