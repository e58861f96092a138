//! Runs every design of a scenario, replications side by side.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use indexmap::IndexSet;
use rayon::prelude::*;

use super::diagnose::diagnose;
use super::{Progress, objectives, stability, verdict};
use crate::engine::Seed;
use crate::metrics::{DesignResult, RunResult, Summary};
use crate::scenario::Scenario;
use crate::sim::{Evidence, Plan, Replication, simulate};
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
    let harvests = plans.iter().zip(replicate(scenario, plans, progress)?);
    let designs = harvests.map(|(plan, harvest)| conclude(scenario, plan, harvest));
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

/// The replications of one design. They are summed up in order, whichever ends first, so that
/// rounding is the same on any number of threads.
#[derive(Default)]
struct Harvest {
    summary: Summary,
    evidence: Vec<Evidence>,
    /// Those that ended before an earlier one, by number.
    early: BTreeMap<usize, Replication>,
}

impl Harvest {
    fn add(&mut self, number: usize, replication: Replication) {
        self.early.insert(number, replication);
        while let Some(next) = self.early.remove(&self.evidence.len()) {
            self.summary.add(next.result);
            self.evidence.push(next.evidence);
        }
    }
}

/// Runs every replication of the first design, then of the second, and so on.
fn replicate(scenario: &Scenario, plans: &[Plan<'_>], progress: &Progress) -> Result<Vec<Harvest>> {
    const UNPOISONED: &str = "a panic in another replication ends the run";
    let count = scenario.replications as usize;
    let harvests: Vec<Mutex<Harvest>> = plans.iter().map(|_| Mutex::default()).collect();
    // Only those after a failure give up, so that the error reported is always the same one.
    let first_failure = AtomicUsize::new(usize::MAX);
    let replicate = |task: usize| -> Result<()> {
        let (design, number) = (task / count, task % count);
        let is_wanted = || {
            if first_failure.load(Relaxed) < task {
                Err(Error::failure("abandoned"))
            } else {
                Ok(())
            }
        };
        is_wanted()?;
        let seed = Seed::new(scenario.seed).nth(number as u64);
        let go_on = || is_wanted().and_then(|()| progress.advance());
        let replication = simulate(&plans[design], seed, &go_on).map_err(|error| {
            first_failure.fetch_min(task, Relaxed);
            in_design(error, &plans[design].design.name)
        })?;
        harvests[design].lock().expect(UNPOISONED).add(number, replication);
        Ok(())
    };
    // Tasks start in order, and not as rayon splits them, so that few end early.
    let next = AtomicUsize::new(0);
    let failures = (0..plans.len() * count).into_par_iter().with_max_len(1).filter_map(|_| {
        let task = next.fetch_add(1, Relaxed);
        Some((task, replicate(task).err()?))
    });
    match failures.min_by_key(|&(task, _)| task) {
        Some((_, error)) => Err(error),
        None => Ok(harvests.into_iter().map(|it| it.into_inner().expect(UNPOISONED)).collect()),
    }
}

fn conclude(scenario: &Scenario, plan: &Plan<'_>, harvest: Harvest) -> DesignResult {
    let Harvest { summary, evidence, .. } = harvest;
    let mut result = summary.finish();
    result.unstable = stability::is_unstable(plan, scenario.duration, &result);
    result.objectives = objectives::assess(&scenario.objectives, &result);
    result.diagnoses = diagnose(plan, &result, &evidence);
    result
}

fn in_design(error: Error, name: &str) -> Error {
    error.context(format_args!("design `{name}`"))
}
