//! For each finding: its title, the evidence, and what to do, with what that costs and leaves.

mod capacity;
mod consumers;
mod losses;
mod replies;
mod selection;

use indexmap::IndexSet;
use serde::Serialize;

pub(super) use self::selection::message;
use crate::commands::inspect::{Finding, Inspected, Movement, Reader, State};
use crate::format::{count, counted, listed, millis, rate};
use crate::observe::Observed;
use crate::scenario::Kind;
use crate::text::shorten_by;
use crate::vendor::Vendor;

/// A selector or a name from the broker is cut short at about a line.
const MAX_QUOTED_CHARS: f64 = 120.0;
/// A list has at most this many parts, of which the last may be a count of the rest.
const MAX_LISTED_SELECTORS: usize = 4;
const MAX_LISTED_READERS: usize = 3;

#[derive(Serialize)]
pub(super) struct Words {
    pub title: String,
    pub evidence: Vec<String>,
    pub remedies: Vec<String>,
}

impl Words {
    /// `None` for a healthy destination. The words for its worst finding begin with what moved.
    pub fn of(inspected: &Inspected, finding: &Finding, observed: &Observed) -> Option<Self> {
        let flow = &inspected.flow;
        let mut writer = Writer {
            inspected,
            finding,
            flow,
            observed,
            evidence: Vec::new(),
            remedies: Vec::new(),
        };
        if finding.state == inspected.state() {
            writer.movement();
        }
        let title = match finding.state {
            State::Healthy => return None,
            State::Unwanted | State::SelectorAbandoned | State::FewUnwanted => writer.unwanted(),
            State::WindowBlocked => writer.window_blocked(),
            State::NoConsumers => writer.no_consumers(),
            State::Offline => writer.offline(),
            State::Hung => writer.hung(),
            State::Stalled => writer.stalled(),
            State::ProducersBlocked => writer.blocked(),
            State::Overloaded if flow.now.kind == Kind::Topic => writer.subscriber_overloaded(),
            State::Overloaded => writer.consumers_overloaded(),
            State::Hogging => writer.hogging(),
            State::HotGroup => writer.hot_group(),
            State::Unacknowledged => writer.unacknowledged(),
            State::LateReplies | State::FewLateReplies => writer.late_replies(),
            State::Redelivering => writer.redelivering(),
            State::Retrying => writer.retrying(),
            State::DeadLettering => writer.dead_lettering(),
            State::UnexplainedDeadLetters => writer.unexplained_dead_letters(),
            State::Expiring => writer.expiring(),
            State::Dropping => writer.dropping(),
            State::Paused => {
                writer.advise("Find out who paused it and why, and then `resume` it. Its consumers get the backlog at once.");
                "It is paused"
            }
            State::Backlog => {
                writer.say("One sample cannot tell whether it is draining, growing or stalled.");
                "It has a backlog"
            }
            State::NewBacklog => {
                writer.say("That may be a burst or the start of an overload.");
                writer.advise("Inspect it again.");
                "A backlog has just formed"
            }
            State::LongWork => {
                writer
                    .say("The work or a batch may take longer than that, or a consumer may hang.");
                writer.advise("Inspect it with a longer --interval.");
                "No message was finished between the samples"
            }
            State::DeadLettersGrow => {
                writer.advise("Look at why they failed or expired.");
                "Dead letters are arriving"
            }
            State::Removed => {
                let removed = messages(flow.removed);
                writer.say(format!(
                    "It lost {removed} to `removeMessages` or `purge-on-no-consumers`."
                ));
                "Messages were removed without being done"
            }
            State::Draining => writer.draining(),
            State::SteadyBacklog => "Its backlog neither grows nor drains",
            State::Parked => "It holds messages that nobody is reading",
        };

        Some(Self { title: title.to_owned(), evidence: writer.evidence, remedies: writer.remedies })
    }
}

/// The state in a word or two, for a table.
pub(super) fn label(state: State) -> &'static str {
    match state {
        State::Unwanted => "unwanted messages",
        State::SelectorAbandoned | State::NoConsumers | State::Offline => "consumer absent",
        State::WindowBlocked => "window blocked",
        State::Paused => "paused",
        State::Hung => "consumer stuck",
        State::Stalled => "stalled",
        State::ProducersBlocked => "producers blocked",
        State::Overloaded => "overloaded",
        State::Hogging => "prefetch hogging",
        State::HotGroup => "hot group",
        State::LateReplies => "late replies",
        State::Redelivering | State::Retrying => "poison message",
        State::DeadLettering | State::UnexplainedDeadLetters => "dead-lettering",
        State::Expiring => "expiring",
        State::Dropping => "dropping",
        State::Backlog | State::NewBacklog | State::LongWork | State::Unacknowledged => "undecided",
        State::FewLateReplies => "some late replies",
        State::FewUnwanted => "some unwanted",
        State::Removed => "some removed",
        State::DeadLettersGrow => "growing",
        State::Draining => "draining",
        State::SteadyBacklog => "level",
        State::Parked => "unread",
        State::Healthy => "ok",
    }
}

/// How long the backlog lasts at its present pace. `None` unless it falls.
pub(super) fn until_empty(flow: &Movement) -> Option<String> {
    let fallen = u64::try_from(-flow.growth()?).ok().filter(|&fallen| fallen > 0);
    Some(millis(flow.now.depth as f64 / flow.per_second(fallen)? * 1e3))
}

/// Gathers the words for one finding. Each method that words a state returns its title.
struct Writer<'w> {
    inspected: &'w Inspected<'w>,
    finding: &'w Finding,
    flow: &'w Movement<'w>,
    observed: &'w Observed,
    evidence: Vec<String>,
    remedies: Vec<String>,
}

impl Writer<'_> {
    fn say(&mut self, sentence: impl Into<String>) {
        self.evidence.push(sentence.into());
    }

    fn advise(&mut self, remedy: impl Into<String>) {
        self.remedies.push(remedy.into());
    }

    fn is_classic(&self) -> bool {
        self.observed.after.make == Vendor::Classic
    }

    /// A number of messages as a rate, where the samples have a clock.
    fn pace(&self, messages: u64) -> String {
        match self.flow.per_second(Some(messages)) {
            Some(per_second) => rate(per_second),
            None => count(messages as f64),
        }
    }

    /// How long the samples are apart, as in `in 10 s`.
    fn period(&self) -> String {
        match self.flow.seconds {
            Some(seconds) => format!("in {}", millis(seconds * 1e3)),
            None => "between the samples".to_owned(),
        }
    }

    /// Whichever of the two is for this broker.
    fn by_make<'t>(&self, classic: &'t str, artemis: &'t str) -> &'t str {
        if self.is_classic() { classic } else { artemis }
    }

    fn subject_readers(&self) -> impl Iterator<Item = &Reader<'_>> + Clone {
        self.finding.subjects.iter().map(|&index| &self.flow.readers[index])
    }

    /// The subjects, as an operator finds them, to begin a sentence.
    fn subjects(&self) -> String {
        let labels: IndexSet<_> =
            self.subject_readers().map(|reader| quoted(&reader.now.label)).collect();
        let labels = listed(labels, MAX_LISTED_READERS);
        let noun = if self.flow.now.kind == Kind::Queue { "consumer" } else { "subscription" };
        match self.finding.subjects.len() {
            1 => format!("The {noun} {labels}"),
            several => format!("{} ({labels})", counted(several, noun)),
        }
    }

    /// The subjects, and the form of a verb that agrees with them.
    fn subjects_with_verb(&self, singular: &str, plural: &str) -> String {
        let verb = if self.finding.subjects.len() == 1 { singular } else { plural };
        format!("{} {verb}", self.subjects())
    }

    fn selectors_of_subjects(&self) -> String {
        selectors(self.subject_readers().map(Reader::selector).collect())
    }

    fn held_by_subjects(&self) -> u64 {
        self.subject_readers().map(|reader| reader.now.held).sum()
    }

    fn finished_by_subjects(&self) -> u64 {
        self.subject_readers().filter_map(|reader| reader.finished).sum()
    }

    /// Says how the depth changed, and what came and went.
    fn movement(&mut self) {
        let flow = self.flow;
        let depth = count(flow.now.depth as f64);
        let Some(then) = flow.then else {
            self.say(format!("Its depth is {depth}."));
            return;
        };
        let change = if then.depth == flow.now.depth {
            format!("stayed at {depth}")
        } else {
            format!("went from {} to {depth}", count(then.depth as f64))
        };
        let arrived = self.pace(flow.arrived().unwrap_or(0));
        if flow.now.kind == Kind::Topic {
            self.say(format!("Its longest backlog {change}, with {arrived} in."));
            return;
        }
        let done = self.pace(flow.done().unwrap_or(0));
        self.say(format!("Its depth {change}, with {arrived} in and {done} out."));
        let losses = [
            (flow.expired().unwrap_or(0), "expired"),
            (flow.dead_lettered.unwrap_or(0), "failed for good"),
            (flow.discarded() + flow.refused(), "were dropped"),
        ];
        for (messages, fate) in losses.into_iter().filter(|&(messages, _)| messages > 0) {
            self.say(format!("Another {} {fate}.", self.pace(messages)));
        }
        if flow.now.is_paging {
            self.say("It pages to disk.");
        }
    }

    fn draining(&mut self) -> &'static str {
        if let Some(time) = until_empty(self.flow) {
            self.say(format!("At this pace it is empty in {time}."));
        }
        "Its backlog is draining"
    }
}

fn messages(number: u64) -> String {
    counted(number as usize, "message")
}

fn quoted(text: &str) -> String {
    format!("`{}`", shorten_by(text, MAX_QUOTED_CHARS, |_| 1.0))
}

/// A list of the distinct `selectors`.
fn selectors(selectors: Vec<Option<&str>>) -> String {
    let mut parts = Vec::new();
    for selector in IndexSet::<_>::from_iter(selectors) {
        parts.push(selector.map_or("all messages".to_owned(), quoted));
    }
    listed(parts, MAX_LISTED_SELECTORS)
}
