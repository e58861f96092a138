//! Finds what is wrong with a design's selectors, without simulating it.
//!
//! A `stage` becomes a `model`: a set of messages for each destination and each selector. Each
//! question is then whether the `traffic` has a message in some combination of those sets.

mod census;
mod dead;
mod dialects;
mod finding;
mod inquiry;
mod model;
mod overlaps;
mod population;
mod properties;
mod remedies;
mod source;
mod spread;
mod stage;
mod stall;
mod survey;
#[cfg(test)]
mod tests;
mod traffic;
mod zombies;

pub(crate) use self::finding::*;
use self::source::Source;
use self::stage::Stage;
use crate::engine::Seed;
use crate::scenario::Scenario;
use crate::selector::reason::{TooHard, Usage};
use crate::selector::{Schema, Selector};
use crate::sim::Plan;
use crate::{Error, Result};

/// What exact reasoning may spend on one question, in edges of its diagrams.
const WORK: usize = 3_000_000;
/// The most messages that are drawn from a producer where reasoning does not reach.
const SAMPLE: usize = 20_000;

/// The findings of each design in turn, the gravest first.
pub(crate) fn check_planned(scenario: &Scenario, plans: &[Plan]) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for plan in plans {
        findings.extend(survey::survey(&stage_of(plan, scenario.seed), WORK)?);
    }
    Ok(findings)
}

fn stage_of<'a>(plan: &'a Plan, seed: u64) -> Stage<'a> {
    let (workload, seed) = (&plan.workload, Seed::new(seed).named("check"));
    let sources = plan.design.producers.iter().enumerate();
    let sources =
        sources.map(|(index, producer)| Source::Producer { workload, index, producer, seed });
    Stage::of_design(plan, sources.filter(|source| source.messages() != Some(0.0)).collect())
}

/// The findings for one queue with these named consumers, over any message of the types that
/// their selectors expect.
pub(crate) fn check_selectors(named: &[(String, Selector)]) -> Result<Vec<Finding>> {
    let selectors = || named.iter().map(|(_, selector)| selector);
    let mut schema = Schema::default();
    selectors().flat_map(Selector::identifiers).for_each(|name| _ = schema.add(name));
    let source = Source::Imagined { usage: &Usage::new(selectors()), schema: &schema };
    survey::survey(&Stage::of_selectors(named, source), WORK)
}

/// Why a question got no answer.
enum Setback {
    TooHard,
    Failed(Error),
}

type Attempt<T> = Result<T, Setback>;

impl From<TooHard> for Setback {
    fn from(_: TooHard) -> Self {
        Self::TooHard
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}
