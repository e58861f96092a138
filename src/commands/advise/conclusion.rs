//! From the ranked candidates to a recommendation, or to what stands in the way of one.

use indexmap::IndexMap;

use super::advice::{Choice, CostCheck, Loss, Obstacle, Recommendation};
use super::candidate::{Candidate, Miss};
use super::deployment::deployment;
use super::{Shortlist, ranking};
use crate::analysis::search::{self, Failure};
use crate::analysis::words;
use crate::assessment::losses::NO_MESSAGES;
use crate::assessment::service::{Party, Shortfall};
use crate::data::TraceCache;
use crate::metrics::{ConsumerResult, DesignResult};
use crate::scenario::Objective;
use crate::{Error, Result};

/// A consumer that no objective covers is mentioned if its p99 latency is longer.
const LONG_WAIT_MS: f64 = 1000.0;

pub(super) struct Conclusion {
    pub outcome: Result<Recommendation, Obstacle>,
    pub runners_up: Vec<Choice>,
    pub resized: Vec<Choice>,
}

pub(super) fn draw(shortlist: Shortlist<'_>, traces: &TraceCache) -> Result<Conclusion> {
    let Shortlist { mut candidates, resized, cost_checks, .. } = shortlist;
    let mut rejections = Vec::new();
    for candidate in &candidates {
        rejections.push(ranking::rejection(candidate, &candidates[0]));
    }
    let outcome = match obstacle(&candidates[0])? {
        Some(obstacle) => Err(obstacle),
        None => {
            rejections.remove(0);
            Ok(recommend(candidates.remove(0), cost_checks, traces)?)
        }
    };

    let mut runners_up = Vec::new();
    for (candidate, rejection) in candidates.into_iter().zip(rejections) {
        runners_up.push(Choice { rejection: Some(rejection), ..choice(candidate) });
    }
    Ok(Conclusion { outcome, runners_up, resized: resized.into_iter().map(choice).collect() })
}

/// Why the best candidate cannot be recommended, if it cannot.
fn obstacle(best: &Candidate<'_>) -> Result<Option<Obstacle>> {
    if best.meets_requirements() {
        return Ok(None);
    }
    let name = best.layout.name().to_owned();
    if let Some(breach) = best.spreading_trouble() {
        return Ok(Some(Obstacle::Breach { name, breach: Box::new(breach.clone()) }));
    }
    let Some(Miss { failure, .. }) = &best.nearest_miss else { return Ok(None) };
    let diagnoses = failure.diagnoses(best.search.lab)?;
    Ok(Some(Obstacle::Closest { name, failure: failure.clone(), diagnoses }))
}

fn recommend(
    winner: Candidate<'_>,
    cost_checks: Vec<CostCheck>,
    traces: &TraceCache,
) -> Result<Recommendation> {
    Ok(Recommendation {
        is_confirmed: winner.is_confirmed,
        cost_checks,
        loss: loss(&winner),
        neglected: neglected(&winner),
        deployment: deployment(winner.layout, &winner, traces)?,
        choice: choice(winner),
    })
}

fn choice(candidate: Candidate<'_>) -> Choice {
    let layout = candidate.layout;
    let configuration = candidate.configuration();
    let mut counts = IndexMap::new();
    let mut instances_by_consumer = IndexMap::new();
    let mut by_own_load = IndexMap::new();
    for (size, &count) in layout.sizes.consumers.iter().zip(&configuration.counts) {
        let found = size.counts(count);
        counts.insert(size.name.clone(), found.usual);
        counts.extend(found.own.iter().map(|(part, count)| (part.name(&size.name), *count)));
        instances_by_consumer.insert(size.name.clone(), found.instances);
        if !found.own.is_empty() {
            by_own_load.insert(size.name.clone(), found);
        }
    }
    let untried = || Some(Failure::to_simulate(Error::failure("the search was interrupted")));
    let today = candidate.today.clone().unwrap_or_else(untried);
    Choice {
        name: layout.name().to_owned(),
        layout: layout.outline.clone(),
        works: today.is_none(),
        faults: search::words::faults(today.as_deref()),
        meets_requirements: candidate.meets_requirements(),
        instances: configuration.instances(layout),
        destinations: layout.destinations,
        counts,
        instances_by_consumer,
        by_own_load,
        changed_settings: configuration.tuning.settings(layout),
        rejection: None,
        headroom: candidate.headroom,
        result: candidate.outcome.map(|mut outcome| {
            words::design(&mut outcome.result, &outcome.findings);
            outcome.result
        }),
        isolation: candidate.isolation,
        breaks_objective: candidate.breach.is_some(),
    }
}

fn loss(candidate: &Candidate<'_>) -> Option<Loss> {
    let result = &candidate.outcome.as_ref()?.result;
    let mut wanted = vec![Shortfall::of(result, &Party::All).lost()];
    for producer in result.producers.keys() {
        wanted.push(Shortfall::of(result, &Party::RoundTrip(producer.clone())).lost());
    }
    wanted.retain(|shortfall| shortfall.count() > 0.0);
    let unwanted = unwanted_share(result);
    if unwanted.is_none() && wanted.is_empty() {
        return None;
    }
    Some(Loss { unwanted, wanted })
}

fn unwanted_share(result: &DesignResult) -> Option<f64> {
    let unwanted = result.unwanted_off_topics();
    (unwanted > NO_MESSAGES).then_some(unwanted / result.messages.produced.max(1.0))
}

/// The slowest consumer that no objective covers, if the saving makes its messages wait long.
fn neglected(winner: &Candidate<'_>) -> Option<String> {
    let objectives = &winner.layout.scenario.objectives;
    let mut slowest = None;
    let mut slowest_ms = LONG_WAIT_MS.next_up();
    let result = &winner.outcome.as_ref()?.result;
    for (name, consumer) in &result.consumers {
        if let Some(p99_ms) = consumer.latency_ms.p99
            && p99_ms >= slowest_ms
            && !objectives.iter().any(|objective| covers(objective, name, result))
        {
            slowest = Some(name.clone());
            slowest_ms = p99_ms;
        }
    }
    slowest
}

/// An objective on the latency of the whole design covers every consumer, and one from end to end every stage.
fn covers(objective: &Objective, consumer: &str, result: &DesignResult) -> bool {
    let is_stage_of = |(last, figures): (&String, &ConsumerResult)| {
        objective.names(last)
            && figures.stages_ms.iter().any(|stages| stages.contains_key(consumer))
    };
    objective.metric.keys().starts_with(&["latency_ms"])
        || objective.names(consumer)
        || (objective.is_end_to_end() && result.consumers.iter().any(is_stage_of))
}
