//! Holds a design's result to the scenario's objectives.

mod blame;
mod deadline;
mod metric;
mod paths;
mod spans;
mod tenants;
#[cfg(test)]
mod tests;
pub(crate) mod words;

use std::cell::OnceCell;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use self::deadline::DeadlineCounts;
pub(crate) use self::deadline::Lateness;
pub(crate) use self::paths::{check, check_spans};
pub(crate) use self::tenants::tenant_name;
use super::FurtherRun;
use super::service::{Affected, Shortfall};
use super::settling::Unsettled;
use crate::metrics::{CHANCE, DesignResult, Estimate, ObjectiveOutcome, ObjectiveResult};
use crate::model::sim::Plan;
use crate::scenario::{Deadline, Objective, Scenario, Subject};

/// Each look at the figures is another chance of a false pass. So one that more evidence could
/// follow has to clear its limit by so many half-widths of the 95% interval, and only the last by one
/// (Haybittle, 1971).
const EARLY_MARGINS: f64 = 2.0;

/// How high a positive figure with this 95% `margin` may be, for a pass that more evidence could
/// follow. Lateness comes in rare clusters, and a run that has too few of them also has too small a
/// spread. So the margins count as factors, as they do for a log-normal mean.
fn early_upper_bound(value: f64, margin: f64) -> f64 {
    if value > 0.0 {
        value * (EARLY_MARGINS * margin / value).exp()
    } else {
        value + EARLY_MARGINS * margin
    }
}

/// An objective that a design does not meet.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Miss {
    /// Its metric has the name of the worst consumer or producer in place of a `*`.
    pub objective: Objective,
    pub cause: MissCause,
    pub further_run: Option<FurtherRun>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum MissCause {
    /// The figure has this value.
    OutOfBounds(f64),
    Late(Box<Lateness>),
    /// The design has no such consumer, producer or destination.
    NoSuchPart,
    NothingFinished,
    /// The finished messages are in time, but with the unfinished ones the latency is at least this.
    Unfinished {
        at_least_ms: f64,
    },
    /// The latency is within its limit only because these messages are lost.
    Lost(Shortfall),
    /// The figure is within its limit, in a design that is unstable.
    Unstable,
}

impl Miss {
    pub fn new(objective: &Objective, cause: MissCause) -> Self {
        Self { objective: objective.clone(), cause, further_run: None }
    }

    /// How many times too large or too small the figure is; infinite where its value does not show.
    pub fn times_off(&self) -> f64 {
        let Objective { min, max, .. } = self.objective;
        match &self.cause {
            MissCause::OutOfBounds(value) => {
                let too_large = max.map_or(1.0, |max| value / max);
                let too_small = min.map_or(1.0, |min| min / value);
                too_large.max(too_small)
            }
            MissCause::Late(lateness) => (1.0 - lateness.share) / (1.0 - min.unwrap_or(0.0)),
            _ => f64::INFINITY,
        }
    }
}

/// Why an objective is undecided.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Uncertainty {
    /// The 95% interval, which crosses the limit.
    Chance([f64; 2]),
    OneReplication,
    /// It rests on only so many messages.
    TooFewMessages(f64),
    /// Messages that are unfinished, or not yet sent, could change it.
    Unfinished,
    Unsettled,
    LongWarmup,
}

/// What one run says of one objective.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Assessment {
    /// Only the value, the worst case and the counts of a deadline are filled in.
    pub figures: ObjectiveResult,
    pub miss: Option<Miss>,
    pub uncertainty: Option<Uncertainty>,
    /// It is met, but by less than [`EARLY_MARGINS`].
    pub is_narrowly_met: bool,
    /// The figure on which two designs that miss it compare: lower is better. `None` where it
    /// flatters the design.
    pub distance: Option<Estimate>,
    /// The consumers that miss it by themselves, or may.
    pub affected: Vec<Affected>,
    /// The run that it is of, unless that is the scenario's own.
    pub further_run: Option<FurtherRun>,
}

impl Assessment {
    /// A miss that is certain, and whose size does not show in the figure.
    fn missed(objective: &Objective, cause: MissCause) -> Self {
        Self { miss: Some(Miss::new(objective, cause)), ..Self::default() }
    }

    /// Of an objective for which no message finished.
    fn without_messages(objective: &Objective) -> Self {
        let uncertainty = Some(Uncertainty::TooFewMessages(0.0));
        Self { uncertainty, ..Self::missed(objective, MissCause::NothingFinished) }
    }

    /// Leaves an objective undecided if a longer run could change its outcome.
    fn allow_for_settling(&mut self, objective: &Objective, unsettled: &Unsettled) {
        if self.distance.is_none() || !objective.holds_for_any_length() {
            return;
        }
        let limits_latency = objective.time_limit_ms().is_some();
        // A latency that is on its way up cannot come right, nor one on its way down go wrong.
        let is_final = limits_latency && self.miss.is_some() == unsettled.is_rising;
        if !is_final || self.uncertainty.is_some() {
            self.uncertainty = Some(Uncertainty::Unsettled);
        }
    }

    pub fn needs_evidence(&self) -> bool {
        self.uncertainty.is_some() || self.is_narrowly_met
    }

    pub fn outcome(&self) -> ObjectiveOutcome {
        match (&self.uncertainty, &self.miss) {
            (Some(_), _) => ObjectiveOutcome::Undecided,
            (None, None) => ObjectiveOutcome::Met,
            (None, Some(_)) => ObjectiveOutcome::Missed,
        }
    }
}

/// Whether so many `messages` can show that `share` of all are in time. If none of n is late, up to
/// 3 in n may be, at the level of [`CHANCE`] (Hanley and Lippman-Hand, 1983). No run shows it of all
/// messages, so that is asked of the usual share.
fn are_enough(messages: f64, share: f64) -> bool {
    let share = if share < 1.0 { share } else { Deadline::USUAL_SHARE };
    messages * (1.0 - share) >= -CHANCE.ln()
}

/// Holds objectives against the result of one design.
struct Evaluator<'a> {
    objectives: &'a [Objective],
    plan: &'a Plan<'a>,
    result: &'a DesignResult,
    is_random: bool,
    /// The result as JSON, which is made only if a metric has to be looked up.
    json: OnceCell<Json>,
}

impl<'a> Evaluator<'a> {
    fn new(scenario: &'a Scenario, plan: &'a Plan<'a>, result: &'a DesignResult) -> Self {
        let is_random = plan.design.is_random();
        Self { objectives: &scenario.objectives, plan, result, is_random, json: OnceCell::new() }
    }

    fn json(&self) -> &Json {
        self.json.get_or_init(|| paths::to_json(self.result))
    }

    /// What the objective at `index` says of each consumer by itself: `None` where it does not cover
    /// that one. A limit on the latency of all messages covers each consumer.
    fn by_consumer(&self, index: usize) -> Vec<Option<Affected>> {
        let objective = &self.objectives[index];
        let covers_all =
            objective.metric.subject == Subject::Design && objective.time_limit_ms().is_some();
        let by_deadline = DeadlineCounts::of(self, index).map(|counts| counts.affected());
        let mut found = Vec::new();
        for (consumer, name) in self.result.consumers.keys().enumerate() {
            found.push(match &by_deadline {
                _ if !covers_all && !objective.names(name) => None,
                Some(affected) => Some(affected[consumer].clone()),
                None => Some(self.affected(objective, name)),
            });
        }
        found
    }

    fn affected(&self, objective: &Objective, consumer: &str) -> Affected {
        let own = self.evaluate(&with_subject(objective, Subject::Consumer(consumer.to_owned())));
        let limit_ms = objective.time_limit_ms().unwrap_or(f64::INFINITY);
        let groups = match own.miss {
            Some(_) => self.result.groups_slower_than(consumer, limit_ms).max(1),
            None => 0,
        };
        let sure_groups = if own.uncertainty.is_some() { 0 } else { groups };
        Affected { name: consumer.to_owned(), groups, sure_groups }
    }
}

/// The assessment of each of the scenario's objectives.
pub(super) fn assess(
    scenario: &Scenario,
    plan: &Plan<'_>,
    result: &DesignResult,
    unsettled: Option<&Unsettled>,
) -> Vec<Assessment> {
    let evaluator = Evaluator::new(scenario, plan, result);
    let mut assessments = Vec::new();
    for (index, objective) in scenario.objectives.iter().enumerate() {
        let mut assessment = match DeadlineCounts::of(&evaluator, index) {
            Some(counts) => counts.evaluate(),
            None => evaluator.evaluate(objective),
        };
        if let Some(unsettled) = unsettled {
            assessment.allow_for_settling(objective, unsettled);
        }
        if assessment.miss.is_some() {
            assessment.affected.extend(evaluator.by_consumer(index).into_iter().flatten());
            assessment.affected.retain(|affected| affected.groups > 0);
        }
        assessments.push(assessment);
    }
    assessments
}

/// For each consumer, and each objective that covers it, whether its own figures miss that.
pub(crate) fn misses_by_consumer(
    scenario: &Scenario,
    plan: &Plan<'_>,
    result: &DesignResult,
) -> Vec<Vec<bool>> {
    let evaluator = Evaluator::new(scenario, plan, result);
    let mut misses = vec![Vec::new(); result.consumers.len()];
    for index in 0..scenario.objectives.len() {
        for (misses, affected) in misses.iter_mut().zip(evaluator.by_consumer(index)) {
            misses.extend(affected.map(|affected| affected.groups > 0));
        }
    }
    misses
}

/// The tenants of one run: the values of `per`, or without any such deadline the groups.
#[derive(Default)]
pub(crate) struct LateTenants {
    /// The consumer of each, by its name, that has too many late messages, if only by chance.
    pub late: IndexMap<String, usize>,
    /// How many have any message.
    pub all: usize,
}

impl LateTenants {
    pub fn of(scenario: &Scenario, plan: &Plan<'_>, result: &DesignResult) -> Self {
        let evaluator = Evaluator::new(scenario, plan, result);
        let has_per = scenario.objectives.iter().any(|objective| objective.per.is_some());
        let mut late = IndexMap::new();
        let mut all = rustc_hash::FxHashSet::default();
        for (index, objective) in scenario.objectives.iter().enumerate() {
            if objective.per.is_some() == has_per
                && let Some(counts) = DeadlineCounts::of(&evaluator, index)
            {
                for span in counts.own_spans() {
                    all.insert(span.group.to_string());
                    if span.is_missed() {
                        late.insert(span.group.to_string(), span.consumer);
                    }
                }
            }
        }
        Self { late, all: all.len() }
    }
}

/// The same limits on the same figure of another subject.
fn with_subject(objective: &Objective, subject: Subject) -> Objective {
    let metric = objective.metric.with_subject(subject);
    Objective { written: metric.to_string(), metric, parts: Vec::new(), ..objective.clone() }
}
