//! The words for consumers that are absent, stuck, or hold more than their share.

use super::{Writer, messages};
use crate::commands::inspect::Reader;
use crate::format::{count, counted, millis, percent, rate};
use crate::scenario::Kind;

impl Writer<'_> {
    pub(super) fn no_consumers(&mut self) -> &'static str {
        let consumed = self.flow.now.consumed;
        if self.flow.then.is_some_and(|then| then.consumer_count > 0) {
            self.say("Its last consumer left between the samples.");
        } else if consumed == 0 {
            self.say(
                "No consumer is connected, and none has taken a message since the broker started.",
            );
        } else {
            let consumed = messages(consumed);
            self.say(format!("No consumer is connected, though {consumed} were consumed earlier."));
        }
        self.advise(
            "Start its consumer, or check its connection and the queue's name. The first to connect \
             prefetches the backlog, so start several together or with a small prefetch.",
        );
        "It has no consumer"
    }

    pub(super) fn offline(&mut self) -> &'static str {
        let they_have = self.subjects_with_verb("has", "have");
        let kept = messages(self.subject_readers().map(|reader| reader.now.backlog()).sum());
        self.say(format!("{they_have} nobody connected, and the broker keeps {kept}."));
        self.advise("Start the subscriber again. It gets the backlog before any new message.");
        self.advise(
            "If it is gone for good, remove the subscription, before it fills the store. Its messages are then lost.",
        );
        "A durable subscriber is offline"
    }

    pub(super) fn hung(&mut self) -> &'static str {
        let flow = self.flow;
        let they_hold = self.subjects_with_verb("holds", "hold");
        let held = messages(self.held_by_subjects());
        if flow.then.is_none() {
            self.say(format!(
                "{they_hold} {held} while another with the same selector idles, having done more."
            ));
            self.say(
                "One sample cannot tell whether it has hung or is slow with a large prefetch.",
            );
        } else {
            self.say_that_none_is_acknowledged();
        }
        let cost =
            "What it holds is delivered again, so work that it has not acknowledged is done twice.";
        if self.is_classic() {
            self.say(
                "It has hung, or its client keeps retrying one message, which the broker cannot see. \
                 Its log tells which: a poison message fails there again and again.",
            );
            self.advise(format!(
                "If its log shows no such failure, take a thread dump and restart it. {cost}"
            ));
            self.advise(
                "If it does, a restart is no cure: limit `jms.redeliveryPolicy.maximumRedeliveries`, \
                 or move that message away (`moveMessageTo`). It is then left undone.",
            );
        } else {
            self.advise(format!(
                "Take a thread dump. Unless it is in one very long job, restart it. {cost}"
            ));
        }
        if flow.now.kind == Kind::Queue
            && self.held_by_subjects() > self.finding.subjects.len() as u64
        {
            let prefetch = self.prefetch_setting();
            self.advise(format!(
                "A smaller prefetch ({prefetch}) strands fewer next time, at a round trip to the \
                 broker for each."
            ));
        }
        "A consumer holds messages and finishes none"
    }

    pub(super) fn unacknowledged(&mut self) -> &'static str {
        self.say_that_none_is_acknowledged();
        self.say("An open batch or a long job looks the same as a consumer that has hung.");
        self.advise(
            "Change nothing yet. Compare with a sample a minute later: by then a batch has been \
             acknowledged.",
        );
        "A consumer has a batch open, or has hung"
    }

    fn say_that_none_is_acknowledged(&mut self) {
        let they_hold = self.subjects_with_verb("holds", "hold");
        let held = messages(self.held_by_subjects());
        let by_others: u64 = self.flow.readers.iter().filter_map(|reader| reader.finished).sum();
        let meanwhile = match by_others {
            0 => String::new(),
            _ => format!(", while the others finished {}", count(by_others as f64)),
        };
        self.say(format!("{they_hold} {held} and acknowledged none {}{meanwhile}.", self.period()));
    }

    pub(super) fn hot_group(&mut self) -> &'static str {
        let flow = self.flow;
        let they_hold = self.subjects_with_verb("holds", "hold");
        self.say(format!("{they_hold} {}.", messages(self.held_by_subjects())));
        let given: u64 = self.subject_readers().filter_map(Reader::given).sum();
        let given_to_all: u64 = flow.readers.iter().filter_map(Reader::given).sum();
        if given_to_all > 0 {
            self.say(format!(
                "Its message groups had {} of the deliveries.",
                percent(given as f64 / given_to_all as f64)
            ));
        }
        self.say(
            "A group goes to one consumer, so more consumers do not help. Nor does a smaller \
             prefetch, with which the other groups wait behind this one.",
        );
        let owners = self.by_make("`MessageGroups`", "`listGroupsAsJSON`");
        self.say(format!(
            "One busy group looks the same as many with one owner: {owners} tells which."
        ));
        self.advise(
            "If one group is busy, have its producer spread it over several values of JMSXGroupID. \
             Order then holds only within each, and the present backlog stays with its owner.",
        );
        self.advise(format!(
            "If that consumer owns most groups, have them dealt anew (`{}`). New messages of a group \
             then overtake those that it still holds.",
            self.reset_of_groups()
        ));
        self.advise("Where all order must hold, only a faster consumer helps.");
        "One consumer's message groups have the backlog"
    }

    pub(super) fn reset_of_groups(&self) -> &'static str {
        self.by_make("removeAllMessageGroups", "resetAllGroups")
    }

    pub(super) fn stalled(&mut self) -> &'static str {
        let consumers = counted(self.flow.now.consumer_count as usize, "consumer");
        self.say(format!("It has {consumers}, and none acknowledged a message."));
        if !self.flow.knows_consumers() {
            self.say(
                "Without their selectors and buffers, hung consumers cannot be told from messages \
                 that none of them wants.",
            );
            self.advise("Inspect a dump that lists the consumers, as the `curl` line gives.");
        }
        self.advise(
            "Take a thread dump of the consumers, and check that their connections were started.",
        );
        "Nothing is consumed"
    }

    pub(super) fn hogging(&mut self) -> &'static str {
        let flow = self.flow;
        let they_hold = self.subjects_with_verb("holds", "hold");
        let held = self.held_by_subjects();
        self.say(format!(
            "{they_hold} {} while others with the same selector are idle.",
            messages(held)
        ));
        if let Some(per_second) = flow.per_second(Some(self.finished_by_subjects()))
            && per_second > 0.0
        {
            let work = millis(held as f64 / per_second * 1e3);
            self.say(format!("At {} that is {work} of work.", rate(per_second)));
        } else if flow.then.is_none() {
            self.say("One sample cannot tell whether it is working through them or has hung.");
        }

        let prefetch = self.prefetch_setting();
        let smallest = if self.is_classic() { 1 } else { 0 };
        self.advise(format!(
            "Set the consumers' {prefetch} to {smallest} or little more, and restart them: only that \
             gives the backlog to the others. Each message then costs a round trip to the broker."
        ));
        self.advise(
            "Restarting just that consumer helps at once, but the others may prefetch the backlog \
             as unevenly.",
        );
        "One consumer has prefetched the backlog"
    }

    pub(super) fn prefetch_setting(&self) -> &'static str {
        self.by_make("`jms.prefetchPolicy.queuePrefetch`", "`consumerWindowSize`")
    }
}
