//! ActiveMQ Artemis. Each consumer has a cursor over the waiting messages, so it evaluates each
//! once, and nothing stalls until the queue is paging to disk.

use crate::broker::ids::SubscriptionId;
use crate::broker::memory::MemoryPolicy;
use crate::broker::message::Message;
use crate::broker::model::{Configuration, QueueModel};
use crate::broker::queue::Search;
use crate::broker::subscriptions::Subscriptions;

pub(super) struct Artemis;

impl Search for Artemis {
    /// Every cursor will pass it once.
    fn keeping_new(&self, subscriptions: &Subscriptions) -> u64 {
        subscriptions.open_selective()
    }

    /// It was charged when it began to wait.
    fn taking_waiting(&self, _: u64, _: SubscriptionId, _: &Subscriptions) -> u64 {
        0
    }

    /// A new cursor starts from the head.
    fn subscribing(&self, waiting: u64) -> u64 {
        waiting
    }
}

impl MemoryPolicy for Artemis {
    fn spools_when_total_is_full(&self) -> bool {
        true
    }

    fn reads_back_while_spooling(&self, _: &Message) -> bool {
        true
    }
}

impl QueueModel for Artemis {
    fn read_back_keys(&self) -> [&'static str; 2] {
        ["page_bytes", "memory_limit"]
    }

    fn ignored_keys(&self) -> &'static [&'static str] {
        &["page_size", "sweep_size"]
    }

    fn lacking_keys(&self) -> &'static [&'static str] {
        &["prefetch", "max_groups", "spool_at"]
    }

    fn configuration(&self) -> Configuration {
        Configuration::BrokerXml
    }

    fn setting_names(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("page_bytes", "max-read-page-bytes"),
            ("memory_limit", "max-size-bytes"),
            ("max_depth", "max-size-messages"),
            ("sends_wait", "blockOnNonDurableSend"),
            ("total_memory", "global-max-size"),
            ("store_limit", "max-disk-usage"),
            ("expiry_period", "message-expiry-scan-period"),
            ("max_redeliveries", "max-delivery-attempts"),
            ("redelivery_delay", "redelivery-delay"),
            ("pending_limit", "ring-size"),
            ("when_full=spool", "address-full-policy PAGE"),
        ]
    }
}
