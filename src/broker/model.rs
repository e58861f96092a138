//! The questions that each make of broker answers in its own way. The answers are in `dispatch`.

use super::context::Context;
use super::ids::MessageId;
use super::memory::{Memory, MemoryPolicy};
use super::message::Messages;
use super::queue::{Queue, Search};
use super::subscriptions::Order;
use crate::client::ClientRules;
use crate::scenario::DestinationSettings;

/// A form in which a broker takes its settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Configuration {
    ActiveMqXml,
    BrokerXml,
    Mqsc,
}

impl Configuration {
    /// The broker that takes it, as a sentence names it.
    pub fn broker(self) -> &'static str {
        match self {
            Self::ActiveMqXml => "ActiveMQ Classic",
            Self::BrokerXml => "Artemis",
            Self::Mqsc => "IBM MQ",
        }
    }

    /// To ActiveMQ a comma joins destinations, `*` and `>` are wildcards, and `?` starts options.
    /// MQ takes 48 characters, all ASCII and none a hyphen; some are kept for a number.
    pub fn destination_name(self, name: &str) -> String {
        let (is_allowed, longest): (fn(char) -> bool, _) = match self {
            Self::ActiveMqXml | Self::BrokerXml => {
                (|it| it.is_alphanumeric() || it == '-', usize::MAX)
            }
            Self::Mqsc => (|it| it.is_ascii_alphanumeric(), 40),
        };
        let plain = |letter| match letter {
            '=' | ',' | '.' => '.',
            letter if is_allowed(letter) => letter,
            _ => '_',
        };
        name.chars().take(longest).map(plain).collect()
    }
}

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
    /// copies, and every copy takes memory until it is acknowledged.
    fn subscriptions_are_queues(&self) -> bool {
        false
    }

    /// Whether no consumer gets a persistent message before it is on disk.
    fn dispatches_after_write(&self) -> bool {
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

    /// The `[broker]` keys that this model never reads.
    fn ignored_keys(&self) -> &'static [&'static str] {
        &[]
    }

    /// The keys that are simulated, although the real broker and its clients have nothing like them.
    /// `prefetch` stands for every prefetch above 1, and `JMSXGroupID` for groups that have an owner.
    fn lacking_keys(&self) -> &'static [&'static str] {
        &[]
    }

    /// The form in which the broker is configured.
    fn configuration(&self) -> Configuration;

    /// Each of our keys that the broker has a setting for, and its own name for that setting.
    fn setting_names(&self) -> &'static [(&'static str, &'static str)];

    /// What the broker calls the setting that `key` stands for.
    fn setting_name(&self, key: &str) -> Option<&'static str> {
        self.setting_names().iter().find(|(ours, _)| *ours == key).map(|&(_, theirs)| theirs)
    }
}
