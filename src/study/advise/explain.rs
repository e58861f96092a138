//! Finds out why the search came out as it did.

use super::candidate::{Candidate, Cost};
use super::evaluator::{Conditions, Evaluator};
use super::findings::{AsWritten, Bottleneck, Defeat, Obstacle, Shortcoming};
use super::search::LayoutSearch;
use crate::Result;
use crate::metrics::DesignResult;
use crate::order::Order;
use crate::scenario::Objective;
use crate::study::DesignFindings;
use crate::study::diagnose::{Loss, MessageLoss, Problem};

/// Below this utilisation, with no diagnosis, messages hardly wait for a consumer.
const IDLE: f64 = 0.5;
const LONG_WAIT_MS: f64 = 1000.0;

/// The slowest consumer that no objective covers, if the saving makes its messages wait long.
pub(super) fn neglected(result: &DesignResult, objectives: &[Objective]) -> Option<String> {
    let is_covered = |name: &String| {
        objectives
            .iter()
            .any(|it| it.metric.starts_with("latency_ms") || it.path.get(1) == Some(name))
    };
    let uncovered = result.consumers.iter().filter(|(name, _)| !is_covered(name));
    let waits = uncovered.filter_map(|(name, it)| Some((name, it.latency_ms.p99?)));
    let (name, p99) = waits.max_by(|a, b| a.1.total_cmp(&b.1))?;
    (p99 > LONG_WAIT_MS).then(|| name.clone())
}

pub(super) fn as_written(evaluator: &mut Evaluator<'_>) -> Result<AsWritten> {
    let candidate = Candidate::as_written(evaluator.layout);
    Ok(AsWritten {
        name: evaluator.layout.name().to_owned(),
        instances: candidate.cost(evaluator.layout).instances,
        shortcoming: evaluator.failure_today(&candidate, 0)?.map(|failure| failure.reason),
    })
}

/// Why a layout lost to `winner`, which comes with its cost.
pub(super) fn defeat(
    search: &mut LayoutSearch<'_>,
    winner: Option<(&Candidate, Cost)>,
) -> Result<Defeat> {
    let Some(cost) = search.cost() else {
        let closest = search.evaluator.closest.as_ref();
        return Ok(Defeat::NothingWorks(closest.map(|(_, failure)| failure.reason.clone())));
    };
    let Some((winner, least)) = winner else { return Ok(Defeat::LosesMessages) };
    Ok(if cost.instances > least.instances {
        let rival = search.with_counts(&winner.counts);
        let failure = (0..search.evaluator.seed_sets)
            .find_map(|set| search.evaluator.failure_today(&rival, set).transpose())
            .transpose()?;
        let with_fewer = failure.map(|it| it.reason);
        Defeat::MoreInstances { needed: cost.instances, winners: least.instances, with_fewer }
    } else if cost.destinations > least.destinations {
        Defeat::MoreDestinations { needed: cost.destinations, winners: least.destinations }
    } else if cost.changed_settings > least.changed_settings {
        Defeat::MoreSettings(cost.changed_settings)
    } else {
        Defeat::SameCost
    })
}

/// What holds back the candidate that came closest, in a layout where none works.
pub(super) fn closest(evaluator: &mut Evaluator<'_>) -> Obstacle {
    let (candidate, failure) =
        evaluator.closest.clone().expect("a layout with no best has had a failure");
    // A candidate that failed by running into a limit has no result.
    let run = evaluator.run(&candidate, Conditions::TODAY).ok();
    let loses = matches!(failure.reason, Shortcoming::Loses(_));
    Obstacle::Closest {
        name: evaluator.layout.name().to_owned(),
        shortcoming: failure.reason,
        bottleneck: run.and_then(|((result, findings), _)| bottleneck(&result, findings, loses)),
    }
}

fn bottleneck(
    result: &DesignResult,
    mut findings: DesignFindings,
    loses: bool,
) -> Option<Bottleneck> {
    // Causes usually come first, but no other diagnosis explains a drop.
    let is_drop = |it: &Problem| {
        matches!(it, Problem::MessageLoss(MessageLoss { loss: Loss::Dropped(_), .. }))
    };
    findings.diagnoses.order_by_key(|it| !(loses && is_drop(&it.problem)));
    if !findings.diagnoses.is_empty() {
        return Some(Bottleneck::Diagnosed(findings));
    }
    let is_late = result
        .objectives
        .iter()
        .any(|it| !it.met && it.value.is_some() && it.metric.contains("_ms"));
    let busiest = result.consumers.values().map(|it| it.utilization).fold(0.0, f64::max);
    (is_late && busiest < IDLE && result.broker.cpu_utilization < IDLE)
        .then_some(Bottleneck::NotCapacity(busiest))
}
