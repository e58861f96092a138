//! The questions that each make of broker answers in its own way. The answers are in `dispatch`.

use super::context::Context;
use super::ids::MessageId;
use super::memory::{Memory, MemoryPolicy};
use super::message::Messages;
use super::queue::{Queue, Search};
use super::subscriptions::Order;
use crate::model::client::ClientRules;
use crate::scenario::{BrokerSettings, DestinationSettings, Kind};

/// How one make of broker runs a queue.
pub(crate) trait QueueModel: Search + MemoryPolicy {
    /// Stores a message until the next pass.
    fn send(&self, queue: &mut Queue, message: MessageId, cx: &mut Context<'_>) {
        queue.send(message, cx);
    }

    /// Whether the scan can place a [contested](Queue::is_contested) message. If not, that always goes
    /// through [`Self::send`].
    fn scans_contested(&self) -> bool {
        true
    }

    /// Whether a pass would bring more messages into the selectors' sight.
    fn can_page_in(&self, queue: &Queue, messages: &Messages, memory: &Memory) -> bool {
        queue.can_page_in(messages, memory)
    }

    fn order(&self) -> Order {
        Order::List
    }

    /// A consumer is `exclusive`. Returns true if that is a setting of its subscription, and false if
    /// it has now been made one of the queue.
    fn make_exclusive(&self, _queue: &mut Queue) -> bool {
        true
    }

    fn client_rules(&self) -> ClientRules {
        ClientRules::default()
    }

    /// Whether a delayed message's time to live starts anew at its release.
    fn restarts_ttl_after_delay(&self) -> bool {
        false
    }

    /// Whether each subscription of a topic is a queue. Then the sweep reaches a connected subscriber's
    /// copies, every copy takes memory until it is acknowledged, and `pending_limit` bounds any queue.
    fn subscriptions_are_queues(&self) -> bool {
        false
    }

    /// Whether no consumer gets a persistent message before it is on disk.
    fn dispatches_after_write(&self) -> bool {
        false
    }

    /// Whether a router that makes copies stops at the first destination that refuses one.
    fn refusal_ends_routing(&self, _settings: &BrokerSettings) -> bool {
        false
    }

    /// Moves whatever can move, and leaves the deliveries in the outbox.
    fn pass(&self, queue: &mut Queue, cx: &mut Context<'_>) {
        queue.pass(self, cx);
    }

    /// The periodic search for expired messages.
    fn sweep(&self, queue: &mut Queue, _settings: &DestinationSettings, cx: &mut Context<'_>) {
        queue.expire_all(cx);
    }

    /// How many waiting messages hide the rest of a queue from every selector, if any number does.
    fn page_size(&self, _settings: &DestinationSettings) -> Option<u32> {
        None
    }

    /// Whether the first consumer to take a message group owns it.
    fn has_group_owners(&self) -> bool {
        true
    }

    /// How many messages may wait on a queue, or for one subscriber of a topic, before the oldest is dropped.
    fn pending_limit(&self, kind: Kind, settings: &DestinationSettings) -> Option<u64> {
        if kind == Kind::Topic || self.subscriptions_are_queues() {
            settings.pending_limit
        } else {
            None
        }
    }

    /// Whether the broker redelivers a queue's message by sending it anew through its scheduler.
    fn redelivers_through_scheduler(&self) -> bool {
        false
    }

    /// Whether a copy that a topic drops for `pending_limit` goes to the dead-letter queue.
    fn dead_letters_beyond_pending_limit(&self) -> bool {
        false
    }

    /// Whether a selector that is one equality on `header` is a look-up, with no evaluations.
    fn has_index_on(&self, _header: &str) -> bool {
        false
    }

    /// The `[broker]` keys that limit how much of a backlog is read back from disk.
    fn read_back_keys(&self) -> [&'static str; 2] {
        ["memory_limit", "total_memory"]
    }
}
