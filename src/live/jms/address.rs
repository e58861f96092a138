//! How each broker's client is told a scenario's settings: in the options of addresses.
//!
//! The client in the JVM is Classic's or Artemis's.

use std::fmt::Display;

use crate::live::endpoint::Endpoint;
use crate::live::plan::Plan;
use crate::scenario::{Ack, Consumer, Kind, Producer, Redelivery, RedeliveryPolicy, WhenFull};
use crate::vendor::activemq::redelivery_options;
use crate::vendor::{Vendor, java_int};

/// The address of a broker or the name of a destination, and its options.
pub(super) struct Address(String);

impl Address {
    fn with(self, key: &str, value: &dyn Display) -> Self {
        let Self(text) = self;
        let separator = if text.contains('?') { '&' } else { '?' };
        Self(format!("{text}{separator}{key}={value}"))
    }

    fn with_flag(self, key: &str, is_set: bool) -> Self {
        if is_set { self.with(key, &true) } else { self }
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

pub(super) fn url(vendor: Vendor, endpoint: &Endpoint) -> Address {
    if vendor == Vendor::Classic {
        // With advisories, a reply can be refused because word of its temporary queue is late.
        return Address(endpoint.to_string()).with("jms.watchTopicAdvisories", &false);
    }
    Address(format!("tcp://{}", endpoint.authority()))
        // The other members of a cluster are not the broker that was named.
        .with("useTopologyForLoadBalancing", &false)
        .with_flag("sslEnabled", endpoint.is_secure)
        .with_flag("useDefaultSslContext", endpoint.is_secure)
}

/// That of a producer or a consumer, which comes back from a stop as `reconnect` says.
fn client_url(vendor: Vendor, endpoint: &Endpoint, plan: &Plan) -> Address {
    if plan.down().next().is_none() {
        url(vendor, endpoint)
    } else if vendor == Vendor::Artemis {
        // A stock client makes two attempts in each try. The first is by the topology, which is off here.
        url(vendor, endpoint).with("initialConnectAttempts", &2)
    } else if plan.design.broker.reconnect.is_failover {
        Address(format!("failover:({endpoint})")).with("jms.watchTopicAdvisories", &false)
    } else {
        url(vendor, endpoint)
    }
}

/// A non-persistent send waits for the broker only if the scenario has it blocked or refused.
/// Otherwise a refusal would go unseen, and Classic would block it in the socket's buffers.
pub(super) fn producer_url(
    vendor: Vendor,
    endpoint: &Endpoint,
    plan: &Plan,
    producer: &Producer,
) -> Address {
    let url = client_url(vendor, endpoint, plan);
    let rejects = has_policy(plan, WhenFull::Reject);
    if vendor == Vendor::Artemis && producer.is_async {
        url.with("blockOnDurableSend", &false)
    } else if vendor == Vendor::Artemis {
        url.with_flag("blockOnNonDurableSend", rejects)
    } else if producer.is_async || producer.batch.is_some() {
        url.with_flag("jms.useAsyncSend", producer.is_async)
    } else {
        url.with_flag("jms.alwaysSyncSend", rejects || has_policy(plan, WhenFull::Block))
    }
}

pub(super) fn consumer_url(
    vendor: Vendor,
    endpoint: &Endpoint,
    plan: &Plan,
    consumer: &Consumer,
    policy: Option<RedeliveryPolicy>,
) -> Address {
    let mut url = client_url(vendor, endpoint, plan);
    if vendor == Vendor::Artemis {
        return match window_bytes(plan, consumer) {
            Some(bytes) => url.with("consumerWindowSize", &bytes),
            None => url,
        };
    }
    if let Some(policy) = policy {
        // The broker's plugin gets a message only once the client has given up on it.
        let max = if policy.by == Redelivery::Broker { Some(0) } else { policy.max };
        for (name, value) in redelivery_options(max, policy.delay, policy.backoff) {
            url = url.with(&format!("jms.redeliveryPolicy.{name}"), &value);
        }
    }
    url.with_flag("jms.optimizeAcknowledge", consumer.ack == Ack::Optimized)
}

/// On Artemis it is the queue that is exclusive, and only if a producer has created it so.
pub(super) fn is_exclusive(vendor: Vendor, plan: &Plan, index: usize) -> bool {
    let Some(destination) = plan.topology.destinations.get(index) else { return false };
    vendor == Vendor::Artemis
        && plan.deployed.is_none()
        && destination.kind == Kind::Queue
        && destination.readers.iter().any(|reader| plan.design.consumers[reader.consumer].exclusive)
}

pub(super) fn destination(vendor: Vendor, plan: &Plan, index: usize) -> Address {
    Address(plan.name(index)).with_flag("exclusive", is_exclusive(vendor, plan, index))
}

/// Where a producer sends a message that is to reach a destination.
pub(super) fn entrance(vendor: Vendor, plan: &Plan, index: usize) -> (Kind, Address) {
    match plan.deployment_of(index).map(|setup| setup.entrance(index)) {
        Some((kind, name)) => (kind, Address(name.to_owned())),
        None => (plan.kind(index), destination(vendor, plan, index)),
    }
}

/// A destination as `consumer` subscribes to it. Only a receive loop can do without a prefetch.
pub(super) fn source(
    vendor: Vendor,
    plan: &Plan,
    index: usize,
    consumer: &Consumer,
    is_loop: bool,
) -> Address {
    let kind = plan.kind(index);
    let mut source = destination(vendor, plan, index);
    if vendor == Vendor::Classic {
        let pulls = is_loop && consumer.prefetch == Some(0);
        let prefetch = if pulls { 0 } else { plan.prefetch(consumer, kind) };
        source = source
            .with("consumer.prefetchSize", &prefetch)
            .with_flag("consumer.exclusive", consumer.exclusive && kind == Kind::Queue);
    }
    if consumer.priority > 0 && kind == Kind::Queue {
        let key = if vendor == Vendor::Classic { "consumer.priority" } else { "consumer-priority" };
        source = source.with(key, &consumer.priority);
    }
    source
}

fn has_policy(plan: &Plan, when_full: WhenFull) -> bool {
    plan.topology.destinations.iter().any(|destination| destination.settings.when_full == when_full)
}

/// The window is -1 for no limit. A profile that has no window leaves the client its own.
fn window_bytes(plan: &Plan, consumer: &Consumer) -> Option<i32> {
    let broker = &plan.design.broker;
    if let Some(..=1) = consumer.prefetch.or(broker.queue_prefetch) {
        return Some(0);
    }
    match broker.consumer_window {
        Some(bytes) => Some(java_int(bytes)),
        None if Vendor::of(broker) == Vendor::Artemis => Some(-1),
        None => None,
    }
}
