//! What a diagnosis needs to know of a consumer beyond how long each cause kept its messages.

use std::collections::BTreeMap;

use super::cadence::Sample;
use crate::engine::{SimTime, Span};
use crate::metrics::Cause;
use crate::model::broker::ids::{DestinationId, FilterId, GroupId};
use crate::model::broker::{Broker, Message, Queue};

/// How many of a window's messages are looked at to say whose they are.
const WINDOW_SAMPLE: usize = 4096;

#[derive(Clone, Debug, Default)]
pub(crate) struct WaitDetails {
    marks: [Mark; Cause::ALL.len()],
    /// The stretch over which some pool fell furthest behind, with its instances working as usual.
    pub overload_period: Option<OverloadPeriod>,
    /// Each as it was at its worst.
    pub starvation: Option<Starvation>,
    pub hogging: Option<Hogging>,
    pub overtaking: Overtaking,
    /// Nanoseconds that its instances sat out redelivery delays, and the longest delay.
    pub sat_out: f64,
    pub longest_delay: Span,
}

/// When messages waited for one cause.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Mark {
    pub first: Option<SimTime>,
    pub lasted: Span,
    /// The most in one pool, and when that was.
    pub most: f64,
    pub most_at: SimTime,
    last: Option<SimTime>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct OverloadPeriod {
    pub group: usize,
    /// One that the pool reads.
    pub destination: usize,
    pub since: SimTime,
    /// When the backlog was at its largest, and when it was gone again.
    pub until: SimTime,
    pub drained: Option<SimTime>,
    pub arrivals: f64,
    /// The time over which the arrivals were meant to be sent, as a blocked producer spreads them out.
    pub sent_over: Span,
    pub capacity_per_s: f64,
    /// The arrivals beyond what it could finish in that time.
    pub shortfall: f64,
}

/// Messages could not enter a queue's window.
#[derive(Clone, Debug, Default)]
pub(crate) struct Starvation {
    pub destination: usize,
    /// The most of them.
    pub waiting: u64,
    pub window: u64,
    pub occupants: BTreeMap<Owner, u64>,
}

/// Whose a message in a window is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Owner {
    Nobody,
    ConsumerGroup(GroupId),
    /// The starved consumer wants it, but only one of its instances may have it.
    MessageGroup(u64),
}

/// Messages sat in one instance's prefetch buffer while another that wants them idled.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hogging {
    pub destination: usize,
    pub most_held: u32,
    pub idle_consumer: usize,
}

/// Of the messages with more than the lowest priority that their pool has had.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Overtaking {
    pub urgent: u64,
    /// The time from their sending until the last less urgent message was started before them.
    pub waited: Span,
    /// Of the one that waited longest.
    pub longest: Span,
    pub producer: usize,
    pub destination: usize,
    pub first: Option<SimTime>,
}

impl WaitDetails {
    pub fn mark(&self, cause: Cause) -> Mark {
        self.marks[cause as usize]
    }

    /// A sample finds so many `messages` of one pool waiting for `cause`.
    pub(super) fn note(&mut self, cause: Cause, messages: f64, sample: Sample) {
        let mark = &mut self.marks[cause as usize];
        mark.first.get_or_insert(sample.at);
        if mark.last.replace(sample.at) != Some(sample.at) {
            mark.lasted += sample.weight;
        }
        if messages >= mark.most {
            (mark.most, mark.most_at) = (messages, sample.at);
        }
    }
}

impl Overtaking {
    /// An urgent message is started. The last less urgent one was at `last_started`.
    #[inline(never)]
    pub(super) fn note(
        &mut self,
        message: &Message,
        destination: DestinationId,
        last_started: SimTime,
    ) {
        let waited = last_started - message.sent;
        (self.urgent, self.waited) = (self.urgent + 1, self.waited + waited);
        if waited > self.longest {
            (self.longest, self.producer) = (waited, message.producer().index());
            self.destination = destination.index();
            self.first.get_or_insert(message.sent);
        }
    }
}

impl Starvation {
    /// Looks at the window again each time that the messages `waiting` have doubled.
    pub(in crate::model::sim) fn note(
        &mut self,
        waiting: u64,
        id: DestinationId,
        reader: Option<FilterId>,
        broker: &Broker,
    ) {
        if waiting > self.waiting
            && waiting.leading_zeros()
                < std::mem::replace(&mut self.waiting, waiting).leading_zeros()
            && let Some(queue) = broker.destinations[id].queue()
        {
            (self.destination, self.window) = (id.index(), queue.window_len() as u64);
            self.occupants = occupants(queue, reader, broker);
        }
    }
}

fn occupants(queue: &Queue, reader: Option<FilterId>, broker: &Broker) -> BTreeMap<Owner, u64> {
    let mut occupants = BTreeMap::new();
    for message in queue.window_messages().take(WINDOW_SAMPLE) {
        let match_set = broker.messages.match_set(message);
        let is_wanted = reader.is_some_and(|reader| match_set.filters.contains(&reader));
        let owner = match broker.messages.extras(message).and_then(|extras| extras.group) {
            Some(group) if is_wanted => Owner::MessageGroup(group),
            _ => {
                match_set.groups.first().map_or(Owner::Nobody, |&group| Owner::ConsumerGroup(group))
            }
        };
        *occupants.entry(owner).or_default() += 1;
    }
    occupants
}
