//! Checks whether the choice depends on the broker's costs, which are only estimates.

use super::Aim;
use super::advice::{CostCheck, CostLimit, CostOutcome};
use super::candidate::Candidate;
use super::configuration::Configuration;
use crate::Result;
use crate::analysis::progress::Task;
use crate::analysis::search::{MaybeFailure, rounded};
use crate::commands::stress::{costs, scaled_costs};
use crate::scenario::Change;

/// Every cost is halved, and doubled.
const COST_FACTORS: [f64; 2] = [0.5, 2.0];
/// So many cheaper designs get a second chance under lower costs.
const MAX_ALTERNATIVES: usize = 8;

/// The range in which a choice holds is narrowed so often, which finds its end to 9%.
const BISECTIONS: usize = 3;

/// A candidate's layout with one configuration.
struct Alternative<'a> {
    candidate: &'a Candidate<'a>,
    configuration: Configuration,
}

/// Checks the first of the ranked `candidates`. There is nothing to check where the broker costs nothing.
pub(super) fn check<'a>(
    candidates: &'a [Candidate<'a>],
    aim: Aim,
    task: &Task,
) -> Result<Vec<CostCheck>> {
    let winner = &candidates[0];
    if scaled_costs(winner.layout.design(), 1.0).is_empty() {
        return Ok(Vec::new());
    }
    let chosen = Alternative { candidate: winner, configuration: winner.configuration() };
    let mut checks = Vec::new();
    for factor in COST_FACTORS {
        let scaled = scaled_costs(winner.layout.design(), factor);
        let mut check = CostCheck { factor, outcome: CostOutcome::StillBest, limits: Vec::new() };
        if let Some(failure) = chosen.judge(1.0, &scaled, task)? {
            check.outcome = CostOutcome::Fails(failure);
            let holds = |changes: &[Change]| Ok(chosen.judge(1.0, changes, task)?.is_none());
            check.limits = limits(winner, factor, &holds)?;
        } else if factor < 1.0
            && let Some(cheaper) = first_that_starts_to_work(candidates, aim, &scaled, task)?
        {
            let name = cheaper.candidate.layout.name().to_owned();
            check.outcome = CostOutcome::CheaperWorks { name, instances: cheaper.instances() };
            let holds =
                |changes: &[Change]| Ok(cheaper.judge(aim.headroom, changes, task)?.is_some());
            check.limits = limits(winner, factor, &holds)?;
        }
        checks.push(check);
    }
    Ok(checks)
}

/// A cheaper design that works only with the `lowered` costs.
fn first_that_starts_to_work<'a>(
    candidates: &'a [Candidate<'a>],
    aim: Aim,
    lowered: &[Change],
    task: &Task,
) -> Result<Option<Alternative<'a>>> {
    for cheaper in just_cheaper(candidates, aim) {
        if cheaper.judge(aim.headroom, &[], task)?.is_some()
            && cheaper.judge(aim.headroom, lowered, task)?.is_none()
        {
            return Ok(Some(cheaper));
        }
    }
    Ok(None)
}

/// Whether the choice still stands with some changes to the costs.
type Holds<'a> = &'a dyn Fn(&[Change]) -> Result<bool>;

/// The costs on which a choice hangs that does not hold with all of them multiplied by `factor`.
fn limits(winner: &Candidate<'_>, factor: f64, holds: Holds<'_>) -> Result<Vec<CostLimit>> {
    let design = winner.layout.design();
    let mut limits = Vec::new();
    for cost in costs(design) {
        if !holds(&[cost.scaled(factor)])? {
            let holds_to = furthest(factor, &|times| holds(&[cost.scaled(times)]))?;
            limits.push(CostLimit { cost: Some(cost.assumption.key.clone()), holds_to });
        }
    }
    if limits.is_empty() {
        let holds_to = furthest(factor, &|times| holds(&scaled_costs(design, times)))?;
        limits.push(CostLimit { cost: None, holds_to });
    }
    Ok(limits)
}

/// The factor furthest from 1 at which the choice `holds`, where it does not at `beyond`.
fn furthest(mut beyond: f64, holds: &dyn Fn(f64) -> Result<bool>) -> Result<f64> {
    let mut within = 1.0;
    for _ in 0..BISECTIONS {
        let middle = rounded((within * beyond).sqrt(), 3);
        if holds(middle)? { within = middle } else { beyond = middle }
    }
    Ok(within)
}

/// The designs with an instance fewer than the choice, or with its counts and fewer destinations.
fn just_cheaper<'a>(candidates: &'a [Candidate<'a>], aim: Aim) -> Vec<Alternative<'a>> {
    let winner = &candidates[0];
    let best = winner.configuration();
    let mut cheaper = Vec::new();
    for index in best.consumers_above(&winner.layout.sizes.least(aim.headroom)) {
        cheaper.push(Alternative { candidate: winner, configuration: best.with_one_fewer(index) });
    }
    for candidate in candidates {
        if !aim.isolation && candidate.layout.destinations < winner.layout.destinations {
            let configuration = best.with_tuning(candidate.configuration().tuning);
            cheaper.push(Alternative { candidate, configuration });
        }
    }
    cheaper.retain(|alternative| alternative.instances() <= winner.instances());
    cheaper.truncate(MAX_ALTERNATIVES);
    cheaper
}

impl Alternative<'_> {
    fn instances(&self) -> u64 {
        self.configuration.instances(self.candidate.layout)
    }

    /// Judges it at `times` today's traffic, with these changes to the `costs`.
    fn judge(&self, times: f64, costs: &[Change], task: &Task) -> Result<MaybeFailure> {
        let Candidate { layout, search, .. } = self.candidate;
        let mut changes = self.configuration.settings(layout);
        changes.extend(search.traffic(times));
        changes.extend_from_slice(costs);
        search.judge(&changes, task)
    }
}
