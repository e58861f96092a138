//! The figures on which designs are compared, put so that they mean the same for every design.

use indexmap::IndexMap;

use super::paired::Figure;
use crate::engine::SimTime;
use crate::format;
use crate::metrics::{DesignResult, Detail, Latency, ObjectiveResult};
use crate::order::Order;
use crate::scenario::{Kind, Scenario, Source};
use crate::sim::Plan;
use crate::study::floor::{Floor, Scope, Statistic};
use crate::study::objectives::{allows_loss, shed_share};
use crate::study::stability::coming_stall;
use crate::topology::Reader;

/// A message that has waited this share of the run is no longer just on its way.
const OVERDUE: f64 = 0.1;
/// Designs whose copies per message differ by this ratio do different jobs.
const DIFFERENT_WORK: f64 = 1.05;

/// Whose latency a figure is.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Whose {
    All,
    Consumer(String),
    /// A producer's, from request to reply.
    RoundTrip(String),
}

pub(super) type Latencies = IndexMap<Whose, Figure>;

#[derive(Clone)]
pub(super) struct Standing {
    /// Without its destinations, and with no detail but the replications.
    pub result: DesignResult,
    pub is_random: bool,
    pub is_closed_loop: bool,
    pub shortfall: Shortfall,
    /// The share of [`Self::shortfall`], by replication.
    pub unprocessed: Figure,
    /// The share of wanted messages that it threw away.
    pub shed: f64,
    /// The share of all messages, wanted or not, that it will never process.
    pub abandoned: f64,
    /// An objective says how many may be lost.
    pub may_lose: bool,
    pub copies: f64,
    /// Why it will stall, if it will and is not unstable yet.
    pub coming_stall: Option<String>,
    /// Each consumer with a selector that shares a queue with one that has none, and that other.
    pub catch_alls: IndexMap<String, String>,
    /// Unfinished messages count at their age.
    pub p99: Latencies,
    pub mean: Latencies,
}

impl Standing {
    pub fn new(scenario: &Scenario, plan: &Plan<'_>, result: &DesignResult) -> Self {
        let shortfalls = Shortfall::of_each(scenario, plan, result);
        let (mut p99, mut mean) = (IndexMap::new(), IndexMap::new());
        for consumer in
            [None].into_iter().chain(result.consumers.keys().map(|name| Some(name.as_str())))
        {
            let floor = Floor::of(result, consumer.map_or(Scope::All, Scope::Consumer));
            let figure = |statistic, pick: fn(&Latency) -> Option<f64>| {
                let of = |run: &DesignResult| {
                    pick(consumer.map_or(&run.latency_ms, |it| &run.consumers[it].latency_ms))
                };
                let value = floor.value(statistic)?.max(of(result).unwrap_or(0.0));
                let samples = result.detail.replications.iter().map(|run| of(run).unwrap_or(value));
                let whose = consumer.map_or(Whose::All, |name| Whose::Consumer(name.to_owned()));
                Some((whose, Figure { value, samples: samples.collect() }))
            };
            p99.extend(figure(Statistic::Quantile(0.99), |latency| latency.p99));
            mean.extend(figure(Statistic::Mean, |latency| latency.mean));
        }
        p99.extend(round_trips(result, |latency| latency.p99));
        mean.extend(round_trips(result, |latency| latency.mean));
        let mut sources = plan.design.producers.iter().map(|producer| &producer.source);
        let detail =
            Detail { replications: result.detail.replications.clone(), ..Detail::default() };
        Self {
            result: DesignResult { destinations: IndexMap::new(), detail, ..result.clone() },
            is_random: scenario.is_random,
            is_closed_loop: sources.any(|source| matches!(source, Source::ClosedLoop { .. })),
            shortfall: Shortfall::of(scenario, plan, result),
            unprocessed: Figure::mean_of(
                shortfalls.iter().map(|shortfall| shortfall.share).collect(),
            ),
            shed: shed_share(result, Scope::All),
            abandoned: Shortfall::of_run(scenario, plan, result, 0.0).share,
            may_lose: scenario.objectives.iter().any(allows_loss),
            copies: copies_per_message(result),
            coming_stall: coming_stall(plan, result).filter(|_| !result.unstable),
            catch_alls: catch_alls(plan),
            p99,
            mean,
        }
    }

    pub fn name(&self) -> &str {
        &self.result.name
    }

    pub fn missed(&self) -> impl Iterator<Item = &ObjectiveResult> {
        self.result.objectives.iter().filter(|objective| !objective.met)
    }

    pub fn figure(&self, pick: impl Fn(&DesignResult) -> f64) -> Figure {
        Figure::mean_of(self.result.detail.replications.iter().map(pick).collect())
    }

    /// The p99 of the slowest producer's round trips, if any gets replies.
    pub fn round_trip_p99(&self) -> Option<f64> {
        let trips = self.p99.iter().filter(|(whose, _)| matches!(whose, Whose::RoundTrip(_)));
        trips.map(|(_, figure)| figure.value).reduce(f64::max)
    }

    pub fn delivers_fewer_copies_than(&self, other: &Self) -> bool {
        self.copies * DIFFERENT_WORK < other.copies
    }

    pub fn sheds_more_than(&self, other: &Self) -> bool {
        self.shed > other.shed * 1.1 + 1e-3 || self.abandons_more_than(other)
    }

    pub fn abandons_more_than(&self, other: &Self) -> bool {
        self.abandoned > other.abandoned * 1.1 + 0.01
    }
}

fn round_trips(
    result: &DesignResult,
    pick: fn(&Latency) -> Option<f64>,
) -> impl Iterator<Item = (Whose, Figure)> {
    result.producers.keys().filter_map(move |name| {
        let of = |run: &DesignResult| pick(&run.producers[name].replies.as_ref()?.round_trip_ms);
        let value = of(result)?;
        let samples = result.detail.replications.iter().map(|run| of(run).unwrap_or(value));
        Some((Whose::RoundTrip(name.clone()), Figure { value, samples: samples.collect() }))
    })
}

fn catch_alls(plan: &Plan<'_>) -> IndexMap<String, String> {
    let consumers = &plan.design.consumers;
    let selects = |it: &&Reader| consumers[it.consumer].groups[it.group].selector.is_some();
    let name = |it: &Reader| consumers[it.consumer].name.clone();
    let mut pairs = IndexMap::new();
    for queue in plan.topology.destinations.iter().filter(|it| it.kind == Kind::Queue) {
        if let Some(catch_all) = queue.readers.iter().find(|it| !selects(it)) {
            pairs
                .extend(queue.readers.iter().filter(selects).map(|it| (name(it), name(catch_all))));
        }
    }
    pairs
}

/// How many queues or subscriptions a message enters, on average, if it enters any.
fn copies_per_message(result: &DesignResult) -> f64 {
    let (counts, series) = (&result.messages, &result.detail.series);
    let entered =
        counts.produced - counts.unrouted - counts.unmatched - counts.rejected - counts.unsent;
    let copies = series.offered_per_s.iter().sum::<f64>() * series.bucket_ms / 1e3;
    (copies / entered.max(1.0)).max(1.0)
}

/// The messages that no consumer processed.
///
/// One that nobody wants counts the same whether it is unrouted, unmatched, expired or a zombie,
/// so no design gains by how it gets rid of them.
#[derive(Clone)]
pub(super) struct Shortfall {
    /// Of all produced. A copy counts as its part of a message.
    pub share: f64,
    /// The counts that are not zero, largest first.
    pub causes: Vec<(&'static str, f64)>,
}

impl Shortfall {
    pub fn of(scenario: &Scenario, plan: &Plan<'_>, result: &DesignResult) -> Self {
        Self::of_run(scenario, plan, result, overdue_share(scenario, result))
    }

    fn of_each(scenario: &Scenario, plan: &Plan<'_>, result: &DesignResult) -> Vec<Self> {
        let overdue = overdue_share(scenario, result);
        result
            .detail
            .replications
            .iter()
            .map(|run| Self::of_run(scenario, plan, run, overdue))
            .collect()
    }

    fn of_run(scenario: &Scenario, plan: &Plan<'_>, run: &DesignResult, overdue: f64) -> Self {
        let counts = &run.messages;
        // A missed copy that had no other subscriber is already among the unmatched.
        let missed = (missed_while_offline(scenario, plan, run) - counts.unmatched).max(0.0);
        let outside = [
            ("unrouted", counts.unrouted),
            ("unmatched", counts.unmatched),
            ("rejected", counts.rejected),
            ("unsent", counts.unsent * overdue),
        ];
        let inside = [
            ("expired", counts.expired),
            ("dead-lettered", counts.dead_lettered),
            ("dropped", counts.dropped),
            ("zombies", counts.zombies),
            ("still waiting", (counts.remaining - counts.zombies) * overdue),
            ("missed while offline", missed),
        ];
        let replies = run.producers.values().filter_map(|producer| producer.replies.as_ref());
        let timed_out: f64 = replies.map(|replies| replies.timed_out).sum();
        let share_of = |causes: &[(&str, f64)], all: f64| {
            (causes.iter().map(|(_, count)| count).sum::<f64>() / all.max(1.0)).min(1.0)
        };
        let before = share_of(&outside, counts.produced);
        let share = before + (1.0 - before) * share_of(&inside, counts.enqueued + missed);
        // A request that times out is also lost or late in another way, so only one view counts.
        let timed_out_share = timed_out / counts.produced.max(1.0);
        let mut causes: Vec<_> = if timed_out_share >= share {
            vec![("timed out", timed_out)]
        } else {
            outside.into_iter().chain(inside).collect()
        };
        causes.retain(|&(_, count)| count > 0.0);
        causes.order_by(|a, b| b.1.total_cmp(&a.1));
        Self { share: share.max(timed_out_share), causes }
    }

    /// `12% of the messages unprocessed (1,200 expired, 40 zombies)`.
    pub fn describe(&self) -> String {
        let causes =
            self.causes.iter().map(|(cause, count)| format!("{} {cause}", format::count(*count)));
        let causes = causes.collect::<Vec<_>>().join(", ");
        format!("{} of the messages unprocessed ({causes})", format::percent(self.share))
    }
}

/// The share of the wanted, unfinished messages that count against a design. In one that cannot
/// keep up they all do, so that throwing a backlog away and keeping it come out the same.
fn overdue_share(scenario: &Scenario, result: &DesignResult) -> f64 {
    if result.unstable || shed_share(result, Scope::All) > 0.01 {
        return 1.0;
    }
    let limit_ms = scenario.duration.as_millis_f64() * OVERDUE;
    let parts = || result.detail.producer_unfinished.values();
    let overdue: f64 = parts().map(|ages| ages.share_above(limit_ms) * ages.count() as f64).sum();
    overdue / parts().map(|ages| ages.count()).sum::<u64>().max(1) as f64
}

/// A topic makes no copies for a non-durable subscriber that is offline, so no count shows them.
/// They are estimated from what it got while it was there.
fn missed_while_offline(scenario: &Scenario, plan: &Plan<'_>, run: &DesignResult) -> f64 {
    let end = SimTime::START + scenario.duration;
    let topics = || plan.topology.destinations.iter().filter(|it| it.kind == Kind::Topic);
    let seconds = |spans: &[std::ops::Range<SimTime>]| -> f64 {
        spans.iter().map(|span| (span.end.min(end) - span.start.min(end)).as_secs_f64()).sum()
    };
    let absent = plan.design.consumers.iter().enumerate().filter(|(place, consumer)| {
        !consumer.durable
            && !consumer.offline.is_empty()
            && topics().flat_map(|topic| &topic.readers).any(|reader| reader.consumer == *place)
    });
    let missed = absent.map(|(place, consumer)| match seconds(&consumer.spans_open()) {
        0.0 => 0.0,
        open => run.consumers[place].consumed * seconds(&consumer.offline) / open,
    });
    missed.sum()
}
