//! ActiveMQ Artemis. Each consumer has a cursor over the waiting messages, so it evaluates each
//! once. Only paging to disk, or a message group whose owner is full, holds a queue up.

use crate::model::broker::context::Context;
use crate::model::broker::dead_letters::DeadLetterQueue;
use crate::model::broker::ids::{MessageId, SubscriptionId};
use crate::model::broker::memory::{Memory, MemoryPolicy};
use crate::model::broker::message::Messages;
use crate::model::broker::model::QueueModel;
use crate::model::broker::queue::{Grouping, Queue, Search};
use crate::model::broker::subscriptions::{Order, Subscriptions};
use crate::model::client::ClientRules;
use crate::scenario::{BrokerSettings, DestinationSettings, WhenFull};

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

    /// Every cursor goes back to the head.
    fn rewinding(&self, waiting: u64, subscriptions: &Subscriptions) -> u64 {
        waiting * subscriptions.open_selective()
    }
}

impl MemoryPolicy for Artemis {
    fn spools_when_total_is_full(&self) -> bool {
        true
    }

    fn pages_until_consumed(&self) -> bool {
        true
    }

    fn reads_back_while_spooling(&self, _: bool) -> bool {
        true
    }

    /// Only a producer can be blocked, but a ring and the policy to refuse hold for the broker too.
    fn dead_letter_queue(&self, settings: &DestinationSettings) -> DeadLetterQueue {
        let mut queue = DeadLetterQueue::unbounded(settings);
        queue.max_depth = settings.pending_limit;
        if settings.when_full == WhenFull::Reject {
            queue.max_depth = queue.max_depth.into_iter().chain(settings.max_depth).min();
            queue.max_bytes = settings.memory_limit;
        }
        queue
    }
}

impl QueueModel for Artemis {
    fn refusal_ends_routing(&self, _settings: &BrokerSettings) -> bool {
        true
    }
    /// Once paging has begun, every new message goes to disk until all those have been consumed.
    fn send(&self, queue: &mut Queue, message: MessageId, cx: &mut Context<'_>) {
        if queue.is_contested(message, cx.messages) {
            queue.scanner.start_walking_cursors();
        } else {
            queue.scanner.note_uncontested();
        }
        if queue.pager.paged > 0 || cx.memory.should_spool(queue.id(), &cx.messages[message]) {
            queue.send_to_page(message, cx);
        } else {
            queue.send(message, cx);
        }
    }

    fn scans_contested(&self) -> bool {
        false
    }

    fn can_page_in(&self, queue: &Queue, messages: &Messages, memory: &Memory) -> bool {
        queue.can_page_in(messages, memory) || queue.can_read_page(messages, memory)
    }

    /// The cursors see all that is in memory.
    fn pass(&self, queue: &mut Queue, cx: &mut Context<'_>) {
        queue.scanner.sort_returned(cx.messages);
        queue.read_pages(cx);
        if queue.subscriptions().has_open() {
            queue.pager.page_in(usize::MAX, &mut queue.scanner.page, cx);
        }
        if queue.scanner.walks_cursors() {
            queue.scanner.walk_cursors(cx);
            if queue.is_empty() {
                queue.scanner.stop_walking_if_long_uncontested();
            }
        } else {
            queue.scanner.scan(self, cx);
        }
        queue.drop_beyond_ring(cx);
        queue.end_pass();
    }

    fn order(&self) -> Order {
        Order::Ring
    }

    /// It is a setting of the queue, and whoever first takes a message is the one.
    fn make_exclusive(&self, queue: &mut Queue) -> bool {
        queue.scanner.grouping = Grouping::AllAsOne;
        false
    }

    fn client_rules(&self) -> ClientRules {
        ClientRules {
            orders_by_priority: true,
            rollback_returns_buffer: true,
            reads_one_ahead: false,
        }
    }

    fn subscriptions_are_queues(&self) -> bool {
        true
    }

    fn dispatches_after_write(&self) -> bool {
        true
    }

    fn read_back_keys(&self) -> [&'static str; 2] {
        ["page_bytes", "memory_limit"]
    }
}
