//! ActiveMQ Classic. Selectors see only the messages that are paged in, and nothing is remembered
//! between passes: each evaluates every waiting message against every consumer with room.

use crate::model::broker::context::Context;
use crate::model::broker::dead_letters::DeadLetterQueue;
use crate::model::broker::ids::SubscriptionId;
use crate::model::broker::memory::MemoryPolicy;
use crate::model::broker::message::Message;
use crate::model::broker::model::QueueModel;
use crate::model::broker::queue::{Queue, Search};
use crate::model::broker::subscriptions::Subscriptions;
use crate::scenario::{BrokerSettings, DestinationSettings, FanOutWrites, Sweep};

pub(super) struct Classic;

impl Search for Classic {
    /// It is charged as the scan passes it.
    #[inline(always)]
    fn keeping_new(&self, _: &Subscriptions) -> u64 {
        0
    }

    #[inline(always)]
    fn taking_waiting(&self, _: u64, taker: SubscriptionId, subscriptions: &Subscriptions) -> u64 {
        subscriptions.evaluations_to_reach(taker)
    }

    #[inline(always)]
    fn passing(&self, subscriptions: &Subscriptions) -> u64 {
        subscriptions.ready_selective()
    }

    /// The taker has room again, so it too is asked about every message ahead.
    fn refilling(&self, ahead: u64, taker: SubscriptionId, subscriptions: &Subscriptions) -> u64 {
        let own = if subscriptions.options(taker).selective { ahead + 1 } else { 0 };
        own + subscriptions.evaluations_to_reach(taker)
    }
}

impl MemoryPolicy for Classic {
    fn spools_when_total_is_full(&self) -> bool {
        false
    }

    /// A persistent one is in the store anyway, so the cursor just stops caching. That keeps the
    /// shared memory short of full, and persistent backlogs block nobody.
    fn spools_rather_than_fill(&self, message: &Message) -> bool {
        message.persistent
    }

    /// The broker sends a dead letter as a persistent message, and without flow control.
    fn dead_letter_queue(&self, settings: &DestinationSettings) -> DeadLetterQueue {
        DeadLetterQueue { stores_all: true, ..DeadLetterQueue::unbounded(settings) }
    }

    /// Persistent messages fill the cursor's cache, which stops at its high-water mark.
    fn reads_back_while_spooling(&self, is_persistent: bool) -> bool {
        !is_persistent
    }
}

impl QueueModel for Classic {
    /// Copies that share a write are sent side by side.
    fn refusal_ends_routing(&self, settings: &BrokerSettings) -> bool {
        settings.fan_out_writes == FanOutWrites::Each
    }
    /// The sweep browses the queue, which pages in beyond `page_size` and lets a stalled queue move.
    fn sweep(&self, queue: &mut Queue, settings: &DestinationSettings, cx: &mut Context<'_>) {
        if settings.sweep == Sweep::Complete {
            return queue.expire_all(cx);
        }
        let most_live = settings.sweep_size.map(|size| size as usize);
        let size = most_live.unwrap_or(usize::MAX);
        while queue.window_len() + queue.in_flight() < size && queue.force_page_in(size, self, cx) {
        }
        queue.expire_window(most_live, cx);
    }

    fn dead_letters_beyond_pending_limit(&self) -> bool {
        true
    }

    fn redelivers_through_scheduler(&self) -> bool {
        true
    }

    /// The scheduler sends it afresh.
    fn restarts_ttl_after_delay(&self) -> bool {
        true
    }

    fn page_size(&self, settings: &DestinationSettings) -> Option<u32> {
        settings.page_size
    }
}
