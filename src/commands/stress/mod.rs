//! `stress`: what each design does under troubles that its scenario does not mention, and how far the
//! verdict rests on assumptions.

pub(super) mod cli;
mod report;
mod sensitivity;
#[cfg(test)]
mod tests;
pub(super) mod words;

use rayon::prelude::*;

use self::sensitivity::{Sensitivity, SensitivityStudy};
pub(super) use self::sensitivity::{costs, scaled_costs};
use crate::analysis::harm::{Examiner, StressResult};
use crate::analysis::progress::Task;
use crate::analysis::search::{MaybeFailure, Search, TrafficSample, in_order};
use crate::analysis::troubles::{StressCase, StressKind, StressPlan};
use crate::analysis::{Effort, Lab, Length, Progress, notes_on_designs, plan_designs, with_length};
use crate::render::answer::{PageWithOffers, Saveable};
use crate::scenario::{Scenario, ScenarioFile};
use crate::{Error, ErrorKind, Result};

struct Findings {
    designs: Vec<StressedDesign>,
    sensitivity: Sensitivity,
    /// How many troubles there were to try, in all designs.
    troubles: usize,
    /// Some troubles or variations were not tried.
    is_interrupted: bool,
    notes: Vec<String>,
    spent: Effort,
}

impl Findings {
    /// How many troubles cannot be simulated, in all designs.
    fn untried(&self) -> usize {
        self.designs.iter().map(|design| design.impossible.len()).sum()
    }
}

struct StressedDesign {
    name: String,
    consumers: Vec<String>,
    /// How it fails as written.
    failure: MaybeFailure,
    trials: Vec<StressResult>,
    /// The troubles that run into a limit, or that the scenario's other settings rule out.
    impossible: Vec<(StressCase, Error)>,
    /// How many groups and producers were given no trouble.
    left_out: usize,
}

impl StressedDesign {
    /// The trials that put one consumer in trouble.
    fn consumer_trials(&self) -> impl Iterator<Item = &StressResult> {
        self.trials.iter().filter(|tried| tried.trouble.is_of_consumer)
    }

    /// The troubles of one consumer that hurt another, or that stop a queue for good.
    fn spreading(&self) -> impl Iterator<Item = &StressResult> {
        self.consumer_trials().filter(|tried| tried.severity().is_some())
    }

    /// The most groups that the trouble of one consumer hurts.
    fn most_hurt(&self) -> usize {
        self.consumer_trials().map(StressResult::hurt_groups).max().unwrap_or(0)
    }

    /// The first of the consumers' troubles that do the most harm.
    fn worst(&self) -> Option<&StressResult> {
        self.spreading().min_by_key(|tried| std::cmp::Reverse(tried.severity()))
    }

    /// The last of the troubles of this kind that are no consumer's own, and do the most harm.
    fn worst_shared(&self, kind: StressKind) -> Option<&StressResult> {
        let of_kind = self.trials.iter().filter(|tried| tried.trouble.kind == kind);
        of_kind
            .filter(|tried| !tried.trouble.is_of_consumer)
            .max_by_key(|tried| (tried.late_in_flood(), tried.severity()))
    }
}

/// The study as the workbench shows it. `command` calls `run` on the same scenario.
pub(super) fn page(
    file: &ScenarioFile,
    scenario: &Scenario,
    command: &str,
    progress: &Progress,
) -> Result<PageWithOffers> {
    let findings = stress(file, scenario, progress)?;
    let report = report::Report::new(scenario, &findings, command);
    Ok(PageWithOffers { page: report.page(), offers: report.offers() })
}

/// `scenario` was read from `file`.
fn stress(file: &ScenarioFile, scenario: &Scenario, progress: &Progress) -> Result<Findings> {
    let lab = Lab::new(progress);
    let plans = plan_designs(scenario, &lab.traces)?;
    let stress_plans = in_order(plans.par_iter().map(|plan| {
        Ok(StressPlan::new(file, scenario, plan, &TrafficSample::of(scenario, plan)?))
    }))?;

    let task = progress.task(SensitivityStudy::RUNS * plans.len() as u64);
    let mut design_tasks = Vec::new();
    let mut troubles = 0;
    for stress_plan in &stress_plans {
        design_tasks.push(progress.task(1 + stress_plan.all.len() as u64));
        troubles += stress_plan.all.len();
    }
    let length = Length::of(&*with_length(scenario, &lab.traces, &progress.uncounted())?);
    let study = SensitivityStudy { file, scenario, lab: &lab, length, task };
    let baseline = study.baseline()?;

    // The troubles come before the variations, as they are what an interrupted search should have.
    let mut designs = Vec::new();
    for (index, (task, stress_plan)) in design_tasks.into_iter().zip(stress_plans).enumerate() {
        if progress.is_cancelled() {
            break;
        }
        let search = Search::new(file, scenario, index, &lab);
        let failure = baseline.verdict.failures[index].clone();
        designs.push(stress_design(&search, stress_plan, failure, &task)?);
    }
    let sensitivity = study.vary_all(baseline)?;
    Ok(Findings {
        designs,
        sensitivity,
        troubles,
        is_interrupted: progress.is_cancelled(),
        notes: notes_on_designs(scenario, &plans),
        spent: lab.spent(),
    })
}

fn stress_design(
    search: &Search<'_>,
    plan: StressPlan,
    failure: MaybeFailure,
    task: &Task,
) -> Result<StressedDesign> {
    let outcomes = Examiner::default().examine_all(search, &[], plan.all.iter().collect(), task);

    let mut trials = Vec::new();
    let mut impossible = Vec::new();
    for (trouble, outcome) in plan.all.into_iter().zip(outcomes) {
        match outcome {
            Ok(tried) => trials.push(tried),
            Err(error) if error.kind() == ErrorKind::BadInput => impossible.push((trouble, error)),
            Err(_) if search.lab.progress.is_cancelled() => {}
            Err(error) => return Err(error),
        }
    }
    let design = &search.scenario.designs[0];
    Ok(StressedDesign {
        name: design.name.clone(),
        consumers: design.consumers.iter().map(|consumer| consumer.name.clone()).collect(),
        failure,
        trials,
        impossible,
        left_out: plan.left_out,
    })
}
