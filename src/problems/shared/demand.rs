//! Whether a consumer is offered more than it can do, for a time or for good.

use super::DesignRun;
use crate::assessment::SATURATED;
use crate::metrics::Drain;
use crate::model::sim::OverloadPeriod;
use crate::scenario::{Source, TroubleKind};

/// A shortfall is no chance from this many standard deviations, as it is the worst of many periods.
const MIN_SHORTFALL_DEVIATIONS: f64 = 4.5;
/// A smaller shortfall is too few messages to judge by.
const MIN_SHORTFALL_MESSAGES: f64 = 20.0;
/// Two drains that begin this close together are of one burst.
const SAME_BURST_MS: f64 = 1000.0;

/// What the sessions of one group on one destination were offered, and the lower rate that they managed.
pub(crate) struct ExcessDemand {
    pub offered_per_s: f64,
    pub capacity_per_s: f64,
    /// The period in which the rates were measured at the consumer. Without one, they are those of the
    /// producers over the run.
    pub period: Option<OverloadPeriod>,
}

pub(crate) fn is_overloaded(run: &DesignRun<'_>, consumer: usize) -> bool {
    excess_demand(run, consumer).is_some()
}

pub(crate) fn excess_demand(run: &DesignRun<'_>, consumer: usize) -> Option<ExcessDemand> {
    match overload_period(run, consumer) {
        Some(period) if !period.sent_over.is_zero() => Some(ExcessDemand {
            offered_per_s: period.arrivals / period.sent_over.as_secs_f64(),
            capacity_per_s: period.capacity_per_s,
            period: Some(period),
        }),
        _ => excess_over_the_run(run, consumer),
    }
}

/// A consumer's worst period, if chance does not explain it. Arrivals and completions are counts, so by
/// chance they differ by about the root of their sum, or more if messages come in bursts.
fn overload_period(run: &DesignRun<'_>, consumer: usize) -> Option<OverloadPeriod> {
    let period = run.account(consumer).details.overload_period?;
    let burst = run.design.producers.iter().map(|producer| producer.burst).max().unwrap_or(1);
    let variance = period.arrivals * f64::from(burst) + (period.arrivals - period.shortfall);
    let least = (MIN_SHORTFALL_DEVIATIONS * variance.sqrt()).max(MIN_SHORTFALL_MESSAGES);
    (period.shortfall >= least).then_some(period)
}

/// An overload can be too slight to tell from chance in one run, or its excess can be refused.
fn excess_over_the_run(run: &DesignRun<'_>, index: usize) -> Option<ExcessDemand> {
    let consumer = run.consumer(index);
    // A consumer that is not itself for a time has no one capacity.
    let troubles = [TroubleKind::Slow, TroubleKind::Hung, TroubleKind::Failing];
    if troubles.into_iter().any(|kind| consumer.troubles.has(kind)) {
        return None;
    }
    let figures = &run.result.consumers[index];
    let counts = &run.result.messages;
    let share_entered =
        (1.0 - (counts.unsent + counts.rejected) / counts.produced).max(f64::MIN_POSITIVE);
    let is_behind = figures.unstable || share_entered < 0.99 || run.account(index).lost > 0;
    let is_full = figures.load > 1.0 || figures.utilization >= SATURATED;

    let groups = consumer.groups.len() as f64;
    let capacity_per_s = figures.throughput_per_s / figures.utilization / groups;
    let offered_per_s =
        (figures.offered_per_s / share_entered / groups).max(figures.load * capacity_per_s);
    let has_excess = offered_per_s >= capacity_per_s && capacity_per_s > 0.0;
    let demand = ExcessDemand { offered_per_s, capacity_per_s, period: None };
    (is_behind && is_full && has_excess).then_some(demand)
}

/// No timetable knows when a trace has a burst, so each consumer's worst period stands for it.
pub(crate) fn drains_of_traces(run: &DesignRun<'_>) -> Vec<Drain> {
    let mut drains = Vec::new();
    if !run.design.producers.iter().any(|producer| matches!(producer.source, Source::Trace(_))) {
        return drains;
    }
    for (index, (name, figures)) in run.result.consumers.iter().enumerate() {
        let Some(period) = overload_period(run, index) else { continue };
        let from_ms = period.until.since_start().as_millis_f64();
        let is_timed_already =
            run.result.drains.iter().any(|drain| (drain.from_ms - from_ms).abs() < SAME_BURST_MS);
        if !figures.unstable && !is_timed_already {
            drains.push(Drain {
                after: format!("the burst for {name}"),
                from_ms,
                backlog: period.shortfall.round(),
                time_to_drain_ms: period.drained.map(|at| (at - period.until).as_millis_f64()),
            });
        }
    }
    drains
}
