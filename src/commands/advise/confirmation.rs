//! Tries the best candidate on runs that its sizing has not seen.
//!
//! The cheapest configuration that passed may have passed by luck. A run that it fails becomes a
//! condition that every configuration of its layout has to pass, and the layout is sized again.

use super::candidate::Candidate;
use super::{Aim, ranking, sizing, troubles};
use crate::Result;
use crate::analysis::progress::Task;
use crate::engine::Seed;
use crate::scenario::Change;

/// A confirmation has twice the scenario's replications, within these bounds.
const MIN_FRESH_REPLICATIONS: u32 = 10;
const MAX_FRESH_REPLICATIONS: u32 = 10_000;
/// After so many failed confirmations a layout is given up.
const MAX_CONFIRMATIONS: usize = 5;
/// After a failed confirmation, instances are added so often before the sizing begins anew.
const MAX_ADDITIONS: usize = 3;

/// Goes on until the best of the ranked `candidates` is confirmed, or none works.
pub(super) fn confirm_best(candidates: &mut [Candidate<'_>], aim: Aim, task: Task) -> Result<()> {
    while candidates[0].meets_requirements() && !candidates[0].is_confirmed {
        let (best, others) = candidates.split_first_mut().expect("the start is a candidate");
        match condition_of_another(best, others) {
            Some(condition) => size_again(best, condition, &task)?,
            None => confirm(best, aim, &task)?,
        }
        ranking::rank(candidates);
    }
    Ok(())
}

/// A run that a candidate has to pass from here on.
struct Condition {
    changes: Vec<Change>,
    /// The counts with which another layout passes it.
    known_counts: Option<Vec<u32>>,
}

/// A run that another layout failed is the likeliest to fail `best` too.
fn condition_of_another(best: &Candidate<'_>, others: &[Candidate<'_>]) -> Option<Condition> {
    for other in others {
        for changes in &other.conditions {
            if other.meets_requirements() && !best.conditions.contains(changes) {
                let known_counts = Some(other.configuration().counts);
                return Some(Condition { changes: changes.clone(), known_counts });
            }
        }
    }
    None
}

/// Tries the best configuration on the scenario as written, on fresh seeds, and under troubles.
fn confirm(candidate: &mut Candidate<'_>, aim: Aim, task: &Task) -> Result<()> {
    let settings = candidate.settings(candidate.layout);
    if candidate.search.judge(&settings, task)?.is_some() {
        return size_again(candidate, Condition { changes: Vec::new(), known_counts: None }, task);
    }
    let fresh = fresh_seeds(candidate);
    let outcome = candidate.search.outcome(&[&settings[..], &fresh].concat(), task)?;
    if !outcome.findings.judgement.works() {
        return size_again(candidate, Condition { changes: fresh, known_counts: None }, task);
    }
    if aim.isolation {
        troubles::try_all(candidate, task)?;
    }
    candidate.today = Some(None);
    candidate.outcome = Some(outcome);
    candidate.is_confirmed = candidate.breach.is_none();
    Ok(())
}

/// The changes to seeds that the search has not seen. There are none where nothing is random.
fn fresh_seeds(candidate: &Candidate<'_>) -> Vec<Change> {
    let scenario = &candidate.search.scenario;
    if !scenario.is_random {
        return Vec::new();
    }
    let attempt = 1 + candidate.conditions.len() as u64;
    let seed = Seed::new(scenario.seed).named("confirmation").nth(attempt);
    let replications = scenario
        .replications
        .saturating_mul(2)
        .clamp(MIN_FRESH_REPLICATIONS, MAX_FRESH_REPLICATIONS);
    vec![Change::new(["seed"], seed.bits()), Change::new(["replications"], replications)]
}

/// The best configuration was the least that passed before `condition`, so only more can pass with it.
fn size_again(candidate: &mut Candidate<'_>, condition: Condition, task: &Task) -> Result<()> {
    let Some(mut configuration) = candidate.best.take() else { return Ok(()) };
    candidate.nearest_miss = None;
    candidate.conditions.push(condition.changes);
    if candidate.conditions.len() > MAX_CONFIRMATIONS {
        // If this fails, it is the layout's nearest miss.
        return candidate.judge(&configuration, task).map(drop);
    }

    for _ in 0..MAX_ADDITIONS {
        let Some(failure) = candidate.judge(&configuration, task)? else { return Ok(()) };
        let before = configuration.counts.clone();
        for (index, consumer) in candidate.layout.sizes.consumers.iter().enumerate() {
            if let Some(known_counts) = &condition.known_counts {
                configuration.counts[index] = before[index].max(known_counts[index]);
            } else if consumer.is_affected_by(&failure) && !consumer.is_fixed {
                configuration.counts[index] += 1;
            }
        }
        if configuration.counts == before {
            break;
        }
    }
    sizing::size(candidate, None, task)
}
