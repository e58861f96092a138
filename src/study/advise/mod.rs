//! The search for the cheapest design that meets a scenario's objectives.
//!
//! [`layouts`] lists the layouts that deliver the same as the scenario's own. [`search`] finds the
//! cheapest counts and settings of each, the finalists are confirmed on fresh seeds, and [`stress`]
//! finds their limits. Effort is counted in messages and never in time, so the outcome repeats.

mod candidate;
mod deployment;
mod evaluator;
mod explain;
mod findings;
mod layouts;
mod requirements;
mod sample;
mod search;
mod sizing;
mod stress;
#[cfg(test)]
mod tests;

use rayon::prelude::*;

use self::candidate::Candidate;
pub(crate) use self::deployment::{Deployed, Deployment, Subscription};
use self::evaluator::{Conditions, Evaluator, Shared};
pub(crate) use self::findings::*;
use self::requirements::{Requirements, unavoidable_loss};
use self::sample::Sample;
use self::search::LayoutSearch;
use super::{Progress, plan_designs, run_planned};
use crate::Result;
use crate::metrics::RunResult;
use crate::order::Order;
use crate::scenario::{Scenario, ScenarioFile};
use crate::sim::Plan;
use crate::workload::TraceCache;

/// The messages that the search may simulate, shared evenly between the layouts.
const MESSAGE_BUDGET: f64 = 120e6;
/// Runs for each layout, however large or small the scenario.
const RUNS_ALLOWED: (u32, u32) = (16, 2000);
/// The best layouts, which are confirmed and stressed.
const FINALISTS: usize = 4;
/// What the progress bar first expects of each layout.
const USUAL_RUNS: u64 = 30;

/// Searches from the design named `start`. Without one it searches from the file's first, and if
/// nothing works there, from the best of the file's others.
pub(crate) fn advise(
    file: &ScenarioFile,
    start: Option<&str>,
    progress: &Progress,
) -> Result<Findings> {
    let (scenario, traces) = (file.check()?, TraceCache::default());
    let from = |name: &str| {
        let mut scenario = scenario.clone();
        scenario.retain_designs(&[name])?;
        advise_on(file, &scenario, &traces, progress)
    };
    let search = || {
        let (plans, first) = (plan_designs(&scenario, &traces)?, &scenario.designs[0].name);
        let advice = from(start.unwrap_or(first))?;
        if advice.outcome.is_ok() || start.is_some() || plans.len() == 1 {
            return Ok(advice);
        }
        progress.expect(scenario.simulations());
        let result = run_planned(&scenario, &plans, progress)?.result;
        let Some(other) = second_start(&result) else { return Ok(advice) };
        let second = from(other)?;
        if second.outcome.is_err() {
            return Ok(advice);
        }
        let abandoned_start = advice.outcome.err().map(|obstacle| (first.clone(), obstacle));
        Ok(Findings { abandoned_start, ..second })
    };
    search().map_err(|error: crate::Error| error.context(file.path().display()))
}

/// A later design that works as written, and not by being sent less.
fn second_start(result: &RunResult) -> Option<&str> {
    let (first, others) = result.designs.split_first()?;
    let working = others.iter().filter(|design| {
        !design.unstable
            && design.objectives.iter().all(|objective| objective.met)
            && design.messages.produced >= first.messages.produced
    });
    let chosen = working.min_by_key(|design| Some(&design.name) != result.verdict.best.as_ref());
    chosen.map(|design| design.name.as_str())
}

fn advise_on(
    file: &ScenarioFile,
    scenario: &Scenario,
    traces: &TraceCache,
    progress: &Progress,
) -> Result<Findings> {
    let reference = Plan::new(scenario, &scenario.designs[0], traces)?;
    let sample = Sample::of(scenario, &reference)?;
    let (layouts, mut notes) = layouts::gather(file, scenario, &reference, &sample, traces)?;
    let shared = Shared {
        requirements: Requirements::new(scenario, &reference, &sample.loads),
        traces,
        progress,
    };
    progress.expect(layouts.len() as u64 * USUAL_RUNS * u64::from(scenario.replications));

    // A closed loop's messages are not known until it has run.
    let ((written, _), _) = Evaluator::new(&layouts[0], &shared, 0)
        .run(&Candidate::as_written(&layouts[0]), Conditions::TODAY)?;
    let messages_a_run =
        written.messages.produced.max(written.messages.enqueued) * f64::from(scenario.replications);
    let allowance = ((MESSAGE_BUDGET / messages_a_run / layouts.len() as f64) as u32)
        .clamp(RUNS_ALLOWED.0, RUNS_ALLOWED.1);
    let started = layouts
        .par_iter()
        .with_max_len(1)
        .map(|layout| LayoutSearch::run(Evaluator::new(layout, &shared, allowance)));
    let mut searches = started.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?;
    let as_written = explain::as_written(&mut searches[0].evaluator)?;
    rank(&mut searches, allowance)?;

    let mut choices = choices(&mut searches, messages_a_run)?;
    let loss = choices[0].result.as_ref().and_then(|(result, _)| unavoidable_loss(result));
    // Without objectives, the requirement is to lose nothing.
    let winner =
        searches[0].best.clone().filter(|_| loss.is_none() || !scenario.objectives.is_empty());
    let winner = winner.map(|candidate| (candidate, choices.remove(0)));
    let mut runners_up = Vec::new();
    for (search, mut choice) in searches.iter_mut().skip(winner.iter().len()).zip(choices) {
        choice.meets_requirements &= winner.is_some();
        let to_beat = winner.as_ref().map(|(candidate, choice)| (candidate, choice.cost));
        runners_up.push((choice, explain::defeat(search, to_beat)?));
    }
    let outcome = match (winner, loss) {
        (Some((candidate, choice)), _) => Ok(recommend(&mut searches, &candidate, choice, loss)?),
        (None, Some(loss)) => Err(Obstacle::Loss(loss)),
        (None, None) => Err(explain::closest(&mut searches[0].evaluator)),
    };
    let on_input =
        super::notes_on_input(&reference).into_iter().chain(reference.design.broker.caveat.clone());
    notes.extend(on_input.map(Note::OnInput));
    notes.extend(
        searches.iter().any(|it| it.evaluator.was_cut_short).then_some(Note::CutShort(allowance)),
    );
    Ok(Findings {
        scenario: scenario.name.clone(),
        seed: scenario.seed,
        objectives: scenario.objectives.clone(),
        may_lose: shared.requirements.may_lose,
        outcome,
        runners_up,
        as_written,
        abandoned_start: None,
        notes,
        layouts_searched: layouts.len(),
        runs: searches.iter().map(|search| search.evaluator.runs).sum(),
    })
}

/// Sorts the best first, with the finalists confirmed. A failed confirmation can change who they are.
fn rank(searches: &mut [LayoutSearch<'_>], allowance: u32) -> Result<()> {
    loop {
        let severity = |search: &LayoutSearch| {
            search.evaluator.closest.as_ref().map_or(f64::MAX, |(_, failure)| failure.severity)
        };
        searches.order_by(|a, b| match (a.cost(), b.cost()) {
            (None, None) => severity(a).total_cmp(&severity(b)),
            (a, b) => (a.is_none(), a).cmp(&(b.is_none(), b)),
        });
        let finalists = searches.iter_mut().take(FINALISTS);
        let pending: Vec<_> =
            finalists.filter(|search| search.best.is_some() && !search.is_confirmed).collect();
        if pending.is_empty() {
            return Ok(());
        }
        let outcomes: Vec<_> =
            pending.into_par_iter().map(|search| search.confirm(allowance)).collect();
        outcomes.into_iter().collect::<Result<()>>()?;
    }
}

fn choices(searches: &mut [LayoutSearch<'_>], messages_a_run: f64) -> Result<Vec<Choice>> {
    let choice = |(index, search): (usize, &mut LayoutSearch<'_>)| {
        let (layout, evaluator) = (search.evaluator.layout, &mut search.evaluator);
        let closest = || {
            evaluator
                .closest
                .as_ref()
                .map_or_else(|| Candidate::as_written(layout), |(it, _)| it.clone())
        };
        let candidate = search.best.clone().unwrap_or_else(closest);
        let (mut result, mut headroom) = (None, None);
        if search.best.is_some() && index < FINALISTS {
            result = Some(
                evaluator
                    .run(
                        &candidate,
                        Conditions { seed_set: evaluator.seed_sets - 1, ..Conditions::TODAY },
                    )?
                    .0,
            );
            headroom = stress::headroom(evaluator, &candidate, messages_a_run)?;
        }
        let names = layout.design().consumers.iter().map(|consumer| consumer.name.clone());
        Ok(Choice {
            name: layout.name().to_owned(),
            layout: layout.outline.clone(),
            meets_requirements: search.best.is_some(),
            cost: candidate.cost(layout),
            counts: names.zip(candidate.counts.iter().copied()).collect(),
            changed_settings: candidate.settings(layout),
            headroom,
            result,
        })
    };
    searches
        .par_iter_mut()
        .enumerate()
        .with_max_len(1)
        .map(choice)
        .collect::<Vec<_>>()
        .into_iter()
        .collect()
}

/// `candidate` and `choice` are the best of the first of `searches`.
fn recommend(
    searches: &mut [LayoutSearch<'_>],
    candidate: &Candidate,
    choice: Choice,
    loss: Option<UnavoidableLoss>,
) -> Result<Recommendation> {
    let (layout, traces) = (searches[0].evaluator.layout, searches[0].evaluator.shared.traces);
    let objectives = &layout.scenario.objectives;
    Ok(Recommendation {
        is_confirmed: layout.scenario.is_random,
        cost_checks: stress::cost_checks(searches, candidate)?,
        loss,
        neglected: choice.result.as_ref().and_then(|(it, _)| explain::neglected(it, objectives)),
        deployment: deployment::deployment(layout, candidate, traces)?,
        choice,
    })
}
