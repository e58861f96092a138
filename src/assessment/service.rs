//! The one measure of service: the share of the wanted messages that were done in time.
//!
//! A message that is lost in any way is late, and so is an unfinished one that has waited too long.

use serde::{Deserialize, Serialize};

use crate::metrics::{DesignResult, Latencies, Loss};
use crate::order::Order;
use crate::scenario::{Metric, Objective, Subject};

/// Whose messages a figure is of.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Party {
    All,
    Consumer(String),
    Producer(String),
    /// A consumer's messages, from the start of their chains.
    EndToEnd(String),
    /// A producer's messages, from request to reply.
    RoundTrip(String),
}

impl Party {
    /// The messages whose latency `metric` is a statistic of. `None` for any other figure, and for a
    /// metric with `*`.
    pub(super) fn of_latency(metric: &Metric) -> Option<Self> {
        match (&metric.subject, &metric.figure()[..]) {
            (Subject::Design, ["latency_ms", _]) => Some(Self::All),
            (Subject::Consumer(name), ["latency_ms", _] | ["worst", "latency_ms", _]) => {
                Some(Self::Consumer(name.clone()))
            }
            (Subject::Consumer(name), ["end_to_end_ms", _]) => Some(Self::EndToEnd(name.clone())),
            (Subject::Producer(name), ["latency_ms", _]) => Some(Self::Producer(name.clone())),
            (Subject::Producer(name), ["round_trip_ms", _]) => Some(Self::RoundTrip(name.clone())),
            _ => None,
        }
    }

    /// Whether `objective` allows this party's messages to be left undone by `cause`.
    fn is_allowed(&self, cause: ShortfallCause, objective: &Objective) -> bool {
        let covers = match (&objective.metric.subject, self) {
            (Subject::Design, _) | (Subject::EachProducer, Self::RoundTrip(_)) => true,
            (Subject::Producer(name), Self::RoundTrip(own)) => name == own,
            _ => false,
        };
        covers && cause.keys().iter().any(|key| objective.allows(key))
    }
}

/// A consumer or a requester that a fault hits.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Affected {
    pub name: String,
    /// How many of its groups fail, and how many of those by more than chance.
    pub groups: usize,
    pub sure_groups: usize,
}

impl Affected {
    pub fn surely(name: &str, groups: usize) -> Self {
        Self { name: name.to_owned(), groups, sure_groups: groups }
    }
}

/// Why a wanted message was not done.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum ShortfallCause {
    Lost(Loss),
    TimedOut,
    Unfinished,
    /// A consumer without a selector took it.
    Taken,
}

impl ShortfallCause {
    /// The keys under which a result counts it.
    fn keys(self) -> &'static [&'static str] {
        match self {
            Self::Lost(Loss::NotRouted) => &["unrouted"],
            Self::Lost(Loss::Rejected) => &["rejected"],
            Self::Lost(Loss::Missed) => &["missed"],
            Self::Lost(Loss::Expired) => &["expired"],
            Self::Lost(Loss::DeadLettered) => &["dead_lettered"],
            Self::Lost(Loss::Dropped) => &["dropped"],
            Self::Lost(Loss::Restart) => &["lost_in_restart", "dropped"],
            Self::Lost(Loss::Poison) => &["dead_lettered", "dropped"],
            Self::TimedOut => &["timed_out"],
            Self::Unfinished | Self::Taken => &[],
        }
    }
}

/// Wanted messages that were not done.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Shortfall {
    pub party: Party,
    pub wanted: f64,
    /// The counts that are not zero, largest first.
    pub causes: Vec<(ShortfallCause, f64)>,
}

impl Shortfall {
    /// The shortfall from every cause. `party` must be part of `result`.
    pub fn of(result: &DesignResult, party: &Party) -> Self {
        let outcomes = match party {
            Party::All => &result.served.outcomes,
            Party::Consumer(name) | Party::EndToEnd(name) => {
                &result.consumers[name].served.outcomes
            }
            Party::Producer(name) => &result.producers[name].outcomes,
            Party::RoundTrip(name) => {
                let replies = result.producers[name].replies.clone().unwrap_or_default();
                let causes = vec![(ShortfallCause::TimedOut, replies.timed_out)];
                return Self::new(party, replies.replied + replies.timed_out, causes);
            }
        };
        let mut causes = Vec::new();
        for loss in Loss::ALL {
            causes.push((ShortfallCause::Lost(loss), outcomes.lost(loss)));
        }
        causes.push((ShortfallCause::Unfinished, outcomes.unfinished));
        causes.push((ShortfallCause::Taken, outcomes.taken));
        Self::new(party, outcomes.wanted(), causes)
    }

    fn new(party: &Party, wanted: f64, mut causes: Vec<(ShortfallCause, f64)>) -> Self {
        causes.retain(|&(_, count)| count > 0.0);
        causes.order_by(|(_, a), (_, b)| b.total_cmp(a));
        Self { party: party.clone(), wanted, causes }
    }

    /// The cause that left the most messages undone.
    pub fn main_cause(&self) -> Option<ShortfallCause> {
        let &(cause, _) = self.causes.first()?;
        Some(cause)
    }

    pub fn without(mut self, excluded: ShortfallCause) -> Self {
        self.causes.retain(|&(cause, _)| cause != excluded);
        self
    }

    /// Keeps only the messages that will never be done.
    pub fn lost(self) -> Self {
        self.without(ShortfallCause::Unfinished).without(ShortfallCause::Taken)
    }

    /// Keeps only the messages that are lost, and that another design could have saved.
    pub fn avoidable(self) -> Self {
        self.lost().without(ShortfallCause::Lost(Loss::Poison))
    }

    /// Leaves out each kind of loss on which an objective puts a `max`, which then says how much is
    /// too much.
    pub fn beyond(mut self, objectives: &[Objective]) -> Self {
        self.causes.retain(|&(cause, _)| {
            !objectives.iter().any(|objective| self.party.is_allowed(cause, objective))
        });
        self
    }

    pub fn count(&self) -> f64 {
        // `sum` would give -0 for no causes.
        self.causes.iter().fold(0.0, |sum, (_, count)| sum + count)
    }

    pub fn share(&self) -> f64 {
        if self.wanted > 0.0 { self.count() / self.wanted } else { 0.0 }
    }
}

/// How well some messages were served.
pub(crate) struct Service {
    pub lost: Shortfall,
    /// Unfinished messages count at their age, which their latency will be at least.
    pub latencies: Latencies,
}

impl Service {
    /// `result` has its detail, and `party` is part of it.
    pub fn of(result: &DesignResult, party: &Party) -> Self {
        let detail = &result.detail;
        let latencies = match party {
            Party::All => detail.with_unfinished(None),
            Party::Consumer(name) => detail.with_unfinished(Some(name)),
            Party::Producer(name) => {
                detail.producer_latencies[name].with([&detail.producer_unfinished[name]])
            }
            Party::EndToEnd(name) => {
                let finished =
                    detail.end_to_end.get(name).unwrap_or(&detail.consumer_latencies[name]);
                finished.with([&detail.consumer_unfinished[name]])
            }
            Party::RoundTrip(name) => detail.round_trips[name].clone(),
        };
        Self { lost: Shortfall::of(result, party).lost(), latencies }
    }

    /// The time within which `share` of the messages were done. Infinite where too many are lost, and
    /// `None` where there are none.
    pub fn time_for_ms(&self, share: f64) -> Option<f64> {
        let share_of_the_rest = share / (1.0 - self.lost.share());
        if share_of_the_rest > 1.0 {
            return Some(f64::INFINITY);
        }
        self.latencies.quantile_ms(share_of_the_rest)
    }
}
