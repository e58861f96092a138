//! The search for the cheapest design that meets a scenario's objectives.
//!
//! [`layouts`] lists the layouts that deliver the same as the scenario's own. [`search`] finds the
//! cheapest counts and settings of each, the finalists are confirmed on fresh seeds, and [`stress`]
//! finds their limits. Effort is counted in messages and never in time, so the outcome repeats.

mod advice;
mod candidate;
mod deployment;
mod explain;
mod lab;
mod layouts;
mod requirements;
mod sample;
mod search;
mod sizing;
mod stress;
#[cfg(test)]
mod tests;

use rayon::prelude::*;

pub(crate) use advice::*;

use self::candidate::Candidate;
use self::lab::{Bench, Conditions, Lab};
use self::requirements::{Requirements, unavoidable_loss};
use self::sample::Sample;
use self::search::Entry;
use super::{Progress, plan_designs, run_planned};
use crate::metrics::RunResult;
use crate::order::Order;
use crate::scenario::{Scenario, ScenarioFile};
use crate::sim::Plan;
use crate::workload::TraceCache;
use crate::{Result, format};

/// The version of the advice's JSON.
const FORMAT: u32 = 1;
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
) -> Result<Advice> {
    let (scenario, traces) = (file.check()?, TraceCache::default());
    let from = |name: &str| {
        let mut scenario = scenario.clone();
        scenario.retain_designs(&[name])?;
        advise_on(file, &scenario, &traces, progress)
    };
    let search = || {
        let (plans, first) = (plan_designs(&scenario, &traces)?, &scenario.designs[0].name);
        let advice = from(start.unwrap_or(first))?;
        if advice.recommended.is_some() || start.is_some() || plans.len() == 1 {
            return Ok(advice);
        }
        progress.expect(scenario.simulations());
        let result = run_planned(&scenario, &plans, progress)?;
        let Some(other) = second_start(&result) else { return Ok(advice) };
        let mut second = from(other)?;
        let why = advice.bottleneck.as_deref().unwrap_or_default();
        second.reasons.push(format!(
            "The search started from `{other}`, as nothing works from `{first}`. {why}"
        ));
        Ok(if second.recommended.is_some() { second } else { advice })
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
) -> Result<Advice> {
    let reference = Plan::new(scenario, &scenario.designs[0], traces)?;
    let sample = Sample::of(scenario, &reference)?;
    let (layouts, notes) = layouts::gather(file, scenario, &reference, &sample, traces)?;
    let bench = Bench {
        requirements: Requirements::new(scenario, &reference, &sample.loads),
        traces,
        progress,
    };
    progress.expect(layouts.len() as u64 * USUAL_RUNS * u64::from(scenario.replications));

    // A closed loop's messages are not known until it has run.
    let (written, _) = Lab::new(&layouts[0], &bench, 0)
        .run(&Candidate::as_written(&layouts[0]), Conditions::TODAY)?;
    let messages_a_run =
        written.messages.produced.max(written.messages.enqueued) * f64::from(scenario.replications);
    let allowance = ((MESSAGE_BUDGET / messages_a_run / layouts.len() as f64) as u32)
        .clamp(RUNS_ALLOWED.0, RUNS_ALLOWED.1);
    let searches = layouts
        .par_iter()
        .with_max_len(1)
        .map(|layout| Entry::search(Lab::new(layout, &bench, allowance)));
    let mut entries = searches.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?;
    let as_written = explain::as_written(&mut entries[0])?;
    rank(&mut entries, allowance)?;

    let mut advice = Advice {
        format: FORMAT,
        scenario: scenario.name.clone(),
        seed: scenario.seed,
        objectives_assumed: !bench.requirements.has_objectives,
        requirements: bench.requirements.describe(scenario),
        reasons: Vec::new(),
        recommended: None,
        bottleneck: None,
        runners_up: choices(&mut entries, messages_a_run)?,
        cost_checks: Vec::new(),
        deployment: None,
        notes,
        layouts_searched: layouts.len(),
        runs: 0,
    };
    conclude(&mut advice, &mut entries)?;
    advice.reasons.push(as_written);
    advice
        .notes
        .extend(reference.workload.notes().iter().chain(&reference.design.broker.caveat).cloned());
    if entries.iter().any(|entry| entry.lab.was_cut_short) {
        let runs = format::counted(allowance as usize, "run");
        advice.notes.push(format!("The search of a layout stopped after {runs}, so a cheaper design may exist. A shorter `duration` allows more."));
    }
    advice.runs = entries.iter().map(|entry| entry.lab.runs).sum();
    Ok(advice)
}

/// Sorts the best first, with the finalists confirmed. A failed confirmation can change who they are.
fn rank(entries: &mut [Entry<'_>], allowance: u32) -> Result<()> {
    loop {
        let severity = |entry: &Entry| {
            entry.lab.closest.as_ref().map_or(f64::MAX, |(_, failure)| failure.severity)
        };
        entries.order_by(|a, b| match (a.cost(), b.cost()) {
            (None, None) => severity(a).total_cmp(&severity(b)),
            (a, b) => (a.is_none(), a).cmp(&(b.is_none(), b)),
        });
        let finalists = entries.iter_mut().take(FINALISTS);
        let pending: Vec<_> =
            finalists.filter(|entry| entry.best.is_some() && !entry.is_confirmed).collect();
        if pending.is_empty() {
            return Ok(());
        }
        let outcomes: Vec<_> =
            pending.into_par_iter().map(|entry| entry.confirm(allowance)).collect();
        outcomes.into_iter().collect::<Result<()>>()?;
    }
}

fn choices(entries: &mut [Entry<'_>], messages_a_run: f64) -> Result<Vec<Choice>> {
    let choice = |(place, entry): (usize, &mut Entry<'_>)| {
        let (layout, lab) = (entry.lab.layout, &mut entry.lab);
        let closest = || {
            lab.closest.as_ref().map_or_else(|| Candidate::as_written(layout), |(it, _)| it.clone())
        };
        let candidate = entry.best.clone().unwrap_or_else(closest);
        let (mut result, mut headroom) = (None, None);
        if entry.best.is_some() && place < FINALISTS {
            result = Some(
                lab.run(
                    &candidate,
                    Conditions { seed_set: lab.seed_sets - 1, ..Conditions::TODAY },
                )?
                .0,
            );
            headroom = stress::headroom(lab, &candidate, messages_a_run)?;
        }
        let names = layout.design().consumers.iter().map(|consumer| consumer.name.clone());
        Ok(Choice {
            name: layout.name().to_owned(),
            layout: layout.description.clone(),
            meets_requirements: entry.best.is_some(),
            instances: candidate.cost(layout).instances,
            destinations: layout.destinations,
            counts: names.zip(candidate.counts.iter().copied()).collect(),
            changed_settings: candidate.settings(layout),
            why_it_lost: None,
            headroom,
            result,
        })
    };
    entries
        .par_iter_mut()
        .enumerate()
        .with_max_len(1)
        .map(choice)
        .collect::<Vec<_>>()
        .into_iter()
        .collect()
}

/// Recommends the first of `advice.runners_up`, which are those of `entries`, or says why not.
fn conclude(advice: &mut Advice, entries: &mut [Entry<'_>]) -> Result<()> {
    let layout = entries[0].lab.layout;
    let loss = advice.runners_up[0].result.as_ref().and_then(unavoidable_loss);
    let winner = entries[0].best.clone().filter(|_| !(advice.objectives_assumed && loss.is_some()));
    for (entry, choice) in
        entries.iter_mut().zip(&mut advice.runners_up).skip(usize::from(winner.is_some()))
    {
        choice.why_it_lost =
            Some(explain::defeat(entry, winner.as_ref().map(|it| (it, it.cost(layout))))?);
        choice.meets_requirements &= winner.is_some();
    }
    let goal = if advice.objectives_assumed {
        "is stable and loses nothing"
    } else {
        "meets the objectives"
    };
    let Some(winner) = winner else {
        let bottleneck = loss.map_or_else(|| bottleneck(&mut entries[0].lab), Ok)?;
        advice.reasons = vec![format!("No design was found that {goal}."), bottleneck.clone()];
        advice.bottleneck = Some(bottleneck);
        return Ok(());
    };
    let choice = advice.runners_up.remove(0);
    advice.cost_checks = stress::cost_checks(entries, &winner)?;
    advice.deployment = Some(deployment::deployment(layout, &winner, entries[0].lab.bench.traces)?);
    let confirmed =
        if layout.scenario.is_random { ", and it did so again on fresh seeds" } else { "" };
    advice.reasons = vec![
        explain::recommendation(&choice),
        format!("It is the cheapest design found that {goal}{confirmed}."),
    ];
    advice.reasons.extend(choice.headroom.as_ref().map(explain::headroom));
    advice.reasons.extend(explain::cost_checks(&advice.cost_checks).into_iter().chain(loss));
    let objectives = &layout.scenario.objectives;
    advice.reasons.extend(choice.result.as_ref().and_then(|it| explain::neglected(it, objectives)));
    advice.recommended = Some(choice);
    Ok(())
}

fn bottleneck(lab: &mut Lab<'_>) -> Result<String> {
    let (candidate, failure) =
        lab.closest.clone().expect("a layout with no best has had a failure");
    // A candidate that failed by running into a limit has no result.
    let result = lab.run(&candidate, Conditions::TODAY).ok().map(|(result, _)| result);
    Ok(explain::bottleneck(lab.layout.name(), &failure, result.as_ref()))
}
