//! What `capacity`, `stress` and `advise` all say: how a design fails, and how much traffic it takes.

use super::{Failure, Headroom};
use crate::analysis::Effort;
use crate::analysis::judge::words as judge;
use crate::assessment::objectives::words as objectives;
use crate::format::{counted, number};
use crate::metrics::{FaultKind, FaultResult};
use crate::problems::{Diagnosed, words as diagnoses};
use crate::scenario::Scenario;

/// `312 runs of 4,500,000 messages, seed 1`.
pub(crate) fn effort(spent: Effort, seed: u64) -> String {
    let runs = counted(spent.runs as usize, "run");
    let messages = counted(spent.messages as usize, "message");
    format!("{runs} with {messages} in all, seed {seed}")
}

/// What a design has to do at any traffic.
pub(crate) fn requirements(scenario: &Scenario) -> Vec<String> {
    let mut requirements = Vec::from_iter(scenario.objectives.iter().map(objectives::requirement));
    let always = if scenario.objectives.is_empty() {
        "nothing grows without end, and no message is lost that a design could save"
    } else {
        "nothing grows without end, and messages are lost only as far as an objective allows"
    };
    requirements.push(always.to_owned());
    requirements
}

/// The gravest fault, to follow "it".
pub(crate) fn shortcoming(failure: &Failure) -> String {
    match &failure.judgement {
        Ok(judgement) => judge::fault(&judgement.faults[0]),
        Err(error) => format!("cannot be simulated: {}", error.message()),
    }
}

/// [`shortcoming`] for the failure that ends a headroom, which the scenario's own seed may not show.
pub(crate) fn how_it_breaks(failure: &Failure) -> String {
    let seed = if failure.is_with_another_seed() { " (with another seed)" } else { "" };
    shortcoming(failure) + seed
}

/// The `faults` of a result.
pub(crate) fn faults(failure: Option<&Failure>) -> Vec<FaultResult> {
    let Some(failure) = failure else { return Vec::new() };
    if let Ok(judgement) = &failure.judgement {
        return judge::faults(judgement);
    }
    let summary = format!("It {}.", shortcoming(failure));
    vec![FaultResult { kind: FaultKind::Undecided, summary, full_after_ms: None }]
}

/// The first of a failure's diagnoses, with a remedy that no trial has tested.
pub(crate) fn diagnosis(found: &[Diagnosed]) -> Option<String> {
    let first = diagnoses::diagnosis(found.first()?);
    Some(match first.remedies.first() {
        Some(remedy) => format!("{} A remedy to try with `run`: {remedy}", first.summary),
        None => first.summary,
    })
}

/// `1.5×`, or `≥64×` where nothing broke it.
pub(crate) fn times(headroom: &Headroom) -> String {
    format!("{}{}×", if headroom.breaks.is_none() { "≥" } else { "" }, number(headroom.times))
}

/// To follow the design's name, and end with a full stop.
pub(crate) fn headroom(headroom: &Headroom) -> String {
    let times = number(headroom.times);
    let Some((at, failure)) = &headroom.breaks else {
        return format!(
            "sustains at least {times} times today's traffic, the most that was tried."
        );
    };
    let at = number(*at);
    let how = how_it_breaks(failure);
    match headroom.times {
        0.0 => format!("fails at any traffic: even at {at} times today's it {how}."),
        1.0 => format!("has no headroom: at {at} times today's traffic it {how}."),
        ..1.0 => {
            format!("sustains only {times} times today's traffic. At {at} times it {how}.")
        }
        _ => format!("sustains {times} times today's traffic. At {at} times it {how}."),
    }
}
