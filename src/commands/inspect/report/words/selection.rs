//! The words for the states that come of selectors: unwanted messages, and a blocked window.

use std::cmp::Reverse;

use indexmap::IndexMap;
use serde_json::Value as Json;

use super::{Writer, messages, quoted, selectors, until_empty};
use crate::commands::inspect::{Gap, State};
use crate::format::{count, listed};
use crate::observe::{Form, Properties};
use crate::order::Order;
use crate::selector::Value;
use crate::selector::syntax::CONVERT_STRINGS;

/// A list has at most this many parts, of which the last may be a count of the rest.
const MAX_LISTED_PROPERTIES: usize = 5;
const MAX_LISTED_KINDS: usize = 4;

/// A message by its properties: "a message with `region = 'APAC'` and no `tier`".
pub(in crate::commands::inspect::report) fn message(properties: &Properties) -> String {
    if properties.is_empty() {
        return "a message without the properties that they read".to_owned();
    }
    let names: Vec<_> = properties.keys().map(String::as_str).collect();
    format!("a message with {}", values_of(&names, properties))
}

/// "`region = 'APAC'` and no `tier`".
fn values_of(names: &[&str], properties: &Properties) -> String {
    let mut parts = Vec::new();
    for &name in names {
        let json = properties.get(name).unwrap_or(&Json::Null);
        parts.push(match Value::from_json(json) {
            Ok(Value::Null) | Err(_) => format!("no {}", quoted(name)),
            Ok(value) => quoted(&format!("{name} = {value}")),
        });
    }
    listed(parts, MAX_LISTED_PROPERTIES)
}

/// The broker puts its prefix before the selector of a STOMP client, and refuses it twice.
fn to_paste(selector: &str) -> String {
    match selector.strip_prefix(CONVERT_STRINGS) {
        Some(bare) => format!("`{bare}` over STOMP, or that after `{CONVERT_STRINGS}` over JMS"),
        None => format!("`{selector}`"),
    }
}

impl Writer<'_> {
    /// `--browse` needs a broker at hand, and the console's dumps come from one that has no Jolokia.
    pub(super) fn how_to_browse(&self) -> &'static str {
        match self.observed.after.form {
            Form::Query | Form::Dstat => "add a dump of `activemq browse`",
            _ => "--browse",
        }
    }

    pub(super) fn unwanted(&mut self) -> &'static str {
        self.say_that_messages_wait();
        if !self.say_which_browsed_are_unwanted() {
            self.say_which_could_be_unwanted();
        }
        if !self.flow.knows_consumers() {
            self.say("Without the selectors, replies that came too late look the same.");
            self.advise(
                "Inspect a dump that lists the consumers, as the `curl` line gives. Add no consumer \
                 before that: it could take replies that someone waits for.",
            );
            return "Messages wait that its consumers do not take";
        }
        if self.finding.state == State::SelectorAbandoned {
            let departed = selectors(self.flow.departed());
            self.say(format!("The consumers of {departed} left between the samples."));
            self.advise(format!("Start the consumers of {departed} again."));
        } else {
            self.say_whether_a_consumer_left();
            self.advise("If a consumer for them should be running, start it.");
        }
        let selector = match &self.inspected.coverage.gap {
            Gap::Proved { rest: Some(rest), .. } => format!(": {}", to_paste(rest)),
            _ => String::new(),
        };
        self.advise(format!(
            "Or add a consumer that takes just the rest{selector}. What it takes is gone for any \
             consumer that comes later, so have it handle or keep them."
        ));
        let operation = self.by_make("moveMatchingMessagesTo", "moveMessages");
        self.advise(format!(
            "Or move them to another queue (`{operation}`). New ones gather again, unless they are \
             given a time to live."
        ));
        match self.finding.state {
            State::SelectorAbandoned => "The consumers of one selector have left",
            State::FewUnwanted => "It holds messages that no consumer wants, and no more came",
            _ if self.flow.is_window_full() || self.is_stalled_by_paging() => {
                "Stalled by messages that no consumer wants"
            }
            _ => "Messages that no consumer wants are piling up",
        }
    }

    fn is_stalled_by_paging(&self) -> bool {
        self.flow.now.is_paging && self.flow.finished() == Some(0)
    }

    fn say_that_messages_wait(&mut self) {
        let flow = self.flow;
        let waiting = messages(flow.now.waiting());
        if flow.knows_consumers() {
            let live = selectors(flow.live_selectors().texts);
            self.say(format!(
                "The broker has {waiting} waiting, though the consumers of {live} have room."
            ));
        } else {
            self.say(format!("The broker has {waiting} waiting, though a consumer is idle."));
        }
        if flow.now.is_paging {
            let outcome = if self.is_stalled_by_paging() { "wait" } else { "will wait" };
            self.say(format!(
                "Selectors see only what has been read from the page files (max-read-page-bytes), so \
                 any wanted messages {outcome} behind the others."
            ));
        }
        let Some(page_size) = flow.now.page_size else { return };
        let size = count(page_size as f64);
        if flow.is_window_full() {
            self.say(format!(
                "Selectors see only the first {size} or so (maxPageSize), so wanted messages wait \
                 behind the others."
            ));
        } else {
            self.say(format!("At {size} (maxPageSize) the queue will stop for every consumer."));
        }
    }

    /// Says nothing, and returns false, if no browsed message is unwanted.
    fn say_which_browsed_are_unwanted(&mut self) -> bool {
        let browsed = &self.inspected.browsed;
        let names = Vec::from_iter(self.inspected.coverage.names());
        let mut counts = IndexMap::<String, usize>::new();
        for message in browsed {
            if message.takers.is_empty() {
                *counts.entry(values_of(&names, &message.properties)).or_default() += 1;
            }
        }
        if counts.is_empty() {
            return false;
        }
        let mut kinds = Vec::from_iter(&counts);
        kinds.order_by_key(|&(_, &number)| Reverse(number));
        let mut parts = Vec::new();
        for (values, &number) in kinds {
            let those = if counts.len() == 1 { "those" } else { &count(number as f64) };
            parts.push(format!("{those} with {values}"));
        }
        self.say(format!(
            "No selector takes {} of the {} browsed: {}.",
            count(counts.values().sum::<usize>() as f64),
            count(browsed.len() as f64),
            listed(parts, MAX_LISTED_KINDS)
        ));
        true
    }

    fn say_which_could_be_unwanted(&mut self) {
        if let Gap::Proved { example, .. } = &self.inspected.coverage.gap {
            self.say(format!("The selectors provably leave a gap, such as {}.", message(example)));
        }
        if self.inspected.browsed.is_empty() {
            let how = self.how_to_browse();
            let effect = self.by_make("; it pages more in, which moves a stalled queue", "");
            self.say(format!("Only a browse ({how}) shows which messages wait{effect}."));
        } else {
            self.say(
                "Yet each browsed message has a taker: look at message groups, and at the types of \
                 the properties.",
            );
        }
    }

    fn say_whether_a_consumer_left(&mut self) {
        if self.flow.knows_consumers()
            && let Some(consumed) = self.flow.consumed_by_others()
        {
            self.say(format!(
                "Either nobody ever wanted them, or their consumer has left: {} went to consumers \
                 that are gone, as also after a reconnection.",
                messages(consumed)
            ));
        } else {
            self.say("A gap in the selectors and a consumer that has left look the same.");
        }
    }

    pub(super) fn window_blocked(&mut self) -> &'static str {
        let flow = self.flow;
        let slow = self.selectors_of_subjects();
        let starved = selectors(flow.selectors_with_room());
        let size = count(flow.now.page_size.unwrap_or(0) as f64);
        self.say(format!(
            "The consumers of {slow} are full, and messages for them fill the {size} that \
             selectors can see (maxPageSize), so those of {starved} sit idle."
        ));
        if flow.then.is_some() {
            self.say(format!("The full ones finished {}.", self.pace(self.finished_by_subjects())));
        } else {
            self.say("One sample cannot tell whether the full ones are slow or hung.");
        }
        if self.inspected.browsed.is_empty() {
            self.say(format!(
                "Without a browse ({}), it is not known how many of the waiting messages are for whom.",
                self.how_to_browse()
            ));
        }
        if let Some(time) = until_empty(flow) {
            self.advise(format!(
                "The backlog is draining, and at this pace is gone in {time}. Do more only if the \
                 others cannot wait so long, or to keep it from happening again."
            ));
        }
        self.advise(format!(
            "Give {slow} a queue of its own, so that the others do not wait for it. That takes a \
             change to the producers or a composite queue, and the backlog has to be moved there."
        ));
        self.advise(format!(
            "Or add consumers for {slow}, or make them faster. The others wait until the backlog is gone."
        ));
        self.advise("Raising maxPageSize helps only until the backlog fills that too.");
        "One slow selector holds up the others"
    }
}
