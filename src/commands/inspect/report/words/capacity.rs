//! The words for a destination that lacks room, or whose consumers are too slow.

use super::{Writer, messages, selectors};
use crate::commands::inspect::Cause;
use crate::format::{bytes, count, counted, joined};
use crate::observe::BrokerLimit;

/// A consumer without a buffer holds one message, and the next while it acknowledges that.
const MAX_HELD_IN_PASSING: u64 = 2;

impl Writer<'_> {
    pub(super) fn blocked(&mut self) -> &'static str {
        if let Some(limit) = self.flow.blocking_limit() {
            return self.broker_full(limit);
        }
        self.say(self.by_make(
            "Flow control holds its producers to the pace at which room is freed, so they may have \
             more to send.",
            "It is full and its policy is BLOCK, so sends wait until room is freed.",
        ));
        let in_use = self.limits_in_use();
        if !in_use.is_empty() {
            self.say(format!("In use: {}.", joined(&in_use, "and")));
        }
        if self.flow.now.depth == 0 {
            self.advise("The room is taken by other destinations: drain the deepest.");
        } else {
            self.advise("Have it consumed faster: more room only puts off the wait. Further consumers give up the order of its messages.");
            self.advise(if self.is_classic() {
                "To ride out a burst, raise the limit that is reached, or let the backlog go to \
                 disk with the default cursor."
            } else {
                "To ride out a burst, raise max-size-bytes, or set the policy to PAGE."
            });
        }
        "It is out of room, and producers are held back"
    }

    fn broker_full(&mut self, limit: BrokerLimit) -> &'static str {
        let (setting, title) = match limit {
            BrokerLimit::Memory => {
                (self.by_make("memoryUsage", "global-max-size"), "The broker's memory is full")
            }
            BrokerLimit::Disk => {
                (self.by_make("storeUsage", "max-disk-usage"), "The broker's disk is full")
            }
        };
        self.say(format!(
            "The broker is at its `{setting}`, which holds back the producers of every destination."
        ));
        self.advise(match limit {
            BrokerLimit::Disk if !self.is_classic() => {
                "Free space on its disk, but delete none of its journal or page files. Sends then go \
                 on by themselves."
            }
            _ => "Have the deepest destinations consumed, dead letters too. Purging them is faster, and loses their messages.",
        });
        self.advise(format!("Raising `{setting}` buys time, if the machine has the room."));
        title
    }

    /// `70% of the broker's memory`, and so on.
    fn limits_in_use(&self) -> Vec<String> {
        let destination = self.flow.now;
        let broker = &self.observed.after.broker;
        let mut in_use = Vec::new();
        if let Some(percent @ 1..) = destination.memory_percent {
            in_use.push(match destination.memory_limit {
                Some(limit) => {
                    format!("{percent}% of its memory limit of about {}", bytes(limit as f64))
                }
                None => format!("{percent}% of its memory limit"),
            });
        }
        if let Some(percent @ 1..) = broker.memory_percent {
            in_use.push(format!("{percent}% of the broker's memory"));
        }
        if let Some(percent @ 1..) = broker.store_percent {
            in_use.push(format!("{percent}% of the broker's store"));
        }
        in_use
    }

    pub(super) fn subscriber_overloaded(&mut self) -> &'static str {
        if self.flow.then.is_some() {
            let pace = self.pace(self.finished_by_subjects());
            self.say(format!("{} finished only {pace}.", self.subjects()));
        } else {
            let they_are = self.subjects_with_verb("is", "are");
            self.say(format!("{they_are} at the limit of pending messages, slow or hung."));
        }
        self.advise(
            "Make that subscriber faster. Or give it a queue that several instances share, which \
             gives up the order of its messages and leaves its present backlog behind.",
        );
        "A subscriber cannot keep up"
    }

    pub(super) fn consumers_overloaded(&mut self) -> &'static str {
        if self.inspected.may_hide_blocked_window() {
            self.advise(format!(
                "First browse it ({}). If messages for {} wait, the window is blocked, and the cure \
                 is a queue of its own for the slow selector.",
                self.how_to_browse(),
                selectors(self.flow.selectors_with_room())
            ));
        }
        let flow = self.flow;
        let subjects = self.finding.subjects.len();
        if subjects == 0 {
            if !flow.knows_consumers() {
                self.say(
                    "Without the consumers' selectors and buffers, overload cannot be told from \
                     unwanted messages, a blocked window or one consumer that holds them all.",
                );
            }
            self.advise_on_scaling(flow.now.consumer_count, flow.finished().unwrap_or(0), "");
        } else {
            let of_selectors = if flow.classes.len() > 1 {
                format!(" of {}", self.selectors_of_subjects())
            } else {
                String::new()
            };
            let consumers = if subjects == 1 { "consumer" } else { &counted(subjects, "consumer") };
            let finished = flow.finished_by(self.subject_readers()).unwrap_or(0);
            self.say(format!(
                "The {consumers}{of_selectors} had work in both samples, and finished {}.",
                self.pace(finished)
            ));
            self.advise_on_scaling(subjects as u64, finished, &of_selectors);
        }
        self.say_what_looks_like_overload();
        "Its consumers cannot keep up"
    }

    fn say_what_looks_like_overload(&mut self) {
        if self.inspected.may_be_burst() {
            self.say("The backlog is under a minute old, and a burst looks the same: see first that it lasts.");
        }
        let alternatives = self.inspected.alternatives(self.finding);
        if self.inspected.may_hide_blocked_window() {
            self.say(
                "Its window (maxPageSize) is full while other consumers have room, so the messages \
                 that arrive may be theirs, and a blocked window looks the same.",
            );
        }
        if alternatives.contains(&Cause::PoisonMessage) {
            self.say(
                "The broker also gets dead letters. If this queue is their `OriginalDestination`, \
                 retries of poison messages take the time, and `jms.nonBlockingRedelivery=true` \
                 frees it.",
            );
        }
        if alternatives.contains(&Cause::LateReplies) {
            self.say(
                "No consumer was connected at either sample. If they are requesters that wait for \
                 replies, these are late replies, and a further consumer would steal the timely ones.",
            );
        }
    }

    /// What more consumers cost, and what they leave.
    fn downside_of_scaling(&self, consumers: u64) -> String {
        let mut text = "They help only if what they call has room.".to_owned();
        if consumers == 1 {
            text += " Messages are then no longer done in order.";
        }
        if self.flow.now.has_groups() {
            text += &format!(
                " They get only new message groups, until `{}` deals all anew, which breaks a \
                 group's order once.",
                self.reset_of_groups()
            );
        }
        let held = self.held_by_subjects();
        if held > consumers * MAX_HELD_IN_PASSING {
            text += &format!(
                " The {} already prefetched stay where they are, unless all restart with a small {}.",
                messages(held),
                self.prefetch_setting()
            );
        }
        text
    }

    /// Says how many it takes to keep up, where `consumers` have `finished` so many messages.
    fn advise_on_scaling(&mut self, consumers: u64, finished: u64, of_selectors: &str) {
        let flow = self.flow;
        let served_readers: usize = flow.classes.iter().map(|class| class.members.len()).sum();
        let offered = finished
            + flow.shortfall().unwrap_or(0).max(0) as u64
            + flow.discarded()
            + flow.refused();
        let downside = self.downside_of_scaling(consumers);
        if served_readers < flow.readers.len() {
            self.say("It serves one exclusive consumer, so more instances would only stand by.");
            self.advise("Make that consumer faster. Or split the work over several queues, between which no order holds.");
        } else if finished > 0 && consumers > 0 && offered > finished {
            let needed = (consumers as f64 * offered as f64 / finished as f64).floor() + 1.0;
            self.advise(format!(
                "At this pace it takes at least {} consumers{of_selectors} to keep up, and more to \
                 drain the backlog. {downside}",
                count(needed)
            ));
        } else {
            self.advise(format!("Make the consumers faster, or add some. {downside}"));
        }
    }
}
