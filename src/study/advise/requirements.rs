//! What a design has to do. Objectives seldom mention every consumer, and the cheapest way to meet
//! them would starve the rest, so every design must also keep up and keep its messages.

use crate::format;
use crate::metrics::DesignResult;
use crate::scenario::{Consumer, Kind, Scenario};
use crate::sim::Plan;
use crate::study::floor::Scope;
use crate::study::objectives::{self, allows_loss, shed_share, times_off};
use crate::study::stability::{coming_stall, instability};

/// Where there are objectives, a stray loss is not held against a design.
const STRAY_LOSS: f64 = 0.001;
/// Random work that fills more of the capacity than this never settles within a run.
const HIGHEST_UTILIZATION: f64 = 0.99;

pub(super) struct Requirements {
    /// For each consumer.
    pub demands: Vec<Demand>,
    pub has_objectives: bool,
    may_lose: bool,
    is_random: bool,
}

pub(super) struct Demand {
    name: String,
    /// Instances kept busy, on average.
    pub load: f64,
    /// Why more instances would not share its work, if they would not.
    pub fixed_by: Option<&'static str>,
}

/// How a design falls short.
#[derive(Clone, Debug)]
pub(super) struct Failure {
    /// To follow "it".
    pub reason: String,
    /// Larger is worse.
    pub severity: f64,
}

impl Failure {
    pub fn outright(reason: String) -> Self {
        Self { reason, severity: f64::MAX }
    }
}

impl Requirements {
    pub fn new(scenario: &Scenario, reference: &Plan<'_>, loads: &[f64]) -> Self {
        let demand = |(place, consumer): (usize, &Consumer)| {
            let mut read = reference
                .topology
                .destinations
                .iter()
                .filter(|it| it.readers.iter().any(|it| it.consumer == place));
            let fixed_by = read.find_map(|destination| match destination.kind {
                Kind::Topic => (!consumer.shared)
                    .then_some("each instance gets every message, unless it is `shared`"),
                Kind::Queue => consumer
                    .exclusive
                    .then_some("only one instance is served, as it is `exclusive`"),
            });
            Demand { name: consumer.name.clone(), load: loads[place], fixed_by }
        };
        Self {
            demands: reference.design.consumers.iter().enumerate().map(demand).collect(),
            has_objectives: !scenario.objectives.is_empty(),
            may_lose: scenario.objectives.iter().any(allows_loss),
            is_random: scenario.is_random,
        }
    }

    /// In words, for a reader.
    pub fn describe(&self, scenario: &Scenario) -> Vec<String> {
        let stated = scenario.objectives.iter().map(|it| {
            format!("{} is {}", it.metric, objectives::bounds(&it.metric, it.min, it.max))
        });
        let assumed = match (self.has_objectives, self.may_lose) {
            (false, _) => {
                "the scenario has no objectives, so these are assumed: stable, nothing lost"
            }
            (true, false) => {
                "every consumer keeps up, and no more than a stray wanted message is lost"
            }
            (true, true) => "no backlog keeps growing",
        };
        stated.chain([assumed.to_owned()]).collect()
    }

    /// The fewest instances that have the time for a load. Any will do where the excess may be lost.
    pub fn fewest_instances(&self, load: f64) -> u32 {
        let needed = if self.is_random { load / HIGHEST_UTILIZATION } else { load * (1.0 - 1e-9) };
        if self.may_lose { 1 } else { (needed.ceil() as u32).max(1) }
    }

    /// The utilisation bound, which needs no simulation. `traffic` is a multiple of today's.
    pub fn overload(&self, counts: &[u32], traffic: f64) -> Option<Failure> {
        self.demands.iter().zip(counts).find_map(|(Demand { name, load, fixed_by }, &count)| {
            let working = if fixed_by.is_some() { 1 } else { count };
            (self.fewest_instances(load * traffic) > working).then(|| {
                let limit = fixed_by.map_or_else(|| format!("it has {count}"), str::to_owned);
                let load = format::number(load * traffic);
                let noun = if load == "1" { "instance" } else { "instances" };
                let spare = if self.is_random && load == working.to_string() {
                    ", with no time to spare for chance"
                } else {
                    ""
                };
                Failure::outright(format!(
                    "overloads `{name}`, whose work would keep {load} {noun} busy{spare}: {limit}"
                ))
            })
        })
    }

    pub fn judge(&self, plan: &Plan<'_>, result: &DesignResult) -> Option<Failure> {
        let missed = || result.objectives.iter().filter(|objective| !objective.met);
        let trouble = (result.unstable.then(|| instability(result)))
            .or_else(|| self.loss(result))
            .or_else(|| stall(plan, result));
        let first_missed =
            missed().next().map(|it| format!("misses an objective: {}", objectives::describe(it)));
        // Each fault outweighs any nearness, which lies between 0 and 1.
        let distance = 1.0 - missed().map(times_off).fold(1.0, f64::max).recip();
        let left = result.messages.remaining + result.messages.unsent;
        let backlog = (left / result.messages.produced.max(1.0)).min(1.0);
        let faults = missed().count() + usize::from(trouble.is_some());
        let severity = faults as f64
            + if trouble.is_some() {
                backlog.max(shed_share(result, Scope::All)).max(timed_out_share(result))
            } else {
                distance
            };
        Some(Failure { reason: first_missed.or(trouble)?, severity })
    }

    fn loss(&self, result: &DesignResult) -> Option<String> {
        let timed_out = timed_out_share(result);
        let allowed = if self.has_objectives { STRAY_LOSS } else { 0.0 };
        match shed_share(result, Scope::All) {
            _ if self.may_lose => None,
            shed if shed > allowed => Some(format!(
                "loses {} of the wanted messages: they expire, or are dropped or rejected",
                format::percent(shed)
            )),
            _ => (timed_out > allowed)
                .then(|| format!("lets {} of the requests time out", format::percent(timed_out))),
        }
    }
}

fn timed_out_share(result: &DesignResult) -> f64 {
    let replies = result.producers.values().filter_map(|producer| producer.replies.as_ref());
    replies.map(|it| it.timed_out).sum::<f64>() / result.messages.produced.max(1.0)
}

/// A queue that has stopped, or will once enough zombies have gathered, need not be growing yet.
fn stall(plan: &Plan<'_>, result: &DesignResult) -> Option<String> {
    if let Some(reason) = coming_stall(plan, result) {
        return Some(reason);
    }
    let mut consumers = result.consumers.iter().zip(&result.detail.series.consumer_depth);
    let ((name, consumer), _) = consumers.find(|((_, consumer), depths)| {
        let last_quarter = &depths[depths.len() * 3 / 4..];
        let stands_still = last_quarter.iter().all(|&depth| depth == last_quarter[0]);
        let quarter_ms = result.detail.series.bucket_ms * last_quarter.len() as f64;
        stands_still
            && consumer.oldest_ms > quarter_ms
            && consumer.remaining > consumer.depth.in_flight
    })?;
    Some(format!(
        "never delivers {} messages that `{name}` wants",
        format::count(consumer.remaining)
    ))
}

/// Losses that no layout, count or setting prevents, in words.
pub(super) fn unavoidable_loss(result: &DesignResult) -> Option<String> {
    let counts = &result.messages;
    let unwanted = counts.unrouted
        + counts.zombies
        + (counts.expired + counts.dropped - result.detail.shed).max(0.0);
    let share = |count: f64| format::percent(count / counts.produced.max(1.0));
    if unwanted > 1e-6 {
        Some(format!(
            "No consumer wants {} of the messages, and no layout changes that. `brokersim check` gives a selector that takes them.",
            share(unwanted)
        ))
    } else {
        (counts.dead_lettered > 0.0).then(|| {
            format!(
                "{} of the messages fail until they are dead-lettered, and no layout changes that.",
                share(counts.dead_lettered)
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_load_that_just_fills_its_instances_says_why_that_is_too_much() {
        let demands = vec![Demand { name: "c".into(), load: 1.0, fixed_by: None }];
        let needs =
            Requirements { demands, has_objectives: false, may_lose: false, is_random: true };
        let reason = |traffic| needs.overload(&[1], traffic).unwrap().reason;
        assert!(
            reason(1.0).ends_with("1 instance busy, with no time to spare for chance: it has 1")
        );
        assert!(reason(1.5).ends_with("1.5 instances busy: it has 1"));
    }
}
