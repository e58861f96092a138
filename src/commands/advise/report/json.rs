//! The JSON of `advise --json`, which `docs/results.md` describes. Findings appear in it as sentences.

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::frontier::{self, Point};
use super::{deploy, sentences};
use crate::analysis::search::Headroom;
use crate::analysis::search::words::how_it_breaks;
use crate::commands::advise::Deployment;
use crate::commands::advise::advice::{Advice, Choice, CostCheck, Outline, QueueCount, Rejection};

/// The version of the advice's JSON.
const FORMAT: u32 = 1;

#[derive(Serialize)]
pub(super) struct Json<'a> {
    format: u32,
    scenario: &'a str,
    seed: u64,
    /// The scenario has no objectives, so a design has only to work.
    objectives_assumed: bool,
    requirements: Vec<String>,
    reasons: Vec<String>,
    recommended: Option<&'a Choice>,
    /// What stands in the way, where nothing is recommended.
    bottleneck: Option<String>,
    runners_up: &'a [Choice],
    frontier: Vec<Value>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    trade_off: &'a [QueueCount],
    cost_checks: Vec<Value>,
    deployment: Option<Value>,
    notes: Vec<String>,
    layouts_searched: usize,
    runs: u64,
    messages_simulated: u64,
    interrupted: bool,
}

impl<'a> Json<'a> {
    pub fn of(advice: &'a Advice) -> Self {
        let cost_checks = match &advice.outcome {
            Ok(recommendation) => recommendation.cost_checks.iter().map(cost_check).collect(),
            Err(_) => Vec::new(),
        };
        Self {
            format: FORMAT,
            scenario: &advice.scenario.name,
            seed: advice.scenario.seed,
            objectives_assumed: advice.scenario.objectives.is_empty(),
            requirements: sentences::requirements(advice),
            reasons: sentences::reasons(advice),
            recommended: advice.recommended(),
            bottleneck: advice.outcome.as_ref().err().map(sentences::obstacle),
            runners_up: &advice.runners_up,
            frontier: frontier::points(advice).iter().map(point).collect(),
            trade_off: &advice.trade_off,
            cost_checks,
            deployment: advice.deployment().map(deployment),
            notes: advice.notes.iter().map(sentences::note).collect(),
            layouts_searched: advice.layouts_searched,
            runs: advice.spent.runs,
            messages_simulated: advice.spent.messages,
            interrupted: advice.is_interrupted,
        }
    }
}

fn point(point: &Point<'_>) -> Value {
    let choice = point.choice;
    json!({
        "name": choice.name,
        "is_recommended": point.is_recommended,
        "instances": choice.instances,
        "destinations": choice.destinations,
        "counts": choice.counts,
        "changed_settings": choice.changed_settings,
        "headroom": point.times(),
        "hurt": choice.isolation.as_ref().map(|isolation| &isolation.hurt),
        "groups_hurt": point.hurt_groups(),
        "breaks_objective": choice.breaks_objective,
    })
}

fn cost_check(check: &CostCheck) -> Value {
    json!({
        "factor": check.factor,
        "survives": check.survives(),
        "outcome": sentences::cost_outcome(&check.outcome),
        "limits": check.limits,
    })
}

fn deployment(deployment: &Deployment) -> Value {
    json!({ "routing": deploy::routing(deployment), "destinations": deployment.destinations })
}

pub(in crate::commands::advise) fn headroom<S: Serializer>(
    headroom: &Option<Headroom>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let Some(Headroom { times, breaks }) = headroom else { return serializer.serialize_none() };
    let json = json!({
        "times": times,
        "breaks_at": breaks.as_ref().map(|(times, _)| times),
        "breaks_first": breaks.as_ref().map(|(_, failure)| how_it_breaks(failure)),
    });
    json.serialize(serializer)
}

impl Serialize for Outline {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&sentences::layout(self))
    }
}

impl Serialize for Rejection {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&sentences::rejection(self))
    }
}
