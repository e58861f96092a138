//! The search for the cheapest design that meets a scenario's objectives, with room to spare and
//! whatever befalls one consumer.
//!
//! Each layout becomes a [`Candidate`], and [`search_from`] takes the list of them through these steps:
//!
//! 1. [`layouts`] lists the layouts that deliver the same as the scenario's own.
//! 2. [`sizing`] finds the cheapest counts and settings of each.
//! 3. [`troubles`] takes each consumer offline, to see whether that breaks the objectives of another.
//! 4. [`ranking`] puts the best candidate first.
//! 5. [`confirmation`] tries the best on fresh seeds and under every trouble. If it fails, it is
//!    sized again, and the ranking may change.
//! 6. [`finalists`] measures the headroom of the best few, and [`costs`] checks whether the choice
//!    depends on the broker's costs. With tenants, [`trade_off`] measures each number of queues.
//! 7. [`conclusion`] turns the candidates into the [`Advice`].
//!
//! A step records what it finds in the candidate at once, so an interrupted search still has an answer.

mod advice;
mod candidate;
pub(super) mod cli;
mod conclusion;
mod configuration;
mod confirmation;
mod costs;
mod deployment;
mod finalists;
mod layouts;
mod ranking;
mod report;
mod sizing;
#[cfg(test)]
mod tests;
mod trade_off;
mod troubles;

use rayon::prelude::*;

use self::advice::{AbandonedStart, Advice, AsWritten, CostCheck, Note, QueueCount};
use self::candidate::Candidate;
use self::deployment::{Deployment, Subscription};
use self::layouts::{Layout, Origin};
use self::sizing::Hint;
use crate::Result;
use crate::analysis::progress::Task;
use crate::analysis::search::{Headroom, Search, Sizes, TrafficSample, in_order};
use crate::analysis::{Lab, Progress, notes_on_designs, plan_designs, run_planned};
use crate::metrics::RunResult;
use crate::model::sim::Plan;
use crate::render::answer::{PageWithOffers, Saveable};
use crate::scenario::{Scenario, ScenarioFile};

/// What a design has to do beyond meeting the objectives today.
#[derive(Clone, Copy)]
struct Aim {
    /// The multiple of today's traffic that it holds.
    headroom: f64,
    /// No consumer's trouble may break another's objectives.
    isolation: bool,
}

impl Aim {
    const USUAL_HEADROOM: f64 = 1.25;
    const USUAL: Self = Self { headroom: Self::USUAL_HEADROOM, isolation: true };
    const CHEAPEST: Self = Self { headroom: 1.0, isolation: false };
}

/// The search with the usual aim, as the workbench shows it.
pub(super) fn page(
    file: &ScenarioFile,
    start: Option<&str>,
    progress: &Progress,
) -> Result<PageWithOffers> {
    let advice = advise(file, start, Aim::USUAL, progress)?;
    let offers = Vec::from_iter(advice.offer(&file.check()?));
    Ok(PageWithOffers { page: advice.page(), offers })
}

/// Searches from the design named `start`. Without one it searches from the file's first, and if
/// nothing works there, from the best of the file's others. If `progress` is cancelled, it gives
/// the best so far.
fn advise(
    file: &ScenarioFile,
    start: Option<&str>,
    aim: Aim,
    progress: &Progress,
) -> Result<Advice> {
    let scenario = file.check()?;
    let advice = search_from_best_start(file, &scenario, start, aim, &Lab::new(progress));
    advice.map_err(|error| error.context(file.path().display()))
}

fn search_from_best_start(
    file: &ScenarioFile,
    scenario: &Scenario,
    start: Option<&str>,
    aim: Aim,
    lab: &Lab<'_>,
) -> Result<Advice> {
    let plans = plan_designs(scenario, &lab.traces)?;
    let first = &scenario.designs[0].name;
    let advice = search_from(start.unwrap_or(first), file, scenario, aim, lab)?;
    let Err(obstacle) = &advice.outcome else { return Ok(advice) };
    if advice.is_interrupted || start.is_some() || plans.len() == 1 {
        return Ok(advice);
    }

    lab.progress.expect(scenario.simulations());
    let as_written = run_planned(scenario, &plans, &lab.traces, lab.progress)?.result;
    let Some(other) = second_start(&as_written) else { return Ok(advice) };
    let second = search_from(other, file, scenario, aim, lab)?;
    if second.outcome.is_err() {
        return Ok(Advice { spent: second.spent, ..advice });
    }
    let abandoned = AbandonedStart { name: first.clone(), obstacle: obstacle.clone() };
    Ok(Advice { abandoned_start: Some(abandoned), ..second })
}

/// A later design that works as written, and not by being sent less: the best, or else the first.
fn second_start(result: &RunResult) -> Option<&str> {
    let (first, others) = result.designs.split_first()?;
    let mut start = None;
    for design in others {
        let works = design.works && design.first_messages() >= first.first_messages();
        let is_best = result.verdict.best.as_ref() == Some(&design.name);
        if works && (is_best || start.is_none()) {
            start = Some(design.name.as_str());
        }
    }
    start
}

/// The whole search, over the layouts that deliver the same as the design named `start`.
fn search_from(
    start: &str,
    file: &ScenarioFile,
    scenario: &Scenario,
    aim: Aim,
    lab: &Lab<'_>,
) -> Result<Advice> {
    let mut scenario = scenario.clone();
    scenario.retain_designs(&[start])?;
    let plan = Plan::new(&scenario, &scenario.designs[0], &lab.traces)?;
    let sample = TrafficSample::of(&scenario, &plan)?;
    let origin =
        Origin { start: &plan, sample: &sample, traces: &lab.traces, headroom: aim.headroom };
    let (layouts, mut notes) = layouts::list(file, &scenario, &origin)?;
    let written_sizes = Sizes::new(&scenario, &plan, &sample);
    notes.extend(notes_on_designs(&scenario, &[plan]).into_iter().map(Note::OnInput));

    let searches = Vec::from_iter(layouts.iter().map(|layout| layout.search(lab)));
    let as_written = judge_as_written(&layouts[0], &written_sizes, &searches[0])?;
    let mut shortlist = Shortlist::default();
    for (layout, search) in layouts.iter().zip(&searches) {
        let candidate = Candidate::new(layout, search, aim.headroom);
        shortlist.candidates.push(Candidate { tries_floods: aim.isolation, ..candidate });
    }

    shortlist.candidates[0].works_as_written = as_written.failure.is_none();

    let mut is_interrupted = false;
    if let Err(error) = run_steps(&mut shortlist, aim, lab.progress) {
        is_interrupted =
            lab.progress.is_cancelled() && shortlist.candidates[0].meets_requirements();
        if !is_interrupted {
            return Err(error);
        }
    }

    let flood = if aim.isolation { troubles::floods(&layouts[0]).next() } else { None };
    let flood_producer = flood.and_then(|flood| flood.copied_producer.clone());
    let trade_off = std::mem::take(&mut shortlist.trade_off);
    let conclusion = conclusion::draw(shortlist, &lab.traces)?;
    Ok(Advice {
        scenario,
        aim,
        outcome: conclusion.outcome,
        runners_up: conclusion.runners_up,
        resized: conclusion.resized,
        trade_off,
        flood_producer,
        as_written,
        abandoned_start: None,
        notes,
        layouts_searched: layouts.len(),
        spent: lab.spent(),
        is_interrupted,
    })
}

/// What the steps have found so far.
#[derive(Default)]
struct Shortlist<'a> {
    /// The start is first until the candidates are ranked, and then the best is.
    candidates: Vec<Candidate<'a>>,
    /// The best layout, sized for other headrooms.
    resized: Vec<Candidate<'a>>,
    cost_checks: Vec<CostCheck>,
    trade_off: Vec<QueueCount>,
}

/// After an error the candidates are still ranked, by what was found until then.
fn run_steps(shortlist: &mut Shortlist<'_>, aim: Aim, progress: &Progress) -> Result<()> {
    let Shortlist { candidates, resized, cost_checks, trade_off } = shortlist;
    let tasks = Tasks::announce(candidates, aim, progress);

    let sized = size_and_try_outages(candidates, aim, tasks.sizing_first, tasks.sizing_others);
    ranking::rank(candidates);
    sized?;
    size_again_from_best(candidates, aim, &tasks.measuring)?;

    let confirmed = confirmation::confirm_best(candidates, aim, tasks.confirming);
    ranking::rank(candidates);
    confirmed?;

    finalists::measure(candidates, aim, &tasks.measuring)?;
    if candidates[0].best.is_none() {
        // It is now known which of those that miss the aim work today.
        ranking::rank(candidates);
    }
    *trade_off = trade_off::measure(candidates, aim, &tasks.measuring)?;
    if candidates[0].meets_requirements() {
        *cost_checks = costs::check(candidates, aim, &tasks.measuring)?;
        finalists::resize(&candidates[0], aim, resized, &tasks.measuring)?;
    }
    Ok(())
}

/// The layout in which consumers depend least on one another goes first, and the others start from
/// its best configuration.
fn size_and_try_outages(
    candidates: &mut [Candidate<'_>],
    aim: Aim,
    first_task: Task,
    other_tasks: Vec<Task>,
) -> Result<()> {
    let start = candidates[0].layout;
    let mut others = Vec::from_iter(candidates);
    let first = (0..others.len()).min_by_key(|&index| others[index].layout.dependence());
    let first = others.remove(first.expect("the start is a candidate"));
    sizing::size(first, None, &first_task)?;
    if aim.isolation {
        troubles::try_outages(first, &first_task)?;
    }
    drop(first_task);

    let hint = Hint::from_best_of(first);
    let outcomes = others.into_par_iter().zip(other_tasks).map(|(candidate, task)| {
        if aim.isolation
            && let Some(hint) = &hint
        {
            // A larger page absorbs only a backlog of known size, so against troubles it is a last resort.
            candidate.may_enlarge_page = false;
            // Two runs rule out most layouts. The user will ask about the start and about a single
            // destination, so those are sized all the same.
            let is_asked_about =
                std::ptr::eq(candidate.layout, start) || candidate.layout.destinations == 1;
            if !is_asked_about && troubles::rules_out(candidate, &hint.configuration, &task)? {
                return Ok(());
            }
        }
        sizing::size(candidate, hint.as_ref(), &task)?;
        if aim.isolation {
            troubles::try_outages(candidate, &task)?;
        }
        Ok(())
    });
    in_order(outcomes).map(drop)
}

/// Those of the ranked `candidates` for which nothing was found start again from what works for the best.
fn size_again_from_best(candidates: &mut [Candidate<'_>], aim: Aim, task: &Task) -> Result<()> {
    let Some(hint) = Hint::from_best_of(&candidates[0]) else { return Ok(()) };
    let failed = candidates.iter_mut().filter(|it| it.best.is_none() && it.breach.is_none());
    let outcomes = Vec::from_iter(failed).into_par_iter().map(|candidate| {
        sizing::size(candidate, Some(&hint), task)?;
        if aim.isolation {
            troubles::try_outages(candidate, task)?;
        }
        Ok(())
    });
    let sized = in_order(outcomes).map(drop);
    ranking::rank(candidates);
    sized
}

fn judge_as_written(layout: &Layout, sizes: &Sizes, search: &Search<'_>) -> Result<AsWritten> {
    // This run is not on the progress bar, which would be full before the search announced its work.
    let unseen = Progress::default().task(1);
    Ok(AsWritten {
        name: layout.name().to_owned(),
        instances: sizes.instances(&sizes.written()),
        failure: search.judge_in_full(&[], &unseen)?,
    })
}

/// The steps' shares of the progress bar.
struct Tasks {
    sizing_first: Task,
    sizing_others: Vec<Task>,
    confirming: Task,
    measuring: Task,
}

impl Tasks {
    /// The numbers of runs are rough estimates, from the layout of the start.
    fn announce(candidates: &[Candidate<'_>], aim: Aim, progress: &Progress) -> Self {
        let start = candidates[0].layout;
        let outages = if aim.isolation { troubles::outages(start).count() as u64 } else { 0 };
        let unhinted = 2 * start.sizes.runs();
        let hinted = start.sizes.runs() / 3;
        let by_tenant = candidates.iter().filter(|it| it.layout.is_by_tenant).count() as u64;
        let each_other = if outages > 0 { 2 + hinted / 2 } else { hinted };
        Self {
            sizing_first: progress.task(unhinted + outages),
            sizing_others: candidates[1..].iter().map(|_| progress.task(each_other)).collect(),
            confirming: progress.task(20 + 3 * outages),
            measuring: progress
                .task(finalists::estimated_runs(outages, hinted) + by_tenant * Headroom::RUNS),
        }
    }
}
