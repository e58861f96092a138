//! The figures on which designs are compared, put so that they mean the same for every design.

use indexmap::IndexMap;

use super::paired::Figure;
use super::reason::Whose;
use super::shortfall::Shortfall;
use crate::metrics::{DesignResult, Detail, Latency};
use crate::scenario::{Kind, Scenario, Source};
use crate::sim::Plan;
use crate::study::floor::{Floor, Scope, Statistic};
use crate::study::objectives::{Miss, allows_loss, shed_share};
use crate::study::stability::queue_that_will_stall;
use crate::topology::Reader;

/// Designs whose copies per message differ by this ratio do different jobs.
const DIFFERENT_WORK: f64 = 1.05;

pub(super) type Latencies = IndexMap<Whose, Figure>;

/// As much of a design's run as the comparison needs, which is no histogram or time series.
pub(in crate::study) struct Scorecard {
    /// Without its destinations, and with no detail but the replications.
    pub(super) result: DesignResult,
    pub(super) misses: Vec<Miss>,
    pub(super) is_random: bool,
    pub(super) is_closed_loop: bool,
    pub(super) shortfall: Shortfall,
    /// The share of [`Self::shortfall`], by replication.
    pub(super) unprocessed: Figure,
    /// The share of wanted messages that it threw away.
    pub(super) shed: f64,
    /// The share of all messages, wanted or not, that it will never process.
    pub(super) abandoned: f64,
    /// An objective says how many may be lost.
    pub(super) may_lose: bool,
    pub(super) copies: f64,
    /// A queue that zombies will stall, if the design is not unstable yet.
    pub(super) will_stall: Option<String>,
    /// Each consumer with a selector that shares a queue with one that has none, and that other.
    pub(super) catch_alls: IndexMap<String, CatchAll>,
    /// Unfinished messages count at their age.
    pub(super) p99: Latencies,
    pub(super) mean: Latencies,
}

pub(super) struct CatchAll {
    pub name: String,
    /// It gets the other's messages only while that is away or full.
    pub ranks_lower: bool,
}

impl Scorecard {
    pub fn new(
        scenario: &Scenario,
        plan: &Plan<'_>,
        result: &DesignResult,
        misses: &[Miss],
    ) -> Self {
        let shortfalls = Shortfall::of_each(scenario, result);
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
            misses: misses.to_vec(),
            is_random: scenario.is_random,
            is_closed_loop: sources.any(|source| matches!(source, Source::ClosedLoop { .. })),
            shortfall: Shortfall::of(scenario, result),
            unprocessed: Figure::mean_of(
                shortfalls.iter().map(|shortfall| shortfall.share).collect(),
            ),
            shed: shed_share(result, Scope::All),
            abandoned: Shortfall::of_run(result, 0.0).share,
            may_lose: scenario.objectives.iter().any(allows_loss),
            copies: copies_per_message(result),
            will_stall: queue_that_will_stall(plan, result).filter(|_| !result.unstable),
            catch_alls: catch_alls(plan),
            p99,
            mean,
        }
    }

    /// The reasons will call the design `name`.
    pub fn named(mut self, name: String) -> Self {
        self.result.name = name;
        self
    }

    pub(super) fn name(&self) -> String {
        self.result.name.clone()
    }

    pub(super) fn figure(&self, pick: impl Fn(&DesignResult) -> f64) -> Figure {
        Figure::mean_of(self.result.detail.replications.iter().map(pick).collect())
    }

    /// The p99 of the slowest producer's round trips, if any gets replies.
    pub(super) fn round_trip_p99(&self) -> Option<f64> {
        let trips = self.p99.iter().filter(|(whose, _)| matches!(whose, Whose::RoundTrip(_)));
        trips.map(|(_, figure)| figure.value).reduce(f64::max)
    }

    pub(super) fn delivers_fewer_copies_than(&self, other: &Self) -> bool {
        self.copies * DIFFERENT_WORK < other.copies
    }

    pub(super) fn sheds_more_than(&self, other: &Self) -> bool {
        self.shed > other.shed * 1.1 + 1e-3 || self.abandons_more_than(other)
    }

    pub(super) fn abandons_more_than(&self, other: &Self) -> bool {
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

fn catch_alls(plan: &Plan<'_>) -> IndexMap<String, CatchAll> {
    let consumers = &plan.design.consumers;
    let selects = |it: &&Reader| consumers[it.consumer].groups[it.group].selector.is_some();
    let name = |it: &Reader| consumers[it.consumer].name.clone();
    let priority = |it: &Reader| consumers[it.consumer].priority;
    let mut pairs = IndexMap::new();
    for queue in plan.topology.destinations.iter().filter(|it| it.kind == Kind::Queue) {
        if let Some(catch_all) = queue.readers.iter().find(|it| !selects(it)) {
            pairs.extend(queue.readers.iter().filter(selects).map(|it| {
                let ranks_lower = priority(catch_all) < priority(it);
                (name(it), CatchAll { name: name(catch_all), ranks_lower })
            }));
        }
    }
    pairs
}

/// How many queues or subscriptions a message enters, on average, if it enters any.
fn copies_per_message(result: &DesignResult) -> f64 {
    let (counts, series) = (&result.messages, &result.detail.series);
    let entered = counts.produced
        - counts.unrouted
        - counts.unmatched
        - counts.rejected
        - counts.unsent
        - counts.scheduled;
    let copies = series.offered_per_s.iter().sum::<f64>() * series.bucket_ms / 1e3;
    (copies / entered.max(1.0)).max(1.0)
}
