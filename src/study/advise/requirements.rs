//! What a design has to do. Objectives seldom mention every consumer, and the cheapest way to meet
//! them would starve the rest, so every design must also keep up and keep its messages.

use super::findings::{Shortcoming, UnavoidableLoss};
use super::layouts::Layout;
use crate::metrics::{DesignResult, Loss};
use crate::scenario::{Consumer, Kind, Objective, Scenario};
use crate::sim::Plan;
use crate::study::DesignFindings;
use crate::study::diagnose::Unshared;
use crate::study::objectives::Miss;
use crate::study::service::{Shortfall, Undone, Whose};
use crate::study::verdict::Fault;

/// Where there are objectives, a stray loss is not held against a design.
const STRAY_LOSS: f64 = 0.001;
/// Random work that fills more of the capacity than this never settles within a run.
const HIGHEST_UTILIZATION: f64 = 0.99;

pub(super) struct Requirements {
    /// For each consumer.
    pub demands: Vec<Demand>,
    objectives: Vec<Objective>,
    pub may_lose: bool,
    is_random: bool,
}

pub(super) struct Demand {
    name: String,
    /// Instances kept busy, on average.
    pub load: f64,
    /// Why more instances would not share its work, if they would not.
    pub unshared: Option<Unshared>,
}

/// How a design falls short.
#[derive(Clone)]
pub(super) struct Failure {
    pub reason: Shortcoming,
    /// Larger is worse.
    pub severity: f64,
}

impl Failure {
    pub fn outright(reason: Shortcoming) -> Self {
        Self { reason, severity: f64::MAX }
    }
}

impl Requirements {
    pub fn new(scenario: &Scenario, reference: &Plan<'_>, loads: &[f64]) -> Self {
        let demand = |(index, consumer): (usize, &Consumer)| {
            let mut read = reference
                .topology
                .destinations
                .iter()
                .filter(|it| it.readers.iter().any(|it| it.consumer == index));
            let unshared = read.find_map(|destination| match destination.kind {
                Kind::Topic => (!consumer.shared).then_some(Unshared::Subscription),
                Kind::Queue => consumer.exclusive.then_some(Unshared::Exclusive),
            });
            Demand { name: consumer.name.clone(), load: loads[index], unshared }
        };
        Self {
            demands: reference.design.consumers.iter().enumerate().map(demand).collect(),
            objectives: scenario.objectives.clone(),
            may_lose: scenario.objectives.iter().any(allows_loss),
            is_random: scenario.is_random,
        }
    }

    /// The fewest instances that have the time for a load. Any will do where the excess may be lost.
    pub fn fewest_instances(&self, load: f64) -> u32 {
        let needed = if self.is_random { load / HIGHEST_UTILIZATION } else { load * (1.0 - 1e-9) };
        if self.may_lose { 1 } else { (needed.ceil() as u32).max(1) }
    }

    /// The utilisation bound, which needs no simulation. `traffic` is a multiple of today's.
    pub fn overload(&self, layout: &Layout, counts: &[u32], traffic: f64) -> Option<Failure> {
        let counts = counts.iter().zip(&layout.group_weights);
        self.demands.iter().zip(counts).find_map(
            |(Demand { name, load, unshared }, (&size, &weight))| {
                let count = size.saturating_mul(weight);
                let working = if unshared.is_some() { weight } else { count };
                (self.fewest_instances(load * traffic) > working).then(|| {
                    Failure::outright(Shortcoming::Overload {
                        consumer: name.clone(),
                        load: load * traffic,
                        count,
                        unshared: *unshared,
                        is_random: self.is_random,
                    })
                })
            },
        )
    }

    pub fn judge(&self, result: &DesignResult, findings: &DesignFindings) -> Option<Failure> {
        let mut misses = findings.misses();
        misses.retain(|it| !matches!(it.cause, crate::study::MissCause::Unstable));
        let trouble = (findings.instability.clone())
            .map(|it| Shortcoming::Fault(Fault::Unstable(it)))
            .or_else(|| self.loss(result))
            .or_else(|| stall(result));
        let first_missed =
            misses.first().map(|it| Shortcoming::Fault(Fault::Misses(vec![it.clone()])));
        // Each fault outweighs any distance from an objective, which lies between 0 and 1.
        let distance = 1.0 - misses.iter().map(Miss::times_off).fold(1.0, f64::max).recip();
        let left = result.messages.remaining + result.messages.unsent;
        let backlog = (left / result.messages.produced.max(1.0)).min(1.0);
        let faults = misses.len() + usize::from(trouble.is_some());
        let severity = faults as f64
            + if trouble.is_some() {
                backlog.max(self.shed_share(result)).max(timed_out_share(result))
            } else {
                distance
            };
        Some(Failure { reason: first_missed.or(trouble)?, severity })
    }

    fn loss(&self, result: &DesignResult) -> Option<Shortcoming> {
        let timed_out = timed_out_share(result);
        let allowed = if self.objectives.is_empty() { 0.0 } else { STRAY_LOSS };
        match self.shed_share(result) {
            shed if shed > allowed => Some(Shortcoming::Loses(shed)),
            _ => {
                (timed_out > allowed && !self.may_lose).then_some(Shortcoming::TimesOut(timed_out))
            }
        }
    }

    /// No design prevents dead letters.
    fn shed_share(&self, result: &DesignResult) -> f64 {
        let lost =
            Shortfall::of(result, &Whose::All).lost().without(Undone::Lost(Loss::DeadLettered));
        lost.beyond(&self.objectives, result).share()
    }
}

fn allows_loss(objective: &Objective) -> bool {
    let losses = ["expired", "dropped", "rejected", "timed_out"];
    objective.max.is_some_and(|most| most > 0.0)
        && objective.path.last().is_some_and(|key| losses.contains(&key.as_str()))
}

fn timed_out_share(result: &DesignResult) -> f64 {
    let replies = result.producers.values().filter_map(|producer| producer.replies.as_ref());
    replies.map(|it| it.timed_out).sum::<f64>() / result.messages.produced.max(1.0)
}

/// A queue that has stopped need not be growing.
fn stall(result: &DesignResult) -> Option<Shortcoming> {
    let mut consumers = result.consumers.iter().zip(&result.detail.series.consumer_depth);
    let ((name, consumer), _) = consumers.find(|((_, consumer), depths)| {
        let last_quarter = &depths[depths.len() * 3 / 4..];
        let stands_still = last_quarter.iter().all(|&depth| depth == last_quarter[0]);
        let quarter_ms = result.detail.series.bucket_ms * last_quarter.len() as f64;
        stands_still
            && consumer.oldest_ms > quarter_ms
            && consumer.remaining > consumer.depth.in_flight
    })?;
    Some(Shortcoming::NeverDelivers { consumer: name.clone(), messages: consumer.remaining })
}

pub(super) fn unavoidable_loss(result: &DesignResult) -> Option<UnavoidableLoss> {
    let counts = &result.messages;
    let unwanted = counts.unrouted + result.served.unwanted;
    let share = |count: f64| count / counts.produced.max(1.0);
    if unwanted > 1e-6 {
        Some(UnavoidableLoss::Unwanted(share(unwanted)))
    } else {
        (counts.dead_lettered > 0.0)
            .then(|| UnavoidableLoss::DeadLettered(share(counts.dead_lettered)))
    }
}
