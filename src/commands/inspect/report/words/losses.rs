//! The words for messages that fail, expire or are dropped.

use std::cmp::Reverse;

use indexmap::IndexMap;

use super::{MAX_LISTED_READERS, Writer, messages, quoted};
use crate::commands::inspect::dead_letters::origins_of;
use crate::format::{count, listed};
use crate::order::Order;

impl Writer<'_> {
    pub(super) fn redelivering(&mut self) -> &'static str {
        self.say(format!(
            "The broker made {} more deliveries than it had messages for, so some are rolled back \
             and delivered again and again.",
            count(self.flow.redelivered().unwrap_or(0) as f64)
        ));
        self.say("A restart of the consumer does not help, as it gets the same message.");
        self.advise(
            "Limit `max-delivery-attempts` for its address, which needs a `dead-letter-address`. \
             What fails that often is moved there undone, and so is all else while a service that \
             the consumer needs is down.",
        );
        self.advise(
            "Or find the message in the consumer's log, and move it away (`moveMessage`). The next \
             of its kind blocks the queue again.",
        );
        "A message fails again and again"
    }

    pub(super) fn retrying(&mut self) -> &'static str {
        self.say(
            "Its consumers fall behind, and some of its messages end as dead letters. Before that \
             the stock client retries each for 6 s, in which it does nothing else.",
        );
        self.say("If their logs show no such waits, they are simply overloaded.");
        self.advise(
            "Set `jms.nonBlockingRedelivery=true` on the consumers' connections. Other messages then \
             overtake one that fails, and as many fail as before.",
        );
        self.advise(
            "Or, if order matters, lower `jms.redeliveryPolicy.maximumRedeliveries`. A fault that \
             would have passed then makes a dead letter sooner.",
        );
        "Retries of failing messages hold its consumers up"
    }

    pub(super) fn dead_lettering(&mut self) -> &'static str {
        let failed = messages(self.flow.dead_lettered.unwrap_or(0));
        self.say(format!("The broker gave up on {failed} {}, which were not done.", self.period()));
        if !self.is_classic() {
            self.say("They go to its dead-letter address, or are lost if it has none.");
        }
        self.advise_on_dead_letters();
        "Its messages fail, and are dead-lettered"
    }

    pub(super) fn unexplained_dead_letters(&mut self) -> &'static str {
        let unexplained = self.flow.unexplained_dead_letters.min(self.flow.arrived().unwrap_or(0));
        self.say(format!(
            "No queue's expiries or limits account for {} of them, so consumers have most likely \
             failed on those.",
            count(unexplained as f64)
        ));
        if self.is_classic() {
            self.say("Their own queue counts them as done, and may look well.");
        }
        self.say(match self.origins_of_browsed() {
            Some(origins) => origins,
            None => format!(
                "The `{}` of its newest messages says which queue that is.",
                self.by_make("OriginalDestination", "_AMQ_ORIG_QUEUE")
            ),
        });
        self.advise_on_dead_letters();
        "Messages fail, and are dead-lettered"
    }

    /// A browse ends after a few hundred messages, so it may not reach the new ones.
    fn origins_of_browsed(&self) -> Option<String> {
        let browse = self.observed.browse_of(self.flow.now)?;
        let mut counts = IndexMap::<&str, usize>::new();
        for origin in origins_of(browse).filter(|origin| !origin.is_empty()) {
            *counts.entry(origin).or_default() += 1;
        }
        let mut origins = Vec::from_iter(counts);
        origins.order_by_key(|&(_, number)| Reverse(number));
        origins.first()?;
        let parts = origins
            .iter()
            .map(|&(name, number)| format!("{} from {}", count(number as f64), quoted(name)));
        Some(format!(
            "A browse reaches only its oldest {}, which are {}.",
            count(browse.messages.len() as f64),
            listed(parts, MAX_LISTED_READERS)
        ))
    }

    fn advise_on_dead_letters(&mut self) {
        let why = self.by_make("log or the dead letters' `dlqDeliveryFailureCause`", "log");
        self.advise(format!(
            "Find the error in the consumer's {why}, and mend it. More consumers or a restart only \
             fail them sooner."
        ));
        self.advise(
            "Then send its dead letters back one by one (`retryMessage`); they come after newer \
             messages. Beware of `retryMessages`: it sends back those of every queue, and expired \
             ones too, which can then stall theirs.",
        );
    }

    pub(super) fn expiring(&mut self) -> &'static str {
        let expired = messages(self.flow.expired().unwrap_or(0));
        self.say(format!(
            "It lost {expired} to their time to live {}, which keeps its depth low.",
            self.period()
        ));
        self.advise(
            "If they matter, have them consumed sooner. A longer time to live only trades the loss \
             for a backlog.",
        );
        "Its messages expire before they are done"
    }

    pub(super) fn dropping(&mut self) -> &'static str {
        let flow = self.flow;
        self.advise(
            "Make its consumers faster, or add some if they may work side by side. What was lost is gone.",
        );
        if flow.is_dropping() {
            self.say(
                "Its address is full and has no page file, so its policy is DROP or FAIL: what is \
                 sent is dropped, or refused with an error.",
            );
            self.advise(
                "Or set its `address-full-policy` to PAGE, and restart the broker: reloading that on \
                 a full address can stall its consumers. The backlog then grows on disk.",
            );
            "It is full, and drops or refuses messages"
        } else {
            let limit = self.by_make("pendingMessageLimitStrategy", "ring-size");
            let discarded = messages(flow.discarded());
            self.say(format!(
                "The broker discarded {discarded} {}, the oldest first, at its `{limit}`.",
                self.period()
            ));
            self.advise(format!(
                "Or lift its `{limit}`. The backlog then grows until the consumers keep up."
            ));
            "Its oldest messages are discarded"
        }
    }
}
