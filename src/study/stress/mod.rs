//! What each design does under troubles that its scenario does not mention, and under doubt.
//!
//! [`troubles`] lists what to try, [`harm`] runs each against the same run without it, and
//! [`doubt`] varies the assumptions.

mod doubt;
mod harm;
#[cfg(test)]
mod tests;
mod troubles;

use rayon::prelude::*;

use self::doubt::Doubts;
pub(super) use self::doubt::scaled_costs;
pub(crate) use self::doubt::{Doubt, Sensitivity, Standing, Variation};
pub(super) use self::harm::Examiner;
pub(crate) use self::harm::{Effect, Harm, Tried};
pub(super) use self::troubles::Troubles;
pub(crate) use self::troubles::{Kind, Trouble};
use super::progress::Task;
use super::search::{
    Effort, Judgement, Sample, Search, Spent, in_order, length_of, until_cancelled,
};
use super::{Progress, notes_on_designs, plan_designs, unfinished_note, with_length};
use crate::scenario::{Scenario, ScenarioFile};
use crate::{Error, ErrorKind, Result};

pub(crate) struct Findings {
    pub designs: Vec<Stressed>,
    pub sensitivity: Sensitivity,
    pub notes: Vec<String>,
    pub spent: Spent,
}

pub(crate) struct Stressed {
    pub name: String,
    pub consumers: Vec<String>,
    /// How it fails as written.
    pub failure: Judgement,
    pub trials: Vec<Tried>,
    /// Those that run into a limit, or that the scenario's other settings rule out.
    pub impossible: Vec<(Trouble, Error)>,
    /// The groups and producers that were given no trouble.
    pub left_out: usize,
}

/// `scenario` was read from `file`.
pub(crate) fn stress(
    file: &ScenarioFile,
    scenario: &Scenario,
    progress: &Progress,
) -> Result<Findings> {
    let effort = Effort::new(progress);
    let plans = plan_designs(scenario, &effort.traces)?;
    let troubles = plans
        .par_iter()
        .map(|plan| Ok(Troubles::new(scenario, plan, &Sample::of(scenario, plan)?)));
    let troubles = in_order(troubles)?;
    let doubting = progress.task(Doubts::RUNS * plans.len() as u64);
    let tasks = Vec::from_iter(troubles.iter().map(|it| progress.task(1 + it.all.len() as u64)));
    let chosen = with_length(scenario, &effort.traces, &progress.uncounted())?;
    let length = if scenario.length_is_auto { length_of(&chosen) } else { Vec::new() };
    let sensitivity = Doubts { file, scenario, effort: &effort, length }.sensitivity(&doubting)?;
    drop(doubting);
    // One design at a time, with its trials in parallel, so that an interruption leaves some whole.
    let designs = tasks.into_iter().zip(troubles).enumerate().map(|(index, (task, troubles))| {
        let failure = sensitivity.as_written.failures[index].clone();
        of_design(&Search::new(file, scenario, index, &effort), troubles, failure, &task)
    });
    let (designs, mut notes) =
        (until_cancelled(designs.collect(), progress)?, notes_on_designs(scenario, &plans));
    notes.extend(unfinished_note(designs.len(), plans.len()));
    Ok(Findings { designs, sensitivity, notes, spent: effort.spent() })
}

fn of_design(
    search: &Search<'_>,
    troubles: Troubles,
    failure: Judgement,
    task: &Task,
) -> Result<Stressed> {
    let (design, examiner) = (&search.scenario.designs[0], Examiner::default());
    // An error here comes again below, with the trouble that it belongs to.
    troubles.all.iter().for_each(|it| _ = examiner.prepare(search, &[], it, task));
    let outcomes: Vec<_> = troubles
        .all
        .par_iter()
        .with_max_len(1)
        .map(|it| examiner.examine(search, &[], it, task))
        .collect();
    let (mut trials, mut impossible) = (Vec::new(), Vec::new());
    for (trouble, outcome) in troubles.all.into_iter().zip(outcomes) {
        match outcome {
            Ok(tried) => trials.push(tried),
            Err(error) if error.kind() == ErrorKind::BadInput => impossible.push((trouble, error)),
            Err(error) => return Err(error),
        }
    }
    let consumers = design.consumers.iter().map(|it| it.name.clone()).collect();
    Ok(Stressed {
        name: design.name.clone(),
        consumers,
        failure,
        trials,
        impossible,
        left_out: troubles.left_out,
    })
}
