//! Measures the few candidates that are worth choosing between.

use indexmap::IndexSet;
use rayon::prelude::*;

use super::candidate::Candidate;
use super::sizing::{self, Hint};
use super::{Aim, troubles};
use crate::Result;
use crate::analysis::progress::Task;
use crate::analysis::search::{Headroom, Hints, in_order};
use crate::order::Order;

/// So many layouts are measured: the best, those of the frontier, and the next best.
const MAX_FINALISTS: usize = 4;
/// The best is also sized for today's traffic alone, and for this many times the headroom asked for.
const MORE_HEADROOM: f64 = 1.6;
/// The ratio of the traffic that breaks a finalist to the traffic that it holds.
const HEADROOM_PRECISION: f64 = 1.05;

/// About how many runs [`measure`] and [`resize`] take, where one sizing takes `sizing_runs`.
pub(super) fn estimated_runs(outages: u64, sizing_runs: u64) -> u64 {
    (MAX_FINALISTS as u64 + 2) * (Headroom::RUNS + outages) + 2 * sizing_runs
}

/// Judges each of the ranked `candidates` at today's traffic, and finds the figures, the isolation
/// and the headroom of the finalists.
pub(super) fn measure(candidates: &mut [Candidate<'_>], aim: Aim, task: &Task) -> Result<()> {
    let mut finalists = IndexSet::from([0]);
    finalists.extend(frontier(candidates));
    finalists.extend(1..MAX_FINALISTS);
    finalists.truncate(MAX_FINALISTS);
    let outcomes = candidates.par_iter_mut().enumerate().map(|(place, candidate)| {
        if finalists.contains(&place) {
            measure_one(candidate, aim, task)?;
        }
        judge_today(candidate, task)
    });
    in_order(outcomes).map(drop)
}

/// Sizes the layout of `winner` for less headroom and for more, and adds to `resized` each result
/// that has another number of instances.
pub(super) fn resize<'a>(
    winner: &Candidate<'a>,
    aim: Aim,
    resized: &mut Vec<Candidate<'a>>,
    task: &Task,
) -> Result<()> {
    if !aim.isolation || winner.headroom.is_none() {
        return Ok(());
    }
    let hint = Hint { configuration: winner.configuration(), few_enough_instances: u64::MAX };
    for times in [1.0, aim.headroom * MORE_HEADROOM] {
        let mut candidate = Candidate::new(winner.layout, winner.search, times);
        candidate.may_enlarge_page = winner.may_enlarge_page;
        candidate.tries_floods = winner.tries_floods;
        candidate.conditions.clone_from(&winner.conditions);
        sizing::size(&mut candidate, Some(&hint), task)?;
        if candidate.best.is_none() || candidate.instances() == winner.instances() {
            continue;
        }
        measure_one(&mut candidate, aim, task)?;
        judge_today(&mut candidate, task)?;
        // Near the limit, chance can pass a size that failed the winner's own search.
        let sustains_aim =
            candidate.headroom.as_ref().is_some_and(|found| found.times >= aim.headroom);
        if !sustains_aim || candidate.instances() > winner.instances() {
            resized.push(candidate);
        }
    }
    Ok(())
}

/// From the fewest destinations up, the place of each sized candidate that is cheaper or better
/// isolated than all before it.
fn frontier(candidates: &[Candidate<'_>]) -> Vec<usize> {
    let mut places = Vec::from_iter(0..candidates.len());
    places.order_by_key(|&place| candidates[place].layout.destinations);
    let mut frontier: Vec<usize> = Vec::new();
    for place in places {
        let candidate = &candidates[place];
        if candidate.best.is_some()
            && frontier.iter().all(|&other| has_advantage(candidate, &candidates[other]))
        {
            frontier.push(place);
        }
    }
    frontier
}

fn has_advantage(candidate: &Candidate<'_>, other: &Candidate<'_>) -> bool {
    candidate.instances() < other.instances() || harm(candidate) < harm(other)
}

/// A broken objective outweighs any number of groups that are hurt.
fn harm(candidate: &Candidate<'_>) -> usize {
    if candidate.breach.is_some() { usize::MAX } else { candidate.hurt_groups() }
}

fn judge_today(candidate: &mut Candidate<'_>, task: &Task) -> Result<()> {
    candidate.today =
        Some(candidate.search.judge_in_full(&candidate.settings(candidate.layout), task)?);
    Ok(())
}

fn measure_one(candidate: &mut Candidate<'_>, aim: Aim, task: &Task) -> Result<()> {
    let Some(best) = &candidate.best else { return Ok(()) };
    let settings = best.settings(candidate.layout);
    let search = candidate.search;
    if candidate.outcome.is_none() {
        candidate.outcome = Some(search.outcome(&settings, task)?);
    }
    if aim.isolation {
        troubles::measure_isolation(candidate, task)?;
    }
    measure_headroom(candidate, task)
}

pub(super) fn measure_headroom(candidate: &mut Candidate<'_>, task: &Task) -> Result<()> {
    let configuration = candidate.configuration();
    let limit = candidate.layout.sizes.traffic_limit(&configuration.counts);
    let hints = Hints { start: candidate.times, limit };
    let settings = configuration.settings(candidate.layout);
    candidate.headroom = candidate.search.headroom(&settings, &hints, HEADROOM_PRECISION, task)?;
    Ok(())
}
