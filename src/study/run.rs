//! Runs every design of a scenario, replications side by side.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use indexmap::IndexSet;
use rayon::prelude::*;

use super::diagnose::diagnose;
use super::{Progress, objectives, stability, verdict};
use crate::broker::{Plan, Replication, simulate};
use crate::engine::Seed;
use crate::metrics::{DesignResult, RunResult, summarize};
use crate::scenario::Scenario;
use crate::workload::TraceCache;
use crate::{Error, Result};

/// The version of the result's JSON.
pub(super) const FORMAT: u32 = 1;

/// Simulates every design of `scenario`, on rayon's current thread pool.
///
/// The result depends on the scenario and its seed alone, not on the number of threads.
pub fn run(scenario: &Scenario) -> Result<RunResult> {
    run_with(scenario, &TraceCache::default(), &Progress::default())
}

/// The caller tells `progress` to expect [`Scenario::simulations`].
pub(crate) fn run_with(
    scenario: &Scenario,
    traces: &TraceCache,
    progress: &Progress,
) -> Result<RunResult> {
    run_planned(scenario, &plan_designs(scenario, traces)?, progress)
}

pub(crate) fn plan_designs<'a>(
    scenario: &'a Scenario,
    traces: &TraceCache,
) -> Result<Vec<Plan<'a>>> {
    let plan = |design| {
        Plan::new(scenario, design, traces).map_err(|error| in_design(error, &design.name))
    };
    let plans = scenario.designs.iter().map(plan).collect::<Result<Vec<_>>>()?;
    objectives::check(&scenario.objectives, &plans)?;
    Ok(plans)
}

pub(crate) fn run_planned(
    scenario: &Scenario,
    plans: &[Plan<'_>],
    progress: &Progress,
) -> Result<RunResult> {
    let mut replications = replicate(scenario, plans, progress)?.into_iter();
    let designs = plans.iter().map(|plan| {
        conclude(scenario, plan, replications.by_ref().take(scenario.replications as usize))
    });
    let designs: Vec<_> = designs.collect();
    let notes = plans
        .iter()
        .flat_map(|plan| plan.workload.notes().iter().chain(&plan.design.broker.caveat));
    Ok(RunResult {
        format: FORMAT,
        scenario: scenario.name.clone(),
        seed: scenario.seed,
        replications: scenario.replications,
        duration_ms: scenario.duration.as_millis_f64(),
        warmup_ms: scenario.warmup.as_millis_f64(),
        verdict: verdict::decide(scenario, plans, &designs),
        designs,
        notes: notes.cloned().collect::<IndexSet<_>>().into_iter().collect(),
    })
}

/// Every replication of the first design, then of the second, and so on.
fn replicate(
    scenario: &Scenario,
    plans: &[Plan<'_>],
    progress: &Progress,
) -> Result<Vec<Replication>> {
    let count = scenario.replications as usize;
    // Only those after a failure give up, so that the error reported is always the same one.
    let first_failure = AtomicUsize::new(usize::MAX);
    let replicate = |task: usize| {
        let (plan, seed) =
            (&plans[task / count], Seed::new(scenario.seed).nth((task % count) as u64));
        let go_on = || {
            if first_failure.load(Relaxed) < task {
                Err(Error::failure("abandoned"))
            } else {
                progress.advance()
            }
        };
        simulate(plan, seed, &go_on).map_err(|error| {
            first_failure.fetch_min(task, Relaxed);
            in_design(error, &plan.design.name)
        })
    };
    let outcomes: Vec<_> =
        (0..plans.len() * count).into_par_iter().with_max_len(1).map(replicate).collect();
    outcomes.into_iter().collect()
}

fn conclude(
    scenario: &Scenario,
    plan: &Plan<'_>,
    replications: impl Iterator<Item = Replication>,
) -> DesignResult {
    let (results, evidence): (Vec<_>, Vec<_>) =
        replications.map(|one| (one.result, one.evidence)).unzip();
    let mut result = summarize(results);
    result.unstable = stability::is_unstable(plan, scenario.duration, &result);
    result.objectives = objectives::assess(&scenario.objectives, &result);
    result.diagnoses = diagnose(plan, &result, &evidence);
    result
}

fn in_design(error: Error, name: &str) -> Error {
    error.context(format_args!("design `{name}`"))
}
