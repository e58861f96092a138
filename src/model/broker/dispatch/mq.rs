//! IBM MQ. Each receive searches the queue from its head, so its cost grows with the backlog.

use crate::model::broker::ids::SubscriptionId;
use crate::model::broker::memory::MemoryPolicy;
use crate::model::broker::model::QueueModel;
use crate::model::broker::queue::Search;
use crate::model::broker::subscriptions::Subscriptions;
use crate::model::client::ClientRules;

pub(super) struct Mq;

impl Search for Mq {
    /// Every receive that is waiting looks at it.
    fn keeping_new(&self, subscriptions: &Subscriptions) -> u64 {
        subscriptions.ready_selective()
    }

    fn taking_waiting(
        &self,
        ahead: u64,
        taker: SubscriptionId,
        subscriptions: &Subscriptions,
    ) -> u64 {
        if subscriptions.options(taker).selective { ahead + 1 } else { 0 }
    }

    /// Such a receive has searched the whole queue.
    fn finding_nothing(&self, waiting: u64) -> u64 {
        waiting
    }
}

impl MemoryPolicy for Mq {
    fn spools_when_total_is_full(&self) -> bool {
        false
    }

    fn reads_back_while_spooling(&self, _: bool) -> bool {
        true
    }
}

impl QueueModel for Mq {
    fn client_rules(&self) -> ClientRules {
        ClientRules { reads_one_ahead: false, ..ClientRules::default() }
    }

    /// It is for the application to get a whole group.
    fn has_group_owners(&self) -> bool {
        false
    }

    /// The real look-up needs an identifier in MQ's own format, which scenarios are taken to use.
    fn has_index_on(&self, header: &str) -> bool {
        matches!(header, "JMSCorrelationID" | "JMSMessageID")
    }
}
