//! Runs every design of a scenario, and draws the conclusions.

use indexmap::IndexSet;
use rayon::prelude::*;

use super::judge::{Inquiry, Judgement};
use super::lab::Lab;
use super::length;
use super::progress::Progress;
use super::replications::{Replications, replicate};
use super::search::in_order;
use super::verdict::{self, Reason, Scorecard};
use crate::assessment::backlog::Backlog;
use crate::assessment::objectives::Assessment;
use crate::assessment::settling::Unsettled;
use crate::assessment::{Observation, load, objectives};
use crate::data::TraceCache;
use crate::metrics::{DesignResult, ObjectiveResult, RunResult, Verdict};
use crate::model::sim::{Evidence, Plan};
use crate::problems::{Diagnosed, diagnose};
use crate::scenario::{Objective, Scenario};
use crate::{Error, Result};

/// The version of the result's JSON.
pub(crate) const FORMAT: u32 = 1;

pub(crate) struct Run {
    /// Without diagnoses, reasons or notes on objectives: [`words`](super::words) writes those from `findings`.
    pub result: RunResult,
    pub findings: RunFindings,
}

pub(crate) struct RunFindings {
    /// One for each design of the result.
    pub designs: Vec<DesignFindings>,
    pub verdict: Vec<Reason>,
}

pub(crate) struct DesignFindings {
    pub judgement: Judgement,
    /// The messages that the judge simulated beyond the scenario's own run.
    pub further_messages: f64,
    /// The scenario's own run ends while a backlog is being worked off.
    pub ends_behind: bool,
    pub unsettled: Option<Unsettled>,
    pub diagnoses: Vec<Diagnosed>,
}

/// One design's own run, and the inquiry that starts from it.
pub(super) struct ObservedDesign<'a> {
    plan: &'a Plan<'a>,
    result: DesignResult,
    evidence: Vec<Evidence>,
    /// The figures of the objectives in this run, which the result keeps whatever later ones show.
    objectives: Vec<ObjectiveResult>,
    ends_behind: bool,
    unsettled: Option<Unsettled>,
    inquiry: Inquiry<'a>,
    judgement: Judgement,
    further_messages: f64,
}

/// Plans and simulates every design, for a caller that shows no progress.
pub(crate) fn run(scenario: &Scenario) -> Result<Run> {
    let progress = Progress::default();
    Lab::new(&progress).run_scenario(scenario, &progress)
}

pub(crate) fn plan_designs<'a>(
    scenario: &'a Scenario,
    traces: &TraceCache,
) -> Result<Vec<Plan<'a>>> {
    let mut plans = Vec::new();
    for design in &scenario.designs {
        let in_design = |error: Error| error.context(format_args!("design `{}`", design.name));
        let plan = Plan::new(scenario, design, traces).map_err(in_design)?;
        load::check_copies(&plan, scenario.limits.messages).map_err(in_design)?;
        plans.push(plan);
    }
    objectives::check(&scenario.objectives, &plans)?;
    Ok(plans)
}

/// Simulates and judges every design. The caller tells `progress` to expect [`Scenario::simulations`].
pub(crate) fn run_planned(
    scenario: &Scenario,
    plans: &[Plan<'_>],
    traces: &TraceCache,
    progress: &Progress,
) -> Result<Run> {
    let mut designs = observe(scenario, plans, simulate_all(scenario, plans, progress)?);
    judge(&mut designs, traces, progress)?;
    Ok(conclude(scenario, designs))
}

/// [`run_planned`] without any further run, for a caller that wants only this run's figures.
pub(crate) fn run_once(
    scenario: &Scenario,
    plans: &[Plan<'_>],
    progress: &Progress,
) -> Result<Run> {
    Ok(run_of(scenario, plans, simulate_all(scenario, plans, progress)?))
}

/// [`run_once`] for one design whose `judgement` is known.
pub(super) fn run_as_judged(
    scenario: &Scenario,
    plans: &[Plan<'_>],
    judgement: &Judgement,
    progress: &Progress,
) -> Result<Run> {
    let mut designs = observe(scenario, plans, simulate_all(scenario, plans, progress)?);
    designs[0].judgement = judgement.clone();
    Ok(conclude(scenario, designs))
}

/// The outcome of every design, or the first error.
fn simulate_all(
    scenario: &Scenario,
    plans: &[Plan<'_>],
    progress: &Progress,
) -> Result<Vec<(DesignResult, Vec<Evidence>)>> {
    let (finished, outcome) = replicate(scenario, plans, progress);
    outcome?;
    Ok(finished.into_iter().map(Replications::finish).collect())
}

/// The run that has these `outcomes`, judged by them alone. A design without evidence gets no diagnoses.
pub(crate) fn run_of(
    scenario: &Scenario,
    plans: &[Plan<'_>],
    outcomes: impl IntoIterator<Item = (DesignResult, Vec<Evidence>)>,
) -> Run {
    conclude(scenario, observe(scenario, plans, outcomes))
}

/// [`run_planned`], but once `progress` is cancelled it has the designs that had finished, if any had.
pub(crate) fn run_until_cancelled(
    scenario: &Scenario,
    plans: &[Plan<'_>],
    traces: &TraceCache,
    progress: &Progress,
) -> Result<Run> {
    let (finished, outcome) = replicate(scenario, plans, progress);
    if finished.is_empty() || !progress.is_cancelled() {
        outcome?;
    }
    let note = unfinished_note(finished.len(), plans.len());
    let mut designs = observe(scenario, plans, finished.into_iter().map(Replications::finish));
    progress.unless_cancelled(judge(&mut designs, traces, progress))?;
    let mut run = conclude(scenario, designs);
    run.result.notes.extend(note);
    Ok(run)
}

/// For an answer that lacks some designs.
pub(crate) fn unfinished_note(finished: usize, all: usize) -> Option<String> {
    if finished >= all {
        return None;
    }
    Some(format!("This is partial: only {finished} of the {all} designs were finished."))
}

pub(super) fn observe<'a>(
    scenario: &'a Scenario,
    plans: impl IntoIterator<Item = &'a Plan<'a>>,
    outcomes: impl IntoIterator<Item = (DesignResult, Vec<Evidence>)>,
) -> Vec<ObservedDesign<'a>> {
    let mut designs = Vec::new();
    for (plan, (mut result, evidence)) in plans.into_iter().zip(outcomes) {
        let loads = load::record(plan, &mut result);
        let first = Observation::of(scenario, plan, &result, &evidence, &loads);
        let objectives = first.objectives.iter().map(|found| found.figures.clone()).collect();
        let ends_behind = first.backlog.leaves_work()
            || matches!(first.backlog, Backlog::MayTakeLong { is_draining: true, .. });
        let unsettled = first.unsettled.clone();
        let inquiry = Inquiry::new(scenario, plan, &result, first);
        designs.push(ObservedDesign {
            objectives,
            ends_behind,
            unsettled,
            judgement: inquiry.judgement(),
            inquiry,
            further_messages: 0.0,
            plan,
            result,
            evidence,
        });
    }
    designs
}

pub(super) fn judge(
    designs: &mut [ObservedDesign<'_>],
    traces: &TraceCache,
    progress: &Progress,
) -> Result<()> {
    in_order(designs.par_iter_mut().map(|design| {
        let pursued = design.inquiry.pursue((&design.result, &design.evidence), traces, progress);
        // An interrupted inquiry has a judgement too.
        design.judgement = design.inquiry.judgement();
        design.further_messages = pursued?;
        Ok(())
    }))?;
    Ok(())
}

/// Compares the designs, each by what its inquiry has found.
pub(super) fn conclude(scenario: &Scenario, observed: Vec<ObservedDesign<'_>>) -> Run {
    let mut designs = Vec::new();
    let mut findings = Vec::new();
    let mut scorecards = Vec::new();
    let plans = Vec::from_iter(observed.iter().map(|design| design.plan));
    for design in observed {
        let plan = design.plan;
        let (result, found) = design.complete(scenario);
        scorecards.push(Scorecard::new(scenario, plan, &result, &found));
        findings.push(found);
        designs.push(result);
    }
    let (best, reasons) = verdict::decide(scenario, &Vec::from_iter(&scorecards));
    let best = match best[..] {
        [only] => Some(designs[only].name.clone()),
        _ => None,
    };
    let mut notes = notes_on_designs(scenario, plans);
    notes.extend(length::note(scenario, &designs));
    let result = RunResult {
        format: FORMAT,
        scenario: scenario.name.clone(),
        seed: scenario.seed,
        replications: scenario.replications,
        duration_ms: scenario.duration.as_millis_f64(),
        warmup_ms: scenario.warmup.as_millis_f64(),
        designs,
        verdict: Verdict { best, reasons: Vec::new() },
        notes,
    };
    Run { result, findings: RunFindings { designs: findings, verdict: reasons } }
}

impl ObservedDesign<'_> {
    /// Settles the judgement if the design fails whatever further runs would show. Returns whether it does.
    pub fn fail_if_certain(&mut self) -> bool {
        let Some(judgement) = self.inquiry.certain_failure() else { return false };
        self.judgement = judgement;
        true
    }

    /// Completes the result with the judgement and the incidents.
    fn complete(self, scenario: &Scenario) -> (DesignResult, DesignFindings) {
        let Self { plan, mut result, evidence, further_messages, ends_behind, judgement, .. } =
            self;
        result.works = judgement.works();
        result.unstable = judgement.is_unstable();
        for (name, consumer) in &mut result.consumers {
            consumer.unstable =
                result.unstable && judgement.growth().is_some_and(|growth| growth.affects(name));
        }
        let is_steady = plan.design.change_over_time().is_none();
        let unsettled = if is_steady && !result.unstable { self.unsettled } else { None };
        result.settled = !is_steady || (!result.unstable && unsettled.is_none());
        for (index, figures) in self.objectives.into_iter().enumerate() {
            let objective = &scenario.objectives[index];
            result.objectives.push(objective_result(
                objective,
                figures,
                &judgement.objectives[index],
            ));
        }
        let objectives = (&scenario.objectives[..], &judgement.objectives[..]);
        let diagnoses = diagnose(plan, &mut result, &evidence, objectives);
        (result, DesignFindings { judgement, further_messages, ends_behind, unsettled, diagnoses })
    }
}

/// The `figures` of the scenario's own run, with the outcome as it was `judged`.
fn objective_result(
    objective: &Objective,
    figures: ObjectiveResult,
    judged: &Assessment,
) -> ObjectiveResult {
    ObjectiveResult {
        metric: objective.written.clone(),
        min: objective.min,
        max: objective.max,
        judged_value: judged.further_run.and(judged.figures.value),
        met: judged.miss.is_none(),
        outcome: judged.outcome(),
        ..figures
    }
}

/// What a reader should know about the input and the profiles, each once.
pub(crate) fn notes_on_designs<'a>(
    scenario: &Scenario,
    plans: impl IntoIterator<Item = &'a Plan<'a>>,
) -> Vec<String> {
    let mut notes = IndexSet::<String>::from_iter(scenario.warnings.clone());
    for plan in plans {
        notes.extend(super::notes_on_input(plan));
        notes.extend(plan.design.broker.caveat.clone());
    }
    notes.into_iter().collect()
}
