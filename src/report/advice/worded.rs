//! The advice with its sentences. These types are the JSON of `advise --json`, described in
//! `docs/advise.md`.

use indexmap::IndexMap;
use serde::{Serialize, Serializer};

use super::{deploy, sentences};
use crate::metrics::DesignResult;
use crate::report::wording;
use crate::study::advise::{self, CostOutcome, Defeat, Deployed, Deployment, Findings};

/// The version of the advice's JSON.
const FORMAT: u32 = 1;

#[derive(Serialize)]
pub(crate) struct Advice {
    pub format: u32,
    pub scenario: String,
    pub seed: u64,
    /// The scenario has none, so "stable, nothing lost" stands in.
    pub objectives_assumed: bool,
    pub requirements: Vec<String>,
    /// The first is the headline.
    pub reasons: Vec<String>,
    pub recommended: Option<Choice>,
    /// What stands in the way, where nothing is recommended.
    pub bottleneck: Option<String>,
    /// Other layouts, the best first.
    pub runners_up: Vec<Choice>,
    pub cost_checks: Vec<CostCheck>,
    #[serde(serialize_with = "with_routing")]
    pub deployment: Option<Deployment>,
    pub notes: Vec<String>,
    pub layouts_searched: usize,
    pub runs: u32,
}

/// The best that one layout can do.
#[derive(Serialize)]
pub(crate) struct Choice {
    pub name: String,
    pub layout: String,
    pub meets_requirements: bool,
    pub instances: u64,
    pub destinations: usize,
    /// Each consumer's `count`.
    pub counts: IndexMap<String, u32>,
    pub changed_settings: Vec<String>,
    pub why_it_lost: Option<String>,
    pub headroom: Option<Headroom>,
    /// On the seeds that confirmed it. Only finalists have one.
    pub result: Option<DesignResult>,
}

#[derive(Serialize)]
pub(crate) struct Headroom {
    /// The most traffic that it was seen to hold, as a multiple of today's.
    pub times: f64,
    /// `None` if it held all that was tried.
    pub breaks_at: Option<f64>,
    pub breaks_first: Option<String>,
}

/// The choice, with every cost of the broker multiplied by `factor`.
#[derive(Serialize)]
pub(crate) struct CostCheck {
    pub factor: f64,
    pub survives: bool,
    pub outcome: String,
}

impl Advice {
    pub fn new(findings: Findings) -> Self {
        let (requirements, reasons) =
            (sentences::requirements(&findings), sentences::reasons(&findings));
        let bottleneck = findings.outcome.as_ref().err().map(sentences::obstacle);
        let (recommended, cost_checks, deployment) = match findings.outcome {
            Ok(it) => (Some(Choice::new(it.choice, None)), it.cost_checks, Some(it.deployment)),
            Err(_) => (None, Vec::new(), None),
        };
        let cost_check = |check: &advise::CostCheck| CostCheck {
            factor: check.factor,
            survives: matches!(check.outcome, CostOutcome::StillBest),
            outcome: sentences::cost_outcome(&check.outcome),
        };
        let runner_up = |(choice, defeat)| Choice::new(choice, Some(defeat));
        Self {
            format: FORMAT,
            scenario: findings.scenario,
            seed: findings.seed,
            objectives_assumed: findings.objectives.is_empty(),
            requirements,
            reasons,
            recommended,
            bottleneck,
            runners_up: findings.runners_up.into_iter().map(runner_up).collect(),
            cost_checks: cost_checks.iter().map(cost_check).collect(),
            deployment,
            notes: findings.notes.iter().map(sentences::note).collect(),
            layouts_searched: findings.layouts_searched,
            runs: findings.runs,
        }
    }
}

impl Choice {
    fn new(choice: advise::Choice, defeat: Option<Defeat>) -> Self {
        Self {
            name: choice.name,
            layout: sentences::layout(&choice.layout),
            meets_requirements: choice.meets_requirements,
            instances: choice.cost.instances,
            destinations: choice.cost.destinations,
            counts: choice.counts,
            changed_settings: choice.changed_settings,
            why_it_lost: defeat.as_ref().map(sentences::defeat),
            headroom: choice.headroom.map(|it| Headroom {
                times: it.times,
                breaks_at: it.breaks.as_ref().map(|(at, _)| *at),
                breaks_first: it.breaks.as_ref().map(|(_, how)| sentences::shortcoming(how)),
            }),
            result: choice.result.map(|(mut result, findings)| {
                wording::design(&mut result, &findings);
                result
            }),
        }
    }
}

fn with_routing<S: Serializer>(it: &Option<Deployment>, serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Json<'a> {
        routing: String,
        destinations: &'a [Deployed],
    }
    let json =
        it.as_ref().map(|it| Json { routing: deploy::routing(it), destinations: &it.destinations });
    json.serialize(serializer)
}
